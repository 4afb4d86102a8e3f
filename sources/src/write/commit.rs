//! Moves finished files from a hidden folder to their place, in a way that a kill cannot tear.
//!
//! A target that does not exist yet appears by one rename. In one that does, the list of
//! [`Exclusions`] first names the new files, while they are moved in, and then the old ones, while
//! they are deleted; replacing that list is the commit. So whatever a killed writer has left on the
//! list is not part of the data, and the next writer deletes it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use firesteel_types::{Error, Result};
use rayon::prelude::*;
use tempfile::TempDir;

use super::output::cannot_write;
use crate::files::{EXCLUSIONS_FILE, Exclusions, SUCCESS_FILE, refuse_table_format};

const STAGING_PREFIX: &str = ".firesteel-staging-";

/// What a write does if its target exists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Fail,
    /// Writes nothing.
    Keep,
    Append,
    Replace,
    /// Replaces only the partitions that get rows.
    ReplacePartitions,
}

/// A hidden folder on the target's file system, which is deleted when this is dropped.
pub struct Staging {
    target: PathBuf,
    existing: Existing,
    id: String,
    scratch: TempDir,
    /// Tells other writers that the folder is not that of a killed one.
    _lock: Option<File>,
}

impl Staging {
    /// `None` if there is nothing to do.
    pub fn begin(target: PathBuf, existing: Existing) -> Result<Option<Self>> {
        if !is_wanted(&target, existing)? {
            return Ok(None);
        }
        let begin = || {
            let home = target.ancestors().find(|folder| folder.exists()).unwrap_or(&target);
            remove_abandoned_staging(home);
            let scratch = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(home)?;
            let name = scratch.path().file_name().unwrap_or_default().to_string_lossy();
            // The time comes first, so that files are listed in the order of their writes.
            let micros = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
            let id = format!("{micros:014x}-{}", &name[STAGING_PREFIX.len()..]);
            let _lock = lock(scratch.path());
            let staging = Self { target: target.clone(), existing, id, scratch, _lock };
            fs::create_dir(staging.folder()).map(|()| Some(staging))
        };
        begin().map_err(cannot_write(&target))
    }

    /// Makes the names of this write's files unlike all others.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Stands for the target until the commit.
    pub fn folder(&self) -> PathBuf {
        self.scratch.path().join("data")
    }

    pub fn commit(self) -> Result<()> {
        let failed = cannot_write(&self.target);
        // Another writer may make the target at any moment.
        let is_done = !self.target.exists() && self.become_target().map_err(&failed)?;
        if is_done || !is_wanted(&self.target, self.existing)? {
            return Ok(());
        }
        self.merge_into_target().map_err(failed)
    }

    fn become_target(&self) -> io::Result<bool> {
        File::create(self.folder().join(SUCCESS_FILE))?;
        self.target.parent().map_or(Ok(()), fs::create_dir_all)?;
        match fs::rename(self.folder(), &self.target) {
            Err(_) if self.target.exists() => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn merge_into_target(&self) -> io::Result<()> {
        let (staged, target) = (self.folder(), &self.target);
        let _one_writer_at_a_time = lock(target);
        // What a killed writer has left.
        delete_listed(target)?;
        let new = files_below(&staged)?;
        let old = self.replaced_by(&new)?;
        if !old.is_empty() {
            // A power cut may not take the new data when the old is gone.
            new.par_iter().try_for_each(|file| File::open(staged.join(file))?.sync_data())?;
        }
        self.exclude(&new)?;
        let had_succeeded = fs::remove_file(target.join(SUCCESS_FILE)).is_ok();
        let move_in = |file: &PathBuf| {
            let place = target.join(file);
            place.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::rename(staged.join(file), place)
        };
        let outcome = new.iter().try_for_each(move_in).and_then(|()| self.exclude(&old));
        // The outcome stands even if the rest fails: the list hides what is left.
        let tidy = || {
            delete_listed(target)?;
            if outcome.is_ok() || had_succeeded {
                File::create(target.join(SUCCESS_FILE))?.set_modified(SystemTime::now())?;
            }
            fs::remove_file(target.join(EXCLUSIONS_FILE))
        };
        tidy().ok();
        outcome
    }

    fn replaced_by(&self, new: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
        let mut old = Vec::new();
        match self.existing {
            Existing::Replace => old = files_below(&self.target)?,
            Existing::ReplacePartitions => {
                let partitions: HashSet<_> = new.iter().filter_map(|file| file.parent()).collect();
                for partition in partitions.into_iter().filter(|at| self.target.join(at).exists()) {
                    let files = files_below(&self.target.join(partition))?;
                    old.extend(files.iter().map(|file| partition.join(file)));
                }
            }
            _ => {}
        }
        Ok(old)
    }

    /// Replaces the target's list in one step.
    fn exclude(&self, files: &[PathBuf]) -> io::Result<()> {
        let draft = self.scratch.path().join(EXCLUSIONS_FILE);
        fs::write(&draft, Exclusions::encode(files))?;
        fs::rename(draft, self.target.join(EXCLUSIONS_FILE))
    }
}

/// Whether there is anything to do.
fn is_wanted(target: &Path, existing: Existing) -> Result<bool> {
    let refuse = |class, cause: &str| {
        Err(Error::new(class, format!("The path {} {cause}.", target.display())))
    };
    let holds_working_folder = || {
        let both = target.canonicalize().ok().zip(std::env::current_dir().ok());
        both.is_some_and(|(target, working)| working.starts_with(target))
    };
    match existing {
        _ if !target.exists() => {}
        Existing::Keep => return Ok(false),
        Existing::Fail => {
            return refuse("PATH_ALREADY_EXISTS", "exists. Choose the mode overwrite or append");
        }
        _ if !target.is_dir() => {
            return refuse("PATH_ALREADY_EXISTS", "is a file, and a write makes a folder");
        }
        Existing::Replace if holds_working_folder() => {
            let cause = "holds the working folder, and overwriting it would delete all that it has";
            return refuse("UNSUPPORTED_OVERWRITE.PATH", cause);
        }
        _ => {}
    }
    target.ancestors().try_for_each(refuse_table_format).map(|()| true)
}

/// `None` where folders cannot be locked.
fn lock(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|file| file.lock().is_ok())
}

/// A writer locks its folder before it puts anything into it.
fn remove_abandoned_staging(home: &Path) {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    for folder in entries.filter(is_staging).map(|entry| entry.path()) {
        let has_begun = fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some());
        if has_begun && File::open(&folder).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_dir_all(folder).ok();
        }
    }
}

fn is_staging(entry: &fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(STAGING_PREFIX.as_bytes())
}

/// All but the files of this protocol, relative to `root`. A link counts as a file.
fn files_below(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if !is_staging(&entry) && path != *SUCCESS_FILE && path != *EXCLUSIONS_FILE {
                if entry.file_type()?.is_dir() { &mut folders } else { &mut files }.push(path);
            }
        }
    }
    Ok(files)
}

/// Also deletes the folders that this empties. It goes by what is in `target`, so that no list can
/// reach outside.
fn delete_listed(target: &Path) -> io::Result<()> {
    let exclusions = Exclusions::of(target)?;
    if exclusions.is_empty() {
        return Ok(());
    }
    for file in files_below(target)?.iter().filter(|file| exclusions.contains(file)) {
        fs::remove_file(target.join(file))?;
        let folders = file.ancestors().skip(1).take_while(|at| !at.as_os_str().is_empty());
        folders.map(|folder| target.join(folder)).try_for_each(fs::remove_dir).ok();
    }
    Ok(())
}
