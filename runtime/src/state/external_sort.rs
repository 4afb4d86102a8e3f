//! A sort within one task, of more rows than fit in memory. Rows that tie keep their order.

use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_plan::stages::Slot;
use firesteel_plan::{ColumnId, Facts};
use firesteel_types::{Column, DataType, Result};

use super::segment::SEGMENT_BYTES;
use super::{RangeBounds, RowLayout, RowSlice, RowWriter, SortOrder, SortedRun, Spiller};
use crate::Stop;
use crate::spill_file::SpillSpace;

/// Each partition of a merge reads a segment of every run, of which it needs only a part. Beyond so
/// many times its own bytes, merging some runs ahead costs less.
const MOST_BYTES_READ_IN_VAIN: usize = 4;
const FEWEST_RUNS_AT_ONCE: usize = 8;

pub(crate) struct ExternalSort {
    order: SortOrder,
    spiller: Arc<Spiller>,
    /// The rows that are in no run yet. They have a pool of their own.
    waiting: RowWriter,
    runs: Vec<SortedRun>,
}

impl ExternalSort {
    pub fn new(layout: &Arc<RowLayout>, keys: &[SortKey<usize>], space: &SpillSpace) -> Self {
        Self {
            order: SortOrder::new(layout, keys),
            spiller: Spiller::new(space, layout, false),
            waiting: RowWriter::new(layout, 1, &space.memory.child()),
            runs: Vec::new(),
        }
    }

    /// For rows of `slots`, ascending by the first.
    pub(super) fn by_first(slots: &[Slot], space: &SpillSpace) -> Self {
        Self::new(&Arc::new(RowLayout::new(slots, vec![], false)), &[SortKey::ascending(0)], space)
    }

    /// A column of such rows that no plan knows.
    pub(super) fn slot(data_type: DataType, nullable: bool) -> Slot {
        Slot { id: ColumnId(0), facts: Facts::of(&data_type, nullable), data_type }
    }

    pub fn layout(&self) -> &Arc<RowLayout> {
        &self.order.layout
    }

    /// Adds `count` rows, given a column for each field.
    pub fn append(&mut self, columns: &[Column], count: usize) -> Result<()> {
        self.waiting.append(columns, count)?;
        self.spill_if_full()
    }

    fn spill_if_full(&mut self) -> Result<()> {
        let entries = self.waiting.len() * SortedRun::BYTES_FOR_EACH_ROW;
        if self.waiting.pool().used() + entries as u64 > self.spiller.space.budget / 2 {
            self.spill_waiting()?;
        }
        Ok(())
    }

    /// `rows` have its layout.
    pub fn add_run(&mut self, rows: RowWriter) -> Result<()> {
        let run = SortedRun::new(&self.order, rows, usize::MAX)?;
        self.runs.push(run.spill(&self.order, &self.spiller)?);
        Ok(())
    }

    fn spill_waiting(&mut self) -> Result<()> {
        let rows = self.waiting.take();
        self.add_run(rows)
    }

    /// Hands all rows to `read` in order, until it returns false.
    pub fn merge(
        mut self,
        stop: &Stop,
        read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>,
    ) -> Result<()> {
        self.spill_waiting()?;
        let runs = combine_runs(&self.order, self.runs, 1, &self.spiller, stop)?;
        merge_runs(self.order, &Vec::from_iter(&runs), &self.spiller.space, read)
    }
}

/// Merges neighbours among `runs`, until those of so many `tasks` are few enough to be merged at once.
pub(crate) fn combine_runs(
    order: &SortOrder,
    mut runs: Vec<SortedRun>,
    tasks: usize,
    spiller: &Arc<Spiller>,
    stop: &Stop,
) -> Result<Vec<SortedRun>> {
    let at_once = (spiller.space.budget as usize / SEGMENT_BYTES).max(FEWEST_RUNS_AT_ONCE);
    while runs.len() > (MOST_BYTES_READ_IN_VAIN * at_once / tasks).max(2) {
        let mut left = std::mem::take(&mut runs).into_iter().peekable();
        while left.peek().is_some() {
            let some = Vec::from_iter(left.by_ref().take(at_once));
            runs.push(merge_to_disk(order, &some, spiller, stop)?);
        }
    }
    Ok(runs)
}

fn merge_to_disk(
    order: &SortOrder,
    runs: &[SortedRun],
    spiller: &Arc<Spiller>,
    stop: &Stop,
) -> Result<SortedRun> {
    let same_order = || SortOrder::new(&order.layout, &order.keys);
    let waiting = RowWriter::new(&order.layout, 1, &spiller.space.memory.child());
    let mut parts =
        ExternalSort { order: same_order(), spiller: Arc::clone(spiller), waiting, runs: vec![] };
    merge_runs(same_order(), &Vec::from_iter(runs), &spiller.space, &mut |rows| {
        stop.check()?;
        parts.waiting.copy_in(rows, |field| !spiller.keeps(field))?;
        parts.spill_if_full().map(|()| true)
    })?;
    parts.spill_waiting()?;
    SortedRun::concat(order, parts.runs, spiller)
}

/// Hands the rows of `runs` to `read` in order, until it returns false.
pub(crate) fn merge_runs(
    order: SortOrder,
    runs: &[&SortedRun],
    space: &SpillSpace,
    read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>,
) -> Result<()> {
    let partitions = SortedRun::partitions_to_merge(runs, space.budget) as usize;
    let bounds = RangeBounds::new(order, runs, partitions, &space.memory)?;
    let mut goes_on = true;
    for partition in 0..bounds.partitions() {
        bounds.merge(runs, partition, usize::MAX, &space.memory, &mut |rows| {
            goes_on = goes_on && read(rows)?;
            Ok(())
        })?;
        if !goes_on {
            break;
        }
    }
    Ok(())
}
