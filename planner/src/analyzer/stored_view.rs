//! A view in a database keeps its columns, whatever has become of the tables that it reads.

use firesteel_functions::EvalMode;
use firesteel_types::{Error, Result};

use super::Analyzer;
use super::scope::{Resolved, ScopeColumn, same_name};
use crate::{Name, ViewColumn};

impl Analyzer<'_> {
    /// The columns of `query` that the view was made with, under its names and in its types.
    pub(super) fn with_view_columns(
        &mut self,
        view: &Name,
        query: Resolved,
        columns: &[ViewColumn],
    ) -> Result<Resolved> {
        let found: Vec<&ScopeColumn> = query.scope.visible().collect();
        let mut output = Vec::new();
        for (at, ViewColumn { source, field }) in columns.iter().enumerate() {
            let has_name = |column: &&&ScopeColumn| same_name(&column.name, source);
            // How the column of an expression is named is not the same in all engines and releases.
            let is_generated = !source.chars().all(|c| c.is_alphanumeric() || c == '_');
            let in_place = found.get(at).filter(|_| found.len() == columns.len());
            let column = (in_place.filter(has_name))
                .or_else(|| found.iter().find(has_name))
                .or(in_place.filter(|_| is_generated))
                .ok_or_else(|| {
                    let message = format!(
                        "The query of the view `{view}` no longer has a column `{source}`. Make \
                         the view anew."
                    );
                    Error::new("INCOMPATIBLE_VIEW_SCHEMA_CHANGE", message)
                })?;
            let value = self.cast(column.expr(), &field.data_type, EvalMode::Ansi)?;
            output.push(self.define(&field.name, value));
        }
        Ok(Resolved::unqualified(query.plan.project(output)))
    }
}
