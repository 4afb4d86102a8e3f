//! Rows on disk, and sampled keys. They are stored by column, which compresses better and needs
//! no addresses.

use std::sync::Arc;

use firesteel_plan::Facts;
use firesteel_plan::stages::Slot;
use firesteel_types::{DataType, Repr, Result, wire};

use super::layout::{Offset, Text};
use super::narrow_column::NarrowColumn;
use super::row::Row;
use super::{RowBlock, RowField, RowLayout, RowWriter, transpose};
use crate::MemoryPool;
use crate::hash::leading_to;
use crate::spill_file::{Extent, SpillSpace};

/// Small enough to load many at once, and large enough to compress well.
pub(super) const SEGMENT_BYTES: usize = 256 << 10;

/// Rows that lie together in a spill file.
#[derive(Debug)]
pub(super) struct Segment {
    pub rows: usize,
    /// Of their values, once they are read.
    pub bytes: usize,
    pub extent: Extent,
}

/// Turns rows of one layout into bytes and back.
#[derive(Debug)]
pub(crate) struct RowCodec {
    layout: Arc<RowLayout>,
    /// The layout's fields as they are stored, and the hash as one more.
    fields: Vec<RowField>,
}

impl RowCodec {
    /// If `keeps_resident`, resident strings stay where they are and only their addresses are stored.
    pub fn new(layout: &Arc<RowLayout>, keeps_resident: bool) -> Self {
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
        Self { layout: Arc::clone(layout), fields }
    }

    /// Also gives the bytes that the values take in memory.
    pub(super) fn encode_each(
        &self,
        rows: impl ExactSizeIterator<Item = Row> + Clone,
    ) -> Result<(Vec<u8>, usize)> {
        let (mut encoded, mut bytes) = (Vec::with_capacity(rows.len() * self.layout.width), 0);
        for field in &self.fields {
            let column = transpose::gather(field, rows.clone())?;
            bytes += column.byte_size();
            encoded = wire::append(&NarrowColumn::of(column), encoded)?;
        }
        Ok((encoded, bytes))
    }

    /// Adds the `count` rows in `bytes` to a `partition` of `writer`, which has this layout.
    pub fn decode(
        &self,
        bytes: &[u8],
        count: usize,
        writer: &mut RowWriter,
        partition: u32,
    ) -> Result<()> {
        assert!(Arc::ptr_eq(writer.layout(), &self.layout));
        let columns = wire::decode_all::<NarrowColumn>(bytes)?;
        assert_eq!(columns.len(), self.fields.len());
        let hash = leading_to(partition, writer.partitions());
        let mut rows = vec![Row::NONE; count];
        for row in &mut rows {
            *row = writer.new_row(hash)?;
        }
        self.fields.iter().zip(columns).try_for_each(|(field, column)| {
            transpose::scatter(
                field,
                &column.into_column(field.repr, count),
                &rows,
                &mut writer.heap,
            )
        })
    }
}

/// Moves rows of one layout to a spill file and back.
#[derive(Debug)]
pub(crate) struct Spiller {
    pub(super) space: SpillSpace,
    codec: RowCodec,
}

impl Spiller {
    pub fn new(space: &SpillSpace, layout: &Arc<RowLayout>, keeps_resident: bool) -> Arc<Self> {
        Arc::new(Self { space: space.clone(), codec: RowCodec::new(layout, keeps_resident) })
    }

    /// The fields whose strings go to the file.
    pub(super) fn stored_strings(&self) -> Vec<Offset<Text>> {
        let strings = self.codec.fields.iter().filter(|field| field.repr == Repr::Bytes);
        strings.map(RowField::text).collect()
    }

    /// Whether the strings of `field` stay where they are.
    pub(super) fn keeps(&self, field: &RowField) -> bool {
        let mut stored = self.codec.fields.iter();
        stored.any(|stored| stored.offset == field.offset && stored.repr != field.repr)
    }

    pub(super) fn write(&self, rows: &[Row]) -> Result<Segment> {
        let (encoded, bytes) = self.codec.encode_each(rows.iter().copied())?;
        Ok(Segment { rows: rows.len(), bytes, extent: self.space.file.write(&encoded)? })
    }

    pub(super) fn read(&self, segment: &Segment, pool: &Arc<MemoryPool>) -> Result<RowBlock> {
        let mut writer = RowWriter::new(&self.codec.layout, 1, pool);
        self.codec.decode(&self.space.file.read(&segment.extent)?, segment.rows, &mut writer, 0)?;
        Ok(writer.seal())
    }
}
