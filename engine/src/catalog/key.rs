//! Where a table or a view is filed, whatever name a statement has for it.

use std::sync::Arc;

use firesteel_planner::unresolved::GLOBAL_TEMP;
use firesteel_planner::{Name, Namespace};
use firesteel_types::{NameCase, Settings, Span};

/// In the session's catalog, names are in lower case, but for those of temporary views where case
/// counts. Other catalogs keep them as they are written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// `None` for a temporary view that is not global.
    pub namespace: Option<Namespace>,
    pub name: String,
}

impl Key {
    pub fn of_view(name: &str, case: NameCase) -> Self {
        Self { namespace: None, name: case.key(name) }
    }

    pub fn in_database(database: &str, name: &str) -> Self {
        Self { namespace: Some(Namespace::of_database(database)), name: name.to_lowercase() }
    }

    /// Of a new temporary view, which is global if `name` has a qualifier.
    pub fn of_temporary(name: &Name, case: NameCase) -> Self {
        let is_global = !name.qualifier().is_empty();
        let namespace = is_global.then(|| Namespace::of_database(GLOBAL_TEMP));
        Self { namespace, name: case.key(name.last()) }
    }

    /// `None` if `name` has qualifiers that no table can have.
    pub fn of_table(name: &Name, current: &Namespace, settings: &Settings) -> Option<Self> {
        if matches!(name.qualifier(), [only] if only.eq_ignore_ascii_case(GLOBAL_TEMP)) {
            return Some(Self::of_temporary(name, settings.name_case()));
        }
        let parts = current.qualify(name, &|first| is_catalog(first, settings));
        let namespace = Namespace::of_parts(&parts[..parts.len() - 1])?;
        Some(match namespace.database() {
            Some(database) => Self::in_database(database, name.last()),
            None => Self { namespace: Some(namespace), name: name.last().to_string() },
        })
    }

    /// `None` for a temporary view, and in another catalog than the session's.
    pub fn database(&self) -> Option<&str> {
        self.namespace.as_ref()?.database()
    }

    pub fn is_temporary(&self) -> bool {
        self.namespace.is_none() || self.database() == Some(GLOBAL_TEMP)
    }

    /// A name that stands for it whatever the current namespace is.
    pub fn full_name(&self) -> Name {
        let mut parts: Vec<Arc<str>> = match &self.namespace {
            Some(namespace) if self.is_temporary() => namespace.levels.clone(),
            Some(namespace) => namespace.parts(),
            None => Vec::new(),
        };
        parts.push(self.name.as_str().into());
        Name { parts, span: Span::default() }
    }
}

/// The names of the catalogs that the settings describe, and of the session's.
pub fn catalog_names(settings: &Settings) -> Vec<&str> {
    let keys = settings.given().keys().filter_map(|key| key.strip_prefix(CATALOG_PREFIX));
    let mut names = Vec::from_iter(keys.filter(|name| !name.contains('.')));
    names.push(Namespace::SESSION_CATALOG);
    names.sort_unstable();
    names.dedup();
    names
}

pub fn is_catalog(name: &str, settings: &Settings) -> bool {
    name.eq_ignore_ascii_case(Namespace::SESSION_CATALOG)
        || settings.given().contains_key(&format!("{CATALOG_PREFIX}{name}"))
}

const CATALOG_PREFIX: &str = "spark.sql.catalog.";
