//! CSV files: as Spark reads them, or with their layout and types detected.

mod detect;
mod infer;
mod layout;
mod profile;
mod sniff;
mod survey;

use std::iter::repeat_n;
use std::sync::Arc;

use firesteel_functions::formats::csv::{FIXED_OPTIONS, NullCells, cells};
use firesteel_functions::{Bump, Environment};
use firesteel_types::{DataType, Datum, Field, Result};

use self::cells::{Cells, Dialect};
use self::layout::{Layout, Records};
use crate::files::OpenRequest;
use crate::text::{
    Decoder, Input, Mode, Rows, TextFile, TextFormat, ValueFormats, ValueParser,
    corrupt_record_column, excerpt, unsupported_type, without_line_end,
};

#[derive(Debug)]
pub struct Csv {
    fields: Vec<Field>,
    parsers: Vec<ValueParser>,
    files: Vec<Arc<CsvFile>>,
    rows: Option<u64>,
    nulls: NullCells,
    mode: Mode,
    corrupt_record: Option<usize>,
}

#[derive(Debug)]
struct CsvFile {
    layout: Layout,
    /// Which cell holds each field of the table, if one does.
    positions: Vec<Option<usize>>,
}

impl Csv {
    pub fn open(files: &[TextFile], request: &OpenRequest) -> Result<Self> {
        let options = request.options;
        options.require_defaults(&FIXED_OPTIONS)?;
        let (formats, nulls) = (
            ValueFormats::new(options, &Environment::new(request.settings)?)?,
            NullCells::new(options),
        );
        if request.detect && request.schema.is_none() {
            return detect::open(files, options, &formats, nulls);
        }
        let has_header = options.flag("header")?.unwrap_or(false);
        let mut layout = Layout::new(Dialect::new(options, false)?, has_header);
        let (fields, rows) = match request.schema {
            Some(fields) => (fields.to_vec(), None),
            None => infer::schema(files, &layout, options, &formats, &nulls)?,
        };
        let corrupt_record = corrupt_record_column(request.schema.unwrap_or_default(), options)?;
        let mut cells = 0..;
        let positions = (0..fields.len())
            .map(|column| if Some(column) == corrupt_record { None } else { cells.next() })
            .collect();
        layout.width = cells.start;
        let parser = |Field { name, data_type }: &Field| match data_type {
            DataType::CalendarInterval => Err(unsupported_type("CSV", name, data_type)),
            _ if data_type.is_nested() => Err(unsupported_type("CSV", name, data_type)),
            _ => formats.parser(data_type),
        };
        Ok(Self {
            parsers: fields.iter().map(parser).collect::<Result<_>>()?,
            fields,
            files: repeat_n(Arc::new(CsvFile { layout, positions }), files.len()).collect(),
            rows,
            nulls,
            mode: Mode::of(options, Mode::Permissive)?,
            corrupt_record,
        })
    }
}

impl TextFormat for Csv {
    fn name(&self) -> &'static str {
        "csv"
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        self.rows
    }

    fn has_one_record_per_line(&self, file: usize) -> bool {
        self.files[file].layout.is_by_line()
    }

    fn decoder<'a>(&'a self, file: usize, columns: &'a [usize]) -> Decoder<'a> {
        let file = &*self.files[file];
        let wants_corrupt = self.corrupt_record.is_some_and(|column| columns.contains(&column));
        let checked =
            if wants_corrupt { (0..self.fields.len()).collect() } else { columns.to_vec() };
        let cells_read = checked.iter().filter_map(|column| file.positions[*column]).count();
        let counts_cells = file.layout.is_detected || cells_read == file.layout.width;
        let decoder = RowDecoder { csv: self, file, columns, checked, counts_cells };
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

/// As in Spark, only the columns that a query reads can make a record malformed.
struct RowDecoder<'a> {
    csv: &'a Csv,
    file: &'a CsvFile,
    columns: &'a [usize],
    checked: Vec<usize>,
    counts_cells: bool,
}

impl RowDecoder<'_> {
    fn decode(&self, input: &Input, cells: &Cells, arena: &Bump, rows: &mut Rows) -> Result<()> {
        let (csv, record) = (self.csv, input.record());
        let mut flaw = self.counts_cells.then(|| self.file.layout.flaw(cells, record)).flatten();
        let values = arena.alloc_slice_fill_copy(csv.fields.len(), Datum::Null);
        for &column in &self.checked {
            let position = self.file.positions[column];
            let Some(text) = position.and_then(|at| csv.nulls.value(cells, at, record)) else {
                continue;
            };
            match csv.parsers[column].parse(text, arena) {
                Some(value) => values[column] = value,
                None if flaw.is_some() => {}
                None => {
                    let Field { name, data_type } = &csv.fields[column];
                    flaw = Some(format!("{} in column `{name}` is no {data_type}", excerpt(text)));
                }
            }
        }
        if let Some(flaw) = flaw {
            if !csv.mode.keeps(input, &flaw)? {
                return Ok(());
            }
            if let Some(column) = csv.corrupt_record {
                values[column] = without_line_end(record).into();
            }
        }
        rows.push(self.columns.iter().map(|column| values[*column]));
        Ok(())
    }
}
