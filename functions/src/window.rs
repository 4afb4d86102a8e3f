//! What window functions and generators are made of.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Accumulator, Term};

/// A value that the runtime works out for each row from the sorted rows of its partition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WindowFunction {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    /// With this many buckets.
    Ntile(u32),
    /// The first argument `offset` rows on. Where there is no such row, the second argument in the
    /// current row, or NULL.
    Shift {
        offset: i64,
        skips_nulls: bool,
    },
    /// The argument in a row of the frame: 0 is the first row, and -1 the last.
    Nth {
        index: i64,
        skips_nulls: bool,
    },
    /// Over the rows of the frame.
    Accumulate(Accumulator),
}

impl WindowFunction {
    pub fn uses_frame(&self) -> bool {
        matches!(self, Self::Nth { .. } | Self::Accumulate(_))
    }

    pub fn may_give_null(&self) -> bool {
        match self {
            Self::Accumulate(accumulator) => *accumulator != Accumulator::Count,
            other => matches!(other, Self::Shift { .. } | Self::Nth { .. }),
        }
    }
}

/// A function that gives any number of rows for each input row.
#[derive(Clone, Debug)]
pub struct Generator {
    /// How many: an integer that is not NULL.
    pub rows: Term,
    /// Their values, with names. The row's position from 0 is a `BIGINT` after the last argument.
    pub columns: Vec<(Arc<str>, Term)>,
    /// Gives a row of NULLs instead of no row.
    pub outer: bool,
}
