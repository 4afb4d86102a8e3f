//! An element as a variant.

use std::collections::BTreeMap;

use bumpalo::Bump;
use firesteel_types::{Datum, Result};

use super::options::XmlOptions;
use super::tree::{Kind, Node};
use crate::NumberStyle;
use crate::variant::{Builder, Scalar};

pub(super) fn to_variant<'a>(
    node: Node<'_>,
    options: &XmlOptions,
    style: NumberStyle,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let mut builder = Builder::default();
    let variant = builder.build(|out| Reader { options, style, arena }.add(out, node))?;
    Ok(Datum::Bytes(arena.alloc_slice_copy(variant)))
}

struct Reader<'a> {
    options: &'a XmlOptions,
    style: NumberStyle,
    arena: &'a Bump,
}

impl Reader<'_> {
    fn add(&self, out: &mut Builder, node: Node<'_>) -> Result<()> {
        let is_text = |member: Node<'_>| member.kind() == Kind::Text;
        if self.options.members(node).all(is_text) {
            let text = node.text();
            let is_empty = node.is_element() && node.content().next().is_none();
            out.scalar(if is_empty { Scalar::Null } else { self.scalar(&text) });
            return Ok(());
        }
        // A member has the first of its names, and is an array if it recurs.
        let mut members = BTreeMap::new();
        for member in self.options.members(node) {
            let name = self.options.field_name(member, self.arena);
            let key = self.options.key(name, self.arena);
            members.entry(key).or_insert((name, Vec::new())).1.push(member);
        }
        out.object(|out| {
            members.into_values().try_for_each(|(name, nodes)| match nodes[..] {
                [only] => self.add(out.member(name.as_bytes()), only),
                _ => out
                    .member(name.as_bytes())
                    .array(|out| nodes.iter().try_for_each(|node| self.add(out.element(), *node))),
            })
        })
    }

    fn scalar<'t>(&self, text: &'t str) -> Scalar<'t> {
        let Some(text) = self.options.value(text) else { return Scalar::Null };
        let typed = || Scalar::boolean_in(text).or_else(|| Scalar::number_in(text, self.style));
        self.options.infers_types.then(typed).flatten().unwrap_or(Scalar::String(text.as_bytes()))
    }
}
