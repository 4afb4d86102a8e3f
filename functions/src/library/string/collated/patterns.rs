//! `LIKE` and regular expressions under `UTF8_LCASE`, where they ignore case.

use firesteel_types::{DataType, Datum, Result, Value};
use icu_casemap::CaseMapper;

use crate::library::shorthands::text;
use crate::library::string::pattern::Pattern;
use crate::{Bind, Overload, Request};

pub(super) fn like(call: &Request<'_>, plain: Overload) -> Result<Overload> {
    let escape = if call.args.len() == 3 { call.constant(2)?.as_str()? } else { "\\" }.to_owned();
    let constant = match call.argument_as(1, &DataType::String).constant {
        Some(Value::Bytes(pattern)) => Some(folded_pattern(&pattern, &escape)?),
        _ => None,
    };
    let can_fail = constant.is_none();
    let overload = Overload::rows(plain.parameters, DataType::Boolean, move |args, arena| {
        let pattern = match &constant {
            Some(pattern) => pattern,
            None => &folded_pattern(args[1].as_bytes(), &escape)?,
        };
        let text: String = text(args[0], arena).chars().map(folded).collect();
        Ok(pattern.matches(text.as_bytes()).into())
    });
    Ok(Overload { can_fail, ..overload })
}

/// What Java's regular expressions take a character for when they ignore case.
fn folded(character: char) -> char {
    let mapper = CaseMapper::new();
    match character.is_ascii() {
        true => character.to_ascii_lowercase(),
        false => mapper.simple_lowercase(mapper.simple_uppercase(character)),
    }
}

/// The escape may be a letter, whose case does matter, so a backslash takes its place.
fn folded_pattern(pattern: &[u8], escape: &str) -> Result<Pattern> {
    Pattern::parse(pattern, escape.as_bytes())?;
    let (mut rewritten, mut is_escaped) = (String::with_capacity(pattern.len()), false);
    for character in String::from_utf8_lossy(pattern).chars() {
        if !is_escaped && escape.starts_with(character) {
            is_escaped = true;
            continue;
        }
        if character == '\\' || is_escaped && matches!(character, '%' | '_') {
            rewritten.push('\\');
        }
        rewritten.push(folded(character));
        is_escaped = false;
    }
    Pattern::parse(rewritten.as_bytes(), b"\\")
}

/// The plain function, with flags before its second argument.
pub(super) fn regular_expression(
    call: &Request<'_>,
    bind_plain: &Bind<Overload>,
) -> Result<Overload> {
    let mut args = call.args.to_vec();
    args[1] = call.argument_as(1, &DataType::String);
    if let Some(Value::Bytes(pattern)) = &mut args[1].constant {
        *pattern = ignoring_case(pattern).into();
        return bind_plain(&Request { args: &args, ..*call });
    }
    let plain = bind_plain(call)?;
    let overload = Overload::rows(plain.parameters, plain.result, move |args, arena| {
        let mut args = args.to_vec();
        args[1] = Datum::Bytes(arena.alloc_slice_copy(&ignoring_case(args[1].as_bytes())));
        plain.kernel.call(&args, arena)
    });
    Ok(overload.with_nulls(plain.nulls))
}

/// The empty pattern stays empty, since `split` treats it apart.
fn ignoring_case(pattern: &[u8]) -> Vec<u8> {
    if pattern.is_empty() { Vec::new() } else { [b"(?iu)", pattern].concat() }
}
