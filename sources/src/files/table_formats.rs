//! Recognizes the folders of table formats whose log says which of their files still count.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use firesteel_types::{Error, Result};

use crate::bucket::Place;

struct TableFormat {
    name: &'static str,
    folder: &'static str,
    /// How the name of some file in that folder ends, if the folder's name alone is not telling.
    file_suffix: Option<&'static str>,
}

const TABLE_FORMATS: [TableFormat; 3] = [
    TableFormat { name: "Delta Lake", folder: "_delta_log", file_suffix: None },
    TableFormat { name: "Hudi", folder: ".hoodie", file_suffix: None },
    TableFormat { name: "Iceberg", folder: "metadata", file_suffix: Some(".metadata.json") },
];

impl TableFormat {
    fn refusal(&self, root: impl Display) -> Error {
        let name = self.name;
        Error::not_implemented(format!(
            "Using the {name} table {root}, whose files may hold deleted rows,"
        ))
    }
}

pub fn may_name_log(folder: &str) -> bool {
    TABLE_FORMATS.iter().any(|format| format.folder == folder)
}

pub fn refuse_table_format(root: &Path) -> Result<()> {
    let is_there = |format: &&TableFormat| {
        fs::read_dir(root.join(format.folder)).is_ok_and(|entries| {
            let mut names = entries.flatten().map(|entry| entry.file_name());
            format.file_suffix.is_none_or(|end| names.any(|at| at.to_string_lossy().ends_with(end)))
        })
    };
    TABLE_FORMATS.iter().find(is_there).map_or(Ok(()), |it| Err(it.refusal(root.display())))
}

/// Fails if the object at `place` is part of a log.
pub fn refuse_log_object(place: &Place) -> Result<()> {
    let (mut folder, file) = (place.parent(), place.name());
    while !folder.key.is_empty() {
        let is_log = |format: &&TableFormat| {
            format.folder == folder.name() && file.ends_with(format.file_suffix.unwrap_or_default())
        };
        if let Some(format) = TABLE_FORMATS.iter().find(is_log) {
            return Err(format.refusal(folder.parent()));
        }
        folder = folder.parent();
    }
    Ok(())
}

/// Goes by the first objects of each log that `root` might have, as far as they may be listed.
pub fn refuse_table_format_in_bucket(root: &Place) -> Result<()> {
    const ENOUGH: usize = 1000;
    let logs = TABLE_FORMATS.iter().map(|it| root.bucket.list(&root.key_of(it.folder), ENOUGH));
    let mut objects = logs.map_while(Result::ok).flatten();
    objects.try_for_each(|object| refuse_log_object(&root.with_key(&object.key)))
}
