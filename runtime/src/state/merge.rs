//! The sorting and merging of a sort-merge join.
//!
//! Each side's rows have the keys in their first fields. The merge writes a number for the key into
//! the last, so that pairing the rows is a probe that reads the table from front to back.

use std::cmp::Ordering;
use std::sync::Arc;

use firesteel_plan::logical::SortKey;
use firesteel_plan::stages::JoinKey;
use firesteel_types::{Datum, Result, compare_datums};

use super::row::Row;
use super::{RowBlock, RowField, RowLayout, RowWriter, SortOrder, SortedRun};
use crate::{MemoryPool, Reservation};

const NO_MATCH: i32 = -1;

/// The distinct keys of the build side, in order. A key's number is its position.
pub(crate) struct MergeKeys {
    keys: Vec<JoinKey>,
    layout: Arc<RowLayout>,
    firsts: Vec<Row>,
    /// What `firsts` points into.
    rows: RowBlock,
    _reservation: Reservation,
}

impl MergeKeys {
    /// Sorts and numbers the build side.
    pub fn new(build: RowBlock, keys: &[JoinKey], pool: &Arc<MemoryPool>) -> Result<Self> {
        let _reservation = pool.reserve(size_of::<Row>() * build.len())?;
        let (layout, mut firsts) = (Arc::clone(build.layout()), Vec::<Row>::new());
        for row in sorted(&build, keys, pool)? {
            if firsts
                .last()
                .is_none_or(|last| compare(keys, (*last, &layout), (row, &layout)).is_ne())
            {
                firsts.push(row);
            }
            row.set(number_field(&layout), Datum::Int(firsts.len() as i128 - 1));
        }
        Ok(Self { keys: keys.to_vec(), layout, firsts, rows: build, _reservation })
    }

    pub fn rows(&self) -> &RowBlock {
        &self.rows
    }

    /// The `probing` rows in order, each with the number of its key. Their strings stay where they are.
    pub fn merge(&self, probing: &RowBlock, pool: &Arc<MemoryPool>) -> Result<RowBlock> {
        let layout = Arc::clone(probing.layout());
        let (rows, mut number) = (sorted(probing, &self.keys, pool)?, 0);
        for row in &rows {
            let order_of =
                |first: &Row| compare(&self.keys, (*first, &self.layout), (*row, &layout));
            let mut order = self.firsts.get(number).map(order_of);
            while order == Some(Ordering::Less) {
                number += 1;
                order = self.firsts.get(number).map(order_of);
            }
            let can_match = |key: &JoinKey| key.null_safe || !row.is_null(&layout.fields[key.slot]);
            let matches = order == Some(Ordering::Equal) && self.keys.iter().all(can_match);
            let number = if matches { number as i32 } else { NO_MATCH };
            row.set(number_field(&layout), Datum::Int(number.into()));
        }
        Ok(RowWriter::of_rows(&layout, rows.into_iter(), pool)?.seal())
    }
}

fn number_field(layout: &RowLayout) -> &RowField {
    &layout.fields[layout.fields.len() - 1]
}

fn sorted(rows: &RowBlock, keys: &[JoinKey], pool: &Arc<MemoryPool>) -> Result<Vec<Row>> {
    let _scratch = pool.reserve(SortedRun::BYTES_FOR_EACH_ROW * rows.len())?;
    let ascending =
        |key: &JoinKey| SortKey { value: key.slot, descending: false, nulls_first: true };
    let order = SortOrder::new(rows.layout(), &keys.iter().map(ascending).collect::<Vec<_>>());
    Ok(order.sorted(rows.all_slices(), usize::MAX).into_iter().map(|entry| entry.row).collect())
}

/// The two sides may hold the same key in different widths.
fn compare(keys: &[JoinKey], a: (Row, &RowLayout), b: (Row, &RowLayout)) -> Ordering {
    let mut orders = keys.iter().map(|key| {
        let [of_a, of_b] = [a.1, b.1].map(|layout| &layout.fields[key.slot]);
        compare_datums(a.0.get(of_a), b.0.get(of_b), &of_a.slot.data_type)
    });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
