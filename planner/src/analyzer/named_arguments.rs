//! Arguments that are passed by name.

use std::borrow::Cow;

use firesteel_functions::find_function;
use firesteel_types::{Error, Result};

use super::suggest::suggestion;
use crate::parser::parse_expression;
use crate::unresolved::{Expression, ExpressionKind as Kind};

/// Where a parameter gets its value from.
pub enum Given<'a, D> {
    Argument(&'a Expression),
    Default(D),
}

pub fn is_named(argument: &Expression) -> bool {
    matches!(argument.kind, Kind::NamedArgument(_))
}

/// The arguments of a function that is not defined in SQL, with none passed by name any more.
pub fn positional<'a>(function: &str, args: &'a [Expression]) -> Result<Cow<'a, [Expression]>> {
    if !args.iter().any(is_named) {
        return Ok(args.into());
    }
    let parameters = find_function(function).map_or(&[][..], |found| found.parameters);
    if parameters.is_empty() {
        let message = format!("`{function}` takes no arguments by name.");
        return Err(Error::new("NAMED_PARAMETERS_NOT_SUPPORTED", message));
    }
    let value = |given| match given {
        Given::Argument(argument) => Ok(Expression::clone(argument)),
        Given::Default(sql) => parse_expression(sql),
    };
    let values = in_parameter_order(function, parameters, args)?.into_iter().map(value);
    values.collect::<Result<Vec<_>>>().map(Cow::Owned)
}

/// A value for each of `parameters`, which are names with their defaults.
pub fn in_parameter_order<'a, D: Copy>(
    function: &str,
    parameters: &[(&str, Option<D>)],
    args: &'a [Expression],
) -> Result<Vec<Given<'a, D>>> {
    let mut ordered: Vec<_> = args.iter().take_while(|arg| !is_named(arg)).map(Some).collect();
    let (positional, most) = (ordered.len(), parameters.len());
    let least = parameters.iter().filter(|(_, default)| default.is_none()).count();
    if positional > most || positional == args.len() && positional < least {
        let least = if least < most { format!("{least} to ") } else { String::new() };
        let message = format!("`{function}` takes {least}{most} arguments, not {}.", args.len());
        return Err(Error::new("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", message));
    }
    ordered.resize(most, None);
    for arg in &args[positional..] {
        let Kind::NamedArgument(key) = &arg.kind else {
            let message = "An argument without a name follows one with a name.";
            return Err(Error::new("UNEXPECTED_POSITIONAL_ARGUMENT", message));
        };
        let Some(at) = parameters.iter().position(|(name, _)| name.eq_ignore_ascii_case(key))
        else {
            let hint = suggestion(key, parameters.iter().map(|(name, _)| (*name).to_owned()));
            let message = format!("`{function}` has no parameter `{key}`.{hint}");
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
    let value = |(argument, (name, default)): (Option<&'a Expression>, &(&str, Option<D>))| {
        argument.map(Given::Argument).or(default.map(Given::Default)).ok_or_else(|| {
            let message = format!("The call of `{function}` gives no value for `{name}`.");
            Error::new("REQUIRED_PARAMETER_NOT_FOUND", message)
        })
    };
    ordered.into_iter().zip(parameters).map(value).collect()
}
