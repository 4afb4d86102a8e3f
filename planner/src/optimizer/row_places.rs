//! Gives seeded random functions and `monotonically_increasing_id()` each row's place as a column.
//!
//! A place depends on the plan below the call, and never on the tasks or on the operators above.
//!
//! - A source gives each row its place, whichever filters follow.
//! - After a join, an aggregate or the like, the order of the rows depends on how the query runs.
//!   There a row is identified by values: its group's keys, or the places of the rows that it was
//!   made from. A random function gets a hash of those.
//! - As in Spark, row ids count only the rows that reach them: as they come from a source through
//!   filters, or else once they are sorted by what identifies them. The counting functions are not
//!   deterministic, so no later rule moves a filter below them.

use firesteel_functions::Nulls;
use firesteel_functions::place::{
    HASHED_PLACE, PLACE_FIELD, PLACE_IN_RANGE, PLACE_OF_ELEMENT, ROW_ID, ROW_ID_IN_PARTITION,
    ROW_ID_IN_SOURCE, ROW_ID_IN_TASK, placed_function,
};
use firesteel_plan::logical::{Attribute, Hint, JoinKind, Node, Plan, SortKey};
use firesteel_plan::{Call, Expr, Op, Subquery, SubqueryKind};
use firesteel_types::{DataType, Result, with_stack};
use rustc_hash::FxHashMap;

use super::executor::{FirstError, Optimizer, try_transform_up};
use super::expressions::{ColumnSet, named, new_attribute, uses_only};
use super::properties::max_rows;
use crate::{QueryContext, evaluate};

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    if plan.is_deterministic() {
        return Ok(None);
    }
    let (of_sources, identified) = Default::default();
    let mut places = Places { context: optimizer.context, of_sources, identified };
    try_transform_up(plan, &mut |node| {
        let within = apply_in_subqueries(node, optimizer)?;
        Ok(give_places(within.as_ref().unwrap_or(node), &mut places).or(within))
    })
}

fn apply_in_subqueries(node: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    let mut failure = FirstError::default();
    let mut rewrite = |part: &Expr| {
        let Op::Subquery(Subquery { kind, plan }) = &part.op else { return None };
        let plan = failure.catch(|| with_stack(|| apply(plan, optimizer)))?;
        Some(Expr { op: Op::Subquery(Subquery { kind: *kind, plan }), ..part.clone() })
    };
    let new = node.map_expressions(&mut |expr| expr.transform_up(&mut rewrite));
    failure.or(new)
}

fn give_places(node: &Plan, places: &mut Places<'_>) -> Option<Plan> {
    let has_draws = has_part(node, |part| placed_call(part).is_some());
    let has_ids = has_part(node, is_row_id);
    let [input] = node.inputs()[..] else { return None };
    if !(has_draws || has_ids) {
        return None;
    }
    // These calls are about the rows of the enclosing query too. They get their places when the
    // rule is applied again, after `unnest`.
    let is_one_row = max_rows(input).is_some_and(|rows| rows <= 1);
    if (has_ids || is_one_row) && !node.free_columns().is_empty() {
        return None;
    }
    let (mut caller, mut input) = (node.clone(), input.clone());
    if has_ids {
        (caller, input) = without_leading_terms(node, &input);
        let (numbered, row_id) = places.with_row_id(&input);
        let mut replace = |part: &Expr| is_row_id(part).then(|| row_id.expr());
        input = numbered;
        caller = caller.with_inputs([input.clone()]);
        caller = caller.map_expressions(&mut |expr| expr.replace(&mut replace))?;
    }
    if has_draws {
        let (placed, place) = places.with_place(&input);
        let draws = Draws { places, input: &input, place };
        caller =
            caller.with_inputs([placed]).map_expressions(&mut |expr| draws.placed(expr, false))?;
    }
    Some(caller.select(node.output()))
}

fn has_part(node: &Plan, mut test: impl FnMut(&Expr) -> bool) -> bool {
    node.expressions().into_iter().any(|expr| expr.any(&mut test))
}

fn is_row_id(part: &Expr) -> bool {
    matches!(&part.op, Op::Call(call) if *call.name == *ROW_ID)
}

/// For a random function with a seed, the call that also takes a place.
fn placed_call(part: &Expr) -> Option<Call> {
    let Op::Call(call) = &part.op else { return None };
    let name = placed_function(&call.name, part.args.len())?;
    Some(Call { name: name.into(), deterministic: true, ..call.clone() })
}

/// The seed, if it is a random function that has been given its place.
fn seed_of_placed(part: &Expr) -> Option<&Expr> {
    let (Op::Call(call), [.., seed, _]) = (&part.op, &*part.args) else { return None };
    placed_function(call.name.strip_prefix('$')?, part.args.len() - 1).map(|_| seed)
}

/// Moves the terms of a filter that come before its first changing one to its input. As in Spark,
/// `WHERE x > 0 AND monotonically_increasing_id() < 5` counts only the rows with a positive `x`.
fn without_leading_terms(node: &Plan, input: &Plan) -> (Plan, Plan) {
    let Node::Filter { condition, .. } = node.node() else { return (node.clone(), input.clone()) };
    let terms = condition.conjuncts();
    let leads = |term: &&Expr| term.is_deterministic() && uses_only(term, input);
    let (leading, others) = terms.split_at(terms.iter().take_while(leads).count());
    let input = input.filter(leading.to_vec());
    (input.filter(others.to_vec()), input)
}

/// How a plan's rows arrive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arrival {
    /// All the rows of one source, in its order.
    WholeSource,
    /// Some of the rows of one source, in its order.
    FilteredSource,
    /// In partitions that the query has asked for.
    RequestedPartitions,
    /// In an order that depends on how the query runs.
    Unordered,
}

fn arrival(mut plan: &Plan) -> Arrival {
    let mut if_source = Arrival::WholeSource;
    loop {
        plan = match plan.node() {
            _ if has_part(plan, becomes_join) => return Arrival::Unordered,
            Node::Range { partitions: Some(_), .. } => return Arrival::RequestedPartitions,
            Node::Scan { .. } | Node::Range { .. } | Node::Values { .. } => return if_source,
            Node::Project { input, .. }
            | Node::Extend { input, .. }
            | Node::Hint { hint: Hint::Join(_), input, .. } => input,
            Node::Filter { input, .. } => {
                if if_source == Arrival::WholeSource {
                    if_source = Arrival::FilteredSource;
                }
                input
            }
            Node::Repeat { input, .. } | Node::Sort { is_global: false, input, .. } => {
                if_source = Arrival::Unordered;
                input
            }
            Node::Hint { .. } => return Arrival::RequestedPartitions,
            _ => return Arrival::Unordered,
        };
    }
}

fn becomes_join(part: &Expr) -> bool {
    let Op::Subquery(Subquery { kind, plan }) = &part.op else { return false };
    *kind != SubqueryKind::Scalar || !plan.free_columns().is_empty()
}

/// The random functions of one node.
struct Draws<'a> {
    places: &'a Places<'a>,
    input: &'a Plan,
    place: Expr,
}

impl Draws<'_> {
    fn placed(&self, expr: &Expr, is_in_lambda: bool) -> Option<Expr> {
        let is_in_lambda = is_in_lambda || matches!(expr.op, Op::Lambda { .. });
        let below = expr.map_args(&mut |arg| self.placed(arg, is_in_lambda));
        let Some(call) = placed_call(expr) else { return below };
        // A sample of a sample must not repeat its draws, even with the same seed.
        let mut place = match self.samples_in(self.input, self.seed(expr.args.last()?), false) {
            0 => self.place.clone(),
            samples => self.places.hashed(vec![self.place.clone(), Expr::long(samples)]),
        };
        if is_in_lambda {
            place = self.places.changing(PLACE_OF_ELEMENT, vec![place]);
        }
        let args = below.as_ref().unwrap_or(expr).args.iter().cloned().chain([place]);
        Some(Expr { op: Op::Call(call), ..expr.with_args(Vec::from_iter(args)) })
    }

    fn seed(&self, seed: &Expr) -> Option<i64> {
        if let Some(value) = seed.as_literal() {
            return Some(value.datum().as_i64());
        }
        let value = evaluate::constant(seed, &self.places.context.environment);
        Some(value.ok()?.datum().as_i64())
    }

    /// How many nodes make draws with `seed` that may have decided which rows are left.
    fn samples_in(&self, plan: &Plan, seed: Option<i64>, is_below_choice: bool) -> i64 {
        let may_decide = is_below_choice
            || matches!(plan.node(), Node::Filter { .. } | Node::Limit { .. } | Node::Join { .. });
        let has_seed = |part: &Expr| seed_of_placed(part).is_some_and(|it| self.seed(it) == seed);
        let below = |input| with_stack(|| self.samples_in(input, seed, may_decide));
        let own = i64::from(may_decide && has_part(plan, has_seed));
        own + plan.inputs().into_iter().map(below).sum::<i64>()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Rows only have to differ.
    Draws,
    /// Sorting by the identity must keep an order that the query has asked for.
    RowIds,
}

/// Columns in which no two rows agree. There are none if there is at most one row.
type Identity = Vec<SortKey<Attribute>>;

fn ascending(value: Attribute) -> SortKey<Attribute> {
    SortKey { value, descending: false, nulls_first: false }
}

/// Its methods give a plan of the same rows with more columns.
struct Places<'a> {
    context: &'a QueryContext,
    /// The columns in which sources give their rows' places.
    of_sources: ColumnSet,
    /// The plans that have been given an identity for draws, by their address. Later draws use it too.
    identified: FxHashMap<usize, (Plan, Identity)>,
}

impl Places<'_> {
    fn with_place(&mut self, plan: &Plan) -> (Plan, Expr) {
        let (identified, identity) = self.with_identity(plan, Purpose::Draws);
        self.identified.insert(identified.address(), (identified.clone(), identity.clone()));
        let place = match &identity[..] {
            [] => Expr::long(0),
            [only] if self.of_sources.contains(&only.value.id) => only.value.expr(),
            keys => self.hashed(keys.iter().map(|key| key.value.expr()).collect()),
        };
        // A lambda captures the column, so that it hashes once for all its elements.
        let (placed, place) = self.extended(&identified, place);
        (placed, place.expr())
    }

    fn with_row_id(&mut self, plan: &Plan) -> (Plan, Attribute) {
        let (rows, counter) = match arrival(plan) {
            Arrival::WholeSource => {
                let (placed, mut identity) = self.with_identity(plan, Purpose::RowIds);
                return (placed, identity.remove(0).value);
            }
            Arrival::FilteredSource => (plan.clone(), ROW_ID_IN_SOURCE),
            Arrival::RequestedPartitions => (plan.clone(), ROW_ID_IN_PARTITION),
            Arrival::Unordered => {
                let (input, identity) = self.with_identity(plan, Purpose::RowIds);
                if identity.is_empty() {
                    return self.extended(&input, Expr::long(0));
                }
                let keys = identity.iter().map(|key| self.sortable(key)).collect();
                (Plan::new(Node::Sort { keys, is_global: true, input }), ROW_ID_IN_SOURCE)
            }
        };
        self.extended(&rows, self.changing(counter, vec![]))
    }

    fn with_identity(&mut self, plan: &Plan, purpose: Purpose) -> (Plan, Identity) {
        if let Some(known) =
            self.identified.get(&plan.address()).filter(|_| purpose == Purpose::Draws)
        {
            return known.clone();
        }
        let mut identified = |input: &Plan| with_stack(|| self.with_identity(input, purpose));
        match plan.node() {
            Node::Aggregate { keys, .. } => {
                let keys = plan.output()[..keys.len()].iter().cloned();
                (plan.clone(), keys.map(ascending).collect())
            }
            Node::Project { columns, input } => {
                let (input, identity) = identified(input);
                let missing = identity.iter().filter(|key| plan.column(key.value.id).is_none());
                let added = missing.map(|key| key.value.passed_through());
                (input.project(columns.iter().cloned().chain(added).collect()), identity)
            }
            Node::Join {
                kind: JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::Mark(_) | JoinKind::Single,
                left,
                right,
                ..
            } => {
                let (left, identity) = identified(left);
                (plan.with_inputs([left, right.clone()]), identity)
            }
            Node::Join { kind, left, right, .. } => {
                let ((mut left, mut identity), (right, of_right)) =
                    (identified(left), identified(right));
                identity.extend(of_right);
                if *kind == JoinKind::FullOuter {
                    // The unmatched rows of both sides agree if their keys are all NULL.
                    let (marked, is_present) = self.extended(&left, Expr::long(0));
                    left = marked;
                    identity.push(ascending(is_present));
                }
                (plan.with_inputs([left, right]), identity)
            }
            Node::Repeat { position, input, .. } => {
                let (input, mut identity) = identified(input);
                identity.push(ascending(position.clone()));
                (plan.with_inputs([input]), identity)
            }
            Node::Sort { keys, input, .. } if purpose == Purpose::RowIds => {
                let input = identified(input);
                self.sorted_with_identity(keys, input)
            }
            Node::Expand { columns, projections, input } => {
                let input = identified(input);
                self.expanded_with_identity(columns, projections, input)
            }
            // Nothing ties the rows that a batch operator emits to those that it was given.
            Node::Apply { .. } | Node::Write { .. } => {
                let (counted, place) = self.extended(plan, self.changing(ROW_ID_IN_TASK, vec![]));
                (counted, vec![ascending(place)])
            }
            Node::Union { columns, inputs } => self.united_with_identity(columns, inputs, purpose),
            Node::Filter { input, .. }
            | Node::Extend { input, .. }
            | Node::Fence { input, .. }
            | Node::Window { input, .. }
            | Node::Sort { input, .. }
            | Node::Limit { input, .. }
            | Node::Hint { input, .. } => {
                let (input, identity) = identified(input);
                (plan.with_inputs([input]), identity)
            }
            Node::Scan { .. } | Node::Range { .. } | Node::Values { .. } => {
                let (source, place) = self.source_with_place(plan);
                self.of_sources.insert(place.id);
                (source, vec![ascending(place)])
            }
        }
    }

    fn source_with_place(&self, source: &Plan) -> (Plan, Attribute) {
        let place = new_attribute("place", &DataType::Long, self.context);
        let place = Attribute { nullable: false, ..place };
        let mut node = source.node().clone();
        match &mut node {
            Node::Scan { columns, .. } => {
                if let Some((_, known)) = columns.iter().find(|(field, _)| *field == PLACE_FIELD) {
                    return (source.clone(), known.clone());
                }
                columns.push((PLACE_FIELD, place.clone()));
            }
            Node::Values { columns, rows } => {
                columns.push(place.clone());
                rows.iter_mut().zip(0..).for_each(|(row, at)| row.push(Expr::long(at)));
            }
            Node::Range { column, start: 0, step: 1, .. } => {
                return self.extended(source, column.expr());
            }
            Node::Range { column, start, step, .. } => {
                let args = vec![column.expr(), Expr::long(*start), Expr::long(*step)];
                let call = Call { nulls: Nulls::Propagate, ..self.call(PLACE_IN_RANGE) };
                return self.extended(source, Expr::new(Op::Call(call), args, DataType::Long));
            }
            _ => unreachable!("only a source has places of its own"),
        }
        (Plan::new(node), place)
    }

    /// The sort's keys come first, and the identity of its input breaks their ties.
    fn sorted_with_identity(
        &self,
        keys: &[SortKey<Expr>],
        (input, of_input): (Plan, Identity),
    ) -> (Plan, Identity) {
        let values = keys.iter().map(|key| named("order", key.value.clone(), self.context));
        let extended = input.extend(values.collect());
        let columns = extended.output()[input.output().len()..].iter().zip(keys);
        let of_keys = columns.map(|(column, key)| with_value(key, column.clone()));
        let identity: Identity = of_keys.chain(of_input).collect();
        let keys = identity.iter().map(|key| self.sortable(key)).collect();
        (Plan::new(Node::Sort { keys, is_global: true, input: extended }), identity)
    }

    /// A row is identified by the one that it is a copy of, and by its projection.
    fn expanded_with_identity(
        &self,
        columns: &[Attribute],
        projections: &[Vec<Expr>],
        (input, of_input): (Plan, Identity),
    ) -> (Plan, Identity) {
        let copy = |key: &SortKey<Attribute>| {
            with_value(key, new_attribute(&key.value.name, &key.value.data_type, self.context))
        };
        let number = new_attribute("projection", &DataType::Long, self.context);
        let identity: Identity = of_input.iter().map(copy).chain([ascending(number)]).collect();
        let widen = |(row, number): (&Vec<Expr>, i64)| {
            let added = of_input.iter().map(|key| key.value.expr()).chain([Expr::long(number)]);
            Vec::from_iter(row.iter().cloned().chain(added))
        };
        let projections = projections.iter().zip(0..).map(widen).collect();
        let columns =
            columns.iter().chain(identity.iter().map(|key| &key.value)).cloned().collect();
        (Plan::new(Node::Expand { columns, projections, input }), identity)
    }

    /// A row is identified by the number of its input, and by its place there.
    fn united_with_identity(
        &mut self,
        columns: &[Attribute],
        inputs: &[Plan],
        purpose: Purpose,
    ) -> (Plan, Identity) {
        let widen = |(input, number): (&Plan, i64)| {
            let (placed, place) = with_stack(|| match (purpose, arrival(input)) {
                (Purpose::RowIds, Arrival::Unordered | Arrival::RequestedPartitions) => {
                    let (numbered, row_id) = self.with_row_id(input);
                    (numbered, row_id.expr())
                }
                _ => self.with_place(input),
            });
            let kept = input.output().iter().map(Attribute::passed_through);
            let added = [("input", Expr::long(number)), ("place", place)];
            let added = added.map(|(name, value)| named(name, value, self.context));
            placed.project(kept.chain(added).collect())
        };
        let inputs = inputs.iter().zip(0..).map(widen).collect();
        let added =
            ["input", "place"].map(|name| new_attribute(name, &DataType::Long, self.context));
        let columns = [columns, &added[..]].concat();
        (Plan::new(Node::Union { columns, inputs }), added.map(ascending).into())
    }

    fn changing(&self, function: &str, args: Vec<Expr>) -> Expr {
        let call = Call { deterministic: false, ..self.call(function) };
        Expr::new(Op::Call(call), args, DataType::Long)
    }

    fn hashed(&self, values: Vec<Expr>) -> Expr {
        Expr::new(Op::Call(self.call(HASHED_PLACE)), values, DataType::Long)
    }

    fn call(&self, function: &str) -> Call {
        Call::new(function, self.context.environment.mode, Nulls::Never, false)
    }

    fn extended(&self, plan: &Plan, place: Expr) -> (Plan, Attribute) {
        let extended = plan.extend(vec![named("place", place, self.context)]);
        let place = extended.output()[plan.output().len()].clone();
        (extended, place)
    }

    /// Values that can be grouped but have no order are sorted by their hash.
    fn sortable(&self, key: &SortKey<Attribute>) -> SortKey<Expr> {
        let has_no_order = |part: &DataType| {
            matches!(part, DataType::Map(..) | DataType::CalendarInterval | DataType::Variant)
        };
        match key.value.data_type.contains(&has_no_order) {
            true => with_value(key, self.hashed(vec![key.value.expr()])),
            false => with_value(key, key.value.expr()),
        }
    }
}

fn with_value<T, U>(key: &SortKey<T>, value: U) -> SortKey<U> {
    SortKey { value, descending: key.descending, nulls_first: key.nulls_first }
}
