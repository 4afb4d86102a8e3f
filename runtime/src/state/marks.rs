//! Which rows of a join table have matched.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicI8, Ordering::Relaxed};

use firesteel_types::Result;
use itertools::Itertools;

use crate::memory::{MemoryPool, Reservation};

/// A byte for each row, which only ever changes from 0 to 1. So any threads may set them at once,
/// and compiled code does so with plain stores.
#[derive(Debug)]
pub struct Marks {
    /// Is 0, unless another machine has sent only some rows, which nothing sets any more.
    first_row: usize,
    flags: Box<[AtomicI8]>,
    _reservation: Reservation,
}

impl Marks {
    /// None of so many `rows` has matched.
    pub(crate) fn new(rows: usize, pool: &Arc<MemoryPool>) -> Result<Arc<Self>> {
        Self::of(0, std::iter::repeat_n(0, rows), pool)
    }

    pub(crate) fn of(
        first_row: usize,
        flags: impl ExactSizeIterator<Item = i8>,
        pool: &Arc<MemoryPool>,
    ) -> Result<Arc<Self>> {
        let _reservation = pool.reserve(flags.len())?;
        Ok(Arc::new(Self { first_row, flags: flags.map(AtomicI8::new).collect(), _reservation }))
    }

    pub(crate) fn len(&self) -> usize {
        self.flags.len()
    }

    pub fn address(&self) -> *const AtomicI8 {
        self.flags.as_ptr()
    }

    #[inline]
    pub(crate) fn is_set(&self, row: u32) -> bool {
        self.flags[row as usize].load(Relaxed) != 0
    }

    /// A store takes the cache line from all other cores, so a row that has its mark gets none.
    #[inline]
    pub(crate) fn set(&self, row: u32) {
        if !self.is_set(row) {
            self.flags[row as usize].store(1, Relaxed);
        }
    }

    /// For each of `rows`, 1 if any of `all` has its mark. The same marks may occur many times.
    pub(crate) fn union<'a>(all: impl Iterator<Item = &'a Self>, rows: Range<usize>) -> Vec<i8> {
        let mut union = vec![0; rows.len()];
        for marks in all.unique_by(|marks| marks.address()) {
            let flags = marks.flags[rows.start - marks.first_row..][..rows.len()].iter();
            union.iter_mut().zip(flags).for_each(|(any, flag)| *any |= flag.load(Relaxed));
        }
        union
    }
}
