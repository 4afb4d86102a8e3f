//! Puts each group of adjacent joins into the order that is estimated to be cheapest.

mod graph;
mod search;

use firesteel_plan::Expr;
use firesteel_plan::logical::{Node, Plan};
use firesteel_types::{Result, with_stack};

use self::graph::{JoinGraph, Region};
use super::executor::Optimizer;
use super::expressions::ColumnSet;

/// In a query with more joins than this, the search for each order is less thorough.
const MANY_JOINS: usize = 128;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    let mut carried: ColumnSet = plan.output().iter().map(|column| column.id).collect();
    let mut joins = 0;
    plan.any(&mut |node| {
        match node.node() {
            Node::Join { .. } => joins += 1,
            Node::Filter { .. } => {}
            _ => carried.extend(node.expressions().into_iter().flat_map(Expr::free_columns)),
        }
        false
    });
    Ok(Ordering { optimizer, carried, is_hurried: joins > MANY_JOINS }.reorder(plan))
}

struct Ordering<'a> {
    optimizer: &'a Optimizer<'a>,
    /// The columns that are needed above the joins, and so widen their tables.
    carried: ColumnSet,
    is_hurried: bool,
}

impl Ordering<'_> {
    fn reorder(&self, plan: &Plan) -> Option<Plan> {
        let mut below = |input: &Plan| with_stack(|| self.reorder(input));
        let Some(mut region) = Region::at(plan) else { return plan.map_inputs(&mut below) };
        for member in &mut region.members {
            if let Some(new) = below(&member.plan) {
                member.plan = new;
            }
        }
        let graph = JoinGraph::new(region, &self.carried, &self.optimizer.estimator);
        Some(search::best_plan(&graph, self.is_hurried).select(plan.output()))
    }
}
