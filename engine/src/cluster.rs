//! A worker of a cluster, with all that it needs to read and write tables.

use std::sync::Arc;

use firesteel_codegen::Cranelift;
use firesteel_lakehouse::scan::RemoteSplitReader;
use firesteel_lakehouse::write;
use firesteel_planner::PassingOn;
use firesteel_runtime::Runtime;
use firesteel_runtime::cluster::Storage;
pub use firesteel_runtime::cluster::{Answer, Network, Reply, Worker, WorkerInfo};
use firesteel_types::{BatchOperator, OperatorRecipe, TableSource};

use crate::catalog::discard::{self, Discard};
use crate::{Error, Result, machine};

/// Makes the operators and the tables that are not the engine's own. `None` is for a kind that it
/// does not know.
pub trait RecipeReader: Send + Sync {
    fn operator(&self, recipe: &OperatorRecipe) -> Result<Option<Arc<dyn BatchOperator>>>;

    /// One with the rows of a remote split.
    fn table(&self, _kind: &str, _recipe: &[u8]) -> Result<Option<Arc<dyn TableSource>>> {
        Ok(None)
    }
}

/// A worker for this machine, and what the driver is to know of it.
pub fn start_worker(
    name: &str,
    threads: usize,
    memory_limit: Option<u64>,
    network: Arc<dyn Network>,
    others: Box<dyn RecipeReader>,
) -> Result<(Worker, WorkerInfo)> {
    let memory_limit = memory_limit.unwrap_or_else(machine::default_memory_limit);
    let runtime = Runtime::new(threads, memory_limit, Arc::new(Cranelift::new()))?;
    let storage = Arc::new(Sources { reader: RemoteSplitReader::default(), others });
    let info = WorkerInfo { name: name.to_owned(), threads, memory_limit };
    Ok((Worker::new(name, runtime, network, storage), info))
}

struct Sources {
    reader: RemoteSplitReader,
    others: Box<dyn RecipeReader>,
}

impl Storage for Sources {
    fn open(&self, recipe: &[u8]) -> Result<Vec<Arc<dyn TableSource>>> {
        self.reader.open(recipe, &|kind, recipe| {
            Ok(vec![self.others.table(kind, recipe)?.ok_or_else(|| unknown(kind))?])
        })
    }

    fn operator(&self, recipe: &OperatorRecipe) -> Result<Arc<dyn BatchOperator>> {
        Ok(match &*recipe.kind {
            discard::FORMAT => Arc::new(Discard),
            PassingOn::KIND => {
                Arc::new(PassingOn::of_recipe(&recipe.state, |it| self.operator(it))?)
            }
            _ if let Some(writer) = write::operator(recipe)? => writer,
            kind => self.others.operator(recipe)?.ok_or_else(|| unknown(kind))?,
        })
    }
}

fn unknown(kind: &str) -> Error {
    Error::cannot_travel(format!("The {kind}"))
}
