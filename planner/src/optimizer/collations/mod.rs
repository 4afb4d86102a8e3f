//! Rewrites a plan with collations into one in which every operator compares bytes.
//!
//! It runs before all rules, so none of them can take strings that are equal for the same. A filter
//! such as `$collation_key(name) = X'61'` is not on a column, and so no source is asked to apply it.

mod erase;
mod keys;

use firesteel_plan::logical::Plan;
use firesteel_plan::{Expr, Op};
use firesteel_types::{Result, with_stack};

use crate::QueryContext;

pub fn apply(plan: Plan, context: &QueryContext) -> Result<Plan> {
    match has_collations(&plan) {
        true => Ok(erase::in_plan(&keys::in_plan(&plan, context)?)),
        false => Ok(plan),
    }
}

fn has_collations(plan: &Plan) -> bool {
    let mut is_collated = |expr: &Expr| match &expr.op {
        Op::Subquery(subquery) => with_stack(|| has_collations(&subquery.plan)),
        Op::Column(_) => false,
        _ => expr.data_type.has_collations(),
    };
    plan.any(&mut |node| {
        node.own_columns().iter().any(|column| column.data_type.has_collations())
            || node.expressions().into_iter().any(|expr| expr.any(&mut is_collated))
    })
}
