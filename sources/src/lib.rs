//! The tables of firesteel: files in folders, which it also writes, and batches in memory.

mod batches;
mod csv;
mod files;
mod json;
mod known_options;
mod parquet;
mod text;
mod write;

use std::sync::Arc;

use firesteel_functions::formats::{merge, options};
use firesteel_types::{Error, Field, Result, Settings, TableSource};

pub use batches::BatchTable;
pub use files::local_path;
pub use json::JsonStrings;
pub use known_options::unknown_options;
pub use write::{Existing, WriteRequest, Writer};

use crate::csv::Csv;
use crate::files::{DataFile, FileSet, FileTable, Listing, OpenRequest, Partitions};
use crate::json::JsonFormat;
use crate::options::Options;
use crate::parquet::ParquetFiles;
use crate::text::{Lines, TextFile, TextFiles, TextFormat};

/// Formats that Spark reads and firesteel does not.
const MISSING_FORMATS: [&str; 6] = ["orc", "avro", "xml", "jdbc", "binaryfile", "libsvm"];

/// Opens files, folders and globs as one table. With a `format`, it is read as Spark reads it;
/// without one, whatever `options` leave open is detected. A `schema` replaces that of the files.
pub fn open(
    format: Option<&str>,
    paths: &[String],
    options: &[(String, String)],
    schema: Option<&[Field]>,
    settings: &Settings,
) -> Result<Arc<dyn TableSource>> {
    let named = format.map(Format::named).transpose()?;
    let options = Options::new(options, settings);
    let listing = Listing::new(paths, &options, named.is_none())?;
    let format = named.map_or_else(|| Format::detect(&listing), Ok)?;
    if listing.files().is_empty() && schema.is_none() {
        let path = listing.path();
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
    let files = format.open(&request)?;
    Ok(Arc::new(FileTable::new(listing, partitions, files)?))
}

/// The partition columns that the folders below `path` name, from the outermost inward.
pub fn partition_columns(path: &str, settings: &Settings) -> Result<Vec<String>> {
    let listing = Listing::new(&[path.to_owned()], &Options::new(&[], settings), false)?;
    let fields = Partitions::discover(&listing, None, settings)?.fields;
    Ok(fields.iter().map(|field| field.name.to_string()).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Parquet,
    Csv,
    Json,
    Text,
}

impl Format {
    fn named(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "parquet" => Ok(Self::Parquet),
            "csv" => Ok(Self::Csv),
            "json" => Ok(Self::Json),
            "text" => Ok(Self::Text),
            known if MISSING_FORMATS.contains(&known) => {
                Err(Error::not_implemented(format!("The data source {name}")))
            }
            _ => Err(Error::new(
                "DATA_SOURCE_NOT_FOUND",
                format!("There is no data source called {name}."),
            )),
        }
    }

    /// By the files' extensions, which must agree.
    fn detect(listing: &Listing) -> Result<Self> {
        let mut files = listing.files().iter();
        let format = files.next().map_or(Ok(Self::Parquet), Self::of_file)?;
        for file in files {
            if Self::of_file(file)? != format {
                let hint = "Choose the files of one format with a glob such as '*.csv'";
                return Err(file.damaged(format!("its format is not that of the others. {hint}")));
            }
        }
        Ok(format)
    }

    /// Parquet, which is Spark's default, unless the extension is that of another format.
    fn of_file(file: &DataFile) -> Result<Self> {
        match file.extension().as_str() {
            "csv" | "tsv" => Ok(Self::Csv),
            "json" | "jsonl" | "ndjson" => Ok(Self::Json),
            name @ ("orc" | "avro" | "xml") => Self::named(name),
            _ => Ok(Self::Parquet),
        }
    }

    fn open(self, request: &OpenRequest) -> Result<Arc<dyn FileSet>> {
        let files = match self {
            Self::Parquet => return Ok(Arc::new(ParquetFiles::open(request)?)),
            _ => TextFile::all(request)?,
        };
        let format: Arc<dyn TextFormat> = match self {
            Self::Csv => Arc::new(Csv::open(&files, request)?),
            Self::Json => Arc::new(JsonFormat::open(&files, request)?),
            _ => Arc::new(Lines::open(request)?),
        };
        Ok(Arc::new(TextFiles::new(files, format)))
    }
}
