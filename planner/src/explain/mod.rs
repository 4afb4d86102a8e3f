//! The texts of `EXPLAIN`, one for each phase of planning.

mod counts;
mod expression;
mod logical;
mod physical;
mod stages;
mod tree;

pub use logical::logical;
pub use physical::{costs, counted, physical};
pub use stages::stages;
