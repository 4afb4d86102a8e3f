//! The grammar of the names of types, for statements and stored descriptions alike.

use std::sync::Arc;

use firesteel_types::{
    Collation, DataType, Error, Field, Result, StringLength, StringType, with_stack,
};

use crate::interval_unit::{Unit, spanning, unit_named};
use crate::{Cursor, MAX_NESTING, too_complex};

/// With all that it declares: lengths, collations, and its fields' `NOT NULL` and comments.
pub fn declared_type<'a>(cursor: &mut impl Cursor<'a>) -> Result<DataType> {
    type_within(cursor, 0)
}

/// `name type`, as in a struct.
pub fn declared_field<'a>(cursor: &mut impl Cursor<'a>) -> Result<Field> {
    field_within(cursor, 0)
}

fn field_within<'a>(cursor: &mut impl Cursor<'a>, depth: usize) -> Result<Field> {
    let name = cursor.identifier()?;
    cursor.eat(":");
    let mut field = Field::new(name, type_within(cursor, depth)?);
    field.nullable = !cursor.eat("NOT NULL");
    field.set_comment(cursor.after("COMMENT", Cursor::string)?);
    Ok(field)
}

fn type_within<'a>(cursor: &mut impl Cursor<'a>, depth: usize) -> Result<DataType> {
    let span = cursor.peek().span();
    if depth > MAX_NESTING {
        return Err(too_complex("types", MAX_NESTING, span));
    }
    if !cursor.peek().is_identifier() {
        return Err(cursor.expected("a type"));
    }
    let name = cursor.identifier()?.to_ascii_uppercase();
    with_stack(|| type_named(cursor, &name, depth + 1)).map_err(|error| error.at(span))
}

fn type_named<'a>(cursor: &mut impl Cursor<'a>, name: &str, depth: usize) -> Result<DataType> {
    Ok(match name {
        "VOID" => DataType::Null,
        "BOOLEAN" => DataType::Boolean,
        "TINYINT" | "BYTE" => DataType::Byte,
        "SMALLINT" | "SHORT" => DataType::Short,
        "INT" | "INTEGER" => DataType::Int,
        "BIGINT" | "LONG" => DataType::Long,
        "FLOAT" | "REAL" => DataType::Float,
        "DOUBLE" => DataType::Double,
        "DECIMAL" | "DEC" | "NUMERIC" => decimal_type(cursor)?,
        "STRING" => string_type(cursor, None)?,
        "CHAR" | "CHARACTER" | "VARCHAR" if !cursor.at("(") => {
            let message = format!("The type {name} needs a length, as in {name}(10).");
            return Err(Error::new("DATATYPE_MISSING_SIZE", message));
        }
        "CHAR" | "CHARACTER" => string_type(cursor, Some(StringLength::Char))?,
        "VARCHAR" => string_type(cursor, Some(StringLength::Varchar))?,
        "BINARY" => DataType::Binary,
        "DATE" => DataType::Date,
        "TIME" => time_type(cursor)?,
        "TIMESTAMP" | "TIMESTAMP_LTZ" | "TIMESTAMP_NTZ"
            if cursor.at("(") && !cursor.eat("( 6 )") =>
        {
            let is_finer = cursor.ahead(1).is_any(&["7", "8", "9"]);
            let class =
                if is_finer { "FEATURE_NOT_ENABLED" } else { "INVALID_TIMESTAMP_PRECISION" };
            return Err(Error::new(class, "A timestamp has microseconds, so its precision is 6."));
        }
        "TIMESTAMP" if cursor.eat("WITHOUT TIME ZONE") => DataType::TimestampNtz,
        "TIMESTAMP" if !cursor.at("WITH LOCAL TIME ZONE") => cursor.timestamp_type(),
        "TIMESTAMP" | "TIMESTAMP_LTZ" => {
            cursor.eat("WITH LOCAL TIME ZONE");
            DataType::Timestamp
        }
        "TIMESTAMP_NTZ" => DataType::TimestampNtz,
        "INTERVAL" => interval_type(cursor)?,
        "STRUCT" if cursor.eat_any(&["<>", "< >"]) => DataType::Struct([].into()),
        "ARRAY" | "MAP" | "STRUCT" => nested_type(cursor, name, depth)?,
        "VARIANT" => DataType::Variant,
        "GEOMETRY" | "GEOGRAPHY" => {
            return Err(Error::not_implemented(format!("The type {name}")));
        }
        _ => {
            return Err(Error::new("UNSUPPORTED_DATATYPE", format!("There is no type {name}.")));
        }
    })
}

fn string_type<'a>(
    cursor: &mut impl Cursor<'a>,
    length: Option<fn(u32) -> StringLength>,
) -> Result<DataType> {
    let length =
        length.map(|length| cursor.parenthesized(Cursor::count).map(length)).transpose()?;
    let collation = cursor.after("COLLATE", collation)?.unwrap_or_default();
    Ok(DataType::string(StringType { collation, length }))
}

/// Its name may be qualified, as in `system.builtin.utf8_lcase`.
pub fn collation<'a>(cursor: &mut impl Cursor<'a>) -> Result<Collation> {
    collation_as_written(cursor).map(|(collation, _)| collation)
}

/// With the last part of its name.
pub fn collation_as_written<'a>(cursor: &mut impl Cursor<'a>) -> Result<(Collation, Arc<str>)> {
    let (start, mut parts) = (cursor.start(), vec![cursor.identifier()?]);
    while cursor.eat(".") {
        parts.push(cursor.identifier()?);
    }
    let collation =
        Collation::of_qualified_name(&parts).map_err(|it| it.at(cursor.since(start)))?;
    Ok((collation, parts.swap_remove(parts.len() - 1)))
}

/// The rest of a type that starts with `INTERVAL`.
pub fn interval_type<'a>(cursor: &mut impl Cursor<'a>) -> Result<DataType> {
    let Some(first) = unit_named(cursor.peek().text) else {
        return Ok(DataType::CalendarInterval);
    };
    let start = cursor.advance().span().start;
    let last = cursor.after("TO", unit)?;
    let data_type = spanning(first, last.unwrap_or(first));
    data_type.filter(|_| last.is_none_or(|last| first < last)).ok_or_else(|| {
        let message = "An interval runs from YEAR to MONTH, or down from DAY toward SECOND.";
        let class = "INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION";
        Error::new(class, message).at(cursor.since(start))
    })
}

fn unit<'a>(cursor: &mut impl Cursor<'a>) -> Result<Unit> {
    let unit = unit_named(cursor.peek().text).ok_or_else(|| cursor.expected("a unit of time"))?;
    cursor.advance();
    Ok(unit)
}

fn decimal_type<'a>(cursor: &mut impl Cursor<'a>) -> Result<DataType> {
    let (mut precision, mut scale) = (10, 0);
    if cursor.eat("(") {
        precision = cursor.count()?;
        scale = cursor.after(",", Cursor::count)?.unwrap_or(0);
        cursor.expect(")")?;
    }
    if precision > u32::from(DataType::MAX_PRECISION) {
        let message = format!("A decimal has at most 38 digits, not {precision}.");
        return Err(Error::new("DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", message));
    }
    if scale > precision {
        let message = format!("The scale {scale} is greater than the precision {precision}.");
        return Err(Error::new("UNSUPPORTED_DATATYPE", message));
    }
    Ok(DataType::decimal(precision as u8, scale as u8))
}

fn time_type<'a>(cursor: &mut impl Cursor<'a>) -> Result<DataType> {
    let precision = if cursor.at("(") { cursor.parenthesized(Cursor::count)? } else { 6 };
    cursor.eat("WITHOUT TIME ZONE");
    if precision > 9 {
        let message = format!("A time has at most 9 digits after the point, not {precision}.");
        return Err(Error::new("UNSUPPORTED_TIME_PRECISION", message));
    }
    Ok(DataType::Time(precision as u8))
}

fn nested_type<'a>(cursor: &mut impl Cursor<'a>, name: &str, depth: usize) -> Result<DataType> {
    if !cursor.eat("<") {
        let message = format!("The type {name} needs the types of its parts, in `<` and `>`.");
        return Err(Error::new("INCOMPLETE_TYPE_DEFINITION", message));
    }
    let data_type = match name {
        "ARRAY" => DataType::array(type_within(cursor, depth)?),
        "MAP" => {
            let key = type_within(cursor, depth)?;
            cursor.expect(",")?;
            DataType::map(key, type_within(cursor, depth)?)
        }
        _ => DataType::Struct(cursor.separated(|cursor| field_within(cursor, depth))?.into()),
    };
    cursor.expect(">")?;
    Ok(data_type)
}
