//! Holds batches in a file that has no name, until they are sent.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use firesteel_types::{
    Batch, ColumnBuilder, Error, Field, Repr, Result, Sequence, SequenceBuilder,
};

pub struct Spool {
    folder: PathBuf,
    file: File,
    reprs: Vec<Repr>,
    /// For each batch its rows, and the bytes of each column.
    sizes: Vec<(usize, Vec<usize>)>,
}

impl Spool {
    pub fn new(folder: PathBuf, fields: &[Field]) -> Result<Self> {
        let file = std::fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        let file = file.map_err(|cause| failure(&folder, cause))?;
        let reprs = fields.iter().map(|field| field.data_type.repr()).collect();
        Ok(Self { folder, file, reprs, sizes: Vec::new() })
    }

    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let mut sizes = Vec::new();
        for (column, repr) in batch.columns.iter().zip(&self.reprs) {
            let mut values = SequenceBuilder::default();
            column.iter().for_each(|value| values.push(value, *repr));
            let bytes = values.finish()?;
            self.file.write_all(&bytes).map_err(|cause| failure(&self.folder, cause))?;
            sizes.push(bytes.len());
        }
        self.sizes.push((batch.rows, sizes));
        Ok(())
    }

    pub fn batches(&self) -> Result<impl Iterator<Item = Result<Batch>>> {
        (&self.file).rewind().map_err(|cause| failure(&self.folder, cause))?;
        let column = |(size, repr): (&usize, &Repr)| {
            let mut bytes = vec![0; *size];
            (&self.file).read_exact(&mut bytes).map_err(|cause| failure(&self.folder, cause))?;
            ColumnBuilder::collect(*repr, Sequence::new(&bytes).iter(*repr))
        };
        Ok(self.sizes.iter().map(move |(rows, sizes)| {
            let columns = sizes.iter().zip(&self.reprs).map(column);
            Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: *rows })
        }))
    }
}

fn failure(folder: &Path, cause: io::Error) -> Error {
    let message = format!("The rows for the database cannot be kept in {folder:?}: {cause}.");
    Error::new("TASK_WRITE_FAILED", message)
}
