//! Compares with a literal in the operand's own type, so that a scan sees `column op literal`.

use std::cmp::Ordering;

use firesteel_functions::EvalMode;
use firesteel_plan::{Expr, Op};
use firesteel_types::{CompareOp, DataType, Value, compare_floats};

use crate::evaluate;
use crate::optimizer::executor::Scope;
use crate::optimizer::expressions::lossless_operand;

pub fn apply(expr: &Expr, scope: &Scope<'_>) -> Option<Expr> {
    match (&expr.op, &*expr.args) {
        (Op::Compare(op), [left, right]) if left.as_literal().is_some() => {
            let mirrored = || Expr::compare(op.mirrored(), right.clone(), left.clone());
            right.as_literal().is_none().then(|| mirrored().at(expr.span))
        }
        (Op::Compare(op), [cast, literal]) => {
            let operand = ordered_operand(cast)?;
            let (neighbour, side) = neighbour(literal, &operand.data_type, scope)?;
            let op = match (side, op) {
                (Ordering::Equal, _) => *op,
                (_, CompareOp::Eq | CompareOp::NotEq) => return None,
                (Ordering::Less, CompareOp::Less | CompareOp::LessEq) => CompareOp::LessEq,
                (Ordering::Less, _) => CompareOp::Greater,
                (Ordering::Greater, CompareOp::Less | CompareOp::LessEq) => CompareOp::Less,
                (Ordering::Greater, _) => CompareOp::GreaterEq,
            };
            Some(Expr::compare(op, operand.clone(), neighbour).at(expr.span))
        }
        (Op::In, [cast, list @ ..]) => {
            let operand = ordered_operand(cast)?;
            let mut args = vec![operand.clone()];
            for item in list {
                let (neighbour, side) = neighbour(item, &operand.data_type, scope)?;
                args.extend(side.is_eq().then_some(neighbour));
            }
            (args.len() > 1).then(|| expr.with_args(args))
        }
        _ => None,
    }
}

/// The operand of a cast that keeps values apart and in order.
fn ordered_operand(expr: &Expr) -> Option<&Expr> {
    match (&expr.op, &*expr.args, &expr.data_type) {
        (Op::Cast(_), [operand], DataType::Timestamp | DataType::TimestampNtz) => {
            (operand.data_type == DataType::Date).then_some(operand)
        }
        _ => lossless_operand(expr),
    }
}

/// A value of `data_type` with no other between it and `literal`, and how it compares to that.
fn neighbour(literal: &Expr, data_type: &DataType, scope: &Scope<'_>) -> Option<(Expr, Ordering)> {
    let cast = |from: &Expr, to: &DataType| {
        let cast = Expr::new(Op::Cast(EvalMode::Ansi), [from.clone()], to.clone());
        evaluate::constant(&cast, &scope.context.environment).ok()
    };
    let wanted = literal.as_literal()?;
    let neighbour = Expr::literal(cast(literal, data_type)?, data_type.clone());
    let side = match (&cast(&neighbour, &literal.data_type)?, wanted) {
        (Value::Int(found), Value::Int(wanted)) => found.cmp(wanted),
        (Value::Float(found), Value::Float(wanted)) => compare_floats(*found, *wanted),
        _ => return None,
    };
    Some((neighbour, side))
}
