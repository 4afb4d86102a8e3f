//! Turns `x = 1 OR x = 2` into `x IN (1, 2)`, and `x IN (1)` into `x = 1`.

use std::collections::hash_map::Entry;

use firesteel_plan::{Expr, Op};
use firesteel_types::CompareOp;
use rustc_hash::FxHashMap;

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::equal;

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    match (&expr.op, &*expr.args) {
        (Op::In, [value, only]) => Some(equal(value.clone(), only.clone()).at(expr.span)),
        (Op::Or, terms) => merge(terms),
        _ => None,
    }
}

fn merge(terms: &[Expr]) -> Option<Expr> {
    // Each term that stays, with the members that it takes over from later ones.
    let mut kept: Vec<(&Expr, Vec<Expr>)> = Vec::new();
    let mut first_test_of: FxHashMap<&Expr, usize> = FxHashMap::default();
    for term in terms {
        if is_membership(term) {
            match first_test_of.entry(&term.args[0]) {
                Entry::Occupied(first) => {
                    kept[*first.get()].1.extend_from_slice(&term.args[1..]);
                    continue;
                }
                Entry::Vacant(first) => first.insert(kept.len()),
            };
        }
        kept.push((term, Vec::new()));
    }
    let widen = |(term, more): &(&Expr, Vec<Expr>)| match more.as_slice() {
        [] => (*term).clone(),
        more => Expr::test(Op::In, [&term.args, more].concat()).at(term.span),
    };
    (kept.len() < terms.len()).then(|| Expr::or(kept.iter().map(widen).collect()))
}

fn is_membership(term: &Expr) -> bool {
    matches!(term.op, Op::In | Op::Compare(CompareOp::Eq))
        && term.args[1..].iter().all(|member| member.as_literal().is_some())
        && term.args[0].is_deterministic()
}
