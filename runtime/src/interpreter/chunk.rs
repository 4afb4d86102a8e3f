//! The rows that an operator of the interpreter is working on.

use std::cell::{OnceCell, RefCell};

use firesteel_plan::ColumnId;
use firesteel_types::{Column, Datum, Error, Result};
use rustc_hash::FxHashMap;

use crate::selection::compose;
use crate::state::{RowLayout, RowSlice};
use crate::{Morsel, MorselData};

pub(super) type ColumnLocations = FxHashMap<ColumnId, (Option<usize>, usize)>;

/// Some rows of a parent chunk, with columns of its own. A column is gathered only when it is first
/// needed, straight from the ancestor that has it.
pub(super) struct Chunk<'a> {
    pub rows: usize,
    locations: &'a ColumnLocations,
    /// With the parent's row for each of ours, or `None` if they are the same.
    parent: Option<(&'a Chunk<'a>, Option<&'a [u32]>)>,
    stored: Stored<'a>,
    gathered: RefCell<FxHashMap<ColumnId, Column>>,
    /// For each ancestor, its row for each of ours.
    paths: Vec<OnceCell<Option<Vec<u32>>>>,
}

/// Stored columns that a chunk adds.
pub(super) enum Stored<'a> {
    Nothing,
    Source(Morsel<'a>),
    /// The rows `built` of the table of the probe at this position.
    Matches {
        probe: usize,
        table: RowSlice<'a>,
        built: &'a [u32],
    },
    /// NULLs for the columns of that table.
    NoMatch {
        probe: usize,
        layout: &'a RowLayout,
    },
}

impl<'a> Chunk<'a> {
    /// All rows of a morsel, selected or not.
    pub fn of_source(morsel: Morsel<'a>, locations: &'a ColumnLocations) -> Self {
        Self::of(Stored::Source(morsel), morsel.len, locations)
    }

    pub fn of(stored: Stored<'a>, rows: usize, locations: &'a ColumnLocations) -> Self {
        Self { rows, locations, parent: None, stored, gathered: RefCell::default(), paths: vec![] }
    }

    /// The `picked` rows, or all, with `stored` added.
    pub fn child<'b>(&'b self, picked: Option<&'b [u32]>, stored: Stored<'b>) -> Chunk<'b> {
        Chunk {
            rows: picked.map_or(self.rows, <[u32]>::len),
            locations: self.locations,
            parent: Some((self, picked)),
            stored,
            gathered: RefCell::default(),
            paths: vec![OnceCell::new(); self.paths.len() + 1],
        }
    }

    /// The rows at the ascending positions `selection`.
    pub fn select<'b>(&'b self, selection: &'b [u32]) -> Chunk<'b> {
        self.child((selection.len() < self.rows).then_some(selection), Stored::Nothing)
    }

    pub fn define(&self, id: ColumnId, column: Column) {
        self.gathered.borrow_mut().insert(id, column);
    }

    pub fn column(&self, id: ColumnId) -> Result<Column> {
        self.column_if(id, &|_| Ok(()))
    }

    /// If strings must be copied out of rows, `check` first gets their length.
    pub fn column_if(&self, id: ColumnId, check: &dyn Fn(usize) -> Result<()>) -> Result<Column> {
        let place = self.locations.get(&id).copied();
        let (mut holder, mut path, mut paths) = (self, None, self.paths.iter());
        let column = loop {
            if let Some(column) = holder.gathered.borrow().get(&id) {
                break path.map_or_else(|| column.clone(), |path| column.take(path));
            }
            if let Some(column) = place.and_then(|place| holder.read(place, path, check)) {
                break column?;
            }
            let (Some((parent, picked)), Some(cached)) = (holder.parent, paths.next()) else {
                return Err(Error::internal(format!("column {} is not in its pipeline", id.0)));
            };
            path = match (picked, path) {
                (Some(picked), Some(path)) => {
                    cached.get_or_init(|| Some(compose(picked, path))).as_deref()
                }
                (picked, path) => picked.or(path),
            };
            holder = parent;
        };
        self.define(id, column.clone());
        Ok(column)
    }

    fn read(
        &self,
        (owner, position): (Option<usize>, usize),
        path: Option<&[u32]>,
        check: &dyn Fn(usize) -> Result<()>,
    ) -> Option<Result<Column>> {
        Some(match self.stored {
            Stored::Source(morsel) if owner.is_none() => match morsel.data {
                MorselData::Rows(rows) => rows.column_if(position, path, check),
                MorselData::Columns { columns, start } => {
                    let column = columns[position].slice(start, morsel.len);
                    Ok(if let Some(path) = path { column.take(path) } else { column })
                }
            },
            Stored::Matches { probe, table, built } if owner == Some(probe) => match path {
                Some(path) => table.column_if(position, Some(&compose(built, path)), check),
                None => table.column_if(position, Some(built), check),
            },
            Stored::NoMatch { probe, layout } if owner == Some(probe) => {
                let rows = path.map_or(self.rows, <[u32]>::len);
                Ok(Column::repeat(Datum::Null, layout.fields[position].repr, rows))
            }
            _ => return None,
        })
    }
}
