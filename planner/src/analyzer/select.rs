//! A `SELECT`, together with the `ORDER BY` that may use its input and its aggregates.

use std::collections::BTreeSet;
use std::mem::take;

use firesteel_functions::compare;
use firesteel_plan::logical::{Hint, NamedExpr, Node, Plan, SortKey};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::settings::{GROUPS_BY_POSITION, ORDERS_BY_POSITION};
use firesteel_types::{DataType, Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use super::generator::Generate;
use super::grouping::{Sets, subquery_keys};
use super::hints::{as_column_if_text, result_hint};
use super::names::{Clause, Item, Level, unresolved_column};
use super::pipe;
use super::scope::{Resolved, ScopeColumn};
use super::window::{Windows, misplaced_window};
use crate::unresolved::{
    self, Expression, ExpressionKind, GroupingElement, Name, Ordering, Pipe, Select,
};

#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub keys: &'a [Ordering],
    pub distribute_by: &'a [Expression],
    /// Whether the keys order all rows, as with `ORDER BY`, or each partition, as with `SORT BY`.
    pub is_global: bool,
}

/// The clauses of a select, over its input and its items.
struct Clauses {
    aggregates: bool,
    sets: Option<Sets>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    order: Arrangement,
}

/// How a result is divided, and then sorted.
struct Arrangement {
    hints: Vec<(Hint, Vec<Expr>)>,
    sort_keys: Vec<SortKey<Expr>>,
    is_global: bool,
}

impl Arrangement {
    fn keys_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let sort_keys = self.sort_keys.iter_mut().map(|key| &mut key.value);
        self.hints.iter_mut().flat_map(|(_, keys)| keys).chain(sort_keys)
    }

    fn apply(self, plan: Plan) -> Plan {
        let input = self.hints.into_iter().fold(plan, |plan, (hint, keys)| plan.hinted(hint, keys));
        let (keys, is_global) = (self.sort_keys, self.is_global);
        if keys.is_empty() { input } else { Plan::new(Node::Sort { keys, is_global, input }) }
    }
}

impl Analyzer<'_> {
    pub(super) fn select(&mut self, select: &Select, order: Order<'_>) -> Result<Resolved> {
        let enclosing = self.named_windows.len();
        // The subqueries in `FROM` see the windows too, but the operators before a `|>` do not.
        if select.pipe.is_none() {
            self.named_windows.extend_from_slice(&select.windows);
        }
        let input = self.hinted_input(&select.hints, &select.input);
        self.named_windows.splice(enclosing.., select.windows.iter().cloned());
        let resolved = input.and_then(|input| self.select_from(input, select, order));
        self.named_windows.truncate(enclosing);
        resolved
    }

    /// `select` over its `input`, with each column that a star stands for as an item.
    pub(super) fn listing_select(
        &mut self,
        input: Resolved,
        select: &Select,
        order: Order<'_>,
    ) -> Result<Resolved> {
        let select = &*pipe::with_named_keys(select, &input.scope)?;
        let (input, time_window) = self.with_time_window(select, order.keys, input)?;
        let mut level = Level::new(&input.scope, Clause::Select, self.name_case());
        level.time_window = time_window;
        level.aggregation.subquery_keys = subquery_keys(select.grouping.iter().flatten());
        let (mut clauses, mut level) = self.at_level(level, |this| this.clauses(select, order))?;
        pipe::check_aggregates(select, &level)?;
        let mut items: Vec<_> = level.items.iter().map(|item| item.column.clone()).collect();
        let (mut windows, mut generators) = (take(&mut level.windows), take(&mut level.generators));
        let mut plan = input.plan;
        if clauses.aggregates {
            plan = self.group(&plan, &mut level.aggregation, clauses.sets.take())?;
            for item in &mut items {
                let is_passed_through = item.is_passed_through();
                item.expr = level.over_groups(&item.expr)?;
                item.id = item.expr.as_column().filter(|_| is_passed_through).unwrap_or(item.id);
            }
            let held = generators.iter_mut().flat_map(|generate| &mut generate.held);
            for input in held.map(|held| &mut held.expr).chain(windows.inputs_mut()) {
                *input = level.over_groups(input)?;
            }
            let keys = clauses.order.keys_mut();
            for expr in clauses.having.iter_mut().chain(&mut clauses.qualify).chain(keys) {
                *expr = after_grouping(&level, expr)?;
            }
            // A subtotal ties with a group whose key is NULL. It follows that on every back end.
            if !select.distinct && !clauses.order.sort_keys.is_empty() {
                let last_key = |value| SortKey { value, descending: false, nulls_first: true };
                clauses.order.sort_keys.extend(level.aggregation.set_number.take().map(last_key));
            }
        }
        // A column that is selected as it is keeps its qualifier.
        let source = |item: &NamedExpr| {
            let is_it = |column: &&ScopeColumn| column.name == item.name;
            item.is_passed_through().then(|| input.scope.with_id(item.id).find(is_it))?
        };
        let column = |item: &NamedExpr| match source(item) {
            Some(column) => ScopeColumn { hidden: false, ..column.clone() },
            None => ScopeColumn::of(item),
        };
        let mut columns = Vec::from_iter(items.iter().map(column));
        plan = after_groups(plan, &mut items, &clauses, windows, generators)?;
        let mut defined = FxHashSet::default();
        items.retain(|item| defined.insert(item.id));
        if select.distinct {
            require_items(clauses.order.keys_mut(), &items, &plan, &defined)?;
            plan = self.distinct(&plan.project(items))?;
        } else {
            // As in Spark, `_metadata` passes through a select that does not group its rows.
            let passes = |column: &&ScopeColumn| {
                column.is_metadata || column.hidden && select.pipe == Some(Pipe::Columns)
            };
            let hidden = input.scope.columns.iter().filter(passes).filter(|_| !clauses.aggregates);
            columns.extend(hidden.clone().cloned());
            let used = clauses.order.keys_mut().flat_map(|key| key.free_columns());
            let used = used.chain(hidden.map(|column| column.id));
            let missing = used.filter(|id| !defined.contains(id));
            let missing =
                BTreeSet::from_iter(missing.filter_map(|id| plan.column_list().position(id)));
            items.extend(
                missing.into_iter().map(|position| plan.output()[position].passed_through()),
            );
            plan = plan.project(items);
        }
        Ok(Resolved::new(clauses.order.apply(plan), columns))
    }

    /// Sorts by the columns of any other relation.
    pub(super) fn sort(&mut self, input: Resolved, order: Order<'_>) -> Result<Resolved> {
        let keys = order.keys.iter().map(|key| &key.value);
        let (input, time_window) = self.with_unnamed_time_window(keys, input)?;
        let mut level = Level::new(&input.scope, Clause::Other, self.name_case());
        level.time_window = time_window;
        for column in input.scope.visible() {
            level.add_item(Item { column: column.passed_through(), is_aliased: false });
        }
        let (order, _) = self.at_level(level, |this| this.arrangement(&[], order))?;
        Ok(Resolved { plan: order.apply(input.plan), scope: input.scope })
    }

    fn clauses(&mut self, select: &Select, order: Order<'_>) -> Result<Clauses> {
        for item in &select.items {
            self.select_item(item).map_err(|error| error.at(self.place(item.span)))?;
        }
        let is_ordinal = |of: &_| matches!(of, GroupingElement::Key(key) if self.position(key, GROUPS_BY_POSITION).is_some());
        if let Some(star) =
            select.items.iter().find(|item| matches!(item.kind, ExpressionKind::Star(_)))
            && select.grouping.iter().flatten().any(is_ordinal)
        {
            let message = "A select list with a star cannot be grouped by position.";
            return Err(self.error("STAR_GROUP_BY_POS", message, star.span));
        }
        self.level_mut().clause = Clause::GroupBy;
        let sets = select.grouping.as_ref().map(|elements| self.grouping(elements)).transpose()?;
        let having = select.having.as_ref().map(|having| self.having(having)).transpose()?;
        self.level_mut().clause = Clause::Qualify;
        let qualify = select.qualify.as_ref().map(|qualify| self.qualify(qualify)).transpose()?;
        let aggregates =
            sets.is_some() || having.is_some() || !self.level().aggregation.results.is_empty();
        self.level_mut().clause = Clause::OrderBy;
        let mut order = self.arrangement(&select.hints, order)?;
        let aggregation = &self.level().aggregation;
        let aggregated = order.keys_mut().find(|key| aggregation.is_used_by(key)).map(|it| it.span);
        if let Some(span) = aggregated.filter(|_| !aggregates || !self.level().windows.is_empty()) {
            if aggregates {
                order.keys_mut().try_for_each(|key| require_selected(self.level(), key))?;
            }
            let message = "ORDER BY can only have an aggregate if the query aggregates and has no \
                 window function; use an alias.";
            return Err(Error::new("UNSUPPORTED_EXPR_FOR_OPERATOR", message).at(span));
        }
        Ok(Clauses { aggregates, sets: sets.flatten(), having, qualify, order })
    }

    fn select_item(&mut self, item: &Expression) -> Result<()> {
        if self.generator_item(item)? {
            return Ok(());
        }
        let values = match &item.kind {
            ExpressionKind::Star(star) => {
                let mut columns = self.expand_star(star)?;
                for replacement in &*item.args {
                    let name = Name { span: item.span, ..Name::new(replacement.column_name()) };
                    let (position, _) = self.excluded_column(&name, &columns)?;
                    columns[position].1 = self.expression(replacement)?;
                }
                columns
            }
            ExpressionKind::Alias(names) if names.len() > 1 => {
                self.expression(item)?;
                let message = "Only a generator function takes several aliases.";
                return Err(Error::new("MULTI_ALIAS_WITHOUT_GENERATOR", message));
            }
            _ => vec![self.named_value(item)?],
        };
        let span = self.place(item.span);
        for (name, value) in values {
            let is_variable =
                matches!(item.kind, ExpressionKind::Column(_)) && value.free_columns().is_empty();
            let is_replaced = item
                .args
                .iter()
                .any(|of| of.alias().is_some_and(|own| self.name_case().same(own, &name)));
            let is_aliased = item.alias().is_some()
                || is_replaced && matches!(item.kind, ExpressionKind::Star(_))
                || value.as_column().is_none() && !is_variable;
            let mut column = self.define(&name, value.at(span));
            self.declare_metadata(&column, item.unaliased());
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

    fn qualify(&mut self, qualify: &Expression) -> Result<Expr> {
        let condition = self.expression(qualify)?;
        if self.level().windows.is_empty() {
            let message = "QUALIFY needs a window function, in it or in the select list.";
            return Err(Error::new("QUALIFY_REQUIRES_WINDOW_FUNCTION", message).at(condition.span));
        }
        self.filter_condition(condition, "QUALIFY")
    }

    fn arrangement(
        &mut self,
        written: &[unresolved::Hint],
        order: Order<'_>,
    ) -> Result<Arrangement> {
        let mut hints = vec![];
        // The first hint has the last word.
        for hint in written.iter().rev() {
            if let Some((hint, keys)) = result_hint(hint)? {
                let keys: Vec<_> = keys.iter().map(as_column_if_text).collect();
                let keys = self.expressions(&keys)?;
                if let Hint::RepartitionByRange(_) = hint {
                    for key in &keys {
                        compare::require_order("REPARTITION_BY_RANGE", &key.data_type)
                            .map_err(|error| error.at(key.span))?;
                    }
                }
                hints.push((hint, keys));
            }
        }
        let keys = self.expressions(order.distribute_by)?;
        if !keys.is_empty() {
            hints.push((Hint::Repartition(None), keys));
        }
        super::variant::refuse_variant_partitions(hints.iter().flat_map(|(_, keys)| keys))?;
        Ok(Arrangement { hints, sort_keys: self.sort_keys(order)?, is_global: order.is_global })
    }

    fn sort_keys(&mut self, order: Order<'_>) -> Result<Vec<SortKey<Expr>>> {
        let mut keys = vec![];
        for SortKey { value, descending, nulls_first } in order.keys {
            let (level, span) = (self.level(), self.place(value.span));
            let values = match self.position(value, ORDERS_BY_POSITION) {
                Some(position) => {
                    let item = level.item_at(position, "ORDER_BY_POS_OUT_OF_RANGE");
                    vec![item.map_err(|error| error.at(span))?.column()]
                }
                None if order.keys.len() == 1 && level.is_all(value) => {
                    level.items.iter().map(|item| item.column.column()).collect()
                }
                None => {
                    self.refuse_stored_functions(value, "ORDER BY")?;
                    vec![self.expression(value)?]
                }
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

/// Above the windows of a query that aggregates, only its keys are left of its input.
fn require_selected(level: &Level, key: &Expr) -> Result<()> {
    let used = key.free_columns();
    let calls = level.aggregation.calls.iter().filter(|call| used.contains(&call.id));
    let mut inputs = calls.flat_map(|call| &call.args).chain([key]).flat_map(Expr::free_columns);
    let is_key = |column: &ScopeColumn| level.aggregation.has_key(&column.expr());
    let lost =
        inputs.find_map(|id| level.scope.columns.iter().find(|of| of.id == id && !is_key(of)));
    let known = level.items.iter().map(|item| item.column.name.to_string());
    lost.map_or(Ok(()), |lost| Err(unresolved_column(lost.full_name(), known).at(key.span)))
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
fn require_items<'a>(
    keys: impl Iterator<Item = &'a mut Expr>,
    items: &[NamedExpr],
    input: &Plan,
    defined: &FxHashSet<ColumnId>,
) -> Result<()> {
    for value in keys {
        let used = value.free_columns().into_iter().filter(|id| !defined.contains(id));
        if let Some(lost) = used.filter_map(|id| input.column(id)).next() {
            let known = items.iter().map(|item| item.name.to_string());
            return Err(unresolved_column(&lost.name, known).at(value.span));
        }
    }
    Ok(())
}

/// Applies `HAVING`, the generators, the windows and `QUALIFY`. An item that something uses is
/// defined before them all if it can be, and else before `QUALIFY`.
fn after_groups(
    mut plan: Plan,
    items: &mut [NamedExpr],
    Clauses { having, qualify, .. }: &Clauses,
    mut windows: Windows,
    mut generators: Vec<Generate>,
) -> Result<Plan> {
    let uses = |expr: &Expr, columns: &FxHashSet<ColumnId>| {
        !columns.is_empty() && expr.free_columns().iter().any(|id| columns.contains(id))
    };
    let columns_of = |generators: &[Generate]| -> FxHashSet<_> {
        generators.iter().flat_map(|generate| &generate.columns).map(|column| column.id).collect()
    };
    let mut late: FxHashSet<_> = windows.columns().chain(columns_of(&generators)).collect();
    let needs_windows =
        |generate: &Generate| generate.held.iter().any(|arg| windows.is_used_by(&arg.expr));
    let last_generators =
        generators.split_off(generators.iter().take_while(|it| !needs_windows(it)).count());
    let mut after_windows = columns_of(&last_generators);
    for item in items.iter().filter(|item| !item.is_passed_through()) {
        if uses(&item.expr, &late) {
            late.insert(item.id);
            after_windows.insert(item.id);
        }
    }
    if let Some(having) = having.as_ref().filter(|having| uses(having, &late)) {
        return Err(misplaced_window(Clause::Having { aliases_first: true }).at(having.span));
    }
    if let Some(input) = windows.inputs_mut().find(|input| uses(input, &after_windows)) {
        return Err(Error::not_implemented("A window over the alias of another window's result")
            .at(input.span));
    }

    let users = items.iter().map(|item| &item.expr).chain(having).chain(qualify);
    let mut used: FxHashSet<_> = users.flat_map(Expr::free_columns).collect();
    used.extend(windows.inputs_mut().flat_map(|input| input.free_columns()));
    let items =
        items.iter_mut().filter(|item| used.contains(&item.id) && !item.is_passed_through());
    let (late_items, early_items) = items.partition(|item| late.contains(&item.id));
    plan = define_items(plan, early_items).filter(having.iter().cloned().collect());
    plan = generators.into_iter().fold(plan, |plan, generate| generate.extend(plan));
    plan = last_generators
        .into_iter()
        .fold(windows.extend(plan), |plan, generate| generate.extend(plan));
    Ok(define_items(plan, late_items).filter(qualify.iter().cloned().collect()))
}

/// Adds `items` to `plan`, which from then on are passed through.
fn define_items(mut plan: Plan, items: Vec<&mut NamedExpr>) -> Plan {
    let (mut layers, mut layer_of) = (Vec::<Vec<NamedExpr>>::new(), FxHashMap::default());
    for item in items {
        let below = item.expr.free_columns().into_iter().filter_map(|id| layer_of.get(&id));
        let layer = below.max().map_or(0, |layer: &usize| layer + 1);
        layer_of.insert(item.id, layer);
        layers.resize(layers.len().max(layer + 1), vec![]);
        layers[layer].push(item.clone());
        item.expr = item.column();
    }
    for layer in layers {
        plan = plan.extend_wide(layer);
    }
    plan
}
