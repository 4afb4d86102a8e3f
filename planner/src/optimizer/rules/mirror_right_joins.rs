//! Turns right outer joins into left ones, which the other rules know.

use firesteel_plan::logical::{JoinKind, Node, Plan};

use crate::optimizer::executor::Optimizer;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Join { kind: JoinKind::RightOuter, condition, left, right, .. } = plan.node() else {
        return None;
    };
    Some(right.join(JoinKind::LeftOuter, left, vec![condition.clone()]).select(plan.output()))
}
