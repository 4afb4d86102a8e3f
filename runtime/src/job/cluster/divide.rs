//! Once a stage's inputs are known: divides them among the machines.

use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery, RangeCuts, Scan, Source};
use firesteel_types::{Error, RemoteSplit, Result};

use super::description::FirstLevel;
use super::frequent_keys::FrequentKeys;
use super::parents::{Parents, buffers_read};
use super::protocol::Selection;
use crate::job::finalize::{
    BYTES_OF_A_LARGE_RUN, ROWS_OF_LARGEST_RESULT_TASK, ROWS_OF_SMALLEST_TASK, range_len,
    request_for,
};
use crate::job::places::{NextPlace, PlacedScan};
use crate::job::run::Run;
use crate::job::runs::{divide_by_size, divide_evenly, divide_into};
use crate::state::KeyRows;
use crate::{Capacity, Destination};

/// Scans are uneven, so a machine that ends early should find more to do.
const SCAN_SHARES_OF_A_MACHINE: u64 = 2;
/// With fewer rows for each thread, a machine's second share costs more than it evens out.
const ROWS_OF_A_THREAD_IN_A_LONG_SCAN: u64 = 8 << 20;
/// A task holds its rows before it caches them.
const ROWS_OF_LARGEST_KEPT_SHARE: u64 = 8 << 20;
/// A thread gets through about so many rows in the time of one call between machines.
const ROWS_FOR_THE_TIME_OF_A_CALL: u64 = 16 << 10;

/// What one task of the driver reads.
#[derive(Clone)]
pub(super) struct Share {
    pub selection: Selection,
    pub scan: Option<ScanShare>,
    /// About how many it reads.
    pub rows: u64,
    /// The number of a worker that holds much of what only this share reads.
    pub holder: Option<usize>,
}

#[derive(Clone)]
pub(super) struct ScanShare {
    pub remote_splits: Vec<RemoteSplit>,
    /// About those of the whole table.
    pub table_rows: u64,
    /// Where the first remote split begins in the table.
    pub first_place: NextPlace,
}

impl Share {
    pub fn new(selection: Selection, rows: u64) -> Self {
        Self { selection, scan: None, rows, holder: None }
    }
}

pub(super) struct Divider<'a> {
    pub run: &'a Run,
    pub stage: usize,
    pub parents: Parents<'a>,
    pub capacity: Capacity,
    pub first_level: FirstLevel,
    pub destination: &'a Destination,
}

impl Divider<'_> {
    /// The shares of the stage, of which there is at least one.
    pub fn shares(&self) -> Result<Vec<Share>> {
        let (prepared, parents) = (&self.run.prepared, self.parents);
        let pipelines = &prepared.job.stages[self.stage].pipelines;
        // Later pipelines need all the rows of a key, which only a shuffle brings together.
        let is_divisible = prepared.job.leading_pipelines(self.stage) == 1;
        let requested = prepared.job.requested_tasks(self.stage).map(u64::from);
        let count = |rows| match is_divisible {
            true => requested.unwrap_or_else(|| self.count(rows, 1)),
            false => 1,
        };
        let divide = if requested.is_some() { divide_into } else { divide_evenly };
        let by_position = |rows| {
            let share =
                |it: Range<u64>| Share::new(Selection::Range(it.clone()), it.end - it.start);
            Ok(divide(rows, count(rows)).into_iter().map(share).collect())
        };
        let buffer = match &pipelines[0].source {
            Source::Scan(scan) => return self.of_scan(scan, is_divisible),
            Source::Range { start, end, step, .. } => {
                return by_position(range_len(*start, *end, *step));
            }
            Source::Values { rows, .. } => return by_position(rows.len() as u64),
            Source::JoinRows { table, .. } => return by_position(parents.rows_of_table(*table)),
            Source::Buffer(buffer) => *buffer,
        };
        let rows = parents.rows(buffer);
        let count_of_sorted = |cuts: RangeCuts| match cuts {
            RangeCuts::BetweenLargeRuns => {
                let bytes = rows.saturating_mul(prepared.layouts[buffer.0].width as u64);
                (bytes / BYTES_OF_A_LARGE_RUN).min(count(rows))
            }
            _ => count(rows),
        };
        match *prepared.delivery(buffer) {
            Delivery::Sorted { limit: None, cuts, .. } if count_of_sorted(cuts) > 1 => {
                self.of_sorted(buffer, count_of_sorted(cuts))
            }
            Delivery::Routed { tasks } => {
                let share = |task: Range<u64>| {
                    let selection = Selection::Partitions { ranges: vec![task], bytes: 0 };
                    Share::new(selection, rows / u64::from(tasks))
                };
                Ok(divide_into(tasks.into(), tasks.into()).into_iter().map(share).collect())
            }
            Delivery::Shared => Ok(self.of_stored(buffer, divide(rows, count(rows)))),
            Delivery::Divided { tasks, only_merges } => {
                let most = if only_merges { parents.to(buffer).count() } else { usize::MAX };
                Ok(self.of_stored(buffer, divide_into(rows, (most as u64).clamp(1, tasks.into()))))
            }
            Delivery::Hash { partitions, .. } => {
                Ok(self.of_shuffles(self.first_level.partitions(partitions) as usize))
            }
            _ => Ok(vec![Share::new(Selection::All, rows)]),
        }
    }

    fn count(&self, rows: u64, for_each_machine: u64) -> u64 {
        let (prepared, Capacity { machines, threads, .. }) = (&self.run.prepared, self.capacity);
        let threads_of_one = (threads / machines).max(1) as u64;
        let probes = prepared.pipelines(self.stage).flat_map(|(_, program)| program.probes());
        let loops = probes.filter(|probe| probe.table_keys.is_empty());
        let work = loops.fold(rows, |work, probe| {
            work.saturating_mul(self.parents.rows_of_table(probe.table).max(1))
        });
        let largest = match self.destination {
            _ if !prepared.writes_result(self.stage) => u64::MAX,
            Destination::Caller => 2 * ROWS_OF_LARGEST_RESULT_TASK * threads_of_one,
            Destination::Cache(_) => ROWS_OF_LARGEST_KEPT_SHARE,
        };
        let mut targets =
            prepared.pipelines(self.stage).map(|(it, _)| prepared.delivery(it.target));
        let worthwhile = match prepared.task_rows {
            Some(rows) => work / rows,
            // Nothing says what a row costs in a batch operator.
            None if targets.any(|it| matches!(it, Delivery::Operator(_))) => {
                work / (2 * ROWS_OF_SMALLEST_TASK)
            }
            None => worthwhile_shares(work, threads_of_one),
        };
        worthwhile.min(for_each_machine * machines as u64).max(work / largest).clamp(1, 1 << 20)
    }

    fn of_sorted(&self, buffer: BufferId, count: u64) -> Result<Vec<Share>> {
        let order = self.run.prepared.order(buffer).ok_or_else(|| Error::internal("no order"))?;
        let samples = Vec::from_iter(self.parents.to(buffer).flat_map(|it| &it.written.samples));
        let lasts = KeyRows::bounds(&order, &samples, count as usize, &self.run.memory)?;
        let rows = self.parents.rows(buffer) / (lasts.len() as u64 + 1);
        let partitions = lasts.bounds_of_each_partition(&order, &self.run.memory)?.into_iter();
        let share = |(lasts, partition)| {
            Share::new(Selection::Keys { lasts: Arc::new(lasts), partition, rows }, rows)
        };
        Ok(partitions.map(share).collect())
    }

    /// Each of the `runs` of rows is best read where its middle is.
    fn of_stored(&self, buffer: BufferId, runs: Vec<Range<u64>>) -> Vec<Share> {
        let ends = self.parents.to(buffer).scan(0, |end, contribution| {
            *end += contribution.rows();
            Some((*end, contribution.block.holder.number))
        });
        let ends = Vec::from_iter(ends);
        let share = |run: Range<u64>| {
            let middle = ends.partition_point(|(end, _)| *end <= run.start.midpoint(run.end));
            let holder = ends.get(middle).map(|(_, holder)| *holder);
            Share { holder, ..Share::new(Selection::Rows(run.clone()), run.end - run.start) }
        };
        runs.into_iter().map(share).collect()
    }

    fn of_shuffles(&self, partitions: usize) -> Vec<Share> {
        let (buffers, mut sizes) = (buffers_read(self.run, self.stage), vec![0; partitions]);
        for buffer in &buffers {
            let rows = self.parents.partition_rows(*buffer, partitions);
            sizes.iter_mut().zip(rows).for_each(|(size, rows)| *size += rows);
        }
        let all = || buffers.iter().flat_map(|buffer| self.parents.to(*buffer));
        let (rows, bytes): (u64, u64) =
            (all().map(|it| it.rows()).sum(), all().map(|it| it.written.bytes).sum());
        let frequent = FrequentKeys::find(self, &sizes, self.count(rows, 1));
        frequent.partitions.iter().for_each(|partition| sizes[*partition as usize] = 0);

        let count = self.count(sizes.iter().sum::<u64>().min(rows), 1);
        let share = |run: Range<u64>| {
            let own_rows: u64 = sizes[run.start as usize..run.end as usize].iter().sum();
            let (ranges, bytes) = (frequent.around(run), own_rows * bytes.div_ceil(rows.max(1)));
            let has_any = !ranges.is_empty();
            has_any.then(|| Share::new(Selection::Partitions { ranges, bytes }, own_rows))
        };
        let others = Vec::from_iter(divide_by_size(&sizes, count).into_iter().filter_map(share));
        // These come first, so that each finds the worker free that holds its rows.
        frequent.shares.into_iter().chain(others).collect()
    }

    fn of_scan(&self, scan: &Scan, is_divisible: bool) -> Result<Vec<Share>> {
        let (request, computed) = request_for(self.run, scan, self.run.early_predicates(scan))?;
        let planned = self.run.prepared.resources.table(scan.table);
        let table = computed.as_ref().unwrap_or(planned);
        let long_scan = self.run.prepared.task_rows.unwrap_or(ROWS_OF_A_THREAD_IN_A_LONG_SCAN)
            * self.capacity.threads as u64;
        let count =
            |rows| self.count(rows, if rows < long_scan { 1 } else { SCAN_SHARES_OF_A_MACHINE });
        let most = SCAN_SHARES_OF_A_MACHINE * self.capacity.machines as u64;
        let mut next_place = NextPlace::first_of(&**table, &self.run.inputs);
        let wanted = table.statistics().rows.map_or(most, count).max(most);
        let remote_splits =
            match PlacedScan::of(&self.run.prepared.job.stages[self.stage].pipelines[0]) {
                Some(placed) => placed.remote_splits(&**table, &request, wanted)?,
                None => table.remote_splits(&request, wanted)?,
            };
        let sizes = Vec::from_iter(remote_splits.iter().map(RemoteSplit::rows));
        let runs = match remote_splits.first() {
            _ if !is_divisible => divide_by_size(&sizes, 1),
            Some(RemoteSplit::Held { .. }) => divide_evenly(sizes.len() as u64, u64::MAX),
            _ => divide_by_size(&sizes, count(sizes.iter().sum())),
        };
        let mut left = remote_splits.into_iter();
        let table_rows = planned.statistics().rows.unwrap_or(u64::MAX);
        let share = |run: Range<u64>| {
            let remote_splits = Vec::from_iter(left.by_ref().take(run.count()));
            let (rows, first_place) =
                (remote_splits.iter().map(RemoteSplit::rows).sum(), next_place);
            remote_splits.iter().for_each(|remote_split| next_place.skip(remote_split.rows()));
            let scan = Some(ScanShare { remote_splits, table_rows, first_place });
            Share { scan, ..Share::new(Selection::All, rows) }
        };
        Ok(runs.into_iter().map(share).collect())
    }
}

/// With `n` shares, a stage takes `1 / n` of its work's time, and the driver and each holder of its
/// input answer `n` calls in turn. The sum is least where both are equal.
fn worthwhile_shares(rows: u64, threads_of_a_machine: u64) -> u64 {
    let work_in_calls = rows as f64 / (threads_of_a_machine * ROWS_FOR_THE_TIME_OF_A_CALL) as f64;
    (work_in_calls.sqrt().ceil() as u64).min(rows / (2 * ROWS_OF_SMALLEST_TASK))
}
