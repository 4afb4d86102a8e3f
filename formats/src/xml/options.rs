//! The options that say which field a node stands for, and which text is NULL.

use bumpalo::Bump;
use firesteel_types::{Error, NameCase, Result};

use super::characters::local_name;
use super::tree::{Kind, Node};
use crate::options::{Options, invalid};

/// The name of the elements that are the rows of a file.
pub fn row_tag<'a>(options: &Options<'a>) -> Result<&'a str> {
    given_row_tag(options)?.ok_or_else(|| {
        let message = "XML files need the option rowTag, which names the element of each row.";
        Error::new("XML_ROW_TAG_MISSING", message).with("rowTag", "`rowTag`")
    })
}

pub(super) fn given_row_tag<'a>(options: &Options<'a>) -> Result<Option<&'a str>> {
    match unbracketed(options, "rowTag")?.map(str::trim) {
        Some("") => Err(invalid("rowTag", "", "a name")),
        tag => Ok(tag),
    }
}

pub(super) fn unbracketed<'a>(options: &Options<'a>, name: &str) -> Result<Option<&'a str>> {
    match options.get(name) {
        Some(text) if text.starts_with('<') || text.ends_with('>') => {
            Err(invalid(name, text, "without angle brackets"))
        }
        text => Ok(text),
    }
}

#[derive(Debug)]
pub(super) struct XmlOptions {
    pub attribute_prefix: String,
    /// The field for the text of an element that has other fields too.
    pub value_tag: String,
    pub null_value: Option<String>,
    pub infers_types: bool,
    excludes_attributes: bool,
    ignores_namespaces: bool,
    trims: bool,
    name_case: NameCase,
}

impl XmlOptions {
    pub fn new(options: &Options) -> Result<Self> {
        if options.get("rowValidationXSDPath").is_some() {
            return Err(Error::not_implemented("The option rowValidationXSDPath"));
        }
        given_row_tag(options)?;
        let attribute_prefix = options.get("attributePrefix").unwrap_or("_");
        let value_tag = options.get("valueTag").unwrap_or("_VALUE");
        if value_tag.is_empty() || value_tag == attribute_prefix {
            return Err(invalid("valueTag", value_tag, "a name other than attributePrefix"));
        }
        Ok(Self {
            attribute_prefix: attribute_prefix.to_owned(),
            value_tag: value_tag.to_owned(),
            null_value: options.get("nullValue").map(str::to_owned),
            infers_types: options.flag("inferSchema")?.unwrap_or(true),
            excludes_attributes: options.flag("excludeAttribute")?.unwrap_or(false),
            ignores_namespaces: options.flag("ignoreNamespace")?.unwrap_or(false),
            trims: options.flag("ignoreSurroundingSpaces")?.unwrap_or(true),
            name_case: options.name_case(),
        })
    }

    /// The nodes that stand for the fields of `element`.
    pub fn members<'a>(&self, element: Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let count = if self.excludes_attributes { 0 } else { usize::MAX };
        element.attributes().take(count).chain(element.content())
    }

    /// Of one of the [`Self::members`].
    pub fn field_name<'a>(&'a self, member: Node<'a>, arena: &'a Bump) -> &'a str {
        let name = if self.ignores_namespaces { local_name(member.name()) } else { member.name() };
        match member.kind() {
            Kind::Text => &self.value_tag,
            Kind::Attribute => {
                let mut prefixed = bumpalo::collections::String::new_in(arena);
                prefixed.extend([self.attribute_prefix.as_str(), name]);
                prefixed.into_bump_str()
            }
            _ => name,
        }
    }

    /// What is the same for all names of one field.
    pub fn key<'a>(&self, name: &'a str, arena: &'a Bump) -> &'a str {
        let may_be_upper = |byte: u8| byte.is_ascii_uppercase() || !byte.is_ascii();
        if self.name_case == NameCase::Counts || !name.bytes().any(may_be_upper) {
            return name;
        }
        if !name.is_ascii() {
            return arena.alloc_str(&name.to_lowercase());
        }
        let key = arena.alloc_str(name);
        key.make_ascii_lowercase();
        key
    }

    /// `None` is NULL.
    pub fn value<'a>(&self, text: &'a str) -> Option<&'a str> {
        let text = if self.trims { text.trim_matches(|it| it <= ' ') } else { text };
        (self.null_value.as_deref() != Some(text)).then_some(text)
    }
}
