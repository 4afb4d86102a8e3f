//! Columns as bytes, for the disk.

use arrow_buffer::Buffer;
use firesteel_types::{
    ByteStrings, Column, Native, Repr, ScalarBuffer, Values, match_repr, match_values,
};

const ALIGNMENT: usize = 16;

/// The strings of `column` must lie end to end, from the start of their buffer.
pub(crate) fn write_column(column: &Column, with_validity: bool, bytes: &mut Vec<u8>) {
    let mut append = |buffer: &[u8]| {
        bytes.extend_from_slice(buffer);
        bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
    };
    if with_validity {
        append(column.valid.clone().unwrap_or_else(|| vec![1; column.len()].into()).inner());
    }
    match_values!(&column.values, fixed => append(fixed.inner()), strings => {
        append(&Buffer::from_iter(strings.ends().iter().copied()));
        append(strings.data());
    });
}

/// Reads columns in the order in which they were written.
pub(crate) struct ColumnReader {
    bytes: Buffer,
    position: usize,
}

impl ColumnReader {
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: Buffer::from_slice_ref(bytes), position: 0 }
    }

    pub fn read(&mut self, repr: Repr, rows: usize, with_validity: bool) -> Column {
        let valid = with_validity.then(|| self.next(rows).into());
        let values = match_repr!(repr, T => T::wrap(self.next(rows * size_of::<T>()).into()), _ => {
            let ends: ScalarBuffer<u32> = self.next(4 * rows).into();
            let offsets: ScalarBuffer<u32> = [0].into_iter().chain(ends.iter().copied()).collect();
            let text = self.next(offsets[rows] as usize);
            Values::Bytes(ByteStrings::from_offsets(offsets, text))
        });
        Column { values, valid }
    }

    fn next(&mut self, len: usize) -> Buffer {
        let start = self.position;
        self.position += len.next_multiple_of(ALIGNMENT);
        self.bytes.slice_with_length(start, len)
    }
}
