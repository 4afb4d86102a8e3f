//! What the aggregates with states of their own share: above all, their serialized form.

use std::sync::Arc;

use firesteel_types::{DataType, Datum, Value};

use crate::{AggregateOverload, Aggregator};

impl AggregateOverload {
    pub(in crate::library) fn of(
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
pub(in crate::library) fn write<'a>(
    out: &mut Vec<u8>,
    values: impl IntoIterator<Item = Datum<'a>>,
) {
    for value in values {
        let (tag, word, rest): (_, _, &[u8]) = match value {
            Datum::Null => (NULL, 0, &[]),
            Datum::Int(int) if i64::try_from(int).is_ok() => (LONG, int as u64, &[]),
            Datum::Int(int) => (WIDE, int as u64, &((int >> 64) as i64).to_le_bytes()),
            Datum::Float(float) => (FLOAT, float.to_bits(), &[]),
            Datum::Bytes(bytes) => (BYTES, bytes.len() as u64, bytes),
        };
        let mut head = [tag; 9];
        head[1..].copy_from_slice(&word.to_le_bytes());
        // A list that starts with room for a few values grows less often.
        out.reserve(if out.is_empty() { 64 } else { 0 });
        out.extend_from_slice(&head);
        if !rest.is_empty() {
            out.extend_from_slice(rest);
        }
    }
}

pub(in crate::library) fn read(mut bytes: &[u8]) -> impl Iterator<Item = Datum<'_>> {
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
pub(in crate::library) fn read_rows<const N: usize>(
    bytes: &[u8],
) -> impl Iterator<Item = [Datum<'_>; N]> {
    let mut values = read(bytes).peekable();
    std::iter::from_fn(move || {
        values.peek()?;
        Some(std::array::from_fn(|_| values.next().unwrap_or(Datum::Null)))
    })
}

pub(super) fn heap_size(value: &Value) -> usize {
    value.datum().as_bytes().len()
}
