//! A window over rows that have been sorted on disk. Partitions that fit in memory are evaluated
//! there, several at a time. Any other goes back to disk.

use firesteel_types::{Batch, Column, Result};

use super::frames::KeyChanges;
use super::stored_partition::StoredPartition;
use super::{Emit, SCRATCH_BYTES, WindowPass};
use crate::state::{ExternalSort, RowSlice};

const MOST_ROWS_AT_ONCE: usize = 4096;
const MOST_BYTES_AT_ONCE: usize = 256 << 10;

impl WindowPass<'_> {
    pub fn run_spilled(&self, sorted: ExternalSort, emit: Emit<'_>) -> Result<()> {
        let mut changes = KeyChanges::new(self.window.partition_by.iter().copied());
        let mut collector = Collector::new(self);
        let mut goes_on = true;
        sorted.merge(self.stop, &mut |rows| {
            for slices in RowSlice::portions([rows], MOST_ROWS_AT_ONCE, MOST_BYTES_AT_ONCE) {
                self.stop.check()?;
                let batch = RowSlice::batch_of(&slices)?;
                let starts = changes.find(&batch, self.layout);
                goes_on = goes_on && collector.add(batch, &starts, emit)?;
            }
            Ok(goes_on)
        })?;
        if goes_on && collector.emit_large(emit)? {
            collector.end_last();
            collector.emit_whole(emit)?;
        }
        Ok(())
    }
}

/// Collects rows until their partitions are whole.
struct Collector<'a> {
    pass: &'a WindowPass<'a>,
    /// The rows of whole partitions, and then those so far of the last one.
    whole: Vec<Batch>,
    last: Vec<Batch>,
    whole_bytes: usize,
    last_bytes: usize,
    /// In place of `last`, once that is too large.
    large: Option<StoredPartition>,
}

impl<'a> Collector<'a> {
    fn new(pass: &'a WindowPass<'a>) -> Self {
        Self { pass, whole: vec![], last: vec![], whole_bytes: 0, last_bytes: 0, large: None }
    }

    /// `starts` tells of each row whether it starts a partition. Tells whether `emit` needs more.
    fn add(&mut self, batch: Batch, starts: &[bool], emit: Emit<'_>) -> Result<bool> {
        let room = self.pass.space.budget as usize / 4;
        let mut start_of_last = 0;
        if let Some(first) = starts.iter().position(|starts| *starts) {
            start_of_last = starts.iter().rposition(|starts| *starts).unwrap_or(first);
            self.extend_last(batch.slice(0, first))?;
            if !self.emit_large(emit)? {
                return Ok(false);
            }
            self.extend_last(batch.slice(first, start_of_last - first))?;
            self.end_last();
        }
        self.extend_last(batch.slice(start_of_last, batch.rows - start_of_last))?;
        if (self.whole_bytes > room || self.last_bytes > room) && !self.emit_whole(emit)? {
            return Ok(false);
        }
        if self.last_bytes > room {
            (self.large, self.last_bytes) = (Some(StoredPartition::on_disk(self.pass)), 0);
            for batch in std::mem::take(&mut self.last) {
                self.extend_last(batch)?;
            }
        }
        Ok(true)
    }

    fn extend_last(&mut self, batch: Batch) -> Result<()> {
        match &mut self.large {
            _ if batch.rows == 0 => {}
            Some(large) => large.append(self.pass, &batch)?,
            None => {
                let bytes: usize = batch.columns.iter().map(Column::byte_size).sum();
                self.last_bytes += bytes + batch.rows * SCRATCH_BYTES;
                self.last.push(batch);
            }
        }
        Ok(())
    }

    fn emit_large(&mut self, emit: Emit<'_>) -> Result<bool> {
        self.large.take().map_or(Ok(true), |large| self.pass.run_row_by_row(&large, emit))
    }

    fn end_last(&mut self) {
        self.whole.append(&mut self.last);
        self.whole_bytes += std::mem::take(&mut self.last_bytes);
    }

    fn emit_whole(&mut self, emit: Emit<'_>) -> Result<bool> {
        let batches = std::mem::take(&mut self.whole);
        self.whole_bytes = 0;
        if batches.is_empty() {
            return Ok(true);
        }
        let columns = self.pass.layout.fields.iter().enumerate().map(|(position, field)| {
            let parts = Vec::from_iter(batches.iter().map(|batch| batch.columns[position].clone()));
            Column::concat(&parts, field.repr)
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let rows = batches.into_iter().map(|batch| batch.rows).sum();
        let _columns =
            self.pass.space.memory.reserve(columns.iter().map(Column::byte_size).sum())?;
        self.pass.run_sorted(Batch { columns, rows }, emit)
    }
}
