//! Encodes variants.

use std::hash::BuildHasher;

use firesteel_types::variant::SIZE_LIMIT;
use firesteel_types::{DataType, Datum, Error, Repr, Result, Sequence, with_stack};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{ARRAY, Content, MAX_DEPTH, OBJECT, Scalar, Variant, compare_keys, too_deep};
use crate::excerpt;

pub const DUPLICATE_KEY_CLASS: &str = "VARIANT_DUPLICATE_KEY";

/// Its buffers serve one variant after another.
#[derive(Default)]
pub struct Builder {
    value: Vec<u8>,
    keys: Dictionary,
    /// Those of all arrays and objects that are open.
    children: Vec<Child>,
    depth: usize,
    /// The header of a container, and at last the whole variant.
    encoded: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) struct Child {
    pub key_id: u32,
    pub start: u32,
}

impl Builder {
    /// The variant of the one value that `add` adds.
    pub fn build(&mut self, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<&[u8]> {
        self.value.clear();
        self.keys.clear();
        self.children.clear();
        self.depth = 0;
        add(self)?;
        self.require_room(0)?;
        self.encoded.clear();
        self.keys.write(&mut self.encoded);
        self.encoded.extend_from_slice(&self.value);
        Ok(&self.encoded)
    }

    #[inline]
    pub fn scalar(&mut self, scalar: Scalar<'_>) {
        scalar.write(&mut self.value);
    }

    /// `add` calls [`Self::element`] before each value.
    pub fn array(&mut self, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.container(ARRAY, add)
    }

    /// `add` calls [`Self::member`] before each value.
    pub fn object(&mut self, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.container(OBJECT, add)
    }

    pub fn element(&mut self) -> &mut Self {
        self.children.push(Child { key_id: 0, start: self.value.len() as u32 });
        self
    }

    pub fn member(&mut self, key: &[u8]) -> &mut Self {
        self.children.push(Child { key_id: self.keys.id(key), start: self.value.len() as u32 });
        self
    }

    /// Adds a value of another variant, with only the keys that it uses.
    pub fn copy(&mut self, value: Variant<'_>) -> Result<()> {
        self.copy_where(value, &|_| true, &|_| true)
    }

    /// Like `copy`, without the members that are null, and perhaps without such elements.
    pub fn copy_without_nulls(&mut self, value: Variant<'_>, also_elements: bool) -> Result<()> {
        self.copy_where(value, &|it| !it.is_null(), &|it| !(also_elements && it.is_null()))
    }

    fn copy_where(
        &mut self,
        value: Variant<'_>,
        keeps_member: &impl Fn(Variant<'_>) -> bool,
        keeps_element: &impl Fn(Variant<'_>) -> bool,
    ) -> Result<()> {
        if let Some(bytes) = value.scalar_bytes() {
            self.value.extend_from_slice(bytes);
            return Ok(());
        }
        match value.content()? {
            Content::Scalar(_) => Ok(()),
            Content::Array(array) => self.array(|this| {
                array.iter().try_for_each(|element| match element? {
                    element if !keeps_element(element) => Ok(()),
                    element => this.element().copy_where(element, keeps_member, keeps_element),
                })
            }),
            Content::Object(object) => self.object(|this| {
                object.iter().try_for_each(|member| match member? {
                    (_, value) if !keeps_member(value) => Ok(()),
                    (key, value) => this.member(key).copy_where(value, keeps_member, keeps_element),
                })
            }),
        }
    }

    /// Whether [`Self::sql_value`] takes values of the type.
    pub fn takes(data_type: &DataType) -> bool {
        !data_type.contains(&|part| match part {
            DataType::Map(key, _) => !key.is_string(),
            DataType::Array(_) | DataType::Struct(_) | DataType::Variant => false,
            flat => Scalar::of(Datum::Null, flat).is_none(),
        })
    }

    /// Structs and maps become objects, and NULL becomes null.
    pub fn sql_value(&mut self, value: Datum<'_>, data_type: &DataType) -> Result<()> {
        let items = || Sequence::new(value.as_bytes());
        match data_type {
            _ if value.is_null() => self.scalar(Scalar::Null),
            DataType::Variant => self.copy(Variant::new(value.as_bytes())?)?,
            DataType::Array(of) => self.array(|this| {
                items().iter(of.repr()).try_for_each(|item| this.element().sql_value(item, of))
            })?,
            DataType::Map(_, of) => self.object(|this| {
                let mut entries = items().entries(Repr::Bytes, of.repr());
                entries.try_for_each(|(key, item)| this.member(key.as_bytes()).sql_value(item, of))
            })?,
            DataType::Struct(fields) => self.object(|this| {
                fields.iter().enumerate().try_for_each(|(at, field)| {
                    let item = items().get(at, field.data_type.repr());
                    this.member(field.name.as_bytes()).sql_value(item, &field.data_type)
                })
            })?,
            flat => {
                let unfit = || Error::internal(format!("a variant was made of {flat}"));
                self.scalar(Scalar::of(value, flat).ok_or_else(unfit)?);
            }
        }
        Ok(())
    }

    /// Fails unless the variant can grow by so many bytes.
    pub(super) fn require_room(&self, bytes: usize) -> Result<()> {
        if self.value.len().max(self.keys.bytes.len()) + bytes <= SIZE_LIMIT {
            return Ok(());
        }
        Err(Error::new("VARIANT_SIZE_LIMIT", "A variant cannot be larger than 128 MiB."))
    }

    /// The header depends on the values, so it is put before them once they are there.
    fn container(&mut self, kind: u8, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        let (start, first_child) = (self.value.len(), self.children.len());
        self.depth += 1;
        with_stack(|| add(self))?;
        self.depth -= 1;
        self.require_room(0)?;
        let children = &mut self.children[first_child..];
        if kind == OBJECT {
            self.keys.sort(children)?;
        }
        self.encoded.clear();
        write_header(&mut self.encoded, kind, children, start..self.value.len());
        self.children.truncate(first_child);
        self.value.extend_from_slice(&self.encoded);
        self.value[start..].rotate_right(self.encoded.len());
        Ok(())
    }
}

pub(super) fn write_header(
    out: &mut Vec<u8>,
    kind: u8,
    children: &[Child],
    data: std::ops::Range<usize>,
) {
    let (is_large, offset_width) = (children.len() > 0xFF, width_of(data.len()));
    let ids = children.iter().map(|child| child.key_id as usize);
    let id_width = width_of(ids.clone().max().unwrap_or(0));
    let flags = match kind {
        OBJECT => u8::from(is_large) << 6 | (id_width - 1) << 4,
        _ => u8::from(is_large) << 4,
    };
    out.push(flags | (offset_width - 1) << 2 | kind);
    write_numbers(out, [children.len()], if is_large { 4 } else { 1 });
    if kind == OBJECT {
        write_numbers(out, ids, id_width);
    }
    let offsets = children.iter().map(|child| child.start as usize - data.start);
    write_numbers(out, offsets.chain([data.len()]), offset_width);
}

fn width_of(number: usize) -> u8 {
    (number.checked_ilog2().unwrap_or(0) / 8 + 1) as u8
}

#[inline]
fn write_numbers(out: &mut Vec<u8>, numbers: impl IntoIterator<Item = usize>, width: u8) {
    for number in numbers {
        out.extend_from_slice(&(number as u32).to_le_bytes());
        out.truncate(out.len() - usize::from(4 - width));
    }
}

/// The keys of a variant, with ids in the order of their first use.
#[derive(Default)]
struct Dictionary {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// With the hash of each.
    ids: HashTable<(u64, u32)>,
}

impl Dictionary {
    fn clear(&mut self) {
        // Clearing takes as long as the table is large, which one wide variant must not decide for all.
        if self.ids.capacity() > 16 * self.ends.len().max(64) {
            self.ids = HashTable::new();
        }
        self.bytes.clear();
        self.ends.clear();
        self.ids.clear();
    }

    #[inline]
    fn key(&self, id: u32) -> &[u8] {
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.bytes[start..self.ends[id as usize]]
    }

    fn id(&mut self, key: &[u8]) -> u32 {
        let hash = FxBuildHasher.hash_one(key);
        if let Some((_, id)) = self.ids.find(hash, |(_, id)| self.key(*id) == key) {
            return *id;
        }
        let id = self.ends.len() as u32;
        self.bytes.extend_from_slice(key);
        self.ends.push(self.bytes.len());
        self.ids.insert_unique(hash, (hash, id), |(hash, _)| *hash);
        id
    }

    /// Fails if two members have one key.
    fn sort(&self, members: &mut [Child]) -> Result<()> {
        members.sort_unstable_by(|a, b| compare_keys(self.key(a.key_id), self.key(b.key_id)));
        let Some(pair) = members.windows(2).find(|pair| pair[0].key_id == pair[1].key_id) else {
            return Ok(());
        };
        let key = String::from_utf8_lossy(self.key(pair[0].key_id));
        let message = format!("An object of a variant has the key {} twice.", excerpt(&key));
        Err(Error::new(DUPLICATE_KEY_CLASS, message).with("key", key))
    }

    fn write(&self, out: &mut Vec<u8>) {
        const VERSION: u8 = 1;
        let width = width_of(self.bytes.len().max(self.ends.len()));
        out.push((width - 1) << 6 | VERSION);
        write_numbers(
            out,
            [self.ends.len(), 0].into_iter().chain(self.ends.iter().copied()),
            width,
        );
        out.extend_from_slice(&self.bytes);
    }
}
