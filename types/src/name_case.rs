//! Whether two names that differ only in the case of their letters are the same name.

use crate::Settings;
use crate::settings::CASE_SENSITIVE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NameCase {
    #[default]
    Ignored,
    Counts,
}

impl NameCase {
    pub fn same(self, a: &str, b: &str) -> bool {
        match self {
            Self::Counts => a == b,
            Self::Ignored if a.is_ascii() && b.is_ascii() => a.eq_ignore_ascii_case(b),
            Self::Ignored => a.to_lowercase() == b.to_lowercase(),
        }
    }

    /// A spelling that is equal for all names that are the [same](Self::same).
    pub fn key(self, name: &str) -> String {
        match self {
            Self::Counts => name.to_owned(),
            Self::Ignored => name.to_lowercase(),
        }
    }
}

impl Settings {
    pub fn name_case(&self) -> NameCase {
        if self.get(CASE_SENSITIVE) { NameCase::Counts } else { NameCase::Ignored }
    }
}
