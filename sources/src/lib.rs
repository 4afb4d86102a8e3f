//! The tables of firesteel: files in folders, and Arrow batches.

mod batches;
mod files;
mod merge;
mod options;
mod parquet;

use std::sync::Arc;

use firesteel_types::{Error, Field, Result, Settings, TableSource};

pub use batches::BatchTable;

use crate::files::{FileTable, Listing, OpenRequest, Partitions};
use crate::options::Options;
use crate::parquet::ParquetFiles;

/// Formats that Spark reads and firesteel does not.
const MISSING_FORMATS: [&str; 9] =
    ["csv", "json", "text", "orc", "avro", "xml", "jdbc", "binaryfile", "libsvm"];

/// Opens the file, folder or glob `path` as a table. With a `format`, it is read as Spark reads it;
/// without one, whatever `options` leave open is detected. A `schema` replaces that of the files.
pub fn open(
    format: Option<&str>,
    path: &str,
    options: &[(String, String)],
    schema: Option<&[Field]>,
    settings: &Settings,
) -> Result<Arc<dyn TableSource>> {
    let named = format.map(Format::named).transpose()?;
    let options = Options::new(options, settings);
    let listing = Listing::new(path, &options, named.is_none())?;
    let format = named.map_or_else(|| Format::detect(&listing), Ok)?;
    if listing.files().is_empty() && schema.is_none() {
        let message = format!("There is no file with data at {path}, so its columns are unknown.");
        return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
    }
    let partitions = Partitions::discover(&listing, schema, settings)?;
    let schema = schema.map(|fields| partitions.without(fields));
    let request = OpenRequest {
        files: listing.files(),
        schema: schema.as_deref(),
        options: &options,
        settings,
        detect: named.is_none(),
    };
    let files = match format {
        Format::Parquet => Box::new(ParquetFiles::open(&request)?),
    };
    Ok(Arc::new(FileTable::new(listing, partitions, files)?))
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Parquet,
}

impl Format {
    fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "parquet" => Ok(Self::Parquet),
            known if MISSING_FORMATS.contains(&known) => {
                Err(Error::not_implemented(format!("The data source {name}")))
            }
            _ => Err(Error::new(
                "DATA_SOURCE_NOT_FOUND",
                format!("There is no data source called {name}."),
            )),
        }
    }

    /// By the files' extensions. Parquet, as in Spark, where they have none that is known.
    fn detect(listing: &Listing) -> Result<Self> {
        for file in listing.files() {
            if let name @ ("csv" | "tsv" | "json" | "jsonl" | "ndjson") = file.extension().as_str()
            {
                let path = file.path.display();
                return Err(Error::not_implemented(format!("Reading {path} as {name}")));
            }
        }
        Ok(Self::Parquet)
    }
}
