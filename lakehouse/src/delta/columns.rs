//! A table's columns with all that the log says of them, so that a new version loses none of it.

use std::sync::Arc;

use firesteel_syntax::{spark_json, type_text};
use firesteel_types::{DataType, Error, Field, Metadata, MetadataValue, Result};
use serde_json::{Value as Json, json};

use super::damaged;

pub const MAPPED_ID: &str = "delta.columnMapping.id";
pub const MAPPED_NAME: &str = "delta.columnMapping.physicalName";
pub const TYPE_CHANGES: &str = "delta.typeChanges";
pub const DEFAULT: &str = "CURRENT_DEFAULT";
const TYPE_WITH_LENGTHS: &str = "__CHAR_VARCHAR_TYPE_STRING";
const FIELD_ID: &str = "parquet.field.id";

/// A column, or a member of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub nullable: bool,
    pub metadata: Metadata,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Flat(DataType),
    Array {
        element: Box<Kind>,
        has_nulls: bool,
    },
    Map {
        key: Box<Kind>,
        value: Box<Kind>,
        has_nulls: bool,
    },
    Struct(Vec<Column>),
    /// A class of the JVM's, which is read as the type that it is stored in.
    UserDefined {
        declaration: Json,
        stored: DataType,
    },
}

/// How files know a table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mapping {
    None,
    ByName,
    ById,
}

pub fn parse(schema: &str, table: &str) -> Result<Vec<Column>> {
    let invalid = |cause: &dyn std::fmt::Display| damaged(table, format!("its schema {cause}"));
    let json: Json =
        serde_json::from_str(schema).map_err(|cause| invalid(&format!("is no JSON: {cause}")))?;
    let fields = json["fields"].as_array().ok_or_else(|| invalid(&"has no fields"))?;
    let column = |json: &Json| {
        let name = json["name"].as_str().unwrap_or_default();
        let refusal = |what: String| {
            Error::not_implemented(format!(
                "{what} in the column `{name}` of the Delta table {table}"
            ))
        };
        let field = spark_json::parse_field(json).map_err(refusal)?;
        match field.data_type.non_binary_collation() {
            Some(collation) => Err(refusal(format!("The collation {collation}"))),
            None => Ok(Column::parsed(&field, json)),
        }
    };
    fields.iter().map(column).collect()
}

pub fn print(columns: &[Column]) -> String {
    let print_column = |column: &Column| {
        let mut json = column.json();
        // Older readers know no CHAR and VARCHAR, so the lengths go into the metadata.
        let data_type = column.kind.data_type();
        if data_type.has_lengths() {
            json["metadata"][TYPE_WITH_LENGTHS] = type_text::print(&data_type).into();
        }
        json
    };
    json!({"type": "struct", "fields": Vec::from_iter(columns.iter().map(print_column))})
        .to_string()
}

/// In any letter case.
pub fn position(columns: &[Column], name: &str) -> Option<usize> {
    let exact = columns.iter().position(|column| column.name == name);
    exact.or_else(|| columns.iter().position(|column| is_same_name(&column.name, name)))
}

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// The columns and their members at every depth, each before its own members.
pub fn all(columns: &[Column]) -> Vec<&Column> {
    let mut found = Vec::new();
    for column in columns {
        found.push(column);
        column.kind.structs().into_iter().for_each(|members| found.extend(all(members)));
    }
    found
}

/// Visits them in the order of [`all`].
pub fn change_all(columns: &mut [Column], change: &mut dyn FnMut(&mut Column)) {
    fn change_below(kind: &mut Kind, change: &mut dyn FnMut(&mut Column)) {
        match kind {
            Kind::Array { element, .. } => change_below(element, change),
            Kind::Map { key, value, .. } => {
                change_below(key, change);
                change_below(value, change);
            }
            Kind::Struct(members) => change_all(members, change),
            Kind::Flat(_) | Kind::UserDefined { .. } => {}
        }
    }
    for column in columns {
        change(column);
        change_below(&mut column.kind, change);
    }
}

/// Whether it says something of a column in its own table, and would be wrong in a copy.
fn is_internal(key: &str) -> bool {
    key.starts_with("delta.")
        || key.starts_with("firesteel.")
        || [DEFAULT, "EXISTS_DEFAULT", FIELD_ID].contains(&key)
}

impl Column {
    /// One that is new to the table.
    pub fn new(field: &Field) -> Self {
        let mut column = [Self::parsed(field, &Json::Null)];
        change_all(&mut column, &mut |it| it.metadata.retain(|key, _| !is_internal(key)));
        let [column] = column;
        column
    }

    /// `json` adds what a field cannot say.
    fn parsed(field: &Field, json: &Json) -> Self {
        let kind = Kind::parsed(&field.data_type, &json["type"]);
        let (name, metadata) = (field.name.to_string(), field.metadata.clone());
        let mut column = Self { name, kind, nullable: field.nullable, metadata };
        if let Some(id) = field.id {
            column.set(FIELD_ID, id);
        }
        column
    }

    fn json(&self) -> Json {
        let metadata = Json::from_iter(self.metadata.keys().map(|key| (key, self.get(key))));
        let data_type = self.kind.json();
        json!({"name": self.name, "type": data_type, "nullable": self.nullable, "metadata": metadata})
    }

    /// From its metadata. NULL if it has no such key.
    pub fn get(&self, key: &str) -> Json {
        match self.metadata.get(key) {
            Some(MetadataValue::Text(text)) => text.as_str().into(),
            Some(MetadataValue::Json(text)) => serde_json::from_str(text).unwrap_or_default(),
            None => Json::Null,
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        match self.metadata.get(key)? {
            MetadataValue::Text(text) => Some(text),
            MetadataValue::Json(_) => None,
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        let value = match value.into() {
            Json::String(text) => MetadataValue::Text(text),
            other => MetadataValue::Json(other.to_string()),
        };
        self.metadata.insert(key.to_owned(), value);
    }

    pub fn mapped_id(&self) -> Option<i32> {
        self.get(MAPPED_ID).as_i64()?.try_into().ok()
    }

    /// In data files, statistics and partition values.
    pub fn stored_name(&self, mapping: Mapping) -> &str {
        self.text(MAPPED_NAME).filter(|_| mapping != Mapping::None).unwrap_or(&self.name)
    }

    /// As queries see it.
    pub fn field(&self) -> Field {
        let mut field = Field::new(self.name.as_str(), self.kind.data_type());
        field.nullable = self.nullable;
        field.metadata = self.metadata.clone();
        field.metadata.retain(|key, _| !is_internal(key));
        field
    }

    pub fn stored_field(&self, mapping: Mapping) -> Field {
        let data_type = self.kind.data_type_with(&|member| member.stored_field(mapping));
        let id = self.mapped_id().filter(|_| mapping != Mapping::None);
        Field { id, nullable: self.nullable, ..Field::new(self.stored_name(mapping), data_type) }
    }
}

impl Kind {
    fn parsed(data_type: &DataType, json: &Json) -> Self {
        let part = |data_type: &DataType, key: &str| Box::new(Self::parsed(data_type, &json[key]));
        match data_type {
            _ if json["type"] == "udt" => {
                Self::UserDefined { declaration: json.clone(), stored: data_type.clone() }
            }
            DataType::Array(element) => Self::Array {
                element: part(element, "elementType"),
                has_nulls: json["containsNull"] != false,
            },
            DataType::Map(key, value) => Self::Map {
                key: part(key, "keyType"),
                value: part(value, "valueType"),
                has_nulls: json["valueContainsNull"] != false,
            },
            DataType::Struct(fields) => {
                let member = |(at, field)| Column::parsed(field, &json["fields"][at]);
                Self::Struct(fields.iter().enumerate().map(member).collect())
            }
            flat => Self::Flat(flat.clone()),
        }
    }

    pub fn json(&self) -> Json {
        match self {
            Self::Flat(data_type) => {
                let mut schema = spark_json::print_schema(&[Field::new("", data_type.plain())]);
                schema["fields"][0]["type"].take()
            }
            Self::Array { element, has_nulls } => {
                json!({"type": "array", "elementType": element.json(), "containsNull": has_nulls})
            }
            Self::Map { key, value, has_nulls } => json!({
                "type": "map",
                "keyType": key.json(),
                "valueType": value.json(),
                "valueContainsNull": has_nulls,
            }),
            Self::Struct(members) => {
                json!({"type": "struct", "fields": Vec::from_iter(members.iter().map(Column::json))})
            }
            Self::UserDefined { declaration, .. } => declaration.clone(),
        }
    }

    pub fn data_type(&self) -> DataType {
        self.data_type_with(&Column::field)
    }

    fn data_type_with(&self, field: &dyn Fn(&Column) -> Field) -> DataType {
        match self {
            Self::Flat(data_type) | Self::UserDefined { stored: data_type, .. } => {
                data_type.clone()
            }
            Self::Array { element, .. } => DataType::array(element.data_type_with(field)),
            Self::Map { key, value, .. } => {
                DataType::map(key.data_type_with(field), value.data_type_with(field))
            }
            Self::Struct(members) => DataType::Struct(Arc::from_iter(members.iter().map(field))),
        }
    }

    /// The members of the nearest structs: its own, or those of its elements, keys and values.
    pub fn structs(&self) -> Vec<&[Column]> {
        match self {
            Self::Array { element, .. } => element.structs(),
            Self::Map { key, value, .. } => [key.structs(), value.structs()].concat(),
            Self::Struct(members) => vec![members],
            Self::Flat(_) | Self::UserDefined { .. } => Vec::new(),
        }
    }
}

/// Whether the protocol lets a column of the type `from` become one of `to`, with its files kept.
pub fn is_widening(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    let holds = |whole_digits: u8, least_scale: u8| match *to {
        Decimal { precision, scale } => {
            scale >= least_scale && precision.saturating_sub(scale) >= whole_digits
        }
        _ => false,
    };
    match *from {
        Byte | Short | Int | Long if to.is_integral() => from.repr() < to.repr(),
        Byte | Short | Int => *to == Double || holds(10, 0),
        Long => holds(20, 0),
        Float => *to == Double,
        Date => *to == TimestampNtz,
        Decimal { precision, scale } => holds(precision.saturating_sub(scale), scale),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_written_back_as_it_was_read() {
        let schema = json!({"type": "struct", "fields": [
            {
                "name": "codes", "nullable": false,
                "type": {"type": "array", "elementType": "string", "containsNull": false},
                "metadata": {TYPE_WITH_LENGTHS: "array<char(3)>", MAPPED_ID: 1, FIELD_ID: 9},
            },
            {
                "name": "point", "nullable": true, "metadata": {},
                "type": {"type": "udt", "class": "a.Point", "sqlType": "long"},
            },
        ]});
        let columns = parse(&schema.to_string(), "t").unwrap();
        assert_eq!(columns[0].field().data_type.to_string(), "array<char(3)>");
        assert_eq!(serde_json::from_str::<Json>(&print(&columns)).unwrap(), schema);
    }

    #[test]
    fn only_the_protocols_changes_of_type_are_widenings() {
        let widens = |from, to| {
            is_widening(&type_text::parse(from).unwrap(), &type_text::parse(to).unwrap())
        };
        assert!(widens("tinyint", "bigint") && widens("int", "double"));
        assert!(widens("tinyint", "decimal(11,1)") && widens("decimal(6,2)", "decimal(8,4)"));
        assert!(!widens("bigint", "int") && !widens("bigint", "double") && !widens("int", "float"));
        assert!(!widens("tinyint", "decimal(9,0)") && !widens("decimal(6,2)", "decimal(7,4)"));
        assert!(widens("date", "timestamp_ntz") && !widens("date", "timestamp"));
    }
}
