//! `INSERT ... REPLACE USING` and `REPLACE ON`: the old rows that match a new one are deleted.

use std::sync::Arc;
use std::time::Instant;

use firesteel_planner::unresolved::{
    Expression, ExpressionKind, Insert, InsertColumns, Relation, ReplaceMatching, ReplaceRule,
    RowChanges,
};
use firesteel_planner::{Name, Query};
use firesteel_sources::BatchTable;
use firesteel_types::{CompareOp, Field, TableSource};

use super::write::LakeWrite;
use crate::catalog::load_table;
use crate::field_names::positions;
use crate::planning::Analysis;
use crate::{Error, Result};

impl LakeWrite<'_> {
    /// The `rows` to insert, and the deletion of their matches. Both read the rows of one run of the
    /// query, since another run may give other rows.
    pub(super) fn with_deletion_of_matches(
        &self,
        statement: &Insert,
        matching: &ReplaceMatching,
        rows: Analysis,
    ) -> Result<(Analysis, RowChanges)> {
        let table = matching.table_alias.as_ref().unwrap_or(statement.table.last());
        let source = matching.source_alias.clone().unwrap_or_else(|| "new rows".into());
        let condition = match &matching.rule {
            ReplaceRule::On(condition) => condition.clone(),
            ReplaceRule::Using(names) => {
                self.require_aligned(statement, names, &rows.declared_fields)?;
                Expression::all(names.iter().map(|name| {
                    let of = |relation: &Arc<str>| {
                        let parts = vec![Arc::clone(relation), name.as_str().into()];
                        let column = Name { parts, span: statement.table.span };
                        Expression::node(ExpressionKind::Column(column), [])
                    };
                    of(table).compare(CompareOp::Eq, of(&source))
                }))
            }
        };
        let query_of = |rows: Arc<dyn TableSource>| {
            Query::from(Relation::Opened { name: Arc::clone(&source), rows })
        };
        let (rows, kept) = if self.writes() {
            let kept = query_of(load_table(self.scope, &source, rows, Instant::now())?.0);
            (self.scope.analyze_closed(&kept)?, kept)
        } else {
            let empty = BatchTable::new(rows.declared_fields.clone(), Vec::new());
            (rows, query_of(Arc::new(empty)))
        };
        let deletion = RowChanges {
            alias: Some(Arc::clone(table)),
            source: Some(kept),
            ..RowChanges::deleting(statement.table.clone(), Some(condition))
        };
        Ok((rows, deletion))
    }

    /// Fails unless each of `names` is a column of the new rows that goes to the table's column of that name.
    fn require_aligned(&self, statement: &Insert, names: &[String], given: &[Field]) -> Result<()> {
        let (in_table, in_rows) = (positions(self.fields(), names)?, positions(given, names)?);
        if in_table == in_rows || matches!(statement.columns, InsertColumns::ByName) {
            return Ok(());
        }
        let message = "The columns of REPLACE USING are at other places in the query than in the \
                       table. Reorder them, or insert BY NAME.";
        Err(Error::new("INCOMPATIBLE_DATA_FOR_TABLE", message).at(statement.table.span))
    }
}
