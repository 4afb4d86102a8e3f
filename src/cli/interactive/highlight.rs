//! Colours SQL as it is typed.

use reedline::{Color, Highlighter, StyledText};

use crate::cli::keywords;
use crate::cli::tokens::{self, Kind};

pub struct Highlight;

impl Highlighter for Highlight {
    fn highlight(&self, text: &str, _cursor: usize) -> StyledText {
        let mut styled = StyledText::new();
        for token in tokens::all(text) {
            let style = match token.kind {
                Kind::Word if keywords::contains(token.text) => Color::Blue.bold(),
                Kind::Word if text[token.end()..].starts_with('(') => Color::Cyan.normal(),
                Kind::String => Color::Yellow.normal(),
                Kind::Number => Color::Magenta.normal(),
                Kind::Comment => Color::DarkGray.normal(),
                _ => Default::default(),
            };
            styled.push((style, token.text.to_owned()));
        }
        styled
    }
}
