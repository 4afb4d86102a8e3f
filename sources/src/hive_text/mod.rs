//! Hive's `TEXTFILE`: a row on each line, with a separator for each level of nesting. Two other
//! SerDes read lines too.

mod format;
pub mod json_serde;
pub mod open_csv;
mod read;
mod write;

use firesteel_types::{DataType, Error, Field, Result};

pub use self::format::FORMAT;
pub use self::read::HiveText;
use crate::files::OpenRequest;
use crate::options::{Options, invalid};
use crate::text::{Decoder, Input, Rows, unsupported_type};

/// The properties of Hive's `LazySimpleSerDe` and of its tables that bear on the files.
pub const PROPERTIES: &str = "field.delim serialization.format colelction.delim collection.delim \
    mapkey.delim line.delim escape.delim serialization.null.format skip.header.line.count \
    skip.footer.line.count serialization.last.column.takes.rest timestamp.formats \
    hive.lazysimple.extended_boolean_literal hive.serialization.decode.binary.as.base64";

/// For the levels below the three that have a property: control characters that text lacks.
const DEEPER_SEPARATORS: &[u8] =
    &[4, 5, 6, 7, 8, 11, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 28, 29, 30, 31];

#[derive(Debug)]
struct Syntax {
    /// From that between columns inward. All are ASCII, as is `escape`.
    separators: Vec<u8>,
    escape: Option<u8>,
    null: String,
    header_lines: usize,
}

impl Syntax {
    fn new(fields: &[Field], options: &Options) -> Result<Self> {
        options.require_defaults(&[
            ("line.delim", "\n|10"),
            ("serialization.last.column.takes.rest", "false"),
            ("timestamp.formats", ""),
            ("hive.lazysimple.extended_boolean_literal", "false"),
            ("hive.serialization.decode.binary.as.base64", "true"),
        ])?;
        let byte = |names: &[&str]| delimiter(options, options.first_given(names));
        let mut separators = vec![
            byte(&["field.delim", "serialization.format"])?.unwrap_or(1),
            byte(&["colelction.delim", "collection.delim"])?.unwrap_or(2),
            byte(&["mapkey.delim"])?.unwrap_or(3),
        ];
        separators.extend(DEEPER_SEPARATORS);
        if let Some(unfit) = fields.iter().find(|it| !fits(&it.data_type, separators.len() - 1)) {
            return Err(unsupported_type("TEXTFILE", &unfit.name, &unfit.data_type));
        }
        Ok(Self {
            separators,
            escape: byte(&["escape.delim"])?,
            null: options.get("serialization.null.format").unwrap_or("\\N").to_owned(),
            header_lines: header_lines(options)?,
        })
    }
}

/// How many lines at the start of each file are no rows.
fn header_lines(options: &Options) -> Result<usize> {
    options.require_defaults(&[("skip.footer.line.count", "0")])?;
    let header = options.get("skip.header.line.count").unwrap_or("0");
    let not_a_count = |_| invalid("skip.header.line.count", header, "a number of lines");
    header.trim().parse().map_err(not_a_count)
}

/// Calls `decode` for each line but the first `header_lines` of the file.
fn line_decoder<'a>(
    mut header_lines: usize,
    mut decode: impl FnMut(&Input, &mut Rows) -> Result<()> + 'a,
) -> Decoder<'a> {
    Box::new(move |input, rows| {
        if !input.advance_by_line()? {
            return Ok(false);
        }
        if header_lines > 0 && input.starts_the_file() {
            header_lines -= 1;
        } else {
            decode(input, rows)?;
        }
        Ok(true)
    })
}

fn listed_columns<'a>(request: &OpenRequest<'a>) -> Result<&'a [Field]> {
    request.schema.ok_or_else(|| {
        Error::new("UNABLE_TO_INFER_SCHEMA", "A Hive table of text needs a list of its columns.")
    })
}

/// As Hive reads it: the number of a byte, or else the first character.
fn delimiter(options: &Options, name: &str) -> Result<Option<u8>> {
    let Some(text) = options.get(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    match text.parse::<i8>().map_or(text.as_bytes()[0], i8::cast_unsigned) {
        ascii @ ..128 => Ok(Some(ascii)),
        _ => Err(Error::not_implemented(format!("A {name} that is not ASCII"))),
    }
}

/// Whether Hive has the type, and so many `levels` of separators are enough for it.
fn fits(data_type: &DataType, levels: usize) -> bool {
    use DataType::*;
    match data_type {
        Array(element) => levels >= 1 && fits(element, levels - 1),
        Map(key, value) => levels >= 2 && fits(key, levels - 2) && fits(value, levels - 2),
        Struct(fields) => levels >= 1 && fields.iter().all(|it| fits(&it.data_type, levels - 1)),
        YearMonthInterval(..) | DayTimeInterval(..) | CalendarInterval | Time(_) | Variant => false,
        _ => true,
    }
}
