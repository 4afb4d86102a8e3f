//! XML files: a row for each element of some name.

mod format;
mod records;

use std::ops::Range;

use firesteel_formats::single_variant;
use firesteel_formats::xml::{ElementType, RecordConverter, TypeRules};
use firesteel_functions::Bump;
use firesteel_types::{Field, Result};

pub use self::format::FORMAT;
use self::records::Records;
use crate::files::OpenRequest;
use crate::text::{
    Decoder, Mode, Sampler, Selection, TextFile, TextFormat, corrupt_record_column,
    corrupt_record_name, in_parallel, parts_of, without_columns,
};

#[derive(Debug)]
pub struct XmlFormat {
    fields: Vec<Field>,
    rows: Option<u64>,
    /// Each split starts with a copy.
    records: Records,
    mode: Mode,
    converter: RecordConverter,
    corrupt_record: Option<usize>,
}

impl XmlFormat {
    pub fn open(files: &[TextFile], request: &OpenRequest) -> Result<Self> {
        let options = request.options;
        let mode =
            Mode::of(options, if request.detect { Mode::FailFast } else { Mode::Permissive })?;
        let records = Records::new(options, mode)?;
        let (fields, rows) = match request.schema {
            Some(fields) => (fields.to_vec(), None),
            None if let Some(fields) = single_variant::inferred_fields(options) => (fields, None),
            None => {
                infer(files, request, &records, mode).map(|(fields, rows)| (fields, Some(rows)))?
            }
        };
        let zone = request.settings.time_zone()?;
        Ok(Self {
            converter: RecordConverter::new(&fields, options, &zone)?,
            corrupt_record: corrupt_record_column(&fields, options)?,
            fields,
            rows,
            records,
            mode,
        })
    }
}

/// The fields in the order of their names, and the number of rows.
fn infer(
    files: &[TextFile],
    request: &OpenRequest,
    records: &Records,
    mode: Mode,
) -> Result<(Vec<Field>, u64)> {
    let options = request.options;
    let rules = TypeRules::new(options, &request.settings.time_zone()?)?;
    let (sampler, corrupt_record) = (Sampler::new(options)?, corrupt_record_name(options)?);
    let survey = |(file, bytes): &(usize, Range<u64>)| -> Result<_> {
        let mut input = files[*file].read_lines_starting_in(bytes.clone())?;
        let (mut records, mut sampler, mut arena) = (records.clone(), sampler, Bump::new());
        let (mut found, mut rows) = (ElementType::default(), 0);
        while records.advance(&mut input)? {
            rows += 1;
            if !sampler.takes_next() {
                continue;
            }
            arena.reset();
            match records.element(&input, &arena) {
                Ok(element) => found.add_members(element, &rules, &arena),
                Err(flaw) if mode.keeps(&input, &flaw)? => {
                    found.add_string_field(&corrupt_record, &rules);
                }
                Err(_) => {}
            }
        }
        Ok((found, rows))
    };
    let (mut all, mut all_rows) = (ElementType::default(), 0);
    for part in in_parallel(&parts_of(files, |_| records.are_lines()), survey) {
        let (found, rows) = part?;
        all.merge(found);
        all_rows += rows;
    }
    match all.into_fields(&rules) {
        fields if fields.is_empty() => Err(without_columns(&records.name(), &files[0])),
        fields => Ok((fields, all_rows)),
    }
}

impl TextFormat for XmlFormat {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn has_one_record_per_line(&self, _: usize) -> bool {
        self.records.are_lines()
    }

    fn decoder<'a>(&'a self, _: usize, columns: &'a [usize]) -> Decoder<'a> {
        let selection = Selection::new(self.fields.len(), columns, self.corrupt_record);
        let (mut records, mut arena) = (self.records.clone(), Bump::new());
        Box::new(move |input, rows| {
            if !records.advance(input)? {
                return Ok(false);
            }
            arena.reset();
            let element = records.element(input, &arena);
            let (values, flaw) =
                self.converter.convert(element, &|at| selection.checks(at), &arena)?;
            for (column, field) in columns.iter().enumerate() {
                rows.set(column, values[*field]);
            }
            selection.end_row(rows, input, flaw.as_deref(), self.mode)?;
            Ok(true)
        })
    }
}
