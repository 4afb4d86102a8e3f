//! The steps of frames.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::logical::{Attribute, Node, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{BatchOperator, Error, NameCase, Result, with_stack};
use rustc_hash::FxHashSet;

use crate::analyzer::Analyzer;
use crate::analyzer::names::{Clause, Level};
use crate::analyzer::scope::{Resolved, Scope, ScopeColumn};
use crate::analyzer::wide_select::beside_columns_of;
use crate::analyzer::window::misplaced_window;
use crate::unresolved::{DataFrameCall, Expression, GroupingElement, Passing, Pivot, Step};
use crate::{DeclaredColumn, Query};

/// What `drop` takes for a column that the frame does not have.
const NO_SUCH_COLUMN: [&str; 2] = ["UNRESOLVED_COLUMN", "CANNOT_RESOLVE_DATAFRAME_COLUMN"];

impl Analyzer<'_> {
    /// `number` is the frame's occurrence.
    pub(super) fn step(&mut self, frame: &DataFrameCall, number: usize) -> Result<Resolved> {
        let input = number + 1;
        let (resolved, rows_of) = match &frame.step {
            Step::Source { name, nullability } => {
                let source = self.scan_with_metadata(self.frame_catalog()?.source(frame)?, name);
                let ids = source.scope.columns.iter().map(|column| column.id);
                self.nullability.extend(ids.zip(nullability.iter().cloned()));
                (source, None)
            }
            Step::Function { name, function, args } => {
                (self.external_table(name, &**function, args)?, None)
            }
            Step::Statement(query) | Step::Operator(query, Passing::Columns) => {
                (self.inside_frame(query)?, None)
            }
            Step::Operator(query, Passing::Rows) => (self.inside_frame(query)?, Some(input)),
            Step::Operator(query, Passing::Positions) => {
                let resolved = self.inside_frame(query)?;
                (self.succeeding(input, resolved), None)
            }
            Step::WithColumns(select) => (self.with_columns(select, input)?, Some(input)),
            Step::Drop { names, columns, input: query } => {
                (self.without_columns(names, columns, query)?, Some(input))
            }
            Step::Rename { names, input: query } => {
                let Resolved { plan, scope } = self.relation(query)?;
                (Resolved::new(plan, renamed(&scope, names, self.name_case())), Some(input))
            }
            Step::Pivot { keys, pivot } => (self.pivot_by(keys, pivot)?, None),
            Step::ReachingBack(query) => self.reaching_back(query, input)?,
            Step::Reveal(query) => {
                let Resolved { plan, scope } = self.relation(query)?;
                let shown = |column: &ScopeColumn| ScopeColumn { hidden: false, ..column.clone() };
                (Resolved::new(plan, scope.columns.iter().map(shown).collect()), None)
            }
            Step::Apply { operator, columns, input: query } => {
                let input = self.plan(query)?;
                let args = input.output().iter().map(Attribute::expr).collect();
                (self.applied(Arc::clone(operator), args, columns, input)?, None)
            }
        };
        self.frames.occurrences[number].rows_of = rows_of;
        Ok(resolved)
    }

    /// The rows, which have `columns`, that `operator` emits for the `args` of those of `input`.
    pub(in crate::analyzer) fn applied(
        &mut self,
        operator: Arc<dyn BatchOperator>,
        args: Vec<Expr>,
        columns: &[DeclaredColumn],
        input: Plan,
    ) -> Result<Resolved> {
        if !self.levels.is_empty() && !input.free_columns().is_empty() {
            let feature = format!("Giving `{}` rows that use an outer column", operator.describe());
            return Err(Error::not_implemented(feature));
        }
        let column = |DeclaredColumn { field, nullability }: &DeclaredColumn| {
            let column = self.new_attribute(field.name.clone(), field.data_type.value_type());
            self.declare(column.id, field);
            self.nullability.insert(column.id, nullability.clone());
            column
        };
        let (columns, name) = (columns.iter().map(column).collect(), operator.describe().into());
        let operator = self.context.resources.add_operator(operator);
        Ok(Resolved::unqualified(Plan::new(Node::Apply { operator, name, args, columns, input })))
    }

    /// A frame and its operator count as one toward the limit on depth.
    pub(super) fn inside_frame(&mut self, query: &Query) -> Result<Resolved> {
        self.depth -= 1;
        let resolved = self.relation(query);
        self.depth += 1;
        resolved
    }

    pub(super) fn scope_of(&self, occurrence: usize) -> Rc<Scope> {
        let occurrence = self.frames.occurrences.get(occurrence);
        occurrence.map(|occurrence| Rc::clone(&occurrence.scope)).unwrap_or_default()
    }

    /// Each column of `result` takes the place, and the qualifier, of the input's at its position.
    fn succeeding(&mut self, input: usize, result: Resolved) -> Resolved {
        let (before, mut columns) = (self.scope_of(input), result.scope.columns.to_vec());
        for (old, new) in before.visible().zip(&mut columns) {
            if old.id != new.id {
                self.frames.successors.insert(old.id, new.id);
            }
            new.qualifier = Rc::clone(&old.qualifier);
        }
        Resolved::new(result.plan, columns)
    }

    fn with_columns(&mut self, select: &Query, input: usize) -> Result<Resolved> {
        let Resolved { plan, scope: new } = self.inside_frame(select)?;
        let (before, case) = (self.scope_of(input), self.name_case());
        let rows = self.frames.occurrences.get(input).and_then(|it| it.plan.as_ref());
        let extended =
            rows.filter(|_| before.is_wide()).and_then(|it| beside_columns_of(it, &plan));
        let is_new = |it: &ScopeColumn| before.first_named(&it.name, case).is_none();
        if let Some(plan) = extended.clone().filter(|_| new.columns.iter().all(is_new)) {
            return Ok(Resolved::continuing(plan, &before, &new.columns));
        }
        let mut replacing = FxHashSet::default();
        let column = |old: &ScopeColumn| match new.first_named(&old.name, case) {
            Some(new) if !old.hidden => {
                replacing.insert(new.id);
                new.clone()
            }
            _ => old.clone(),
        };
        let mut columns: Vec<_> = before.columns.iter().map(column).collect();
        columns.extend(new.columns.iter().filter(|new| !replacing.contains(&new.id)).cloned());
        if let Some(plan) = extended {
            return Ok(Resolved::new(plan, columns));
        }
        let plan = self.exposing(&plan, columns.iter().map(|column| column.id).collect());
        let exposed: FxHashSet<_> = plan.output().iter().map(|column| column.id).collect();
        if columns.iter().any(|column| !exposed.contains(&column.id)) {
            let message = "An aggregate beside the other columns needs `over`, or use `group_by`.";
            return Err(Error::new("MISSING_GROUP_BY", message));
        }
        Ok(Resolved::new(plan, columns))
    }

    fn without_columns(
        &mut self,
        names: &[Arc<str>],
        columns: &[Expression],
        input: &Query,
    ) -> Result<Resolved> {
        let Resolved { plan, scope } = self.relation(input)?;
        let dropped = self.within(&scope, Clause::Other, |this| {
            let id = |column| match this.expression(column) {
                Err(error) if NO_SUCH_COLUMN.iter().any(|it| error.class().starts_with(it)) => None,
                found => found.map(|column| column.as_column()).transpose(),
            };
            columns.iter().filter_map(id).collect::<Result<FxHashSet<_>>>()
        })?;
        let case = self.name_case();
        let names: FxHashSet<_> = names.iter().map(|name| case.key(name)).collect();
        let kept = scope.columns.iter().filter(|column| {
            !dropped.contains(&column.id) && !names.contains(&case.key(&column.name))
        });
        Ok(Resolved::new(plan, kept.cloned().collect()))
    }

    fn pivot_by(&mut self, keys: &[Expression], pivot: &Pivot) -> Result<Resolved> {
        let input = self.relation(&pivot.input)?;
        let ((mut items, cells), mut level) =
            self.at_level(Level::new(&input.scope, Clause::GroupBy, self.name_case()), |this| {
                let mut items = vec![];
                for key in keys {
                    let (name, value) = this.named_value(key)?;
                    items.push(this.define(&name, value));
                }
                let elements: Vec<_> = keys.iter().cloned().map(GroupingElement::Key).collect();
                this.grouping(&elements)?;
                this.level_mut().clause = Clause::Select;
                Ok((items, this.pivot_cells(pivot)?))
            })?;
        if !level.windows.is_empty() {
            return Err(misplaced_window(Clause::Other));
        }
        let plan = self.group(&input.plan, &mut level.aggregation, None)?;
        for item in &mut items {
            item.expr = level.over_groups(&item.expr)?;
            item.id = item.expr.as_column().unwrap_or(item.id);
        }
        let columns = items.iter().chain(&cells).map(ScopeColumn::of).collect();
        items.retain(|item| !item.is_passed_through());
        items.extend(cells);
        Ok(Resolved::new(plan.extend(items), columns))
    }

    /// `plan` with those of the `wanted` columns that its projections leave out.
    pub(super) fn exposing(&self, plan: &Plan, mut wanted: FxHashSet<ColumnId>) -> Plan {
        for column in plan.output() {
            wanted.remove(&column.id);
        }
        if wanted.is_empty() {
            return plan.clone();
        }
        if let Some([_, uncached]) = self.frames.uncached.get(&plan.address()) {
            wanted.extend(plan.output().iter().map(|column| column.id));
            return self.exposing(uncached, wanted);
        }
        let exposed = |input| with_stack(|| self.exposing(input, wanted.clone()));
        match plan.node() {
            Node::Project { columns, input } => {
                let input = exposed(input);
                let more = input.output().iter().filter(|column| wanted.contains(&column.id));
                let more = more.map(Attribute::passed_through);
                input.project(columns.iter().cloned().chain(more).collect())
            }
            Node::Filter { input, .. }
            | Node::Extend { input, .. }
            | Node::Sort { input, .. }
            | Node::Limit { input, .. }
            | Node::Hint { input, .. }
            | Node::Window { input, .. }
            | Node::Repeat { input, .. } => plan.with_inputs([exposed(input)]),
            _ => plan.clone(),
        }
    }
}

fn renamed(scope: &Scope, names: &[(Arc<str>, Arc<str>)], case: NameCase) -> Vec<ScopeColumn> {
    let mut columns = scope.columns.to_vec();
    for column in columns.iter_mut().filter(|column| !column.hidden) {
        for (old, new) in names {
            if case.same(old, &column.name) {
                *column = ScopeColumn::new(column.id, new, &column.data_type);
            }
        }
    }
    columns
}
