//! What the iterators of one task share.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use firesteel_types::{CancelToken, Error, Result};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::block::{Block, Disk};
use super::store::Stage;
use crate::{JobStats, MemoryPool, Reservation, ResultPartitions};

pub(super) type Records<T> = Box<dyn Iterator<Item = T>>;

/// The records of one partition, computed as they are read. It ends early if its task fails or is
/// cancelled, and then whatever is made of it is thrown away.
pub struct Partition<T> {
    index: usize,
    records: Records<T>,
}

impl<T> Partition<T> {
    pub(super) fn new(index: usize, records: Records<T>) -> Self {
        Self { index, records }
    }

    /// Its position among the partitions of its RDD.
    pub fn index(&self) -> usize {
        self.index
    }
}

impl<T> Iterator for Partition<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.records.next()
    }
}

impl<T> fmt::Debug for Partition<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Partition").field(&self.index).finish()
    }
}

/// What the tasks of one job share.
pub(super) struct Workspace {
    pub memory: Arc<MemoryPool>,
    pub threads: usize,
    pub folders: Vec<PathBuf>,
    pub scanned_rows: AtomicU64,
    pub shuffled_bytes: AtomicU64,
    pub spilled_bytes: Arc<AtomicU64>,
    /// The SQL queries that it has started.
    pub queries: Mutex<Vec<Arc<ResultPartitions>>>,
}

impl Workspace {
    pub fn new_disk(&self) -> Arc<Disk> {
        Disk::new(&self.folders, &self.spilled_bytes)
    }

    pub fn stats_of_queries(&self) -> JobStats {
        let mut stats = JobStats::default();
        self.queries.lock().iter().for_each(|query| stats.add(&query.stats()));
        stats
    }
}

/// The blocks that a task has, by the id of their stage and by partition; `None` for all of them.
pub(super) type TaskInputs = FxHashMap<(u64, Option<usize>), Vec<Arc<Block>>>;

pub(super) struct Task {
    pub workspace: Arc<Workspace>,
    /// Where the task's output is spilled.
    pub disk: Arc<Disk>,
    pub cancel: CancelToken,
    pub inputs: TaskInputs,
    /// Closures see plain iterators, so the first error waits here until the task looks.
    failure: RefCell<Option<Error>>,
}

impl Task {
    pub fn new(workspace: Arc<Workspace>, disk: Arc<Disk>, inputs: TaskInputs) -> Rc<Self> {
        let (cancel, failure) = (CancelToken::current(), RefCell::default());
        Rc::new(Self { workspace, disk, cancel, inputs, failure })
    }

    /// Empty if this job does not store the stage.
    pub fn input(&self, stage: &Stage, partition: Option<usize>) -> &[Arc<Block>] {
        self.inputs.get(&(stage.id, partition)).map_or(&[], Vec::as_slice)
    }

    /// Whether any of its iterators has ended early.
    pub fn check(&self) -> Result<()> {
        self.failure.borrow().clone().map_or(Ok(()), Err)
    }

    /// Ends at the first error of any of the task's iterators, and when the task is cancelled.
    pub fn until_failure<T>(
        self: &Rc<Self>,
        mut records: impl Iterator<Item = Result<T>> + 'static,
    ) -> Records<T> {
        let task = Rc::clone(self);
        Box::new(std::iter::from_fn(move || {
            if task.failure.borrow().is_some() {
                return None;
            }
            match task.cancel.check().and_then(|()| records.next().transpose()) {
                Ok(record) => record,
                Err(error) => {
                    task.failure.borrow_mut().get_or_insert(error);
                    None
                }
            }
        }))
    }
}

/// The memory that one operator of one task holds before it spills.
pub(super) struct Allowance {
    memory: Arc<MemoryPool>,
    pub budget: usize,
    used: usize,
    reserved: usize,
    reservations: Vec<Reservation>,
}

impl Allowance {
    /// Spilling less than this would make no progress.
    const LEAST: usize = 32 << 10;
    const SMALLEST_STEP: usize = 4 << 10;

    pub fn new(workspace: &Workspace) -> Self {
        let memory = Arc::clone(&workspace.memory);
        // A task has up to four such operators, and the other half is for stored blocks.
        let budget = (memory.limit() / (8 * workspace.threads as u64)) as usize;
        Self { memory, budget, used: 0, reserved: 0, reservations: vec![] }
    }

    /// Counts `bytes` more. False if the operator must now spill.
    pub fn grow(&mut self, bytes: usize) -> Result<bool> {
        self.used += bytes;
        if self.used <= self.reserved {
            return Ok(true);
        }
        let step = (self.used - self.reserved).max(self.reserved / 8).max(Self::SMALLEST_STEP);
        let is_welcome =
            self.used <= self.budget && self.memory.free() > self.memory.limit() / 8 + step as u64;
        let reservation = match self.used {
            ..=Self::LEAST => Some(self.memory.reserve(step)?),
            _ if is_welcome => self.memory.reserve(step).ok(),
            _ => None,
        };
        let Some(reservation) = reservation else { return Ok(false) };
        self.reserved += step;
        self.reservations.push(reservation);
        Ok(true)
    }

    pub fn release(&mut self) {
        (self.used, self.reserved) = (0, 0);
        self.reservations.clear();
    }

    /// Counts for as long as `records` lives.
    pub fn held_by<I: Iterator>(self, records: I) -> impl Iterator<Item = I::Item> {
        records.inspect(move |_| {
            let _held = &self;
        })
    }
}
