//! What a plan refers to by id, because it is not plain data.

use std::sync::Arc;

use firesteel_types::TableSource;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TableId(pub u32);

/// Goes with a query from analysis to its last task.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    tables: Vec<Arc<dyn TableSource>>,
}

impl Resources {
    /// The id of `table`, which is the same each time it is added.
    pub fn add_table(&mut self, table: Arc<dyn TableSource>) -> TableId {
        let known = self.tables.iter().position(|known| Arc::ptr_eq(known, &table));
        let index = known.unwrap_or_else(|| {
            self.tables.push(table);
            self.tables.len() - 1
        });
        TableId(index as u32)
    }

    pub fn table(&self, id: TableId) -> &Arc<dyn TableSource> {
        &self.tables[id.0 as usize]
    }

    pub fn tables(&self) -> &[Arc<dyn TableSource>] {
        &self.tables
    }
}
