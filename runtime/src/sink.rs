//! Where a pipeline's rows end up within one task.

use std::sync::Arc;

use firesteel_types::{BATCH_ROWS, Batch, Column, Result};

use crate::state::{GroupTable, RowBlock, RowWriter};
use crate::{MemoryPool, Reservation, SinkProgram};

pub enum Sink<'a> {
    Rows(RowWriter),
    Groups(GroupTable<'a>),
    /// Results of the interpreter, whose columns need not become rows first.
    Batches(Vec<(Batch, Reservation)>, Arc<MemoryPool>),
    Discard,
}

impl<'a> Sink<'a> {
    pub(crate) fn new(program: &'a SinkProgram, pool: &Arc<MemoryPool>) -> Result<Self> {
        Ok(match program {
            SinkProgram::Rows { layout, partitions, .. } => {
                Self::Rows(RowWriter::new(layout, *partitions, pool))
            }
            SinkProgram::Groups { grouping, partitions, .. } => {
                Self::Groups(GroupTable::new(grouping, *partitions, pool)?)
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
    let mut batches = Vec::new();
    let mut slices = block.all_slices().peekable();
    while slices.peek().is_some() {
        let (mut run, mut rows) = (Vec::new(), 0);
        while let Some(slice) = slices.next_if(|_| rows < 4 * BATCH_ROWS) {
            rows += slice.len();
            run.push(slice);
        }
        batches.push(Batch { columns: crate::state::RowSlice::columns_of(&run)?, rows });
    }
    Ok(batches)
}
