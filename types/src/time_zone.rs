//! Time zone names as Spark accepts them.

use jiff::tz::{Offset, TimeZone};

use crate::{Error, Result};

/// A region such as `Europe/Paris`, or an offset such as `+01:00`, `Z` or `GMT-8`.
pub fn parse_time_zone(name: &str) -> Result<TimeZone> {
    let offset = ["UTC", "GMT", "UT"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let zone = match offset.unwrap_or(name) {
        "" if offset.is_some() => Some(TimeZone::UTC),
        "Z" if offset.is_none() => Some(TimeZone::UTC),
        signed if signed.starts_with(['+', '-']) => parse_offset(signed).map(TimeZone::fixed),
        _ => TimeZone::get(name).ok(),
    };
    zone.ok_or_else(|| {
        let hint = "Give a region such as 'Europe/Paris' or an offset such as '+01:00'.";
        Error::new("INVALID_TIMEZONE", format!("The time zone '{name}' is invalid. {hint}"))
    })
}

fn parse_offset(signed: &str) -> Option<Offset> {
    let (sign, digits) = signed.split_at(1);
    let parts: Vec<&str> = match digits.len() {
        4 | 6 if !digits.contains(':') => {
            (0..digits.len()).step_by(2).map(|at| digits.get(at..at + 2)).collect::<Option<_>>()?
        }
        _ => digits.split(':').collect(),
    };
    let mut seconds = 0;
    for (index, part) in parts.iter().enumerate() {
        let well_formed = part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit());
        let value = part.parse::<i32>().ok().filter(|value| well_formed && *value < 60)?;
        seconds += value * [3600, 60, 1].get(index)?;
    }
    let seconds = (seconds <= 18 * 3600).then_some(if sign == "-" { -seconds } else { seconds })?;
    Offset::from_seconds(seconds).ok()
}
