//! Writes the rows of one job as new files, for a later commit.

mod columns;
#[cfg(test)]
pub(crate) mod fixture;
mod folders;
mod row_changes;
mod summary;
mod task;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::{BTreeMap, HashSet};
use std::mem::take;
use std::sync::Arc;

use firesteel_sources::FileSystem;
use firesteel_sources::logged::{despite_cancelling, sync_folders_above};
use firesteel_types::{
    BatchOperator, Error, FileLayout, OperatorRecipe, Result, Settings, Table, TableSource,
    Transaction, Transform, WriteRequest, wire,
};
use parking_lot::Mutex;

pub use self::row_changes::ChangedRows;
use self::row_changes::{ACTION_COLUMN, RowChangeRules, RowChanges};
use self::writer::{Receipt, Writer};
use crate::scan::Scan;
use crate::{DataFile, FileFormat, NewFile, Partition, WriteLayout};

/// A [`Table`] that only collects files. Its commit publishes nothing, and files that are not
/// [taken](Self::take) are deleted.
///
/// Its rows have the table's columns, and then the value of each partition field under its
/// [name](partition_column_name).
pub struct NewFiles {
    layout: WriteLayout,
    file_system: FileSystem,
    description: String,
    row_changes: Option<RowChangeRules>,
    committed: Mutex<Collected>,
}

#[derive(Debug, Default)]
pub struct Written {
    pub files: Vec<NewFile>,
    /// For each of the files, whether it has updated rows. None has unless they are kept apart.
    pub are_updates: Vec<bool>,
    /// By the number of their file.
    pub changed: BTreeMap<u64, ChangedRows>,
    pub inserted_rows: u64,
    /// Whether a row of the table has come twice, although that is not allowed.
    pub has_repeats: bool,
}

/// What the receipts so far say.
#[derive(Default)]
struct Collected {
    /// Each with whether it has updated rows.
    files: Vec<(NewFile, bool)>,
    changes: RowChanges,
}

pub fn partition_column_name(index: usize) -> String {
    format!("$partition{index}")
}

/// The writer that has given `recipe` on another machine, if it is this one or that of a source.
pub fn operator(recipe: &OperatorRecipe) -> Result<Option<Arc<dyn BatchOperator>>> {
    match &*recipe.kind {
        Writer::KIND => Ok(Some(Arc::new(Writer::of_recipe(&recipe.state)?))),
        _ => firesteel_sources::operator(recipe),
    }
}

impl NewFiles {
    pub fn new(layout: WriteLayout, file_system: FileSystem, description: String) -> Self {
        Self { layout, file_system, description, row_changes: None, committed: Mutex::default() }
    }

    /// Its rows then end in three more columns: what becomes of the row, the number of its file and
    /// its position there. `separates_updates` puts updated and inserted rows in different files.
    pub fn of_row_changes(mut self, allows_repeats: bool, separates_updates: bool) -> Self {
        self.row_changes = Some(RowChangeRules { allows_repeats, separates_updates });
        self
    }

    /// What has been committed since the last call. The files are then the caller's.
    pub fn take(&self) -> Written {
        let Collected { files, changes } = take(&mut *self.committed.lock());
        let (files, are_updates) = files.into_iter().unzip();
        let forbids_repeats = self.row_changes.is_some_and(|rules| !rules.allows_repeats);
        let has_repeats = forbids_repeats && changes.has_repeats();
        let inserted_rows = changes.inserted_rows;
        Written { files, are_updates, changed: changes.into_changed(), inserted_rows, has_repeats }
    }

    fn delete(&self, locations: &[String]) {
        // What is left is no part of the table, and is for its upkeep to remove.
        despite_cancelling(|| self.file_system.delete(locations)).ok();
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        self.delete(&Vec::from_iter(self.take().files.into_iter().map(|file| file.location)));
    }
}

impl Table for NewFiles {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn snapshot(&self, _: &Settings) -> Result<Arc<dyn TableSource>> {
        let as_data_file = |(file, _): &(NewFile, bool)| Arc::new(file.as_data_file(&self.layout));
        let files = self.committed.lock().files.iter().map(as_data_file).collect();
        let schema = Arc::clone(&self.layout.schema);
        Ok(Scan::of_files(schema, files, self.file_system.clone(), self.describe())?.into_source())
    }

    fn file_layout(&self, _: &Settings) -> Result<Option<FileLayout>> {
        let columns = (0..self.layout.partition_fields.len()).map(partition_column_name);
        let separates_updates = self.row_changes.is_some_and(|rules| rules.separates_updates);
        let action = separates_updates.then(|| ACTION_COLUMN.to_owned());
        Ok(Some(FileLayout {
            partition_by: columns.chain(action).collect(),
            ..FileLayout::default()
        }))
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        let writer = Writer::new(self, request)?;
        if request.fields.len() != writer.job.column_count() {
            return Err(Error::internal("the rows for new files have too many or too few columns"));
        }
        Ok(Some(Box::new(Collection { table: self, writer, received: Collected::default() })))
    }
}

struct Collection<'a> {
    table: &'a NewFiles,
    writer: Writer,
    received: Collected,
}

impl Transaction for Collection<'_> {
    fn writer(&self) -> Arc<dyn BatchOperator> {
        Arc::new(self.writer.clone())
    }

    fn receive(&mut self, receipt: &[u8]) -> Result<()> {
        let Receipt { files, changes } = wire::decode(receipt)?;
        self.received.files.extend(files);
        self.received.changes.add(changes);
        Ok(())
    }

    fn commit(mut self: Box<Self>) -> Result<()> {
        sync_folders_above(self.received.files.iter().map(|(file, _)| &*file.location))?;
        let Collected { mut files, changes } = take(&mut self.received);
        // The sort is stable, so the files of one task stay in the order of their rows.
        files.sort_by(|(a, _), (b, _)| a.task_position().cmp(b.task_position()));
        let counted = HashSet::from_iter(files.iter().map(|(file, _)| &*file.location));
        self.writer.hand_over(&counted);
        let mut committed = self.table.committed.lock();
        committed.files.extend(files);
        committed.changes.add(changes);
        Ok(())
    }
}

impl Drop for Collection<'_> {
    fn drop(&mut self) {
        let mut locations = despite_cancelling(|| self.writer.leftovers());
        locations.extend(self.received.files.drain(..).map(|(file, _)| file.location));
        self.table.delete(&locations);
    }
}

impl NewFile {
    /// As the text after `part-` in its name.
    fn task_position(&self) -> &str {
        self.location.rsplit('/').next().and_then(|name| name.split('-').nth(1)).unwrap_or_default()
    }

    /// By which it can be scanned.
    pub fn as_data_file(&self, layout: &WriteLayout) -> DataFile {
        let fields = layout.partition_fields.iter().zip(&self.partition_values);
        let constants = fields.filter_map(|(field, value)| match field.source[..] {
            [column] if field.transform == Transform::Identity => Some((column, value.clone())),
            _ => None,
        });
        let (values, constants) = (self.partition_values.clone(), constants.collect());
        DataFile {
            location: self.location.clone(),
            recorded_path: self.location.as_str().into(),
            format: FileFormat::Parquet,
            size: self.size,
            rows: Some(self.rows),
            modified: None,
            partition: Arc::new(Partition { scheme: layout.scheme, values, constants }),
            deletes: Vec::new(),
        }
    }
}
