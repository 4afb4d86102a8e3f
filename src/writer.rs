//! Saves a frame's rows as files.

use std::path::Path;
use std::time::Instant;

use firesteel_planner::Options;
use firesteel_sources::Existing;

use crate::commands::{FileTarget, write_files};
use crate::planning::guarded;
use crate::{DataFrame, Error, QueryStats, Result};

/// What a write does if its path exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveMode {
    /// Fails with `PATH_ALREADY_EXISTS`.
    #[default]
    ErrorIfExists,
    /// Adds files to those that are there.
    Append,
    /// Replaces all that is in the folder.
    Overwrite,
    /// Writes nothing.
    Ignore,
}

/// Spark's name for it.
impl AsRef<str> for SaveMode {
    fn as_ref(&self) -> &str {
        match self {
            Self::ErrorIfExists => "error",
            Self::Append => "append",
            Self::Overwrite => "overwrite",
            Self::Ignore => "ignore",
        }
    }
}

/// Says how to save a frame, as a folder of files that appears whole or not at all. Made by
/// [`DataFrame::write`].
///
/// ```
/// # let scratch = tempfile::tempdir().unwrap();
/// # let folder = scratch.path().join("numbers");
/// let session = firesteel::Session::new()?;
/// let numbers = session.sql("SELECT id, id % 2 AS odd FROM range(10)")?;
/// numbers.write().mode("overwrite").option("header", true).partition_by(["odd"]).csv(&folder)?;
/// assert!(folder.join("odd=1").is_dir() && folder.join("_SUCCESS").is_file());
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct DataFrameWriter {
    frame: DataFrame,
    format: String,
    mode: String,
    options: Options,
    partition_by: Vec<String>,
}

impl DataFrame {
    /// Begins to save the rows as files.
    pub fn write(&self) -> DataFrameWriter {
        let (format, mode) = ("parquet".to_owned(), SaveMode::default().as_ref().to_owned());
        DataFrameWriter { frame: self.clone(), format, mode, options: vec![], partition_by: vec![] }
    }
}

impl DataFrameWriter {
    /// `parquet`, which is the default, `csv`, `json` or `text`.
    pub fn format(self, name: impl Into<String>) -> Self {
        Self { format: name.into(), ..self }
    }

    /// A [`SaveMode`], or its name: `error`, `append`, `overwrite` or `ignore`.
    pub fn mode(self, mode: impl AsRef<str>) -> Self {
        Self { mode: mode.as_ref().to_owned(), ..self }
    }

    /// One of Spark's options, such as `header` or `compression`. An unknown one gets a
    /// [`Warning`](crate::Warning).
    pub fn option(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.options.push((name.into(), value.to_string()));
        self
    }

    /// Several options.
    pub fn options(
        self,
        options: impl IntoIterator<Item = (impl Into<String>, impl ToString)>,
    ) -> Self {
        options.into_iter().fold(self, |writer, (name, value)| writer.option(name, value))
    }

    /// Puts the rows into nested folders named `column=value`, whose files lack these columns.
    pub fn partition_by(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { partition_by: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Runs the query and writes its rows to the folder `path`.
    pub fn save(self, path: impl AsRef<Path>) -> Result<QueryStats> {
        let Self { frame, format, mode, options, partition_by } = &self;
        let path = path.as_ref().to_str().ok_or_else(|| {
            Error::new("INVALID_OPTIONS", format!("The path {:?} is not UTF-8.", path.as_ref()))
        })?;
        let target = FileTarget { format, path, options, existing: existing(mode)?, partition_by };
        guarded(frame.text(), || {
            let started = Instant::now();
            write_files(frame.scope(), frame.analysis()?, &target, &Ok, started)
        })
    }

    /// Saves as Parquet.
    pub fn parquet(self, path: impl AsRef<Path>) -> Result<QueryStats> {
        self.format("parquet").save(path)
    }

    /// Saves as CSV.
    pub fn csv(self, path: impl AsRef<Path>) -> Result<QueryStats> {
        self.format("csv").save(path)
    }

    /// Saves as JSON, with an object on each line.
    pub fn json(self, path: impl AsRef<Path>) -> Result<QueryStats> {
        self.format("json").save(path)
    }

    /// Saves the one column, which is a string, with a value on each line.
    pub fn text(self, path: impl AsRef<Path>) -> Result<QueryStats> {
        self.format("text").save(path)
    }
}

fn existing(mode: &str) -> Result<Existing> {
    match &*mode.to_ascii_lowercase() {
        "error" | "errorifexists" | "default" => Ok(Existing::Fail),
        "append" => Ok(Existing::Append),
        "overwrite" => Ok(Existing::Replace),
        "ignore" => Ok(Existing::Keep),
        _ => {
            let message = format!("The mode is error, append, overwrite or ignore, not '{mode}'.");
            Err(Error::new("INVALID_SAVE_MODE", message))
        }
    }
}
