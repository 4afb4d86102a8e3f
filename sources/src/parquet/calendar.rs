//! Dates and timestamps that Spark 2 and Hive wrote in the Julian calendar before October 1582.

use arrow_schema::DataType as ArrowType;
use firesteel_types::{Column, DataType, Error, Result, parse_time_zone};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use parquet::file::metadata::FileMetaData;

use super::schema::{INT96_ZONE, property};
use crate::files::OpenRequest;

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// 1582-10-15.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1900-01-01, before which Java's old classes know no offset of a zone but its standard one.
pub const FIRST_AGREED_MICROS: i64 = -25_567 * MICROS_PER_DAY;

/// What becomes of old values; the choices of Spark's rebase modes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Legacy,
    Corrected,
    Exception,
}

#[derive(Debug)]
pub struct Calendar {
    mode: Mode,
    int96_mode: Mode,
    zone: TimeZone,
}

impl Calendar {
    /// A file from Spark says which calendar it uses. For any other, the options decide.
    pub fn of(metadata: &FileMetaData, request: &OpenRequest) -> Result<Self> {
        let mode = |option: &str, corrected_since: (u32, u32), legacy_key: &str| {
            let Some(version) = property(metadata, "org.apache.spark.version") else {
                let choose = |name: &str| request.options.choice(name, &MODES);
                let setting = choose(&format!("spark.sql.parquet.{option}InRead"))?;
                return Ok(choose(option)?.or(setting).unwrap_or(Mode::Corrected));
            };
            let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
            let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            let is_legacy = version < corrected_since || property(metadata, legacy_key).is_some();
            Ok(if is_legacy { Mode::Legacy } else { Mode::Corrected })
        };
        let zone = property(metadata, "org.apache.spark.timeZone").map(parse_time_zone);
        Ok(Self {
            mode: mode("datetimeRebaseMode", (3, 0), "org.apache.spark.legacyDateTime")?,
            int96_mode: mode("int96RebaseMode", (3, 1), "org.apache.spark.legacyINT96")?,
            zone: match zone {
                Some(Ok(zone)) => zone,
                _ => parse_time_zone(&request.settings.time_zone)?,
            },
        })
    }

    /// Moves old values to where they show the same date and time in the Gregorian calendar.
    pub fn rebase(&self, column: Column, from: &ArrowType, to: &DataType) -> Result<Column> {
        let mode = match from {
            ArrowType::Timestamp(_, Some(zone)) if **zone == *INT96_ZONE => self.int96_mode,
            ArrowType::Timestamp(_, Some(_)) | ArrowType::Date32 => self.mode,
            _ => Mode::Corrected,
        };
        let limit = if *to == DataType::Date { FIRST_GREGORIAN_DAY } else { FIRST_AGREED_MICROS };
        if mode == Mode::Corrected || column.int_range().is_none_or(|all| all.min >= limit.into()) {
            return Ok(column);
        }
        if mode == Mode::Exception {
            let message = "It has old dates or timestamps, whose calendar is not known. Set \
                           datetimeRebaseMode and int96RebaseMode to LEGACY or CORRECTED.";
            return Err(Error::new("INCONSISTENT_BEHAVIOR_CROSS_VERSION", message));
        }
        let zone = if *to == DataType::Timestamp { &self.zone } else { &TimeZone::UTC };
        let rebased = column.iter().map(|value| match value.as_i64() {
            value if value >= limit => Some(value),
            days if *to == DataType::Date => Some(rebase_days(days)),
            micros => rebase_micros(micros, zone),
        });
        let rebased: Vec<i64> = rebased.collect::<Option<_>>().ok_or_else(|| {
            Error::new("DATETIME_OVERFLOW", "A timestamp is too old to change its calendar.")
        })?;
        Ok(Column { values: Column::from(rebased).values.to_repr(to.repr()), ..column })
    }
}

const MODES: [(&str, Mode); 3] =
    [("LEGACY", Mode::Legacy), ("CORRECTED", Mode::Corrected), ("EXCEPTION", Mode::Exception)];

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
