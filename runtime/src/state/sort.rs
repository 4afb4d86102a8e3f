//! The order of rows. Rows that tie keep the order in which they came.

use std::cmp::Ordering;
use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_types::{DataType, Datum, Result, Value, compare_datums};

use super::row::Row;
use super::sort_prefix::{Entry, PrefixFormat, sort_by_prefix};
use super::{RowField, RowLayout, RowSlice, RowWriter, transpose};
use crate::column_sort::sorted_positions;

/// Up to this many rows with one prefix are compared with each other, and more are sorted as columns.
const FEW_TIES: usize = 16;

#[derive(Debug)]
pub(crate) struct SortOrder {
    pub(super) layout: Arc<RowLayout>,
    pub(super) keys: Vec<SortKey<usize>>,
    format: PrefixFormat,
}

impl SortOrder {
    pub fn new(layout: &Arc<RowLayout>, keys: &[SortKey<usize>]) -> Self {
        Self {
            layout: Arc::clone(layout),
            keys: keys.to_vec(),
            format: PrefixFormat::new(layout, keys),
        }
    }

    pub(super) fn is_key(&self, field: &RowField) -> bool {
        self.keys.iter().any(|key| self.layout.fields[key.value].offset == field.offset)
    }

    pub(super) fn entries(&self, rows: impl Iterator<Item = Row>) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.format.add_entries(rows, &mut entries);
        entries
    }

    #[inline]
    pub(super) fn compare(&self, a: &Entry, b: &Entry) -> Ordering {
        match a.prefix().cmp(&b.prefix()) {
            Ordering::Equal if !self.format.is_complete => self.compare_rows(a.row, b.row),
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
    pub(super) fn sorted<'a>(
        &self,
        slices: impl Iterator<Item = RowSlice<'a>>,
        limit: usize,
    ) -> Vec<Entry> {
        let (mut entries, mut last_kept) = (Vec::new(), None::<Entry>);
        for slice in slices {
            let known = entries.len();
            self.format.add_entries(slice.iter(), &mut entries);
            if let Some(last) = &last_kept {
                entries.extract_if(known.., |entry| self.compare(entry, last).is_ge()).count();
            }
            if entries.len() > limit.saturating_mul(2).saturating_add(16) {
                self.sort(&mut entries, limit);
                last_kept = entries.last().copied();
            }
        }
        self.sort(&mut entries, limit);
        entries
    }

    fn sort(&self, entries: &mut Vec<Entry>, limit: usize) {
        sort_by_prefix(entries);
        if !self.format.is_complete {
            let mut ordered = 0;
            for ties in entries.chunk_by_mut(|a, b| a.prefix() == b.prefix()) {
                if ordered >= limit {
                    break;
                }
                if ties.len() <= FEW_TIES || self.sort_as_columns(ties).is_err() {
                    ties.sort_by(|a, b| self.compare_rows(a.row, b.row));
                }
                ordered += ties.len();
            }
        }
        entries.truncate(limit);
    }

    /// Fails if the strings are too many for a column.
    fn sort_as_columns(&self, entries: &mut [Entry]) -> Result<()> {
        let field = |key: &SortKey<usize>| &self.layout.fields[key.value];
        let rows = entries.iter().map(|entry| entry.row);
        let columns = self.keys.iter().map(|key| transpose::gather(field(key), rows.clone()));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let keys = self.keys.iter().zip(&columns);
        let keys = keys.map(|(key, column)| key.of((column, &field(key).slot.data_type)));
        let positions = sorted_positions(&Vec::from_iter(keys), entries.len());
        let sorted = Vec::from_iter(positions.iter().map(|at| entries[*at as usize]));
        entries.copy_from_slice(&sorted);
        Ok(())
    }

    /// Sorts `entries`, which are sorted runs one after the other.
    pub(super) fn merge(&self, entries: &mut Vec<Entry>) {
        let ties =
            || entries.windows(2).filter(|pair| pair[0].prefix() == pair[1].prefix()).count();
        if !self.format.is_complete && 4 * ties() > entries.len() {
            self.sort(entries, usize::MAX);
        } else {
            // The standard library's sort finds the runs and merges them.
            entries.sort_by(|a, b| self.compare(a, b));
        }
    }

    /// Frees all but the first `limit` rows, for a top-N, and gives the first key of the last.
    /// Resident strings are copied only if the writer `has_copies` of them.
    pub fn keep_first(
        &self,
        writer: &mut RowWriter,
        limit: usize,
        has_copies: bool,
    ) -> Result<Value> {
        let first = self.sorted(writer.all_slices(), limit);
        let key = |last: &Entry| {
            Some(last.row.get(&self.layout.fields[self.keys.first()?.value]).to_value())
        };
        let cutoff = first.last().and_then(key).unwrap_or(Value::Null);
        let mut kept =
            RowWriter::of_rows(&self.layout, first.iter().map(|entry| entry.row), writer.pool())?;
        kept.adopt_strings(|field| has_copies || !field.slot.facts.resident)?;
        *writer = kept;
        Ok(cutoff)
    }
}

/// The order of two values of a sort key.
pub(crate) fn compare_by_key<T>(
    key: &SortKey<T>,
    a: Datum<'_>,
    b: Datum<'_>,
    data_type: &DataType,
) -> Ordering {
    let reversed = if a.is_null() || b.is_null() { !key.nulls_first } else { key.descending };
    let order = compare_datums(a, b, data_type);
    if reversed { order.reverse() } else { order }
}
