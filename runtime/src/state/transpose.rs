//! Moves and compares values between columns and rows, one field at a time.

use firesteel_types::{
    ByteStringsBuilder, Column, Datum, Native, Result, ShortString, Values, match_int_repr,
    match_repr,
};

use super::layout::Offset;
use super::row::Row;
use super::{Heap, RowField};

/// A string is asked for this many rows before it is copied.
const PREFETCHED_ROWS: usize = 24;

pub(super) fn gather(
    field: &RowField,
    rows: impl ExactSizeIterator<Item = Row> + Clone,
) -> Result<Column> {
    gather_if(field, rows, &|_| Ok(()))
}

/// `check` gets the length of all strings before they are copied.
pub(super) fn gather_if(
    field: &RowField,
    rows: impl ExactSizeIterator<Item = Row> + Clone,
    check: &dyn Fn(usize) -> Result<()>,
) -> Result<Column> {
    fn read_all<T: Copy>(rows: impl Iterator<Item = Row>, offset: Offset<T>) -> Vec<T> {
        rows.map(|row| row.read(offset)).collect()
    }
    let valid = field.validity().map(|offset| read_all(rows.clone(), offset));
    let values = match_repr!(field.repr, T => read_all::<T>(rows, field.number()).into(), _ => {
        let (text, mut strings) = (field.text(), ByteStringsBuilder::with_capacity(rows.len()));
        let length = rows.clone().map(|row| row.bytes_with_rest(text).1).sum();
        check(length)?;
        strings.reserve(length);
        let mut ahead = rows.clone().skip(PREFETCHED_ROWS);
        for row in rows {
            ahead.next().inspect(|later| later.prefetch(text));
            let (bytes, length) = row.bytes_with_rest(text);
            strings.push_start(bytes, length);
        }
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
    fn write_all<T: Copy>(rows: &[Row], offset: Offset<T>, values: &[T]) {
        rows.iter().zip(values).for_each(|(row, value)| row.write(offset, *value));
    }
    assert_eq!(column.len(), rows.len());
    match (field.validity(), &column.valid) {
        (Some(offset), Some(valid)) => write_all(rows, offset, valid),
        (Some(offset), None) => rows.iter().for_each(|row| row.write(offset, 1)),
        (None, _) => {}
    }
    match_repr!(field.repr, T => write_all(rows, field.number::<T>(), &T::buffer(&column.values)), _ => {
        let strings = rows.iter().zip(column.values.packed().with_rests());
        for (at, (row, (bytes, length))) in strings.enumerate() {
            let length = if column.is_null(at) { 0 } else { length };
            match ShortString::at_start(bytes, length) {
                Some(short) => row.set_short(field.text(), short),
                None => row.point_to(field.text(), heap.keep(&bytes[..length])?),
            }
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
    let pairs = same.iter_mut().zip(rows.iter().zip(positions.iter().map(|at| *at as usize)));
    let with_nulls = |row: &Row, at: usize, is_equal: bool| {
        let (stored_is_null, key_is_null) = (row.is_null(field), key.is_null(at));
        (stored_is_null == key_is_null) & (key_is_null | is_equal)
    };
    if key.values.repr() <= field.repr {
        match_int_repr!(field.repr, T => {
            let (ints, offset) = (key.values.to_ints::<T>(), field.number::<T>());
            return pairs.for_each(|(same, (row, at))| {
                *same &= with_nulls(row, at, row.read(offset) == ints[at]);
            });
        }, _ => {});
    }
    if let Some(strings) = key.values.strings() {
        let offset = field.text();
        return pairs.for_each(|(same, (row, at))| {
            let is_equal = match strings.short(at) {
                Some(short) => row.text_bits(offset) == short.0,
                None => row.bytes(offset) == strings.get(at),
            };
            *same &= with_nulls(row, at, is_equal);
        });
    }
    for (same, (row, at)) in pairs {
        *same &= match (row.get(field), key.get(at)) {
            (Datum::Float(a), Datum::Float(b)) => a.to_bits() == b.to_bits(),
            (a, b) => a == b,
        };
    }
}
