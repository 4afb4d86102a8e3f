//! The operator of a recursive common table, which runs one job for each level.

use std::fmt;
use std::sync::{Arc, PoisonError};

use firesteel_functions::place::ROW_BITS;
use firesteel_plan::{Computation, RunInputs, TableId};
use firesteel_types::settings::{RECURSION_LEVEL_LIMIT, RECURSION_ROW_LIMIT};
use firesteel_types::{Batch, Error, Field, Result, TableSource};

use crate::cache::Shelf;
use crate::kept_batches::{KeptBatch, KeptBatches};
use crate::spill_file::SpillFile;
use crate::{PreparedJob, Runtime};

/// Plans each level when it is about to run, for the rows that it then reads.
pub trait LevelPlanner: Send + Sync {
    /// The job of the first level.
    fn anchor(&self) -> Result<Arc<PreparedJob>>;

    /// The job of the level that follows the rows of `previous`.
    fn step(&self, previous: Arc<dyn TableSource>) -> Result<Arc<PreparedJob>>;

    /// Rows that these jobs have given, as a table that has statistics and can travel.
    fn table(&self, batches: Vec<Batch>) -> Arc<dyn TableSource>;
}

/// The rows of the anchor, and then those of the step again and again until it gives none.
pub struct RecursiveTable {
    pub table: TableId,
    pub levels: Box<dyn LevelPlanner>,
    /// Without a step, this is a common table that runs once so that all its uses see the same rows.
    pub has_step: bool,
    /// The most steps that may give rows.
    pub max_levels: Option<u64>,
    pub max_rows: Option<u64>,
    pub fields: Vec<Field>,
    pub runtime: Runtime,
}

impl RecursiveTable {
    /// Stops after the level that brings the rows to `limit`.
    fn all_rows(&self, inputs: &RunInputs, limit: Option<u64>) -> Result<Arc<dyn TableSource>> {
        let (mut batches, mut rows) = (Vec::new(), 0);
        let mut job = self.levels.anchor()?;
        let file = Arc::new(SpillFile::new(job.spill_folders()));
        let shelf = Shelf::new(self.runtime.memory(), &file);
        // The workers of a cluster get the rows with their tasks.
        let travels = self.runtime.has_cluster();
        for level in 0_u64.. {
            let (first_batch, rows_before) = (batches.len(), rows);
            for batch in
                job.start_with(RunInputs { first_place: level << ROW_BITS, ..inputs.clone() })
            {
                let batch = batch?;
                rows += batch.rows as u64;
                batches.push(Arc::new(KeptBatch::new(batch, &shelf, !travels)?));
            }
            if !self.has_step || rows == rows_before {
                break;
            } else if self.max_levels == Some(level) {
                return Err(too_many_levels(level));
            } else if limit.is_some_and(|limit| rows >= limit) {
                break;
            } else if let Some(most) = self.max_rows.filter(|most| rows >= *most) {
                return Err(too_many_rows(most));
            }
            let previous = &batches[first_batch..];
            let is_in_memory = previous.iter().all(|batch| batch.is_in_memory());
            job = self.levels.step(self.table_of(previous, is_in_memory)?)?;
        }
        self.table_of(&batches, travels)
    }

    /// Only a table that is not `loaded` counts its rows against the memory limit.
    fn table_of(&self, batches: &[Arc<KeptBatch>], loaded: bool) -> Result<Arc<dyn TableSource>> {
        if !loaded {
            return Ok(Arc::new(KeptBatches::new(self.fields.clone(), batches.to_vec())));
        }
        Ok(self.levels.table(batches.iter().map(|batch| batch.load()).collect::<Result<_>>()?))
    }
}

impl Computation for RecursiveTable {
    fn compute(&self, inputs: &RunInputs, limit: Option<u64>) -> Result<Arc<dyn TableSource>> {
        if self.has_step {
            return self.all_rows(inputs, limit);
        }
        let mut computed = inputs.computed.lock().unwrap_or_else(PoisonError::into_inner);
        let rows = Arc::clone(computed.entry(self.table).or_default());
        drop(computed);
        rows.get_or_init(|| self.all_rows(inputs, None)).clone()
    }
}

fn too_many_levels(limit: u64) -> Error {
    let key = RECURSION_LEVEL_LIMIT.key();
    let message = format!(
        "The recursion has more than {limit} levels. If it does end, raise MAX RECURSION LEVEL or \
         {key}."
    );
    Error::new("RECURSION_LEVEL_LIMIT_EXCEEDED", message)
}

fn too_many_rows(limit: u64) -> Error {
    let key = RECURSION_ROW_LIMIT.key();
    let message = format!("The recursion has reached {limit} rows. If it does end, raise {key}.");
    Error::new("RECURSION_ROW_LIMIT_EXCEEDED", message)
}

impl fmt::Debug for RecursiveTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RecursiveTable").field(&self.table).finish()
    }
}
