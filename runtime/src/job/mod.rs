//! SQL stages as a lineage graph: preparing a job once, and running it.

mod block;
pub mod cluster;
mod code_cache;
mod finalize;
mod follower;
mod graph;
mod job_run;
mod morsel_size;
mod open_operator;
mod outline;
mod output;
mod places;
mod readers;
mod record;
mod repartition;
mod results;
mod run;
mod runner;
mod runs;
mod shuffled_join;
mod shuffled_keys;
mod small_files;
mod task;

use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use firesteel_functions::{Accumulator, Environment};
use firesteel_plan::stages::{BufferId, Delivery, Job, OperatorRole, Pipeline, Source};
use firesteel_plan::{Bound, Facts, Resources, RunInputs};
use firesteel_types::settings::{ENGINE, TASK_MEMORY, TASK_ROWS};
use firesteel_types::{CancelToken, Engine, Result, Settings, Value};

pub(crate) use self::code_cache::CodeCache;
use self::code_cache::{Code, CompileCost};
pub use self::finalize::pushed_predicates;
use self::graph::{Dataset, Graph};
pub use self::job_run::{Destination, JobRun, JobStats};
pub(crate) use self::readers::ReadAllowance;
pub use self::record::{AttemptRecord, Recorder, Recording, RunRecord, StageRecord};
pub use self::results::ResultPartitions;
use crate::cache::Recompute;
use crate::lineage::FaultPolicy;
use crate::spill_file::spill_folders;
use crate::state::{RowLayout, SortOrder, TableShape};
use crate::{ProbeProgram, Program, Runtime};

/// `auto` interprets a pipeline with more parts than this: compiling it would take about a second.
const HUGE_PROGRAM: usize = 20_000;
/// A run that repays less of the time to compile it is not worth looking for compiled code.
const SMALLEST_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    /// Each stage is compiled when its inputs are known, for exactly those inputs.
    Once,
    /// All is compiled at once, for any inputs, and never again.
    Many,
}

/// A job that is ready to run, any number of times and from any number of threads.
pub struct PreparedJob {
    runtime: Runtime,
    job: Job,
    resources: Resources,
    environment: Environment,
    engine: Engine,
    faults: FaultPolicy,
    task_rows: Option<u64>,
    task_memory: Option<u64>,
    spill_folders: Vec<PathBuf>,
    /// For a cluster, if there is one.
    description: cluster::Description,
    layouts: Vec<Arc<RowLayout>>,
    /// The bound pipelines, by stage and then by position.
    programs: Vec<Vec<Program>>,
    /// For [`Reuse::Many`]: the code of each of `programs`, compiled ahead of the first run.
    code: Option<Vec<Vec<Code>>>,
    lookups: Vec<Bound>,
    graph: Graph,
}

impl PreparedJob {
    pub(crate) fn new(
        runtime: Runtime,
        job: Job,
        resources: Resources,
        environment: Environment,
        settings: &Settings,
        reuse: Reuse,
    ) -> Result<Self> {
        let layouts = layouts_of(&job);
        let bind = |pipeline| Program::bind(pipeline, &job, &layouts, &environment);
        let programs = job.stages.iter().map(|stage| stage.pipelines.iter().map(bind).collect());
        let programs = programs.collect::<Result<Vec<Vec<_>>>>()?;
        let lookups = job.lookups.iter().map(|lookup| {
            lookup.expr.bind(&|entry| Some(Facts::of(&entry.data_type, false)), &environment)
        });
        let lookups = lookups.collect::<Result<_>>()?;
        let graph = Graph::new(&job, &programs);
        let (engine, faults) = (settings.get(ENGINE), FaultPolicy::new(settings));
        let description = match runtime.cluster {
            Some(_) => cluster::describe(&job, &resources, &environment, settings)?,
            None => cluster::Description::default(),
        };
        let mut prepared = Self {
            description,
            runtime,
            job,
            resources,
            environment,
            engine,
            faults,
            task_rows: Some(settings.get(TASK_ROWS)).filter(|rows| *rows > 0),
            task_memory: Some(settings.get(TASK_MEMORY)).filter(|bytes| *bytes > 0),
            spill_folders: spill_folders(settings),
            layouts,
            programs,
            code: None,
            lookups,
            graph,
        };
        if reuse == Reuse::Many && prepared.runtime.cluster.is_none() {
            let cost = CompileCost::default();
            let compile = |(pipeline, program)| {
                prepared.code_for(pipeline, program, general_shapes(program), u64::MAX, &cost)
            };
            let stages = (0..prepared.programs.len())
                .map(|stage| prepared.pipelines(stage).map(compile).collect());
            prepared.code = Some(stages.collect::<Result<_>>()?);
        }
        Ok(prepared)
    }

    pub fn spill_folders(&self) -> &[PathBuf] {
        &self.spill_folders
    }

    /// Runs a job without parameters again. `None` for one with computed tables, which refer to
    /// their session and would keep it alive.
    pub fn recompute(self: &Arc<Self>) -> Option<Recompute> {
        let job = Arc::clone(self);
        let again: Recompute = Box::new(move || {
            Box::new(job.start(vec![], CancelToken::current(), &Destination::Caller))
        });
        self.resources.computations.is_empty().then_some(again)
    }

    /// Nothing runs until the first batch is asked for.
    pub fn start(
        self: &Arc<Self>,
        parameters: Vec<Value>,
        cancel: CancelToken,
        destination: &Destination,
    ) -> JobRun {
        let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
        let inputs = RunInputs::new(parameters, started, cancel);
        JobRun::new(Arc::clone(self), inputs, destination)
    }

    /// Like `start`, for a run that is part of another.
    pub fn start_with(self: &Arc<Self>, inputs: RunInputs) -> JobRun {
        JobRun::new(Arc::clone(self), inputs, &Destination::Caller)
    }

    /// The compiler's listing of each pipeline, for join tables of any shape.
    pub fn explain_codegen(&self) -> Result<String> {
        let mut text = String::new();
        for (stage, programs) in self.programs.iter().enumerate() {
            for (pipeline, program) in programs.iter().enumerate() {
                let listing = self
                    .runtime
                    .code
                    .compiler()
                    .listing(program.core(), &general_shapes(program))?;
                let _ = writeln!(text, "== Stage {stage}, pipeline {pipeline} ==\n{listing}");
            }
        }
        Ok(text)
    }

    fn pipelines(&self, stage: usize) -> impl Iterator<Item = (&Pipeline, &Program)> {
        self.job.stages[stage].pipelines.iter().zip(&self.programs[stage])
    }

    fn counts_rows(&self) -> bool {
        self.programs.iter().flatten().any(|program| !program.counters.is_empty())
    }

    /// What profilers call the code of one of its pipelines.
    fn code_name(&self, pipeline: &Pipeline) -> String {
        let place = self.job.stages.iter().enumerate().find_map(|(number, stage)| {
            let position = stage.pipelines.iter().position(|it| std::ptr::eq(it, pipeline))?;
            Some(format!("stage{number}.{position}"))
        });
        let operators = outline::outline(pipeline, &self.job).join(">");
        format!("firesteel:{}:{operators}", place.unwrap_or_default())
    }

    /// Whether a second attempt at a partition is sure to give the same set of rows.
    fn repeats(&self, dataset: usize) -> bool {
        let input_repeats = match self.graph.datasets[dataset] {
            Dataset::Stage(stage) => self.repeats_scan(stage),
            Dataset::Broadcast(_) => true,
        };
        self.graph.repeats[dataset] && input_repeats
    }

    /// Whether a second attempt at a task is sure to match the same rows of the join tables.
    fn repeats_marks(&self, stage: usize) -> bool {
        graph::repeats_marks(&self.job, stage) && self.repeats_scan(stage)
    }

    /// Is true of a stage that scans nothing.
    fn repeats_scan(&self, stage: usize) -> bool {
        match &self.job.stages[stage].pipelines[0].source {
            Source::Scan(scan) => self.resources.table(scan.table).is_repeatable(),
            _ => true,
        }
    }

    fn marked_tables(&self, stage: usize) -> impl Iterator<Item = BufferId> {
        let probes = self.programs[stage].iter().flat_map(Program::probes);
        probes.filter(|probe| probe.marks).map(|probe| probe.table)
    }

    fn writes_result(&self, stage: usize) -> bool {
        self.pipelines(stage).any(|(it, _)| *self.delivery(it.target) == Delivery::Result)
    }

    /// If `stage` hands rows to a writer: at least so many bytes for each.
    fn written_row_bytes(&self, stage: usize) -> Option<u64> {
        self.pipelines(stage).find_map(|(pipeline, _)| match self.delivery(pipeline.target) {
            Delivery::Operator(call) if call.role != OperatorRole::Function => {
                Some(self.layouts[pipeline.target.0].width as u64)
            }
            _ => None,
        })
    }

    /// The order of a sorted buffer.
    fn order(&self, buffer: BufferId) -> Option<SortOrder> {
        match self.delivery(buffer) {
            Delivery::Sorted { keys, .. } | Delivery::SortedInTask { keys } => {
                Some(SortOrder::new(&self.layouts[buffer.0], keys))
            }
            _ => None,
        }
    }

    fn delivery(&self, buffer: BufferId) -> &Delivery {
        &self.job.buffers[buffer.0].delivery
    }

    /// The code for a pipeline that is to read about `rows` rows, or `None` to interpret it.
    fn code_for(
        &self,
        pipeline: &Pipeline,
        program: &Program,
        shapes: Vec<TableShape>,
        rows: u64,
        cost: &CompileCost,
    ) -> Result<Code> {
        let repaid = match self.engine {
            Engine::Interpreted => 0.0,
            Engine::Jit => 1.0,
            _ => self.share_repaid(pipeline, program, rows),
        };
        if repaid < SMALLEST_SHARE {
            return Ok(None);
        }
        match self.runtime.code.get(self, pipeline, program, shapes, repaid, cost) {
            Err(error) if self.engine == Engine::Auto && error.class() == "NOT_IMPLEMENTED" => {
                Ok(None)
            }
            code => code,
        }
    }

    /// How much of the time to compile it one run saves. Compiling takes a fixed time and a time for
    /// each part of the program, on one thread. It saves a time for each part and row, on all threads.
    fn share_repaid(&self, pipeline: &Pipeline, program: &Program, rows: u64) -> f64 {
        const COMPILE_NS: f64 = 100_000.0;
        const COMPILE_NS_FOR_EACH_PART: f64 = 10_000.0;
        const SAVED_NS_FOR_EACH_PART: f64 = 0.4;
        const PARTS_OF_A_TABLE_ACCESS: usize = 8;

        let gives_batches = self.delivery(pipeline.target).takes_batches();
        let table_accesses = program.probes().count() + usize::from(pipeline.aggregate.is_some());
        let (mut parts, mut has_loops) = (PARTS_OF_A_TABLE_ACCESS * table_accesses, false);
        program.visit(&mut |part| {
            parts += 1;
            has_loops |= part.item_loop().is_some();
        });
        if gives_batches && table_accesses == 0 && !has_loops {
            // The interpreter hands columns on as they are, where compiled code makes rows of them.
            return 0.0;
        }
        let saved =
            SAVED_NS_FOR_EACH_PART * parts as f64 * rows as f64 / self.runtime.threads() as f64;
        let cost = COMPILE_NS + COMPILE_NS_FOR_EACH_PART * parts as f64;
        if parts > HUGE_PROGRAM { 0.0 } else { saved / cost }
    }
}

fn general_shapes(program: &Program) -> Vec<TableShape> {
    program.probes().map(ProbeProgram::general_shape).collect()
}

fn layouts_of(job: &Job) -> Vec<Arc<RowLayout>> {
    let mut aggregates = vec![None; job.buffers.len()];
    for pipeline in job.stages.iter().flat_map(|stage| &stage.pipelines) {
        aggregates[pipeline.target.0] =
            aggregates[pipeline.target.0].or(pipeline.aggregate.as_ref());
    }
    let layouts = job.buffers.iter().zip(aggregates).map(|(buffer, aggregate)| {
        let keys = match (&buffer.delivery, aggregate) {
            (_, Some(aggregate)) => (0..aggregate.keys.len()).collect(),
            (Delivery::Hash { keys, .. }, _) => keys.clone(),
            (Delivery::JoinTable { keys, .. }, _) => keys.iter().map(|key| key.slot).collect(),
            _ => vec![],
        };
        let mut calls = aggregate.iter().flat_map(|aggregate| &aggregate.calls);
        let has_custom_states =
            calls.any(|call| matches!(call.accumulator, Accumulator::Custom { .. }));
        let is_routed = matches!(buffer.delivery, Delivery::Routed { .. });
        Arc::new(RowLayout { is_routed, ..RowLayout::new(&buffer.slots, keys, has_custom_states) })
    });
    layouts.collect()
}
