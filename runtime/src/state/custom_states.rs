//! The states of aggregates that do not fit in a row's field.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_functions::AggregateState;
use firesteel_types::{Datum, Result};
use rustc_hash::FxHashMap;

use super::row::Row;
use super::{Grouping, Heap, SpilledState, UpdateKind};
use crate::spill_file::SpillSpace;
use crate::{MemoryPool, Reservation, Stop};

/// Its place in the list, and what the allocator adds.
const OVERHEAD_OF_A_STATE: usize = 32;
/// A state that fits this many times in the free memory stays there, whatever the task's budget.
const STATES_IN_FREE_MEMORY: u64 = 16;

/// A group has a run of states, one for each update, and its row holds where that run ends.
pub(super) struct CustomStates {
    states: Vec<Option<Box<dyn AggregateState>>>,
    /// By position in `states`: what those have seen before. Only complete groups have any.
    spilled: FxHashMap<usize, SpilledState>,
    space: SpillSpace,
    reservation: Reservation,
    bytes: usize,
    has_large_state: bool,
}

impl CustomStates {
    pub fn new(pool: &Arc<MemoryPool>, space: &SpillSpace) -> Self {
        Self {
            states: vec![],
            spilled: FxHashMap::default(),
            space: space.clone(),
            reservation: pool.reserve_nothing(),
            bytes: 0,
            has_large_state: false,
        }
    }

    /// Whether one has grown too large to be serialized if it grows on.
    pub fn has_large_state(&self) -> bool {
        self.has_large_state
    }

    pub fn has_spilled(&self) -> bool {
        !self.spilled.is_empty()
    }

    /// The position of the state of the custom `update`.
    fn position(&mut self, grouping: &Grouping, group: Row, update: usize) -> usize {
        let Some(offset) = grouping.layout.custom_states() else {
            unreachable!("the layout of custom updates has room for their states")
        };
        let run = grouping.updates.len();
        if group.read(offset) == 0 {
            self.states.resize_with(self.states.len() + run, || None);
            group.write(offset, self.states.len());
        }
        group.read(offset) - run + update
    }

    pub fn update(
        &mut self,
        grouping: &Grouping,
        group: Row,
        update: usize,
        args: &[Datum<'_>],
    ) -> Result<()> {
        let (position, update) =
            (self.position(grouping, group, update), &grouping.updates[update]);
        let UpdateKind::Custom { aggregator, merges } = &update.kind else {
            unreachable!("only a custom update has a state")
        };
        let entry = &mut self.states[position];
        let before = entry.as_deref().map_or(0, size_of_state);
        let state = entry.get_or_insert_with(|| aggregator.start());
        let outcome = if *merges { state.merge(args[0].as_bytes()) } else { state.update(args) };
        outcome.map_err(|error| error.at(update.span))?;
        let after = size_of_state(&**state);
        self.bytes = self.bytes + after - before;
        if self.bytes > self.reservation.bytes() {
            // A state that is large from its first row on would only be made again.
            if before > 0 && after > SpilledState::threshold(&self.space) {
                self.relieve(grouping, position, after)?;
            }
            self.reservation.cover(self.bytes)?;
        }
        Ok(())
    }

    #[cold]
    fn relieve(&mut self, grouping: &Grouping, position: usize, size: usize) -> Result<()> {
        self.has_large_state = true;
        if grouping.complete && size as u64 > self.space.memory.free() / STATES_IN_FREE_MEMORY {
            self.spill(position)?;
        }
        Ok(())
    }

    fn spill(&mut self, position: usize) -> Result<()> {
        let Some(state) = self.take_state(position) else { return Ok(()) };
        self.spilled.entry(position).or_default().push(state, &self.space)?;
        self.release_unused();
        Ok(())
    }

    fn take_state(&mut self, position: usize) -> Option<Box<dyn AggregateState>> {
        self.states[position].take().inspect(|state| self.bytes -= size_of_state(&**state))
    }

    pub fn release_unused(&mut self) {
        self.reservation.shrink_to(self.bytes);
    }

    /// Adds what `later` has seen to a state.
    pub fn append(
        &mut self,
        grouping: &Grouping,
        group: Row,
        update: usize,
        later: SpilledState,
    ) -> Result<()> {
        let position = self.position(grouping, group, update);
        self.spill(position)?;
        self.spilled.entry(position).or_default().append(later);
        Ok(())
    }

    /// Takes a state out, on disk if it is large.
    pub fn remove(&mut self, grouping: &Grouping, group: Row, update: usize) -> Result<Removed> {
        let position = self.position(grouping, group, update);
        let is_large = self.has_large_state
            && self.states[position].as_deref().map_or(0, size_of_state)
                > SpilledState::threshold(&self.space);
        if is_large || self.spilled.contains_key(&position) {
            self.spill(position)?;
            return Ok(Removed::Spilled(self.spilled.remove(&position).unwrap_or_default()));
        }
        Ok(Removed::InMemory(self.take_state(position)))
    }

    /// Stores each state in its field: finished if the grouping is complete, and else serialized.
    pub fn write_out(
        &mut self,
        grouping: &Grouping,
        groups: &[Row],
        heap: &mut Heap,
        stop: &Stop,
    ) -> Result<()> {
        let (mut arena, mut serialized) = (Bump::new(), Vec::new());
        for (number, update) in grouping.updates.iter().enumerate() {
            let UpdateKind::Custom { aggregator, .. } = &update.kind else { continue };
            let field = &grouping.layout.fields[update.field];
            for group in groups {
                let position = self.position(grouping, *group, number);
                let state = self.take_state(position);
                let mut state = state.unwrap_or_else(|| aggregator.start());
                arena.reset();
                let value = if !grouping.complete {
                    serialized.clear();
                    state.serialize(&mut serialized);
                    drop(state);
                    Ok(Datum::Bytes(&serialized))
                } else if self.has_spilled()
                    && let Some(mut spilled) = self.spilled.remove(&position)
                {
                    spilled.push(state, &self.space)?;
                    self.release_unused();
                    spilled.finish(&**aggregator, &self.space, stop, &arena)
                } else {
                    let value = state.finish(&arena);
                    drop(state);
                    value
                };
                let value = value.map_err(|error| error.at(update.span))?;
                if self.has_large_state {
                    self.release_unused();
                }
                group.set(field, value);
                if let Datum::Bytes(bytes) = value {
                    group.keep(field.text(), bytes, heap)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) enum Removed {
    /// `None` if it has seen no row.
    InMemory(Option<Box<dyn AggregateState>>),
    Spilled(SpilledState),
}

fn size_of_state(state: &dyn AggregateState) -> usize {
    state.size() + OVERHEAD_OF_A_STATE
}
