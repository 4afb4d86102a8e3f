//! The lineage of a job: its stages, and the values that are broadcast between them.

use firesteel_plan::Input;
use firesteel_plan::stages::{BufferId, Delivery, Job, Pipeline, Source};

use crate::Program;

#[derive(Clone, Copy, Debug)]
pub(super) enum Dataset {
    Stage(usize),
    /// One partition: a shared join table, or the value of a scalar subquery.
    Broadcast(BufferId),
}

#[derive(Default)]
pub(super) struct Graph {
    pub datasets: Vec<Dataset>,
    pub parents: Vec<Vec<usize>>,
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
        for (stage, programs) in programs.iter().enumerate() {
            let pipelines = || job.stages[stage].pipelines.iter().zip(programs);
            let mut parents = Vec::new();
            for (pipeline, program) in pipelines() {
                if let Source::JoinRows { table, .. } = pipeline.source {
                    parents.extend(&users[table.0].markers);
                }
                for buffer in buffers_used(pipeline, program) {
                    let users = &mut users[buffer.0];
                    match job.buffers[buffer.0].delivery {
                        ref delivery if delivery.is_local() => {}
                        Delivery::JoinTable { .. } | Delivery::Scalar => {
                            let add =
                                || graph.add(Dataset::Broadcast(buffer), users.writers.clone());
                            parents.push(*users.broadcast.get_or_insert_with(add));
                        }
                        _ => parents.extend(&users.writers),
                    }
                }
            }
            let dataset = graph.add(Dataset::Stage(stage), parents);
            for (pipeline, program) in pipelines() {
                users[pipeline.target.0].writers.push(dataset);
                program
                    .probes()
                    .filter(|probe| probe.marks)
                    .for_each(|probe| users[probe.table.0].markers.push(dataset));
            }
            if pipelines()
                .any(|(pipeline, _)| job.buffers[pipeline.target.0].delivery == Delivery::Result)
            {
                graph.results.push(dataset);
            }
        }
        graph
    }

    fn add(&mut self, dataset: Dataset, mut parents: Vec<usize>) -> usize {
        parents.sort_unstable();
        parents.dedup();
        self.datasets.push(dataset);
        self.parents.push(parents);
        self.datasets.len() - 1
    }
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
