//! The tables, views, variables and functions of a session.

pub(crate) mod discard;
mod files;
mod frames;
mod functions;
mod key;
pub mod lake;
pub mod lake_reader;
mod open_tables;
mod resolver;
mod stored;
mod temporary;
mod temporary_views;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use firesteel_planner::{Name, Namespace, Origin, Query, Routine};
use firesteel_sources::BatchTable;
use firesteel_sources::catalog::StoredTable;
use firesteel_sources::script::AddedFiles;
use firesteel_types::{NameCase, Settings};

pub use self::files::{Files, UserFormat};
use self::frames::CachedFrames;
pub use self::frames::{FrameState, Purpose, Source, different_sessions};
pub use self::functions::{function_description, function_name};
pub use self::key::{Key, catalog_names, is_catalog};
pub use self::resolver::{Cache, Reads, Resolver, load_table};
pub use self::stored::{Stored, Stores, binding_of, parse_view};
use self::temporary::Temporaries;
pub use self::temporary::{Variable, find_temporary, temporary_key};
pub use self::temporary_views::{TemporaryViews, Views};
use crate::planning::Scope;
use crate::{Error, Result};

pub const CATALOG_NAME: &str = Namespace::SESSION_CATALOG;

/// The database that `parts` name, with or without the catalog before it.
pub fn database_name(parts: &[Arc<str>]) -> Option<String> {
    match parts {
        [database] => Some(database.to_lowercase()),
        [catalog, database] if catalog.eq_ignore_ascii_case(CATALOG_NAME) => {
            Some(database.to_lowercase())
        }
        _ => None,
    }
}

pub enum Definition {
    View {
        query: Query,
        origin: Arc<Origin>,
    },
    Files(Files),
    Batches(Arc<BatchTable>),
    /// A table or a view in a database.
    Stored(Stored),
    /// A table that only an Iceberg catalog knows. All but these two are temporary views.
    InCatalog(Files),
}

#[derive(Clone)]
pub struct Object {
    pub definition: Arc<Definition>,
    pub cache: Option<Arc<Cache>>,
    /// Stays until another object takes its name.
    identity: u64,
    /// Changes when the rows may have changed.
    content: u64,
    /// Changes with `content`, and also when the object is cached or uncached.
    version: u64,
}

fn new_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Object {
    pub fn new(definition: Definition) -> Self {
        let version = new_version();
        let definition = Arc::new(definition);
        Self { definition, cache: None, identity: version, content: version, version }
    }

    pub fn is_view(&self) -> bool {
        match &*self.definition {
            Definition::Stored(stored) => stored.table.table.storage().is_none(),
            Definition::InCatalog(_) => false,
            _ => true,
        }
    }

    /// Where its rows are, if they are outside the session.
    pub fn files(&self) -> Option<&Files> {
        match &*self.definition {
            Definition::Files(files) | Definition::InCatalog(files) => Some(files),
            Definition::Stored(Stored { files, .. }) if !self.is_view() => Some(files),
            _ => None,
        }
    }

    pub fn stored(&self) -> Option<&StoredTable> {
        if let Definition::Stored(stored) = &*self.definition { Some(&stored.table) } else { None }
    }

    pub fn set_cached(&mut self, cached: bool) {
        if cached != self.cache.is_some() {
            self.cache = cached.then(Arc::default);
            self.version = new_version();
        }
    }

    /// Makes all that was computed from it out of date. If it is cached, it is loaded again.
    pub fn refresh(&mut self) {
        self.cache = self.cache.as_ref().map(|_| Arc::default());
        self.version = new_version();
        self.content = self.version;
    }
}

#[derive(Clone, Default)]
pub struct Catalog {
    pub objects: TemporaryViews,
    pub variables: Temporaries<Variable>,
    pub functions: Temporaries<Routine>,
    /// While a function for a database is checked, it stands in for any that has its key.
    pub proposed_function: Option<(Key, Arc<Routine>)>,
    pub cached_frames: CachedFrames,
    /// Those that only this session has. They hide the engine's.
    pub formats: Temporaries<dyn UserFormat>,
    pub added_files: AddedFiles,
}

impl Catalog {
    /// Where `name` is filed if it exists. A temporary view hides a table of the same name.
    pub fn key_of(&self, name: &Name, current: &Namespace, settings: &Settings) -> Option<Key> {
        let view = name.may_be_temporary().then(|| Key::of_view(name.last(), settings.name_case()));
        view.filter(|key| self.objects.contains_key(key))
            .or_else(|| Key::of_table(name, current, settings))
    }

    pub fn get(&self, key: &Key, scope: &Scope) -> Result<Option<Object>> {
        match key.is_temporary() {
            true => Ok(self.objects.get(key).cloned()),
            false => scope.session.stores().find(key, scope),
        }
    }

    pub fn find(&self, name: &Name, scope: &Scope) -> Result<Option<(Key, Object)>> {
        let Some(key) = self.key_of(name, &scope.namespace, &scope.settings) else {
            return Ok(None);
        };
        Ok(self.get(&key, scope)?.map(|object| (key, object)))
    }

    pub fn put_view(&mut self, name: &str, case: NameCase, definition: Definition) {
        self.objects.insert(Key::of_view(name, case), Object::new(definition));
    }

    /// The temporary views, and the global ones if `database` is theirs.
    pub fn visible_from(&self, namespace: &Namespace) -> impl Iterator<Item = &Key> {
        self.objects
            .keys()
            .filter(move |key| key.namespace.as_ref().is_none_or(|it| it == namespace))
    }
}

impl Scope {
    /// Where the table `name` is filed, or would be. No temporary view hides it.
    pub fn key_of_table(&self, name: &Name) -> Option<Key> {
        Key::of_table(name, &self.namespace, &self.settings)
    }
}

pub fn quoted(name: &Name) -> String {
    format!("`{}`", name.parts.join("`.`"))
}

pub fn not_found(name: &Name) -> Error {
    let message = format!("There is no table or view {}.", quoted(name));
    Error::new("TABLE_OR_VIEW_NOT_FOUND", message)
        .with_name("relationName", &name.parts)
        .at(name.span)
}
