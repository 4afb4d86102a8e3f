//! Cuts an XPath into tokens. Whether `*` or `div` is an operator is left to the parser.

use firesteel_types::Result;

use super::invalid_path;
use crate::excerpt;
use crate::xml::characters::{SPACES, continues_name, starts_name};

/// It bounds the depth of an expression too.
const MAX_TOKENS: usize = 2000;
/// Each comes before those that it starts with.
const SYMBOLS: [&str; 21] = [
    "//", "::", "..", "!=", "<=", ">=", "/", ".", "(", ")", "[", "]", "@", ",", "|", "+", "-", "=",
    "<", ">", "*",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Symbol(&'a str),
    /// Such as `a`, `n:a` or `n:*`.
    Name(&'a str),
    Number(f64),
    String(&'a str),
}

pub fn tokens(path: &str) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), path.trim_start_matches(SPACES));
    while !rest.is_empty() {
        let (token, length) = first_token(rest)
            .ok_or_else(|| invalid_path(path, &format!("{} was not expected", excerpt(rest))))?;
        if tokens.len() == MAX_TOKENS {
            return Err(invalid_path(path, "it has more than 2,000 tokens"));
        }
        tokens.push(token);
        rest = rest[length..].trim_start_matches(SPACES);
    }
    Ok(tokens)
}

fn first_token(text: &str) -> Option<(Token<'_>, usize)> {
    if let Some(quote) = text.chars().next().filter(|first| matches!(first, '"' | '\'')) {
        let (string, _) = text[1..].split_once(quote)?;
        return Some((Token::String(string), string.len() + 2));
    }
    if text.strip_prefix('.').unwrap_or(text).starts_with(|first: char| first.is_ascii_digit()) {
        let length = text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len());
        return Some((Token::Number(text[..length].parse().ok()?), length));
    }
    if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        return Some((Token::Symbol(symbol), symbol.len()));
    }
    let first = unprefixed_length(text)?;
    let second = match text[first..].strip_prefix(':') {
        Some(local) if local.starts_with('*') => Some(1),
        local => local.and_then(unprefixed_length),
    };
    let length = first + second.map_or(0, |length| length + 1);
    Some((Token::Name(&text[..length]), length))
}

/// Of the name without a colon that `text` starts with.
fn unprefixed_length(text: &str) -> Option<usize> {
    let length = text.find(|it| it == ':' || !continues_name(it)).unwrap_or(text.len());
    text[..length].starts_with(starts_name).then_some(length)
}
