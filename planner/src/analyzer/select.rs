//! A `SELECT`, together with the `ORDER BY` that may use its input and its aggregates.

use firesteel_functions::compare;
use firesteel_plan::logical::{NamedExpr, Node, Plan, SortKey};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{DataType, Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::grouping::{Sets, ordinal, subquery_keys, substitute};
use super::names::{Clause, Item, Level, unresolved_column};
use super::scope::{Resolved, ScopeColumn};
use super::{Analyzer, reference};
use crate::unresolved::{Expression, ExpressionKind, Ordering, Select};

#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub keys: &'a [Ordering],
    pub distribute_by: &'a [Expression],
}

/// The clauses of a select, over its input and its items.
struct Clauses {
    aggregates: bool,
    sets: Option<Sets>,
    having: Option<Expr>,
    order: Vec<SortKey<Expr>>,
}

impl Analyzer<'_> {
    pub(super) fn select(&mut self, select: &Select, order: Order<'_>) -> Result<Resolved> {
        let input = self.relation(&select.input)?;
        let mut level = Level::new(&input.scope, Clause::Select);
        level.aggregation.subquery_keys = subquery_keys(select.grouping.iter().flatten());
        let (mut clauses, mut level) = self.at_level(level, |this| this.clauses(select, order))?;
        let mut items: Vec<_> = level.items.iter().map(|item| item.column.clone()).collect();
        let mut plan = input.plan;
        if clauses.aggregates {
            plan = self.group(&plan, &mut level.aggregation, clauses.sets)?;
            for item in &mut items {
                let is_passed_through = item.expr.as_column() == Some(item.id);
                item.expr = level.over_groups(&item.expr)?;
                item.id = item.expr.as_column().filter(|_| is_passed_through).unwrap_or(item.id);
            }
            clauses.having =
                clauses.having.map(|having| after_grouping(&level, &having)).transpose()?;
            for key in &mut clauses.order {
                key.value = after_grouping(&level, &key.value)?;
            }
        }
        let columns = items.iter().map(ScopeColumn::of).collect();
        let written = items.clone();
        plan = define_used_items(plan, &mut items, clauses.having.as_ref());
        plan = plan.filter(clauses.having.into_iter().collect());
        let mut defined = FxHashSet::default();
        items.retain(|item| defined.insert(item.id));
        if select.distinct {
            order_over_items(&mut clauses.order, &written, &plan, &defined)?;
            plan = self.distinct(&plan.project(items))?;
        } else {
            let used = clauses.order.iter().flat_map(|key| key.value.free_columns());
            let missing: FxHashSet<_> = used.filter(|id| !defined.contains(id)).collect();
            let missing = plan.output().iter().filter(|column| missing.contains(&column.id));
            items.extend(missing.map(|column| column.passed_through()));
            plan = plan.project(items);
        }
        Ok(Resolved::new(sorted(plan, clauses.order), columns))
    }

    /// Sorts by the columns of any other relation.
    pub(super) fn sort(&mut self, input: Resolved, order: Order<'_>) -> Result<Resolved> {
        let mut level = Level::new(&input.scope, Clause::Other);
        for column in input.scope.visible() {
            level.add_item(Item { column: column.passed_through(), is_aliased: false });
        }
        let (keys, _) = self.at_level(level, |this| this.sort_keys(order))?;
        Ok(Resolved { plan: sorted(input.plan, keys), scope: input.scope })
    }

    fn clauses(&mut self, select: &Select, order: Order<'_>) -> Result<Clauses> {
        for item in &select.items {
            self.select_item(item).map_err(|error| error.at(self.place(item.span)))?;
        }
        self.level_mut().clause = Clause::GroupBy;
        let sets = select.grouping.as_ref().map(|elements| self.grouping(elements)).transpose()?;
        let having = select.having.as_ref().map(|having| self.having(having)).transpose()?;
        let aggregates =
            sets.is_some() || having.is_some() || !self.level().aggregation.results.is_empty();
        self.level_mut().clause = Clause::OrderBy;
        let order = self.sort_keys(order)?;
        let aggregation = &self.level().aggregation;
        if !aggregates
            && let Some(key) = order.iter().find(|key| aggregation.is_used_by(&key.value))
        {
            let message = "ORDER BY can only have an aggregate if the query aggregates.";
            return Err(Error::new("UNSUPPORTED_EXPR_FOR_OPERATOR", message).at(key.value.span));
        }
        Ok(Clauses { aggregates, sets: sets.flatten(), having, order })
    }

    fn select_item(&mut self, item: &Expression) -> Result<()> {
        let values = match &item.kind {
            ExpressionKind::Star(star) => self.expand_star(star)?,
            ExpressionKind::Alias(names) if names.len() > 1 => {
                self.expression(item)?;
                let message = "Only a generator function takes several aliases.";
                return Err(Error::new("MULTI_ALIAS_WITHOUT_GENERATOR", message));
            }
            _ => vec![(item.column_name(), self.expression(item)?)],
        };

        let span = self.place(item.span);
        for (name, value) in values {
            let is_variable =
                matches!(item.kind, ExpressionKind::Column(_)) && value.free_columns().is_empty();
            let is_aliased = item.alias().is_some() || value.as_column().is_none() && !is_variable;
            let mut column = self.define(&name, value.at(span));
            let level = self.level_mut();
            let input = column.expr.as_column().filter(|id| !is_aliased && level.scope.has(*id));
            column.id = input.unwrap_or(column.id);
            level.add_item(Item { column, is_aliased });
        }
        Ok(())
    }

    /// A name is an input column where that makes a valid condition, and else an alias.
    fn having(&mut self, having: &Expression) -> Result<Expr> {
        let aliases_first = !self.level().hides_part_of_a_key();
        self.level_mut().clause = Clause::Having { aliases_first };
        let mut condition = self.expression(having)?;
        if !aliases_first && self.level().ungrouped_column(&condition).is_some() {
            self.level_mut().clause = Clause::Having { aliases_first: true };
            condition = self.expression(having)?;
        }
        let span = condition.span;
        self.cast(condition, &DataType::Boolean, self.mode()).map_err(|error| error.at(span))
    }

    fn sort_keys(&mut self, order: Order<'_>) -> Result<Vec<SortKey<Expr>>> {
        self.expressions(order.distribute_by)?;
        let mut keys = vec![];
        for SortKey { value, descending, nulls_first } in order.keys {
            let (level, span) = (self.level(), self.place(value.span));
            let values = match ordinal(value) {
                Some(position) => {
                    let item = level.item_at(position, "ORDER_BY_POS_OUT_OF_RANGE");
                    vec![reference(item.map_err(|error| error.at(span))?)]
                }
                None if order.keys.len() == 1 && level.is_all(value) => {
                    level.items.iter().map(|item| reference(&item.column)).collect()
                }
                None => vec![self.expression(value)?],
            };
            for value in values {
                compare::require_order("ORDER BY", &value.data_type)
                    .map_err(|error| error.at(span))?;
                keys.push(SortKey { value, descending: *descending, nulls_first: *nulls_first });
            }
        }
        Ok(keys)
    }
}

fn sorted(input: Plan, keys: Vec<SortKey<Expr>>) -> Plan {
    if keys.is_empty() { input } else { Plan::new(Node::Sort { keys, input }) }
}

/// To `HAVING` and `ORDER BY`, an input column that is not grouped does not exist.
fn after_grouping(level: &Level, key: &Expr) -> Result<Expr> {
    let Some((id, span)) = level.ungrouped_column(key) else { return level.over_groups(key) };
    let name =
        level.scope.columns.iter().find(|column| column.id == id).map(ScopeColumn::full_name);
    let known = level.items.iter().map(|item| item.column.name.to_string());
    Err(unresolved_column(name.unwrap_or_default(), known).at(span))
}

/// After `DISTINCT`, only the items are left of `input` to sort by.
fn order_over_items(
    order: &mut [SortKey<Expr>],
    items: &[NamedExpr],
    input: &Plan,
    defined: &FxHashSet<ColumnId>,
) -> Result<()> {
    let computed: FxHashMap<_, _> = items.iter().map(|item| (&item.expr, item)).collect();
    let item = |part: &Expr| {
        let item = computed.get(part).filter(|_| part.as_literal().is_none());
        item.map(|item| reference(item))
    };
    for SortKey { value, .. } in order {
        *value = substitute(value, &item).map_or_else(|| value.clone(), |new| new.at(value.span));
        let used = value.free_columns().into_iter().filter(|id| !defined.contains(id));
        if let Some(lost) = used.filter_map(|id| input.column(id)).next() {
            let known = items.iter().map(|item| item.name.to_string());
            return Err(unresolved_column(&lost.name, known).at(value.span));
        }
    }
    Ok(())
}

/// Adds to `plan` the items that `having` or other items use, which from then on are passed through.
fn define_used_items(mut plan: Plan, items: &mut [NamedExpr], having: Option<&Expr>) -> Plan {
    let mut used = FxHashSet::default();
    for expr in items.iter().map(|item| &item.expr).chain(having) {
        expr.for_each_column(&mut |id| {
            used.insert(id);
        });
    }
    let (mut layers, mut layer_of) = (Vec::<Vec<NamedExpr>>::new(), FxHashMap::default());
    for item in items.iter_mut().filter(|item| item.expr.as_column() != Some(item.id)) {
        if used.contains(&item.id) {
            let below = item.expr.free_columns().into_iter().filter_map(|id| layer_of.get(&id));
            let layer = below.max().map_or(0, |layer: &usize| layer + 1);
            layer_of.insert(item.id, layer);
            layers.resize(layers.len().max(layer + 1), vec![]);
            layers[layer].push(item.clone());
            item.expr = reference(item);
        }
    }
    for layer in layers {
        plan = plan.extend(layer);
    }
    plan
}
