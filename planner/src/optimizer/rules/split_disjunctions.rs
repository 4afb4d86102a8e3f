//! Adds the filter on each table that an OR across tables implies: a row must pass `a1 OR a2` to
//! have a chance in `(a1 AND b1) OR (a2 AND b2)`.

use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::{Result, with_stack};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::{is_harmless, uses_only};

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(plan.transform_up(&mut |plan| {
        let Node::Join { kind, condition, left, right, .. } = plan.node() else { return None };
        let ors: Vec<_> = condition.conjuncts().iter().filter(|term| term.op == Op::Or).collect();
        match kind {
            _ if ors.is_empty() => None,
            JoinKind::Inner | JoinKind::LeftSemi => {
                plan.map_inputs(&mut |side| restrict(side, &ors))
            }
            JoinKind::RightOuter | JoinKind::FullOuter => None,
            _ => Some(plan.with_inputs([left.clone(), restrict(right, &ors)?])),
        }
    }))
}

fn restrict(plan: &Plan, ors: &[&Expr]) -> Option<Plan> {
    if let Node::Join { kind: JoinKind::Inner, .. } = plan.node() {
        return plan.map_inputs(&mut |side| restrict(side, ors));
    }
    let terms: Vec<_> = ors.iter().filter_map(|or| implied(or, plan)).collect();
    (!terms.is_empty()).then(|| plan.filter(terms))
}

/// A test of `table` alone that is true wherever `test` is.
fn implied(test: &Expr, table: &Plan) -> Option<Expr> {
    let parts = test.args.iter().map(|term| with_stack(|| implied(term, table)));
    match test.op {
        Op::Or => parts.collect::<Option<_>>().map(Expr::or),
        Op::And => {
            Some(parts.flatten().collect::<Vec<_>>()).filter(|t| !t.is_empty()).map(Expr::and)
        }
        _ => (uses_only(test, table) && is_harmless(test)).then(|| test.clone()),
    }
}
