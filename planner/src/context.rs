//! What the phases of planning one query share.

use std::cell::Cell;

use firesteel_functions::Environment;
use firesteel_plan::{ColumnId, Resources};
use firesteel_types::{Result, Settings};

#[derive(Clone, Debug)]
pub struct QueryContext {
    pub settings: Settings,
    pub environment: Environment,
    pub resources: Resources,
    pub threads: usize,
    /// In bytes.
    pub memory_limit: u64,
    next_column: Cell<u32>,
}

impl QueryContext {
    pub fn new(settings: Settings, threads: usize, memory_limit: u64) -> Result<Self> {
        let environment = Environment::new(&settings)?;
        let (resources, next_column) = Default::default();
        Ok(Self { settings, environment, resources, threads, memory_limit, next_column })
    }

    /// An id that no other column of the query has.
    pub fn new_column(&self) -> ColumnId {
        ColumnId(self.next_column.replace(self.next_column.get() + 1))
    }
}
