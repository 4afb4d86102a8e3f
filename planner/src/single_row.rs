//! Checks and adapts the queries whose one row a statement needs: the values of variables, and the
//! arguments of `IDENTIFIER`.

use std::cell::Cell;

use firesteel_functions::{Argument, EvalMode, cast};
use firesteel_plan::logical::{Attribute, NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Op};
use firesteel_types::{DataType, Error, Result, Span, with_stack};

use crate::unresolved::{Expression, Relation};
use crate::{Query, QueryContext};

/// `plan` with its columns cast to `types`, as in ANSI mode.
pub fn cast_to(
    plan: Plan,
    types: &[&DataType],
    context: &QueryContext,
    span: Span,
) -> Result<Plan> {
    let output = plan.output();
    if output.len() != types.len() {
        let message = format!("{} values are given for {} variables.", output.len(), types.len());
        return Err(Error::new("ASSIGNMENT_ARITY_MISMATCH", message).at(span));
    }
    let converted = |(column, to): (&Attribute, &&DataType)| {
        let from = Argument::of(column.data_type.clone());
        cast::bind(&from, to, EvalMode::Ansi, &context.environment).map_err(|e| e.at(span))?;
        let expr = Expr::new(Op::Cast(EvalMode::Ansi), [column.expr()], (*to).clone()).at(span);
        Ok(NamedExpr { id: context.new_column(), name: column.name.clone(), expr })
    };
    let columns = output.iter().zip(types).map(converted).collect::<Result<_>>()?;
    Ok(plan.project(columns))
}

pub fn has_subquery(plan: &Plan) -> bool {
    has_expression(plan, |expr| expr.any(&mut |part| matches!(part.op, Op::Subquery(_))))
}

pub fn is_deterministic(plan: &Plan) -> bool {
    !has_expression(plan, |expr| !expr.is_deterministic())
}

/// Whether a select list without `FROM` reads no table, and gives the same row each time.
pub fn is_constant(plan: &Plan) -> bool {
    !has_subquery(plan)
        && is_deterministic(plan)
        && !plan.any(&mut |part| matches!(part.node(), Node::Aggregate { .. }))
}

/// Nor does it run a batch operator, which may be a script.
pub fn reads_no_table(plan: &Plan) -> bool {
    !has_subquery(plan)
        && !plan.any(&mut |part| matches!(part.node(), Node::Scan { .. } | Node::Apply { .. }))
}

fn has_expression(plan: &Plan, test: fn(&Expr) -> bool) -> bool {
    plan.any(&mut |part| part.expressions().into_iter().any(test))
}

/// `query` with `defaults` in the places of its items that are `DEFAULT`. `None` unless the `error`
/// of its analysis is at that word.
pub fn with_defaults(
    query: &Query,
    defaults: &[Expression],
    error: &Error,
) -> Result<Option<Query>> {
    let found = Cell::new(false);
    let is_default =
        |it: &Expression| it.as_identifier().is_some_and(|it| it.eq_ignore_ascii_case("default"));
    let replace = |items: &[Expression]| {
        let item = |(position, item): (usize, &Expression)| {
            let is_culprit = &mut |it: &Expression| is_default(it) && Some(it.span) == error.span();
            found.set(found.get() || item.contains(is_culprit));
            match defaults.get(position) {
                Some(default) if is_default(item.unaliased()) => Ok(default.clone()),
                _ if item.contains(is_culprit) => {
                    let message = "DEFAULT is a whole value, and cannot be part of an expression.";
                    Err(Error::new("DEFAULT_PLACEMENT_INVALID", message).at(item.span))
                }
                _ => Ok(item.clone()),
            }
        };
        items.iter().enumerate().map(item).collect()
    };
    let replaced = with_items(query, &replace)?;
    Ok(found.get().then_some(replaced))
}

/// `query` with other items in its outermost select list or rows of `VALUES`.
fn with_items(
    query: &Query,
    replace: &dyn Fn(&[Expression]) -> Result<Vec<Expression>>,
) -> Result<Query> {
    let mut relation = query.relation().clone();
    match &mut relation {
        Relation::Select(select) => select.items = replace(&select.items)?,
        Relation::Values(rows) => {
            *rows = rows.iter().map(|row| replace(row)).collect::<Result<_>>()?;
        }
        Relation::Alias { input, .. }
        | Relation::Limit { input, .. }
        | Relation::Sort { input, .. }
        | Relation::With { body: input, .. } => *input = with_stack(|| with_items(input, replace))?,
        _ => {}
    }
    Ok(Query::new(relation, query.span))
}
