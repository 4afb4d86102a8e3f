//! What the engine asks of a table.

use std::cmp::Ordering;
use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Batch, Bounds, Column, DataType, Error, Field, InList, IntRange, Repr, Result, Snapshots, Value,
};

/// The field with the URL of each row's file.
pub const FILE_URL_FIELD: &str = "input_file_name()";
/// The hidden struct that describes each row's file.
pub const METADATA_COLUMN: &str = "_metadata";

/// A table as it was when it was opened: its schema, statistics and rows do not change.
pub trait TableSource: Debug + Send + Sync {
    /// They may declare lengths and collations. The values of a `CHAR` are read padded.
    fn fields(&self) -> &[Field];

    /// A few words for `EXPLAIN`, such as the format and the path.
    fn describe(&self) -> String;

    fn statistics(&self) -> &TableStatistics;

    /// What the user should know of how it was opened.
    fn warnings(&self) -> &[SourceWarning] {
        &[]
    }

    /// False once what lies behind the table has changed, so that it must be opened again.
    fn is_current(&self) -> bool {
        true
    }

    /// Whether reading a split again is sure to give the same rows, or else an error.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// What `splits` does with such a predicate. The answer may not depend on its values, since
    /// those of parameters are not known yet.
    fn supports(&self, _predicate: &Predicate) -> Support {
        Support::Unsupported
    }

    /// The same table for a query that needs only some nested fields of some columns, each given by
    /// its position and a type of just those fields. The others may then be NULL.
    fn with_only(&self, _parts: Vec<(usize, DataType)>) -> Option<Arc<dyn TableSource>> {
        None
    }

    /// The same table with more fields at its end, if it is read from files: [`FILE_URL_FIELD`], and
    /// those of [`METADATA_COLUMN`] under names such as `_metadata.file_size`. It adds them only once.
    fn with_metadata(&self) -> Option<Arc<dyn TableSource>> {
        None
    }

    /// The same table with its files as they are now, if it would not list them until it is scanned.
    fn with_files_listed(&self) -> Result<Option<Arc<dyn TableSource>>> {
        Ok(None)
    }

    /// Those of the files that it is read from.
    fn file_urls(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Is called for each scan of a run before any starts, with the predicates that are known then.
    fn announce_scan(&self, _predicates: Vec<Predicate>, _snapshots: &Snapshots) {}

    /// What a scan with these predicates leaves unread, from the largest unit to the smallest.
    fn pruning(&self, _predicates: &[Predicate]) -> Result<Vec<Pruned>> {
        Ok(Vec::new())
    }

    /// The table's rows in order, in splits that can be read in parallel and more than once.
    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>>;

    /// The same rows in order, in about `wanted` runs that other machines can read.
    fn remote_splits(&self, _request: &ScanRequest, _wanted: u64) -> Result<Vec<RemoteSplit>> {
        Err(Error::cannot_travel(format!("The source of the table ({})", self.describe())))
    }
}

/// A choice that a source has made, and that an option could change.
#[derive(Clone, Debug)]
pub struct SourceWarning {
    pub class: &'static str,
    pub message: String,
}

/// How many partitions, files or parts of files a scan skips.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pruned {
    /// In the plural.
    pub unit: &'static str,
    pub count: usize,
    /// Those within the larger units that are not skipped.
    pub out_of: usize,
}

/// Some rows of a table.
#[derive(Clone, Debug)]
pub enum RemoteSplit {
    /// Any worker can open them as tables, given the `recipe`. They are about this many `rows`.
    Anywhere { rows: u64, recipe: Vec<u8> },
    /// They are a shard of a cached table, which one worker holds.
    Held { rows: u64, table: u64, shard: usize },
}

impl RemoteSplit {
    pub fn rows(&self) -> u64 {
        let (Self::Anywhere { rows, .. } | Self::Held { rows, .. }) = self;
        *rows
    }
}

/// What [`TableSource::with_only`] adds to a table's description.
pub fn describe_parts(fields: &[Field], parts: &[(usize, DataType)]) -> String {
    parts.iter().map(|(at, part)| format!(", only {} {part}", fields[*at].name)).collect()
}

pub type BatchIter<'a> = Box<dyn Iterator<Item = Result<Batch>> + 'a>;

pub trait Split: Send + Sync {
    /// About how many rows it has, to balance the tasks.
    fn rows(&self) -> u64;

    /// What is known, without reading it, of its values in the table's field at this position.
    fn bounds(&self, _field: usize) -> Bounds {
        Bounds::UNKNOWN
    }

    /// Batches of any length, with the requested columns in the order of the request.
    fn read(&self) -> Result<BatchIter<'_>>;

    /// The same batches, if a column takes less work when few of its rows are wanted.
    fn read_lazily(&self) -> Option<Result<Box<dyn LazyBatches + '_>>> {
        None
    }
}

/// Batches whose columns are decoded when they are asked for.
pub trait LazyBatches {
    /// Moves on to the next batch, and tells how many rows it has.
    fn advance(&mut self) -> Result<Option<usize>>;

    /// The `picked` rows, which ascend, or all. Each position of the request is asked for at most
    /// once in a batch.
    fn column(&mut self, position: usize, picked: Option<&[u32]>) -> Result<Column>;

    /// The current batch, which has this many columns and rows.
    fn whole(&mut self, columns: usize, rows: usize) -> Result<Batch> {
        let columns = (0..columns).map(|position| self.column(position, None));
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows })
    }
}

#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// A scan of the engine's names each field at most once.
    pub columns: Vec<ScanColumn>,
    /// Rows that fail one of these are not needed.
    pub predicates: Vec<Predicate>,
    /// No more than this many rows that pass the predicates are needed.
    pub limit: Option<u64>,
    /// Those of the run that the scan is part of.
    pub snapshots: Snapshots,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScanColumn {
    /// The position among the table's fields.
    pub index: usize,
    /// Gives positions in the column's [dictionary](ColumnGuarantees::dictionary), not values.
    pub as_codes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// Every row that the source gives passes the predicate.
    Exact,
    /// The source may use the predicate to skip rows, and the engine checks the rest.
    Inexact,
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CompareOp {
    Eq,
    NotEq,
    Less,
    LessEq,
    Greater,
    GreaterEq,
}

impl CompareOp {
    #[inline]
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::NotEq => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessEq => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterEq => order.is_ge(),
        }
    }

    /// The same test with its operands swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Eq | Self::NotEq => self,
            Self::Less => Self::Greater,
            Self::LessEq => Self::GreaterEq,
            Self::Greater => Self::Less,
            Self::GreaterEq => Self::LessEq,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Less => Self::GreaterEq,
            Self::LessEq => Self::Greater,
            Self::Greater => Self::LessEq,
            Self::GreaterEq => Self::Less,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::NotEq => "<>",
            Self::Less => "<",
            Self::LessEq => "<=",
            Self::Greater => ">",
            Self::GreaterEq => ">=",
        }
    }
}

/// A filter simple enough for a source. `column` is a position among the table's fields, and values
/// have that field's type. Comparisons are SQL's: one with a NULL on either side never passes.
#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    Compare { column: usize, op: CompareOp, value: Value },
    In { column: usize, values: InList },
    IsNull { column: usize },
    IsNotNull { column: usize },
    And(Vec<Predicate>),
    Or(Vec<Predicate>),
}

#[derive(Clone, Debug, Default)]
pub struct TableStatistics {
    pub rows: Option<u64>,
    /// Whether `rows` is a guarantee that no scan gives more.
    pub rows_guaranteed: bool,
    /// One for each field.
    pub columns: Vec<ColumnStatistics>,
    /// Rows picked from all over the table, with every field, to estimate filters on.
    pub sample: Option<Batch>,
}

/// All but `guarantees` are estimates, which steer the plan and never the answer.
#[derive(Clone, Debug, Default)]
pub struct ColumnStatistics {
    pub distinct: Option<u64>,
    pub nulls: Option<u64>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    /// The mean length of a string.
    pub mean_length: Option<f64>,
    pub guarantees: ColumnGuarantees,
}

/// Facts that answers rest on. They come from values that the source has seen, or that it checks in
/// every batch; never from what a file says of itself. All values are within their type's range.
#[derive(Clone, Debug, Default)]
pub struct ColumnGuarantees {
    pub no_nulls: bool,
    pub range: Option<IntRange>,
    /// No value is NULL or occurs twice.
    pub unique: bool,
    /// No value is NULL or below the one before it.
    pub ascending: bool,
    /// The form in which batches hold the values (or their codes), if not that of the type.
    pub stored: Option<Repr>,
    /// The distinct strings in ascending order, without NULL, so that codes sort like strings.
    pub dictionary: Option<Column>,
    /// The strings stay where they are for as long as the table lives, and need no copying.
    pub resident: bool,
}
