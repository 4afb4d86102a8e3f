//! Optimizes the plans of the scalar subqueries that are left, each as a query of its own.

use firesteel_plan::logical::Plan;
use firesteel_plan::{Expr, Op, Subquery};
use firesteel_types::{Result, with_stack};

use crate::optimizer::executor::{FirstError, Optimizer};

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    let mut failure = FirstError::default();
    let mut optimize = |expr: &Expr| {
        let Op::Subquery(Subquery { kind, plan }) = &expr.op else { return None };
        let plan = failure.catch(|| with_stack(|| optimizer.optimize(plan.clone())).map(Some))?;
        Some(Expr { op: Op::Subquery(Subquery { kind: *kind, plan }), ..expr.clone() })
    };
    let new = plan
        .transform_up(&mut |node| node.map_expressions(&mut |expr| expr.replace(&mut optimize)));
    failure.or(new)
}
