//! The lineage of a job: its stages, and the values that are broadcast between them.

use firesteel_functions::Accumulator;
use firesteel_plan::logical::RowLimit;
use firesteel_plan::stages::{Accumulate, BufferId, Delivery, Job, Pipeline, Source, Step};
use firesteel_plan::{Expr, Input};

use crate::Program;
use crate::lineage::Need;

#[derive(Clone, Copy, Debug)]
pub(super) enum Dataset {
    Stage(usize),
    /// One partition: a shared join table, the keys of a shuffled one, or the value of a subquery.
    Broadcast(BufferId),
}

#[derive(Default)]
pub(super) struct Graph {
    pub datasets: Vec<Dataset>,
    pub needs: Vec<Vec<Need>>,
    /// Whether a second attempt is sure to give the same set of rows, in whatever order its input
    /// comes and wherever it has to spill.
    pub repeats: Vec<bool>,
    /// For a dataset of which only the first rows are read, their limit.
    pub limits: Vec<Option<RowLimit>>,
    /// The datasets that write the result, in its order.
    pub results: Vec<usize>,
}

/// The datasets that have to do with one buffer.
#[derive(Clone, Default)]
struct Users {
    writers: Vec<usize>,
    markers: Vec<usize>,
    broadcast: Option<usize>,
}

impl Graph {
    pub fn new(job: &Job, programs: &[Vec<Program>]) -> Self {
        let mut graph = Self::default();
        let mut users = vec![Users::default(); job.buffers.len()];
        let mut limited = Vec::new();
        for (stage, programs) in programs.iter().enumerate() {
            let pipelines = || job.stages[stage].pipelines.iter().zip(programs);
            let mut parents = Vec::new();
            for (pipeline, program) in pipelines() {
                if let Source::JoinRows { table, .. } = pipeline.source {
                    parents.extend(&users[table.0].markers);
                }
                for buffer in buffers_used(pipeline, program) {
                    match job.buffers[buffer.0].delivery {
                        ref delivery if delivery.stays_in_task() => {}
                        Delivery::JoinTable { .. } | Delivery::Scalar | Delivery::KeySet(_) => {
                            let writers = &users[job.made_from(buffer).0].writers;
                            let add = || graph.add(Dataset::Broadcast(buffer), writers, true);
                            let broadcast = users[buffer.0].broadcast.unwrap_or_else(add);
                            users[buffer.0].broadcast = Some(broadcast);
                            parents.push(broadcast);
                        }
                        _ => parents.extend(&users[buffer.0].writers),
                    }
                }
            }
            let repeats = pipelines().all(|(pipeline, _)| repeats(pipeline, job));
            let dataset = graph.add(Dataset::Stage(stage), &parents, repeats);
            for (pipeline, program) in pipelines() {
                users[pipeline.target.0].writers.push(dataset);
                program
                    .probes()
                    .filter(|probe| probe.marks)
                    .for_each(|probe| users[probe.table.0].markers.push(dataset));
                if let Source::Buffer(buffer) = &pipeline.source
                    && job.buffers[buffer.0].delivery == Delivery::Gather
                    && let Some(Step::Limit { rows, partial: false }) = pipeline.steps.first()
                {
                    limited.push((*buffer, *rows));
                }
            }
            if pipelines()
                .any(|(pipeline, _)| job.buffers[pipeline.target.0].delivery == Delivery::Result)
            {
                graph.results.push(dataset);
            }
        }
        // Marks count the rows of a join table by their positions, which a second one may not keep.
        let marked = users.iter().filter(|users| !users.markers.is_empty());
        marked.filter_map(|users| users.broadcast).for_each(|table| graph.repeats[table] = false);
        graph.note_limits(&limited, &users);
        graph
    }

    fn add(&mut self, dataset: Dataset, parents: &[usize], repeats: bool) -> usize {
        let mut needs: Vec<_> = parents.iter().copied().map(Need::All).collect();
        needs.sort_unstable();
        needs.dedup();
        self.datasets.push(dataset);
        self.needs.push(needs);
        self.repeats.push(repeats);
        self.limits.push(None);
        self.datasets.len() - 1
    }

    /// A stage may end early only if the limit is its one reader: another may need its marks.
    fn note_limits(&mut self, limited: &[(BufferId, RowLimit)], users: &[Users]) {
        let mut readers = vec![0; self.datasets.len()];
        self.needs.iter().flatten().for_each(|need| readers[need.dataset()] += 1);
        for (buffer, rows) in limited.iter().filter(|(_, rows)| rows.count.is_some()) {
            for writer in users[buffer.0].writers.iter().filter(|writer| readers[**writer] == 1) {
                self.limits[*writer] = Some(*rows);
            }
        }
    }
}

/// Whether the probes of `stage` that mark rows get the same rows in each attempt.
pub(super) fn repeats_marks(job: &Job, stage: usize) -> bool {
    let pipelines = &job.stages[stage].pipelines;
    let marks = |step: &Step| matches!(step, Step::Probe(probe) if probe.marks);
    let last = pipelines.iter().rposition(|pipeline| pipeline.steps.iter().any(marks));
    last.is_none_or(|last| {
        pipelines[..last].iter().all(|earlier| repeats(earlier, job))
            && repeats_before_sink(&pipelines[last], job)
    })
}

fn repeats(pipeline: &Pipeline, job: &Job) -> bool {
    let call_repeats = |call: &Accumulate| {
        use Accumulator::{Count, Max, Min, Sum, WrappingSum};
        // The order of floats decides how a sum is rounded, and the sign of a least zero.
        let has_floats = call.args.iter().any(|arg| arg.data_type.is_floating());
        let commutes = matches!(call.accumulator, Sum | WrappingSum | Min | Max) && !has_floats;
        (commutes || call.accumulator == Count)
            && are_deterministic(call.args.iter().chain(&call.filter))
    };
    repeats_before_sink(pipeline, job)
        && is_unordered(pipeline.target, job)
        && pipeline.aggregate.iter().all(|aggregate| {
            are_deterministic(&aggregate.keys) && aggregate.calls.iter().all(call_repeats)
        })
}

/// Lists what is known to repeat, so that anything new counts as unrepeatable.
fn repeats_before_sink(pipeline: &Pipeline, job: &Job) -> bool {
    let source_repeats = match &pipeline.source {
        Source::Scan(scan) => scan.limit.is_none() && are_deterministic(&scan.filters),
        Source::Buffer(buffer) => is_unordered(*buffer, job),
        source => {
            matches!(source, Source::Range { .. } | Source::Values { .. } | Source::JoinRows { .. })
        }
    };
    let step_repeats = |step: &Step| match step {
        Step::Filter(expr) | Step::Compute(_, expr) | Step::Repeat { times: expr, .. } => {
            expr.is_deterministic()
        }
        Step::Probe(probe) => are_deterministic(probe.keys.iter().chain(&probe.residual)),
        Step::Expand { projections, .. } => are_deterministic(projections.iter().flatten()),
        Step::Count(_) => true,
        _ => false,
    };
    source_repeats && pipeline.steps.iter().all(step_repeats)
}

fn is_unordered(buffer: BufferId, job: &Job) -> bool {
    matches!(
        job.buffers[buffer.0].delivery,
        Delivery::Local
            | Delivery::Gather
            | Delivery::Hash { .. }
            | Delivery::Routed { .. }
            | Delivery::JoinTable { .. }
            | Delivery::Scalar
            | Delivery::Result
            | Delivery::Discard
    )
}

fn are_deterministic<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> bool {
    exprs.into_iter().all(Expr::is_deterministic)
}

fn buffers_used(pipeline: &Pipeline, program: &Program) -> Vec<BufferId> {
    let mut buffers: Vec<_> = program.probes().map(|probe| probe.table).collect();
    let mut inputs = program.inputs.clone();
    inputs.extend(program.simple_filters.iter().flat_map(|filter| filter.inputs()));
    match &pipeline.source {
        Source::Buffer(buffer) | Source::JoinRows { table: buffer, .. } => buffers.push(*buffer),
        Source::Scan(scan) => {
            buffers.extend(scan.key_filters.iter().map(|filter| filter.table));
            for pushed in &scan.pushed {
                pushed.visit(&mut |part| {
                    if let firesteel_plan::Op::Input(input) = part.op {
                        inputs.push(input);
                    }
                });
            }
        }
        Source::Range { .. } | Source::Values { .. } => {}
    }
    buffers.extend(
        inputs
            .iter()
            .filter_map(|input| if let Input::Scalar(id) = input { Some(*id) } else { None }),
    );
    buffers
}
