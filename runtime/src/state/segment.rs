//! Rows on disk. They are stored by column, which compresses better and needs no addresses.

use std::sync::Arc;

use firesteel_plan::Facts;
use firesteel_plan::stages::Slot;
use firesteel_types::{DataType, Repr, Result};

use super::row::Row;
use super::{RowBlock, RowField, RowLayout, RowWriter, transpose};
use crate::MemoryPool;
use crate::column_bytes::{ColumnReader, write_column};
use crate::spill_file::{Extent, SpillFile};

/// Small enough to load many at once, and large enough to compress well.
pub(super) const SEGMENT_ROWS: usize = 4096;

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
        for field in &self.fields {
            let column = transpose::gather(field, rows.iter().copied())?;
            write_column(&column, field.valid_offset.is_some(), &mut bytes);
        }
        Ok(Segment { rows: rows.len(), extent: self.file.write(&bytes)? })
    }

    pub(super) fn read(&self, segment: &Segment, pool: &Arc<MemoryPool>) -> Result<RowBlock> {
        let (mut columns, count) =
            (ColumnReader::new(&self.file.read(&segment.extent)?), segment.rows);
        let mut writer = RowWriter::new(&self.layout, 1, pool);
        let rows = (0..count).map(|_| writer.new_row(0)).collect::<Result<Vec<_>>>()?;
        for field in &self.fields {
            let column = columns.read(field.repr, count, field.valid_offset.is_some());
            transpose::scatter(field, &column, &rows, &mut writer.heap)?;
        }
        Ok(writer.seal())
    }
}
