//! Flattens nested unions, and removes one that has a single input.

use firesteel_plan::logical::{Node, Plan};

use crate::optimizer::executor::Optimizer;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Union { columns, inputs } = plan.node() else { return None };
    if let [only] = inputs.as_slice() {
        let pairs = columns.iter().zip(only.output());
        return Some(only.project(pairs.map(|(to, from)| to.defined_as(from.expr())).collect()));
    }
    inputs.iter().find_map(nested_union)?;
    let mut flat = Vec::new();
    let mut pending: Vec<&Plan> = inputs.iter().rev().collect();
    while let Some(input) = pending.pop() {
        match nested_union(input) {
            Some(inputs) => pending.extend(inputs.iter().rev()),
            None => flat.push(input.clone()),
        }
    }
    Some(Plan::new(Node::Union { columns: columns.clone(), inputs: flat }))
}

/// The inputs of `branch`, if it is a union under projections that keep each column in its place.
pub fn nested_union(mut branch: &Plan) -> Option<&[Plan]> {
    loop {
        branch = match branch.node() {
            Node::Union { inputs, .. } => return Some(inputs),
            Node::Project { columns, input } => {
                let sources = columns.iter().map(|column| column.expr.as_column());
                sources.eq(input.output().iter().map(|column| Some(column.id))).then_some(input)?
            }
            _ => return None,
        };
    }
}
