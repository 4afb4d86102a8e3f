//! Statements and queries as they were written, before any name is looked up.

mod best_match;
mod build;
mod call_name;
mod column_name;
mod display;
mod expression;
mod frame;
mod metrics;
mod query;
mod row_changes;
mod script;
mod statement;
mod table;
mod transform;

pub use best_match::{AsOf, BestMatchJoin, Direction, MatchRule};
pub(crate) use column_name::LAMBDA_VARIABLE;
pub(crate) use display::joined;
pub(crate) use display::key_position;
pub use expression::{
    Callee, Expression, ExpressionKind, FrameBound, FunctionCall, Name, Ordering, Parameter,
    PathStep, Quantifier, Star, TableArgument, TableLayout, Window, WindowFrame, is_of_session,
};
pub use frame::{DataFrameCall, FrameColumn, FrameExpression, FrameId, Passing, Step};
pub use metrics::Metrics;
pub use query::{
    ChangesBound, CommonTable, Grouping, GroupingElement, Hint, JoinCondition, JoinType, Pipe,
    Pivot, Query, Relation, Select, SetOperator, TimeTravel, Unpivot,
};
pub use row_changes::{BoundChanges, ChangeClause, ClauseAction, MatchCase, RowChanges};
pub use script::{
    Block, Choice, CursorAction, ExecuteImmediate, Fragment, Handler, Instruction, Loop, LoopKind,
    Script, Trigger,
};
pub use statement::{
    Assigned, DatabaseChange, ExplainMode, FunctionParameter, GLOBAL_TEMP, ObjectKind, Options,
    SqlFunction, Statement, Upkeep,
};
pub use table::{
    Alteration, HiveFormat, Insert, InsertColumns, Load, Measured, PartitionValues,
    ReplaceMatching, ReplaceRule, SchemaBinding, TableDefinition, ViewDefinition,
};
pub use transform::{ResourceKind, RowFormat, Transform};
