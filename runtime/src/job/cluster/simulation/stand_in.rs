//! Answers a driver in place of its workers, and notes the load that each task would have been.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery, Job};
use firesteel_types::{Error, Result, wire};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::measure::{BufferCosts, JobCosts, OutputCosts};
use crate::job::cluster::description::SentJob;
use crate::job::cluster::exchange::{CHUNK_BYTES, REPORTED_PARTITIONS};
use crate::job::cluster::protocol::{
    Assignment, HeldRows, Holdings, Report, Request, Scanned, Selection, Written, answer, unseal,
};
use crate::job::cluster::waves::{MOST_WAVES, usual_bytes};

/// A partial aggregate that gives at most so many rows has as few groups on any table.
const FEW_GROUPS: u64 = 5000;
/// On tables that are so many times as large, a task no longer meets a key twice.
const GROWTH_WITHOUT_REPEATS: f64 = 10.0;

/// What some work asks of one worker.
#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// Of one thread.
    pub cpu_seconds: f64,
    /// From other workers, as they travel.
    pub bytes: f64,
    pub requests: f64,
    /// The workers that send those bytes.
    pub holders: usize,
}

/// One task of the driver.
pub struct Load {
    pub stage: usize,
    pub share: Traffic,
    pub waves: u64,
    /// What each worker does once, before its first task of the stage.
    pub broadcasts: Traffic,
    pub compile_seconds: f64,
}

/// The recipe of a split that is this `part` of a table that is `growth` times as
/// large as the measured one. The recipe of a real split follows, for its size.
pub fn scan_recipe(part: f64, growth: f64, real: &[u8]) -> Result<Vec<u8>> {
    Ok([&wire::encode(&(part, growth))?, real].concat())
}

/// All the workers of one run.
pub struct StandIns {
    costs: Arc<JobCosts>,
    machines: usize,
    /// As the workers of this run have it.
    job: Option<Job>,
    stages: BTreeMap<usize, Arc<StageInputs>>,
    built: FxHashSet<u64>,
    pub loads: Vec<Load>,
}

/// What is the same for all shares of a stage.
#[derive(Default)]
struct StageInputs {
    /// How many times more rows it reads than it did when it was measured, unless it scans.
    growth: f64,
    rows: u64,
    blocks: usize,
    /// The partitions of its hash shuffles.
    partitions: u32,
    shuffles: Traffic,
    /// What each worker needs of the broadcasts.
    for_each_worker: Traffic,
}

impl StandIns {
    pub fn new(costs: Arc<JobCosts>, machines: usize) -> Self {
        let (job, stages, built, loads) = Default::default();
        Self { costs, machines, job, stages, built, loads }
    }

    pub fn handle(&mut self, message: &[u8]) -> Vec<u8> {
        match unseal(message) {
            Ok(Request::Compute(assignment)) => {
                answer(self.compute(&assignment).map_err(Into::into))
            }
            _ => Vec::new(),
        }
    }

    fn compute(&mut self, assignment: &Assignment) -> Result<Report> {
        let (costs, stage) = (Arc::clone(&self.costs), assignment.stage);
        let measured = costs.stages.get(&stage);
        let measured = measured.ok_or_else(|| Error::internal("a stage has not been measured"))?;
        if let (None, Some(opening)) = (&self.job, &assignment.opening) {
            let (mut job, ..): SentJob = wire::decode(&opening.job.0)?;
            opening.first_level.apply_to(&mut job);
            self.job = Some(job);
        }
        if !self.stages.contains_key(&stage) {
            let inputs = self.inputs(wire::decode(&assignment.holdings.0)?);
            self.stages.insert(stage, Arc::new(inputs));
        }
        let inputs = Arc::clone(&self.stages[&stage]);
        let (part, growth) = Self::part_and_growth(assignment, &inputs)?;
        let waves = match assignment.selection {
            Selection::Partitions { bytes, .. } => {
                (bytes / usual_bytes(inputs.blocks)).clamp(1, MOST_WAVES)
            }
            _ => 1,
        };
        let Traffic { cpu_seconds, bytes, holders, .. } = inputs.shuffles;
        let (elsewhere, others) = match assignment.selection {
            // Such a share runs where its rows are.
            Selection::Rows(_) => (0.0, 0),
            _ => (1.0 - 1.0 / holders.max(1) as f64, holders.saturating_sub(1)),
        };
        let bytes = bytes * part * elsewhere;
        let share = Traffic {
            cpu_seconds: (measured.time.as_secs_f64() * growth + cpu_seconds * elsewhere) * part,
            bytes,
            requests: (others as f64 * waves as f64).max(bytes / CHUNK_BYTES as f64),
            holders,
        };
        let (broadcasts, compile_seconds) =
            (inputs.for_each_worker, measured.compile_time.as_secs_f64());
        self.loads.push(Load { stage, share, waves, broadcasts, compile_seconds });

        let job = self.job.as_ref().ok_or_else(|| Error::internal("a run is not open"))?;
        let written = measured.outputs.iter().map(|(buffer, output)| {
            let rows =
                output.rows.map(|rows| rows_of_a_share(job, stage, *buffer, rows, part, growth));
            self.written(*buffer, output, rows)
        });
        Ok(Report { written: written.collect(), ..Report::default() })
    }

    /// Which part of its stage a share is, and how much larger the stage is than when it was measured.
    fn part_and_growth(assignment: &Assignment, inputs: &StageInputs) -> Result<(f64, f64)> {
        if let Some((splits, _)) = &assignment.scanned {
            return splits.iter().try_fold((0.0, 1.0), |(parts, _), split| match split {
                Scanned::Recipe(recipe) => wire::decode::<(f64, f64)>(&recipe.0)
                    .map(|(part, growth)| (parts + part, growth)),
                Scanned::Shard { .. } => Err(Error::not_implemented("Simulating a cached table")),
            });
        }
        let part = match &assignment.selection {
            Selection::All => 1.0,
            Selection::Range(rows) | Selection::Rows(rows) => {
                (rows.end - rows.start) as f64 / inputs.rows.max(1) as f64
            }
            Selection::Keys { rows, .. } => *rows as f64 / inputs.rows.max(1) as f64,
            Selection::Partitions { ranges, .. } => {
                let own: u64 = ranges.iter().map(|range| range.end - range.start).sum();
                own as f64 / f64::from(inputs.partitions.max(1))
            }
            Selection::FrequentKey { .. } => {
                return Err(Error::internal("simulated keys are even"));
            }
        };
        Ok((part, inputs.growth))
    }

    fn inputs(&mut self, holdings: Holdings) -> StageInputs {
        let (mut inputs, mut measured_rows) = (StageInputs::default(), 0);
        let unmeasured = BufferCosts::default();
        let costs_of = |buffer| self.costs.buffers.get(&buffer).unwrap_or(&unmeasured);
        let rows_of = |held: &[HeldRows]| held.iter().filter_map(|it| it.rows).sum::<u64>();
        let holders_of = |held: &[HeldRows]| held.iter().map(|it| it.holder).unique().count();
        let mut rows_of_tables = FxHashMap::default();
        for broadcast in &holdings.broadcasts {
            let (costs, rows) = (costs_of(broadcast.buffer), rows_of(&broadcast.parts));
            rows_of_tables.insert(broadcast.buffer, rows);
            if self.built.insert(broadcast.id) {
                let (growth, holders) =
                    (rows as f64 / costs.rows.max(1) as f64, holders_of(&broadcast.parts));
                let elsewhere =
                    if holders < self.machines { 1.0 } else { 1.0 - 1.0 / holders as f64 };
                let (all, bytes) =
                    (&mut inputs.for_each_worker, costs.sent_bytes as f64 * growth * elsewhere);
                let encoding = costs.encode_time.as_secs_f64() / holders.max(1) as f64;
                let moving = (encoding + costs.decode_time.as_secs_f64()) * elsewhere;
                all.cpu_seconds += growth * (moving + costs.build_time.as_secs_f64());
                all.bytes += bytes;
                all.requests =
                    all.requests.max(holders as f64 * elsewhere) + bytes / CHUNK_BYTES as f64;
                all.holders = all.holders.max(holders);
            }
        }
        for held in holdings.shuffles.chunk_by(|a, b| a.buffer == b.buffer) {
            let (buffer, costs) = (held[0].buffer, costs_of(held[0].buffer));
            let rows = rows_of_tables.get(&buffer).copied().unwrap_or_else(|| rows_of(held));
            (inputs.rows, measured_rows) = (inputs.rows + rows, measured_rows + costs.rows);
            if held[0].rows.is_none() {
                // Each block has a mark for each row of the table, at about a bit each.
                inputs.shuffles.bytes += rows as f64 * held.len() as f64 / 8.0;
                inputs.shuffles.holders = inputs.shuffles.holders.max(holders_of(held));
                continue;
            }
            let growth = rows as f64 / costs.rows.max(1) as f64;
            inputs.shuffles.cpu_seconds +=
                growth * (costs.encode_time + costs.decode_time).as_secs_f64();
            inputs.shuffles.bytes += growth * costs.sent_bytes as f64;
            inputs.shuffles.holders = inputs.shuffles.holders.max(holders_of(held));
            inputs.blocks += held.len();
            inputs.partitions = self.partitions(buffer);
        }
        StageInputs { growth: inputs.rows.max(1) as f64 / measured_rows.max(1) as f64, ..inputs }
    }

    /// 0 unless `buffer` is a hash shuffle.
    fn partitions(&self, buffer: BufferId) -> u32 {
        match self.job.as_ref().map(|job| &job.buffers[buffer.0].delivery) {
            Some(Delivery::Hash { partitions, .. }) => *partitions,
            _ => 0,
        }
    }

    fn written(&self, buffer: BufferId, measured: &OutputCosts, rows: Option<u64>) -> Written {
        let (count, partitions) = (rows.unwrap_or(0), self.partitions(buffer));
        let row_bytes = measured.bytes / measured.rows.unwrap_or(0).max(1);
        let listed = (0..partitions).take(REPORTED_PARTITIONS);
        let (even, rest) =
            (count / u64::from(partitions.max(1)), count % u64::from(partitions.max(1)));
        let largest = listed.map(|at| (at, even + u64::from(u64::from(at) < rest))).collect();
        Written {
            buffer,
            rows,
            bytes: count * row_bytes,
            largest,
            samples: measured.samples.clone(),
        }
    }
}

/// What a share that is `part` of a stage writes to a buffer that got `measured` rows.
fn rows_of_a_share(
    job: &Job,
    stage: usize,
    buffer: BufferId,
    measured: u64,
    part: f64,
    growth: f64,
) -> u64 {
    let mut writers = job.stages[stage].pipelines.iter().filter(|it| it.target == buffer);
    let aggregate = writers.find_map(|pipeline| pipeline.aggregate.as_ref());
    let is_top_n =
        matches!(job.buffers[buffer.0].delivery, Delivery::Sorted { limit: Some(_), .. });
    let grown = measured as f64 * growth;
    let of_stage = match aggregate {
        _ if is_top_n => return measured,
        Some(_) if measured <= FEW_GROUPS => return measured,
        Some(aggregate) if growth > GROWTH_WITHOUT_REPEATS => {
            grown.max(aggregate.input_rows as f64)
        }
        _ => grown,
    };
    (of_stage * part).ceil() as u64
}
