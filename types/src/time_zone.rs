//! Time zone names as Spark accepts them.

use jiff::tz::{Offset, TimeZone};

use crate::{Error, Result};

/// The abbreviations of Java's `ZoneId.SHORT_IDS`, which Spark accepts.
const ABBREVIATIONS: &[(&str, &str)] = &[
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// A region such as `Europe/Paris` or `PST`, or an offset such as `+01:00`, `Z` or `GMT-8`.
pub fn parse_time_zone(name: &str) -> Result<TimeZone> {
    let name =
        ABBREVIATIONS.iter().find(|(short, _)| *short == name).map_or(name, |(_, full)| full);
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
