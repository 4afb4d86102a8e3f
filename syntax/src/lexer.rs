//! Splits SQL text into tokens, by adapting `sqlparser`'s tokenizer to Spark's rules.
//!
//! That tokenizer reads all of the text that it is given, so it is given a window at a time. Where
//! Spark ends a token elsewhere, as with `r'\'`, the rest of the window was misread, and the
//! tokenizer *restarts* after that token. Windows are small after a restart and then double, so the
//! text that is read in vain is proportional to the text that is not.

use std::collections::VecDeque;
use std::ops::Range;

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{self, Location, Tokenizer, Whitespace};

use crate::{Token, TokenKind};

/// In bytes. A window outgrows the largest only to hold a longer token.
const SMALLEST_WINDOW: usize = 32;
const LARGEST_WINDOW: usize = 4096;
/// How many bytes after a token can decide where it ends, as in `1e+5`.
const LOOKAHEAD: usize = 3;

/// Spark's symbols of more than one character. `>>` is not among them, since it may close two types.
const LONG_SYMBOLS: [&str; 15] =
    ["/*+", "<=>", "<>", "<=", "<<", ">=", "==", "=>", "!=", "!<", "!>", "||", "|>", "->", "::"];

/// The tokens of any text, even one that is half written. Together they cover it.
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// What the tokenizer has found ahead.
    found: VecDeque<(TokenKind, Range<usize>)>,
    window: usize,
    in_hint: bool,
    /// Only there does `$$` open code. Elsewhere it may be part of a path or a password.
    follows_as: bool,
}

/// The tokens of `text` without white space and comments.
pub fn significant_tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    Lexer::new(text).filter(|token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment))
}

pub fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            position: 0,
            found: VecDeque::new(),
            window: SMALLEST_WINDOW,
            in_hint: false,
            follows_as: false,
        }
    }

    /// The kind and length of the token that the tokenizer finds at the position.
    fn next_found(&mut self) -> (TokenKind, usize) {
        loop {
            match self.found.pop_front() {
                Some((kind, place)) if place.start == self.position => return (kind, place.len()),
                Some((_, place)) if place.end <= self.position => {}
                Some(_) => {
                    self.found.clear();
                    self.window = SMALLEST_WINDOW;
                }
                None => self.read_window(),
            }
        }
    }

    /// Finds the tokens of the next window that the text after it cannot change.
    fn read_window(&mut self) {
        let window_end = self.text.ceil_char_boundary(self.position + self.window);
        let is_last = window_end == self.text.len();
        let window = disguised(&self.text[self.position..window_end]);
        let mut tokens = Vec::new();
        let outcome =
            Tokenizer::new(&SparkTokens, &window).tokenize_with_location_into_buf(&mut tokens);

        let (mut start, mut offsets) = (self.position, located_offsets(&window));
        for token in &tokens {
            let end = offsets.find(|(location, _)| *location == token.span.end);
            let end = end.map_or(window_end, |(_, offset)| self.position + offset);
            if !is_last && end + LOOKAHEAD > window_end {
                break;
            }
            self.found.push_back((kind_of(&token.token), start..end));
            start = end;
        }
        if is_last && outcome.is_err() {
            let kind = match self.text.as_bytes()[start] {
                b'/' => TokenKind::UnclosedComment,
                b'`' => TokenKind::UnclosedQuoted,
                _ => TokenKind::UnclosedString,
            };
            self.found.push_back((kind, start..window_end));
        }
        self.window = match self.found.is_empty() {
            true => 2 * self.window,
            false => LARGEST_WINDOW.min(2 * self.window),
        };
    }

    fn symbol_length(&mut self, rest: &str) -> usize {
        if self.in_hint && rest.starts_with("*/") {
            self.in_hint = false;
            return "*/".len();
        }
        self.in_hint |= rest.starts_with("/*+");
        let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
        long.map_or_else(|| rest.ceil_char_boundary(1), |long| long.len())
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (start, rest) = (self.position, &self.text[self.position..]);
        if rest.is_empty() {
            return None;
        }
        let (kind, length) = match (self.next_found(), rest.as_bytes()) {
            (_, [b'r' | b'R', quote @ (b'\'' | b'"'), ..]) => raw_string(rest, char::from(*quote)),
            (_, [b'$', ..])
                if self.follows_as
                    && let Some(found) = code(rest) =>
            {
                found
            }
            ((TokenKind::Number, length), _) => with_suffix(rest, length),
            ((TokenKind::Symbol, _), _) => (TokenKind::Symbol, self.symbol_length(rest)),
            (found, _) => found,
        };
        self.position += length;
        let token = Token { kind, text: &rest[..length], start };
        if !matches!(kind, TokenKind::Space | TokenKind::Comment) {
            self.follows_as = token.is("AS");
        }
        Some(token)
    }
}

/// Unlike `sqlparser`'s own dialect for Spark, it has escapes in strings and any letter in names.
#[derive(Debug)]
struct SparkTokens;

impl Dialect for SparkTokens {
    fn is_identifier_start(&self, c: char) -> bool {
        is_word_part(c) && !c.is_ascii_digit()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        is_word_part(c)
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_national_string_literal(&self) -> bool {
        false
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }
}

/// `text` with stand-ins of the same length, where no dialect makes the tokenizer follow Spark.
/// The only errors that it then has are for what is never closed.
fn disguised(text: &str) -> String {
    let stand_in = |(at, c): (usize, char)| match c {
        // `0x1F` is a name, `X'1F'` is two tokens, `1Lb` is a name, and `a[0]._1` is no error.
        'x' | 'X' | 'L' | '_' => 'z',
        // `$$` opens no string.
        '$' => ',',
        // A `--` comment ends at a carriage return, but goes on after a backslash and a line feed.
        '\r' => '\n',
        '\n' if text[..at].ends_with('\\') => ' ',
        // A hint is no comment, nor does it nest within one.
        '*' if text[..at].ends_with('/') && text[at..].starts_with("*+") => ',',
        other => other,
    };
    text.char_indices().map(stand_in).collect()
}

/// The offset of each character, with its line and column as the tokenizer counts them.
fn located_offsets(text: &str) -> impl Iterator<Item = (Location, usize)> {
    text.char_indices().scan(Location::new(1, 1), |next, (offset, c)| {
        let own = *next;
        *next = match c {
            '\n' => Location::new(own.line + 1, 1),
            _ => Location::new(own.line, own.column + 1),
        };
        Some((own, offset))
    })
}

fn kind_of(token: &tokenizer::Token) -> TokenKind {
    use tokenizer::Token as Found;
    match token {
        Found::Whitespace(Whitespace::Space | Whitespace::Tab | Whitespace::Newline) => {
            TokenKind::Space
        }
        Found::Whitespace(_) => TokenKind::Comment,
        Found::Word(word) if word.quote_style.is_some() => TokenKind::Quoted,
        Found::Word(_) => TokenKind::Word,
        Found::SingleQuotedString(_) | Found::DoubleQuotedString(_) => TokenKind::String,
        Found::Number(..) => TokenKind::Number,
        _ => TokenKind::Symbol,
    }
}

/// It has no escapes, so it ends at the next quote.
fn raw_string(rest: &str, quote: char) -> (TokenKind, usize) {
    match rest[2..].find(quote) {
        Some(at) => (TokenKind::String, at + 3),
        None => (TokenKind::UnclosedString, rest.len()),
    }
}

/// `None` unless `rest` starts with `$$` or `$tag$`. The code ends at the next such tag.
fn code(rest: &str) -> Option<(TokenKind, usize)> {
    let letters = rest[1..].find(|c: char| !c.is_ascii_alphabetic())?;
    let (tag, after) = rest.split_at_checked(letters + 2).filter(|(tag, _)| tag.ends_with('$'))?;
    Some(match after.find(tag) {
        Some(at) => (TokenKind::Code, at + 2 * tag.len()),
        None => (TokenKind::UnclosedString, rest.len()),
    })
}

/// What `rest` starts with, if that is a number of `length` bytes before any letters.
fn with_suffix(rest: &str, length: usize) -> (TokenKind, usize) {
    let word_length = |text: &str| text.find(|c| !is_word_part(c)).unwrap_or(text.len());
    let (number, after) = rest.split_at(length);
    let suffix = &after[..word_length(after)];
    let is_one_of = |known: &[&str]| known.iter().any(|known| suffix.eq_ignore_ascii_case(known));
    let is_integer = || number.bytes().all(|byte| byte.is_ascii_digit());
    if is_one_of(&["", "d", "f", "bd"]) || (is_one_of(&["y", "s", "l"]) && is_integer()) {
        return (TokenKind::Number, length + suffix.len());
    }
    // A name may begin with digits, as in `1st` and `t.2nd`.
    match number.find('.') {
        None => (TokenKind::Word, word_length(rest)),
        Some(0) => (TokenKind::Symbol, 1),
        Some(point) => (TokenKind::Number, point),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TokenKind::*;

    /// Each text, with the significant tokens that Spark's grammar gives it.
    const CASES: [(&str, &[&str]); 12] = [
        (
            "as $$';$a$$$ AS $y$ $$ $y$ b $$",
            &["as", "$$';$a$$", "$", "AS", "$y$ $$ $y$", "b", "$", "$"],
        ),
        (r#"'a\'b''c' "d\"" `e``f` é表"#, &[r"'a\'b''c'", r#""d\"""#, "`e``f`", "é表"]),
        (r#"r'\' R"\" car'\''"#, &[r"r'\'", r#"R"\""#, "car", r"'\''"]),
        ("X'1F' N'a' 0x1F", &["X", "'1F'", "N", "'a'", "0x1F"]),
        ("1Y 1L 1.0BD .5e+3f 1. 1e5", &["1Y", "1L", "1.0BD", ".5e+3f", "1.", "1e5"]),
        ("1st 1Lb 1_0 t.2nd", &["1st", "1Lb", "1_0", "t", ".", "2nd"]),
        ("a[0]._1", &["a", "[", "0", "]", ".", "_1"]),
        (
            "a<=>b!<c>>d|>e->>f",
            &["a", "<=>", "b", "!<", "c", ">", ">", "d", "|>", "e", "->", ">", "f"],
        ),
        ("a||/* ' */b:=?1 $$;", &["a", "||", "b", ":", "=", "?", "1", "$", "$", ";"]),
        ("/*+ H('*/') */* b*/c", &["/*+", "H", "(", "'*/'", ")", "*/", "*", "b", "*", "/", "c"]),
        ("/* /* 表 */ /*+ */ a", &["a"]),
        ("-- a\rb -- c\\\nd\ne", &["b", "e"]),
    ];

    fn texts(sql: &str) -> Vec<&str> {
        significant_tokens(sql).map(|token| token.text).collect()
    }

    #[test]
    fn tokens_are_sparks_wherever_a_window_ends() {
        for (sql, expected) in CASES {
            for spaces in 0..4 * SMALLEST_WINDOW {
                assert_eq!(texts(&(" ".repeat(spaces) + sql)), expected, "after {spaces} spaces");
            }
        }
    }

    #[test]
    fn tokens_cover_a_text_that_is_cut_anywhere() {
        let sql = CASES.map(|(sql, _)| sql).join(" ");
        for (cut, _) in sql.char_indices() {
            for part in [&sql[..cut], &sql[cut..]] {
                let pieces = Vec::from_iter(Lexer::new(part).map(|token| token.text));
                assert_eq!(pieces.concat(), part);
            }
        }
    }

    #[test]
    fn the_kind_of_a_last_token_says_whether_it_is_closed() {
        for (sql, kind) in [
            ("a 'b\\'", UnclosedString),
            ("a r'b", UnclosedString),
            ("a `b``", UnclosedQuoted),
            ("a /* /* */", UnclosedComment),
            ("a r'\\'", String),
            ("a `b`", Quoted),
            ("a 1st", Word),
            ("a 1s", Number),
            ("a -- b", Comment),
        ] {
            let last = Lexer::new(sql).last().unwrap();
            assert_eq!((last.kind, last.start), (kind, 2), "{sql}");
        }
    }

    /// It would not end if each restart read the rest of the text.
    #[test]
    fn restarts_and_long_tokens_read_only_their_surroundings() {
        let long = format!("'{}'", "é".repeat(5 * LARGEST_WINDOW));
        let sql = format!("{long} {} {long}", r"r'\' ".repeat(100_000));
        let tokens = texts(&sql);
        assert_eq!((tokens.len(), tokens[0], tokens[100_001]), (100_002, &*long, &*long));
    }
}
