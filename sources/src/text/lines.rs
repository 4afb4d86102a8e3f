//! The `text` format: a row for each line.

use firesteel_types::{DataType, Error, Field, Result};

use super::{Decoder, TextFormat, end_of_line, without_line_end};
use crate::files::OpenRequest;
use crate::options::invalid;

#[derive(Debug)]
pub struct Lines {
    fields: Vec<Field>,
    ending: Ending,
}

#[derive(Debug, PartialEq)]
enum Ending {
    Line,
    Separator(String),
    File,
}

impl Lines {
    pub fn open(request: &OpenRequest) -> Result<Self> {
        let fields = match request.schema {
            None => vec![Field::new("value", DataType::String)],
            Some([field]) if field.data_type == DataType::String => vec![field.clone()],
            Some(_) => {
                let message = "A text file has exactly one column, which is a string.";
                return Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
            }
        };
        let ending = match request.options.get("lineSep") {
            _ if request.options.flag("wholetext")? == Some(true) => Ending::File,
            Some("") => return Err(invalid("lineSep", "", "at least one character")),
            Some(separator) => Ending::Separator(separator.to_owned()),
            None => Ending::Line,
        };
        Ok(Self { fields, ending })
    }
}

impl TextFormat for Lines {
    fn name(&self) -> &'static str {
        "text"
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn has_one_record_per_line(&self, _: usize) -> bool {
        self.ending == Ending::Line
    }

    fn decoder<'a>(&'a self, _: usize, _: &'a [usize]) -> Decoder<'a> {
        Box::new(|input, rows| {
            let found = input.advance(|text| match &self.ending {
                Ending::Line => end_of_line(text),
                Ending::Separator(end) => text.find(end).map(|at| at + end.len()),
                Ending::File => None,
            })?;
            let record = input.record();
            let value = match &self.ending {
                Ending::Line => without_line_end(record),
                Ending::Separator(end) => record.strip_suffix(end).unwrap_or(record),
                Ending::File => record,
            };
            if found {
                rows.push([value.into()]);
            }
            Ok(found)
        })
    }
}
