//! Removes operators that have no rows to work on, and filters that are constant.

use firesteel_plan::Expr;
use firesteel_plan::logical::{JoinKind, Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{as_boolean, never_true};
use crate::optimizer::properties::{fixed_limit, is_empty};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let empty_if = |holds: bool| holds.then(|| Plan::empty(plan.output()));
    match plan.node() {
        Node::Scan { .. } | Node::Values { .. } | Node::Range { .. } => None,
        // An operator may emit rows without getting any.
        Node::Apply { .. } | Node::Write { .. } => None,
        Node::Filter { condition, input } if as_boolean(condition) == Some(true) => {
            Some(input.clone())
        }
        Node::Filter { condition, input } => empty_if(never_true(condition) || is_empty(input)),
        Node::Limit { rows, input } => {
            fixed_limit(rows).and_then(|(_, count)| empty_if(count == 0 || is_empty(input)))
        }
        Node::Aggregate { keys, input, .. } => empty_if(!keys.is_empty() && is_empty(input)),
        Node::Project { input, .. }
        | Node::Extend { input, .. }
        | Node::Fence { input, .. }
        | Node::Expand { input, .. }
        | Node::Repeat { input, .. }
        | Node::Window { input, .. }
        | Node::Hint { input, .. }
        | Node::Sort { input, .. } => empty_if(is_empty(input)),
        Node::Union { columns, inputs } => inputs.iter().any(is_empty).then(|| {
            let inputs: Vec<_> = inputs.iter().filter(|input| !is_empty(input)).cloned().collect();
            empty_if(inputs.is_empty())
                .unwrap_or_else(|| Plan::new(Node::Union { columns: columns.clone(), inputs }))
        }),
        Node::Join { kind, condition, left, right, .. } => {
            let unmatched = is_empty(left) || is_empty(right) || never_true(condition);
            match kind {
                _ if !unmatched => None,
                JoinKind::Inner | JoinKind::LeftSemi => empty_if(true),
                JoinKind::LeftAnti => Some(left.clone()),
                JoinKind::Mark(mark) => {
                    Some(left.extend(vec![mark.defined_as(Expr::boolean(false))]))
                }
                JoinKind::LeftOuter | JoinKind::Single => Some(left.padded_to(plan.output())),
                JoinKind::RightOuter => Some(right.padded_to(plan.output())),
                JoinKind::FullOuter if is_empty(left) => Some(right.padded_to(plan.output())),
                JoinKind::FullOuter => is_empty(right).then(|| left.padded_to(plan.output())),
            }
        }
    }
}
