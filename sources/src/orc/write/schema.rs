//! The types of a file, as Spark declares them.

use firesteel_types::{DataType, Error, Field, Result};

use super::bytes::Message;
use crate::parquet::MAX_DEPTH;
use crate::text::unsupported_type;

pub fn require_types(fields: &[Field]) -> Result<()> {
    for Field { name, data_type, .. } in fields {
        if nests_deeper_than(data_type, MAX_DEPTH) {
            let message = format!("The column `{name}` nests over {MAX_DEPTH} levels deep.");
            return Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
        }
        let is_foreign = |part: &DataType| {
            matches!(part, DataType::Null | DataType::CalendarInterval | DataType::Variant)
        };
        if data_type.contains(&is_foreign) {
            return Err(unsupported_type("ORC", name, data_type));
        }
    }
    Ok(())
}

fn nests_deeper_than(data_type: &DataType, levels: usize) -> bool {
    levels == 0 || parts_of(data_type).iter().any(|part| nests_deeper_than(part, levels - 1))
}

fn parts_of(data_type: &DataType) -> Vec<&DataType> {
    match data_type {
        DataType::Array(element) => vec![element],
        DataType::Map(key, value) => vec![key, value],
        DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
        _ => Vec::new(),
    }
}

/// Adds `data_type` and then those within it, each with ORC's `Type`.
pub fn list_types(data_type: &DataType, out: &mut Vec<(DataType, Message)>) {
    let (own, mut children) = (out.len(), Vec::new());
    out.push((data_type.clone(), Message::default()));
    for part in parts_of(data_type) {
        children.push(out.len() as u64);
        list_types(part, out);
    }
    let message = Message::default().number(1, kind(data_type)).packed(2, children);
    out[own].1 = match data_type {
        DataType::Struct(fields) => message.each(3, fields.iter().map(|field| &*field.name)),
        DataType::Decimal { precision, scale } => {
            message.number(5, (*precision).into()).number(6, (*scale).into())
        }
        DataType::Time(_)
        | DataType::TimestampNtz
        | DataType::YearMonthInterval(..)
        | DataType::DayTimeInterval(..) => {
            let key = Message::default().bytes(1, "spark.sql.catalyst.type");
            message.bytes(7, key.bytes(2, data_type.to_string()))
        }
        _ => message,
    };
}

fn kind(data_type: &DataType) -> u64 {
    match data_type {
        DataType::Boolean => 0,
        DataType::Byte => 1,
        DataType::Short => 2,
        DataType::Int | DataType::YearMonthInterval(..) => 3,
        DataType::Float => 5,
        DataType::Double => 6,
        DataType::String => 7,
        DataType::Binary => 8,
        DataType::Timestamp => 9,
        DataType::Array(_) => 10,
        DataType::Map(..) => 11,
        DataType::Struct(_) => 12,
        DataType::Decimal { .. } => 14,
        DataType::Date => 15,
        // A long, which also holds the types that ORC lacks.
        _ => 4,
    }
}
