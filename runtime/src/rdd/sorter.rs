//! Sorts pairs that may not fit in memory.

use std::cmp::Ordering;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_types::Result;
use itertools::Itertools;

use super::block::{Block, BlockWriter, CHUNK_BYTES, Disk, Placement, read_pairs};
use super::partitioner::hash_of;
use super::serializer::{Codec, weight};
use super::task::{Allowance, Records, Task};

/// A task cannot be cancelled while it sorts this many pairs.
const PAIRS_OF_A_PIECE: usize = 1 << 15;
const MOST_RUNS_OF_A_MERGE: usize = 128;

pub(super) type KeyOrdering<K> = Arc<dyn Fn(&K, &K) -> Ordering + Send + Sync>;

/// A pair with the hash of its key, or with 0 under a key ordering.
pub(super) type Ranked<K, V> = (u64, (K, V));

/// Pairs that compare equal keep their order.
pub(super) struct Sorter<K, V> {
    task: Rc<Task>,
    codec: Codec<K, V>,
    /// Without one, it sorts by hash, which is enough to bring equal keys together.
    ordering: Option<KeyOrdering<K>>,
    unsorted: Vec<Ranked<K, V>>,
    pieces: Vec<Vec<Ranked<K, V>>>,
    runs: Vec<Block>,
    allowance: Allowance,
    disk: Arc<Disk>,
    serialized: Vec<u8>,
}

impl<K: Hash + 'static, V: 'static> Sorter<K, V> {
    pub fn new(task: &Rc<Task>, codec: &Codec<K, V>, ordering: Option<&KeyOrdering<K>>) -> Self {
        Self {
            task: Rc::clone(task),
            codec: Arc::clone(codec),
            ordering: ordering.cloned(),
            unsorted: vec![],
            pieces: vec![],
            runs: vec![],
            allowance: Allowance::new(&task.workspace),
            disk: task.workspace.new_disk(),
            serialized: vec![],
        }
    }

    pub fn add(&mut self, pairs: impl Iterator<Item = (K, V)>) -> Result<()> {
        for pair in pairs {
            self.codec.write(&pair.0, &pair.1, &mut self.serialized)?;
            self.unsorted.push(ranked(pair, self.ordering.is_none()));
            if !self.allowance.grow(weight::<K, V>(self.serialized.len()))? {
                self.spill()?;
            } else if self.unsorted.len() == PAIRS_OF_A_PIECE {
                self.task.cancel.check()?;
                self.sort_piece();
            }
        }
        self.task.check()
    }

    pub fn spill(&mut self) -> Result<()> {
        let pieces = self.take_pieces();
        let run = self.write_run(pieces)?;
        self.runs.push(run);
        self.allowance.release();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Records<Ranked<K, V>>> {
        let inputs = if self.runs.is_empty() { self.take_pieces() } else { self.few_runs()? };
        let merged = self.merge(inputs);
        Ok(self.task.until_failure(self.allowance.held_by(merged).map(Ok)))
    }

    /// Merges runs until a chunk of each fits in memory.
    fn few_runs(&mut self) -> Result<Vec<Records<Ranked<K, V>>>> {
        self.spill()?;
        let most = (self.allowance.budget / CHUNK_BYTES / 2).clamp(4, MOST_RUNS_OF_A_MERGE);
        self.allowance.grow(most.min(self.runs.len()) * CHUNK_BYTES)?;
        while self.runs.len() > most {
            let runs = std::mem::take(&mut self.runs);
            self.disk = self.task.workspace.new_disk();
            let merged = runs.chunks(most).map(|runs| self.write_run(self.read_runs(runs)));
            self.runs = merged.collect::<Result<_>>()?;
        }
        Ok(self.read_runs(&self.runs))
    }

    fn sort_piece(&mut self) {
        let mut piece = std::mem::take(&mut self.unsorted);
        piece.sort_by(|a, b| compare(self.ordering.as_ref(), a, b));
        self.pieces.push(piece);
    }

    fn take_pieces(&mut self) -> Vec<Records<Ranked<K, V>>> {
        self.sort_piece();
        self.pieces.drain(..).map(|piece| Box::new(piece.into_iter()) as _).collect()
    }

    fn read_runs(&self, runs: &[Block]) -> Vec<Records<Ranked<K, V>>> {
        let by_hash = self.ordering.is_none();
        let read = |run: &Block| {
            let pairs = read_pairs(run.bucket(0).to_vec(), &self.codec);
            self.task.until_failure(pairs.map(move |pair| Ok(ranked(pair?, by_hash))))
        };
        runs.iter().map(read).collect()
    }

    fn write_run(&self, inputs: Vec<Records<Ranked<K, V>>>) -> Result<Block> {
        let mut writer = BlockWriter::new(&self.task.workspace, &self.disk, 1, Placement::Disk);
        for (_, pair) in self.merge(inputs) {
            self.task.cancel.check()?;
            writer.write(0, &*self.codec, &pair)?;
        }
        self.task.check().and_then(|()| writer.finish())
    }

    fn merge(&self, mut inputs: Vec<Records<Ranked<K, V>>>) -> Records<Ranked<K, V>> {
        if inputs.len() == 1 {
            return inputs.remove(0);
        }
        let ordering = self.ordering.clone();
        let numbered = (0_usize..).zip(inputs).map(|(at, pairs)| pairs.map(move |pair| (at, pair)));
        let merged =
            numbered.kmerge_by(move |a: &(usize, Ranked<K, V>), b: &(usize, Ranked<K, V>)| {
                compare(ordering.as_ref(), &a.1, &b.1).then(a.0.cmp(&b.0)).is_lt()
            });
        Box::new(merged.map(|(_, pair)| pair))
    }
}

pub(super) fn sorted<K: Hash + 'static, V: 'static>(
    task: &Rc<Task>,
    codec: &Codec<K, V>,
    ordering: Option<&KeyOrdering<K>>,
    pairs: Records<(K, V)>,
) -> Result<Records<Ranked<K, V>>> {
    let mut sorter = Sorter::new(task, codec, ordering);
    sorter.add(pairs)?;
    sorter.finish()
}

fn ranked<K: Hash, V>(pair: (K, V), by_hash: bool) -> Ranked<K, V> {
    (if by_hash { hash_of(&pair.0) } else { 0 }, pair)
}

fn compare<K, V>(by: Option<&KeyOrdering<K>>, a: &Ranked<K, V>, b: &Ranked<K, V>) -> Ordering {
    by.map_or_else(|| a.0.cmp(&b.0), |ordering| ordering(&a.1.0, &b.1.0))
}
