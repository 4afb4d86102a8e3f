//! Merges a projection into the projection or aggregate above it, where nothing is computed twice.

use firesteel_plan::logical::{NamedExpr, Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{
    ColumnSet, definitions, is_cheap, repeats_in_lambda, substitute_in,
};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    match plan.node() {
        Node::Project { columns, input } if changes_nothing(columns, input) => Some(input.clone()),
        Node::Project { input, .. } | Node::Aggregate { input, .. } => merge(plan, input),
        _ => None,
    }
}

fn changes_nothing(columns: &[NamedExpr], input: &Plan) -> bool {
    columns.len() == input.output().len()
        && columns.iter().zip(input.output()).all(|(column, source)| {
            column.is_passed_through() && column.id == source.id && column.name == source.name
        })
}

fn merge(upper: &Plan, lower: &Plan) -> Option<Plan> {
    let Node::Project { columns, input } = lower.node() else { return None };
    if !columns.iter().all(|column| column.expr.is_deterministic()) {
        return None;
    }
    let defined = definitions(columns);
    let (mut used, mut repeats_work) = (ColumnSet::default(), false);
    for expr in upper.expressions() {
        repeats_work |= repeats_in_lambda(expr, &defined);
        expr.for_each_column(&mut |id| {
            repeats_work |= defined.get(&id).is_some_and(|of| !is_cheap(of) && !used.insert(id));
        });
    }
    (!repeats_work).then(|| substitute_in(upper, &defined).with_inputs([input.clone()]))
}
