//! Values in Parquet's plain encoding.

use std::iter;

use arrow_buffer::ToByteSlice;
use firesteel_types::{ByteStrings, Repr, Values, match_values};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

/// How the values of a leaf are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A byte for each, until the page is written.
    Flag,
    Number(Repr),
    /// So many bytes of a decimal, the highest first.
    Decimal(usize),
    /// Like a decimal of twelve bytes, in an order that means nothing.
    Int96,
    Binary,
    Text,
    /// Binary values of one length. Until their page is written, each follows its length all the same.
    Fixed,
}

impl Form {
    pub fn of(leaf: &ColumnDescriptor) -> Self {
        match leaf.physical_type() {
            Physical::BOOLEAN => Self::Flag,
            Physical::INT32 => Self::Number(Repr::I32),
            Physical::INT64 => Self::Number(Repr::I64),
            Physical::FLOAT => Self::Number(Repr::F32),
            Physical::DOUBLE => Self::Number(Repr::F64),
            Physical::INT96 => Self::Int96,
            Physical::FIXED_LEN_BYTE_ARRAY if leaf.converted_type() == ConvertedType::DECIMAL => {
                Self::Decimal(leaf.type_length() as usize)
            }
            Physical::FIXED_LEN_BYTE_ARRAY => Self::Fixed,
            _ if leaf.logical_type_ref() == Some(&LogicalType::String) => Self::Text,
            Physical::BYTE_ARRAY => Self::Binary,
        }
    }

    pub fn repr(self) -> Repr {
        match self {
            Self::Flag => Repr::I8,
            Self::Number(repr) => repr,
            Self::Decimal(_) | Self::Int96 => Repr::I128,
            Self::Binary | Self::Text | Self::Fixed => Repr::Bytes,
        }
    }

    /// The bytes of one value, unless it is a string.
    pub fn width(self) -> usize {
        match self {
            Self::Decimal(width) => width,
            Self::Int96 => 12,
            other => other.repr().width(),
        }
    }

    /// `values` are in its [`repr`](Self::repr).
    pub fn write(self, values: &Values, out: &mut Vec<u8>) {
        match values {
            Values::I128(ints) => {
                let (width, end) = (self.width(), out.len() + self.width() * ints.len());
                out.reserve(end - out.len() + 16);
                for int in ints.iter() {
                    out.extend_from_slice(&(int << (128 - 8 * width)).to_be_bytes());
                    out.truncate(out.len() - (16 - width));
                }
            }
            other => match_values!(other,
                numbers => out.extend_from_slice(numbers.to_byte_slice()),
                strings => write_strings(strings, out)),
        }
    }
}

fn write_strings(strings: &ByteStrings, out: &mut Vec<u8>) {
    /// Copying a whole block takes no branch on the length.
    const BLOCK: usize = 64;
    out.reserve(4 * strings.len() + strings.total_length() + BLOCK);
    for (rest, length) in strings.with_rests() {
        out.extend_from_slice(&(length as u32).to_le_bytes());
        let end = out.len() + length;
        match rest.first_chunk::<BLOCK>().filter(|_| length <= BLOCK) {
            Some(block) => out.extend_from_slice(block),
            None => out.extend_from_slice(&rest[..length]),
        }
        out.truncate(end);
    }
}

pub fn write_string(string: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(&(string.len() as u32).to_le_bytes());
    out.extend_from_slice(string);
}

/// For each string of `plain`, the bytes from its start on, and its length.
pub fn strings_of(mut plain: &[u8]) -> impl Iterator<Item = (&[u8], usize)> {
    iter::from_fn(move || {
        let (length, rest) = plain.split_first_chunk()?;
        let length = u32::from_le_bytes(*length) as usize;
        plain = &rest[length..];
        Some((rest, length))
    })
}

pub fn without_lengths(plain: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(plain.len());
    strings_of(plain).for_each(|(rest, length)| bytes.extend_from_slice(&rest[..length]));
    bytes
}
