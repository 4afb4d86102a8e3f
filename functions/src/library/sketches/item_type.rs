//! The values in a sketch of frequent items, as Spark hashes and stores them.

use std::borrow::Cow;

use datasketches::codec::{BytesReader, BytesWriter};
use firesteel_types::{DataType, Datum, Repr, Result, Value};

use crate::collation::Collator;
use crate::library::java::{hash_of_bytes, hash_of_decimal, hash_of_primitive, hash_of_string};

#[derive(Clone)]
pub(super) struct ItemType {
    data_type: DataType,
    /// For strings that are not told apart by their bytes.
    collator: Option<Collator>,
}

impl ItemType {
    /// `None` for a type that a sketch cannot hold.
    pub fn new(data_type: &DataType) -> Result<Option<Self>> {
        use DataType::*;
        let is_supported = matches!(data_type, Boolean | Date | Timestamp | TimestampNtz | Time(_))
            || data_type.is_numeric()
            || data_type.is_string();
        let collator = data_type.non_binary_collation().map(Collator::of).transpose()?;
        Ok(is_supported.then(|| Self { data_type: data_type.clone(), collator }))
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The bytes that tell a collated string from others.
    pub fn collation_key<'a>(&self, item: Datum<'a>) -> Option<Cow<'a, [u8]>> {
        self.collator.map(|collator| collator.key(item.as_bytes()))
    }

    /// How a stored sketch names the type.
    pub fn declaration(&self) -> String {
        match &self.data_type {
            string if string.is_string() => "item string not null".to_owned(),
            other => format!("item {} NOT NULL", other.to_string().to_uppercase()),
        }
    }

    /// The `hashCode` of the item's Java object. It decides the order of equally frequent items.
    pub fn hash(&self, item: Datum<'_>, collation_key: Option<&[u8]>) -> i32 {
        match (&self.data_type, item) {
            (DataType::Decimal { scale, .. }, _) => hash_of_decimal(item.as_i128(), *scale),
            (_, Datum::Bytes(string)) => {
                collation_key.map_or_else(|| hash_of_string(string), hash_of_bytes)
            }
            _ => hash_of_primitive(item, &self.data_type),
        }
    }

    fn encoding(&self) -> Encoding {
        let tagged = |tag, repr| Encoding::Fixed { tag: Some(tag), repr };
        match self.data_type {
            DataType::Boolean => Encoding::Bits,
            DataType::Byte => tagged(2, Repr::I8),
            DataType::Short => tagged(3, Repr::I16),
            DataType::Float => tagged(6, Repr::F32),
            DataType::Int | DataType::Date | DataType::Decimal { precision: ..=9, .. } => {
                tagged(9, Repr::I32)
            }
            DataType::Decimal { precision: 19.., .. } => Encoding::BigInteger,
            DataType::Double => Encoding::Fixed { tag: None, repr: Repr::F64 },
            _ if self.data_type.is_string() => Encoding::String,
            _ => Encoding::Fixed { tag: None, repr: Repr::I64 },
        }
    }

    pub fn write<'a>(&self, items: impl Iterator<Item = Datum<'a>>, out: &mut BytesWriter) {
        let mut with_length = |bytes: &[u8]| {
            out.write_u32_le(bytes.len() as u32);
            out.write_slice(bytes);
        };
        match self.encoding() {
            Encoding::String => items.for_each(|item| with_length(item.as_bytes())),
            Encoding::BigInteger => items.map(Datum::as_i128).for_each(|unscaled| {
                let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros() as usize;
                with_length(&unscaled.to_be_bytes()[(sign_bits - 1) / 8..]);
            }),
            // There are only two values, so one byte holds all.
            Encoding::Bits => {
                out.write_u8(items.enumerate().map(|(at, it)| u8::from(it.as_bool()) << at).sum());
            }
            Encoding::Fixed { tag, repr } => items.for_each(|item| {
                out.write_slice(tag.as_slice());
                match repr {
                    Repr::F32 => out.write_f32_le(item.as_f64() as f32),
                    Repr::F64 => out.write_f64_le(item.as_f64()),
                    _ => out.write_slice(&item.as_i64().to_le_bytes()[..repr.width()]),
                }
            }),
        }
    }

    /// `None` if the bytes are not `count` values of the type.
    pub fn read(&self, count: usize, bytes: &mut BytesReader<'_>) -> Option<Vec<Value>> {
        let encoding = self.encoding();
        if matches!(encoding, Encoding::Bits) {
            let bits = bytes.read_u8().ok().filter(|_| count <= 2)?;
            return Some((0..count).map(|at| Value::new(bits >> at & 1 == 1)).collect());
        }
        let range = self.data_type.range();
        let fits = |item: &Datum<'_>| range.is_none_or(|range| range.contains(item.as_i128()));
        (0..count).map(|_| encoding.read(bytes).filter(fits).map(Datum::to_value)).collect()
    }
}

#[derive(Clone, Copy)]
enum Encoding {
    Bits,
    /// Little-endian, perhaps after a byte that names the Java class.
    Fixed {
        tag: Option<u8>,
        repr: Repr,
    },
    /// A length, and the shortest two's complement, big-endian.
    BigInteger,
    /// A length, and UTF-8.
    String,
}

impl Encoding {
    fn read<'a>(self, bytes: &mut BytesReader<'a>) -> Option<Datum<'a>> {
        let Self::Fixed { tag, repr } = self else {
            let length = bytes.read_u32_le().ok()?;
            let content = bytes.read_slice(length as usize).ok()?;
            return match self {
                Self::BigInteger => signed(content.iter().copied()),
                _ => Some(content.into()),
            };
        };
        if tag.is_some() && bytes.read_u8().ok() != tag {
            return None;
        }
        match repr {
            Repr::F32 => bytes.read_f32_le().ok().map(Datum::from),
            Repr::F64 => bytes.read_f64_le().ok().map(Datum::from),
            _ => signed(bytes.read_slice(repr.width()).ok()?.iter().rev().copied()),
        }
    }
}

/// The integer of up to 16 bytes, of which the first has the sign.
fn signed(mut bytes: impl ExactSizeIterator<Item = u8>) -> Option<Datum<'static>> {
    let first = i128::from(bytes.next()? as i8);
    (bytes.len() < 16).then(|| bytes.fold(first, |high, low| high << 8 | i128::from(low)).into())
}
