//! Variants, which Parquet stores as a group of `metadata`, `value` and perhaps `typed_value`.
//!
//! A scan decodes such a group as the struct that it looks like, and then makes variants of that.

mod shredded;

use arrow_schema::{DataType as ArrowType, Field as ArrowField, Fields};
use firesteel_types::arrow::{find_field, from_arrow_type};
use firesteel_types::{Column, DataType, Field, MetadataValue, Result, Values};
use parquet::basic::LogicalType;
use parquet::schema::types::Type;

const METADATA: &str = "metadata";
pub const VALUE: &str = "value";
pub const TYPED_VALUE: &str = "typed_value";

/// In the metadata of Arrow's field for a leaf within a group of the logical type VARIANT.
pub const ANNOTATED_KEY: &str = "parquet.variant";
/// In the metadata of a field whose binary values are UUIDs.
const UUID_KEY: &str = "uuid";

/// Adds for each leaf of `column` whether it is within a group of the logical type VARIANT.
pub fn find_annotated_leaves(column: &Type, is_within: bool, leaves: &mut Vec<bool>) {
    if column.is_primitive() {
        return leaves.push(is_within);
    }
    let is_variant =
        matches!(column.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)));
    for member in column.get_fields() {
        find_annotated_leaves(member, is_within || is_variant, leaves);
    }
}

/// Whether a group of these members can hold variants, with the logical type or without.
pub fn is_variant_group(members: &Fields) -> bool {
    let fits = |member: &ArrowField| match member.name().as_str() {
        METADATA | VALUE => matches!(member.data_type(), ArrowType::Binary | ArrowType::Utf8),
        name => name == TYPED_VALUE,
    };
    members.len() >= 2 && members.find(METADATA).is_some() && members.iter().all(|it| fits(it))
}

/// `wanted`, with a variant in the place of each struct that the file says is one.
pub fn with_annotated(stored: &ArrowType, wanted: &DataType) -> DataType {
    replace_groups(stored, wanted, &|members, _| {
        let (_, metadata) = members.find(METADATA)?;
        metadata.metadata().contains_key(ANNOTATED_KEY).then_some(DataType::Variant)
    })
}

/// The type to decode a column as: `wanted`, with the stored struct in the place of each variant.
pub fn decoded_type(stored: &ArrowType, wanted: &DataType) -> DataType {
    replace_groups(stored, wanted, &|members, wanted| {
        (*wanted == DataType::Variant).then(|| struct_of(members))?
    })
}

fn replace_groups(
    stored: &ArrowType,
    wanted: &DataType,
    replacement: &dyn Fn(&Fields, &DataType) -> Option<DataType>,
) -> DataType {
    let inner =
        |stored: &ArrowField, wanted| replace_groups(stored.data_type(), wanted, replacement);
    match (stored, wanted) {
        (ArrowType::Struct(members), _)
            if is_variant_group(members)
                && let Some(replaced) = replacement(members, wanted) =>
        {
            replaced
        }
        (ArrowType::List(stored), DataType::Array(element)) => {
            DataType::array(inner(stored, element))
        }
        (ArrowType::Map(entries, _), DataType::Map(key, value))
            if let ArrowType::Struct(parts) = entries.data_type()
                && let [keys, values] = &parts[..] =>
        {
            DataType::map(inner(keys, key), inner(values, value))
        }
        (ArrowType::Struct(members), DataType::Struct(fields)) => {
            let names = members.iter().map(|member| member.name().as_str());
            let mut replaced = fields.to_vec();
            for (at, field) in fields.iter().enumerate() {
                if let Some(found) = find_field(names.clone(), &field.name, at) {
                    replaced[at].data_type = inner(&members[found], &field.data_type);
                }
            }
            DataType::Struct(replaced.into())
        }
        _ => wanted.clone(),
    }
}

/// `None` if no SQL type holds a part of it.
fn struct_of(members: &Fields) -> Option<DataType> {
    let field = |member: &ArrowField| {
        let mut field = Field::new(member.name().as_str(), type_of(member.data_type())?);
        if *member.data_type() == ArrowType::FixedSizeBinary(16) {
            field.metadata.insert(UUID_KEY.to_owned(), MetadataValue::Json("true".to_owned()));
        }
        Some(field)
    };
    members.iter().map(|member| field(member)).collect::<Option<_>>().map(DataType::Struct)
}

fn type_of(stored: &ArrowType) -> Option<DataType> {
    match stored {
        ArrowType::Struct(members) => struct_of(members),
        ArrowType::List(element) => type_of(element.data_type()).map(DataType::array),
        other => from_arrow_type(other).ok(),
    }
}

/// Whether any variant of `wanted` has a `typed_value` in its [`decoded_type`].
pub fn is_shredded(decoded: &DataType, wanted: &DataType) -> bool {
    match (decoded, wanted) {
        (DataType::Struct(parts), DataType::Variant) => {
            parts.iter().any(|it| &*it.name == TYPED_VALUE)
        }
        _ => (0..count_parts(wanted))
            .any(|at| is_shredded(decoded.item_type(at), wanted.item_type(at))),
    }
}

fn count_parts(data_type: &DataType) -> usize {
    match data_type {
        DataType::Array(_) => 1,
        DataType::Map(..) => 2,
        DataType::Struct(fields) => fields.len(),
        _ => 0,
    }
}

/// A column of its [`decoded_type`] as one of `wanted`.
pub fn assemble(column: Column, decoded: &DataType, wanted: &DataType) -> Result<Column> {
    let part = |at, part| assemble(part, decoded.item_type(at), wanted.item_type(at));
    let values = match (decoded, wanted) {
        _ if decoded == wanted => return Ok(column),
        (DataType::Struct(parts), DataType::Variant) => shredded::variants(&column, parts)?,
        (DataType::Struct(fields), _) => {
            let fields = fields.iter().enumerate();
            let fields = fields.map(|(at, it)| part(at, column.field(at, it.data_type.repr())));
            Values::of_fields(fields.collect::<Result<_>>()?, column.len(), wanted)?
        }
        _ => {
            let list = column.list(decoded)?.dense();
            let items = list.items().iter().enumerate().map(|(at, items)| part(at, items.clone()));
            Values::of_list(list.over(items.collect::<Result<_>>()?), wanted)?
        }
    };
    Ok(Column { values, valid: column.valid })
}
