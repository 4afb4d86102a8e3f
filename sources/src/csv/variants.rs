//! CSV files with the option `singleVariantColumn`: each record is one variant.

use firesteel_formats::csv::VariantParser;
use firesteel_formats::single_variant;
use firesteel_functions::Bump;
use firesteel_types::{Field, Result};

use super::NullCells;
use super::cells::Dialect;
use super::layout::{CsvLayout, Records, column_names};
use crate::files::OpenRequest;
use crate::text::{
    Decoder, Input, Mode, Selection, TextFormat, ValueFormats, corrupt_record_column,
};

#[derive(Debug)]
pub struct VariantRecords {
    fields: Vec<Field>,
    variant: usize,
    corrupt_record: Option<usize>,
    /// Its first row is the header, if `has_header`.
    layout: CsvLayout,
    has_header: bool,
    parser: VariantParser,
    nulls: NullCells,
    mode: Mode,
}

impl VariantRecords {
    /// `None` without the option.
    pub fn open(request: &OpenRequest) -> Result<Option<Self>> {
        let options = request.options;
        let Some(inferred) = single_variant::inferred_fields(options) else { return Ok(None) };
        super::require_no_detection(options)?;
        let fields = request.schema.map_or(inferred, <[_]>::to_vec);
        let formats = ValueFormats::of_csv(options, &request.settings.time_zone()?)?;
        Ok(Some(Self {
            variant: single_variant::column(&fields, options)?.unwrap_or_default(),
            corrupt_record: corrupt_record_column(&fields, options)?,
            fields,
            layout: CsvLayout::new(Dialect::new(options, false)?, false, options)?,
            has_header: options.flag("header")? == Some(true),
            parser: VariantParser::new(options, &formats)?,
            nulls: NullCells::new(options),
            mode: Mode::of(options, Mode::Permissive)?,
        }))
    }

    fn names(&self, header: &Records, input: &Input) -> Vec<String> {
        column_names(&Vec::from_iter(header.cells.iter(input.record())), self.layout.name_case)
    }
}

impl TextFormat for VariantRecords {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    /// All rows need the header.
    fn has_one_record_per_line(&self, _: usize) -> bool {
        self.layout.is_by_line() && !self.has_header
    }

    fn decoder<'a>(&'a self, _: usize, columns: &'a [usize]) -> Decoder<'a> {
        let selection = Selection::new(self.fields.len(), columns, self.corrupt_record);
        let (mut records, mut arena) = (Records::new(&self.layout), Bump::new());
        let (mut names, mut ruled_out) = (None, Vec::new());
        Box::new(move |input, rows| {
            if !records.advance(input)? {
                return Ok(false);
            }
            if self.has_header && names.is_none() {
                names = Some(self.names(&records, input));
                return Ok(true);
            }
            let count = records.cells.count();
            if let Some(column) = selection.positions[self.variant] {
                arena.reset();
                let cells =
                    (0..count).map(|at| self.nulls.value(&records.cells, at, input.record()));
                rows.set(
                    column,
                    self.parser.record(cells, names.as_deref(), &mut ruled_out, &arena)?,
                );
            }
            let width = names.as_ref().map(Vec::len).filter(|width| *width != count);
            let flaw =
                width.map(|width| format!("the row has {count} cells and the header {width}"));
            selection.end_row(rows, input, flaw.as_deref(), self.mode)?;
            Ok(true)
        })
    }
}
