//! Finds the subplans that differ only in the ids and names of their columns, and so need to run
//! just once. A common table that is used twice is the usual cause.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use firesteel_functions::{Accumulator, WindowFunction};
use firesteel_plan::logical::{Hint, JoinKind, Node, Plan, RowLimit, SortKey};
use firesteel_plan::stages::BufferId;
use firesteel_plan::{ColumnId, Expr, FrameEdge, Input, Op, Resources, TableId};
use firesteel_types::{DataType, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::subqueries::subqueries;

/// Twins have the same number.
#[derive(Default)]
pub struct Twins {
    /// The number of each subplan, by the plan's address.
    numbers: FxHashMap<usize, usize>,
    forms: FxHashMap<Form, usize>,
    /// For each number, how often such a plan would run.
    copies: Vec<usize>,
    /// The first subquery that has each number.
    subqueries: FxHashMap<usize, Plan>,
}

/// A node, with the numbers of its inputs, and with positions among their columns in place of ids.
#[derive(PartialEq, Eq, Hash)]
struct Form {
    kind: Discriminant<Node>,
    particulars: Particulars,
    inputs: Vec<usize>,
    expressions: Vec<Expr>,
    types: Vec<DataType>,
}

/// What tells nodes of one kind apart, besides their expressions.
#[derive(PartialEq, Eq, Hash)]
enum Particulars {
    None,
    /// The address of a node that gives other rows each time.
    Unique(usize),
    Scan(TableId, Vec<usize>),
    Rows(usize),
    Range([i64; 3], Option<u32>),
    Join(Discriminant<JoinKind>),
    /// With the number of each call's arguments, and whether it has a filter.
    Aggregate(Vec<(Accumulator, usize, bool)>),
    Window(usize, Vec<SortKey<()>>, Vec<(WindowFunction, usize, bool, [FrameEdge<()>; 2])>),
    Sort(Vec<(bool, bool)>, bool),
    Limit(RowLimit),
    Hint(Hint),
}

impl Twins {
    /// `root` must outlive the result.
    pub fn of(root: &Plan) -> Self {
        let mut twins = Self::default();
        if scans_again(root, &mut FxHashSet::default()) {
            twins.number(root);
            twins.count(root);
        }
        twins
    }

    /// The plan's number, and how often such a plan would run.
    pub fn find(&self, plan: &Plan) -> Option<(usize, usize)> {
        self.numbers.get(&plan.address()).map(|number| (*number, self.copies[*number]))
    }

    /// The subquery that runs in place of this one.
    pub fn original<'a>(&'a self, subquery: &'a Plan) -> &'a Plan {
        let number = self.numbers.get(&subquery.address());
        number.and_then(|number| self.subqueries.get(number)).unwrap_or(subquery)
    }

    fn number(&mut self, plan: &Plan) -> usize {
        if let Some(number) = self.numbers.get(&plan.address()) {
            return *number;
        }
        let inputs =
            plan.inputs().into_iter().map(|input| with_stack(|| self.number(input))).collect();
        // From the top down, to stay clear of the ids that an expression defines itself.
        let below = plan.inputs();
        let position = |id| {
            let (input, at) = (below.iter().enumerate())
                .find_map(|(input, it)| Some((input, it.column_list().position(id)?)))?;
            let before: usize = below[..input].iter().map(|it| it.output().len()).sum();
            Some(ColumnId(u32::MAX - (before + at) as u32))
        };
        let mut by_position = |part: &Expr| {
            let op = match &part.op {
                Op::Column(id) => Op::Column(position(*id)?),
                Op::Subquery(it) => {
                    Op::Input(Input::Scalar(BufferId(with_stack(|| self.number(&it.plan)))))
                }
                _ => return None,
            };
            Some(Expr { op, ..part.clone() })
        };
        let expressions = plan.expressions().into_iter();
        let form = Form {
            kind: discriminant(plan.node()),
            particulars: particulars(plan),
            inputs,
            expressions: expressions
                .map(|it| it.replace(&mut by_position).unwrap_or_else(|| it.clone()))
                .collect(),
            types: plan.own_columns().iter().map(|column| column.data_type.clone()).collect(),
        };
        let next = self.forms.len();
        let number = *self.forms.entry(form).or_insert(next);
        self.copies.resize(self.forms.len(), 0);
        self.numbers.insert(plan.address(), number);
        number
    }

    fn count(&mut self, plan: &Plan) {
        self.copies[self.numbers[&plan.address()]] += 1;
        let mut below = Vec::from_iter(plan.inputs().into_iter().cloned());
        for subquery in subqueries(plan) {
            let number = self.numbers[&subquery.address()];
            self.subqueries.entry(number).or_insert_with(|| below.push_mut(subquery).clone());
        }
        with_stack(|| below.iter().for_each(|input| self.count(input)));
    }
}

/// Equal for plans that compute the same from the same opened tables, whatever their columns are called.
pub fn fingerprint(plan: &Plan, resources: &Resources) -> u64 {
    let (mut twins, mut hasher) = (Twins::default(), DefaultHasher::new());
    twins.number(plan);
    let mut forms = Vec::from_iter(&twins.forms);
    forms.sort_by_key(|(_, number)| **number);
    forms.hash(&mut hasher);
    resources.tables().iter().for_each(|table| Arc::as_ptr(table).addr().hash(&mut hasher));
    resources.operators().iter().flatten().for_each(|it| Arc::as_ptr(it).addr().hash(&mut hasher));
    hasher.finish()
}

/// Whether it scans some table a second time.
fn scans_again(plan: &Plan, scanned: &mut FxHashSet<TableId>) -> bool {
    plan.any(&mut |node| match node.node() {
        Node::Scan { table, .. } => !scanned.insert(*table),
        _ => subqueries(node).iter().any(|it| with_stack(|| scans_again(it, scanned))),
    })
}

fn particulars(plan: &Plan) -> Particulars {
    match plan.node() {
        _ if !plan.expressions().into_iter().all(Expr::is_deterministic) => {
            Particulars::Unique(plan.address())
        }
        Node::Filter { .. }
        | Node::Project { .. }
        | Node::Extend { .. }
        | Node::Fence { .. }
        | Node::Repeat { .. }
        | Node::Union { .. } => Particulars::None,
        Node::Scan { table, columns, .. } => {
            Particulars::Scan(*table, columns.iter().map(|(field, _)| *field).collect())
        }
        Node::Values { rows, .. } | Node::Expand { projections: rows, .. } => {
            Particulars::Rows(rows.len())
        }
        Node::Range { start, end, step, partitions, .. } => {
            Particulars::Range([*start, *end, *step], *partitions)
        }
        Node::Apply { .. } | Node::Write { .. } => Particulars::Unique(plan.address()),
        Node::Join { kind, .. } => Particulars::Join(discriminant(kind)),
        Node::Aggregate { calls, .. } => Particulars::Aggregate(
            calls
                .iter()
                .map(|call| (call.accumulator.clone(), call.args.len(), call.filter.is_some()))
                .collect(),
        ),
        Node::Window { window, .. } => {
            let window = window.map(&mut |_| ());
            let calls = window
                .calls
                .into_iter()
                .map(|call| (call.function, call.args.len(), call.filter.is_some(), call.frame));
            Particulars::Window(window.partition_by.len(), window.order_by, calls.collect())
        }
        Node::Sort { keys, is_global, .. } => {
            let directions = keys.iter().map(|key| (key.descending, key.nulls_first));
            Particulars::Sort(directions.collect(), *is_global)
        }
        Node::Limit { rows, .. } => Particulars::Limit(*rows),
        Node::Hint { hint, .. } => Particulars::Hint(*hint),
    }
}
