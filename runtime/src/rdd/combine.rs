//! Combines the values of each key, in a table that spills.

use std::fmt;
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;

use firesteel_types::Result;
use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

use super::serializer::{Codec, weight};
use super::sorter::{Ranked, Sorter};
use super::task::{Allowance, Records, Task};

pub(super) type Merge<C, V> = Arc<dyn Fn(C, V) -> C + Send + Sync>;

/// How the values `V` of a key become one combined value `C`.
pub struct Aggregator<V, C> {
    create: Arc<dyn Fn(V) -> C + Send + Sync>,
    merge_value: Merge<C, V>,
    pub(super) merge_combiners: Merge<C, C>,
}

impl<V, C> Aggregator<V, C> {
    /// `create` takes a key's first value, and `merge_value` each further one. `merge_combiners`
    /// joins what was made of earlier values with what was made of later ones, after a map-side
    /// combine or a spill.
    pub fn new(
        create: impl Fn(V) -> C + Send + Sync + 'static,
        merge_value: impl Fn(C, V) -> C + Send + Sync + 'static,
        merge_combiners: impl Fn(C, C) -> C + Send + Sync + 'static,
    ) -> Self {
        Self {
            create: Arc::new(create),
            merge_value: Arc::new(merge_value),
            merge_combiners: Arc::new(merge_combiners),
        }
    }

    pub(super) fn add(&self, earlier: Option<C>, value: V) -> C {
        match earlier {
            Some(earlier) => (self.merge_value)(earlier, value),
            None => (self.create)(value),
        }
    }
}

impl<C: 'static> Aggregator<C, C> {
    /// For values that are combined already.
    pub(super) fn of_combiners(merge: &Merge<C, C>) -> Self {
        let (merge_value, merge_combiners) = (Arc::clone(merge), Arc::clone(merge));
        Self { create: Arc::new(|combined| combined), merge_value, merge_combiners }
    }
}

impl<V, C> fmt::Debug for Aggregator<V, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Aggregator").finish_non_exhaustive()
    }
}

/// The combined values, in the order in which their keys first came.
pub(super) struct Table<K, C> {
    entries: IndexMap<K, Combined<C>, FxBuildHasher>,
    codec: Codec<K, C>,
    allowance: Allowance,
    serialized: Vec<u8>,
}

struct Combined<C> {
    /// `None` only while it is being merged.
    value: Option<C>,
    updates: u64,
    weight: usize,
}

impl<K: Hash + Eq, C> Table<K, C> {
    pub fn new(task: &Task, codec: &Codec<K, C>) -> Self {
        let (codec, allowance) = (Arc::clone(codec), Allowance::new(&task.workspace));
        Self { entries: IndexMap::default(), codec, allowance, serialized: vec![] }
    }

    /// False if it must now be drained.
    pub fn add<V>(&mut self, (key, value): (K, V), aggregator: &Aggregator<V, C>) -> Result<bool> {
        let mut entry = match self.entries.entry(key) {
            Entry::Occupied(entry) => entry,
            Entry::Vacant(entry) => {
                entry.insert_entry(Combined { value: None, updates: 0, weight: 0 })
            }
        };
        let combined = entry.get_mut();
        combined.value = Some(aggregator.add(combined.value.take(), value));
        combined.updates += 1;
        // Weighing at each doubling takes linear time in all, and misses at most half.
        let Combined { value: Some(value), updates, weight: before } = entry.get() else {
            return Ok(true);
        };
        if !updates.is_power_of_two() {
            return Ok(true);
        }
        self.codec.write(entry.key(), value, &mut self.serialized)?;
        let more = weight::<K, Combined<C>>(self.serialized.len()).saturating_sub(*before);
        entry.get_mut().weight += more;
        self.allowance.grow(more)
    }

    pub fn drain(&mut self) -> impl Iterator<Item = (K, C)> + use<K, C> {
        self.allowance.release();
        pairs_of(std::mem::take(&mut self.entries))
    }
}

fn pairs_of<K, C>(
    entries: IndexMap<K, Combined<C>, FxBuildHasher>,
) -> impl Iterator<Item = (K, C)> {
    entries.into_iter().filter_map(|(key, combined)| Some((key, combined.value?)))
}

/// One pair for each key of `pairs`.
pub(super) fn combined<K: Hash + Eq + 'static, V, C: 'static>(
    task: &Rc<Task>,
    codec: &Codec<K, C>,
    aggregator: &Aggregator<V, C>,
    pairs: Records<(K, V)>,
) -> Result<Records<(K, C)>> {
    let (mut table, mut spilled) = (Table::new(task, codec), None);
    for pair in pairs {
        if !table.add(pair, aggregator)? {
            let sorter = spilled.get_or_insert_with(|| Sorter::new(task, codec, None));
            sorter.add(table.drain())?;
            sorter.spill()?;
        }
    }
    task.check()?;
    let Some(mut sorter) = spilled else {
        return Ok(task.until_failure(table.allowance.held_by(pairs_of(table.entries)).map(Ok)));
    };
    sorter.add(table.drain())?;
    Ok(merge_neighbours(sorter.finish()?, Arc::clone(&aggregator.merge_combiners)))
}

/// Different keys may have the same hash, and then lie mixed.
fn merge_neighbours<K: Eq + 'static, C: 'static>(
    by_hash: Records<Ranked<K, C>>,
    merge: Merge<C, C>,
) -> Records<(K, C)> {
    let mut by_hash = by_hash.peekable();
    let same_hash = std::iter::from_fn(move || {
        let (hash, first) = by_hash.next()?;
        let mut pairs = vec![first];
        while let Some((_, (key, later))) = by_hash.next_if(|(next, _)| *next == hash) {
            let merged = match pairs.iter().position(|(known, _)| *known == key) {
                Some(position) => merge(pairs.swap_remove(position).1, later),
                None => later,
            };
            pairs.push((key, merged));
        }
        Some(pairs)
    });
    Box::new(same_hash.flatten())
}
