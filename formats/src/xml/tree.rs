//! A parsed document: its nodes side by side, in the order of their text.

use std::borrow::Cow;
use std::iter::successors;

use super::characters::is_blank;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Document,
    Element,
    Attribute,
    /// With its references resolved, and joined with the CDATA sections beside it.
    Text,
    Comment,
    Instruction,
}

/// An element is followed by its attributes, and then by its descendants.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub value: &'a str,
    pub parent: usize,
    /// The position after its last descendant.
    pub end: usize,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    entries: &'a [Entry<'a>],
    position: usize,
}

impl<'a> Node<'a> {
    pub(super) fn document_of(entries: &'a [Entry<'a>]) -> Self {
        Self { entries, position: 0 }
    }

    fn entry(self) -> &'a Entry<'a> {
        &self.entries[self.position]
    }

    fn at(self, position: usize) -> Self {
        Self { position, ..self }
    }

    /// In the order of the document.
    pub(super) fn position(self) -> usize {
        self.position
    }

    pub(super) fn kind(self) -> Kind {
        self.entry().kind
    }

    pub(super) fn is_element(self) -> bool {
        self.kind() == Kind::Element
    }

    /// With its prefix.
    pub(super) fn name(self) -> &'a str {
        self.entry().name
    }

    /// Empty for an element.
    pub(super) fn value(self) -> &'a str {
        self.entry().value
    }

    /// As the DOM has it: elements and documents have none.
    pub fn own_value(self) -> Option<&'a str> {
        (!matches!(self.kind(), Kind::Element | Kind::Document)).then(|| self.value())
    }

    /// Its own value, or else all the text inside it.
    pub(super) fn text(self) -> Cow<'a, str> {
        let mut texts = self.descendants().filter(|it| it.kind() == Kind::Text).map(Self::value);
        match (texts.next(), texts.next()) {
            (Some(first), Some(second)) => [first, second].into_iter().chain(texts).collect(),
            (only, _) => only.unwrap_or(self.value()).into(),
        }
    }

    pub(super) fn document(self) -> Self {
        self.at(0)
    }

    pub(super) fn parent(self) -> Option<Self> {
        (self.position > 0).then(|| self.at(self.entry().parent))
    }

    /// Itself comes first.
    pub(super) fn lineage(self) -> impl Iterator<Item = Self> {
        successors(Some(self), |node| node.parent())
    }

    fn inside(self) -> impl Iterator<Item = Self> {
        (self.position + 1..self.entry().end).map(move |position| self.at(position))
    }

    pub(super) fn attributes(self) -> impl Iterator<Item = Self> {
        self.inside().take_while(|node| node.kind() == Kind::Attribute)
    }

    pub(super) fn descendants(self) -> impl Iterator<Item = Self> {
        self.inside().filter(|node| node.kind() != Kind::Attribute)
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        successors(self.descendants().next(), |child| child.next_sibling())
    }

    /// The children that hold data: elements, and text that is more than white space.
    pub(super) fn content(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| match child.kind() {
            Kind::Text => !is_blank(child.value()),
            kind => kind == Kind::Element,
        })
    }

    pub(super) fn next_sibling(self) -> Option<Self> {
        let (parent, next) = (self.parent()?, self.entry().end);
        (self.kind() != Kind::Attribute && next < parent.entry().end).then(|| self.at(next))
    }

    pub(super) fn previous_sibling(self) -> Option<Self> {
        let parent = self.parent()?.position;
        let mut earlier =
            self.at(self.position - 1).lineage().take_while(|it| it.position > parent);
        earlier.find(|it| it.entry().parent == parent).filter(|it| it.kind() != Kind::Attribute)
    }

    /// The nodes that start after its end.
    pub(super) fn following(self) -> impl Iterator<Item = Self> {
        let later = (self.entry().end..self.entries.len()).map(move |position| self.at(position));
        later.filter(|node| node.kind() != Kind::Attribute)
    }

    /// The nodes that end before its start, the nearest first.
    pub(super) fn preceding(self) -> impl Iterator<Item = Self> {
        let earlier = (0..self.position).rev().map(move |position| self.at(position));
        earlier.filter(move |it| it.kind() != Kind::Attribute && it.entry().end <= self.position)
    }
}
