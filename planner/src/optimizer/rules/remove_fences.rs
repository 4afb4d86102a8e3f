//! Takes the fences out again, once the rules are done.

use firesteel_plan::logical::{Node, Plan};
use firesteel_types::Result;

use crate::optimizer::executor::Optimizer;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(plan.transform_up(&mut |plan| match plan.node() {
        Node::Fence { input, .. } => Some(input.clone()),
        _ => None,
    }))
}
