//! Dates and times as counts of days, seconds and their parts.

use firesteel_types::{DataType, Error, Result};

use crate::decimal::{Rounding, power_of_ten};
use crate::exact::{Limit, Overflow, Rescale};
use crate::temporal::{MICROS_PER_SECOND, NANOS_PER_SECOND};
use crate::{Function, Nulls, Overload, Request};

pub(super) const TOO_FAR: Overflow = Overflow::Fail("DATETIME_OVERFLOW");
const OUTSIDE_THE_DAY: Overflow = Overflow::Fail(super::construct::OUT_OF_BOUNDS);

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["unix_date"])
            .doc("The days from 1970-01-01 to a date.")
            .example("unix_date(DATE'1970-02-01')", "31")
            .scalar(1, |call| {
                let date =
                    exactly(call, DataType::Date, |given| *given == DataType::Date, "a date")?;
                Ok(Overload::unchanged(&call.argument_as(0, &date), DataType::Int))
            }),
        Function::named(&["date_from_unix_date"])
            .doc("The date that many days after 1970-01-01.")
            .example("date_from_unix_date(-1)", "1969-12-31")
            .scalar(1, |call| {
                Ok(Overload::unchanged(
                    &call.argument_as(0, &call.accept(0, DataType::Int)?),
                    DataType::Date,
                ))
            }),
        Function::named(&["unix_seconds"])
            .doc("The seconds from 1970 UTC to a timestamp, rounded down.")
            .example("unix_seconds(TIMESTAMP'1969-12-31 23:59:58.5')", "-2")
            .scalar(1, |call| since_1970(call, MICROS_PER_SECOND)),
        Function::named(&["unix_millis"])
            .doc("The milliseconds from 1970 UTC to a timestamp, rounded down.")
            .example("unix_millis(TIMESTAMP'1970-01-01 00:00:02.0019')", "2001")
            .scalar(1, |call| since_1970(call, 1000)),
        Function::named(&["unix_micros"])
            .doc("The microseconds from 1970 UTC to a timestamp.")
            .example("unix_micros(TIMESTAMP'1970-01-01 00:00:02.0019')", "2001900")
            .scalar(1, |call| since_1970(call, 1)),
        Function::named(&["timestamp_seconds"])
            .doc("The instant that many seconds after 1970 UTC.")
            .example("timestamp_seconds(61.25)", "1970-01-01 00:01:01.25")
            .scalar(1, timestamp_seconds),
        Function::named(&["timestamp_millis"])
            .doc("The instant that many milliseconds after 1970 UTC.")
            .example("timestamp_millis(-1)", "1969-12-31 23:59:59.999")
            .scalar(1, |call| from_count(call, 1000, Limit::new(DataType::Timestamp, TOO_FAR))),
        Function::named(&["timestamp_micros"])
            .doc("The instant that many microseconds after 1970 UTC.")
            .example("timestamp_micros(5)", "1970-01-01 00:00:00.000005")
            .scalar(1, |call| from_count(call, 1, Limit::new(DataType::Timestamp, TOO_FAR))),
        Function::named(&["time_to_seconds"])
            .doc("The seconds from midnight to a time, with six digits of their fraction.")
            .example("time_to_seconds(TIME'00:02:01.5')", "121.500000")
            .scalar(1, |call| {
                since_midnight(
                    call,
                    Rescale::over(1000, Rounding::HalfUp),
                    DataType::decimal(14, 6),
                )
            }),
        Function::named(&["time_to_millis"])
            .doc("The whole milliseconds from midnight to a time.")
            .example("time_to_millis(TIME'00:00:01.0029')", "1002")
            .scalar(1, |call| {
                since_midnight(call, Rescale::over(1_000_000, Rounding::Floor), DataType::Long)
            }),
        Function::named(&["time_to_micros"])
            .doc("The whole microseconds from midnight to a time.")
            .example("time_to_micros(TIME'00:00:01.0029')", "1002900")
            .scalar(1, |call| {
                since_midnight(call, Rescale::over(1000, Rounding::Floor), DataType::Long)
            }),
        Function::named(&["time_from_seconds"])
            .doc("The time that many seconds after midnight.")
            .example("time_from_seconds(3600.5)", "01:00:00.5")
            .scalar(1, time_from_seconds),
        Function::named(&["time_from_millis"])
            .doc("The time that many milliseconds after midnight.")
            .example("time_from_millis(60001)", "00:01:00.001")
            .scalar(1, |call| from_count(call, 1_000_000, time_limit())),
        Function::named(&["time_from_micros"])
            .doc("The time that many microseconds after midnight.")
            .example("time_from_micros(20)", "00:00:00.00002")
            .scalar(1, |call| from_count(call, 1000, time_limit())),
    ]
}

fn time_limit() -> Limit {
    Limit::new(DataType::Time(6), OUTSIDE_THE_DAY)
}

/// The type of the one argument, which gets no implicit cast; `of_null` for a bare NULL.
fn exactly(
    call: &Request<'_>,
    of_null: DataType,
    fits: fn(&DataType) -> bool,
    expected: &str,
) -> Result<DataType> {
    match call.type_of(0) {
        DataType::Null => Ok(of_null),
        own if fits(own) => Ok(own.clone()),
        _ => Err(call.wrong_type(0, expected)),
    }
}

fn since_1970(call: &Request<'_>, unit: i64) -> Result<Overload> {
    let is_timestamp =
        |given: &DataType| matches!(given, DataType::Timestamp | DataType::TimestampNtz);
    let given =
        call.argument_as(0, &exactly(call, DataType::Timestamp, is_timestamp, "a timestamp")?);
    Ok(Rescale::over(unit.into(), Rounding::Floor)
        .bind(&given, Limit::new(DataType::Long, TOO_FAR)))
}

fn since_midnight(call: &Request<'_>, rescale: Rescale, result: DataType) -> Result<Overload> {
    let time =
        exactly(call, DataType::Time(6), |given| matches!(given, DataType::Time(_)), "a time")?;
    Ok(rescale.bind(&call.argument_as(0, &time), Limit::new(result, TOO_FAR)))
}

fn from_count(call: &Request<'_>, unit: i64, limit: Limit) -> Result<Overload> {
    let count = exactly(call, DataType::Long, DataType::is_integral, "an integer")?;
    Ok(Rescale::times(unit.into()).bind(&call.argument_as(0, &count), limit))
}

fn timestamp_seconds(call: &Request<'_>) -> Result<Overload> {
    let seconds = exactly(call, DataType::Long, DataType::is_numeric, "a number")?;
    if seconds.is_floating() {
        let overload = Overload::rows(vec![seconds], DataType::Timestamp, |args, _| {
            let seconds = args[0].as_f64();
            Ok(seconds.is_finite().then_some((seconds * MICROS_PER_SECOND as f64) as i64).into())
        });
        return Ok(overload.infallible().with_nulls(Nulls::PropagateOrNull));
    }
    let (scale, limit) = (seconds.scale(), Limit::new(DataType::Timestamp, TOO_FAR));
    if scale <= 6 {
        return Ok(
            Rescale::times(power_of_ten(6 - scale)).bind(&call.argument_as(0, &seconds), limit)
        );
    }
    let micro = power_of_ten(scale - 6);
    Ok(Overload::rows(vec![seconds], DataType::Timestamp, move |args, _| {
        if args[0].as_i128() % micro != 0 {
            let message = "A timestamp holds only six digits of a second. Round the seconds first.";
            return Err(Error::new("ARITHMETIC_OVERFLOW", message));
        }
        limit.apply(Some(args[0].as_i128() / micro))
    }))
}

fn time_from_seconds(call: &Request<'_>) -> Result<Overload> {
    let seconds = exactly(call, DataType::Long, DataType::is_numeric, "a number")?;
    if seconds.is_floating() {
        return Ok(time_limit().rows(vec![seconds], |args| {
            let nanos = args[0].as_f64() * NANOS_PER_SECOND as f64;
            let whole = nanos.is_finite().then_some(nanos as i128)?;
            whole.checked_sub(whole.rem_euclid(1000))
        }));
    }
    let to_micros = Rescale::between_scales(seconds.scale(), 6, Rounding::Floor);
    let to_nanos = Rescale { factor: 1000 * to_micros.factor, ..to_micros };
    Ok(to_nanos.bind(&call.argument_as(0, &seconds), time_limit()))
}
