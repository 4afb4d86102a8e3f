//! What each stage and each buffer of a job costs one real worker with one thread.

use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::wire::{self, Blob};
use firesteel_types::{CancelToken, Result};
use rustc_hash::FxHashMap;

use crate::job::cluster::Worker;
use crate::job::cluster::exchange::{Importer, export, partitions_of};
use crate::job::cluster::fetch::Fetch;
use crate::job::cluster::open_run::OpenRun;
use crate::job::cluster::protocol::{
    Assignment, BlockRange, Broadcast, Failure, Holdings, Report, Request, Want, Written, answer,
    unseal,
};
use crate::state::KeyRows;

/// So many partitions make the costliest second level.
const SECOND_LEVEL: usize = 256;
/// In a filter of billions of bits. The keys of the small tables lie closer together, and take less.
const BYTES_OF_A_SENT_KEY: f64 = 2.25;

#[derive(Default)]
pub struct JobCosts {
    /// How many times as large the simulated tables are.
    growth: f64,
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
    pub fn for_growth(growth: f64) -> Self {
        Self { growth, ..Self::default() }
    }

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
        let mut holdings: Holdings = wire::decode(&assignment.holdings.0)?;
        // A filter that the large tables would not get must not thin out the small ones.
        holdings.broadcasts.retain(|broadcast| match run.prepared.delivery(broadcast.buffer) {
            Delivery::KeySet(keys) => {
                broadcast.rows() as f64 * self.growth <= keys.most_rows as f64
            }
            _ => true,
        });
        assignment.holdings = Arc::new(Blob(wire::encode(&holdings)?));
        let space = run.spill_space();
        let importer = Importer::new(run, &space);
        let fetch = Fetch { open: &open, reader: None, importer, cancel: &CancelToken::default() };
        for broadcast in &holdings.broadcasts {
            let (costs, started) =
                (self.buffers.entry(broadcast.buffer).or_default(), Instant::now());
            open.broadcasts(std::slice::from_ref(broadcast), &fetch)?;
            costs.build_time += started.elapsed();
            if matches!(run.prepared.delivery(broadcast.buffer), Delivery::KeySet(_))
                && costs.rows == 0
            {
                costs.add_keys(&open, broadcast)?;
            }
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
    /// Building the key set has included encoding its keys, which each holder does only for its own.
    fn add_keys(&mut self, open: &OpenRun, broadcast: &Broadcast) -> Result<()> {
        let wants = Vec::from_iter(open.wants_for(broadcast).into_iter().map(|(_, want)| want));
        let started = Instant::now();
        export(&open.run, &open.with_blocks(&wants)?, open.compresses, &mut |_| Ok(()))?;
        self.encode_time = started.elapsed();
        self.build_time = self.build_time.saturating_sub(self.encode_time);
        self.rows = broadcast.rows();
        self.sent_bytes = (self.rows as f64 * BYTES_OF_A_SENT_KEY) as u64;
        Ok(())
    }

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
        let (space, started) = (run.spill_space(), Instant::now());
        let importer = Importer { second_level, ..Importer::new(run, &space) };
        chunks.iter().try_for_each(|chunk| importer.import(&wants, chunk, &mut [vec![]]))?;
        self.decode_time += started.elapsed();
        self.sent_bytes += chunks.iter().map(|chunk| chunk.len() as u64).sum::<u64>();
        self.rows += rows;
        Ok(())
    }
}
