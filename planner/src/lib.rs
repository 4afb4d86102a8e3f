//! From SQL text to stages, in Catalyst's phases. Nothing here does I/O or starts a thread.

mod analyzer;
mod catalog;
mod context;
mod estimate;
mod evaluate;
pub mod explain;
mod external;
pub mod field_names;
mod namespace;
mod optimizer;
mod parser;
mod physical;
pub mod single_row;
mod stages;
mod subqueries;
#[cfg(test)]
mod testing;
pub mod unresolved;

pub use analyzer::write::{
    Arrangement, Assignment, Conversion, RowCheck, RowOrder, RowTerm, TableRules, arrange_rows,
    assign, plan_changed_rows, plan_inserted_rows, plan_write,
};
pub use analyzer::{
    Analyzed, DeclaredColumn, FrameCatalog, Nullability, Outline, Parameter, Recursion, analyze,
    time_travel_option,
};
pub use catalog::{Catalog, CatalogEntry, Origin, Routine, ViewColumn};
pub use context::{MemoryFallback, QueryContext};
pub use external::{
    CallShape, External, ExternalArgument, Feed, PassingOn, TableFunction, ValueFunction,
};
pub use namespace::Namespace;
pub use optimizer::{is_repeatable, optimize};
pub use parser::{
    Grammar, UnresolvedIdentifiers, parse_expression, parse_name, parse_partition_term,
    parse_schema, parse_sort_terms, parse_statement, parse_statement_with, parse_type,
    statement_end,
};
pub use physical::{PhysicalPlan, fingerprint, plan_physical};
pub use stages::{Counters, cut_into_stages, cut_with_counters};
pub use unresolved::{ExplainMode, Name, ObjectKind, Options, Query, Statement, TableDefinition};
