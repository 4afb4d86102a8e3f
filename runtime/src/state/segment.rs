//! Rows on disk. They are stored by column, which compresses better and needs no addresses.

use std::sync::Arc;

use arrow_buffer::Buffer;
use firesteel_plan::Facts;
use firesteel_plan::stages::Slot;
use firesteel_types::{
    ByteStrings, Column, DataType, Native, Repr, Result, ScalarBuffer, Values, match_repr,
    match_values,
};

use super::row::Row;
use super::{RowBlock, RowField, RowLayout, RowWriter, transpose};
use crate::MemoryPool;
use crate::spill_file::{Extent, SpillFile};

/// Small enough to load many at once, and large enough to compress well.
pub(super) const SEGMENT_ROWS: usize = 4096;
const ALIGNMENT: usize = 16;

/// At most [`SEGMENT_ROWS`] rows in a spill file.
#[derive(Debug)]
pub(super) struct Segment {
    pub rows: usize,
    pub extent: Extent,
}

/// Moves rows of one layout to a spill file and back.
#[derive(Debug)]
pub(crate) struct Spiller {
    file: Arc<SpillFile>,
    layout: Arc<RowLayout>,
    /// The layout's fields as they are stored, and the hash as one more.
    fields: Vec<RowField>,
}

impl Spiller {
    /// If `keeps_resident`, resident strings stay where they are and only their addresses are stored.
    pub fn new(file: &Arc<SpillFile>, layout: &Arc<RowLayout>, keeps_resident: bool) -> Arc<Self> {
        let mut fields = layout.fields.clone();
        for field in fields.iter_mut().filter(|field| field.repr == Repr::Bytes) {
            if keeps_resident && field.slot.facts.resident {
                field.repr = Repr::I128;
            }
        }
        fields.extend(layout.hash_offset.map(|offset| {
            let slot = Slot {
                data_type: DataType::Long,
                facts: Facts::of(&DataType::Long, false),
                ..layout.fields[0].slot
            };
            RowField { slot, repr: Repr::I64, offset, valid_offset: None }
        }));
        Arc::new(Self { file: Arc::clone(file), layout: Arc::clone(layout), fields })
    }

    /// Whether the strings of `field` stay where they are.
    pub(super) fn keeps(&self, field: &RowField) -> bool {
        self.fields.iter().any(|stored| stored.offset == field.offset && stored.repr != field.repr)
    }

    pub(super) fn write(&self, rows: &[Row]) -> Result<Segment> {
        let mut bytes = Vec::with_capacity(rows.len() * self.layout.width);
        let mut append = |buffer: &[u8]| {
            bytes.extend_from_slice(buffer);
            bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
        };
        for field in &self.fields {
            let Column { values, valid } = transpose::gather(field, rows.iter().copied())?;
            if field.valid_offset.is_some() {
                append(valid.unwrap_or_else(|| vec![1; rows.len()].into()).inner());
            }
            match_values!(values, fixed => append(fixed.inner()), strings => {
                append(&Buffer::from_iter(strings.ends().iter().copied()));
                append(strings.data());
            });
        }
        Ok(Segment { rows: rows.len(), extent: self.file.write(&bytes)? })
    }

    pub(super) fn read(&self, segment: &Segment, pool: &Arc<MemoryPool>) -> Result<RowBlock> {
        let (bytes, count) =
            (Buffer::from_slice_ref(self.file.read(&segment.extent)?), segment.rows);
        let mut position = 0;
        let mut next = |len: usize| {
            let start = position;
            position += len.next_multiple_of(ALIGNMENT);
            bytes.slice_with_length(start, len)
        };
        let mut writer = RowWriter::new(&self.layout, 1, pool);
        let rows = (0..count).map(|_| writer.new_row(0)).collect::<Result<Vec<_>>>()?;
        for field in &self.fields {
            let valid = field.valid_offset.map(|_| next(count).into());
            let values = match_repr!(field.repr, T => T::wrap(next(count * size_of::<T>()).into()), _ => {
                let ends: ScalarBuffer<u32> = next(4 * count).into();
                let offsets: ScalarBuffer<u32> = [0].into_iter().chain(ends.iter().copied()).collect();
                let text = next(offsets[count] as usize);
                Values::Bytes(ByteStrings::from_offsets(offsets, text))
            });
            transpose::scatter(field, &Column { values, valid }, &rows, &mut writer.heap)?;
        }
        Ok(writer.seal())
    }
}
