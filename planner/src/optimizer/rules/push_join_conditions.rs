//! Turns the terms of a join condition that use one side only into filters on that side.

use firesteel_plan::logical::{JoinKind, Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{terms_of, uses_only};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Join { kind, condition, left, right, .. } = plan.node() else { return None };
    if matches!(kind, JoinKind::RightOuter | JoinKind::FullOuter) {
        return None;
    }
    let drops_left_rows = matches!(kind, JoinKind::Inner | JoinKind::LeftSemi);
    let (mut on_left, mut on_right, mut kept) = (Vec::new(), Vec::new(), Vec::new());
    for term in terms_of(condition) {
        if !term.is_deterministic() {
            kept.push(term);
        } else if drops_left_rows && uses_only(&term, left) {
            on_left.push(term);
        } else if uses_only(&term, right) {
            on_right.push(term);
        } else {
            kept.push(term);
        }
    }
    (!on_left.is_empty() || !on_right.is_empty())
        .then(|| left.filter(on_left).join(kind.clone(), &right.filter(on_right), kept))
}
