//! Schemas in the JSON that Spark keeps in a Parquet footer or a metastore, and takes in `from_json`.

use std::sync::Arc;

use firesteel_types::{
    Collation, DataType, Field, Metadata, MetadataValue, StringType, with_stack,
};
use serde_json::{Map, Value as Json, json};

use crate::type_text;

/// In a field's metadata: the collation of each of its strings, by a path such as `tags.element`.
const COLLATIONS_KEY: &str = "__COLLATIONS";
/// In a field's metadata: the name of its type, where the JSON has plain strings for its `CHAR`s.
const TYPE_WITH_LENGTHS_KEY: &str = "__CHAR_VARCHAR_TYPE_STRING";
const FIELD_ID_KEY: &str = "parquet.field.id";

/// The struct of these fields.
pub fn print_schema(fields: &[Field]) -> Json {
    json!({"type": "struct", "fields": Vec::from_iter(fields.iter().map(print_field))})
}

fn print_field(field: &Field) -> Json {
    let entry = |(key, value): (&String, &MetadataValue)| {
        let value = match value {
            MetadataValue::Text(text) => Json::from(text.as_str()),
            MetadataValue::Json(text) => serde_json::from_str(text).unwrap_or_default(),
        };
        (key.clone(), value)
    };
    let mut metadata: Map<String, Json> = field.metadata.iter().map(entry).collect();
    if let Some(id) = field.id {
        metadata.insert(FIELD_ID_KEY.to_owned(), id.into());
    }
    let mut collations = Map::new();
    let data_type = print_type(&field.data_type, &field.name, &mut collations);
    if !collations.is_empty() {
        metadata.insert(COLLATIONS_KEY.to_owned(), collations.into());
    }
    json!({"name": *field.name, "type": data_type, "nullable": field.nullable, "metadata": metadata})
}

/// Adds the collations of the strings at and below `path` to those of the enclosing field.
fn print_type(data_type: &DataType, path: &str, collations: &mut Map<String, Json>) -> Json {
    with_stack(|| match data_type {
        DataType::Byte => "byte".into(),
        DataType::Short => "short".into(),
        DataType::Int => "integer".into(),
        DataType::Long => "long".into(),
        DataType::DeclaredString(StringType { collation, length }) => {
            if !collation.is_binary() {
                let name = collation.to_string();
                let provider = if name.starts_with("UTF8_") { "spark" } else { "icu" };
                collations.insert(path.to_owned(), format!("{provider}.{name}").into());
            }
            StringType { length: *length, ..StringType::default() }.to_string().into()
        }
        DataType::Array(element) => {
            let element = print_type(element, &format!("{path}.element"), collations);
            json!({"type": "array", "elementType": element, "containsNull": true})
        }
        DataType::Map(key, value) => {
            let key = print_type(key, &format!("{path}.key"), collations);
            let value = print_type(value, &format!("{path}.value"), collations);
            json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
        }
        DataType::Struct(fields) => print_schema(fields),
        flat => flat.to_string().into(),
    })
}

/// `None` unless `text` is JSON that describes a type. An error is the subject of "is not implemented".
pub fn parse_text(text: &str) -> Option<Result<DataType, String>> {
    let json: Json = serde_json::from_str(text).ok()?;
    (json.is_string() || json["type"].is_string()).then(|| parse_type(&json, "", &Json::Null))
}

/// The fields of a struct. An error is the subject of "is not implemented".
pub fn parse_schema(schema: &Json) -> Result<Vec<Field>, String> {
    let fields = schema["fields"].as_array().ok_or_else(|| format!("The schema {schema}"))?;
    fields.iter().map(parse_field).collect()
}

/// One of the `fields` of a struct. An error is the subject of "is not implemented".
pub fn parse_field(field: &Json) -> Result<Field, String> {
    let name = field["name"].as_str().ok_or("A field without a name")?;
    let mut entries = field["metadata"].as_object().cloned().unwrap_or_default();
    let collations = entries.remove(COLLATIONS_KEY).unwrap_or_default();
    let mut data_type = parse_type(&field["type"], name, &collations)?;
    if let Some(Json::String(text)) = entries.remove(TYPE_WITH_LENGTHS_KEY)
        && let Some(sized) = type_text::parse(&text)
    {
        data_type = with_lengths_of(&data_type, &sized);
    }
    let id = entries.get(FIELD_ID_KEY).and_then(Json::as_i64).and_then(|id| id.try_into().ok());
    if id.is_some() {
        entries.remove(FIELD_ID_KEY);
    }
    let entry = |(key, value)| match value {
        Json::String(text) => (key, MetadataValue::Text(text)),
        other => (key, MetadataValue::Json(other.to_string())),
    };
    let metadata: Metadata = entries.into_iter().map(entry).collect();
    let nullable = field["nullable"].as_bool().unwrap_or(true);
    Ok(Field { name: Arc::from(name), data_type, nullable, id, metadata })
}

fn parse_type(json: &Json, path: &str, collations: &Json) -> Result<DataType, String> {
    let part = |key: &str, step: &str| {
        with_stack(|| parse_type(&json[key], &format!("{path}.{step}"), collations))
    };
    match json["type"].as_str() {
        Some("array") => Ok(DataType::array(part("elementType", "element")?)),
        Some("map") => Ok(DataType::map(part("keyType", "key")?, part("valueType", "value")?)),
        Some("struct") => Ok(DataType::Struct(with_stack(|| parse_schema(json))?.into())),
        Some("udt") => with_stack(|| parse_type(&json["sqlType"], path, collations)),
        _ => {
            let named = json.as_str().and_then(type_text::parse);
            let flat = named.ok_or_else(|| format!("The type {json}"))?;
            // The name follows that of its provider, as in `spark.UTF8_LCASE`.
            let name = collations[path].as_str().and_then(|name| name.rsplit('.').next());
            let Some(collation) = name.filter(|_| flat.is_string()).map(Collation::stored) else {
                return Ok(flat);
            };
            Ok(DataType::string(StringType { collation, length: flat.string_length() }))
        }
    }
}

/// `data_type`, whose strings have the lengths of those at the same places in `sized`.
fn with_lengths_of(data_type: &DataType, sized: &DataType) -> DataType {
    with_stack(|| match (data_type, sized) {
        (DataType::String, DataType::DeclaredString(_)) => sized.clone(),
        (DataType::DeclaredString(own), _) => {
            DataType::string(StringType { length: sized.string_length(), ..own.clone() })
        }
        (DataType::Array(element), DataType::Array(sized)) => {
            DataType::array(with_lengths_of(element, sized))
        }
        (DataType::Map(key, value), DataType::Map(sized_key, sized_value)) => {
            DataType::map(with_lengths_of(key, sized_key), with_lengths_of(value, sized_value))
        }
        (DataType::Struct(fields), DataType::Struct(sized)) if fields.len() == sized.len() => {
            let member = |(field, sized): (&Field, &Field)| {
                field.with_type(with_lengths_of(&field.data_type, &sized.data_type))
            };
            DataType::Struct(fields.iter().zip(sized.iter()).map(member).collect())
        }
        _ => data_type.clone(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_spark_declares_of_a_field_is_read_and_written_back() {
        let field = json!({
            "name": "tags", "nullable": false,
            "type": {"type": "map", "keyType": "string", "valueType": "string", "valueContainsNull": true},
            "metadata": {
                "comment": "a note", "weights": [1, 2], "parquet.field.id": 7,
                "__COLLATIONS": {"tags.key": "spark.UTF8_LCASE"},
                "__CHAR_VARCHAR_TYPE_STRING": "map<string,char(3)>",
            },
        });
        let read = parse_field(&field).unwrap();
        assert_eq!(read.data_type.to_string(), "map<string collate UTF8_LCASE,char(3)>");
        assert_eq!((read.nullable, read.id, read.comment()), (false, Some(7), Some("a note")));
        let written = print_field(&read);
        assert_eq!(written["metadata"]["weights"], json!([1, 2]));
        assert!(parse_field(&written).unwrap().is_declared_like(&read));
    }
}
