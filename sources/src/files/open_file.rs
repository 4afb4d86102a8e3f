//! The bytes of a file, on this machine or in a bucket.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::{Buf, Bytes};
use firesteel_types::Error;
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::DataFile;
use crate::bucket::{Object, Pending, Place, ReadAhead};

/// A stream asks for little at first, since its reader may want only one line.
const STREAM_STEPS: Range<u64> = 64 << 10..4 << 20;

/// What the [`Stretch`]es of all columns together fetch ahead, and the most for one.
const REMOTE_READ_AHEAD: u64 = 32 << 20;
const LARGEST_REMOTE_READ_AHEAD: u64 = 4 << 20;
/// A local read costs little, and what it gives should still be in the cache when it is decoded.
const LOCAL_READ_AHEAD: u64 = 16 << 10;

pub enum OpenFile {
    Local(File),
    Remote(Arc<RemoteFile>),
}

pub struct RemoteFile {
    pub(super) file: DataFile,
    pub(super) place: Place,
    pub(super) object: Object,
    /// The first one, which decoders would take for damage.
    pub(super) failure: OnceLock<Error>,
}

impl RemoteFile {
    fn fetch(self: &Arc<Self>, range: Range<u64>) -> Pending<Bytes> {
        let this = Arc::clone(self);
        if range.is_empty() {
            return Box::new(|| Ok(Bytes::new()));
        }
        if range.end > self.object.size {
            return Box::new(move || Err(this.file.damaged("it is cut short")));
        }
        let reply = self.place.bucket.fetch(&self.object, range);
        Box::new(move || {
            let bytes = reply().and_then(|bytes| bytes.ok_or_else(|| this.file.changed()));
            bytes.inspect_err(|cause| drop(this.failure.set(cause.clone())))
        })
    }

    fn read_ahead(self: &Arc<Self>, range: Range<u64>, steps: Range<u64>) -> ReadAhead {
        let this = Arc::clone(self);
        ReadAhead::new(Box::new(move |range| this.fetch(range)), range, steps)
    }
}

impl OpenFile {
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// The step for each of so many [`Stretch`]es that are read side by side.
    pub fn read_ahead_bytes(&self, stretches: usize) -> u64 {
        match self {
            Self::Local(_) => LOCAL_READ_AHEAD,
            Self::Remote(_) => {
                (REMOTE_READ_AHEAD / stretches.max(1) as u64).min(LARGEST_REMOTE_READ_AHEAD)
            }
        }
    }

    /// The streams of one local file share their position, so one is read at a time.
    pub fn stream(&self, range: Range<u64>) -> io::Result<Box<dyn Read>> {
        Ok(match self {
            Self::Local(file) => {
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(range.start))?;
                Box::new(file.take(range.end.saturating_sub(range.start)))
            }
            Self::Remote(file) => {
                let bytes = file.read_ahead(range.clone(), STREAM_STEPS);
                Box::new(RemoteStream { bytes, unread: range })
            }
        })
    }
}

struct RemoteStream {
    bytes: ReadAhead,
    unread: Range<u64>,
}

impl Read for RemoteStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Range { start, end } = self.unread;
        let length = end.saturating_sub(start).min(buffer.len() as u64) as usize;
        self.bytes
            .get(start, length)
            .map_err(io::Error::other)?
            .copy_to_slice(&mut buffer[..length]);
        self.unread.start += length as u64;
        Ok(length)
    }
}

impl Length for OpenFile {
    fn len(&self) -> u64 {
        match self {
            Self::Local(file) => file.len(),
            Self::Remote(file) => file.object.size,
        }
    }
}

impl ChunkReader for OpenFile {
    type T = io::BufReader<Box<dyn Read>>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(io::BufReader::new(self.stream(start..self.len())?))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match self {
            Self::Local(file) => {
                let (mut file, mut bytes) = (file, Vec::with_capacity(length));
                file.seek(SeekFrom::Start(start))?;
                match file.take(length as u64).read_to_end(&mut bytes)? == length {
                    true => Ok(bytes.into()),
                    false => Err(ParquetError::EOF("the file ends early".to_owned())),
                }
            }
            Self::Remote(file) => {
                file.fetch(start..start.saturating_add(length as u64))().map_err(external)
            }
        }
    }
}

fn external(cause: Error) -> ParquetError {
    ParquetError::External(cause.into())
}

/// A range of a file that is read in many small steps, and fetched in a few large ones.
pub struct Stretch(Mutex<Buffer>);

enum Buffer {
    /// With the latest read, and where that starts.
    OnDemand {
        file: Arc<OpenFile>,
        end: u64,
        step: u64,
        held: (u64, Bytes),
    },
    Ahead(ReadAhead),
}

impl Stretch {
    /// It reads up to `step` bytes ahead of what is asked for.
    pub fn new(file: &Arc<OpenFile>, range: Range<u64>, step: u64) -> Self {
        Self(Mutex::new(match &**file {
            OpenFile::Remote(remote) if step > 0 => {
                Buffer::Ahead(remote.read_ahead(range, step..step))
            }
            _ => Buffer::OnDemand {
                file: Arc::clone(file),
                end: range.end,
                step,
                held: <_>::default(),
            },
        }))
    }

    pub fn get(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        match &mut *self.0.lock() {
            Buffer::Ahead(bytes) => bytes.get(start, length).map_err(external),
            Buffer::OnDemand { file, end, step, held: (held_start, held) } => {
                if start < *held_start || start + length as u64 > *held_start + held.len() as u64 {
                    let ahead = end.saturating_sub(start).min(length as u64 + *step) as usize;
                    // What is held goes first, as it may be a huge page.
                    *held = Bytes::new();
                    (*held_start, *held) = (start, file.get_bytes(start, length.max(ahead))?);
                }
                Ok(held.slice((start - *held_start) as usize..).slice(..length))
            }
        }
    }
}
