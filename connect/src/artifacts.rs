//! The files that a client uploads: modules and data for its functions, and large local rows.

use std::fs;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use firesteel_types::wire::Blob;
use firesteel_types::{Error, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::protocol::{ArtifactChunk, ArtifactPayload, ArtifactSummary, invalid, required};

/// The first part of an artifact's name is one of these, and the second its file's.
const KINDS: [&str; 4] = ["archives", "cache", "files", "pyfiles"];
/// Those that Python's functions may use.
const KINDS_FOR_FUNCTIONS: [&str; 3] = ["archives", "files", "pyfiles"];
/// They travel to each worker of a cluster with each query that has a function.
const MOST_SENT_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct SentArtifact {
    name: String,
    content: Blob,
}

/// A folder that is made for the first of them, and removed when this is dropped.
#[derive(Debug)]
pub struct Artifacts {
    parent: PathBuf,
    folder: Mutex<Option<TempDir>>,
}

impl Artifacts {
    pub fn new(parent: PathBuf) -> Self {
        Self { parent, folder: Mutex::default() }
    }

    pub fn folder_if_made(&self) -> Option<PathBuf> {
        self.folder.lock().as_ref().map(|folder| folder.path().to_owned())
    }

    pub fn folder(&self) -> Result<PathBuf> {
        let mut folder = self.folder.lock();
        if folder.is_none() {
            let made = private_folder(&self.parent).map_err(failed)?;
            KINDS
                .iter()
                .try_for_each(|kind| fs::create_dir(made.path().join(kind)))
                .map_err(failed)?;
            *folder = Some(made);
        }
        Ok(folder.iter().map(TempDir::path).collect())
    }

    fn path(&self, name: &str) -> Result<PathBuf> {
        match Vec::from_iter(Path::new(name).components())[..] {
            [Component::Normal(kind), Component::Normal(_)]
                if KINDS.iter().any(|it| kind == *it) =>
            {
                Ok(self.folder()?.join(name))
            }
            [Component::Normal(kind), ..] if kind == "jars" || kind == "classes" => {
                Err(Error::not_implemented("Adding code for a JVM"))
            }
            [Component::Normal(kind), ..] if kind == "forward_to_fs" => {
                Err(Error::not_implemented("Copying a file to the server with copyFromLocalToFs"))
            }
            _ => {
                let message = format!(
                    "An artifact's name is one of {}, a slash and a file's name.",
                    KINDS.join(", ")
                );
                Err(Error::new("INVALID_ARTIFACT_PATH", message))
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).is_ok_and(|path| path.exists())
    }

    pub fn cached(&self, hash: &str) -> Result<Bytes> {
        let data = fs::read(self.path(&format!("cache/{hash}"))?);
        data.map(Bytes::from)
            .map_err(|cause| invalid(format!("its rows were not uploaded ({cause})")))
    }

    /// The names of those that have one of these `kinds`, with their paths.
    fn list(&self, kinds: &[&str]) -> Result<Vec<(String, PathBuf)>> {
        let (Some(folder), mut found) = (self.folder_if_made(), Vec::new()) else {
            return Ok(vec![]);
        };
        for kind in kinds {
            for entry in fs::read_dir(folder.join(kind)).map_err(failed)? {
                let entry = entry.map_err(failed)?;
                // A folder is an unpacked archive, which a worker makes again.
                if entry.path().is_file() {
                    found.push((format!("{kind}/{}", entry.file_name().display()), entry.path()));
                }
            }
        }
        Ok(found)
    }

    pub fn copy_to(&self, other: &Self) -> Result<()> {
        for (name, path) in self.list(&KINDS)? {
            fs::copy(path, other.path(&name)?).map_err(failed)?;
        }
        Ok(())
    }

    /// What functions need of them on another machine.
    pub fn to_send(&self) -> Result<Vec<SentArtifact>> {
        let (mut sent, mut bytes) = (Vec::new(), 0);
        for (name, path) in self.list(&KINDS_FOR_FUNCTIONS)? {
            bytes += fs::metadata(&path).map_err(failed)?.len();
            if bytes > MOST_SENT_BYTES {
                let message = format!(
                    "With {name}, the session's artifacts exceed the {} MiB that are sent to the \
                     workers of a cluster. Install large packages and data on the nodes.",
                    MOST_SENT_BYTES >> 20
                );
                return Err(Error::new("TASK_NOT_SERIALIZABLE", message));
            }
            sent.push(SentArtifact { name, content: Blob(fs::read(path).map_err(failed)?) });
        }
        Ok(sent)
    }

    /// Adds those that it lacks. An artifact never changes.
    pub fn receive(&self, sent: &[SentArtifact]) -> Result<()> {
        for SentArtifact { name, content } in sent.iter().filter(|it| !self.has(&it.name)) {
            let mut file = NamedTempFile::new_in(self.folder()?).map_err(failed)?;
            file.write_all(&content.0).map_err(failed)?;
            file.persist(self.path(name)?).map_err(|cause| failed(cause.error))?;
        }
        Ok(())
    }
}

/// One that only this user can read.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    fs::create_dir_all(parent)?;
    tempfile::Builder::new()
        .prefix("firesteel-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent)
}

pub fn failed(cause: io::Error) -> Error {
    Error::new("FAILED_WRITE_OUTPUT", format!("The session's files cannot be written: {cause}."))
}

/// One call's artifacts. Each appears whole or not at all.
pub struct Upload {
    artifacts: Arc<Artifacts>,
    open: Option<OpenArtifact>,
    summaries: Vec<ArtifactSummary>,
}

struct OpenArtifact {
    name: String,
    path: PathBuf,
    file: NamedTempFile,
    missing_bytes: i64,
}

impl Upload {
    pub fn new(artifacts: Arc<Artifacts>) -> Self {
        Self { artifacts, open: None, summaries: vec![] }
    }

    pub fn receive(&mut self, payload: ArtifactPayload) -> Result<()> {
        match payload {
            ArtifactPayload::Batch(batch) => batch.artifacts.into_iter().try_for_each(|artifact| {
                let chunk = required(artifact.data, "an artifact's data")?;
                self.begin(artifact.name, chunk.data.len() as i64)?;
                self.append(&chunk)
            }),
            ArtifactPayload::BeginChunk(first) => {
                self.begin(first.name, first.total_bytes)?;
                self.append(&*required(first.initial_chunk, "an artifact's data")?)
            }
            ArtifactPayload::Chunk(chunk) => self.append(&chunk),
        }
    }

    fn begin(&mut self, name: String, missing_bytes: i64) -> Result<()> {
        self.require_none_open()?;
        let path = self.artifacts.path(&name)?;
        let file = NamedTempFile::new_in(self.artifacts.folder()?).map_err(failed)?;
        self.open = Some(OpenArtifact { name, path, file, missing_bytes });
        Ok(())
    }

    fn append(&mut self, chunk: &ArtifactChunk) -> Result<()> {
        let mut open = self.open.take().ok_or_else(|| invalid("a chunk is of no artifact"))?;
        open.missing_bytes = open.missing_bytes.saturating_sub(chunk.data.len() as i64);
        if open.missing_bytes < 0 || i64::from(crc32fast::hash(&chunk.data)) != chunk.crc {
            return Err(invalid(format!("the artifact {} is damaged", open.name)));
        }
        open.file.write_all(&chunk.data).map_err(failed)?;
        if open.missing_bytes > 0 {
            self.open = Some(open);
            return Ok(());
        }
        // Workers keep the modules that they have imported, so another version would go unused.
        if let Err(taken) = open.file.persist_noclobber(&open.path) {
            let known = fs::read(&open.path).map_err(|_| failed(taken.error))?;
            if known != fs::read(taken.file.path()).map_err(failed)? {
                let message = format!("The session has another artifact {}.", open.name);
                return Err(Error::new("ARTIFACT_ALREADY_EXISTS", message));
            }
        }
        self.summaries.push(ArtifactSummary { name: open.name, is_crc_successful: true });
        Ok(())
    }

    fn require_none_open(&self) -> Result<()> {
        self.open
            .as_ref()
            .map_or(Ok(()), |it| Err(invalid(format!("the artifact {} is cut short", it.name))))
    }

    pub fn finish(self) -> Result<Vec<ArtifactSummary>> {
        self.require_none_open().map(|()| self.summaries)
    }
}
