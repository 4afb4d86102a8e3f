//! Turns a left outer join of which only the unmatched rows are kept into an anti join.

use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{Expr, Op};

use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::rejects_nulls;

pub fn apply(plan: &Plan, _: &Optimizer<'_>) -> Option<Plan> {
    let Node::Filter { condition: filter, input } = plan.node() else { return None };
    let Node::Join { kind: JoinKind::LeftOuter, condition, left, right, .. } = input.node() else {
        return None;
    };
    let means_unmatched = |term: &Expr| {
        let (Op::IsNull, [value]) = (&term.op, &*term.args) else { return false };
        let column = value.as_column().and_then(|id| right.column(id));
        column.is_some_and(|column| {
            !column.nullable || rejects_nulls(condition, &|id| id == column.id)
        })
    };
    let mut terms = filter.conjuncts().to_vec();
    terms.remove(terms.iter().position(means_unmatched)?);
    let unmatched = left.join(JoinKind::LeftAnti, right, vec![condition.clone()]);
    Some(unmatched.padded_to(plan.output()).filter(terms))
}
