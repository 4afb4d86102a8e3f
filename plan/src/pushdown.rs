//! Translates filters into the predicates that a source understands.

use firesteel_types::{CompareOp, Predicate, Value, with_stack};

use crate::{ColumnId, Expr, Op};

/// The predicate that passes exactly the rows that `filter` does, if there is one. `field` gives a
/// column's position in the table, and `constant` the value of a literal or an input.
pub fn to_predicate(
    filter: &Expr,
    field: &dyn Fn(ColumnId) -> Option<usize>,
    constant: &dyn Fn(&Expr) -> Option<Value>,
) -> Option<Predicate> {
    let column = |expr: &Expr| field(expr.as_column()?);
    let compare = |left: &Expr, op: CompareOp, right: &Expr| {
        Some(Predicate::Compare { column: column(left)?, op, value: constant(right)? })
    };
    let terms = || -> Option<Vec<_>> {
        with_stack(|| filter.args.iter().map(|term| to_predicate(term, field, constant)).collect())
    };
    match (&filter.op, &*filter.args) {
        (Op::Column(_), _) => compare(filter, CompareOp::Eq, &Expr::boolean(true)),
        (Op::Compare(op), [left, right]) => {
            compare(left, *op, right).or_else(|| compare(right, op.mirrored(), left))
        }
        (Op::In, [value, list @ ..]) => {
            let column = column(value)?;
            Some(Predicate::In {
                column,
                values: list.iter().map(constant).collect::<Option<_>>()?,
            })
        }
        (Op::IsNull, [value]) => Some(Predicate::IsNull { column: column(value)? }),
        (Op::Not, [test]) if test.op == Op::IsNull => {
            Some(Predicate::IsNotNull { column: column(&test.args[0])? })
        }
        (Op::And, _) => terms().map(Predicate::And),
        (Op::Or, _) => terms().map(Predicate::Or),
        _ => None,
    }
}
