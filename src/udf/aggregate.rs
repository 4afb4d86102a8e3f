//! Aggregates whose state is a SQL value, so that it can be measured, spilled and shuffled.

use std::sync::Arc;

use firesteel_functions::{
    AggregateOverload, AggregateState, Aggregator, Bump, Definition, UserFunction,
};
use firesteel_types::{Datum, Error, Sequence, SequenceBuilder};

use super::value::{Returned, Stored, item, push};
use super::{Output, Result, Value, declared, guarded};

/// An aggregate function, like Spark's `Aggregator`.
///
/// The rows of a group are divided among several states, which are then merged.
///
/// ```
/// use firesteel::udf::{Aggregate, Result};
///
/// struct WeightedMean;
///
/// impl Aggregate for WeightedMean {
///     type Input = (f64, f64);
///     type State = (f64, f64);
///     type Output = Option<f64>;
///
///     fn start(&self) -> (f64, f64) {
///         (0.0, 0.0)
///     }
///
///     fn update(&self, state: &mut (f64, f64), (value, weight): (f64, f64)) -> Result<()> {
///         self.merge(state, (value * weight, weight))
///     }
///
///     fn merge(&self, state: &mut (f64, f64), (sum, weight): (f64, f64)) -> Result<()> {
///         *state = (state.0 + sum, state.1 + weight);
///         Ok(())
///     }
///
///     fn finish(&self, &(sum, weight): &(f64, f64)) -> Option<f64> {
///         (weight != 0.0).then(|| sum / weight)
///     }
/// }
///
/// let session = firesteel::Session::new()?;
/// session.register_aggregate("weighted_mean", WeightedMean)?;
/// let table = session.sql("SELECT weighted_mean(id, id) FROM range(1, 4, 2)")?.show_string(1)?;
/// assert!(table.contains("2.5"));
/// # Ok::<(), firesteel::Error>(())
/// ```
pub trait Aggregate: Send + Sync + 'static {
    /// The argument, or a tuple of several. A row is skipped if an argument is NULL and its type is
    /// no `Option`.
    type Input: Value;
    /// What it keeps for a group. It counts against the memory limit.
    type State: Value;
    /// The result for a group.
    type Output: Output;

    /// The state of a group without rows.
    fn start(&self) -> Self::State;

    /// Adds a row.
    fn update(&self, state: &mut Self::State, input: Self::Input) -> Result<()>;

    /// Adds the rows behind `other`, which come after those behind `state`.
    fn merge(&self, state: &mut Self::State, other: Self::State) -> Result<()>;

    /// The result for the rows behind `state`. Over a window, more rows may follow.
    fn finish(&self, state: &Self::State) -> Self::Output;
}

struct Named<A>(Arc<(Arc<str>, A)>);

impl<A: Aggregate> Aggregator for Named<A> {
    fn start(&self) -> Box<dyn AggregateState> {
        Box::new(Group { function: Arc::clone(&self.0), state: None, measured: 0, added: 0 })
    }
}

struct Group<A: Aggregate> {
    function: Arc<(Arc<str>, A)>,
    /// Made when it is first needed, where a failure can be reported.
    state: Option<A::State>,
    /// The state's bytes when it was last measured, and those of the input since.
    measured: usize,
    added: usize,
}

impl<A: Aggregate> Group<A> {
    fn change(
        &mut self,
        input_bytes: usize,
        change: impl FnOnce(&A, &mut A::State) -> Result<()>,
    ) -> crate::Result<()> {
        let (name, aggregate) = &*self.function;
        let state = &mut self.state;
        guarded(name, || change(aggregate, state.get_or_insert_with(|| aggregate.start())))?;
        // Measuring takes as long as the state is large, so it gets rarer as the state grows.
        self.added += input_bytes;
        if self.added > self.measured / 4 {
            (self.measured, self.added) = (self.state.heap_size(), 0);
        }
        Ok(())
    }

    fn encode(&self) -> Result<Vec<u8>> {
        let mut items = SequenceBuilder::default();
        self.state.iter().try_for_each(|state| push(&mut items, state, &Bump::new()))?;
        Ok(items.finish()?)
    }
}

/// The first byte of a serialized state. One that cannot be written fails when it is merged.
const WRITTEN: u8 = 0;
const FAILED: u8 = 1;

impl<A: Aggregate> AggregateState for Group<A> {
    fn update(&mut self, args: &[Datum<'_>]) -> crate::Result<()> {
        let bytes =
            size_of::<A::Input>() + args.iter().map(|arg| arg.as_bytes().len()).sum::<usize>();
        self.change(bytes, |aggregate, state| {
            A::Input::read_row(args)?.map_or(Ok(()), |input| aggregate.update(state, input))
        })
    }

    fn merge(&mut self, serialized: &[u8]) -> crate::Result<()> {
        let (tag, bytes) = serialized.split_first().ok_or_else(|| Error::internal("no state"))?;
        self.change(bytes.len(), |aggregate, state| {
            if *tag == FAILED {
                return Err(String::from_utf8_lossy(bytes).into());
            }
            let items = Sequence::new(bytes);
            (0..items.len()).try_for_each(|at| aggregate.merge(state, item(items, at)?))
        })
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        let (tag, bytes) = match self.encode() {
            Ok(bytes) => (WRITTEN, bytes),
            Err(error) => (FAILED, error.to_string().into_bytes()),
        };
        out.push(tag);
        out.extend(bytes);
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> crate::Result<Datum<'a>> {
        let (name, aggregate) = &*self.function;
        guarded(name, || {
            let state = self.state.get_or_insert_with(|| aggregate.start());
            aggregate.finish(state).into_result()?.write(arena)
        })
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.measured + self.added
    }
}

pub(super) fn declare<A: Aggregate>(name: Arc<str>, aggregate: A) -> UserFunction {
    let types = || (A::Input::parameters(), <A::Output as Returned>::Value::data_type());
    let (parameters, result) = types();
    let aggregator = Arc::new(Named(Arc::new((Arc::clone(&name), aggregate))));
    let overload = AggregateOverload { parameters, result, aggregator };
    declared(name, types(), Definition::Aggregate, overload)
}
