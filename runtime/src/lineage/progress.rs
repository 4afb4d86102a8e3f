//! How far jobs have come.

use std::ops::Sub;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The parts of a dataset, which its tasks divide among them.
const PARTS: u64 = 1 << 32;

/// Counts for any number of jobs. A task counts once, however often it has to run.
#[derive(Default)]
pub(crate) struct ProgressMeter {
    tasks: AtomicU64,
    done_tasks: AtomicU64,
    parts: AtomicU64,
    done_parts: AtomicU64,
}

impl ProgressMeter {
    pub(super) fn expect_datasets(&self, count: usize) {
        self.parts.fetch_add(PARTS * count as u64, Relaxed);
    }

    pub(super) fn divide_dataset(&self, tasks: usize) {
        self.tasks.fetch_add(tasks as u64, Relaxed);
        self.done_parts.fetch_add(PARTS.checked_rem(tasks as u64).unwrap_or(PARTS), Relaxed);
    }

    pub(super) fn finish_one_of(&self, tasks: usize) {
        self.done_tasks.fetch_add(1, Relaxed);
        self.done_parts.fetch_add(PARTS / tasks as u64, Relaxed);
    }

    pub fn read(&self) -> TaskCounts {
        TaskCounts {
            done: self.done_tasks.load(Relaxed),
            done_parts: self.done_parts.load(Relaxed),
            known: self.tasks.load(Relaxed),
            parts: self.parts.load(Relaxed),
        }
    }
}

/// The counts only grow. The difference of two is about the jobs that started between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TaskCounts {
    pub done: u64,
    /// A stage's tasks are known once its inputs are done.
    pub known: u64,
    parts: u64,
    done_parts: u64,
}

impl TaskCounts {
    /// From 0 to 1. All stages weigh the same, also those whose tasks are not known yet.
    pub fn share_done(&self) -> f64 {
        (self.done_parts as f64 / self.parts.max(1) as f64).min(1.0)
    }
}

impl Sub for TaskCounts {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            done: self.done - earlier.done,
            known: self.known - earlier.known,
            parts: self.parts.wrapping_sub(earlier.parts),
            done_parts: self.done_parts.wrapping_sub(earlier.done_parts),
        }
    }
}
