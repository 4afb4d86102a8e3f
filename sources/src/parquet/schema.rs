//! Spark's types for the columns of Parquet files.

use std::slice::Iter;
use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, FieldRef, Fields, TimeUnit};
use firesteel_types::arrow::{can_read_as, from_arrow_type};
use firesteel_types::{DataType, Field, NameCase, Result};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, parquet_to_arrow_schema};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::schema::types::ColumnDescPtr;
use serde_json::Value as Json;

use super::file::Footer;
use super::variant;
use crate::files::merge_columns;
use crate::spark_json;

/// The zone that tells decoded INT96 timestamps from those of INT64, which have "UTC".
pub const INT96_ZONE: &str = "+00:00";
pub const SPARK_SCHEMA_KEY: &str = "org.apache.spark.sql.parquet.row.metadata";
/// The decoder recurses over nested columns.
pub const MAX_DEPTH: usize = 100;

pub fn property<'a>(metadata: &'a FileMetaData, key: &str) -> Option<&'a str> {
    let pair = metadata.key_value_metadata()?.iter().find(|pair| pair.key == key)?;
    Some(pair.value.as_deref().unwrap_or_default())
}

/// See [`Footer::arrow_fields`] and [`Footer::first_leaves`]. Like Spark, this goes by Parquet's
/// own types and not by the Arrow schema that some writers add.
pub fn decoded_fields(
    metadata: &ParquetMetaData,
    binary_as_string: bool,
) -> Result<(Fields, Vec<usize>), ParquetError> {
    let schema = metadata.file_metadata().schema_descr();
    if schema.columns().iter().any(|leaf| leaf.path().parts().len() > MAX_DEPTH) {
        return Err(ParquetError::General(format!("columns nest over {MAX_DEPTH} levels deep")));
    }
    let mut in_variants = Vec::new();
    variant::find_annotated_leaves(schema.root_schema(), false, &mut in_variants);
    let mut hints = Hints { leaves: schema.columns().iter(), in_variants, binary_as_string };
    let (mut fields, mut first_leaves) = (Vec::new(), vec![0]);
    for field in parquet_to_arrow_schema(schema, None)?.fields() {
        fields.push(hints.field(field));
        first_leaves.push(schema.num_columns() - hints.leaves.len());
    }
    Ok((fields.into(), first_leaves))
}

/// Walks Arrow fields together with their Parquet leaves.
struct Hints<'a> {
    leaves: Iter<'a, ColumnDescPtr>,
    /// For each leaf of the file, whether it is a part of a variant.
    in_variants: Vec<bool>,
    binary_as_string: bool,
}

impl Hints<'_> {
    fn field(&mut self, field: &FieldRef) -> FieldRef {
        let mut hinted = field.as_ref().clone();
        let data_type = match field.data_type() {
            ArrowType::List(element) => ArrowType::List(self.field(element)),
            ArrowType::Map(entries, sorted) => ArrowType::Map(self.field(entries), *sorted),
            ArrowType::Struct(fields) => {
                ArrowType::Struct(fields.iter().map(|field| self.field(field)).collect())
            }
            flat => {
                let position = self.in_variants.len() - self.leaves.len();
                let is_in_variant = self.in_variants.get(position) == Some(&true);
                if is_in_variant {
                    hinted.metadata_mut().insert(variant::ANNOTATED_KEY.to_owned(), String::new());
                }
                self.leaf(flat, is_in_variant).unwrap_or_else(|| flat.clone())
            }
        };
        Arc::new(hinted.with_data_type(data_type))
    }

    fn leaf(&mut self, default: &ArrowType, is_in_variant: bool) -> Option<ArrowType> {
        let leaf = self.leaves.next()?;
        let is_text =
            self.binary_as_string && !is_in_variant || leaf.converted_type() == ConvertedType::ENUM;
        match (leaf.physical_type(), default) {
            // Nanoseconds would overflow outside the years 1677 to 2262.
            (PhysicalType::INT96, _) => {
                Some(ArrowType::Timestamp(TimeUnit::Microsecond, Some(INT96_ZONE.into())))
            }
            (PhysicalType::INT32, ArrowType::Decimal128(precision @ ..=9, scale)) => {
                Some(ArrowType::Decimal32(*precision, *scale))
            }
            (PhysicalType::INT64, ArrowType::Decimal128(precision @ ..=18, scale)) => {
                Some(ArrowType::Decimal64(*precision, *scale))
            }
            (_, ArrowType::Binary) if is_text => Some(ArrowType::Utf8),
            _ => None,
        }
    }
}

/// The type in which the file stores the top-level column `root`.
pub fn sql_type(footer: &Footer, root: usize) -> Result<DataType> {
    let field = &footer.arrow_fields[root];
    let leaves = footer.metadata.file_metadata().schema_descr().columns();
    let leaves = &leaves[footer.first_leaves[root]..footer.first_leaves[root + 1]];
    let unsupported = |what: &dyn std::fmt::Display| {
        let cause = format!("no SQL type holds the {what} of its column `{}`", field.name());
        footer.source.error("PARQUET_TYPE_NOT_SUPPORTED", cause)
    };
    // The decoder would drop their months.
    if leaves.iter().any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL) {
        return Err(unsupported(&"INTERVAL"));
    }
    from_arrow_type(field.data_type()).map_err(|_| unsupported(field.data_type()))
}

/// With their ids at every depth. A flat type that SQL lacks is given as binary.
pub fn fields_with_ids(fields: &Fields) -> Vec<Field> {
    let convert = |field: &FieldRef| Field {
        id: field.metadata().get(PARQUET_FIELD_ID_META_KEY).and_then(|id| id.parse().ok()),
        ..Field::new(field.name().as_str(), type_with_ids(field.data_type()))
    };
    fields.iter().map(convert).collect()
}

fn type_with_ids(stored: &ArrowType) -> DataType {
    match stored {
        ArrowType::List(element) => DataType::array(type_with_ids(element.data_type())),
        ArrowType::Map(entries, _)
            if let ArrowType::Struct(parts) = entries.data_type()
                && let [key, value] = &parts[..] =>
        {
            DataType::map(type_with_ids(key.data_type()), type_with_ids(value.data_type()))
        }
        ArrowType::Struct(members) => DataType::Struct(fields_with_ids(members).into()),
        flat => from_arrow_type(flat).unwrap_or(DataType::Binary),
    }
}

/// The columns of all `footers`, matched by name.
pub fn merge(footers: &[Footer], case: NameCase) -> Result<Vec<Field>> {
    let mut merged = Vec::new();
    for footer in footers {
        merge_columns(&mut merged, &own_fields(footer)?, &footer.source, case)?;
    }
    let has_spark_types =
        |it: &Footer| property(it.metadata.file_metadata(), SPARK_SCHEMA_KEY).is_some();
    if footers.iter().all(has_spark_types) {
        return Ok(merged);
    }
    // A column that was written without a type is stored as INT32.
    let typed = |flat: &DataType| match flat {
        DataType::Null => DataType::Int,
        _ => flat.clone(),
    };
    for field in &mut merged {
        field.data_type = field.data_type.map_flat(&typed);
    }
    Ok(merged)
}

fn own_fields(footer: &Footer) -> Result<Vec<Field>> {
    let spark_schema = property(footer.metadata.file_metadata(), SPARK_SCHEMA_KEY)
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or(Json::Null);
    let field = |(root, field): (usize, &FieldRef)| {
        let stored = sql_type(footer, root)?;
        let data_type = match spark_json::parse_field(&spark_schema["fields"][root]) {
            Ok(declared) => as_declared(&stored, &declared.data_type),
            Err(_) => stored,
        };
        let data_type = match footer.ignores_variants {
            true => data_type,
            false => variant::with_annotated(field.data_type(), &data_type),
        };
        Ok(Field::new(field.name().as_str(), data_type))
    };
    footer.arrow_fields.iter().enumerate().map(field).collect()
}

/// `stored`, with what only Spark's schema says: that an integer is an interval or a group a
/// variant, the precision of a time, and the length and collation of a string.
fn as_declared(stored: &DataType, declared: &DataType) -> DataType {
    use DataType::*;
    match (stored, declared) {
        (Array(element), Array(declared)) => DataType::array(as_declared(element, declared)),
        (Map(key, value), Map(declared_key, declared_value)) => {
            DataType::map(as_declared(key, declared_key), as_declared(value, declared_value))
        }
        (Struct(fields), Struct(declared)) if fields.len() == declared.len() => {
            let member = |(field, declared): (&Field, &Field)| {
                field.with_type(as_declared(&field.data_type, &declared.data_type))
            };
            Struct(fields.iter().zip(declared.iter()).map(member).collect())
        }
        (_, YearMonthInterval(..) | DayTimeInterval(..) | Time(_))
            if can_read_as(stored, declared) =>
        {
            declared.clone()
        }
        (String, DeclaredString(_)) | (Struct(_), Variant) => declared.clone(),
        _ => stored.clone(),
    }
}
