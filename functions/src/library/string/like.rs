//! Tests for a pattern or a piece of text.

use firesteel_types::{DataType, Datum, Error, Result, Value};

use super::pattern::Pattern;
use crate::{Function, Overload, Request, Term};

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["like"])
            .doc(
                "Whether a string matches a pattern, in which `%` is any text and `_` any \
                 character, unless escaped.",
            )
            .example("'firesteel' LIKE 'f_re%l'", "true")
            .example("'50%' LIKE '%!%' ESCAPE '!'", "true")
            .scalar(2..=3, like),
        Function::named(&["ilike"])
            .doc("Like `like`, but ignores case.")
            .example("'Flint' ILIKE 'fL%'", "true")
            .expansion(2..=3, |call| {
                call.accept_all(&[DataType::String, DataType::String])?;
                let lowered = |index| {
                    if index < 2 {
                        Term::call("lower", [Term::Arg(index)])
                    } else {
                        Term::Arg(index)
                    }
                };
                Ok(Term::call("like", (0..call.args.len()).map(lowered).collect::<Vec<_>>()))
            }),
        Function::named(&["startswith"])
            .doc("Whether the first string or binary value starts with the second.")
            .example("startswith('tinder', 'tin')", "true")
            .scalar(2, |call| {
                has_part(call, |part| Pattern::of_parts(&[part, b""]), <[u8]>::starts_with)
            }),
        Function::named(&["endswith"])
            .doc("Whether the first string or binary value ends with the second.")
            .example("endswith('tinder', 'tin')", "false")
            .scalar(2, |call| {
                has_part(call, |part| Pattern::of_parts(&[b"", part]), <[u8]>::ends_with)
            }),
        Function::named(&["contains"])
            .doc("Whether the second string or binary value occurs in the first.")
            .example("contains('tinder', 'nd')", "true")
            .scalar(2, |call| {
                let occurs = |text: &[u8], part: &[u8]| memchr::memmem::find(text, part).is_some();
                has_part(call, |part| Pattern::of_parts(&[b"", part, b""]), occurs)
            }),
    ]
}

fn like(call: &Request<'_>) -> Result<Overload> {
    let parameters = call.accept_all(&[const { DataType::String }; 3])?;
    let escape = if call.args.len() == 3 { call.constant(2)? } else { Datum::from("\\") };
    if escape.as_str()?.chars().count() != 1 {
        return Err(Error::new("INVALID_ESCAPE_CHAR", "The escape of LIKE must be one character."));
    }
    if let Some(Value::Bytes(pattern)) = call.argument_as(1, &DataType::String).constant {
        let pattern = Pattern::parse(&pattern, escape.as_bytes())?;
        return Ok(Overload::new(parameters, DataType::Boolean, pattern).infallible());
    }
    let escape = escape.as_bytes().to_vec();
    Ok(Overload::rows(parameters, DataType::Boolean, move |args, _| {
        Ok(Pattern::parse(args[1].as_bytes(), &escape)?.matches(args[0].as_bytes()).into())
    }))
}

fn has_part(
    call: &Request<'_>,
    compile: fn(&[u8]) -> Pattern,
    test: fn(&[u8], &[u8]) -> bool,
) -> Result<Overload> {
    let parameters = vec![call.accept_string_or_binary(0)?, call.accept_string_or_binary(1)?];
    let overload = match call.argument_as(1, &parameters[1]).constant {
        Some(Value::Bytes(part)) => Overload::new(parameters, DataType::Boolean, compile(&part)),
        _ => Overload::rows(parameters, DataType::Boolean, move |args, _| {
            Ok(test(args[0].as_bytes(), args[1].as_bytes()).into())
        }),
    };
    Ok(overload.infallible())
}
