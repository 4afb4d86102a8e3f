//! The states that aggregate functions are made of.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result, Value};
use serde::{Deserialize, Serialize};

use crate::{Argument, EvalMode};

/// A running value for each group. Both back ends implement all but `Custom` directly, and most
/// aggregate functions are a [`Term`](crate::Term) over them: `avg` is a sum and a count.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Accumulator {
    /// The rows in which no argument is NULL.
    Count,
    /// The sum of the argument as it is held (unscaled, for a decimal), or NULL if it has no values.
    /// The result is a double, or a type held in 64 or 128 bits. Leaving those bits is an error;
    /// a decimal's precision is for the enclosing term to check.
    Sum,
    /// A `Sum` that wraps around.
    WrappingSum,
    Min,
    Max,
    /// The first value that is not NULL.
    AnyValue,
    /// The [`Definition::Aggregate`](crate::Definition::Aggregate) of this name, bound to `args`.
    Custom {
        name: Arc<str>,
        args: Vec<Argument>,
        mode: EvalMode,
    },
}

/// The answer of an aggregate's bind step.
#[derive(Clone)]
pub struct AggregateOverload {
    /// The type that each argument is to be cast to.
    pub parameters: Vec<DataType>,
    pub result: DataType,
    pub aggregator: Arc<dyn Aggregator>,
}

pub trait Aggregator: Send + Sync {
    /// The state of a group that has no rows yet.
    fn start(&self) -> Box<dyn AggregateState>;
}

pub trait AggregateState: Send {
    /// Adds a row, NULL arguments included.
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()>;
    /// Adds the rows behind another state's `serialize`; they come after its own.
    fn merge(&mut self, serialized: &[u8]) -> Result<()>;
    fn serialize(&self, out: &mut Vec<u8>);
    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>>;
    /// The bytes of memory that it holds.
    fn size(&self) -> usize;

    /// Itself, if it knows nothing but how often each value has come.
    fn value_counts(&self) -> Option<&dyn ValueCounts> {
        None
    }
}

/// A state that can be larger than memory, because its result can be found from its values in order.
pub trait ValueCounts {
    fn value_type(&self) -> DataType;
    /// Each value with a count, in no order. A value may come several times.
    fn counts(&self) -> Box<dyn Iterator<Item = (Datum<'_>, i64)> + '_>;
    /// An empty state of the same aggregate, for values whose counts add up to `total`.
    fn in_order(&self, total: i64) -> Box<dyn OrderedState>;
}

/// Takes each distinct value once, in ascending order, and keeps only what the result needs.
pub trait OrderedState {
    fn add(&mut self, value: Datum<'_>, count: i64) -> Result<()>;
    fn finish<'a>(self: Box<Self>, arena: &'a Bump) -> Result<Datum<'a>>;
    /// The bytes of memory that it holds.
    fn size(&self) -> usize;
}

/// An empty state starts each group as a copy of itself.
impl<S: AggregateState + Clone + Sync + 'static> Aggregator for S {
    fn start(&self) -> Box<dyn AggregateState> {
        Box::new(self.clone())
    }
}

/// How a key of `WITHIN GROUP` sorts.
///
/// `f(a) WITHIN GROUP (ORDER BY k)` is a call of `$f_within_group(a, k, orders)`, whose last
/// argument is a binary constant from [`KeyOrder::encode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyOrder {
    pub descending: bool,
    pub nulls_first: bool,
}

impl KeyOrder {
    pub fn encode(orders: impl Iterator<Item = Self>) -> Value {
        let byte = |order: Self| u8::from(order.descending) | u8::from(order.nulls_first) << 1;
        Value::Bytes(orders.map(byte).collect())
    }

    pub(crate) fn decode(encoded: Datum<'_>) -> Vec<Self> {
        let order = |byte: &u8| Self { descending: byte & 1 != 0, nulls_first: byte & 2 != 0 };
        encoded.as_bytes().iter().map(order).collect()
    }
}
