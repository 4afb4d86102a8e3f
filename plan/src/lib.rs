//! Typed expressions, logical plans and stages, as plain data.

mod bound;
mod expr;
pub mod logical;
mod pushdown;
mod resources;
pub mod stages;
mod tree;

pub use bound::{Bound, BoundOp, Facts};
pub use expr::{Call, ColumnId, Expr, Input, Op, Subquery, SubqueryKind};
pub use pushdown::to_predicate;
pub use resources::{Resources, TableId};
