//! The batch operator that writes new files.

use std::collections::HashSet;
use std::fmt;
use std::mem::take;
use std::sync::Arc;

use firesteel_sources::logged::LoggedWriter;
use firesteel_sources::{FileSystem, Options};
use firesteel_types::{
    Batch, BatchOperator, Emit, OpenOperator, OperatorRecipe, Result, TaskContext, WriteRequest,
    receipt_batch, wire,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::NewFiles;
use super::columns::StoredColumns;
use super::row_changes::{RowChangeRules, RowChanges};
use super::task::TaskFiles;
use crate::{NewFile, WriteLayout};

/// Of the text of a UUID, those that all files of one write share.
const SHARED_CHARACTERS: usize = 18;

/// What the driver tells each task.
#[derive(Serialize, Deserialize)]
pub(super) struct WriteJob {
    pub layout: WriteLayout,
    pub file_system: FileSystem,
    pub row_changes: Option<RowChangeRules>,
    /// Those of the layout, and then those of the write.
    options: Vec<(String, String)>,
    /// How the UUID in the name of each file begins. Each attempt of a task chooses the rest.
    id: String,
}

impl WriteJob {
    pub fn options(&self) -> Options<'_> {
        Options::new(&self.options, self.file_system.settings())
    }

    pub fn column_count(&self) -> usize {
        let of_changes = if self.row_changes.is_some() { 3 } else { 0 };
        self.layout.schema.fields.len() + self.layout.partition_fields.len() + of_changes
    }

    pub fn new_attempt_id(&self) -> String {
        format!("{}{}", self.id, &Uuid::new_v4().to_string()[SHARED_CHARACTERS..])
    }
}

/// What one opened writer has done.
#[derive(Serialize, Deserialize)]
pub(super) struct Receipt {
    /// Each with whether it has updated rows.
    pub files: Vec<(NewFile, bool)>,
    pub changes: RowChanges,
}

#[derive(Clone)]
pub(super) struct Writer {
    pub job: Arc<WriteJob>,
    /// `None` on a worker, whose files only the driver may delete.
    unclaimed: Option<Arc<Mutex<Unclaimed>>>,
}

/// The files of attempts that have ended, until a commit hands them over.
#[derive(Default)]
struct Unclaimed {
    /// Those that this process has written.
    locations: Vec<String>,
    may_be_on_workers: bool,
}

impl Writer {
    /// The [kind](OperatorRecipe::kind) of its recipe.
    pub const KIND: &str = "new files";

    /// Fails for all that a task could refuse before its first row.
    pub fn new(table: &NewFiles, request: &WriteRequest) -> Result<Self> {
        let job = WriteJob {
            layout: table.layout.clone(),
            file_system: table.file_system.clone(),
            row_changes: table.row_changes,
            options: [&table.layout.options, request.options].concat(),
            id: Uuid::new_v4().to_string()[..SHARED_CHARACTERS].to_owned(),
        };
        let columns = StoredColumns::new(&job.layout)?;
        LoggedWriter::require_valid(&columns.fields, &columns.annotations, &job.options())?;
        Ok(Self { job: Arc::new(job), unclaimed: Some(Arc::default()) })
    }

    pub fn of_recipe(state: &[u8]) -> Result<Self> {
        Ok(Self { job: wire::decode(state)?, unclaimed: None })
    }

    /// After this, those files are no [`leftovers`](Self::leftovers).
    pub fn hand_over(&self, counted: &HashSet<&str>) {
        if let Some(unclaimed) = &self.unclaimed {
            let mut unclaimed = unclaimed.lock();
            unclaimed.locations.retain(|location| !counted.contains(&**location));
            // Listing a large table after each write would cost more than a rare orphan does.
            unclaimed.may_be_on_workers = false;
        }
    }

    pub fn leftovers(&self) -> Vec<String> {
        let unclaimed = self.unclaimed.as_ref().map(|it| take(&mut *it.lock()));
        let Unclaimed { mut locations, may_be_on_workers } = unclaimed.unwrap_or_default();
        if may_be_on_workers {
            let WriteJob { layout, file_system, id, .. } = &*self.job;
            let all = file_system.list_below(&layout.folder).unwrap_or_default().into_iter();
            locations.extend(all.filter(|file| file.name().contains(id)).map(|file| file.location));
        }
        locations
    }
}

/// Without its options, which may hold secrets.
impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Writer")
    }
}

impl BatchOperator for Writer {
    fn describe(&self) -> String {
        "a writer of a table's new files".to_owned()
    }

    fn open(&self, task: &TaskContext) -> Result<Box<dyn OpenOperator>> {
        let (writer, task) = (self.clone(), task.clone());
        Ok(Box::new(OpenWriter { writer, task, files: None, changes: RowChanges::default() }))
    }

    fn recipe(&self) -> Result<OperatorRecipe> {
        if let Some(unclaimed) = &self.unclaimed {
            unclaimed.lock().may_be_on_workers = true;
        }
        Ok(OperatorRecipe { kind: Self::KIND.to_owned(), state: wire::encode(&self.job)? })
    }

    fn allows_concurrent_attempts(&self) -> bool {
        true
    }
}

struct OpenWriter {
    writer: Writer,
    task: TaskContext,
    /// `None` until the first row that is written.
    files: Option<TaskFiles>,
    changes: RowChanges,
}

impl OpenOperator for OpenWriter {
    fn push(&mut self, batch: Batch, _: Emit<'_>) -> Result<()> {
        let job = &self.writer.job;
        let batch = match job.row_changes {
            Some(rules) => self.changes.record(batch, rules)?,
            None => {
                self.changes.inserted_rows += batch.rows as u64;
                batch
            }
        };
        match &mut self.files {
            _ if batch.rows == 0 => Ok(()),
            Some(files) => files.add(&batch),
            None => self.files.insert(TaskFiles::new(job, &self.task)?).add(&batch),
        }
    }

    fn finish(self: Box<Self>, emit: Emit<'_>) -> Result<()> {
        let files = self.files.map(TaskFiles::finish).transpose()?.unwrap_or_default();
        if let Some(unclaimed) = &self.writer.unclaimed {
            unclaimed.lock().locations.extend(files.iter().map(|(file, _)| file.location.clone()));
        }
        emit(receipt_batch(&wire::encode(&Receipt { files, changes: self.changes })?))
    }
}
