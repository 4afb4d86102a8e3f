//! The tables of firesteel: files in folders and buckets, the catalogs that describe them, tables in
//! databases, and batches in memory.

mod avro;
mod batches;
mod binary_file;
mod bucket;
pub mod catalog;
mod csv;
mod declared;
mod file_system;
mod files;
mod folder;
mod format;
mod hive_text;
#[cfg(feature = "jdbc")]
mod jdbc;
#[cfg(not(feature = "jdbc"))]
#[path = "jdbc/absent.rs"]
mod jdbc;
mod json;
mod known_options;
#[cfg(any(feature = "hive", feature = "mysql", feature = "postgres"))]
mod network;
mod orc;
mod parquet;
pub mod redact;
mod remote_split;
pub mod script;
mod text;
#[cfg(feature = "tls")]
mod tls;
pub mod waiting;
mod write;
mod xml;

use std::sync::Arc;

use firesteel_formats::temporal::julian;
use firesteel_formats::{merge, options};
use firesteel_syntax::{spark_json, type_text};
use firesteel_types::settings::CHARS_ARE_STRINGS;
use firesteel_types::{
    BatchOperator, Error, Field, OperatorRecipe, Overlong, Result, Settings, TableSource,
};

pub use batches::BatchTable;
pub use file_system::{FileStatus, FileSystem, Publication, missing_file};
pub use files::table_format_of;
pub use folder::Folder;
pub use format::{
    data_file_stem, is_file_format, is_readable_format, matches_columns_by_name, short_format_name,
};
pub use jdbc::DatabaseTable;
pub use json::JsonStrings;
pub use known_options::unknown_options;
pub use options::Options;
pub use remote_split::RemoteSplitReader;
#[cfg(feature = "tls")]
pub use tls::install_provider as install_tls_provider;
pub use write::{FileTransaction, Staged, Staging, require_layout, require_storable};

/// What the tables whose log names their files need, to read and write those files.
pub mod logged {
    pub use crate::bucket::{despite_cancelling, is_remote};
    pub use crate::declared::Declared;
    pub use crate::files::{
        FileScan, LoggedFile, LoggedFormat, SplitInFile, file_url, folder_name, metadata,
        partition_statistics,
    };
    pub use crate::parquet::{Annotations, FileSummary, LeafSummary};
    pub use crate::remote_split::{ForeignReader, foreign_split, runs};
    pub use crate::write::{LoggedWriter, end_of_run, sync_folders_above};
}

use crate::declared::Declared;
use crate::files::{
    FileTable, Ignored, ListedPartitions, Listing, OpenRequest, Opening, PartitionedTable,
    Partitions, Reading,
};
use crate::format::Format;
use crate::write::FileWriter;

/// With more partitioned files than this, opening all costs more than their statistics are worth.
const MAX_FILES_OPENED_EARLY: usize = 1000;

/// Opens files, folders and globs as one table. With a `format`, it is read as Spark reads it;
/// without one, whatever `options` leave open is detected. A `schema` replaces that of the files.
pub fn open(
    format: Option<&str>,
    paths: &[String],
    options: &[(String, String)],
    schema: Option<&[Field]>,
    settings: &Settings,
) -> Result<Arc<dyn TableSource>> {
    if let Some(declared) = schema.filter(|all| all.iter().any(|it| it.data_type.has_collations()))
    {
        let plain = declared.iter().map(|it| it.with_type(it.data_type.without_collations()));
        let source = open(format, paths, options, Some(&Vec::from_iter(plain)), settings)?;
        let statistics = source.statistics().clone();
        return Ok(Arc::new(
            Declared::new(source, declared, Overlong::Keep, statistics).under(settings),
        ));
    }
    let named = format.map(Format::named).transpose()?;
    let (given, options) = (options, Options::new(options, settings));
    let listing = Listing::new(paths, &options, named.is_none())?;
    let format = named.map_or_else(|| Format::detect(&listing), Ok)?;
    if listing.files().is_empty() && schema.is_none() && !format.has_fixed_columns() {
        let path = listing.path();
        let message = format!("There is no file with data at {path}, so its columns are unknown.");
        return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
    }
    let partitions = Partitions::discover(&listing, schema, &options, settings)?;
    let schema = schema.map(|fields| partitions.without(fields, settings.name_case()));
    let request = OpenRequest {
        files: listing.files(),
        schema: schema.as_deref(),
        options: &options,
        settings,
        detect: named.is_none(),
    };
    let padded = |table: Arc<dyn TableSource>| match settings.get(CHARS_ARE_STRINGS) {
        true => table,
        false => Declared::padded(table),
    };
    let has_many = !partitions.fields.is_empty() && listing.files().len() > MAX_FILES_OPENED_EARLY;
    if has_many && format.takes_first_schema(&request)? && Ignored::of(&options)?.is_nothing() {
        let first = format.open(&OpenRequest { files: &request.files[..1], ..request })?;
        let stored = partitions.without(first.fields(), settings.name_case());
        // An ORC file without rows may have no columns either.
        if !stored.is_empty() && stored.len() == first.fields().len() {
            let count = listing.files().len() as u64;
            let rows = first.statistics().rows.map(|rows| rows.saturating_mul(count));
            let path = listing.path().to_owned();
            let reading = Arc::new(Reading { format, options: given.to_vec() });
            let listed = ListedPartitions { listing, values: partitions.values.clone(), reading };
            let table = PartitionedTable::new(
                Arc::new(listed),
                (format, &path),
                &stored,
                partitions,
                rows,
                settings,
            );
            return Ok(padded(Arc::new(table)));
        }
    }
    let files = format.open(&request)?;
    let opening = Opening::new(format, given, &request, &*files);
    Ok(padded(Arc::new(FileTable::new(listing, partitions, files, opening)?)))
}

/// The writer or the script that has given `recipe` on another machine, if it is one of these.
pub fn operator(recipe: &OperatorRecipe) -> Result<Option<Arc<dyn BatchOperator>>> {
    Ok(match &*recipe.kind {
        FileWriter::KIND => Some(Arc::new(FileWriter::of_recipe(&recipe.state)?)),
        script::Script::KIND => Some(Arc::new(script::Script::of_recipe(&recipe.state)?)),
        #[cfg(feature = "jdbc")]
        jdbc::DatabaseWriter::KIND => {
            Some(Arc::new(jdbc::DatabaseWriter::of_recipe(&recipe.state)?))
        }
        _ => None,
    })
}

/// Whether the tables of `format` are in a database, and have no path.
pub fn is_database(format: &str) -> bool {
    short_format_name(format).eq_ignore_ascii_case("jdbc")
}

/// The partition columns that the folders below `path` name, from the outermost inward.
pub fn partition_columns(
    path: &str,
    options: &[(String, String)],
    settings: &Settings,
) -> Result<Vec<String>> {
    let options = Options::new(options, settings);
    let listing = Listing::new(&[path.to_owned()], &options, false)?;
    let fields = Partitions::discover(&listing, None, &options, settings)?.fields;
    Ok(fields.iter().map(|field| field.name.to_string()).collect())
}

/// For what this build of firesteel has been made without.
#[allow(dead_code, reason = "a build may have all features")]
fn missing_feature(what: &str, feature: &str) -> Error {
    let message = format!("{what} needs the Cargo feature `{feature}`, which this build lacks.");
    Error::new("NOT_IMPLEMENTED", message)
}
