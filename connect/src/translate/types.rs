//! Types and schemas, as messages, as JSON and as DDL.

use firesteel_engine::planning::guarded;
use firesteel_planner::Grammar;
use firesteel_planner::{DeclaredColumn, Nullability};
use firesteel_syntax::{ddl, spark_json};
use firesteel_types::{
    Collation, DataType, DayTimeField, Error, Field, Metadata, Result, StringLength,
    YearMonthField, with_stack,
};
use serde_json::{Value as Json, json};

use crate::protocol::{
    self, ArrayType, Choice, DecimalType, Empty, IntervalType, MapType, SizedType, StringType,
    StructField, StructType, TimeType, TypeKind, invalid, required,
};

const YEAR_MONTH: [YearMonthField; 2] = [YearMonthField::Year, YearMonthField::Month];
const DAY_TIME: [DayTimeField; 4] =
    [DayTimeField::Day, DayTimeField::Hour, DayTimeField::Minute, DayTimeField::Second];

/// A type, with what its schema says about NULL in its parts.
pub type Declared = (DataType, Nullability);

pub fn declared_type(message: Option<&protocol::DataType>) -> Result<Declared> {
    let kind = required(message.and_then(|it| it.kind.as_ref()), "a type")?;
    let part = |of: &Option<Box<protocol::DataType>>, may_be_null: bool| {
        let (data_type, mut nullability) = with_stack(|| declared_type(of.as_deref()))?;
        nullability.is_never_null = !may_be_null;
        Ok::<_, Error>((data_type, nullability))
    };
    let sized = |length: i32| u32::try_from(length).map_err(invalid);
    let flat = match kind {
        TypeKind::Array(it) => {
            let (element, nullability) = part(&it.element_type, it.contains_null)?;
            return Ok((DataType::array(element), Nullability::new(false, [nullability])));
        }
        TypeKind::Map(it) => {
            let (key, value) =
                (part(&it.key_type, false)?, part(&it.value_type, it.value_contains_null)?);
            return Ok((DataType::map(key.0, value.0), Nullability::new(false, [key.1, value.1])));
        }
        TypeKind::Struct(it) => {
            let columns = it.fields.iter().map(|field| {
                let (data_type, nullability) = part(&field.data_type, field.nullable)?;
                let metadata =
                    field.metadata.as_deref().map(parse_metadata).transpose()?.unwrap_or_default();
                let field = Field {
                    metadata,
                    nullable: field.nullable,
                    ..Field::new(&*field.name, data_type)
                };
                Ok(DeclaredColumn { field, nullability })
            });
            return Ok(struct_of(&columns.collect::<Result<Vec<_>>>()?));
        }
        TypeKind::Unparsed(it) => {
            return parse_declared_type(&it.data_type_string, Grammar::default());
        }
        TypeKind::Null(_) => DataType::Null,
        TypeKind::Binary(_) => DataType::Binary,
        TypeKind::Variant(_) => DataType::Variant,
        TypeKind::Boolean(_) => DataType::Boolean,
        TypeKind::Byte(_) => DataType::Byte,
        TypeKind::Short(_) => DataType::Short,
        TypeKind::Integer(_) => DataType::Int,
        TypeKind::Long(_) => DataType::Long,
        TypeKind::Float(_) => DataType::Float,
        TypeKind::Double(_) => DataType::Double,
        TypeKind::Decimal(it) => decimal_type(it.precision.unwrap_or(10), it.scale.unwrap_or(0))?,
        // Clients name UTF8_BINARY for every plain string.
        TypeKind::String(it) if matches!(&*it.collation, "" | "UTF8_BINARY") => DataType::String,
        TypeKind::String(it) => DataType::string_under(Collation::named(&it.collation)?),
        TypeKind::Char(it) => DataType::string_of_length(StringLength::Char(sized(it.length)?)),
        TypeKind::VarChar(it) => {
            DataType::string_of_length(StringLength::Varchar(sized(it.length)?))
        }
        TypeKind::Date(_) => DataType::Date,
        TypeKind::Time(it) => time_type(it.precision)?,
        TypeKind::Timestamp(_) => DataType::Timestamp,
        TypeKind::TimestampNtz(_) => DataType::TimestampNtz,
        TypeKind::CalendarInterval(_) => DataType::CalendarInterval,
        TypeKind::YearMonthInterval(it) => interval_fields(it, &YEAR_MONTH)
            .map(|(start, end)| DataType::YearMonthInterval(start, end))?,
        TypeKind::DayTimeInterval(it) => interval_fields(it, &DAY_TIME)
            .map(|(start, end)| DataType::DayTimeInterval(start, end))?,
        TypeKind::Udt(_) => return Err(user_defined_type()),
        other => return Err(Error::not_implemented(format!("The type {}", other.name()))),
    };
    Ok((flat, Nullability::default()))
}

fn user_defined_type() -> Error {
    Error::not_implemented("A user-defined type")
}

pub fn decimal_type(precision: i32, scale: i32) -> Result<DataType> {
    if !(1..=DataType::MAX_PRECISION.into()).contains(&precision)
        || !(0..=precision).contains(&scale)
    {
        let message =
            format!("There is no decimal of {precision} digits with {scale} after the point.");
        return Err(Error::new("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message));
    }
    Ok(DataType::decimal(precision as u8, scale as u8))
}

pub fn time_type(precision: Option<i32>) -> Result<DataType> {
    firesteel_planner::parse_type(&format!("time({})", precision.unwrap_or(6)))
}

fn interval_fields<T: Copy>(given: &IntervalType, all: &[T]) -> Result<(T, T)> {
    let end = given.end_field.or(given.start_field).unwrap_or(all.len() as i32 - 1);
    let covered =
        all.get(given.start_field.unwrap_or(0) as usize..(end as usize).saturating_add(1));
    let ends = covered.and_then(|covered| covered.first().copied().zip(covered.last().copied()));
    required(ends, "a field of an interval")
}

pub fn parse_metadata(text: &str) -> Result<Metadata> {
    let metadata: Json = serde_json::from_str(text).map_err(invalid)?;
    let field = spark_json::parse_field(&json!({"name": "", "type": "void", "metadata": metadata}));
    Ok(field.map_err(invalid)?.metadata)
}

pub fn struct_of(columns: &[DeclaredColumn]) -> Declared {
    let fields = columns.iter().map(|column| column.field.clone()).collect();
    (
        DataType::Struct(fields),
        Nullability::new(false, columns.iter().map(|it| it.nullability.clone())),
    )
}

pub fn columns_in((data_type, nullability): Declared) -> Result<Vec<DeclaredColumn>> {
    let DataType::Struct(fields) = data_type else {
        let message = format!("A schema is a struct, and this is {}.", data_type.quoted());
        return Err(Error::new("INVALID_SCHEMA.NON_STRUCT_TYPE", message));
    };
    let column = |(at, field): (usize, &Field)| DeclaredColumn {
        field: field.clone(),
        nullability: nullability.part(at),
    };
    Ok(fields.iter().enumerate().map(column).collect())
}

pub fn columns_of(message: &protocol::DataType) -> Result<Vec<DeclaredColumn>> {
    columns_in(declared_type(Some(message))?)
}

pub fn parse_columns(text: &str, grammar: Grammar) -> Result<Vec<DeclaredColumn>> {
    columns_in(parse_declared_type(text, grammar)?)
}

/// Takes JSON, a type in DDL, or a list of columns.
pub fn parse_declared_type(text: &str, grammar: Grammar) -> Result<Declared> {
    let Some(parsed) = spark_json::parse_text(text) else {
        let data_type = guarded(text, || grammar.parse_declared_type(text))?;
        return Ok((data_type.clone(), declared_in(&data_type)));
    };
    let data_type = parsed.map_err(Error::not_implemented)?;
    Ok((data_type, flags_in(&serde_json::from_str(text).map_err(invalid)?, true)?))
}

/// DDL can only say `NOT NULL` of a field.
fn declared_in(data_type: &DataType) -> Nullability {
    let parts = with_stack(|| match data_type {
        DataType::Array(element) => vec![declared_in(element)],
        DataType::Map(key, value) => vec![declared_in(key), declared_in(value)],
        DataType::Struct(fields) => Vec::from_iter(fields.iter().map(|field| {
            let mut nullability = declared_in(&field.data_type);
            nullability.is_never_null = !field.nullable;
            nullability
        })),
        _ => vec![],
    });
    Nullability::new(false, parts)
}

fn flags_in(json: &Json, may_be_null: bool) -> Result<Nullability> {
    let part = |of: &Json, key: &str, flag: &str| flags_in(&of[key], of[flag] != false);
    let parts = match json["type"].as_str() {
        Some("array") => vec![part(json, "elementType", "containsNull")?],
        Some("map") => {
            vec![flags_in(&json["keyType"], false)?, part(json, "valueType", "valueContainsNull")?]
        }
        Some("struct") => {
            let fields = json["fields"].as_array().into_iter().flatten();
            fields.map(|field| part(field, "type", "nullable")).collect::<Result<_>>()?
        }
        Some("udt") => return Err(user_defined_type()),
        _ => vec![],
    };
    Ok(Nullability::new(!may_be_null, parts))
}

pub fn schema_json(columns: &[DeclaredColumn]) -> String {
    let (data_type, nullability) = struct_of(columns);
    type_json(&data_type, &nullability).to_string()
}

pub fn type_json(data_type: &DataType, nullability: &Nullability) -> Json {
    let mut json =
        spark_json::print_schema(&[Field::new("", data_type.clone())])["fields"][0]["type"].take();
    set_flags(&mut json, nullability);
    json
}

fn set_flags(json: &mut Json, nullability: &Nullability) {
    let set = |of: &mut Json, key: &str, flag: &str, part: Nullability| {
        of[flag] = (!part.is_never_null).into();
        with_stack(|| set_flags(&mut of[key], &part));
    };
    match json["type"].as_str() {
        Some("array") => set(json, "elementType", "containsNull", nullability.part(0)),
        Some("map") => set(json, "valueType", "valueContainsNull", nullability.part(1)),
        Some("struct") => {
            let fields = json["fields"].as_array_mut().into_iter().flatten().enumerate();
            fields.for_each(|(at, field)| set(field, "type", "nullable", nullability.part(at)));
        }
        _ => {}
    }
}

pub fn columns_as_ddl(columns: &[DeclaredColumn]) -> String {
    Vec::from_iter(columns.iter().map(|column| ddl::column(&column.field))).join(",")
}

pub fn schema_message(columns: &[DeclaredColumn]) -> protocol::DataType {
    let (data_type, nullability) = struct_of(columns);
    type_message(&data_type, &nullability)
}

pub fn type_message(data_type: &DataType, nullability: &Nullability) -> protocol::DataType {
    let part =
        |of: &DataType, at| Some(Box::new(with_stack(|| type_message(of, &nullability.part(at)))));
    let may_be_null = |at| !nullability.part(at).is_never_null;
    let interval = |start, end| IntervalType { start_field: Some(start), end_field: Some(end) };
    let kind = match data_type {
        DataType::Null => TypeKind::Null(Empty {}),
        DataType::Boolean => TypeKind::Boolean(Empty {}),
        DataType::Byte => TypeKind::Byte(Empty {}),
        DataType::Short => TypeKind::Short(Empty {}),
        DataType::Int => TypeKind::Integer(Empty {}),
        DataType::Long => TypeKind::Long(Empty {}),
        DataType::Float => TypeKind::Float(Empty {}),
        DataType::Double => TypeKind::Double(Empty {}),
        DataType::Decimal { precision, scale } => TypeKind::Decimal(DecimalType {
            precision: Some((*precision).into()),
            scale: Some((*scale).into()),
        }),
        DataType::String => {
            TypeKind::String(StringType { collation: Collation::Plain.to_string() })
        }
        DataType::DeclaredString(declared) => match declared.length {
            Some(StringLength::Char(length)) => TypeKind::Char(SizedType { length: length as i32 }),
            Some(StringLength::Varchar(length)) => {
                TypeKind::VarChar(SizedType { length: length as i32 })
            }
            None => TypeKind::String(StringType { collation: declared.collation.to_string() }),
        },
        DataType::Binary => TypeKind::Binary(Empty {}),
        DataType::Variant => TypeKind::Variant(Empty {}),
        DataType::Date => TypeKind::Date(Empty {}),
        DataType::Time(precision) => {
            TypeKind::Time(TimeType { precision: Some((*precision).into()) })
        }
        DataType::Timestamp => TypeKind::Timestamp(Empty {}),
        DataType::TimestampNtz => TypeKind::TimestampNtz(Empty {}),
        DataType::YearMonthInterval(start, end) => {
            TypeKind::YearMonthInterval(interval(*start as i32, *end as i32))
        }
        DataType::DayTimeInterval(start, end) => {
            TypeKind::DayTimeInterval(interval(*start as i32, *end as i32))
        }
        DataType::CalendarInterval => TypeKind::CalendarInterval(Empty {}),
        DataType::Array(element) => TypeKind::Array(ArrayType {
            element_type: part(element, 0),
            contains_null: may_be_null(0),
        }),
        DataType::Map(key, value) => TypeKind::Map(MapType {
            key_type: part(key, 0),
            value_type: part(value, 1),
            value_contains_null: may_be_null(1),
        }),
        DataType::Struct(fields) => {
            let field = |(at, field): (usize, &Field)| StructField {
                name: field.name.to_string(),
                data_type: part(&field.data_type, at),
                nullable: may_be_null(at),
                metadata: (!field.metadata.is_empty()).then(|| {
                    spark_json::print_schema(&[field.with_type(DataType::Null)])["fields"]
                                [0]["metadata"]
                                .to_string()
                }),
            };
            TypeKind::Struct(StructType { fields: fields.iter().enumerate().map(field).collect() })
        }
    };
    protocol::DataType { kind: Some(kind) }
}
