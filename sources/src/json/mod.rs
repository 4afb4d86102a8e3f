//! JSON files: a record on each line, or whole documents.

mod columns;
mod format;
mod object;
mod records;
mod strings;
mod survey;

use std::ops::Range;

use firesteel_formats::json::{convert, infer, tape};
use firesteel_formats::single_variant;
use firesteel_types::{Field, Result};

use self::columns::Columns;
pub use self::format::FORMAT;
use self::infer::Rules;
use self::records::{Framing, Records};
pub use self::strings::JsonStrings;
use self::survey::Survey;
use self::tape::Syntax;
use crate::files::OpenRequest;
use crate::text::{
    Decoder, Input, Mode, Rows, Sampler, TextFile, TextFormat, in_parallel, parts_of,
    without_columns,
};

#[derive(Debug)]
pub struct JsonFormat {
    reading: Reading,
    columns: Columns,
    rows: Option<u64>,
}

/// What is known before the schema is.
#[derive(Debug)]
struct Reading {
    /// One for each file.
    framings: Vec<Framing>,
    syntax: Syntax,
    mode: Mode,
    is_detected: bool,
}

impl Reading {
    fn records(&self, file: usize) -> Records {
        Records::new(self.framings[file], self.syntax, self.is_detected)
    }

    /// The fields in the order of their names, and the number of rows.
    fn infer(&self, files: &[TextFile], request: &OpenRequest) -> Result<(Vec<Field>, u64)> {
        let rules = Rules::new(request.options, self.is_detected)?;
        let sampler = if self.is_detected { Sampler::ALL } else { Sampler::new(request.options)? };
        let survey = |(file, bytes): &(usize, Range<u64>)| -> Result<_> {
            let mut input = files[*file].read_lines_starting_in(bytes.clone())?;
            let (mut records, mut survey) =
                (self.records(*file), Survey::new(rules.clone(), self.mode, sampler));
            while records.advance(&mut input)? {
                survey.add(&mut records, &input)?;
            }
            Ok(survey)
        };
        let parts = parts_of(files, |file| self.framings[file] == Framing::Lines);
        let mut all = Survey::new(rules.clone(), self.mode, sampler);
        for part in in_parallel(&parts, survey) {
            all.merge(part?);
        }
        let rows = all.rows;
        let fields = all.fields(request.options, &files[0].source.path.to_string_lossy())?;
        Ok((fields.ok_or_else(|| without_columns("JSON", &files[0]))?, rows))
    }
}

impl JsonFormat {
    pub fn open(files: &[TextFile], request: &OpenRequest) -> Result<Self> {
        let (options, is_detected) = (request.options, request.detect);
        let (syntax, multi_line) = (Syntax::new(options)?, options.flag("multiLine")?);
        let framing = |file: &TextFile| match (multi_line, is_detected) {
            (None, true) if options.get("lineSep").is_none() => Framing::detect(file),
            (Some(true), true) => Ok(Framing::Values),
            (Some(true), false) => Ok(Framing::WholeFile),
            _ => Ok(Framing::Lines),
        };
        let framings = files.iter().map(framing).collect::<Result<_>>()?;
        let mode = Mode::of(options, if is_detected { Mode::FailFast } else { Mode::Permissive })?;
        let reading = Reading { framings, syntax, mode, is_detected };
        let (fields, rows) = match request.schema {
            Some(fields) => (fields.to_vec(), None),
            None if let Some(fields) = single_variant::inferred_fields(options) => (fields, None),
            None => reading.infer(files, request).map(|(fields, rows)| (fields, Some(rows)))?,
        };
        let columns = Columns::new(fields, mode, options, request.settings)?;
        Ok(Self { reading, columns, rows })
    }
}

impl TextFormat for JsonFormat {
    fn fields(&self) -> &[Field] {
        &self.columns.fields
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn has_one_record_per_line(&self, file: usize) -> bool {
        self.reading.framings[file] == Framing::Lines
    }

    fn decoder<'a>(&'a self, file: usize, columns: &'a [usize]) -> Decoder<'a> {
        let (mut records, mut decode) = (self.reading.records(file), self.columns.decoder(columns));
        Box::new(move |input: &mut Input, rows: &mut Rows| {
            let found = records.advance(input)?;
            decode(&mut records, input, rows)?;
            Ok(found)
        })
    }
}
