//! The order of rows. Rows that tie keep the order in which they came.

use std::cmp::Ordering;
use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_types::{Column, DataType, Datum, Repr, Result, compare_datums};

use super::row::Row;
use super::{RowBlock, RowLayout, RowWriter, transpose};

#[derive(Debug)]
pub(crate) struct SortOrder {
    pub(super) layout: Arc<RowLayout>,
    keys: Vec<SortKey<usize>>,
    /// Whether rows with equal prefixes are equal.
    prefix_decides: bool,
}

/// A row with the first 128 bits of its keys, encoded so that they compare as a number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    prefix: [u64; 2],
    pub row: Row,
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

    pub(super) fn entry(&self, row: Row) -> Entry {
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
    pub(super) fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        let wide = |entry: &Entry| u128::from(entry.prefix[0]) << 64 | u128::from(entry.prefix[1]);
        match wide(a).cmp(&wide(b)) {
            Ordering::Equal if !self.prefix_decides => self.compare_rows(a.row, b.row),
            order => order,
        }
    }

    fn compare_rows(&self, a: Row, b: Row) -> Ordering {
        let compare_key = |key: &SortKey<usize>| {
            let field = &self.layout.fields[key.value];
            compare_by_key(key, a.get(field), b.get(field), &field.slot.data_type)
        };
        self.keys.iter().map(compare_key).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The first `limit` rows in order.
    pub(super) fn sorted(&self, rows: impl Iterator<Item = Row>, limit: usize) -> Vec<Entry> {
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

    /// Each field of all the rows, in order.
    pub fn sorted_columns(&self, rows: &RowBlock) -> Result<Vec<Column>> {
        let entries = self.sorted(rows.rows(), usize::MAX);
        let rows = entries.iter().map(|entry| entry.row);
        self.layout.fields.iter().map(|field| transpose::gather(field, rows.clone())).collect()
    }

    /// Frees all but the first `limit` rows, for a top-N. Resident strings are copied only if the
    /// writer `has_copies` of them.
    pub fn keep_first(&self, writer: &mut RowWriter, limit: usize, has_copies: bool) -> Result<()> {
        let first = self.sorted(writer.rows(), limit);
        let mut kept =
            RowWriter::of_rows(&self.layout, first.iter().map(|entry| entry.row), writer.pool())?;
        kept.adopt_strings(|field| has_copies || !field.slot.facts.resident)?;
        *writer = kept;
        Ok(())
    }
}

/// The order of two values of a sort key.
pub(crate) fn compare_by_key(
    key: &SortKey<usize>,
    a: Datum<'_>,
    b: Datum<'_>,
    data_type: &DataType,
) -> Ordering {
    let reversed = if a.is_null() || b.is_null() { !key.nulls_first } else { key.descending };
    let order = compare_datums(a, b, data_type);
    if reversed { order.reverse() } else { order }
}

/// Bits that compare as Spark's floats do.
fn ordered_bits(float: f64) -> u64 {
    let bits = if float.is_nan() { f64::NAN.abs() } else { float + 0.0 }.to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}
