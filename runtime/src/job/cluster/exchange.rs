//! Moves rows and marks from the worker that holds them to one that reads them.

use std::cmp::Reverse;
use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::wire::{self, Blob};
use firesteel_types::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::protocol::{BlockRange, Want, Written};
use crate::job::block::{Block, BlockEntry, Blocks};
use crate::job::finalize::ROWS_OF_SMALLEST_TASK;
use crate::job::output::SMALLEST_SPILL;
use crate::job::run::Run;
use crate::job::shuffled_keys::read_keys;
use crate::spill_file::SpillSpace;
use crate::state::{
    KeyRows, Marks, Placement, RangeBounds, RowBlock, RowSlice, RowWriter, SentKeys, SentRows,
    SortedRun, Spiller, StoredRows,
};

/// A transfer is cut into messages of about this size, so that one is read while the next travels.
pub(super) const CHUNK_BYTES: usize = 4 << 20;
/// The rows of a record are encoded within the cache.
const ROWS_OF_A_RECORD: usize = 4096;
const STRING_BYTES_OF_A_RECORD: usize = 256 << 10;
/// The more keys are sorted together, the smaller are the distances between their bits.
const KEYS_OF_A_RECORD: usize = 1 << 20;
/// The driver hears the sizes of this many partitions of a block.
pub(super) const REPORTED_PARTITIONS: usize = 32;

#[derive(Serialize, Deserialize)]
struct Record {
    /// A position among the wants of the request.
    want: usize,
    content: Content,
}

#[derive(Serialize, Deserialize)]
enum Content {
    Rows { partition: u32, rows: SentRows },
    Marks { first_row: usize, compressed: Blob },
    Keys(SentKeys),
}

/// What the driver needs to know of the `blocks` that the share with this `number` has written.
pub(super) fn summarize(
    run: &Run,
    buffer: BufferId,
    blocks: Blocks<'_>,
    number: usize,
) -> Result<Written> {
    let mut written = Written { buffer, rows: None, bytes: 0, largest: vec![], samples: vec![] };
    if let Some(marks) = blocks.marks(buffer).next() {
        written.bytes = marks.len() as u64;
        return Ok(written);
    }
    let mut sizes = vec![0; partitions_of(run, buffer)];
    for stored in blocks.rows(buffer) {
        for (size, (rows, bytes)) in sizes.iter_mut().zip(stored.sizes()) {
            *size += rows;
            written.bytes += bytes;
        }
    }
    let runs = blocks.sorted_runs(buffer);
    sizes[0] += runs.iter().map(|run| run.len() as u64).sum::<u64>();
    written.bytes += runs.iter().map(|run| run.byte_size() as u64).sum::<u64>();
    written.rows = Some(sizes.iter().sum());
    match (run.prepared.delivery(buffer), run.prepared.order(buffer)) {
        (Delivery::Hash { .. }, _) => {
            let largest =
                (0..).zip(sizes).k_smallest_by_key(REPORTED_PARTITIONS, |it| Reverse(it.1));
            written.largest = largest.collect();
        }
        (Delivery::Sorted { limit: None, .. }, Some(order)) => {
            written.samples = KeyRows::sample(&order, &runs, number as u64)?;
        }
        _ => {}
    }
    Ok(written)
}

/// A want, with all that its block has of its buffer.
pub(super) type Wanted<'a> = (&'a Want, Vec<Arc<Block>>);

/// Hands the records of all that is wanted to `send`, a chunk at a time. There is at least one.
pub(super) fn export(
    run: &Run,
    wanted: &[Wanted<'_>],
    compresses: bool,
    send: &mut dyn FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut records = Vec::new();
    for (want, (Want { buffer, block_range, .. }, blocks)) in wanted.iter().enumerate() {
        let mut add = |content| {
            run.stop.check()?;
            if records.len() >= CHUNK_BYTES {
                send(std::mem::take(&mut records))?;
            }
            let record = Record { want, content };
            wire::append(&record, std::mem::take(&mut records)).map(|more| records = more)
        };
        if let Some(marks) = merged_marks(Blocks(blocks), *buffer, block_range) {
            add(marks)?;
            continue;
        }
        if let BlockRange::KeyBits { slot, size } = *block_range {
            let mut add_keys = |keys| add(Content::Keys(SentKeys::of(keys, size)?));
            read_keys_in_records(run, &Blocks(blocks).rows(*buffer), slot, &mut add_keys)?;
            continue;
        }
        read_block_range(run, *buffer, Blocks(blocks), block_range, &mut |partition, slices| {
            let slices = slices.iter().copied();
            for record in RowSlice::portions(slices, ROWS_OF_A_RECORD, STRING_BYTES_OF_A_RECORD) {
                add(Content::Rows { partition, rows: SentRows::of(&record, compresses)? })?;
            }
            Ok(())
        })?;
    }
    send(records)
}

/// `None` if the blocks have rows.
fn merged_marks(blocks: Blocks<'_>, table: BufferId, block_range: &BlockRange) -> Option<Content> {
    let all = 0..blocks.marks(table).next()?.len();
    let rows = match block_range {
        BlockRange::Rows(rows) => rows.start as usize..rows.end as usize,
        _ => all,
    };
    let flags = Marks::union(blocks.marks(table), rows.clone()).into_iter();
    let compressed = lz4_flex::compress_prepend_size(&Vec::from_iter(flags.map(i8::cast_unsigned)));
    Some(Content::Marks { first_row: rows.start, compressed: Blob(compressed) })
}

fn read_keys_in_records(
    run: &Run,
    all: &[&StoredRows],
    slot: usize,
    read: &mut dyn FnMut(Vec<i64>) -> Result<()>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for stored in all {
        read_keys(run, stored, slot, &mut |keys| {
            waiting.extend(keys);
            if waiting.len() < KEYS_OF_A_RECORD {
                Ok(())
            } else {
                read(std::mem::take(&mut waiting))
            }
        })?;
    }
    read(waiting)
}

/// Takes some rows of one partition.
type ReadRows<'a> = &'a mut dyn FnMut(u32, &[RowSlice<'_>]) -> Result<()>;

/// Hands the rows of `block_range` to `read`, keeping their order within each partition.
fn read_block_range(
    run: &Run,
    buffer: BufferId,
    blocks: Blocks<'_>,
    block_range: &BlockRange,
    read: ReadRows<'_>,
) -> Result<()> {
    let memory = &run.memory;
    if let Some(order) = run.prepared.order(buffer) {
        let (bounds, partition) = match block_range {
            BlockRange::Keys(lasts, at) => (RangeBounds::ending_at(order, lasts, memory)?, *at),
            _ => (RangeBounds::new(order, &[], 1, memory)?, 0),
        };
        for sorted in blocks.sorted_runs(buffer) {
            bounds.merge(&[sorted], partition, usize::MAX, memory, &mut |rows| read(0, &[rows]))?;
        }
        return Ok(());
    }
    let all = blocks.rows(buffer);
    match block_range {
        BlockRange::All => read_partition(run, &all, 0, read),
        BlockRange::Partitions(wanted) => {
            wanted.clone().try_for_each(|at| read_partition(run, &all, at as usize, read))
        }
        BlockRange::Rows(wanted) => {
            let mut wanted = wanted.start as usize..wanted.end as usize;
            for stored in all {
                stored.read_range(wanted.clone(), memory, &mut |rows| read(0, &[rows]))?;
                let passed = stored.len();
                wanted = wanted.start.saturating_sub(passed)..wanted.end.saturating_sub(passed);
            }
            Ok(())
        }
        BlockRange::Keys(..) | BlockRange::KeyBits { .. } => {
            Err(Error::internal("keys are wanted of rows without an order"))
        }
    }
}

/// One task may have left only a few rows in a partition, so those of all go together.
fn read_partition(
    run: &Run,
    all: &[&StoredRows],
    partition: usize,
    read: ReadRows<'_>,
) -> Result<()> {
    let mut waiting = Vec::new();
    for stored in all {
        if let Some(rows) = stored.in_memory() {
            waiting.extend(rows.slices(partition));
            continue;
        }
        read(partition as u32, &std::mem::take(&mut waiting))?;
        let mut read_spilled = |rows: RowSlice<'_>| read(partition as u32, &[rows]).map(|()| true);
        stored.read(partition..partition + 1, &run.memory, &mut read_spilled)?;
    }
    read(partition as u32, &waiting)
}

pub(super) fn partitions_of(run: &Run, buffer: BufferId) -> usize {
    match *run.prepared.delivery(buffer) {
        Delivery::Hash { partitions, .. } | Delivery::Routed { tasks: partitions } => {
            partitions as usize
        }
        _ => 1,
    }
}

/// Turns chunks into blocks.
pub(super) struct Importer<'a> {
    pub run: &'a Run,
    pub space: &'a SpillSpace,
    /// If present, the rows are divided anew into so many partitions.
    pub second_level: Option<usize>,
    /// If present, the buffer whose rows the threads divide between blocks, which must be small.
    pub divided: Option<BufferId>,
}

impl<'a> Importer<'a> {
    pub fn new(run: &'a Run, space: &'a SpillSpace) -> Self {
        Self { run, space, second_level: None, divided: None }
    }

    /// Adds the `records` of one chunk to the `blocks` of their `wants`.
    pub fn import(&self, wants: &[Want], records: &[u8], blocks: &mut [Vec<Block>]) -> Result<()> {
        let (run, records) = (self.run, wire::decode_all::<Record>(records)?);
        for records in records.chunk_by(|a, b| a.want == b.want) {
            let (buffer, blocks) = (wants[records[0].want].buffer, &mut blocks[records[0].want]);
            let partitions = self.second_level.unwrap_or_else(|| partitions_of(run, buffer));
            let memory = run.memory.child();
            let mut writer = RowWriter::new(&run.prepared.layouts[buffer.0], partitions, &memory);
            let mut used_by_earlier = 0;
            let task_rows = run.prepared.task_rows.unwrap_or(ROWS_OF_SMALLEST_TASK) as usize;
            for (position, Record { content, .. }) in records.iter().enumerate() {
                run.stop.check()?;
                let (partition, rows) = match content {
                    Content::Rows { partition, rows } => (*partition, rows),
                    Content::Marks { first_row, compressed } => {
                        blocks.push(vec![(buffer, inflate_marks(*first_row, compressed, run)?)]);
                        continue;
                    }
                    Content::Keys(keys) => {
                        blocks.push(vec![(buffer, BlockEntry::SentKeys(keys.clone()))]);
                        continue;
                    }
                };
                let by_hash = self.second_level.map(|_| Placement::BySecondHash);
                rows.add_to(&mut writer, by_hash.unwrap_or(Placement::In(partition)))?;
                // A chunk may be many times as large once it is unpacked.
                let is_large =
                    memory.used() - used_by_earlier > self.space.budget.max(SMALLEST_SPILL);
                let fills_a_task = self.divided == Some(buffer) && writer.len() >= task_rows;
                if is_large || fills_a_task || position + 1 == records.len() {
                    blocks.push(vec![(buffer, self.store(buffer, writer.take())?)]);
                    used_by_earlier = memory.used();
                }
            }
        }
        Ok(())
    }

    /// In memory if there is room, as a task would leave them.
    fn store(&self, buffer: BufferId, writer: RowWriter) -> Result<BlockEntry> {
        let (run, layout) = (self.run, Arc::clone(writer.layout()));
        let spiller = |rows: &RowBlock| {
            run.keep_resident_copies(rows);
            let is_short = rows.byte_size() as u64 > SMALLEST_SPILL && !run.has_room_for_blocks();
            is_short.then(|| Spiller::new(self.space, &layout, run.trusts_resident_strings()))
        };
        Ok(match run.prepared.order(buffer) {
            Some(order) => {
                let sorted = SortedRun::new(&order, writer, usize::MAX)?;
                let spilled = spiller(sorted.rows_in_memory());
                let spilled = spilled.map(|spiller| sorted.spill(&order, &spiller));
                BlockEntry::Sorted(spilled.transpose()?.unwrap_or(sorted))
            }
            None => {
                let rows = writer.seal();
                let spilled = spiller(&rows).map(|spiller| StoredRows::spill(&rows, &spiller));
                BlockEntry::Rows(spilled.transpose()?.unwrap_or_else(|| rows.into()))
            }
        })
    }
}

fn inflate_marks(first_row: usize, compressed: &Blob, run: &Run) -> Result<BlockEntry> {
    let marks = lz4_flex::decompress_size_prepended(&compressed.0).map_err(Error::internal)?;
    Marks::of(first_row, marks.into_iter().map(u8::cast_signed), &run.memory).map(BlockEntry::Marks)
}
