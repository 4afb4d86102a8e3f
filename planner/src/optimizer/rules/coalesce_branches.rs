//! Brings the rows of a long union together before much work is done on them.
//!
//! Each branch of a union is a pipeline, with its own copy of the steps above. So `n` branches under
//! `n` steps, or under an `IN` of `n` items, would be bound `n²` times.

use firesteel_plan::Expr;
use firesteel_plan::logical::{Hint, JoinKind, Node, Plan};
use firesteel_types::{Result, with_stack};

use crate::optimizer::executor::Optimizer;

/// So many branches may always have copies, since storing their rows takes time too.
const FEW_BRANCHES: usize = 32;
/// For more, the copies of all expressions may have this size.
const MOST_COPIED: usize = 50_000;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    let tasks = u32::try_from(4 * optimizer.context.threads).unwrap_or(u32::MAX);
    Ok(rewrite(plan, Hint::Coalesce(tasks)).0)
}

/// The pipelines that give the rows of a plan.
#[derive(Clone, Copy)]
struct Branches {
    count: usize,
    /// The size of the expressions that have been copied for them so far.
    copied: usize,
}

const ONE_BRANCH: Branches = Branches { count: 1, copied: 0 };

fn rewrite(plan: &Plan, coalesce: Hint) -> (Option<Plan>, Branches) {
    let is_union = matches!(plan.node(), Node::Union { .. });
    let mut all = Branches { count: usize::from(!is_union), copied: 0 };
    let new = plan.map_inputs(&mut |input| {
        let (mut new, mut branches) = with_stack(|| rewrite(input, coalesce));
        if branches.count > 1 {
            branches.copied += branches.count * step_size(plan);
        }
        if branches.count > FEW_BRANCHES && branches.copied > MOST_COPIED.max(64 * branches.count) {
            new = Some(new.as_ref().unwrap_or(input).hinted(coalesce, vec![]));
            branches = ONE_BRANCH;
        }
        all.count =
            if is_union { all.count + branches.count } else { all.count.max(branches.count) };
        all.copied += branches.copied;
        new
    });
    let branches = match plan.node() {
        // The unmatched rows of its table are a pipeline too.
        Node::Join { kind: JoinKind::FullOuter, .. } => Branches { count: all.count + 1, ..all },
        Node::Union { .. }
        | Node::Join { .. }
        | Node::Filter { .. }
        | Node::Project { .. }
        | Node::Extend { .. }
        | Node::Expand { .. }
        | Node::Repeat { .. }
        | Node::Apply { .. }
        | Node::Hint { hint: Hint::Join(_), .. } => all,
        _ => ONE_BRANCH,
    };
    (new, branches)
}

/// The size of what the top node adds to each pipeline.
fn step_size(plan: &Plan) -> usize {
    let computed = plan.expressions().into_iter().filter(|expr| expr.as_column().is_none());
    1 + computed.map(Expr::size).sum::<usize>()
}
