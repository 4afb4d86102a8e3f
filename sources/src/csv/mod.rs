//! CSV files: as Spark reads them, or with their layout and types detected.

mod detect;
mod format;
mod infer;
mod layout;
mod variants;

use std::iter::repeat_n;
use std::sync::Arc;

use firesteel_formats::csv::{FIXED_OPTIONS, NullCells, RuledOut, VariantParser, cells};
use firesteel_functions::{Bump, Environment};
use firesteel_types::{DataType, Error, Field, Result, SourceWarning};

use self::cells::{Cells, Dialect};
pub use self::format::FORMAT;
use self::layout::{CsvLayout, Records};
use self::variants::VariantRecords;
use crate::files::{FileSet, OpenRequest};
use crate::options::Options;
use crate::text::{
    Decoder, Input, Mode, Rows, Selection, TextFile, TextFiles, TextFormat, ValueFormats,
    ValueParser, corrupt_record_column, excerpt, unsupported_type,
};

#[derive(Debug)]
pub struct Csv {
    fields: Vec<Field>,
    parsers: Vec<ValueParser>,
    files: Vec<Arc<CsvFile>>,
    rows: Option<u64>,
    nulls: NullCells,
    /// If a field is a variant.
    variants: Option<VariantParser>,
    mode: Mode,
    corrupt_record: Option<usize>,
    warnings: Vec<SourceWarning>,
    /// The fields that are not NULL where a line ends before them, each with its value.
    defaults: Vec<(usize, firesteel_types::Value)>,
}

#[derive(Debug)]
struct CsvFile {
    layout: CsvLayout,
    /// Which cell holds each field of the table, if one does.
    positions: Vec<Option<usize>>,
}

fn open(request: &OpenRequest) -> Result<Arc<dyn FileSet>> {
    request.options.require_defaults(&FIXED_OPTIONS)?;
    match VariantRecords::open(request)? {
        Some(records) => TextFiles::open(request, |_| Ok(records)),
        None => TextFiles::open(request, |files| Csv::open(files, request)),
    }
}

fn require_no_detection(options: &Options) -> Result<()> {
    let Some(name) = detect::OPTIONS.iter().find(|name| options.get(name).is_some()) else {
        return Ok(());
    };
    let message = format!("The option {name} is for a quoted path, as in FROM 'f.csv'.");
    Err(Error::new("INVALID_OPTIONS", message))
}

impl Csv {
    fn open(files: &[TextFile], request: &OpenRequest) -> Result<Self> {
        let options = request.options;
        let (formats, nulls) = (
            ValueFormats::of_csv(options, &Environment::new(request.settings)?.time_zone)?,
            NullCells::new(options),
        );
        if request.detect && request.schema.is_none() {
            return detect::open(files, options, &formats, nulls);
        }
        require_no_detection(options)?;
        let has_header = options.flag("header")?.unwrap_or(false);
        let mut layout = CsvLayout::new(Dialect::new(options, false)?, has_header, options)?;
        let (fields, rows) = match request.schema {
            Some(fields) => (fields.to_vec(), None),
            None => infer::schema(files, &layout, options, &formats, &nulls)?,
        };
        let corrupt_record = corrupt_record_column(request.schema.unwrap_or_default(), options)?;
        let mut cells = 0..;
        let positions: Vec<_> = (0..fields.len())
            .map(|column| if Some(column) == corrupt_record { None } else { cells.next() })
            .collect();
        layout.width = cells.start;
        if options.flag("enforceSchema")? == Some(false) {
            let stored = fields.iter().zip(&positions).filter(|(_, cell)| cell.is_some());
            layout.required_header = Some(stored.map(|(it, _)| it.name.to_string()).collect());
        }
        let parser = |Field { name, data_type, .. }: &Field| match data_type {
            DataType::CalendarInterval => Err(unsupported_type("CSV", name, data_type)),
            _ if data_type.is_nested() => Err(unsupported_type("CSV", name, data_type)),
            DataType::Variant => Ok(ValueParser::Text),
            _ => formats.parser(data_type),
        };
        let has_variants = fields.iter().any(|field| field.data_type == DataType::Variant);
        Ok(Self {
            parsers: fields.iter().map(parser).collect::<Result<_>>()?,
            variants: has_variants.then(|| VariantParser::new(options, &formats)).transpose()?,
            defaults: crate::files::defaults_of(&fields, options)?,
            fields,
            files: repeat_n(Arc::new(CsvFile { layout, positions }), files.len()).collect(),
            rows,
            nulls,
            mode: Mode::of(options, Mode::Permissive)?,
            corrupt_record,
            warnings: Vec::new(),
        })
    }
}

impl TextFormat for Csv {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn warnings(&self) -> &[SourceWarning] {
        &self.warnings
    }

    fn has_one_record_per_line(&self, file: usize) -> bool {
        self.files[file].layout.is_by_line()
    }

    fn decoder<'a>(&'a self, file: usize, columns: &'a [usize]) -> Decoder<'a> {
        let file = &*self.files[file];
        let selection = Selection::new(self.fields.len(), columns, self.corrupt_record);
        let checked = (0..self.fields.len()).filter(|field| selection.checks(*field));
        let checked =
            Vec::from_iter(checked.filter_map(|field| Some((field, file.positions[field]?))));
        let CsvLayout { is_detected, dialect, width, .. } = &file.layout;
        // Spark cuts out only the cells that are read, except with `multiLine`.
        let counts_cells = *is_detected || dialect.multi_line || checked.len() == *width;
        let is_variant = |field: usize| self.fields[field].data_type == DataType::Variant;
        let (variants, checked): (Vec<_>, _) = checked.into_iter().partition(|it| is_variant(it.0));
        let read = |(field, cell): (usize, usize)| {
            Some(VariantColumn {
                column: selection.positions[field]?,
                cell,
                ruled_out: RuledOut::default(),
            })
        };
        let variants = variants.into_iter().filter_map(read).collect();
        let mut decoder =
            RowDecoder { csv: self, file, selection, checked, variants, counts_cells };
        let (mut records, mut arena) = (Records::new(&file.layout), Bump::new());
        Box::new(move |input, rows| {
            let found = records.advance(input)?;
            if found {
                arena.reset();
                decoder.decode(input, &records.cells, &arena, rows)?;
            }
            Ok(found)
        })
    }
}

struct RowDecoder<'a> {
    csv: &'a Csv,
    file: &'a CsvFile,
    selection: Selection,
    /// Each field with its cell.
    checked: Vec<(usize, usize)>,
    variants: Vec<VariantColumn>,
    counts_cells: bool,
}

struct VariantColumn {
    /// Among those that are read.
    column: usize,
    cell: usize,
    ruled_out: RuledOut,
}

impl RowDecoder<'_> {
    fn decode(
        &mut self,
        input: &Input,
        cells: &Cells,
        arena: &Bump,
        rows: &mut Rows,
    ) -> Result<()> {
        let (csv, record) = (self.csv, input.record());
        let mut flaw = self.counts_cells.then(|| self.file.layout.flaw(cells, record)).flatten();
        for &(field, cell) in &self.checked {
            let Some(text) = csv.nulls.value(cells, cell, record) else { continue };
            let (parser, column) = (&csv.parsers[field], self.selection.positions[field]);
            if let Some(column) = column
                && let Some(value) = parser.parse_usual(text)
            {
                rows.set(column, value);
            } else if let Some(value) = parser.parse(text, arena) {
                column.into_iter().for_each(|column| rows.set(column, value));
            } else {
                parser.require_plain_misfit(text)?;
                let Field { name, data_type, .. } = &csv.fields[field];
                flaw.get_or_insert_with(|| {
                    format!("{} in column `{name}` is no {data_type}", excerpt(text))
                });
            }
        }
        for VariantColumn { column, cell, ruled_out } in &mut self.variants {
            if let Some((parser, text)) =
                csv.variants.as_ref().zip(csv.nulls.text(cells, *cell, record))
            {
                rows.set(*column, parser.cell(text, ruled_out, arena)?);
            }
        }
        for (field, value) in &csv.defaults {
            let is_absent = self.file.positions[*field].is_some_and(|cell| cell >= cells.count());
            if let Some(column) = self.selection.positions[*field].filter(|_| is_absent) {
                rows.set(column, value.datum());
            }
        }
        self.selection.end_row(rows, input, flaw.as_deref(), csv.mode)
    }
}
