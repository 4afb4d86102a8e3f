//! Prints what a run has counted of an operator.

use firesteel_plan::stages::{CounterId, Job, Step};
use rustc_hash::FxHashMap;

use super::expression::list;
use crate::physical::Operator;
use crate::stages::{Counted, Counters};

pub(super) struct Counts<'a> {
    counters: &'a Counters<'a>,
    rows: &'a FxHashMap<CounterId, u64>,
    stages: FxHashMap<CounterId, Vec<usize>>,
}

impl<'a> Counts<'a> {
    pub fn new(job: &Job, counters: &'a Counters, rows: &'a FxHashMap<CounterId, u64>) -> Self {
        let mut stages = FxHashMap::<_, Vec<_>>::default();
        for (number, stage) in job.stages.iter().enumerate() {
            for step in stage.pipelines.iter().flat_map(|pipeline| &pipeline.steps) {
                if let Step::Count(counter) = step {
                    stages.entry(*counter).or_default().push(number);
                }
            }
        }
        stages.values_mut().for_each(Vec::dedup);
        Self { counters, rows, stages }
    }

    pub fn of(&self, operator: &Operator, counted: Counted) -> String {
        let Some(counter) = self.counters.find(operator, counted) else {
            return "(reused)".to_owned();
        };
        let rows = self.rows.get(&counter.id).unwrap_or(&0);
        if counted == Counted::Partial {
            // They may be counted where they arrive, so the counter's stage would mislead.
            return format!("(rows={rows})");
        }
        let filtered = if counter.is_key_filtered { " after join keys" } else { "" };
        let stages = match self.stages.get(&counter.id).map_or(&[][..], Vec::as_slice) {
            [stage] => format!("stage {stage}"),
            [first, .., last] if last - first >= 8 => format!("stages {first} to {last}"),
            stages => format!("stages {}", list(stages, usize::to_string)),
        };
        format!("(estimated={:.0}, rows={rows}{filtered}, {stages})", operator.rows)
    }
}
