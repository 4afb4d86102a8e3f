//! The caller's end of a run in this process.

use std::collections::VecDeque;
use std::sync::Arc;

use firesteel_plan::RunInputs;
use firesteel_plan::stages::Delivery;
use firesteel_types::{Batch, Result};

use super::block::{Block, BlockEntry};
use super::run::Run;
use super::{JobStats, PreparedJob};
use crate::Reservation;
use crate::lineage::Executor;
use crate::sink::to_batches;

const FIRST_TASKS_OF_A_THREAD: usize = 2;
/// A task's result is held whole, so this bounds the memory of a stream.
const TASKS_AHEAD_OF_A_THREAD: usize = 3;

pub(super) struct LocalRun {
    pub run: Arc<Run>,
    executor: Arc<Executor<Run>>,
    /// The position among the result's datasets, and the first partition not yet fetched.
    next: (usize, usize),
    fetched: FetchedRows,
}

enum Fetched {
    /// It counts until it is read, unless its block still has it.
    Batch(Batch, Option<Reservation>),
    /// A segment of the spilled rows at a position in a block.
    Segment(Arc<Block>, usize, usize),
}

impl LocalRun {
    pub fn new(prepared: Arc<PreparedJob>, inputs: RunInputs) -> Self {
        let (faults, workers) = (prepared.faults, Arc::clone(&prepared.runtime.workers));
        let run = Arc::new(Run::scheduled(prepared, inputs));
        let executor = Executor::new(Arc::clone(&run), faults, workers, &run.inputs.cancel);
        Self { run, executor, next: (0, 0), fetched: FetchedRows::default() }
    }

    pub fn stats(&self) -> JobStats {
        self.run.stats().scheduled(self.executor.counters())
    }

    /// Takes the next partition of the result, while other threads work on those after it.
    fn fetch(&mut self, dataset: usize) -> Result<()> {
        let ((position, first), threads) = (self.next, self.run.prepared.runtime.threads());
        // The first few come together, so a small result that fails has handed out no rows, and can
        // be planned again.
        let due = if first == 0 { FIRST_TASKS_OF_A_THREAD * threads } else { 1 };
        self.prefetch(TASKS_AHEAD_OF_A_THREAD * threads)?;
        let blocks = self.executor.fetch(dataset, first..first + due)?;
        self.next = if blocks.len() < due { (position + 1, 0) } else { (position, first + due) };
        blocks.iter().for_each(|block| self.fetched.add(block, &self.run, Reading::Once));
        Ok(())
    }

    /// Wants the next `count` partitions, which may be of several datasets.
    fn prefetch(&self, mut count: usize) -> Result<()> {
        let (position, mut first) = self.next;
        for dataset in &self.run.prepared.graph.results[position..] {
            let known = self.executor.prefetch(*dataset, first..first + count)?;
            match known.and_then(|all| (first + count).checked_sub(all.max(first))) {
                Some(rest @ 1..) => (first, count) = (0, rest),
                _ => break,
            }
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            match (self.fetched.next(&self.run)?, self.run.prepared.graph.results.get(self.next.0))
            {
                (None, Some(dataset)) => self.fetch(*dataset)?,
                (batch, _) => return Ok(batch),
            }
        }
    }

    /// Whether the next batch is there without running a task.
    pub fn has_batch_at_hand(&self) -> bool {
        !self.fetched.0.is_empty()
    }

    /// Runs all stages before those of the result.
    pub fn into_partitions(self) -> Result<ResultPartitions> {
        let mut tasks = Vec::new();
        for dataset in &self.run.prepared.graph.results {
            tasks.extend((0..self.executor.pin(*dataset)?).map(|partition| (*dataset, partition)));
        }
        Ok(ResultPartitions { job: self, tasks })
    }
}

/// The partitions of a result, which threads may read in any order and more than once.
pub struct ResultPartitions {
    job: LocalRun,
    tasks: Vec<(usize, usize)>,
}

impl ResultPartitions {
    pub(crate) fn count(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn stats(&self) -> JobStats {
        self.job.stats()
    }

    pub(crate) fn read(&self, at: usize) -> Result<impl Iterator<Item = Result<Batch>> + use<>> {
        let ((dataset, partition), run) = (self.tasks[at], Arc::clone(&self.job.run));
        let mut fetched = FetchedRows::default();
        for block in self.job.executor.fetch(dataset, partition..partition + 1)? {
            fetched.add(&block, &run, Reading::Repeated);
        }
        Ok(std::iter::from_fn(move || fetched.next(&run).transpose()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// The batches are taken out of their block, which may be kept for its marks.
    Once,
    Repeated,
}

/// Takes the rows of the result out of `blocks`.
pub(super) fn take_result(blocks: &[Arc<Block>], run: &Run) -> impl Iterator<Item = Result<Batch>> {
    let mut fetched = FetchedRows::default();
    blocks.iter().for_each(|block| fetched.add(block, run, Reading::Once));
    std::iter::from_fn(move || fetched.next(run).transpose())
}

/// Rows of the result that are computed and not yet read.
#[derive(Default)]
struct FetchedRows(VecDeque<Fetched>);

impl FetchedRows {
    fn add(&mut self, block: &Arc<Block>, run: &Run, reading: Reading) {
        for (position, (buffer, entry)) in block.iter().enumerate() {
            match entry {
                _ if *run.prepared.delivery(*buffer) != Delivery::Result => {}
                BlockEntry::Batches(batches) => {
                    let mut batches = batches.lock();
                    if reading == Reading::Once {
                        let taken = batches.drain(..);
                        self.0.extend(taken.map(|(batch, held)| Fetched::Batch(batch, Some(held))));
                    }
                    self.0.extend(batches.iter().map(|(it, _)| Fetched::Batch(it.clone(), None)));
                }
                BlockEntry::Rows(rows) => self.0.extend(
                    rows.segments().map(|at| Fetched::Segment(Arc::clone(block), position, at)),
                ),
                _ => {}
            }
        }
    }

    fn next(&mut self, run: &Run) -> Result<Option<Batch>> {
        loop {
            match self.0.pop_front() {
                Some(Fetched::Batch(batch, _reservation)) => return Ok(Some(batch)),
                Some(Fetched::Segment(block, position, segment)) => {
                    if let BlockEntry::Rows(rows) = &block[position].1 {
                        let batches = to_batches(&rows.load(segment, &run.memory)?)?;
                        let batches = batches.into_iter().rev();
                        batches.for_each(|batch| self.0.push_front(Fetched::Batch(batch, None)));
                    }
                }
                None => return Ok(None),
            }
        }
    }
}

impl Drop for LocalRun {
    fn drop(&mut self) {
        let is_midway = self.next != (0, 0) && self.next.0 < self.run.prepared.graph.results.len();
        if is_midway {
            self.executor.abandon();
        }
    }
}

impl Iterator for LocalRun {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let batch = self.next_batch().transpose();
        if let Some(Err(_)) = batch {
            (self.next.0, self.fetched) = (usize::MAX, FetchedRows::default());
        }
        batch
    }
}
