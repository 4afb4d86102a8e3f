//! Parses JSON into a flat list of nodes that point into its text. Numbers keep their digits and
//! any value its own text, and the forms that Spark allows beyond the standard are accepted.

use std::borrow::Cow;
use std::ops::Range;

use firesteel_types::{Result, with_stack};

use crate::formats::options::Options;

const MAX_DEPTH: usize = 1000;
pub const TOO_DEEP: &str = "the JSON is nested more than 1,000 levels deep";
const MALFORMED: &str = "the text is not complete, valid JSON";
pub const NON_NUMBERS: [&str; 6] = ["NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"];

#[derive(Clone, Copy, Debug)]
pub struct Syntax {
    single_quotes: bool,
    non_numbers: bool,
    control_characters: bool,
    leading_zeros: bool,
    bare_keys: bool,
}

impl Syntax {
    /// That of the functions which take no options.
    pub const HIVE: Self = Self {
        single_quotes: true,
        non_numbers: false,
        control_characters: true,
        leading_zeros: false,
        bare_keys: false,
    };

    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            single_quotes: options.flag("allowSingleQuotes")?.unwrap_or(true),
            non_numbers: options.flag("allowNonNumericNumbers")?.unwrap_or(true),
            control_characters: options.flag("allowUnquotedControlChars")?.unwrap_or(false),
            leading_zeros: options.flag("allowNumericLeadingZeros")?.unwrap_or(false),
            bare_keys: options.flag("allowUnquotedFieldNames")?.unwrap_or(false),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Null,
    Boolean,
    Integer,
    Float,
    String,
    Array,
    /// Its children are keys and values in turn.
    Object,
}

#[derive(Debug)]
struct Node {
    kind: Kind,
    text: Range<usize>,
    /// The position after the last node inside this one.
    next: usize,
}

#[derive(Debug, Default)]
pub struct Tape(Vec<Node>);

impl Tape {
    /// The first value of `text`, and the text after it. The error is the cause.
    pub fn parse<'a>(
        &'a mut self,
        text: &'a str,
        syntax: Syntax,
    ) -> Result<(Json<'a>, &'a str), &'static str> {
        self.0.clear();
        let mut parser = Parser { bytes: text.as_bytes(), at: 0, nodes: &mut self.0, syntax };
        parser.value(0)?;
        let rest = &text[parser.at..];
        Ok((Json { nodes: &self.0, index: 0, source: text }, rest))
    }
}

#[derive(Clone, Copy)]
pub struct Json<'a> {
    nodes: &'a [Node],
    index: usize,
    source: &'a str,
}

impl<'a> Json<'a> {
    pub fn kind(self) -> Kind {
        self.nodes[self.index].kind
    }

    /// As it was written.
    pub fn raw(self) -> &'a str {
        &self.source[self.nodes[self.index].text.clone()]
    }

    /// The contents of a string, and any other value as it was written.
    pub fn text(self) -> Cow<'a, str> {
        match self.raw() {
            raw if raw.starts_with(['"', '\'']) => unescape(&raw[1..raw.len() - 1]),
            raw => raw.into(),
        }
    }

    pub fn children(self) -> impl Iterator<Item = Json<'a>> {
        let (mut index, end) = (self.index + 1, self.nodes[self.index].next);
        std::iter::from_fn(move || {
            let child = (index < end).then_some(Json { index, ..self })?;
            index = self.nodes[index].next;
            Some(child)
        })
    }

    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Json<'a>)> {
        let mut children = self.children();
        std::iter::from_fn(move || Some((children.next()?.text(), children.next()?)))
    }
}

/// Of a string whose escapes the parser has checked.
fn unescape(mut text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find('\\') {
        plain.push_str(&text[..at]);
        text = &text[at..];
        if text.starts_with("\\u") {
            let units = std::iter::from_fn(|| {
                let digits;
                (digits, text) = text.strip_prefix("\\u")?.split_at(4);
                u16::from_str_radix(digits, 16).ok()
            });
            plain.extend(
                char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)),
            );
            continue;
        }
        plain.push(match text.as_bytes()[1] {
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            itself => itself.into(),
        });
        text = &text[2..];
    }
    (plain + text).into()
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
    nodes: &'a mut Vec<Node>,
    syntax: Syntax,
}

impl Parser<'_> {
    fn value(&mut self, depth: usize) -> Result<Kind, &'static str> {
        let first = self.peek().ok_or(MALFORMED)?;
        let (index, start) = (self.nodes.len(), self.at);
        self.nodes.push(Node { kind: Kind::Null, text: 0..0, next: 0 });
        let kind = match first {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(TOO_DEEP),
            b'[' => with_stack(|| self.container(Kind::Array, b']', depth + 1))?,
            b'{' => with_stack(|| self.container(Kind::Object, b'}', depth + 1))?,
            b'"' => self.string(first).ok_or(MALFORMED)?,
            b'\'' if self.syntax.single_quotes => self.string(first).ok_or(MALFORMED)?,
            _ => self.word().ok_or(MALFORMED)?,
        };
        self.nodes[index] = Node { kind, text: start..self.at, next: self.nodes.len() };
        Ok(kind)
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        self.at = self.bytes.len() - self.bytes[self.at..].trim_ascii_start().len();
        self.bytes.get(self.at).copied()
    }

    fn eat(&mut self, mark: u8) -> bool {
        let is_next = self.peek() == Some(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn container(&mut self, kind: Kind, close: u8, depth: usize) -> Result<Kind, &'static str> {
        self.at += 1;
        let mut is_first = true;
        while !self.eat(close) {
            if !std::mem::take(&mut is_first) && !self.eat(b',') {
                return Err(MALFORMED);
            }
            if kind == Kind::Object
                && !((self.bare_key() || self.value(depth)? == Kind::String) && self.eat(b':'))
            {
                return Err(MALFORMED);
            }
            self.value(depth)?;
        }
        Ok(kind)
    }

    /// Takes a key without quotes, if one is allowed and next.
    fn bare_key(&mut self) -> bool {
        if !self.syntax.bare_keys || self.peek().is_none() {
            return false;
        }
        let is_part = |byte: &&u8| {
            byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_$@#*+-".contains(byte)
        };
        let text = self.at..self.at + self.bytes[self.at..].iter().take_while(is_part).count();
        if text.is_empty() {
            return false;
        }
        self.at = text.end;
        self.nodes.push(Node { kind: Kind::String, text, next: self.nodes.len() + 1 });
        true
    }

    fn string(&mut self, quote: u8) -> Option<Kind> {
        self.at += 1;
        loop {
            let rest = &self.bytes[self.at..];
            let plain =
                rest.iter().position(|byte| *byte == quote || *byte == b'\\' || *byte < b' ')?;
            self.at += plain;
            self.at += match &rest[plain..] {
                [b'\\', b'u', digits @ ..]
                    if digits.get(..4)?.iter().all(u8::is_ascii_hexdigit) =>
                {
                    6
                }
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'\'', ..] if self.syntax.single_quotes => 2,
                [..b' ', ..] if self.syntax.control_characters => 1,
                [end, ..] => {
                    self.at += 1;
                    return (*end == quote).then_some(Kind::String);
                }
                [] => return None,
            };
        }
    }

    fn word(&mut self) -> Option<Kind> {
        let rest = &self.bytes[self.at..];
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let word = &rest[..rest.iter().take_while(is_part).count()];
        self.at += word.len();
        match word {
            b"null" => Some(Kind::Null),
            b"true" | b"false" => Some(Kind::Boolean),
            _ => number(word, self.syntax.leading_zeros).or_else(|| {
                let is_known = NON_NUMBERS.iter().any(|known| known.as_bytes() == word);
                (is_known && self.syntax.non_numbers).then_some(Kind::Float)
            }),
        }
    }
}

fn number(word: &[u8], leading_zeros: bool) -> Option<Kind> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then(|| &text[digits..])
    }
    let mut rest = match word.strip_prefix(b"-").unwrap_or(word) {
        [b'0', rest @ ..] if !leading_zeros => rest,
        unsigned => after_digits(unsigned)?,
    };
    let kind = if rest.is_empty() { Kind::Integer } else { Kind::Float };
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    if let [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] = rest {
        rest = after_digits(exponent)?;
    }
    rest.is_empty().then_some(kind)
}
