//! What each stage and each buffer of a job costs one real worker with one thread.

use std::time::{Duration, Instant};

use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::{CancelToken, Result, wire};
use rustc_hash::FxHashMap;

use crate::job::cluster::Worker;
use crate::job::cluster::exchange::{Importer, export, partitions_of};
use crate::job::cluster::fetch::Fetch;
use crate::job::cluster::open_run::OpenRun;
use crate::job::cluster::protocol::{
    Assignment, BlockRange, Failure, Holdings, Report, Request, Want, Written, answer, unseal,
};
use crate::state::KeyRows;

/// So many partitions make the costliest second level.
const SECOND_LEVEL: usize = 256;

#[derive(Default)]
pub struct JobCosts {
    pub(super) stages: FxHashMap<usize, StageCosts>,
    pub(super) buffers: FxHashMap<BufferId, BufferCosts>,
}

#[derive(Default)]
pub(super) struct StageCosts {
    /// Without compiling, and without building broadcast tables.
    pub time: Duration,
    pub compile_time: Duration,
    pub outputs: FxHashMap<BufferId, OutputCosts>,
}

#[derive(Default)]
pub(super) struct OutputCosts {
    /// `None` for marks.
    pub rows: Option<u64>,
    pub bytes: u64,
    /// Of one share.
    pub samples: Vec<(KeyRows, usize)>,
}

#[derive(Default)]
pub(super) struct BufferCosts {
    pub rows: u64,
    /// What it takes to send all its rows to another worker.
    pub sent_bytes: u64,
    pub encode_time: Duration,
    pub decode_time: Duration,
    /// For a broadcast.
    pub build_time: Duration,
}

impl JobCosts {
    /// As [`Worker::handle`], for a worker that is alone and gets one message at a time.
    pub fn measure(&mut self, worker: &Worker, message: &[u8]) -> Vec<u8> {
        match unseal(message) {
            Ok(Request::Compute(assignment)) => answer(self.compute(worker, *assignment)),
            _ => worker.handle(message),
        }
    }

    fn compute(&mut self, worker: &Worker, mut assignment: Assignment) -> Result<Report, Failure> {
        let open = worker.run_of(&mut assignment)?;
        let (run, stage, block) = (&open.run, assignment.stage, assignment.block);
        let holdings: Holdings = wire::decode(&assignment.holdings.0)?;
        let importer = Importer { run, space: &run.spill_space(), second_level: None };
        let fetch = Fetch { open: &open, reader: None, importer, cancel: &CancelToken::default() };
        for broadcast in holdings.broadcasts.chunks(1) {
            let started = Instant::now();
            open.broadcasts(broadcast, &fetch)?;
            self.buffers.entry(broadcast[0].buffer).or_default().build_time += started.elapsed();
        }

        let started = Instant::now();
        let report = worker.compute(assignment)?;
        let costs = self.stages.entry(stage).or_default();
        costs.time += started.elapsed().saturating_sub(report.measures.compile_time);
        costs.compile_time += report.measures.compile_time;
        for Written { buffer, rows, bytes, samples, .. } in &report.written {
            let output = costs.outputs.entry(*buffer).or_default();
            output.rows = rows.map(|rows| rows + output.rows.unwrap_or(0));
            output.bytes += bytes;
            output.samples.clone_from(samples);
            if let Some(rows) = rows {
                self.buffers
                    .entry(*buffer)
                    .or_default()
                    .add_transfer(&open, block, *buffer, *rows)?;
            }
        }
        Ok(report)
    }
}

impl BufferCosts {
    fn add_transfer(
        &mut self,
        open: &OpenRun,
        block: u64,
        buffer: BufferId,
        rows: u64,
    ) -> Result<()> {
        let (run, partitions) = (&open.run, partitions_of(&open.run, buffer));
        let is_hashed = matches!(run.prepared.delivery(buffer), Delivery::Hash { .. });
        let wants =
            [Want { block, buffer, block_range: BlockRange::Partitions(0..partitions as u64) }];
        let (started, mut chunks) = (Instant::now(), Vec::new());
        export(run, &open.with_blocks(&wants)?, open.compresses, &mut |chunk| {
            chunks.push(chunk);
            Ok(())
        })?;
        self.encode_time += started.elapsed();
        let second_level = is_hashed.then_some(partitions.min(SECOND_LEVEL));
        let (importer, started) =
            (Importer { run, space: &run.spill_space(), second_level }, Instant::now());
        chunks.iter().try_for_each(|chunk| importer.import(&wants, chunk, &mut [vec![]]))?;
        self.decode_time += started.elapsed();
        self.sent_bytes += chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
        self.rows += rows;
        Ok(())
    }
}
