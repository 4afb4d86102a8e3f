//! The bytes by which sketches tell values apart.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};

use firesteel_types::{DataType, Datum, Sequence};

use crate::library::arithmetic::float::normalized;

/// A value as DataSketches for Java hashes it.
pub(super) enum Key<'a> {
    Word([u8; 8]),
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Key<'a> {
    /// `None` for NULL and for empty values, which are not counted.
    pub fn of(value: Datum<'a>, data_type: &DataType) -> Option<Self> {
        let bytes = match (value, data_type) {
            (Datum::Null, _) => return None,
            (Datum::Int(_), _) => return Some(Self::Word(value.as_i64().to_le_bytes())),
            (Datum::Float(float), _) => return Some(Self::Word(normalized(float).to_le_bytes())),
            (Datum::Bytes(packed), DataType::Array(item)) => {
                let (items, width) = (Sequence::new(packed).iter(item.repr()), item.repr().width());
                items.flat_map(|it| it.as_i64().to_le_bytes().into_iter().take(width)).collect()
            }
            (Datum::Bytes(bytes), _) => Cow::Borrowed(bytes),
        };
        (!bytes.is_empty()).then_some(Self::Bytes(bytes))
    }
}

impl Hash for Key<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(match self {
            Self::Word(word) => word,
            Self::Bytes(bytes) => bytes,
        });
    }
}
