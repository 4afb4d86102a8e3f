//! The files in a folder that are not part of its data, because a write is moving or deleting them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Is there only while a write commits, or after one was killed at it.
pub const EXCLUSIONS_FILE: &str = "_firesteel_excluded";
/// Is absent while a write commits, and then has a new time.
pub const SUCCESS_FILE: &str = "_SUCCESS";

/// Paths relative to a folder. In the file, a zero byte ends each.
#[derive(Debug, Default, PartialEq)]
pub struct Exclusions(HashSet<Vec<u8>>);

impl Exclusions {
    pub fn of(folder: &Path) -> io::Result<Self> {
        match fs::read(folder.join(EXCLUSIONS_FILE)) {
            Ok(list) => {
                let paths = list.split(|byte| *byte == 0).filter(|path| !path.is_empty());
                Ok(Self(paths.map(<[u8]>::to_vec).collect()))
            }
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(Self::default())
            }
            Err(cause) => Err(cause),
        }
    }

    pub fn encode(files: &[PathBuf]) -> Vec<u8> {
        files.iter().flat_map(|file| [file.as_os_str().as_encoded_bytes(), &[0]].concat()).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, relative: &Path) -> bool {
        self.0.contains(relative.as_os_str().as_encoded_bytes())
    }
}

/// What the writes to some folders had done when each was first looked at. A listing that is made
/// while that stays the same has all or none of the files of each write.
#[derive(Default)]
pub struct Commits {
    folders: HashMap<PathBuf, CommitState>,
    has_exclusions: bool,
}

type CommitState = (Exclusions, Option<SystemTime>);

fn state_of(folder: &Path) -> io::Result<CommitState> {
    let exclusions = Exclusions::of(folder)?;
    Ok((exclusions, fs::metadata(folder.join(SUCCESS_FILE)).and_then(|it| it.modified()).ok()))
}

impl Commits {
    /// True if the folder is new here and shows signs of a write.
    pub fn watch(&mut self, folder: &Path) -> io::Result<bool> {
        if self.folders.contains_key(folder) {
            return Ok(false);
        }
        let state = state_of(folder)?;
        let is_written = state != CommitState::default();
        self.has_exclusions |= !state.0.is_empty();
        self.folders.insert(folder.to_owned(), state);
        Ok(is_written)
    }

    /// By the list of any watched folder above it.
    pub fn excludes(&self, path: &Path) -> bool {
        let lists_it = |folder: &Path| {
            let found = self.folders.get(folder).zip(path.strip_prefix(folder).ok());
            found.is_some_and(|((exclusions, _), relative)| exclusions.contains(relative))
        };
        self.has_exclusions && path.ancestors().any(lists_it)
    }

    /// Whether no write is deleting files.
    pub fn is_at_rest(&self) -> bool {
        !self.has_exclusions
    }

    pub fn are_unchanged(&self) -> bool {
        self.folders.iter().all(|(folder, old)| state_of(folder).is_ok_and(|new| new == *old))
    }
}
