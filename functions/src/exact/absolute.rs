//! The absolute value.

use bumpalo::Bump;
use firesteel_types::{Column, Datum, IntRange, Result};

use super::ranged::{FastPath, Ranged, SYMMETRIC_LONG};
use super::{ANY_LONG, Limit, range_of};
use crate::loops::map_checked;
use crate::{Argument, Emit, IntOp, Kernel, Overload, Reg};

pub(crate) fn absolute(argument: &Argument, limit: Limit) -> Overload {
    let range = range_of(argument);
    if range.min >= 0 {
        return Overload::unchanged(argument, limit.data_type);
    }
    let kernel = Absolute { range, limit: limit.clone() };
    limit.overload(vec![argument.data_type.clone()], Some(magnitudes(range)), kernel)
}

fn magnitudes(range: IntRange) -> IntRange {
    IntRange::new(0, range.max.max(range.min.saturating_neg()))
}

struct Absolute {
    range: IntRange,
    limit: Limit,
}

impl Kernel for Absolute {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        self.limit.apply(args[0].as_i128().checked_abs())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let max = self.limit.range.max;
        if ANY_LONG.covers(self.range) {
            return map_checked(&args[0], |value: i64| {
                value.checked_abs().filter(|size| max >= (*size).into())
            });
        }
        map_checked(&args[0], i128::checked_abs)
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let mut path = FastPath::new(ir, &self.limit);
        let value = path.narrow(Ranged { reg: args[0], range: self.range }, SYMMETRIC_LONG);
        let negated = path.ir.op_with(IntOp::Mul, value.reg, -1);
        let reg = path.ir.int_op(IntOp::Max, value.reg, negated);
        Some(path.finish(Ranged { reg, range: magnitudes(value.range) }))
    }
}
