//! What is certain about the rows of a plan. Answers rest on it, so no estimate is used.

use firesteel_plan::logical::{JoinKind, NamedExpr, Node, Plan, RowCount, RowLimit};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::with_stack;

use super::expressions::{lossless_operand, uses};
use crate::QueryContext;

pub fn is_empty(plan: &Plan) -> bool {
    matches!(plan.node(), Node::Values { rows, .. } if rows.is_empty())
}

/// The offset and the count, if both are known.
pub fn fixed_limit(limit: &RowLimit) -> Option<(u64, u64)> {
    match *limit {
        RowLimit { offset: RowCount::Fixed(offset), count: Some(RowCount::Fixed(count)) } => {
            Some((offset, count))
        }
        _ => None,
    }
}

pub fn keeps_first_row(limit: &RowLimit) -> bool {
    matches!(fixed_limit(limit), Some((0, 1..)))
}

pub fn first_rows(plan: &Plan, count: u64) -> Plan {
    let rows = RowLimit { offset: RowCount::Fixed(0), count: Some(RowCount::Fixed(count)) };
    Plan::new(Node::Limit { rows, input: plan.clone() })
}

/// A bound on the number of rows.
pub fn max_rows(plan: &Plan) -> Option<u64> {
    with_stack(|| match plan.node() {
        Node::Values { rows, .. } => Some(rows.len() as u64),
        Node::Aggregate { keys, .. } if keys.is_empty() => Some(1),
        Node::Limit { rows, input } => {
            fixed_limit(rows).map(|(_, count)| count).into_iter().chain(max_rows(input)).min()
        }
        Node::Filter { input, .. }
        | Node::Project { input, .. }
        | Node::Extend { input, .. }
        | Node::Sort { input, .. }
        | Node::Hint { input, .. }
        | Node::Window { input, .. }
        | Node::Aggregate { input, .. } => max_rows(input),
        _ => None,
    })
}

/// The columns of `side` that a join's `condition` equates with a value from elsewhere.
pub fn equated_columns(condition: &Expr, side: &Plan) -> Vec<ColumnId> {
    let equalities = condition.conjuncts().iter().filter_map(Expr::as_equality);
    equalities
        .flat_map(|(a, b)| [(a, b), (b, a)])
        .filter(|(_, other)| !uses(other, side) && other.is_deterministic())
        .filter_map(|(own, _)| lossless_operand(own).unwrap_or(own).as_column())
        .filter(|id| side.column(*id).is_some())
        .collect()
}

/// Whether no row can match two rows of `side`.
pub fn matches_once(condition: &Expr, side: &Plan, context: &QueryContext) -> bool {
    is_unique(side, &equated_columns(condition, side), context)
}

/// Whether no two rows agree in all of `columns`. Those that the plan lacks are ignored.
pub fn is_unique(plan: &Plan, columns: &[ColumnId], context: &QueryContext) -> bool {
    let unique = |plan, columns: &[_]| with_stack(|| is_unique(plan, columns, context));
    let sources = |defined: &[NamedExpr]| -> Vec<ColumnId> {
        let chosen = defined.iter().filter(|column| columns.contains(&column.id));
        chosen.filter_map(|column| column.expr.as_column()).collect()
    };
    match plan.node() {
        Node::Scan { .. } | Node::Range { .. } => {
            table_keys(plan, context).iter().any(|key| columns.contains(key))
        }
        Node::Values { rows, .. } => rows.len() <= 1,
        Node::Limit { rows, .. } if fixed_limit(rows).is_some_and(|(_, count)| count <= 1) => true,
        Node::Filter { input, .. }
        | Node::Sort { input, .. }
        | Node::Hint { input, .. }
        | Node::Limit { input, .. }
        | Node::Extend { input, .. }
        | Node::Window { input, .. } => unique(input, columns),
        Node::Project { columns: defined, input } => unique(input, &sources(defined)),
        Node::Aggregate { keys, input, .. } => {
            keys.iter().all(|key| columns.contains(&key.id)) || unique(input, &sources(keys))
        }
        Node::Join { kind, condition, left, right, lateral: false } => {
            let with_keys = |side| [columns, &equated_columns(condition, side)].concat();
            match kind {
                JoinKind::Inner if unique(right, columns) => unique(left, &with_keys(left)),
                JoinKind::Inner | JoinKind::LeftOuter => {
                    unique(right, &with_keys(right)) && unique(left, columns)
                }
                JoinKind::RightOuter | JoinKind::FullOuter => false,
                _ => unique(left, columns),
            }
        }
        Node::Join { .. }
        | Node::Fence { .. }
        | Node::Expand { .. }
        | Node::Repeat { .. }
        | Node::Union { .. }
        | Node::Apply { .. }
        | Node::Write { .. } => false,
    }
}

/// The columns of a leaf in which no value is NULL or occurs twice.
pub fn table_keys(plan: &Plan, context: &QueryContext) -> Vec<ColumnId> {
    match plan.node() {
        Node::Scan { table, columns, .. } => {
            let statistics = &context.resources.table(*table).statistics().columns;
            let is_key = |at: usize| statistics.get(at).is_some_and(|of| of.guarantees.unique);
            columns.iter().filter(|(at, _)| is_key(*at)).map(|(_, column)| column.id).collect()
        }
        Node::Range { column, .. } => vec![column.id],
        _ => vec![],
    }
}

/// Whether it gives the same rows each time.
pub fn is_repeatable(plan: &Plan) -> bool {
    let mut varies = |part: &Expr| match &part.op {
        Op::Call(call) => !call.deterministic,
        Op::Subquery(subquery) => !is_repeatable(&subquery.plan),
        _ => false,
    };
    !plan.any(&mut |node| {
        matches!(node.node(), Node::Apply { .. })
            || node.expressions().into_iter().any(|expr| expr.any(&mut varies))
    })
}
