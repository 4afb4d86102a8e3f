//! Aggregates over frames, a column at a time.
//!
//! Only integers are ever subtracted, so floats lose no digits and an infinity does not outlast its
//! frames.

use std::ops::{Add, Sub};

use firesteel_functions::{Accumulator, AggregateState};
use firesteel_plan::stages::Slot;
use firesteel_types::{
    BATCH_ROWS, Column, ColumnBuilder, Datum, IntRange, Repr, Result, Values, compare_datums,
};

use super::WindowPass;
use super::custom_fold::{Custom, CustomInput};
use super::frames::Rows;
use super::slider::{Fold, Slider, Summaries};
use crate::program::custom_aggregator;
use crate::state::sum_overflow;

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

/// The result of `accumulator`, which is not `AnyValue`, for each of `frames`. `None` if those are
/// too large.
pub(super) fn accumulate<'a>(
    pass: &WindowPass<'_>,
    accumulator: &Accumulator,
    input: Input<'a>,
    frames: &[Rows],
    slot: &Slot,
) -> Result<Option<Column>> {
    let value = |row| if input.passes(row) { input.args[0].get(row) } else { Datum::Null };
    match accumulator {
        Accumulator::Count => Ok(Some(count(input, frames).into())),
        Accumulator::Sum
            if slot.repr().is_integer() && input.args[0].values.repr() <= Repr::I64 =>
        {
            integer_sums(input, frames, slot).map(Some)
        }
        Accumulator::Sum | Accumulator::WrappingSum => {
            let value = |row| without_negative_zero(value(row));
            let (combine, limit) = (|a, b| add(accumulator, a, b), limit_of_sum(accumulator, slot));
            over_frames(pass, &Combine { value, combine, limit }, frames, slot)
        }
        Accumulator::Custom { name, args, mode } => {
            let aggregator = custom_aggregator(name, args, *mode, pass.environment)?;
            over_frames(pass, &Custom { aggregator, input }, frames, slot)
        }
        _ => {
            let combine = |kept: Datum<'a>, other: Datum<'a>| {
                Ok(if is_more_extreme(accumulator, other, kept, slot) { other } else { kept })
            };
            over_frames(pass, &Combine { value, combine, limit: None }, frames, slot)
        }
    }
}

#[inline]
pub(super) fn add(accumulator: &Accumulator, a: Datum<'_>, b: Datum<'_>) -> Result<Datum<'static>> {
    match (a, b) {
        (Datum::Int(a), Datum::Int(b)) if matches!(accumulator, Accumulator::WrappingSum) => {
            Ok(Datum::Int(a.wrapping_add(b)))
        }
        (Datum::Int(a), Datum::Int(b)) => a.checked_add(b).map(Datum::Int).ok_or_else(sum_overflow),
        _ => Ok(Datum::Float(a.as_f64() + b.as_f64())),
    }
}

/// A sum starts at zero, so that negative zeros alone give a positive one.
#[inline]
pub(super) fn without_negative_zero(term: Datum<'_>) -> Datum<'_> {
    if let Datum::Float(float) = term { Datum::Float(float + 0.0) } else { term }
}

/// The range that an integer result must not leave.
pub(super) fn limit_of_sum(accumulator: &Accumulator, slot: &Slot) -> Option<IntRange> {
    IntRange::of_repr(slot.repr()).filter(|_| *accumulator == Accumulator::Sum)
}

#[inline]
pub(super) fn check_sum(sum: Datum<'_>, limit: Option<IntRange>) -> Result<Datum<'_>> {
    let fits = limit.is_none_or(|limit| limit.contains(sum.as_i128()));
    if fits { Ok(sum) } else { Err(sum_overflow()) }
}

#[inline]
pub(super) fn is_more_extreme(
    accumulator: &Accumulator,
    value: Datum<'_>,
    kept: Datum<'_>,
    slot: &Slot,
) -> bool {
    let order = compare_datums(value, kept, &slot.data_type);
    if matches!(accumulator, Accumulator::Min) { order.is_lt() } else { order.is_gt() }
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

fn over_frames<F: Fold>(
    pass: &WindowPass<'_>,
    fold: &F,
    frames: &[Rows],
    slot: &Slot,
) -> Result<Option<Column>> {
    let mut slider = Slider::new(fold, Summaries::All(Vec::new()));
    let (mut results, mut picks) = (ColumnBuilder::new(slot.repr(), 0), Vec::new());
    let mut bytes = 0;
    for (index, run) in frames.chunk_by(|a, b| a == b).enumerate() {
        if index.is_multiple_of(BATCH_ROWS) {
            pass.stop.check()?;
        }
        if bytes > pass.room_for_results() {
            return Ok(None);
        }
        fold.finish(slider.move_to(fold, &run[0])?, |result| {
            bytes += result.as_bytes().len();
            results.push(result);
        })?;
        picks.resize(picks.len() + run.len(), index as u32);
    }
    Ok(Some(results.finish()?.take(&picks)))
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

    fn finish<T>(&self, state: &mut Datum<'a>, read: impl FnOnce(Datum<'_>) -> T) -> Result<T> {
        check_sum(*state, self.limit).map(read)
    }
}

impl CustomInput for Input<'_> {
    fn update(&self, state: &mut dyn AggregateState, row: usize) -> Result<()> {
        match self.args {
            _ if !self.passes(row) => Ok(()),
            [only] => state.update(&[only.get(row)]),
            args => state.update(&args.iter().map(|arg| arg.get(row)).collect::<Vec<_>>()),
        }
    }
}
