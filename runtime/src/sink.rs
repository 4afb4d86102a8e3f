//! Where a pipeline's rows end up within one task.

use std::sync::Arc;

use firesteel_types::{BATCH_ROWS, Batch, Column, Result};

use crate::spill_file::SpillSpace;
use crate::state::{GroupTable, RowBlock, RowSlice, RowWriter};
use crate::{MemoryPool, Reservation, SinkProgram};

pub enum Sink<'a> {
    Rows(RowWriter),
    Groups(Box<GroupTable<'a>>),
    /// Results of the interpreter, whose columns need not become rows first.
    Batches(Vec<(Batch, Reservation)>, Arc<MemoryPool>),
    Discard,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(
        program: &'a SinkProgram,
        pool: &Arc<MemoryPool>,
        space: &SpillSpace,
    ) -> Result<Self> {
        Ok(match program {
            SinkProgram::Rows { layout, partitions, .. } => {
                Self::Rows(RowWriter::new(layout, *partitions, pool))
            }
            SinkProgram::Groups { grouping, partitions, .. } => {
                Self::Groups(Box::new(GroupTable::new(grouping, *partitions, pool, space)?))
            }
            SinkProgram::Discard => Self::Discard,
        })
    }
}

/// `batch`, counted against `pool`.
pub(crate) fn reserved(batch: Batch, pool: &Arc<MemoryPool>) -> Result<(Batch, Reservation)> {
    let reservation = pool.reserve(batch.columns.iter().map(Column::byte_size).sum())?;
    Ok((batch, reservation))
}

/// Copies rows into batches of a useful size.
pub(crate) fn to_batches(block: &RowBlock) -> Result<Vec<Batch>> {
    const LARGEST_BATCH: usize = 4 << 20;
    let portions = RowSlice::portions(block.all_slices(), 4 * BATCH_ROWS, LARGEST_BATCH);
    portions.iter().map(|slices| RowSlice::batch_of(slices)).collect()
}
