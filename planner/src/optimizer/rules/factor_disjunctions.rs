//! Turns `(a AND b) OR (a AND c)` into `a AND (b OR c)`, which may uncover a join key.

use firesteel_plan::{Expr, Op};
use rustc_hash::FxHashSet;

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::can_fail;

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    let (Op::Or, [first, others @ ..]) = (&expr.op, &*expr.args) else { return None };
    let mut shared: FxHashSet<&Expr> = first.conjuncts().iter().collect();
    // An emptied branch is `true`, which must not be factored out again.
    shared.retain(|term| term.as_literal().is_none());
    for other in others {
        shared = other.conjuncts().iter().filter(|term| shared.contains(term)).collect();
        if shared.is_empty() {
            return None;
        }
    }
    let mut common = Vec::new();
    let mut guarded = false;
    for term in first.conjuncts() {
        if shared.contains(term) && term.is_deterministic() && !(guarded && can_fail(term)) {
            common.push(term.clone());
        } else {
            shared.remove(term);
            guarded = true;
        }
    }
    if common.is_empty() {
        return None;
    }
    let rest = |branch: &Expr| {
        Expr::and(branch.conjuncts().iter().filter(|t| !shared.contains(t)).cloned().collect())
    };
    common.push(Expr::or(expr.args.iter().map(rest).collect()));
    Some(Expr::and(common))
}
