//! Follows a join key down to the scans that produce it, which can then drop unmatched rows.

use firesteel_functions::{Accumulator, EvalMode};
use firesteel_plan::logical::{AggregateCall, JoinKind, NamedExpr};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::{DataType, IntRange, Repr, with_stack};

use super::{Join, Kind, Operator, Side};
use crate::optimizer::is_lossless;

/// A column of which only the values among a join table's keys are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub column: ColumnId,
    /// A filter may drop only some rows of an unneeded value, so that a group or a join above it
    /// gives wrong rows. The join drops those, but first they must pass the operators in between:
    /// this is false once one of those could raise an error over them.
    tolerates_wrong_rows: bool,
    joins_passed: u8,
}

/// A filter passes no more joins than this. Else each join of a long chain would send one to its end.
const MOST_JOINS_PASSED: u8 = 32;

impl Trace {
    /// For the key at `index` of the `probe` side, if it is an integer column.
    pub fn start(join: &Join, probe: Side, index: usize) -> Option<Self> {
        let key = &join.keys[index];
        let value = probe.of(&key.sides);
        let column = same_integer(value).filter(|_| !key.null_safe)?;
        let tolerates_wrong_rows = !join.keys.iter().any(|key| may_fail(probe.of(&key.sides)));
        (value.data_type.repr() <= Repr::I64).then_some(Self {
            column,
            tolerates_wrong_rows,
            joins_passed: 0,
        })
    }
}

/// The column whose integer value `expr` has.
fn same_integer(expr: &Expr) -> Option<ColumnId> {
    match (&expr.op, &*expr.args) {
        (Op::Cast(_), [from]) => {
            let (narrow, wide) = (&from.data_type, &expr.data_type);
            let widens = narrow.is_integral() && wide.is_integral() && narrow.repr() <= wide.repr();
            from.as_column().filter(|_| widens)
        }
        _ => expr.as_column(),
    }
}

/// Whether it may fail. Overflow counts: a part of a group can have a larger sum than the whole.
fn may_fail(expr: &Expr) -> bool {
    expr.any(&mut |part| match (&part.op, &*part.args) {
        (Op::Call(call), [sum, ..]) if matches!(&*call.name, "$total" | "$average") => {
            // Below the largest precision, a sum has the ten digits more than its values.
            call.can_fail && !matches!(sum.data_type, DataType::Decimal { precision: ..38, .. })
        }
        (Op::Call(call), _) => call.can_fail,
        (Op::Cast(mode), [from]) => {
            let (from, to) = (&from.data_type, &part.data_type);
            let always_fits = is_lossless(from, to)
                || *to == DataType::String
                || from.is_numeric() && to.is_floating();
            *mode == EvalMode::Ansi && !always_fits
        }
        _ => false,
    })
}

/// Whether it is a sum that some values overflow with fewer than billions of rows in a group.
fn may_overflow(call: &AggregateCall) -> bool {
    let (Accumulator::Sum, [value]) = (&call.accumulator, &call.args[..]) else { return false };
    let Some(values) = value.data_type.range() else { return false };
    let sums = values.checked_mul(IntRange::point(u32::MAX.into()));
    sums.is_none_or(|sums| sums.repr() > call.data_type.repr())
}

impl Operator {
    /// The inputs, by position, and their columns to which a filter on an output column applies.
    pub fn follow(&self, trace: Trace) -> Vec<(usize, Trace)> {
        let tolerant = trace.tolerates_wrong_rows && !self.may_fail();
        let position = || self.output.position(trace.column);
        let defined_by = |columns: &[NamedExpr]| {
            let defined = columns.iter().find(|column| column.id == trace.column);
            Vec::from_iter(defined.and_then(|column| Some((0, same_integer(&column.expr)?))))
        };
        let columns = match &self.kind {
            Kind::Filter(_) | Kind::Sort { limit: None, .. } => vec![(0, trace.column)],
            // Dropping a row would change the row ids of those after it.
            Kind::Project(columns) if !columns.iter().all(|it| it.expr.is_deterministic()) => {
                vec![]
            }
            Kind::Project(columns) => defined_by(columns),
            Kind::Extend(columns) if columns.iter().any(|it| it.id == trace.column) => {
                defined_by(columns)
            }
            Kind::Extend(_) => vec![(0, trace.column)],
            Kind::Aggregate(grouping) if grouping.calls.iter().any(may_overflow) => vec![],
            Kind::Aggregate(grouping) if trace.tolerates_wrong_rows => defined_by(&grouping.keys),
            Kind::Join(_) if trace.joins_passed == MOST_JOINS_PASSED => vec![],
            Kind::Join(join) => follow_join(join, trace.column, tolerant),
            Kind::Expand(projections) => Vec::from_iter(position().and_then(|at| {
                let first = &projections.first()?[at];
                let column = same_integer(first)?;
                projections.iter().all(|row| row[at] == *first).then_some((0, column))
            })),
            Kind::Union(inputs) => position().map_or_else(Vec::new, |at| {
                let inputs = inputs.iter().enumerate();
                inputs.filter_map(|(input, row)| Some((input, row[at].as_column()?))).collect()
            }),
            _ => vec![],
        };
        let joins_passed = trace.joins_passed + u8::from(matches!(self.kind, Kind::Join(_)));
        let below = |column| Trace { column, tolerates_wrong_rows: tolerant, joins_passed };
        columns.into_iter().map(|(input, column)| (input, below(column))).collect()
    }

    /// The work that shrinks with a filter on an output column; `None` if it reaches no scan.
    pub fn filterable_work(&self, trace: Trace) -> Option<f64> {
        if matches!(self.kind, Kind::Scan(_)) {
            return Some(self.work);
        }
        let mut routes = self.follow(trace);
        routes.dedup_by_key(|(input, _)| *input);
        let below = routes
            .into_iter()
            .filter_map(|(input, trace)| with_stack(|| self.inputs[input].filterable_work(trace)));
        below.reduce(|a, b| a + b).map(|below| below + self.work)
    }

    fn may_fail(&self) -> bool {
        match &self.kind {
            Kind::Filter(condition) => may_fail(condition),
            Kind::Project(columns) | Kind::Extend(columns) => {
                columns.iter().any(|column| may_fail(&column.expr))
            }
            Kind::Expand(projections) => projections.iter().flatten().any(may_fail),
            Kind::Sort { keys, .. } => keys.iter().any(|key| may_fail(&key.value)),
            Kind::Join(join) => {
                let keys = join.keys.iter().flat_map(|key| &key.sides);
                join.kind == JoinKind::Single || keys.chain(&join.residual).any(may_fail)
            }
            Kind::Aggregate(grouping) => {
                let calls = grouping.calls.iter();
                let args = calls.flat_map(|call| call.args.iter().chain(&call.filter));
                grouping.keys.iter().map(|key| &key.expr).chain(args).any(may_fail)
            }
            _ => false,
        }
    }
}

fn follow_join(join: &Join, column: ColumnId, tolerant: bool) -> Vec<(usize, ColumnId)> {
    let Some(side) = Side::BOTH.into_iter().find(|side| join.carried(*side).contains(&column))
    else {
        return vec![];
    };
    let other = side.other();
    if other.keeps_unmatched(&join.kind) {
        return vec![];
    }
    let mut columns = vec![(side as usize, column)];
    if tolerant || !side.keeps_unmatched(&join.kind) {
        let equal =
            join.keys.iter().filter(|key| same_integer(side.of(&key.sides)) == Some(column));
        let partners = equal.filter_map(|key| same_integer(other.of(&key.sides)));
        columns.extend(partners.map(|partner| (other as usize, partner)));
    }
    columns
}
