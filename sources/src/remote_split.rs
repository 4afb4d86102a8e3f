//! Runs of a table's rows, described so that a worker on another machine can open them.

use std::sync::Arc;

use firesteel_types::wire::{self, Blob};
use firesteel_types::{Batch, Error, Field, Overlong, RemoteSplit, Result, TableSource};
use serde::{Deserialize, Serialize};

use crate::BatchTable;
use crate::declared::Declared;
use crate::files::{OpenedFiles, RemoteFiles};
use crate::jdbc::RemoteDatabaseSplit;

#[derive(Serialize, Deserialize)]
pub(crate) enum Recipe {
    Files(RemoteFiles),
    Batches(Vec<Field>, Vec<Batch>),
    Database(RemoteDatabaseSplit),
    /// Another recipe, with strings of declared lengths.
    Declared {
        inner: Blob,
        fields: Vec<Field>,
        overlong: Overlong,
    },
    /// That of a source in another crate.
    Foreign {
        kind: String,
        recipe: Blob,
    },
}

/// Opens a [`foreign_split`], given its kind and its recipe.
pub type ForeignReader<'a> = &'a dyn Fn(&str, &[u8]) -> Result<Vec<Arc<dyn TableSource>>>;

/// A remote split of a source in another crate, for [`RemoteSplitReader::open_with`].
pub fn foreign_split(rows: u64, kind: &str, recipe: Vec<u8>) -> Result<RemoteSplit> {
    Recipe::Foreign { kind: kind.to_owned(), recipe: Blob(recipe) }.into_remote_split(rows)
}

impl Recipe {
    pub fn into_remote_split(self, rows: u64) -> Result<RemoteSplit> {
        Ok(RemoteSplit::Anywhere { rows, recipe: wire::encode(&self)? })
    }
}

/// Cuts `items` into about `wanted` runs, each with its rows.
pub fn runs<T>(items: Vec<(u64, T)>, wanted: u64) -> Vec<(u64, Vec<T>)> {
    if items.len() as u64 <= wanted {
        return items.into_iter().map(|(rows, item)| (rows, vec![item])).collect();
    }
    let total: u128 = items.iter().map(|(rows, _)| u128::from(*rows)).sum();
    let (mut runs, mut before, mut last) = (Vec::<(u64, Vec<T>)>::new(), 0, None);
    for (rows, item) in items {
        let number = (before + u128::from(rows) / 2) * u128::from(wanted) / total.max(1);
        match runs.last_mut().filter(|_| last == Some(number)) {
            Some(run) => {
                run.0 += rows;
                run.1.push(item);
            }
            None => runs.push((rows, vec![item])),
        }
        (before, last) = (before + u128::from(rows), Some(number));
    }
    runs
}

/// A worker's end of [`TableSource::remote_splits`]. It remembers the files that it has opened.
#[derive(Default)]
pub struct RemoteSplitReader(OpenedFiles);

impl RemoteSplitReader {
    /// The tables that have the rows of a remote split, in order.
    pub fn open(&self, recipe: &[u8]) -> Result<Vec<Arc<dyn TableSource>>> {
        self.open_with(recipe, &|_, _| Err(Error::internal("a worker lacks the source of a split")))
    }

    pub fn open_with(
        &self,
        recipe: &[u8],
        foreign: ForeignReader<'_>,
    ) -> Result<Vec<Arc<dyn TableSource>>> {
        match wire::decode(recipe)? {
            Recipe::Foreign { kind, recipe } => foreign(&kind, &recipe.0),
            Recipe::Files(run) => run.open(&self.0),
            Recipe::Batches(fields, batches) => {
                Ok(vec![Arc::new(BatchTable::new(fields, batches))])
            }
            Recipe::Database(part) => Ok(vec![part.open()?]),
            Recipe::Declared { inner, fields, overlong } => {
                let declare = |source: Arc<dyn TableSource>| -> Arc<dyn TableSource> {
                    let statistics = source.statistics().clone();
                    Arc::new(Declared::new(source, &fields, overlong.clone(), statistics))
                };
                Ok(self.open_with(&inner.0, foreign)?.into_iter().map(declare).collect())
            }
        }
    }
}
