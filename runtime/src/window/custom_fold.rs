//! The fold of an aggregate that has a state of its own kind.

use std::sync::Arc;

use firesteel_functions::{AggregateState, Aggregator, Bump};
use firesteel_types::{Datum, Result};

use super::slider::Fold;

/// Where the arguments of each row come from.
pub(super) trait CustomInput {
    /// Leaves `state` alone if the call's filter drops the row.
    fn update(&self, state: &mut dyn AggregateState, row: usize) -> Result<()>;
}

pub(super) struct Custom<Input> {
    pub aggregator: Arc<dyn Aggregator>,
    pub input: Input,
}

impl<Input: CustomInput> Fold for Custom<Input> {
    type State = Box<dyn AggregateState>;
    type Summary = Vec<u8>;

    fn start(&self) -> Self::State {
        self.aggregator.start()
    }

    fn add_row(&self, state: &mut Self::State, row: usize) -> Result<()> {
        self.input.update(&mut **state, row)
    }

    fn add_summary(&self, state: &mut Self::State, summary: &Vec<u8>) -> Result<()> {
        state.merge(summary)
    }

    fn summarize(&self, state: Self::State) -> Vec<u8> {
        let mut summary = Vec::new();
        state.serialize(&mut summary);
        summary
    }

    fn finish<T>(&self, state: &mut Self::State, read: impl FnOnce(Datum<'_>) -> T) -> Result<T> {
        state.finish(&Bump::new()).map(read)
    }
}
