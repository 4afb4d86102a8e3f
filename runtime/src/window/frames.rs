//! Finds the partitions, the peers and the frames among sorted rows.

use std::cmp::Ordering;
use std::ops::Range;

use firesteel_functions::WindowFunction;
use firesteel_plan::logical::SortKey;
use firesteel_plan::{FrameEdge, Window, WindowCall};
use firesteel_types::{Batch, Column, DataType, Datum, Value, compare_datums, match_ints};

use crate::selection::positions;
use crate::state::{RowLayout, compare_by_key};

pub(super) type Rows = Range<u32>;

pub(super) struct Partitions<'a> {
    pub columns: &'a [Column],
    pub rows: usize,
    layout: &'a RowLayout,
    order_by: &'a [SortKey<usize>],
    /// Where each partition starts, and where the last ends.
    bounds: Vec<u32>,
    /// The same for the groups of rows that tie, if any call asks for them.
    peer_bounds: Vec<u32>,
}

/// Where a row stands.
pub(super) struct Position {
    pub row: u32,
    pub partition: Rows,
    pub peers: Rows,
    /// The number of groups of peers before it in its partition.
    pub group: u32,
}

impl Position {
    /// The row at `offset`, or the nearer end of the partition.
    pub fn moved(&self, offset: i64) -> u32 {
        (i64::from(self.row) + offset)
            .max(self.partition.start.into())
            .min(self.partition.end.into()) as u32
    }

    pub fn row_number(&self) -> i32 {
        (self.row - self.partition.start) as i32 + 1
    }

    pub fn rank(&self) -> i32 {
        (self.peers.start - self.partition.start) as i32 + 1
    }

    pub fn dense_rank(&self) -> i32 {
        self.group as i32 + 1
    }

    pub fn percent_rank(&self) -> f64 {
        f64::from(self.rank() - 1) / (self.partition.len() - 1).max(1) as f64
    }

    pub fn cume_dist(&self) -> f64 {
        f64::from(self.peers.end - self.partition.start) / self.partition.len() as f64
    }

    pub fn ntile(&self, buckets: u32) -> i32 {
        let (before, rows) = (self.row - self.partition.start, self.partition.len() as u32);
        let (size, larger) = (rows / buckets, rows % buckets);
        let from_zero = match before.checked_sub(larger * (size + 1)) {
            Some(rest) => larger + rest / size,
            None => before / (size + 1),
        };
        from_zero as i32 + 1
    }

    /// The first row of a frame, or the one after its last, unless the sort key's values decide it.
    pub fn edge(&self, edge: &FrameEdge<usize>, is_end: bool) -> Option<u32> {
        let of = |rows: &Rows| if is_end { rows.end } else { rows.start };
        match edge {
            FrameEdge::Unbounded => Some(of(&self.partition)),
            FrameEdge::Peers => Some(of(&self.peers)),
            FrameEdge::Rows(offset) => Some(self.moved(offset + i64::from(is_end))),
            FrameEdge::Key(_) | FrameEdge::KeyPlus(_) => None,
        }
    }
}

/// The limit of a frame's edge that the sort key decides, given the column that the edge reads.
pub(super) fn limit_of<'a>(edge: &FrameEdge<usize>, value: Datum<'a>) -> Datum<'a> {
    match (edge, value) {
        (FrameEdge::KeyPlus(distance), Datum::Int(key)) => {
            Datum::Int(key.saturating_add(*distance))
        }
        _ => value,
    }
}

/// Whether a row is at such an edge or after it, given how its key compares with the limit.
pub(super) fn reaches_edge(order: Ordering, is_end: bool) -> bool {
    order.is_gt() || order.is_eq() && !is_end
}

impl<'a> Partitions<'a> {
    pub fn new(
        window: &'a Window<usize>,
        columns: &'a [Column],
        layout: &'a RowLayout,
        rows: usize,
    ) -> Self {
        let mut is_bound = vec![false; rows + 1];
        (is_bound[0], is_bound[rows]) = (true, true);
        let mut split_by = |keys: &mut dyn Iterator<Item = usize>| -> Vec<u32> {
            for key in keys.filter(|_| rows > 0) {
                mark_changes(
                    &columns[key],
                    &layout.fields[key].slot.data_type,
                    &mut is_bound[1..rows],
                );
            }
            positions(rows + 1, |row| is_bound[row])
        };
        let bounds = split_by(&mut window.partition_by.iter().copied());
        let peer_bounds = split_by(&mut keys_of_peers(window));
        Self { columns, rows, layout, order_by: &window.order_by, bounds, peer_bounds }
    }

    /// Where two partitions meet, if there are several.
    pub fn bound_near_middle(&self) -> Option<usize> {
        let inner =
            self.bounds.iter().map(|it| *it as usize).filter(|it| (1..self.rows).contains(it));
        inner.min_by_key(|bound| bound.abs_diff(self.rows / 2))
    }

    /// A value for each row, in order.
    pub fn map<T>(&self, mut value: impl FnMut(&Position) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.rows);
        let mut groups = self.peer_bounds.windows(2).map(|pair| pair[0]..pair[1]).peekable();
        for pair in self.bounds.windows(2) {
            let own = std::iter::from_fn(|| groups.next_if(|peers| peers.start < pair[1]));
            for (peers, group) in own.zip(0..) {
                let mut position = Position { row: 0, partition: pair[0]..pair[1], peers, group };
                for row in position.peers.clone() {
                    position.row = row;
                    values.push(value(&position));
                }
            }
        }
        values
    }

    /// The frame of each row.
    pub fn frames(&self, [start, end]: &[FrameEdge<usize>; 2]) -> Vec<Rows> {
        let offset = |edge: &FrameEdge<usize>, unbounded| match edge {
            FrameEdge::Unbounded => Some(unbounded),
            FrameEdge::Rows(offset) => Some(*offset),
            _ => None,
        };
        if let (Some(back), Some(ahead)) =
            (offset(start, i32::MIN.into()), offset(end, i32::MAX.into()))
        {
            return self.map(|at| {
                let first = at.moved(back);
                first..at.moved(ahead + 1).max(first)
            });
        }
        let (mut first, mut last) = (0, 0);
        self.map(|at| {
            first = self.edge(start, false, at, first);
            last = self.edge(end, true, at, last);
            first..last.max(first)
        })
    }

    /// The first row of a frame, or the one after its last. Neither lies before the `previous`.
    fn edge(&self, edge: &FrameEdge<usize>, is_end: bool, at: &Position, previous: u32) -> u32 {
        if let Some(row) = at.edge(edge, is_end) {
            return row;
        }
        let (Range { start, end }, key) = (at.partition.clone(), &self.order_by[0]);
        let (keys, data_type) =
            (&self.columns[key.value], &self.layout.fields[key.value].slot.data_type);
        let limits = if let FrameEdge::Key(limits) = edge { &self.columns[*limits] } else { keys };
        let limit = limit_of(edge, limits.get(at.row as usize));
        let order = |row: &u32| compare_by_key(key, keys.get(*row as usize), limit, data_type);
        (previous.max(start)..end).find(|row| reaches_edge(order(row), is_end)).unwrap_or(end)
    }
}

/// The sort keys, if any call has to know which rows tie in them.
pub(super) fn keys_of_peers(window: &Window<usize>) -> impl Iterator<Item = usize> {
    let are_needed = window.calls.iter().any(tells_peers_apart);
    window.order_by.iter().filter(move |_| are_needed).map(|key| key.value)
}

/// Finds where some keys change, in rows that come a batch at a time.
pub(super) struct KeyChanges {
    /// The position of each key, and its value in the last row.
    keys: Vec<(usize, Option<Value>)>,
}

impl KeyChanges {
    pub fn new(keys: impl Iterator<Item = usize>) -> Self {
        Self { keys: keys.map(|key| (key, None)).collect() }
    }

    /// For each row of `batch`, which has some, whether it differs from a row before it.
    pub fn find(&mut self, batch: &Batch, layout: &RowLayout) -> Vec<bool> {
        let mut changes = vec![false; batch.rows];
        for (key, last) in &mut self.keys {
            let (column, data_type) = (&batch.columns[*key], &layout.fields[*key].slot.data_type);
            mark_changes(column, data_type, &mut changes[1..]);
            if let Some(before) = last.replace(column.get(batch.rows - 1).to_value()) {
                changes[0] |= compare_datums(before.datum(), column.get(0), data_type).is_ne();
            }
        }
        changes
    }
}

fn tells_peers_apart(call: &WindowCall<usize>) -> bool {
    match call.function {
        WindowFunction::RowNumber | WindowFunction::Ntile(_) | WindowFunction::Shift { .. } => {
            false
        }
        WindowFunction::Nth { .. } | WindowFunction::Accumulate(_) => {
            call.frame.contains(&FrameEdge::Peers)
        }
        _ => true,
    }
}

/// Sets `changes[i]` if the rows `i` and `i + 1` differ.
pub(crate) fn mark_changes(column: &Column, data_type: &DataType, changes: &mut [bool]) {
    let mut mark = |differences: &mut dyn FnMut(&mut [bool])| {
        let Some(valid) = &column.valid else { return differences(changes) };
        let mut differ = vec![false; changes.len()];
        differences(&mut differ);
        for ((changes, differs), pair) in changes.iter_mut().zip(differ).zip(valid.windows(2)) {
            *changes |= (pair[0] != pair[1]) | (differs & (pair[0] != 0));
        }
    };
    match_ints!(&column.values, ints => return mark(&mut |changes| {
        let pairs = ints.iter().zip(&ints[1..]);
        changes.iter_mut().zip(pairs).for_each(|(changes, (a, b))| *changes |= a != b);
    }), _ => {});
    if let Some(strings) = column.values.strings().filter(|_| !data_type.is_nested()) {
        return mark(&mut |changes| {
            for (row, changes) in changes.iter_mut().enumerate() {
                *changes |= match (strings.short(row), strings.short(row + 1)) {
                    (None, None) => strings.get(row) != strings.get(row + 1),
                    (a, b) => a != b,
                };
            }
        });
    }
    for (row, changes) in changes.iter_mut().enumerate() {
        *changes =
            *changes || compare_datums(column.get(row), column.get(row + 1), data_type).is_ne();
    }
}
