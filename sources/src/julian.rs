//! Dates and timestamps that Spark 2 and Hive wrote in the Julian calendar before October 1582.
//!
//! To rebase one is to move it to where it shows the same date and time in the Gregorian calendar.

use firesteel_functions::temporal::MICROS_PER_DAY;
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

/// 1582-10-15.
pub const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1900-01-01, before which Java's old classes know no offset of a zone but its standard one.
pub const FIRST_AGREED_MICROS: i64 = -25_567 * MICROS_PER_DAY;

pub fn rebase_days(days: i64) -> i64 {
    if days >= FIRST_GREGORIAN_DAY {
        return days;
    }
    // With years that start in March, the calendars differ only in the leap days that end them.
    const JULIAN_MARCH_OF_YEAR_ZERO: i64 = -719_470;
    let year = (4 * (days - JULIAN_MARCH_OF_YEAR_ZERO) + 3).div_euclid(1461);
    days + 2 - year.div_euclid(100) + year.div_euclid(400)
}

pub fn rebase_micros(micros: i64, zone: &TimeZone) -> Option<i64> {
    // Of a winter and a summer day, one is in standard time.
    let offsets = [1_893_456_000, 1_909_094_400]
        .map(|in_2030| zone.to_offset(Timestamp::constant(in_2030, 0)).seconds());
    let local = micros.checked_add(i64::from(offsets[0].min(offsets[1])) * 1_000_000)?;
    let day = rebase_days(local.div_euclid(MICROS_PER_DAY)).checked_mul(MICROS_PER_DAY)?;
    let local = Timestamp::from_microsecond(day + local.rem_euclid(MICROS_PER_DAY)).ok()?;
    Some(zone.to_timestamp(Offset::UTC.to_datetime(local)).ok()?.as_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_julian_date_keeps_its_year_month_and_day() {
        // The day before 1582-10-15 was 1582-10-04, and Julian 0001-01-01 is day -719,164.
        assert_eq!(rebase_days(FIRST_GREGORIAN_DAY - 1), FIRST_GREGORIAN_DAY - 11);
        assert_eq!(rebase_days(FIRST_GREGORIAN_DAY), FIRST_GREGORIAN_DAY);
        assert_eq!(rebase_days(-719_164), -719_162);
    }

    #[test]
    fn an_old_timestamp_keeps_its_wall_clock_time() {
        let noon_1800 = -62_091 * MICROS_PER_DAY + MICROS_PER_DAY / 2;
        let zone = TimeZone::get("America/Los_Angeles").unwrap();
        // The city's mean time is 7:52:58 behind UTC, and its standard time 8:00.
        assert_eq!(rebase_micros(noon_1800, &zone), Some(noon_1800 - 422_000_000));
    }
}
