//! What the clauses for streams mean in a batch query.

use firesteel_types::{Error, Result};

use super::Analyzer;
use super::names::Clause;
use super::scope::{Resolved, ScopeColumn};
use crate::parser::stream_in_batch_query;
use crate::unresolved::{Expression, Query, Relation};

impl Analyzer<'_> {
    /// No row of a batch is late, so all that is left is the column that an alias defines.
    pub(super) fn watermark(&mut self, time: &Expression, input: &Query) -> Result<Resolved> {
        let input = self.relation(input)?;
        let value =
            self.within(&input.scope, Clause::Other, |this| this.expression(time.unaliased()))?;
        let Some(name) = time.alias() else { return Ok(input) };
        let added = self.define(name, value);
        let columns =
            std::iter::once(ScopeColumn::of(&added)).chain(input.scope.columns.iter().cloned());
        let columns = columns.collect();
        Ok(Resolved::new(input.plan.extend(vec![added]), columns))
    }
}

/// The `error` of a relation with an alias. Where no table is called `stream`, `STREAM t` was meant.
pub fn blaming_stream(error: Error, aliased: &Query) -> Error {
    let is_stream = matches!(aliased.relation(), Relation::Table { name, .. }
        if name.to_string().eq_ignore_ascii_case("stream"));
    match is_stream && error.class() == "TABLE_OR_VIEW_NOT_FOUND" {
        true => stream_in_batch_query(),
        false => error,
    }
}
