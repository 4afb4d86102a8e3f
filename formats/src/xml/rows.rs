//! Finds the elements of a file that are rows, in text that arrives a part at a time.

use firesteel_types::Result;
use memchr::memchr;
use quick_xml::Reader;
use quick_xml::errors::{Error as TokenError, SyntaxError};
use quick_xml::events::{BytesDecl, BytesStart, Event};

use super::characters::{continues_name, local_name};
use super::{Flaw, MAX_DEPTH, TOO_DEEP, row_tag};
use crate::excerpt;
use crate::options::Options;

/// The name of the character set that the first bytes of a file show, if they have no byte order mark.
pub fn declared_encoding(start: &[u8]) -> Option<String> {
    match start {
        [b'<', 0, ..] => return Some("UTF-16LE".to_owned()),
        [0, b'<', ..] => return Some("UTF-16BE".to_owned()),
        _ => {}
    }
    let content = start.strip_prefix(b"<?")?.split(|byte| *byte == b'?').next()?;
    let content = str::from_utf8(content).ok().filter(|content| content.starts_with("xml"))?;
    let declaration = BytesDecl::from_start(BytesStart::from_content(content, "xml".len()));
    let name = declaration.encoding()?.ok()?;
    // What could be read a byte at a time is not UTF-16, whatever it says.
    (!name.to_uppercase().starts_with("UTF-16")).then(|| name.into_owned())
}

/// What a stretch of the text is.
#[derive(Debug, PartialEq)]
pub enum Found {
    /// It may be malformed.
    Row,
    /// Malformed text outside the rows.
    Flaw(Flaw),
    Other,
}

#[derive(Clone, Debug)]
pub struct RowFinder {
    tag: String,
    ignores_namespaces: bool,
    /// The names of the elements around the rows that are open.
    open: Vec<String>,
}

impl RowFinder {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            tag: row_tag(options)?.to_owned(),
            ignores_namespaces: options.flag("ignoreNamespace")? == Some(true),
            open: Vec::new(),
        })
    }

    pub fn tag(&self) -> &str {
        &self.tag
    }

    /// The outermost element that is still open.
    pub fn unclosed(&self) -> Option<&str> {
        self.open.first().map(String::as_str)
    }

    /// Moves past what comes first in `text`, and gives its length; or `None` to see more text.
    pub fn advance(&mut self, text: &str) -> Option<(usize, Found)> {
        if !text.starts_with('<') {
            let length = memchr(b'<', text.as_bytes()).unwrap_or(text.len());
            return (length > 0).then_some((length, Found::Other));
        }
        let (length, markup) = first_markup(text)?;
        let found = match markup {
            Markup::Start(name) if self.is_row(name) => {
                return Some((self.row_length(text, length)?, Found::Row));
            }
            Markup::Empty(name) if self.is_row(name) => Found::Row,
            Markup::Start(_) if self.open.len() == MAX_DEPTH => Found::Flaw(TOO_DEEP.to_owned()),
            Markup::Start(name) => {
                self.open.push(name.to_owned());
                Found::Other
            }
            Markup::End(name) => self.close(name),
            Markup::Malformed => Found::Flaw("a `<` starts no markup".to_owned()),
            Markup::Empty(_) | Markup::Other => Found::Other,
        };
        Some((length, found))
    }

    fn close(&mut self, name: &str) -> Found {
        let Some(position) = self.open.iter().rposition(|open| open == name) else {
            return Found::Flaw(format!("{} is closed and was never opened", excerpt(name)));
        };
        match self.open.drain(position..).nth(1) {
            Some(inner) => Found::Flaw(format!("{} is never closed", excerpt(&inner))),
            None => Found::Other,
        }
    }

    fn is_row(&self, name: &str) -> bool {
        self.tag == if self.ignores_namespaces { local_name(name) } else { name }
    }

    /// Of the row whose start tag ends at `position`. No other tags are looked at, so that a
    /// mistake in them spoils only this row.
    fn row_length(&self, text: &str, mut position: usize) -> Option<usize> {
        let mut depth = 1_usize;
        while depth > 0 {
            position += memchr(b'<', &text.as_bytes()[position..])?;
            let after = &text[position + 1..];
            let name = name_at(after.strip_prefix('/').unwrap_or(after));
            if !self.is_row(name) && !after.starts_with(['!', '?']) {
                position += 1;
                continue;
            }
            let (length, markup) = first_markup(&text[position..])?;
            position += length;
            match markup {
                Markup::Start(_) => depth += 1,
                Markup::End(_) => depth -= 1,
                _ => {}
            }
        }
        Some(position)
    }
}

enum Markup<'a> {
    Start(&'a str),
    Empty(&'a str),
    End(&'a str),
    Malformed,
    Other,
}

fn name_at(text: &str) -> &str {
    &text[..text.find(|character| !continues_name(character)).unwrap_or(text.len())]
}

/// The markup that `text` starts with and its length, unless its end is missing.
fn first_markup(text: &str) -> Option<(usize, Markup<'_>)> {
    let name = name_at(text[1..].trim_start_matches('/'));
    let is_cut_short = || text.trim_end_matches(['/', '!']) == "<";
    if name.is_empty() && !text[1..].starts_with(['!', '?']) {
        return (!is_cut_short()).then_some((1, Markup::Malformed));
    }
    let mut reader = Reader::from_str(text);
    reader.config_mut().allow_unmatched_ends = true;
    let markup = match reader.read_event() {
        Ok(Event::Start(_)) => Markup::Start(name),
        Ok(Event::Empty(_)) => Markup::Empty(name),
        Ok(Event::End(_)) => Markup::End(name),
        Ok(_) => Markup::Other,
        Err(TokenError::Syntax(cause))
            if cause != SyntaxError::InvalidBangMarkup || is_cut_short() =>
        {
            return None;
        }
        Err(_) => return Some((1, Markup::Malformed)),
    };
    Some((reader.buffer_position() as usize, markup))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_are_the_same_wherever_the_text_is_cut() {
        let rows = ["<r k='/>'><r>é</r><![CDATA[</r>]]><rr/></r >", "<r/>", "<r>a < b</r>"];
        let text = format!(
            "<?xml version='1.0'?><!DOCTYPE a [<!ENTITY e '<r>'>]><a><!-- <r> -->{}<g>{}</g>{}</a>",
            rows[0], rows[1], rows[2]
        );
        let options = [("rowTag".to_owned(), "r".to_owned())];
        for cut in (0..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
            let mut finder = RowFinder::new(&Options::alone(&options)).unwrap();
            let (mut start, mut found_rows) = (0, Vec::new());
            for end in [cut, text.len()] {
                while let Some((length, found)) = finder.advance(&text[start..end]) {
                    assert!(!matches!(found, Found::Flaw(_)), "{found:?} with a cut at {cut}");
                    found_rows.extend((found == Found::Row).then(|| &text[start..start + length]));
                    start += length;
                }
            }
            assert_eq!((found_rows, finder.unclosed()), (rows.to_vec(), None), "a cut at {cut}");
        }
    }
}
