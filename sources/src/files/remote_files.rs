//! The splits of files that the workers of a cluster open for themselves.
//!
//! The driver names each file with its size and time, so all workers read what the query was planned
//! on. A worker gets a fraction of those of the file's splits that the scan's predicates leave; every
//! worker finds the same splits, since it has the same predicates.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use firesteel_types::{
    DataType, Field, NameCase, Result, Settings, Split, TableSource, TableStatistics, Value, wire,
};
use parking_lot::Mutex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::data_file::FileAddress;
use super::{FileScan, FileSet, FileTable, OpenRequest};
use crate::Format;
use crate::options::Options;

/// A worker keeps the footers and surveys of at most this many sets of files.
const MOST_OPEN_SETS: usize = 1024;

/// What it takes to open a table's files again in the same way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub(super) format: Format,
    options: Vec<(String, String)>,
    schema: Option<Vec<Field>>,
    settings: Settings,
    detect: bool,
}

impl Opening {
    pub(super) fn name_case(&self) -> NameCase {
        self.settings.name_case()
    }

    /// Of `opened`, which `request` with the `given` options has led to.
    pub(crate) fn new(
        format: Format,
        given: &[(String, String)],
        request: &OpenRequest,
        opened: &dyn FileSet,
    ) -> Self {
        let schema =
            if format.has_schema_in_footer() { Some(opened.fields()) } else { request.schema };
        let (options, settings) = (given.to_vec(), request.settings.clone());
        Self {
            format,
            options,
            schema: schema.map(<[_]>::to_vec),
            settings,
            detect: request.detect,
        }
    }

    /// If not, how a file is read depends on what the others show.
    pub(super) fn takes_files_singly(&self) -> bool {
        self.format.has_schema_in_footer() || (self.schema.is_some() && !self.detect)
    }

    fn open(&self, addresses: &[FileAddress]) -> Result<Arc<dyn FileSet>> {
        let options = &Options::new(&self.options, &self.settings);
        let files = addresses.iter().map(|address| address.find(options));
        self.format.open(&OpenRequest {
            files: &files.collect::<Result<Vec<_>>>()?,
            schema: self.schema.as_deref(),
            options,
            settings: &self.settings,
            detect: self.detect,
        })
    }
}

/// Its options may hold keys.
impl fmt::Debug for Opening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Opening").finish_non_exhaustive()
    }
}

/// The parts `wanted` out of `of` equal parts of a file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fraction {
    pub wanted: Range<usize>,
    pub of: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RemoteFileSplits {
    /// A position among the run's files.
    pub file: usize,
    pub fraction: Fraction,
    /// For each field that is a partition column, its value.
    pub folder_values: Vec<Option<Value>>,
}

#[derive(Serialize, Deserialize)]
pub struct RemoteFiles {
    pub(super) opening: Opening,
    pub(super) fields: Vec<Field>,
    pub(super) parts: Vec<(usize, DataType)>,
    pub(super) files: Vec<FileAddress>,
    pub(super) remote_files: Vec<RemoteFileSplits>,
}

impl RemoteFiles {
    /// A table for each share. It works on the current rayon pool.
    pub fn open(&self, opened: &OpenedFiles) -> Result<Vec<Arc<dyn TableSource>>> {
        let Self { opening, fields, parts, files, remote_files } = self;
        let all =
            (!opening.takes_files_singly()).then(|| opened.get(opening, files)).transpose()?;
        let open = |remote_file: &RemoteFileSplits| -> Result<Arc<dyn TableSource>> {
            let (set, file) = match &all {
                Some(all) => (Arc::clone(all), remote_file.file),
                None => (opened.get(opening, &files[remote_file.file..=remote_file.file])?, 0),
            };
            let splits = Arc::new(SomeSplits { set, file, fraction: remote_file.fraction.clone() });
            Ok(Arc::new(FileTable::of_remote_file(
                opening.format,
                splits,
                fields,
                &remote_file.folder_values,
                parts,
            )))
        };
        remote_files.par_iter().map(open).collect()
    }
}

/// By all that they were opened with.
#[derive(Default)]
pub struct OpenedFiles(Mutex<HashMap<Vec<u8>, Arc<dyn FileSet>>>);

impl OpenedFiles {
    fn get(&self, opening: &Opening, files: &[FileAddress]) -> Result<Arc<dyn FileSet>> {
        let key = wire::encode(&(opening, files))?;
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(Arc::clone(known));
        }
        let set = opening.open(files)?;
        let mut known = self.0.lock();
        if known.len() >= MOST_OPEN_SETS {
            known.clear();
        }
        known.insert(key, Arc::clone(&set));
        Ok(set)
    }
}

/// A share, as a set of one file.
#[derive(Debug)]
struct SomeSplits {
    set: Arc<dyn FileSet>,
    file: usize,
    fraction: Fraction,
}

impl FileSet for SomeSplits {
    fn fields(&self) -> &[Field] {
        self.set.fields()
    }

    fn statistics(&self) -> TableStatistics {
        TableStatistics::default()
    }

    fn splits(&self, _: usize, scan: &Arc<FileScan>) -> Vec<Box<dyn Split>> {
        let (mut all, Fraction { wanted, of }) = (self.set.splits(self.file, scan), &self.fraction);
        let [start, end] = [wanted.start, wanted.end].map(|part| part * all.len() / of);
        all.drain(start..end).collect()
    }
}
