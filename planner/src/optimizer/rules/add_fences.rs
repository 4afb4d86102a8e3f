//! Cuts a very deep plan into short pieces, each of which the rules rewrite by itself.
//!
//! A rule may look at all that is below a node, and a filter may travel to the bottom and grow on its
//! way. If each of a loop's `n` steps does so, the work is `n²` or `n³`. A fence ends such walks.

use firesteel_plan::Expr;
use firesteel_plan::logical::{JoinKind, NamedExpr, Node, Plan};
use firesteel_types::{Result, with_stack};
use rustc_hash::FxHashMap;

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::terms_of;

/// A plan of up to this depth gets no fence. Queries that people write are far from it.
const MOST_UNFENCED_DEPTH: usize = 128;
const DEPTH_OF_A_PIECE: usize = 32;
/// The total size of the terms that may pass one fence, so that a few filters on top of a long chain
/// still reach its scans.
const ALLOWANCE: usize = 64;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok((depth(plan) > MOST_UNFENCED_DEPTH).then(|| fenced(plan).plan))
}

fn depth(plan: &Plan) -> usize {
    let below = plan.inputs().into_iter().map(|input| with_stack(|| depth(input))).max();
    below.unwrap_or(0) + usize::from(adds_depth(plan))
}

/// Projections that compute nothing cost the rules little, and nested unions become one.
fn adds_depth(plan: &Plan) -> bool {
    match plan.node() {
        Node::Project { columns, .. } => !columns.iter().all(NamedExpr::is_passed_through),
        Node::Union { .. } => false,
        _ => true,
    }
}

struct Piece {
    plan: Plan,
    /// Down to the next fences.
    depth: usize,
    /// Whether it ends in a cross join, whose condition may be in a filter above.
    awaits_condition: bool,
}

fn fenced(plan: &Plan) -> Piece {
    let plan = &with_terms_in_joins(plan).unwrap_or_else(|| plan.clone());
    let (mut inputs, mut depth, mut awaits_condition) = (Vec::new(), 0, false);
    for input in plan.inputs() {
        let piece = with_stack(|| fenced(input));
        // A filter stays with the node below it, which may have a use for it.
        let is_full = piece.depth >= DEPTH_OF_A_PIECE
            && !piece.awaits_condition
            && (is_filter(input) || !is_filter(plan));
        if is_full && adds_depth(input) {
            inputs.push(Plan::new(Node::Fence { allowance: ALLOWANCE, input: piece.plan }));
        } else {
            depth = depth.max(piece.depth);
            awaits_condition |= piece.awaits_condition;
            inputs.push(piece.plan);
        }
    }
    let is_join = matches!(plan.node(), Node::Join { .. });
    Piece {
        plan: if inputs.is_empty() { plan.clone() } else { plan.with_inputs(inputs) },
        depth: depth + usize::from(adds_depth(plan)),
        awaits_condition: is_cross_join(plan) || awaits_condition && (is_join || !adds_depth(plan)),
    }
}

/// For a filter over a long list of tables, gives each join the terms that need its right side. The
/// rules would do the same, but hand all other terms on from join to join.
fn with_terms_in_joins(plan: &Plan) -> Option<Plan> {
    let Node::Filter { condition, input } = plan.node() else { return None };
    let (mut joins, mut first) = (Vec::new(), input);
    while let Node::Join { kind: JoinKind::Inner, condition, left, right, .. } = first.node() {
        joins.push((right, terms_of(condition)));
        first = left;
    }
    if joins.len() < DEPTH_OF_A_PIECE
        || !joins.iter().flat_map(|(_, terms)| terms).chain([condition]).all(Expr::is_deterministic)
    {
        return None;
    }
    let mut join_of = FxHashMap::default();
    for (at, (right, _)) in joins.iter().enumerate() {
        join_of.extend(right.output().iter().map(|column| (column.id, at)));
    }
    for term in terms_of(condition) {
        let topmost = term.free_columns().iter().filter_map(|id| join_of.get(id)).min().copied();
        let lowest = joins.len() - 1;
        joins[topmost.unwrap_or(lowest)].1.push(term);
    }
    let join = |left: Plan, (right, terms)| left.join(JoinKind::Inner, right, terms);
    Some(joins.into_iter().rfold(first.clone(), join))
}

fn is_filter(plan: &Plan) -> bool {
    matches!(plan.node(), Node::Filter { .. })
}

fn is_cross_join(plan: &Plan) -> bool {
    matches!(plan.node(), Node::Join { kind: JoinKind::Inner, condition, .. } if terms_of(condition).is_empty())
}
