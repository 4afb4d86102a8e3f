//! The operators of a physical plan. One that needs an exchange of rows includes it.

use std::sync::Arc;

use firesteel_plan::logical::{
    AggregateCall, Attribute, JoinKind, NamedExpr, RowLimit, SortKey, WriteTarget,
};
use firesteel_plan::stages::Delivery;
use firesteel_plan::{ColumnId, ColumnList, Expr, OperatorId, TableId, Window};
use firesteel_types::{TableSource, with_stack};

#[derive(Debug)]
pub struct Operator {
    pub kind: Kind,
    pub inputs: Vec<Operator>,
    /// Only the columns that are used further up.
    pub output: ColumnList,
    pub distribution: Distribution,
    /// An estimate of the rows that it gives.
    pub rows: f64,
    /// An estimate of the nanoseconds that it takes, without its inputs.
    pub work: f64,
    /// The work of this operator and of all those below it.
    pub cost: f64,
    /// Operators that have the same number give the same rows, which one may compute for all.
    pub twin: Option<usize>,
}

impl Drop for Operator {
    fn drop(&mut self) {
        with_stack(|| self.inputs.clear());
    }
}

#[derive(Debug)]
pub enum Kind {
    Scan(TableScan),
    /// Each row matches the output by position, as do those of `Expand` and `Union`.
    Values(Vec<Vec<Expr>>),
    Range {
        column: ColumnId,
        start: i64,
        end: i64,
        step: i64,
        partitions: Option<u32>,
    },
    Filter(Expr),
    Project(Vec<NamedExpr>),
    /// Also gives the columns of its input.
    Extend(Vec<NamedExpr>),
    Join(Join),
    Aggregate(Grouping),
    Expand(Vec<Vec<Expr>>),
    Repeat {
        times: Expr,
        position: ColumnId,
    },
    /// Without an exchange if the input has each partition in one task.
    Window {
        window: Window<Expr>,
        exchange: Option<Exchange>,
        /// No row is needed that this many of its partition come strictly before.
        needed_ranks: Option<u32>,
    },
    /// With a limit, a top-N.
    Sort {
        keys: Vec<SortKey<Expr>>,
        limit: Option<RowLimit>,
    },
    /// Each task sorts the rows that it has.
    SortInTask(Vec<SortKey<Expr>>),
    Limit(RowLimit),
    /// Divides the rows among exactly this many tasks: by their keys, or evenly without any.
    Repartition {
        keys: Vec<Expr>,
        tasks: u32,
    },
    /// Divides the rows among at most this many tasks, each with a range of the keys.
    RepartitionByRange {
        keys: Vec<Expr>,
        tasks: u32,
    },
    /// Divides the rows among at most this many tasks.
    Coalesce(u32),
    /// The columns of each input.
    Union(Vec<Vec<Expr>>),
    /// A batch operator, which emits all of `columns` whether they are used or not.
    Apply {
        operator: OperatorId,
        name: Arc<str>,
        args: Vec<Expr>,
        columns: Vec<Attribute>,
    },
    /// Gives the receipts of all tasks, in one.
    Write {
        target: WriteTarget,
        values: Vec<Expr>,
    },
}

/// Which rows are sure to meet in one task. All but `Any` also promise that the rows flow through
/// one pipeline of a stage that reads shuffles, to which further pipelines can be added.
#[derive(Clone, Debug, PartialEq)]
pub enum Distribution {
    Any,
    Single,
    /// Rows that agree in every key. Each key is listed as the columns that hold it, if any do.
    Hashed(Vec<Vec<ColumnId>>),
}

impl Distribution {
    /// Whether rows that agree in `keys` meet.
    pub fn keeps_together<'a>(&self, keys: impl Iterator<Item = &'a Expr> + Clone) -> bool {
        let is_key = |id: &ColumnId| keys.clone().any(|key| key.as_column() == Some(*id));
        match self {
            Self::Any => false,
            Self::Single => true,
            Self::Hashed(hashed) => hashed.iter().all(|holders| holders.iter().any(is_key)),
        }
    }

    /// The same, in terms of the columns that a projection defines.
    pub fn through(&self, columns: &[NamedExpr]) -> Self {
        let Self::Hashed(hashed) = self else { return self.clone() };
        let renamed = |holders: &Vec<ColumnId>| {
            let holds = |expr: &Expr| expr.as_column().is_some_and(|id| holders.contains(&id));
            columns.iter().filter(|column| holds(&column.expr)).map(|column| column.id).collect()
        };
        Self::Hashed(hashed.iter().map(renamed).collect())
    }
}

#[derive(Debug)]
pub struct TableScan {
    pub table: TableId,
    pub source: Arc<dyn TableSource>,
    pub name: Arc<str>,
    /// Those that are read, each with its position among the table's fields.
    pub columns: Vec<(usize, ColumnId)>,
    /// The conditions that the engine checks on each scanned row.
    pub filters: Vec<Expr>,
    /// The conditions that the source is given, so that it can skip rows.
    pub pushed: Vec<Expr>,
    pub pushed_columns: Vec<(ColumnId, usize)>,
    pub limit: Option<RowLimit>,
    /// An estimate of the rows before the filters.
    pub table_rows: f64,
}

#[derive(Debug)]
pub struct Grouping {
    pub keys: Vec<NamedExpr>,
    pub calls: Vec<AggregateCall>,
    /// How partial groups reach the final step; `None` if the input has each group in one task.
    pub exchange: Option<Exchange>,
    /// Whether the exchange takes the rows themselves, and not the groups of each task.
    pub exchanges_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    Gather,
    Hash { partitions: u32 },
}

impl Exchange {
    /// `keys` are positions among the slots of the buffer.
    pub fn delivery(self, keys: Vec<usize>) -> Delivery {
        match self {
            Self::Gather => Delivery::Gather,
            Self::Hash { partitions } => Delivery::Hash { keys, partitions },
        }
    }
}

/// An input of a join. What comes in pairs is in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left = 0,
    Right = 1,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::Left, Side::Right];

    pub fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    pub fn of<T>(self, pair: &[T]) -> &T {
        &pair[self as usize]
    }

    /// Whether a join of `kind` needs the rows of this side that match nothing.
    pub fn keeps_unmatched(self, kind: &JoinKind) -> bool {
        match kind {
            JoinKind::Inner | JoinKind::LeftSemi => false,
            JoinKind::FullOuter => true,
            JoinKind::RightOuter => self == Self::Right,
            JoinKind::LeftOuter | JoinKind::LeftAnti | JoinKind::Mark(_) | JoinKind::Single => {
                self == Self::Left
            }
        }
    }
}

#[derive(Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub keys: Vec<KeyPair>,
    pub residual: Option<Expr>,
    /// The columns of each side that the residual or the output needs.
    pub carried: [Vec<ColumnId>; 2],
    /// The chosen one comes first.
    pub candidates: Vec<Candidate>,
}

impl Join {
    pub fn chosen(&self) -> &Candidate {
        &self.candidates[0]
    }

    pub fn carried(&self, side: Side) -> &[ColumnId] {
        &self.carried[side as usize]
    }

    /// Whether it only tests the left rows for a match, and gives no column of the right.
    pub fn only_tests(&self) -> bool {
        matches!(self.kind, JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::Mark(_))
    }

    /// Whether rows come out of the table after the probes, if `build` is the side that it holds.
    pub fn marks(&self, build: Side) -> bool {
        build.keeps_unmatched(&self.kind) || (build == Side::Left && self.only_tests())
    }
}

#[derive(Debug)]
pub struct KeyPair {
    pub sides: [Expr; 2],
    pub null_safe: bool,
}

#[derive(Debug)]
pub struct Candidate {
    pub strategy: Strategy,
    pub build: Side,
    pub filters: Vec<SentFilter>,
    /// The estimated work in nanoseconds, without that of the inputs.
    pub work: f64,
    /// With the inputs, less what the filters save in them.
    pub cost: f64,
    /// Whether the broadcast threshold rules it out.
    pub too_large: bool,
    /// Whether a hint asks for it.
    pub hinted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// One table for all tasks. Without keys, this is a nested loop.
    Broadcast,
    /// Without keys, this is a nested loop in one task.
    Shuffled {
        partitions: u32,
    },
    SortMerge {
        partitions: u32,
    },
}

impl Strategy {
    /// How both sides of `join` reach it, if they are moved.
    pub fn exchange(self, join: &Join) -> Option<Exchange> {
        match self {
            Self::Broadcast => None,
            _ if join.keys.is_empty() => Some(Exchange::Gather),
            Self::Shuffled { partitions } | Self::SortMerge { partitions } => {
                Some(Exchange::Hash { partitions })
            }
        }
    }
}

/// A key whose values on the build side go to the scans beneath the probe side.
#[derive(Debug)]
pub struct SentFilter {
    /// A position among the join's keys.
    pub key: usize,
    pub trace: super::Trace,
    /// An estimate of the share of rows that pass.
    pub passing: f64,
    /// For a shuffled join: the most rows of its build side with which the filter pays.
    pub most_rows: Option<u64>,
}
