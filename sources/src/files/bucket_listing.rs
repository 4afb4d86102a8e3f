//! Finds the data files that a path in a bucket stands for.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use firesteel_types::Result;
use glob::{MatchOptions, Pattern};

use super::DataFile;
use super::listing::{Search, alternatives, is_hidden, list_folder};
use super::location::{below, has_wildcard, not_found};
use super::sink_log::{SINK_LOG_FOLDER, SinkLog};
use super::table_formats::{refuse_log_object, refuse_table_format_in_bucket, table_of_log_object};
use crate::bucket::{Object, Place, Snapshot, between_commits};
use crate::options::{Options, invalid};

/// For more partitions than this, one listing of the table takes fewer requests than one for each.
const MAX_SEPARATE_LISTINGS: usize = 16;

/// The objects below `folder` that no write hides, in the order of their keys.
fn visible(folder: &Place, snapshot: &Snapshot) -> Result<Vec<Object>> {
    let objects = snapshot.objects_in(folder)?;
    refuse_logs(folder, &objects).map(|()| objects)
}

fn refuse_logs(near: &Place, objects: &[Object]) -> Result<()> {
    objects.iter().try_for_each(|object| refuse_log_object(&near.with_key(&object.key)))
}

/// The objects below `folder`, which may be a partition of what was written, and the logs of the
/// streaming outputs that they are in.
fn committed(folder: &Place) -> Result<(Vec<Object>, Vec<SinkLog>)> {
    let (table, mut log_above) = (folder.above_partitions(), Vec::new());
    if table != *folder {
        refuse_table_format_in_bucket(&table)?;
        // The keys may be good for the partition alone.
        log_above = table.with_key(&table.key_of(SINK_LOG_FOLDER)).list().unwrap_or_default();
    }
    // Where Iceberg keeps its files.
    if table.name() == "data" {
        refuse_table_format_in_bucket(&table.parent())?;
    }
    let objects = between_commits(folder, |snapshot| snapshot.objects_in(folder))?;
    let logs = sink_logs(folder, log_above.iter().chain(&objects))?;
    Ok((objects, logs))
}

/// Those whose batches are among `objects`, which are in the bucket of `near`.
fn sink_logs<'a>(near: &Place, objects: impl Iterator<Item = &'a Object>) -> Result<Vec<SinkLog>> {
    let mut by_output = BTreeMap::<_, Vec<_>>::new();
    for object in objects.filter(|object| object.key.contains(SINK_LOG_FOLDER)) {
        let batch = near.with_key(&object.key);
        if batch.parent().name() == SINK_LOG_FOLDER {
            let output = path_of(&batch.parent().parent());
            by_output.entry(output).or_default().push((batch.name().to_owned(), object));
        }
    }
    let read = |object: &&Object| {
        near.content_of(object)?.ok_or_else(|| not_found(&near.with_key(&object.key).to_string()))
    };
    by_output.into_iter().map(|(output, batches)| SinkLog::new(output, batches, read)).collect()
}

/// Those of `files` that count, of a search for the folder or glob `named`.
fn admitted(files: Vec<DataFile>, logs: &[SinkLog], named: &Place) -> Result<Vec<DataFile>> {
    let (named, mut kept) = (path_of(named), Vec::new());
    for file in files {
        let log = logs.iter().find(|log| file.path.starts_with(log.output()));
        if log.map_or(Ok(true), |log| log.admits(&file, log.output() == named))? {
            kept.push(file);
        }
    }
    Ok(kept)
}

fn path_of(place: &Place) -> PathBuf {
    place.to_string().into()
}

impl Search {
    pub(super) fn in_bucket(&self, place: &Place) -> Result<Vec<DataFile>> {
        if has_wildcard(&place.key) {
            return self.matches_of(place);
        }
        if let Some(object) = place.as_object()?.filter(|object| object.size > 0) {
            return self.files_in(&place.parent(), [object]);
        }
        let (objects, logs) = committed(place)?;
        refuse_logs(place, &objects)?;
        if objects.is_empty() && !place.is_folder()? && place.as_object()?.is_none() {
            return Err(not_found(&place.to_string()));
        }
        let is_shown = |it: &Object| place.way_to(&it.key).is_some_and(has_no_hidden_part);
        admitted(self.files_in(place, objects.into_iter().filter(is_shown))?, &logs, place)
    }

    fn matches_of(&self, glob: &Place) -> Result<Vec<DataFile>> {
        let mut fixed = glob.clone();
        while has_wildcard(&fixed.key) {
            fixed = fixed.parent();
        }
        let pattern = |text: &String| Some((Pattern::new(text).ok()?, text.split('/').count()));
        let patterns: Vec<_> = alternatives(fixed.way_to(&glob.key).unwrap_or_default())
            .and_then(|all| all.iter().map(pattern).collect())
            .ok_or_else(|| invalid("path", &glob.to_string(), "a path or a glob"))?;
        let by_level = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        let (objects, logs) = committed(&fixed)?;
        // A table that the glob passes by is no reason to refuse it.
        let tables = objects.iter().filter_map(|it| table_of_log_object(&glob.with_key(&it.key)));
        let mut refusals =
            BTreeMap::from_iter(tables.map(|(root, refusal)| (root.key_of(""), refusal)));
        for object in objects {
            let Some(way) = fixed.way_to(&object.key).filter(|way| has_no_hidden_part(way)) else {
                continue;
            };
            let parts = Vec::from_iter(way.split('/'));
            let matched = patterns.iter().find(|(pattern, depth)| {
                parts.get(..*depth).is_some_and(|it| pattern.matches_with(&it.join("/"), by_level))
            });
            if let Some((_, depth)) = matched {
                let ends = object.key.match_indices('/').map(|(at, _)| at + 1);
                let mut folders = [0].into_iter().chain(ends).map(|end| &object.key[..end]);
                if let Some(refusal) = folders.find_map(|folder| refusals.remove(folder)) {
                    return Err(refusal);
                }
                let folder = fixed.key_of(&parts[..(*depth).min(parts.len() - 1)].join("/"));
                by_folder.entry(folder.trim_end_matches('/').to_owned()).or_default().push(object);
            }
        }
        if by_folder.is_empty() {
            return Err(not_found(&glob.to_string()));
        }
        let found =
            by_folder.into_iter().map(|(key, all)| self.files_in(&glob.with_key(&key), all));
        admitted(found.collect::<Result<Vec<_>>>()?.concat(), &logs, glob)
    }

    fn files_in(
        &self,
        folder: &Place,
        objects: impl IntoIterator<Item = Object>,
    ) -> Result<Vec<DataFile>> {
        let path = path_of(folder);
        let base = self.base_of(&path)?;
        let file = |object: Object| {
            let place = folder.with_key(&object.key);
            let file = self.data_file(path_of(&place), object.size, base)?;
            Some(DataFile { remote: Some(Arc::new((place, object))), ..file })
        };
        Ok(self.without_subfolders(objects.into_iter().filter_map(file).collect(), &path))
    }
}

fn has_no_hidden_part(way: &str) -> bool {
    !way.split('/').any(is_hidden)
}

/// See [`list_whole_folders`](super::list_whole_folders).
pub(super) fn list_remote_folders<T>(
    search: &Search,
    root: &Place,
    options: &Options,
    folders: &dyn Fn() -> Result<Vec<(T, String)>>,
) -> Result<Vec<(T, Vec<DataFile>)>> {
    let location = root.to_string();
    let location = location.trim_end_matches('/');
    refuse_table_format_in_bucket(root)?;
    between_commits(root, |snapshot| {
        let folders = folders()?;
        let all = (folders.len() > MAX_SEPARATE_LISTINGS).then(|| visible(root, snapshot));
        let all = all.transpose()?;
        let with_files = |(tag, folder): (T, String)| {
            let place = match below(location, &folder) {
                Some(way) => root.with_key(&root.key_of(way)),
                None if folder == location => root.clone(),
                None => return Ok((tag, list_folder(&folder, options)?)),
            };
            let mut objects = match &all {
                Some(all) => {
                    let prefix = place.key_of("");
                    let from = &all[all.partition_point(|object| object.key < prefix)..];
                    from.iter().take_while(|it| it.key.starts_with(&prefix)).cloned().collect()
                }
                None => visible(&place, snapshot)?,
            };
            objects.retain(|object| place.way_to(&object.key).is_some_and(has_no_hidden_part));
            Ok((tag, search.files_in(&place, objects)?))
        };
        folders.into_iter().map(with_files).collect()
    })
}
