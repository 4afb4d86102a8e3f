//! Iceberg can forbid NULLs within lists and maps, which SQL's types cannot say.

use std::collections::BTreeMap;

use crate::iceberg::format::schema::{Member, TableSchema, Type};
use crate::required_items::{HasParts, Part, Parts, items_not_null};

/// By name, the SQL of the constraints that keep such NULLs out.
pub fn constraints(schema: &TableSchema) -> BTreeMap<String, String> {
    let of_columns = schema.fields.iter().filter_map(|column| {
        let condition = items_not_null(&column.name, &column.kind)?;
        Some((format!("no NULL within {}", column.name), condition))
    });
    of_columns.collect()
}

impl HasParts for Type {
    fn parts(&self) -> Parts<'_, Self> {
        match self {
            Self::List(element) => Parts::Array(part(element)),
            Self::Map(entry) => Parts::Map { key: &entry[0].kind, value: part(&entry[1]) },
            Self::Struct(members) => {
                Parts::Struct(members.iter().map(|it| (it.name.as_str(), part(it))).collect())
            }
            _ => Parts::None,
        }
    }
}

fn part(member: &Member) -> Part<'_, Type> {
    Part { kind: &member.kind, is_required: member.required }
}
