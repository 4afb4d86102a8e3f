//! Inlines the functions that are defined in SQL.

use std::mem::{replace, take};
use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::{Expr, Op};
use firesteel_types::{Error, Result, Span};

use super::Analyzer;
use super::names::{Clause, Level};
use super::scope::{Scope, ScopeColumn, same_name};
use super::suggest::suggestion;
use crate::unresolved::{Expression, ExpressionKind as Kind, SqlFunction};

/// Functions that each call another twice grow exponentially.
const MAX_INLINED_CALLS: usize = 100_000;
/// Of the bodies that are inlined into one another, together.
const MAX_INLINED_HEIGHT: usize = 4096;

/// The calls whose bodies are being resolved, from the outermost inward, and a count of all calls.
#[derive(Default)]
pub struct Inlining {
    open: Vec<Arc<SqlFunction>>,
    calls: usize,
}

impl Inlining {
    fn enter(&mut self, function: &Arc<SqlFunction>) -> Result<()> {
        if self.open.iter().any(|open| Arc::ptr_eq(open, function)) {
            let message = format!("The function `{}` calls itself.", function.name.last());
            return Err(Error::new("CYCLIC_FUNCTION_REFERENCE", message));
        }
        self.open.push(Arc::clone(function));
        self.calls += 1;
        let height: usize = self.open.iter().map(|open| open.body.height() + 1).sum();
        if self.calls > MAX_INLINED_CALLS || height > MAX_INLINED_HEIGHT {
            let message = format!(
                "With its functions written out, the query has more than {MAX_INLINED_CALLS} \
                 calls of them or is more than {MAX_INLINED_HEIGHT} deep."
            );
            return Err(Error::new("FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        Ok(())
    }
}

impl Analyzer<'_> {
    pub(super) fn inline(
        &mut self,
        function: &Arc<SqlFunction>,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        let given = in_parameter_order(function, args)?.into_iter();
        let given = given.map(|arg| arg.map(|arg| self.expression(arg)).transpose());
        let given = given.collect::<Result<_>>()?;

        // Like a view, a function sees nothing of its caller, and has a text of its own.
        self.inlining.enter(function)?;
        let around =
            (take(&mut self.levels), self.common_tables.take(), self.view_span.replace(span));
        let visible = replace(&mut self.hidden_variables, self.variables.len());
        let inlined = self.function_body(function, given, span);
        (self.levels, self.common_tables, self.view_span) = around;
        self.hidden_variables = visible;
        self.inlining.open.pop();
        inlined
    }

    fn function_body(
        &mut self,
        function: &SqlFunction,
        given: Vec<Option<Expr>>,
        span: Span,
    ) -> Result<Expr> {
        let (mut scope, mut held) = (Scope::default(), vec![]);
        let qualifier: Rc<[_]> = [Arc::clone(function.name.last())].into();
        for (position, (parameter, given)) in function.parameters.iter().zip(given).enumerate() {
            let value = match (given, &parameter.default) {
                (Some(value), _) => value,
                (None, Some(default)) => self.closed_expression(Scope::default(), default)?,
                (None, None) => {
                    let message = format!("The call gives no value for `{}`.", parameter.name);
                    return Err(Error::new("REQUIRED_PARAMETER_NOT_FOUND", message));
                }
            };
            let value = self.cast(value, &parameter.data_type, self.mode())?.at(span);
            let id = match value.is_deterministic() {
                true => self.held_id(position, &value),
                false => self.context.new_column(),
            };
            let column = ScopeColumn::new(id, &parameter.name, &parameter.data_type);
            scope.columns.push(ScopeColumn { qualifier: Rc::clone(&qualifier), ..column });
            held.push((id, value));
        }
        let mut body = self.closed_expression(scope, &function.body)?;
        if let Some(returns) = &function.returns {
            body = self.cast(body, returns, self.mode())?.at(span);
        }
        // A subquery becomes a join, which gets a copy of each argument that it uses.
        if held.iter().any(|(_, value)| !value.is_deterministic())
            && body.any(&mut |part| matches!(part.op, Op::Subquery(_)))
        {
            let feature = "An argument that is not deterministic, for a function with a subquery,";
            return Err(Error::not_implemented(feature));
        }
        Ok(super::call::holding(held, body, span))
    }

    fn closed_expression(&mut self, scope: Scope, expression: &Expression) -> Result<Expr> {
        let level = Level::new(&Rc::new(scope), Clause::Select);
        let (expr, level) = self.at_level(level, |this| this.expression(expression))?;
        if !level.aggregation.results.is_empty() || !level.windows.is_empty() {
            let class = "USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS";
            let message = "A function sees one row, so it cannot aggregate or use a window.";
            return Err(Error::new(class, message));
        }
        Ok(expr)
    }
}

/// The argument for each parameter, whether it is passed by position or by name.
fn in_parameter_order<'a>(
    function: &SqlFunction,
    args: &'a [Expression],
) -> Result<Vec<Option<&'a Expression>>> {
    let (name, parameters) = (function.name.last(), &function.parameters);
    let is_positional = |arg: &&Expression| !matches!(arg.kind, Kind::NamedArgument(_));
    let mut ordered: Vec<_> = args.iter().take_while(is_positional).map(Some).collect();
    let (positional, most) = (ordered.len(), parameters.len());
    let least = parameters.iter().filter(|parameter| parameter.default.is_none()).count();
    if positional > most || positional == args.len() && positional < least {
        let least = if least < most { format!("{least} to ") } else { String::new() };
        let message = format!("`{name}` takes {least}{most} arguments, not {}.", args.len());
        return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
    }
    ordered.resize(most, None);
    for arg in &args[positional..] {
        let Kind::NamedArgument(key) = &arg.kind else {
            let message = "An argument without a name follows one with a name.";
            return Err(Error::new("UNEXPECTED_POSITIONAL_ARGUMENT", message));
        };
        let Some(at) = parameters.iter().position(|of| same_name(&of.name, key)) else {
            let hint = suggestion(key, parameters.iter().map(|of| of.name.to_string()));
            let message = format!("`{name}` has no parameter `{key}`.{hint}");
            return Err(Error::new("UNRECOGNIZED_PARAMETER_NAME", message));
        };
        if ordered[at].replace(&arg.args[0]).is_some() {
            let class = match at < positional {
                true => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED",
                false => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
            };
            return Err(Error::new(class, format!("The call gives two values for `{key}`.")));
        }
    }
    Ok(ordered)
}
