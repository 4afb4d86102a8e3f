//! From the clock of one time zone to that of another.

use firesteel_types::{DataType, Result};
use jiff::tz::TimeZone;

use super::epoch::TOO_FAR;
use super::units::Interpreted;
use crate::exact::Limit;
use crate::temporal::zone::WallClock;
use crate::{Function, Overload, Request};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["from_utc_timestamp"])
            .doc(
                "from_utc_timestamp(x, zone): the timestamp, moved ahead by the zone's offset \
                 from UTC.",
            )
            .example(
                "from_utc_timestamp('2024-07-01 12:00:00', 'Europe/Paris')",
                "2024-07-01 14:00:00",
            )
            .scalar(2, |call| with_utc(call, None, Some(1))),
        Function::named(&["to_utc_timestamp"])
            .doc(
                "to_utc_timestamp(x, zone): the timestamp, moved back by the zone's offset from \
                 UTC.",
            )
            .example(
                "to_utc_timestamp('2024-01-01 12:00:00', 'Europe/Paris')",
                "2024-01-01 11:00:00",
            )
            .scalar(2, |call| with_utc(call, Some(1), None)),
        Function::named(&["convert_timezone"])
            .doc(
                "convert_timezone([from, ]to, x): what the clock in one zone shows when that of \
                 another, or of the session, shows x.",
            )
            .example(
                "convert_timezone('Asia/Tokyo', '-01:00', '2024-01-01 09:00:00')",
                "2023-12-31 23:00:00",
            )
            .scalar(2..=3, |call| {
                let value = call.args.len() - 1;
                let wanted = [DataType::String, DataType::String, DataType::TimestampNtz];
                let zones = [(value == 2).then_some(0), Some(value - 1)];
                let zones = zones.map(|index| Interpreted::zone(call, index, &DataType::Timestamp));
                Ok(convert(call.accept_all(&wanted[2 - value..])?, value, zones))
            }),
    ]
}

/// `from` and `to` are the arguments that name the zones; the missing one is UTC.
fn with_utc(call: &Request<'_>, from: Option<usize>, to: Option<usize>) -> Result<Overload> {
    let zones = [from, to].map(|index| Interpreted::zone(call, index, &DataType::TimestampNtz));
    Ok(convert(call.accept_all(&[DataType::Timestamp, DataType::String])?, 0, zones))
}

fn convert(
    parameters: Vec<DataType>,
    value: usize,
    [from, to]: [Interpreted<TimeZone>; 2],
) -> Overload {
    let result = parameters[value].clone();
    let limit = Limit::new(result.clone(), TOO_FAR);
    Overload::rows(parameters, result, move |args, _| {
        let (from, to) = (from.get(args)?, to.get(args)?);
        let instant = i64::try_from(WallClock::from_micros(args[value].as_i128()).instant(&from));
        limit.apply(instant.ok().map(|instant| WallClock::at(instant, &to).total_micros()))
    })
}
