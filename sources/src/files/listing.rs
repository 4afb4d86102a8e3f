//! Finds the data files that a path stands for.

use std::fmt::Display;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{self, Path, PathBuf};
use std::time::SystemTime;

use firesteel_types::{Error, Result};
use glob::Pattern;

use super::exclusions::Commits;
use crate::options::{Options, invalid};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const MAX_ALTERNATIVES: usize = 100_000;
/// Each is cut short by a write that commits meanwhile.
const MAX_ATTEMPTS: usize = 1000;

/// A file as it was when it was listed.
#[derive(Clone, Debug, PartialEq)]
pub struct DataFile {
    pub path: PathBuf,
    pub size: u64,
    modified: Option<SystemTime>,
    /// The `name=value` folders between the table's root and the file.
    pub partition: Vec<(String, String)>,
}

pub type OpenFile = File;

impl DataFile {
    /// Opens it, unless it has changed.
    pub fn open(&self) -> Result<OpenFile> {
        let file = File::open(&self.path).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => self.error("FAILED_READ_FILE.FILE_NOT_EXIST", "it is gone"),
            _ => self.damaged(cause),
        })?;
        self.require_unchanged(&file)?;
        Ok(file)
    }

    pub fn require_unchanged(&self, file: &OpenFile) -> Result<()> {
        let now = file.metadata().map_err(|cause| self.damaged(cause))?;
        if (now.len(), now.modified().ok()) != (self.size, self.modified) {
            return Err(self.damaged("it changed while the query ran"));
        }
        Ok(())
    }

    /// In lower case, and not counting that of a compressed file.
    pub fn extension(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut parts = name.rsplit('.').skip_while(|part| ["gz", "zst", "zstd"].contains(part));
        parts.next().unwrap_or_default().to_owned()
    }

    /// As Spark writes it.
    pub fn url(&self) -> String {
        let escaped = |character: char| {
            let is_plain = character.is_alphanumeric() || "/-_.~!$&'()*+,;=:@".contains(character);
            match is_plain || !character.is_ascii() {
                true => character.to_string(),
                false => format!("%{:02X}", u32::from(character)),
            }
        };
        format!("file://{}", String::from_iter(self.path.to_string_lossy().chars().map(escaped)))
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error("FAILED_READ_FILE.NO_HINT", cause)
    }

    pub fn error(&self, class: &'static str, cause: impl Display) -> Error {
        unreadable(class, &self.path, cause)
    }
}

fn unreadable(class: &'static str, path: &Path, cause: impl Display) -> Error {
    let cause = cause.to_string();
    let message = format!("Cannot read {}: {}.", path.display(), cause.trim_end_matches('.'));
    // Decoders hand an error of the system on as text, in which this is all that is left of its kind.
    let is_of_the_system = cause.contains("(os error ");
    if is_of_the_system {
        Error::new(class, message).transient()
    } else {
        Error::new(class, message)
    }
}

fn cannot_list(path: &Path, cause: impl Display) -> Error {
    unreadable("FAILED_READ_FILE.NO_HINT", path, cause)
}

/// The files of a table in the order of their paths, without empty ones.
#[derive(Debug)]
pub struct Listing {
    search: Search,
    files: Vec<DataFile>,
}

impl Listing {
    /// Spark reads subfolders only if they are partitions; with `all_folders` the others count too.
    pub fn new(paths: &[String], options: &Options, all_folders: bool) -> Result<Self> {
        options.require_defaults(&[("modifiedBefore", ""), ("modifiedAfter", "")])?;
        options.require_defaults(&[
            ("ignoreCorruptFiles", "false"),
            ("ignoreMissingFiles", "false"),
        ])?;
        if paths.is_empty() {
            return Err(not_found(""));
        }
        let recursive = options.flag("recursiveFileLookup")?.unwrap_or(false);
        let name_filter = options.get("pathGlobFilter").map(|filter| {
            let patterns = alternatives(filter)
                .and_then(|all| all.iter().map(|glob| Pattern::new(glob).ok()).collect());
            patterns.ok_or_else(|| invalid("pathGlobFilter", filter, "a glob"))
        });
        let search = Search {
            given: paths.join(", "),
            paths: paths.iter().map(|path| local_path(path)).collect::<Result<_>>()?,
            base: options.get("basePath").map(local_path).transpose()?,
            name_filter: name_filter.transpose()?,
            all_folders: all_folders || recursive,
            partitioned: !recursive,
        };
        Ok(Self { files: search.run()?, search })
    }

    pub fn path(&self) -> &str {
        &self.search.given
    }

    pub fn files(&self) -> &[DataFile] {
        &self.files
    }

    pub fn is_current(&self) -> bool {
        self.search.run().is_ok_and(|files| files == self.files)
    }
}

pub fn local_path(path: &str) -> Result<PathBuf> {
    let local = path.strip_prefix("file://").or_else(|| path.strip_prefix("file:")).unwrap_or(path);
    match local.split_once("://") {
        Some((scheme, _)) if !scheme.contains('/') => {
            Err(Error::not_implemented(format!("The file system of {scheme}:// addresses")))
        }
        _ => path::absolute(local).map_err(|_| not_found(path)),
    }
}

fn not_found(path: &str) -> Error {
    Error::new("PATH_NOT_FOUND", format!("The path '{path}' does not exist."))
}

#[derive(Debug)]
struct Search {
    given: String,
    paths: Vec<PathBuf>,
    base: Option<PathBuf>,
    name_filter: Option<Vec<Pattern>>,
    all_folders: bool,
    partitioned: bool,
}

impl Search {
    fn run(&self) -> Result<Vec<DataFile>> {
        for _ in 0..MAX_ATTEMPTS {
            let mut commits = Commits::default();
            let files = self.attempt(&mut commits);
            if commits.are_unchanged() {
                return files;
            }
        }
        Err(cannot_list(self.given.as_ref(), "it is written to faster than it can be listed"))
    }

    /// The files and folders that the paths themselves stand for.
    fn roots(&self, commits: &mut Commits) -> Result<Vec<PathBuf>> {
        loop {
            let mut roots = Vec::new();
            for path in &self.paths {
                match path.try_exists().map_err(|cause| cannot_list(path, cause))? {
                    true => roots.push(path.clone()),
                    false => roots.append(&mut self.glob_matches(path)?),
                }
            }
            let mut may_be_torn = false;
            for folder in roots.iter().flat_map(|root| root.ancestors().skip(1)) {
                may_be_torn |= commits.watch(folder).map_err(|io| cannot_list(folder, io))?;
            }
            if !may_be_torn {
                return Ok(roots.into_iter().filter(|root| !commits.excludes(root)).collect());
            }
        }
    }

    fn attempt(&self, commits: &mut Commits) -> Result<Vec<DataFile>> {
        let (mut files, mut checked_folder) = (Vec::new(), None);
        let roots = self.roots(commits)?;
        for root in &roots {
            let metadata = fs::metadata(root).map_err(|cause| cannot_list(root, cause))?;
            let folder = if metadata.is_dir() { root } else { root.parent().unwrap_or(root) };
            let is_one_named_file = !metadata.is_dir() && self.paths.contains(root);
            if !is_one_named_file && checked_folder.replace(folder) != Some(folder) {
                folder.ancestors().try_for_each(refuse_table_format)?;
            }
            let base = self.base.as_deref().unwrap_or(folder);
            if !folder.starts_with(base) {
                let expected = format!("a folder above {}", root.display());
                return Err(invalid("basePath", &base.to_string_lossy(), &expected));
            }
            let first = files.len();
            self.collect(root.clone(), &metadata, base, commits, &mut files)?;
            if !self.all_folders && files[first..].iter().all(|file| file.partition.is_empty()) {
                let mut found = files.split_off(first);
                found.retain(|file| file.path.parent() == Some(folder));
                files.append(&mut found);
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    fn glob_matches(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let given = if self.paths.len() == 1 { &self.given } else { &*path.to_string_lossy() };
        let has_wildcard = |path: &Path| path.to_string_lossy().contains(WILDCARDS);
        // The working folder, or any other that exists, may have wildcards in its name.
        let fixed = path.ancestors().find(|folder| !has_wildcard(folder) || folder.is_dir());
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

    fn collect(
        &self,
        path: PathBuf,
        metadata: &Metadata,
        base: &Path,
        commits: &mut Commits,
        files: &mut Vec<DataFile>,
    ) -> Result<()> {
        if metadata.is_dir() {
            commits.watch(&path).map_err(|cause| cannot_list(&path, cause))?;
            for entry in fs::read_dir(&path).map_err(|cause| cannot_list(&path, cause))? {
                let entry = entry.map_err(|cause| cannot_list(&path, cause))?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if TABLE_FORMATS.iter().any(|format| format.folder == name) {
                    refuse_table_format(&path)?;
                }
                let child = entry.path();
                if is_hidden(&name) || commits.excludes(&child) {
                    continue;
                }
                let found = fs::metadata(&child).map_err(|cause| cannot_list(&child, cause));
                let outcome = found.and_then(|it| self.collect(child, &it, base, commits, files));
                // An overwrite deletes the folders that it has emptied.
                if outcome.is_err() && (commits.is_at_rest() || entry.path().exists()) {
                    return outcome;
                }
            }
        } else if !metadata.is_file() {
            return Err(cannot_list(&path, "it is neither a regular file nor a folder"));
        } else if metadata.len() > 0 && self.passes_name_filter(&path) {
            let folders = path.parent().and_then(|folder| folder.strip_prefix(base).ok());
            let folders = folders.filter(|_| self.partitioned).into_iter().flatten();
            let partition =
                folders.filter_map(|at| name_and_value(&at.to_string_lossy())).collect();
            let (size, modified) = (metadata.len(), metadata.modified().ok());
            files.push(DataFile { path, size, modified, partition });
        }
        Ok(())
    }

    fn passes_name_filter(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.name_filter.as_ref().is_none_or(|any| any.iter().any(|glob| glob.matches(&name)))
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
fn alternatives(glob: &str) -> Option<Vec<String>> {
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

/// A table format whose log says which of its files still count.
struct TableFormat {
    name: &'static str,
    folder: &'static str,
    /// How the name of some file in that folder ends, if the folder's name alone is not telling.
    file_suffix: Option<&'static str>,
}

const TABLE_FORMATS: [TableFormat; 3] = [
    TableFormat { name: "Delta Lake", folder: "_delta_log", file_suffix: None },
    TableFormat { name: "Hudi", folder: ".hoodie", file_suffix: None },
    TableFormat { name: "Iceberg", folder: "metadata", file_suffix: Some(".metadata.json") },
];

pub fn refuse_table_format(root: &Path) -> Result<()> {
    let is_there = |format: &&TableFormat| {
        fs::read_dir(root.join(format.folder)).is_ok_and(|entries| {
            let mut names = entries.flatten().map(|entry| entry.file_name());
            format.file_suffix.is_none_or(|end| names.any(|at| at.to_string_lossy().ends_with(end)))
        })
    };
    match TABLE_FORMATS.iter().find(is_there) {
        Some(format) => Err(Error::not_implemented(format!(
            "Using the {} table {}, whose files may hold deleted rows,",
            format.name,
            root.display()
        ))),
        None => Ok(()),
    }
}
