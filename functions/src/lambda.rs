//! Functions whose last arguments are lambdas.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result};

use crate::Nulls;

/// The lambdas of a call that is being bound, numbered from 0.
pub trait LambdaTypes {
    /// The result type of the lambda at `index` for these parameters, of which it may leave out the
    /// last `optional` ones. If a type is `wanted`, it has to give that.
    fn resolve(
        &mut self,
        index: usize,
        parameters: &[DataType],
        optional: usize,
        wanted: Option<&DataType>,
    ) -> Result<DataType>;
}

/// The lambdas of a call, in one row.
pub trait Lambdas {
    /// The value of the lambda at `index`, which lasts until the next one is asked for.
    fn apply<'a>(&'a mut self, index: usize, args: &[Datum<'a>]) -> Result<Datum<'a>>;
}

type Body =
    dyn for<'a> Fn(&[Datum<'a>], &mut dyn Lambdas, &'a Bump) -> Result<Datum<'a>> + Send + Sync;

/// Like an [`Overload`](crate::Overload) of the arguments before the lambdas. It may always fail.
pub struct HigherOrder {
    pub parameters: Vec<DataType>,
    pub result: DataType,
    pub nulls: Nulls,
    pub body: Arc<Body>,
}

impl HigherOrder {
    /// One that is NULL if an argument is, or if `body` says so.
    pub fn new(
        parameters: Vec<DataType>,
        result: DataType,
        body: impl for<'a> Fn(&[Datum<'a>], &mut dyn Lambdas, &'a Bump) -> Result<Datum<'a>>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { parameters, result, nulls: Nulls::PropagateOrNull, body: Arc::new(body) }
    }
}
