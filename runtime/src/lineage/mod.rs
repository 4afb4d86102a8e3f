//! Runs a graph of partitioned datasets, and recomputes from it what gets lost.
//!
//! [`Schedule`](schedule::Schedule) decides what may run, without threads or clocks, and the
//! [`Executor`] does that work on the caller's thread and the pool.

mod executor;
mod faults;
mod schedule;

use std::sync::Arc;

use firesteel_types::Result;

pub(crate) use executor::Executor;
pub(crate) use faults::FaultPolicy;

/// Datasets by number. Each partition of one may read every partition of its parents.
pub(crate) trait Lineage: Send + Sync + 'static {
    /// One partition's output.
    type Block: Send + Sync + 'static;
    /// The choices that are made once the inputs are known, and kept for every later attempt.
    type Tasks: Send + Sync + 'static;

    fn datasets(&self) -> usize;

    /// Each has a lower number than `dataset`.
    fn parents(&self, dataset: usize) -> &[usize];

    /// Also tells the number of partitions.
    fn finalize(
        &self,
        dataset: usize,
        inputs: &Inputs<Self::Block>,
    ) -> Result<(Self::Tasks, usize)>;

    /// Whether a task has found that it cannot read `block`.
    fn is_damaged(block: &Self::Block) -> bool;

    /// Must give an equivalent block each time.
    fn compute(
        &self,
        dataset: usize,
        tasks: &Self::Tasks,
        partition: usize,
        inputs: &Inputs<Self::Block>,
    ) -> Result<Self::Block>;
}

/// The blocks of a dataset's parents, by parent and then by partition.
pub(crate) type Inputs<Block> = [Arc<Block>];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counters {
    pub tasks: u64,
    pub retried_tasks: u64,
    pub recomputed_partitions: u64,
}
