//! What each stage and each task of a run has done, for `EXPLAIN ANALYZE` and for profiles.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_plan::stages::{CounterId, Delivery, Scan, Source};
use firesteel_types::Predicate;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::PreparedJob;
use super::graph::Dataset;
use super::outline::outline;
use crate::lineage::{Attempt, Ending, Measures, TaskId};

/// One statement may be many runs, as a recursive query is.
const MOST_RUNS: usize = 128;
const MOST_ATTEMPTS_OF_A_RUN: usize = 50_000;

pub(super) type SharedRecord = Arc<Mutex<RunRecord>>;

#[derive(Default)]
pub struct RunRecord {
    /// The stages, and between them the broadcasts. Each comes after its inputs.
    pub stages: Vec<StageRecord>,
    /// The first ones to end. The stages count all.
    pub attempts: Vec<AttemptRecord>,
    pub omitted_attempts: u64,
    /// What each scan that has begun has passed to its table, with the bounds of join keys.
    pub scan_predicates: FxHashMap<Scan, Vec<Predicate>>,
}

#[derive(Default)]
pub struct StageRecord {
    /// As `EXPLAIN FORMATTED` calls the stage, or the buffer that is broadcast.
    pub name: String,
    /// The outline of each pipeline.
    pub pipelines: Vec<String>,
    /// What it scans, as the source describes itself.
    pub table: Option<String>,
    /// Positions among the run's stages.
    pub inputs: Vec<usize>,
    /// From the start of its first attempt to the end of its last.
    pub span: Option<Range<Instant>>,
    /// Of all attempts together, as are the compile time and the spilled bytes.
    pub task_time: Duration,
    pub compile_time: Duration,
    pub compiled_pipelines: u64,
    pub spilled_bytes: u64,
    /// The attempts at a task after its first.
    pub retries: u64,
    /// For each task that has begun, the attempt whose output is used.
    tasks: FxHashMap<usize, Option<Measures>>,
}

pub struct AttemptRecord {
    /// A position among the run's stages.
    pub stage: usize,
    /// `None` for dividing the stage into tasks, and compiling it.
    pub task: Option<usize>,
    /// From 0.
    pub number: u32,
    /// The worker of a cluster, or else the thread.
    pub place: String,
    pub span: Range<Instant>,
    pub ending: Ending,
}

impl RunRecord {
    fn new(prepared: &PreparedJob) -> Self {
        let graph = &prepared.graph;
        let stages = graph.datasets.iter().zip(&graph.needs).map(|(dataset, needs)| StageRecord {
            inputs: needs.iter().map(|need| need.dataset()).collect(),
            ..StageRecord::new(prepared, *dataset)
        });
        Self { stages: stages.collect(), ..Self::default() }
    }

    /// The rows that have passed each counter, in attempts whose output is used.
    pub fn rows(&self) -> FxHashMap<CounterId, u64> {
        let mut totals = FxHashMap::default();
        for (counter, rows) in
            self.stages.iter().flat_map(StageRecord::used).flat_map(|it| &it.rows)
        {
            *totals.entry(*counter).or_default() += rows;
        }
        totals
    }

    /// Is called on the thread that has made the attempt, and `on_cluster` that is the driver's.
    pub(super) fn add(
        &mut self,
        task_id: TaskId,
        attempt: Attempt,
        ending: Ending,
        on_cluster: bool,
    ) {
        let Attempt { number, started, worker, measures, .. } = attempt;
        let span = started..Instant::now();
        self.stages[task_id.dataset].add(task_id.partition, number, &span, measures, ending);
        if self.attempts.len() == MOST_ATTEMPTS_OF_A_RUN {
            self.omitted_attempts += 1;
            return;
        }
        let place = worker.unwrap_or_else(|| match on_cluster {
            true => "driver".to_owned(),
            false => std::thread::current().name().unwrap_or("caller").to_owned(),
        });
        let TaskId { dataset: stage, partition: task } = task_id;
        self.attempts.push(AttemptRecord { stage, task, number, place, span, ending });
    }

    /// The output of this task rests on a block that has changed.
    pub(super) fn revoke(&mut self, dataset: usize, partition: usize) {
        self.stages[dataset].tasks.entry(partition).and_modify(|used| *used = None);
    }
}

impl StageRecord {
    fn new(prepared: &PreparedJob, dataset: Dataset) -> Self {
        match dataset {
            Dataset::Broadcast(buffer) => {
                let work = match prepared.delivery(buffer) {
                    Delivery::Scalar => "value of a subquery",
                    Delivery::KeySet(_) => "keys of a shuffled join",
                    _ => "shared join table",
                };
                let name = format!("buffer{}", buffer.0);
                Self { name, pipelines: vec![work.to_owned()], ..Self::default() }
            }
            Dataset::Stage(stage) => {
                let pipelines = &prepared.job.stages[stage].pipelines;
                let table = match &pipelines[0].source {
                    Source::Scan(scan) => Some(prepared.resources.table(scan.table).describe()),
                    _ => None,
                };
                let outlines = pipelines.iter().map(|it| outline(it, &prepared.job).join(" > "));
                let name = format!("stage {stage}");
                Self { name, pipelines: outlines.collect(), table, ..Self::default() }
            }
        }
    }

    fn add(
        &mut self,
        task: Option<usize>,
        number: u32,
        span: &Range<Instant>,
        measures: Measures,
        ending: Ending,
    ) {
        let first = self.span.as_ref().map_or(span.start, |all| all.start.min(span.start));
        self.span = Some(first..span.end);
        self.task_time += span.end - span.start;
        self.compile_time += measures.compile_time;
        self.compiled_pipelines = self.compiled_pipelines.max(measures.compiled_pipelines);
        self.spilled_bytes += measures.spilled_bytes;
        let Some(task) = task else { return };
        self.retries += u64::from(number > 0);
        let used = self.tasks.entry(task).or_default();
        if ending == Ending::Succeeded {
            *used = Some(measures);
        }
    }

    fn used(&self) -> impl Iterator<Item = &Measures> {
        self.tasks.values().flatten()
    }

    /// How many tasks have run, however many attempts each took.
    pub fn tasks(&self) -> usize {
        self.tasks.len()
    }

    pub fn time(&self) -> Duration {
        self.span.as_ref().map_or(Duration::ZERO, |span| span.end - span.start)
    }

    /// Written for later stages, by attempts whose output is used.
    pub fn shuffled_bytes(&self) -> u64 {
        self.used().map(|measures| measures.shuffled_bytes).sum()
    }
}

/// Keeps the records of a runtime's runs, while it is on.
#[derive(Default)]
pub struct Recorder(Mutex<Option<Recording<SharedRecord>>>);

#[derive(Default)]
pub struct Recording<Run = RunRecord> {
    /// The first ones to start.
    pub runs: Vec<Run>,
    pub omitted_runs: u64,
}

impl Recorder {
    pub fn start(&self) {
        *self.0.lock() = Some(Recording::default());
    }

    pub fn stop(&self) -> Recording {
        let Recording { runs, omitted_runs } = self.0.lock().take().unwrap_or_default();
        let take = |run: SharedRecord| {
            let mut run = run.lock();
            // Tasks that were called off may still end, and look for their stages.
            let stages = run.stages.iter().map(|_| StageRecord::default()).collect();
            std::mem::replace(&mut *run, RunRecord { stages, ..RunRecord::default() })
        };
        Recording { runs: runs.into_iter().map(take).collect(), omitted_runs }
    }

    /// `None` if nobody would read it.
    pub(super) fn open(&self, prepared: &PreparedJob) -> Option<SharedRecord> {
        let new = || Arc::new(Mutex::new(RunRecord::new(prepared)));
        match &mut *self.0.lock() {
            Some(recording) if recording.runs.len() < MOST_RUNS => {
                return Some(Arc::clone(recording.runs.push_mut(new())));
            }
            Some(recording) => recording.omitted_runs += 1,
            None => {}
        }
        prepared.counts_rows().then(new)
    }
}
