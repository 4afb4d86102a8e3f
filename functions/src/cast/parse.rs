//! Casts of strings.

use std::str::FromStr;

use firesteel_types::{DataType, Datum, Error};
use jiff::tz::TimeZone;

use super::{Cast, invalid_input};
use crate::decimal::{DecimalText, Rounding, power_of_ten};
use crate::temporal::interval;
use crate::temporal::text::{TimestampText, parse_date, parse_time};
use crate::temporal::zone::WallClock;
use crate::{EvalMode, Nulls, Overload};

/// Whether `text` is a timestamp with a time zone of its own.
pub fn names_time_zone(text: &str) -> bool {
    TimestampText::parse(trimmed(text.as_bytes())).is_some_and(|parsed| parsed.zone.is_some())
}

type Parser = Box<dyn Fn(&str) -> Option<Datum<'static>> + Send + Sync>;

impl Cast<'_> {
    pub(super) fn parsing(self) -> Option<Overload> {
        let to = self.to.clone();
        Some(match to {
            DataType::Decimal { scale, .. } => self.parsing_decimal(scale),
            DataType::CalendarInterval => self
                .rows(|text, _| {
                    let parsed = interval::parse_calendar(trimmed(text.as_bytes()));
                    Ok(parsed.ok().map(|interval| interval.pack()).into())
                })
                .infallible()
                .with_nulls(Nulls::PropagateOrNull),
            DataType::YearMonthInterval(..) | DataType::DayTimeInterval(..) => {
                let mode = if self.mode == EvalMode::Try { self.mode } else { EvalMode::Ansi };
                self.rows(move |text, _| Ok(interval::parse(trimmed(text.as_bytes()), &to)?.into()))
                    .failing_only_if_ansi(mode)
            }
            _ => {
                let (parser, fails) = (self.parser()?, self.mode == EvalMode::Ansi);
                self.rows(move |text, _| match parser(trimmed(text.as_bytes())) {
                    None if fails => {
                        Err(invalid_input(&String::from_utf8_lossy(text.as_bytes()), &to))
                    }
                    parsed => Ok(parsed.into()),
                })
                .failing_only_if_ansi(self.mode)
            }
        })
    }

    fn parser(self) -> Option<Parser> {
        let zone = self.environment.time_zone.clone();
        // As in Spark, words such as `today` count only in constants.
        let word = self
            .from
            .constant
            .as_ref()
            .and_then(|text| special_time(trimmed(text.datum().as_bytes()), &zone));
        Some(match (self.to, word) {
            (DataType::Boolean, _) => Box::new(|text| parse_boolean(text).map(Datum::from)),
            (DataType::Float, _) => Box::new(|text| parse_float::<f32>(text).map(Datum::from)),
            (DataType::Double, _) => Box::new(|text| parse_float::<f64>(text).map(Datum::from)),
            (DataType::Date, Some(word)) => Box::new(move |_| Some(word.0.days.into())),
            (DataType::Timestamp, Some(word)) => Box::new(move |_| Some(word.1.into())),
            (DataType::TimestampNtz, Some(word)) => {
                Box::new(move |_| Some(word.0.total_micros().into()))
            }
            (DataType::Date, _) => Box::new(|text| parse_date(text).map(Datum::from)),
            (DataType::Timestamp, _) => {
                Box::new(move |text| TimestampText::parse(text)?.instant(&zone).map(Datum::from))
            }
            (DataType::TimestampNtz, _) => {
                Box::new(|text| TimestampText::parse(text)?.local().map(Datum::from))
            }
            (DataType::Time(digits), _) => {
                let unit = power_of_ten(9_u8.saturating_sub(*digits)) as i64;
                Box::new(move |text| parse_time(text).map(|nanos| (nanos - nanos % unit).into()))
            }
            (integral, _) if integral.is_integral() => {
                let (range, drops_fraction) = (integral.range()?, self.mode == EvalMode::Legacy);
                Box::new(move |text| {
                    let value = parse_integer(text, drops_fraction)?;
                    range.contains(value.into()).then_some(value.into())
                })
            }
            _ => return None,
        })
    }

    fn parsing_decimal(self, scale: u8) -> Overload {
        let (to, limit) = (self.to.clone(), self.limit());
        self.rows(move |text, _| {
            let number = DecimalText::parse(trimmed(text.as_bytes()))
                .ok_or_else(|| invalid_input(&String::from_utf8_lossy(text.as_bytes()), &to))?;
            if number.whole_digits() > DataType::MAX_PRECISION.into() {
                let message =
                    "The string has more than the 38 whole digits that a decimal can hold.";
                return Err(Error::new("NUMERIC_OUT_OF_SUPPORTED_RANGE", message));
            }
            limit.apply(number.unscaled(scale.into(), Rounding::HalfUp))
        })
        .failing_only_if_ansi(self.mode)
    }
}

/// Without the spaces and control characters around it. What is not UTF-8 is no value of any type.
fn trimmed(text: &[u8]) -> &str {
    str::from_utf8(text).unwrap_or_default().trim_matches(|c| c <= ' ' || c == '\x7f')
}

/// The wall clock and the instant that a word stands for.
fn special_time(word: &str, zone: &TimeZone) -> Option<(WallClock, i128)> {
    let midnight = |days| WallClock { days: WallClock::now(zone).days + days, micros: 0 };
    let clock = match word.to_ascii_lowercase().as_str() {
        "epoch" => return Some((WallClock::from_micros(0), 0)),
        "now" => WallClock::now(zone),
        "yesterday" => midnight(-1),
        "today" => midnight(0),
        "tomorrow" => midnight(1),
        _ => return None,
    };
    Some((clock, clock.instant(zone)))
}

fn parse_boolean(text: &str) -> Option<bool> {
    let is_among = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_among(["t", "true", "y", "yes", "1"]);
    (is_true || is_among(["f", "false", "n", "no", "0"])).then_some(is_true)
}

fn parse_integer(text: &str, drops_fraction: bool) -> Option<i64> {
    match text.split_once('.').filter(|_| drops_fraction) {
        Some((_, fraction)) if !fraction.bytes().all(|byte| byte.is_ascii_digit()) => None,
        Some(("" | "+" | "-", _)) => Some(0),
        Some((whole, _)) => whole.parse().ok(),
        None => text.parse().ok(),
    }
}

/// Java's forms, with a type suffix or in hexadecimal, and `inf` and `nan` in either case.
fn parse_float<F: FromStr>(text: &str) -> Option<F> {
    let ends_a_number = |number: &&str| number.ends_with(|c: char| c.is_ascii_digit() || c == '.');
    let text = text.strip_suffix(['d', 'D', 'f', 'F']).filter(ends_a_number).unwrap_or(text);
    text.parse().ok().or_else(|| format!("{:e}", parse_hex_float(text)?).parse().ok())
}

fn parse_hex_float(text: &str) -> Option<f64> {
    let (number, exponent) = text.split_once(['p', 'P'])?;
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let digits = unsigned.strip_prefix('0')?.strip_prefix(['x', 'X'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = Some([whole, fraction].concat()).filter(|digits| !digits.starts_with('+'))?;
    let mantissa = u128::from_str_radix(&digits, 16).ok()? as f64;
    let exponent =
        exponent.parse::<i32>().ok()?.clamp(-2000, 2000) - 4 * fraction.len().min(100) as i32;
    // Two steps keep each power of two finite.
    let magnitude = mantissa * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2);
    Some(if number.starts_with('-') { -magnitude } else { magnitude })
}
