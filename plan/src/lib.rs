//! Typed expressions, logical plans and stages, as plain data; and expressions bound to their
//! kernels, which the planner and both back ends share.

mod bound;
mod column_list;
mod expr;
mod guards;
mod lambda;
pub mod logical;
mod output;
mod pushdown;
mod resources;
mod row;
pub mod stages;
mod tree;
mod window;

pub use bound::{Bound, BoundOp, Facts};
pub use column_list::{ColumnList, ListedColumn};
pub use expr::{Call, ColumnId, Expr, Input, Op, Subquery, SubqueryKind};
pub use lambda::{ItemLoop, Lambda};
pub use pushdown::to_predicate;
pub use resources::{Computation, OperatorId, Resources, RunInputs, TableId};
pub use window::{FrameEdge, Window, WindowCall};
