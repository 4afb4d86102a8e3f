//! Spark's rules for values as text and bytes, which casts, functions and files share: CSV, JSON,
//! XML, Avro, dates and decimals. Nothing here opens a file or knows a function.

pub mod avro;
pub mod blocks;
pub mod csv;
pub mod decimal;
pub mod json;
mod legacy_times;
mod line_end;
pub mod merge;
mod numbers;
pub mod options;
mod printer;
pub mod single_variant;
pub mod sql_text;
pub mod temporal;
mod usual;
mod values;
pub mod variant;
pub mod xml;

use firesteel_types::settings::CORRUPT_RECORD_COLUMN;
use firesteel_types::{DataType, Error, Field, Result};

pub use self::line_end::{LineEnd, end_of_line};
pub use self::numbers::{NumberProfile, NumberStyle, with_ascii_digits};
use self::options::Options;
pub use self::usual::UsualNumber;
pub use self::values::{ValueFormats, ValueParser, reads_usual_dates};
pub use crate::temporal::text::usual_date;

/// The name of the column for the text of records that do not fit the schema.
pub fn corrupt_record_name(options: &Options) -> Result<String> {
    options.or_setting("columnNameOfCorruptRecord", CORRUPT_RECORD_COLUMN)
}

pub fn corrupt_record_column(fields: &[Field], options: &Options) -> Result<Option<usize>> {
    let name = corrupt_record_name(options)?;
    match fields.iter().position(|field| *field.name == *name) {
        Some(column) if fields[column].data_type != DataType::String => {
            let message = format!("The column `{name}` holds bad records, so it must be a string.");
            Err(Error::new("INVALID_CORRUPT_RECORD_TYPE", message))
        }
        column => Ok(column),
    }
}

pub fn unsupported_type(format: &str, name: &str, data_type: &DataType) -> Error {
    let message =
        format!("The format {format} cannot hold the {} of `{name}`.", data_type.quoted());
    Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message)
}

/// The start of a value, for a message.
pub fn excerpt(text: &str) -> String {
    let shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    format!("'{shown}{}'", if text.chars().nth(40).is_some() { "…" } else { "" })
}
