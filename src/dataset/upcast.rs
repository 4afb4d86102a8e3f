//! Finds the columns of a type among those of a frame, and widens them to its own types.

use firesteel_types::{DataType, Field, with_stack};

use super::layout::{RecordSchema, tuple_field};
use crate::functions::{r#struct, transform, transform_keys, transform_values, when};
use crate::{Column, DataFrame, Error, Result};

/// A column for each field of `layout`.
pub fn columns_for(layout: &RecordSchema, frame: &DataFrame) -> Result<Vec<Column>> {
    let columns: Vec<_> = frame.typed_columns().map(|(_, column)| column).collect();
    matched(frame.fields(), &layout.fields, !layout.is_record, &|at| columns[at].clone())
}

/// Fields are matched by name, except those of a tuple.
fn matched(
    found: &[Field],
    wanted: &[Field],
    by_position: bool,
    get: &dyn Fn(usize) -> Column,
) -> Result<Vec<Column>> {
    let is_tuple = wanted.iter().enumerate().all(|(at, field)| *field.name == tuple_field(at));
    let by_position = by_position || is_tuple && !wanted.is_empty();
    if by_position && found.len() != wanted.len() {
        let (found, wanted) = (found.len(), wanted.len());
        let message =
            format!("The type takes {wanted} columns by position, and there are {found}.");
        return Err(Error::new("UNSUPPORTED_DESERIALIZER.FIELD_NUMBER_MISMATCH", message));
    }
    let column = |(position, field): (usize, &Field)| {
        let at = if by_position { position } else { position_of(&field.name, found)? };
        let Field { name, data_type, .. } = &found[at];
        Ok(with_stack(|| upcast(get(at), name, data_type, &field.data_type))?.alias(&field.name))
    };
    wanted.iter().enumerate().map(column).collect()
}

fn position_of(name: &str, fields: &[Field]) -> Result<usize> {
    let lower = name.to_lowercase();
    let mut positions = (0..fields.len()).filter(|at| fields[*at].name.to_lowercase() == lower);
    match (positions.next(), positions.next()) {
        (Some(position), None) => Ok(position),
        (Some(_), Some(_)) => {
            let message = format!("The field `{name}` may be more than one column.");
            Err(Error::new("AMBIGUOUS_REFERENCE", message))
        }
        (None, _) => {
            let known = fields.iter().map(|field| &*field.name).collect::<Vec<_>>().join("`, `");
            let message = format!("There is no column for the field `{name}` among `{known}`.");
            Err(Error::new("UNRESOLVED_COLUMN.WITH_SUGGESTION", message))
        }
    }
}

fn upcast(value: Column, name: &str, from: &DataType, to: &DataType) -> Result<Column> {
    let part = |value, from, to| upcast(value, name, from, to).unwrap_or_else(Column::invalid);
    Ok(match (from, to) {
        _ if from == to => value,
        (DataType::Struct(from), DataType::Struct(to)) => {
            let fields = matched(from, to, false, &|at| value.clone().get_field(&from[at].name))?;
            when(value.is_not_null(), r#struct(fields))
        }
        (DataType::Array(from), DataType::Array(to)) => transform(value, |it| part(it, from, to)),
        (DataType::Map(from_key, from), DataType::Map(to_key, to)) => {
            let keyed = transform_keys(value, |key, _| part(key, from_key, to_key));
            transform_values(keyed, |_, value| part(value, from, to))
        }
        _ if is_widening(from, to) => value.cast_to(to),
        _ => {
            let (from, to) = (from.quoted(), to.quoted());
            let message = format!("`{name}` has {from} where the type has {to}. Cast it first.");
            return Err(Error::new("CANNOT_UP_CAST_DATATYPE", message));
        }
    })
}

/// As in Spark, every integer counts as narrower than every float.
fn is_widening(from: &DataType, to: &DataType) -> bool {
    use DataType::{Byte, Decimal, Double, Float, Int, Long, Null, Short};
    let rank = |of| [Byte, Short, Int, Long, Float, Double].iter().position(|it| it == of);
    match (from, to) {
        (Null, _) => true,
        (_, string) if string.is_string() => !from.is_nested(),
        (Decimal { scale: 0, .. }, _) if to.is_integral() => {
            from.range().zip(to.range()).is_some_and(|(from, to)| from.max <= to.max)
        }
        _ => rank(from).zip(rank(to)).is_some_and(|(from, to)| from < to),
    }
}
