//! Recursive common tables. Each is a table whose rows are computed when it is scanned, by a query
//! for each level.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::TableId;
use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_types::{
    Error, Field, Result, ScanRequest, Split, TableSource, TableStatistics, with_stack,
};

use super::Analyzer;
use super::relation::aliased;
use super::scope::Resolved;
use super::table::CommonTables;
use crate::QueryContext;
use crate::subqueries::subqueries;
use crate::unresolved::{CommonTable, Query, Relation, SetOperator};

/// The rows of `anchor`, and then those of `step` again and again until it gives none.
#[derive(Clone, Debug)]
pub struct Recursion {
    /// The table that stands for those rows.
    pub table: TableId,
    pub anchor: Plan,
    /// With the table through which it reads the rows of the level before. A common table that is
    /// not recursive has none, and is here because all its uses must see the same rows.
    pub step: Option<(Plan, TableId)>,
    /// `MAX RECURSION LEVEL`.
    pub max_levels: Option<u32>,
    pub context: QueryContext,
}

/// The rows that a recursive step reads, and the common tables that are in scope where it starts.
pub type PreviousLevel = RefCell<Option<(Arc<dyn TableSource>, Rc<CommonTables>)>>;

/// Stands for rows that are not there until the query runs.
#[derive(Debug)]
struct Placeholder {
    fields: Vec<Field>,
    statistics: TableStatistics,
}

impl Placeholder {
    /// With the columns of `plan`, the first of them under `names`.
    fn like(plan: &Plan, names: &[Arc<str>]) -> Arc<dyn TableSource> {
        let field = |(at, column): (usize, &Attribute)| {
            Field::new(Arc::clone(names.get(at).unwrap_or(&column.name)), column.data_type.clone())
        };
        let fields = plan.output().iter().enumerate().map(field).collect();
        Arc::new(Self { fields, statistics: TableStatistics::default() })
    }
}

impl TableSource for Placeholder {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn describe(&self) -> String {
        "recursive".to_owned()
    }

    fn statistics(&self) -> &TableStatistics {
        &self.statistics
    }

    fn splits(&self, _: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        Err(Error::not_implemented("A recursive table that reads an enclosing recursive table"))
    }
}

/// A table of `WITH RECURSIVE` that is being analyzed.
#[derive(Clone, Copy)]
struct Candidate<'a> {
    table: &'a CommonTable,
    names: &'a [Arc<str>],
    previous: &'a PreviousLevel,
}

impl Analyzer<'_> {
    /// A table of `WITH RECURSIVE`, which may or may not read itself.
    pub(super) fn recursive_table(
        &mut self,
        table: &CommonTable,
        previous: &PreviousLevel,
    ) -> Result<Resolved> {
        let Relation::Alias { name, columns, input } = table.query.relation() else {
            return self.relation(&table.query);
        };
        let resolved = self.recursive_body(input, Candidate { table, names: columns, previous })?;
        aliased(resolved, name.as_ref(), columns, input)
    }

    /// A table's use of its own name.
    pub(super) fn previous_level(
        &mut self,
        table: &CommonTable,
        previous: &PreviousLevel,
    ) -> Result<Resolved> {
        let is_in_step =
            |(_, start): &(_, _)| self.enclosing_withs().any(|with| Rc::ptr_eq(&with, start));
        let Some((rows, _)) = previous.borrow().clone().filter(is_in_step) else {
            let message = format!(
                "`{}` can read itself only in the last input of its UNION ALL.",
                table.name
            );
            return Err(Error::new("INVALID_RECURSIVE_CTE", message));
        };
        Ok(self.scan(rows, table.name.last()).qualified(&table.name.parts))
    }

    fn recursive_body(&mut self, query: &Query, candidate: Candidate<'_>) -> Result<Resolved> {
        match query.relation() {
            Relation::With { tables, recursive, body } => self.with(tables, *recursive, |this| {
                with_stack(|| this.recursive_body(body, candidate))
            }),
            Relation::SetOperation { operator: SetOperator::Union, all, inputs } => {
                let span = self.place(query.span);
                self.recursive_union(*all, inputs, candidate).map_err(|error| error.at(span))
            }
            _ => self.relation(query),
        }
    }

    fn recursive_union(
        &mut self,
        all: bool,
        queries: &[Query],
        Candidate { table, names, previous }: Candidate<'_>,
    ) -> Result<Resolved> {
        let (anchors, last) = queries.split_at(queries.len() - 1);
        let mut inputs =
            anchors.iter().map(|query| self.plan(query)).collect::<Result<Vec<_>>>()?;
        let anchor = self.combine(SetOperator::Union, true, inputs.clone(), anchors)?;
        let level = Placeholder::like(&anchor, names);
        previous.replace(Some(Arc::clone(&level)).zip(self.common_tables.clone()));
        let step = self.plan(&last[0])?;
        previous.take();
        inputs.push(step.clone());
        let union = self.combine(SetOperator::Union, all, inputs, queries)?;
        let previous = self.context.resources.add_table(level);
        if !reads(&step, previous)? {
            return Ok(Resolved::unqualified(union));
        }

        if !all {
            let message = "A recursive common table needs UNION ALL.";
            return Err(Error::new("UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE", message));
        }
        let mut pairs = anchor.output().iter().zip(union.output());
        if let Some((narrow, wide)) = pairs.find(|(a, b)| a.data_type != b.data_type) {
            let (name, narrow, wide) =
                (&narrow.name, narrow.data_type.quoted(), wide.data_type.quoted());
            let message =
                format!("`{name}` starts as {narrow} but goes on as {wide}; cast the first.");
            return Err(Error::new("CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", message));
        }
        if !union.free_columns().is_empty() {
            return Err(Error::not_implemented(
                "A recursive table that uses an outer query's columns",
            ));
        }
        let types: Vec<_> = anchor.output().iter().map(|column| column.data_type.clone()).collect();
        let step = Some((self.coerce_output(step, &types), previous));
        let rows = self.computed_table(anchor, step, table.max_levels);
        Ok(self.scan(rows, table.name.last()))
    }

    /// A table with the rows of a [`Recursion`].
    pub(super) fn computed_table(
        &mut self,
        anchor: Plan,
        step: Option<(Plan, TableId)>,
        max_levels: Option<u32>,
    ) -> Arc<dyn TableSource> {
        let (rows, context) = (Placeholder::like(&anchor, &[]), self.context.clone());
        let table = self.context.resources.add_table(Arc::clone(&rows));
        self.recursions.push(Recursion { table, anchor, step, max_levels, context });
        rows
    }
}

/// Whether `plan` reads `table`. It is an error to do so where one level is not enough to go on.
fn reads(plan: &Plan, table: TableId) -> Result<bool> {
    let below = plan.inputs().into_iter().cloned().chain(subqueries(plan));
    let below = below.map(|plan| with_stack(|| reads(&plan, table)));
    let below = below.collect::<Result<Vec<_>>>()?;
    let is_misplaced = match plan.node() {
        Node::Scan { table: scanned, .. } => return Ok(*scanned == table),
        Node::Aggregate { calls, .. } => below[0] && !calls.is_empty(),
        Node::Window { .. } | Node::Sort { .. } => below[0],
        Node::Join { kind: JoinKind::Inner, .. } => false,
        Node::Join { kind: JoinKind::FullOuter, .. } => below[0] || below[1],
        Node::Join { kind: JoinKind::RightOuter, .. } => below[0],
        Node::Join { .. } => below[1],
        _ => false,
    };
    if is_misplaced {
        let message = "A recursive table cannot read itself below an aggregate, a window or a sort, \
                       or on the side of a join whose rows may be missing.";
        return Err(Error::new("INVALID_RECURSIVE_REFERENCE.PLACE", message));
    }
    Ok(below.contains(&true))
}
