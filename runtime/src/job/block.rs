//! What tasks publish. Within one process a block changes hands by reference.

use std::sync::Arc;

use firesteel_plan::stages::BufferId;
use firesteel_types::{Batch, Error, Result, Value};
use parking_lot::Mutex;

use crate::Reservation;
use crate::state::{JoinTable, SortedRun, StoredRows};

/// Everything that one task wrote, with the buffer that each piece belongs to.
pub(super) type Block = Vec<(BufferId, Piece)>;

pub(super) enum Piece {
    Rows(StoredRows),
    Sorted(SortedRun),
    /// The reader of the result takes them out, since the block may be kept for its marks.
    Batches(Mutex<Vec<(Batch, Reservation)>>),
    /// For each row of a join table, whether this task matched it.
    Marks(Vec<i8>),
    Table(Arc<JoinTable>),
    Scalar(Value),
}

impl Piece {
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
    fn pieces<T>(
        self,
        buffer: BufferId,
        pick: fn(&'a Piece) -> Option<T>,
    ) -> impl Iterator<Item = T> {
        let pieces = self.0.iter().flat_map(|block| block.iter());
        pieces.filter(move |(id, _)| *id == buffer).filter_map(move |(_, piece)| pick(piece))
    }

    pub fn rows(self, buffer: BufferId) -> Vec<&'a StoredRows> {
        self.pieces(buffer, |piece| if let Piece::Rows(rows) = piece { Some(rows) } else { None })
            .collect()
    }

    pub fn sorted_runs(self, buffer: BufferId) -> Vec<&'a SortedRun> {
        self.pieces(buffer, |piece| if let Piece::Sorted(run) = piece { Some(run) } else { None })
            .collect()
    }

    pub fn marks(self, table: BufferId) -> impl Iterator<Item = &'a Vec<i8>> {
        self.pieces(table, |piece| if let Piece::Marks(marks) = piece { Some(marks) } else { None })
    }

    pub fn table(self, buffer: BufferId) -> Result<&'a Arc<JoinTable>> {
        let mut tables =
            self.pieces(
                buffer,
                |piece| if let Piece::Table(table) = piece { Some(table) } else { None },
            );
        tables.next().ok_or_else(|| Error::internal("a join table is used before it is built"))
    }

    pub fn scalar(self, buffer: BufferId) -> Option<&'a Value> {
        self.pieces(
            buffer,
            |piece| if let Piece::Scalar(value) = piece { Some(value) } else { None },
        )
        .next()
    }
}
