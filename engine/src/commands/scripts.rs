//! Whether a session may run the scripts of `TRANSFORM`, and `ADD` and `LIST` of their files.

use std::sync::Arc;

use firesteel_planner::unresolved::{ResourceKind, RowFormat};
use firesteel_sources::script::{AddedFile, AddedFiles, LineFormat, Script};
use firesteel_types::BatchOperator;

use super::{Output, change_catalog};
use crate::planning::Scope;
use crate::{Error, Result};

/// It is no setting, since any statement could change that.
pub fn require_allowed(scope: &Scope) -> Result<()> {
    if scope.session.engine().allows_scripts {
        return Ok(());
    }
    let message = "The scripts of TRANSFORM are commands, which this program does not let SQL \
         run. It can make its session with `allow_scripts`.";
    Err(Error::new("SCRIPT_NOT_ALLOWED", message))
}

/// It starts nothing until it gets a row.
pub fn operator(
    scope: &Scope,
    files: &AddedFiles,
    command: &str,
    output: &RowFormat,
    columns: usize,
) -> Result<Arc<dyn BatchOperator>> {
    require_allowed(scope)?;
    let RowFormat { delimiter, null_text, last_takes_rest, .. } = output.clone();
    let output = LineFormat { delimiter, null_text, columns, last_takes_rest };
    Ok(Arc::new(Script::new(command, output, files.clone())))
}

/// Adds all of `paths`, or none.
pub fn add(scope: &Scope, kind: ResourceKind, paths: &[String]) -> Result<()> {
    require_allowed(scope)?;
    let fetch =
        |path: &String| AddedFile::fetch(path, kind == ResourceKind::Archive, &scope.settings);
    let fetched =
        scope.on_engine_threads(|| paths.iter().map(fetch).collect::<Result<Vec<_>>>())?;
    change_catalog(scope, |catalog| {
        let mut files = catalog.added_files.clone();
        fetched.into_iter().try_for_each(|file| files.add(file))?;
        catalog.added_files = files;
        Ok(())
    })
}

/// Those among `paths` that have been added, or all if there are no paths.
pub fn list(scope: &Scope, kind: ResourceKind, paths: &[String]) -> Result<Output> {
    let (catalog, is_archive) = (scope.session.catalog(), kind == ResourceKind::Archive);
    let address = |path: &String| AddedFile::address_of(path, is_archive, &scope.settings);
    let wanted = paths.iter().map(address).collect::<Result<Vec<_>>>()?;
    let files = catalog.added_files.iter().filter(|file| {
        let is_of_kind = kind != ResourceKind::Jar && file.is_archive == is_archive;
        is_of_kind && (wanted.is_empty() || wanted.contains(&file.address))
    });
    Output::list("Results", files.map(|file| &*file.address))
}
