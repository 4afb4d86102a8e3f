//! The files that hold descriptions, each with the version of its format.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use firesteel_types::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::catalog::{Database, Function, Table};
use crate::files::durable::sync_folder;
use crate::redact::may_hold_secret;

/// The newest version. A description is written in the oldest one that can hold it.
const FORMAT_VERSION: u64 = 4;

pub trait Description: Serialize {
    fn format_version(&self) -> u64;
}

impl Description for Database {
    fn format_version(&self) -> u64 {
        1
    }
}

impl Description for Table {
    fn format_version(&self) -> u64 {
        self.oldest_format_version()
    }
}

impl Description for Function {
    fn format_version(&self) -> u64 {
        if self.collation.is_some() { 4 } else { 3 }
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest<T> {
    format_version: u64,
    description: T,
}

pub fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let message = format!("Cannot use {} in the warehouse: {cause}.", path.display());
        Error::new("WAREHOUSE_ERROR", message)
    }
}

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    let message = format!("The description {} is damaged: {cause}.", path.display());
    Error::new("WAREHOUSE_ERROR", message)
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        outcome => outcome.map(Some).map_err(failed(path)),
    }
}

pub fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format_version: u64,
    }
    // The parser's message may quote a value.
    let unfit = |cause: serde_json::Error| match may_hold_secret(&String::from_utf8_lossy(bytes)) {
        true => damaged(path, format!("see line {}, column {}", cause.line(), cause.column())),
        false => damaged(path, cause),
    };
    match serde_json::from_slice::<Version>(bytes).map_err(unfit)?.format_version {
        1..=FORMAT_VERSION => {
            Ok(serde_json::from_slice::<Manifest<T>>(bytes).map_err(unfit)?.description)
        }
        0 => Err(damaged(path, "there is no format version 0")),
        newer => {
            let message = format!(
                "{} has format version {newer}, and this release of firesteel reads up to version \
                 {FORMAT_VERSION}. Use a newer release.",
                path.display()
            );
            Err(Error::new("UNSUPPORTED_WAREHOUSE_VERSION", message))
        }
    }
}

/// Replaces the file in one step. One that `is_private` can be read by its owner alone.
pub fn write(path: &Path, description: &impl Description, is_private: bool) -> Result<()> {
    let manifest = Manifest { format_version: description.format_version(), description };
    let mut text = serde_json::to_vec_pretty(&manifest).map_err(Error::internal)?;
    text.push(b'\n');
    // One writer has the turn, so one name does for all drafts.
    let draft = path.with_file_name(".firesteel-draft");
    let replace = || {
        let folder = path.parent().unwrap_or(path);
        if !folder.exists() {
            fs::create_dir_all(folder)?;
            folder.parent().map_or(Ok(()), sync_folder)?;
        }
        fs::remove_file(&draft).ok();
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if is_private { 0o600 } else { 0o666 },
        );
        let mut file = options.write(true).create_new(true).open(&draft)?;
        file.write_all(&text)?;
        file.sync_data()?;
        fs::rename(&draft, path)?;
        sync_folder(folder)
    };
    replace().map_err(failed(path))
}
