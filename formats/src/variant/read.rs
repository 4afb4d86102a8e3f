//! Looks into the bytes of a variant.

use std::cmp::Ordering;

use firesteel_types::variant::{malformed, split, unsigned};
use firesteel_types::{Result, with_stack};

use super::builder::{Child, write_header};
use super::{ARRAY, FIRST_REORDERED_BYTE, MAX_DEPTH, OBJECT, Scalar, too_deep};

/// Smaller objects are searched from the start, as by Spark, so their keys may be in any order.
const LEAST_BISECTED_MEMBERS: usize = 32;

/// A whole variant, or a value within one.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    metadata: &'a [u8],
    /// Exactly those of the value, so there is at least one.
    bytes: &'a [u8],
    depth: usize,
}

pub enum Content<'a> {
    Scalar(Scalar<'a>),
    Array(Array<'a>),
    Object(Object<'a>),
}

#[derive(Clone, Copy)]
pub struct Array<'a>(Container<'a>);

#[derive(Clone, Copy)]
pub struct Object<'a>(Container<'a>);

#[derive(Clone, Copy)]
struct Container<'a> {
    whole: Variant<'a>,
    header: Header,
}

/// After the first byte come the count, the ids of an object's keys, the offsets and the values.
#[derive(Clone, Copy)]
struct Header {
    count: usize,
    id_width: usize,
    offset_width: usize,
    ids_start: usize,
}

impl Header {
    #[inline]
    fn read(first: u8, bytes: &[u8]) -> Result<Self> {
        let (id_width, is_large) = match first & 3 {
            OBJECT => (usize::from(first >> 4 & 3) + 1, first & 0x40 != 0),
            _ => (0, first & 0x10 != 0),
        };
        let count_width = if is_large { 4 } else { 1 };
        let count = unsigned(bytes, 1, count_width).ok_or_else(malformed)?;
        let offset_width = usize::from(first >> 2 & 3) + 1;
        Ok(Self { count, id_width, offset_width, ids_start: 1 + count_width })
    }

    fn offset_position(self, index: usize) -> usize {
        self.ids_start + self.count * self.id_width + index * self.offset_width
    }

    /// Where the value at `index` starts in `bytes`. For the count, where all of them end.
    #[inline]
    fn value_position(self, bytes: &[u8], index: usize) -> Result<usize> {
        let offset = unsigned(bytes, self.offset_position(index), self.offset_width);
        Ok(self.offset_position(self.count + 1) + offset.ok_or_else(malformed)?)
    }
}

impl<'a> Variant<'a> {
    /// From the bytes in which a column holds it.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let (metadata, value) = split(bytes)?;
        Self::at_start(metadata, value, 0)
    }

    pub fn of_parts(metadata: &'a [u8], value: &'a [u8]) -> Result<Self> {
        Self::at_start(split(metadata)?.0, value, 0)
    }

    #[inline]
    fn at_start(metadata: &'a [u8], bytes: &'a [u8], depth: usize) -> Result<Self> {
        let first = *bytes.first().ok_or_else(malformed)?;
        let size = match first & 3 {
            OBJECT | ARRAY if depth == MAX_DEPTH => return Err(too_deep()),
            OBJECT | ARRAY => {
                let header = Header::read(first, bytes)?;
                header.value_position(bytes, header.count)?
            }
            _ => Scalar::size(first, bytes)?,
        };
        Ok(Self { metadata, bytes: bytes.get(..size).ok_or_else(malformed)?, depth })
    }

    #[inline]
    pub fn content(self) -> Result<Content<'a>> {
        let first = self.bytes[0];
        let container =
            || Header::read(first, self.bytes).map(|header| Container { whole: self, header });
        Ok(match first & 3 {
            OBJECT => Content::Object(Object(container()?)),
            ARRAY => Content::Array(Array(container()?)),
            _ => Content::Scalar(Scalar::read(first, &self.bytes[1..])?),
        })
    }

    pub fn is_null(self) -> bool {
        self.bytes == [0]
    }

    /// Its encoding, in which keys are ids in the metadata.
    pub fn value_bytes(self) -> &'a [u8] {
        self.bytes
    }

    /// The encoding of a scalar, which needs no metadata.
    pub fn scalar_bytes(self) -> Option<&'a [u8]> {
        (!matches!(self.bytes[0] & 3, OBJECT | ARRAY)).then_some(self.bytes)
    }

    /// Fails if any part of it is damaged.
    pub fn validate(self) -> Result<()> {
        match self.content()? {
            Content::Scalar(_) => Ok(()),
            Content::Array(array) => with_stack(|| array.iter().try_for_each(|it| it?.validate())),
            Content::Object(object) => {
                with_stack(|| object.iter().try_for_each(|member| member?.1.validate()))
            }
        }
    }

    /// The metadata has a header, the number of keys, their offsets and their bytes.
    #[inline]
    fn key(self, id: usize) -> Option<&'a [u8]> {
        let width = usize::from(self.metadata[0] >> 6) + 1;
        let number = |index: usize| unsigned(self.metadata, 1 + index * width, width);
        let count = number(0).filter(|count| id < *count)?;
        let keys = self.metadata.get(1 + (count + 2) * width..)?;
        keys.get(number(id + 1)?..number(id + 2)?)
    }
}

impl<'a> Container<'a> {
    #[inline]
    fn value(self, index: usize) -> Result<Variant<'a>> {
        let Variant { metadata, bytes, depth } = self.whole;
        let rest = bytes.get(self.header.value_position(bytes, index)?..).ok_or_else(malformed)?;
        Variant::at_start(metadata, rest, depth + 1)
    }

    /// Values that overlap could make a few bytes stand for an endless text, so their sizes together
    /// must fit the container.
    fn values(self) -> impl Iterator<Item = Result<Variant<'a>>> {
        let mut room = self.whole.bytes.len() - self.header.offset_position(self.header.count + 1);
        (0..self.header.count).map(move |index| {
            let value = self.value(index)?;
            room = room.checked_sub(value.bytes.len()).ok_or_else(malformed)?;
            Ok(value)
        })
    }
}

impl<'a> Array<'a> {
    pub fn count(self) -> usize {
        self.0.header.count
    }

    pub fn get(self, index: usize) -> Result<Option<Variant<'a>>> {
        (index < self.count()).then(|| self.0.value(index)).transpose()
    }

    pub fn iter(self) -> impl Iterator<Item = Result<Variant<'a>>> {
        self.0.values()
    }
}

impl<'a> Object<'a> {
    pub fn count(self) -> usize {
        self.0.header.count
    }

    /// The key and the value at a position.
    pub fn member(self, index: usize) -> Result<Option<(&'a [u8], Variant<'a>)>> {
        (index < self.count()).then(|| Ok((self.key(index)?, self.0.value(index)?))).transpose()
    }

    pub fn iter(self) -> impl Iterator<Item = Result<(&'a [u8], Variant<'a>)>> {
        self.0.values().enumerate().map(move |(index, value)| Ok((self.key(index)?, value?)))
    }

    pub fn get(self, key: &[u8]) -> Result<Option<Variant<'a>>> {
        // Spark and the specification disagree about the place of some characters in the order.
        let bisects = self.count() >= LEAST_BISECTED_MEMBERS
            && key.iter().all(|byte| *byte < FIRST_REORDERED_BYTE);
        let mut candidates = 0..self.count();
        while !candidates.is_empty() {
            let index = candidates.start + if bisects { candidates.len() / 2 } else { 0 };
            match self.key(index)?.cmp(key) {
                Ordering::Equal => return self.0.value(index).map(Some),
                Ordering::Greater if bisects => candidates.end = index,
                _ => candidates.start = index + 1,
            }
        }
        Ok(None)
    }

    /// The [`Variant::value_bytes`] of an object of the members that are not `taken`, if there are any.
    pub fn without(
        self,
        mut taken: impl FnMut(&[u8], Variant<'a>) -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let (mut children, mut values) = (Vec::new(), Vec::new());
        for (index, member) in self.iter().enumerate() {
            let (key, value) = member?;
            if !taken(key, value) {
                let key_id = self.key_id(index).ok_or_else(malformed)? as u32;
                children.push(Child { key_id, start: values.len() as u32 });
                values.extend_from_slice(value.bytes);
            }
        }
        Ok((!children.is_empty()).then(|| {
            let mut encoded = Vec::new();
            write_header(&mut encoded, OBJECT, &children, 0..values.len());
            [encoded, values].concat()
        }))
    }

    #[inline]
    fn key_id(self, index: usize) -> Option<usize> {
        let Container { whole, header } = self.0;
        unsigned(whole.bytes, header.ids_start + index * header.id_width, header.id_width)
    }

    #[inline]
    fn key(self, index: usize) -> Result<&'a [u8]> {
        self.key_id(index).and_then(|id| self.0.whole.key(id)).ok_or_else(malformed)
    }
}
