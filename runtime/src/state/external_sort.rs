//! A sort within one task, of more rows than fit in memory. Rows that tie keep their order.

use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_plan::stages::Slot;
use firesteel_plan::{ColumnId, Facts};
use firesteel_types::{Column, DataType, Result};

use super::{RangeBounds, RowLayout, RowSlice, RowWriter, SortOrder, SortedRun, Spiller};
use crate::spill_file::SpillSpace;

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
    pub fn merge(mut self, read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>) -> Result<()> {
        self.spill_waiting()?;
        merge_runs(self.order, &Vec::from_iter(&self.runs), &self.spiller.space, read)
    }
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
