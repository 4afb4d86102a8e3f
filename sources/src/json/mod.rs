//! JSON files: a record on each line, or whole documents.

mod records;

use std::ops::Range;

use firesteel_functions::formats::json::{FIXED_OPTIONS, convert, infer, tape};
use firesteel_functions::{Bump, Environment};
use firesteel_types::{DataType, Datum, Field, Result};

use self::convert::Members;
use self::infer::{MemberShapes, Rules, Shape};
use self::records::{Framing, Records, Row};
use self::tape::Syntax;
use crate::files::OpenRequest;
use crate::text::{
    Decoder, Input, Mode, Rows, Sampler, TextFile, TextFormat, ValueFormats, corrupt_record_column,
    corrupt_record_name, excerpt, in_parallel, parts_of, without_columns, without_line_end,
};

#[derive(Debug)]
pub struct JsonFormat {
    reading: Reading,
    fields: Vec<Field>,
    members: Members,
    rows: Option<u64>,
    corrupt_record: Option<usize>,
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
            let (mut records, mut sampler) = (self.records(*file), sampler);
            let (mut shape, mut rows, mut keeps_corrupt) = (Shape::Null, 0, false);
            while records.advance(&mut input)? {
                if !sampler.takes_next() {
                    rows += 1;
                    continue;
                }
                records.visit(&input, |input, row| {
                    match row {
                        Ok(object) => shape.add(object, rules),
                        Err(flaw) => keeps_corrupt = self.mode.keeps(input, flaw)?,
                    }
                    rows += 1;
                    Ok(())
                })?;
            }
            if keeps_corrupt {
                let mut corrupt = Box::<MemberShapes>::default();
                *corrupt.entry(corrupt_record_name(request.options), &mut None) = Shape::Text;
                shape.merge(Shape::Object(corrupt));
            }
            Ok((shape, rows))
        };
        let parts = parts_of(files, |file| self.framings[file] == Framing::Lines);
        let (mut shape, mut rows) = (Shape::Null, 0);
        for part in in_parallel(&parts, survey) {
            let (own_shape, own_rows) = part?;
            shape.merge(own_shape);
            rows += own_rows;
        }
        match shape.data_type(rules, &files[0].source.path.to_string_lossy())? {
            Some(DataType::Struct(fields)) => Ok((fields.to_vec(), rows)),
            _ => Err(without_columns("JSON", &files[0])),
        }
    }
}

impl JsonFormat {
    pub fn open(files: &[TextFile], request: &OpenRequest) -> Result<Self> {
        let (options, is_detected) = (request.options, request.detect);
        options.require_defaults(&FIXED_OPTIONS)?;
        let (syntax, multi_line) = (Syntax::new(options)?, options.flag("multiLine")?);
        let framing = |file: &TextFile| match (multi_line, is_detected) {
            (None, true) => Framing::detect(file),
            (Some(true), true) => Ok(Framing::Values),
            (Some(true), false) => Ok(Framing::WholeFile),
            _ => Ok(Framing::Lines),
        };
        let framings = files.iter().map(framing).collect::<Result<_>>()?;
        let mode = Mode::of(options, if is_detected { Mode::FailFast } else { Mode::Permissive })?;
        let reading = Reading { framings, syntax, mode, is_detected };
        let (fields, rows) = match request.schema {
            Some(fields) => (fields.to_vec(), None),
            None => reading.infer(files, request).map(|(fields, rows)| (fields, Some(rows)))?,
        };
        let members = Members::new(
            &fields,
            &ValueFormats::new(options, &Environment::new(request.settings)?)?,
        )?;
        let corrupt_record = corrupt_record_column(&fields, options)?;
        Ok(Self { reading, fields, members, rows, corrupt_record })
    }

    /// As in Spark, only the fields that are `checked` can make a record malformed.
    fn convert<'a>(
        &self,
        input: &'a Input,
        row: Row<'a>,
        checked: &[bool],
        arena: &'a Bump,
    ) -> Result<Option<&'a [Datum<'a>]>> {
        let values = arena.alloc_slice_fill_copy(self.fields.len(), Datum::Null);
        let mut flaw = row.err().map(str::to_owned);
        let mut previous = None;
        if let Ok(object) = row {
            for (key, member) in object.members() {
                let found = self.members.keys.find(&key, &mut previous);
                let Some(at) = found.filter(|at| checked[*at]) else { continue };
                let mut misfit = None;
                values[at] = self.members.converters[at].convert(member, arena, &mut misfit);
                if let Some(text) = misfit.map(excerpt) {
                    let data_type = &self.fields[at].data_type;
                    flaw = Some(format!("{text} does not fit column `{key}`, a {data_type}"));
                }
            }
        }
        if let Some(flaw) = flaw {
            if !self.reading.mode.keeps(input, &flaw)? {
                return Ok(None);
            }
            if let Some(column) = self.corrupt_record {
                values[column] = without_line_end(input.record()).into();
            }
        }
        Ok(Some(values))
    }
}

impl TextFormat for JsonFormat {
    fn name(&self) -> &'static str {
        "json"
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn has_one_record_per_line(&self, file: usize) -> bool {
        self.reading.framings[file] == Framing::Lines
    }

    fn decoder<'a>(&'a self, file: usize, columns: &'a [usize]) -> Decoder<'a> {
        let wants_corrupt = self.corrupt_record.is_some_and(|column| columns.contains(&column));
        let mut checked = vec![wants_corrupt; self.fields.len()];
        columns.iter().for_each(|column| checked[*column] = true);
        let (mut records, mut arena) = (self.reading.records(file), Bump::new());
        Box::new(move |input: &mut Input, rows: &mut Rows| {
            let found = records.advance(input)?;
            records.visit(input, |input, row| {
                arena.reset();
                if let Some(values) = self.convert(input, row, &checked, &arena)? {
                    rows.push(columns.iter().map(|column| values[*column]));
                }
                Ok(())
            })?;
            Ok(found)
        })
    }
}
