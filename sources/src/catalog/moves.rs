//! Gives a table files as they are, and gives its files other names or places.
//!
//! No file is moved. Its copy commits like any written file, and only then does the original go.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use firesteel_types::{CancelToken, Error, Existing, Result, Settings};

use super::partitions::PartitionScheme;
use super::publish::Effects;
use super::{
    Overwrite, Partition, PartitionFilter, Storage, StoredTable, Table, folder_in_use, location,
};
use crate::FileSystem;
use crate::files::{DataFile, Listing, list_whole_folders};
use crate::options::Options;
use crate::write::{Staging, cannot_write};

/// Copies `file` to `path` in the target of `staging`.
fn stage_copy(file: &DataFile, staging: &Staging, path: &Path, may_link: bool) -> Result<()> {
    CancelToken::current().check()?;
    let (copy, opened) = (staging.new_file(path), file.open()?);
    copy.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot_write(&copy))?;
    let is_plain = fs::symlink_metadata(&file.path).is_ok_and(|own| own.is_file());
    if may_link && is_plain && fs::hard_link(&file.path, &copy).is_ok() {
        return Ok(());
    }
    let mut bytes = opened.stream(0..file.size).map_err(|cause| file.damaged(cause))?;
    let copied = File::create(&copy).and_then(|mut copy| io::copy(&mut bytes, &mut copy));
    if copied.map_err(cannot_write(&copy))? != file.size {
        return Err(file.damaged("it changed while it was copied"));
    }
    file.require_unchanged(&opened)
}

impl StoredTable {
    /// `LOAD DATA`: adds the files at `path` to the table, or to the partition that `filter` names.
    pub fn load(
        &self,
        path: &str,
        filter: &PartitionFilter,
        existing: Existing,
        keeps_originals: bool,
        settings: &Settings,
    ) -> Result<()> {
        let (root, given) = (self.folder()?, self.options());
        let options = &Options::new(&given, settings);
        let named =
            self.table.is_partitioned().then(|| filter.whole_partition(self)).transpose()?;
        let paths = [path.to_owned()];
        let listing = Listing::new(&paths, options, true)?;
        if listing.files().is_empty() {
            let message = format!("There is no file with data at {path}.");
            return Err(Error::new("LOAD_DATA_PATH_NOT_EXISTS", message));
        }
        let originals = listing.files().iter().map(|file| file.path.to_string_lossy().into_owned());
        let originals = Vec::from_iter(originals);
        self.require_outside(&originals, filter, settings)?;
        // Files of another format would make the whole table unreadable.
        let stored = &self.table.plain_fields()[..self.table.split_columns().0.len()];
        crate::open(Some(&self.storage()?.format), &paths, &given, Some(stored), settings)?;

        let staging = Staging::at(root, existing, options)?;
        let folder =
            PathBuf::from(named.as_ref().map_or(String::new(), |it| self.partition_name(it)));
        for (number, file) in listing.files().iter().enumerate() {
            let name = file.path.file_name().unwrap_or_default().to_string_lossy();
            let name = format!("part-{}-{number:05}-{name}", staging.id());
            stage_copy(file, &staging, &folder.join(name), !keeps_originals)?;
        }
        let overwrite = match existing {
            Existing::Replace => Overwrite::Written,
            _ => Overwrite::Nothing,
        };
        let written = Vec::from_iter(named);
        self.insert_partitions(staging, &written, &overwrite, settings)?;
        if keeps_originals { Ok(()) } else { FileSystem::new(&given, settings).delete(&originals) }
    }

    /// Deleting or replacing `files` must not take rows from the table.
    fn require_outside(
        &self,
        files: &[String],
        filter: &PartitionFilter,
        settings: &Settings,
    ) -> Result<()> {
        let mut folders = vec![location::canonical(self.folder()?)];
        if self.table.is_partitioned() {
            for partition in self.partitions(std::slice::from_ref(filter), settings)? {
                folders.push(location::canonical(&self.partition_folder(&partition, settings)?));
            }
        }
        let is_inside = |file: &&String| {
            let file = location::canonical(file);
            folders.iter().any(|folder| file.starts_with(folder))
        };
        files.iter().find(is_inside).map_or(Ok(()), |file| {
            let message =
                format!("{file} is in the folder of {}, so it cannot be loaded.", self.name);
            Err(Error::new("UNSUPPORTED_OVERWRITE.TABLE", message))
        })
    }

    /// As in Spark, the files of a managed table go to the folder that the new values name.
    pub fn rename_partition(
        &self,
        old: &PartitionFilter,
        new: &PartitionFilter,
        settings: &Settings,
    ) -> Result<()> {
        let values = new.whole_partition(self)?.values;
        let find = |now: &Self| {
            let found = now.partition(old, settings)?;
            match now.partitions(std::slice::from_ref(new), settings)?.is_empty() {
                true => Ok(found),
                false => Err(new.exists(now)),
            }
        };
        let layout = PartitionScheme::new(self, settings)?;
        if self.storage()?.external {
            return self.in_turn(|now| {
                let old = find(now)?;
                let location = Some(layout.stored_location(&layout.folder(&old)));
                let new = Partition { values, location, ..old.clone() };
                now.store.alter_partitions(&now.name, &[(old, new)])
            });
        }
        let options = self.options();
        let options = &Options::new(&options, settings);
        let files_of = |partition: &Partition| {
            let folders = || Ok(vec![((), layout.folder(partition))]);
            // The commit deletes the files in subfolders too.
            let all_folders = [self.options(), vec![("recursiveFileLookup".into(), "true".into())]];
            let all_folders = all_folders.concat();
            let listed =
                list_whole_folders(&layout.root, &Options::new(&all_folders, settings), &folders)?;
            Ok(Vec::from_iter(listed.into_iter().flat_map(|(_, files)| files)))
        };
        let found = find(&self.reloaded()?)?;
        if found.storage.is_some() {
            return Err(Error::not_implemented("Renaming a partition with a format of its own"));
        }
        let files: Vec<DataFile> = files_of(&found)?;
        let rows = if files.is_empty() { Some(0) } else { found.rows };
        let renamed = Partition { values, rows, ..Partition::default() };
        let (from, to) = (layout.folder(&found), layout.folder(&renamed));
        if location::has_data(&to, options)? {
            return Err(folder_in_use(&to));
        }
        let mut staging = self.empty_staging(settings)?;
        for file in &files {
            let path = file.path.to_string_lossy();
            let way = location::below(&from, &path).ok_or_else(|| file.damaged("it has moved"))?;
            stage_copy(file, &staging, &Path::new(&self.partition_name(&renamed)).join(way), true)?;
        }
        staging.secure()?;
        self.change_rows(staging, settings, |now| {
            let old = find(now)?;
            let named = |files: &[DataFile]| Vec::from_iter(files.iter().map(|it| it.path.clone()));
            if named(&files_of(&old)?) != named(&files) {
                let message = format!("The partition of {} was written to meanwhile.", now.name);
                return Err(Error::new("CONCURRENT_QUERY", message));
            }
            let mut effects = Effects::default();
            effects.files.replaced.push(from.clone());
            (effects.partitions.added, effects.partitions.dropped) =
                (vec![renamed.clone()], vec![old]);
            now.require_free_folders(&effects.partitions.added, &[], &layout).map(|()| effects)
        })
    }

    /// The files stay where they are, and so do the partitions.
    pub fn set_location(&self, folder: &str, settings: &Settings) -> Result<()> {
        self.in_turn(|now| {
            let (layout, mut table) =
                (PartitionScheme::new(now, settings)?, Table::clone(&now.table));
            for partition in &mut table.partitions {
                let own = layout.folder(partition);
                partition.location = Some(location::below(folder, &own).unwrap_or(&own).to_owned());
            }
            table.statistics = None;
            if let Some(storage) = table.storage_mut() {
                storage.location = Some(folder.to_owned());
            }
            location::make_folder(folder, &Options::new(&now.options(), settings))?;
            now.store.alter_table(&now.name, &table)
        })
    }

    /// The files stay where they are. A relative `folder` is in the table's.
    pub fn set_partition_location(
        &self,
        filter: &PartitionFilter,
        folder: &str,
        settings: &Settings,
    ) -> Result<()> {
        self.in_turn(|now| {
            let (layout, old) =
                (PartitionScheme::new(now, settings)?, now.partition(filter, settings)?);
            let location = Some(layout.stored_location(folder));
            let new =
                Partition { location, rows: None, bytes: None, provisional: false, ..old.clone() };
            now.forget_statistics()?;
            now.store.alter_partitions(&now.name, &[(old, new)])
        })
    }

    /// Changes how the files of one partition are read, which only a metastore can note.
    pub fn change_partition_storage(
        &self,
        filter: &PartitionFilter,
        change: impl FnOnce(&mut Storage) -> Result<()>,
        settings: &Settings,
    ) -> Result<()> {
        self.in_turn(|now| {
            let old = now.partition(filter, settings)?;
            let mut storage = match &old.storage {
                Some(own) => own.clone().map_err(Error::not_implemented)?,
                None => now.storage()?.clone().into(),
            };
            change(&mut storage)?;
            let new = Partition { storage: Some(Ok(storage)), rows: None, ..old.clone() };
            now.forget_statistics()?;
            now.store.alter_partitions(&now.name, &[(old, new)])
        })
    }
}
