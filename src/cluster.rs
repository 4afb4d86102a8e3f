//! What the Python package needs to run a session on many machines. It is not part of the API.

use std::sync::Arc;

use firesteel_engine::cluster::RecipeReader;
pub use firesteel_engine::cluster::{
    Answer, Network, Reply, Worker, WorkerInfo, start_worker as start_worker_with,
};
use firesteel_types::{BatchOperator, OperatorRecipe, wire};

use crate::Result;
use crate::source::{Writer, WriterOperator};
use crate::udf::{BatchFunction, FunctionOperator};

/// The batch functions and writers that a worker's program has, each made from its `to_bytes`.
pub trait Extensions: Send + Sync {
    fn function(&self, bytes: &[u8]) -> Result<Arc<dyn BatchFunction>>;

    fn writer(&self, bytes: &[u8]) -> Result<Arc<dyn Writer>>;
}

/// A worker for this machine, and what the driver is to know of it.
pub fn start_worker(
    name: &str,
    threads: usize,
    memory_limit: Option<u64>,
    network: Arc<dyn Network>,
    extensions: Option<Arc<dyn Extensions>>,
) -> Result<(Worker, WorkerInfo)> {
    start_worker_with(name, threads, memory_limit, network, Box::new(UsersOperators(extensions)))
}

struct UsersOperators(Option<Arc<dyn Extensions>>);

impl RecipeReader for UsersOperators {
    fn operator(&self, recipe: &OperatorRecipe) -> Result<Option<Arc<dyn BatchOperator>>> {
        let Some(known) = &self.0 else { return Ok(None) };
        Ok(match &*recipe.kind {
            FunctionOperator::KIND => {
                let (input, own) = wire::decode::<(_, Vec<u8>)>(&recipe.state)?;
                Some(Arc::new(FunctionOperator::new(known.function(&own)?, input)?))
            }
            WriterOperator::KIND => {
                let (name, fields, own) = wire::decode::<(_, _, Vec<u8>)>(&recipe.state)?;
                Some(Arc::new(WriterOperator::new(known.writer(&own)?, name, fields)))
            }
            _ => None,
        })
    }
}
