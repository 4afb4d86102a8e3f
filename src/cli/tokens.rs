//! Cuts SQL that may be half written into tokens. Unlike the parser's, they cover all of the text.

use std::iter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Space,
    Comment,
    Word,
    /// A name in backticks.
    Quoted,
    String,
    Number,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Quoted)
    }

    pub fn name(&self) -> &'a str {
        self.text.trim_matches('`')
    }
}

pub fn all(text: &str) -> impl Iterator<Item = Token<'_>> {
    let mut end = 0;
    iter::from_fn(move || {
        let (start, rest) = (end, &text[end..]);
        let (kind, length) = scan(rest, rest.chars().next()?);
        end += length.unwrap_or(rest.len());
        Some(Token { kind, text: &text[start..end], start })
    })
}

/// Without white space and comments.
pub fn significant(text: &str) -> impl Iterator<Item = Token<'_>> {
    all(text).filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment))
}

pub fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// What `rest` starts with, and its length unless it goes on to the end.
fn scan(rest: &str, first: char) -> (Kind, Option<usize>) {
    match rest.as_bytes() {
        _ if first.is_whitespace() => (Kind::Space, rest.find(|c: char| !c.is_whitespace())),
        [b'-', b'-', ..] => (Kind::Comment, rest.find(['\n', '\r'])),
        [b'/', b'*', ..] => (Kind::Comment, comment_length(rest)),
        [b'\'' | b'"', ..] => (Kind::String, string_length(rest, first)),
        [b'r' | b'R', quote @ (b'\'' | b'"'), ..] => {
            (Kind::String, rest[2..].find(char::from(*quote)).map(|at| at + 3))
        }
        [b'`', ..] => (Kind::Quoted, rest[1..].find('`').map(|at| at + 2)),
        [b'0'..=b'9', ..] => (Kind::Number, rest.find(|c| !is_word_part(c) && c != '.')),
        _ if is_word_part(first) => (Kind::Word, rest.find(|c| !is_word_part(c))),
        _ => (Kind::Symbol, Some(first.len_utf8())),
    }
}

fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}

fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => drop(characters.next()),
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQL: &str = r"/* a /* 表 */ */ -- b
        cache `c d`.é, 'it\'s' r'\' 1.5e3";

    #[test]
    fn comments_are_not_significant() {
        let texts: Vec<_> = significant(SQL).map(|token| token.text).collect();
        assert_eq!(texts, ["cache", "`c d`", ".", "é", ",", r"'it\'s'", r"r'\'", "1.5e3"]);
    }

    #[test]
    fn tokens_cover_text_that_is_cut_anywhere() {
        for (end, _) in SQL.char_indices() {
            assert_eq!(all(&SQL[..end]).map(|token| token.text).collect::<String>(), SQL[..end]);
        }
    }
}
