//! The values of a variant that hold no others.

use data_encoding::HEXLOWER;
use firesteel_types::variant::{malformed, unsigned};
use firesteel_types::{DataType, Datum, Error, Result};

use super::{PRIMITIVE, SHORT_STRING};

const NULL: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const INT8: u8 = 3;
const INT16: u8 = 4;
const INT32: u8 = 5;
const INT64: u8 = 6;
const DOUBLE: u8 = 7;
const DECIMAL4: u8 = 8;
const DECIMAL8: u8 = 9;
const DECIMAL16: u8 = 10;
const DATE: u8 = 11;
const TIMESTAMP: u8 = 12;
const TIMESTAMP_NTZ: u8 = 13;
const FLOAT: u8 = 14;
const BINARY: u8 = 15;
const STRING: u8 = 16;
const TIME: u8 = 17;
const TIMESTAMP_NANOS: u8 = 18;
const TIMESTAMP_NTZ_NANOS: u8 = 19;
const UUID: u8 = 20;

const LONGEST_SHORT_STRING: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Boolean(bool),
    Long(i64),
    Float(f32),
    Double(f64),
    Decimal { unscaled: i128, scale: u8 },
    Date(i32),
    Timestamp(i64),
    TimestampNtz(i64),
    Binary(&'a [u8]),
    String(&'a [u8]),
    Uuid([u8; 16]),
}

impl<'a> Scalar<'a> {
    /// `None` if a variant has no scalar for the type.
    pub fn of(value: Datum<'a>, data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Boolean => Self::Boolean(value.as_bool()),
            integer if integer.is_integral() => Self::Long(value.as_i64()),
            DataType::Float => Self::Float(value.as_f64() as f32),
            DataType::Double => Self::Double(value.as_f64()),
            DataType::Decimal { scale, .. } => {
                Self::Decimal { unscaled: value.as_i128(), scale: *scale }
            }
            DataType::Date => Self::Date(value.as_i32()),
            DataType::Timestamp => Self::Timestamp(value.as_i64()),
            DataType::TimestampNtz => Self::TimestampNtz(value.as_i64()),
            DataType::Binary => Self::Binary(value.as_bytes()),
            string if string.is_string() => Self::String(value.as_bytes()),
            _ => return None,
        })
    }

    /// The reverse of [`Self::of`]. A UUID has no such value, and is NULL.
    pub fn sql_value(self) -> (Datum<'a>, DataType) {
        match self {
            Self::Null | Self::Uuid(_) => (Datum::Null, DataType::Null),
            Self::Boolean(truth) => (truth.into(), DataType::Boolean),
            Self::Long(number) => (number.into(), DataType::Long),
            Self::Float(number) => (number.into(), DataType::Float),
            Self::Double(number) => (number.into(), DataType::Double),
            Self::Decimal { unscaled, scale } => {
                (unscaled.into(), DataType::decimal(precision(unscaled, scale), scale))
            }
            Self::Date(days) => (days.into(), DataType::Date),
            Self::Timestamp(micros) => (micros.into(), DataType::Timestamp),
            Self::TimestampNtz(micros) => (micros.into(), DataType::TimestampNtz),
            Self::Binary(bytes) => (Datum::Bytes(bytes), DataType::Binary),
            Self::String(text) => (Datum::Bytes(text), DataType::String),
        }
    }

    /// The bytes of the scalar that `bytes` start with.
    #[inline]
    pub(super) fn size(header: u8, bytes: &[u8]) -> Result<usize> {
        Ok(1 + match header >> 2 {
            length if header & 3 == SHORT_STRING => length.into(),
            NULL | TRUE | FALSE => 0,
            INT8 => 1,
            INT16 => 2,
            INT32 | DATE | FLOAT => 4,
            INT64 | DOUBLE | TIMESTAMP | TIMESTAMP_NTZ => 8,
            TIME | TIMESTAMP_NANOS | TIMESTAMP_NTZ_NANOS => 8,
            DECIMAL4 => 5,
            DECIMAL8 => 9,
            DECIMAL16 => 17,
            UUID => 16,
            BINARY | STRING => 4 + unsigned(bytes, 1, 4).ok_or_else(malformed)?,
            other => return Err(unknown_type(other)),
        })
    }

    /// `data` is all that follows the header, by [`Self::size`]. As in Spark, a decimal loses the
    /// zeros at the end of its fraction.
    #[inline]
    pub(super) fn read(header: u8, data: &'a [u8]) -> Result<Self> {
        Ok(match header >> 2 {
            _ if header & 3 == SHORT_STRING => Self::String(data),
            NULL => Self::Null,
            TRUE => Self::Boolean(true),
            FALSE => Self::Boolean(false),
            INT8 | INT16 | INT32 | INT64 => Self::Long(signed(data) as i64),
            FLOAT => Self::Float(f32::from_bits(signed(data) as u32)),
            DOUBLE => Self::Double(f64::from_bits(signed(data) as u64)),
            DECIMAL4 => decimal(data, 9)?,
            DECIMAL8 => decimal(data, 18)?,
            DECIMAL16 => decimal(data, DataType::MAX_PRECISION)?,
            DATE => Self::Date(signed(data) as i32),
            TIMESTAMP => Self::Timestamp(signed(data) as i64),
            TIMESTAMP_NTZ => Self::TimestampNtz(signed(data) as i64),
            BINARY => Self::Binary(&data[4..]),
            STRING => Self::String(&data[4..]),
            UUID => Self::Uuid(signed(data).to_le_bytes()),
            other => return Err(unknown_type(other)),
        })
    }

    /// Appends its shortest form.
    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let mut write = |id: u8, prefix: &[u8], data: &[u8]| {
            out.push(id << 2 | PRIMITIVE);
            out.extend_from_slice(prefix);
            out.extend_from_slice(data);
        };
        match self {
            Self::Null => write(NULL, &[], &[]),
            Self::Boolean(truth) => write(if truth { TRUE } else { FALSE }, &[], &[]),
            Self::Long(number) => {
                let (id, width) = match number {
                    -0x80..0x80 => (INT8, 1),
                    -0x8000..0x8000 => (INT16, 2),
                    -0x8000_0000..0x8000_0000 => (INT32, 4),
                    _ => (INT64, 8),
                };
                write(id, &[], &number.to_le_bytes()[..width]);
            }
            Self::Float(number) => write(FLOAT, &[], &number.to_le_bytes()),
            Self::Double(number) => write(DOUBLE, &[], &number.to_le_bytes()),
            Self::Decimal { unscaled, scale } => {
                let (id, width) = match precision(unscaled, scale) {
                    ..=9 => (DECIMAL4, 4),
                    10..=18 => (DECIMAL8, 8),
                    _ => (DECIMAL16, 16),
                };
                write(id, &[scale], &unscaled.to_le_bytes()[..width]);
            }
            Self::Date(days) => write(DATE, &[], &days.to_le_bytes()),
            Self::Timestamp(micros) => write(TIMESTAMP, &[], &micros.to_le_bytes()),
            Self::TimestampNtz(micros) => write(TIMESTAMP_NTZ, &[], &micros.to_le_bytes()),
            Self::Binary(bytes) => write(BINARY, &(bytes.len() as u32).to_le_bytes(), bytes),
            Self::String(text) if text.len() <= LONGEST_SHORT_STRING => {
                out.push((text.len() as u8) << 2 | SHORT_STRING);
                out.extend_from_slice(text);
            }
            Self::String(text) => write(STRING, &(text.len() as u32).to_le_bytes(), text),
            Self::Uuid(bytes) => write(UUID, &[], &bytes),
        }
    }
}

/// That of the narrowest decimal type with this scale that holds the value.
pub(super) fn precision(unscaled: i128, scale: u8) -> u8 {
    scale.max(unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1)
}

pub fn uuid_text(bytes: [u8; 16]) -> String {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&bytes[group])).join("-")
}

/// Of 1 to 16 bytes, the lowest first.
#[inline]
fn signed(data: &[u8]) -> i128 {
    let mut wide = [0; 16];
    wide[16 - data.len()..].copy_from_slice(data);
    i128::from_le_bytes(wide) >> (128 - 8 * data.len())
}

fn decimal(data: &[u8], most_digits: u8) -> Result<Scalar<'static>> {
    let (mut scale, mut unscaled) = (data[0], signed(&data[1..]));
    if precision(unscaled, scale) > most_digits {
        return Err(malformed());
    }
    while scale > 0 && unscaled % 10 == 0 {
        unscaled /= 10;
        scale -= 1;
    }
    Ok(Scalar::Decimal { unscaled, scale })
}

#[cold]
fn unknown_type(id: u8) -> Error {
    let what = match id {
        TIME => "a time of day".to_owned(),
        TIMESTAMP_NANOS | TIMESTAMP_NTZ_NANOS => "a timestamp in nanoseconds".to_owned(),
        _ => format!("a value of the unknown type {id}"),
    };
    let message = format!("A variant holds {what}, which cannot be read.");
    Error::new("UNKNOWN_PRIMITIVE_TYPE_IN_VARIANT", message).with("id", id)
}
