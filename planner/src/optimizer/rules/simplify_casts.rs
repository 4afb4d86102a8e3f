//! Removes casts that change nothing.

use firesteel_plan::{Expr, Op};

use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::{is_lossless, lossless_operand};

pub fn apply(expr: &Expr, _: &Scope<'_>) -> Option<Expr> {
    match (&expr.op, &*expr.args) {
        (Op::Cast(_), [operand]) if operand.data_type == expr.data_type => Some(operand.clone()),
        (Op::Cast(_), [operand]) => {
            let source = lossless_operand(operand)?;
            let direct = is_lossless(&operand.data_type, &expr.data_type)
                && is_lossless(&source.data_type, &expr.data_type);
            direct.then(|| expr.with_args([source.clone()]))
        }
        (Op::Compare(_) | Op::NullSafeEq, [left, right]) => {
            let (left, right) = (lossless_operand(left)?, lossless_operand(right)?);
            (left.data_type == right.data_type)
                .then(|| expr.with_args([left.clone(), right.clone()]))
        }
        _ => None,
    }
}
