//! Reads ORC files.
//!
//! The crate `orc-rust` (0.9) would misread Spark's files: it heeds neither the footer's calendar
//! nor the attributes that mark intervals and `TIMESTAMP_NTZ`.

mod bytes;
mod chunks;
mod column;
mod conversion;
mod file;
mod format;
mod runs;
mod statistics;
mod write;

use std::iter;
use std::sync::Arc;

use firesteel_types::settings::{ORC_MERGE_SCHEMA, ORC_POSITIONAL_EVOLUTION};
use firesteel_types::{
    Batch, BatchIter, Bounds, Column, ColumnStatistics, Field, LazyBatches, NameCase, ReadBuffer,
    Result, Split, TableStatistics,
};
use jiff::tz::TimeZone;
use rayon::prelude::*;

use self::column::{ColumnReader, StripeStreams};
use self::file::OrcFile;
pub use self::format::FORMAT;
use crate::files::{
    ColumnMatch, DataFile, DetachableSplit, FileScan, FileSet, OpenRequest, SplitInFile,
    StoredNames, as_lazy, merge_columns,
};

const FIRST_BATCH_ROWS: u64 = 8;
const BATCH_ROWS: u64 = 4096;
const BATCH_BYTES: u64 = 4 << 20;

/// Options that would change what is read, with their defaults.
const REFUSED_OPTIONS: [(&str, &str); 3] = [
    ("orc.force.positional.evolution.level", "1"),
    ("orc.proleptic.gregorian.default", "false"),
    ("orc.skip.corrupt.data", "false"),
];

#[derive(Debug)]
pub struct OrcFiles {
    fields: Arc<[Field]>,
    files: Vec<Arc<MatchedFile>>,
    zone: TimeZone,
}

#[derive(Debug)]
struct MatchedFile {
    stored: OrcFile,
    /// One for each field of the table.
    matches: Vec<ColumnMatch>,
}

impl OrcFiles {
    pub fn open(request: &OpenRequest) -> Result<Self> {
        let options = request.options;
        options.require_defaults(&REFUSED_OPTIONS)?;
        let by_position =
            options.or_setting(ORC_POSITIONAL_EVOLUTION.key(), ORC_POSITIONAL_EVOLUTION)?;
        let files: Vec<_> =
            request.files.par_iter().map(|file| OrcFile::open(file, options.name_case())).collect();
        let files = files.into_iter().collect::<Result<Vec<_>>>()?;
        let fields = match request.schema {
            Some(fields) => fields.to_vec(),
            None if request.merges_schemas(ORC_MERGE_SCHEMA)? => merged_fields(&files, usize::MAX)?,
            None => merged_fields(&files, 1)?,
        };
        let matched = |file| Arc::new(MatchedFile::new(file, &fields, by_position));
        Ok(Self {
            files: files.into_iter().map(matched).collect(),
            fields: fields.into(),
            // As in Spark, the session's zone plays no part.
            zone: TimeZone::system(),
        })
    }

    /// One file of an Iceberg table, whose dates are all Gregorian. `choose` is given the file's
    /// fields with their ids, and answers with those to read.
    pub fn of_logged_file(
        source: &DataFile,
        choose: impl FnOnce(&[Field]) -> Vec<Field>,
    ) -> Result<Self> {
        let stored = OrcFile { is_julian: false, ..OrcFile::open(source, NameCase::Ignored)? };
        let fields = choose(&file::fields_with_ids(&stored.fields, &stored.columns));
        let names =
            StoredNames::new(stored.fields.iter().map(|field| &*field.name), stored.name_case);
        let matches = fields.iter().map(|field| names.find(&field.name)).collect();
        let files = vec![Arc::new(MatchedFile { stored, matches })];
        Ok(Self { fields: fields.into(), files, zone: TimeZone::system() })
    }

    /// The stripes that the filter does not rule out.
    pub fn splits_of(&self, file: usize, scan: &Arc<FileScan>) -> Vec<SplitInFile> {
        let (file, mut splits, mut first_row) = (&self.files[file], Vec::new(), 0);
        for stripe in 0..file.stored.stripes.len() {
            if scan.filter.may_pass(&|column| file.bounds(stripe, column, &self.fields[column])) {
                let split = Box::new(StripeSplit {
                    file: Arc::clone(file),
                    stripe,
                    fields: Arc::clone(&self.fields),
                    scan: Arc::clone(scan),
                    zone: self.zone.clone(),
                });
                splits.push(SplitInFile { first_row, split });
            }
            first_row += file.stored.stripes[stripe].rows;
        }
        splits
    }
}

/// The columns of the first `count` files that have any.
fn merged_fields(files: &[OrcFile], count: usize) -> Result<Vec<Field>> {
    let mut merged = Vec::new();
    for file in files.iter().filter(|file| !file.fields.is_empty()).take(count) {
        merge_columns(&mut merged, &file.fields, &file.source, file.name_case)?;
    }
    Ok(merged)
}

impl MatchedFile {
    fn new(stored: OrcFile, fields: &[Field], by_position: bool) -> Self {
        // Hive used to write `_col0`, `_col1` and so on in place of the names.
        let lacks_names = stored.fields.iter().all(|field| field.name.starts_with("_col"));
        let names =
            StoredNames::new(stored.fields.iter().map(|field| &*field.name), stored.name_case);
        let find = |(position, field): (usize, &Field)| match by_position || lacks_names {
            true if position < stored.fields.len() => ColumnMatch::At(position),
            true => ColumnMatch::Missing,
            false => names.find(&field.name),
        };
        let matches = fields.iter().enumerate().map(find).collect();
        Self { stored, matches }
    }

    /// Of the table's `field`, which is at `position`.
    fn bounds(&self, stripe: usize, position: usize, field: &Field) -> Bounds {
        let ColumnMatch::At(at) = self.matches[position] else { return Bounds::UNKNOWN };
        let (stored, wanted) = (&self.stored.fields[at].data_type, &field.data_type);
        let keeps_values = stored == wanted || (stored.is_integral() && wanted.is_integral());
        let bounds = self.stored.stripe_bounds.get(stripe).filter(|_| keeps_values);
        bounds.map_or(Bounds::UNKNOWN, |columns| columns[at].clone())
    }
}

impl FileSet for OrcFiles {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn statistics(&self) -> TableStatistics {
        let stripes = self.files.iter().flat_map(|file| &file.stored.stripes);
        let rows = stripes.fold(0, |sum: u64, stripe| sum.saturating_add(stripe.rows));
        let columns = vec![ColumnStatistics::default(); self.fields.len()];
        TableStatistics { rows: Some(rows), rows_guaranteed: true, columns, sample: None }
    }

    fn reads_parts(&self) -> bool {
        true
    }

    fn skipped_splits_name(&self) -> Option<&'static str> {
        Some("stripes")
    }

    fn lacks(&self, file: usize, column: usize) -> bool {
        self.files[file].matches[column] == ColumnMatch::Missing
    }

    fn splits(&self, file: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        self.splits_of(file, scan).into_iter().map(|it| it.split as _).collect()
    }
}

struct StripeSplit {
    file: Arc<MatchedFile>,
    stripe: usize,
    fields: Arc<[Field]>,
    scan: Arc<FileScan>,
    zone: TimeZone,
}

impl StripeSplit {
    /// For the table's column at `position`.
    fn reader(&self, streams: &StripeStreams, position: usize) -> Result<ColumnReader> {
        let (file, field) = (&self.file.stored, &self.fields[position]);
        let wanted = field.data_type.plain();
        let part = self.scan.parts.iter().find(|(at, _)| *at == position);
        let needed = part.map_or(&wanted, |(_, part)| part);
        match self.file.matches[position] {
            ColumnMatch::Missing => Ok(ColumnReader::of_nulls(&wanted)),
            ColumnMatch::Ambiguous => Err(file.source.ambiguous(&field.name)),
            ColumnMatch::At(at) => {
                streams.reader(&file.columns[at], &wanted, needed).map_err(|cause| {
                    let (stripe, name) = (self.stripe, &field.name);
                    file.source.damaged(format!("stripe {stripe}, column `{name}`: {cause}"))
                })
            }
        }
    }
}

impl Split for StripeSplit {
    fn rows(&self) -> u64 {
        self.file.stored.stripes[self.stripe].rows
    }

    fn bounds(&self, field: usize) -> Bounds {
        self.file.bounds(self.stripe, field, &self.fields[field])
    }

    fn read(&self) -> Result<BatchIter<'_>> {
        self.batches()
    }
}

impl DetachableSplit for StripeSplit {
    fn detached_batches(&self) -> Result<Box<dyn LazyBatches>> {
        self.batches().map(as_lazy)
    }
}

impl StripeSplit {
    fn batches(&self) -> Result<BatchIter<'static>> {
        let (file, number) = (&self.file.stored, self.stripe);
        let (source, stripe) = (file.source.clone(), &file.stripes[number]);
        let handle = Arc::new(source.open()?);
        let streams = StripeStreams::new(file, Arc::clone(&handle), stripe, &self.zone);
        source.require_unchanged(&handle)?;
        let streams =
            streams.map_err(|cause| source.damaged(format!("stripe {number}: {cause}")))?;
        let named = |at: &usize| Ok((self.fields[*at].name.clone(), self.reader(&streams, *at)?));
        let readers: Result<Vec<_>> = self.scan.columns.iter().map(named).collect();
        source.require_unchanged(&handle)?;
        let mut readers = readers?;

        // Nothing says how long the values are, so each batch tells how many rows the next may have.
        let (mut rows_left, mut batch_rows) = (stripe.rows, FIRST_BATCH_ROWS);
        let mut buffer = ReadBuffer::of(0);
        Ok(Box::new(iter::from_fn(move || {
            let rows = Some(rows_left.min(batch_rows) as usize).filter(|rows| *rows > 0)?;
            let columns = readers.iter_mut().map(|(name, reader)| {
                let place = |cause| format!("stripe {number}, column `{name}`: {cause}");
                reader.read(rows).map_err(|cause| source.damaged(place(cause)))
            });
            let columns: Result<Vec<Column>> = columns.collect();
            let columns = source.require_unchanged(&handle).and(columns);
            rows_left = if columns.is_ok() { rows_left - rows as u64 } else { 0 };
            let bytes: u64 = columns.iter().flatten().map(|it| it.byte_size() as u64).sum();
            batch_rows =
                (batch_rows * BATCH_BYTES / bytes.max(1)).clamp(1, BATCH_ROWS.min(8 * batch_rows));
            buffer.cover(2 * (bytes / rows as u64 * batch_rows).max(bytes));
            Some(columns.map(|columns| Batch { columns, rows }))
        })))
    }
}
