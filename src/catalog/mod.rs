//! The tables, views, variables and functions of a session.

mod files;
mod frames;
mod resolver;
mod temporary;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use firesteel_planner::unresolved::GLOBAL_TEMP;
use firesteel_planner::{Constraint, Name, Origin, Query, Routine};
use firesteel_sources::BatchTable;
use firesteel_types::Span;

pub use self::files::Files;
use self::frames::CachedFrames;
pub use self::frames::{FrameState, Purpose, Source};
pub use self::resolver::{Cache, Reads, Resolver, load_table};
use self::temporary::Temporaries;
pub use self::temporary::{Variable, find_temporary, temporary_key};
use crate::{Error, Result};

pub const DEFAULT_DATABASE: &str = "default";
const CATALOG_NAME: &str = "spark_catalog";

/// Where an object is filed, in lower case. A temporary view is in no database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub database: Option<String>,
    pub name: String,
}

impl Key {
    pub fn of_view(name: &str) -> Self {
        Self { database: None, name: name.to_lowercase() }
    }

    /// Of a new temporary view, which is global if `name` has a qualifier.
    pub fn of_temporary(name: &Name) -> Self {
        let database = name.qualifier().first().map(|_| GLOBAL_TEMP.to_owned());
        Self { database, ..Self::of_view(name.last()) }
    }

    /// A name that stands for it whatever the current database is.
    fn full_name(&self) -> Name {
        let parts = self.database.iter().chain([&self.name]).map(|part| part.as_str().into());
        Name { parts: parts.collect(), span: Span::default() }
    }

    pub fn is_temporary(&self) -> bool {
        self.database.as_deref().is_none_or(|database| database == GLOBAL_TEMP)
    }

    /// `None` if `name` has qualifiers that no table can have.
    pub fn of_table(name: &Name, current_database: &str) -> Option<Self> {
        let database = match name.qualifier() {
            [] => current_database.to_owned(),
            qualifier => database_name(qualifier)?,
        };
        Some(Self { database: Some(database), name: name.last().to_lowercase() })
    }
}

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

/// Each with the name of its column.
pub type Constraints = Vec<(String, Constraint)>;

pub enum Definition {
    View { query: Query, origin: Arc<Origin> },
    Files(Files),
    Batches { rows: Arc<BatchTable>, constraints: Constraints },
}

#[derive(Clone)]
pub struct Object {
    pub definition: Arc<Definition>,
    pub cache: Option<Arc<Cache>>,
    /// Each with the name of its column.
    pub comments: Arc<[(String, String)]>,
    /// Stays until another object takes its name.
    identity: u64,
    /// Changes when the rows may have changed.
    content: u64,
    /// Changes then too, and when the rows are to be read in another way.
    version: u64,
}

fn new_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Object {
    pub fn new(definition: Definition) -> Self {
        let version = new_version();
        let (definition, comments) = (Arc::new(definition), Arc::default());
        Self { definition, cache: None, comments, identity: version, content: version, version }
    }

    pub fn is_view(&self) -> bool {
        matches!(*self.definition, Definition::View { .. })
    }

    pub fn constraints(&self) -> &[(String, Constraint)] {
        match &*self.definition {
            Definition::Batches { constraints, .. } => constraints,
            _ => &[],
        }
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

#[derive(Clone)]
pub struct Catalog {
    pub objects: BTreeMap<Key, Object>,
    pub databases: BTreeSet<String>,
    pub variables: Temporaries<Variable>,
    pub functions: Temporaries<Routine>,
    pub cached_frames: CachedFrames,
}

impl Default for Catalog {
    fn default() -> Self {
        let (objects, variables, functions, cached_frames) = Default::default();
        Self {
            objects,
            variables,
            functions,
            cached_frames,
            databases: [DEFAULT_DATABASE.to_owned()].into(),
        }
    }
}

impl Catalog {
    /// A temporary view hides a table of the same name.
    pub fn find(&self, name: &Name, current_database: &str) -> Option<(&Key, &Object)> {
        let view = name.qualifier().is_empty().then(|| Key::of_view(name.last()));
        let view = view.and_then(|key| self.objects.get_key_value(&key));
        view.or_else(|| self.objects.get_key_value(&Key::of_table(name, current_database)?))
    }

    pub fn find_mut(&mut self, name: &Name, current_database: &str) -> Result<&mut Object> {
        let key = self.find(name, current_database).map(|(key, _)| key.clone());
        key.and_then(|key| self.objects.get_mut(&key)).ok_or_else(|| not_found(name))
    }

    pub fn put_view(&mut self, name: &str, definition: Definition) {
        self.objects.insert(Key::of_view(name), Object::new(definition));
    }

    /// The database that `name` stands for, which must exist.
    pub fn database(&self, name: &Name) -> Result<String> {
        database_name(&name.parts).filter(|name| self.databases.contains(name)).ok_or_else(|| {
            let message = format!("There is no database {}.", quoted(name));
            Error::new("SCHEMA_NOT_FOUND", message).at(name.span)
        })
    }

    /// The temporary views, and then the tables of `database`.
    pub fn visible_from(&self, database: &str) -> impl Iterator<Item = &Key> {
        self.objects.keys().filter(move |key| key.database.as_ref().is_none_or(|d| d == database))
    }

    #[cfg(feature = "cli")]
    pub fn has_tables(&self) -> bool {
        self.objects.keys().any(|key| !key.is_temporary())
    }
}

pub fn quoted(name: &Name) -> String {
    format!("`{}`", name.parts.join("`.`"))
}

pub fn not_found(name: &Name) -> Error {
    let message = format!("There is no table or view {}.", quoted(name));
    Error::new("TABLE_OR_VIEW_NOT_FOUND", message).at(name.span)
}
