//! Aggregates over frames.
//!
//! A frame that extends the one before it goes on from that one's state. Any other is put together
//! from its loose rows and the summaries of whole blocks, which form a segment tree. Only integers
//! are ever subtracted, so floats lose no digits and an infinity does not outlast its frames.

use std::ops::{Add, Range, Sub};

use firesteel_functions::{Accumulator, AggregateState, Aggregator, Bump};
use firesteel_plan::stages::Slot;
use firesteel_types::{
    BATCH_ROWS, Column, ColumnBuilder, Datum, IntRange, Repr, Result, Values, compare_datums,
};

use super::WindowPass;
use super::frames::Rows;
use crate::program::custom_aggregator;
use crate::state::sum_overflow;

/// A block has 2<sup>4</sup> rows, or as many blocks of the level below.
const BLOCK_BITS: usize = 4;
/// Up to this many rows are added one by one, so that floats round as they do in Spark.
const SHORT_FRAME: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub args: &'a [&'a Column],
    pub filter: Option<&'a Column>,
}

impl Input<'_> {
    fn passes(&self, row: usize) -> bool {
        self.filter.is_none_or(|filter| filter.get(row).as_bool())
    }
}

/// The result of `accumulator`, which is not `AnyValue`, for each of `frames`.
pub(super) fn accumulate<'a>(
    pass: &WindowPass<'_>,
    accumulator: &Accumulator,
    input: Input<'a>,
    frames: &[Rows],
    slot: &Slot,
) -> Result<Column> {
    let value = |row| if input.passes(row) { input.args[0].get(row) } else { Datum::Null };
    let add = |a: Datum<'a>, b: Datum<'a>| match (a, b) {
        (Datum::Int(a), Datum::Int(b)) if *accumulator == Accumulator::WrappingSum => {
            Ok(Datum::Int(a.wrapping_add(b)))
        }
        (Datum::Int(a), Datum::Int(b)) => a.checked_add(b).map(Datum::Int).ok_or_else(sum_overflow),
        _ => Ok(Datum::Float(a.as_f64() + b.as_f64())),
    };
    match accumulator {
        Accumulator::Count => Ok(count(input, frames).into()),
        Accumulator::Sum
            if slot.repr().is_integer() && input.args[0].values.repr() <= Repr::I64 =>
        {
            integer_sums(input, frames, slot)
        }
        Accumulator::Sum | Accumulator::WrappingSum => {
            let limit = IntRange::of_repr(slot.repr()).filter(|_| *accumulator == Accumulator::Sum);
            // A sum starts at zero, so that negative zeros alone give a positive one.
            let value = |row| match value(row) {
                Datum::Float(float) => Datum::Float(float + 0.0),
                other => other,
            };
            over_frames(pass, &Combine { value, combine: add, limit }, frames, slot)
        }
        Accumulator::Custom { name, args, mode } => {
            let aggregator = custom_aggregator(name, args, *mode, pass.environment)?;
            over_frames(pass, &Custom { aggregator: &*aggregator, input }, frames, slot)
        }
        _ => {
            let combine = |kept: Datum<'a>, other: Datum<'a>| {
                let order = compare_datums(other, kept, &slot.data_type);
                let wins =
                    if *accumulator == Accumulator::Min { order.is_lt() } else { order.is_gt() };
                Ok(if wins { other } else { kept })
            };
            over_frames(pass, &Combine { value, combine, limit: None }, frames, slot)
        }
    }
}

/// For each row, whether it passes the filter and has no NULL argument; `None` if all do.
fn counted_rows(input: Input<'_>, rows: usize) -> Option<Vec<bool>> {
    let counts = |row| input.passes(row) && !input.args.iter().any(|arg| arg.is_null(row));
    let some_may_not = input.filter.is_some() || input.args.iter().any(|arg| arg.valid.is_some());
    some_may_not.then(|| (0..rows).map(counts).collect())
}

/// The sum of `terms` in each frame, as a difference of running totals.
fn totals<T>(terms: impl Iterator<Item = T>, frames: &[Rows]) -> Vec<T>
where
    T: Copy + Default + Add<Output = T> + Sub<Output = T>,
{
    let (mut before, mut total) = (vec![T::default()], T::default());
    before.extend(terms.map(|term| {
        total = total + term;
        total
    }));
    frames.iter().map(|frame| before[frame.end as usize] - before[frame.start as usize]).collect()
}

fn count(input: Input<'_>, frames: &[Rows]) -> Vec<i64> {
    match counted_rows(input, frames.len()) {
        Some(counted) => totals(counted.into_iter().map(i64::from), frames),
        None => frames.iter().map(|frame| frame.len() as i64).collect(),
    }
}

/// Totals of 64-bit integers are exact in 128 bits.
fn integer_sums(input: Input<'_>, frames: &[Rows], slot: &Slot) -> Result<Column> {
    let (ints, counted) =
        (input.args[0].values.to_ints::<i64>(), counted_rows(input, frames.len()));
    let counts = |row: usize| counted.as_ref().is_none_or(|counted| counted[row]);
    let terms =
        ints.iter().enumerate().map(|(row, int)| if counts(row) { i128::from(*int) } else { 0 });
    let sums = totals(terms, frames);
    if IntRange::of_repr(slot.repr())
        .is_some_and(|limit| !sums.iter().all(|sum| limit.contains(*sum)))
    {
        return Err(sum_overflow());
    }
    let valid: Vec<i8> = count(input, frames).iter().map(|count| (*count > 0).into()).collect();
    Ok(Column {
        values: Values::from(sums).to_repr(slot.repr()),
        valid: valid.contains(&0).then(|| valid.into()),
    })
}

/// An aggregate that gets its rows in order, singly or summarized.
trait Fold {
    type State;
    type Summary;

    fn start(&self) -> Self::State;
    fn add_row(&self, state: &mut Self::State, row: usize) -> Result<()>;
    fn add_summary(&self, state: &mut Self::State, summary: &Self::Summary) -> Result<()>;
    fn summarize(&self, state: Self::State) -> Self::Summary;
    fn finish(&self, state: &mut Self::State, results: &mut ColumnBuilder) -> Result<()>;
}

fn over_frames<F: Fold>(
    pass: &WindowPass<'_>,
    fold: &F,
    frames: &[Rows],
    slot: &Slot,
) -> Result<Column> {
    let mut tree = Tree { fold, levels: Vec::new() };
    let (mut results, mut picks) = (ColumnBuilder::new(slot.repr(), 0), Vec::new());
    let (mut state, mut covered) = (fold.start(), 0..0);
    for (index, run) in frames.chunk_by(|a, b| a == b).enumerate() {
        if index.is_multiple_of(BATCH_ROWS) {
            pass.stop.check()?;
        }
        let frame = run[0].start as usize..run[0].end as usize;
        if frame.start != covered.start || frame.end < covered.end {
            (state, covered) = (fold.start(), frame.start..frame.start);
            // The first frame of a partition is the only one that may be long and never slide.
            let slides =
                picks.len().checked_sub(1).is_some_and(|row| frames[row].end > run[0].start);
            if slides && frame.len() > SHORT_FRAME {
                tree.add_rows(&mut state, frame.clone())?;
                covered.end = frame.end;
            }
        }
        (covered.end..frame.end).try_for_each(|row| fold.add_row(&mut state, row))?;
        covered = frame;
        fold.finish(&mut state, &mut results)?;
        picks.resize(picks.len() + run.len(), index as u32);
    }
    Ok(results.finish()?.take(&picks))
}

/// The summaries of aligned blocks, each made when it is first needed.
struct Tree<'a, F: Fold> {
    fold: &'a F,
    levels: Vec<Vec<Option<F::Summary>>>,
}

impl<F: Fold> Tree<'_, F> {
    fn add_rows(&mut self, state: &mut F::State, mut rows: Range<usize>) -> Result<()> {
        while !rows.is_empty() {
            let level = rows.start.trailing_zeros().min(rows.len().ilog2()) as usize / BLOCK_BITS;
            self.add_block(state, level, rows.start >> (level * BLOCK_BITS))?;
            rows.start += 1 << (level * BLOCK_BITS);
        }
        Ok(())
    }

    /// A block of level 0 is a row.
    fn add_block(&mut self, state: &mut F::State, level: usize, index: usize) -> Result<()> {
        let Some(below) = level.checked_sub(1) else { return self.fold.add_row(state, index) };
        if let Some(Some(summary)) = self.levels.get(below).and_then(|known| known.get(index)) {
            return self.fold.add_summary(state, summary);
        }
        let mut block = self.fold.start();
        for part in index << BLOCK_BITS..(index + 1) << BLOCK_BITS {
            self.add_block(&mut block, below, part)?;
        }
        self.levels.resize_with(self.levels.len().max(level), Vec::new);
        let known = &mut self.levels[below];
        known.resize_with(known.len().max(index + 1), || None);
        self.fold.add_summary(state, known[index].insert(self.fold.summarize(block)))
    }
}

/// An accumulator whose state is one value, which is NULL until it meets one that is not.
struct Combine<V, C> {
    value: V,
    combine: C,
    /// The range that an integer result must not leave.
    limit: Option<IntRange>,
}

impl<'a, V, C> Fold for Combine<V, C>
where
    V: Fn(usize) -> Datum<'a>,
    C: Fn(Datum<'a>, Datum<'a>) -> Result<Datum<'a>>,
{
    type State = Datum<'a>;
    type Summary = Datum<'a>;

    fn start(&self) -> Datum<'a> {
        Datum::Null
    }

    fn add_row(&self, state: &mut Datum<'a>, row: usize) -> Result<()> {
        self.add_summary(state, &(self.value)(row))
    }

    fn add_summary(&self, state: &mut Datum<'a>, summary: &Datum<'a>) -> Result<()> {
        if !summary.is_null() {
            *state = if state.is_null() { *summary } else { (self.combine)(*state, *summary)? };
        }
        Ok(())
    }

    fn summarize(&self, state: Datum<'a>) -> Datum<'a> {
        state
    }

    fn finish(&self, state: &mut Datum<'a>, results: &mut ColumnBuilder) -> Result<()> {
        if self.limit.is_some_and(|limit| !limit.covers(IntRange::point(state.as_i128()))) {
            return Err(sum_overflow());
        }
        results.push(*state);
        Ok(())
    }
}

struct Custom<'a> {
    aggregator: &'a dyn Aggregator,
    input: Input<'a>,
}

impl Fold for Custom<'_> {
    type State = Box<dyn AggregateState>;
    type Summary = Vec<u8>;

    fn start(&self) -> Self::State {
        self.aggregator.start()
    }

    fn add_row(&self, state: &mut Self::State, row: usize) -> Result<()> {
        match self.input.args {
            _ if !self.input.passes(row) => Ok(()),
            [only] => state.update(&[only.get(row)]),
            args => state.update(&args.iter().map(|arg| arg.get(row)).collect::<Vec<_>>()),
        }
    }

    fn add_summary(&self, state: &mut Self::State, summary: &Vec<u8>) -> Result<()> {
        state.merge(summary)
    }

    fn summarize(&self, state: Self::State) -> Vec<u8> {
        let mut summary = Vec::new();
        state.serialize(&mut summary);
        summary
    }

    fn finish(&self, state: &mut Self::State, results: &mut ColumnBuilder) -> Result<()> {
        results.push(state.finish(&Bump::new())?);
        Ok(())
    }
}
