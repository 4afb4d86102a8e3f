//! Parquet's entry in the list of formats.

use std::sync::Arc;

use firesteel_types::settings::PARQUET_MERGE_SCHEMA;

use super::write::{ParquetOutput, with_shredding};
use super::{ParquetFiles, require_types};
use crate::format::{FileFormat, StoredColumns};

pub static FORMAT: FileFormat = FileFormat {
    name: "parquet",
    extensions: &["parquet"],
    options: &["mergeSchema datetimeRebaseMode int96RebaseMode truncateNanoseconds \
        parquet.compression"],
    columns: StoredColumns::InFooter { merge_schema: PARQUET_MERGE_SCHEMA },
    numbers_rows: true,
    open: |request| Ok(Arc::new(ParquetFiles::open(request)?)),
    require_storable: |request| require_types(request.fields),
    output: |request| with_shredding(ParquetOutput::new(request.fields, request.options)?, request),
};
