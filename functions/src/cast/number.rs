//! Casts among numbers and booleans.

use bumpalo::Bump;
use firesteel_types::{Column, CompareOp, DataType, Datum, IntRange, Repr, Result};

use super::Cast;
use crate::decimal::{EXACT_IN_DOUBLE, Rounding, exact_power, from_double, to_double};
use crate::exact::{ANY_LONG, Limit, Rescale, range_of};
use crate::loops::{map, map_checked};
use crate::{Emit, EvalMode, FloatOp, Kernel, Nulls, Overload, Reg, RegType};

impl Cast<'_> {
    pub(super) fn numeric(self) -> Option<Overload> {
        let (from, to) = (&self.from.data_type, self.to);
        if !from.is_numeric() && *from != DataType::Boolean {
            return None;
        }
        Some(match to {
            DataType::Boolean => self.nonzero(),
            DataType::Binary if from.is_integral() && self.mode == EvalMode::Legacy => {
                let unused = 16 - from.repr().width();
                self.rows(move |value, arena| {
                    Ok(Datum::Bytes(
                        arena.alloc_slice_copy(&value.as_i128().to_be_bytes()[unused..]),
                    ))
                })
                .infallible()
            }
            _ if !to.is_numeric() => return None,
            _ if from.is_floating() => self.of_float(),
            _ if to.is_floating() => self.exact_to_float(from.scale()),
            _ => self.exact_to_exact(from.scale(), Rounding::TowardZero, self.limit()),
        })
    }

    pub(super) fn limit(self) -> Limit {
        Limit::of_number(self.to.clone(), self.mode, "CAST_OVERFLOW")
    }

    pub(super) fn nonzero(self) -> Overload {
        self.rows(|value, _| Ok((value.as_bool() || value.as_f64() != 0.0).into())).infallible()
    }

    /// From an integer with `scale` digits after its point; `to_integer` is unused for a decimal.
    pub(super) fn exact_to_exact(self, scale: u8, to_integer: Rounding, limit: Limit) -> Overload {
        let rounding = if self.to.is_decimal() { Rounding::HalfUp } else { to_integer };
        Rescale::between_scales(scale, self.to.scale(), rounding).bind(self.from, limit)
    }

    pub(super) fn exact_to_float(self, scale: u8) -> Overload {
        let (range, single) = (range_of(self.from), *self.to == DataType::Float);
        let kernel = ExactToFloat { range, scale: scale.into(), single };
        Overload::new(self.parameters(), self.to.clone(), kernel).infallible()
    }

    fn of_float(self) -> Overload {
        let limit = self.limit();
        match *self.to {
            DataType::Float | DataType::Double => {
                Overload::new(self.parameters(), self.to.clone(), Refloat(self.to.repr()))
                    .infallible()
            }
            DataType::Decimal { scale, .. } => self
                .rows(move |value, _| match value.as_f64() {
                    value if !value.is_finite() => Ok(Datum::Null),
                    value => limit.apply(from_double(value, scale.into(), Rounding::HalfUp)),
                })
                .with_nulls(Nulls::PropagateOrNull)
                .failing_only_if_ansi(self.mode),
            _ => float_to_integer(&self.from.data_type, Rounding::TowardZero, limit, self.mode),
        }
    }
}

/// Rounds toward zero, down or up. In legacy mode it saturates as Java does, at 32 bits or more.
pub(crate) fn float_to_integer(
    from: &DataType,
    rounding: Rounding,
    limit: Limit,
    mode: EvalMode,
) -> Overload {
    let kernel =
        FloatToInteger { rounding, saturates: mode == EvalMode::Legacy, limit: limit.clone() };
    limit.overload(vec![from.clone()], None, kernel)
}

struct FloatToInteger {
    rounding: Rounding,
    saturates: bool,
    limit: Limit,
}

impl FloatToInteger {
    #[inline]
    fn rounded(&self, value: f64) -> f64 {
        match self.rounding {
            Rounding::Floor => value.floor(),
            Rounding::Ceiling => value.ceil(),
            _ => value,
        }
    }

    /// Whatever lies strictly between these truncates to a value of the type.
    fn bounds(&self) -> (f64, f64) {
        let range = self.limit.range();
        ((range.min - 1) as f64, (range.max + 1) as f64)
    }
}

impl Kernel for FloatToInteger {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        let value = self.rounded(args[0].as_f64());
        self.limit.apply(match self.saturates {
            true if self.limit.range() == ANY_LONG => Some((value as i64).into()),
            true => Some((value as i32).into()),
            // `floor` and `ceil` let NaN pass, unlike a cast.
            false if value.is_nan() && self.rounding != Rounding::TowardZero => Some(0),
            // Spark compares with the largest bigint as a double, which lets 2⁶³ pass.
            false => (value.abs() <= i64::MAX as f64).then_some((value as i64).into()),
        })
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let (below, above) = self.bounds();
        map_checked(&args[0], |value: f64| {
            let value = self.rounded(value);
            (below < value && value < above).then_some(value as i64)
        })
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let value = ir.resize(args[0], RegType::F64);
        let value = match self.rounding {
            Rounding::Floor => ir.float_op(FloatOp::Floor(value)),
            Rounding::Ceiling => ir.float_op(FloatOp::Ceil(value)),
            _ => value,
        };
        let (size, bound) =
            (ir.float_op(FloatOp::Abs(value)), ir.float(RegType::F64, self.bounds().1));
        let large = ir.compare(CompareOp::GreaterEq, size, bound);
        ir.call_if(large);
        Some(ir.convert(value, RegType::Int))
    }
}

struct Refloat(Repr);

impl Kernel for Refloat {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(if self.0 == Repr::F32 { (args[0].as_f64() as f32).into() } else { args[0] })
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        Some(match self.0 {
            Repr::F32 => map(&args[0], |value: f64| value as f32),
            _ => map(&args[0], |value: f32| f64::from(value)),
        })
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        Some(ir.resize(args[0], if self.0 == Repr::F32 { RegType::F32 } else { RegType::F64 }))
    }
}

struct ExactToFloat {
    range: IntRange,
    scale: i32,
    single: bool,
}

impl ExactToFloat {
    /// The values for which one conversion and one division round correctly, and the divisor.
    fn shortcut(&self) -> Option<(IntRange, f64)> {
        match self.scale {
            0 => Some((ANY_LONG, 1.0)),
            _ if self.single => None,
            scale => Some((IntRange::new(-EXACT_IN_DOUBLE, EXACT_IN_DOUBLE), exact_power(scale)?)),
        }
    }
}

impl Kernel for ExactToFloat {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        let unscaled = args[0].as_i128();
        Ok(match self.scale {
            scale if !self.single => to_double(unscaled, scale).into(),
            0 => (unscaled as f32).into(),
            scale => format!("{unscaled}e-{scale}").parse::<f32>().ok().into(),
        })
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let ((bounds, power), column) = (self.shortcut()?, &args[0]);
        if !bounds.covers(self.range) && !bounds.covers(column.int_range()?) {
            return None;
        }
        Some(match column.values.repr().min(self.range.repr()) {
            _ if self.single => map(column, |value: i64| value as f32),
            Repr::I64 | Repr::I128 => map(column, |value: i64| value as f64 / power),
            _ => map(column, |value: i32| f64::from(value) / power),
        })
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let (bounds, power) = self.shortcut()?;
        if !bounds.covers(self.range) {
            let inside = ir.within(args[0], bounds.min, bounds.max);
            let outside = ir.not(inside);
            ir.call_if(outside);
        }
        let unscaled = ir.resize(args[0], RegType::Int);
        let float = ir.convert(unscaled, if self.single { RegType::F32 } else { RegType::F64 });
        if self.scale == 0 {
            return Some(float);
        }
        let power = ir.float(RegType::F64, power);
        Some(ir.float_op(FloatOp::Div(float, power)))
    }
}
