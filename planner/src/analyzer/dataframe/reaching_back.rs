//! A filter or a sort of a frame may use more than the frame's columns, as in Spark.

use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::find_function;
use firesteel_types::{Error, NameCase, Result};
use rustc_hash::FxHashSet;

use crate::analyzer::Analyzer;
use crate::analyzer::generator::called;
use crate::analyzer::scope::{Resolved, Scope, ScopeColumn};
use crate::analyzer::select::Order;
use crate::unresolved::{Expression, ExpressionKind as Kind, Passing, Relation, Select, Step};
use crate::{Name, Query};

impl Analyzer<'_> {
    /// `input` is the occurrence of the operator's input. Also gives the one whose rows it keeps.
    pub(super) fn reaching_back(
        &mut self,
        operator: &Query,
        input: usize,
    ) -> Result<(Resolved, Option<usize>)> {
        let (expressions, frame): (Vec<_>, _) = match operator.relation() {
            Relation::Filter { condition, input } => (vec![condition], input),
            Relation::Sort { keys, input, .. } => {
                (keys.iter().map(|it| &it.value).collect(), input)
            }
            _ => return Err(Error::internal("only a filter or a sort reaches back")),
        };
        if let Some(select) = aggregation(frame)
            && expressions
                .iter()
                .any(|expression| needs_groups(expression, select, self.name_case()))
        {
            return Ok((self.inside_frame(&as_clause(operator.relation(), select))?, None));
        }
        let Resolved { plan, scope } = self.relation(frame)?;
        let own = Resolved { plan: plan.clone(), scope: Rc::clone(&scope) };
        let may_reach = expressions.iter().any(|expression| self.may_lack(expression, &scope));
        let rows = if may_reach { self.widened(&own, input) } else { own };
        let node = match operator.relation() {
            Relation::Sort { keys, global, .. } => {
                self.sort(rows, Order { keys, distribute_by: &[], is_global: *global })?.plan
            }
            _ => self.filter(rows, expressions[0])?.plan,
        };
        // Columns that were left out cannot come from a cache, so they are added only if used.
        let narrow = may_reach.then(|| node.with_inputs([plan]));
        let narrow = narrow.filter(|narrow| narrow.free_columns() == node.free_columns());
        Ok((Resolved { plan: narrow.unwrap_or(node), scope }, Some(input)))
    }

    /// Whether `expression` may use a column that `scope` does not have.
    fn may_lack(&self, expression: &Expression, scope: &Scope) -> bool {
        expression.contains(&mut |part| match (&part.kind, part.as_frame_column()) {
            (Kind::Column(name), _) => {
                matches!(scope.find(&name.parts, self.name_case()), Ok(None))
            }
            (Kind::ScalarSubquery(_) | Kind::Exists(_) | Kind::InSubquery(_), _) => true,
            (_, Some((place, origin))) => {
                matches!(self.find_frame_column(place, origin, scope, false), Ok(None))
            }
            _ => false,
        })
    }

    /// With the columns that projections have left out, hidden where a later one has their name.
    fn widened(&self, Resolved { plan, scope }: &Resolved, occurrence: usize) -> Resolved {
        let case = self.name_case();
        let identity = |column: &ScopeColumn| (column.id, Arc::clone(&column.name));
        let visible_names = |scope: &Scope| -> Vec<_> {
            scope.visible().map(|column| case.key(&column.name)).collect()
        };
        let mut columns = scope.columns.to_vec();
        let mut known: FxHashSet<_> = columns.iter().map(identity).collect();
        let mut taken = FxHashSet::from_iter(visible_names(scope));
        let below = |number: &usize| self.frames.occurrences[*number].rows_of;
        for earlier in std::iter::successors(below(&occurrence), below).map(|it| self.scope_of(it))
        {
            for column in earlier.columns.iter().filter(|column| known.insert(identity(column))) {
                let hidden = column.hidden || taken.contains(&case.key(&column.name));
                columns.push(ScopeColumn { hidden, ..column.clone() });
            }
            taken.extend(visible_names(&earlier));
        }
        let plan = self.exposing(plan, columns.iter().map(|column| column.id).collect());
        let exposed: FxHashSet<_> = plan.output().iter().map(|column| column.id).collect();
        columns.retain(|column| exposed.contains(&column.id));
        Resolved::new(plan, columns)
    }
}

/// The select of a frame that `agg` has made.
fn aggregation(frame: &Query) -> Option<&Select> {
    let Relation::Frame(frame) = frame.relation() else { return None };
    let Step::Operator(query, Passing::Columns) = &frame.step else { return None };
    let Relation::Select(select) = query.relation() else { return None };
    select.grouping.is_some().then_some(select)
}

/// Whether `expression` has an aggregate, or a column that is not among the items of `select`.
fn needs_groups(expression: &Expression, select: &Select, case: NameCase) -> bool {
    let names = Vec::from_iter(select.items.iter().map(Expression::column_name));
    let is_item = |name: &Arc<str>| names.iter().any(|item| case.same(item, name));
    expression.contains(&mut |part| match (&part.kind, part.as_frame_column()) {
        (Kind::Column(Name { parts, .. }), _) => !parts.iter().any(is_item),
        (_, Some((place, _))) => !is_item(&place.name),
        _ => called(part)
            .and_then(|name| find_function(&name))
            .is_some_and(|it| it.definition.is_aggregate() || it.names[0].starts_with("grouping")),
    })
}

/// The `HAVING` or the `ORDER BY` of `select` that does what `operator` does.
fn as_clause(operator: &Relation, select: &Select) -> Query {
    match operator.clone() {
        Relation::Sort { keys, distribute_by, global, .. } => {
            Relation::Sort { keys, distribute_by, global, input: select.clone().into() }.into()
        }
        Relation::Filter { condition, .. } => {
            Select { having: Some(condition), ..select.clone() }.into()
        }
        other => other.into(),
    }
}
