//! Removes a `Let` that saves no work, so that other rules see `x >= 1 AND x <= 2` in a BETWEEN.

use firesteel_plan::{Expr, Op};

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::{Substitution, is_cheap, substitute};

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    let (Op::Let(id), [value, body]) = (&expr.op, &*expr.args) else { return None };
    let used_at_most_once = || {
        let mut uses = 0;
        body.for_each_column(&mut |used| uses += usize::from(used == *id));
        uses <= 1 && value.is_deterministic()
    };
    (is_cheap(value) || used_at_most_once())
        .then(|| substitute(body, &Substitution::from_iter([(*id, value.clone())])))
}
