//! Columns as bytes, for the disk and the network.

use arrow_buffer::Buffer;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use crate::wire::Blob;
use crate::{
    ByteStrings, ByteStringsBuilder, Column, Native, Repr, ScalarBuffer, Values, match_repr,
    match_values,
};

const ALIGNMENT: usize = 16;

/// The strings of `column` must lie end to end, from the start of their buffer.
pub fn write_column(column: &Column, with_validity: bool, bytes: &mut Vec<u8>) {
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
pub struct ColumnReader {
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

impl Serialize for Column {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut compact, mut bytes) = (self.clone(), Vec::new());
        if let Some(strings) = self.values.strings() {
            let mut joined = ByteStringsBuilder::with_capacity(strings.len());
            strings.iter().for_each(|string| joined.push(string));
            compact.values = Values::Bytes(joined.finish().map_err(ser::Error::custom)?);
        }
        write_column(&compact, self.valid.is_some(), &mut bytes);
        (self.values.repr(), self.len(), self.valid.is_some(), Blob(bytes)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (repr, rows, with_validity, bytes) = <(_, _, _, &[u8])>::deserialize(deserializer)?;
        Ok(ColumnReader::new(bytes).read(repr, rows, with_validity))
    }
}
