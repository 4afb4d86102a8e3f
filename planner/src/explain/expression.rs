//! Writes expressions much as SQL does, with columns as `name#id`.

use std::sync::Arc;

use firesteel_functions::{Accumulator, Environment, EvalMode, WindowFunction, cast};
use firesteel_plan::logical::{AggregateCall, NamedExpr, Node, Plan, RowCount, RowLimit, SortKey};
use firesteel_plan::{ColumnId, Expr, FrameEdge, Input, Op, SubqueryKind, Window};
use firesteel_types::settings::TIME_ZONE;
use firesteel_types::{DataType, Settings, Value, with_stack};
use rustc_hash::FxHashMap;

use crate::subqueries::subqueries;
use crate::unresolved::key_position;

/// Longer lists are cut short.
const MOST_ITEMS: usize = 40;

pub fn list<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    joined(items, ", ", text)
}

pub fn joined<T>(
    items: impl IntoIterator<Item = T>,
    separator: &str,
    text: impl FnMut(T) -> String,
) -> String {
    let mut items = items.into_iter();
    let mut texts: Vec<_> = items.by_ref().take(MOST_ITEMS).map(text).collect();
    match items.count() {
        0 => {}
        more => texts.push(format!("... {more} more")),
    }
    texts.join(separator)
}

pub fn row_limit(rows: &RowLimit) -> String {
    let text = |count: RowCount| match count {
        RowCount::Fixed(count) => count.to_string(),
        RowCount::Parameter(index) => format!("?{index}"),
    };
    let count = rows.count.map_or_else(|| "all".to_owned(), text);
    match rows.offset {
        RowCount::Fixed(0) => count,
        offset => format!("{count} offset {}", text(offset)),
    }
}

pub fn range([start, end, step]: [i64; 3], partitions: Option<u32>) -> String {
    let partitions = partitions.map(|count| format!(", partitions={count}"));
    format!("({start}, {end}, step={step}{})", partitions.unwrap_or_default())
}

pub fn sort_key<T>(key: &SortKey<T>, value: String) -> String {
    let direction = if key.descending { "DESC" } else { "ASC" };
    format!("{value} {direction} NULLS {}", if key.nulls_first { "FIRST" } else { "LAST" })
}

fn calls_cipher(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(&part.op, Op::Call(call) if key_position(&call.name).is_some()))
}

pub struct Printer {
    names: FxHashMap<ColumnId, Arc<str>>,
    /// In UTC, so that a plan reads the same everywhere.
    environment: Option<Environment>,
}

impl Printer {
    pub fn without_names() -> Self {
        let in_utc = Settings::default().with(TIME_ZONE, "UTC");
        let environment = in_utc.and_then(|settings| Environment::new(&settings)).ok();
        Self { names: FxHashMap::default(), environment }
    }

    /// Knows the names of the columns of `plan` and of its subqueries.
    pub fn for_plan(plan: &Plan) -> Self {
        let mut printer = Self::without_names();
        let (mut pending, mut constants, mut has_cipher) = (vec![plan.clone()], Vec::new(), false);
        while let Some(plan) = pending.pop() {
            // The name nearest to a column's definition comes last, and stays.
            let names =
                plan.own_columns().iter().map(|column| (column.id, Arc::clone(&column.name)));
            printer.names.extend(names);
            pending.extend(plan.inputs().into_iter().cloned());
            pending.extend(subqueries(&plan));
            has_cipher |= plan.expressions().into_iter().any(calls_cipher);
            if let Node::Project { columns, .. } | Node::Extend { columns, .. } = plan.node() {
                let constant =
                    columns.iter().filter(|column| column.expr.free_columns().is_empty());
                constants.extend(constant.map(|column| column.id));
            }
        }
        if has_cipher {
            // A constant without an alias is named by its value, which may be the key.
            constants.iter().for_each(|id| drop(printer.names.remove(id)));
        }
        printer
    }

    pub fn column(&self, id: ColumnId) -> String {
        format!("{}#{}", self.names.get(&id).map_or("", |name| name), id.0)
    }

    pub fn exprs<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>) -> String {
        list(exprs, |expr| self.expr(expr))
    }

    pub fn rows(&self, rows: &[Vec<Expr>]) -> String {
        list(rows, |row| format!("({})", self.exprs(row)))
    }

    pub fn named(&self, columns: &[NamedExpr]) -> String {
        list(columns, |NamedExpr { id, expr, .. }| match expr.as_column() {
            Some(source) if source == *id => self.column(*id),
            _ => format!("{} AS {}", self.expr(expr), self.column(*id)),
        })
    }

    pub fn sort_keys(&self, keys: &[SortKey<Expr>]) -> String {
        list(keys, |key| sort_key(key, self.expr(&key.value)))
    }

    pub fn calls(&self, calls: &[AggregateCall]) -> String {
        list(calls, |call| {
            let text = self.call(&call.accumulator, call.distinct, &call.args, &call.filter);
            format!("{text} AS {}", self.column(call.id))
        })
    }

    pub fn call(
        &self,
        accumulator: &Accumulator,
        distinct: bool,
        args: &[Expr],
        filter: &Option<Expr>,
    ) -> String {
        let name = match accumulator {
            Accumulator::Count => "count",
            Accumulator::Sum => "sum",
            Accumulator::WrappingSum => "wrapping_sum",
            Accumulator::Min => "min",
            Accumulator::Max => "max",
            Accumulator::AnyValue => "any_value",
            Accumulator::Custom { name, .. } => name,
        };
        let distinct = if distinct { "DISTINCT " } else { "" };
        let args = if args.is_empty() { "*".to_owned() } else { self.exprs(args) };
        let filter = filter.as_ref().map(|filter| format!(" FILTER (WHERE {})", self.expr(filter)));
        format!("{name}({distinct}{args}){}", filter.unwrap_or_default())
    }

    pub fn repeat(&self, times: &Expr, position: ColumnId) -> String {
        format!("{} times AS {}", self.expr(times), self.column(position))
    }

    /// The partition keys, the sort keys and the calls.
    pub fn window(&self, window: &Window<Expr>) -> String {
        let calls = list(&window.calls, |call| {
            let mut text = match &call.function {
                WindowFunction::Accumulate(accumulator) => {
                    self.call(accumulator, false, &call.args, &call.filter)
                }
                other => format!("{other:?}({})", self.exprs(call.args.iter().chain(&call.filter))),
            };
            let [start, end] = call.frame.each_ref().map(|edge| match edge {
                FrameEdge::Key(key) => self.expr(key),
                other => format!("{other:?}"),
            });
            text.extend(call.function.uses_frame().then(|| format!(" FROM {start} TO {end}")));
            format!("{text} AS {}", self.column(call.column.id))
        });
        format!(
            "[{}], [{}], [{calls}]",
            self.exprs(&window.partition_by),
            self.sort_keys(&window.order_by)
        )
    }

    pub fn literal(&self, value: &Value, data_type: &DataType) -> String {
        let text = match &self.environment {
            _ if value.is_null() => return "NULL".to_owned(),
            Some(environment) => cast::to_text(value.datum(), data_type, environment),
            None => format!("{value:?}"),
        };
        match data_type {
            DataType::String | DataType::Binary => format!("'{}'", text.escape_debug()),
            _ => text,
        }
    }

    pub fn expr(&self, expr: &Expr) -> String {
        with_stack(|| self.node(expr))
    }

    fn node(&self, expr: &Expr) -> String {
        let args = &*expr.args;
        let arg = |index: usize| self.expr(&args[index]);
        let infix = |symbol: &str| {
            format!("({})", joined(args, &format!(" {symbol} "), |arg| self.expr(arg)))
        };
        match &expr.op {
            Op::Column(id) => self.column(*id),
            Op::Literal(value) => self.literal(value, &expr.data_type),
            Op::Input(Input::Parameter(index)) => format!("?{index}"),
            Op::Input(Input::Now) => "now()".to_owned(),
            Op::Input(Input::Cutoff) => "cutoff".to_owned(),
            Op::Input(Input::Scalar(buffer)) => format!("subquery{}", buffer.0),
            Op::Input(Input::Operator(id)) => format!("operator{}", id.0),
            Op::Call(call) => {
                let is_operator = args.len() == 2 && !call.name.contains(char::is_alphabetic);
                match (is_operator, call.mode) {
                    (true, EvalMode::Try) => format!("try{}", infix(&call.name)),
                    (true, _) => infix(&call.name),
                    (false, _) => format!("{}({})", call.name, self.exprs(args)),
                }
            }
            Op::Cast(EvalMode::Try) => format!("try_cast({} AS {})", arg(0), expr.data_type),
            Op::Cast(_) => format!("cast({} AS {})", arg(0), expr.data_type),
            Op::Compare(op) => infix(op.symbol()),
            Op::NullSafeEq => infix("<=>"),
            Op::In => format!("({} IN ({}))", arg(0), self.exprs(&args[1..])),
            Op::And => infix("AND"),
            Op::Or => infix("OR"),
            Op::Not => format!("NOT {}", arg(0)),
            Op::IsNull => format!("isnull({})", arg(0)),
            Op::Case => {
                let branches = joined(args.chunks(2), " ", |branch| match branch {
                    [when, then] => format!("WHEN {} THEN {}", self.expr(when), self.expr(then)),
                    otherwise => format!("ELSE {}", self.exprs(otherwise)),
                });
                format!("CASE {branches} END")
            }
            Op::Coalesce => format!("coalesce({})", self.exprs(args)),
            Op::Let(id) => format!("(LET {} = {} IN {})", self.column(*id), arg(0), arg(1)),
            Op::Lambda { first_slot } => format!("x{first_slot}.. -> {}", arg(0)),
            Op::Variable(slot) => format!("x{slot}"),
            Op::Subquery(subquery) => {
                let columns = list(subquery.plan.output(), |column| self.column(column.id));
                match subquery.kind {
                    SubqueryKind::Scalar => format!("subquery[{columns}]"),
                    SubqueryKind::Exists => format!("EXISTS subquery[{columns}]"),
                    SubqueryKind::In => format!("({} IN subquery[{columns}])", self.exprs(args)),
                }
            }
            Op::Lookup(id) => format!("lookup{}[{}]", id.0, arg(0)),
        }
    }
}
