//! The caller's end of a run on a cluster.

use std::collections::VecDeque;
use std::sync::Arc;

use firesteel_plan::RunInputs;
use firesteel_types::{Batch, Column, Datum, Repr, Result};

use super::cached::ShardLineage;
use super::driver::{ClusterRun, HeldBlock, RemoteBlock};
use super::members::Cluster;
use crate::job::run::Run;
use crate::lineage::{Executor, Helpers};
use crate::{Destination, JobStats, PreparedJob};

pub(in crate::job) struct ClusterResults {
    run: Arc<ClusterRun>,
    executor: Arc<Executor<ClusterRun>>,
    /// The position among the result's datasets, and the first partition not yet fetched.
    next: (usize, usize),
    fetched: VecDeque<Batch>,
}

impl ClusterResults {
    pub fn new(
        cluster: Arc<Cluster>,
        prepared: Arc<PreparedJob>,
        inputs: RunInputs,
        destination: &Destination,
    ) -> Self {
        Self::of(ClusterRun::new(cluster, prepared, inputs, destination.clone(), None))
    }

    fn of(run: ClusterRun) -> Self {
        let (faults, threads, run) =
            (run.run.prepared.faults, Arc::clone(&run.cluster.waiters), Arc::new(run));
        let executor = Executor::new(Arc::clone(&run), faults, threads, &run.run.inputs.cancel);
        Self { run, executor, next: (0, 0), fetched: VecDeque::new() }
    }

    /// Computes one share of the dataset of a result again, and what it needs.
    pub(super) fn repeat(
        cluster: Arc<Cluster>,
        prepared: Arc<PreparedJob>,
        inputs: RunInputs,
        destination: Destination,
        only: &ShardLineage,
    ) -> Result<Vec<Arc<RemoteBlock>>> {
        let run = ClusterRun::new(cluster, prepared, inputs, destination, Some(only.clone()));
        Self::of(run).executor.fetch(only.dataset, 0..1)
    }

    pub fn run(&self) -> &Run {
        &self.run.run
    }

    pub fn stats(&self) -> JobStats {
        let ours = self.run.stats();
        let scheduled = ours.scheduled(self.executor.counters());
        let retried_tasks = scheduled.retried_tasks + ours.retried_tasks;
        JobStats { recomputed_partitions: ours.recomputed_partitions, retried_tasks, ..scheduled }
    }

    pub fn has_batch_at_hand(&self) -> bool {
        !self.fetched.is_empty()
    }

    /// Runs the next few tasks of the result; or all, if they give only receipts.
    fn fetch(&mut self, dataset: usize) -> Result<()> {
        let (position, first) = self.next;
        let wave = match self.run.destination {
            Destination::Caller => self.run.cluster.waiters.threads(),
            _ => usize::MAX,
        };
        let blocks = self.executor.fetch(dataset, first..first + wave)?;
        self.next = if blocks.len() < wave { (position + 1, 0) } else { (position, first + wave) };
        for block in blocks {
            let RemoteBlock::Held(held @ HeldBlock { batches, receipt, .. }) = &*block else {
                continue;
            };
            self.fetched.extend(batches.lock().drain(..));
            self.fetched.extend(receipt.iter().map(|receipt| Batch {
                columns: vec![Column::repeat(Datum::Bytes(&receipt.0), Repr::Bytes, 1)],
                rows: 1,
            }));
            if let Destination::Cache(table) = self.run.destination {
                super::cached::note_shard(&self.run, table, dataset, held)?;
            }
        }
        Ok(())
    }
}

impl Iterator for ClusterResults {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let run = Arc::clone(&self.run);
        let results = &run.run.prepared.graph.results;
        let mut outcome = Ok(());
        while self.fetched.is_empty()
            && let Some(dataset) = results.get(self.next.0)
        {
            outcome = self.fetch(*dataset);
            if outcome.is_err() {
                (self.next.0, self.fetched) = (usize::MAX, VecDeque::new());
            }
        }
        if self.next.0 >= results.len() {
            run.end();
        }
        outcome.map(|()| self.fetched.pop_front()).transpose()
    }
}

impl Drop for ClusterResults {
    fn drop(&mut self) {
        self.run.end();
    }
}
