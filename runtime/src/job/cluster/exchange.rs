//! Moves rows and marks from the worker that holds them to one that reads them.

use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::wire;
use firesteel_types::{Error, Result};
use serde::{Deserialize, Serialize};

use super::protocol::{BlockRange, Want, Written};
use crate::job::block::{Block, BlockEntry};
use crate::job::output::SMALLEST_SPILL;
use crate::job::run::Run;
use crate::state::{
    RangeBounds, RowBlock, RowCodec, RowSlice, RowWriter, SortedRun, Spiller, StoredRows,
};

/// A transfer is cut into messages of about this size, so that it needs little memory.
const CHUNK_BYTES: usize = 32 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Chunk<'a> {
    /// [`Record`]s, end to end.
    #[serde(serialize_with = "wire::in_one_piece")]
    pub records: &'a [u8],
    /// In the first chunk, the ids of the others.
    pub rest: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct Record<'a> {
    /// A position among the wants of the request.
    want: usize,
    /// `None` for marks.
    partition: Option<u32>,
    rows: usize,
    #[serde(serialize_with = "wire::in_one_piece")]
    bytes: &'a [u8],
}

/// What the driver needs to know of the `entries` of one buffer.
pub(super) fn summarize(run: &Run, buffer: BufferId, entries: &Block) -> Result<Written> {
    let (mut rows, mut samples) = (Vec::new(), Vec::new());
    for (_, entry) in entries {
        let counts = match entry {
            BlockEntry::Rows(stored) => stored.sizes().iter().map(|(rows, _)| *rows).collect(),
            BlockEntry::Sorted(sorted) => vec![sorted.len() as u64],
            _ => vec![],
        };
        rows.resize(counts.len(), 0);
        rows.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        if let BlockEntry::Sorted(sorted) = entry
            && let Some(order) = run.prepared.order(buffer)
            && let Delivery::Sorted { limit: None, .. } = run.prepared.delivery(buffer)
        {
            samples.extend(sorted.samples(&order)?);
        }
    }
    Ok(Written { buffer, rows, samples })
}

/// Hands the records of all that is wanted to `send`, a chunk at a time.
pub(super) fn export(
    run: &Run,
    wanted: &[(&Want, Arc<Block>)],
    send: &mut dyn FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut records = Vec::new();
    for (want, (Want { buffer, block_range, .. }, block)) in wanted.iter().enumerate() {
        let mut add = |partition, rows, bytes: &[u8]| {
            run.stop.check()?;
            if records.len() >= CHUNK_BYTES {
                send(std::mem::take(&mut records))?;
            }
            let record = Record { want, partition, rows, bytes };
            wire::append(&record, std::mem::take(&mut records)).map(|more| records = more)
        };
        if let Some(marks) = merged_marks(block) {
            add(None, marks.len(), &marks)?;
            continue;
        }
        let codec = RowCodec::new(&run.prepared.layouts[buffer.0], false);
        read_block_range(run, *buffer, block, block_range, &mut |partition, rows| {
            add(Some(partition), rows.len(), &codec.encode(rows)?)
        })?;
    }
    send(records)
}

fn merged_marks(block: &Block) -> Option<Vec<u8>> {
    let mut merged = None;
    for (_, entry) in block {
        let BlockEntry::Marks(marks) = entry else { continue };
        let all = merged.get_or_insert_with(|| vec![0; marks.len()]);
        all.iter_mut().zip(marks).for_each(|(all, mark)| *all |= mark.cast_unsigned());
    }
    merged
}

/// Hands the rows of `block_range` to `read`, each with its partition, keeping their order within that.
fn read_block_range(
    run: &Run,
    buffer: BufferId,
    block: &Block,
    block_range: &BlockRange,
    read: &mut dyn FnMut(u32, RowSlice<'_>) -> Result<()>,
) -> Result<()> {
    let (memory, mut before) = (&run.memory, 0);
    for (_, entry) in block {
        match (entry, block_range, run.prepared.order(buffer)) {
            (BlockEntry::Sorted(sorted), _, Some(order)) => {
                let (bounds, partition) = match block_range {
                    BlockRange::Keys(lasts, at) => {
                        (RangeBounds::ending_at(order, lasts, memory)?, *at)
                    }
                    _ => (RangeBounds::new(order, &[], 1, memory)?, 0),
                };
                bounds
                    .merge(&[sorted], partition, usize::MAX, memory, &mut |rows| read(0, rows))?;
            }
            (BlockEntry::Rows(stored), BlockRange::Rows(wanted), _) => {
                let [start, end] =
                    [wanted.start, wanted.end].map(|at| (at as usize).saturating_sub(before));
                stored.read_range(start..end, memory, &mut |rows| read(0, rows))?;
                before += stored.len();
            }
            (BlockEntry::Rows(stored), _, _) => {
                let wanted = if let BlockRange::Partitions(wanted) = block_range {
                    wanted.clone()
                } else {
                    0..1
                };
                for at in
                    (0..partitions_of(run, buffer)).filter(|at| wanted.contains(&(*at as u64)))
                {
                    stored.read(at..at + 1, memory, &mut |rows| {
                        read(at as u32, rows).map(|()| true)
                    })?;
                }
            }
            _ => return Err(Error::internal("a block that cannot travel is wanted")),
        }
    }
    Ok(())
}

fn partitions_of(run: &Run, buffer: BufferId) -> usize {
    match *run.prepared.delivery(buffer) {
        Delivery::Hash { partitions, .. } | Delivery::Routed { tasks: partitions } => {
            partitions as usize
        }
        _ => 1,
    }
}

/// Adds the `records` of one chunk to the `blocks` of their `wants`.
pub(super) fn import(
    run: &Run,
    wants: &[&Want],
    records: &[u8],
    blocks: &mut [Block],
) -> Result<()> {
    let records = wire::decode_all::<Record>(records)?;
    for records in records.chunk_by(|a, b| a.want == b.want) {
        let want = records[0].want;
        let (buffer, block) = (wants[want].buffer, &mut blocks[want]);
        let layout = &run.prepared.layouts[buffer.0];
        let codec = RowCodec::new(layout, false);
        let mut writer = RowWriter::new(layout, partitions_of(run, buffer), &run.memory);
        for Record { partition, rows, bytes, .. } in records {
            run.stop.check()?;
            match partition {
                Some(partition) => codec.decode(bytes, *rows, &mut writer, *partition)?,
                None => block.push((
                    buffer,
                    BlockEntry::Marks(bytes.iter().map(|it| it.cast_signed()).collect()),
                )),
            }
        }
        if records[0].partition.is_some() {
            block.push((buffer, store(run, buffer, writer)?));
        }
    }
    Ok(())
}

/// In memory if there is room, as a task would leave them.
fn store(run: &Run, buffer: BufferId, writer: RowWriter) -> Result<BlockEntry> {
    let layout = Arc::clone(writer.layout());
    let spiller = |rows: &RowBlock| {
        run.keep_resident_copies(rows);
        let is_short = rows.byte_size() as u64 > SMALLEST_SPILL && !run.has_room_for_blocks();
        is_short.then(|| Spiller::new(&run.spill_space(), &layout, run.trusts_resident_strings()))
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
