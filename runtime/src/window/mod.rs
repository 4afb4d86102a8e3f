//! Window functions, over the sorted columns of whole partitions. Both back ends share them.

mod custom_fold;
mod first_rows;
mod fold;
mod frames;
mod row_by_row;
mod slider;
mod spilled;
mod stored_fold;
mod stored_partition;

use firesteel_functions::{Accumulator, Environment, WindowFunction};
use firesteel_plan::logical::SortKey;
use firesteel_plan::stages::Slot;
use firesteel_plan::{Window, WindowCall};
use firesteel_types::{Batch, Column, ColumnBuilder, Error, Result};

pub(crate) use self::first_rows::first_rows;
use self::frames::{Partitions, Position, Rows};
use self::stored_partition::StoredPartition;
use crate::Stop;
use crate::column_sort::sorted_positions;
use crate::spill_file::SpillSpace;
use crate::state::{RowBlock, RowLayout, SortedRun};

/// For each row: its frame, its place among partitions and peers, and a result in the making.
const SCRATCH_BYTES: usize = 32;

/// However much memory there is, a column of results stays below this.
const LARGEST_RESULTS: u64 = 256 << 20;

/// Takes sorted rows with a column for each call after theirs, and tells whether it needs more.
pub(crate) type Emit<'a> = &'a mut dyn FnMut(Batch) -> Result<bool>;

/// The order in which `window` needs its rows.
pub(crate) fn sort_keys(window: &Window<usize>) -> Vec<SortKey<usize>> {
    let partition_by = window.partition_by.iter().copied().map(SortKey::ascending);
    partition_by.chain(window.order_by.clone()).collect()
}

fn check_row_count(rows: usize) -> Result<()> {
    let message = "A partition of a window has more rows than an \"INT\" can count.";
    i32::try_from(rows).map(drop).map_err(|_| Error::new("COLLECTION_SIZE_LIMIT_EXCEEDED", message))
}

pub(crate) struct WindowPass<'a> {
    pub window: &'a Window<usize>,
    pub results: &'a [Slot],
    pub layout: &'a RowLayout,
    pub environment: &'a Environment,
    pub space: &'a SpillSpace,
    pub stop: &'a Stop,
}

impl WindowPass<'_> {
    pub fn run(&self, rows: RowBlock, emit: Emit<'_>) -> Result<()> {
        let (memory, count) = (&self.space.memory, rows.len());
        check_row_count(count)?;
        let _columns = memory.reserve(rows.byte_size())?;
        let mut columns = rows.columns()?;
        drop(rows);
        let scratch = memory.reserve(count * SortedRun::BYTES_FOR_EACH_ROW)?;
        let keys = sort_keys(self.window).into_iter().map(|key| {
            key.of((&columns[key.value], &self.layout.fields[key.value].slot.data_type))
        });
        let positions = sorted_positions(&Vec::from_iter(keys), count);
        if !positions.is_sorted() {
            columns.iter_mut().for_each(|column| *column = column.take(&positions));
        }
        drop((positions, scratch));
        self.run_sorted(Batch { columns, rows: count }, emit).map(drop)
    }

    /// For whole partitions. Tells whether `emit` needs more.
    fn run_sorted(&self, mut sorted: Batch, emit: Emit<'_>) -> Result<bool> {
        let (memory, count) = (&self.space.memory, sorted.rows);
        let scratch = memory.reserve(count * SCRATCH_BYTES)?;
        let partitions = Partitions::new(self.window, &sorted.columns, self.layout, count);
        let (mut results, mut reserved) = (Vec::new(), Vec::new());
        for (call, slot) in self.window.calls.iter().zip(self.results) {
            self.stop.check()?;
            let result = self.evaluate(call, slot, &partitions).map_err(|it| it.at(call.span))?;
            let Some(result) = result else {
                let middle = partitions.bound_near_middle();
                drop((partitions, results, reserved, scratch));
                return self.run_in_halves(&sorted, middle, emit);
            };
            // Picked strings share the bytes of their argument.
            let strings = match call.function {
                WindowFunction::Accumulate(_) => result.values.strings(),
                _ => None,
            };
            let strings = strings.map_or(0, |strings| strings.data().len());
            reserved.push(memory.reserve(count * slot.repr().width() + strings)?);
            results.push(result);
        }
        drop((partitions, scratch));
        sorted.columns.extend(results);
        emit(sorted)
    }

    /// For rows whose results are too large to hold. Partitions meet at `middle`, if there are several.
    fn run_in_halves(&self, sorted: &Batch, middle: Option<usize>, emit: Emit<'_>) -> Result<bool> {
        let Some(middle) = middle else {
            return self.run_row_by_row(&StoredPartition::in_memory(self, sorted), emit);
        };
        Ok(self.run_sorted(sorted.slice(0, middle), emit)?
            && self.run_sorted(sorted.slice(middle, sorted.rows - middle), emit)?)
    }

    /// The bytes that the results of one call may take at once.
    fn room_for_results(&self) -> usize {
        self.space.budget.min(LARGEST_RESULTS) as usize
    }

    /// `None` if the results are too large.
    fn evaluate(
        &self,
        call: &WindowCall<usize>,
        slot: &Slot,
        partitions: &Partitions<'_>,
    ) -> Result<Option<Column>> {
        let args: Vec<_> = call.args.iter().map(|arg| &partitions.columns[*arg]).collect();
        let filter = call.filter.map(|filter| &partitions.columns[filter]);
        let passes = |row: usize| filter.is_none_or(|filter| filter.get(row).as_bool());
        let counted = |skips_nulls: bool| match filter.is_none() && !skips_nulls {
            true => Counted::All,
            false => Counted::new(partitions.rows, |row| {
                passes(row) && !(skips_nulls && args[0].is_null(row))
            }),
        };
        let nth = |index, skips_nulls| {
            let (counted, frames) = (counted(skips_nulls), partitions.frames(&call.frame));
            Ok(args[0].pick(frames.into_iter().map(|frame| counted.nth(frame, index))))
        };
        let result = match call.function {
            WindowFunction::RowNumber => Ok(partitions.map(Position::row_number).into()),
            WindowFunction::Rank => Ok(partitions.map(Position::rank).into()),
            WindowFunction::DenseRank => Ok(partitions.map(Position::dense_rank).into()),
            WindowFunction::PercentRank => Ok(partitions.map(Position::percent_rank).into()),
            WindowFunction::CumeDist => Ok(partitions.map(Position::cume_dist).into()),
            WindowFunction::Ntile(buckets) => Ok(partitions.map(|at| at.ntile(buckets)).into()),
            WindowFunction::Shift { offset, skips_nulls } => {
                let counted = counted(skips_nulls);
                let sources = partitions.map(|at| match offset {
                    0 => Some(at.row),
                    ..0 => counted.nth(at.partition.start..at.row, offset),
                    _ => counted.nth(at.row + 1..at.partition.end, offset - 1),
                });
                let is_given = |default: &&&Column| default.valid.iter().all(|it| it.contains(&1));
                let Some(default) = args.get(1).filter(is_given) else {
                    return Ok(Some(args[0].pick(sources.into_iter())));
                };
                let values = sources.into_iter().enumerate().map(|(row, source)| match source {
                    Some(source) => args[0].get(source as usize),
                    None => default.get(row),
                });
                ColumnBuilder::collect(slot.repr(), values)
            }
            WindowFunction::Nth { index, skips_nulls } => nth(index, skips_nulls),
            WindowFunction::Accumulate(Accumulator::AnyValue) => nth(0, true),
            WindowFunction::Accumulate(ref accumulator) => {
                let frames = partitions.frames(&call.frame);
                let input = fold::Input { args: &args, filter };
                return fold::accumulate(self, accumulator, input, &frames, slot);
            }
        };
        result.map(Some)
    }
}

/// The rows that a function does not skip.
enum Counted {
    All,
    Some {
        rows: Vec<u32>,
        /// For each row and for the end, how many of them come before it.
        before: Vec<u32>,
    },
}

impl Counted {
    fn new(count: usize, counts: impl Fn(usize) -> bool) -> Self {
        let (mut rows, mut before) = (Vec::new(), vec![0]);
        for row in 0..count {
            rows.extend(counts(row).then_some(row as u32));
            before.push(rows.len() as u32);
        }
        Self::Some { rows, before }
    }

    /// One of those `within`; a negative `index` counts from the end.
    #[inline]
    fn nth(&self, within: Rows, index: i64) -> Option<u32> {
        let [first, end] = [within.start, within.end].map(|at| match self {
            Self::All => i64::from(at),
            Self::Some { before, .. } => before[at as usize].into(),
        });
        let found = index + if index < 0 { end } else { first };
        (first..end).contains(&found).then(|| match self {
            Self::All => found as u32,
            Self::Some { rows, .. } => rows[found as usize],
        })
    }
}
