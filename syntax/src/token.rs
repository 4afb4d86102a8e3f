//! A piece of SQL text.

use firesteel_types::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Space,
    Comment,
    /// A keyword or an identifier without quotes.
    Word,
    /// An identifier in backticks.
    Quoted,
    /// With its quotes, and with the `r` of a raw string.
    String,
    /// What follows `AS` between `$$` and `$$`, or `$tag$` and `$tag$`, with those.
    Code,
    /// Without a sign, and with its suffix.
    Number,
    /// Also the `/*+` and `*/` around a hint.
    Symbol,
    /// The text ends within it.
    UnclosedComment,
    UnclosedQuoted,
    UnclosedString,
    /// What a [`Cursor`](crate::Cursor) finds after the last token.
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
}

impl Token<'_> {
    /// The [`TokenKind::End`] that follows `tokens`.
    pub fn end_of(tokens: &[Self]) -> Self {
        Self { kind: TokenKind::End, text: "", start: tokens.last().map_or(0, Self::end) }
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(&self) -> Span {
        Span { start: self.start as u32, end: self.end() as u32 }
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
