//! Relational operators over names.

use std::sync::Arc;

use firesteel_types::{Span, TableSource, with_stack};

use super::{
    BestMatchJoin, BoundChanges, DataFrameCall, Expression, ExpressionKind, Metrics, Name, Options,
    Ordering, Transform, Window,
};

/// An immutable tree that is cheap to clone.
#[derive(Clone, Debug)]
pub struct Query {
    relation: Arc<Relation>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Relation {
    /// What a `SELECT` without `FROM` reads.
    OneRow,
    Table {
        name: Name,
        options: Options,
        as_of: Option<Box<TimeTravel>>,
    },
    Path {
        path: String,
        options: Options,
        as_of: Option<Box<TimeTravel>>,
    },
    /// Rows that a statement has opened itself, under a name.
    Opened {
        name: Arc<str>,
        rows: Arc<dyn TableSource>,
    },
    Changes(Arc<BoundChanges>),
    Values(Vec<Vec<Expression>>),
    /// A table-valued function.
    Function {
        name: Name,
        args: Vec<Expression>,
    },
    /// Gives `input` a qualifier, and its columns new names unless `columns` is empty.
    Alias {
        name: Option<Arc<str>>,
        columns: Vec<Arc<str>>,
        input: Query,
    },
    Filter {
        condition: Expression,
        input: Query,
    },
    Select(Box<Select>),
    /// If `lateral`, `right` may use the columns of `left`.
    Join {
        kind: JoinType,
        condition: JoinCondition,
        lateral: bool,
        left: Query,
        right: Query,
    },
    /// Only a union has more than two inputs.
    SetOperation {
        operator: SetOperator,
        all: bool,
        inputs: Vec<Query>,
    },
    /// `ORDER BY`; or `DISTRIBUTE BY` and `SORT BY`, which only order each partition.
    Sort {
        keys: Vec<Ordering>,
        distribute_by: Vec<Expression>,
        global: bool,
        input: Query,
    },
    Limit {
        count: Option<Expression>,
        offset: Option<Expression>,
        input: Query,
    },
    With {
        tables: Vec<CommonTable>,
        recursive: bool,
        body: Query,
    },
    Pivot(Box<Pivot>),
    Unpivot(Box<Unpivot>),
    /// `LATERAL VIEW`.
    Generate {
        call: Expression,
        outer: bool,
        alias: Arc<str>,
        columns: Vec<Arc<str>>,
        input: Query,
    },
    Unnest {
        arrays: Vec<Expression>,
        has_ordinality: bool,
    },
    BestMatch(Box<BestMatchJoin>),
    Transform(Box<Transform>),
    /// `time` is a column, or has an alias.
    Watermark {
        time: Expression,
        input: Query,
    },
    /// `CHANGES`, from a first bound and perhaps up to a second.
    ChangeFeed {
        name: Name,
        bounds: Vec<ChangesBound>,
    },
    Metrics(Box<Metrics>),
    Frame(Box<DataFrameCall>),
}

#[derive(Clone, Debug)]
pub struct ChangesBound {
    pub at: TimeTravel,
    pub is_exclusive: bool,
}

/// Which version of a table is read. Each expression must be a constant.
#[derive(Clone, Debug)]
pub enum TimeTravel {
    Version(Expression),
    Timestamp(Expression),
}

/// A projection, which aggregates if it has a grouping, a `HAVING` or an aggregate function.
#[derive(Clone, Debug)]
pub struct Select {
    pub hints: Vec<Hint>,
    pub distinct: bool,
    pub items: Vec<Expression>,
    pub grouping: Option<Grouping>,
    pub having: Option<Expression>,
    pub windows: Vec<(Arc<str>, Window)>,
    pub qualify: Option<Expression>,
    pub input: Query,
    pub pipe: Option<Pipe>,
}

/// The pipe operator that a select stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    Select,
    /// `EXTEND`, `SET` or `DROP`, which keep the keys that `USING` has hidden.
    Columns,
    /// The first items are its keys.
    Aggregate {
        keys: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Hint {
    pub name: Arc<str>,
    pub args: Vec<Expression>,
}

/// The grouping sets are the cross product of the elements' sets.
pub type Grouping = Vec<GroupingElement>;

#[derive(Clone, Debug)]
pub enum GroupingElement {
    Key(Expression),
    Rollup(Vec<Vec<Expression>>),
    Cube(Vec<Vec<Expression>>),
    /// One set, written in parentheses.
    Set(Vec<Expression>),
    /// The sets of all these elements.
    Sets(Vec<GroupingElement>),
    /// `GROUP BY keys GROUPING SETS (sets)`, where a key that is in no set is always NULL.
    SetsOf {
        keys: Vec<Expression>,
        sets: Vec<GroupingElement>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinType {
    Inner,
    LeftOuter,
    RightOuter,
    FullOuter,
    LeftSemi,
    LeftAnti,
}

#[derive(Clone, Debug)]
pub enum JoinCondition {
    None,
    On(Expression),
    Using(Vec<Name>),
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug)]
pub struct CommonTable {
    pub name: Name,
    pub query: Query,
    /// `MAX RECURSION LEVEL`.
    pub max_levels: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Pivot {
    pub aggregates: Vec<Expression>,
    pub columns: Vec<Expression>,
    pub values: Vec<Expression>,
    pub input: Query,
}

#[derive(Clone, Debug)]
pub struct Unpivot {
    pub include_nulls: bool,
    pub value_columns: Vec<Arc<str>>,
    pub name_column: Arc<str>,
    /// The columns that make one row, with the row's name if it was given one.
    pub groups: Vec<(Vec<Expression>, Option<Arc<str>>)>,
    pub input: Query,
}

impl Select {
    /// With no clause but its list.
    pub fn plain(items: Vec<Expression>, input: Query) -> Self {
        let (hints, distinct, grouping, having, windows, qualify) = Default::default();
        Self { hints, distinct, items, grouping, having, windows, qualify, input, pipe: None }
    }
}

impl Query {
    pub fn new(relation: Relation, span: Span) -> Self {
        Self { relation: Arc::new(relation), span }
    }

    /// All of a table or view.
    pub fn table(name: Name) -> Self {
        let span = name.span;
        Self::new(Relation::Table { name, options: vec![], as_of: None }, span)
    }

    /// One row of `values`, none of which can see another.
    pub fn row(values: Vec<Expression>) -> Self {
        let span = values.first().map(|first| first.span).unwrap_or_default();
        let unnamed = |value: Expression| {
            let span = value.span;
            Expression::new(ExpressionKind::Alias(vec!["".into()]), [value], span)
        };
        let items = values.into_iter().map(unnamed).collect();
        let select = Select::plain(items, Self::new(Relation::OneRow, span));
        Self::new(Relation::Select(Box::new(select)), span)
    }

    pub fn relation(&self) -> &Relation {
        &self.relation
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        if let Some(relation) = Arc::get_mut(&mut self.relation) {
            with_stack(|| *relation = Relation::OneRow);
        }
    }
}
