//! Logical plans: what a query computes, not how.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use firesteel_functions::Accumulator;
use firesteel_types::{DataType, Span, with_stack};
use serde::{Deserialize, Serialize};

use crate::output::output_of;
use crate::{ColumnId, ColumnList, Expr, OperatorId, TableId, Window};

/// An immutable tree that is cheap to clone. Each node knows its output columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Node", into = "Node")]
pub struct Plan(pub(crate) Arc<PlanData>);

#[derive(Debug)]
pub(crate) struct PlanData {
    node: Node,
    output: ColumnList,
    pub free_columns: OnceLock<BTreeSet<ColumnId>>,
    pub is_deterministic: OnceLock<bool>,
}

/// An output column. The name is only for people to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attribute {
    pub id: ColumnId,
    pub name: Arc<str>,
    pub data_type: DataType,
    pub nullable: bool,
}

/// Defines column `id` as `expr`; or passes it through, if `expr` is that column.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NamedExpr {
    pub id: ColumnId,
    pub name: Arc<str>,
    pub expr: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Node {
    /// Each column comes with its position among the table's fields.
    Scan {
        table: TableId,
        name: Arc<str>,
        columns: Vec<(usize, Attribute)>,
    },
    /// Also a query without FROM (one row, no columns) and an empty relation (no rows).
    Values {
        columns: Vec<Attribute>,
        rows: Vec<Vec<Expr>>,
    },
    /// From `start` up to, but without, `end`.
    Range {
        column: Attribute,
        start: i64,
        end: i64,
        step: i64,
        /// `None` is as many as suit the rows.
        partitions: Option<u32>,
    },
    Filter {
        condition: Expr,
        input: Plan,
    },
    Project {
        columns: Vec<NamedExpr>,
        input: Plan,
    },
    /// Gives all columns of `input` and then `columns`, without listing the former as a `Project`
    /// does. Only [`Plan::extend_wide`] makes one.
    Extend {
        columns: Vec<NamedExpr>,
        input: Plan,
    },
    /// Gives the rows of `input`. It exists only while a very deep plan is optimized, and keeps rules
    /// from looking further down. Filters may pass it while their size fits in the `allowance`.
    Fence {
        allowance: usize,
        input: Plan,
    },
    /// If `lateral`, `right` may use the columns of `left`.
    Join {
        kind: JoinKind,
        condition: Expr,
        lateral: bool,
        left: Plan,
        right: Plan,
    },
    /// Gives the keys and then the calls; without keys, always one row.
    Aggregate {
        keys: Vec<NamedExpr>,
        calls: Vec<AggregateCall>,
        input: Plan,
    },
    /// Gives each input row once for each projection, as grouping sets need.
    Expand {
        columns: Vec<Attribute>,
        projections: Vec<Vec<Expr>>,
        input: Plan,
    },
    /// Gives each input row `times` times, a `BIGINT` that is not NULL, with the position of the
    /// copy from 0 as a last column.
    Repeat {
        times: Expr,
        position: Attribute,
        input: Plan,
    },
    /// Gives each input row with the results of the calls after it.
    Window {
        window: Window<Expr>,
        input: Plan,
    },
    /// Unless it `is_global`, it orders only the rows within each partition that the query has
    /// asked for. One order for all rows does that too.
    Sort {
        keys: Vec<SortKey<Expr>>,
        is_global: bool,
        input: Plan,
    },
    Limit {
        rows: RowLimit,
        input: Plan,
    },
    /// Gives the rows of `input`, and says how to join or divide them. Only a repartition has `keys`.
    Hint {
        hint: Hint,
        keys: Vec<Expr>,
        input: Plan,
    },
    /// UNION ALL. The inputs' columns match `columns` by position and type.
    Union {
        columns: Vec<Attribute>,
        inputs: Vec<Plan>,
    },
    /// Hands the `args` of each row to a batch operator, and gives the rows that this emits. A
    /// column that the operator only passes on keeps its id.
    Apply {
        operator: OperatorId,
        name: Arc<str>,
        args: Vec<Expr>,
        columns: Vec<Attribute>,
        input: Plan,
    },
    /// Hands the `values` of each row to the writer of a table, and gives its receipts.
    Write {
        target: WriteTarget,
        values: Vec<Expr>,
        receipt: Attribute,
        input: Plan,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WriteTarget {
    pub writer: OperatorId,
    pub name: Arc<str>,
    pub method: WriteMethod,
}

/// Which task writes a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum WriteMethod {
    /// The one that has it: the query has laid the rows out, or the table does not mind.
    AsTheyCome,
    /// The one that has it, if that has enough rows of its partition for a file. The rest are
    /// brought together first. The partition columns are positions among the values.
    AvoidingSmallFiles { partition_by: Vec<usize> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Hint {
    /// For the nearest join above, of which these rows are one side.
    Join(JoinMethod),
    /// Into this many partitions, or as many as suit the data. Rows with equal keys go to the same
    /// one; without keys, rows are dealt out evenly.
    Repartition(Option<u32>),
    /// Into at most this many partitions, each with a range of the keys.
    RepartitionByRange(Option<u32>),
    /// Into partitions of a useful size, at most this many. Rows with equal keys go to the same one.
    Rebalance(Option<u32>),
    /// Into at most this many partitions.
    Coalesce(u32),
}

/// Where the two sides of a join ask for different ones, the earlier wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum JoinMethod {
    Broadcast,
    SortMerge,
    ShuffledHash,
    NestedLoop,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    LeftAnti,
    /// Each left row, with a column that says whether the condition is true for some right row.
    Mark(Attribute),
    /// A left outer join in which a second match is `SCALAR_SUBQUERY_TOO_MANY_ROWS`.
    Single,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AggregateCall {
    pub id: ColumnId,
    pub name: Arc<str>,
    pub accumulator: Accumulator,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub data_type: DataType,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SortKey<T> {
    pub value: T,
    pub descending: bool,
    pub nulls_first: bool,
}

impl<T> SortKey<T> {
    /// With NULL first, as SQL has it by default.
    pub fn ascending(value: T) -> Self {
        Self { value, descending: false, nulls_first: true }
    }

    /// The same order, of another `value`.
    pub fn of<U>(&self, value: U) -> SortKey<U> {
        SortKey { value, descending: self.descending, nulls_first: self.nulls_first }
    }
}

/// Skips `offset` rows, then keeps `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RowLimit {
    pub offset: RowCount,
    pub count: Option<RowCount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RowCount {
    Fixed(u64),
    /// An integer parameter, which is an error if NULL or negative.
    Parameter(usize),
}

impl Attribute {
    pub fn expr(&self) -> Expr {
        Expr::column(self.id, self.data_type.clone())
    }

    pub fn passed_through(&self) -> NamedExpr {
        self.defined_as(self.expr())
    }

    pub fn defined_as(&self, expr: Expr) -> NamedExpr {
        NamedExpr { id: self.id, name: Arc::clone(&self.name), expr }
    }
}

impl NamedExpr {
    /// A reference to the column that it defines.
    pub fn column(&self) -> Expr {
        Expr::column(self.id, self.expr.data_type.clone())
    }

    /// Passes the column on, in a node above.
    pub fn passed_through(&self) -> NamedExpr {
        NamedExpr { id: self.id, name: Arc::clone(&self.name), expr: self.column() }
    }

    pub fn is_passed_through(&self) -> bool {
        self.expr.as_column() == Some(self.id)
    }
}

impl AggregateCall {
    /// A reference to its result.
    pub fn column(&self) -> Expr {
        Expr::column(self.id, self.data_type.clone())
    }

    /// Defines the column of its result in another way.
    pub fn defined_as(&self, expr: Expr) -> NamedExpr {
        NamedExpr { id: self.id, name: Arc::clone(&self.name), expr }
    }
}

impl Plan {
    /// Works out the output. Which columns of an `Expand` or a `Union` are nullable is worked out
    /// too, whatever the node says.
    pub fn new(node: Node) -> Self {
        let output = output_of(&node);
        let (free_columns, is_deterministic) = Default::default();
        Self(Arc::new(PlanData { node, output, free_columns, is_deterministic }))
    }

    pub fn node(&self) -> &Node {
        &self.0.node
    }

    pub fn output(&self) -> &[Attribute] {
        &self.0.output
    }

    pub fn column_list(&self) -> &ColumnList {
        &self.0.output
    }

    /// The same for all clones of one node, and unlike that of any other node that is alive.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0) as usize
    }
}

impl From<Node> for Plan {
    fn from(node: Node) -> Self {
        Self::new(node)
    }
}

impl From<Plan> for Node {
    fn from(plan: Plan) -> Self {
        plan.node().clone()
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.address() == other.address() || with_stack(|| self.node() == other.node())
    }
}

impl Eq for Plan {}

/// Of its last columns alone, whose ids tell nearly all plans apart.
impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.output().iter().rev().take(4).for_each(|column| column.id.hash(state));
    }
}

impl Drop for PlanData {
    fn drop(&mut self) {
        with_stack(|| self.node = Node::Values { columns: vec![], rows: vec![] });
    }
}
