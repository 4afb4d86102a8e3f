//! References, and the entities that a document declares. Nothing outside the document is ever read.

use std::collections::HashMap;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;

use super::Flaw;
use super::characters::{SPACES, is_forbidden, is_name};
use crate::excerpt;

const MAX_EXPANSIONS: usize = 64_000;
const MAX_EXPANDED_BYTES: usize = 8 << 20;
const MAX_NESTED_ENTITIES: usize = 32;

/// The character that `&name;` stands for in every document, if it does.
pub fn referenced_character(name: &str) -> Result<Option<char>, Flaw> {
    match BytesRef::new(name).resolve_char_ref() {
        Ok(None) => Ok(resolve_xml_entity(name).and_then(|text| text.chars().next())),
        Ok(Some(character)) if !is_forbidden(character) => Ok(Some(character)),
        _ => Err(format!("{} is no character of XML", excerpt(&format!("&{name};")))),
    }
}

/// The name in the reference whose `&` comes before `text`, and what follows the reference.
pub fn split_reference(text: &str) -> Result<(&str, &str), Flaw> {
    text.split_once(';').ok_or_else(|| "an `&` starts no reference".to_owned())
}

#[derive(Default)]
pub struct Entities<'a> {
    /// The text that replaces each. That of an external one is empty.
    texts: HashMap<&'a str, &'a str>,
    /// What else the declarations have that would change the document.
    pub unsupported: Option<&'static str>,
    expansions: usize,
    expanded_bytes: usize,
}

impl<'a> Entities<'a> {
    /// Takes in those of a whole `<!DOCTYPE ...>`.
    pub fn declare_all(&mut self, doctype: &'a str, arena: &'a bumpalo::Bump) -> Result<(), Flaw> {
        let Some((_, mut rest)) = split_outside_quotes(doctype, '[') else { return Ok(()) };
        loop {
            rest = rest.trim_start_matches(SPACES);
            let split = match rest.as_bytes() {
                [b']', ..] => return Ok(()),
                [b'%', ..] => {
                    self.unsupported = Some("A parameter entity");
                    return Ok(());
                }
                [b'<', b'!', b'-', b'-', ..] => rest.split_once("-->"),
                [b'<', b'?', ..] => rest.split_once("?>"),
                [b'<', b'!', ..] => split_outside_quotes(rest, '>'),
                _ => None,
            };
            let (declaration, after) = split.ok_or("the DOCTYPE is malformed")?;
            if let Some(entity) = declaration.strip_prefix("<!ENTITY") {
                self.declare(entity.trim_matches(SPACES), arena)?;
            } else if declaration.starts_with("<!ATTLIST") && declaration.contains(['"', '\'']) {
                self.unsupported = Some("The default value of an attribute");
            }
            rest = after;
        }
    }

    fn declare(&mut self, declaration: &'a str, arena: &'a bumpalo::Bump) -> Result<(), Flaw> {
        let malformed = || format!("the entity {} is malformed", excerpt(declaration));
        let (name, definition) = declaration.split_once(SPACES).ok_or_else(malformed)?;
        let definition = definition.trim_start_matches(SPACES);
        let text = match definition.chars().next() {
            _ if name == "%" => return Ok(()),
            Some(quote @ ('"' | '\'')) if is_name(name) => {
                let literal = definition[1..].strip_suffix(quote).ok_or_else(malformed)?;
                &*arena.alloc_str(&with_numbered_characters(literal)?)
            }
            _ if definition.starts_with("SYSTEM") || definition.starts_with("PUBLIC") => "",
            _ => return Err(malformed()),
        };
        self.texts.entry(name).or_insert(text);
        Ok(())
    }

    /// The text of an entity whose reference is inside `nesting` others.
    pub fn expand(&mut self, name: &str, nesting: usize) -> Result<&'a str, Flaw> {
        let text = *(self.texts.get(name))
            .ok_or_else(|| format!("the entity {} is not one of XML's own", excerpt(name)))?;
        self.expansions += 1;
        self.expanded_bytes += text.len();
        if nesting == MAX_NESTED_ENTITIES {
            return Err("entities are nested more than 32 levels deep".to_owned());
        }
        if self.expansions > MAX_EXPANSIONS || self.expanded_bytes > MAX_EXPANDED_BYTES {
            return Err("entities expand more than 64,000 times or to more than 8 MiB".to_owned());
        }
        Ok(text)
    }
}

/// References such as `&#65;` are resolved where an entity is declared, and all others where it is used.
fn with_numbered_characters(mut literal: &str) -> Result<String, Flaw> {
    let mut text = String::new();
    while let Some(start) = literal.find("&#") {
        let (name, rest) = split_reference(&literal[start + 1..])?;
        text.push_str(&literal[..start]);
        text.extend(referenced_character(name)?);
        literal = rest;
    }
    Ok(text + literal)
}

fn split_outside_quotes(text: &str, mark: char) -> Option<(&str, &str)> {
    let mut open_quote = None;
    text.split_once(|character| {
        match open_quote {
            None if matches!(character, '"' | '\'') => open_quote = Some(character),
            None => return character == mark,
            Some(quote) => open_quote = (character != quote).then_some(quote),
        }
        false
    })
}
