//! A table that is read from files.

use std::sync::Arc;

use firesteel_planner::Options;
use firesteel_types::{Field, TableSource};
use parking_lot::Mutex;

use crate::Result;
use crate::planning::Scope;

pub struct Files {
    format: Option<String>,
    path: String,
    options: Options,
    schema: Option<Vec<Field>>,
    opened: Mutex<Option<Arc<dyn TableSource>>>,
}

impl Files {
    pub fn new(
        format: Option<&str>,
        path: &str,
        options: Options,
        schema: Option<Vec<Field>>,
    ) -> Self {
        let (format, path) = (format.map(str::to_owned), path.to_owned());
        Self { format, path, options, schema, opened: Mutex::default() }
    }

    pub fn at(path: &str) -> Self {
        Self::new(None, path, Options::new(), None)
    }

    /// The files as they are now. They are opened again only if they have changed.
    pub fn source(&self, scope: &Scope) -> Result<Arc<dyn TableSource>> {
        let opened = self.opened.lock().clone();
        if let Some(source) = opened.filter(|source| source.is_current()) {
            return Ok(source);
        }
        let (format, schema) = (self.format.as_deref(), self.schema.as_deref());
        let settings = &*scope.settings;
        let open = || firesteel_sources::open(format, &self.path, &self.options, schema, settings);
        let source = scope.session.runtime().install(open)?;
        *self.opened.lock() = Some(Arc::clone(&source));
        Ok(source)
    }

    pub fn close(&self) {
        *self.opened.lock() = None;
    }
}
