//! How the select of a pipe operator differs from a plain one.

use std::borrow::Cow;

use firesteel_plan::Expr;
use firesteel_types::{Error, Result};

use super::grouping::ordinal;
use super::names::Level;
use super::scope::Scope;
use crate::unresolved::{Expression, ExpressionKind, GroupingElement, Name, Pipe, Select};

/// `select`, with columns for the keys that are positions. In a pipe, those count the input's columns.
pub fn with_named_keys<'s>(select: &'s Select, input: &Scope) -> Result<Cow<'s, Select>> {
    let Some(Pipe::Aggregate { keys }) = select.pipe else { return Ok(Cow::Borrowed(select)) };
    let mut select = select.clone();
    for key in &mut select.items[..keys] {
        let Some(position) = ordinal(key) else { continue };
        let index = usize::try_from(position - 1).ok();
        let column = index.and_then(|index| input.visible().nth(index)).ok_or_else(|| {
            let message = format!("The input of AGGREGATE has no column number {position}.");
            Error::new("GROUP_BY_POS_OUT_OF_RANGE", message).at(key.span)
        })?;
        let parts = column.qualifier.iter().chain([&column.name]).cloned().collect();
        *key = Expression::leaf(ExpressionKind::Column(Name { parts, span: key.span }), key.span);
    }
    let element = |(position, key): (i64, &Expression)| match ordinal(key.unaliased()) {
        // A number with an alias is a value, which the select list has at its own position.
        Some(_) => GroupingElement::Key(Expression::integer(position)),
        None => GroupingElement::Key(key.unaliased().clone()),
    };
    select.grouping = Some((1..).zip(&select.items[..keys]).map(element).collect());
    Ok(Cow::Owned(select))
}

/// Only `AGGREGATE` has aggregates, and has one in each item that is no key.
pub fn check_aggregates(select: &Select, level: &Level) -> Result<()> {
    let mut items = level.items.iter().map(|item| &item.column.expr);
    let (class, message, culprit) = match select.pipe {
        Some(Pipe::Columns) => (
            "PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION",
            "EXTEND and SET take no aggregate function. Use |> AGGREGATE.",
            items.find(|item| level.aggregation.is_used_by(item)),
        ),
        Some(Pipe::Aggregate { keys }) => {
            let earlier = Vec::from_iter(level.items.iter().skip(keys).map(|it| it.column.id));
            let uses_earlier = |item: &Expr| {
                item.free_columns().iter().any(|id| earlier.contains(id) && !level.scope.has(*id))
            };
            (
                "PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION",
                "An item of AGGREGATE needs an aggregate function. Keys go after GROUP BY.",
                items.skip(keys).find(|it| !level.aggregation.is_used_by(it) && !uses_earlier(it)),
            )
        }
        Some(Pipe::Select) | None => return Ok(()),
    };
    culprit.map_or(Ok(()), |item| Err(Error::new(class, message).at(item.span)))
}
