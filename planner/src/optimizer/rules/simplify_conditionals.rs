//! Removes the branches of a CASE that are never taken.

use firesteel_plan::{Expr, Op};

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::as_boolean;

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    if expr.op != Op::Case {
        return None;
    }
    let (mut otherwise, branches) = expr.args.split_last()?;
    if branches.chunks(2).all(|branch| branch[0].as_literal().is_none()) && !branches.is_empty() {
        return None;
    }
    let mut args = Vec::new();
    for branch in branches.chunks(2) {
        if as_boolean(&branch[0]) == Some(true) {
            otherwise = &branch[1];
            break;
        }
        if branch[0].as_literal().is_none() {
            args.extend_from_slice(branch);
        }
    }
    if args.is_empty() {
        return Some(otherwise.clone());
    }
    args.push(otherwise.clone());
    Some(expr.with_args(args))
}
