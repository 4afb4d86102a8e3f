//! A window over one partition whose rows or results do not fit in memory.
//!
//! Both edges of a frame only move forward, so each call follows them with cursors of its own.

use firesteel_functions::{Accumulator, WindowFunction};
use firesteel_plan::stages::Slot;
use firesteel_plan::{FrameEdge, WindowCall};
use firesteel_types::{BATCH_ROWS, Batch, Column, ColumnBuilder, Datum, Result, Value};

use super::frames::{Position, Rows, limit_of, reaches_edge};
use super::stored_partition::{Cursor, StoredPartition};
use super::{Emit, WindowPass, stored_fold};
use crate::state::compare_by_key;

/// Gives the result of a call for each row in turn; `None` if it is that of the row before.
type RowFunction<'a> = Box<dyn FnMut(&Position) -> Result<Option<Value>> + 'a>;
/// Gives for each row in turn the first row of its frame, or the one after the last.
type EdgeFunction<'a> = Box<dyn FnMut(&Position) -> Result<u32> + 'a>;
/// Gives a result for each of some frames, none of whose edges lies before that of the one before.
pub(super) type FrameFunction<'a> = Box<dyn FnMut(&Rows) -> Result<Value> + 'a>;

impl WindowPass<'_> {
    /// Tells whether `emit` needs more.
    pub(super) fn run_row_by_row(&self, stored: &StoredPartition, emit: Emit<'_>) -> Result<bool> {
        let calls = self.window.calls.iter().zip(self.results);
        let calls = calls.map(|(call, slot)| {
            let function = self.row_function(call, slot, stored)?;
            Ok(Results { call, slot, function, values: Vec::new(), picks: Vec::new() })
        });
        let mut calls = calls.collect::<Result<Vec<_>>>()?;
        let mut flags = stored.cursor_of_flags();
        let mut at = Position { row: 0, partition: stored.rows(), peers: 0..0, group: 0 };
        for block in stored.batches() {
            let (rows, batch) = block?;
            let (mut emitted, mut bytes) = (0, 0);
            for (done, row) in (1..).zip(rows) {
                move_to(&mut at, row, &mut flags)?;
                for results in &mut calls {
                    bytes += results.add(&at)?;
                }
                let is_full = done - emitted == BATCH_ROWS || bytes > self.room_for_results() / 4;
                if is_full || done == batch.rows {
                    self.stop.check()?;
                    let Batch { mut columns, rows } = batch.slice(emitted, done - emitted);
                    for results in &mut calls {
                        columns.push(results.take()?);
                    }
                    if !emit(Batch { columns, rows })? {
                        return Ok(false);
                    }
                    (emitted, bytes) = (done, 0);
                }
            }
        }
        Ok(true)
    }

    fn row_function<'a>(
        &'a self,
        call: &'a WindowCall<usize>,
        slot: &'a Slot,
        stored: &'a StoredPartition,
    ) -> Result<RowFunction<'a>> {
        fn of_position<'a, T: Into<Datum<'static>>>(
            value: impl Fn(&Position) -> T + 'a,
        ) -> RowFunction<'a> {
            Box::new(move |at| Ok(Some(Value::new(value(at)))))
        }
        let nth = |index, skips_nulls| -> FrameFunction<'a> {
            let mut counted = CountedRows::new(call, skips_nulls, stored);
            let mut values = stored.cursor(call.args[0]);
            Box::new(move |frame| match counted.nth(frame.clone(), index)? {
                Some(row) => Ok(values.get(row)?.to_value()),
                None => Ok(Value::Null),
            })
        };
        let mut of_frame = match &call.function {
            WindowFunction::RowNumber => return Ok(of_position(Position::row_number)),
            WindowFunction::Rank => return Ok(of_position(Position::rank)),
            WindowFunction::DenseRank => return Ok(of_position(Position::dense_rank)),
            WindowFunction::PercentRank => return Ok(of_position(Position::percent_rank)),
            WindowFunction::CumeDist => return Ok(of_position(Position::cume_dist)),
            WindowFunction::Ntile(buckets) => return Ok(of_position(|at| at.ntile(*buckets))),
            &WindowFunction::Shift { offset, skips_nulls } => {
                return Ok(shift(call, offset, skips_nulls, stored));
            }
            &WindowFunction::Nth { index, skips_nulls } => nth(index, skips_nulls),
            WindowFunction::Accumulate(Accumulator::AnyValue) => nth(0, true),
            WindowFunction::Accumulate(accumulator) => {
                stored_fold::accumulate(self, accumulator, call, slot, stored)?
            }
        };
        let mut start = self.edge(&call.frame[0], false, stored);
        let mut end = self.edge(&call.frame[1], true, stored);
        let mut previous = None;
        Ok(Box::new(move |at| {
            let first = start(at)?;
            let frame = first..end(at)?.max(first);
            let is_new = previous.replace(frame.clone()).is_none_or(|previous| previous != frame);
            is_new.then(|| of_frame(&frame)).transpose()
        }))
    }

    fn edge<'a>(
        &'a self,
        edge: &'a FrameEdge<usize>,
        is_end: bool,
        stored: &'a StoredPartition,
    ) -> EdgeFunction<'a> {
        let limits = match edge {
            FrameEdge::Key(limits) => *limits,
            FrameEdge::KeyPlus(_) => self.window.order_by[0].value,
            _ => return Box::new(move |at| Ok(at.edge(edge, is_end).unwrap_or_default())),
        };
        let key = &self.window.order_by[0];
        let data_type = &self.layout.fields[key.value].slot.data_type;
        let (mut limits, mut keys, mut row) = (stored.cursor(limits), stored.cursor(key.value), 0);
        Box::new(move |at| {
            let limit = limit_of(edge, limits.get(at.row)?);
            while row < at.partition.end
                && !reaches_edge(compare_by_key(key, keys.get(row)?, limit, data_type), is_end)
            {
                row += 1;
            }
            Ok(row)
        })
    }
}

/// Moves `at` on to the next `row`.
fn move_to(at: &mut Position, row: u32, starts_tie: &mut Cursor<'_>) -> Result<()> {
    at.row = row;
    if row == at.peers.end {
        let mut end = row + 1;
        while end < at.partition.end && !starts_tie.get(end)?.as_bool() {
            end += 1;
        }
        (at.peers, at.group) = (row..end, at.group + u32::from(row > 0));
    }
    Ok(())
}

fn shift<'a>(
    call: &WindowCall<usize>,
    offset: i64,
    skips_nulls: bool,
    stored: &'a StoredPartition,
) -> RowFunction<'a> {
    let mut counted = CountedRows::new(call, skips_nulls, stored);
    let mut values = stored.cursor(call.args[0]);
    let mut defaults = call.args.get(1).map(|default| stored.cursor(*default));
    Box::new(move |at| {
        let source = match offset {
            0 => Some(at.row),
            ..0 => counted.nth(0..at.row, offset)?,
            _ => counted.nth(at.row + 1..at.partition.end, offset - 1)?,
        };
        Ok(Some(match (source, &mut defaults) {
            (Some(row), _) => values.get(row)?.to_value(),
            (None, Some(defaults)) => defaults.get(at.row)?.to_value(),
            (None, None) => Value::Null,
        }))
    })
}

/// The results of one call that have not been emitted.
struct Results<'a> {
    call: &'a WindowCall<usize>,
    slot: &'a Slot,
    function: RowFunction<'a>,
    /// Rows with the same frame share one.
    values: Vec<Value>,
    picks: Vec<u32>,
}

impl Results<'_> {
    /// Gives the bytes that the result adds.
    fn add(&mut self, at: &Position) -> Result<usize> {
        let value = (self.function)(at).map_err(|error| error.at(self.call.span))?;
        let bytes = value.as_ref().map_or(0, |value| value.datum().as_bytes().len());
        if value.is_some() && self.picks.is_empty() {
            self.values.clear();
        }
        self.values.extend(value);
        self.picks.push(self.values.len() as u32 - 1);
        Ok(bytes)
    }

    /// Keeps the last value, which the next row may have too.
    fn take(&mut self) -> Result<Column> {
        let column =
            ColumnBuilder::collect(self.slot.repr(), self.values.iter().map(Value::datum))?;
        self.values.drain(..self.values.len() - 1);
        Ok(column.take(&std::mem::take(&mut self.picks)))
    }
}

/// Finds rows among those that a function does not skip.
struct CountedRows<'a> {
    /// For the start of a frame, its end, and the row that is found; `None` if all rows count.
    counters: Option<[Counter<'a>; 3]>,
}

impl<'a> CountedRows<'a> {
    fn new(call: &WindowCall<usize>, skips_nulls: bool, stored: &'a StoredPartition) -> Self {
        let counter = |()| Counter {
            filter: call.filter.map(|filter| stored.cursor(filter)),
            values: skips_nulls.then(|| stored.cursor(call.args[0])),
            row: 0,
            before: 0,
        };
        Self { counters: (skips_nulls || call.filter.is_some()).then(|| [(); 3].map(counter)) }
    }

    /// One of those `within`, whose edges never move back. A negative `index` counts from the end.
    fn nth(&mut self, within: Rows, index: i64) -> Result<Option<u32>> {
        let (first, end) = match &mut self.counters {
            Some([of_start, of_end, _]) => {
                (of_start.count_to(within.start)?, of_end.count_to(within.end)?)
            }
            None => (within.start.into(), within.end.into()),
        };
        let found = index + if index < 0 { end } else { first };
        match &mut self.counters {
            _ if !(first..end).contains(&found) => Ok(None),
            Some([.., of_found]) => of_found.find(found).map(Some),
            None => Ok(Some(found as u32)),
        }
    }
}

/// Moves forward, and knows how many rows that count come `before` its own.
struct Counter<'a> {
    filter: Option<Cursor<'a>>,
    /// If NULLs are skipped.
    values: Option<Cursor<'a>>,
    row: u32,
    before: i64,
}

impl Counter<'_> {
    fn own_row_counts(&mut self) -> Result<bool> {
        let passes = self.filter.as_mut().map(|filter| filter.get(self.row)).transpose()?;
        let value = self.values.as_mut().map(|values| values.get(self.row)).transpose()?;
        Ok(passes.is_none_or(|it| it.as_bool()) && value.is_none_or(|it| !it.is_null()))
    }

    fn count_to(&mut self, row: u32) -> Result<i64> {
        while self.row < row {
            self.before += i64::from(self.own_row_counts()?);
            self.row += 1;
        }
        Ok(self.before)
    }

    /// The row that counts and has so many such rows `before` it. There must be one.
    fn find(&mut self, before: i64) -> Result<u32> {
        while self.before < before || !self.own_row_counts()? {
            self.count_to(self.row + 1)?;
        }
        Ok(self.row)
    }
}
