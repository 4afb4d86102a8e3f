//! Data sources of firesteel.

mod batches;

use std::sync::Arc;

use firesteel_types::{Error, Field, Result, Settings, TableSource};

pub use batches::BatchTable;

/// Opens the file, folder or glob `path` as a table.
pub fn open(
    _format: Option<&str>,
    path: &str,
    _options: &[(String, String)],
    _schema: Option<&[Field]>,
    _settings: &Settings,
) -> Result<Arc<dyn TableSource>> {
    Err(Error::not_implemented(format!("Reading {path}")))
}
