//! What tasks publish. Within one process a block changes hands by reference.

use std::sync::Arc;

use firesteel_plan::stages::BufferId;
use firesteel_types::{Batch, Error, Result, Value};
use parking_lot::Mutex;

use crate::Reservation;
use crate::state::{JoinTable, KeySet, Marks, SentKeys, SortedRun, StoredRows};

/// Everything that one task wrote, with the buffer that each entry belongs to.
pub(super) type Block = Vec<(BufferId, BlockEntry)>;

pub(super) enum BlockEntry {
    Rows(StoredRows),
    Sorted(SortedRun),
    /// The reader of the result takes them out, since the block may be kept for its marks.
    Batches(Mutex<Vec<(Batch, Reservation)>>),
    /// Has the rows of a join table that this task matched, and maybe those of others.
    Marks(Arc<Marks>),
    Table(Arc<JoinTable>),
    Scalar(Value),
    /// Of a shuffle, which has no set if it has no keys.
    Keys {
        set: Option<Arc<KeySet>>,
        _reservation: Reservation,
    },
    SentKeys(SentKeys),
}

impl BlockEntry {
    pub fn is_damaged(&self) -> bool {
        match self {
            Self::Rows(rows) => rows.is_damaged(),
            Self::Sorted(run) => run.is_damaged(),
            _ => false,
        }
    }
}

/// The blocks of a stage's parents, in the order in which they count as written.
#[derive(Clone, Copy)]
pub(super) struct Blocks<'a>(pub &'a [Arc<Block>]);

impl<'a> Blocks<'a> {
    fn entries<T>(
        self,
        buffer: BufferId,
        pick: fn(&'a BlockEntry) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let entries = self.0.iter().flat_map(|block| block.iter());
        entries.filter(move |(id, _)| *id == buffer).filter_map(move |(_, entry)| pick(entry))
    }

    pub fn rows(self, buffer: BufferId) -> Vec<&'a StoredRows> {
        self.entries(
            buffer,
            |entry| if let BlockEntry::Rows(rows) = entry { Some(rows) } else { None },
        )
        .collect()
    }

    pub fn sorted_runs(self, buffer: BufferId) -> Vec<&'a SortedRun> {
        self.entries(
            buffer,
            |entry| if let BlockEntry::Sorted(run) = entry { Some(run) } else { None },
        )
        .collect()
    }

    pub fn marks(self, table: BufferId) -> impl Iterator<Item = &'a Marks> {
        self.entries(table, |entry| {
            if let BlockEntry::Marks(marks) = entry { Some(&**marks) } else { None }
        })
    }

    pub fn table(self, buffer: BufferId) -> Result<&'a Arc<JoinTable>> {
        let mut tables = self.entries(buffer, |entry| {
            if let BlockEntry::Table(table) = entry { Some(table) } else { None }
        });
        tables.next().ok_or_else(|| Error::internal("a join table is used before it is built"))
    }

    /// `None` if the runtime does without this filter.
    pub fn key_set(self, buffer: BufferId) -> Option<Option<Arc<KeySet>>> {
        let set = |entry: &BlockEntry| match entry {
            BlockEntry::Keys { set, .. } => Some(set.clone()),
            _ => None,
        };
        self.entries(buffer, set).next()
    }

    pub fn sent_keys(self, shuffle: BufferId) -> impl Iterator<Item = &'a SentKeys> {
        self.entries(shuffle, |entry| {
            if let BlockEntry::SentKeys(keys) = entry { Some(keys) } else { None }
        })
    }

    pub fn scalar(self, buffer: BufferId) -> Option<&'a Value> {
        self.entries(
            buffer,
            |entry| if let BlockEntry::Scalar(value) = entry { Some(value) } else { None },
        )
        .next()
    }
}
