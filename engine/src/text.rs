//! Writes the values of a result as text.

use std::borrow::Cow;

use arrow_array::StringArray;
use arrow_array::builder::StringBuilder;
use firesteel_functions::{Argument, Bump, Environment, Overload, cast};
use firesteel_types::{Batch, Column, DataType, Datum};

use crate::{BatchStream, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinaryStyle {
    /// As a cast to a string, which cannot show bytes that are not UTF-8.
    Text,
    /// As Spark shows it: `[CA FE]`.
    Hex,
}

/// How each column of a result is written.
pub struct TextFormat(Vec<Writer>);

enum Writer {
    Verbatim,
    Hex,
    Cast(Overload),
}

impl TextFormat {
    pub fn of(stream: &BatchStream, binary: BinaryStyle) -> Result<Self> {
        let types = stream.fields().iter().map(|field| &field.data_type);
        let writers = types.map(|data_type| Writer::new(data_type, binary, stream.environment()));
        writers.collect::<Result<_>>().map(Self)
    }

    pub fn render(&self, batch: &Batch) -> Result<Vec<StringArray>> {
        self.0.iter().zip(&batch.columns).map(|(writer, column)| writer.write(column)).collect()
    }
}

impl Writer {
    fn new(data_type: &DataType, binary: BinaryStyle, environment: &Environment) -> Result<Self> {
        Ok(match data_type {
            DataType::Binary if binary == BinaryStyle::Hex => Self::Hex,
            DataType::Null | DataType::String | DataType::DeclaredString(_) | DataType::Binary => {
                Self::Verbatim
            }
            _ => {
                let from = Argument::of(data_type.clone());
                Self::Cast(cast::bind(&from, &DataType::String, environment.mode, environment)?)
            }
        })
    }

    fn write(&self, column: &Column) -> Result<StringArray> {
        let mut texts = StringBuilder::with_capacity(column.len(), 8 * column.len());
        let arena = Bump::new();
        for value in column.iter() {
            match self {
                _ if value.is_null() => texts.append_null(),
                Self::Verbatim => texts.append_value(lossy(value.as_bytes())),
                Self::Hex => texts.append_value(hex(value.as_bytes())),
                // The cast of a variant null is NULL.
                Self::Cast(cast) => match cast.kernel.call(&[value], &arena)? {
                    Datum::Null => texts.append_null(),
                    text => texts.append_value(lossy(text.as_bytes())),
                },
            }
        }
        Ok(texts.finish())
    }
}

/// Checking valid text is several times as fast as repairing it.
fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

pub fn hex(bytes: &[u8]) -> String {
    format!("{bytes:02X?}").replace(',', "")
}

/// `text` with escapes for the characters that would command a terminal or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}
