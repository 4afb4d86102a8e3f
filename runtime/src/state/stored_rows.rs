//! What a task has written for later stages, in memory or on disk.

use std::ops::Range;
use std::sync::Arc;

use firesteel_types::Result;

use super::segment::{SEGMENT_BYTES, Segment};
use super::{RowBlock, RowSlice, Spiller};
use crate::MemoryPool;

/// A narrower row counts as this wide, since coding a segment takes memory for each row.
const NARROWEST_ROW: usize = 64;

#[derive(Debug)]
pub(crate) struct StoredRows(Storage);

#[derive(Debug)]
enum Storage {
    Memory(RowBlock),
    /// The segments of each partition.
    Disk(Arc<Spiller>, Vec<Vec<Segment>>),
}

impl From<RowBlock> for StoredRows {
    fn from(rows: RowBlock) -> Self {
        Self(Storage::Memory(rows))
    }
}

impl StoredRows {
    pub fn spill(rows: &RowBlock, spiller: &Arc<Spiller>) -> Result<Self> {
        let (width, strings) = (rows.layout().width, spiller.stored_strings());
        let write = |partition| {
            let (mut segments, mut waiting, mut bytes) = (Vec::new(), Vec::new(), 0);
            for row in rows.slices(partition).flat_map(RowSlice::iter) {
                waiting.push(row);
                bytes += width.max(NARROWEST_ROW) + row.length_of(&strings);
                if bytes >= SEGMENT_BYTES {
                    segments.push(spiller.write(&waiting)?);
                    waiting.clear();
                    bytes = 0;
                }
            }
            if !waiting.is_empty() {
                segments.push(spiller.write(&waiting)?);
            }
            Ok(segments)
        };
        Ok(Self(Storage::Disk(
            Arc::clone(spiller),
            (0..rows.partitions()).map(write).collect::<Result<_>>()?,
        )))
    }

    pub fn in_memory(&self) -> Option<&RowBlock> {
        if let Storage::Memory(rows) = &self.0 { Some(rows) } else { None }
    }

    pub fn is_damaged(&self) -> bool {
        matches!(&self.0, Storage::Disk(_, all) if all.iter().flatten().any(|segment| segment.extent.is_damaged()))
    }

    /// For each partition: its rows, and about the bytes that they take with their strings.
    pub fn sizes(&self) -> Vec<(u64, u64)> {
        match &self.0 {
            Storage::Memory(rows) => {
                let row_bytes = rows.byte_size().div_ceil(rows.len().max(1)) as u64;
                let counts = (0..rows.partitions())
                    .map(|at| rows.slices(at).map(RowSlice::len).sum::<usize>() as u64);
                counts.map(|count| (count, count * row_bytes)).collect()
            }
            Storage::Disk(_, partitions) => {
                let add = |(rows, bytes), segment: &Segment| {
                    (rows + segment.rows as u64, bytes + segment.bytes as u64)
                };
                partitions.iter().map(|segments| segments.iter().fold((0, 0), add)).collect()
            }
        }
    }

    /// The segments of an unpartitioned buffer that is on disk.
    pub fn segments(&self) -> Range<usize> {
        0..if let Storage::Disk(_, partitions) = &self.0 { partitions[0].len() } else { 0 }
    }

    pub fn load(&self, segment: usize, pool: &Arc<MemoryPool>) -> Result<RowBlock> {
        let Storage::Disk(spiller, partitions) = &self.0 else {
            unreachable!("only rows on disk have segments")
        };
        spiller.read(&partitions[0][segment], pool)
    }

    pub fn len(&self) -> usize {
        self.sizes().iter().map(|(rows, _)| *rows as usize).sum()
    }

    /// Hands the rows of an unpartitioned buffer whose positions are `wanted` to `read`.
    pub fn read_range(
        &self,
        wanted: Range<usize>,
        pool: &Arc<MemoryPool>,
        read: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut read_block = |block: &RowBlock, mut first: usize| {
            block.all_slices().try_for_each(|rows| {
                let (start, end) = (
                    wanted.start.max(first) - first,
                    wanted.end.saturating_sub(first).min(rows.len()),
                );
                first += rows.len();
                if start < end { read(rows.slice(start, end - start)) } else { Ok(()) }
            })
        };
        let (spiller, segments) = match &self.0 {
            Storage::Memory(block) => return read_block(block, 0),
            Storage::Disk(spiller, partitions) => (spiller, &partitions[0]),
        };
        let mut first = 0;
        for segment in segments {
            if first < wanted.end && wanted.start < first + segment.rows {
                read_block(&spiller.read(segment, pool)?, first)?;
            }
            first += segment.rows;
        }
        Ok(())
    }

    /// Hands the rows of `partitions` to `read`, while it returns true. Tells whether it got to the end.
    pub fn read(
        &self,
        partitions: Range<usize>,
        pool: &Arc<MemoryPool>,
        read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>,
    ) -> Result<bool> {
        match &self.0 {
            Storage::Memory(block) => read_block(block, partitions, read),
            Storage::Disk(spiller, segments) => {
                for segment in segments[partitions].iter().flatten() {
                    if !read_block(&spiller.read(segment, pool)?, 0..1, read)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
        }
    }
}

/// As [`StoredRows::read`], for rows in memory.
fn read_block(
    block: &RowBlock,
    partitions: Range<usize>,
    read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>,
) -> Result<bool> {
    for slice in partitions.flat_map(|partition| block.slices(partition)) {
        if !read(slice)? {
            return Ok(false);
        }
    }
    Ok(true)
}
