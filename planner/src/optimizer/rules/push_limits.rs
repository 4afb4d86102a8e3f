//! Moves a limit below a projection, and copies it into unions and the left side of outer joins.

use firesteel_plan::Expr;
use firesteel_plan::logical::{JoinKind, Node, Plan};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::properties::{first_rows, fixed_limit, max_rows};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Limit { rows, input } = plan.node() else { return None };
    let limited = |source: &Plan| {
        let (offset, count) = fixed_limit(rows)?;
        let needed = offset.checked_add(count)?;
        max_rows(source).is_none_or(|most| most > needed).then(|| first_rows(source, needed))
    };
    let new_input = match input.node() {
        Node::Project { input: source, .. }
        | Node::Extend { input: source, .. }
        | Node::Fence { input: source, .. } => {
            if repeats_rows(source) {
                return None;
            }
            let deterministic = input.expressions().into_iter().all(Expr::is_deterministic);
            return deterministic.then(|| input.with_inputs([plan.with_inputs([source.clone()])]));
        }
        Node::Union { .. } => input.map_inputs(&mut |branch| limited(branch))?,
        Node::Join { kind: JoinKind::LeftOuter | JoinKind::Mark(_), left, right, .. } => {
            input.with_inputs([limited(left)?, right.clone()])
        }
        _ => return None,
    };
    Some(plan.with_inputs([new_input]))
}

/// Below a generator's projection, each row holds the whole collection, which a limit would copy.
fn repeats_rows(mut plan: &Plan) -> bool {
    while let Node::Filter { input, .. }
    | Node::Project { input, .. }
    | Node::Extend { input, .. } = plan.node()
    {
        plan = input;
    }
    matches!(plan.node(), Node::Repeat { .. })
}
