//! Guesses how many rows and distinct values a plan gives. They steer plans, never answers.

mod column;
mod filter;
mod join;
mod sample;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use firesteel_plan::logical::{Attribute, NamedExpr, Node, Plan, RowCount};
use firesteel_plan::{ColumnId, Expr, Op, TableId};
use firesteel_types::with_stack;
use rustc_hash::FxHashMap;

pub(crate) use self::column::ColumnEstimate;
pub(crate) use self::join::key_selectivity;
use crate::QueryContext;

/// The rows assumed for a table that does not know its size.
const DEFAULT_ROWS: f64 = 100_000.0;
/// The rows that a generator gives for each one.
const DEFAULT_COPIES: f64 = 4.0;
/// The rows assumed for a LIMIT that is a parameter.
const DEFAULT_LIMIT: f64 = 1000.0;
/// Past this many columns, a node does not repeat the estimates of those that it only passes on.
const MOST_REPEATED: usize = 256;

pub struct Estimator<'a> {
    context: &'a QueryContext,
    /// By the plan's address, which holding the plan keeps from reuse.
    known: RefCell<FxHashMap<usize, (Plan, Rc<Estimate>)>>,
    sampled: RefCell<FxHashMap<(TableId, Expr), Option<sample::Outcome>>>,
    set_aside: SetAside,
}

/// The latest estimate of each column that a very wide node has passed on without using it.
type SetAside = Rc<RefCell<FxHashMap<ColumnId, ColumnEstimate>>>;

#[derive(Clone, Default)]
pub(crate) struct Estimate {
    pub rows: f64,
    pub columns: FxHashMap<ColumnId, ColumnEstimate>,
    set_aside: SetAside,
}

impl<'a> Estimator<'a> {
    pub fn new(context: &'a QueryContext) -> Self {
        let (known, sampled, set_aside) = Default::default();
        Self { context, known, sampled, set_aside }
    }

    /// An estimate without rows or columns of its own.
    pub(crate) fn blank(&self) -> Estimate {
        Estimate { set_aside: Rc::clone(&self.set_aside), ..Estimate::default() }
    }

    /// At least 1, and finite.
    pub fn rows(&self, plan: &Plan) -> f64 {
        self.estimate(plan).rows
    }

    /// The number of distinct values in one of the plan's columns.
    pub fn distinct(&self, plan: &Plan, column: ColumnId) -> f64 {
        let estimate = self.estimate(plan);
        estimate.column(column).map_or(estimate.rows, |column| column.distinct)
    }

    pub(crate) fn estimate(&self, plan: &Plan) -> Rc<Estimate> {
        if let Some((_, known)) = self.known.borrow().get(&plan.address()) {
            return Rc::clone(known);
        }
        let mut estimate = with_stack(|| self.work_out(plan));
        estimate.rows = estimate.rows.clamp(1.0, Estimate::MAX_ROWS);
        for column in estimate.columns.values_mut() {
            column.distinct = column.distinct.clamp(1.0, estimate.rows);
        }
        estimate.set_aside = Rc::clone(&self.set_aside);
        if plan.output().len() - plan.own_columns().len() > MOST_REPEATED {
            let used = used_columns(plan);
            let idle = estimate.columns.extract_if(|id, _| !used.contains(id));
            self.set_aside.borrow_mut().extend(idle);
            estimate.columns.shrink_to_fit();
        }
        let estimate = Rc::new(estimate);
        self.known.borrow_mut().insert(plan.address(), (plan.clone(), Rc::clone(&estimate)));
        estimate
    }

    /// The estimate of an `input` of `node`, with those of the columns that the node uses at hand.
    fn of_input(&self, node: &Plan, input: &Plan) -> Rc<Estimate> {
        let mut estimate = self.estimate(input);
        if estimate.columns.len() < input.output().len() {
            for id in used_columns(node).into_iter().filter(|id| input.column(*id).is_some()) {
                let column = estimate.column(id);
                Rc::make_mut(&mut estimate).columns.extend(column.map(|column| (id, column)));
            }
        }
        estimate
    }

    fn work_out(&self, plan: &Plan) -> Estimate {
        let output = plan.output();
        match plan.node() {
            Node::Scan { table, columns, .. } => {
                let statistics = self.context.resources.table(*table).statistics();
                let rows = statistics.rows.map_or(DEFAULT_ROWS, |rows| rows.max(1) as f64);
                Estimate::by_position(rows, output, |at| {
                    let (field, column) = &columns[at];
                    let known = statistics.columns.get(*field);
                    ColumnEstimate::of_table(known, column, rows, plan.address())
                })
            }
            Node::Values { rows, .. } => {
                let rows = rows.len() as f64;
                Estimate::by_position(rows, output, |_| ColumnEstimate::unknown(rows))
            }
            Node::Range { start, end, step, .. } => {
                let (first, last) = (*start as f64, *end as f64 - *step as f64);
                let rows = ((last - first) / *step as f64 + 1.0).max(1.0);
                let bounds = Some((first.min(last), first.max(last)));
                Estimate::by_position(rows, output, |_| ColumnEstimate {
                    bounds,
                    ..ColumnEstimate::counted(rows)
                })
            }
            Node::Filter { condition, input } => {
                self.of_input(plan, input).filtered(condition, self.sample(condition, input))
            }
            Node::Project { columns, input } => {
                let input = self.estimate(input);
                Estimate::by_position(input.rows, output, |at| input.of(&columns[at].expr))
            }
            Node::Join { kind, condition, left, right, .. } => {
                let [left, right] = [left, right].map(|side| self.of_input(plan, side));
                join::estimate(kind, condition, &left, &right)
            }
            Node::Aggregate { keys, input, .. } => {
                let input = self.estimate(input);
                let rows = input.groups(keys);
                Estimate::by_position(rows, output, |at| {
                    keys.get(at).map_or(ColumnEstimate::unknown(rows), |key| input.of(&key.expr))
                })
            }
            Node::Expand { projections, input, .. } => {
                let input = self.estimate(input);
                Estimate::by_position(input.rows * projections.len() as f64, output, |at| {
                    ColumnEstimate::mixed(projections.iter().map(|row| input.of(&row[at])))
                })
            }
            Node::Repeat { input, .. } | Node::Window { input, .. } => {
                let repeats = matches!(plan.node(), Node::Repeat { .. });
                let mut estimate = Estimate::clone(&self.estimate(input));
                let unknown = ColumnEstimate::unknown(estimate.rows);
                estimate.columns.extend(plan.own_columns().iter().map(|it| (it.id, unknown)));
                estimate.rows *= if repeats { DEFAULT_COPIES } else { 1.0 };
                estimate
            }
            Node::Extend { columns, input } => {
                let input = self.estimate(input);
                let mut estimate = Estimate::clone(&input);
                estimate.columns.extend(columns.iter().map(|it| (it.id, input.of(&it.expr))));
                estimate
            }
            Node::Apply { input, .. } => {
                let rows = self.estimate(input).rows;
                Estimate::by_position(rows, output, |_| ColumnEstimate::unknown(rows))
            }
            Node::Write { .. } => {
                Estimate::by_position(1.0, output, |_| ColumnEstimate::unknown(1.0))
            }
            Node::Sort { input, .. } | Node::Hint { input, .. } | Node::Fence { input, .. } => {
                Estimate::clone(&self.estimate(input))
            }
            Node::Limit { rows, input } => {
                let mut estimate = Estimate::clone(&self.estimate(input));
                estimate.rows = match rows.count {
                    Some(RowCount::Fixed(count)) => estimate.rows.min(count as f64),
                    Some(RowCount::Parameter(_)) => estimate.rows.min(DEFAULT_LIMIT),
                    None => estimate.rows,
                };
                estimate
            }
            Node::Union { inputs, .. } => {
                let parts: Vec<_> = inputs.iter().map(|i| (i.output(), self.estimate(i))).collect();
                let rows = parts.iter().map(|(_, part)| part.rows).sum();
                Estimate::by_position(rows, output, |at| {
                    let values = parts.iter().map(|(columns, part)| part.of(&columns[at].expr()));
                    ColumnEstimate::mixed(values)
                })
            }
        }
    }

    fn sample(&self, condition: &Expr, input: &Plan) -> Option<sample::Outcome> {
        let Node::Scan { table, columns, .. } = input.node() else { return None };
        let rows = self.context.resources.table(*table).statistics().sample.as_ref()?;
        let evaluate = || sample::evaluate(condition, columns, rows, &self.context.environment);
        self.sampled
            .borrow_mut()
            .entry((*table, condition.clone()))
            .or_insert_with(evaluate)
            .clone()
    }
}

fn used_columns(node: &Plan) -> BTreeSet<ColumnId> {
    node.expressions().into_iter().flat_map(Expr::free_columns).collect()
}

impl Estimate {
    /// Keeps products of estimates finite.
    pub const MAX_ROWS: f64 = 1e30;

    fn by_position(rows: f64, output: &[Attribute], of: impl Fn(usize) -> ColumnEstimate) -> Self {
        let columns = output.iter().enumerate().map(|(at, column)| (column.id, of(at)));
        Self { rows, columns: columns.collect(), ..Self::default() }
    }

    fn column(&self, id: ColumnId) -> Option<ColumnEstimate> {
        self.columns.get(&id).copied().or_else(|| {
            let column = *self.set_aside.borrow().get(&id)?;
            let most = if self.rows > 0.0 { self.rows } else { column.distinct };
            Some(ColumnEstimate { distinct: column.distinct.min(most), ..column })
        })
    }

    /// The rows of the largest table that a column comes from.
    pub fn largest_table(&self) -> f64 {
        self.columns.values().map(|column| column.table.rows).fold(self.rows, f64::max)
    }

    /// The values that an expression takes over these rows.
    pub fn of(&self, expr: &Expr) -> ColumnEstimate {
        let of = |arg: &Expr| with_stack(|| self.of(arg));
        match (&expr.op, &*expr.args) {
            (Op::Column(id), _) => self.column(*id).unwrap_or(ColumnEstimate::unknown(self.rows)),
            (Op::Literal(_) | Op::Input(_) | Op::Subquery(_), _) => ColumnEstimate::counted(1.0),
            (Op::Cast(_), [operand])
                if operand.data_type.is_integral() && expr.data_type.is_integral() =>
            {
                of(operand)
            }
            (Op::Case, args) => {
                let values = args.chunks(2).filter_map(<[Expr]>::last);
                ColumnEstimate::counted(values.map(|value| of(value).distinct).sum())
            }
            (Op::Coalesce, args) => ColumnEstimate::mixed(args.iter().map(of)),
            (Op::Call(call), _) if !call.deterministic => ColumnEstimate::unknown(self.rows),
            (_, args) => {
                let varying: Vec<_> =
                    args.iter().map(of).filter(|arg| arg.distinct > 1.0).collect();
                let most = expr.data_type.range().map_or(f64::MAX, |range| range.count() as f64);
                match varying.as_slice() {
                    [only] if only.distinct <= most => {
                        ColumnEstimate { bounds: None, counted: false, ..*only }
                    }
                    all => {
                        let combinations: f64 = all.iter().map(|arg| arg.distinct).product();
                        ColumnEstimate::unknown(combinations.min(most).min(Self::MAX_ROWS))
                    }
                }
            }
        }
    }

    /// Keys from one table have no more combinations than that table has rows.
    fn groups(&self, keys: &[NamedExpr]) -> f64 {
        let mut keys: Vec<_> = keys.iter().map(|key| self.of(&key.expr)).collect();
        keys.sort_by_key(|key| key.table.id);
        let tables = keys.chunk_by(|a, b| a.table.is(b.table)).map(|keys| {
            let combinations: f64 = keys.iter().map(|key| key.distinct).product();
            let rows_left = keys.iter().map(|key| key.table.rows * key.distinct / key.domain);
            combinations.min(rows_left.fold(1.0, f64::max))
        });
        tables.product::<f64>().min(self.rows)
    }

    /// Keeps a random `share` of the rows.
    fn thin(&mut self, share: f64) {
        if share < 1.0 {
            for column in self.columns.values_mut() {
                let repeats = (self.rows / column.distinct).max(1.0);
                column.distinct = (column.distinct * (1.0 - (1.0 - share).powf(repeats))).max(1.0);
            }
        }
        self.rows *= share;
    }
}
