//! Files that no catalog describes, as a [`Table`].

use std::sync::Arc;

use firesteel_types::{
    Error, Existing, Field, FileLayout, Result, Settings, Table, TableSource, Transaction,
    WriteRequest,
};

use crate::catalog::location;
use crate::options::Options;
use crate::write::{Encoding, FileTransaction, Replaced, Staged, Staging, overwrites_dynamically};
use crate::{open, partition_columns};

/// Any files, folders and globs can be read. Only one folder in a named format can be written.
pub struct Folder {
    /// `None` goes by the files' extensions.
    pub format: Option<String>,
    pub paths: Vec<String>,
    pub options: Vec<(String, String)>,
    /// In place of the columns that the files have.
    pub schema: Option<Vec<Field>>,
    /// For a write. `None` takes those of the folder, which must then exist.
    pub partition_by: Option<Vec<String>>,
}

impl Folder {
    /// The format and the folder that new rows go to.
    fn target(&self, settings: &Settings) -> Result<(&str, &str)> {
        let options = &Options::new(&self.options, settings);
        match (&self.format, &self.paths[..]) {
            (Some(format), [path])
                if self.partition_by.is_some() || location::is_folder(path, options)? =>
            {
                Ok((format, path))
            }
            _ => {
                let message = "Rows can be inserted into files only if the table is one folder, in \
                               a format that is named with USING.";
                Err(Error::new("UNSUPPORTED_INSERT.NOT_ALLOWED", message))
            }
        }
    }
}

impl Table for Folder {
    fn describe(&self) -> String {
        format!("{} {}", self.format.as_deref().unwrap_or("files"), self.paths.join(", "))
    }

    fn snapshot(&self, settings: &Settings) -> Result<Arc<dyn TableSource>> {
        open(self.format.as_deref(), &self.paths, &self.options, self.schema.as_deref(), settings)
    }

    fn file_layout(&self, settings: &Settings) -> Result<Option<FileLayout>> {
        let partition_by = match &self.partition_by {
            Some(columns) => columns.clone(),
            None => partition_columns(self.target(settings)?.1, &self.options, settings)?,
        };
        Ok(Some(FileLayout { partition_by, ..FileLayout::default() }))
    }

    fn begin(&self, request: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        let (format, path) = self.target(request.settings)?;
        let mut encoding = Encoding::new(format, path, &self.options, request)?;
        // Only the folder of a view is written without a word on its partitions.
        if self.partition_by.is_none() {
            encoding = encoding.for_table(&self.options)?;
        }
        let (existing, options) = (request.existing, &encoding.options());
        let is_partitioned = request.layout.is_some_and(|layout| !layout.partition_by.is_empty());
        let is_dynamic = is_partitioned && overwrites_dynamically(options)?;
        let Some(staging) = Staging::begin(path, existing, options)? else { return Ok(None) };
        let publish = move |Staged { staging, partitions }| match existing {
            Existing::Replace if is_dynamic => {
                let folders = partitions.into_iter().map(|partition| partition.folder);
                staging.commit(&Replaced::Folders(folders.collect()))
            }
            _ => staging.commit(&existing.into()),
        };
        Ok(Some(Box::new(FileTransaction::new(encoding, staging, publish))))
    }
}
