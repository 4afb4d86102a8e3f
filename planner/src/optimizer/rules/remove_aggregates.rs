//! Removes a grouping whose groups have one row each, and a DISTINCT that a join does not need.

use firesteel_functions::{Accumulator, EvalMode};
use firesteel_plan::logical::{AggregateCall, JoinKind, NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::DataType;

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{
    equality_is_identity, exact_scale, guarded, is_lossless, is_null, not,
};
use crate::optimizer::properties::is_unique;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Option<Plan> {
    match plan.node() {
        Node::Aggregate { keys, calls, input } if !keys.is_empty() => {
            let columns: Vec<_> = keys.iter().filter_map(|key| key.expr.as_column()).collect();
            if !is_unique(input, &columns, optimizer.context) {
                return None;
            }
            let results = calls.iter().map(|call| Some(call.defined_as(of_one_row(call)?)));
            ungrouped(plan, results.collect::<Option<_>>()?)
        }
        Node::Join {
            kind: JoinKind::LeftSemi | JoinKind::LeftAnti | JoinKind::Mark(_),
            condition,
            left,
            right,
            ..
        } => {
            let Node::Aggregate { keys, calls, .. } = right.node() else { return None };
            // The join's table absorbs repeats only if the keys alone decide a match.
            let hashed = condition.conjuncts().iter().all(|term| term.as_equality().is_some());
            if !hashed || keys.is_empty() || !calls.is_empty() {
                return None;
            }
            Some(plan.with_inputs([left.clone(), ungrouped(right, vec![])?]))
        }
        _ => None,
    }
}

/// The keys of an aggregate and `results`, for each row of its input.
fn ungrouped(aggregate: &Plan, results: Vec<NamedExpr>) -> Option<Plan> {
    let Node::Aggregate { keys, input, .. } = aggregate.node() else { return None };
    let exact = keys.iter().all(|key| equality_is_identity(&key.expr.data_type));
    exact.then(|| input.project([keys.clone(), results].concat()))
}

fn of_one_row(call: &AggregateCall) -> Option<Expr> {
    let value = match (&call.accumulator, call.args.as_slice()) {
        (Accumulator::Count, args) => {
            let present = args.iter().map(|arg| not(is_null(arg.clone())));
            let counts = Expr::and(call.filter.iter().cloned().chain(present).collect());
            let branches = [counts, Expr::long(1), Expr::long(0)];
            return Some(Expr::new(Op::Case, branches, DataType::Long));
        }
        (Accumulator::Min | Accumulator::Max | Accumulator::AnyValue, [arg]) => arg.clone(),
        (Accumulator::Sum | Accumulator::WrappingSum, [arg])
            if exact_scale(&arg.data_type)? == exact_scale(&call.data_type)?
                && is_lossless(&arg.data_type, &call.data_type) =>
        {
            Expr::new(Op::Cast(EvalMode::Ansi), [arg.clone()], call.data_type.clone())
        }
        _ => return None,
    };
    Some(guarded(call.filter.as_ref(), value))
}
