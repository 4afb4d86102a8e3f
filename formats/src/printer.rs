//! Turns a value of a flat type into text.

use firesteel_types::{DataType, Datum, Error, Result};
use jiff::tz::TimeZone;

use super::options::Options;
use crate::legacy_times::{LegacyPatterns, policy_of};
use crate::sql_text::{TinyDecimals, to_text};
use crate::temporal::MICROS_PER_DAY;
use crate::temporal::pattern::Formatter;
use crate::temporal::pattern::legacy::{LegacyPattern, Policy};

enum Pattern {
    Corrected(Formatter),
    Legacy(LegacyPattern),
}

impl Pattern {
    fn write_instant(&self, out: &mut String, instant: i64, zone: &TimeZone) -> Result<()> {
        match self {
            Self::Corrected(pattern) => pattern.write_instant(out, instant, zone),
            Self::Legacy(pattern) => pattern.write_instant(out, instant, zone),
        }
    }
}

pub(crate) struct ValuePrinter {
    zone: TimeZone,
    date: Pattern,
    timestamp: Pattern,
    timestamp_ntz: Formatter,
    time: Option<Formatter>,
}

impl ValuePrinter {
    pub fn new(options: &Options, session_zone: &TimeZone) -> Result<Self> {
        if options.get("locale").is_some_and(|tag| !tag.starts_with("en")) {
            return Err(Error::not_implemented("Writing in a locale that is not English"));
        }
        let pattern = |name, default| Formatter::new(options.get(name).unwrap_or(default));
        let (date, timestamp) = if policy_of(options) == Policy::Legacy {
            let LegacyPatterns { date, timestamp } = LegacyPatterns::new(options)?;
            (Pattern::Legacy(date), Pattern::Legacy(timestamp))
        } else {
            let date = pattern("dateFormat", "yyyy-MM-dd")?;
            let timestamp = pattern("timestampFormat", "yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX")?;
            (Pattern::Corrected(date), Pattern::Corrected(timestamp))
        };
        Ok(Self {
            zone: options.time_zone(session_zone)?,
            date,
            timestamp,
            timestamp_ntz: pattern("timestampNTZFormat", "yyyy-MM-dd'T'HH:mm:ss.SSS")?,
            time: options.get("timeFormat").map(Formatter::new).transpose()?,
        })
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// As a cast to a string gives it, whatever patterns the options name.
    pub fn sql_text(&self, value: Datum<'_>, data_type: &DataType) -> String {
        to_text(value, data_type, &self.zone, TinyDecimals::WithExponent)
    }

    pub fn text(&self, value: Datum<'_>, data_type: &DataType) -> Result<String> {
        let (mut text, number, utc) = (String::new(), value.as_i64(), &TimeZone::UTC);
        match (data_type, &self.time) {
            (DataType::Date, _) => {
                let midnight = number.checked_mul(MICROS_PER_DAY).ok_or_else(|| {
                    Error::new("DATETIME_OVERFLOW", "The date is too far away to be written.")
                })?;
                self.date.write_instant(&mut text, midnight, utc)?;
            }
            (DataType::Timestamp, _) => {
                self.timestamp.write_instant(&mut text, number, &self.zone)?;
            }
            (DataType::TimestampNtz, _) => {
                self.timestamp_ntz.write_instant(&mut text, number, utc)?
            }
            (DataType::Time(_), Some(pattern)) => pattern.write_time(&mut text, number)?,
            _ => return Ok(self.sql_text(value, data_type)),
        }
        Ok(text)
    }
}

/// As in `[41 42]`.
pub(crate) fn binary_text(bytes: &[u8]) -> String {
    format!("[{}]", Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02X}"))).join(" "))
}
