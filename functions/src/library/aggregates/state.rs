//! What the aggregates with states of their own share.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Repr, Result, SequenceBuilder, Value};

use crate::coercion::{has_date, is_ansi_interval};
use crate::decimal::{Rounding, from_double, scale_of, to_double};
use crate::library::arithmetic::float::normalized;
use crate::typed::Output;
use crate::{AggregateOverload, Aggregator, KeyOrder, Request};

impl AggregateOverload {
    pub(super) fn of(
        parameters: Vec<DataType>,
        result: DataType,
        empty: impl Aggregator + 'static,
    ) -> Self {
        Self { parameters, result, aggregator: Arc::new(empty) }
    }
}

const NULL: u8 = 0;
const LONG: u8 = 1;
const WIDE: u8 = 2;
const FLOAT: u8 = 3;
const BYTES: u8 = 4;

/// Appends values of any types, for [`read`] to give back.
pub(super) fn write<'a>(out: &mut Vec<u8>, values: impl IntoIterator<Item = Datum<'a>>) {
    for value in values {
        let (tag, word, rest): (_, _, &[u8]) = match value {
            Datum::Null => (NULL, 0, &[]),
            Datum::Int(int) if i64::try_from(int).is_ok() => (LONG, int as u64, &[]),
            Datum::Int(int) => (WIDE, int as u64, &((int >> 64) as i64).to_le_bytes()),
            Datum::Float(float) => (FLOAT, float.to_bits(), &[]),
            Datum::Bytes(bytes) => (BYTES, bytes.len() as u64, bytes),
        };
        out.push(tag);
        out.extend(word.to_le_bytes());
        out.extend(rest);
    }
}

pub(super) fn read(mut bytes: &[u8]) -> impl Iterator<Item = Datum<'_>> {
    std::iter::from_fn(move || {
        let tag = *bytes.split_off_first()?;
        let word = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
        Some(match tag {
            LONG => (word as i64).into(),
            WIDE => {
                let high = i64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
                (i128::from(high) << 64 | i128::from(word)).into()
            }
            FLOAT => f64::from_bits(word).into(),
            BYTES => bytes.split_off(..word as usize)?.into(),
            _ => Datum::Null,
        })
    })
}

/// Like [`read`], for values that were written `N` at a time.
pub(super) fn read_rows<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = [Datum<'_>; N]> {
    let mut values = read(bytes).peekable();
    std::iter::from_fn(move || {
        values.peek()?;
        Some(std::array::from_fn(|_| values.next().unwrap_or(Datum::Null)))
    })
}

/// The value with its bytes in `arena`.
pub(super) fn copy<'a>(value: Datum<'_>, arena: &'a Bump) -> Datum<'a> {
    match value {
        Datum::Null => Datum::Null,
        Datum::Int(value) => Datum::Int(value),
        Datum::Float(value) => Datum::Float(value),
        Datum::Bytes(bytes) => Datum::Bytes(arena.alloc_slice_copy(bytes)),
    }
}

pub(super) fn array<'a, 'b>(
    items: impl IntoIterator<Item = Datum<'b>>,
    repr: Repr,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let mut array = SequenceBuilder::default();
    items.into_iter().for_each(|item| array.push(item, repr));
    array.finish().write(arena)
}

pub(super) fn heap_size(value: &Value) -> usize {
    value.datum().as_bytes().len()
}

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
            Datum::Int(unscaled) => Some(to_double(unscaled, scale_of(&self.0).into())),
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

/// The parts of a call with `WITHIN GROUP`.
pub(super) struct WithinGroup {
    /// How many arguments come before the keys.
    pub written: usize,
    pub orders: Vec<KeyOrder>,
}

impl WithinGroup {
    pub fn of(call: &Request<'_>) -> Result<Self> {
        let orders = KeyOrder::decode(call.constant(call.args.len() - 1)?);
        let written = call.args.len() - 1 - orders.len();
        for key in &call.args[written..call.args.len() - 1] {
            crate::compare::require_order(call.name, &key.data_type)?;
        }
        Ok(Self { written, orders })
    }

    /// Whether the one key that the function takes descends.
    pub fn only_key_descends(&self, call: &Request<'_>) -> Result<bool> {
        match self.orders[..] {
            [only] => Ok(only.descending),
            _ => Err(wrong_keys(format!("`{}` takes exactly one key in WITHIN GROUP.", call.name))),
        }
    }
}

pub(super) fn wrong_keys(message: String) -> Error {
    Error::new("INVALID_WITHIN_GROUP_EXPRESSION.WRONG_NUM_ORDERINGS", message)
}

pub(super) fn missing_within_group(call: &Request<'_>) -> Error {
    let message = format!("`{}` needs WITHIN GROUP (ORDER BY ...).", call.name);
    Error::new("INVALID_WITHIN_GROUP_EXPRESSION.WITHIN_GROUP_MISSING", message)
}
