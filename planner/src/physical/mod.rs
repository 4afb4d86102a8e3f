//! Chooses how each operator of a logical plan runs.

mod cost;
mod join;
mod key_filter;
mod operator;
mod ranks;
mod scan;
#[cfg(test)]
pub(crate) mod tests;
mod twins;

pub use self::twins::fingerprint;

use std::sync::Arc;

use firesteel_plan::logical::{
    AggregateCall, Attribute, Hint, NamedExpr, Node, Plan, RowLimit, SortKey,
};
use firesteel_plan::stages::BufferId;
use firesteel_plan::{ColumnId, ColumnList, Expr, Input, Op, SubqueryKind, Window};
use firesteel_types::{Error, Result, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use key_filter::Trace;
pub(crate) use operator::{
    Candidate, Distribution, Exchange, Grouping, Join, KeyPair, Kind, Operator, SentFilter, Side,
    Strategy, TableScan,
};

use self::twins::Twins;
use crate::QueryContext;
use crate::estimate::Estimator;

#[derive(Debug)]
pub struct PhysicalPlan {
    /// Names the columns.
    pub(crate) logical: Plan,
    pub(crate) root: Operator,
    /// Each comes after those that it uses, and an [`Input::Scalar`] holds its position here.
    pub(crate) subqueries: Vec<Operator>,
}

/// `plan` must be optimized: no lateral join, `DISTINCT` call or correlated subquery is left.
pub fn plan_physical(plan: &Plan, context: &QueryContext) -> Result<PhysicalPlan> {
    let mut planner = Planner {
        context,
        estimator: Estimator::new(context),
        needed: FxHashSet::default(),
        subqueries: Vec::new(),
        planned: FxHashMap::default(),
        twins: Twins::of(plan),
        copies: 1,
        last_wide_output: ColumnList::default(),
    };
    let root = planner.query(plan)?;
    Ok(PhysicalPlan { logical: plan.clone(), root, subqueries: planner.subqueries })
}

struct Planner<'a> {
    context: &'a QueryContext,
    estimator: Estimator<'a>,
    /// The columns that the operators visited so far use. Each is visited before its inputs.
    needed: FxHashSet<ColumnId>,
    subqueries: Vec<Operator>,
    planned: FxHashMap<Plan, BufferId>,
    twins: Twins,
    /// How many twins the nearest shared operator above stands for.
    copies: usize,
    /// In a chain that adds columns, the output of an operator is the beginning of the one above.
    last_wide_output: ColumnList,
}

impl Planner<'_> {
    fn query(&mut self, plan: &Plan) -> Result<Operator> {
        self.needed.extend(plan.output().iter().map(|column| column.id));
        self.plan(plan, None)
    }

    /// No rows past `limit` are needed.
    fn plan(&mut self, plan: &Plan, limit: Option<RowLimit>) -> Result<Operator> {
        let twin = self.twins.find(plan).filter(|(_, copies)| *copies > self.copies);
        let Some((number, copies)) =
            twin.filter(|_| limit.is_none() && self.is_worth_keeping(plan))
        else {
            return with_stack(|| self.node(plan, limit));
        };
        self.needed.extend(plan.output().iter().map(|column| column.id));
        let above = std::mem::replace(&mut self.copies, copies);
        let mut operator = with_stack(|| self.node(plan, None))?;
        self.copies = above;
        (operator.twin, operator.distribution) = (Some(number), Distribution::Any);
        Ok(operator)
    }

    /// Whether storing its rows takes far less than computing them again.
    fn is_worth_keeping(&self, plan: &Plan) -> bool {
        const READ_FOR_EACH_KEPT: f64 = 16.0;
        match plan.node() {
            Node::Aggregate { .. } | Node::Window { .. } => true,
            Node::Join { .. } => {
                let wanted = READ_FOR_EACH_KEPT * self.estimator.rows(plan);
                plan.any(&mut |below| {
                    matches!(below.node(), Node::Aggregate { .. } | Node::Window { .. })
                }) && plan.any(&mut |below| self.estimator.rows(below) > wanted)
            }
            _ => false,
        }
    }

    fn node(&mut self, plan: &Plan, limit: Option<RowLimit>) -> Result<Operator> {
        let (output, rows) = (self.needed_of(plan), self.estimator.rows(plan));
        let (kind, inputs) = match plan.node() {
            Node::Join { lateral: true, .. } => {
                return Err(Error::internal("a lateral join was left over"));
            }
            Node::Join { kind, condition, left, right, .. } => {
                return self.join(plan, kind, condition, [left, right], output);
            }
            Node::Hint { hint: Hint::Join(_), input, .. } => return self.plan(input, limit),
            Node::Hint { hint: Hint::Coalesce(tasks), input, .. } => {
                (Kind::Coalesce(*tasks), vec![self.plan(input, limit)?])
            }
            Node::Hint { hint, keys, input } => {
                let kind = self.repartition(*hint, keys, rows * cost::width(&output))?;
                (kind, vec![self.plan(input, None)?])
            }
            Node::Apply { operator, name, args, columns, input } => {
                let (name, args, columns) = (name.clone(), self.exprs(args)?, columns.clone());
                let apply = Kind::Apply { operator: *operator, name, args, columns };
                (apply, vec![self.plan(input, None)?])
            }
            Node::Write { target, values, input, .. } => {
                let write = Kind::Write { target: target.clone(), values: self.exprs(values)? };
                (write, vec![self.plan(input, None)?])
            }
            Node::Scan { table, name, columns } => {
                (Kind::Scan(self.table_scan((*table, name, columns), rows, &[], limit)), vec![])
            }
            Node::Values { columns, rows } => (Kind::Values(self.rows(columns, rows)?), vec![]),
            &Node::Range { ref column, start, end, step, partitions } => {
                (Kind::Range { column: column.id, start, end, step, partitions }, vec![])
            }
            Node::Filter { condition, input } => self.filter(condition, input, limit)?,
            Node::Fence { .. } => return Err(Error::internal("a fence was left over")),
            Node::Project { columns, input } | Node::Extend { columns, input } => {
                let columns = columns.iter().filter(|column| self.needed.contains(&column.id));
                let columns = self.named(&columns.cloned().collect::<Vec<_>>())?;
                let kind = match plan.node() {
                    Node::Extend { .. } => Kind::Extend(columns),
                    _ => Kind::Project(columns),
                };
                (kind, vec![self.plan(input, limit)?])
            }
            Node::Aggregate { keys, calls, input } => self.aggregate(plan, keys, calls, input)?,
            Node::Expand { columns, projections, input } => {
                (Kind::Expand(self.rows(columns, projections)?), vec![self.plan(input, None)?])
            }
            Node::Repeat { times, position, input } => {
                let repeat = Kind::Repeat { times: self.expr(times)?, position: position.id };
                (repeat, vec![self.plan(input, None)?])
            }
            Node::Window { window, input } => self.window(window.clone(), input)?,
            Node::Sort { keys, is_global, input } => {
                let key =
                    |key: &SortKey<Expr>| Ok(SortKey { value: self.expr(&key.value)?, ..*key });
                let keys = keys.iter().map(key).collect::<Result<_>>()?;
                let is_in_task = !is_global && input.has_requested_partitions();
                let sort =
                    if is_in_task { Kind::SortInTask(keys) } else { Kind::Sort { keys, limit } };
                (sort, vec![self.plan(input, None)?])
            }
            Node::Limit { rows, input } => {
                (Kind::Limit(*rows), vec![self.plan(input, rows.count.map(|_| *rows))?])
            }
            Node::Union { columns, inputs } => {
                let row = |input: &Plan| input.output().iter().map(Attribute::expr).collect();
                let rows = self.rows(columns, &inputs.iter().map(row).collect::<Vec<_>>())?;
                let inputs = inputs.iter().map(|input| self.plan(input, limit));
                (Kind::Union(rows), inputs.collect::<Result<_>>()?)
            }
        };
        Ok(operator(kind, inputs, output, rows))
    }

    /// For a hint that divides rows anew, which take about `bytes`.
    fn repartition(&mut self, hint: Hint, keys: &[Expr], bytes: f64) -> Result<Kind> {
        let keys = self.exprs(keys)?;
        let unless_given = |tasks: Option<u32>| tasks.unwrap_or(cost::tasks(bytes, self.context));
        Ok(match hint {
            Hint::Repartition(tasks) => Kind::Repartition { keys, tasks: unless_given(tasks) },
            Hint::RepartitionByRange(tasks) => {
                Kind::RepartitionByRange { keys, tasks: unless_given(tasks) }
            }
            Hint::Rebalance(most) => {
                let tasks = cost::tasks_by_size(bytes, self.context).min(most.unwrap_or(u32::MAX));
                Kind::Repartition { keys, tasks }
            }
            Hint::Join(_) | Hint::Coalesce(_) => return Err(Error::internal("not a repartition")),
        })
    }

    fn filter(
        &mut self,
        condition: &Expr,
        input: &Plan,
        limit: Option<RowLimit>,
    ) -> Result<(Kind, Vec<Operator>)> {
        let condition = self.with_subqueries(condition)?;
        let Node::Scan { table, name, columns } = input.node() else {
            self.need(&condition);
            let mut input = self.plan(input, None)?;
            if let (Kind::Window { window, needed_ranks, .. }, None) = (&mut input.kind, input.twin)
            {
                *needed_ranks = ranks::needed(window, &condition);
            }
            return Ok((Kind::Filter(condition), vec![input]));
        };
        let (scanned, rows) = ((*table, name, columns.as_slice()), self.estimator.rows(input));
        // A scan reorders its filters, which would change the rows that a random one sees.
        let terms = condition.conjuncts();
        let (fixed, rest) =
            terms.split_at(terms.iter().take_while(|t| t.is_deterministic()).count());
        if rest.is_empty() {
            return Ok((Kind::Scan(self.table_scan(scanned, rows, fixed, limit)), vec![]));
        }
        let rest = Expr::and(rest.to_vec());
        self.need(&rest);
        let output = self.needed_of(input);
        let scan = Kind::Scan(self.table_scan(scanned, rows, fixed, None));
        Ok((Kind::Filter(rest), vec![operator(scan, vec![], output, rows)]))
    }

    fn aggregate(
        &mut self,
        plan: &Plan,
        keys: &[NamedExpr],
        calls: &[AggregateCall],
        input: &Plan,
    ) -> Result<(Kind, Vec<Operator>)> {
        if calls.iter().any(|call| call.distinct) {
            return Err(Error::internal("a DISTINCT aggregate was left over"));
        }
        let mut calls = calls.to_vec();
        calls.retain(|call| self.needed.contains(&call.id));
        for call in &mut calls {
            for expr in call.args.iter_mut().chain(&mut call.filter) {
                *expr = self.expr(expr)?;
            }
        }
        let keys = self.named(keys)?;
        let input = self.plan(input, None)?;
        // Far too low an estimate of the groups must not leave a large input to one thread.
        let groups = self.estimator.rows(plan).max(input.rows / 256.0);
        let bytes = cost::table_bytes(groups, cost::width(plan.output()));
        let exchange = self.exchange(&input, keys.iter().map(|key| &key.expr), bytes);
        let exchanges_rows = matches!(exchange, Some(Exchange::Hash { .. }))
            && !cost::partial_states_pay(&calls, self.estimator.rows(plan), input.rows);
        let exchange = match exchanges_rows {
            true => {
                let bytes = bytes.max(cost::table_bytes(input.rows, cost::width(&input.output)));
                self.exchange(&input, keys.iter().map(|key| &key.expr), bytes)
            }
            false => exchange,
        };
        Ok((Kind::Aggregate(Grouping { keys, calls, exchange, exchanges_rows }), vec![input]))
    }

    fn window(&mut self, mut window: Window<Expr>, input: &Plan) -> Result<(Kind, Vec<Operator>)> {
        for expr in window.inputs_mut() {
            *expr = self.expr(expr)?;
        }
        let input = self.plan(input, None)?;
        let bytes = cost::table_bytes(input.rows, cost::width(&input.output));
        let exchange = self.exchange(&input, window.partition_by.iter(), bytes);
        Ok((Kind::Window { window, exchange, needed_ranks: None }, vec![input]))
    }

    /// What it takes for the rows of `input` that agree in `keys` to meet, if they do not yet.
    fn exchange<'e>(
        &self,
        input: &Operator,
        mut keys: impl Iterator<Item = &'e Expr> + Clone,
        bytes: f64,
    ) -> Option<Exchange> {
        (!input.distribution.keeps_together(keys.clone())).then(|| match keys.next() {
            None => Exchange::Gather,
            Some(_) => Exchange::Hash { partitions: cost::partitions(bytes, self.context) },
        })
    }

    fn needed_of(&mut self, plan: &Plan) -> ColumnList {
        let needed = plan.output().iter().filter(|column| self.needed.contains(&column.id));
        if plan.output().len() < Plan::WIDE {
            return needed.cloned().collect();
        }
        let needed = Vec::from_iter(needed);
        let is_same = |(a, b): (&&Attribute, &Attribute)| {
            a.id == b.id && a.nullable == b.nullable && Arc::ptr_eq(&a.name, &b.name)
        };
        let known = &self.last_wide_output;
        let common = needed.iter().zip(known).take_while(|pair| is_same(*pair)).count();
        if common < needed.len() {
            self.last_wide_output = needed.iter().copied().cloned().collect();
        }
        self.last_wide_output.beginning(needed.len())
    }

    fn need(&mut self, expr: &Expr) {
        expr.visit(&mut |part| self.needed.extend(part.as_column()));
    }

    /// Makes `expr` part of the physical plan.
    fn expr(&mut self, expr: &Expr) -> Result<Expr> {
        self.need(expr);
        self.with_subqueries(expr)
    }

    fn exprs(&mut self, exprs: &[Expr]) -> Result<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn named(&mut self, columns: &[NamedExpr]) -> Result<Vec<NamedExpr>> {
        let named =
            |column: &NamedExpr| Ok(NamedExpr { expr: self.expr(&column.expr)?, ..column.clone() });
        columns.iter().map(named).collect()
    }

    /// The values in `rows` of those `columns` that are needed.
    fn rows(&mut self, columns: &[Attribute], rows: &[Vec<Expr>]) -> Result<Vec<Vec<Expr>>> {
        let is_needed = |at: &usize| self.needed.contains(&columns[*at].id);
        let positions: Vec<_> = (0..columns.len()).filter(is_needed).collect();
        rows.iter().map(|row| positions.iter().map(|at| self.expr(&row[*at])).collect()).collect()
    }

    /// Plans the subqueries in `expr`, and puts references to their values in their place.
    fn with_subqueries(&mut self, expr: &Expr) -> Result<Expr> {
        let mut outcome = Ok(());
        let replaced = expr.replace(&mut |part| {
            let Op::Subquery(subquery) = &part.op else { return None };
            let buffer = match subquery.kind {
                SubqueryKind::Scalar => self.subquery(&subquery.plan),
                _ => Err(Error::internal("a subquery was left over")),
            };
            let buffer = buffer.map_err(|error| outcome = Err(error)).ok()?;
            Some(Expr { op: Op::Input(Input::Scalar(buffer)), ..part.clone() })
        });
        outcome.map(|()| replaced.unwrap_or_else(|| expr.clone()))
    }

    fn subquery(&mut self, plan: &Plan) -> Result<BufferId> {
        let plan = &self.twins.original(plan).clone();
        if let Some(buffer) = self.planned.get(plan) {
            return Ok(*buffer);
        }
        let around = std::mem::replace(&mut self.copies, 1);
        let root = self.query(plan)?;
        self.copies = around;
        let buffer = BufferId(self.subqueries.len());
        self.subqueries.push(root);
        self.planned.insert(plan.clone(), buffer);
        Ok(buffer)
    }
}

/// Works out the distribution and the cost of anything but a join.
fn operator(kind: Kind, inputs: Vec<Operator>, output: ColumnList, rows: f64) -> Operator {
    let distribution = match &kind {
        Kind::Filter(_) | Kind::Extend(_) | Kind::Repeat { .. } => inputs[0].distribution.clone(),
        Kind::Window { window, exchange, .. } => match exchange {
            None => inputs[0].distribution.clone(),
            Some(Exchange::Gather) => Distribution::Single,
            Some(_) => {
                let holders = |key: &Expr| Vec::from_iter(key.as_column());
                Distribution::Hashed(window.partition_by.iter().map(holders).collect())
            }
        },
        Kind::Project(columns) => inputs[0].distribution.through(columns),
        Kind::Aggregate(Grouping { keys, exchange, .. }) => match exchange {
            None => inputs[0].distribution.through(keys),
            Some(Exchange::Gather) => Distribution::Single,
            Some(_) => Distribution::Hashed(keys.iter().map(|key| vec![key.id]).collect()),
        },
        Kind::Limit(_) | Kind::Sort { limit: Some(_), .. } => Distribution::Single,
        _ => Distribution::Any,
    };
    let (input_rows, width) =
        (inputs.iter().map(|input| input.rows).sum(), || cost::width(&output));
    let work = match &kind {
        Kind::Scan(scan) => (scan.table_rows + rows * scan.columns.len() as f64) * cost::STEP / 2.0,
        Kind::Aggregate(grouping) => {
            let merging = grouping.exchange.map_or(0.0, |_| cost::shuffle(rows, width()));
            cost::probe(input_rows, cost::table_bytes(rows, width()))
                + cost::build(rows, width())
                + merging
        }
        Kind::Sort { limit: None, .. }
        | Kind::SortInTask(_)
        | Kind::RepartitionByRange { .. }
        | Kind::Window { .. } => cost::sort(rows, width()),
        Kind::Repartition { .. } | Kind::Coalesce(_) => cost::shuffle(rows, width()),
        _ => rows.max(input_rows) * cost::STEP,
    };
    let cost = work + inputs.iter().map(|input| input.cost).sum::<f64>();
    Operator { kind, inputs, output, distribution, rows, work, cost, twin: None }
}
