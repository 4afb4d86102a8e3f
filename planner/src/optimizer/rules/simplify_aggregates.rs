//! Strips from aggregate calls what makes no difference, and computes equal calls once.

use firesteel_functions::Accumulator;
use firesteel_plan::Expr;
use firesteel_plan::logical::{AggregateCall, Attribute, Node, Plan};
use rustc_hash::FxHashMap;

use crate::QueryContext;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{as_boolean, can_fail};
use crate::optimizer::properties::is_unique;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Option<Plan> {
    let Node::Aggregate { keys, calls, input } = plan.node() else { return None };
    let simple: Vec<_> = calls.iter().map(|c| simplify(c, input, optimizer.context)).collect();
    let mut columns: Vec<_> =
        plan.output()[..keys.len()].iter().map(Attribute::passed_through).collect();
    let mut kept = Vec::new();
    let mut first_of = FxHashMap::default();
    for call in &simple {
        let mut first = call;
        if call.args.iter().chain(&call.filter).all(Expr::is_deterministic) {
            let key = (&call.accumulator, &call.args, call.distinct, &call.filter, &call.data_type);
            first = *first_of.entry(key).or_insert(call);
        }
        if first.id == call.id {
            kept.push(call.clone());
        }
        columns.push(call.defined_as(first.column()));
    }
    (kept != *calls).then(|| input.aggregate(keys.clone(), kept).project(columns))
}

fn simplify(call: &AggregateCall, input: &Plan, context: &QueryContext) -> AggregateCall {
    let mut call = call.clone();
    call.filter.take_if(|filter| as_boolean(filter) == Some(true));
    if call.distinct {
        let columns: Vec<_> = call.args.iter().filter_map(Expr::as_column).collect();
        let ignores_repeats =
            matches!(call.accumulator, Accumulator::Min | Accumulator::Max | Accumulator::AnyValue);
        call.distinct = !ignores_repeats && !is_unique(input, &columns, context);
    }
    if call.accumulator == Accumulator::Count && !call.distinct {
        let nullable = |id| input.column(id).is_none_or(|column| column.nullable);
        call.args.retain(|arg| arg.nullable(&nullable) || can_fail(arg));
    }
    call
}
