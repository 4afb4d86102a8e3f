//! Values that hold collated strings at any depth.

use std::cmp::Ordering;

use bumpalo::Bump;
use firesteel_types::{
    DataType, Datum, Result, Sequence, SequenceBuilder, compare_datums, with_stack,
};

use super::Collator;
use crate::typed::Output;

/// Refuses a type with a collation that is indeterminate or unknown.
pub(crate) fn require_comparable_strings(data_type: &DataType) -> Result<()> {
    data_type.collations().into_iter().try_for_each(|collation| Collator::of(collation).map(drop))
}

/// Like [`compare_datums`], under the collations of a type that
/// [`require_order`](crate::compare::require_order) has accepted.
#[inline]
pub fn compare_collated(a: Datum<'_>, b: Datum<'_>, data_type: &DataType) -> Ordering {
    match (a, b) {
        (Datum::Bytes(a), Datum::Bytes(b)) if *data_type != DataType::String => {
            compare_bytes(a, b, data_type)
        }
        _ => compare_datums(a, b, data_type),
    }
}

fn compare_bytes(a: &[u8], b: &[u8], data_type: &DataType) -> Ordering {
    if !data_type.is_nested() {
        let collator = data_type.collation().and_then(|collation| Collator::of(collation).ok());
        return collator.map_or_else(|| a.cmp(b), |collator| collator.compare(a, b));
    }
    let (a, b) = (Sequence::new(a), Sequence::new(b));
    let compare_item = |index: usize| {
        let item = data_type.item_type(index);
        compare_collated(a.get(index, item.repr()), b.get(index, item.repr()), item)
    };
    let difference = (0..a.len().min(b.len())).map(compare_item).find(|order| order.is_ne());
    difference.unwrap_or_else(|| a.len().cmp(&b.len()))
}

/// The type of `$collation_key`, in which each collated string is binary.
pub fn key_type(data_type: &DataType) -> DataType {
    data_type.map_flat(&|flat| match flat.non_binary_collation() {
        Some(_) => DataType::Binary,
        None => flat.without_collations(),
    })
}

/// The value with the key of each collated string in its place.
#[inline]
pub(crate) fn key_of<'a>(
    value: Datum<'a>,
    data_type: &DataType,
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    let bytes = match value {
        Datum::Bytes(bytes) if *data_type != DataType::String => bytes,
        _ => return Ok(value),
    };
    let Some(collation) = data_type.non_binary_collation() else { return Ok(value) };
    if !data_type.is_nested() {
        return Ok(Datum::Bytes(arena.alloc_slice_copy(&Collator::of(collation)?.key(bytes))));
    }
    let (items, mut keys) = (Sequence::new(bytes), SequenceBuilder::default());
    for index in 0..items.len() {
        let item_type = data_type.item_type(index);
        let item = items.get(index, item_type.repr());
        keys.push(with_stack(|| key_of(item, item_type, arena))?, item_type.repr());
    }
    keys.finish().write(arena)
}
