//! From SQL text to stages, in Catalyst's phases. Nothing here does I/O or starts a thread.

mod analyzer;
mod catalog;
mod context;
pub mod estimate;
pub mod evaluate;
mod optimizer;
mod parser;
pub mod unresolved;

pub use analyzer::{Analyzed, Parameter, analyze};
pub use catalog::{Catalog, CatalogEntry};
pub use context::QueryContext;
pub use optimizer::optimize;
pub use parser::{parse_statement, statement_end};
pub use unresolved::{ExplainMode, Name, ObjectKind, Options, Query, Statement, TableDefinition};
