//! The file that a query's state goes to when memory runs short.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use firesteel_types::{Error, Result};
use parking_lot::Mutex;

/// Made by the first write. It has no name, so only this process can reach it, and the system frees
/// it however the process ends.
#[derive(Debug)]
pub(crate) struct SpillFile {
    folder: PathBuf,
    file: Mutex<Option<File>>,
    written: AtomicU64,
}

/// Compressed bytes in a [`SpillFile`].
#[derive(Debug)]
pub(crate) struct Extent {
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

    pub fn stored_len(&self) -> usize {
        self.stored_len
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
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: Mutex::new(None), written: 0.into() }
    }

    pub fn bytes_written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<Extent> {
        let stored = lz4_flex::compress(bytes);
        let checksum = crc32fast::hash(&stored);
        let offset = self.written.fetch_add(stored.len() as u64, Relaxed);
        self.at(offset, |file| file.write_all(&stored)).map_err(|cause| {
            let message = format!(
                "The query needs more memory than its limit, and writing to {} fails: {cause}. \
                 Make room there, or set spark.local.dir to another folder.",
                self.folder.display()
            );
            Error::new("SPILL_FAILED", message)
        })?;
        Ok(Extent {
            offset,
            stored_len: stored.len(),
            len: bytes.len(),
            checksum,
            damaged: false.into(),
        })
    }

    pub fn read(&self, extent: &Extent) -> Result<Vec<u8>> {
        let mut stored = vec![0; extent.stored_len];
        let bytes = self.at(extent.offset, |file| file.read_exact(&mut stored)).and_then(|()| {
            if crc32fast::hash(&stored) != extent.checksum {
                return Err(io::Error::other("its checksum is wrong"));
            }
            lz4_flex::decompress(&stored, extent.len).map_err(io::Error::other)
        });
        bytes.map_err(|cause| {
            extent.damaged.store(true, Relaxed);
            let message = format!(
                "A block that was spilled to {} is damaged: {cause}.",
                self.folder.display()
            );
            Error::new("SPILL_FAILED", message)
        })
    }

    #[cfg(test)]
    pub fn damage(&self, extent: &Extent) {
        self.at(extent.offset, |file| file.write_all(b"damage")).unwrap();
    }

    fn at(&self, offset: u64, access: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut guard = self.file.lock();
        let file = match &mut *guard {
            Some(file) => file,
            none => {
                std::fs::create_dir_all(&self.folder)?;
                none.insert(tempfile::tempfile_in(&self.folder)?)
            }
        };
        file.seek(SeekFrom::Start(offset))?;
        access(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_byte_is_noticed_and_the_folder_shows_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = SpillFile::new(folder.path().into());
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
        let file = SpillFile::new(folder.path().into());
        let bytes: Vec<u8> = (0..1000_u32).map(|n| (n * n % 61) as u8).collect();
        let (extent, stored) = (file.write(&bytes).unwrap(), lz4_flex::compress(&bytes));
        let read_as = |contents: &[u8]| {
            file.at(0, |file| file.set_len(0).and_then(|()| file.write_all(contents))).unwrap();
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
