//! Which counter of a job has the rows of which operator.

use std::marker::PhantomData;

use firesteel_plan::stages::CounterId;
use rustc_hash::FxHashMap;

use crate::physical::Operator;

/// The rows that are counted of an operator.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Counted {
    Output,
    /// What its step before the exchange gives: partial groups, or the first rows of each task.
    Partial,
}

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub id: CounterId,
    /// Whether the keys of a join further up may have kept rows from it.
    pub is_key_filtered: bool,
}

/// It knows the operators by their addresses, and so borrows their plan.
#[derive(Default)]
pub struct Counters<'plan> {
    known: FxHashMap<(*const Operator, Counted), Counter>,
    plan: PhantomData<&'plan Operator>,
}

impl Counters<'_> {
    pub(super) fn add(&mut self, of: &Operator, rows: Counted, is_key_filtered: bool) -> CounterId {
        let counter = Counter { id: CounterId(self.known.len()), is_key_filtered };
        self.known.entry((of, rows)).or_insert(counter).id
    }

    /// `None` for an operator that does not run, because a twin of its subplan does.
    pub(crate) fn find(&self, of: &Operator, rows: Counted) -> Option<Counter> {
        self.known.get(&(of, rows)).copied()
    }
}
