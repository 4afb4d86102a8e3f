//! Divides the partition of a join's frequent key among the workers.
//!
//! Each share gets some rows of the partition's larger side, and all of the other side. The larger
//! side is divided between whole blocks: one that is computed again has the same rows, but maybe in
//! another order. Mostly a share then runs where its blocks are, and those rows never travel.

use std::ops::Range;

use firesteel_plan::stages::{BufferId, Delivery, ProbeKind, Source, Step};

use super::divide::{Divider, Share};
use super::protocol::Selection;
use crate::job::finalize::ROWS_OF_SMALLEST_TASK;
use crate::job::runs::divide_by_size;
use crate::job::shuffled_join;
use crate::{Destination, PreparedJob};

/// The shares of a frequent key are smaller than the others, so that the workers end together.
const SHARES_FOR_A_USUAL_ONE: u64 = 4;

#[derive(Default)]
pub(super) struct FrequentKeys {
    /// In order.
    pub partitions: Vec<u64>,
    pub shares: Vec<Share>,
}

impl FrequentKeys {
    /// `sizes` are the rows of each partition, which would make `count` shares.
    pub fn find(divider: &Divider<'_>, sizes: &[u64], count: u64) -> Self {
        let (prepared, mut found) = (&divider.run.prepared, Self::default());
        // A lost shard is computed again in another run, whose blocks are not these.
        let is_cached = matches!(divider.destination, Destination::Cache(_))
            && prepared.writes_result(divider.stage);
        let sides = divisible_sides(prepared, divider.stage);
        let factor = prepared.description.frequent_key_factor;
        let Some(factor) = factor.filter(|_| !is_cached && !sides.is_empty()) else { return found };

        let total: u64 = sizes.iter().sum();
        let median = *sizes.to_vec().select_nth_unstable((sizes.len() - 1) / 2).1;
        // A partition is the work of one thread, which must not take much longer than the others.
        let harmless = (total / (2 * divider.capacity.threads as u64))
            .max((factor * median as f64) as u64)
            .max(prepared.task_rows.unwrap_or(2 * ROWS_OF_SMALLEST_TASK));
        let rows_of = |side: &BufferId| (*side, divider.parents.partition_rows(*side, sizes.len()));
        let sides = Vec::from_iter(sides.iter().map(rows_of));
        for (partition, size) in sizes.iter().enumerate().filter(|(_, size)| **size > harmless) {
            // To divide the smaller side would send the larger one to all.
            let larger = sides.iter().find(|(_, rows)| 2 * rows[partition] >= *size);
            if let Some((divided, _)) = larger {
                let wanted = (SHARES_FOR_A_USUAL_ONE * size).div_ceil(total.div_ceil(count));
                found.divide(divider, *divided, partition, sizes.len(), wanted.min(count));
            }
        }
        found
    }

    fn divide(
        &mut self,
        divider: &Divider<'_>,
        divided: BufferId,
        partition: usize,
        partitions: usize,
        count: u64,
    ) {
        let blocks = Vec::from_iter(divider.parents.to(divided));
        let sizes = Vec::from_iter(blocks.iter().map(|it| it.rows_of(partition, partitions)));
        for run in divide_by_size(&sizes, count) {
            let run = run.start as usize..run.end as usize;
            let inputs = blocks[run.start].input..blocks[run.end - 1].input + 1;
            let selection = Selection::FrequentKey { partition: partition as u64, divided, inputs };
            let largest = run.clone().max_by_key(|at| sizes[*at]);
            let holder = largest.map(|at| blocks[at].block.holder.number);
            self.shares.push(Share { holder, ..Share::new(selection, sizes[run].iter().sum()) });
        }
        self.partitions.push(partition as u64);
    }

    /// The parts of `range` without a frequent key.
    pub fn around(&self, range: Range<u64>) -> Vec<Range<u64>> {
        let within = || self.partitions.iter().copied().filter(|it| range.contains(it));
        let starts = [range.start].into_iter().chain(within().map(|partition| partition + 1));
        let parts = starts.zip(within().chain([range.end])).map(|(start, end)| start..end);
        parts.filter(|part| !part.is_empty()).collect()
    }
}

/// The shuffles of a stage whose rows may go to any one share that has all rows of the other shuffle.
fn divisible_sides(prepared: &PreparedJob, stage: usize) -> Vec<BufferId> {
    let pipelines = &prepared.job.stages[stage].pipelines;
    let [build, probe, ..] = &pipelines[..] else { return vec![] };
    let (&Source::Buffer(building), &Source::Buffer(probing), Some(Step::Probe(step))) =
        (&build.source, &probe.source, probe.steps.first())
    else {
        return vec![];
    };
    // What follows the join in its stage may rely on each key being in one task.
    let mut targets = pipelines.iter().map(|pipeline| prepared.delivery(pipeline.target));
    let sorts = targets.any(|it| matches!(it, Delivery::SortedInTask { .. }));
    let is_plain_join = step.table == build.target && build.steps.is_empty() && building != probing;
    if sorts || !is_plain_join || !shuffled_join::is_whole_stage(prepared, stage) {
        return vec![];
    }
    // A side can be copied only if no row of it is handed on for having a match, or for having none.
    let copies_building = !step.marks;
    let copies_probing = matches!(step.kind, ProbeKind::Inner | ProbeKind::Nothing);
    let sides = [copies_building.then_some(probing), copies_probing.then_some(building)];
    sides.into_iter().flatten().collect()
}
