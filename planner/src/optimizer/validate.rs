//! Checks the invariants of plans, in builds with debug assertions.

use firesteel_plan::logical::{Attribute, Node, Plan};
use firesteel_plan::{ColumnId, Expr, Op};
use firesteel_types::DataType;

use super::unnest::must_unnest;

type Check = Result<(), String>;

/// `new` has the columns of `old`, uses no undefined column, and each of its nodes is well typed.
pub fn rewrite(old: &Plan, new: &Plan) -> Check {
    let columns = |plan: &Plan| -> Vec<(ColumnId, DataType)> {
        plan.output().iter().map(|column| (column.id, column.data_type.clone())).collect()
    };
    require(columns(old) == columns(new), "the result has other columns")?;
    require(new.free_columns().is_empty(), "a column is used where it is not defined")?;
    each_node(new, well_typed)
}

/// Nothing is left that the physical planner does not know.
pub fn finished(plan: &Plan) -> Check {
    each_node(plan, |plan| {
        require(!plan.expressions().into_iter().any(must_unnest), "a subquery is left")?;
        match plan.node() {
            Node::Join { lateral, .. } => require(!lateral, "a lateral join is left"),
            Node::Fence { .. } => require(false, "a fence is left"),
            Node::Aggregate { calls, .. } => {
                require(calls.iter().all(|call| !call.distinct), "a DISTINCT call is left")
            }
            _ => Ok(()),
        }
    })
}

fn require(holds: bool, fault: &str) -> Check {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

fn each_node(plan: &Plan, check: fn(&Plan) -> Check) -> Check {
    let mut outcome = Ok(());
    plan.any(&mut |node| {
        outcome = check(node);
        outcome.is_err()
    });
    outcome
}

fn well_typed(plan: &Plan) -> Check {
    let fits = |columns: &[Attribute], types: Vec<&DataType>| {
        let fits = columns.iter().map(|column| &column.data_type).eq(types);
        require(fits, "a row or an input does not have the types of its node")
    };
    match plan.node() {
        Node::Union { columns, inputs } => {
            return inputs.iter().try_for_each(|input| {
                fits(columns, input.output().iter().map(|column| &column.data_type).collect())
            });
        }
        Node::Values { columns, rows } | Node::Expand { columns, projections: rows, .. } => {
            for row in rows {
                fits(columns, row.iter().map(|value| &value.data_type).collect())?;
            }
        }
        Node::Join { left, right, .. } => {
            let shared = right.output().iter().any(|column| left.column(column.id).is_some());
            require(!shared, "both sides of a join have the same column")?;
        }
        _ => {}
    }
    let inputs = plan.inputs();
    let column = |id| inputs.iter().find_map(|input| input.column(id));
    let mut mistyped = |expr: &Expr| match expr.op {
        Op::Column(id) => column(id).is_some_and(|defined| !expr.has_type(&defined.data_type)),
        _ => false,
    };
    let any_mistyped = plan.expressions().into_iter().any(|expr| expr.any(&mut mistyped));
    require(!any_mistyped, "a column is used with another type than it has")
}
