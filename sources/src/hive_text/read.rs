//! Reads Hive's text. As in Hive, a value that is missing or malformed is NULL.

use std::collections::HashSet;
use std::fmt;

use data_encoding::BASE64_NOPAD;
use firesteel_functions::{Argument, Bump, Environment, EvalMode, Overload, cast};
use firesteel_types::{DataType, Datum, Field, Result, SequenceBuilder};

use super::{Syntax, line_decoder, listed_columns};
use crate::files::OpenRequest;
use crate::text::{Decoder, TextFormat};

pub struct HiveText {
    fields: Vec<Field>,
    parsers: Vec<Parser>,
    syntax: Syntax,
}

/// Of one type.
struct Parser {
    data_type: DataType,
    /// For numbers with a fraction, dates and timestamps.
    cast: Option<Overload>,
    /// For the element, the key and the value, or the fields.
    parts: Vec<Parser>,
}

impl Parser {
    fn new(data_type: &DataType, environment: &Environment) -> Result<Self> {
        use DataType::*;
        let parts: Vec<&DataType> = match data_type {
            Array(element) => vec![element],
            Map(key, value) => vec![key, value],
            Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
            _ => Vec::new(),
        };
        let needs_cast =
            matches!(data_type, Float | Double | Decimal { .. } | Date | Timestamp | TimestampNtz);
        let bind = || cast::bind(&Argument::of(String), data_type, EvalMode::Try, environment);
        Ok(Self {
            data_type: data_type.clone(),
            cast: needs_cast.then(bind).transpose()?,
            parts: parts.iter().map(|part| Self::new(part, environment)).collect::<Result<_>>()?,
        })
    }
}

impl HiveText {
    pub fn open(request: &OpenRequest) -> Result<Self> {
        let fields = listed_columns(request)?;
        let (syntax, environment) =
            (Syntax::new(fields, request.options)?, Environment::new(request.settings)?);
        let parsers = fields.iter().map(|field| Parser::new(&field.data_type, &environment));
        Ok(Self { fields: fields.to_vec(), parsers: parsers.collect::<Result<_>>()?, syntax })
    }
}

impl Syntax {
    /// The pieces between the separators of `level` that are not escaped.
    fn split<'a>(&self, text: &'a str, level: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let (separator, escape, mut rest) = (self.separators[level], self.escape, Some(text));
        std::iter::from_fn(move || {
            let (text, mut from) = (rest.take()?, 0);
            let next = |from| {
                memchr::memchr2(
                    separator,
                    escape.unwrap_or(separator),
                    text.as_bytes().get(from..)?,
                )
            };
            while let Some(at) = next(from).map(|found| from + found) {
                if text.as_bytes()[at] == separator {
                    rest = Some(&text[at + 1..]);
                    return Some(&text[..at]);
                }
                from = at + 2;
            }
            Some(text)
        })
    }

    /// `level` is that of the separators within `text`.
    fn value<'a>(
        &self,
        text: Option<&'a str>,
        parser: &Parser,
        level: usize,
        arena: &'a Bump,
    ) -> Result<Datum<'a>> {
        let Some(text) = text.filter(|text| *text != self.null) else { return Ok(Datum::Null) };
        if !parser.data_type.is_nested() {
            return Ok(flat(self.unescaped(text, arena), parser, arena).unwrap_or(Datum::Null));
        }
        let (mut items, mut pieces) = (SequenceBuilder::default(), self.split(text, level));
        match (&parser.data_type, &parser.parts[..]) {
            (DataType::Struct(_), fields) => {
                for field in fields {
                    let value = self.value(pieces.next(), field, level + 1, arena)?;
                    items.push(value, field.data_type.repr());
                }
            }
            _ if text.is_empty() => {}
            (_, [keys, values]) => {
                let mut seen = HashSet::new();
                for entry in pieces {
                    let key = self.split(entry, level + 1).next().unwrap_or_default();
                    let value = self.value(entry.get(key.len() + 1..), values, level + 2, arena)?;
                    let key = self.value(Some(key), keys, level + 2, arena)?;
                    if !key.is_null() && seen.insert(key.to_value()) {
                        items.push(key, keys.data_type.repr());
                        items.push(value, values.data_type.repr());
                    }
                }
            }
            (_, parts) => {
                for piece in pieces {
                    let element = self.value(Some(piece), &parts[0], level + 1, arena)?;
                    items.push(element, parts[0].data_type.repr());
                }
            }
        }
        Ok(Datum::Bytes(arena.alloc_slice_copy(&items.finish()?)))
    }

    fn unescaped<'a>(&self, text: &'a str, arena: &'a Bump) -> &'a str {
        let Some(escape) = self.escape.map(char::from).filter(|it| text.contains(*it)) else {
            return text;
        };
        let (mut plain, mut characters) = (String::new(), text.chars());
        while let Some(character) = characters.next() {
            plain.push(match (character == escape).then(|| characters.next()).flatten() {
                Some('n') => '\n',
                Some('r') => '\r',
                escaped => escaped.unwrap_or(character),
            });
        }
        arena.alloc_str(&plain)
    }
}

fn flat<'a>(text: &'a str, parser: &Parser, arena: &'a Bump) -> Option<Datum<'a>> {
    let count = |wanted: char| text.matches(wanted).count();
    let has_shape = match &parser.data_type {
        DataType::String => return Some(text.into()),
        DataType::Binary => {
            let decoded = BASE64_NOPAD.decode(text.trim_end_matches('=').as_bytes());
            return Some(Datum::Bytes(
                decoded.map_or(text.as_bytes(), |it| arena.alloc_slice_copy(&it)),
            ));
        }
        DataType::Boolean => {
            return text.to_ascii_lowercase().parse::<bool>().ok().map(Datum::from);
        }
        whole if whole.is_integral() => {
            let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
            let (value, range) = (digits.parse::<i128>().ok()?, whole.range()?);
            let is_valid = fraction.bytes().all(|byte| byte.is_ascii_digit());
            return (is_valid && (range.min..=range.max).contains(&value)).then_some(value.into());
        }
        DataType::Date => count('-') >= 2 && !text.contains([' ', 'T']),
        DataType::Timestamp | DataType::TimestampNtz => count(':') == 2 && !text.contains('T'),
        DataType::Decimal { .. } => text.trim().len() == text.len(),
        _ => true,
    };
    cast::apply(parser.cast.as_ref().filter(|_| has_shape)?, text.into(), arena).ok()
}

impl fmt::Debug for HiveText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.syntax.fmt(f)
    }
}

impl TextFormat for HiveText {
    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn has_one_record_per_line(&self, _: usize) -> bool {
        true
    }

    fn decoder<'a>(&'a self, _: usize, columns: &'a [usize]) -> Decoder<'a> {
        let mut arena = Bump::new();
        line_decoder(self.syntax.header_lines, move |input, rows| {
            arena.reset();
            let (mut cells, mut next) = (self.syntax.split(input.line(), 0), 0);
            let row = arena.alloc_slice_fill_copy(columns.len(), Datum::Null);
            for (value, column) in row.iter_mut().zip(columns) {
                let cell = cells.nth(column - next);
                (*value, next) =
                    (self.syntax.value(cell, &self.parsers[*column], 1, &arena)?, column + 1);
            }
            rows.push(row.iter().copied());
            Ok(())
        })
    }
}
