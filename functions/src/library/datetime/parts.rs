//! The parts of a date.

use bumpalo::Bump;
use firesteel_types::{Column, CompareOp, DataType, Datum, IntRange, Result};

use crate::exact::range_of;
use crate::loops::map;
use crate::temporal::calendar::{
    Civil, DAYS_BEFORE_EPOCH, DAYS_BEFORE_JANUARY, DAYS_PER_ERA, iso_week, weekday,
};
use crate::{Declaration, Emit, Function, IntOp, Kernel, Overload, Reg};

pub(super) fn declare() -> Vec<Function> {
    let part = |part: Part, declaration: Declaration| {
        declaration.scalar(1, move |call| {
            let dates = range_of(&call.argument_as(0, &call.accept(0, DataType::Date)?));
            let kernel = DatePart::new(part, dates);
            Ok(Overload::new(vec![DataType::Date], DataType::Int, kernel)
                .infallible()
                .within(part.range(dates)))
        })
    };
    vec![
        part(
            Part::Year,
            Function::named(&["year"])
                .doc("The year of a date.")
                .example("year(DATE'2024-02-29')", "2024"),
        ),
        part(
            Part::Quarter,
            Function::named(&["quarter"])
                .doc("The quarter of a date, from 1 to 4.")
                .example("quarter(DATE'2024-10-01')", "4"),
        ),
        part(
            Part::Month,
            Function::named(&["month"])
                .doc("The month of a date, from 1 to 12.")
                .example("month(DATE'2024-02-29')", "2"),
        ),
        part(
            Part::Day,
            Function::named(&["day", "dayofmonth"])
                .doc("The day of the month of a date.")
                .example("day(DATE'2024-02-29')", "29"),
        ),
        part(
            Part::DayOfYear,
            Function::named(&["dayofyear"])
                .doc("The day of the year of a date, from 1 to 366.")
                .example("dayofyear(DATE'2024-02-29')", "60"),
        ),
        part(
            Part::DayFromSunday,
            Function::named(&["dayofweek"])
                .doc("The day of the week, from 1 for Sunday to 7 for Saturday.")
                .example("dayofweek(DATE'2024-02-29')", "5"),
        ),
        part(
            Part::DaysSinceMonday,
            Function::named(&["weekday"])
                .doc("The day of the week, from 0 for Monday to 6 for Sunday.")
                .example("weekday(DATE'2024-02-29')", "3"),
        ),
        part(
            Part::Week,
            Function::named(&["weekofyear"])
                .doc("The number of a date's ISO 8601 week.")
                .example("weekofyear(DATE'2021-01-03')", "53"),
        ),
        part(
            Part::YearOfWeek,
            Function::named(&["$year_of_week"]).doc("The year of a date's ISO 8601 week."),
        ),
    ]
}

/// From 1900-03-01 to 2100-02-28, every fourth year is a leap year.
const MODERN: IntRange = IntRange::new(-25_508, 47_540);
const MODERN_YEAR: i64 = 1900;
/// Enough eras to make every date positive.
pub(super) const ERAS_AHEAD: i64 = 14_700;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Year,
    Quarter,
    Month,
    Day,
    DayOfYear,
    DayFromSunday,
    DaysSinceMonday,
    Week,
    YearOfWeek,
}

impl Part {
    #[inline]
    fn of(self, days: i64) -> i32 {
        let date = || Civil::from_days(days);
        (match self {
            Self::Year => date().year,
            Self::Quarter => date().month.div_ceil(3).into(),
            Self::Month => date().month.into(),
            Self::Day => date().day.into(),
            Self::DayOfYear => date().day_of_year(),
            Self::DayFromSunday => weekday(days + 1) + 1,
            Self::DaysSinceMonday => weekday(days),
            Self::Week => iso_week(days).1,
            Self::YearOfWeek => iso_week(days).0,
        }) as i32
    }

    fn range(self, dates: IntRange) -> IntRange {
        let (min, max) = match self {
            Self::Year | Self::YearOfWeek => (self.of(dates.min as i64), self.of(dates.max as i64)),
            Self::Quarter => (1, 4),
            Self::Month => (1, 12),
            Self::Day => (1, 31),
            Self::DayOfYear => (1, 366),
            Self::DayFromSunday => (1, 7),
            Self::DaysSinceMonday => (0, 6),
            Self::Week => (1, 53),
        };
        IntRange::new(min.into(), max.into())
    }
}

pub(super) struct DatePart {
    part: Part,
    is_modern: bool,
}

impl DatePart {
    pub fn new(part: Part, dates: IntRange) -> Self {
        Self { part, is_modern: MODERN.covers(dates) }
    }

    /// A year, and four times the days since its March plus three; see [`Civil::after_march`].
    fn emit_quarter_days(&self, ir: &mut dyn Emit, days: Reg) -> (Reg, Reg) {
        let start = if self.is_modern {
            -MODERN.min
        } else {
            (DAYS_BEFORE_EPOCH + ERAS_AHEAD * DAYS_PER_ERA).into()
        };
        let quarter_days = emit_affine(ir, days, 4, 4 * start + 3);
        if self.is_modern {
            return (ir.int(days.reg_type, MODERN_YEAR.into()), quarter_days);
        }
        let century = ir.op_with(IntOp::UnsignedDiv, quarter_days, DAYS_PER_ERA.into());
        let before = ir.op_with(IntOp::Mul, century, DAYS_PER_ERA.into());
        let rest = ir.int_op(IntOp::Sub, quarter_days, before);
        (emit_affine(ir, century, 100, (-400 * ERAS_AHEAD).into()), ir.op_with(IntOp::Or, rest, 3))
    }

    fn emit_civil(&self, ir: &mut dyn Emit, days: Reg) -> Reg {
        let (first_year, quarter_days) = self.emit_quarter_days(ir, days);
        // 2³² / 1461: the high half counts years, and the low half is the part of a year.
        let scaled = ir.op_with(IntOp::Mul, quarter_days, 2_939_745);
        let years = ir.op_with(IntOp::UnsignedShiftRight, scaled, 32);
        let in_years = ir.op_with(IntOp::Mul, years, 1461);
        let rest = ir.int_op(IntOp::Sub, quarter_days, in_years);
        let day_of_year = ir.op_with(IntOp::UnsignedShiftRight, rest, 2);
        let past_december =
            ir.compare_to(CompareOp::GreaterEq, day_of_year, DAYS_BEFORE_JANUARY.into());
        if self.part == Part::Year {
            let (year, next) = (
                ir.int_op(IntOp::Add, first_year, years),
                ir.convert(past_december, days.reg_type),
            );
            return ir.int_op(IntOp::Add, year, next);
        }
        let month_and_day = emit_affine(ir, day_of_year, 2141, 197_913);
        if self.part == Part::Day {
            // 31,345 / 2²⁶ is close enough to 1 / 2141 for 16 bits.
            let low = ir.op_with(IntOp::And, month_and_day, 0xFFFF);
            let scaled = emit_affine(ir, low, 31_345, 1 << 26);
            return ir.op_with(IntOp::UnsignedShiftRight, scaled, 26);
        }
        let from_march = ir.op_with(IntOp::UnsignedShiftRight, month_and_day, 16);
        let of_next_year = ir.op_with(IntOp::Sub, from_march, 12);
        let month = ir.select(past_december, of_next_year, from_march);
        if self.part == Part::Month {
            return month;
        }
        let scaled = emit_affine(ir, month, 11, 22);
        ir.op_with(IntOp::UnsignedShiftRight, scaled, 5)
    }
}

pub(super) fn emit_affine(ir: &mut dyn Emit, value: Reg, factor: i128, offset: i128) -> Reg {
    let scaled = ir.op_with(IntOp::Mul, value, factor);
    ir.op_with(IntOp::Add, scaled, offset)
}

impl Kernel for DatePart {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.part.of(args[0].as_i32().into()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let dates = &args[0];
        let is_modern = self.is_modern || dates.int_range().is_some_and(|held| MODERN.covers(held));
        let modern = |days: i32| {
            Civil::after_march(MODERN_YEAR, days.wrapping_sub(MODERN.min as i32) as u32)
        };
        Some(match self.part {
            Part::Year if is_modern => map(dates, |days| modern(days).year as i32),
            Part::Month if is_modern => map(dates, |days| modern(days).month as i32),
            Part::Day if is_modern => map(dates, |days| modern(days).day as i32),
            part => map(dates, |days: i32| part.of(days.into())),
        })
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let (days_to_first, first) = match self.part {
            Part::Year | Part::Quarter | Part::Month | Part::Day => {
                return Some(self.emit_civil(ir, args[0]));
            }
            Part::DayFromSunday => (4, 1),
            Part::DaysSinceMonday => (3, 0),
            Part::DayOfYear | Part::Week | Part::YearOfWeek => return None,
        };
        let positive =
            ir.op_with(IntOp::Add, args[0], (ERAS_AHEAD * DAYS_PER_ERA + days_to_first).into());
        let day = ir.op_with(IntOp::UnsignedRem, positive, 7);
        Some(ir.op_with(IntOp::Add, day, first))
    }
}
