//! Spark's types for those of PostgreSQL.

use firesteel_types::{DataType, Result};
use tokio_postgres::Column;
use tokio_postgres::types::{Kind, Type};

use super::Postgres;
use crate::jdbc::connection::{Comparison, RemoteColumn, decimal_type, wall_clock_type};
use crate::jdbc::dialect::Dialect;

/// What a type modifier has in addition to the size that it stands for.
const MODIFIER_BIAS: i32 = 4;
const MAX_DIMENSIONS: i32 = 6;

/// The type of the values that are decoded as the server sends them.
pub fn native_type(kind: &Type, modifier: i32, prefers_ntz: bool) -> Option<DataType> {
    Some(match *kind {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Short,
        Type::INT4 => DataType::Int,
        Type::INT8 => DataType::Long,
        Type::FLOAT4 => DataType::Float,
        Type::FLOAT8 => DataType::Double,
        Type::NUMERIC => decimal_type(numeric_size(modifier)),
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => DataType::String,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date,
        Type::TIMESTAMPTZ => DataType::Timestamp,
        Type::TIMESTAMP => wall_clock_type(prefers_ntz),
        _ => return None,
    })
}

/// The precision is in the upper half, and the scale, which has a sign, in the lowest 11 bits.
fn numeric_size(modifier: i32) -> Option<(i32, i32)> {
    let size = modifier - MODIFIER_BIAS;
    (size >= 0).then_some((size >> 16, size << 21 >> 21))
}

impl Postgres<'_> {
    pub(super) fn column(&self, column: &Column) -> Result<RemoteColumn> {
        let (name, modifier, prefers_ntz) =
            (column.name(), column.type_modifier(), self.database.prefers_ntz);
        let quoted = Dialect::Postgres.quoted(name);
        let of = |data_type, selected, how| RemoteColumn::new(name, data_type, selected, how);
        let (exact, loose) = (Some(Comparison::Exact), Some(Comparison::Loose));
        if let Kind::Array(element) = column.type_().kind() {
            let (element, selected) = match native_type(element, modifier, prefers_ntz) {
                Some(native) => (native, quoted),
                None => (DataType::String, format!("{quoted}::text[]")),
            };
            let data_type =
                (0..self.dimensions(column)?).fold(element, |it, _| DataType::array(it));
            return Ok(of(data_type, selected, None));
        }
        Ok(match (column.type_(), native_type(column.type_(), modifier, prefers_ntz)) {
            // Its comparisons overlook spaces at the end.
            (&Type::BPCHAR, _) => RemoteColumn {
                padded_to: u32::try_from(modifier - MODIFIER_BIAS).ok(),
                ..of(DataType::String, quoted, None)
            },
            (_, Some(decimal @ DataType::Decimal { scale, .. })) => {
                let is_rounded = numeric_size(modifier).is_none_or(|(_, kept)| kept > scale.into());
                let compared =
                    if is_rounded { format!("round({quoted}, {scale})") } else { quoted.clone() };
                RemoteColumn {
                    compared: Some((compared, Comparison::Exact)),
                    ..of(decimal, quoted, None)
                }
            }
            (&(Type::FLOAT4 | Type::FLOAT8 | Type::DATE | Type::TIMESTAMPTZ), Some(native)) => {
                of(native, quoted, loose)
            }
            (&Type::TIMESTAMP, Some(native)) => {
                RemoteColumn { is_wall_clock: true, ..of(native, quoted, loose) }
            }
            (_, Some(native)) => of(native, quoted, exact),
            (&Type::TIME, _) => RemoteColumn {
                is_wall_clock: true,
                ..of(wall_clock_type(prefers_ntz), format!("(date '1970-01-01' + {quoted})"), loose)
            },
            (&Type::TIMETZ, _) => {
                of(DataType::Timestamp, format!("(date '1970-01-01' + {quoted})"), loose)
            }
            (&Type::OID, _) => {
                of(DataType::decimal(20, 0), format!("{quoted}::int8::numeric"), exact)
            }
            (&Type::BIT, _) if modifier == 1 => {
                of(DataType::Boolean, format!("({quoted} = B'1')"), exact)
            }
            (&Type::BIT, _) => {
                of(DataType::Binary, format!("convert_to({quoted}::text, 'UTF8')"), exact)
            }
            // A cast may give other text than the type prints, and a row of NULLs is not NULL.
            _ => {
                let printed = format!("CASE num_nulls({quoted}) WHEN 0 THEN concat({quoted}) END");
                of(DataType::String, printed, exact)
            }
        })
    }

    /// As the column was declared, which PostgreSQL does not enforce.
    fn dimensions(&self, array: &Column) -> Result<i32> {
        let query = "SELECT attndims::int4 FROM pg_attribute WHERE attrelid = $1 AND attnum = $2";
        let row =
            self.wait(self.client.query_opt(query, &[&array.table_oid(), &array.column_id()]))?;
        let declared = row.map(|row| self.check(row.try_get::<_, i32>(0))).transpose()?;
        Ok(declared.unwrap_or(1).clamp(1, MAX_DIMENSIONS))
    }
}
