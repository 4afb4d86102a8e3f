//! Matching of `LIKE` patterns.

use bumpalo::Bump;
use firesteel_types::{ByteStrings, Column, CompareOp, Datum, Error, Result};
use memchr::memmem::Finder;

use super::substring::skip_chars;
use crate::compare::{SHORT_STRING, emit_equals, same_bytes};
use crate::loops::map_strings;
use crate::{Emit, IntOp, Kernel, Reg, RegType};

/// As a kernel, it tests the first argument.
pub(super) enum Pattern {
    Exactly(Vec<u8>),
    /// Plain text with `%` in between.
    Parts {
        prefix: Vec<u8>,
        middle: Vec<Finder<'static>>,
        suffix: Vec<u8>,
    },
    /// One with `_` in it.
    Tokens(Vec<Token>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Byte(u8),
    AnyChar,
    AnyText,
}

impl Pattern {
    pub fn parse(pattern: &[u8], escape: &[u8]) -> Result<Self> {
        let (mut tokens, mut rest) = (Vec::with_capacity(pattern.len()), pattern);
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix(escape) {
                let escaped =
                    [escape, b"%", b"_"].into_iter().find(|special| after.starts_with(special));
                let escaped = escaped.ok_or_else(|| misplaced_escape(pattern, after.is_empty()))?;
                tokens.extend(escaped.iter().copied().map(Token::Byte));
                rest = &after[escaped.len()..];
                continue;
            }
            tokens.push(match rest[0] {
                b'%' => Token::AnyText,
                b'_' => Token::AnyChar,
                byte => Token::Byte(byte),
            });
            rest = &rest[1..];
        }
        let plain = |part: &[Token]| {
            part.iter()
                .map(|token| if let Token::Byte(byte) = token { Some(*byte) } else { None })
                .collect()
        };
        let parts: Option<Vec<Vec<u8>>> =
            tokens.split(|token| *token == Token::AnyText).map(plain).collect();
        Ok(parts.map_or_else(|| Self::Tokens(tokens), |parts| Self::of_parts(&parts)))
    }

    /// The parts in their order, with any text between them but none before or after.
    pub fn of_parts(parts: &[impl AsRef<[u8]>]) -> Self {
        match parts {
            [prefix, middle @ .., suffix] => Self::Parts {
                prefix: prefix.as_ref().into(),
                middle: middle
                    .iter()
                    .map(AsRef::as_ref)
                    .filter(|part| !part.is_empty())
                    .map(|part| Finder::new(part).into_owned())
                    .collect(),
                suffix: suffix.as_ref().into(),
            },
            _ => Self::Exactly(parts.iter().flat_map(|only| only.as_ref()).copied().collect()),
        }
    }

    #[inline]
    pub fn matches(&self, text: &[u8]) -> bool {
        match self {
            Self::Exactly(expected) => same_bytes(text, expected),
            Self::Parts { prefix, middle, suffix } => {
                let Some(spare) = text.len().checked_sub(prefix.len() + suffix.len()) else {
                    return false;
                };
                let (head, rest) = text.split_at(prefix.len());
                let (inner, tail) = rest.split_at(spare);
                let after = |rest: &'_ [u8], part: &Finder<'_>| {
                    Some(part.find(rest)? + part.needle().len())
                };
                same_bytes(head, prefix)
                    && same_bytes(tail, suffix)
                    && middle
                        .iter()
                        .try_fold(0, |at, part| Some(at + after(&inner[at..], part)?))
                        .is_some()
            }
            Self::Tokens(tokens) => matches_tokens(text, tokens),
        }
    }

    /// Where the strings lie close together and in order, one search runs through all of them and
    /// only those that it stops in are matched.
    fn search_buffer(&self, strings: &ByteStrings, part: &Finder<'_>) -> Option<Column> {
        let (starts, ends) = (strings.starts(), strings.ends());
        let in_order =
            ends.iter().zip(starts.get(1..)?).fold(true, |all, (end, next)| all & (end <= next));
        let used: u64 = starts.iter().zip(ends).map(|(start, end)| u64::from(end - start)).sum();
        let (mut from, last) = (starts[0] as usize, *ends.last()? as usize);
        if !in_order || (last - from) as u64 > 2 * used {
            return None;
        }
        let (mut flags, mut row) = (vec![0_i8; starts.len()], 0);
        while let Some(found) = part.find(&strings.data()[from..last]) {
            row += ends[row..].iter().take_while(|end| **end as usize <= from + found).count();
            flags[row] = self.matches(strings.get(row)).into();
            from = ends[row] as usize;
        }
        Some(flags.into())
    }
}

fn misplaced_escape(pattern: &[u8], at_end: bool) -> Error {
    let class =
        if at_end { "INVALID_FORMAT.ESC_AT_THE_END" } else { "INVALID_FORMAT.ESC_IN_THE_MIDDLE" };
    let pattern = String::from_utf8_lossy(pattern);
    Error::new(
        class,
        format!(
            "In the pattern '{pattern}', the escape character must come before %, _ or itself."
        ),
    )
}

/// On a mismatch only the latest `%` needs to take more, so this is at worst quadratic.
fn matches_tokens(text: &[u8], tokens: &[Token]) -> bool {
    let (mut at, mut next, mut retry) = (0, 0, None);
    loop {
        match (tokens.get(next), text.get(at)) {
            (None, None) => return true,
            (Some(Token::AnyText), _) => retry = Some((at, next)),
            (Some(Token::AnyChar), Some(_)) => at = skip_chars(text, at, 1),
            (Some(Token::Byte(expected)), Some(byte)) if expected == byte => at += 1,
            _ => {
                let Some((taken, wildcard)) = retry.filter(|(taken, _)| *taken < text.len()) else {
                    return false;
                };
                (at, next) = (skip_chars(text, taken, 1), wildcard);
                continue;
            }
        }
        next += 1;
    }
}

impl Kernel for Pattern {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.matches(args[0].as_bytes()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        if let Self::Parts { middle, .. } = self
            && let Some(longest) = middle.iter().max_by_key(|part| part.needle().len())
            && let Some(flags) = self.search_buffer(args[0].values.strings()?, longest)
        {
            return Some(flags);
        }
        map_strings(&args[0], |text| i8::from(self.matches(text)))
    }

    fn is_search(&self) -> bool {
        matches!(self, Self::Parts { middle, .. } if !middle.is_empty())
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        match self {
            Self::Exactly(expected) if expected.len() <= SHORT_STRING => {
                Some(emit_equals(ir, args[0], expected))
            }
            Self::Parts { prefix, middle, suffix }
                if middle.is_empty() && prefix.len() + suffix.len() <= SHORT_STRING =>
            {
                let length = ir.bytes_len(args[0]);
                let mut matches = ir.compare_to(
                    CompareOp::GreaterEq,
                    length,
                    (prefix.len() + suffix.len()) as i128,
                );
                let (start, near_end) =
                    (ir.int(RegType::Int, 0), ir.op_with(IntOp::Sub, length, suffix.len() as i128));
                for (at, part) in [(start, prefix), (near_end, suffix)] {
                    if !part.is_empty() {
                        let is_there = ir.bytes_match(args[0], at, part);
                        matches = ir.int_op(IntOp::And, matches, is_there);
                    }
                }
                Some(matches)
            }
            _ => None,
        }
    }
}
