//! How many rows a pipeline gets at a time. What one morsel adds to its sink should be small, since
//! a join's build side and a top-N give memory back only between morsels.

use std::ops::Range;

use firesteel_types::BATCH_ROWS;

/// Joins may make about this many rows of a morsel.
const MOST_PAIRS: usize = 1 << 18;
/// What a row is taken to add before any has been seen.
const FEARED_ROW_BYTES: u64 = 16 << 10;

pub(super) struct MorselSize {
    /// The bytes that one morsel may add.
    allowance: u64,
    for_joins: usize,
    for_memory: usize,
    /// Since the sink was empty.
    rows_fed: u64,
}

impl MorselSize {
    pub fn new(allowance: u64) -> Self {
        let for_memory = (allowance / FEARED_ROW_BYTES).clamp(1, BATCH_ROWS as u64) as usize;
        Self { allowance, for_joins: BATCH_ROWS, for_memory, rows_fed: 0 }
    }

    pub fn allow_for(&mut self, fan_out: usize) {
        self.for_joins = (MOST_PAIRS / fan_out).clamp(1, BATCH_ROWS);
    }

    /// Takes the next morsel off the start of `rows`.
    pub fn take(&self, rows: &mut Range<usize>) -> Option<Range<usize>> {
        let end = rows.end.min(rows.start + self.for_joins.min(self.for_memory));
        (rows.start < end).then(|| std::mem::replace(&mut rows.start, end)..end)
    }

    /// The sink holds `bytes` after another `rows`.
    pub fn learn(&mut self, rows: usize, bytes: u64) {
        self.rows_fed += rows as u64;
        let affordable = self.allowance / bytes.div_ceil(self.rows_fed).max(1);
        self.for_memory = (affordable as usize).clamp(1, BATCH_ROWS.min(4 * self.for_memory));
    }

    pub fn start_afresh(&mut self) {
        self.rows_fed = 0;
    }
}
