//! One run of a job, in this process or on a cluster.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use firesteel_plan::RunInputs;
use firesteel_types::{Batch, Error, Result};
use serde::{Deserialize, Serialize};

use super::cluster::ClusterResults;
use super::results::LocalRun;
use super::{PreparedJob, ResultPartitions, RunRecord};
use crate::lineage::Counters;

/// What becomes of the rows of the result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Destination {
    #[default]
    Caller,
    /// Each worker of a cluster keeps its rows, as shards of the cached table with this id. The run
    /// gives a receipt for each task, as a batch of one binary value.
    Cache(u64),
}

/// What a run has done so far.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct JobStats {
    pub compile_time: Duration,
    /// The pipelines that had to be compiled, because no code for them was at hand.
    pub compilations: u64,
    pub stages: u64,
    pub pipelines: u64,
    pub compiled_pipelines: u64,
    pub tasks: u64,
    pub retried_tasks: u64,
    pub recomputed_partitions: u64,
    pub scanned_rows: u64,
    pub shuffled_bytes: u64,
    pub spilled_bytes: u64,
    pub peak_memory_bytes: u64,
    /// During which at least two threads had work. It is not measured on a cluster.
    pub parallel_time: Duration,
}

impl JobStats {
    pub(crate) fn scheduled(self, counters: Counters) -> Self {
        let Counters { tasks, retried_tasks, recomputed_partitions, .. } = counters;
        Self { tasks, retried_tasks, recomputed_partitions, ..self }
    }

    /// Adds the counts of another run, and takes the higher peak.
    pub fn add(&mut self, other: &Self) {
        self.compile_time += other.compile_time;
        self.compilations += other.compilations;
        self.stages += other.stages;
        self.pipelines += other.pipelines;
        self.compiled_pipelines += other.compiled_pipelines;
        self.tasks += other.tasks;
        self.retried_tasks += other.retried_tasks;
        self.recomputed_partitions += other.recomputed_partitions;
        self.scanned_rows += other.scanned_rows;
        self.shuffled_bytes += other.shuffled_bytes;
        self.spilled_bytes += other.spilled_bytes;
        self.parallel_time += other.parallel_time;
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
    }
}

/// The batches of a job's result, computed as they are asked for. It ends after an error.
pub struct JobRun(Scheduler);

enum Scheduler {
    Here(LocalRun),
    Cluster(ClusterResults),
}

impl JobRun {
    pub(super) fn new(prepared: Arc<PreparedJob>, inputs: RunInputs, to: &Destination) -> Self {
        Self(match prepared.runtime.cluster.clone() {
            Some(cluster) => Scheduler::Cluster(ClusterResults::new(cluster, prepared, inputs, to)),
            None => Scheduler::Here(LocalRun::new(prepared, inputs)),
        })
    }

    pub fn stats(&self) -> JobStats {
        match &self.0 {
            Scheduler::Here(run) => run.stats(),
            Scheduler::Cluster(run) => run.stats(),
        }
    }

    /// A run has one if it counts rows or the recorder is on. No task ends while it is borrowed.
    pub fn record(&self) -> Option<impl Deref<Target = RunRecord>> {
        let run = match &self.0 {
            Scheduler::Here(local) => &local.run,
            Scheduler::Cluster(results) => results.run(),
        };
        run.record.as_ref().map(|record| record.lock())
    }

    /// Whether the next batch is there without running a task.
    pub fn has_batch_at_hand(&self) -> bool {
        match &self.0 {
            Scheduler::Here(run) => run.has_batch_at_hand(),
            Scheduler::Cluster(run) => run.has_batch_at_hand(),
        }
    }

    /// Runs all stages before those of the result.
    pub fn into_partitions(self) -> Result<ResultPartitions> {
        match self.0 {
            Scheduler::Here(run) => run.into_partitions(),
            Scheduler::Cluster(_) => Err(Error::cannot_travel("A closure over a query's rows")),
        }
    }
}

impl Iterator for JobRun {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        match &mut self.0 {
            Scheduler::Here(run) => run.next(),
            Scheduler::Cluster(run) => run.next(),
        }
    }
}
