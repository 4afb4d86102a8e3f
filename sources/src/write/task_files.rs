//! The files of one opened writer: which file each row goes to, and what it is called.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use firesteel_functions::Environment;
use firesteel_functions::cast::to_text;
use firesteel_types::{Batch, Column, Datum, Field, Result, TaskPosition};

use super::output::{Means, Output};
use super::queue::RowQueue;
use super::writer::{FileWriter, Receipt};
use super::{Staging, WrittenPartition};
use crate::files::folder_name;

/// A file is ended once it has so many bytes, unless the query has laid out the rows.
const LARGE_FILE_BYTES: u64 = 512 << 20;

/// What the rows of one file have in common.
#[derive(Clone, Default, PartialEq)]
struct FileKey {
    folder: PathBuf,
    bucket: Option<i128>,
}

struct CurrentFile {
    key: FileKey,
    path: PathBuf,
    rows: usize,
}

/// Takes rows in order, and starts a new file wherever their partition or bucket changes. Dropping
/// it deletes the files.
pub(super) struct TaskFiles {
    queue: RowQueue<dyn Output>,
    staging: Staging,
    position: TaskPosition,
    partition_columns: Vec<(usize, Field)>,
    bucket_column: Option<usize>,
    has_hive_buckets: bool,
    stored_columns: Vec<usize>,
    environment: Environment,
    most_file_rows: usize,
    limits_file_size: bool,
    current: Option<CurrentFile>,
    /// By folder.
    partitions: HashMap<PathBuf, WrittenPartition>,
    file_counts: HashMap<PathBuf, usize>,
}

impl TaskFiles {
    pub fn new(writer: &FileWriter, position: TaskPosition, means: Means) -> Result<Self> {
        let encoding = &writer.encoding;
        let partition_column = |at: &usize| (*at, encoding.fields[*at].clone());
        Ok(Self {
            queue: RowQueue::new(encoding.output()?, means),
            staging: writer.staging()?,
            position,
            partition_columns: encoding.partition_by.iter().map(partition_column).collect(),
            bucket_column: encoding.has_buckets.then_some(encoding.fields.len()),
            has_hive_buckets: encoding.has_hive_buckets,
            stored_columns: encoding.stored_columns(),
            environment: encoding.environment()?,
            most_file_rows: encoding.most_file_rows()?,
            limits_file_size: encoding.limits_file_size,
            current: None,
            partitions: HashMap::new(),
            file_counts: HashMap::new(),
        })
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let stored = self.stored_columns.iter().map(|at| batch.columns[*at].clone());
        let stored = Batch { columns: stored.collect(), rows: batch.rows };
        let mut start = 0;
        while start < batch.rows {
            let keys = self.partition_columns.iter().map(|(at, _)| at).chain(&self.bucket_column);
            let end = keys.fold(batch.rows, |end, at| end_of_run(&batch.columns[*at], start, end));
            let key = FileKey {
                folder: self.count_rows(batch, start, end)?,
                bucket: self.bucket_column.map(|at| batch.columns[at].get(start).as_i128()),
            };
            while start < end {
                start += self.add_some(&key, stored.slice(start, end - start));
            }
        }
        Ok(())
    }

    /// Counts the rows from `start` to `end`, which are of one partition, and gives its folder.
    fn count_rows(&mut self, batch: &Batch, start: usize, end: usize) -> Result<PathBuf> {
        let text = |(at, field): &(usize, Field)| {
            Ok(match batch.columns[*at].get(start) {
                Datum::Null | Datum::Bytes([]) => None,
                bytes @ Datum::Bytes(_) => Some(bytes.as_str()?.to_owned()),
                value => Some(to_text(value, &field.data_type, &self.environment)),
            })
        };
        let values = self.partition_columns.iter().map(text).collect::<Result<Vec<_>>>()?;
        let names = self.partition_columns.iter().zip(&values).map(|((_, field), value)| {
            folder_name(&field.name, value.as_deref().unwrap_or_default())
        });
        let folder = PathBuf::from_iter(names);
        if !values.is_empty() {
            let new = || WrittenPartition { values, folder: folder.clone(), rows: 0 };
            self.partitions.entry(folder.clone()).or_insert_with(new).rows += (end - start) as u64;
        }
        Ok(folder)
    }

    /// Adds as many of the first rows as one file takes, and counts them.
    fn add_some(&mut self, key: &FileKey, rows: Batch) -> usize {
        let has_room = |file: &CurrentFile| file.key == *key && file.rows < self.most_file_rows;
        let current = self.current.take().filter(has_room);
        let mut file = current.unwrap_or_else(|| self.begin_file(key.clone()));
        let count = rows.rows.min(self.most_file_rows - file.rows);
        self.queue.add(&rows.slice(0, count));
        file.rows += count;
        self.current = Some(file);
        count
    }

    /// Names sort in the order of the rows. Spark finds a file's bucket in the digits after its last `_`,
    /// and Hive in those at its start.
    fn begin_file(&mut self, key: FileKey) -> CurrentFile {
        let count = self.file_counts.entry(key.folder.clone()).or_default();
        let (number, id, extension) = (*count, self.staging.id(), self.queue.output.extension());
        *count += 1;
        let position = self.position;
        let name = match key.bucket {
            Some(bucket) => {
                let start = if self.has_hive_buckets { &format!("{bucket:05}_0_") } else { "" };
                format!("{start}part-{position}-{id}_{bucket:05}.c{number:05}{extension}")
            }
            None => format!("part-{position}-{id}-c{number:05}{extension}"),
        };
        let path = self.staging.new_file(&key.folder.join(name));
        self.queue.begin_file(path.clone());
        CurrentFile { key, path, rows: 0 }
    }

    /// A file without rows keeps the columns of a folder known.
    pub fn add_empty_file(&mut self) {
        self.begin_file(FileKey::default());
    }

    /// Whether it is time to [`flush`](Self::flush).
    pub fn is_full(&self) -> bool {
        self.queue.is_full()
    }

    /// Encodes the waiting rows.
    pub fn flush(&mut self) -> Result<()> {
        self.queue.flush()?;
        if self.limits_file_size {
            let size = |file: &CurrentFile| fs::metadata(&file.path).map_or(0, |it| it.len());
            self.current.take_if(|file| size(file) >= LARGE_FILE_BYTES);
        }
        Ok(())
    }

    /// Encodes the last rows, and leaves the files for the transaction.
    pub fn finish(mut self) -> Result<Receipt> {
        self.queue.finish()?;
        let partitions = self.partitions.into_values().collect();
        Ok(Receipt { deposit: self.staging.deposit()?, partitions })
    }
}

/// The first row after `start` whose value is another, or else `end`.
pub fn end_of_run(column: &Column, start: usize, end: usize) -> usize {
    let differs = |row: &usize| match (column.get(start), column.get(*row)) {
        (Datum::Float(first), Datum::Float(other)) => first.to_bits() != other.to_bits(),
        (first, other) => first != other,
    };
    (start + 1..end).find(differs).unwrap_or(end)
}
