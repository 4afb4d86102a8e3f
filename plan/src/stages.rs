//! A query cut into stages of pipelines: what the runtime runs and the compiler compiles.
//!
//! A pipeline takes rows from a source through narrow steps into a buffer. A stage is the pipelines
//! that one task runs in turn. It depends on every stage that writes a buffer which it uses.

use firesteel_functions::Accumulator;
use firesteel_types::{Column, DataType, Field, Repr, ScanColumn, Span, Value};
use serde::{Deserialize, Serialize};

use crate::logical::{RowLimit, SortKey};
use crate::{ColumnId, Expr, Facts, OperatorId, TableId, Window};

/// A position in [`Job::buffers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BufferId(pub usize);

/// A position in [`Job::lookups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LookupId(pub usize);

/// Names a sum of rows, to which the [`Step::Count`]s of several pipelines may add.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CounterId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Job {
    /// Each comes after those that it depends on.
    pub stages: Vec<Stage>,
    /// Exactly one is the [`Delivery::Result`].
    pub buffers: Vec<Buffer>,
    pub lookups: Vec<LookupTable>,
    /// The names and types of the result buffer's columns.
    pub output: Vec<Field>,
}

/// The tasks of a stage divide the input of its first pipeline.
///
/// A stage has several *leading* pipelines only if it reads shuffles: then each task runs them all
/// on one set of partitions after another, with fresh local buffers each time, and the shuffles must
/// have the same number of partitions. After those come the pipelines that read a buffer which
/// [spans the task](Delivery::spans_task).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stage {
    pub pipelines: Vec<Pipeline>,
}

impl Job {
    /// The buffer whose rows give `buffer` its content: itself, unless it is a key set.
    pub fn made_from(&self, buffer: BufferId) -> BufferId {
        match self.buffers[buffer.0].delivery {
            Delivery::KeySet(keys) => keys.shuffle,
            _ => buffer,
        }
    }

    /// How many of the first pipelines of `stage` are [leading](Stage) ones.
    pub fn leading_pipelines(&self, stage: usize) -> usize {
        let follows = |pipeline: &&Pipeline| match pipeline.source {
            Source::Buffer(buffer) => self.buffers[buffer.0].delivery.spans_task(),
            _ => false,
        };
        self.stages[stage].pipelines.iter().take_while(|pipeline| !follows(pipeline)).count()
    }

    /// The number of tasks that the query has asked for, or at most so many, if it has for `stage`.
    pub fn requested_tasks(&self, stage: usize) -> Option<u32> {
        match self.stages[stage].pipelines[0].source {
            Source::Range { partitions, .. } => partitions,
            Source::Buffer(buffer) => match self.buffers[buffer.0].delivery {
                Delivery::Routed { tasks }
                | Delivery::Divided { tasks, .. }
                | Delivery::Sorted { cuts: RangeCuts::Requested { tasks }, .. } => Some(tasks),
                _ => None,
            },
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pipeline {
    pub source: Source,
    pub steps: Vec<Step>,
    /// If present, the buffer gets the groups: its columns are the keys and then the calls, and it
    /// is `Local`, `Gather`, or `Hash` on all the keys. If not, the buffer gets, from each row, the
    /// columns that have its slots' ids.
    pub aggregate: Option<Aggregate>,
    pub target: BufferId,
}

/// A column where it is stored. Its facts cover every row that is written there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub id: ColumnId,
    pub data_type: DataType,
    pub facts: Facts,
}

impl Slot {
    pub fn repr(&self) -> Repr {
        self.facts.repr(&self.data_type)
    }

    pub fn expr(&self) -> Expr {
        Expr::column(self.id, self.data_type.clone())
    }

    /// `column` in the form of this slot.
    pub fn conform(&self, column: Column) -> Column {
        let valid = column.valid.filter(|_| self.facts.nullable);
        Column { values: column.values.to_repr(self.repr()), valid }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Source {
    Scan(Scan),
    /// From `start` up to, but without, `end`.
    Range {
        slot: Slot,
        start: i64,
        end: i64,
        step: i64,
        /// The number of tasks, if the query has said it.
        partitions: Option<u32>,
    },
    Values {
        slots: Vec<Slot>,
        rows: Vec<Vec<Value>>,
    },
    /// The rows of an earlier pipeline of the task, or of a [shuffle](Delivery::is_shuffle).
    Buffer(BufferId),
    /// Those rows of a join table that some [marking](Probe::marks) probe matched, or that none did.
    /// For a shared table this starts a stage; for a local one it follows the probes in theirs.
    JoinRows {
        table: BufferId,
        matched: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scan {
    pub table: TableId,
    /// A column that is read as codes has type `Int`.
    pub columns: Vec<(ScanColumn, Slot)>,
    /// Conditions on `columns` that every row must pass. The runtime orders them as it sees fit,
    /// except that one that can fail stays after those before it.
    pub filters: Vec<Expr>,
    /// Conditions for the source, which use the ids of `pushed_columns`. Those that it does not
    /// answer exactly are also among `filters`, in some form.
    pub pushed: Vec<Expr>,
    /// The position among the table's fields of each column in `pushed`.
    pub pushed_columns: Vec<(ColumnId, usize)>,
    pub key_filters: Vec<KeyFilter>,
    /// No rows past this limit are needed.
    pub limit: Option<RowLimit>,
}

/// A hint: rows in which `column` is NULL, or not among a join table's keys, are not needed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct KeyFilter {
    /// A scanned column that is held in at most 64 bits.
    pub column: ColumnId,
    /// A shared join table, or a [`Delivery::KeySet`].
    pub table: BufferId,
    /// A position among its keys.
    pub key: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Filter(Expr),
    /// Adds a column, which later steps may use. Columns that nothing uses drop out by themselves.
    Compute(ColumnId, Expr),
    Probe(Probe),
    /// Hands each row on once for each projection, with these columns added.
    Expand {
        slots: Vec<Slot>,
        projections: Vec<Vec<Expr>>,
    },
    /// Hands each row on `times` times, with the position of the copy from 0. Both are `BIGINT`s
    /// that are not NULL.
    Repeat {
        times: Expr,
        position: ColumnId,
    },
    /// Counts the rows of one task. If `partial`, it keeps the offset's rows too.
    Limit {
        rows: RowLimit,
        partial: bool,
    },
    /// A hint: a row is not needed if enough others of its group come before it.
    KeepFirst(FirstRows),
    /// Counts the rows that pass. Only the job of an `EXPLAIN ANALYZE` has any.
    Count(CounterId),
}

/// The rows of each group that fewer than `count` others come strictly before.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FirstRows {
    pub group_by: Vec<Slot>,
    pub order_by: Vec<SortKey<Slot>>,
    pub count: u32,
}

/// Looks each row up in a join table, whose columns it adds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Probe {
    pub table: BufferId,
    /// One for each key of the table, of the same type. With none, this is a nested loop join.
    pub keys: Vec<Expr>,
    /// What a match must pass besides, on the columns of both sides.
    pub residual: Option<Expr>,
    pub kind: ProbeKind,
    /// Remembers the table's rows that match, for [`Source::JoinRows`].
    pub marks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ProbeKind {
    /// Hands on each match.
    Inner,
    /// Hands on each match, or the row with NULLs if it has none.
    Outer,
    /// As `Outer`, but a second match is `SCALAR_SUBQUERY_TOO_MANY_ROWS`.
    Single,
    /// Hands on the row if it has a match.
    Semi,
    Anti,
    /// Hands on the row with this boolean column: whether it has a match.
    Mark(ColumnId),
    /// Hands on nothing and only marks. The pipeline's target is a [`Delivery::Discard`].
    Nothing,
}

/// Groups the rows of a task. The groups that go to a `Local` buffer are complete. Others are
/// partial, and a key may occur several times in them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Aggregate {
    /// Compared by their bits, so floats must be normalized. With none, there is always one group.
    pub keys: Vec<Expr>,
    pub calls: Vec<Accumulate>,
    /// An estimate of the rows that reach it, in all tasks together.
    pub input_rows: u64,
}

/// Updates one slot of the target. The slot may be non-nullable only for a count, or if each group
/// is sure to get a value; a non-nullable sum starts at 0. A count or a sum is checked for overflow
/// unless the slot's range is narrower than that of the 64 or 128 bits that hold it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Accumulate {
    /// Partial results merge with the same accumulator, except that counts merge with a sum.
    pub accumulator: Accumulator,
    /// Evaluated only for the rows that pass `filter`.
    pub args: Vec<Expr>,
    pub filter: Option<Expr>,
    /// For a custom accumulator: the one argument is a serialized state. Its slot holds such a state,
    /// as `Binary`, unless the target is `Local`.
    pub merges: bool,
    pub span: Span,
}

/// Rows on their way from the pipelines that write them to those that use them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Buffer {
    pub slots: Vec<Slot>,
    pub delivery: Delivery,
}

impl Buffer {
    /// The columns that its readers get.
    pub fn output(&self) -> impl Iterator<Item = &Slot> {
        let (slots, results): (&[Slot], &[Slot]) = match &self.delivery {
            Delivery::Window { results, .. } => (&self.slots, results),
            Delivery::Operator(call) => (&[], &call.results),
            _ => (&self.slots, &[]),
        };
        slots.iter().chain(results)
    }
}

/// Keys are positions among the buffer's slots. Those that are hashed are compared by their bits,
/// so floats must be normalized.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Delivery {
    /// To later pipelines of the same task. It has one writer.
    Local,
    /// As `Local`, but sorted for the window and read as columns, with its `results` after the
    /// slots. It gets whole partitions, and no slot is resident.
    Window { window: Window<usize>, results: Vec<Slot> },
    /// To a batch operator, as they come. One later pipeline of the task reads what that emits.
    /// No slot is resident.
    Operator(OperatorCall),
    /// To one later pipeline of the task, in the order of `keys`, once the task has written all.
    SortedInTask { keys: Vec<SortKey<usize>> },
    /// To one task, in the order of the stages and tasks that wrote them.
    Gather,
    /// A hash shuffle.
    Hash { keys: Vec<usize>, partitions: u32 },
    /// Each row to the task whose number, from 0, is in its first slot.
    Routed { tasks: u32 },
    /// In their order, an equal run of the rows to each of `tasks`; or, if it `only_merges`, to no
    /// more tasks than wrote them.
    Divided { tasks: u32, only_merges: bool },
    /// To any number of later stages, each of which reads all the rows.
    Shared,
    /// A range shuffle: each partition is sorted, and comes before the next. With a limit it is a
    /// top-N: one partition of the first rows, those of the offset included.
    Sorted { keys: Vec<SortKey<usize>>, limit: Option<RowLimit>, cuts: RangeCuts },
    /// A join table: for later pipelines of the same task if `local`, else broadcast to all tasks.
    ///
    /// A sort-merge join has the keys that it is `merged_on`. Both of its shuffles have those in
    /// their first slots, and in their last a number that is the table's only key. The runtime sorts
    /// the sides and merges them, giving equal keys the same number.
    JoinTable { keys: Vec<JoinKey>, local: bool, merged_on: Vec<JoinKey> },
    /// For key filters. No pipeline writes it: the runtime makes it from a shuffle.
    KeySet(ShuffledKeys),
    /// The value of a scalar subquery: NULL for no row, and an error for several.
    Scalar,
    /// To the caller, in the order of the stages and tasks that wrote them.
    Result,
    /// Gets no rows.
    Discard,
}

/// The integers in one slot of a shuffled join's build side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ShuffledKeys {
    pub shuffle: BufferId,
    pub slot: usize,
    /// With more rows in the shuffle, a filter would not repay its cost, and none is made.
    pub most_rows: u64,
}

/// Where the rows of a range shuffle may be divided among tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RangeCuts {
    Anywhere,
    /// Rows with equal keys go to one task.
    BetweenKeys,
    /// Likewise, and each task gets enough rows for a large file, if there are so many.
    BetweenLargeRuns,
    /// Between keys, among at most this many tasks.
    Requested {
        tasks: u32,
    },
}

/// The use of a batch operator in one stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OperatorCall {
    pub operator: OperatorId,
    pub role: OperatorRole,
    /// If the rows come from a union: the number of this stage among those of its inputs.
    pub branch: Option<u32>,
    /// The columns that it emits.
    pub results: Vec<Slot>,
}

/// What a task does with a batch operator.
///
/// The last two roles make a write that avoids small files. Between them, rows have two more
/// columns: the position of the task that they come from, and a receipt. A row is *passed on* if its
/// receipt is NULL. In any other, only the receipt counts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OperatorRole {
    /// Hands it all rows.
    Function,
    /// The same, for a writer, whose stage should have few and large tasks.
    Writer,
    /// Hands a writer the rows of each partition that has many, and passes the others on.
    WriterOfLargePartitions { partition_by: Vec<usize> },
    /// Hands a writer the rows that were passed on, which come sorted by partition.
    WriterOfTheRest { partition_by: Vec<usize> },
}

impl Delivery {
    /// Whether the rows are for later pipelines of the same pass of a task.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local | Self::Window { .. } | Self::JoinTable { local: true, .. })
    }

    /// Whether the rows of all passes of a task are for one later pipeline of that task.
    pub fn spans_task(&self) -> bool {
        matches!(self, Self::Operator(_) | Self::SortedInTask { .. })
    }

    /// Whether the rows leave the engine's own form, for Arrow buffers.
    pub fn takes_batches(&self) -> bool {
        matches!(self, Self::Result | Self::Operator(_))
    }

    pub fn stays_in_task(&self) -> bool {
        self.is_local() || self.spans_task()
    }

    /// Whether the rows are the source of a later stage.
    pub fn is_shuffle(&self) -> bool {
        matches!(
            self,
            Self::Gather
                | Self::Hash { .. }
                | Self::Routed { .. }
                | Self::Divided { .. }
                | Self::Shared
                | Self::Sorted { .. }
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct JoinKey {
    pub slot: usize,
    /// NULL matches NULL, as with `<=>`.
    pub null_safe: bool,
}

/// The value of an expression for each entry of a column's dictionary, worked out once for each run.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LookupTable {
    pub table: TableId,
    /// The position of the column among the table's fields.
    pub field: usize,
    /// Stands for the entry in `expr`.
    pub entry: ColumnId,
    /// Cannot fail, and uses no other column and no scalar subquery. If it is just `entry`, the
    /// lookup decodes, and its strings are resident.
    pub expr: Expr,
    /// What holds for the values of `expr`.
    pub facts: Facts,
}
