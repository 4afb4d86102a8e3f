//! Has the `parquet` crate read text as bytes. It would refuse what is not UTF-8, which Spark keeps.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, FieldRef};
use parquet::basic::Type as PhysicalType;
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};

/// `stored`, without the annotations that make its byte arrays text.
pub fn without_text(stored: &TypePtr) -> Result<TypePtr> {
    Ok(Arc::new(match &**stored {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(without_text).collect::<Result<_>>()?,
        },
        Type::PrimitiveType {
            basic_info,
            physical_type: PhysicalType::BYTE_ARRAY,
            precision,
            ..
        } if *precision <= 0 => {
            Type::primitive_type_builder(basic_info.name(), PhysicalType::BYTE_ARRAY)
                .with_repetition(basic_info.repetition())
                .build()?
        }
        Type::PrimitiveType { .. } => return Ok(Arc::clone(stored)),
    }))
}

/// `field`, with bytes wherever it has text.
pub fn as_bytes(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        ArrowType::Utf8 => ArrowType::Binary,
        ArrowType::List(element) => ArrowType::List(as_bytes(element)),
        ArrowType::Map(entries, is_sorted) => ArrowType::Map(as_bytes(entries), *is_sorted),
        ArrowType::Struct(members) => ArrowType::Struct(members.iter().map(as_bytes).collect()),
        _ => return Arc::clone(field),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
