//! The state of one custom aggregate in one group, when that alone is too large for memory.

use bumpalo::Bump;
use firesteel_functions::{AggregateState, Aggregator, OrderedState, ValueCounts};
use firesteel_types::{
    BATCH_ROWS, Column, ColumnBuilder, DataType, Datum, Result, Value, compare_datums,
};

use super::{ExternalSort, sum_overflow};
use crate::Stop;
use crate::spill_file::{Extent, SpillSpace};

/// Serialized states, each of the rows that follow those of the one before it.
#[derive(Default)]
pub(crate) struct SpilledState(Vec<Extent>);

impl SpilledState {
    /// The size from which a state goes to disk. Writing and reading it takes several copies.
    pub fn threshold(space: &SpillSpace) -> usize {
        space.budget as usize / 2
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte_size(&self) -> usize {
        self.0.iter().map(Extent::len).sum()
    }

    pub fn push(&mut self, state: Box<dyn AggregateState>, space: &SpillSpace) -> Result<()> {
        let mut serialized = Vec::new();
        state.serialize(&mut serialized);
        drop(state);
        self.0.push(space.file.write(&serialized)?);
        Ok(())
    }

    pub fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    pub fn finish<'a>(
        self,
        aggregator: &dyn Aggregator,
        space: &SpillSpace,
        stop: &Stop,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let mut state = aggregator.start();
        if let Some(empty) = state.value_counts() {
            let (sorted, total) = self.sort_values(aggregator, empty, space, stop)?;
            return finish_in_order(sorted, empty.in_order(total), space, stop, arena);
        }
        let (mut reservation, mut merged) = (space.memory.reserve_nothing(), 0);
        for extent in &self.0 {
            stop.check()?;
            state.merge(&space.file.read(extent)?)?;
            merged += extent.len();
            // A list's size includes room that it has not touched yet.
            reservation.cover(state.size().min(merged))?;
        }
        state.finish(arena)
    }

    /// Rows of a value and a count, and the total of the counts.
    fn sort_values(
        &self,
        aggregator: &dyn Aggregator,
        empty: &dyn ValueCounts,
        space: &SpillSpace,
        stop: &Stop,
    ) -> Result<(ExternalSort, i64)> {
        let slots = [
            ExternalSort::slot(empty.value_type(), true),
            ExternalSort::slot(DataType::Long, false),
        ];
        // The groups around this one are being merged too.
        let half = SpillSpace { budget: space.budget.div_ceil(2), ..space.clone() };
        let (mut sorted, mut total) = (ExternalSort::by_first(&slots, &half), 0_i64);
        for extent in &self.0 {
            let mut state = aggregator.start();
            state.merge(&space.file.read(extent)?)?;
            let _reservation = space.memory.reserve(state.size())?;
            let mut counts = state.value_counts().into_iter().flat_map(|it| it.counts()).peekable();
            while counts.peek().is_some() {
                stop.check()?;
                let (values, counts): (Vec<_>, Vec<_>) = counts.by_ref().take(BATCH_ROWS).unzip();
                let sum = counts.iter().try_fold(total, |sum, count| sum.checked_add(*count));
                total = sum.ok_or_else(sum_overflow)?;
                let rows = counts.len();
                let values = ColumnBuilder::collect(slots[0].repr(), values)?;
                sorted.append(&[values, Column::from(counts)], rows)?;
            }
        }
        Ok((sorted, total))
    }
}

fn finish_in_order<'a>(
    sorted: ExternalSort,
    mut state: Box<dyn OrderedState>,
    space: &SpillSpace,
    stop: &Stop,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let mut reservation = space.memory.reserve_nothing();
    let (mut current, mut count) = (Value::Null, 0);
    sorted.merge(stop, &mut |rows| {
        stop.check()?;
        let (of_value, of_count) = (&rows.layout().fields[0], &rows.layout().fields[1]);
        for row in rows.iter() {
            let value = row.get(of_value);
            if compare_datums(value, current.datum(), &of_value.slot.data_type).is_ne() {
                if count > 0 {
                    state.add(current.datum(), count)?;
                }
                (current, count) = (value.to_value(), 0);
            }
            count += row.get(of_count).as_i64();
        }
        reservation.cover(state.size()).map(|()| true)
    })?;
    if count > 0 {
        state.add(current.datum(), count)?;
    }
    state.finish(arena)
}
