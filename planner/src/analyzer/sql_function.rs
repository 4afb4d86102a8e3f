//! Inlines the functions that are defined in SQL.

use std::mem::replace;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_functions::find_function;
use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{ColumnId, Expr};
use firesteel_types::{Error, Result, Span};

use super::Analyzer;
use super::call::holding;
use super::collation::with_implicit_collations;
use super::named_arguments::{Given, in_parameter_order};
use super::names::{Clause, Level};
use super::origin::OwnSettings;
use super::scope::{Resolved, Scope, ScopeColumn};
use crate::subqueries::has_subquery;
use crate::unresolved::{Callee, Expression, ExpressionKind as Kind, SqlFunction};
use crate::{Name, Origin, Routine};

/// Functions that each call another twice grow exponentially.
const MAX_INLINED_CALLS: usize = 100_000;
/// Of the bodies that are inlined into one another, together.
const MAX_INLINED_HEIGHT: usize = 4096;

/// The calls whose bodies are being resolved, from the outermost inward, and a count of all calls.
#[derive(Default)]
pub struct Inlining {
    /// The name of each, and the height of its body.
    open: Vec<(String, usize)>,
    calls: usize,
}

impl Inlining {
    fn enter(&mut self, function: &SqlFunction) -> Result<()> {
        let name = function.name.to_string().to_lowercase();
        if self.open.iter().any(|(open, _)| *open == name) {
            let message = format!("The function `{name}` calls itself.");
            return Err(Error::new("CYCLIC_FUNCTION_REFERENCE", message));
        }
        self.open.push((name, function.body.height() + 1));
        self.calls += 1;
        let height: usize = self.open.iter().map(|(_, height)| height).sum();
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
    /// The function that `name` stands for, unless that is a built-in one.
    pub(super) fn routine(&self, name: &Name) -> Result<Option<Arc<Routine>>> {
        let origin = self.origin.as_deref();
        // What is stored in a database means the same in every session.
        let stored_in = origin.and_then(|origin| origin.namespace.as_ref());
        let plain = name.last().to_lowercase();
        let is_stored =
            stored_in.is_some() || origin.is_some_and(|it| it.stored_functions.contains(&plain));
        if !is_stored && let Some(temporary) = self.catalog.function(name) {
            return Ok(Some(temporary));
        }
        if name.qualifier().is_empty() && (find_function(&plain).is_some() || plain == "range") {
            return Ok(None);
        }
        let kept = stored_in.or(origin.and_then(|origin| origin.function_namespace.as_ref()));
        let namespace = kept.cloned().unwrap_or_else(|| self.catalog.current_namespace());
        let parts = namespace.qualify(name, &|first| self.catalog.is_catalog(first));
        self.catalog.stored_function(&Name { parts, span: name.span })
    }

    /// As in Spark, a function that is stored in a database cannot be called in `clause`.
    pub(super) fn refuse_stored_functions(&self, written: &Expression, clause: &str) -> Result<()> {
        self.stored_call(written, |_| true).map_or(Ok(()), |span| {
            let message =
                format!("A stored function cannot be called in {clause}. Select its value first.");
            Err(self.error("UNSUPPORTED_SQL_UDF_USAGE", message, span))
        })
    }

    /// Nor can one that has a subquery be called in a join's condition.
    pub(super) fn refuse_stored_subqueries(&self, condition: &Expression) -> Result<()> {
        let mut is_subquery = |part: &Expression| matches!(part.kind, Kind::ScalarSubquery(_));
        let has_subquery = |function: &SqlFunction| {
            !function.parameters.is_empty() && function.body.contains(&mut is_subquery)
        };
        self.stored_call(condition, has_subquery).map_or(Ok(()), |span| {
            let class =
                "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_SCALAR_SUBQUERY";
            Err(self.error(
                class,
                "A join cannot call a stored function that has a subquery.",
                span,
            ))
        })
    }

    /// Where `written` first calls a stored function that passes `test`.
    fn stored_call(
        &self,
        written: &Expression,
        mut test: impl FnMut(&SqlFunction) -> bool,
    ) -> Option<Span> {
        let mut found = None;
        written.contains(&mut |part| {
            // A function that cannot be loaded is reported when its call is resolved.
            if let Kind::Call(call) = &part.kind
                && matches!(call.callee, Callee::Named)
                && let Ok(Some(routine)) = self.routine(&call.name)
                && let Routine::Sql(function, origin) = &*routine
                && origin.namespace.is_some()
                && test(function)
            {
                found = Some(part.span);
            }
            found.is_some()
        });
        found
    }

    pub(super) fn inline(
        &mut self,
        function: &SqlFunction,
        origin: &Arc<Origin>,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        if function.table.is_some() {
            let message = format!("`{}` gives a table, so it belongs in FROM.", function.name);
            return Err(Error::new("NOT_A_SCALAR_FUNCTION", message));
        }
        let (scope, held) = self.parameter_values(function, origin, args, span)?;
        let (body, settings) = self.in_body(function, origin, span, |this| {
            let body = this.closed_expression(scope, &function.body)?;
            match &function.returns {
                Some(returns) => Ok(this.cast(body, returns, this.mode())?.at(span)),
                None => Ok(body),
            }
        })?;
        // A subquery becomes a join, which gets a copy of each argument that it uses.
        if held.iter().any(|(_, value)| !value.is_deterministic()) && has_subquery(&body) {
            let feature = "An argument that is not deterministic, for a function with a subquery,";
            return Err(Error::not_implemented(feature));
        }
        Ok(with_implicit_collations(holding(held, settings.apply_to(body), span)))
    }

    /// A call in `FROM`: the function's query, for the one row of its arguments.
    pub(super) fn inline_table(
        &mut self,
        function: &SqlFunction,
        origin: &Arc<Origin>,
        args: &[Expression],
        span: Span,
    ) -> Result<Resolved> {
        let (Some(declared), Kind::ScalarSubquery(query)) = (&function.table, &function.body.kind)
        else {
            let message = format!("`{}` gives a value, not a table.", function.name);
            return Err(Error::new("NOT_A_TABLE_FUNCTION", message));
        };
        let (scope, held) = self.within(&Rc::default(), Clause::Other, |this| {
            this.parameter_values(function, origin, args, span)
        })?;
        let (mut row, mut columns) = (vec![], scope.columns.into_vec());
        for (column, (_, value)) in columns.iter_mut().zip(held) {
            row.push(self.define(&column.name, value));
            column.id = row[row.len() - 1].id;
        }
        let scope = Scope::new(columns.into());
        let (body, settings) = self.in_body(function, origin, span, |this| {
            let body = this.within(&Rc::new(scope), Clause::Other, |this| this.plan(query))?;
            if declared.is_empty() {
                return Ok(body);
            }
            if declared.len() != body.output().len() {
                let class = "USER_DEFINED_FUNCTIONS.RETURN_COLUMN_COUNT_MISMATCH";
                let (wanted, found) = (declared.len(), body.output().len());
                let message = format!("The function has {wanted} columns, and its query {found}.");
                return Err(Error::new(class, message));
            }
            let columns = body.output().iter().zip(declared).map(|(column, field)| {
                let value = this.cast(column.expr(), &field.data_type, this.mode())?;
                Ok(this.define(&field.name, value))
            });
            Ok(body.project(columns.collect::<Result<_>>()?))
        })?;
        let (left, right) = (Plan::one_row().project(row), settings.apply_to_plan(body));
        let (kind, condition) = (JoinKind::Inner, Expr::boolean(true));
        let Resolved { scope, .. } = Resolved::unqualified(right.clone());
        let plan = Plan::new(Node::Join { kind, condition, lateral: true, left, right });
        Ok(Resolved { plan, scope }.qualified(std::slice::from_ref(function.name.last())))
    }

    fn in_body<T>(
        &mut self,
        function: &SqlFunction,
        origin: &Arc<Origin>,
        span: Span,
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, OwnSettings)> {
        self.inlining.enter(function)?;
        let visible = replace(&mut self.hidden_variables, self.variables.len());
        let resolved = self.under(origin, span, |this| {
            this.context.default_collation = function.default_collation.clone();
            resolve(this)
        });
        self.hidden_variables = visible;
        self.inlining.open.pop();
        resolved
    }

    /// The parameters as the body sees them, and the value of each.
    fn parameter_values(
        &mut self,
        function: &SqlFunction,
        origin: &Arc<Origin>,
        args: &[Expression],
        span: Span,
    ) -> Result<(Scope, Vec<(ColumnId, Expr)>)> {
        let defaults: Vec<_> =
            function.parameters.iter().map(|of| (&*of.name, of.default.as_ref())).collect();
        let given = in_parameter_order(function.name.last(), &defaults, args)?;
        let (mut columns, mut held) = (vec![], vec![]);
        let qualifier: Rc<[_]> = [Arc::clone(function.name.last())].into();
        for (position, (parameter, given)) in function.parameters.iter().zip(given).enumerate() {
            let value = match given {
                Given::Argument(value) => self.expression(value)?,
                Given::Default(default) => {
                    let (value, settings) = self.in_body(function, origin, span, |this| {
                        this.closed_expression(Scope::default(), default)
                    })?;
                    settings.apply_to(value)
                }
            };
            let value = self.cast(value, &parameter.data_type, self.mode())?.at(span);
            let value = with_implicit_collations(value);
            let id = match value.is_deterministic() {
                true => self.held_id(position, &value),
                false => self.context.new_column(),
            };
            let column = ScopeColumn::new(id, &parameter.name, &parameter.data_type);
            columns.push(ScopeColumn { qualifier: Rc::clone(&qualifier), ..column });
            held.push((id, value));
        }
        Ok((Scope::new(columns.into()), held))
    }

    fn closed_expression(&mut self, scope: Scope, expression: &Expression) -> Result<Expr> {
        let level = Level::new(&Rc::new(scope), Clause::Select, self.name_case());
        let (expr, level) = self.at_level(level, |this| this.expression(expression))?;
        if !level.aggregation.results.is_empty() || !level.windows.is_empty() {
            let class = "USER_DEFINED_FUNCTIONS.CANNOT_CONTAIN_COMPLEX_FUNCTIONS";
            let message = "A function sees one row, so it cannot aggregate or use a window.";
            return Err(Error::new(class, message));
        }
        Ok(expr)
    }
}
