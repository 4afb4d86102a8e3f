//! The splits of a scan on a cluster. The driver reads the log, and a worker only the files.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use firesteel_sources::FileSystem;
use firesteel_sources::logged::{ForeignReader, foreign_split, runs};
use firesteel_types::wire::{self, Blob};
use firesteel_types::{DataType, RemoteSplit, Result, ScanRequest, Split, TableSource};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fields::{PlannedFile, ScanFields};
use super::footers::Footers;
use super::planning::PlannedSplit;
use super::reading::Reading;
use super::split::UnopenedSplit;
use super::{Files, Scan};
use crate::{DataFile, Deletes, Schema};

const KIND: &str = "files of a log";
/// A worker keeps the footers of at most so many tables.
const MOST_KEPT_TABLES: usize = 8;

/// What a worker reads of one file.
#[derive(Serialize, Deserialize)]
pub(super) struct Assignment {
    pub planned: PlannedFile,
    /// Those of its splits. `None` is the whole file as one split.
    first_rows: Option<RangeInclusive<u64>>,
}

#[derive(Serialize, Deserialize)]
struct Recipe {
    /// The schema and the file system, by which a worker knows a table again.
    table: Blob,
    description: String,
    kinds: ScanFields,
    parts: Vec<(usize, DataType)>,
    /// Each once, since one may apply to all files.
    deletes: Vec<Arc<Deletes>>,
    /// Each without its deletes, and with their positions among those.
    assignments: Vec<(Assignment, Vec<usize>)>,
}

impl Scan {
    pub(super) fn assign(
        &self,
        splits: Vec<PlannedSplit>,
        wanted: u64,
    ) -> Result<Vec<RemoteSplit>> {
        let table = Blob(wire::encode(&(&self.footers.schema, &self.footers.file_system))?);
        let assignment = |split: PlannedSplit| match split {
            PlannedSplit::Opened(split) => {
                let (planned, first) = (split.file.planned.clone(), split.stored.first_row);
                (split.rows(), Assignment { planned, first_rows: Some(first..=first) })
            }
            PlannedSplit::Unopened(split) => {
                (split.rows(), Assignment { planned: split.planned, first_rows: None })
            }
        };
        let remote_split = |(rows, run): (u64, Vec<Assignment>)| {
            let mut recipe = Recipe {
                table: table.clone(),
                description: self.description.clone(),
                kinds: self.kinds,
                parts: self.parts.clone(),
                deletes: Vec::new(),
                assignments: Vec::new(),
            };
            recipe.add(joined(run));
            foreign_split(rows, KIND, wire::encode(&recipe)?)
        };
        runs(splits.into_iter().map(assignment).collect(), wanted)
            .into_iter()
            .map(remote_split)
            .collect()
    }

    pub(super) fn assigned_splits(
        &self,
        assignments: &[Assignment],
        request: &ScanRequest,
    ) -> Result<Vec<Box<dyn Split>>> {
        let reading = Reading::new(self, request, assignments.iter().map(|it| &it.planned));
        let divided = assignments.iter().filter(|it| it.first_rows.is_some());
        let divided = Vec::from_iter(divided.map(|it| &*it.planned.file));
        let mut opened = self.footers.open_all(&divided).into_iter();
        let mut splits: Vec<Box<dyn Split>> = Vec::new();
        for Assignment { planned, first_rows } in assignments {
            if let Some(first_rows) = first_rows
                && let Some(matched) = opened.next()
            {
                let all = reading.splits(planned, matched?).into_iter();
                let own = all.filter(|split| first_rows.contains(&split.stored.first_row));
                splits.extend(own.map(|split| Box::new(split) as _));
            } else {
                let (reading, planned) = (Arc::clone(&reading), planned.clone());
                splits.push(Box::new(UnopenedSplit { reading, planned }));
            }
        }
        Ok(splits)
    }
}

/// With one assignment for the neighbouring splits of a file.
fn joined(mut run: Vec<Assignment>) -> Vec<Assignment> {
    run.dedup_by(|later, earlier| match (&later.first_rows, &mut earlier.first_rows) {
        (Some(next), Some(known))
            if later.planned.number == earlier.planned.number && known.end() < next.start() =>
        {
            *known = *known.start()..=*next.end();
            true
        }
        _ => false,
    });
    run
}

impl Recipe {
    fn add(&mut self, assignments: Vec<Assignment>) {
        let mut places = HashMap::new();
        for mut assignment in assignments {
            let mut file = DataFile::clone(&assignment.planned.file);
            let place = |deletes: Arc<Deletes>| {
                *places.entry(Arc::as_ptr(&deletes)).or_insert_with(|| {
                    self.deletes.push(deletes);
                    self.deletes.len() - 1
                })
            };
            let own_places = file.deletes.drain(..).map(place).collect();
            assignment.planned.file = Arc::new(file);
            self.assignments.push((assignment, own_places));
        }
    }
}

/// A worker's end of [`TableSource::remote_splits`], for these tables and for all other sources.
#[derive(Default)]
pub struct RemoteSplitReader {
    others: firesteel_sources::RemoteSplitReader,
    footers: Mutex<HashMap<Blob, Arc<Footers>>>,
}

impl RemoteSplitReader {
    /// The tables that have the rows of a remote split, in order. `foreign` opens those of later crates.
    pub fn open(
        &self,
        recipe: &[u8],
        foreign: ForeignReader<'_>,
    ) -> Result<Vec<Arc<dyn TableSource>>> {
        self.others.open_with(recipe, &|kind, recipe| match kind {
            KIND => Ok(vec![Arc::new(self.scan_of(wire::decode(recipe)?)?)]),
            _ => foreign(kind, recipe),
        })
    }

    fn scan_of(&self, recipe: Recipe) -> Result<Scan> {
        let Recipe { table, description, kinds, parts, deletes, assignments } = recipe;
        let with_deletes = |(mut assignment, places): (Assignment, Vec<usize>)| {
            let own = places.into_iter().map(|at| Arc::clone(&deletes[at]));
            Arc::make_mut(&mut assignment.planned.file).deletes.extend(own);
            assignment
        };
        let files = Files::Assigned(assignments.into_iter().map(with_deletes).collect());
        let scan = Scan::new(files, self.footers_of(table)?, description);
        Ok(Scan { parts, ..scan }.with_kinds(kinds))
    }

    fn footers_of(&self, table: Blob) -> Result<Arc<Footers>> {
        let mut kept = self.footers.lock();
        if let Some(footers) = kept.get(&table) {
            return Ok(Arc::clone(footers));
        }
        if kept.len() >= MOST_KEPT_TABLES {
            kept.clear();
        }
        let (schema, file_system): (Arc<Schema>, FileSystem) = wire::decode(&table.0)?;
        Ok(Arc::clone(kept.entry(table).or_insert(Arc::new(Footers::new(schema, file_system)))))
    }
}
