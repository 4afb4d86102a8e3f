//! The functions that name collations, and the kernels that search and change case under one.

mod case;
mod occurrences;
mod patterns;
mod search;

use firesteel_types::{Collation, DataType, Error, Result};

use crate::collation::{Collator, key_of, key_type, require_comparable_strings};
use crate::{Bind, Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["collate"])
            .doc("collate(text, name) or text COLLATE name: the string under that collation.")
            .example("collate('Flint', 'UTF8_LCASE') = 'FLINT'", "true")
            .example("'é' COLLATE UNICODE < 'f'", "true")
            .scalar(2, collate),
        Function::named(&["collation"])
            .doc("The full name of the string's collation.")
            .example("collation('a' COLLATE de_ci)", "SYSTEM.BUILTIN.de_CI")
            .expansion(1, |call| {
                call.require_strings([0])?;
                Ok(match call.type_of(0).collation().unwrap_or(&Collation::Plain) {
                    Collation::Indeterminate => Term::string("null"),
                    named => Term::string(&format!("SYSTEM.BUILTIN.{named}")),
                })
            }),
        Function::named(&["$collation_key"])
            .doc("The value with bytes in place of its strings, which compare as those do.")
            .scalar(1, |call| {
                let data_type = call.type_of(0).clone();
                require_comparable_strings(&data_type)?;
                let overload =
                    Overload::rows(call.own_types(), key_type(&data_type), move |args, arena| {
                        key_of(args[0], &data_type, arena)
                    });
                Ok(overload.infallible())
            }),
    ]
}

fn collate(call: &Request<'_>) -> Result<Overload> {
    if !call.type_of(1).is_string() {
        return Err(Error::new("UNEXPECTED_INPUT_TYPE", "The name of a collation is a string."));
    }
    if call.args[1].constant.is_none() {
        return Err(Error::new("NON_FOLDABLE_ARGUMENT", "The name of a collation is a constant."));
    }
    let name = call.given_constant(1)?.as_str()?;
    let parts = Vec::from_iter(name.split('.').map(|part| part.trim().trim_matches('`')));
    let result = DataType::string_under(Collation::of_qualified_name(&parts)?);
    call.require_strings([0])?;
    Ok(Overload { parameters: call.own_types(), ..Overload::unchanged(&call.args[0], result) })
}

/// The function of the main `name` under `collator`. The types of `call` have no collations, and
/// `bind_plain` is the function's own bind step.
pub(crate) fn bind(
    name: &str,
    call: &Request<'_>,
    collator: Collator,
    bind_plain: &Bind<Overload>,
) -> Result<Overload> {
    let plain = bind_plain(call)?;
    match name {
        "upper" | "lower" | "initcap" => Ok(case::bind(name, collator, plain)),
        "like" => patterns::like(call, plain),
        "rlike" | "split" => patterns::regular_expression(call, bind_plain),
        _ if name.starts_with("regexp_") => patterns::regular_expression(call, bind_plain),
        _ => search::bind(name, call, collator, plain),
    }
}
