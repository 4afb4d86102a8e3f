//! What the functions of nested values share: their arguments' types, and reading and writing items.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Error, Result, Sequence, SequenceBuilder};

use super::normal::normalize;
use crate::Request;
use crate::coercion::common_type_without_strings;
use crate::collation::key_of;
use crate::library::shorthands::array_of;
use crate::typed::Output;

/// An item's own bytes, or `None` for NULL.
pub(super) type Item<'a> = Option<&'a [u8]>;

pub(super) fn length(value: Datum<'_>) -> usize {
    Sequence::new(value.as_bytes()).len()
}

/// The items of a value, for functions that only move them.
pub(in crate::library) fn items(
    value: Datum<'_>,
) -> impl DoubleEndedIterator<Item = Item<'_>> + Clone {
    let sequence = Sequence::new(value.as_bytes());
    (0..sequence.len()).map(move |index| sequence.raw(index))
}

pub(super) fn elements<'a>(
    array: Datum<'a>,
    element: &DataType,
) -> impl Iterator<Item = Datum<'a>> + Clone + use<'a> {
    Sequence::new(array.as_bytes()).iter(element.repr())
}

pub(super) fn entries<'a>(
    map: Datum<'a>,
    key: &DataType,
    value: &DataType,
) -> impl Iterator<Item = (Datum<'a>, Datum<'a>)> + use<'a> {
    Sequence::new(map.as_bytes()).entries(key.repr(), value.repr())
}

pub(in crate::library) fn from_items<'a, 'i>(
    items: impl IntoIterator<Item = Item<'i>>,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let mut all = SequenceBuilder::default();
    items.into_iter().for_each(|item| all.push_raw(item));
    all.finish().write(arena)
}

pub(super) fn from_elements<'a, 'e>(
    elements: impl IntoIterator<Item = Datum<'e>>,
    element: &DataType,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    array_of(elements, element.repr(), arena)
}

/// Refuses an array of `count` elements like `sample` before any of it is allocated.
pub(super) fn require_room(count: i128, sample: Datum<'_>, element: &DataType) -> Result<()> {
    let width = match sample {
        Datum::Int(_) | Datum::Float(_) => element.repr().width(),
        other => other.as_bytes().len(),
    };
    if SequenceBuilder::has_room(count, width) {
        return Ok(());
    }
    let message = format!("An array of {count} such elements is larger than the limit of 2 GiB.");
    Err(Error::new("COLLECTION_SIZE_LIMIT_EXCEEDED.PARAMETER", message))
}

pub(super) fn index_of_zero() -> Error {
    Error::new("INVALID_INDEX_OF_ZERO", "There is no position 0: the first is 1 and the last -1.")
}

/// What a set knows a value by: the zeros are one key, and so are the NaNs and the strings that a
/// collation takes for equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Null,
    Bits(i128),
    Bytes(&'a [u8]),
}

impl<'a> Key<'a> {
    pub fn of(value: Datum<'a>, data_type: &DataType, arena: &'a Bump) -> Result<Self> {
        Ok(match normalize(key_of(value, data_type, arena)?, data_type, arena)? {
            Datum::Null => Self::Null,
            Datum::Int(int) => Self::Bits(int),
            Datum::Float(float) => Self::Bits(float.to_bits().into()),
            Datum::Bytes(bytes) => Self::Bytes(bytes),
        })
    }
}

impl Request<'_> {
    /// The element type of an argument that has to be an array.
    pub(in crate::library) fn element_of(&self, index: usize) -> Result<DataType> {
        match self.type_of(index) {
            DataType::Array(element) => Ok((**element).clone()),
            DataType::Null => Ok(DataType::Null),
            _ => Err(self.wrong_type(index, "an array")),
        }
    }

    /// The key and value types of an argument that has to be a map.
    pub(super) fn entry_of(&self, index: usize) -> Result<(DataType, DataType)> {
        match self.type_of(index) {
            DataType::Map(key, value) => Ok(((**key).clone(), (**value).clone())),
            DataType::Null => Ok((DataType::Null, DataType::Null)),
            _ => Err(self.wrong_type(index, "a map")),
        }
    }

    /// The type in which a part of the first argument meets `other`; else an error of `class`.
    pub(super) fn meet(
        &self,
        part: &DataType,
        other: &DataType,
        class: &'static str,
    ) -> Result<DataType> {
        common_type_without_strings(part, other).ok_or_else(|| {
            let (name, part, other) = (self.name, part.quoted(), other.quoted());
            Error::new(class, format!("`{name}` finds no common type for {part} and {other}."))
        })
    }

    /// The common type of the first argument's elements and the argument at `index`.
    pub(super) fn element_with(&self, index: usize) -> Result<DataType> {
        let class = "DATATYPE_MISMATCH.ARRAY_FUNCTION_DIFF_TYPES";
        self.meet(&self.element_of(0)?, self.type_of(index), class)
    }

    /// Refuses a bare `NULL` where a function searches.
    pub(super) fn require_typed(&self) -> Result<()> {
        if self.args.iter().all(|arg| arg.data_type != DataType::Null) {
            return Ok(());
        }
        let message = format!("`{}` takes no NULL without a type.", self.name);
        Err(Error::new("DATATYPE_MISMATCH.NULL_TYPE", message))
    }
}
