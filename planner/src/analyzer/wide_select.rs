//! `SELECT *, x` over many columns, in a time that depends on `x` and hardly on the columns.

use std::sync::Arc;

use firesteel_plan::logical::{Node, Plan};
use firesteel_types::Result;

use super::Analyzer;
use super::hints::result_hint;
use super::scope::{Resolved, Scope, ScopeColumn};
use super::select::Order;
use crate::unresolved::{Expression, ExpressionKind, Name, Pipe, Select, Star};

impl Analyzer<'_> {
    /// `select` over its `input`.
    pub(super) fn select_from(
        &mut self,
        input: Resolved,
        select: &Select,
        order: Order<'_>,
    ) -> Result<Resolved> {
        let only_has_items = !select.distinct
            && select.grouping.is_none()
            && !matches!(select.pipe, Some(Pipe::Aggregate { .. }))
            && select.having.is_none()
            && order.keys.is_empty()
            && order.distribute_by.is_empty()
            && select.hints.iter().all(|hint| matches!(result_hint(hint), Ok(None)));
        let star = (input.scope.is_wide() && only_has_items)
            .then(|| self.plain_star(select, &input.scope))
            .flatten();
        let Some(PlainStar { position, qualifier }) = star else {
            return self.listing_select(input, select, order);
        };
        let mut others = select.clone();
        others.items.remove(position);
        let same_input = Resolved { plan: input.plan.clone(), scope: input.scope.clone() };
        let Resolved { plan, scope: added } = self.listing_select(same_input, &others, order)?;
        let Some(plan) = beside_columns_of(&input.plan, &plan) else {
            return self.listing_select(input, select, order);
        };
        let case = self.name_case();
        let is_selected = |it: &ScopeColumn| !it.hidden && it.has_qualifier(qualifier, case);
        if position == 0 && input.scope.columns.iter().all(is_selected) {
            return Ok(Resolved::continuing(plan, &input.scope, &added.columns));
        }
        let mut columns = Scope::into_columns(input.scope);
        columns.retain(is_selected);
        let at = if position == 0 { columns.len() } else { 0 };
        columns.splice(at..at, added.columns.iter().cloned());
        Ok(Resolved::new(plan, columns))
    }

    /// The first or the last item, if it is a star that stands for visible columns as they are.
    fn plain_star<'s>(&self, select: &'s Select, scope: &Scope) -> Option<PlainStar<'s>> {
        let case = self.name_case();
        let at = |position: usize| {
            let qualifier = star_qualifier(select.items.get(position)?)?;
            let mut columns = scope.columns.iter().filter(|it| it.has_qualifier(qualifier, case));
            let is_plain = qualifier.is_empty()
                || columns.clone().next().is_some()
                    && columns.all(|it| !it.hidden || it.is_metadata);
            is_plain.then_some(PlainStar { position, qualifier })
        };
        at(0).or_else(|| at(select.items.len().checked_sub(1)?))
    }
}

struct PlainStar<'s> {
    /// Among the items.
    position: usize,
    qualifier: &'s [Arc<str>],
}

/// `None` unless `item` is a star that leaves out and replaces nothing.
fn star_qualifier(item: &Expression) -> Option<&[Arc<str>]> {
    let ExpressionKind::Star(star) = &item.kind else { return None };
    let Star { qualifier, except, pattern } = &**star;
    (except.is_empty() && pattern.is_none() && item.args.is_empty())
        .then(|| qualifier.as_ref().map_or(&[][..], |name: &Name| &name.parts))
}

/// What the projection `selected` computes from `input`, after all the columns of that. `None` if
/// they are lost on the way, as in an aggregate.
pub(super) fn beside_columns_of(input: &Plan, selected: &Plan) -> Option<Plan> {
    let Node::Project { columns, input: rows } = selected.node() else { return None };
    let mut below = rows;
    while below.address() != input.address() {
        below = match below.node() {
            Node::Extend { input, .. }
            | Node::Window { input, .. }
            | Node::Repeat { input, .. }
            | Node::Filter { input, .. } => input,
            _ if input.output().iter().all(|column| below.column(column.id).is_some()) => break,
            _ => return None,
        };
    }
    let computed = columns.iter().filter(|column| !column.is_passed_through());
    Some(rows.extend_wide(computed.cloned().collect()))
}
