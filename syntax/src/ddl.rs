//! Names, strings and columns, written so that a statement reads them back.

use firesteel_types::{Collation, DataType, Field, MetadataValue, with_stack};

use crate::type_text::is_plain_name;

pub fn identifier(name: &str) -> String {
    match is_plain_name(name) && !name.starts_with(|first: char| first.is_ascii_digit()) {
        true => name.to_owned(),
        false => format!("`{}`", name.replace('`', "``")),
    }
}

pub fn string(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

/// As `StructType.toDDL` has it.
pub fn column(field: &Field) -> String {
    declaration(field, " ", "")
}

/// As `SHOW CREATE TABLE` has it, where each string says its collation.
pub fn column_with_collation(field: &Field) -> String {
    declaration(field, " ", " COLLATE UTF8_BINARY")
}

/// With a space before it; empty if the field has none.
pub fn comment(field: &Field) -> String {
    field.comment().map(|it| format!(" COMMENT {}", string(it))).unwrap_or_default()
}

fn declaration(field: &Field, separator: &str, collation: &str) -> String {
    let not_null = if field.nullable { "" } else { " NOT NULL" };
    let (name, data_type) = (identifier(&field.name), type_name(&field.data_type, collation));
    let default = default_of(field).map(|sql| format!(" DEFAULT {sql}")).unwrap_or_default();
    format!("{name}{separator}{data_type}{not_null}{default}{}", comment(field))
}

/// In a column's metadata: the SQL of the value that it gets if a write gives it none.
pub const CURRENT_DEFAULT: &str = "CURRENT_DEFAULT";
/// In a column's metadata: the SQL of the value that it has in the files that lack it.
pub const EXISTS_DEFAULT: &str = "EXISTS_DEFAULT";

pub fn default_of(field: &Field) -> Option<&str> {
    metadata_text(field, CURRENT_DEFAULT)
}

pub fn metadata_text<'a>(field: &'a Field, key: &str) -> Option<&'a str> {
    match field.metadata.get(key)? {
        MetadataValue::Text(text) => Some(text),
        MetadataValue::Json(_) => None,
    }
}

/// With `None`, it removes the key.
pub fn set_metadata_text(field: &mut Field, key: &str, text: Option<String>) {
    match text {
        Some(text) => field.metadata.insert(key.to_owned(), MetadataValue::Text(text)),
        None => field.metadata.remove(key),
    };
}

/// As Spark's `DataType.sql` has it.
pub fn data_type(data_type: &DataType) -> String {
    type_name(data_type, "")
}

/// `collation` follows each string that has the default one.
fn type_name(data_type: &DataType, collation: &str) -> String {
    let part = |of: &DataType| type_name(of, collation);
    with_stack(|| match data_type {
        DataType::Array(element) => format!("ARRAY<{}>", part(element)),
        DataType::Map(key, value) => format!("MAP<{}, {}>", part(key), part(value)),
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| declaration(field, ": ", collation));
            format!("STRUCT<{}>", Vec::from_iter(fields).join(", "))
        }
        text if let Some(own) = text.collation() => {
            let name = text.without_collations().to_string().to_uppercase();
            match own {
                Collation::Plain => name + collation,
                named => format!("{name} COLLATE {named}"),
            }
        }
        flat => flat.to_string().to_uppercase(),
    })
}
