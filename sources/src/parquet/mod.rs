//! Parquet files.

mod bounds;
mod calendar;
mod chunks;
mod decoders;
mod decompress;
mod estimates;
mod file;
mod flat;
mod format;
mod hybrid;
mod nanoseconds;
mod nested;
mod pages;
mod projection;
mod repair;
mod scan;
mod schema;
mod snappy;
mod strings;
mod unchecked_text;
mod values;
mod variant;
mod write;

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use firesteel_types::settings::PARQUET_MERGE_SCHEMA;
use firesteel_types::{Field, Result, Split, TableStatistics};
use rayon::prelude::*;

pub use self::estimates::of_sample as statistics_of_sample;
pub use self::file::{Footer, ParquetFile};
pub use self::format::FORMAT;
pub use self::nanoseconds::TRUNCATING_OPTION;
use self::scan::RowGroupSplit;
pub use self::schema::{MAX_DEPTH, fields_with_ids};
pub use self::write::{
    Annotations, FileSummary, HIVE_COMPATIBLE_OPTION, LeafSummary, ParquetOutput, require_types,
};
use crate::files::{FileScan, FileSet, OpenRequest, SplitInFile};

#[derive(Debug)]
pub struct ParquetFiles {
    fields: Vec<Field>,
    files: Vec<Arc<ParquetFile>>,
}

impl ParquetFiles {
    pub fn open(request: &OpenRequest) -> Result<Self> {
        let merges = request.merges_schemas(PARQUET_MERGE_SCHEMA)?;
        request.options.require_defaults(&[("parquet.column.index.access", "false")])?;
        let footers = request.files.par_iter().map(|file| Footer::read(file, request));
        let footers: Vec<_> = footers.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        let case = request.settings.name_case();
        let fields = match request.schema {
            Some(fields) => fields.to_vec(),
            None if merges => schema::merge(&footers, case)?,
            None => schema::merge(&footers[..1], case)?,
        };
        let files =
            footers.into_iter().map(|footer| Arc::new(ParquetFile::new(footer, &fields, case)));
        Ok(Self { files: files.collect(), fields })
    }
}

impl FileSet for ParquetFiles {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn statistics(&self) -> TableStatistics {
        estimates::of_sample(&self.files, &self.fields, 1.0)
    }

    fn reads_parts(&self) -> bool {
        true
    }

    fn skipped_splits_name(&self) -> Option<&'static str> {
        Some("row groups")
    }

    fn lacks(&self, file: usize, column: usize) -> bool {
        self.files[file].columns[column].place == file::Place::Missing
    }

    fn splits(&self, file: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        splits_of(&self.files[file], scan).into_iter().map(|it| it.split as _).collect()
    }
}

/// The row groups that the filter does not rule out.
pub fn splits_of(file: &Arc<ParquetFile>, scan: &Arc<FileScan>) -> Vec<SplitInFile> {
    let (mut splits, mut first_row) = (Vec::new(), 0);
    for group in 0..file.footer.metadata.num_row_groups() {
        let bounds = |column: usize| bounds::for_skipping(file.bounds(column, group));
        if file.rows_in(group) > 0 && scan.filter.may_pass(&bounds) {
            let split = RowGroupSplit { file: Arc::clone(file), group, scan: Arc::clone(scan) };
            splits.push(SplitInFile { first_row, split: Box::new(split) });
        }
        first_row += file.rows_in(group) as u64;
    }
    splits
}

/// Runs a step of the `parquet` crate, which panics on some damaged files. The error is the cause.
fn guarded<T, E: Display>(step: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(outcome) => outcome.map_err(|cause| cause.to_string()),
        Err(_) => Err("its contents are not valid Parquet".to_owned()),
    }
}
