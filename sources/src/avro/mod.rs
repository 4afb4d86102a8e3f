//! Reads and writes Avro files. Their schemas and values are the matter of
//! [`firesteel_formats::avro`].

mod batches;
mod calendar;
mod codec;
mod container;
mod format;
mod logged;
mod write;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use firesteel_formats::avro::{Decoder, ReadOptions, Schema};
use firesteel_types::{
    BatchIter, ColumnStatistics, DataType, Error, Field, NameCase, Result, Split, TableStatistics,
};
use rayon::prelude::*;

use self::batches::{in_file, read_batches};
use self::calendar::Calendars;
use self::container::{Blocks, Header};
pub use self::format::FORMAT;
pub use self::logged::LoggedAvroFile;
use crate::FileSystem;
use crate::files::{DataFile, FileScan, FileSet, OpenRequest, merge_columns};
use crate::options::Options;
use crate::parquet::HIVE_COMPATIBLE_OPTION;

pub const SCHEMA_OPTION: &str = "avroSchema";
pub const SCHEMA_URL_OPTION: &str = "avroSchemaUrl";

const SPLIT_BYTES: u64 = 4 << 20;
/// The guess where no block tells.
const USUAL_ROW_BYTES: f64 = 64.0;

#[derive(Debug)]
pub struct AvroFiles {
    reading: Arc<Reading>,
    fields: Vec<Field>,
    /// `None` for one that is passed over for its extension.
    files: Vec<Option<Arc<ListedFile>>>,
    /// An estimate, of a row in a file.
    row_bytes: f64,
}

/// What all splits share.
#[derive(Debug)]
struct Reading {
    /// Those of the table, with their plain types.
    fields: Vec<Field>,
    /// The one that each file's schema is resolved to.
    schema: Option<Schema>,
    options: ReadOptions,
    calendars: Calendars,
}

/// Its header is read when it is first needed.
#[derive(Debug)]
struct ListedFile {
    source: DataFile,
    header: OnceLock<Header>,
}

impl ListedFile {
    fn new(source: &DataFile) -> Arc<Self> {
        Arc::new(Self { source: source.clone(), header: OnceLock::new() })
    }

    fn header(&self) -> Result<&Header> {
        match self.header.get() {
            Some(header) => Ok(header),
            None => Header::read(&self.source).map(|header| self.header.get_or_init(|| header)),
        }
    }

    fn columns(&self, options: &ReadOptions) -> Result<Vec<Field>> {
        columns_of(&self.header()?.schema, options).map_err(|cause| in_file(&self.source, cause))
    }

    /// In its first block. What is wrong with the file is left for a scan to find.
    fn row_bytes(&self) -> Option<f64> {
        let (handle, size) = (self.source.open().ok()?, self.source.size);
        let mut blocks = Blocks::new(&handle, size, self.header().ok()?, 0..size).ok()?;
        let block = blocks.next_block().ok()?.filter(|block| block.rows > 0)?;
        Some((block.bytes.len() as f64 / block.rows as f64).max(0.01))
    }
}

impl AvroFiles {
    pub fn open(request: &OpenRequest) -> Result<Self> {
        let given = request.options;
        let (options, schema) = (ReadOptions::new(given)?, given_schema(given)?);
        let only_avro = given.flag("avro.mapred.ignore.inputs.without.extension")?;
        let takes_all = given.flag("ignoreExtension")?.unwrap_or(only_avro != Some(true));
        let listed = |source: &DataFile| {
            let is_taken = takes_all || source.path.extension().is_some_and(|it| it == "avro");
            is_taken.then(|| ListedFile::new(source))
        };
        let files = Vec::from_iter(request.files.iter().map(listed));
        let taken = Vec::from_iter(files.iter().flatten().map(|file| &**file));
        let fields = match (request.schema, &schema) {
            (Some(fields), _) => fields.to_vec(),
            (None, Some(schema)) => columns_of(schema, &options)?,
            (None, None) if given.flag("mergeSchema")?.unwrap_or(request.detect) => {
                merged_columns(&taken, &options, given.name_case())?
            }
            (None, None) => {
                merged_columns(&taken[..taken.len().min(1)], &options, given.name_case())?
            }
        };
        let reading = Reading {
            fields: fields.iter().map(Field::plain).collect(),
            schema,
            options,
            calendars: Calendars::new(given, request.settings)?,
        };
        let row_bytes = taken.first().and_then(|file| file.row_bytes()).unwrap_or(USUAL_ROW_BYTES);
        Ok(Self { reading: Arc::new(reading), fields, files, row_bytes })
    }

    fn rows_in(&self, bytes: u64) -> u64 {
        (bytes as f64 / self.row_bytes).ceil() as u64
    }
}

fn merged_columns(
    files: &[&ListedFile],
    options: &ReadOptions,
    case: NameCase,
) -> Result<Vec<Field>> {
    if files.is_empty() {
        let message = "No file has the extension .avro. With the option ignoreExtension 'true', \
                       the others are read too.";
        return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
    }
    let each: Vec<_> = files.par_iter().map(|file| file.columns(options)).collect();
    let mut merged = Vec::new();
    for (file, columns) in files.iter().zip(each) {
        merge_columns(&mut merged, &columns?, &file.source, case)?;
    }
    Ok(merged)
}

/// As in Spark, all may be NULL: another file may lack any of them.
pub fn columns_of(schema: &Schema, options: &ReadOptions) -> Result<Vec<Field>> {
    require_record(schema)?;
    match schema.sql_type(options)?.with_nullable_fields() {
        DataType::Struct(fields) => Ok(fields.to_vec()),
        _ => Err(Error::internal("a record is not a struct")),
    }
}

fn require_record(schema: &Schema) -> Result<()> {
    if schema.is_record() {
        return Ok(());
    }
    let shown = firesteel_formats::excerpt(schema.text());
    let message = format!("The Avro schema {shown} is not a record, so it has no columns.");
    Err(Error::new("INVALID_SCHEMA.NON_STRUCT_TYPE", message))
}

/// The schema that the options hold or point to.
pub fn given_schema(options: &Options) -> Result<Option<Schema>> {
    if let Some(text) = options.get(SCHEMA_OPTION) {
        return Schema::parse(text).map(Some);
    }
    let Some(url) = options.get(SCHEMA_URL_OPTION) else { return Ok(None) };
    let settings = options.settings().cloned().unwrap_or_default();
    let bytes = FileSystem::new(options.given(), &settings).read(url)?.ok_or_else(|| {
        Error::new("PATH_NOT_FOUND", format!("There is no file with an Avro schema at {url}."))
    })?;
    let schema = Schema::parse(&encoding_rs::UTF_8.decode(&bytes).0);
    schema.map(Some).map_err(|cause| cause.noting(format_args!("It is in {url}.")))
}

fn is_in_hive_table(options: &Options) -> Result<bool> {
    Ok(options.flag(HIVE_COMPATIBLE_OPTION)?.unwrap_or(false))
}

impl FileSet for AvroFiles {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn statistics(&self) -> TableStatistics {
        let bytes = self.files.iter().flatten().map(|file| file.source.size).sum();
        let columns = vec![ColumnStatistics::default(); self.fields.len()];
        let rows = Some(self.rows_in(bytes));
        TableStatistics { rows, rows_guaranteed: false, columns, sample: None }
    }

    fn reads_parts(&self) -> bool {
        true
    }

    fn splits(&self, file: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        let Some(file) = &self.files[file] else { return Vec::new() };
        let size = file.source.size;
        let split = |start: u64| -> Box<dyn Split> {
            let end = size.min(start + SPLIT_BYTES);
            Box::new(RangeSplit {
                file: Arc::clone(file),
                range: start..end,
                rows: self.rows_in(end - start),
                reading: Arc::clone(&self.reading),
                scan: Arc::clone(scan),
            })
        };
        (0..size).step_by(SPLIT_BYTES as usize).map(split).collect()
    }
}

struct RangeSplit {
    file: Arc<ListedFile>,
    range: Range<u64>,
    rows: u64,
    reading: Arc<Reading>,
    scan: Arc<FileScan>,
}

impl Split for RangeSplit {
    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        self.batches()
    }
}

impl RangeSplit {
    fn batches(&self) -> Result<BatchIter<'static>> {
        let (source, header) = (&self.file.source, self.file.header()?);
        let Reading { fields, schema, options, calendars } = &*self.reading;
        let needed = |position: &usize| {
            let part = self.scan.parts.iter().find(|(at, _)| at == position);
            (*position, part.map_or(&fields[*position].data_type, |(_, part)| part).clone())
        };
        let columns = Vec::from_iter(self.scan.columns.iter().map(needed));
        let (written, rebase) = (&header.schema, calendars.of_file(header));
        let read = schema.as_ref().unwrap_or(written);
        let decoder = Decoder::of_columns(written, read, fields, &columns, options, rebase);
        let decoder = decoder.map_err(|cause| in_file(source, cause))?;
        read_batches(source, header, self.range.clone(), decoder)
    }
}
