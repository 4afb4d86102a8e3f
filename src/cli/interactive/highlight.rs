//! Colours SQL as it is typed.

use firesteel_syntax::{Lexer, TokenKind};
use reedline::{Color, Highlighter, StyledText};

use crate::cli::keywords;

pub struct Highlight;

impl Highlighter for Highlight {
    fn highlight(&self, text: &str, _cursor: usize) -> StyledText {
        let mut styled = StyledText::new();
        for token in Lexer::new(text) {
            let style = match token.kind {
                TokenKind::Word if keywords::contains(token.text) => Color::Blue.bold(),
                TokenKind::Word if text[token.end()..].starts_with('(') => Color::Cyan.normal(),
                TokenKind::String | TokenKind::Code | TokenKind::UnclosedString => {
                    Color::Yellow.normal()
                }
                TokenKind::Number => Color::Magenta.normal(),
                TokenKind::Comment | TokenKind::UnclosedComment => Color::DarkGray.normal(),
                _ => Default::default(),
            };
            styled.push((style, token.text.to_owned()));
        }
        styled
    }
}
