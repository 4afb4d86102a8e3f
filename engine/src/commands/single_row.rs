//! Runs the queries that give values to variables and names to `IDENTIFIER`.

use firesteel_planner::Query;
use firesteel_planner::single_row::{cast_to, is_constant};
use firesteel_planner::unresolved::Expression;
use firesteel_types::{Collation, DataType, Span, Value};

use crate::catalog::Reads;
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

/// The one row of a query, cast to `types` as in ANSI mode; NULLs if it has no row.
pub fn single_row(
    scope: &Scope,
    mut analysis: Analysis,
    types: &[&DataType],
    span: Span,
) -> Result<Vec<Value>> {
    analysis.plan = cast_to(analysis.plan, types, &analysis.context, span)?;
    let mut found = None;
    for batch in scope.run(analysis)?.batches() {
        let batch = batch?;
        for row in 0..batch.rows {
            let values = batch.columns.iter().map(|column| column.get(row).to_value());
            if found.replace(values.collect()).is_some() {
                let message = "The query gives more than one row to assign.";
                return Err(Error::new("ROW_SUBQUERY_TOO_MANY_ROWS", message).at(span));
            }
        }
    }
    Ok(found.unwrap_or_else(|| vec![Value::Null; types.len()]))
}

/// The text that the argument of `IDENTIFIER` stands for. What it rests on is added to `reads`.
pub fn identifier_text(scope: &Scope, argument: &Expression, reads: &mut Reads) -> Result<String> {
    let refusal = |class, what| {
        let message = format!("IDENTIFIER needs a constant string, and this {what}.");
        Error::new(class, message).at(argument.span)
    };
    let not_constant = || refusal("NOT_A_CONSTANT_STRING.NOT_CONSTANT", "is not constant");
    let analysis = scope.analyze_closed(&Query::row(vec![argument.clone()])).map_err(|error| {
        if error.class().starts_with("UNRESOLVED_COLUMN") { not_constant() } else { error }
    })?;
    let plan = &analysis.plan;
    if !is_constant(plan) {
        return Err(not_constant());
    }
    if !matches!(plan.output(), [only] if only.data_type.collation().is_some_and(Collation::is_binary))
    {
        return Err(refusal("NOT_A_CONSTANT_STRING.WRONG_TYPE", "has another type"));
    }
    if analysis.reads.has_unknown_variable() {
        return Err(refusal("NOT_A_CONSTANT_STRING.NULL", "is not known"));
    }
    reads.add(&analysis.reads);
    match single_row(scope, analysis, &[&DataType::String], argument.span)?.remove(0) {
        Value::Null => Err(refusal("NOT_A_CONSTANT_STRING.NULL", "is NULL")),
        text => Ok(text.datum().as_str()?.to_owned()),
    }
}
