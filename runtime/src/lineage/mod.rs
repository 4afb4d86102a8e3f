//! Runs a graph of partitioned datasets, and recomputes from it what gets lost.
//!
//! [`Schedule`](schedule::Schedule) decides what may run, without threads or clocks, and the
//! [`Executor`] does that work on the caller's thread and on [`Helpers`].

mod attempt;
mod dataset;
mod executor;
mod faults;
mod occupancy;
mod progress;
mod recovery;
mod schedule;
mod team;
#[cfg(test)]
mod tests;
mod waiters;
mod workers;

use std::ops::Range;
use std::sync::Arc;

use firesteel_types::Result;

pub(crate) use self::team::Team;
pub use attempt::Ending;
pub(crate) use attempt::{Attempt, Measures};
pub(crate) use executor::Executor;
pub(crate) use faults::FaultPolicy;
pub(crate) use occupancy::Occupancy;
pub(crate) use progress::ProgressMeter;
pub use progress::TaskCounts;
pub(crate) use waiters::Waiters;
pub(crate) use workers::{Helpers, Workers};

/// A job as its scheduler sees it: numbered datasets, each computed from those before it.
pub(crate) trait Lineage: Send + Sync + 'static {
    /// One partition's output.
    type Block: Send + Sync + 'static;
    /// The choices that are made once the inputs are known, and kept for every later attempt.
    type Tasks: Send + Sync + 'static;

    fn datasets(&self) -> usize;

    /// What `task_id` reads, all of it from datasets with lower numbers. A dataset's blocks are freed
    /// once the datasets that were finalized from them are done.
    fn needs(&self, task_id: TaskId) -> &[Need];

    /// Divides a dataset among tasks once its inputs are known, and tells how many there are.
    fn finalize(
        &self,
        dataset: usize,
        inputs: &Inputs<Self::Block>,
        attempt: &mut Attempt,
    ) -> Result<(Self::Tasks, usize)>;

    fn compute(
        &self,
        dataset: usize,
        tasks: &Self::Tasks,
        partition: usize,
        inputs: &Inputs<Self::Block>,
        attempt: &mut Attempt,
    ) -> Result<Self::Block>;

    /// Hears of each attempt on the thread that has made it, before anything follows from it.
    fn attempted(&self, _task_id: TaskId, _attempt: Attempt, _ending: Ending) {}

    fn progress(&self) -> Option<&ProgressMeter> {
        None
    }

    /// Whether a task has found that it cannot read `block`.
    fn is_damaged(block: &Self::Block) -> bool;

    /// Two attempts' blocks have the same digest only if one can stand in for the other.
    fn digest(&self, dataset: usize, block: &Self::Block) -> u64;

    /// If only the dataset's first rows are read: the rows of `block`, and that limit.
    fn rows_toward_limit(&self, _dataset: usize, _block: &Self::Block) -> Option<(u64, u64)> {
        None
    }

    /// Hears that no dataset needs `block` any more, and tells whether to keep it all the same. That
    /// saves computing it again if a block that was made from it is lost.
    fn keeps_unneeded(&self, _block: &Self::Block) -> bool {
        false
    }

    /// What earlier jobs have left of a dataset, which then needs no finalizing.
    fn restore(&self, _dataset: usize) -> Option<Restored<Self::Block, Self::Tasks>> {
        None
    }

    /// Offers a block to later jobs. If another job was quicker, its block counts instead.
    fn keep(&self, _dataset: usize, _partition: usize, new: Arc<Self::Block>) -> Arc<Self::Block> {
        new
    }

    /// Tells that later jobs must not get this partition's block.
    fn forget(&self, _dataset: usize, _partition: usize, _why: Loss) {}
}

/// Names the task that computes a partition, or with `None` the one that finalizes its dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TaskId {
    pub dataset: usize,
    pub partition: Option<usize>,
}

impl TaskId {
    pub fn finalizing(dataset: usize) -> Self {
        Self { dataset, partition: None }
    }

    pub fn task(dataset: usize, partition: usize) -> Self {
        Self { dataset, partition: Some(partition) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Need {
    /// Every block of a dataset, as a shuffle or a broadcast is read.
    All(usize),
    /// The block of one partition of a [restored](Lineage::restore) dataset.
    One(usize, usize),
}

impl Need {
    pub fn dataset(self) -> usize {
        let (Self::All(dataset) | Self::One(dataset, _)) = self;
        dataset
    }

    fn partitions(self) -> Range<usize> {
        match self {
            Self::All(_) => 0..usize::MAX,
            Self::One(_, partition) => partition..partition + 1,
        }
    }
}

/// The blocks that a task needs, by need and then by partition.
pub(crate) type Inputs<Block> = [Arc<Block>];

pub(crate) struct Restored<Block, Tasks> {
    pub tasks: Tasks,
    pub partitions: Vec<Kept<Block>>,
    /// Whether its inputs have changed since, so that no new block would fit in with the old.
    pub is_outdated: bool,
}

/// What is left of a partition. The digest outlasts the block.
pub(crate) struct Kept<Block> {
    pub block: Option<Arc<Block>>,
    pub digest: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    /// It is gone or damaged, and what was computed from it still holds.
    Vanished,
    /// It was computed from a block that has changed.
    Revoked,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counters {
    /// The datasets that have run a task.
    pub datasets: u64,
    pub tasks: u64,
    pub retried_tasks: u64,
    pub recomputed_partitions: u64,
}
