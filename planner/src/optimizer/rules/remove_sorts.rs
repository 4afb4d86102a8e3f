//! Removes sorts whose order nothing observes, and sort keys that decide nothing.

use firesteel_functions::Accumulator;
use firesteel_plan::Expr;
use firesteel_plan::logical::{AggregateCall, Node, Plan};
use rustc_hash::FxHashSet;

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::is_constant;
use crate::optimizer::properties::max_rows;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    match plan.node() {
        &Node::Sort { ref keys, is_global, ref input } => {
            let mut seen = FxHashSet::default();
            let deciding = keys.iter().filter(|key| {
                !is_constant(&key.value)
                    && (seen.insert(&key.value) || !key.value.is_deterministic())
            });
            let deciding: Vec<_> = deciding.cloned().collect();
            if deciding.is_empty() || max_rows(input).is_some_and(|most| most <= 1) {
                Some(input.clone())
            } else if deciding.len() < keys.len() {
                Some(Plan::new(Node::Sort { keys: deciding, is_global, input: input.clone() }))
            } else if is_global {
                plan.map_inputs(&mut unsorted)
            } else {
                // A write sorts by its partition columns, and must keep the order within each.
                None
            }
        }
        Node::Aggregate { calls, .. } if calls.iter().any(observes_order) => None,
        Node::Aggregate { .. } | Node::Join { .. } => plan.map_inputs(&mut unsorted),
        _ => None,
    }
}

fn observes_order(call: &AggregateCall) -> bool {
    matches!(call.accumulator, Accumulator::AnyValue | Accumulator::Custom { .. })
}

fn unsorted(plan: &Plan) -> Option<Plan> {
    match plan.node() {
        Node::Sort { input, .. } => Some(input.clone()),
        Node::Filter { .. } | Node::Project { .. } | Node::Extend { .. } => {
            let new = plan.map_inputs(&mut unsorted)?;
            plan.expressions().into_iter().all(Expr::is_deterministic).then_some(new)
        }
        _ => None,
    }
}
