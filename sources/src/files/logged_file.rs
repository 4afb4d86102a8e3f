//! A file that a table's log names. It is found without a listing, and its columns by their ids.

use std::fs;
use std::sync::Arc;
use std::time::SystemTime;

use firesteel_types::{
    Batch, BatchIter, Column, ColumnStatistics, Field, LazyBatches, NameCase, Result, Split,
    TableStatistics,
};

use super::{DataFile, FileScan, FileSet, OpenRequest, cannot_list, is_absence, local_path};
use crate::avro::LoggedAvroFile;
use crate::bucket::{Object, Place};
use crate::options::Options;
use crate::orc::OrcFiles;
use crate::parquet::{self, Footer, ParquetFile, TRUNCATING_OPTION};
use crate::{FileSystem, missing_file};

/// About what the footer of an ORC file takes for each column.
const ORC_BYTES_OF_A_COLUMN: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LoggedFormat {
    /// As Spark reads it for Delta Lake: old dates may be in the Julian calendar, and the table's
    /// timestamps have microseconds whatever the file's have.
    SparkParquet,
    /// All its dates are Gregorian.
    Parquet,
    Orc,
    Avro,
}

pub struct SplitInFile {
    /// How many rows of the file come before it.
    pub first_row: u64,
    pub split: Box<dyn DetachableSplit>,
}

pub trait DetachableSplit: Split {
    /// They may outlive the split, so that a file can be opened, read and forgotten in one step.
    fn detached_batches(&self) -> Result<Box<dyn LazyBatches>>;
}

/// For a format that decodes all columns of a batch at once.
pub fn as_lazy(batches: BatchIter<'static>) -> Box<dyn LazyBatches> {
    Box::new(DecodedBatches { batches, columns: Vec::new() })
}

struct DecodedBatches {
    batches: BatchIter<'static>,
    columns: Vec<Column>,
}

impl LazyBatches for DecodedBatches {
    fn advance(&mut self) -> Result<Option<usize>> {
        let Some(Batch { columns, rows }) = self.batches.next().transpose()? else {
            return Ok(None);
        };
        self.columns = columns;
        Ok(Some(rows))
    }

    fn column(&mut self, position: usize, picked: Option<&[u32]>) -> Result<Column> {
        let column = &self.columns[position];
        Ok(picked.map_or_else(|| column.clone(), |rows| column.take(rows)))
    }
}

/// A file whose footer has been read.
#[derive(Debug)]
pub struct LoggedFile(Opened);

#[derive(Debug)]
enum Opened {
    Parquet(Arc<ParquetFile>),
    Orc(OrcFiles),
    Avro(LoggedAvroFile),
}

impl LoggedFile {
    /// `size` is the one in the log. `choose` is given the file's fields, with their ids at every
    /// depth, and answers with the fields to read: by their names in the file, in the wanted types.
    pub fn open(
        location: &str,
        size: u64,
        format: LoggedFormat,
        file_system: &FileSystem,
        choose: &mut dyn FnMut(&[Field]) -> Vec<Field>,
    ) -> Result<Self> {
        let mut open = |file: DataFile| Self::of(&file, format, file_system, choose).map(Self);
        let Some(place) = Place::of(location, &file_system.options())? else {
            return open(local_file(location)?);
        };
        let (key, modified) = (place.key.clone(), SystemTime::UNIX_EPOCH);
        let as_logged = Object { key, size, modified, tag: None };
        // Only a failure is worth a request for what is really there.
        open(remote_file(&place, as_logged)).or_else(|cause| match place.as_object() {
            Ok(None) => Err(missing_file(location)),
            Ok(Some(object)) if object.size != size => open(remote_file(&place, object)),
            _ => Err(cause),
        })
    }

    fn of(
        file: &DataFile,
        format: LoggedFormat,
        file_system: &FileSystem,
        choose: &mut dyn FnMut(&[Field]) -> Vec<Field>,
    ) -> Result<Opened> {
        if file.size == 0 {
            return Err(file.error("FAILED_READ_FILE.CANNOT_READ_FILE_FOOTER", "it is empty"));
        }
        let settings = file_system.settings();
        let read_footer = |options: &Options| {
            let request =
                OpenRequest { files: &[], schema: None, options, settings, detect: false };
            Footer::read(file, &request)
        };
        let footer = match format {
            LoggedFormat::SparkParquet => {
                let truncating = [(TRUNCATING_OPTION.to_owned(), "true".to_owned())];
                read_footer(&file_system.with_options(&truncating).options())?
            }
            LoggedFormat::Parquet => read_footer(&file_system.options())?.without_rebasing(),
            LoggedFormat::Orc => return OrcFiles::of_logged_file(file, choose).map(Opened::Orc),
            LoggedFormat::Avro => return LoggedAvroFile::open(file, choose).map(Opened::Avro),
        };
        let fields = choose(&parquet::fields_with_ids(&footer.arrow_fields));
        Ok(Opened::Parquet(Arc::new(ParquetFile::new(footer, &fields, NameCase::Ignored))))
    }

    pub fn rows(&self) -> u64 {
        match &self.0 {
            Opened::Parquet(file) => {
                (0..file.footer.metadata.num_row_groups()).map(|at| file.rows_in(at) as u64).sum()
            }
            Opened::Orc(file) => file.statistics().rows.unwrap_or_default(),
            Opened::Avro(file) => file.rows(),
        }
    }

    /// About how much memory it takes.
    pub fn memory_size(&self) -> usize {
        match &self.0 {
            // The bounds and the fields take about as much again.
            Opened::Parquet(file) => 2 * file.footer.metadata.memory_size(),
            Opened::Orc(file) => ORC_BYTES_OF_A_COLUMN * (1 + file.fields().len()),
            Opened::Avro(file) => file.memory_size(),
        }
    }

    /// Those that the filter does not rule out. With [`FileScan::numbers_rows`] each gives all its
    /// rows, so that counting them tells their positions.
    pub fn splits(&self, scan: &Arc<FileScan>) -> Vec<SplitInFile> {
        match &self.0 {
            Opened::Parquet(file) => parquet::splits_of(file, scan),
            Opened::Orc(file) => file.splits_of(0, scan),
            Opened::Avro(file) => file.splits(scan),
        }
    }

    /// For a table of so many `rows`, whose `fields` are the first that each file of the `sample` is
    /// read with. The guarantees hold only if those are all its files.
    pub fn statistics(sample: &[&Self], fields: &[Field], rows: u64) -> TableStatistics {
        let (mut files, mut sampled_rows) = (Vec::new(), 0);
        for sampled in sample {
            if let Opened::Parquet(file) = &sampled.0 {
                files.push(Arc::clone(file));
                sampled_rows += sampled.rows();
            }
        }
        let mut columns = match sampled_rows {
            0 => vec![ColumnStatistics::default(); fields.len()],
            _ => {
                let scale = rows as f64 / sampled_rows as f64;
                parquet::statistics_of_sample(&files, fields, scale).columns
            }
        };
        if files.len() < sample.len() {
            columns.iter_mut().for_each(|column| column.guarantees = Default::default());
        }
        TableStatistics { rows: Some(rows), rows_guaranteed: true, columns, sample: None }
    }
}

fn local_file(location: &str) -> Result<DataFile> {
    let path = local_path(location)?;
    let metadata = fs::metadata(&path).map_err(|cause| match is_absence(&cause) {
        true => missing_file(location),
        false => cannot_list(&path, cause),
    })?;
    // A table's files never change, so a kept footer stays right when its file gets another time.
    Ok(DataFile { path, size: metadata.len(), modified: None, partition: Vec::new(), remote: None })
}

fn remote_file(place: &Place, object: Object) -> DataFile {
    DataFile {
        path: place.to_string().into(),
        size: object.size,
        modified: None,
        partition: Vec::new(),
        remote: Some(Arc::new((place.clone(), object))),
    }
}
