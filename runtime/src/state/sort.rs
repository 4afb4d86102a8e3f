//! Sorted runs, and the range shuffle that merges them.
//!
//! Each writing task sorts its own rows. The runs are then cut at common bounds, and each reading
//! task merges one piece of every run. Rows that tie keep the order of their tasks and their input.

use std::cmp::Ordering;
use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_types::{Datum, Repr, Result, compare_datums};

use super::row::Row;
use super::{RowBlock, RowLayout, RowWriter};
use crate::memory::{MemoryPool, Reservation};

const SAMPLES_FOR_EACH_PARTITION: usize = 64;

#[derive(Debug)]
pub(crate) struct SortOrder {
    layout: Arc<RowLayout>,
    keys: Vec<SortKey<usize>>,
    /// Whether rows with equal prefixes are equal.
    prefix_decides: bool,
}

/// A row with the first 128 bits of its keys, encoded so that they compare as a number.
#[derive(Clone, Copy, Debug)]
struct Entry {
    prefix: [u64; 2],
    row: Row,
}

impl SortOrder {
    pub fn new(layout: &Arc<RowLayout>, keys: &[SortKey<usize>]) -> Self {
        let bits = keys.iter().map(|key| &layout.fields[key.value]).map(|field| match field.repr {
            Repr::Bytes => 129,
            repr => u32::from(field.valid_offset.is_some()) + Self::bits_of(repr),
        });
        Self {
            layout: Arc::clone(layout),
            keys: keys.to_vec(),
            prefix_decides: bits.sum::<u32>() <= 128,
        }
    }

    fn bits_of(repr: Repr) -> u32 {
        if repr == Repr::F32 { 64 } else { 8 * repr.width() as u32 }
    }

    fn entry(&self, row: Row) -> Entry {
        let (mut prefix, mut used) = (0_u128, 0);
        let mut append = |top_aligned: u128, bits: u32| {
            prefix |= (top_aligned & u128::MAX << (128 - bits)).checked_shr(used).unwrap_or(0);
            used += bits;
        };
        for key in &self.keys {
            let field = &self.layout.fields[key.value];
            let (value, bits) = (row.get(field), Self::bits_of(field.repr));
            if field.valid_offset.is_some() {
                append(u128::from(value.is_null() != key.nulls_first) << 127, 1);
            }
            let ascending = match value {
                Datum::Int(int) => (int as u128) << (128 - bits) ^ 1 << 127,
                Datum::Float(float) => u128::from(ordered_bits(float)) << 64,
                Datum::Bytes(bytes) if !field.slot.data_type.is_nested() => {
                    let (mut first, length) = ([0; 16], bytes.len().min(16));
                    first[..length].copy_from_slice(&bytes[..length]);
                    u128::from_be_bytes(first)
                }
                _ => 0,
            };
            append(if key.descending { !ascending } else { ascending }, bits);
        }
        Entry { prefix: [(prefix >> 64) as u64, prefix as u64], row }
    }

    #[inline]
    fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let wide = |entry: &Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
        match wide(a).cmp(&wide(b)) {
            Ordering::Equal if !self.prefix_decides => self.compare_rows(a.row, b.row),
            order => order,
        }
    }

    fn compare_rows(&self, a: Row, b: Row) -> Ordering {
        let compare_key = |key: &SortKey<usize>| {
            let field = &self.layout.fields[key.value];
            let (a, b) = (a.get(field), b.get(field));
            let reversed =
                if a.is_null() || b.is_null() { !key.nulls_first } else { key.descending };
            let order = compare_datums(a, b, &field.slot.data_type);
            if reversed { order.reverse() } else { order }
        };
        self.keys.iter().map(compare_key).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The first `limit` rows in order.
    fn sorted(&self, rows: impl Iterator<Item = Row>, limit: usize) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        let mut last_kept: Option<Entry> = None;
        let sort_and_cut = |entries: &mut Vec<Entry>| {
            entries.sort_by(|a, b| self.compare(a, b));
            entries.truncate(limit);
        };
        for entry in rows.map(|row| self.entry(row)) {
            if last_kept.is_none_or(|last| self.compare(&entry, &last).is_lt()) {
                entries.push(entry);
            }
            if entries.len() > limit.saturating_mul(2).saturating_add(16) {
                sort_and_cut(&mut entries);
                last_kept = entries.last().copied();
            }
        }
        sort_and_cut(&mut entries);
        entries
    }

    /// A writer with copies of these rows, whose strings stay where they are.
    fn copy(&self, entries: &[Entry], pool: &Arc<MemoryPool>) -> Result<RowWriter> {
        let mut writer = RowWriter::new(&self.layout, 1, pool);
        for entry in entries {
            writer.new_row(0)?.copy_from(entry.row, self.layout.width);
        }
        Ok(writer)
    }

    /// Frees all but the first `limit` rows, for a top-N.
    pub fn keep_first(&self, writer: &mut RowWriter, limit: usize) -> Result<()> {
        let mut kept = self.copy(&self.sorted(writer.rows(), limit), writer.pool())?;
        for row in kept.rows().collect::<Vec<_>>() {
            for field in self.layout.string_fields() {
                row.point_to(field.offset, kept.heap.keep(row.bytes(field.offset))?);
            }
        }
        *writer = kept;
        Ok(())
    }

    pub fn sort(&self, writer: RowWriter, limit: usize) -> Result<SortedRun> {
        let reservation = writer.pool().reserve(size_of::<Entry>() * writer.len().min(limit))?;
        let entries = self.sorted(writer.rows(), limit);
        Ok(SortedRun { rows: writer.seal(), entries, _reservation: reservation })
    }

    /// For each of `partitions` and then the end, where it starts in each run.
    pub fn cut(&self, runs: &[&SortedRun], partitions: usize) -> Vec<Vec<usize>> {
        let rows: usize = runs.iter().map(|run| run.entries.len()).sum();
        let step = (rows / (partitions * SAMPLES_FOR_EACH_PARTITION)).max(1);
        let sampled =
            runs.iter().filter(|_| partitions > 1).flat_map(|run| run.entries.iter().step_by(step));
        let mut sample: Vec<&Entry> = sampled.collect();
        sample.sort_by(|a, b| self.compare(a, b));
        let start_of = |partition: usize, run: &SortedRun| match sample
            .get(partition * sample.len() / partitions)
        {
            _ if partition == 0 => 0,
            Some(bound) => run.entries.partition_point(|entry| self.compare(entry, bound).is_lt()),
            None => run.entries.len(),
        };
        (0..=partitions)
            .map(|partition| runs.iter().map(|run| start_of(partition, run)).collect())
            .collect()
    }

    /// The first `limit` rows between two neighbouring cuts, in order. They point to the runs'
    /// strings, so `read` gets them only while the runs are borrowed.
    pub fn merge<T>(
        &self,
        runs: &[&SortedRun],
        [starts, ends]: [&[usize]; 2],
        limit: usize,
        pool: &Arc<MemoryPool>,
        read: impl FnOnce(&RowBlock) -> Result<T>,
    ) -> Result<T> {
        let pieces = runs.iter().enumerate().map(|(at, run)| &run.entries[starts[at]..ends[at]]);
        let mut entries = pieces.collect::<Vec<_>>().concat();
        // The standard library's sort finds the runs and merges them.
        entries.sort_by(|a, b| self.compare(a, b));
        entries.truncate(limit);
        read(&self.copy(&entries, pool)?.seal())
    }
}

/// Bits that compare as Spark's floats do.
fn ordered_bits(float: f64) -> u64 {
    let bits = if float.is_nan() { f64::NAN.abs() } else { float + 0.0 }.to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

#[derive(Debug)]
pub(crate) struct SortedRun {
    pub rows: RowBlock,
    entries: Vec<Entry>,
    _reservation: Reservation,
}

impl SortedRun {
    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
