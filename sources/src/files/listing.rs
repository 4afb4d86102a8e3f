//! Finds the data files that a path stands for.

use std::fs;
use std::path::{Path, PathBuf};

use firesteel_types::{Error, Result};
use glob::Pattern;

use super::bucket_listing::list_remote_folders;
use super::data_file::{DataFile, cannot_list};
use super::file_filter::FileFilter;
use super::folder_walk::{FolderWalk, Reached, Wanted};
use super::location::{has_wildcard, local_path, not_found};
use super::table_formats::refuse_table_format;
use crate::bucket::{Place, is_remote};
use crate::options::{Options, invalid};

const MAX_ALTERNATIVES: usize = 100_000;
/// Each is cut short by a write that commits meanwhile.
pub const MAX_ATTEMPTS: usize = 1000;

/// The files of a table in the order of their paths, without empty ones.
#[derive(Debug)]
pub struct Listing {
    given: String,
    /// `None` if the files were found by other means.
    search: Option<Search>,
    files: Vec<DataFile>,
}

impl Listing {
    /// Spark reads subfolders only if they are partitions; with `all_folders` the others count too.
    pub fn new(paths: &[String], options: &Options, all_folders: bool) -> Result<Self> {
        if paths.is_empty() {
            return Err(not_found(""));
        }
        let recursive = options.flag("recursiveFileLookup")?.unwrap_or(false);
        let places = paths.iter().filter_map(|path| Place::of(path, options).transpose());
        let local = paths.iter().filter(|path| !is_remote(path));
        let base = |path| if is_remote(path) { Ok(path.into()) } else { local_path(path) };
        let search = Search {
            places: places.collect::<Result<_>>()?,
            given: paths.join(", "),
            paths: local.map(|path| local_path(path)).collect::<Result<_>>()?,
            base: options.get("basePath").map(base).transpose()?,
            filter: FileFilter::new(options)?,
            all_folders: all_folders || recursive,
            partitioned: !recursive,
        };
        Ok(Self { given: search.given.clone(), files: search.run()?, search: Some(search) })
    }

    pub fn of_files(given: String, files: Vec<DataFile>) -> Self {
        Self { given, search: None, files }
    }

    pub fn path(&self) -> &str {
        &self.given
    }

    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    pub fn is_current(&self) -> bool {
        self.search.iter().all(|search| search.run().is_ok_and(|files| files == self.files))
    }
}

/// Runs `attempt` until no write has committed to the folders that it has looked at meanwhile.
fn between_commits<T>(given: &str, attempt: impl Fn(&mut FolderWalk) -> Result<T>) -> Result<T> {
    for _ in 0..MAX_ATTEMPTS {
        let mut walk = FolderWalk::default();
        let outcome = attempt(&mut walk);
        if walk.commits.are_unchanged() {
            return outcome;
        }
    }
    Err(too_busy(given))
}

pub fn too_busy(path: &str) -> Error {
    cannot_list(path.as_ref(), "it is written to faster than it can be listed")
}

/// Those of [`list_whole_folders`] that the options let a query read.
pub fn list_folders<T>(
    root: &str,
    options: &Options,
    folders: &dyn Fn() -> Result<Vec<(T, String)>>,
) -> Result<Vec<(T, Vec<DataFile>)>> {
    let filter = FileFilter::new(options)?;
    let mut listed = list_whole_folders(root, options, folders)?;
    for (_, files) in &mut listed {
        files.retain(|file| filter.passes_name(&file.path) && filter.passes_age(file));
    }
    Ok(listed)
}

/// The files in each of `folders`, which are those of the table at `root`, as they are between two
/// of its commits. A folder that does not exist has none. As in Spark, the files in its subfolders
/// count only with the option `recursiveFileLookup`.
pub fn list_whole_folders<T>(
    root: &str,
    options: &Options,
    folders: &dyn Fn() -> Result<Vec<(T, String)>>,
) -> Result<Vec<(T, Vec<DataFile>)>> {
    let all_folders = options.flag("recursiveFileLookup")?.unwrap_or(false);
    let search = Search { all_folders, ..Search::default() };
    if let Some(root) = Place::of(root, options)? {
        return list_remote_folders(&search, &root, options, folders);
    }
    between_commits(root, |walk| {
        let path = local_path(root)?;
        walk.commits.watch(&path)?;
        refuse_table_format(&path)?;
        let folders = folders()?;
        if !path.exists() {
            return Err(not_found(root));
        }
        let with_files = |(tag, folder): (T, String)| {
            if is_remote(&folder) {
                return Ok((tag, list_folder(&folder, options)?));
            }
            let (folder, mut files) = (local_path(&folder)?, Vec::new());
            let mut collect = || {
                let metadata = fs::metadata(&folder).map_err(|it| cannot_list(&folder, it))?;
                let reached = walk.reach(folder.clone())?;
                walk.check_above(&reached)?;
                if walk.excludes(&reached) {
                    return Ok(());
                }
                let wanted = Wanted { search: &search, base: &folder, named: Some(&reached) };
                walk.collect(&reached, &metadata, &wanted, &mut files)
            };
            let outcome = collect();
            if !matches!(folder.try_exists(), Ok(false)) {
                outcome?;
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            // A partition may also be one file.
            Ok((
                tag,
                if folder.is_file() { files } else { search.without_subfolders(files, &folder) },
            ))
        };
        folders.into_iter().map(with_files).collect()
    })
}

/// The files of a partition that is apart from its table.
pub(super) fn list_folder(folder: &str, options: &Options) -> Result<Vec<DataFile>> {
    match list_whole_folders(folder, options, &|| Ok(vec![((), folder.to_owned())])) {
        Err(cause) if cause.class() == "PATH_NOT_FOUND" => Ok(Vec::new()),
        outcome => Ok(outcome?.into_iter().flat_map(|((), files)| files).collect()),
    }
}

#[derive(Debug, Default)]
pub(super) struct Search {
    given: String,
    paths: Vec<PathBuf>,
    places: Vec<Place>,
    base: Option<PathBuf>,
    filter: FileFilter,
    all_folders: bool,
    partitioned: bool,
}

impl Search {
    fn run(&self) -> Result<Vec<DataFile>> {
        let mut files = between_commits(&self.given, |walk| self.attempt(walk))?;
        for place in &self.places {
            files.append(&mut self.in_bucket(place)?);
        }
        files.retain(|file| self.filter.passes_age(file));
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    /// The files and folders that the paths themselves stand for.
    fn roots(&self, walk: &mut FolderWalk) -> Result<Vec<Reached>> {
        loop {
            let mut roots = Vec::new();
            for path in &self.paths {
                match path.try_exists().map_err(|cause| cannot_list(path, cause))? {
                    true => roots.push(path.clone()),
                    false => roots.append(&mut self.glob_matches(path)?),
                }
            }
            roots.iter().try_for_each(|root| walk.watch_above(root))?;
            roots.retain(|root| !walk.commits.excludes(root));
            let reached: Result<Vec<_>> = roots.into_iter().map(|it| walk.reach(it)).collect();
            // The matches of a glob are of one moment only if the folders were watched before.
            if !std::mem::take(&mut walk.has_met_write) {
                return Ok(reached?.into_iter().filter(|root| !walk.excludes(root)).collect());
            }
        }
    }

    fn attempt(&self, walk: &mut FolderWalk) -> Result<Vec<DataFile>> {
        let mut files = Vec::new();
        for root in self.roots(walk)? {
            let path = &*root.path;
            let metadata = fs::metadata(path).map_err(|cause| cannot_list(path, cause))?;
            let folder = if metadata.is_dir() { path } else { path.parent().unwrap_or(path) };
            let is_named = self.paths.contains(&root.path);
            // Whoever names one file of a table format wants just that.
            if metadata.is_dir() || !is_named || path.is_symlink() {
                walk.check_above(&root)?;
            }
            let (base, named, mut found) =
                (self.base_of(folder)?, is_named.then_some(&root), vec![]);
            walk.collect(&root, &metadata, &Wanted { search: self, base, named }, &mut found)?;
            files.append(&mut self.without_subfolders(found, folder));
        }
        Ok(files)
    }

    /// Where the partitions of the files in `folder` begin.
    pub(super) fn base_of<'a>(&'a self, folder: &'a Path) -> Result<&'a Path> {
        let base = self.base.as_deref().unwrap_or(folder);
        if !folder.starts_with(base) {
            let expected = format!("a folder above {}", folder.display());
            return Err(invalid("basePath", &base.to_string_lossy(), &expected));
        }
        Ok(base)
    }

    /// Unless they count.
    pub(super) fn without_subfolders(&self, mut files: Vec<DataFile>, of: &Path) -> Vec<DataFile> {
        if !self.all_folders && files.iter().all(|file| file.partition.is_empty()) {
            files.retain(|file| file.path.parent() == Some(of));
        }
        files
    }

    fn glob_matches(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let given = if self.paths.len() == 1 { &self.given } else { &*path.to_string_lossy() };
        let is_glob = |path: &Path| has_wildcard(&path.to_string_lossy());
        // The working folder, or any other that exists, may have wildcards in its name.
        let fixed = path.ancestors().find(|folder| !is_glob(folder) || folder.is_dir());
        let fixed = fixed.unwrap_or(Path::new(""));
        let rest = path.strip_prefix(fixed).unwrap_or(path).to_string_lossy();
        let malformed = || invalid("path", given, "a path or a glob");
        let mut matches = Vec::new();
        for rest in alternatives(&rest).filter(|_| !rest.is_empty()).unwrap_or_default() {
            let glob = Path::new(&Pattern::escape(&fixed.to_string_lossy())).join(rest);
            for found in glob::glob(&glob.to_string_lossy()).map_err(|_| malformed())? {
                matches.push(found.map_err(|cause| cannot_list(cause.path(), cause.error()))?);
            }
        }
        if matches.is_empty() {
            return Err(not_found(given));
        }
        let depth = fixed.components().count();
        matches.retain(|path| !path.iter().skip(depth).any(|at| is_hidden(&at.to_string_lossy())));
        Ok(matches)
    }

    /// `None` if the file is not wanted.
    pub(super) fn data_file(&self, path: PathBuf, size: u64, base: &Path) -> Option<DataFile> {
        let folders = path.parent().and_then(|folder| folder.strip_prefix(base).ok());
        let folders = folders.filter(|_| self.partitioned).into_iter().flatten();
        let partition = folders.filter_map(|at| name_and_value(&at.to_string_lossy())).collect();
        let is_wanted = size > 0 && self.filter.passes_name(&path);
        is_wanted.then_some(DataFile { path, size, modified: None, partition, remote: None })
    }
}

pub fn is_hidden(name: &str) -> bool {
    let is_marker = name.starts_with('_') && !name.contains('=');
    is_marker || name.starts_with('.') || name.ends_with("._COPYING_")
}

fn name_and_value(folder: &str) -> Option<(String, String)> {
    let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty())?;
    Some((name.to_owned(), value.to_owned()))
}

/// The globs that Hadoop's `{a,b}` stands for, in the syntax of the `glob` crate.
pub(super) fn alternatives(glob: &str) -> Option<Vec<String>> {
    let (mut pending, mut done) = (vec![glob.replace("[^", "[!")], Vec::new());
    while let Some(glob) = pending.pop() {
        let innermost = glob.split_once('}').and_then(|(head, after)| {
            head.rsplit_once('{').map(|(before, choices)| (before, choices, after))
        });
        match innermost {
            Some((before, choices, after)) => {
                pending.extend(choices.split(',').map(|choice| [before, choice, after].concat()));
            }
            None if done.len() == MAX_ALTERNATIVES => return None,
            None => done.push(glob),
        }
    }
    Some(done)
}
