//! The files of `ADD FILE` and `ADD ARCHIVE`, and the folder in which a script finds them.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use firesteel_types::{CancelToken, Error, Result, Settings};
use flate2::read::MultiGzDecoder;
use tempfile::TempDir;

use crate::bucket::Place;
use crate::files::location::{local_path, not_found};
use crate::{FileSystem, Options, redact};

/// A copy of a file or a folder as it was when it was added, or the contents of an archive.
pub struct AddedFile {
    /// What `LIST` shows.
    pub address: String,
    pub is_archive: bool,
    /// In a script's working folder.
    name: String,
    /// Has the copy, under that name.
    holder: TempDir,
}

/// Those of a session. Clones are cheap.
#[derive(Clone, Default)]
pub struct AddedFiles(Vec<Arc<AddedFile>>);

/// It is deleted when it is dropped.
pub struct WorkingFolder(TempDir);

impl AddedFile {
    /// `written` is a path or an address. That of an archive may end in `#name`.
    pub fn fetch(written: &str, is_archive: bool, settings: &Settings) -> Result<Self> {
        let (location, alias) = split_alias(written, is_archive);
        let address = Self::address_of(written, is_archive, settings)?;
        let path = split_alias(&address, is_archive).0.trim_end_matches('/');
        let own_name = path.rsplit_once('/').map_or("", |(_, last)| last);
        let name = alias.unwrap_or(own_name).to_owned();
        if !is_below(&name) || name.contains('/') {
            return Err(cannot_add(&address, "it has no name that a file can have"));
        }
        let failed = |cause: io::Error| cannot_add(&address, cause);
        let new_folder = || temporary_folder(&settings.local_folder());
        let holder = new_folder()?;
        let target = holder.path().join(&name);
        if is_archive {
            let scratch = new_folder()?;
            let packed = scratch.path().join("archive");
            copy(location, &packed, settings)?;
            unpack(&packed, own_name, &target).map_err(failed)?;
        } else {
            copy(location, &target, settings)?;
            make_runnable(&target).map_err(failed)?;
        }
        Ok(Self { address, is_archive, name, holder })
    }

    /// The [address](Self::address) that it has once `written` has been added.
    pub fn address_of(written: &str, is_archive: bool, settings: &Settings) -> Result<String> {
        let (location, alias) = split_alias(written, is_archive);
        if Place::of(location, &Options::new(&[], settings))?.is_some() {
            return Ok(redact::without_passwords(written));
        }
        let path = local_path(location)?;
        let path = path.canonicalize().ok().filter(|_| path.file_name().is_none()).unwrap_or(path);
        let slash = if path.is_dir() { "/" } else { "" };
        let alias = alias.map(|alias| format!("#{alias}")).unwrap_or_default();
        Ok(format!("file:{}{slash}{alias}", path.to_string_lossy().trim_end_matches('/')))
    }

    fn path(&self) -> PathBuf {
        self.holder.path().join(&self.name)
    }
}

impl AddedFiles {
    pub fn iter(&self) -> impl Iterator<Item = &AddedFile> {
        self.0.iter().map(|file| &**file)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.iter().map(Arc::as_ptr).eq(other.0.iter().map(Arc::as_ptr))
    }

    /// It takes the place of an earlier copy from the same address.
    pub fn add(&mut self, file: AddedFile) -> Result<()> {
        match self.0.iter_mut().find(|known| known.name == file.name) {
            None => self.0.push(Arc::new(file)),
            Some(known) if known.address == file.address => *known = Arc::new(file),
            Some(known) => {
                let cause = format!("{} has been added under the same name", known.address);
                return Err(cannot_add(&file.address, cause));
            }
        }
        Ok(())
    }

    /// A new one, with a link to each file.
    pub(super) fn working_folder(&self) -> Result<WorkingFolder> {
        let folder = temporary_folder(&std::env::temp_dir())?;
        for file in self.iter() {
            link(&file.path(), &folder.path().join(&file.name))
                .map_err(|cause| cannot_add(&file.address, cause))?;
        }
        Ok(WorkingFolder(folder))
    }

    /// For [`WorkingFolder::unpack`] on another machine.
    pub(super) fn packed(&self) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        archive.follow_symlinks(false);
        for file in self.iter() {
            let path = file.path();
            let appended = match path.is_dir() {
                true => archive.append_dir_all(&file.name, &path),
                false => archive.append_path_with_name(&path, &file.name),
            };
            appended.map_err(|cause| cannot_add(&file.address, cause))?;
        }
        archive.into_inner().map_err(Error::internal)
    }
}

impl WorkingFolder {
    pub fn unpack(packed: &[u8]) -> Result<Self> {
        let folder = temporary_folder(&std::env::temp_dir())?;
        let unpacked = tar::Archive::new(packed).unpack(folder.path());
        unpacked.map_err(|cause| cannot_add("The files of a script", cause))?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

fn split_alias(written: &str, is_archive: bool) -> (&str, Option<&str>) {
    match written.rsplit_once('#').filter(|_| is_archive) {
        Some((location, alias)) => (location, Some(alias)),
        None => (written, None),
    }
}

/// Whether a `relative` path stays inside its folder.
fn is_below(relative: &str) -> bool {
    let mut parts = Path::new(relative).components();
    !relative.is_empty() && parts.all(|part| matches!(part, Component::Normal(_)))
}

fn cannot_add(what: &str, cause: impl std::fmt::Display) -> Error {
    Error::new("FAILED_READ_FILE.NO_HINT", format!("{what} cannot be added: {cause}."))
}

fn temporary_folder(parent: &Path) -> Result<TempDir> {
    let made = fs::create_dir_all(parent)
        .and_then(|()| TempDir::with_prefix_in("firesteel-files-", std::path::absolute(parent)?));
    made.map_err(|cause| {
        let message = format!("No folder can be made in {}: {cause}.", parent.display());
        Error::new("FAILED_EXECUTE_UDF", message)
    })
}

/// Of a file, or of a folder with all that is below it.
fn copy(location: &str, target: &Path, settings: &Settings) -> Result<()> {
    let files = FileSystem::new(&[], settings);
    let is_local = Place::of(location, &files.options())?.is_none();
    let copy_one = |source: &str, target: &Path| {
        CancelToken::check_current()?;
        let failed = |cause| cannot_add(source, cause);
        target.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        match is_local {
            true => fs::copy(local_path(source)?, target).map(drop).map_err(failed),
            false => fs::write(target, files.read_named(source)?).map_err(failed),
        }
    };
    if files.find(location)?.is_some() {
        return copy_one(location, target);
    }
    let folder = match is_local {
        true => local_path(location)?.to_string_lossy().into_owned(),
        false => location.to_owned(),
    };
    let below = files.list_below(&folder)?;
    if below.is_empty() && !(is_local && Path::new(&folder).is_dir()) {
        return Err(not_found(location));
    }
    fs::create_dir_all(target).map_err(|cause| cannot_add(location, cause))?;
    below.iter().try_for_each(|file| {
        let relative = file.location.strip_prefix(&folder).map(|it| it.trim_start_matches('/'));
        let relative = relative.filter(|it| is_below(it));
        let relative = relative.ok_or_else(|| cannot_add(&file.location, "it is no plain path"))?;
        copy_one(&file.location, &target.join(relative))
    })
}

/// Both crates keep each entry inside `target`.
fn unpack(packed: &Path, name: &str, target: &Path) -> io::Result<()> {
    let (file, name) = (File::open(packed)?, name.to_lowercase());
    let is_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if is_any(&[".zip", ".jar"]) {
        Ok(zip::ZipArchive::new(file)?.extract(target)?)
    } else if is_any(&[".tar.gz", ".tgz"]) {
        tar::Archive::new(MultiGzDecoder::new(file)).unpack(target)
    } else if is_any(&[".tar"]) {
        tar::Archive::new(file).unpack(target)
    } else {
        Err(io::Error::other("the name of an archive ends in .zip, .jar, .tar, .tar.gz or .tgz"))
    }
}

#[cfg(unix)]
fn make_runnable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(unix)]
fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

#[cfg(not(unix))]
fn make_runnable(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
