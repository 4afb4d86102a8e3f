//! What the driver and the workers say to each other.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use firesteel_functions::TaskIdentity;
use firesteel_plan::stages::BufferId;
use firesteel_types::wire::{self, Blob, SentError};
use firesteel_types::{Batch, CancelToken, Error, Result, Value};
use serde::{Deserialize, Serialize};

use super::description::FirstLevel;
use super::{Answer, Network, Reply};
use crate::job::places::NextPlace;
use crate::lineage::Measures;
use crate::state::{BloomSize, KeyRows};
use crate::{Destination, JobStats};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// A thread that waits for a reply checks this often whether it was cancelled.
pub(super) const CANCEL_POLL: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Is answered by a [`Report`].
    Compute(Box<Assignment>),
    /// Is answered by one [`Chunk`](super::exports::Chunk) of the transfer.
    Export { run: u64, transfer: Transfer, chunk: usize },
    /// Stops the assignment that is to give this block, and frees all that it has given.
    Stop { run: u64, block: u64 },
    /// Stops the run, or drops the cached table, that has this id.
    End(u64),
}

/// One machine's share of a stage.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Assignment {
    pub run: u64,
    /// The job itself, which is sent until the worker has answered once in this run.
    pub opening: Option<Opening>,
    pub new_workers: NewWorkers,
    /// The blocks and broadcasts of this run that the worker is to free.
    pub unneeded: Vec<u64>,
    pub stage: usize,
    pub identity: TaskIdentity,
    /// Into how many tasks the worker may divide it.
    pub most_tasks: u64,
    pub selection: Selection,
    /// Where its first split or its first stored row is among those of the whole stage.
    pub first_place: NextPlace,
    /// For a scan: its rows, and about how many the whole table has.
    pub scanned: Option<(Vec<Scanned>, u64)>,
    /// The stage's [`Holdings`], encoded once for all of its shares.
    pub holdings: Arc<Blob>,
    /// The id under which the worker keeps the output.
    pub block: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Opening {
    /// A [`SentJob`](super::description::SentJob).
    pub job: Blob,
    pub first_level: FirstLevel,
    pub parameters: Vec<Value>,
    pub started: i64,
    pub destination: Destination,
}

/// The names of the workers that have the numbers from `first_number` on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct NewWorkers {
    pub first_number: usize,
    pub names: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Scanned {
    Recipe(Blob),
    Shard { table: u64, id: u64 },
}

/// Which part of its stage's input a share has.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Selection {
    All,
    /// Some rows of a `range()`, a `VALUES` or a join table, by their positions.
    Range(Range<u64>),
    /// Some rows of an unpartitioned buffer, by their positions.
    Rows(Range<u64>),
    /// The sorted rows of one of the partitions that the `lasts` end, which are about so many.
    Keys {
        lasts: Arc<KeyRows>,
        partition: usize,
        rows: u64,
    },
    /// Some partitions of the stage's shuffles, which have about so many bytes together.
    Partitions {
        ranges: Vec<Range<u64>>,
        bytes: u64,
    },
    /// One partition of a join. Of the `divided` side it has only the rows from some of the stage's
    /// [`inputs`](HeldRows::input), and of the other side all.
    FrequentKey {
        partition: u64,
        divided: BufferId,
        inputs: Range<usize>,
    },
}

/// Where the inputs of a stage are.
#[derive(Serialize, Deserialize)]
pub(super) struct Holdings {
    /// By buffer, and then in the order in which they count as written.
    pub shuffles: Vec<HeldRows>,
    pub broadcasts: Vec<Broadcast>,
}

/// What one block has of one buffer.
#[derive(Serialize, Deserialize)]
pub(super) struct HeldRows {
    /// The number of a worker.
    pub holder: usize,
    pub block: u64,
    pub buffer: BufferId,
    /// The block's position among the inputs of the stage, which it keeps if it is computed again.
    pub input: usize,
    /// `None` for the marks of a join table.
    pub rows: Option<u64>,
}

/// A worker makes the join table, the key set or the scalar when it first meets the id.
#[derive(Serialize, Deserialize)]
pub(super) struct Broadcast {
    pub id: u64,
    pub buffer: BufferId,
    pub parts: Vec<HeldRows>,
}

impl Broadcast {
    pub fn rows(&self) -> u64 {
        self.parts.iter().filter_map(|part| part.rows).sum()
    }
}

/// All that one worker asks of another at one time.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Transfer {
    pub wants: Vec<Want>,
    /// The assignment that asks, by its block. `None` if all workers ask for the same.
    pub reader: Option<u64>,
}

/// Some of what one block has of one buffer.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Want {
    pub block: u64,
    pub buffer: BufferId,
    pub block_range: BlockRange,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum BlockRange {
    All,
    Partitions(Range<u64>),
    /// Rows by their positions in the block, or marks by those in their table.
    Rows(Range<u64>),
    /// The sorted rows of one of the partitions that these keys end.
    Keys(Arc<KeyRows>, usize),
    /// Only what a Bloom filter needs of the integers in one slot.
    KeyBits {
        slot: usize,
        size: BloomSize,
    },
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Report {
    pub written: Vec<Written>,
    /// The rows of the result, if they are for the caller.
    pub batches: Vec<Batch>,
    pub receipt: Option<Blob>,
    /// What this assignment took.
    pub measures: Measures,
    /// What all the worker's assignments in this run have taken.
    pub stats: JobStats,
}

/// What a block has of one buffer. Its size does not grow with the partitions or the tasks.
#[derive(Serialize, Deserialize)]
pub(super) struct Written {
    pub buffer: BufferId,
    /// `None` for the marks of a join table.
    pub rows: Option<u64>,
    /// In memory.
    pub bytes: u64,
    /// The largest partitions of a hash shuffle, with their rows. The others count as equal.
    pub largest: Vec<(u32, u64)>,
    /// Sampled keys of the sorted runs, from which the driver picks the bounds of partitions.
    pub samples: Vec<(KeyRows, usize)>,
}

#[derive(Serialize, Deserialize)]
enum Refusal {
    Error(SentError),
    Unreachable { worker: String, cause: String },
}

pub(super) enum Failure {
    Error(Error),
    /// It may be the worker that was asked, or one that it has asked in turn.
    Unreachable {
        worker: String,
        cause: String,
    },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A message is the sender's version, a line break, the content, and a checksum of all those.
pub(super) fn seal(content: &impl Serialize) -> Result<Vec<u8>> {
    let mut message = wire::append(content, format!("{VERSION}\n").into_bytes())?;
    message.extend(crc32fast::hash(&message).to_le_bytes());
    Ok(message)
}

pub(super) fn unseal<'a, T: Deserialize<'a>>(message: &'a [u8]) -> Result<T> {
    let sound = message
        .split_last_chunk()
        .filter(|(rest, checksum)| crc32fast::hash(rest) == u32::from_le_bytes(**checksum));
    let parts = sound.and_then(|(rest, _)| {
        rest.iter().position(|byte| *byte == b'\n').map(|at| (&rest[..at], &rest[at + 1..]))
    });
    match parts {
        Some((version, content)) if version == VERSION.as_bytes() => wire::decode(content),
        Some((version, _)) => {
            let message = format!(
                "The cluster has firesteel {} as well as {VERSION}. Install one version on all nodes.",
                String::from_utf8_lossy(version)
            );
            Err(Error::new("CLUSTER_VERSION_MISMATCH", message))
        }
        None => Err(Error::new("WORKER_LOST", "A message was damaged on its way.").transient()),
    }
}

/// What [`open_answer`] takes apart.
pub(super) fn answer<T: Serialize>(outcome: Result<T, Failure>) -> Vec<u8> {
    let outcome = outcome.map_err(|failure| match failure {
        Failure::Error(error) => Refusal::Error(error.into()),
        Failure::Unreachable { worker, cause } => Refusal::Unreachable { worker, cause },
    });
    seal(&outcome).unwrap_or_else(|error| answer::<()>(Err(error.into())))
}

/// A request that is on its way.
pub(super) struct Call {
    worker: String,
    reply: Box<dyn Reply>,
}

impl Call {
    pub fn start(network: &dyn Network, worker: &str, request: &Request) -> Result<Self> {
        Ok(Self { worker: worker.to_owned(), reply: network.send(worker, &seal(request)?) })
    }

    /// The answer, if it comes within `patience`.
    pub fn poll(&mut self, patience: Duration) -> Result<Option<Answer>, Failure> {
        let unreachable = |cause| Failure::Unreachable { worker: self.worker.clone(), cause };
        self.reply.wait(patience).map_err(unreachable)
    }

    pub fn wait(mut self, cancel: &CancelToken) -> Result<Answer, Failure> {
        loop {
            cancel.check()?;
            if let Some(answer) = self.poll(CANCEL_POLL)? {
                return Ok(answer);
            }
        }
    }
}

pub(super) fn open_answer<'a, T: Deserialize<'a>>(answer: &'a [u8]) -> Result<T, Failure> {
    unseal::<Result<T, Refusal>>(answer)?.map_err(|refusal| match refusal {
        Refusal::Error(error) => error.into_error().into(),
        Refusal::Unreachable { worker, cause } => Failure::Unreachable { worker, cause },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_and_a_changed_byte_are_refused() {
        let mut message = seal(&7_u64).unwrap();
        assert_eq!(unseal::<u64>(&message).unwrap(), 7);
        message[VERSION.len() + 1] ^= 1;
        assert!(unseal::<u64>(&message).unwrap_err().is_transient());

        let mut older = b"0.0.1\n\x07".to_vec();
        older.extend(crc32fast::hash(&older).to_le_bytes());
        let error = unseal::<u64>(&older).unwrap_err();
        assert_eq!(error.class(), "CLUSTER_VERSION_MISMATCH");
        assert!(error.message().contains("0.0.1"));
    }
}
