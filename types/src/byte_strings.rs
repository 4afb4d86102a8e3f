//! The values of a column of strings, binary or nested values.

use arrow_buffer::{Buffer, ScalarBuffer};

use crate::{Error, Result};

/// Slices of one buffer. Picking rows or cutting substrings shares the buffer and copies no text.
///
/// Compiled code relies on this: for every row, `start <= end <= data.len()`.
#[derive(Clone, Debug)]
pub struct ByteStrings {
    starts: ScalarBuffer<u32>,
    ends: ScalarBuffer<u32>,
    data: Buffer,
}

impl ByteStrings {
    /// # Panics
    /// If a slice lies outside `data`.
    pub fn new(starts: ScalarBuffer<u32>, ends: ScalarBuffer<u32>, data: Buffer) -> Self {
        let size = u32::try_from(data.len()).unwrap_or(u32::MAX);
        let slices = starts.iter().zip(ends.iter());
        let inside = slices.fold(true, |all, (start, end)| all & (start <= end) & (*end <= size));
        assert!(inside && starts.len() == ends.len(), "a string lies outside its buffer");
        Self { starts, ends, data }
    }

    /// From Arrow's layout, in which each string ends where the next starts.
    pub fn from_offsets(offsets: ScalarBuffer<u32>, data: Buffer) -> Self {
        let rows = offsets.len() - 1;
        Self::new(offsets.slice(0, rows), offsets.slice(1, rows), data)
    }

    pub fn repeat(value: &[u8], rows: usize) -> Self {
        Self::new(vec![0; rows].into(), vec![value.len() as u32; rows].into(), value.into())
    }

    pub fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        &self.data[self.starts[row] as usize..self.ends[row] as usize]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let data = self.data.as_slice();
        let slices = self.starts.iter().zip(self.ends.iter());
        slices.map(move |(start, end)| &data[*start as usize..*end as usize])
    }

    pub fn starts(&self) -> &[u32] {
        &self.starts
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    pub fn data(&self) -> &Buffer {
        &self.data
    }

    pub fn slice(&self, offset: usize, rows: usize) -> Self {
        let (starts, ends) = (self.starts.slice(offset, rows), self.ends.slice(offset, rows));
        Self { starts, ends, data: self.data.clone() }
    }

    pub fn take(&self, rows: &[u32]) -> Self {
        let pick = |from: &[u32]| rows.iter().map(|row| from[*row as usize]).collect::<Vec<_>>();
        let (starts, ends) = (pick(&self.starts).into(), pick(&self.ends).into());
        Self { starts, ends, data: self.data.clone() }
    }
}

/// Copies strings end to end into a new buffer.
#[derive(Debug)]
pub struct ByteStringsBuilder {
    offsets: Vec<u32>,
    data: Vec<u8>,
}

impl ByteStringsBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { offsets, data: Vec::new() }
    }

    /// Makes room for exactly this much more text.
    pub fn reserve(&mut self, bytes: usize) {
        self.data.reserve_exact(bytes);
    }

    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        self.data.extend_from_slice(value);
        self.offsets.push(self.data.len() as u32);
    }

    pub fn truncate(&mut self, rows: usize) {
        if let Some(end) = self.offsets.get(rows) {
            self.data.truncate(*end as usize);
            self.offsets.truncate(rows + 1);
        }
    }

    pub fn finish(mut self) -> Result<ByteStrings> {
        if self.data.len() > i32::MAX as usize {
            let message = "The strings of one batch of a column exceed the limit of 2 GiB.";
            return Err(Error::new("EXCEED_LIMIT_LENGTH", message));
        }
        self.data.shrink_to_fit();
        Ok(ByteStrings::from_offsets(self.offsets.into(), Buffer::from_vec(self.data)))
    }
}
