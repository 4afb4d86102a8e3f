//! Aggregates one side of a join before the join, where that leaves it far fewer rows to match.

use firesteel_functions::Accumulator;
use firesteel_plan::Expr;
use firesteel_plan::logical::{AggregateCall, JoinKind, NamedExpr, Node, Plan};
use firesteel_types::Result;

use crate::optimizer::executor::{Optimizer, try_transform_up};
use crate::optimizer::expressions::{
    accumulate, can_fail, equality_is_identity, lossless_operand, merger, or_empty_result,
    uses_any, uses_only,
};

/// The early aggregate must shrink its input by this factor.
const MIN_REDUCTION: f64 = 4.0;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    try_transform_up(plan, &mut |plan| {
        let Node::Aggregate { keys, calls, input: join } = plan.node() else { return Ok(None) };
        let Some((side, early)) = early_aggregate(plan, optimizer) else { return Ok(None) };
        let context = optimizer.context;
        let mut results: Vec<_> = keys.iter().map(NamedExpr::passed_through).collect();
        let mut merges = Vec::new();
        for (call, partial) in calls.iter().zip(early.output().iter().rev().take(calls.len()).rev())
        {
            let Some(merger) = merger(&call.accumulator) else { return Ok(None) };
            let merge =
                AggregateCall { span: call.span, ..accumulate(merger, partial.expr(), context) };
            results.push(or_empty_result(call, merge.column(), context)?);
            merges.push(merge);
        }
        let mut inputs: Vec<_> = join.inputs().into_iter().cloned().collect();
        inputs[side] = early;
        Ok(Some(join.with_inputs(inputs).aggregate(keys.clone(), merges).project(results)))
    })
}

/// The position of the join's input to aggregate early, and the aggregate to take its place.
fn early_aggregate(plan: &Plan, optimizer: &Optimizer<'_>) -> Option<(usize, Plan)> {
    let Node::Aggregate { keys, calls, input: join } = plan.node() else { return None };
    let Node::Join { kind, condition, left, right, .. } = join.node() else { return None };
    let rows = |plan: &Plan| optimizer.estimator.rows(plan);
    let padded = *kind == JoinKind::LeftOuter;
    let (position, side) = match kind {
        JoinKind::Inner if rows(left) > rows(right) => (0, left),
        JoinKind::Inner | JoinKind::LeftOuter => (1, right),
        _ => return None,
    };
    let movable = |call: &AggregateCall| {
        // The early aggregate sees rows that the join would drop, and none of its padding.
        let safe = |expr: &Expr| uses_only(expr, side) && !can_fail(expr);
        let skips_padding = call.args.iter().any(|arg| arg.as_column().is_some());
        let fills_result = |arg: &Expr| {
            let source = &lossless_operand(arg).unwrap_or(arg).data_type;
            *source == call.data_type && !source.is_floating()
        };
        let may_overflow =
            call.accumulator == Accumulator::Sum && call.args.iter().any(fills_result);
        call.args.iter().chain(&call.filter).all(safe)
            && (!padded || skips_padding)
            && !may_overflow
    };
    let mut expressions = plan.expressions().into_iter().chain([condition]);
    if !calls.iter().all(movable) || !expressions.all(Expr::is_deterministic) {
        return None;
    }
    let above = || keys.iter().map(|key| &key.expr).chain([condition]);
    let needed = side.output().iter().filter(|c| above().any(|e| uses_any(e, |id| id == c.id)));
    let early_keys: Vec<_> = needed.map(|column| column.passed_through()).collect();
    if early_keys.is_empty() || !early_keys.iter().all(|k| equality_is_identity(&k.expr.data_type))
    {
        return None;
    }
    let partial =
        |call: &AggregateCall| AggregateCall { id: optimizer.context.new_column(), ..call.clone() };
    let early = side.aggregate(early_keys, calls.iter().map(partial).collect());
    // A probe is cheaper than an update of a large table, so the early aggregate must not be much
    // larger than the late one, nor come before a join that drops most rows.
    let pays = rows(&early) * MIN_REDUCTION <= rows(side)
        && rows(&early) <= 2.0 * rows(plan)
        && rows(join) >= 0.8 * rows(side);
    pays.then_some((position, early))
}
