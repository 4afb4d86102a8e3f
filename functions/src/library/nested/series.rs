//! Arrays whose length an argument decides.

use std::iter::repeat_n;

use firesteel_types::{CalendarInterval, DataType, Datum, Error, Result, SequenceBuilder};
use jiff::tz::TimeZone;

use super::items::{from_elements, require_room};
use crate::coercion::{common_type, has_date};
use crate::temporal::{MICROS_PER_DAY, zone};
use crate::typed::Output;
use crate::{Function, Nulls, Overload, Request};

const DAY: i128 = MICROS_PER_DAY as i128;
const SHORTEST_MONTH: i128 = 28 * DAY;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["array_repeat"])
            .doc("array_repeat(value, count): an array with the value that many times.")
            .example("array_repeat('x', 3)", "[x, x, x]")
            .scalar(2, repeat),
        Function::named(&["sequence"])
            .doc(
                "sequence(start, stop[, step]): the integers, dates or timestamps from start up \
                 to and with stop; the default step is 1 or a day, toward stop.",
            )
            .example("sequence(3, 1)", "[3, 2, 1]")
            .example("sequence(0, 10, 4)", "[0, 4, 8]")
            .example(
                "sequence(DATE '2023-01-31', DATE '2023-03-31', INTERVAL 1 MONTH)",
                "[2023-01-31, 2023-02-28, 2023-03-31]",
            )
            .scalar(2..=3, sequence),
    ]
}

fn repeat(call: &Request<'_>) -> Result<Overload> {
    let element = call.type_of(0).clone();
    let parameters = call.accept_all(&[element.clone(), DataType::Int])?;
    let overload =
        Overload::rows(parameters, DataType::array(element.clone()), move |args, arena| {
            if args[1].is_null() {
                return Ok(Datum::Null);
            }
            let count = args[1].as_i128().max(0);
            require_room(count, args[0], &element)?;
            from_elements(repeat_n(args[0], count as usize), &element, arena)
        });
    Ok(overload.with_nulls(Nulls::Custom))
}

fn sequence(call: &Request<'_>) -> Result<Overload> {
    use DataType::{DayTimeInterval, Null, YearMonthInterval};
    let step = call.args.get(2).map(|step| &step.data_type);
    let ends = common_type(call.type_of(0), call.type_of(1), call.mode).unwrap_or(Null);
    match (common_type(&ends, step.unwrap_or(&Null), call.mode), step) {
        (Some(integer), _) if integer.is_integral() && ends != Null => Ok(integers(call, integer)),
        (
            _,
            None | Some(DataType::CalendarInterval | YearMonthInterval(..) | DayTimeInterval(..)),
        ) if has_date(&ends) => Ok(moments(call, ends, step.cloned())),
        _ => {
            let message = "`sequence` takes integers, or two dates or timestamps and an interval.";
            Err(Error::new("DATATYPE_MISMATCH.SEQUENCE_WRONG_INPUT_TYPES", message))
        }
    }
}

/// 1 or -1, whichever leads from the first argument to the second.
fn direction(args: &[Datum<'_>]) -> i128 {
    if args[0].as_i128() <= args[1].as_i128() { 1 } else { -1 }
}

fn wrong_direction() -> Error {
    Error::new("_LEGACY_ERROR_TEMP_3243", "The step of a sequence must lead from start to stop.")
}

/// How many values there are, if an array of `element`s has room for them.
fn count(start: i128, stop: i128, step: i128, element: &DataType) -> Result<i128> {
    if start == stop {
        return Ok(1);
    }
    if step.signum() != (stop - start).signum() {
        return Err(wrong_direction());
    }
    let count = (stop - start) / step + 1;
    require_room(count, Datum::Int(start), element).map(|()| count)
}

fn integers(call: &Request<'_>, integer: DataType) -> Overload {
    let parameters = vec![integer.clone(); call.args.len()];
    Overload::rows(parameters, DataType::array(integer.clone()), move |args, arena| {
        let (start, stop) = (args[0].as_i128(), args[1].as_i128());
        let step = args.get(2).map_or(direction(args), |step| step.as_i128());
        let indices = 0..count(start, stop, step, &integer)?;
        from_elements(indices.map(|index| Datum::Int(start + index * step)), &integer, arena)
    })
}

/// Each value is a multiple of the step from the start, so that a short month does not carry over.
fn moments(call: &Request<'_>, moment: DataType, interval: Option<DataType>) -> Overload {
    let (unit, time_zone) = match moment {
        DataType::Date => (DAY, TimeZone::UTC),
        DataType::Timestamp => (1, call.environment.time_zone.clone()),
        _ => (1, TimeZone::UTC),
    };
    let parameters = [moment.clone(), moment.clone()].into_iter().chain(interval.clone()).collect();
    Overload::rows(parameters, DataType::array(moment.clone()), move |args, arena| {
        let [months, days, micros] = match &interval {
            None => [0, direction(args), 0],
            Some(DataType::YearMonthInterval(..)) => [args[2].as_i128(), 0, 0],
            Some(DataType::DayTimeInterval(..)) => {
                [0, args[2].as_i128() / DAY, args[2].as_i128() % DAY]
            }
            Some(_) => CalendarInterval::unpack(args[2].as_i128()).parts(),
        };
        if unit == DAY && months == 0 && days == 0 {
            let message = "The step of a sequence of dates must be at least a day.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_3242", message));
        }
        let (start, stop) = (args[0].as_i128() * unit, args[1].as_i128() * unit);
        if i64::try_from(start).is_err() || i64::try_from(stop).is_err() {
            return Err(Error::new("DATETIME_OVERFLOW", "A date is beyond every timestamp."));
        }
        let step = months * SHORTEST_MONTH + days * DAY + micros;
        count(start, stop, step, &moment)?;
        let (mut values, mut last) = (SequenceBuilder::default(), start);
        for index in 1.. {
            values.push(Datum::Int(last.div_euclid(unit)), moment.repr());
            let (months, days) = ((months * index) as i64, (days * index) as i64);
            let next = zone::shift(start as i64, months, days, &time_zone) + micros * index;
            if start == stop || (next - stop).signum() == step.signum() {
                break;
            }
            if (next - start).signum() != step.signum() {
                return Err(wrong_direction());
            }
            last = next;
        }
        values.finish().write(arena)
    })
}
