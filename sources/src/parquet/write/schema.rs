//! How Spark lays out each SQL type in Parquet.

use std::collections::HashMap;
use std::slice::Iter;
use std::sync::Arc;

use firesteel_types::{DataType, Error, Field, Result};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::{Type, TypePtr};

use crate::parquet::MAX_DEPTH;
use crate::text::unsupported_type;

/// A decimal of this precision is written as twelve plain bytes, which is all that an INT96 is.
const INT96_STAND_IN: DataType = DataType::Decimal { precision: 28, scale: 0 };

#[derive(Clone, Copy, PartialEq)]
pub enum TimestampType {
    Int96,
    Micros,
    Millis,
}

/// The choices among the Parquet types that can hold a SQL type.
#[derive(Clone, Copy)]
pub struct StoredTypes {
    pub timestamps: TimestampType,
    /// The layout of Spark 1.4 and Hive: every decimal is bytes, and lists have other inner names.
    pub is_legacy: bool,
    /// Whether variants get their logical type, which old readers fail on.
    pub annotates_variants: bool,
}

/// What a table format says of fields besides their SQL types, each by its id.
#[derive(Clone, Debug, Default)]
pub struct Annotations {
    /// The ids of the elements, keys and values below a field, depth first down to the next structs.
    pub inner_ids: HashMap<i32, Vec<i32>>,
    /// Of binary values, all of which must have that length.
    pub fixed_lengths: HashMap<i32, u32>,
    /// Those of the fixed ones that are UUIDs.
    pub uuids: Vec<i32>,
}

pub fn is_time_in_micros(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Time(..=6))
}

pub fn require_types(fields: &[Field]) -> Result<()> {
    for Field { name, data_type, .. } in fields {
        if nests_deeper_than(data_type, MAX_DEPTH) {
            let message = format!("The column `{name}` nests over {MAX_DEPTH} levels deep.");
            return Err(Error::new("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", message));
        }
        if data_type.contains(&|part| *part == DataType::CalendarInterval) {
            return Err(unsupported_type("Parquet", name, data_type));
        }
    }
    Ok(())
}

/// An array or a map takes two of Parquet's levels.
fn nests_deeper_than(data_type: &DataType, levels: usize) -> bool {
    let below = |inner: &DataType, own| nests_deeper_than(inner, levels.saturating_sub(own));
    match data_type {
        _ if levels == 0 => true,
        DataType::Array(element) => below(element, 2),
        DataType::Map(key, value) => below(key, 2) || below(value, 2),
        DataType::Struct(fields) => fields.iter().any(|field| below(&field.data_type, 1)),
        DataType::Variant => levels == 1,
        _ => false,
    }
}

impl StoredTypes {
    /// The type of the values that the encoder is given. The file's schema says what they stand for.
    pub fn of(self, data_type: &DataType) -> DataType {
        use DataType::*;
        data_type.map_flat(&|flat| match flat {
            Timestamp if self.timestamps == TimestampType::Int96 => INT96_STAND_IN,
            Decimal { .. } if self.is_legacy => flat.clone(),
            Byte | Short | Date | YearMonthInterval(..) | Decimal { precision: ..=9, .. } => Int,
            Time(_) | Timestamp | TimestampNtz | DayTimeInterval(..) => Long,
            Decimal { precision: ..=18, .. } => Long,
            _ => flat.clone(),
        })
    }

    pub fn optional_leaf(self, name: &str, data_type: &DataType) -> Result<Type, ParquetError> {
        let builder = SchemaBuilder { types: self, annotations: &Annotations::default() };
        builder.leaf(name, data_type, Repetition::OPTIONAL, None)
    }

    /// The schema of a file with these columns.
    pub fn message(self, fields: &[Field], annotations: &Annotations) -> Result<TypePtr> {
        let root = SchemaBuilder { types: self, annotations }.members(fields).and_then(|members| {
            Type::group_type_builder("spark_schema").with_fields(members).build()
        });
        root.map(Arc::new).map_err(Error::internal)
    }
}

#[derive(Clone, Copy)]
struct SchemaBuilder<'a> {
    types: StoredTypes,
    annotations: &'a Annotations,
}

impl SchemaBuilder<'_> {
    fn members(self, fields: &[Field]) -> Result<Vec<TypePtr>, ParquetError> {
        let member = |field: &Field| {
            let inner_ids = field.id.and_then(|id| self.annotations.inner_ids.get(&id));
            let inner_ids = &mut inner_ids.map_or(&[][..], Vec::as_slice).iter();
            self.column(&field.name, &field.data_type, Repetition::OPTIONAL, field.id, inner_ids)
        };
        fields.iter().map(member).collect()
    }

    fn column(
        self,
        name: &str,
        data_type: &DataType,
        repetition: Repetition,
        id: Option<i32>,
        inner_ids: &mut Iter<'_, i32>,
    ) -> Result<TypePtr, ParquetError> {
        let mut inner = |name: &str, data_type: &DataType, repetition| {
            self.column(name, data_type, repetition, inner_ids.next().copied(), inner_ids)
        };
        let repeated = |name| Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
        let (logical, members) = match data_type {
            DataType::Struct(fields) => (None, self.members(fields)?),
            DataType::Array(element) => {
                let (list, item) =
                    if self.types.is_legacy { ("bag", "array") } else { ("list", "element") };
                let element = inner(item, element, Repetition::OPTIONAL)?;
                let list = repeated(list).with_fields(vec![element]).build()?;
                (Some(LogicalType::List), vec![Arc::new(list)])
            }
            DataType::Map(key, value) => {
                let key = inner("key", key, Repetition::REQUIRED)?;
                let value = inner("value", value, Repetition::OPTIONAL)?;
                let mut entries = repeated("key_value").with_fields(vec![key, value]);
                if self.types.is_legacy {
                    entries = entries.with_converted_type(ConvertedType::MAP_KEY_VALUE);
                }
                (Some(LogicalType::Map), vec![Arc::new(entries.build()?)])
            }
            DataType::Variant => {
                let part = |name| self.leaf(name, &DataType::Binary, Repetition::REQUIRED, None);
                let logical = self.types.annotates_variants.then(|| LogicalType::variant(Some(1)));
                (logical, vec![Arc::new(part("metadata")?), Arc::new(part("value")?)])
            }
            flat => return self.leaf(name, flat, repetition, id).map(Arc::new),
        };
        let group = Type::group_type_builder(name).with_repetition(repetition).with_id(id);
        group.with_logical_type(logical).with_fields(members).build().map(Arc::new)
    }

    fn leaf(
        self,
        name: &str,
        data_type: &DataType,
        repetition: Repetition,
        id: Option<i32>,
    ) -> Result<Type, ParquetError> {
        let fixed_length = id.and_then(|id| self.annotations.fixed_lengths.get(&id));
        let physical = match self.types.of(data_type) {
            DataType::Binary if fixed_length.is_some() => Physical::FIXED_LEN_BYTE_ARRAY,
            DataType::Boolean => Physical::BOOLEAN,
            DataType::Null | DataType::Int => Physical::INT32,
            DataType::Long => Physical::INT64,
            DataType::Float => Physical::FLOAT,
            DataType::Double => Physical::DOUBLE,
            DataType::Decimal { .. } if *data_type == DataType::Timestamp => Physical::INT96,
            DataType::Decimal { .. } => Physical::FIXED_LEN_BYTE_ARRAY,
            _ => Physical::BYTE_ARRAY,
        };
        let mut leaf =
            Type::primitive_type_builder(name, physical).with_repetition(repetition).with_id(id);
        let logical = match *data_type {
            DataType::Null => LogicalType::Unknown,
            DataType::Byte => LogicalType::integer(8, true),
            DataType::Short => LogicalType::integer(16, true),
            DataType::String => LogicalType::String,
            DataType::Date => LogicalType::Date,
            DataType::Time(_) if is_time_in_micros(data_type) => {
                LogicalType::time(false, TimeUnit::MICROS)
            }
            DataType::Time(_) => LogicalType::time(false, TimeUnit::NANOS),
            DataType::Timestamp => match self.types.timestamps {
                TimestampType::Int96 => return leaf.build(),
                TimestampType::Micros => LogicalType::timestamp(true, TimeUnit::MICROS),
                TimestampType::Millis => LogicalType::timestamp(true, TimeUnit::MILLIS),
            },
            DataType::TimestampNtz => LogicalType::timestamp(false, TimeUnit::MICROS),
            DataType::Decimal { precision, scale } => {
                leaf = leaf.with_precision(precision.into()).with_scale(scale.into());
                if physical == Physical::FIXED_LEN_BYTE_ARRAY {
                    let bits_with_sign = 10_u128.pow(precision.into()).ilog2() + 2;
                    leaf = leaf.with_length(bits_with_sign.div_ceil(8) as i32);
                }
                LogicalType::decimal(scale.into(), precision.into())
            }
            DataType::Binary if let Some(length) = fixed_length => {
                leaf = leaf.with_length(*length as i32);
                if id.is_none_or(|id| !self.annotations.uuids.contains(&id)) {
                    return leaf.build();
                }
                LogicalType::Uuid
            }
            _ => return leaf.build(),
        };
        leaf.with_logical_type(Some(logical)).build()
    }
}
