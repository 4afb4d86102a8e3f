//! Jobs on many machines.
//!
//! The driver runs the usual scheduler on a lineage whose blocks are on [`Worker`]s. One of its tasks
//! is a machine's share of a stage, which the worker divides among its threads as if it were the
//! whole. A worker fetches what its share reads straight from the others, a wave at a time.
//! Starting and watching the workers, and carrying messages, are left to a [`Network`].

mod cached;
mod description;
mod divide;
mod driver;
mod engagements;
mod exchange;
mod exports;
mod fetch;
mod frequent_keys;
mod members;
mod open_run;
mod parents;
mod protocol;
mod results;
pub mod simulation;
mod speculation;
mod waves;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use firesteel_types::{BatchOperator, OperatorRecipe, Result, TableSource};

pub use self::cached::CacheLoad;
pub(super) use self::description::{Description, describe};
pub(crate) use self::members::Cluster;
pub(super) use self::results::ClusterResults;
pub use self::worker::Worker;

/// Carries messages to [`Worker::handle`], and its answers back.
pub trait Network: Send + Sync {
    /// Those that can take work now, after starting one on each machine that has none. A worker
    /// calls only [`Self::send`].
    fn workers(&self) -> Result<Vec<WorkerInfo>>;

    fn send(&self, worker: &str, message: &[u8]) -> Box<dyn Reply>;

    /// For a message that needs no answer, and must not wait for the worker's tasks to end.
    fn tell(&self, worker: &str, message: &[u8]) {
        self.send(worker, message);
    }

    /// Ends a worker that has failed to answer, if it has not ended. Its name is never used again.
    fn dismiss(&self, worker: &str);
}

pub trait Reply: Send {
    /// The answer, if it comes within `patience`. An error says why none can come.
    fn wait(&mut self, patience: Duration) -> Result<Option<Answer>, String>;
}

pub type Answer = Box<dyn AsRef<[u8]> + Send>;

#[derive(Clone, Debug)]
pub struct WorkerInfo {
    pub name: String,
    pub threads: usize,
    pub memory_limit: u64,
}

/// How a worker reaches files, databases and batch operators. It opens tables on the worker's rayon pool.
pub trait Storage: Send + Sync {
    /// The tables that have the rows of a [`RemoteSplit`](firesteel_types::RemoteSplit), in order.
    fn open(&self, recipe: &[u8]) -> Result<Vec<Arc<dyn TableSource>>>;

    /// The operator that has given `recipe` on the driver.
    fn operator(&self, recipe: &OperatorRecipe) -> Result<Arc<dyn BatchOperator>>;
}
