//! Drops the padding of an outer join where a condition above rejects the padded rows, and the
//! check of a single join that cannot find two matches.

use firesteel_plan::Expr;
use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_types::with_stack;

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::rejects_nulls;
use crate::optimizer::properties::matches_once;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Option<Plan> {
    match plan.node() {
        Node::Join { kind: JoinKind::Single, condition, left, right, .. }
            if matches_once(condition, right, optimizer.context) =>
        {
            Some(left.join(JoinKind::LeftOuter, right, vec![condition.clone()]))
        }
        Node::Filter { condition, .. }
        | Node::Join { kind: JoinKind::Inner | JoinKind::LeftSemi, condition, .. } => {
            plan.map_inputs(&mut |input| strengthen(input, condition))
        }
        Node::Join { kind: JoinKind::RightOuter | JoinKind::FullOuter, .. } => None,
        Node::Join { condition, left, right, .. } => {
            Some(plan.with_inputs([left.clone(), strengthen(right, condition)?]))
        }
        _ => None,
    }
}

/// Simplifies an outer join in `plan`, of whose rows only those that pass `test` matter.
fn strengthen(plan: &Plan, test: &Expr) -> Option<Plan> {
    if !plan.output().iter().any(|column| column.nullable) {
        return None;
    }
    let (kind, condition, left, right) = match plan.node() {
        Node::Filter { .. } | Node::Join { kind: JoinKind::Inner, .. } => {
            return plan.map_inputs(&mut |input| strengthen(input, test));
        }
        Node::Join { kind, condition, left, right, .. } => (kind, condition, left, right),
        _ => return None,
    };
    let rejects = |side: &Plan| rejects_nulls(test, &|id| side.column(id).is_some());
    let kind = match kind {
        JoinKind::LeftOuter if rejects(right) => JoinKind::Inner,
        JoinKind::FullOuter if rejects(left) => JoinKind::LeftOuter,
        JoinKind::FullOuter if rejects(right) => JoinKind::RightOuter,
        JoinKind::FullOuter | JoinKind::RightOuter => return None,
        _ => {
            return Some(plan.with_inputs([with_stack(|| strengthen(left, test))?, right.clone()]));
        }
    };
    Some(left.join(kind, right, vec![condition.clone()]))
}
