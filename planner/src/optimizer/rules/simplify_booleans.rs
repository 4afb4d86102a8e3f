//! Flattens AND and OR, drops their idle terms and pushes NOT inward.

use firesteel_plan::{Expr, Op};
use rustc_hash::FxHashSet;

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::{as_boolean, not};

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    match expr.op {
        Op::And | Op::Or => tidy_terms(expr),
        Op::Not => negate(&expr.args[0]),
        _ => None,
    }
}

fn negate(test: &Expr) -> Option<Expr> {
    let negated_terms = || test.args.iter().cloned().map(not).collect();
    match test.op {
        Op::Not => Some(test.args[0].clone()),
        // NaN has a place in Spark's order, so this holds for floats too.
        Op::Compare(op) => Some(Expr { op: Op::Compare(op.negated()), ..test.clone() }),
        Op::And => Some(Expr::or(negated_terms())),
        Op::Or => Some(Expr::and(negated_terms())),
        _ => None,
    }
}

fn tidy_terms(expr: &Expr) -> Option<Expr> {
    let decisive = expr.op == Op::Or;
    let mut changed = expr.args.len() < 2;
    let mut seen = FxHashSet::default();
    let mut kept = Vec::with_capacity(expr.args.len());
    for arg in expr.args.iter() {
        let nested = arg.op == expr.op;
        changed |= nested;
        for term in if nested { &*arg.args } else { std::slice::from_ref(arg) } {
            match as_boolean(term) {
                Some(value) if value == decisive => return Some(term.clone()),
                None if seen.insert(term) || !term.is_deterministic() => kept.push(term),
                _ => changed = true,
            }
        }
    }
    let connect = if decisive { Expr::or } else { Expr::and };
    changed.then(|| connect(kept.into_iter().cloned().collect()))
}
