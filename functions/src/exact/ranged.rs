//! Integer instructions that choose their width, and their checks, from the operands' ranges.

use firesteel_types::{CompareOp, IntRange};

use super::{ANY_INT, ANY_LONG, Limit, Operands, Overflow};
use crate::decimal::Rounding;
use crate::{Emit, IntOp, Reg, RegType};

/// Negating or dividing such a number in 64 bits cannot overflow.
pub(super) const SYMMETRIC_LONG: IntRange = IntRange::new(-(i64::MAX as i128), i64::MAX as i128);
/// Two such numbers can be added, negated or divided in 64 bits.
pub(super) const HALF_LONG: IntRange = IntRange::new(-(1 << 62) + 1, (1 << 62) - 1);

/// A register, and the range of its value in rows that stay on the fast path.
#[derive(Clone, Copy)]
pub(super) struct Ranged {
    pub reg: Reg,
    pub range: IntRange,
}

/// Emits the fast path of one calculation, and gathers the conditions on which it does not hold.
pub(super) struct FastPath<'a> {
    pub ir: &'a mut dyn Emit,
    limit: &'a Limit,
    leaves: Option<Reg>,
    /// Whether a row leaves only if its result overflows, and then still has the right low bits.
    only_overflow_leaves: bool,
}

impl<'a> FastPath<'a> {
    pub fn new(ir: &'a mut dyn Emit, limit: &'a Limit) -> Self {
        Self { ir, limit, leaves: None, only_overflow_leaves: true }
    }

    pub fn constant(&mut self, value: i128) -> Ranged {
        let reg_type = if ANY_LONG.contains(value) { RegType::Int } else { RegType::Wide };
        Ranged { reg: self.ir.int(reg_type, value), range: IntRange::point(value) }
    }

    /// Both operands, times their `factors`.
    pub fn operands(&mut self, of: &Operands, factors: [i128; 2], args: &[Reg]) -> [Ranged; 2] {
        let scaled = [0, 1].map(|side| {
            let range = of.ranges[side];
            let known = range.min == range.max;
            let value =
                if known { self.constant(range.min) } else { Ranged { reg: args[side], range } };
            self.times(value, factors[side])
        });
        self.only_overflow_leaves &= self.leaves.is_none();
        scaled
    }

    pub fn times(&mut self, value: Ranged, factor: i128) -> Ranged {
        if factor == 1 {
            return value;
        }
        let factor = self.constant(factor);
        self.combine(IntOp::Mul, value, factor)
    }

    /// Adds, subtracts or multiplies.
    pub fn combine(&mut self, op: IntOp, a: Ranged, b: Ranged) -> Ranged {
        let exact = combined_range(op, a.range, b.range);
        let from_longs = ANY_LONG.covers(a.range) && ANY_LONG.covers(b.range);
        let (reg_type, checked) = match exact {
            Some(range) if range.min == range.max => return self.constant(range.min),
            Some(range) if ANY_LONG.covers(range) => (RegType::Int, false),
            _ if from_longs && ANY_LONG.covers(self.limit.range) => (RegType::Int, true),
            _ if op == IntOp::Mul && (from_longs || exact.is_none()) => {
                let (a, b) = (self.narrow(a, ANY_LONG), self.narrow(b, ANY_LONG));
                let range = a.range.checked_mul(b.range).unwrap_or(ANY_INT);
                return Ranged { reg: self.ir.widening_mul(a.reg, b.reg), range };
            }
            _ => (RegType::Wide, exact.is_none()),
        };
        let (a, b) = (self.ir.resize(a.reg, reg_type), self.ir.resize(b.reg, reg_type));
        let range = exact.unwrap_or(ANY_INT);
        if !checked {
            return Ranged { reg: self.ir.int_op(op, a, b), range };
        }
        let (reg, overflowed) = self.ir.overflowing(op, a, b);
        self.add_exit(overflowed);
        let held = if reg_type == RegType::Int { ANY_LONG } else { ANY_INT };
        Ranged { reg, range: range.intersect(held).unwrap_or(held) }
    }

    /// The value as an `Int`; rows in which it lies outside `bounds` take the slow path.
    pub fn narrow(&mut self, value: Ranged, bounds: IntRange) -> Ranged {
        if !bounds.covers(value.range) {
            let outside = self.outside(value, bounds);
            self.slow_if(outside);
        }
        let range = value.range.intersect(bounds).unwrap_or(bounds);
        Ranged { reg: self.ir.resize(value.reg, RegType::Int), range }
    }

    /// Whether [`FastPath::divide`] can do this.
    pub fn can_divide(divisor: i128, rounding: Rounding) -> bool {
        divisor == 1 || HALF_LONG.contains(divisor) && rounding != Rounding::HalfEven
    }

    /// Divides by a positive constant.
    pub fn divide(&mut self, value: Ranged, divisor: i128, rounding: Rounding) -> Ranged {
        if divisor == 1 {
            return value;
        }
        self.only_overflow_leaves &= self.leaves.is_none();
        let Ranged { reg, range } = self.narrow(value, HALF_LONG);
        let (below_zero, above_zero) = match rounding {
            Rounding::TowardZero => (0, 0),
            Rounding::Floor => (1 - divisor, 0),
            Rounding::Ceiling => (0, divisor - 1),
            Rounding::HalfUp | Rounding::HalfEven => (-divisor / 2, divisor / 2),
        };
        let mut bias = self.ir.int(RegType::Int, above_zero);
        if range.min < 0 && below_zero != above_zero {
            let negative = self.ir.compare_to(CompareOp::Less, reg, 0);
            let other = self.ir.int(RegType::Int, below_zero);
            bias = self.ir.select(negative, other, bias);
        }
        let biased = self.ir.int_op(IntOp::Add, reg, bias);
        let op = if range.min < 0 { IntOp::Div } else { IntOp::UnsignedDiv };
        let reg = self.ir.op_with(op, biased, divisor);
        Ranged { reg, range: divided_range(range, divisor, rounding) }
    }

    pub fn slow_if(&mut self, flag: Reg) {
        self.only_overflow_leaves = false;
        self.add_exit(flag);
    }

    /// Applies the limit, and hands the rows that left to the kernel's `call`.
    pub fn finish(mut self, value: Ranged) -> Reg {
        let limit = self.limit;
        if limit.overflow == Overflow::Wrap && self.only_overflow_leaves {
            let low_bits = self.ir.resize(value.reg, RegType::Int);
            if limit.bits() == 64 || limit.range.covers(value.range) && self.leaves.is_none() {
                return low_bits;
            }
            let unused = 64 - limit.bits() as i128;
            let raised = self.ir.op_with(IntOp::ShiftLeft, low_bits, unused);
            return self.ir.op_with(IntOp::ShiftRight, raised, unused);
        }
        if !limit.range.covers(value.range) {
            let outside = self.outside(value, limit.range);
            self.add_exit(outside);
        }
        match (self.leaves, limit.overflow) {
            (Some(flag), Overflow::Fail(_)) if self.only_overflow_leaves => self.ir.fail_if(flag),
            (Some(flag), _) => self.ir.call_if(flag),
            (None, _) => {}
        }
        // The slow path's result may need more bits than the fast path's.
        let wide = !self.only_overflow_leaves && !ANY_LONG.covers(limit.range);
        if wide { self.ir.resize(value.reg, RegType::Wide) } else { value.reg }
    }

    fn outside(&mut self, value: Ranged, bounds: IntRange) -> Reg {
        let held = if value.reg.reg_type == RegType::Int { ANY_LONG } else { ANY_INT };
        let inside = self.ir.within(value.reg, bounds.min.max(held.min), bounds.max.min(held.max));
        self.ir.not(inside)
    }

    fn add_exit(&mut self, flag: Reg) {
        let earlier = self.leaves;
        self.leaves =
            Some(earlier.map_or(flag, |earlier| self.ir.int_op(IntOp::Or, earlier, flag)));
    }
}

pub(super) fn combined_range(op: IntOp, a: IntRange, b: IntRange) -> Option<IntRange> {
    match op {
        IntOp::Add => a.checked_add(b),
        IntOp::Sub => a.checked_sub(b),
        _ => a.checked_mul(b),
    }
}

pub(super) fn divided_range(range: IntRange, divisor: i128, rounding: Rounding) -> IntRange {
    IntRange::new(rounding.divide(range.min, divisor), rounding.divide(range.max, divisor))
}
