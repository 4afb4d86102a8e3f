//! Answers the analyzer's questions about names, and remembers what the answers rest on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use firesteel_planner::{CatalogEntry, Name, Query};
use firesteel_runtime::CachedTable;
use firesteel_types::{Span, TableSource, with_stack};
use parking_lot::ReentrantMutex;

use super::{Catalog, Definition, Files, Key, Object, quoted};
use crate::planning::Scope;
use crate::{Error, QueryStats, Result};

/// The tables, views and files that a query reads, as they were when it was analyzed.
#[derive(Clone, Default)]
pub struct Reads {
    objects: BTreeMap<Vec<Arc<str>>, Read>,
    files: Vec<Arc<dyn TableSource>>,
}

#[derive(Clone)]
struct Read {
    name: Name,
    content: u64,
    /// `None` for an object that is only behind a cached view.
    version: Option<u64>,
}

impl Reads {
    /// Whether analyzing the query again would give the same plan.
    pub fn are_current(&self, scope: &Scope) -> bool {
        self.agree_with(&scope.session.catalog(), scope)
            && self.files.iter().all(|files| files.is_current())
    }

    fn agree_with(&self, catalog: &Catalog, scope: &Scope) -> bool {
        self.objects.values().all(|read| {
            catalog.find(&read.name, &scope.database).is_some_and(|(_, object)| {
                object.content == read.content && read.version.is_none_or(|v| v == object.version)
            })
        })
    }

    /// The names as they were written, those in views included.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.objects.values().map(|read| &read.name)
    }
}

/// The rows of a cached table or view. They are loaded on first use, and again when something that
/// they come from has been replaced; a change on disk does not reach them until `REFRESH TABLE`.
///
/// The lock is reentrant, because a caller's rayon thread may start another query while it waits.
#[derive(Default)]
pub struct Cache(ReentrantMutex<RefCell<Option<Loaded>>>);

#[derive(Clone)]
struct Loaded {
    table: Arc<dyn TableSource>,
    reads: Arc<Reads>,
}

pub struct Resolver<'a> {
    scope: &'a Scope,
    catalog: &'a Catalog,
    /// The versions of the objects whose caches are being loaded.
    loading: Vec<u64>,
    reads: RefCell<Reads>,
    /// Of the latest query that was run to load a cache.
    load_stats: RefCell<QueryStats>,
}

impl<'a> Resolver<'a> {
    pub fn new(scope: &'a Scope, catalog: &'a Catalog) -> Self {
        let (loading, reads, load_stats) = Default::default();
        Self { scope, catalog, loading, reads, load_stats }
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }

    /// Loads the cache of `name`, if it has one that is not loaded.
    pub fn load(self, name: &Name) -> Result<QueryStats> {
        firesteel_planner::Catalog::find(&self, name)?;
        Ok(self.load_stats.into_inner())
    }

    fn cached(&self, name: &Name, object: &Object, cache: &Cache) -> Result<Arc<dyn TableSource>> {
        let slot = cache.0.lock();
        let kept = slot.take().filter(|loaded| loaded.reads.agree_with(self.catalog, self.scope));
        let loaded = kept.map_or_else(|| with_stack(|| self.compute(name, object)), Ok)?;
        slot.replace(Some(loaded.clone()));
        let objects = &mut self.reads.borrow_mut().objects;
        for (key, read) in &loaded.reads.objects {
            objects.entry(key.clone()).or_insert_with(|| read.clone());
        }
        Ok(loaded.table)
    }

    fn compute(&self, name: &Name, object: &Object) -> Result<Loaded> {
        let loading = [&self.loading[..], &[object.version]].concat();
        let resolver = Self { loading, ..Self::new(self.scope, self.catalog) };
        let started = Instant::now();
        let mut analysis = self.scope.analyze_with(&Query::table(name.clone()), resolver)?;
        let mut objects = std::mem::take(&mut analysis.reads.objects);
        objects.remove(&name.parts);
        objects.values_mut().for_each(|read| read.version = None);

        let mut stream = self.scope.run(analysis)?.planned_in(started.elapsed());
        let (fields, runtime) = (stream.fields().to_vec(), self.scope.session.runtime());
        let table = CachedTable::load(name.last(), fields, stream.batches(), runtime)?;
        self.load_stats.replace(stream.stats());
        Ok(Loaded { table: Arc::new(table), reads: Arc::new(Reads { objects, files: vec![] }) })
    }

    /// The analyzer looks up a view's names as if they were the statement's own.
    fn require_same_tables(&self, view: &Name, tables: &[Key]) -> Result<()> {
        for table in tables {
            let found = self.catalog.find(&Name::new(&*table.name), &self.scope.database);
            if found.map(|(key, _)| key)
                != self.catalog.objects.contains_key(table).then_some(table)
            {
                let (view, name) = (quoted(view), &table.name);
                let feature = format!(
                    "Reading {view} where `{name}` is not the table that it was for the view"
                );
                return Err(Error::not_implemented(feature));
            }
        }
        Ok(())
    }

    fn open(&self, files: &Files) -> Result<Arc<dyn TableSource>> {
        let source = files.source(self.scope)?;
        let opened = &mut self.reads.borrow_mut().files;
        if !opened.iter().any(|other| Arc::ptr_eq(other, &source)) {
            opened.push(Arc::clone(&source));
        }
        Ok(source)
    }
}

impl firesteel_planner::Catalog for Resolver<'_> {
    fn find(&self, name: &Name) -> Result<Option<CatalogEntry>> {
        let Some((_, object)) = self.catalog.find(name, &self.scope.database) else {
            return Ok(None);
        };
        // The name may be in the text of a view, and a span must point into the statement's.
        let name = Name { span: Span::default(), ..name.clone() };
        let (content, version) = (object.content, Some(object.version));
        let read = Read { name: name.clone(), content, version };
        self.reads.borrow_mut().objects.insert(name.parts.clone(), read);

        if let Definition::View { tables, .. } = &*object.definition {
            self.require_same_tables(&name, tables)?;
        }
        let cache = object.cache.as_ref().filter(|_| !self.loading.contains(&object.version));
        Ok(Some(match (&*object.definition, cache) {
            (_, Some(cache)) => CatalogEntry::Table(self.cached(&name, object, cache)?),
            (Definition::View { query, .. }, None) => CatalogEntry::View(query.clone()),
            (Definition::Files(files), None) => CatalogEntry::Table(self.open(files)?),
            (Definition::Batches { rows, .. }, None) => CatalogEntry::Table(Arc::clone(rows) as _),
        }))
    }

    fn open_path(
        &self,
        format: Option<&str>,
        path: &str,
        options: &[(String, String)],
    ) -> Result<Arc<dyn TableSource>> {
        self.open(&Files::new(format, path, options.to_vec(), None))
    }

    fn names(&self) -> Vec<String> {
        self.catalog.visible_from(&self.scope.database).map(|key| key.name.clone()).collect()
    }

    fn current_database(&self) -> String {
        self.scope.database.to_string()
    }
}
