//! A table whose rows are outside the session: in files, or in a user's source.

use std::sync::Arc;

use firesteel_planner::Options;
use firesteel_types::{Field, TableSource};
use parking_lot::Mutex;

use super::Constraints;
use crate::Result;
use crate::planning::Scope;
use crate::source::open_external;

#[derive(Default)]
pub struct Files {
    /// `None` goes by the files' extensions.
    pub format: Option<String>,
    pub paths: Vec<String>,
    pub options: Options,
    schema: Option<Vec<Field>>,
    /// As the table was declared. If it was not, its folders tell.
    pub partitioned_by: Vec<String>,
    /// What an insert checks.
    pub constraints: Constraints,
    /// Whether it came opened, so that there is no way to open it again.
    is_given: bool,
    opened: Mutex<Option<Arc<dyn TableSource>>>,
}

impl Files {
    /// An empty `path` is none, which a user's format may allow.
    pub fn new(
        format: Option<&str>,
        path: &str,
        options: Options,
        schema: Option<Vec<Field>>,
    ) -> Self {
        let paths = Vec::from_iter((!path.is_empty()).then(|| path.to_owned()));
        Self::of_paths(format, paths, options, schema)
    }

    pub fn of_paths(
        format: Option<&str>,
        paths: Vec<String>,
        options: Options,
        schema: Option<Vec<Field>>,
    ) -> Self {
        Self { format: format.map(str::to_owned), paths, options, schema, ..Self::default() }
    }

    pub fn at(path: &str) -> Self {
        Self::new(None, path, Options::new(), None)
    }

    pub fn of_source(source: Arc<dyn TableSource>) -> Self {
        Self { is_given: true, opened: Mutex::new(Some(source)), ..Self::default() }
    }

    /// The files as they are now. They are opened again only if they have changed.
    pub fn source(&self, scope: &Scope) -> Result<Arc<dyn TableSource>> {
        let opened = self.opened.lock().clone();
        let is_first = opened.is_none();
        if let Some(source) = opened.filter(|source| source.is_current()) {
            return Ok(source);
        }
        let Self { paths, options, .. } = self;
        let (format, schema) = (self.format.as_deref(), self.schema.as_deref());
        let source = match format.and_then(|name| scope.session.format(name)) {
            Some(format) => open_external(&*format, paths, options, schema)?,
            None => {
                if is_first {
                    scope.session.warnings().check_options(format, &paths.join(", "), options);
                }
                let settings = &*scope.settings;
                let open = || firesteel_sources::open(format, paths, options, schema, settings);
                scope.session.runtime().install(open)?
            }
        };
        *self.opened.lock() = Some(Arc::clone(&source));
        Ok(source)
    }

    pub fn close(&self) {
        self.opened.lock().take_if(|_| !self.is_given);
    }
}
