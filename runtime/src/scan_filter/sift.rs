//! Tests rows before the rest of their columns are decoded.

use firesteel_plan::stages::Slot;
use firesteel_types::{BATCH_ROWS, Batch, Column, LazyBatches, Result};

use super::Selector;

/// Picking a value out of a page takes about as long as decoding three in a row.
const MANY: f32 = 0.35;

impl Selector<'_> {
    /// Whether sifting would save nothing.
    pub fn passes_many(&self) -> bool {
        self.passing > MANY
    }

    /// Those of the current batch's `rows` that pass, if any do.
    pub fn sift(
        &mut self,
        batches: &mut dyn LazyBatches,
        rows: usize,
        slots: &[Slot],
    ) -> Result<Option<Batch>> {
        let tested = &self.filter.not_null;
        let mut columns = vec![Column::from(Vec::<i8>::new()); slots.len()];
        for at in tested {
            columns[*at] = slots[*at].conform(batches.column(*at, None)?);
        }
        let mut picked = Vec::new();
        for start in (0..rows).step_by(BATCH_ROWS) {
            let end = rows.min(start + BATCH_ROWS);
            match self.select(&columns, start..end) {
                Some(passed) => picked.extend(passed.iter().map(|row| start as u32 + row)),
                None => picked.extend(start as u32..end as u32),
            }
        }
        if picked.is_empty() {
            return Ok(None);
        }
        for (at, column) in columns.iter_mut().enumerate() {
            *column = if column.is_empty() {
                batches.column(at, Some(&picked))?
            } else {
                column.take(&picked)
            };
        }
        Ok(Some(Batch { columns, rows: picked.len() }))
    }
}
