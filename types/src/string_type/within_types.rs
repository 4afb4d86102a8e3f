//! The collations of the strings in a type, at any depth.

use super::{Collation, StringType};
use crate::{DataType, with_stack};

impl DataType {
    pub fn string_under(collation: Collation) -> Self {
        Self::string(StringType { collation, length: None })
    }

    /// That of a string.
    pub fn collation(&self) -> Option<&Collation> {
        match self {
            Self::String => Some(&Collation::Plain),
            Self::DeclaredString(declared) => Some(&declared.collation),
            _ => None,
        }
    }

    /// That of each of its strings, in the order in which the type is written.
    pub fn collations(&self) -> Vec<&Collation> {
        let mut all = Vec::new();
        self.find_collation(&mut |collation| {
            all.push(collation);
            false
        });
        all
    }

    /// Whether a string names its collation, even if that is `UTF8_BINARY`.
    pub fn has_collations(&self) -> bool {
        self.find_collation(&mut |collation| *collation != Collation::Plain).is_some()
    }

    /// The first collation that does more than compare bytes.
    pub fn non_binary_collation(&self) -> Option<&Collation> {
        self.find_collation(&mut |collation| !collation.is_binary())
    }

    fn find_collation<'a>(
        &'a self,
        test: &mut dyn FnMut(&'a Collation) -> bool,
    ) -> Option<&'a Collation> {
        let mut inner = |part: &'a Self| with_stack(|| part.find_collation(test));
        match self {
            Self::Array(element) => inner(element),
            Self::Map(key, value) => inner(key).or_else(|| inner(value)),
            Self::Struct(fields) => fields.iter().find_map(|field| inner(&field.data_type)),
            flat => flat.collation().filter(|collation| test(collation)),
        }
    }

    /// The same type, in which `change` gives each string's collation. It gets the string's
    /// position among the [collations](Self::collations), and the one that it has now.
    pub fn map_collations(&self, change: &dyn Fn(usize, &Collation) -> Collation) -> Self {
        let position = std::cell::Cell::new(0);
        self.map_flat(&|flat| match flat.collation() {
            Some(own) => Self::string(StringType {
                collation: change(position.replace(position.get() + 1), own),
                length: flat.string_length(),
            }),
            None => flat.clone(),
        })
    }

    pub fn without_collations(&self) -> Self {
        match self.has_collations() {
            true => self.map_collations(&|_, _| Collation::Plain),
            false => self.clone(),
        }
    }

    /// The same type with `default` for the strings that name no collation.
    pub fn with_default_collation(&self, default: &Collation) -> Self {
        if *default == Collation::Plain {
            return self.clone();
        }
        self.map_collations(&|_, own| if *own == Collation::Plain { default } else { own }.clone())
    }
}
