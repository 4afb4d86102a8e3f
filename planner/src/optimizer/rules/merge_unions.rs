//! Flattens nested unions, and removes one that has a single input.

use firesteel_plan::logical::{Node, Plan};

use crate::optimizer::executor::Optimizer;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Union { columns, inputs } = plan.node() else { return None };
    if let [only] = inputs.as_slice() {
        let pairs = columns.iter().zip(only.output());
        return Some(only.project(pairs.map(|(to, from)| to.defined_as(from.expr())).collect()));
    }
    if !inputs.iter().any(|input| matches!(input.node(), Node::Union { .. })) {
        return None;
    }
    let mut flat = Vec::new();
    let mut pending: Vec<&Plan> = inputs.iter().rev().collect();
    while let Some(input) = pending.pop() {
        match input.node() {
            Node::Union { inputs, .. } => pending.extend(inputs.iter().rev()),
            _ => flat.push(input.clone()),
        }
    }
    Some(Plan::new(Node::Union { columns: columns.clone(), inputs: flat }))
}
