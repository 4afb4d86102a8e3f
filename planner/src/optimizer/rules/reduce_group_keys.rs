//! Carries a grouping key along as a value if the other keys decide it, so that it is neither
//! hashed nor compared.

use firesteel_functions::Accumulator;
use firesteel_plan::ColumnId;
use firesteel_plan::logical::{AggregateCall, JoinKind, NamedExpr, Node, Plan};
use firesteel_types::{Result, with_stack};

use crate::QueryContext;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{
    ColumnSet, Substitution, accumulate, equality_is_identity, substitute,
};
use crate::optimizer::properties::table_keys;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(plan.transform_up(&mut |plan| reduce(plan, optimizer.context)))
}

fn reduce(plan: &Plan, context: &QueryContext) -> Option<Plan> {
    let Node::Aggregate { keys, calls, input } = plan.node() else { return None };
    if keys.len() < 2 {
        return None;
    }
    let mut dependencies = Vec::new();
    collect(input, context, &mut dependencies);
    if dependencies.iter().all(|(_, dependents)| dependents.len() < 2) {
        return None;
    }
    let (mut kept, mut calls) = (keys.clone(), calls.clone());
    let mut carried = Substitution::default();
    // Of keys that decide each other, the narrow one stays.
    let mut candidates: Vec<_> = keys.iter().rev().collect();
    candidates.sort_by_key(|key| std::cmp::Reverse(key.expr.data_type.repr()));
    for key in candidates {
        let others = kept.iter().filter(|other| other.id != key.id);
        let decided = closure(others.filter_map(|k| k.expr.as_column()).collect(), &dependencies);
        if key.expr.as_column().is_some_and(|column| decided.contains(&column))
            && equality_is_identity(&key.expr.data_type)
        {
            kept.retain(|other| other.id != key.id);
            let call = accumulate(Accumulator::AnyValue, key.expr.clone(), context);
            carried.insert(key.id, call.column());
            calls.push(AggregateCall { name: key.name.clone(), ..call });
        }
    }
    let output = plan.output().iter();
    let columns = output.map(|column| column.defined_as(substitute(&column.expr(), &carried)));
    (!carried.is_empty()).then(|| input.aggregate(kept, calls).project(columns.collect()))
}

/// Rows that agree in the first column agree in the others.
type Dependency = (ColumnId, Vec<ColumnId>);

fn closure(mut decided: ColumnSet, dependencies: &[Dependency]) -> ColumnSet {
    let mut pending: Vec<_> = decided.iter().copied().collect();
    while let Some(column) = pending.pop() {
        for (_, dependents) in dependencies.iter().filter(|(source, _)| *source == column) {
            pending.extend(dependents.iter().filter(|id| decided.insert(**id)));
        }
    }
    decided
}

/// All of these survive an outer join's padding, which makes their columns NULL together.
fn collect(plan: &Plan, context: &QueryContext, found: &mut Vec<Dependency>) {
    let mut equate = |a, b| found.extend([(a, vec![b]), (b, vec![a])]);
    match plan.node() {
        Node::Join { kind: JoinKind::Inner, condition, .. } => {
            let equalities = condition.conjuncts().iter().filter(|term| {
                term.args.first().is_some_and(|arg| equality_is_identity(&arg.data_type))
            });
            equalities.filter_map(|term| term.as_equal_columns()).for_each(|(a, b)| equate(a, b));
        }
        Node::Project { columns, .. } | Node::Aggregate { keys: columns, .. } => {
            for NamedExpr { id, expr, .. } in columns {
                if let Some(source) = expr.as_column().filter(|source| source != id)
                    && equality_is_identity(&expr.data_type)
                {
                    equate(*id, source);
                }
            }
        }
        Node::Union { .. } | Node::Expand { .. } | Node::Fence { .. } => return,
        _ => {
            let all = || plan.output().iter().map(|column| column.id).collect();
            found.extend(table_keys(plan, context).into_iter().map(|key| (key, all())));
        }
    }
    with_stack(|| plan.inputs().into_iter().for_each(|input| collect(input, context, found)));
}
