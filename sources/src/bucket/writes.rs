//! Makes the objects of a write appear, and those that it replaces vanish, in one step.
//!
//! Each write keeps a record of objects that are not part of the data: first the new ones, while
//! they are uploaded, and then the old ones, while they are deleted. Replacing the record is the
//! commit. Before the record goes, `_SUCCESS` gets new bytes; so a reader that finds the records and
//! that object unchanged after listing a folder has seen no write in part.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use firesteel_types::{Error, Result};

use super::{Object, Place};
use crate::files::SUCCESS_FILE;

const RECORDS_FOLDER: &str = ".firesteel-writes";
/// The first line of a record. Each other line is a path in the written folder.
const UPLOADING: &str = "uploading";
const DELETING: &str = "deleting";
/// A write that has been uploading for this long was killed.
const LONGEST_UPLOAD: Duration = Duration::from_secs(7 * 24 * 3600);

/// What the writes to a folder had done at one moment.
pub struct Snapshot {
    folder: Place,
    state: State,
    records: Vec<Record>,
    excluded: HashSet<String>,
}

#[derive(PartialEq)]
struct State {
    records: Vec<Object>,
    success: Option<Object>,
}

struct Record {
    object: Object,
    is_committed: bool,
    keys: Vec<String>,
}

impl State {
    /// The records come first, since one goes only after `_SUCCESS` has changed.
    fn of(folder: &Place) -> Result<Self> {
        let mut records = folder.bucket.list(&folder.key_of(RECORDS_FOLDER), usize::MAX)?;
        records.retain(|record| record.size > 0);
        Ok(Self { records, success: folder.bucket.find(&folder.key_of(SUCCESS_FILE))? })
    }
}

impl Snapshot {
    pub fn of(folder: &Place) -> Result<Self> {
        let (state, mut records) = (State::of(folder)?, Vec::new());
        for object in &state.records {
            // One that has changed already makes this snapshot one that is not current.
            let Some(text) = folder.bucket.fetch(object, 0..object.size)()? else { continue };
            let text = String::from_utf8_lossy(&text);
            let mut lines = text.lines();
            let is_committed = lines.next() == Some(DELETING);
            let keys = lines.map(|path| folder.key_of(path)).collect();
            records.push(Record { object: object.clone(), is_committed, keys });
        }
        let excluded = records.iter().flat_map(|record| record.keys.clone()).collect();
        Ok(Self { folder: folder.clone(), state, records, excluded })
    }

    pub fn excludes(&self, key: &str) -> bool {
        self.excluded.contains(key)
    }

    pub fn is_current(&self) -> Result<bool> {
        Ok(self.records.len() == self.state.records.len() && State::of(&self.folder)? == self.state)
    }
}

struct Write<'a> {
    folder: &'a Place,
    id: &'a str,
    record: String,
}

impl<'a> Write<'a> {
    fn new(folder: &'a Place, id: &'a str) -> Self {
        Self { folder, id, record: folder.key_of(&format!("{RECORDS_FOLDER}/{id}")) }
    }

    fn note(&self, step: &str, keys: &[String]) -> Result<()> {
        let paths = keys.iter().filter_map(|key| self.folder.way_to(key));
        let lines = Vec::from_iter([step].into_iter().chain(paths));
        self.folder.bucket.put(&self.record, lines.join("\n").into_bytes())
    }

    /// Deletes `keys`, and then the record that hides them.
    fn clear(&self, record: &str, keys: &[String]) -> Result<()> {
        let Place { bucket, .. } = self.folder;
        bucket.delete(keys)?;
        let mark = format!("{} {record}\n", self.id);
        bucket.put(&self.folder.key_of(SUCCESS_FILE), mark.into_bytes())?;
        bucket.delete(&[record.to_owned()])
    }

    /// The keys of the data in the folders at these paths, as it is between two commits.
    fn data_in(&self, paths: &[PathBuf]) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let paths: HashSet<&Path> = paths.iter().map(PathBuf::as_path).collect();
        loop {
            let (snapshot, objects) = (Snapshot::of(self.folder)?, self.folder.list()?);
            let is_replaced = |key: &String| {
                let path = Path::new(self.folder.way_to(key).unwrap_or(SUCCESS_FILE));
                let is_ours = path.starts_with(RECORDS_FOLDER) || path == SUCCESS_FILE;
                !is_ours && path.ancestors().skip(1).any(|folder| paths.contains(folder))
            };
            // An empty object may stand for a folder.
            let keys = objects.into_iter().filter(|it| it.size > 0).map(|it| it.key);
            let keys = keys.filter(|key| is_replaced(key) && !snapshot.excludes(key)).collect();
            if snapshot.is_current()? {
                return Ok(keys);
            }
        }
    }

    /// What killed writers have left.
    fn clear_abandoned(&self, now: &Object) -> Result<()> {
        for Record { object, is_committed, keys } in Snapshot::of(self.folder)?.records {
            let age = now.modified.duration_since(object.modified).unwrap_or_default();
            if is_committed || age > LONGEST_UPLOAD {
                self.clear(&object.key, &keys)?;
            }
        }
        Ok(())
    }
}

/// Objects that a worker of a cluster has stored for a write, and that a record of their own hides.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Upload {
    record: String,
    keys: Vec<String>,
}

impl Upload {
    /// Of the `files` below the local folder `staged`.
    pub fn new(folder: &Place, id: &str, staged: &Path, files: &[PathBuf]) -> Result<Self> {
        let (write, keys) = (Write::new(folder, id), keys_of(folder, files));
        write.note(UPLOADING, &keys)?;
        folder.bucket.upload(files.iter().map(|it| staged.join(it)).zip(keys.clone()).collect())?;
        Ok(Self { record: write.record, keys })
    }

    pub fn has_files_in(&self, folder: &Place, path: &str) -> bool {
        let inside = folder.with_key(&folder.key_of(path));
        self.keys.iter().any(|key| inside.way_to(key).is_some())
    }

    /// For a write that has failed.
    pub fn discard(&self, folder: &Place) -> Result<()> {
        folder.bucket.delete(&self.keys)?;
        folder.bucket.delete(std::slice::from_ref(&self.record))
    }
}

fn keys_of(folder: &Place, files: &[PathBuf]) -> Vec<String> {
    files.iter().map(|file| folder.key_of(&file.to_string_lossy())).collect()
}

/// Adds the `files` below the local folder `staged`, and the `uploads`, to `folder`, in place of the
/// data at the paths `replaced`, of which the empty one is all.
pub fn commit(
    folder: &Place,
    id: &str,
    staged: &Path,
    files: &[PathBuf],
    uploads: &[Upload],
    replaced: &[PathBuf],
) -> Result<()> {
    let (write, mut new) = (Write::new(folder, id), keys_of(folder, files));
    new.extend(uploads.iter().flat_map(|upload| upload.keys.clone()));
    write.note(UPLOADING, &new)?;
    let prepare = || {
        // One record now hides all, so that one step can show all.
        if !uploads.is_empty() {
            folder.bucket.delete(&Vec::from_iter(uploads.iter().map(|it| it.record.clone())))?;
        }
        folder.bucket.upload(files.iter().map(|it| staged.join(it)).zip(new.clone()).collect())?;
        let old = write.data_in(replaced)?;
        let record = folder.bucket.find(&write.record)?.ok_or_else(|| {
            Error::new("TASK_WRITE_FAILED", format!("Another writer has cleared {folder}."))
        })?;
        Ok((old, record))
    };
    // The record stays, since an upload that was given up may still arrive.
    let (old, record) = prepare().inspect_err(|_: &Error| drop(folder.bucket.delete(&new)))?;
    write.note(DELETING, &old)?;
    // The outcome stands even if the rest fails: the record hides what is left.
    write.clear(&write.record, &old).and_then(|()| write.clear_abandoned(&record)).ok();
    Ok(())
}
