//! Splits SQL text into tokens.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword or an identifier without quotes.
    Word,
    /// An identifier in backticks.
    Quoted,
    /// With its quotes, and with the `r` of a raw string.
    String,
    /// Without a sign, and with its suffix.
    Number,
    Symbol,
    /// A string, identifier or comment that the text ends in.
    Unclosed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Whether it is this keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_identifier(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::Quoted)
    }
}

/// `>>` is not among them, since it may close two types.
const LONG_SYMBOLS: [&str; 14] =
    ["<=>", "<>", "<=", "<<", ">=", "==", "=>", "!=", "!<", "!>", "||", "|>", "->", "::"];

pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
    in_hint: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, in_hint: false }
    }

    /// The kind and length of what `rest` starts with; no kind for white space and comments.
    fn scan(&mut self, rest: &str, first: char) -> (Option<TokenKind>, usize) {
        let closed = |kind, length: Option<usize>| match length {
            Some(length) => (kind, length),
            None => (Some(TokenKind::Unclosed), rest.len()),
        };
        match rest.as_bytes() {
            _ if first.is_whitespace() => (None, rest.len() - rest.trim_start().len()),
            [b'-', b'-', ..] => (None, line_comment_length(rest)),
            [b'/', b'*', b'+', ..] => {
                self.in_hint = true;
                (Some(TokenKind::Symbol), 3)
            }
            [b'*', b'/', ..] if self.in_hint => {
                self.in_hint = false;
                (Some(TokenKind::Symbol), 2)
            }
            [b'/', b'*', ..] => closed(None, block_comment_length(rest.as_bytes())),
            [b'\'' | b'"', ..] => closed(Some(TokenKind::String), quoted_length(rest, true)),
            [b'`', ..] => closed(Some(TokenKind::Quoted), quoted_length(rest, false)),
            [b'r' | b'R', quote @ (b'\'' | b'"'), ..] => {
                closed(Some(TokenKind::String), rest[2..].find(*quote as char).map(|at| at + 3))
            }
            _ => match number_length(rest) {
                Some(length) => (Some(TokenKind::Number), length),
                None if is_word_part(first) => {
                    (Some(TokenKind::Word), rest.find(|c| !is_word_part(c)).unwrap_or(rest.len()))
                }
                None => {
                    let long = LONG_SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol));
                    (Some(TokenKind::Symbol), long.map_or(first.len_utf8(), |long| long.len()))
                }
            },
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let (start, rest) = (self.position, &self.text[self.position..]);
            let (kind, length) = self.scan(rest, rest.chars().next()?);
            self.position += length;
            if let Some(kind) = kind {
                return Some(Token { kind, text: &rest[..length], start });
            }
        }
    }
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// A backslash at the end of a line continues the comment.
fn line_comment_length(text: &str) -> usize {
    let mut ends = text.match_indices(['\n', '\r']);
    let end = ends.find(|(at, end)| *end == "\r" || !text[..*at].ends_with('\\'));
    end.map_or(text.len(), |(at, _)| at)
}

/// Comments nest, but a hint within one does not.
fn block_comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match &text[at..] {
            [] => return None,
            [b'/', b'*', rest @ ..] if !rest.starts_with(b"+") => (depth, at) = (depth + 1, at + 2),
            [b'*', b'/', ..] if depth == 1 => return Some(at + 2),
            [b'*', b'/', ..] => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
}

fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if has_escapes => at += 2,
            byte if byte != bytes[0] => at += 1,
            quote if bytes.get(at + 1) == Some(&quote) => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// `None` also where the digits begin an identifier, as in `1st`.
fn number_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let past_digits =
        |at: usize| at + bytes[at..].iter().take_while(|b| b.is_ascii_digit()).count();
    let whole = past_digits(0);
    let mut end = if bytes.get(whole) == Some(&b'.') { past_digits(whole + 1) } else { whole };
    if whole == 0 && end <= 1 {
        return None;
    }
    if let Some(b'e' | b'E') = bytes.get(end) {
        let digits = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        if past_digits(digits) > digits {
            end = past_digits(digits);
        }
    }
    let suffix = text[end..].split(|c| !is_word_part(c)).next().unwrap_or_default();
    let is_one_of = |known: &[&str]| known.iter().any(|known| suffix.eq_ignore_ascii_case(known));
    if is_one_of(&["", "d", "f", "bd"]) || (end == whole && is_one_of(&["y", "s", "l"])) {
        return Some(end + suffix.len());
    }
    (whole > 0 && bytes[whole] == b'.').then_some(whole)
}
