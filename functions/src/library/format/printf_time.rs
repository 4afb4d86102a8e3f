//! The conversions `%t` of `format_string`, which take milliseconds since 1970.

use jiff::tz::TimeZone;

use crate::temporal::calendar::{Civil, weekday};
use crate::temporal::julian::rebase_days;
use crate::temporal::pattern::Formatter;
use crate::temporal::pattern::names::{DAYS, MONTHS, SHORT_DAYS, SHORT_MONTHS};
use crate::temporal::zone::WallClock;

/// The letters that may follow `%t`.
pub(super) const FIELDS: &str = "HIklMSLNpzZsQBbhAaCYyjmdeRTrDFc";

/// `None` for a time that cannot be shown.
pub(super) fn time_field(field: char, millis: i64, zone: &TimeZone) -> Option<String> {
    let instant = millis.checked_mul(1000)?;
    let clock = WallClock::at(instant, zone);
    // Java's `Calendar` is Julian before 1582, and counts the years before 1 backwards.
    let date = Civil::from_days(rebase_days(clock.days));
    let year = if date.year > 0 { date.year } else { 1 - date.year };
    let (month, weekday) = (date.month as usize - 1, weekday(clock.days) as usize);
    let seconds = clock.micros / 1_000_000;
    let (hour, hour_on_dial) = (seconds / 3600, (seconds / 3600 + 11) % 12 + 1);
    let composed = |layout: &str| {
        let part = |one: char| match one.is_alphabetic() {
            true => time_field(one, millis, zone),
            false => Some(one.to_string()),
        };
        layout.chars().map(part).collect::<Option<String>>()
    };
    let of_zone = |pattern| {
        let mut text = String::new();
        Formatter::new(pattern).ok()?.write_instant(&mut text, instant, zone).ok().map(|()| text)
    };
    Some(match field {
        'H' => format!("{hour:02}"),
        'I' => format!("{hour_on_dial:02}"),
        'k' => hour.to_string(),
        'l' => hour_on_dial.to_string(),
        'M' => format!("{:02}", seconds / 60 % 60),
        'S' => format!("{:02}", seconds % 60),
        'L' => format!("{:03}", millis.rem_euclid(1000)),
        'N' => format!("{:03}000000", millis.rem_euclid(1000)),
        'p' => if hour < 12 { "am" } else { "pm" }.to_owned(),
        'z' => of_zone("Z")?,
        'Z' => of_zone("z")?,
        's' => (millis / 1000).to_string(),
        'Q' => millis.to_string(),
        'B' => MONTHS[month].to_owned(),
        'b' | 'h' => SHORT_MONTHS[month].to_owned(),
        'A' => DAYS[weekday].to_owned(),
        'a' => SHORT_DAYS[weekday].to_owned(),
        'C' => format!("{:02}", year / 100),
        'Y' => format!("{year:04}"),
        'y' => format!("{:02}", year % 100),
        'j' => format!("{:03}", date.day_of_year()),
        'm' => format!("{:02}", date.month),
        'd' => format!("{:02}", date.day),
        'e' => date.day.to_string(),
        'R' => composed("H:M")?,
        'T' => composed("H:M:S")?,
        'r' => composed("I:M:S p")?.to_uppercase(),
        'D' => composed("m/d/y")?,
        'F' => composed("Y-m-d")?,
        'c' => composed("a b d T Z Y")?,
        _ => return None,
    })
}
