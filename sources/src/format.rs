//! The list of file formats, and what each tells the code that they share.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use firesteel_functions::Environment;
use firesteel_types::settings::Setting;
use firesteel_types::{Error, Field, Result};
use serde::{Deserialize, Serialize};

use crate::files::{DataFile, FileSet, Ignored, Listing, OpenRequest, with_defaults};
use crate::options::Options;
use crate::text::Codec;
use crate::write::Output;
use crate::{avro, binary_file, csv, hive_text, json, orc, parquet, text, xml};

/// The first is Spark's default.
static FORMATS: &[&FileFormat] = &[
    &parquet::FORMAT,
    &orc::FORMAT,
    &avro::FORMAT,
    &csv::FORMAT,
    &json::FORMAT,
    &xml::FORMAT,
    &text::FORMAT,
    &binary_file::FORMAT,
    &hive_text::FORMAT,
    &hive_text::open_csv::FORMAT,
    &hive_text::json_serde::FORMAT,
];

/// Formats of Spark that only a quoted path knows by the extension that is their name. One
/// that is not also in [`FORMATS`] is `NOT_IMPLEMENTED`.
const OTHER_SPARK_FORMATS: [&str; 2] = ["xml", "libsvm"];

/// The other names of sources. Those of Spark's own lack their start, `org.apache.spark.sql.`.
const LONG_NAMES: [(&str, &str); 9] = [
    ("xml", "execution.datasources.xml.XmlFileFormat com.databricks.spark.xml"),
    ("binaryfile", "execution.datasources.binaryfile.BinaryFileFormat"),
    ("avro", "avro.AvroFileFormat v2.avro.AvroDataSourceV2 com.databricks.spark.avro"),
    (
        "parquet",
        "parquet parquet.DefaultSource execution.datasources.parquet \
         execution.datasources.parquet.DefaultSource \
         execution.datasources.parquet.ParquetFileFormat \
         execution.datasources.v2.parquet.ParquetDataSourceV2",
    ),
    (
        "orc",
        "hive.orc hive.orc.DefaultSource hive.orc.OrcFileFormat execution.datasources.orc \
         execution.datasources.orc.DefaultSource execution.datasources.orc.OrcFileFormat \
         execution.datasources.v2.orc.OrcDataSourceV2",
    ),
    (
        "json",
        "json json.DefaultSource execution.datasources.json \
         execution.datasources.json.DefaultSource execution.datasources.json.JsonFileFormat \
         execution.datasources.v2.json.JsonDataSourceV2",
    ),
    (
        "csv",
        "execution.datasources.csv.CSVFileFormat execution.datasources.v2.csv.CSVDataSourceV2 \
         com.databricks.spark.csv",
    ),
    (
        "text",
        "execution.datasources.text.TextFileFormat execution.datasources.v2.text.TextDataSourceV2",
    ),
    (
        "jdbc",
        "jdbc jdbc.DefaultSource execution.datasources.jdbc \
         execution.datasources.jdbc.DefaultSource execution.datasources.jdbc.JdbcRelationProvider",
    ),
];

pub struct FileFormat {
    /// In lower case, as `USING` takes it.
    pub name: &'static str,
    /// By which a quoted path and `--dir` know its files.
    pub extensions: &'static [&'static str],
    /// Lists of the names of its own options, for reading and writing, with spaces between them.
    pub options: &'static [&'static str],
    pub columns: StoredColumns,
    /// Whether it heeds [`FileScan::numbers_rows`](crate::files::FileScan::numbers_rows).
    pub numbers_rows: bool,
    pub open: fn(&OpenRequest) -> Result<Arc<dyn FileSet>>,
    /// Fails unless a table of this format can have such columns.
    pub require_storable: fn(&OutputRequest) -> Result<()>,
    /// Encodes the files of one task.
    pub output: fn(&OutputRequest) -> Result<Box<dyn Output>>,
}

#[derive(Clone, Copy)]
pub struct OutputRequest<'a> {
    /// Without the partition columns.
    pub fields: &'a [Field],
    pub options: &'a Options<'a>,
    pub environment: &'a Environment,
    /// If the files are a table's: the options with which they must give back their rows.
    pub table_options: Option<Options<'a>>,
}

/// How a format's files tell their columns.
#[derive(Clone, Copy)]
pub enum StoredColumns {
    ByPosition,
    /// Each record names its own.
    ByName,
    /// Each file has a schema. With the setting, a table has the columns of all and not of the first.
    InFooter {
        merge_schema: Setting<bool>,
    },
    /// Like `InFooter`, but only the option `mergeSchema` takes in the columns of all files.
    InHeader,
    /// They are the format's own, whatever the files hold.
    Fixed,
}

/// One of the list, which travels by its name.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Format(&'static FileFormat);

impl Format {
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        FORMATS.iter().map(|format| Self(format))
    }

    pub fn named(name: &str) -> Result<Self> {
        let short = short_format_name(name);
        match Self::all().find(|format| format.name.eq_ignore_ascii_case(short)) {
            Some(format) => Ok(format),
            None if is_file_format(name) => {
                Err(Error::not_implemented(format!("The data source {name}")))
            }
            None => Err(Error::new(
                "DATA_SOURCE_NOT_FOUND",
                format!("There is no data source called {name}."),
            )),
        }
    }

    /// By the files' extensions, which must agree.
    pub fn detect(listing: &Listing) -> Result<Self> {
        let mut files = listing.files().iter();
        let format = files.next().map_or(Ok(Self(FORMATS[0])), Self::of_file)?;
        for file in files {
            if Self::of_file(file)? != format {
                let hint = "Choose the files of one format with a glob such as '*.csv'";
                return Err(file.damaged(format!("its format is not that of the others. {hint}")));
            }
        }
        Ok(format)
    }

    /// The default, unless the extension is that of another format.
    fn of_file(file: &DataFile) -> Result<Self> {
        let extension = file.extension();
        match Self::all().find(|format| format.extensions.contains(&extension.as_str())) {
            Some(format) => Ok(format),
            None if OTHER_SPARK_FORMATS.contains(&extension.as_str()) => Self::named(&extension),
            None => Ok(Self(FORMATS[0])),
        }
    }

    /// Or in any other way that each file has it apart from its rows.
    pub fn has_schema_in_footer(self) -> bool {
        !matches!(self.columns, StoredColumns::ByName | StoredColumns::ByPosition)
    }

    pub fn has_fixed_columns(self) -> bool {
        matches!(self.columns, StoredColumns::Fixed)
    }

    /// Whether the other files cannot change the schema that the first gives.
    pub fn takes_first_schema(self, request: &OpenRequest) -> Result<bool> {
        let merges = match self.columns {
            StoredColumns::InFooter { merge_schema } => request.merges_schemas(merge_schema)?,
            StoredColumns::InHeader => {
                request.options.flag("mergeSchema")?.unwrap_or(request.detect)
            }
            StoredColumns::Fixed => false,
            StoredColumns::ByName | StoredColumns::ByPosition => return Ok(false),
        };
        Ok(!merges || request.schema.is_some())
    }

    pub fn open(self, request: &OpenRequest) -> Result<Arc<dyn FileSet>> {
        let mut ignored = Ignored::of(request.options)?;
        // A reader of text finds the damage itself, and so tells it from a record that it refuses.
        ignored.damage &= self.has_schema_in_footer();
        let files = match ignored.is_nothing() {
            true => (self.0.open)(request),
            false => ignored.open(request, self.0.open),
        };
        with_defaults(files?, request.files.len(), request.options)
    }
}

impl Deref for Format {
    type Target = FileFormat;

    fn deref(&self) -> &FileFormat {
        self.0
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl From<Format> for String {
    fn from(format: Format) -> Self {
        format.name.to_owned()
    }
}

impl TryFrom<String> for Format {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

/// Whether firesteel or Spark has a format of files by this name.
pub fn is_file_format(name: &str) -> bool {
    let mut names = Format::all().map(|format| format.name).chain(OTHER_SPARK_FORMATS);
    names.any(|known| known.eq_ignore_ascii_case(short_format_name(name)))
}

/// The usual name of a source that Spark also knows by a class or a package, or else `name` itself.
pub fn short_format_name(name: &str) -> &str {
    let is_it = |long: &str| {
        long.eq_ignore_ascii_case(name.strip_prefix("org.apache.spark.sql.").unwrap_or(name))
    };
    let known =
        LONG_NAMES.iter().find(|(_, names)| name.contains('.') && names.split(' ').any(is_it));
    known.map_or(name, |(short, _)| short)
}

pub fn is_readable_format(name: &str) -> bool {
    Format::named(name).is_ok()
}

/// Whether this is a format of files that finds each column by its name, wherever a file has it.
pub fn matches_columns_by_name(format: &str) -> bool {
    Format::named(format).is_ok_and(|format| !matches!(format.columns, StoredColumns::ByPosition))
}

/// A file's name in lower case without its extensions, if those tell its format.
pub fn data_file_stem(name: &str) -> Option<&str> {
    let compressed = name.rsplit_once('.').filter(|(_, last)| Codec::of_extension(last).is_some());
    let (stem, extension) = compressed.map_or(name, |(plain, _)| plain).rsplit_once('.')?;
    Format::all().any(|format| format.extensions.contains(&extension)).then_some(stem)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use firesteel_types::wire;

    use super::*;

    #[test]
    fn a_stem_lacks_the_extensions_of_the_format_and_the_codec() {
        let stems = ["a.b.csv", "a.jsonl.bz2", "a.gz", "a.txt"].map(data_file_stem);
        assert_eq!(stems, [Some("a.b"), Some("a"), None, None]);
    }

    #[test]
    fn no_two_formats_share_a_name_or_an_extension_and_each_travels() {
        let (mut names, mut extensions) = (HashSet::new(), HashSet::new());
        for format in Format::all() {
            assert!(names.insert(format.name));
            assert!(format.extensions.iter().all(|extension| extensions.insert(*extension)));
            assert_eq!(wire::decode::<Format>(&wire::encode(&format).unwrap()).unwrap(), format);
        }
    }
}
