//! A pipeline in a few words, which hold none of the query's names or values.

use firesteel_plan::stages::{Delivery, Job, OperatorRole, Pipeline, Source, Step};

pub(super) fn outline(pipeline: &Pipeline, job: &Job) -> Vec<&'static str> {
    let mut words = match &pipeline.source {
        Source::Scan(scan) if scan.filters.is_empty() && scan.key_filters.is_empty() => {
            vec!["scan"]
        }
        Source::Scan(_) => vec!["scan", "filter"],
        Source::Range { .. } => vec!["range"],
        Source::Values { .. } => vec!["values"],
        Source::Buffer(_) => vec!["read"],
        Source::JoinRows { matched: true, .. } => vec!["matched"],
        Source::JoinRows { matched: false, .. } => vec!["unmatched"],
    };
    words.extend(pipeline.steps.iter().filter_map(step));
    words.dedup_by(|word, before| word == before && matches!(*word, "filter" | "project"));
    words.extend(pipeline.aggregate.as_ref().map(|_| "aggregate"));
    words.extend(target(&job.buffers[pipeline.target.0].delivery));
    words
}

fn step(step: &Step) -> Option<&'static str> {
    Some(match step {
        Step::Filter(_) | Step::KeepFirst(_) => "filter",
        Step::Compute(..) => "project",
        Step::Probe(_) => "probe",
        Step::Expand { .. } => "expand",
        Step::Repeat { .. } => "repeat",
        Step::Limit { .. } => "limit",
        Step::Count(_) => return None,
    })
}

fn target(delivery: &Delivery) -> Option<&'static str> {
    Some(match delivery {
        Delivery::Local | Delivery::KeySet(_) | Delivery::Discard => return None,
        Delivery::Window { .. } => "window",
        Delivery::Operator(call) if call.role == OperatorRole::Function => "apply",
        Delivery::Operator(_) => "write",
        Delivery::Gather => "gather",
        Delivery::Hash { .. } | Delivery::Routed { .. } | Delivery::Divided { .. } => "shuffle",
        Delivery::Shared => "share",
        Delivery::Sorted { limit: None, .. } | Delivery::SortedInTask { .. } => "sort",
        Delivery::Sorted { .. } => "top",
        Delivery::JoinTable { local: true, .. } => "build",
        Delivery::JoinTable { .. } => "broadcast",
        Delivery::Scalar => "subquery",
        Delivery::Result => "result",
    })
}
