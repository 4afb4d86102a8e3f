//! The definition of a metric view.

use std::sync::Arc;

use firesteel_types::Span;

use super::{Expression, Query};

#[derive(Clone, Debug)]
pub struct Metrics {
    pub source: Query,
    /// Sees only the columns of the source.
    pub filter: Option<Expression>,
    /// Each has an alias.
    pub dimensions: Vec<Expression>,
    /// Each has an alias, and aggregates the dimensions and the source's other columns.
    pub measures: Vec<Expression>,
    /// The view's own names for the dimensions and then the measures, if it has any.
    pub names: Vec<Arc<str>>,
    /// Of the YAML in its statement. The places in the expressions count from their own texts.
    pub span: Span,
}
