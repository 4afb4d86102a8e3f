//! The rows that one task has sorted, in memory or on disk, and samples of their keys.

use std::collections::BTreeMap;
use std::sync::Arc;

use firesteel_types::wire::Blob;
use firesteel_types::{Datum, Result};
use serde::{Deserialize, Serialize};

use super::row::Row;
use super::segment::{SEGMENT_BYTES, Segment};
use super::sort_prefix::Entry;
use super::{RowBlock, RowCodec, RowField, RowWriter, SortOrder, Spiller};
use crate::memory::{MemoryPool, Reservation};

const SAMPLES_OF_A_MACHINE: usize = 128;
/// The keys of each segment's first row stay in memory, so a segment is to be so many times as large.
const SEGMENT_TO_KEYS: usize = 64;

#[derive(Debug)]
pub(crate) struct SortedRun {
    /// All rows; or, once they are spilled, the keys of the first of each segment, unless they are long.
    rows: RowBlock,
    pub(super) entries: Vec<Entry>,
    pub(super) spilled: Option<Spilled>,
    len: usize,
    byte_size: usize,
    _reservation: Reservation,
}

#[derive(Debug)]
pub(super) struct Spilled {
    pub spiller: Arc<Spiller>,
    pub segments: Vec<Segment>,
    /// The position of each segment's first row.
    pub starts: Vec<usize>,
}

impl SortedRun {
    /// The memory that sorting takes for each row, besides the row.
    pub const BYTES_FOR_EACH_ROW: usize = 2 * size_of::<Entry>() + size_of::<u64>();

    /// Keeps the first `limit` rows.
    pub fn new(order: &SortOrder, writer: RowWriter, limit: usize) -> Result<Self> {
        let _reservation = writer.pool().reserve(size_of::<Entry>() * writer.len().min(limit))?;
        let (entries, rows) = (order.sorted(writer.all_slices(), limit), writer.seal());
        Ok(Self {
            len: entries.len(),
            byte_size: rows.byte_size(),
            rows,
            entries,
            spilled: None,
            _reservation,
        })
    }

    pub fn spill(&self, order: &SortOrder, spiller: &Arc<Spiller>) -> Result<Self> {
        let keys = order.layout.string_fields().filter(|field| order.is_key(field));
        let keys = Vec::from_iter(keys.map(RowField::text));
        let largest = (spiller.space.budget as usize / 4).max(SEGMENT_BYTES);
        let wanted = |first: Row| SEGMENT_TO_KEYS * first.length_of(&keys);
        let mut starts =
            self.starts_of_segments(spiller, &|it| wanted(it).clamp(SEGMENT_BYTES, largest));
        let all_wanted: usize = starts.iter().map(|start| wanted(self.entries[*start].row)).sum();
        let has_long_keys = all_wanted > starts.len() * largest;
        if has_long_keys {
            starts = self.starts_of_segments(spiller, &|_| SEGMENT_BYTES);
        }
        let ends = starts.iter().copied().skip(1).chain([self.len]);
        let write = |(start, end): (&usize, usize)| {
            spiller.write(&Vec::from_iter(self.entries[*start..end].iter().map(|entry| entry.row)))
        };
        let segments = starts.iter().zip(ends).map(write).collect::<Result<_>>()?;
        let firsts = starts.iter().filter(|_| !has_long_keys).map(|start| &self.entries[*start]);
        let firsts = Self::keys_of(order, firsts, &spiller.space.memory)?;
        let spilled = Some(Spilled { spiller: Arc::clone(spiller), segments, starts });
        Ok(Self { spilled, len: self.len, byte_size: self.byte_size, ..firsts })
    }

    /// One run of `parts`, which `spiller` has spilled. No row of one comes before a row of an earlier one.
    pub(super) fn concat(
        order: &SortOrder,
        parts: Vec<Self>,
        spiller: &Arc<Spiller>,
    ) -> Result<Self> {
        let has_long_keys = parts.iter().any(Self::has_long_keys);
        let firsts = parts.iter().filter(|_| !has_long_keys).flat_map(|part| &part.entries);
        let firsts = Self::keys_of(order, firsts, &spiller.space.memory)?;
        let mut all = Spilled { spiller: Arc::clone(spiller), segments: vec![], starts: vec![] };
        let (mut len, mut byte_size) = (0, 0);
        for part in parts {
            if let Some(Spilled { segments, starts, .. }) = part.spilled {
                all.segments.extend(segments);
                all.starts.extend(starts.iter().map(|start| len + start));
            }
            (len, byte_size) = (len + part.len, byte_size + part.byte_size);
        }
        Ok(Self { spilled: Some(all), len, byte_size, ..firsts })
    }

    /// Bounds are chosen among the segments' first rows. So that those of many runs do not all fall
    /// on the same few keys, the first segment has a random size.
    fn starts_of_segments(&self, spiller: &Spiller, size: &dyn Fn(Row) -> usize) -> Vec<usize> {
        let (width, strings) = (self.rows.layout().width, spiller.stored_strings());
        let (mut starts, mut room) = (Vec::new(), 0_usize);
        for (position, Entry { row, .. }) in self.entries.iter().enumerate() {
            if room == 0 {
                room = size(*row);
                room = if position == 0 { fastrand::usize(1..=room) } else { room };
                starts.push(position);
            }
            let bytes = width + Self::BYTES_FOR_EACH_ROW + row.length_of(&strings);
            room = room.saturating_sub(bytes);
        }
        starts
    }

    /// A run that owns copies of `entries`, which are in order. Strings that are no keys are empty.
    pub(super) fn keys_of<'a>(
        order: &SortOrder,
        entries: impl Iterator<Item = &'a Entry>,
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        let mut writer = RowWriter::of_rows(&order.layout, entries.map(|entry| entry.row), pool)?;
        for field in order.layout.string_fields().filter(|field| !order.is_key(field)) {
            writer.rows().for_each(|row| row.set(field, Datum::Bytes(&[])));
        }
        writer.adopt_strings(|_| true)?;
        Self::new(order, writer, usize::MAX)
    }

    /// Into how many partitions `runs` must be cut, so that merging one takes no more than `budget`.
    pub fn partitions_to_merge(runs: &[&Self], budget: u64) -> u64 {
        let bytes: usize = runs.iter().map(|run| run.bytes_to_merge()).sum();
        (bytes as u64).div_ceil(budget).max(1)
    }

    pub(super) fn has_long_keys(&self) -> bool {
        self.entries.is_empty() && self.len > 0
    }

    fn bytes_to_merge(&self) -> usize {
        self.byte_size + self.len * Self::BYTES_FOR_EACH_ROW
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn byte_size(&self) -> usize {
        self.byte_size
    }

    pub fn rows_in_memory(&self) -> &RowBlock {
        &self.rows
    }

    pub fn is_damaged(&self) -> bool {
        self.spilled
            .iter()
            .flat_map(|spilled| &spilled.segments)
            .any(|segment| segment.extent.is_damaged())
    }

    /// The position of the row that the one of `entries` at `index` is, or has the keys of.
    pub(super) fn position_of(&self, index: usize) -> usize {
        self.spilled.as_ref().map_or(index, |spilled| spilled.starts[index])
    }
}

/// A few rows in order, for another machine: samples of a run, or the bounds chosen from those.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KeyRows {
    count: usize,
    bytes: Blob,
}

impl KeyRows {
    fn of<'a>(order: &SortOrder, entries: impl Iterator<Item = &'a Entry>) -> Result<Self> {
        let rows = Vec::from_iter(entries.map(|entry| entry.row));
        let (bytes, _) = RowCodec::new(&order.layout, false).encode_each(rows.iter().copied())?;
        Ok(Self { count: rows.len(), bytes: Blob(bytes) })
    }

    pub(super) fn load(&self, order: &SortOrder, pool: &Arc<MemoryPool>) -> Result<SortedRun> {
        let mut writer = RowWriter::new(&order.layout, 1, pool);
        RowCodec::new(&order.layout, false).decode(&self.bytes.0, self.count, &mut writer, 0)?;
        SortedRun::new(order, writer, usize::MAX)
    }

    /// Evenly spaced rows of all `runs` together, and how many rows each stands for. Of rows with one
    /// key it gives one, since they are sent whole. Machines with like rows would all pick like
    /// keys, so each has a `seed` of its own that says where the spacing begins.
    pub fn sample(order: &SortOrder, runs: &[&SortedRun], seed: u64) -> Result<Vec<(Self, usize)>> {
        let (mut random, mut weighted) = (fastrand::Rng::with_seed(seed), Vec::new());
        for run in runs.iter().filter(|run| run.len > 0) {
            let step = (run.entries.len() / SAMPLES_OF_A_MACHINE).max(1);
            let spaced = run.entries.iter().skip(random.usize(..step)).step_by(step);
            weighted.extend(spaced.map(|entry| (entry, step * run.len / run.entries.len())));
        }
        weighted.sort_by(|a, b| order.compare(a.0, b.0));
        let total: usize = weighted.iter().map(|(_, weight)| weight).sum();
        let step = (total / SAMPLES_OF_A_MACHINE).max(1);
        let (mut by_steps, mut position) =
            (BTreeMap::<usize, Vec<&Entry>>::new(), random.usize(..step));
        for ties in weighted.chunk_by(|a, b| order.compare(a.0, b.0).is_eq()) {
            position += ties.iter().map(|(_, weight)| weight).sum::<usize>();
            if position >= step {
                by_steps.entry(position / step).or_default().push(ties[0].0);
                position %= step;
            }
        }
        let sample = |(steps, entries): (usize, Vec<&Entry>)| {
            Ok((Self::of(order, entries.into_iter())?, steps * step))
        };
        by_steps.into_iter().map(sample).collect()
    }

    /// For each of the partitions that these keys end: just the keys beside it, and its number among
    /// the partitions that those end.
    pub fn bounds_of_each_partition(
        &self,
        order: &SortOrder,
        pool: &Arc<MemoryPool>,
    ) -> Result<Vec<(Self, usize)>> {
        let lasts = self.load(order, pool)?;
        let bounds = |partition: usize| {
            let beside = &lasts.entries[partition.saturating_sub(1)..self.count.min(partition + 1)];
            Ok((Self::of(order, beside.iter())?, partition.min(1)))
        };
        (0..=self.count).map(bounds).collect()
    }

    /// The last key of all but the last of about `partitions` equal partitions.
    pub fn bounds(
        order: &SortOrder,
        samples: &[&(Self, usize)],
        partitions: usize,
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        let loaded = samples.iter().map(|(rows, weight)| Ok((rows.load(order, pool)?, *weight)));
        let loaded = loaded.collect::<Result<Vec<_>>>()?;
        let weighted =
            loaded.iter().flat_map(|(run, w)| run.entries.iter().map(move |it| (it, *w)));
        let mut weighted = Vec::from_iter(weighted);
        weighted.sort_by(|a, b| order.compare(a.0, b.0));
        let total: usize = weighted.iter().map(|(_, weight)| weight).sum();
        let (mut chosen, mut before, mut previous) = (Vec::new(), 0, None);
        for ties in weighted.chunk_by(|a, b| order.compare(a.0, b.0).is_eq()) {
            // A key goes to the partition that the middle of its rows falls in.
            let weight: usize = ties.iter().map(|(_, weight)| weight).sum();
            let partition = (before + weight / 2) * partitions / total;
            let ended = previous.filter(|(_, earlier)| *earlier != partition);
            chosen.extend(ended.map(|(last, _)| last));
            (previous, before) = (Some((ties[0].0, partition)), before + weight);
        }
        Self::of(order, chosen.into_iter())
    }

    pub fn len(&self) -> usize {
        self.count
    }
}
