//! The caller's end of a run.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use firesteel_plan::RunInputs;
use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::{Batch, Result};

use super::PreparedJob;
use super::block::{Block, Piece};
use super::run::Run;
use crate::lineage::Executor;
use crate::sink::to_batches;

/// What a run has done so far.
#[derive(Clone, Copy, Debug, Default)]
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
}

/// The batches of a job's result, computed as they are asked for. It ends after an error.
pub struct JobRun {
    run: Arc<Run>,
    executor: Arc<Executor<Run>>,
    /// The position among the result's datasets, and the first partition not yet fetched.
    next: (usize, usize),
    fetched: VecDeque<Fetched>,
}

enum Fetched {
    Batch(Batch),
    /// A segment of the spilled rows at a position in a block.
    Segment(Arc<Block>, usize, usize),
}

impl JobRun {
    pub(super) fn new(prepared: Arc<PreparedJob>, inputs: RunInputs) -> Self {
        let (faults, threads) = (prepared.faults, Arc::clone(&prepared.runtime.threads));
        let run = Arc::new(Run::new(prepared, inputs));
        let executor = Executor::new(Arc::clone(&run), faults, threads);
        Self { run, executor, next: (0, 0), fetched: VecDeque::new() }
    }

    pub fn stats(&self) -> JobStats {
        let (ours, scheduled) = (&self.run.counters, self.executor.counters());
        JobStats {
            compile_time: Duration::from_nanos(ours.compile.nanoseconds.load(Relaxed)),
            compilations: ours.compile.compilations.load(Relaxed),
            stages: ours.stages.load(Relaxed),
            pipelines: ours.pipelines.load(Relaxed),
            compiled_pipelines: ours.compiled_pipelines.load(Relaxed),
            tasks: scheduled.tasks,
            retried_tasks: scheduled.retried_tasks,
            recomputed_partitions: scheduled.recomputed_partitions,
            scanned_rows: ours.scanned_rows.load(Relaxed),
            shuffled_bytes: ours.shuffled_bytes.load(Relaxed),
            spilled_bytes: self.run.spill_file.bytes_written(),
            peak_memory_bytes: self.run.memory.peak(),
        }
    }

    /// Runs the next few tasks of the result.
    fn fetch(&mut self, dataset: usize) -> Result<()> {
        let (position, first) = self.next;
        let wave = 4 * self.run.prepared.runtime.threads();
        let blocks = self.executor.fetch(dataset, first..first + wave)?;
        self.next = if blocks.len() < wave { (position + 1, 0) } else { (position, first + wave) };
        for block in &blocks {
            let is_result = |(_, (id, _)): &(usize, &(BufferId, Piece))| {
                *self.run.prepared.delivery(*id) == Delivery::Result
            };
            for (position, (_, piece)) in block.iter().enumerate().filter(is_result) {
                match piece {
                    Piece::Batches(batches) => self
                        .fetched
                        .extend(batches.lock().drain(..).map(|(batch, _)| Fetched::Batch(batch))),
                    Piece::Rows(rows) => self.fetched.extend(
                        rows.segments().map(|at| Fetched::Segment(Arc::clone(block), position, at)),
                    ),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            match (self.fetched.pop_front(), self.run.prepared.graph.results.get(self.next.0)) {
                (Some(Fetched::Batch(batch)), _) => return Ok(Some(batch)),
                (Some(Fetched::Segment(block, position, segment)), _) => {
                    if let Piece::Rows(rows) = &block[position].1 {
                        let batches = to_batches(&rows.load(segment, &self.run.memory)?)?;
                        batches
                            .into_iter()
                            .rev()
                            .for_each(|batch| self.fetched.push_front(Fetched::Batch(batch)));
                    }
                }
                (None, Some(dataset)) => self.fetch(*dataset)?,
                (None, None) => return Ok(None),
            }
        }
    }
}

impl Iterator for JobRun {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        let batch = self.next_batch().transpose();
        if let Some(Err(_)) = batch {
            self.run.stop.abandoned.cancel();
            (self.next.0, self.fetched) = (usize::MAX, VecDeque::new());
        }
        batch
    }
}
