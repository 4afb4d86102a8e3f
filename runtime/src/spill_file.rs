//! Where a query's state goes when memory runs short.

use std::fs::File;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use firesteel_types::settings::LOCAL_FOLDERS;
use firesteel_types::{Error, Result, Settings};

#[cfg(windows)]
use self::windows::FileExt;
use crate::MemoryPool;

/// What an operator has for state that may grow beyond memory.
#[derive(Clone, Debug)]
pub(crate) struct SpillSpace {
    pub file: Arc<SpillFile>,
    pub memory: Arc<MemoryPool>,
    /// The bytes of memory that it may plan on.
    pub budget: u64,
}

/// Those of `spark.local.dir`, or else the system's temporary folder.
pub(crate) fn spill_folders(settings: &Settings) -> Vec<PathBuf> {
    let listed = settings.get(LOCAL_FOLDERS).unwrap_or_default();
    let names = listed.split(',').map(str::trim).filter(|name| !name.is_empty());
    let folders = Vec::from_iter(names.map(PathBuf::from));
    if folders.is_empty() { vec![std::env::temp_dir()] } else { folders }
}

/// A file in each of some folders, which take turns. Threads read and write them at once.
#[derive(Debug)]
pub(crate) struct SpillFile {
    parts: Arc<Parts>,
    written: AtomicU64,
}

#[derive(Debug)]
struct Parts {
    all: Vec<Part>,
    turn: AtomicUsize,
}

/// Its file is made by the first write. That has no name, so only this process can reach it, and the
/// system frees it however the process ends.
#[derive(Debug)]
struct Part {
    folder: PathBuf,
    file: OnceLock<File>,
    len: AtomicU64,
}

impl Part {
    fn file(&self) -> io::Result<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        std::fs::create_dir_all(&self.folder)?;
        let file = tempfile::tempfile_in(&self.folder)?;
        Ok(self.file.get_or_init(|| file))
    }
}

/// Compressed bytes in a [`SpillFile`].
#[derive(Debug)]
pub(crate) struct Extent {
    part: usize,
    offset: u64,
    stored_len: usize,
    len: usize,
    checksum: u32,
    damaged: AtomicBool,
}

impl Extent {
    /// The bytes before compression.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn has_same_bytes_as(&self, other: &Self) -> bool {
        (self.len, self.stored_len, self.checksum) == (other.len, other.stored_len, other.checksum)
    }

    /// Whether a read has found that it is not what was written.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Relaxed)
    }
}

impl SpillFile {
    /// There must be a folder.
    pub fn new(folders: &[PathBuf]) -> Self {
        let part = |folder: &PathBuf| Part {
            folder: folder.clone(),
            file: OnceLock::new(),
            len: 0.into(),
        };
        let parts = Parts { all: folders.iter().map(part).collect(), turn: 0.into() };
        Self { parts: Arc::new(parts), written: 0.into() }
    }

    /// The same file, with a count of [its own](Self::own_bytes_written).
    pub fn handle(&self) -> Self {
        Self { parts: Arc::clone(&self.parts), written: 0.into() }
    }

    /// Through all handles.
    pub fn bytes_written(&self) -> u64 {
        self.parts.all.iter().map(|part| part.len.load(Relaxed)).sum()
    }

    pub fn own_bytes_written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Extent> {
        let stored = lz4_flex::compress(bytes);
        let checksum = crc32fast::hash(&stored);
        let turn = self.parts.turn.fetch_add(1, Relaxed) % self.parts.all.len();
        let part = &self.parts.all[turn];
        let offset = part.len.fetch_add(stored.len() as u64, Relaxed);
        self.written.fetch_add(stored.len() as u64, Relaxed);
        part.file().and_then(|file| file.write_all_at(&stored, offset)).map_err(|cause| {
            let message = format!(
                "The query needs more memory than its limit, and writing to {} fails: {cause}. \
                 Make room there, or set spark.local.dir to another folder.",
                part.folder.display()
            );
            Error::new("SPILL_FAILED", message)
        })?;
        Ok(Extent {
            part: turn,
            offset,
            stored_len: stored.len(),
            len: bytes.len(),
            checksum,
            damaged: false.into(),
        })
    }

    pub fn read(&self, extent: &Extent) -> Result<Vec<u8>> {
        let mut stored = vec![0; extent.stored_len];
        let part = &self.parts.all[extent.part];
        let read = part.file().and_then(|file| file.read_exact_at(&mut stored, extent.offset));
        let bytes = read.and_then(|()| {
            if crc32fast::hash(&stored) != extent.checksum {
                return Err(io::Error::other("its checksum is wrong"));
            }
            lz4_flex::decompress(&stored, extent.len).map_err(io::Error::other)
        });
        bytes.map_err(|cause| {
            extent.damaged.store(true, Relaxed);
            let message = format!(
                "A block that was spilled to {} is damaged: {cause}.",
                part.folder.display()
            );
            Error::new("SPILL_FAILED", message)
        })
    }

    #[cfg(test)]
    pub fn damage(&self, extent: &Extent) {
        self.parts.all[extent.part].file().unwrap().write_all_at(b"damage", extent.offset).unwrap();
    }
}

/// Reads and writes at an offset, under the names that Unix has for them.
#[cfg(windows)]
mod windows {
    use std::fs::File;
    use std::io;
    use std::os::windows::fs::FileExt as _;

    pub trait FileExt {
        fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()>;
        fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    }

    impl FileExt for File {
        fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
            repeat(bytes.len(), |done| self.seek_read(&mut bytes[done..], offset + done as u64))
        }

        fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
            repeat(bytes.len(), |done| self.seek_write(&bytes[done..], offset + done as u64))
        }
    }

    fn repeat(len: usize, mut transfer: impl FnMut(usize) -> io::Result<usize>) -> io::Result<()> {
        let mut done = 0;
        while done < len {
            match transfer(done)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                more => done += more,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_byte_is_noticed_and_the_folder_shows_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = SpillFile::new(&[folder.path().into()]);
        let [first, second] = [b"first", b"other"].map(|bytes| file.write(bytes).unwrap());
        file.damage(&second);
        assert_eq!(file.read(&first).unwrap(), b"first");
        assert_eq!(file.read(&second).unwrap_err().class(), "SPILL_FAILED");
        assert!(second.is_damaged() && !first.is_damaged());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    /// What decodes rows and columns trusts its bytes, so no damage may get that far.
    #[test]
    fn every_flipped_bit_and_every_truncation_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let file = SpillFile::new(&[folder.path().into()]);
        let bytes: Vec<u8> = (0..1000_u32).map(|n| (n * n % 61) as u8).collect();
        let (extent, stored) = (file.write(&bytes).unwrap(), lz4_flex::compress(&bytes));
        let read_as = |contents: &[u8]| {
            let only = file.parts.all[0].file().unwrap();
            only.set_len(0).and_then(|()| only.write_all_at(contents, 0)).unwrap();
            file.read(&extent).map_err(|error| error.class().to_owned())
        };
        for bit in 0..8 * stored.len() {
            let mut flipped = stored.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(read_as(&flipped).unwrap_err(), "SPILL_FAILED");
            assert_eq!(read_as(&stored[..bit / 8]).unwrap_err(), "SPILL_FAILED");
        }
        assert_eq!(read_as(&stored).unwrap(), bytes);
    }
}
