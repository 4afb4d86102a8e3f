//! Casts from and to dates, times and intervals, other than those of strings.

use arrow_buffer::i256;
use firesteel_types::{DataType, Datum};
use jiff::tz::TimeZone;

use super::{Cast, invalid_input};
use crate::coercion::{has_date, is_ansi_interval};
use crate::decimal::{Rounding, divide_wide, power_of_ten, wide_power_of_ten};
use crate::exact::{Limit, Overflow, Rescale};
use crate::temporal::interval::last_unit;
use crate::temporal::zone::{WallClock, is_utc};
use crate::temporal::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{EvalMode, Nulls, Overload};

impl Cast<'_> {
    pub(super) fn temporal(self) -> Option<Overload> {
        use DataType::*;
        let (from, to) = (&self.from.data_type, self.to);
        let is_exact = |number: &DataType| number.is_integral() || number.is_decimal();
        let legacy = self.mode == EvalMode::Legacy;
        Some(match (from, to) {
            _ if has_date(from) && has_date(to) => self.among_dates_and_timestamps(),
            (Timestamp, Float | Double) => self.exact_to_float(6),
            (Timestamp, _) if is_exact(to) => self.seconds(6),
            (Time(_), _) if is_exact(to) => self.seconds(9),
            (_, Timestamp) if from.is_numeric() => self.seconds_to_timestamp(),
            (Timestamp, Boolean) if legacy => self.nonzero(),
            (Boolean, Timestamp) if legacy => self.unchanged(),
            (Date, _) if legacy && (to.is_numeric() || *to == Boolean) => {
                self.rows(|_, _| Ok(Datum::Null)).infallible().with_nulls(Nulls::PropagateOrNull)
            }
            (Timestamp | TimestampNtz, Time(digits)) => self.time_of_day(*digits),
            (Time(_), Timestamp | TimestampNtz) => self.on_current_date(),
            (Time(_), Time(digits)) => {
                self.truncated_to(power_of_ten(9_u8.saturating_sub(*digits)))
            }
            (DayTimeInterval(..), DayTimeInterval(..)) if last_unit(to) == MICROS_PER_SECOND => {
                self.unchanged()
            }
            (YearMonthInterval(..), YearMonthInterval(..))
            | (DayTimeInterval(..), DayTimeInterval(..)) => self.truncated_to(last_unit(to).into()),
            _ if is_ansi_interval(from) && is_exact(to) => self.interval_to_number(),
            _ if is_exact(from) && is_ansi_interval(to) => self.number_to_interval(),
            _ => return None,
        })
    }

    /// A limit that holds in legacy mode too.
    fn strict_limit(self, class: &'static str) -> Limit {
        Limit::new(self.to.clone(), Overflow::unless_try(class, self.mode))
    }

    fn truncated_to(self, unit: i128) -> Overload {
        let rescale = Rescale { divisor: unit, rounding: Rounding::TowardZero, factor: unit };
        rescale.bind(self.from, self.limit())
    }

    fn among_dates_and_timestamps(self) -> Overload {
        let (from, to) = (self.from.data_type.clone(), self.to.clone());
        let (zone, limit) =
            (self.environment.time_zone.clone(), self.strict_limit("ARITHMETIC_OVERFLOW"));
        if is_utc(&zone) || from != DataType::Timestamp && to != DataType::Timestamp {
            return match (from, to) {
                (DataType::Date, _) => Rescale::times(MICROS_PER_DAY.into()).bind(self.from, limit),
                (_, DataType::Date) => {
                    Rescale::over(MICROS_PER_DAY.into(), Rounding::Floor).bind(self.from, limit)
                }
                _ => self.unchanged(),
            };
        }
        limit.rows(self.parameters(), move |args| {
            let clock = match from {
                DataType::Date => WallClock { days: args[0].as_i64(), micros: 0 },
                DataType::Timestamp => WallClock::at(args[0].as_i64(), &zone),
                _ => WallClock::from_micros(args[0].as_i128()),
            };
            Some(match to {
                DataType::Date => clock.days.into(),
                DataType::Timestamp => clock.instant(&zone),
                _ => clock.total_micros(),
            })
        })
    }

    fn time_of_day(self, digits: u8) -> Overload {
        let has_zone = self.from.data_type == DataType::Timestamp;
        let zone = if has_zone { self.environment.time_zone.clone() } else { TimeZone::UTC };
        let unit = power_of_ten(9_u8.saturating_sub(digits)) as i64;
        self.rows(move |timestamp, _| {
            let nanos = WallClock::at(timestamp.as_i64(), &zone).micros * 1000;
            Ok((nanos - nanos % unit).into())
        })
        .infallible()
    }

    /// Like the cast of `'today'`, it reads the clock when it is evaluated.
    fn on_current_date(self) -> Overload {
        let (zone, has_zone) =
            (self.environment.time_zone.clone(), *self.to == DataType::Timestamp);
        self.rows(move |time, _| {
            let clock =
                WallClock { days: WallClock::now(&zone).days, micros: time.as_i64() / 1000 };
            Ok(if has_zone { clock.instant(&zone) } else { clock.total_micros() }.into())
        })
        .infallible()
    }

    /// The seconds of a value that is held with `scale` digits of them; they never wrap around.
    fn seconds(self, scale: u8) -> Overload {
        let mode = if self.mode == EvalMode::Ansi { EvalMode::Ansi } else { EvalMode::Try };
        self.exact_to_exact(scale, Rounding::Floor, Self { mode, ..self }.limit())
    }

    fn seconds_to_timestamp(self) -> Overload {
        let from = &self.from.data_type;
        if from.is_decimal() {
            let limit = Limit::new(DataType::Timestamp, Overflow::Wrap);
            return Rescale::between_scales(from.scale(), 6, Rounding::TowardZero)
                .bind(self.from, limit);
        }
        if from.is_integral() {
            let saturated = |seconds: i64| seconds.saturating_mul(MICROS_PER_SECOND);
            return self
                .rows(move |seconds, _| Ok(saturated(seconds.as_i64()).into()))
                .infallible();
        }
        let (limit, saturates) = (self.limit(), self.mode == EvalMode::Legacy);
        let from = from.clone();
        self.rows(move |seconds, _| {
            let seconds = seconds.as_f64();
            if !seconds.is_finite() {
                return Err(invalid_input(&seconds.to_string(), &from, &DataType::Timestamp));
            }
            let micros = seconds * MICROS_PER_SECOND as f64;
            limit.apply(Some(if saturates { (micros as i64).into() } else { micros as i128 }))
        })
        .failing_only_if_ansi(self.mode)
    }

    /// Counts the interval's last field.
    fn interval_to_number(self) -> Overload {
        let limit = self.strict_limit(match self.to.is_decimal() {
            true => "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION",
            false => "CAST_OVERFLOW",
        });
        match last_unit(&self.from.data_type) {
            MICROS_PER_SECOND => self.exact_to_exact(6, Rounding::TowardZero, limit),
            unit => {
                let factor = power_of_ten(self.to.scale());
                Rescale { factor, ..Rescale::over(unit.into(), Rounding::TowardZero) }
                    .bind(self.from, limit)
            }
        }
    }

    fn number_to_interval(self) -> Overload {
        let (unit, limit) = (last_unit(self.to), self.strict_limit("CAST_OVERFLOW"));
        match self.from.data_type.scale() {
            0 => Rescale::times(unit.into()).bind(self.from, limit),
            scale => limit.rows(self.parameters(), move |args| {
                let scaled = i256::from_i128(args[0].as_i128()).checked_mul(unit.into())?;
                divide_wide(scaled, wide_power_of_ten(scale))
            }),
        }
    }
}
