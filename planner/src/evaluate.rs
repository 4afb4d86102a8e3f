//! Evaluates constant expressions.

use firesteel_functions::{Bump, Environment};
use firesteel_plan::Expr;
use firesteel_types::{Result, Value};

/// The value of an expression that has no columns, inputs or subqueries.
pub fn constant(expr: &Expr, environment: &Environment) -> Result<Value> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    let bound = expr.bind(&|_| None, environment)?;
    Ok(bound.evaluate(&|_| None, &Bump::new())?.to_value())
}
