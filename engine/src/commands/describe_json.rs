//! `DESCRIBE EXTENDED ... AS JSON`.

use firesteel_planner::Name;
use firesteel_planner::unresolved::PartitionValues;
use firesteel_syntax::ddl::default_of;
use firesteel_types::{DataType, Field, with_stack};
use serde_json::{Map, Value as Json, json};

use super::details::Detail;
use super::{Output, describe_table};
use crate::Result;
use crate::planning::Scope;

pub fn describe(scope: &Scope, name: &Name, partition: &PartitionValues) -> Result<Output> {
    let (columns, _) = describe_table::columns(scope, name)?;
    let key = scope.session.catalog().key_of(name, &scope.namespace, &scope.settings);
    let (catalog, levels) = match key.as_ref().and_then(|key| key.namespace.as_ref()) {
        Some(namespace) => (&*namespace.catalog, namespace.levels.iter().map(|it| &**it).collect()),
        None => ("system", vec!["session"]),
    };
    let mut all = Map::new();
    for (key, value) in [
        ("table_name", json!(key.as_ref().map_or(&**name.last(), |key| &key.name))),
        ("catalog_name", json!(catalog)),
        ("namespace", json!(levels)),
        ("schema_name", json!(levels.last())),
        ("columns", columns.iter().map(field).collect()),
    ] {
        all.insert(key.to_owned(), value);
    }
    let mut details = describe_table::details(scope, name, partition)?.0;
    if !partition.is_empty() {
        details.extend(describe_table::details(scope, name, &Vec::new())?.0);
    }
    for Detail { heading, json, .. } in details {
        if !["Catalog", "Database", "Table", "Name"].contains(&heading) {
            all.entry(heading.to_lowercase().replace(' ', "_")).or_insert(json);
        }
    }
    Output::json(&Json::Object(all).to_string())
}

fn field(field: &Field) -> Json {
    let mut json =
        json!({"name": *field.name, "type": type_of(&field.data_type), "nullable": field.nullable});
    for (key, text) in [("comment", field.comment()), ("default", default_of(field))] {
        text.into_iter().for_each(|text| json[key] = text.into());
    }
    json
}

fn type_of(data_type: &DataType) -> Json {
    with_stack(|| match data_type {
        DataType::Array(element) => {
            json!({"name": "array", "element_type": type_of(element), "element_nullable": true})
        }
        DataType::Map(key, value) => {
            let (key, value) = (type_of(key), type_of(value));
            json!({"name": "map", "key_type": key, "value_type": value, "value_nullable": true})
        }
        DataType::Struct(fields) => {
            json!({"name": "struct", "fields": Vec::from_iter(fields.iter().map(field))})
        }
        DataType::Decimal { precision, scale } => {
            json!({"name": "decimal", "precision": precision, "scale": scale})
        }
        DataType::Timestamp => json!({"name": "timestamp_ltz"}),
        DataType::YearMonthInterval(..) | DataType::DayTimeInterval(..) => {
            // Such as `interval day to second`.
            let name = data_type.to_string();
            let (start, end) = (name.split(' ').nth(1), name.split(' ').next_back());
            json!({"name": "interval", "start_unit": start, "end_unit": end})
        }
        text if let Some(collation) = text.collation() => {
            json!({"name": "string", "collation": collation.to_string()})
        }
        flat => json!({"name": flat.to_string()}),
    })
}
