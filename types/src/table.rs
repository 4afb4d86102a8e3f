//! What the engine asks of a table that can change: snapshots to scan, and transactions to write.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Batch, BatchOperator, Column, Datum, Field, Repr, Result, Settings, TableSource};

/// A folder, a table in a catalog or a database, or a user's own.
pub trait Table: Send + Sync {
    /// A few words for `EXPLAIN`, such as the format and the path.
    fn describe(&self) -> String;

    /// Its columns and rows as they are now, which later commits do not change.
    fn snapshot(&self, settings: &Settings) -> Result<Arc<dyn TableSource>>;

    /// How it keeps rows in files, so that the plan can bring those of one file together. `None` if
    /// it does not matter which task writes a row.
    fn file_layout(&self, _settings: &Settings) -> Result<Option<FileLayout>> {
        Ok(None)
    }

    /// `None` if the table is to be left alone. Nothing changes before the commit, so the query
    /// that makes the rows may read this table.
    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>>;
}

/// One write to a [`Table`]. Dropping it without a commit aborts it.
pub trait Transaction {
    /// Takes the rows in each task, and emits only [receipts](receipt_batch). If the table has a
    /// [`FileLayout`], the rows of each of its partitions reach one opened writer in a row.
    fn writer(&self) -> Arc<dyn BatchOperator>;

    /// Takes a receipt of an attempt that counts, once all tasks have ended.
    fn receive(&mut self, receipt: &[u8]) -> Result<()>;

    /// Makes the rows of all receipts part of the table, at once. What other attempts have written
    /// must never be seen.
    fn commit(self: Box<Self>) -> Result<()>;
}

pub struct WriteRequest<'a> {
    /// Of the rows that the writer gets.
    pub fields: &'a [Field],
    pub existing: Existing,
    /// The values that a `PARTITION` clause gives to columns, with `None` for NULL. The rows have
    /// them too, and an overwrite replaces only such rows.
    pub partition: &'a [(String, Option<String>)],
    /// What [`Table::file_layout`] has answered.
    pub layout: Option<&'a FileLayout>,
    /// Whether the query or the buckets say which rows belong together, so that a task should write
    /// one file for each partition, however large.
    pub has_requested_layout: bool,
    /// For this write, in addition to the table's own.
    pub options: &'a [(String, String)],
    pub settings: &'a Settings,
}

/// What a write does if its target exists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Existing {
    Fail,
    /// Writes nothing.
    Keep,
    Append,
    Replace,
}

/// What `MERGE`, `UPDATE` or `DELETE` does with a row, as the writer gets it in a `TINYINT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowAction {
    /// The row has matched, and stays as it is.
    Keep,
    Insert,
    Update,
    Delete,
}

impl RowAction {
    /// The last columns of such rows: the action, the number of the old row's file, and its position.
    pub const COLUMNS: [&str; 3] = ["$action", "$file", "$position"];
}

/// How the rows of a table are divided among its files.
#[derive(Clone, Debug, Default)]
pub struct FileLayout {
    /// The columns whose values name a file's folders, from the outermost inward.
    pub partition_by: Vec<String>,
    pub buckets: Option<Buckets>,
    /// Whether the buckets have Hive's hash and file names, and not Spark's.
    pub has_hive_buckets: bool,
}

/// As in Spark, each file of a bucketed table holds the rows whose `columns` have one hash, modulo
/// `count`. The writer gets that remainder in one more column, after those of the table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Buckets {
    pub count: u32,
    pub columns: Vec<String>,
    /// The order of the rows in each file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sorted_by: Vec<String>,
}

/// What a writer emits to tell the commit what it has written: one `BINARY` value.
pub fn receipt_batch(receipt: &[u8]) -> Batch {
    Batch { columns: vec![Column::repeat(Datum::Bytes(receipt), Repr::Bytes, 1)], rows: 1 }
}
