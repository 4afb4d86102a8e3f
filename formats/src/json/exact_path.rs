//! The paths of `JSON_TABLE`, which have no wildcards and tell a null from a missing value.

use super::path::{JsonPath, Step};
use super::tape::{Json, Kind};
use super::write::{Fractions, LAST_OF_16_BITS};

#[derive(Debug)]
pub struct ExactPath(Vec<Step>);

impl ExactPath {
    /// `None` for a path that is malformed or has a wildcard.
    pub fn parse(text: &str) -> Option<Self> {
        let steps = JsonPath::parse(text)?.0;
        (!steps.iter().any(|step| matches!(step, Step::EachElement))).then_some(Self(steps))
    }

    pub fn of_member(name: &str) -> Self {
        Self(vec![Step::Member(name.to_owned())])
    }

    /// Of several members with one name, it takes the first.
    pub fn find<'a>(&self, root: Json<'a>) -> Option<Json<'a>> {
        self.0.iter().try_fold(root, |value, step| match (value.kind(), step) {
            (Kind::Object, Step::Member(name)) => {
                value.members().find(|(key, _)| key == name).map(|(_, member)| member)
            }
            (Kind::Array, Step::Element(index)) => value.children().nth(*index),
            _ => None,
        })
    }
}

impl Json<'_> {
    /// Like [`Self::compact_text`], where numbers keep all their digits.
    pub fn exact_text(self) -> String {
        if self.kind() == Kind::String {
            return self.text().into_owned();
        }
        let mut text = String::new();
        self.write_compact(&mut text, LAST_OF_16_BITS, Fractions::AsWritten);
        text
    }
}
