//! What tasks publish: serialized records in buckets, in memory or on disk.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_functions::fresh_entropy;
use firesteel_types::{Error, Result};

use super::partitioner::hash_of;
use super::serializer::{Codec, PairCodec};
use super::task::{Allowance, Workspace};
use super::{Compact, Serializer};
use crate::spill_file::{Extent, SpillFile};
use crate::{MemoryPool, Reservation};

/// A chunk ends with the first record that reaches this length.
pub(super) const CHUNK_BYTES: usize = 32 << 10;

pub(super) struct Block {
    /// Ordered by bucket.
    chunks: Vec<Arc<Chunk>>,
    /// The same for the same records in the same order, however they are cut and stored.
    pub digest: u64,
    /// What a block has instead of records. It is for its own job alone.
    value: Option<Box<dyn Any + Send + Sync>>,
}

pub(super) struct Chunk {
    bucket: usize,
    place: Storage,
}

enum Storage {
    Memory { bytes: Arc<Vec<u8>>, _reservation: Reservation },
    Disk(Arc<Disk>, Extent),
}

/// A spill file that lasts as long as any chunk in it.
pub(super) struct Disk {
    file: SpillFile,
    counted: AtomicU64,
    total: Arc<AtomicU64>,
}

impl Disk {
    /// What is written is added to `total`.
    pub fn new(folders: &[PathBuf], total: &Arc<AtomicU64>) -> Arc<Self> {
        Arc::new(Self {
            file: SpillFile::new(folders),
            counted: 0.into(),
            total: Arc::clone(total),
        })
    }

    fn write(self: &Arc<Self>, bytes: &[u8]) -> Result<Storage> {
        let extent = self.file.write(bytes)?;
        let written = self.file.bytes_written();
        let new = written.saturating_sub(self.counted.fetch_max(written, Relaxed));
        self.total.fetch_add(new, Relaxed);
        Ok(Storage::Disk(Arc::clone(self), extent))
    }
}

impl Block {
    pub fn of_value(value: impl Any + Send + Sync) -> Self {
        Self { chunks: vec![], digest: fresh_entropy(), value: Some(Box::new(value)) }
    }

    pub fn value<T: Any>(&self) -> Result<&T> {
        let value = self.value.as_ref().and_then(|value| value.downcast_ref());
        value.ok_or_else(|| Error::internal("a block does not hold what its reader expects"))
    }

    pub fn is_in_memory(&self) -> bool {
        self.chunks.iter().all(|chunk| matches!(chunk.place, Storage::Memory { .. }))
    }

    pub fn is_damaged(&self) -> bool {
        let mut places = self.chunks.iter().map(|chunk| &chunk.place);
        places.any(|place| matches!(place, Storage::Disk(_, extent) if extent.is_damaged()))
    }

    pub fn bucket(&self, bucket: usize) -> &[Arc<Chunk>] {
        let start = |bucket| self.chunks.partition_point(|chunk| chunk.bucket < bucket);
        &self.chunks[start(bucket)..start(bucket + 1)]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// While half of the memory is free, since nothing can spill a block later.
    MemoryFirst,
    Disk,
}

pub(super) struct BlockWriter {
    /// For each bucket, the records that are not yet in a chunk and the checksum of the others.
    open: Vec<(Vec<u8>, u32)>,
    chunks: Vec<Arc<Chunk>>,
    allowance: Allowance,
    open_bytes: usize,
    most_open_bytes: usize,
    memory: Option<Arc<MemoryPool>>,
    disk: Arc<Disk>,
    record: Vec<u8>,
    pub bytes_written: u64,
}

impl BlockWriter {
    pub fn new(space: &Workspace, disk: &Arc<Disk>, buckets: usize, placement: Placement) -> Self {
        Self {
            open: vec![(Vec::new(), 0); buckets],
            chunks: vec![],
            allowance: Allowance::new(space),
            open_bytes: 0,
            most_open_bytes: 0,
            memory: (placement == Placement::MemoryFirst).then(|| Arc::clone(&space.memory)),
            disk: Arc::clone(disk),
            record: vec![],
            bytes_written: 0,
        }
    }

    pub fn write<K, V>(
        &mut self,
        bucket: usize,
        codec: &dyn PairCodec<K, V>,
        (key, value): &(K, V),
    ) -> Result<()> {
        codec.write(key, value, &mut self.record)?;
        self.add_record(bucket)
    }

    fn add_record(&mut self, bucket: usize) -> Result<()> {
        let open = &mut self.open[bucket].0;
        let before = open.len();
        Compact.serialize(&self.record.len(), open).map_err(Error::internal)?;
        open.extend_from_slice(&self.record);
        self.open_bytes += open.len() - before;
        if open.len() >= CHUNK_BYTES {
            self.seal(bucket)?;
        }
        let more = self.open_bytes.saturating_sub(self.most_open_bytes);
        self.most_open_bytes += more;
        // A growing buffer may be half empty.
        if !self.allowance.grow(2 * more)? {
            self.seal_all()?;
        }
        Ok(())
    }

    fn seal_all(&mut self) -> Result<()> {
        self.allowance.release();
        self.most_open_bytes = 0;
        (0..self.open.len()).try_for_each(|bucket| self.seal(bucket))
    }

    fn seal(&mut self, bucket: usize) -> Result<()> {
        let (open, checksum) = &mut self.open[bucket];
        let mut bytes = std::mem::take(open);
        if bytes.is_empty() {
            return Ok(());
        }
        let mut hasher = crc32fast::Hasher::new_with_initial(*checksum);
        hasher.update(&bytes);
        *checksum = hasher.finalize();
        self.open_bytes -= bytes.len();
        self.bytes_written += bytes.len() as u64;
        let has_room =
            |pool: &&Arc<MemoryPool>| pool.free() > pool.limit() / 2 + bytes.len() as u64;
        let memory = self.memory.as_ref().filter(has_room);
        let place = match memory.and_then(|pool| pool.reserve(bytes.len()).ok()) {
            Some(_reservation) => {
                bytes.shrink_to_fit();
                Storage::Memory { bytes: Arc::new(bytes), _reservation }
            }
            None => self.disk.write(&bytes)?,
        };
        self.chunks.push(Arc::new(Chunk { bucket, place }));
        Ok(())
    }

    pub fn finish(&mut self) -> Result<Block> {
        self.seal_all()?;
        let mut chunks = std::mem::take(&mut self.chunks);
        chunks.sort_by_key(|chunk| chunk.bucket);
        let checksums: Vec<u32> = self.open.iter().map(|(_, checksum)| *checksum).collect();
        Ok(Block { chunks, digest: hash_of(&(checksums, self.bytes_written)), value: None })
    }
}

/// The pairs in `chunks`, of which one is loaded at a time.
pub(super) fn read_pairs<K: 'static, V: 'static>(
    chunks: Vec<Arc<Chunk>>,
    codec: &Codec<K, V>,
) -> impl Iterator<Item = Result<(K, V)>> + use<K, V> {
    let mut cursor = Cursor { chunks: chunks.into_iter(), bytes: Arc::default(), position: 0 };
    let codec = Arc::clone(codec);
    std::iter::from_fn(move || Some(cursor.next_record().transpose()?.and_then(|r| codec.read(r))))
}

struct Cursor {
    chunks: std::vec::IntoIter<Arc<Chunk>>,
    bytes: Arc<Vec<u8>>,
    position: usize,
}

impl Cursor {
    fn next_record(&mut self) -> Result<Option<&[u8]>> {
        if self.position == self.bytes.len() {
            let Some(chunk) = self.chunks.next() else { return Ok(None) };
            self.bytes = match &chunk.place {
                Storage::Memory { bytes, .. } => Arc::clone(bytes),
                Storage::Disk(disk, at) => Arc::new(disk.file.read(at).map_err(Error::transient)?),
            };
            self.position = 0;
        }
        let framed = postcard::take_from_bytes(&self.bytes[self.position..]);
        let (record, rest): (&[u8], _) = framed.map_err(Error::internal)?;
        self.position = self.bytes.len() - rest.len();
        Ok(Some(record))
    }
}
