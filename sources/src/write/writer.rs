//! The batch operator that writes files.

use std::fmt;
use std::sync::Arc;

use firesteel_types::{
    Batch, BatchOperator, Emit, OpenOperator, OperatorRecipe, Result, TaskContext, receipt_batch,
    wire,
};
use serde::{Deserialize, Serialize};

use super::commit::{Deposit, Depot};
use super::task_files::TaskFiles;
use super::{Encoding, Means, Staging, WrittenPartition};

/// The rows that are held for each thread until they are in their file, unless memory is short.
const BYTES_FOR_EACH_THREAD: u64 = 32 << 20;
/// The size of a file is known only once its rows are encoded, so no more than this is held.
const MOST_HELD_BYTES: u64 = 256 << 20;

/// The files of one opened writer.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    pub deposit: Deposit,
    pub partitions: Vec<WrittenPartition>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileWriter {
    pub(super) encoding: Arc<Encoding>,
    pub(super) depot: Arc<Depot>,
}

impl FileWriter {
    /// The [kind](OperatorRecipe::kind) of its recipe.
    pub const KIND: &str = "files";

    pub fn of_recipe(state: &[u8]) -> Result<Self> {
        wire::decode(state)
    }

    pub(super) fn staging(&self) -> Result<Staging> {
        Staging::for_depot(&self.depot, &self.encoding.options())
    }
}

/// Without its options, which may hold secrets.
impl fmt::Debug for FileWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("FileWriter")
    }
}

impl BatchOperator for FileWriter {
    fn describe(&self) -> String {
        "a writer of files".to_owned()
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        Ok(Box::new(OpenFileWriter { writer: self.clone(), task: task.clone(), files: None }))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state: wire::encode(self)? })
    }

    fn allows_concurrent_attempts(&self) -> bool {
        true
    }
}

struct OpenFileWriter {
    writer: FileWriter,
    task: TaskContext,
    /// `None` until the first row, since a task without rows writes nothing.
    files: Option<TaskFiles>,
}

impl OpenOperator for OpenFileWriter {
    fn push(&mut self, batch: Batch, _: Emit<'_>) -> Result<()> {
        let Self { writer, task, files } = self;
        let files = match files {
            Some(files) => files,
            None => files.insert(TaskFiles::new(writer, task.position, means_of(task))?),
        };
        files.add(&batch)?;
        if files.is_full() { on_threads_of(task, &mut || files.flush()) } else { Ok(()) }
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        let (mut files, mut receipt) = (self.files, None);
        if files.is_some() {
            on_threads_of(&self.task, &mut || {
                receipt = files.take().map(TaskFiles::finish).transpose()?;
                Ok(())
            })?;
        }
        receipt.map_or(Ok(()), |receipt| emit(receipt_batch(&wire::encode(&receipt)?)))
    }
}

pub(super) fn means_of(task: &TaskContext) -> Means {
    let wanted_bytes = BYTES_FOR_EACH_THREAD * task.threads.count() as u64;
    let held_bytes = wanted_bytes.min(task.memory).clamp(1 << 20, MOST_HELD_BYTES);
    Means { is_parallel: is_parallel(task), most_held_bytes: held_bytes as usize }
}

fn is_parallel(task: &TaskContext) -> bool {
    task.threads.count() > 1
}

pub(super) fn on_threads_of(
    task: &TaskContext,
    work: &mut (dyn FnMut() -> Result<()> + Send),
) -> Result<()> {
    if is_parallel(task) { task.threads.install(work) } else { work() }
}
