//! What the formats of text share: reading records, cutting files into splits, and bad records.

mod codec;
mod format;
mod input;
mod lines;
mod survey;

use std::fmt::Debug;
use std::iter;
use std::ops::Range;
use std::sync::Arc;

pub use firesteel_formats::{
    LineEnd, NumberProfile, NumberStyle, ValueFormats, ValueParser, corrupt_record_column,
    corrupt_record_name, end_of_line, excerpt, unsupported_type,
};
use firesteel_types::{
    Batch, BatchIter, ColumnBuilder, ColumnStatistics, Datum, Error, Field, ReadBuffer, Result,
    SourceWarning, Split, TableStatistics,
};

pub use self::codec::{Codec, CompressedFile};
pub use self::format::FORMAT;
use self::input::READ_BYTES;
pub use self::input::{Input, Record, TextFile, character_set};
pub use self::lines::Lines;
pub use self::survey::{Sampler, in_parallel, parts_of};
use crate::files::{FileScan, FileSet, OpenRequest};
use crate::options::Options;

/// The options of every format of text, and those of the formats whose records have typed fields.
pub const TEXT_OPTIONS: &str = "encoding charset lineSep codec";
pub const RECORD_OPTIONS: &str = "mode columnNameOfCorruptRecord multiLine locale dateFormat \
    timeFormat timestampFormat timestampNTZFormat enableDateTimeParsingFallback samplingRatio \
    sampleRatio singleVariantColumn";

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 1 << 20;
/// To guess the rows of files that have not been read.
const TYPICAL_RECORD_BYTES: u64 = 100;

/// Reads the next record and adds its rows. False at the end of the input.
pub type Decoder<'a> = Box<dyn FnMut(&mut Input, &mut Rows) -> Result<bool> + 'a>;

pub trait TextFormat: Debug + Send + Sync {
    fn fields(&self) -> &[Field];

    /// The number of rows, if inference has counted them.
    fn rows(&self) -> Option<u64>;

    /// See [`FileSet::warnings`].
    fn warnings(&self) -> &[SourceWarning] {
        &[]
    }

    /// Whether every line end in the file at this position also ends a record.
    fn has_one_record_per_line(&self, file: usize) -> bool;

    /// A decoder for one split, which gives the fields at `columns`.
    fn decoder<'a>(&'a self, file: usize, columns: &'a [usize]) -> Decoder<'a>;
}

#[derive(Debug)]
pub struct TextFiles {
    files: Vec<TextFile>,
    format: Arc<dyn TextFormat>,
    bytes: u64,
}

impl TextFiles {
    pub fn open<F: TextFormat + 'static>(
        request: &OpenRequest,
        open_format: impl FnOnce(&[TextFile]) -> Result<F>,
    ) -> Result<Arc<dyn FileSet>> {
        let files = TextFile::all(request)?;
        let format = open_format(&files)?;
        Ok(Self::of(files, format))
    }

    pub fn of(files: Vec<TextFile>, format: impl TextFormat + 'static) -> Arc<dyn FileSet> {
        let bytes = files.iter().map(|file| file.source.size).sum();
        Arc::new(Self { bytes, files, format: Arc::new(format) })
    }

    fn rows(&self) -> u64 {
        self.format.rows().unwrap_or(self.bytes.div_ceil(TYPICAL_RECORD_BYTES))
    }
}

impl FileSet for TextFiles {
    fn fields(&self) -> &[Field] {
        self.format.fields()
    }

    fn statistics(&self) -> TableStatistics {
        let columns = vec![ColumnStatistics::default(); self.fields().len()];
        TableStatistics { rows: Some(self.rows()), columns, ..TableStatistics::default() }
    }

    fn warnings(&self) -> &[SourceWarning] {
        self.format.warnings()
    }

    fn splits(&self, index: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        let file = &self.files[index];
        let split = |bytes: Range<u64>| -> Box<dyn Split> {
            let share = (bytes.end - bytes.start) as f64 / self.bytes as f64;
            Box::new(TextSplit {
                file: file.clone(),
                index,
                bytes,
                rows: (share * self.rows() as f64).ceil() as u64,
                format: Arc::clone(&self.format),
                scan: Arc::clone(scan),
            })
        };
        file.parts(self.format.has_one_record_per_line(index)).map(split).collect()
    }
}

struct TextSplit {
    file: TextFile,
    index: usize,
    bytes: Range<u64>,
    rows: u64,
    format: Arc<dyn TextFormat>,
    scan: Arc<FileScan>,
}

impl Split for TextSplit {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        let mut input = self.file.read_lines_starting_in(self.bytes.clone())?;
        let mut decode = self.format.decoder(self.index, &self.scan.columns);
        let (mut has_more, mut buffer) = (true, ReadBuffer::of(0));
        Ok(Box::new(iter::from_fn(move || {
            let mut rows = Rows::new(self.format.fields(), &self.scan.columns);
            let mut bytes = 0;
            while has_more && (rows.count == 0 || rows.count < BATCH_ROWS && bytes < BATCH_BYTES) {
                let outcome = decode(&mut input, &mut rows);
                has_more = matches!(outcome, Ok(true));
                if let Err(error) = outcome {
                    return Some(Err(error));
                }
                bytes += input.record().len();
                // Columns double as they grow.
                buffer.cover((READ_BYTES + 2 * bytes) as u64);
            }
            (rows.count > 0).then(|| rows.finish())
        })))
    }
}

/// The batch that is being decoded.
pub struct Rows {
    columns: Vec<ColumnBuilder>,
    count: usize,
}

impl Rows {
    pub fn new(fields: &[Field], columns: &[usize]) -> Self {
        let builder = |column: &usize| ColumnBuilder::new(fields[*column].data_type.repr(), 0);
        Self { columns: columns.iter().map(builder).collect(), count: 0 }
    }

    /// Takes a value for each column.
    #[inline]
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Datum<'a>>) {
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        self.count += 1;
    }

    /// Gives the row that is being decoded a value, in place of any that it has there.
    #[inline(always)]
    pub fn set(&mut self, column: usize, value: Datum<'_>) {
        let column = &mut self.columns[column];
        if column.rows() > self.count {
            column.truncate(self.count);
        }
        column.push(value);
    }

    /// Ends that row, with NULL where it has no value.
    #[inline]
    pub fn end_row(&mut self) {
        let unset = self.columns.iter_mut().filter(|column| column.rows() == self.count);
        unset.for_each(|column| column.push(Datum::Null));
        self.count += 1;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Keeps the first `count` rows, and nothing of the one that is being decoded.
    pub fn truncate(&mut self, count: usize) {
        self.columns.iter_mut().for_each(|column| column.truncate(count));
        self.count = count;
    }

    pub fn finish(self) -> Result<Batch> {
        let columns = self.columns.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?;
        Ok(Batch { columns, rows: self.count })
    }
}

/// Which fields a scan looks at. As in Spark, only those can make a record malformed.
pub struct Selection {
    /// For each field, its position among the columns that are read.
    pub positions: Vec<Option<usize>>,
    /// Among the columns that are read.
    corrupt_record: Option<usize>,
    /// Whether the corrupt record alone is read, as in a count of the bad records.
    checks_all: bool,
}

impl Selection {
    pub fn new(fields: usize, read: &[usize], corrupt_record: Option<usize>) -> Self {
        let mut positions = vec![None; fields];
        read.iter().enumerate().for_each(|(position, field)| positions[*field] = Some(position));
        let corrupt_record = corrupt_record.and_then(|field| positions[field]);
        Self { positions, corrupt_record, checks_all: corrupt_record.is_some() && read.len() == 1 }
    }

    pub fn checks(&self, field: usize) -> bool {
        self.checks_all || self.positions[field].is_some()
    }

    /// Ends the row of `record`, unless `mode` drops it or fails for its `flaw`.
    #[inline]
    pub fn end_row(
        &self,
        rows: &mut Rows,
        record: &dyn Record,
        flaw: Option<&str>,
        mode: Mode,
    ) -> Result<()> {
        if let Some(flaw) = flaw {
            if !mode.keeps(record, flaw)? {
                rows.truncate(rows.count);
                return Ok(());
            }
            if let Some(column) = self.corrupt_record {
                rows.set(column, record.text().into());
            }
        }
        rows.end_row();
        Ok(())
    }
}

/// What becomes of a record that does not fit the schema.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Permissive,
    DropMalformed,
    FailFast,
}

impl Mode {
    pub fn of(options: &Options, default: Self) -> Result<Self> {
        let modes = [
            ("PERMISSIVE", Self::Permissive),
            ("DROPMALFORMED", Self::DropMalformed),
            ("FAILFAST", Self::FailFast),
        ];
        Ok(options.choice("mode", &modes)?.unwrap_or(default))
    }

    /// Whether `record`, which has this `flaw`, still gives a row.
    pub fn keeps(self, record: &dyn Record, flaw: &str) -> Result<bool> {
        let hint = "The option mode can be PERMISSIVE or DROPMALFORMED to read past such records";
        match self {
            Self::FailFast => Err(record.error(&format!("{flaw}. {hint}"))),
            _ => Ok(self == Self::Permissive),
        }
    }
}

pub fn without_columns(format: &str, file: &TextFile) -> Error {
    file.source.error("UNABLE_TO_INFER_SCHEMA", format!("it has no {format} record with a column"))
}
