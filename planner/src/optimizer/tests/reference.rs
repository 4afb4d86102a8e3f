//! Runs a logical plan by its definition: nested loops, and each subquery again for each row.

use std::cmp::Ordering;

use firesteel_functions::{Accumulator, Environment};
use firesteel_plan::logical::{AggregateCall, JoinKind, Node, Plan, RowCount, SortKey};
use firesteel_plan::{ColumnId, Expr, Op, Subquery, SubqueryKind};
use firesteel_types::{Error, Result, Value, compare_floats};

use crate::evaluate;

pub type Row = Vec<Value>;
/// The values of the columns that are visible.
type Bindings = Vec<(ColumnId, Value)>;

pub struct Reference<'a> {
    pub environment: &'a Environment,
    pub tables: &'a dyn Fn(&str) -> Vec<Row>,
}

/// NULL comes first.
pub fn order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Float(a), Value::Float(b)) => compare_floats(*a, *b),
        _ => b.is_null().cmp(&a.is_null()),
    }
}

fn with_row(outer: &Bindings, plan: &Plan, row: &Row) -> Bindings {
    let own = plan.output().iter().map(|column| column.id).zip(row.iter().cloned());
    own.chain(outer.iter().cloned()).collect()
}

impl Reference<'_> {
    pub fn rows(&self, plan: &Plan, outer: &Bindings) -> Result<Vec<Row>> {
        let mut result = Vec::new();
        match plan.node() {
            Node::Scan { name, columns, .. } => {
                let pick = |row: Row| columns.iter().map(|(at, _)| row[*at].clone()).collect();
                result.extend((self.tables)(name).into_iter().map(pick));
            }
            Node::Values { rows, .. } => {
                return rows.iter().map(|row| self.values(row, outer)).collect();
            }
            Node::Range { .. } => return Err(Error::not_implemented("range()")),
            Node::Filter { condition, input } => {
                for (row, scope) in self.scopes(input, outer)? {
                    result.extend(self.holds(condition, &scope)?.then_some(row));
                }
            }
            Node::Project { input, .. } => {
                for (_, scope) in self.scopes(input, outer)? {
                    result.push(self.values(plan.expressions(), &scope)?);
                }
            }
            Node::Extend { input, .. } | Node::Fence { input, .. } => {
                for (mut row, scope) in self.scopes(input, outer)? {
                    row.extend(self.values(plan.expressions(), &scope)?);
                    result.push(row);
                }
            }
            Node::Expand { projections, input, .. } => {
                for (_, scope) in self.scopes(input, outer)? {
                    for projection in projections {
                        result.push(self.values(projection, &scope)?);
                    }
                }
            }
            Node::Join { kind, condition, left, right, .. } => {
                return self.join(kind, condition, left, right, outer);
            }
            Node::Aggregate { keys, calls, input } => {
                let mut groups: Vec<(Row, Vec<Bindings>)> = Vec::new();
                groups.extend(keys.is_empty().then(Default::default));
                for (_, scope) in self.scopes(input, outer)? {
                    let key = self.values(keys.iter().map(|key| &key.expr), &scope)?;
                    match groups.iter_mut().find(|(known, _)| *known == key) {
                        Some((_, members)) => members.push(scope),
                        None => groups.push((key, vec![scope])),
                    }
                }
                for (mut row, members) in groups {
                    for call in calls {
                        row.push(self.accumulate(call, &members)?);
                    }
                    result.push(row);
                }
            }
            Node::Repeat { times, input, .. } => {
                for (row, scope) in self.scopes(input, outer)? {
                    let copies = 0..self.values([times], &scope)?[0].datum().as_i128();
                    result.extend(copies.map(|at| [&row[..], &[Value::Int(at)]].concat()));
                }
            }
            Node::Window { .. } => return Err(Error::not_implemented("A window")),
            Node::Apply { .. } | Node::Write { .. } => {
                return Err(Error::not_implemented("A batch operator"));
            }
            Node::Hint { input, .. } => return self.rows(input, outer),
            Node::Sort { keys, input, .. } => return self.sort(keys, input, outer),
            Node::Limit { rows, input } => {
                let number = |count| if let RowCount::Fixed(n) = count { n as usize } else { 0 };
                let rest = self.rows(input, outer)?.into_iter().skip(number(rows.offset));
                result.extend(rest.take(rows.count.map_or(usize::MAX, number)));
            }
            Node::Union { inputs, .. } => {
                for input in inputs {
                    result.extend(self.rows(input, outer)?);
                }
            }
        }
        Ok(result)
    }

    fn scopes(&self, plan: &Plan, outer: &Bindings) -> Result<Vec<(Row, Bindings)>> {
        let rows = self.rows(plan, outer)?.into_iter();
        Ok(rows.map(|row| (row.clone(), with_row(outer, plan, &row))).collect())
    }

    fn join(
        &self,
        kind: &JoinKind,
        condition: &Expr,
        left: &Plan,
        right: &Plan,
        outer: &Bindings,
    ) -> Result<Vec<Row>> {
        let nulls = |side: &Plan| vec![Value::Null; side.output().len()];
        let lateral = right.free_columns().iter().any(|id| left.column(*id).is_some());
        let mut candidates = if lateral { vec![] } else { self.rows(right, outer)? };
        let (mut result, mut matched) = (Vec::new(), Vec::new());
        for (row, scope) in self.scopes(left, outer)? {
            if lateral {
                candidates = self.rows(right, &scope)?;
            }
            let mut pairs = Vec::new();
            for (at, other) in candidates.iter().enumerate() {
                if self.holds(condition, &with_row(&scope, right, other))? {
                    pairs.push([&row[..], other].concat());
                    matched.push(at);
                }
            }
            match (kind, pairs.len()) {
                (JoinKind::Single, 2..) => return Err(too_many_rows()),
                (JoinKind::LeftSemi, 1..) | (JoinKind::LeftAnti, 0) => result.push(row),
                (JoinKind::LeftSemi | JoinKind::LeftAnti, _) => {}
                (JoinKind::Mark(_), found) => {
                    result.push([row, vec![Value::new(found > 0)]].concat())
                }
                (JoinKind::LeftOuter | JoinKind::FullOuter | JoinKind::Single, 0) => {
                    result.push([row, nulls(right)].concat());
                }
                _ => result.extend(pairs),
            }
        }
        if matches!(kind, JoinKind::RightOuter | JoinKind::FullOuter) {
            let lonely = candidates.into_iter().enumerate().filter(|(at, _)| !matched.contains(at));
            result.extend(lonely.map(|(_, row)| [nulls(left), row].concat()));
        }
        Ok(result)
    }

    fn accumulate(&self, call: &AggregateCall, group: &[Bindings]) -> Result<Value> {
        let mut rows = Vec::new();
        for scope in group {
            if call.filter.as_ref().map_or(Ok(true), |filter| self.holds(filter, scope))? {
                let args = self.values(&call.args, scope)?;
                if !(args.contains(&Value::Null) || call.distinct && rows.contains(&args)) {
                    rows.push(args);
                }
            }
        }
        let mut values = rows.iter().filter_map(|args| args.first().cloned());
        let result = match call.accumulator {
            Accumulator::Count => Some(Value::Int(rows.len() as i128)),
            Accumulator::Sum | Accumulator::WrappingSum => {
                values.reduce(|a, b| Value::Int(a.datum().as_i128() + b.datum().as_i128()))
            }
            Accumulator::Min => values.min_by(order),
            Accumulator::Max => values.max_by(order),
            Accumulator::AnyValue => values.next(),
            Accumulator::Custom { .. } => return Err(Error::not_implemented(&call.name)),
        };
        Ok(result.unwrap_or(Value::Null))
    }

    /// Only ascending, with NULL first.
    fn sort(&self, keys: &[SortKey<Expr>], input: &Plan, outer: &Bindings) -> Result<Vec<Row>> {
        let mut keyed = Vec::new();
        for (row, scope) in self.scopes(input, outer)? {
            keyed.push((self.values(keys.iter().map(|key| &key.value), &scope)?, row));
        }
        keyed.sort_by(|a, b| order_rows(&a.0, &b.0));
        Ok(keyed.into_iter().map(|(_, row)| row).collect())
    }

    fn holds(&self, test: &Expr, scope: &Bindings) -> Result<bool> {
        Ok(self.value(test, scope)?.datum().as_bool())
    }

    fn values<'e>(
        &self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        scope: &Bindings,
    ) -> Result<Row> {
        exprs.into_iter().map(|expr| self.value(expr, scope)).collect()
    }

    fn value(&self, expr: &Expr, scope: &Bindings) -> Result<Value> {
        match &expr.op {
            Op::Column(id) => {
                let found = scope.iter().find(|(known, _)| known == id);
                found
                    .map(|(_, value)| value.clone())
                    .ok_or_else(|| Error::internal("no such column"))
            }
            Op::Let(id) => {
                let held = vec![(*id, self.value(&expr.args[0], scope)?)];
                self.value(&expr.args[1], &[held, scope.clone()].concat())
            }
            Op::Subquery(subquery) => {
                self.subquery(subquery, &self.values(&*expr.args, scope)?, scope)
            }
            _ => {
                let values = self.values(&*expr.args, scope)?.into_iter().zip(&*expr.args);
                let args = values.map(|(value, arg)| Expr::literal(value, arg.data_type.clone()));
                evaluate::constant(&expr.with_args(args.collect::<Vec<_>>()), self.environment)
            }
        }
    }

    fn subquery(&self, subquery: &Subquery, args: &Row, scope: &Bindings) -> Result<Value> {
        let rows = self.rows(&subquery.plan, scope)?;
        let may_equal =
            |row: &Row| row.iter().zip(args).all(|(a, b)| a == b || a.is_null() || b.is_null());
        Ok(match (subquery.kind, rows.as_slice()) {
            (SubqueryKind::Scalar, []) => Value::Null,
            (SubqueryKind::Scalar, [row]) => row[0].clone(),
            (SubqueryKind::Scalar, _) => return Err(too_many_rows()),
            (SubqueryKind::Exists, _) => Value::new(!rows.is_empty()),
            (SubqueryKind::In, _) if rows.contains(args) && !args.contains(&Value::Null) => {
                Value::new(true)
            }
            (SubqueryKind::In, _) if rows.iter().any(may_equal) => Value::Null,
            (SubqueryKind::In, _) => Value::new(false),
        })
    }
}

pub fn order_rows(a: &Row, b: &Row) -> Ordering {
    a.iter().zip(b).map(|(a, b)| order(a, b)).fold(Ordering::Equal, Ordering::then)
}

fn too_many_rows() -> Error {
    Error::new("SCALAR_SUBQUERY_TOO_MANY_ROWS", "The subquery has several rows.")
}
