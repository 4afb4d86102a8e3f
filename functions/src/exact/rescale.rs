//! Changes of unit and scale: casts, rounding and negation.

use bumpalo::Bump;
use firesteel_types::{Column, Datum, IntRange, Repr, Result};

use super::ranged::{FastPath, Ranged, divided_range};
use super::{Limit, Overflow, range_of};
use crate::decimal::{Rounding, power_of_ten};
use crate::loops::{at_width, map, map_checked};
use crate::{Argument, Emit, Kernel, Overload, Reg};

/// Divides by a positive number and rounds, then multiplies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rescale {
    pub divisor: i128,
    pub rounding: Rounding,
    pub factor: i128,
}

impl Rescale {
    pub fn times(factor: i128) -> Self {
        Self { divisor: 1, rounding: Rounding::TowardZero, factor }
    }

    pub fn over(divisor: i128, rounding: Rounding) -> Self {
        Self { divisor, rounding, factor: 1 }
    }

    /// From one number of digits after the point to another.
    pub fn between_scales(from: u8, to: u8, rounding: Rounding) -> Self {
        let factor = power_of_ten(to.saturating_sub(from));
        Self { divisor: power_of_ten(from.saturating_sub(to)), rounding, factor }
    }

    pub fn bind(self, argument: &Argument, limit: Limit) -> Overload {
        let range = range_of(argument);
        let divided = divided_range(range, self.divisor, self.rounding);
        let exact = divided.checked_mul(IntRange::point(self.factor));
        if self.divisor == 1 && self.factor == 1 && limit.holds(exact) {
            return Overload::unchanged(argument, limit.data_type);
        }
        let kernel = RescaleKernel { rescale: self, range, exact, limit: limit.clone() };
        limit.overload(vec![argument.data_type.clone()], exact, kernel)
    }

    #[inline]
    fn exact(&self, value: i128, limit: &Limit) -> Option<i128> {
        let divided =
            if self.divisor == 1 { value } else { self.rounding.divide(value, self.divisor) };
        let (product, overflowed) = divided.overflowing_mul(self.factor);
        (!overflowed || limit.overflow == Overflow::Wrap).then_some(product)
    }
}

struct RescaleKernel {
    rescale: Rescale,
    range: IntRange,
    exact: Option<IntRange>,
    limit: Limit,
}

impl Kernel for RescaleKernel {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        self.limit.apply(self.rescale.exact(args[0].as_i128(), &self.limit))
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let Rescale { divisor, factor, .. } = self.rescale;
        // The column's own width may prove more than the range of the whole table does.
        let held = IntRange::of_repr(args[0].values.repr())?.intersect(self.range)?;
        let exact =
            if divisor == 1 { held.checked_mul(IntRange::point(factor)) } else { self.exact };
        if let (1, Some(width)) = (divisor, self.limit.unchecked_width(exact)) {
            return Some(
                at_width!(width, T => map(&args[0], |value: T| value.wrapping_mul(factor as T))),
            );
        }
        let wide = map_checked(&args[0], |value: i128| {
            self.rescale
                .exact(value, &self.limit)
                .filter(|result| self.limit.range.contains(*result))
        })?;
        let width = self.exact.unwrap_or(self.limit.range).repr().max(Repr::I32);
        Some(wide.values.to_repr(width).into())
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let Rescale { divisor, rounding, factor } = self.rescale;
        FastPath::can_divide(divisor, rounding).then(|| {
            let mut path = FastPath::new(ir, &self.limit);
            let divided =
                path.divide(Ranged { reg: args[0], range: self.range }, divisor, rounding);
            let result = path.times(divided, factor);
            path.finish(result)
        })
    }
}
