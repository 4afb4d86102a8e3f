//! Aggregates over the frames of a stored partition.

use std::cell::RefCell;

use firesteel_functions::{Accumulator, AggregateState, Bump};
use firesteel_plan::stages::Slot;
use firesteel_plan::{FrameEdge, WindowCall};
use firesteel_types::{BATCH_ROWS, Datum, Repr, Result, Value};

use super::WindowPass;
use super::custom_fold::{Custom, CustomInput};
use super::fold::{add, check_sum, is_more_extreme, limit_of_sum, without_negative_zero};
use super::row_by_row::FrameFunction;
use super::slider::{Fold, Slider, Summaries};
use super::stored_partition::{Cursor, StoredPartition};
use crate::Stop;
use crate::program::custom_aggregator;
use crate::state::SpilledState;

/// `accumulator` is that of `call`, and not `AnyValue`.
pub(super) fn accumulate<'a>(
    pass: &'a WindowPass<'_>,
    accumulator: &'a Accumulator,
    call: &WindowCall<usize>,
    slot: &'a Slot,
    stored: &'a StoredPartition,
) -> Result<FrameFunction<'a>> {
    let input = || Input {
        args: call.args.iter().map(|arg| stored.cursor(*arg)).collect(),
        filter: call.filter.map(|filter| stored.cursor(filter)),
        stop: pass.stop,
    };
    let totals = || [(); 2].map(|()| Totals { input: input(), row: 0, count: 0, sum: 0 });
    Ok(match accumulator {
        Accumulator::Count => {
            let [mut start, mut end] = totals();
            Box::new(move |frame| {
                let (count, _) = end.up_to(frame.end)?;
                Ok(Value::new(count - start.up_to(frame.start)?.0))
            })
        }
        Accumulator::Sum
            if slot.repr().is_integer() && pass.layout.fields[call.args[0]].repr <= Repr::I64 =>
        {
            let ([mut start, mut end], limit) = (totals(), limit_of_sum(accumulator, slot));
            Box::new(move |frame| {
                let (count_before, sum_before) = start.up_to(frame.start)?;
                let (count, sum) = end.up_to(frame.end)?;
                let sum = (count > count_before).then_some(sum - sum_before);
                Ok(check_sum(sum.into(), limit)?.to_value())
            })
        }
        Accumulator::Custom { name, args, mode } => {
            let aggregator = custom_aggregator(name, args, *mode, pass.environment)?;
            let custom = Custom { aggregator, input: RefCell::new(input()) };
            match call.frame == [FrameEdge::Unbounded, FrameEdge::Unbounded] {
                true => Box::new(move |frame| custom.of_all(frame.end, pass)),
                false => sliding(custom),
            }
        }
        _ => sliding(Combine { accumulator, slot, input: RefCell::new(input()) }),
    })
}

fn sliding<'a>(fold: impl Fold + 'a) -> FrameFunction<'a> {
    let mut slider = Slider::new(&fold, Summaries::Recent(Vec::new()));
    Box::new(move |frame| fold.finish(slider.move_to(&fold, frame)?, |result| result.to_value()))
}

struct Input<'a> {
    args: Vec<Cursor<'a>>,
    filter: Option<Cursor<'a>>,
    stop: &'a Stop,
}

impl Input<'_> {
    /// Hands the arguments in `row` to `read`, if it passes the filter.
    fn read(&mut self, row: u32, read: impl FnOnce(&[Datum<'_>]) -> Result<()>) -> Result<()> {
        if (row as usize).is_multiple_of(BATCH_ROWS) {
            self.stop.check()?;
        }
        if let Some(filter) = &mut self.filter
            && !filter.get(row)?.as_bool()
        {
            return Ok(());
        }
        match &mut self.args[..] {
            [only] => read(&[only.get(row)?]),
            args => read(&args.iter_mut().map(|arg| arg.get(row)).collect::<Result<Vec<_>>>()?),
        }
    }
}

/// Of the rows before its own that have no NULL argument: their count, and the sum of the first
/// argument if that is an integer of up to 64 bits.
struct Totals<'a> {
    input: Input<'a>,
    row: u32,
    count: i64,
    sum: i128,
}

impl Totals<'_> {
    fn up_to(&mut self, end: u32) -> Result<(i64, i128)> {
        for row in self.row..end {
            self.input.read(row, |args| {
                if !args.iter().any(|arg| arg.is_null()) {
                    self.count += 1;
                    self.sum += i128::from(args.first().map_or(0, |first| first.as_i64()));
                }
                Ok(())
            })?;
        }
        self.row = end;
        Ok((self.count, self.sum))
    }
}

/// A sum or an extreme, which is NULL until it meets a value that is not.
struct Combine<'a> {
    accumulator: &'a Accumulator,
    slot: &'a Slot,
    input: RefCell<Input<'a>>,
}

impl Combine<'_> {
    fn add_value(&self, state: &mut Value, value: Datum<'_>) -> Result<()> {
        let is_sum = matches!(self.accumulator, Accumulator::Sum | Accumulator::WrappingSum);
        match state.datum() {
            _ if value.is_null() => {}
            Datum::Null if is_sum => *state = without_negative_zero(value).to_value(),
            Datum::Null => *state = value.to_value(),
            sum if is_sum => *state = add(self.accumulator, sum, value)?.to_value(),
            kept if is_more_extreme(self.accumulator, value, kept, self.slot) => {
                *state = value.to_value();
            }
            _ => {}
        }
        Ok(())
    }
}

impl Fold for Combine<'_> {
    type State = Value;
    type Summary = Value;

    fn start(&self) -> Value {
        Value::Null
    }

    fn add_row(&self, state: &mut Value, row: usize) -> Result<()> {
        self.input.borrow_mut().read(row as u32, |args| self.add_value(state, args[0]))
    }

    fn add_summary(&self, state: &mut Value, summary: &Value) -> Result<()> {
        self.add_value(state, summary.datum())
    }

    fn summarize(&self, state: Value) -> Value {
        state
    }

    fn finish<T>(&self, state: &mut Value, read: impl FnOnce(Datum<'_>) -> T) -> Result<T> {
        check_sum(state.datum(), limit_of_sum(self.accumulator, self.slot)).map(read)
    }
}

impl Custom<RefCell<Input<'_>>> {
    /// The result for the first `rows`, whose state may be larger than memory.
    fn of_all(&self, rows: u32, pass: &WindowPass<'_>) -> Result<Value> {
        let (mut state, mut spilled) = (self.start(), SpilledState::default());
        let (threshold, mut before) = (SpilledState::threshold(pass.space), usize::MAX);
        for row in 0..rows as usize {
            self.add_row(&mut state, row)?;
            let size = state.size();
            // A state that is large from its first row on would only be made again.
            if size > std::mem::replace(&mut before, size).max(threshold) {
                spilled.push(std::mem::replace(&mut state, self.start()), pass.space)?;
                before = usize::MAX;
            }
        }
        let arena = Bump::new();
        if spilled.is_empty() {
            return Ok(state.finish(&arena)?.to_value());
        }
        spilled.push(state, pass.space)?;
        Ok(spilled.finish(&*self.aggregator, pass.space, pass.stop, &arena)?.to_value())
    }
}

impl CustomInput for RefCell<Input<'_>> {
    fn update(&self, state: &mut dyn AggregateState, row: usize) -> Result<()> {
        self.borrow_mut().read(row as u32, |args| state.update(args))
    }
}
