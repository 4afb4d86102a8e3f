//! Text to bytes and back, and strings whose bytes may not be UTF-8.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result};

use crate::library::shorthands::text;
use crate::{EvalMode, Function, Overload, Request, Term};

/// The most branches that `decode` nests in one another.
const LONGEST_CHAIN: usize = 16;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["encode"])
            .doc(
                "The bytes of a string in US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE \
                 or UTF-32.",
            )
            .example("hex(encode('é', 'UTF-16LE'))", "E900")
            .body(encode),
        Function::named(&["decode"])
            .doc(
                "decode(bytes, charset) reverses `encode`; decode(x, search, result, ...[, \
                 default]) gives the result of the first search that equals x.",
            )
            .example("decode(X'E9', 'ISO-8859-1')", "é")
            .example("decode(NULL, 1, 'one', NULL, 'unknown', 'many')", "unknown")
            .expansion(2.., either_decode),
        Function::named(&["$decode"])
            .doc("The string that the bytes stand for in a charset.")
            .body(decode),
        Function::named(&["is_valid_utf8"])
            .doc("Whether the string's bytes are UTF-8.")
            .example("is_valid_utf8(X'C3')", "false")
            .scalar(1, |call| {
                of_string(call, DataType::Boolean, |bytes, _| Ok(bytes.as_str().is_ok().into()))
                    .map(Overload::infallible)
            }),
        Function::named(&["make_valid_utf8"])
            .doc("The string with U+FFFD in place of bytes that are not UTF-8.")
            .example("hex(make_valid_utf8(X'41C3'))", "41EFBFBD")
            .scalar(1, |call| {
                of_string(call, DataType::String, |bytes, arena| Ok(text(bytes, arena).into()))
                    .map(Overload::infallible)
            }),
        Function::named(&["validate_utf8"])
            .doc("The string if its bytes are UTF-8, and else an error.")
            .example("validate_utf8(X'C3A9')", "é")
            .scalar(1, validate),
        Function::named(&["try_validate_utf8"])
            .doc("The string if its bytes are UTF-8, and else NULL.")
            .example("try_validate_utf8(X'C3') IS NULL", "true")
            .scalar(1, |call| Ok(validate(call)?.failing_only_if_ansi(EvalMode::Try))),
    ]
}

fn either_decode(call: &Request<'_>) -> Result<Term> {
    let count = call.args.len();
    if count == 2 {
        call.accept_all(&[DataType::Binary, DataType::String])?;
        return Ok(Term::call("$decode", Term::args(2)));
    }
    let default =
        if count.is_multiple_of(2) { Term::Arg(count - 1) } else { Term::null(DataType::String) };
    Ok(choice(&(1..count - 1).step_by(2).collect::<Vec<_>>(), default))
}

/// The argument after the first of the `searches` that equals argument 0.
fn choice(searches: &[usize], default: Term) -> Term {
    let equals =
        |search: &usize| Term::NullSafeEq(Box::new(Term::Arg(0)), Box::new(Term::Arg(*search)));
    if searches.len() <= LONGEST_CHAIN {
        return searches
            .iter()
            .rfold(default, |rest, search| equals(search).choose(Term::Arg(search + 1), rest));
    }
    let (first, second) = searches.split_at(searches.len() / 2);
    Term::Or(first.iter().map(equals).collect())
        .choose(choice(first, Term::null(DataType::Null)), choice(second, default))
}

fn of_string(
    call: &Request<'_>,
    result: DataType,
    body: for<'a> fn(Datum<'a>, &'a Bump) -> Result<Datum<'a>>,
) -> Result<Overload> {
    Ok(Overload::rows(call.accept_all(&[DataType::String])?, result, move |args, arena| {
        body(args[0], arena)
    }))
}

fn validate(call: &Request<'_>) -> Result<Overload> {
    of_string(call, DataType::String, |bytes, _| bytes.as_str().map(Datum::from))
}

fn unknown(charset: &str) -> Error {
    let known = "US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE, UTF-16LE and UTF-32";
    Error::new(
        "INVALID_PARAMETER_VALUE.CHARSET",
        format!("The charsets are {known}, not '{charset}'."),
    )
}

fn encode(text: &str, charset: &str) -> Result<Vec<u8>> {
    let big_endian = || text.encode_utf16().flat_map(u16::to_be_bytes);
    let bytes = match charset.to_ascii_uppercase().as_str() {
        "UTF-8" => Some(text.into()),
        "US-ASCII" => text.is_ascii().then(|| text.into()),
        "ISO-8859-1" => text.chars().map(|one| u8::try_from(one).ok()).collect(),
        "UTF-16" if !text.is_empty() => {
            Some([0xFE, 0xFF].into_iter().chain(big_endian()).collect())
        }
        "UTF-16" | "UTF-16BE" => Some(big_endian().collect()),
        "UTF-16LE" => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        "UTF-32" => Some(text.chars().flat_map(|one| u32::from(one).to_be_bytes()).collect()),
        _ => return Err(unknown(charset)),
    };
    bytes.ok_or_else(|| {
        Error::new(
            "MALFORMED_CHARACTER_CODING",
            format!("The string has a character that {charset} lacks."),
        )
    })
}

fn decode(bytes: &[u8], charset: &str) -> Result<String> {
    let text = match (charset.to_ascii_uppercase().as_str(), bytes) {
        ("US-ASCII", _) if !bytes.is_ascii() => None,
        ("UTF-8" | "US-ASCII", _) => String::from_utf8(bytes.into()).ok(),
        ("ISO-8859-1", _) => Some(bytes.iter().copied().map(char::from).collect()),
        ("UTF-16", [0xFF, 0xFE, rest @ ..]) | ("UTF-16LE", rest) => utf16(rest, u16::from_le_bytes),
        ("UTF-16", [0xFE, 0xFF, rest @ ..]) | ("UTF-16" | "UTF-16BE", rest) => {
            utf16(rest, u16::from_be_bytes)
        }
        ("UTF-32", [0xFF, 0xFE, 0, 0, rest @ ..]) => utf32(rest, u32::from_le_bytes),
        ("UTF-32", [0, 0, 0xFE, 0xFF, rest @ ..] | rest) => utf32(rest, u32::from_be_bytes),
        _ => return Err(unknown(charset)),
    };
    text.ok_or_else(|| {
        Error::new("MALFORMED_CHARACTER_CODING", format!("The bytes are not valid {charset}."))
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(units.iter().copied().map(unit)).map(Result::ok).collect()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    let (units, []) = bytes.as_chunks() else { return None };
    units.iter().copied().map(unit).map(char::from_u32).collect()
}
