//! Arguments of scalar functions that are passed by name.

use firesteel_plan::Expr;
use firesteel_types::{DataType, Error, Result, Value};

use super::Analyzer;
use super::scope::same_name;
use crate::unresolved::{Expression, ExpressionKind as Kind};

/// The parameters of `mask`, the one scalar function of Spark's that has names for them, and the
/// defaults of all but the first.
const MASK: [(&str, Option<&str>); 5] = [
    ("str", None),
    ("upperChar", Some("X")),
    ("lowerChar", Some("x")),
    ("digitChar", Some("n")),
    ("otherChar", None),
];

pub fn is_named(argument: &Expression) -> bool {
    matches!(argument.kind, Kind::NamedArgument(_))
}

impl Analyzer<'_> {
    /// The arguments in the order of the parameters, with defaults for those that are left out.
    pub(super) fn in_position(&mut self, function: &str, args: &[Expression]) -> Result<Vec<Expr>> {
        if function != "mask" {
            let message = format!("`{function}` takes no arguments by name.");
            return Err(Error::new("NAMED_PARAMETERS_NOT_SUPPORTED", message));
        }
        let (positional, named) =
            args.split_at(args.iter().take_while(|arg| !is_named(arg)).count());
        let mut given: Vec<_> = self.expressions(positional)?.into_iter().map(Some).collect();
        given.resize(given.len().max(MASK.len()), None);
        for argument in named {
            let Kind::NamedArgument(name) = &argument.kind else {
                let message = "An argument without a name cannot follow one that has a name.";
                return Err(Error::new("UNEXPECTED_POSITIONAL_ARGUMENT", message));
            };
            let at =
                MASK.iter().position(|(known, _)| same_name(known, name)).ok_or_else(|| {
                    Error::new(
                        "UNRECOGNIZED_PARAMETER_NAME",
                        format!("`{function}` has no parameter `{name}`."),
                    )
                })?;
            if given[at].replace(self.expression(&argument.args[0])?).is_some() {
                let class = match at < positional.len() {
                    true => "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.BOTH_POSITIONAL_AND_NAMED",
                    false => {
                        "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE"
                    }
                };
                return Err(Error::new(class, format!("The parameter `{name}` is given twice.")));
            }
        }
        if given[0].is_none() {
            let message = format!("`{function}` needs its parameter `{}`.", MASK[0].0);
            return Err(Error::new("REQUIRED_PARAMETER_NOT_FOUND", message));
        }
        let default = |at: usize| Expr::literal(Value::new(MASK[at].1), DataType::String);
        Ok(given
            .into_iter()
            .enumerate()
            .map(|(at, arg)| arg.unwrap_or_else(|| default(at)))
            .collect())
    }
}
