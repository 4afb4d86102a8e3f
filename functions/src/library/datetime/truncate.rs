//! The start of the period that a date or a timestamp falls in.

use bumpalo::Bump;
use firesteel_types::{Column, CompareOp, DataType, Datum, IntRange, Result};
use jiff::tz::TimeZone;

use super::parts::{DatePart, ERAS_AHEAD, Part, emit_affine};
use super::periods::{advance, month_number};
use super::units::{Interpreted, Period, zone_of};
use crate::decimal::Rounding;
use crate::exact::{Limit, Overflow, Rescale, range_of};
use crate::loops::map;
use crate::temporal::calendar::{Civil, DAYS_BEFORE_EPOCH, DAYS_PER_ERA, weekday};
use crate::temporal::zone::{WallClock, is_utc};
use crate::temporal::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Emit, Function, IntOp, Kernel, Nulls, Overload, Reg, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["trunc"])
            .doc(
                "trunc(date, unit): the first day of the date's 'WEEK', 'MONTH', 'QUARTER' or \
                 'YEAR'; NULL for another unit.",
            )
            .example("trunc(DATE'2024-02-29', 'week')", "2024-02-26")
            .example("trunc(DATE'2024-02-29', 'MM')", "2024-02-01")
            .example("trunc(DATE'1850-12-31', 'quarter')", "1850-10-01")
            .scalar(2, truncate_date),
        Function::named(&["date_trunc"])
            .doc(
                "date_trunc(unit, x): the start of the timestamp's unit, from 'MICROSECOND' to \
                 'YEAR'; NULL for another unit.",
            )
            .example("date_trunc('hour', TIMESTAMP'1969-02-03 13:14:15')", "1969-02-03 13:00:00")
            .example("date_trunc('year', DATE'2024-02-29')", "2024-01-01 00:00:00")
            .expansion(2, date_trunc),
        Function::named(&["$truncate_timestamp"])
            .doc("Like `date_trunc`, with the unit last.")
            .scalar(2, truncate_timestamp),
        Function::named(&["time_bucket"])
            .doc(
                "time_bucket(size, x[, origin]): the start of the timestamp's bucket, where \
                 buckets of the interval's size begin at origin or in 1970.",
            )
            .example(
                "time_bucket(INTERVAL 20 MINUTES, TIMESTAMP'2024-02-29 13:59:00')",
                "2024-02-29 13:40:00",
            )
            .example(
                "time_bucket(INTERVAL 1 MONTH, TIMESTAMP'2024-03-30', TIMESTAMP'2025-01-31')",
                "2024-02-29 00:00:00",
            )
            .scalar(2..=3, time_bucket),
    ]
}

const OVERFLOW: Overflow = Overflow::Fail("ARITHMETIC_OVERFLOW");

fn unit_at(call: &Request<'_>, index: usize) -> Interpreted<Option<Period>> {
    Interpreted::new(call, index, |name| {
        Ok(Period::named(match name.to_ascii_uppercase().as_str() {
            "DD" => "DAY",
            "MM" | "MON" => "MONTH",
            "YY" | "YYYY" => "YEAR",
            _ => name,
        }))
    })
}

/// The first day of the week, or of the run of months, that `days` is in; `None` for shorter
/// periods.
#[inline]
fn first_day(days: i64, period: Period) -> Option<i64> {
    match period {
        Period::Days(7) => Some(days - weekday(days)),
        Period::Months(size) => {
            let date = Civil::from_days(days);
            Some(
                Civil { month: date.month - (date.month - 1) % size as u32, day: 1, ..date }.days(),
            )
        }
        _ => None,
    }
}

fn truncate_date(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[DataType::Date, DataType::String])?;
    let (unit, limit) = (unit_at(call, 1), Limit::new(DataType::Date, OVERFLOW));
    let dates = range_of(&call.argument_as(0, &DataType::Date));
    if let Some(&Some(period)) = unit.constant()
        && let [Some(min), Some(max)] =
            [dates.min, dates.max].map(|days| first_day(days as i64, period))
    {
        let kernel = FirstDay { period, dates, limit: limit.clone() };
        return Ok(limit.overload(parameters, Some(IntRange::new(min.into(), max.into())), kernel));
    }
    let overload = Overload::rows(parameters, DataType::Date, move |args, _| {
        let first = unit.get(args)?.and_then(|period| first_day(args[0].as_i64(), period));
        first.map_or(Ok(Datum::Null), |days| limit.apply(Some(days.into())))
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

struct FirstDay {
    period: Period,
    dates: IntRange,
    limit: Limit,
}

/// From this date on, no period starts before the first date that there is.
const SAFE_FROM: i128 = i32::MIN as i128 + 366;

impl FirstDay {
    fn emit_part(&self, ir: &mut dyn Emit, part: Part, days: Reg) -> Option<Reg> {
        DatePart::new(part, self.dates).emit(ir, &[days])
    }

    /// [`Civil::days`] of the first of the month with which the run of `size` months starts.
    fn emit_first_of_months(&self, ir: &mut dyn Emit, days: Reg, size: i64) -> Option<Reg> {
        let (year, month) =
            (self.emit_part(ir, Part::Year, days)?, self.emit_part(ir, Part::Month, days)?);
        let from_zero = ir.op_with(IntOp::Sub, month, 1);
        let into_run = ir.op_with(IntOp::UnsignedRem, from_zero, size.into());
        let month = ir.int_op(IntOp::Sub, month, into_run);
        let before_march = ir.compare_to(CompareOp::Less, month, 3);
        let borrowed = ir.convert(before_march, days.reg_type);
        let year = ir.int_op(IntOp::Sub, year, borrowed);
        let year = ir.op_with(IntOp::Add, year, (400 * ERAS_AHEAD).into());
        let borrowed_months = ir.op_with(IntOp::Mul, borrowed, 12);
        let month = ir.int_op(IntOp::Add, month, borrowed_months);
        let scaled = emit_affine(ir, month, 979, -2919);
        let mut total =
            emit_affine(ir, year, 365, -i128::from(ERAS_AHEAD * DAYS_PER_ERA + DAYS_BEFORE_EPOCH));
        for (op, value, divisor) in [
            (IntOp::Add, scaled, 32),
            (IntOp::Add, year, 4),
            (IntOp::Sub, year, 100),
            (IntOp::Add, year, 400),
        ] {
            let quotient = ir.op_with(IntOp::UnsignedDiv, value, divisor);
            total = ir.int_op(op, total, quotient);
        }
        Some(total)
    }
}

impl Kernel for FirstDay {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        self.limit.apply(first_day(args[0].as_i64(), self.period).map(Into::into))
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let mut all_fit = true;
        let firsts = map(&args[0], |days: i32| {
            all_fit &= i128::from(days) >= SAFE_FROM;
            first_day(days.into(), self.period).unwrap_or_default() as i32
        });
        all_fit.then_some(firsts)
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let days = args[0];
        if self.dates.min < SAFE_FROM {
            let may_overflow = ir.compare_to(CompareOp::Less, days, SAFE_FROM);
            ir.call_if(may_overflow);
        }
        let (part, first) = match self.period {
            Period::Months(1) => (Part::Day, 1),
            Period::Months(size) => return self.emit_first_of_months(ir, days, size),
            _ => (Part::DaysSinceMonday, 0),
        };
        let into_period = self.emit_part(ir, part, days)?;
        let before = ir.int_op(IntOp::Sub, days, into_period);
        Some(ir.op_with(IntOp::Add, before, first))
    }
}

fn date_trunc(call: &Request<'_>) -> Result<Term> {
    call.accept_all(&[DataType::String, DataType::Timestamp])?;
    let instant = Term::Arg(1).cast(DataType::Timestamp);
    let date = if *call.type_of(1) == DataType::Date {
        Term::Arg(1)
    } else {
        instant.clone().cast(DataType::Date)
    };
    Ok(match unit_at(call, 0).constant() {
        Some(Some(Period::Days(7) | Period::Months(_))) => {
            Term::call("trunc", [date, Term::Arg(0)]).cast(DataType::Timestamp)
        }
        _ => Term::call("$truncate_timestamp", [instant, Term::Arg(0)]),
    })
}

fn truncate_timestamp(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[DataType::Timestamp, DataType::String])?;
    let (unit, limit) = (unit_at(call, 1), Limit::new(DataType::Timestamp, OVERFLOW));
    let zone = call.environment.time_zone.clone();
    let fixed_size = match unit.constant() {
        Some(&Some(Period::Micros(size))) if size <= MICROS_PER_SECOND || is_utc(&zone) => {
            Some(size)
        }
        Some(Some(Period::Days(1))) if is_utc(&zone) => Some(MICROS_PER_DAY),
        _ => None,
    };
    if let Some(size) = fixed_size.map(i128::from) {
        let rescale = Rescale { divisor: size, rounding: Rounding::Floor, factor: size };
        return Ok(Overload { parameters, ..rescale.bind(&call.args[0], limit) });
    }
    let overload = Overload::rows(parameters, DataType::Timestamp, move |args, _| {
        let start = unit.get(args)?.map(|period| start_of(args[0].as_i64(), period, &zone));
        start.map_or(Ok(Datum::Null), |start| limit.apply(Some(start)))
    });
    Ok(overload.with_nulls(Nulls::PropagateOrNull))
}

fn start_of(instant: i64, period: Period, zone: &TimeZone) -> i128 {
    let clock = WallClock::at(instant, zone);
    if let Some(days) = first_day(clock.days, period) {
        return WallClock { days, micros: 0 }.instant(zone);
    }
    let elapsed =
        if let Period::Micros(size) = period { clock.micros % size } else { clock.micros };
    let start = WallClock { micros: clock.micros - elapsed, ..clock };
    // Of an hour that the clock shows twice, the one that holds the instant counts.
    let same_offset = instant.checked_sub(elapsed).filter(|at| WallClock::at(*at, zone) == start);
    same_offset.map_or_else(|| start.instant(zone), i128::from)
}

fn time_bucket(call: &Request<'_>) -> Result<Overload> {
    use DataType::{DayTimeInterval, Null, Timestamp, TimestampNtz, YearMonthInterval};
    let size = call.constant(0)?;
    let origin = (call.args.len() == 3).then(|| call.constant(2)).transpose()?;
    let mut timestamps = call.args[1..].iter().map(|arg| &arg.data_type);
    let result = timestamps.find(|given| **given != Null).unwrap_or(&Timestamp).clone();
    let interval = match call.type_of(0) {
        own @ (DayTimeInterval(..) | YearMonthInterval(..)) => own.clone(),
        Null => crate::interval::DAYS,
        _ => return Err(call.wrong_type(0, "a day-time or year-month interval")),
    };
    if !matches!(result, Timestamp | TimestampNtz) {
        return Err(call.wrong_type(1, "a timestamp"));
    }
    if origin.is_some() && ![&result, &Null].contains(&call.type_of(2)) {
        return Err(call.wrong_type(2, &result.quoted()));
    }
    if !size.is_null() && size.as_i64() <= 0 {
        return Err(call.out_of_range(0, "positive"));
    }
    let zone = zone_of(call, &result);
    let origin =
        origin.map_or_else(|| WallClock::from_micros(0).instant(&zone) as i64, Datum::as_i64);
    let buckets = Buckets {
        size: size.as_i64().max(1),
        in_months: matches!(interval, YearMonthInterval(..)),
        origin,
        zone,
    };
    let parameters = call.accept_all(&[interval, result.clone(), result.clone()])?;
    Ok(Limit::new(result, OVERFLOW)
        .rows(parameters, move |args| buckets.start_around(args[1].as_i64())))
}

struct Buckets {
    size: i64,
    in_months: bool,
    origin: i64,
    zone: TimeZone,
}

impl Buckets {
    fn start_around(&self, instant: i64) -> Option<i128> {
        let (size, elapsed) =
            (i128::from(self.size), i128::from(instant) - i128::from(self.origin));
        let month =
            |at| i128::from(month_number(Civil::from_days(WallClock::at(at, &self.zone).days)));
        let guess = match self.in_months {
            true => (month(instant) - month(self.origin)).div_euclid(size),
            false if self.size < MICROS_PER_DAY => {
                return Some(i128::from(instant) - elapsed.rem_euclid(size));
            }
            false => elapsed.div_euclid(size),
        };
        // Months and days differ in length, so the guess may be off.
        let mut starts =
            (guess - 2..=guess + 1).rev().filter_map(|bucket| self.start_at(bucket * size));
        starts.find(|start| *start <= instant.into())
    }

    /// The instant that is `distance` months or microseconds after the origin.
    fn start_at(&self, distance: i128) -> Option<i128> {
        let (period, unit) = if self.in_months {
            (Period::Months(1), 1)
        } else {
            (Period::Days(1), MICROS_PER_DAY.into())
        };
        Some(advance(self.origin, (distance / unit) as i64, period, &self.zone)? + distance % unit)
    }
}
