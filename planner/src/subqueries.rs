//! Finds the subqueries that have not become joins.

use firesteel_plan::logical::Plan;
use firesteel_plan::{Expr, Op};

pub fn has_subquery(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.op, Op::Subquery(_)))
}

/// The plans within the expressions of the top node.
pub fn subqueries(plan: &Plan) -> Vec<Plan> {
    let mut plans = Vec::new();
    for expr in plan.expressions() {
        expr.visit(&mut |part| {
            if let Op::Subquery(subquery) = &part.op {
                plans.push(subquery.plan.clone());
            }
        });
    }
    plans
}
