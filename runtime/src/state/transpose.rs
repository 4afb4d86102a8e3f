//! Moves and compares values between columns and rows, one field at a time.

use firesteel_types::{
    ByteStringsBuilder, Column, Datum, Native, Repr, Result, Values, match_int_repr, match_repr,
};

use super::row::Row;
use super::{Heap, RowField};

pub(super) fn gather(
    field: &RowField,
    rows: impl ExactSizeIterator<Item = Row> + Clone,
) -> Result<Column> {
    fn read_all<T: Copy>(rows: impl Iterator<Item = Row>, offset: usize) -> Vec<T> {
        rows.map(|row| row.read(offset)).collect()
    }
    let valid = field.valid_offset.map(|offset| read_all::<i8>(rows.clone(), offset));
    let values = match_repr!(field.repr, T => read_all::<T>(rows, field.offset).into(), _ => {
        let mut strings = ByteStringsBuilder::with_capacity(rows.len());
        rows.for_each(|row| strings.push(row.bytes(field.offset)));
        Values::Bytes(strings.finish()?)
    });
    Ok(Column { values, valid: valid.filter(|valid| valid.contains(&0)).map(Into::into) })
}

/// Writes `column` into `rows`, copying strings to `heap`.
pub(super) fn scatter(
    field: &RowField,
    column: &Column,
    rows: &[Row],
    heap: &mut Heap,
) -> Result<()> {
    fn write_all<T: Copy>(rows: &[Row], offset: usize, values: &[T]) {
        rows.iter().zip(values).for_each(|(row, value)| row.write(offset, *value));
    }
    assert_eq!(column.len(), rows.len());
    match (field.valid_offset, &column.valid) {
        (Some(offset), Some(valid)) => write_all(rows, offset, valid),
        (Some(offset), None) => rows.iter().for_each(|row| row.write(offset, 1_u8)),
        (None, _) => {}
    }
    match_repr!(field.repr, T => write_all(rows, field.offset, &T::buffer(&column.values)), _ => {
        for (row, value) in rows.iter().zip(column.iter()) {
            row.point_to(field.offset, heap.keep(value.as_bytes())?);
        }
    });
    Ok(())
}

/// Clears `same[i]` where the field of `rows[i]` differs from `key` at `positions[i]`. NULL equals
/// NULL, and floats compare by their bits.
pub(super) fn compare_keys(
    field: &RowField,
    rows: &[Row],
    key: &Column,
    positions: &[u32],
    same: &mut [bool],
) {
    let pairs = same.iter_mut().zip(rows.iter().zip(positions));
    if field.valid_offset.is_none() && key.valid.is_none() && key.values.repr() <= field.repr {
        let offset = field.offset;
        match_int_repr!(field.repr, T => {
            let ints = key.values.to_ints::<T>();
            return pairs.for_each(|(same, (row, at))| *same &= row.read::<T>(offset) == ints[*at as usize]);
        }, _ => {});
        if let (Repr::Bytes, Some(strings)) = (field.repr, key.values.strings()) {
            return pairs.for_each(|(same, (row, at))| {
                *same &= row.bytes(offset) == strings.get(*at as usize)
            });
        }
    }
    for (same, (row, at)) in pairs {
        *same &= match (row.get(field), key.get(*at as usize)) {
            (Datum::Float(a), Datum::Float(b)) => a.to_bits() == b.to_bits(),
            (a, b) => a == b,
        };
    }
}
