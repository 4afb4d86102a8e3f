//! Changes a table's files and its list of partitions, which readers see change as one.
//!
//! The commit of the files is the only step that counts. Before it, the partitions that come or go
//! are marked as provisional, so that each exists exactly while it has files.

use std::collections::HashMap;
use std::path::PathBuf;

use firesteel_types::{Error, Result, Settings};

use super::partitions::Layout;
use super::{
    Partition, PartitionChange, PartitionFilter, StoredTable, Table, location, no_such_database,
};
use crate::options::Options;
use crate::write::{Existing, Replaced, Staged, Staging, WrittenPartition};

/// The rows that an insert replaces.
pub enum Overwrite {
    Nothing,
    /// Those of the partitions that match, which are dropped unless they get new rows.
    Matching(PartitionFilter),
    /// Those of the partitions that get new rows.
    Written,
}

/// What one commit does to partitions.
#[derive(Default)]
struct Effects {
    change: PartitionChange,
    /// The folders whose files are replaced.
    emptied: Vec<String>,
    empties_table: bool,
    /// Where the new files of a partition are staged, and its folder if that is another.
    moves: Vec<(String, String)>,
}

impl StoredTable {
    /// Makes the `staged` files part of the table. The partition `named` exists afterwards even if
    /// it has got no rows.
    pub fn insert(
        &self,
        staged: Staged,
        overwrite: &Overwrite,
        named: Option<Partition>,
        settings: &Settings,
    ) -> Result<()> {
        let Staged { staging, partitions } = staged;
        self.in_turn(|now| {
            now.forget_statistics()?;
            if !now.table.is_partitioned() {
                let keeps = matches!(overwrite, Overwrite::Nothing);
                return staging.commit(if keeps {
                    &Replaced::Nothing
                } else {
                    &Replaced::Everything
                });
            }
            let mut written = Vec::from_iter(partitions.into_iter().map(Partition::from));
            if written.is_empty() {
                written.extend(named.map(|named| Partition { rows: Some(0), ..named }));
            }
            let layout = Layout::new(now, settings)?;
            now.commit(staging, now.effects_of_insert(written, overwrite, &layout)?, settings)
        })
    }

    fn effects_of_insert(
        &self,
        written: Vec<Partition>,
        overwrite: &Overwrite,
        layout: &Layout,
    ) -> Result<Effects> {
        let typed = written.into_iter().map(|new| Ok((layout.typed(&new.values)?, new)));
        let mut new = typed.collect::<Result<HashMap<_, _>>>()?;
        let filter = if let Overwrite::Matching(filter) = overwrite { Some(filter) } else { None };
        let known = self.store.partitions(&self.name, &self.table, &|texts| {
            let values = layout.typed(texts)?;
            Ok(new.contains_key(&values) || filter.is_some_and(|filter| filter.matches(&values)))
        })?;
        let replaces = !matches!(overwrite, Overwrite::Nothing);
        let empties_table = filter.is_some_and(|filter| filter.values.iter().all(Option::is_none));
        let mut effects = Effects { empties_table, ..Effects::default() };
        for old in known {
            let folder = layout.folder(&old);
            effects.emptied.extend(replaces.then(|| folder.clone()));
            let Some(new) = new.remove(&layout.typed(&old.values)?) else {
                effects.change.dropped.extend(replaces.then_some(old));
                continue;
            };
            if old.storage.is_some() {
                let name = self.partition_name(&old);
                let feature = format!("Writing {name}, whose format is not that of its table,");
                return Err(Error::not_implemented(feature));
            }
            if layout.folder(&new) != folder {
                effects.moves.push((self.partition_name(&new), folder));
            }
            let rows = if replaces { new.rows } else { old.rows.zip(new.rows).map(|(a, b)| a + b) };
            effects.change.updated.push(Partition { rows, provisional: false, ..old });
        }
        effects.change.added = new.into_values().collect();
        let added = effects.change.added.iter().filter(|_| replaces);
        effects.emptied.extend(added.map(|new| layout.folder(new)));
        Ok(effects)
    }

    fn commit(&self, staging: Staging, effects: Effects, settings: &Settings) -> Result<()> {
        let Effects { change, emptied, empties_table, moves } = effects;
        let (layout, options) = (Layout::new(self, settings)?, self.options());
        let options = &Options::new(&options, settings);
        let provisional = |all: &[Partition]| {
            Vec::from_iter(all.iter().map(|it| Partition { provisional: true, ..it.clone() }))
        };
        let (added, updated) = (provisional(&change.added), provisional(&change.dropped));
        self.store
            .change_partitions(&self.name, &PartitionChange { added, updated, dropped: vec![] })?;

        // A partition outside the table's folder has a commit of its own.
        let mut outside = HashMap::new();
        let targets = emptied.iter().chain(moves.iter().map(|(_, folder)| folder));
        for folder in targets.filter(|folder| location::below(&layout.root, folder).is_none()) {
            let existing =
                if emptied.contains(folder) { Existing::Replace } else { Existing::Append };
            outside.insert(folder, (Staging::at(folder, existing, options)?, existing));
        }
        for (staged, folder) in &moves {
            let inside = location::below(&layout.root, folder).map(|it| staging.folder().join(it));
            staging.move_out(staged, &inside.unwrap_or_else(|| outside[folder].0.folder()))?;
        }
        for (staging, existing) in outside.into_values() {
            staging.commit(&existing.into())?;
        }
        let inside = emptied.iter().filter_map(|folder| location::below(&layout.root, folder));
        let inside = Replaced::Folders(inside.map(PathBuf::from).collect());
        staging.commit(if empties_table { &Replaced::Everything } else { &inside })?;

        let updated = [change.added, change.updated].concat();
        let settled = PartitionChange { added: vec![], updated, dropped: change.dropped };
        self.store.change_partitions(&self.name, &settled)?;
        // The rows are in, so the statement has succeeded whatever becomes of empty folders.
        settled
            .dropped
            .iter()
            .for_each(|it| location::remove_empty(&layout.root, &layout.folder(it)));
        for empty in settled.updated.iter().filter(|partition| partition.rows == Some(0)) {
            location::make_folder(&layout.folder(empty), options).ok();
        }
        Ok(())
    }

    fn empty_staging(&self, existing: Existing, settings: &Settings) -> Result<Staging> {
        Staging::at(self.folder()?, existing, &Options::new(&self.options(), settings))
    }

    /// Deletes the rows that pass `filter`, and keeps their partitions.
    pub fn truncate(&self, filter: &PartitionFilter, settings: &Settings) -> Result<()> {
        self.in_turn(|now| {
            now.forget_statistics()?;
            let staging = now.empty_staging(Existing::Replace, settings)?;
            if !now.table.is_partitioned() {
                return staging.commit(&Replaced::Everything);
            }
            let found = now.partitions(std::slice::from_ref(filter), settings)?;
            if found.is_empty() && filter.partition().is_some() {
                return Err(filter.not_found(now));
            }
            let layout = Layout::new(now, settings)?;
            let emptied = found.iter().map(|partition| layout.folder(partition)).collect();
            let empty = |old| Partition { rows: Some(0), provisional: false, ..old };
            let updated = found.into_iter().map(empty).collect();
            let change = PartitionChange { updated, ..PartitionChange::default() };
            now.commit(staging, Effects { change, emptied, ..Effects::default() }, settings)
        })
    }

    /// The files of a managed table's partitions go with them.
    pub fn drop_partitions(
        &self,
        filters: &[PartitionFilter],
        if_exists: bool,
        settings: &Settings,
    ) -> Result<()> {
        self.in_turn(|now| {
            let (layout, dropped) =
                (Layout::new(now, settings)?, now.partitions(filters, settings)?);
            let typed = dropped.iter().map(|partition| layout.typed(&partition.values));
            let typed = typed.collect::<Result<Vec<_>>>()?;
            let is_idle = |filter: &&PartitionFilter| !typed.iter().any(|it| filter.matches(it));
            if let Some(idle) = filters.iter().find(is_idle).filter(|_| !if_exists) {
                return Err(idle.not_found(now));
            }
            now.forget_statistics()?;
            let emptied = dropped.iter().map(|partition| layout.folder(partition)).collect();
            let change = PartitionChange { dropped, ..PartitionChange::default() };
            if now.storage()?.external {
                return now.store.change_partitions(&now.name, &change);
            }
            let effects = Effects { change, emptied, ..Effects::default() };
            now.commit(now.empty_staging(Existing::Append, settings)?, effects, settings)
        })
    }
}

/// Files the new `table`, with the rows that are `staged` for it. `replaces` is asked about a table
/// that has its name: if it says no, nothing is done.
pub fn create_table(
    table: &StoredTable,
    staged: Option<Staged>,
    replaces: &dyn Fn(&Table) -> Result<bool>,
) -> Result<()> {
    let (store, name, mut new) = (&table.store, &table.name, Table::clone(&table.table));
    let _turn = store.take_turn()?;
    store.database(name.database())?.ok_or_else(|| no_such_database(name.database()))?;
    let old = store.table(name)?;
    if !old.as_deref().map_or(Ok(true), replaces)? {
        return Ok(());
    }
    let mut files = None;
    if let Some(Staged { staging, partitions }) = staged {
        new.partitions = partitions.into_iter().map(Partition::from).collect();
        match new.managed_folder() {
            Some(_) => files = Some(staging),
            None if old.is_some() => staging.commit(&Replaced::Everything)?,
            None => staging.commit(&Replaced::Nothing)?,
        }
    }
    store.create_table(name, &new, files, old.as_deref())
}

impl From<WrittenPartition> for Partition {
    fn from(written: WrittenPartition) -> Self {
        Self { values: written.values, rows: Some(written.rows), ..Self::default() }
    }
}
