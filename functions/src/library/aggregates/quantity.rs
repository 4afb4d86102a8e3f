//! Numbers, times and intervals as the doubles that percentiles and histograms work on.

use firesteel_types::{DataType, Datum, Result};

use crate::Request;
use crate::coercion::{has_date, is_ansi_interval};
use crate::decimal::{Rounding, from_double, to_double};
use crate::library::arithmetic::float::normalized;

/// A type whose values are summarized as doubles.
#[derive(Clone)]
pub(super) struct Quantity(pub DataType);

impl Quantity {
    /// A number, a time or an interval and, if `takes_dates`, a date or a timestamp.
    pub fn of(call: &Request<'_>, index: usize, takes_dates: bool) -> Result<Self> {
        let given = call.type_of(index);
        if is_ansi_interval(given)
            || matches!(given, DataType::Time(_))
            || takes_dates && has_date(given)
        {
            return Ok(Self(given.clone()));
        }
        call.accept_number(index).map(Self)
    }

    pub fn read(&self, value: Datum<'_>) -> Option<f64> {
        match value {
            Datum::Int(unscaled) => Some(to_double(unscaled, self.0.scale().into())),
            Datum::Float(value) => Some(normalized(value)),
            _ => None,
        }
    }

    /// For a double that lies among the values that were read.
    pub fn write(&self, value: f64) -> Datum<'static> {
        let exact = match self.0 {
            DataType::Double => return value.into(),
            DataType::Float => return (value as f32).into(),
            DataType::Decimal { scale, .. } => from_double(value, scale.into(), Rounding::HalfUp),
            _ => Some(value as i128),
        };
        exact.zip(self.0.range()).map(|(exact, range)| exact.clamp(range.min, range.max)).into()
    }
}
