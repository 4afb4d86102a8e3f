//! Steps and distances in the units of the calendar.

use firesteel_types::{DataType, Error, Result};
use jiff::tz::TimeZone;

use super::epoch::TOO_FAR;
use super::units::{Interpreted, Period, zone_of};
use crate::exact::Limit;
use crate::temporal::calendar::{Civil, days_in_month, weekday};
use crate::temporal::pattern::names::DAYS;
use crate::temporal::zone::{self, WallClock};
use crate::temporal::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::typed::Date;
use crate::{Function, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["last_day"])
            .doc("The last day of a date's month.")
            .example("last_day(DATE'2024-02-03')", "2024-02-29")
            .body(|date: Date| {
                let Civil { year, month, day } = Civil::from_days(date.0.into());
                Date(date.0.wrapping_add_unsigned(days_in_month(year, month) - day))
            }),
        Function::named(&["next_day"])
            .doc(
                "next_day(date, weekday): the first later date that is a 'Monday', 'Tue', 'we' \
                 and so on.",
            )
            .example("next_day(DATE'2024-02-29', 'thu')", "2024-03-07")
            .scalar(2, next_day),
        Function::named(&["months_between"])
            .doc(
                "months_between(end, start[, round]): the months from start to end, where the \
                 rest counts in months of 31 days and is rounded to 8 digits unless round is \
                 false.",
            )
            .example("months_between('2024-04-30', '2024-02-29')", "2.0")
            .example("months_between('2024-03-16 12:00:00', '2024-02-01')", "1.5")
            .scalar(2..=3, months_between),
        Function::named(&["timestampadd"])
            .doc(
                "timestampadd(unit, count, x): the timestamp, later by that many of a unit from \
                 MICROSECOND to YEAR.",
            )
            .example(
                "timestampadd(QUARTER, 1, TIMESTAMP'2024-01-31 08:00:00')",
                "2024-04-30 08:00:00",
            )
            .scalar(3, timestamp_add),
        Function::named(&["timestampdiff"])
            .doc(
                "timestampdiff(unit, start, end): how many whole units the clock moves from \
                 start to end.",
            )
            .example("timestampdiff(WEEK, DATE'2024-02-01', DATE'2024-02-28')", "3")
            .scalar(3, timestamp_difference),
    ]
}

fn next_day(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[DataType::Date, DataType::String])?;
    let wanted = Interpreted::new(call, 1, |name| {
        let is_named = |day: &&str| {
            [&day[..2], &day[..3], day].iter().any(|form| form.eq_ignore_ascii_case(name))
        };
        DAYS.iter().position(is_named).ok_or_else(|| {
            Error::new(
                "ILLEGAL_DAY_OF_WEEK",
                format!("'{name}' is no day of the week, such as 'Monday' or 'Mon'."),
            )
        })
    });
    let overload = Overload::rows(parameters, DataType::Date, move |args, _| {
        let ahead = (*wanted.get(args)? as i64 - weekday(args[0].as_i64()) - 1).rem_euclid(7) + 1;
        Ok(args[0].as_i32().wrapping_add(ahead as i32).into())
    });
    Ok(overload.failing_only_if_ansi(call.mode))
}

pub(super) fn month_number(date: Civil) -> i64 {
    12 * date.year + i64::from(date.month)
}

fn months_between(call: &Request<'_>) -> Result<Overload> {
    let parameters =
        call.accept_all(&[DataType::Timestamp, DataType::Timestamp, DataType::Boolean])?;
    let zone = call.environment.time_zone.clone();
    let overload = Overload::rows(parameters, DataType::Double, move |args, _| {
        let [(end, end_seconds), (start, start_seconds)] = [0, 1].map(|side| {
            let days = WallClock::at(args[side].as_i64(), &zone).days;
            let since_midnight =
                args[side].as_i128() - WallClock { days, micros: 0 }.instant(&zone);
            (Civil::from_days(days), since_midnight as i64 / MICROS_PER_SECOND)
        });
        let months = (month_number(end) - month_number(start)) as f64;
        let ends_month = |date: Civil| date.day == days_in_month(date.year, date.month);
        if end.day == start.day || ends_month(end) && ends_month(start) {
            return Ok(months.into());
        }
        let day = MICROS_PER_DAY / MICROS_PER_SECOND;
        let seconds =
            (i64::from(end.day) - i64::from(start.day)) * day + end_seconds - start_seconds;
        let exact = months + seconds as f64 / (31 * day) as f64;
        let rounds = args.get(2).is_none_or(|rounds| rounds.as_bool());
        Ok(if rounds { (exact * 1e8 + 0.5).floor() / 1e8 } else { exact }.into())
    });
    Ok(overload.infallible())
}

fn unit_named(name: &str) -> Result<Period> {
    Period::named(name).ok_or_else(|| {
        let message = format!("The unit {name} is none of those from MICROSECOND to YEAR.");
        Error::new("INVALID_PARAMETER_VALUE.DATETIME_UNIT", message)
    })
}

/// The instant `count` periods later; days and months follow the clock in `zone`.
pub(super) fn advance(instant: i64, count: i64, period: Period, zone: &TimeZone) -> Option<i128> {
    let few = |size: i64| i32::try_from(count.checked_mul(size)?).ok().map(i64::from);
    Some(match period {
        Period::Micros(size) => i128::from(instant) + i128::from(count) * i128::from(size),
        Period::Days(size) => zone::shift(instant, 0, few(size)?, zone),
        Period::Months(size) => zone::shift(instant, few(size)?, 0, zone),
    })
}

fn timestamp_add(call: &Request<'_>) -> Result<Overload> {
    let result = match call.type_of(2) {
        DataType::TimestampNtz => DataType::TimestampNtz,
        _ => DataType::Timestamp,
    };
    let parameters = call.accept_all(&[DataType::String, DataType::Long, result.clone()])?;
    let unit = Interpreted::new(call, 0, |name| {
        unit_named(if name.eq_ignore_ascii_case("DAYOFYEAR") { "DAY" } else { name })
    });
    let (zone, limit) = (zone_of(call, &result), Limit::new(result.clone(), TOO_FAR));
    Ok(Overload::rows(parameters, result, move |args, _| {
        limit.apply(advance(args[2].as_i64(), args[1].as_i64(), *unit.get(args)?, &zone))
    }))
}

/// The whole months from one clock to another.
fn whole_months(start: WallClock, end: WallClock) -> i64 {
    let (from, to) = (Civil::from_days(start.days), Civil::from_days(end.days));
    // The last day counts only once the end's time of day has reached the start's.
    let to = match (end.days - start.days).signum() {
        1 if end.micros < start.micros => Civil::from_days(end.days - 1),
        -1 if end.micros > start.micros => Civil::from_days(end.days + 1),
        _ => to,
    };
    let position = |date: Civil| 32 * month_number(date) + i64::from(date.day);
    (position(to) - position(from)) / 32
}

fn timestamp_difference(call: &Request<'_>) -> Result<Overload> {
    let are_times = [1, 2].iter().all(|side| matches!(call.type_of(*side), DataType::Time(_)));
    let operand = |side| if are_times { call.type_of(side).clone() } else { DataType::Timestamp };
    let parameters = call.accept_all(&[DataType::String, operand(1), operand(2)])?;
    let (unit, zone) = (Interpreted::new(call, 0, unit_named), call.environment.time_zone.clone());
    let limit = Limit::new(DataType::Long, TOO_FAR);
    Ok(Overload::rows(parameters, DataType::Long, move |args, _| {
        let [start, end] = [1, 2].map(|side| match are_times {
            true => WallClock { days: 0, micros: args[side].as_i64() / 1000 },
            false => WallClock::at(args[side].as_i64(), &zone),
        });
        let micros = end.total_micros() - start.total_micros();
        limit.apply(Some(match *unit.get(args)? {
            Period::Micros(size) => micros / i128::from(size),
            Period::Days(size) => micros / i128::from(size * MICROS_PER_DAY),
            Period::Months(size) => (whole_months(start, end) / size).into(),
        }))
    }))
}
