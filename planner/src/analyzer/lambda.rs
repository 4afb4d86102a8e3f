//! Calls that take lambdas, and the variables of those.

use std::mem::take;
use std::sync::Arc;

use firesteel_functions::{Argument, BindHigherOrder, LambdaTypes, Request};
use firesteel_plan::{Call, Expr, Op};
use firesteel_types::{DataType, Error, NameCase, Result, Span};

use super::Analyzer;
use super::coerce::{UNEXPECTED_TYPE, as_written};
use crate::subqueries::has_subquery;
use crate::unresolved::{Expression, ExpressionKind as Kind};

/// A parameter of an enclosing lambda. Its slot is its position among them all.
pub struct Variable {
    /// Absent if the lambda leaves it out.
    name: Option<Arc<str>>,
    data_type: DataType,
}

pub fn misplaced_lambda() -> Error {
    let class = "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION";
    Error::new(class, "A lambda belongs only where a function such as `transform` takes one.")
}

struct Resolver<'r, 'a> {
    analyzer: &'r mut Analyzer<'a>,
    function: &'r str,
    written: &'r [Expression],
    resolved: Vec<Expr>,
}

impl LambdaTypes for Resolver<'_, '_> {
    fn resolve(
        &mut self,
        index: usize,
        parameters: &[DataType],
        optional: usize,
        wanted: Option<&DataType>,
    ) -> Result<DataType> {
        let (analyzer, written) = (&mut *self.analyzer, &self.written[index]);
        let span = analyzer.place(written.span);
        // Any other expression is a lambda that ignores its parameters.
        let (names, body) = match &written.kind {
            Kind::Lambda(names) => {
                check_names(names, parameters.len(), optional, analyzer.name_case())
                    .map_err(|error| error.at(span))?;
                (names.as_slice(), &written.args[0])
            }
            _ => (&[][..], written),
        };
        let first_slot = analyzer.variables.len();
        analyzer.variables.extend(parameters.iter().enumerate().map(|(at, data_type)| Variable {
            name: names.get(at).cloned(),
            data_type: data_type.clone(),
        }));
        let body = analyzer.expression(body);
        analyzer.variables.truncate(first_slot);
        let body = match (body?, wanted) {
            (body, _) if has_subquery(&body) => {
                let class = "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.HIGHER_ORDER_FUNCTION";
                return Err(Error::new(class, "A lambda cannot hold a subquery.").at(span));
            }
            (body, None) => body,
            (body, Some(wanted)) if [wanted, &DataType::Null].contains(&&body.data_type) => {
                analyzer.coerce(body, wanted)
            }
            (body, Some(wanted)) => {
                let (name, wanted, found) =
                    (self.function, wanted.quoted(), body.data_type.quoted());
                let message = format!("The lambda of `{name}` must give {wanted}, not {found}.");
                return Err(Error::new(UNEXPECTED_TYPE, message).at(span));
            }
        };
        let (op, result) = (Op::Lambda { first_slot: first_slot as u32 }, body.data_type.clone());
        self.resolved.push(Expr::new(op, [body], result.clone()).at(span));
        Ok(result)
    }
}

fn check_names(names: &[Arc<str>], most: usize, optional: usize, case: NameCase) -> Result<()> {
    if !(most - optional..=most).contains(&names.len()) {
        let expected =
            if optional == 0 { String::new() } else { format!("{} to ", most - optional) };
        let message =
            format!("This lambda takes {expected}{most} parameters, not {}.", names.len());
        return Err(Error::new("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", message));
    }
    let mut earlier = names.iter().enumerate();
    match earlier.find(|(at, name)| names[..*at].iter().any(|other| case.same(name, other))) {
        Some((_, name)) => {
            let message = format!("The lambda has two parameters called `{name}`.");
            Err(Error::new("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", message))
        }
        None => Ok(()),
    }
}

impl Analyzer<'_> {
    /// A call in which all after the first `values` arguments are lambdas.
    pub(super) fn higher_order(
        &mut self,
        name: &str,
        values: usize,
        bind: &BindHigherOrder,
        args: &[Expression],
        span: Span,
    ) -> Result<Expr> {
        let (values, written) = args.split_at(values.min(args.len()));
        if values.iter().any(|value| matches!(value.kind, Kind::Lambda(_))) {
            let class = "INVALID_LAMBDA_FUNCTION_CALL.PARAMETER_DOES_NOT_ACCEPT_LAMBDA_FUNCTION";
            return Err(Error::new(class, format!("`{name}` takes its lambdas last.")));
        }
        let values = self.expressions(values)?;
        let mut arguments: Vec<_> = values.iter().map(as_written).collect();
        arguments.resize(args.len(), Argument::of(DataType::Null));
        let (mode, environment) = (self.mode(), &self.context.environment.clone());
        let request = Request { name, args: &arguments, result: None, mode, environment };
        let mut lambdas = Resolver { analyzer: self, function: name, written, resolved: vec![] };
        let function = bind(&request, &mut lambdas)?;
        let lambdas = lambdas.resolved;
        let mut args = self.cast_arguments(name, values, &function.parameters)?;
        args.extend(lambdas);
        let call = Call::new(name, mode, function.nulls, true);
        Ok(Expr::new(Op::Call(call), args, function.result).at(span))
    }

    /// The innermost variable of this name.
    pub(super) fn variable(&self, name: &str) -> Option<Expr> {
        let slot = self
            .variables
            .iter()
            .rposition(|variable| {
                variable.name.as_ref().is_some_and(|own| self.name_case().same(own, name))
            })
            .filter(|slot| *slot >= self.hidden_variables)?;
        Some(Expr::new(Op::Variable(slot as u32), [], self.variables[slot].data_type.clone()))
    }

    /// Runs `resolve` where no variable can be seen, as in the arguments of an aggregate.
    pub(super) fn outside_lambdas<T>(&mut self, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let hidden = (take(&mut self.variables), take(&mut self.hidden_variables));
        let resolved = resolve(self);
        (self.variables, self.hidden_variables) = hidden;
        resolved
    }
}
