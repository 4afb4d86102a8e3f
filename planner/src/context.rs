//! What the phases of planning one query share.

use std::cell::Cell;

use firesteel_functions::Environment;
use firesteel_plan::{ColumnId, Resources};
use firesteel_types::{Collation, Result, Settings};

#[derive(Clone, Debug)]
pub struct QueryContext {
    pub settings: Settings,
    pub environment: Environment,
    pub resources: Resources,
    /// Those of all machines together.
    pub threads: usize,
    pub machines: usize,
    /// In bytes.
    pub memory_limit: u64,
    pub memory_fallback: MemoryFallback,
    /// Whether a function takes a key, perhaps in a view, so that no error may quote a string.
    pub takes_key: bool,
    /// That of the literals and casts which are being analyzed, as a view or a table may give one.
    pub default_collation: Collation,
    /// A view within more views than this only gives its columns, so that the plan cannot be run.
    pub expanded_view_levels: usize,
    next_column: Cell<u32>,
}

/// How much speed a plan gives up so that all of its state can be spilled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryFallback {
    #[default]
    None,
    /// Every join with keys is shuffled, and shares its stage with no other operator's state.
    ShuffledJoins,
    /// Besides, a nested loop join runs in one task, which takes its table in rounds.
    GatheredLoops,
}

impl QueryContext {
    pub fn new(settings: Settings, threads: usize, memory_limit: u64) -> Result<Self> {
        let environment = Environment::new(&settings)?;
        let (resources, memory_fallback, takes_key, next_column) = Default::default();
        Ok(Self {
            settings,
            environment,
            resources,
            threads,
            machines: 1,
            memory_limit,
            memory_fallback,
            takes_key,
            default_collation: Collation::Plain,
            expanded_view_levels: usize::MAX,
            next_column,
        })
    }

    /// An id that no other column of the query has.
    pub fn new_column(&self) -> ColumnId {
        ColumnId(self.next_column.replace(self.next_column.get() + 1))
    }
}
