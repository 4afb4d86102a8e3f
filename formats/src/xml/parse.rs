//! Builds the tree from the tokenizer's events, and checks what the tokenizer lets pass.

use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use firesteel_types::{Error, Result};
use quick_xml::Reader;
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;

use super::characters::{SPACES, find_forbidden, is_blank, is_name};
use super::entities::{Entities, referenced_character, split_reference};
use super::tree::{Entry, Kind, Node};
use super::{Flaw, MAX_DEPTH, TOO_DEEP};
use crate::excerpt;

/// The first element of `text`. As in Spark, what follows it is not read, and neither is a DOCTYPE.
pub fn parse_record<'a>(text: &'a str, arena: &'a Bump) -> Result<Node<'a>, Flaw> {
    let mut parser = Parser::new(arena, false);
    parser.read_all(text)?;
    Ok(parser.finish().children().find(|node| node.is_element()).ok_or(NO_ELEMENT)?)
}

/// All of `text`, with the entities that it declares.
pub fn parse_document<'a>(text: &'a str, arena: &'a Bump) -> Result<Node<'a>> {
    let mut parser = Parser::new(arena, true);
    let outcome = parser.read_all(text);
    if let Some(feature) = parser.entities.unsupported {
        return Err(Error::not_implemented(format!("{feature} in a DOCTYPE")));
    }
    outcome.map(|()| parser.finish()).map_err(|flaw| {
        let message = format!("{} is not XML: {flaw}.", excerpt(text));
        Error::new("MALFORMED_RECORD_IN_PARSING.WITHOUT_SUGGESTION", message)
    })
}

const NO_ELEMENT: &str = "there is no element";

struct Parser<'a> {
    arena: &'a Bump,
    is_whole_document: bool,
    entries: ArenaVec<'a, Entry<'a>>,
    /// The position of the innermost open element, or of the document.
    open: usize,
    depth: usize,
    has_root: bool,
    entities: Entities<'a>,
    /// The text since the last node is one of these: as it was written, or joined from parts.
    plain_text: &'a str,
    joined_text: String,
}

impl<'a> Parser<'a> {
    fn new(arena: &'a Bump, is_whole_document: bool) -> Self {
        let mut parser = Self {
            arena,
            is_whole_document,
            entries: ArenaVec::with_capacity_in(32, arena),
            open: 0,
            depth: 0,
            has_root: false,
            entities: Entities::default(),
            plain_text: "",
            joined_text: String::new(),
        };
        parser.push(Kind::Document, "", "");
        parser
    }

    fn finish(mut self) -> Node<'a> {
        self.entries[0].end = self.entries.len();
        Node::document_of(self.entries.into_bump_slice())
    }

    fn read_all(&mut self, text: &'a str) -> Result<(), Flaw> {
        let mut text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if text.contains('\r') {
            text = self.arena.alloc_str(&text.replace("\r\n", "\n").replace('\r', "\n"));
        }
        let length = self.read(text, 0)?;
        if let Some(at) = find_forbidden(&text[..length]) {
            return Err(format!("{} is no character of XML", excerpt(&text[at..=at])));
        }
        if self.has_root { Ok(()) } else { Err(NO_ELEMENT.to_owned()) }
    }

    /// Reads a document, or the text of an entity inside `nesting` others. Gives the length read.
    fn read(&mut self, text: &'a str, nesting: usize) -> Result<usize, Flaw> {
        // The tokenizer would pass over this mark without counting it.
        let unmarked = text.trim_start_matches('\u{feff}');
        let (mut reader, outer_depth) = (Reader::from_str(unmarked), self.depth);
        reader.config_mut().check_comments = true;
        let mut length = 0;
        while self.is_whole_document || self.depth > 0 || !self.has_root {
            let event = reader.read_event().map_err(|cause| cause.to_string())?;
            let written = &unmarked[length..reader.buffer_position() as usize];
            match event {
                Event::Eof if self.depth == outer_depth => break,
                Event::Eof => {
                    return Err(format!(
                        "{} is never closed",
                        excerpt(self.entries[self.open].name)
                    ));
                }
                Event::Decl(_) if length == 0 => {}
                event => self.add(&event, written, nesting)?,
            }
            length += written.len();
        }
        Ok(text.len() - unmarked.len() + length)
    }

    fn add(&mut self, event: &Event<'_>, written: &'a str, nesting: usize) -> Result<(), Flaw> {
        let between = |start: &str, end: &str| &written[start.len()..written.len() - end.len()];
        match event {
            Event::Start(_) => self.open_element(between("<", ">"), nesting)?,
            Event::Empty(_) => {
                self.open_element(between("<", "/>"), nesting)?;
                self.close_element();
            }
            Event::End(_) => self.close_element(),
            Event::Comment(_) => self.add_node(Kind::Comment, "", between("<!--", "-->")),
            Event::PI(_) => {
                let content = between("<?", "?>");
                let (target, value) = content.split_once(SPACES).unwrap_or((content, ""));
                self.add_node(
                    Kind::Instruction,
                    checked(target)?,
                    value.trim_start_matches(SPACES),
                );
            }
            Event::DocType(_) if !self.has_root => {
                if self.is_whole_document {
                    self.entities.declare_all(written, self.arena)?;
                }
            }
            Event::Decl(_) | Event::DocType(_) | Event::Eof => {
                return Err(format!("{} is not at the start", excerpt(written)));
            }
            _ if self.depth == 0 && is_blank(written) => {}
            _ if self.depth == 0 => return Err(format!("{} is in no element", excerpt(written))),
            Event::Text(_) if written.contains(']') && written.contains("]]>") => {
                return Err("text has `]]>`".to_owned());
            }
            Event::Text(_) => self.add_text(written),
            Event::CData(_) => self.add_text(between("<![CDATA[", "]]>")),
            Event::GeneralRef(_) => self.add_reference(between("&", ";"), nesting)?,
        }
        Ok(())
    }

    fn add_reference(&mut self, name: &str, nesting: usize) -> Result<(), Flaw> {
        match referenced_character(name)? {
            Some(character) => self.joined_text().push(character),
            None => {
                let text = self.entities.expand(name, nesting)?;
                self.read(text, nesting + 1)?;
            }
        }
        Ok(())
    }

    fn add_text(&mut self, text: &'a str) {
        if self.plain_text.is_empty() && self.joined_text.is_empty() {
            self.plain_text = text;
        } else {
            self.joined_text().push_str(text);
        }
    }

    fn joined_text(&mut self) -> &mut String {
        self.joined_text.push_str(std::mem::take(&mut self.plain_text));
        &mut self.joined_text
    }

    fn end_text(&mut self) {
        let text = match self.joined_text.as_str() {
            "" => std::mem::take(&mut self.plain_text),
            joined => self.arena.alloc_str(joined),
        };
        self.joined_text.clear();
        if !text.is_empty() {
            self.push(Kind::Text, "", text);
        }
    }

    fn push(&mut self, kind: Kind, name: &'a str, value: &'a str) {
        let end = self.entries.len() + 1;
        self.entries.push(Entry { kind, name, value, parent: self.open, end });
    }

    fn add_node(&mut self, kind: Kind, name: &'a str, value: &'a str) {
        self.end_text();
        self.push(kind, name, value);
    }

    /// `tag` lacks its brackets.
    fn open_element(&mut self, tag: &'a str, nesting: usize) -> Result<(), Flaw> {
        let name = checked(tag.split(SPACES).next().unwrap_or(tag))?;
        match self.depth {
            0 if self.has_root => return Err(format!("{} is a second root", excerpt(name))),
            MAX_DEPTH => return Err(TOO_DEEP.to_owned()),
            _ => self.add_node(Kind::Element, name, ""),
        }
        self.open = self.entries.len() - 1;
        self.depth += 1;
        self.has_root = true;
        for attribute in Attributes::new(tag, name.len()) {
            let attribute = attribute.map_err(|cause| format!("in {}, {cause}", excerpt(name)))?;
            let value = match attribute.value {
                std::borrow::Cow::Borrowed(value) if !value.contains(ATTRIBUTE_MARKS) => value,
                written => {
                    let mut value = String::new();
                    self.resolve_attribute(&written, nesting, &mut value)?;
                    self.arena.alloc_str(&value)
                }
            };
            self.push(Kind::Attribute, checked(attribute.key.into_inner())?, value);
        }
        Ok(())
    }

    fn resolve_attribute(
        &mut self,
        mut written: &str,
        nesting: usize,
        value: &mut String,
    ) -> Result<(), Flaw> {
        while let Some(at) = written.find(ATTRIBUTE_MARKS) {
            value.push_str(&written[..at]);
            let mark = written.as_bytes()[at];
            written = &written[at + 1..];
            match mark {
                b'<' => return Err("an attribute has `<`".to_owned()),
                b'&' => {
                    let (name, rest) = split_reference(written)?;
                    written = rest;
                    if let Some(character) = referenced_character(name)? {
                        value.push(character);
                    } else {
                        let text = self.entities.expand(name, nesting)?;
                        self.resolve_attribute(text, nesting + 1, value)?;
                    }
                }
                _ => value.push(' '),
            }
        }
        value.push_str(written);
        Ok(())
    }

    fn close_element(&mut self) {
        self.end_text();
        self.entries[self.open].end = self.entries.len();
        self.open = self.entries[self.open].parent;
        self.depth -= 1;
    }
}

/// The characters that do not stand for themselves in the value of an attribute.
const ATTRIBUTE_MARKS: [char; 4] = ['<', '&', '\t', '\n'];

fn checked(name: &str) -> Result<&str, Flaw> {
    if is_name(name) { Ok(name) } else { Err(format!("{} is no name", excerpt(name))) }
}
