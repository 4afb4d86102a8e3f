//! Puts each group of adjacent joins into the order that is estimated to be cheapest.

mod graph;
mod search;

use firesteel_plan::logical::{Node, Plan};
use firesteel_types::{Result, with_stack};

use self::graph::{JoinGraph, Region};
use super::executor::Optimizer;
use super::expressions::ColumnSet;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    let mut carried: ColumnSet = plan.output().iter().map(|column| column.id).collect();
    plan.any(&mut |node| {
        if !matches!(node.node(), Node::Filter { .. } | Node::Join { .. }) {
            carried.extend(node.expressions().into_iter().flat_map(|expr| expr.free_columns()));
        }
        false
    });
    Ok(reorder(plan, &carried, optimizer))
}

/// `carried` has the columns that are needed above the joins, and so widen their tables.
fn reorder(plan: &Plan, carried: &ColumnSet, optimizer: &Optimizer<'_>) -> Option<Plan> {
    let mut below = |input: &Plan| with_stack(|| reorder(input, carried, optimizer));
    let Some(mut region) = Region::at(plan) else { return plan.map_inputs(&mut below) };
    for member in &mut region.members {
        if let Some(new) = below(&member.plan) {
            member.plan = new;
        }
    }
    let graph = JoinGraph::new(region, carried, &optimizer.estimator);
    Some(search::best_plan(&graph).select(plan.output()))
}
