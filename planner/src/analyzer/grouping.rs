//! `GROUP BY`: its keys and sets, the plan that aggregates, and expressions over its result.

use std::collections::BTreeSet;
use std::sync::Arc;

use firesteel_plan::logical::{NamedExpr, Node, Plan};
use firesteel_plan::{ColumnId, Expr, Op, Subquery};
use firesteel_types::settings::{GROUPS_BY_POSITION, Setting};
use firesteel_types::{DataType, Error, Result, Span, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analyzer;
use super::aggregate::{Aggregation, misplaced_grouping};
use super::equivalent::equivalent;
use super::expression::is_foldable;
use super::names::Level;
use super::variant::refuse_variant_groups;
use super::window::misplaced_window;
use crate::unresolved::{Expression, ExpressionKind, GroupingElement};

const MAX_GROUPING_SETS: usize = 4096;
/// Later keys are found only as they were written, so that wide queries take linear time.
const MAX_COMPARED_KEYS: usize = 128;

/// The positions of the keys in each grouping set.
pub type Sets = Vec<Vec<usize>>;

/// The position that an integer literal stands for in `GROUP BY` and `ORDER BY`.
pub fn ordinal(expression: &Expression) -> Option<i128> {
    match &expression.kind {
        ExpressionKind::Literal(Value::Int(position), DataType::Int) => Some(*position),
        _ => None,
    }
}

/// A grouping key that holds a subquery. Two subqueries are never equal once they are resolved, so
/// the expressions that repeat such a key are found by their text and share one resolution.
pub struct SubqueryKey {
    text: String,
    height: usize,
    pub resolved: Option<Expr>,
}

pub fn subquery_keys<'a>(elements: impl Iterator<Item = &'a GroupingElement>) -> Vec<SubqueryKey> {
    fn has_subquery(expression: &Expression) -> bool {
        use ExpressionKind::{Exists, InSubquery, ScalarSubquery};
        matches!(expression.kind, ScalarSubquery(_) | Exists(_) | InSubquery(_))
            || with_stack(|| expression.args.iter().any(has_subquery))
    }
    let key = |element: &GroupingElement| match element {
        GroupingElement::Key(key) if has_subquery(key) => {
            Some(SubqueryKey { text: key.to_string(), height: key.height(), resolved: None })
        }
        _ => None,
    };
    elements.filter_map(key).collect()
}

impl Level {
    /// The item at a position that counts from 1; else `class`.
    pub fn item_at(&self, position: i128, class: &'static str) -> Result<&NamedExpr> {
        let item = usize::try_from(position - 1).ok().and_then(|at| self.items.get(at));
        item.map(|item| &item.column).ok_or_else(|| {
            let columns = self.items.len();
            Error::new(
                class,
                format!("There is no column {position} among the {columns} selected."),
            )
        })
    }

    /// Whether `keys` is the keyword `ALL` rather than a column of that name.
    pub fn is_all(&self, key: &Expression) -> bool {
        key.as_identifier().is_some_and(|name| {
            name.eq_ignore_ascii_case("all")
                && matches!(self.scope.find(std::slice::from_ref(name), self.name_case), Ok(None))
                && !self.items.iter().any(|item| item.column.name.eq_ignore_ascii_case("all"))
        })
    }

    /// The columns that the select list computes.
    fn computed_ids(&self) -> FxHashSet<ColumnId> {
        self.items.iter().map(|item| item.column.id).filter(|id| !self.scope.has(*id)).collect()
    }

    /// An input column that `expr` uses outside the keys, once it is written over the groups.
    pub fn ungrouped_column(&self, expr: &Expr) -> Option<(ColumnId, Span)> {
        let is_key = |id, data_type: &DataType| {
            self.aggregation.has_key(&Expr::column(id, data_type.clone()))
        };
        if self.aggregation.key_position(expr).is_some() {
            return None;
        }
        let used = match &expr.op {
            Op::Column(id) => return self.scope.has(*id).then_some((*id, expr.span)),
            Op::Subquery(subquery) => subquery.plan.free_columns(),
            _ => BTreeSet::new(),
        };
        let mut columns = self.scope.columns.iter().filter(|_| !used.is_empty());
        let outer = columns.find(|of| used.contains(&of.id) && !is_key(of.id, &of.data_type));
        outer
            .map(|column| (column.id, expr.span))
            .or_else(|| with_stack(|| expr.args.iter().find_map(|arg| self.ungrouped_column(arg))))
    }

    /// `expr`, which was resolved over the input, over the result of [`Analyzer::group`].
    pub fn over_groups(&self, expr: &Expr) -> Result<Expr> {
        let aggregation = &self.aggregation;
        if let Some((id, span)) = self.ungrouped_column(expr) {
            let name = self.scope.columns.iter().find(|column| column.id == id);
            let name = name.map(|column| column.full_name()).unwrap_or_default();
            let class = if aggregation.keys.is_empty() {
                "MISSING_GROUP_BY"
            } else {
                "MISSING_AGGREGATION"
            };
            let message = format!("`{name}` must be in GROUP BY or inside an aggregate function.");
            return Err(Error::new(class, message).at(span));
        }
        let key =
            |part: &Expr| aggregation.key_position(part).map(|at| aggregation.keys[at].column());
        // A constant stays one within other expressions, which may need it to be.
        let inner = |part: &Expr| key(part).filter(|_| !is_foldable(part));
        Ok(key(expr).or_else(|| substitute(expr, &inner)).unwrap_or_else(|| expr.clone()))
    }
}

impl Aggregation {
    pub fn subquery_key(&mut self, expression: &Expression) -> Option<&mut SubqueryKey> {
        let is_it = |key: &&mut SubqueryKey| {
            key.height == expression.height() && key.text == expression.to_string()
        };
        self.subquery_keys.iter_mut().filter(|_| !self.in_arguments).find(is_it)
    }

    fn key_position(&self, expr: &Expr) -> Option<usize> {
        if self.keys.is_empty() {
            return None;
        }
        self.key_positions.get(expr).copied().or_else(|| {
            let mut keys =
                self.keys.iter().take(if expr.args.is_empty() { 0 } else { MAX_COMPARED_KEYS });
            keys.position(|key| equivalent(&key.expr, expr))
        })
    }
}

/// Replaces the outermost parts that `rule` rewrites, and the columns that it does in subqueries.
fn substitute(expr: &Expr, rule: &dyn Fn(&Expr) -> Option<Expr>) -> Option<Expr> {
    if let Some(replaced) = rule(expr) {
        return Some(replaced);
    }
    let outside = expr.map_args(&mut |arg| substitute(arg, rule));
    let Op::Subquery(Subquery { kind, plan }) = &expr.op else { return outside };
    let column = |part: &Expr| part.as_column().and_then(|_| rule(part)).filter(|new| new != part);
    let rewrite = &mut |node: &Plan| node.map_expressions(&mut |expr| substitute(expr, &column));
    let Some(plan) = plan.transform_up(rewrite) else { return outside };
    let op = Op::Subquery(Subquery { kind: *kind, plan });
    Some(Expr { op, ..outside.unwrap_or_else(|| expr.clone()) })
}

fn limit_sets(count: usize) -> Result<()> {
    if count > MAX_GROUPING_SETS {
        let message = format!("GROUP BY has more than {MAX_GROUPING_SETS} grouping sets.");
        return Err(Error::new("GROUPING_SIZE_LIMIT_EXCEEDED", message));
    }
    Ok(())
}

impl Analyzer<'_> {
    /// Adds the keys to the current level, and gives the sets unless it is a plain list of keys.
    pub(super) fn grouping(&mut self, elements: &[GroupingElement]) -> Result<Option<Sets>> {
        if let [GroupingElement::Key(key)] = elements
            && self.level().is_all(key)
        {
            return self
                .group_by_all()
                .map(|()| None)
                .map_err(|error| error.at(self.place(key.span)));
        }
        let mut sets = vec![vec![]];
        for element in elements {
            match &self.sets_of(element)?[..] {
                [only] => sets.iter_mut().for_each(|set| set.extend(only)),
                more => {
                    limit_sets(sets.len() * more.len())?;
                    let extended = |set: &Vec<usize>| -> Sets {
                        more.iter().map(|more| [&set[..], more].concat()).collect()
                    };
                    sets = sets.iter().flat_map(extended).collect();
                }
            }
        }
        let is_plain = elements.iter().all(|element| matches!(element, GroupingElement::Key(_)));
        let is_global = sets.len() == 1 && self.level().aggregation.keys.is_empty();
        Ok((!is_plain && !is_global).then_some(sets))
    }

    fn sets_of(&mut self, element: &GroupingElement) -> Result<Sets> {
        let mut units = |units: &[Vec<Expression>]| -> Result<Sets> {
            units.iter().map(|unit| unit.iter().map(|key| self.key(key)).collect()).collect()
        };
        match element {
            GroupingElement::Key(key) => Ok(vec![vec![self.key(key)?]]),
            GroupingElement::Set(keys) => units(std::slice::from_ref(keys)),
            GroupingElement::Rollup(written) => {
                limit_sets(written.len())?;
                let units = units(written)?;
                Ok((0..=units.len()).rev().map(|length| units[..length].concat()).collect())
            }
            GroupingElement::Cube(written) => {
                units(written)?.iter().rev().try_fold(vec![vec![]], |sets: Sets, unit| {
                    limit_sets(2 * sets.len())?;
                    let with = sets.iter().map(|set| [&unit[..], set].concat());
                    Ok(with.chain(sets.iter().cloned()).collect())
                })
            }
            GroupingElement::Sets(elements) => self.all_sets_of(elements),
            GroupingElement::SetsOf { keys, sets } => {
                units(std::slice::from_ref(keys))?;
                self.all_sets_of(sets)
            }
        }
    }

    fn all_sets_of(&mut self, elements: &[GroupingElement]) -> Result<Sets> {
        let mut sets = vec![];
        for element in elements {
            sets.extend(with_stack(|| self.sets_of(element))?);
            limit_sets(sets.len())?;
        }
        Ok(sets)
    }

    /// The [`ordinal`] of `key`, if the `setting` of its clause lets it be one.
    pub(super) fn position(&self, key: &Expression, setting: Setting<bool>) -> Option<i128> {
        ordinal(key).filter(|_| self.context.environment.settings.get(setting))
    }

    fn key(&mut self, key: &Expression) -> Result<usize> {
        let span = self.place(key.span);
        let (name, expr, class) = match self.position(key, GROUPS_BY_POSITION) {
            Some(position) => {
                let item = self.level().item_at(position, "GROUP_BY_POS_OUT_OF_RANGE");
                let item = item.map_err(|error| error.at(span))?;
                (item.name.clone(), item.expr.clone(), "GROUP_BY_POS_AGGREGATE")
            }
            None => (key.column_name(), self.expression(key)?, "GROUP_BY_AGGREGATE"),
        };
        let level = self.level();
        if level.aggregation.is_used_by(&expr) {
            return Err(Error::new(class, "A grouping key cannot hold an aggregate.").at(span));
        }
        if level.windows.is_used_by(&expr) {
            return Err(misplaced_window(level.clause).at(span));
        }
        let mut others = expr.free_columns().into_iter().filter(|id| !level.scope.has(*id));
        if others.any(|id| level.items.iter().any(|item| item.column.id == id)) {
            let class = "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_GROUP_BY";
            return Err(Error::new(class, "A grouping key cannot use a lateral alias.").at(span));
        }
        Ok(self.add_key(&name, expr))
    }

    fn add_key(&mut self, name: &Arc<str>, expr: Expr) -> usize {
        let mut key = self.define(name, expr);
        let level = self.level_mut();
        if let Some(known) = level.aggregation.key_position(&key.expr) {
            return known;
        }
        key.id = key.expr.as_column().filter(|id| level.scope.has(*id)).unwrap_or(key.id);
        let Aggregation { keys, key_positions, .. } = &mut level.aggregation;
        key_positions.insert(key.expr.clone(), keys.len());
        keys.push(key);
        keys.len() - 1
    }

    /// Groups by every item that needs neither an aggregate nor another item.
    fn group_by_all(&mut self) -> Result<()> {
        let (level, computed) = (self.level(), self.level().computed_ids());
        let items = level.items.iter().map(|item| item.column.clone());
        let (others, keys): (Vec<_>, Vec<_>) = items.partition(|item| {
            level.aggregation.is_used_by(&item.expr)
                || level.windows.is_used_by(&item.expr)
                || item.expr.free_columns().iter().any(|id| computed.contains(id))
        });
        if keys.is_empty() && others.iter().any(|item| level.ungrouped_column(&item.expr).is_some())
        {
            let message =
                "GROUP BY ALL finds no key for a column outside the aggregates; list the keys.";
            return Err(Error::new("UNRESOLVED_ALL_IN_GROUP_BY", message));
        }
        for key in keys {
            self.add_key(&key.name, key.expr);
        }
        Ok(())
    }

    /// Aggregates `input` as `aggregation` has been told to.
    pub(super) fn group(
        &self,
        input: &Plan,
        aggregation: &mut Aggregation,
        sets: Option<Sets>,
    ) -> Result<Plan> {
        refuse_variant_groups(aggregation.keys.iter().map(|key| &key.expr))?;
        let input = input.extend(std::mem::take(&mut aggregation.inputs));
        match sets {
            Some(sets) => self.group_by_sets(&input, aggregation, &sets),
            None if !aggregation.grouping_calls.is_empty() => Err(misplaced_grouping()),
            None => Ok(input.aggregate(aggregation.keys.clone(), aggregation.calls.clone())),
        }
    }

    /// Repeats each row for each set, with NULL for the keys that the set lacks.
    fn group_by_sets(
        &self,
        input: &Plan,
        aggregation: &mut Aggregation,
        sets: &Sets,
    ) -> Result<Plan> {
        let is_computed = |key: &&NamedExpr| !key.is_passed_through();
        let input = input.extend(aggregation.keys.iter().filter(is_computed).cloned().collect());
        let (mut columns, mut projections) = (vec![], vec![vec![]; sets.len()]);
        let mut add = |named: &NamedExpr, id, value: &dyn Fn(usize) -> Expr| {
            let mut column = self.new_attribute(named.name.clone(), named.expr.data_type.clone());
            column.id = Option::unwrap_or(id, column.id);
            projections.iter_mut().enumerate().for_each(|(set, row)| row.push(value(set)));
            columns.push(column.clone());
            column.passed_through()
        };
        let mut keys = vec![];
        for (position, key) in aggregation.keys.iter_mut().enumerate() {
            let value = |set: usize| match sets[set].contains(&position) {
                true => key.column(),
                false => Expr::null(key.expr.data_type.clone()),
            };
            keys.push(add(key, None, &value));
            key.id = keys[position].id;
        }
        let number = |set: usize| Expr::literal(Value::Int(set as i128), DataType::Int);
        keys.push(add(&self.define(&"grouping_set".into(), number(0)), None, &number));
        aggregation.set_number = keys.last().map(NamedExpr::column);
        for (column, args) in &aggregation.grouping_calls {
            let (tested, data_type) =
                (aggregation.tested_keys(args, column)?, &column.expr.data_type);
            let bits = |set: usize| {
                let bits = tested
                    .iter()
                    .fold(0, |bits, key| bits << 1 | i64::from(!sets[set].contains(key)));
                Expr::literal(Value::new(bits), data_type.clone())
            };
            keys.push(add(column, Some(column.id), &bits));
        }
        let mut calls = aggregation.calls.clone();
        let args = calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        let used: BTreeSet<_> = args.flat_map(Expr::free_columns).collect();
        let used = input.output().iter().filter(|column| used.contains(&column.id));
        let copies: FxHashMap<_, _> =
            used.map(|of| (of.id, add(&of.passed_through(), None, &|_| of.expr()).expr)).collect();
        for arg in calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.filter)) {
            let copy = arg.replace(&mut |part| copies.get(&part.as_column()?).cloned());
            *arg = copy.unwrap_or_else(|| arg.clone());
        }
        Ok(Plan::new(Node::Expand { columns, projections, input }).aggregate(keys, calls))
    }
}

impl Aggregation {
    /// The positions of the keys that a use of `grouping` or `grouping_id` is about.
    fn tested_keys(&self, args: &[Expr], column: &NamedExpr) -> Result<Vec<usize>> {
        let positions: Option<Vec<_>> = args.iter().map(|arg| self.key_position(arg)).collect();
        let span = args.first().map(|arg| arg.span).unwrap_or_default();
        if column.expr.data_type == DataType::Byte {
            let message = "The argument of `grouping` must be a grouping key.";
            return positions
                .ok_or_else(|| Error::new("GROUPING_COLUMN_MISMATCH", message).at(span));
        }
        let all: Vec<_> = (0..self.keys.len()).collect();
        if !args.is_empty() && positions.as_ref() != Some(&all) {
            let message = "The arguments of `grouping_id` must be all the grouping keys, in order.";
            return Err(Error::new("GROUPING_ID_COLUMN_MISMATCH", message).at(span));
        }
        let most = if column.expr.data_type == DataType::Int { 31 } else { 64 };
        if all.len() > most {
            let message = format!("`grouping_id` has room for at most {most} keys.");
            return Err(Error::new("GROUPING_SIZE_LIMIT_EXCEEDED", message));
        }
        Ok(all)
    }
}
