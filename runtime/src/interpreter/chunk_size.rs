//! How many rows an operator takes at a time, so that its columns stay small however long values are.

use std::cell::{Cell, RefCell};

use firesteel_types::{BATCH_ROWS, Column, Error, Repr, Result, Values};
use rustc_hash::FxHashMap;

/// However much memory there is, a column of more bytes gains nothing.
const LARGEST_COLUMN: usize = 64 << 20;
/// What a string that a function makes is taken to need, before any has been seen.
const FEARED_VALUE_BYTES: usize = 256 << 10;
/// An operator's chunks grow by at most this factor at a time.
const GROWTH: usize = 8;

pub(super) struct ChunkSizes {
    /// The bytes that one column may take.
    allowance: usize,
    first_rows: usize,
    /// By the address of the [site](super::pieces::Site).
    most_rows: RefCell<FxHashMap<usize, usize>>,
    /// The bytes of the largest column of the current evaluation.
    largest: Cell<usize>,
    may_give_up: Cell<bool>,
    has_given_up: Cell<bool>,
}

impl ChunkSizes {
    pub fn new(allowance: usize) -> Self {
        Self {
            allowance: allowance.min(LARGEST_COLUMN),
            first_rows: (allowance / FEARED_VALUE_BYTES).clamp(1, BATCH_ROWS),
            most_rows: RefCell::default(),
            largest: Cell::new(0),
            may_give_up: Cell::new(false),
            has_given_up: Cell::new(false),
        }
    }

    pub fn allowance(&self) -> usize {
        self.allowance
    }

    pub fn most_rows(&self, site: usize, makes_strings: impl FnOnce() -> bool) -> usize {
        let first = || if makes_strings() { self.first_rows } else { BATCH_ROWS };
        *self.most_rows.borrow_mut().entry(site).or_insert_with(first)
    }

    /// What `evaluate` gives for so many `rows`, or `None` if `site` must take fewer of them.
    pub fn attempt<T>(
        &self,
        site: usize,
        rows: usize,
        evaluate: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        self.largest.set(0);
        self.may_give_up.set(rows > 1);
        let outcome = evaluate();
        self.may_give_up.set(false);
        let is_too_large = self.has_given_up.take() && outcome.is_err();
        let affordable = self.allowance.saturating_mul(rows) / self.largest.get().max(1);
        if let Some(most) = self.most_rows.borrow_mut().get_mut(&site) {
            let bound = if is_too_large { rows / 2 } else { (*most).max(GROWTH * rows) };
            *most = affordable.min(bound).clamp(1, BATCH_ROWS);
        }
        if is_too_large { Ok(None) } else { outcome.map(Some) }
    }

    /// The current evaluation has done what it must not do a second time.
    pub fn commit(&self) {
        self.may_give_up.set(false);
    }

    /// Takes note of a column that has been made.
    pub fn note(&self, column: &Column) {
        let bytes = match &column.values {
            // Strings that repeat share their bytes.
            Values::Bytes(strings) => strings.total_length().min(strings.data().len()),
            _ => bytes_of_copy(column),
        };
        self.largest.set(self.largest.get().max(bytes));
    }

    /// Ends the attempt if a column of so many `bytes` is too large to make.
    pub fn check(&self, bytes: usize) -> Result<()> {
        self.largest.set(self.largest.get().max(bytes));
        // With some slack, rows of varying length do not fail every other attempt.
        if bytes / 2 > self.allowance && self.may_give_up.get() {
            self.has_given_up.set(true);
            return Err(Error::internal("a chunk is too large"));
        }
        Ok(())
    }
}

/// What a copy of the strings or nested values of `column` takes.
pub(super) fn bytes_of_copy(column: &Column) -> usize {
    if column.values.repr() == Repr::Bytes { column.byte_size() } else { 0 }
}
