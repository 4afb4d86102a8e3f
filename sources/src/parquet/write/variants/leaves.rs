//! Takes variants apart into the leaves of their shredding.

use firesteel_formats::decimal::power_of_ten;
use firesteel_formats::variant::{Content, Object, Scalar, Variant};
use firesteel_functions::Bump;
use firesteel_types::{ColumnBuilder, DataType, Datum, Repr, Result};

use super::Shredding;
use crate::parquet::write::shred::{Levels, TakeLeaf, optional_leaf};

impl Shredding {
    /// Gives `take` the leaves of `value` and of `typed_value`. There is one of `variants` wherever
    /// the `levels` have reached their group, and it is `None` where an object lacks the key.
    pub fn shred(
        &self,
        levels: &Levels,
        variants: &[Option<Variant<'_>>],
        take: TakeLeaf,
    ) -> Result<()> {
        // What cannot be read is stored as it is.
        let contents = variants.iter().map(|variant| variant.and_then(|it| it.content().ok()));
        let take_encoded = |is_typed: &[i8], rests: &[Option<&[u8]>], take: TakeLeaf| {
            let encoded =
                variants.iter().enumerate().map(|(row, variant)| match is_typed.get(row) {
                    Some(1) => rests.get(row).copied().flatten(),
                    _ => variant.map(Variant::value_bytes),
                });
            let encoded = encoded.map(|bytes| bytes.map_or(Datum::Null, Datum::Bytes));
            let column = ColumnBuilder::collect(Repr::Bytes, encoded)?;
            optional_leaf(levels.clone(), &column, &DataType::Binary, take)
        };
        match self {
            Self::None => take_encoded(&[], &[], take),
            Self::Scalar(data_type) => {
                let values = Vec::from_iter(contents.map(|content| match content {
                    Some(Content::Scalar(scalar)) => typed(scalar, data_type),
                    _ => None,
                }));
                take_encoded(&presence(&values), &[], take)?;
                let column =
                    ColumnBuilder::collect(data_type.repr(), values.into_iter().map(Datum::from))?;
                optional_leaf(levels.clone(), &column, data_type, take)
            }
            Self::Array(shredding) => {
                let arrays = Vec::from_iter(contents.map(|content| match content {
                    Some(Content::Array(array)) => Some(array),
                    _ => None,
                }));
                let is_typed = presence(&arrays);
                take_encoded(&is_typed, &[], take)?;
                let lengths = arrays.iter().flatten().map(|array| array.count() as u32).collect();
                let elements = arrays.iter().flatten().flat_map(|array| array.iter());
                let elements: Vec<_> = elements.map(|it| it.map(Some)).collect::<Result<_>>()?;
                shredding.shred(
                    &levels.clone().within(&is_typed).of_items(lengths),
                    &elements,
                    take,
                )
            }
            Self::Object(members) => {
                let objects = Vec::from_iter(contents.map(|content| match content {
                    Some(Content::Object(object)) => Some(object),
                    _ => None,
                }));
                let (is_typed, arena) = (presence(&objects), Bump::new());
                let mut columns = vec![Vec::new(); members.len()];
                let rests = objects.iter().map(|object| match object {
                    Some(object) => distribute(*object, members, &mut columns, &arena),
                    None => Ok(None),
                });
                take_encoded(&is_typed, &rests.collect::<Result<Vec<_>>>()?, take)?;
                let levels = levels.clone().within(&is_typed);
                let mut members = members.iter().zip(&columns);
                members
                    .try_for_each(|((_, shredding), column)| shredding.shred(&levels, column, take))
            }
        }
    }
}

fn presence<T>(values: &[Option<T>]) -> Vec<i8> {
    values.iter().map(|value| value.is_some().into()).collect()
}

/// Adds a row to the column of each of `members`, and gives an object of the other members, if any.
fn distribute<'v, 'a>(
    object: Object<'v>,
    members: &[(String, Shredding)],
    columns: &mut [Vec<Option<Variant<'v>>>],
    arena: &'a Bump,
) -> Result<Option<&'a [u8]>> {
    let row = columns[0].len();
    columns.iter_mut().for_each(|column| column.push(None));
    let rest = object.without(|key, value| {
        let found = members.binary_search_by(|(name, _)| name.as_bytes().cmp(key));
        found.map(|position| columns[position][row] = Some(value)).is_ok()
    })?;
    Ok(rest.map(|rest| &*arena.alloc_slice_copy(&rest)))
}

/// As in Spark, an exact number takes the type of its column if that keeps its value.
fn typed<'a>(scalar: Scalar<'a>, data_type: &DataType) -> Option<Datum<'a>> {
    let (unscaled, own_scale) = match scalar {
        Scalar::Long(long) => (long.into(), 0),
        Scalar::Decimal { unscaled, scale } => (unscaled, scale),
        Scalar::Uuid(_) => return None,
        other => {
            let (value, own_type) = other.sql_value();
            return (own_type == *data_type).then_some(value);
        }
    };
    let scale = match data_type {
        DataType::Long => 0,
        DataType::Decimal { scale, .. } => *scale,
        _ => return None,
    };
    let value = unscaled.checked_mul(power_of_ten(scale.checked_sub(own_scale)?))?;
    data_type.range()?.contains(value).then_some(value.into())
}
