//! Reads values in PostgreSQL's binary form.

use std::error::Error;

use firesteel_functions::temporal::MICROS_PER_DAY;
use firesteel_functions::temporal::zone::{WallClock, is_utc};
use firesteel_types::{DataType, Datum, Result, SequenceBuilder};
use jiff::tz::TimeZone;
use tokio_postgres::types::{FromSql, Kind, Type};
use tokio_postgres::{Column, Row};

use super::columns::native_type;
use crate::jdbc::rows::Rows;

/// PostgreSQL counts from 2000-01-01.
const EPOCH_DAY: i64 = 10_957;
/// Spark reads the infinities as 0001-01-03 and as the last millisecond of 9999-12-31.
const FIRST_DAY: i64 = -719_160;
const LAST_DAY: i64 = 2_932_896;
const NEGATIVE: u16 = 0x4000;

/// A value as it was sent.
struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Send + Sync>> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

pub struct Decoder<'a> {
    /// For each column, the zone that its timestamps have to be moved out of.
    zones: Vec<Option<&'a TimeZone>>,
}

impl<'a> Decoder<'a> {
    /// Fails if the server is about to send other types than `rows` has.
    pub fn new(sent: &[Column], rows: &Rows, zone: &'a TimeZone) -> Result<Self> {
        let zone_of = |(at, sent): (usize, &Column)| {
            let (mut kind, mut expected) = (sent.type_(), &rows.columns[at].field.data_type);
            if let (Kind::Array(element), DataType::Array(_)) = (kind.kind(), expected) {
                kind = element;
                while let DataType::Array(element) = expected {
                    expected = element;
                }
            }
            match native_type(kind, -1, *expected == DataType::TimestampNtz) {
                Some(it) if it == *expected || (it.is_decimal() && expected.is_decimal()) => {
                    let is_moved = *kind == Type::TIMESTAMP && it == DataType::Timestamp;
                    Ok((is_moved && !is_utc(zone)).then_some(zone))
                }
                _ => Err(rows.misfit(at, &format!("the type {}", sent.type_()))),
            }
        };
        let sent = sent.iter().take(rows.columns.len()).enumerate();
        Ok(Self { zones: sent.map(zone_of).collect::<Result<_>>()? })
    }

    #[inline]
    pub fn push_row(&self, row: &Row, rows: &mut Rows) -> Result<()> {
        for (at, (column, zone)) in rows.columns.iter().zip(&self.zones).enumerate() {
            match (
                row.try_get(at).map_err(firesteel_types::Error::internal)?,
                &column.field.data_type,
            ) {
                (None, _) => rows.push(at, Datum::Null),
                (Some(Raw(raw)), nested @ DataType::Array(_)) => {
                    let misfit = || rows.misfit(at, "an array with other dimensions or elements");
                    let encoded = array(raw, nested, *zone).ok_or_else(misfit)?;
                    rows.push(at, Datum::Bytes(&encoded));
                }
                (Some(Raw(raw)), data_type) => {
                    let misfit = || rows.misfit(at, "NaN or a value out of range");
                    rows.push(at, scalar(raw, data_type, *zone).ok_or_else(misfit)?);
                }
            }
        }
        rows.end_row()
    }
}

#[inline]
fn scalar<'a>(raw: &'a [u8], data_type: &DataType, zone: Option<&TimeZone>) -> Option<Datum<'a>> {
    Some(match data_type {
        DataType::Boolean => (*raw.first()? != 0).into(),
        DataType::Short => i16::from_be_bytes(raw.try_into().ok()?).into(),
        DataType::Int => i32::from_be_bytes(raw.try_into().ok()?).into(),
        DataType::Long => i64::from_be_bytes(raw.try_into().ok()?).into(),
        DataType::Float => f32::from_be_bytes(raw.try_into().ok()?).into(),
        DataType::Double => f64::from_be_bytes(raw.try_into().ok()?).into(),
        DataType::Decimal { precision, scale } => numeric(raw, *precision, *scale)?.into(),
        DataType::Date => match i32::from_be_bytes(raw.try_into().ok()?) {
            i32::MIN => FIRST_DAY.into(),
            i32::MAX => LAST_DAY.into(),
            days => days.checked_add(EPOCH_DAY as i32)?.into(),
        },
        DataType::Timestamp | DataType::TimestampNtz => {
            let micros = match i64::from_be_bytes(raw.try_into().ok()?) {
                i64::MIN => FIRST_DAY * MICROS_PER_DAY,
                i64::MAX => (LAST_DAY + 1) * MICROS_PER_DAY - 1000,
                micros => micros.checked_add(EPOCH_DAY * MICROS_PER_DAY)?,
            };
            match zone {
                Some(zone) => {
                    i64::try_from(WallClock::from_micros(micros.into()).instant(zone)).ok()?.into()
                }
                None => micros.into(),
            }
        }
        _ => raw.into(),
    })
}

/// A count, the power of 10,000 of the first digit, a sign and a scale; then digits of that base.
fn numeric(raw: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let ([_, weight, sign, _], digits) = raw.as_chunks().0.split_first_chunk()?;
    let sign = Some(u16::from_be_bytes(*sign)).filter(|sign| sign & !NEGATIVE == 0)?;
    let mut exponent = 4 * i32::from(i16::from_be_bytes(*weight)) + i32::from(scale);
    let mut unscaled = 0_i128;
    for digit in digits.iter().map(|digit| u16::from_be_bytes(*digit)) {
        let power = 10_i128.checked_pow(exponent.unsigned_abs());
        unscaled = unscaled.checked_add(match exponent {
            0.. => power?.checked_mul(digit.into())?,
            -4..0 => ((u32::from(digit) + power? as u32 / 2) / power? as u32).into(),
            _ => break,
        })?;
        exponent -= 4;
    }
    (unscaled < 10_i128.pow(precision.into())).then_some(if sign == NEGATIVE {
        -unscaled
    } else {
        unscaled
    })
}

fn take_int(raw: &mut &[u8]) -> Option<i32> {
    Some(i32::from_be_bytes(raw.split_off(..4)?.try_into().ok()?))
}

/// The dimensions, flags and the type; a length and a first index for each dimension; the elements.
fn array(mut raw: &[u8], data_type: &DataType, zone: Option<&TimeZone>) -> Option<Vec<u8>> {
    let dimensions = take_int(&mut raw)?;
    raw.split_off(..8)?;
    let length = |_| take_int(&mut raw).filter(|_| take_int(&mut raw).is_some());
    let lengths = (0..dimensions).map(length).collect::<Option<Vec<_>>>()?;
    elements(&mut raw, if lengths.is_empty() { &[0] } else { &lengths }, data_type, zone)
}

fn elements(
    raw: &mut &[u8],
    lengths: &[i32],
    of: &DataType,
    zone: Option<&TimeZone>,
) -> Option<Vec<u8>> {
    let (DataType::Array(element), [length, inner @ ..]) = (of, lengths) else { return None };
    let mut items = SequenceBuilder::default();
    for _ in 0..*length {
        if element.is_nested() || !inner.is_empty() {
            items.push_raw(Some(&elements(raw, inner, element, zone)?));
        } else if let Ok(size) = usize::try_from(take_int(raw)?) {
            items.push(scalar(raw.split_off(..size)?, element, zone)?, element.repr());
        } else {
            items.push_raw(None);
        }
    }
    items.finish().ok()
}
