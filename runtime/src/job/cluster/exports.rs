//! The encoded rows that a worker has ready for the others to collect.

use std::sync::Arc;

use firesteel_types::{Error, Result, wire};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::exchange::export;
use super::open_run::OpenRun;
use super::protocol::{Transfer, answer};
use crate::Reservation;
use crate::job::run::Run;
use crate::spill_file::Extent;

#[derive(Serialize, Deserialize)]
pub(super) struct Chunk<'a> {
    /// For an [`Importer`](super::exchange::Importer).
    #[serde(serialize_with = "wire::in_one_piece")]
    pub records: &'a [u8],
    pub is_last: bool,
}

/// By their encoded [`Transfer`]s.
#[derive(Default)]
pub(super) struct Exports(Mutex<FxHashMap<Vec<u8>, Arc<Export>>>);

struct Export {
    /// Those that it is made from.
    blocks: Vec<u64>,
    /// Empty until the rows are encoded. A chunk for one reader goes when it is collected.
    chunks: Mutex<Vec<Option<Arc<Parked>>>>,
}

enum Parked {
    Memory { records: Vec<u8>, _reservation: Option<Reservation> },
    Disk(Extent),
}

impl Parked {
    fn new(run: &Run, records: Vec<u8>) -> Result<Self> {
        let room = run.has_room_for_blocks().then(|| run.memory.reserve(records.len()).ok());
        Ok(match room.flatten() {
            Some(reservation) => Self::Memory { records, _reservation: Some(reservation) },
            None => Self::Disk(run.spill_file.write(&records)?),
        })
    }
}

impl Exports {
    /// The first request encodes all chunks. Those of a broadcast serve all workers.
    pub fn answer(&self, open: &OpenRun, transfer: &Transfer, chunk: usize) -> Result<Vec<u8>> {
        let (key, has_one_reader) = (wire::encode(transfer)?, transfer.reader.is_some());
        let new = || {
            let blocks = transfer.wants.iter().map(|want| want.block).collect();
            Arc::new(Export { blocks, chunks: Mutex::default() })
        };
        let known = Arc::clone(self.0.lock().entry(key.clone()).or_insert_with(new));
        let mut chunks = known.chunks.lock();
        if chunks.is_empty() {
            *chunks = encode(open, transfer)?;
        }
        let is_last = chunk + 1 == chunks.len();
        let parked = chunks.get_mut(chunk);
        let parked = parked.and_then(|it| if has_one_reader { it.take() } else { it.clone() });
        drop(chunks);
        if is_last && has_one_reader {
            self.0.lock().remove(&key);
        }
        let send = |records: &[u8]| answer(Ok(Chunk { records, is_last }));
        match &*parked.ok_or_else(|| Error::internal("a chunk is collected twice"))? {
            Parked::Memory { records, .. } => Ok(send(records)),
            Parked::Disk(extent) => Ok(send(&open.run.spill_file.read(extent)?)),
        }
    }

    /// Drops all that is made from one of the `blocks`.
    pub fn free(&self, blocks: &[u64]) {
        self.0.lock().retain(|_, export| !export.blocks.iter().any(|it| blocks.contains(it)));
    }
}

fn encode(open: &OpenRun, transfer: &Transfer) -> Result<Vec<Option<Arc<Parked>>>> {
    let (run, mut chunks) = (&open.run, Vec::new());
    export(run, &open.with_blocks(&transfer.wants)?, open.compresses, &mut |records| {
        let leaves_at_once = chunks.is_empty() && transfer.reader.is_some();
        chunks.push(Some(Arc::new(match leaves_at_once {
            true => Parked::Memory { records, _reservation: None },
            false => Parked::new(run, records)?,
        })));
        Ok(())
    })?;
    Ok(chunks)
}
