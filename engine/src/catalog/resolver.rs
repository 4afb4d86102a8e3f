//! Answers the analyzer's questions about names, and remembers what the answers rest on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use firesteel_functions::find_function;
use firesteel_planner::unresolved::RowFormat;
use firesteel_planner::{CatalogEntry, FrameCatalog, Name, Namespace, Origin, Query, Routine};
use firesteel_runtime::cluster::CacheLoad;
use firesteel_runtime::{CachedTable, Reuse};
use firesteel_sources::BatchTable;
use firesteel_sources::catalog::Content;
use firesteel_sources::script::AddedFiles;
use firesteel_types::{
    BatchOperator, CapturedSettings, DataType, Span, TableSource, Value, with_stack,
};
use parking_lot::ReentrantMutex;

use super::files::refuse_time_travel;
use super::frames::{Purpose, Visit};
use super::lake::{as_path, as_selection};
use super::open_tables::OpenTables;
use super::temporary::{Temporaries, are_unchanged};
use super::{Catalog, Definition, Files, Key, Object, Variable, is_catalog, quoted, temporary_key};
use crate::commands::scripts;
use crate::planning::{Analysis, Scope};
use crate::{BatchStream, Error, QueryStats, Result};
use firesteel_lakehouse::LakeFormat;

/// All that a query reads, as it was when it was analyzed.
#[derive(Clone, Default)]
pub struct Reads {
    objects: BTreeMap<Vec<Arc<str>>, Read>,
    /// What frames read, which they find by its key and not by its name.
    filed: BTreeMap<Key, Read>,
    /// If it has a frame, the version of the catalog's cached frames.
    pub(super) cached_frames: Option<u64>,
    files: Vec<Arc<dyn TableSource>>,
    variables: Temporaries<Variable>,
    functions: Temporaries<Routine>,
    stored_functions: BTreeMap<Key, Arc<Routine>>,
    /// If it runs a script, the files that this is given.
    added_files: Option<AddedFiles>,
    /// Whether it runs a script, or a cache that it reads has.
    has_script: bool,
}

#[derive(Clone)]
struct Read {
    name: Name,
    content: u64,
    /// `None` for an object that is only behind a cached view.
    version: Option<u64>,
}

impl Read {
    fn agrees_with(&self, object: &Object) -> bool {
        object.content == self.content && self.version.is_none_or(|it| it == object.version)
    }
}

impl Reads {
    /// Whether analyzing the query again would give the same plan.
    pub fn are_current(&self, scope: &Scope) -> bool {
        let catalog = scope.session.catalog();
        self.agree_with(&catalog, scope)
            && self.added_files.as_ref().is_none_or(|files| files.is_same(&catalog.added_files))
            && self.files.iter().all(|files| files.is_current())
    }

    fn agree_with(&self, catalog: &Catalog, scope: &Scope) -> bool {
        are_unchanged(&self.variables, &catalog.variables)
            && are_unchanged(&self.functions, &catalog.functions)
            && self.stored_functions.iter().all(|(key, read)| {
                let found = scope.session.stores().functions.find(key, scope).ok().flatten();
                found.is_some_and(|now| Arc::ptr_eq(read, &now))
            })
            && self.cached_frames.is_none_or(|version| version == catalog.cached_frames.version)
            && self.objects.values().all(|read| {
                let found = catalog.find(&read.name, scope).ok().flatten();
                found.is_some_and(|(_, object)| read.agrees_with(&object))
            })
            && self.filed.iter().all(|(key, read)| {
                catalog.get(key, scope).ok().flatten().is_some_and(|it| read.agrees_with(&it))
            })
    }

    /// Where both have read the same thing, this one's record of it stays.
    pub fn add(&mut self, other: &Self) {
        fn merge<K: Ord + Clone, V: Clone>(into: &mut BTreeMap<K, V>, from: &BTreeMap<K, V>) {
            for (key, value) in from {
                into.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        merge(&mut self.objects, &other.objects);
        merge(&mut self.filed, &other.filed);
        merge(&mut self.variables, &other.variables);
        merge(&mut self.functions, &other.functions);
        merge(&mut self.stored_functions, &other.stored_functions);
        self.cached_frames = self.cached_frames.or(other.cached_frames);
        self.files.extend_from_slice(&other.files);
        self.has_script |= other.has_script;
    }

    /// The name of one of the variables and functions, if there are any.
    pub fn temporary(&self) -> Option<&String> {
        self.variables.keys().chain(self.functions.keys()).next()
    }

    pub fn has_unknown_variable(&self) -> bool {
        self.variables.values().any(|variable| variable.is_unknown)
    }

    /// The functions that are not built in, temporary or stored.
    pub fn routines(&self) -> impl Iterator<Item = &Routine> {
        self.functions.values().chain(self.stored_functions.values()).map(|routine| &**routine)
    }

    /// Whether it has a table, a view or a file.
    pub fn has_rows(&self) -> bool {
        !(self.objects.is_empty() && self.filed.is_empty() && self.files.is_empty())
    }

    /// What a view or a function that reads this keeps of `scope`.
    pub fn origin(&self, scope: &Scope) -> Arc<Origin> {
        let catalog = scope.session.catalog();
        let tables = self.names().filter_map(|name| {
            let key = catalog.key_of(name, &scope.namespace, &scope.settings)?;
            (!key.is_temporary()).then(|| (name.clone(), key.full_name()))
        });
        let mut origin = Origin::new(&scope.settings, tables.collect());
        let own = Arc::make_mut(&mut origin);
        own.function_namespace = Some(scope.namespace.clone());
        own.stored_functions = self.stored_functions.keys().map(|key| key.name.clone()).collect();
        own.stored_functions.retain(|name| !self.functions.contains_key(name));
        origin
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
    pub(super) scope: &'a Scope,
    pub(super) catalog: &'a Catalog,
    /// The versions of the objects and frames whose caches are being loaded.
    pub(super) loading: Vec<u64>,
    pub(super) reads: RefCell<Reads>,
    pub(super) frames: Visit<'a>,
    /// So that all uses of a table in one query see one description of it.
    found: RefCell<BTreeMap<Key, Option<Object>>>,
    open_tables: RefCell<OpenTables>,
    /// The rows that each cache has given, by its version, so that none is loaded anew meanwhile.
    cached: RefCell<BTreeMap<u64, Arc<dyn TableSource>>>,
    /// Of the latest query that was run to load a cache.
    load_stats: RefCell<QueryStats>,
}

impl<'a> Resolver<'a> {
    pub fn new(scope: &'a Scope, catalog: &'a Catalog) -> Self {
        let (loading, reads, frames, found, open_tables, cached, load_stats) = Default::default();
        Self { scope, catalog, loading, reads, frames, found, open_tables, cached, load_stats }
    }

    pub fn with_purpose(mut self, purpose: Purpose<'a>) -> Self {
        self.frames.purpose = purpose;
        self
    }

    /// Whether the tables that an analysis has been given are of one moment. If they are not, it
    /// is ready for another analysis.
    pub fn confirm_snapshot(&self) -> bool {
        let holds = self.open_tables.borrow_mut().confirm();
        if !holds {
            self.reads.take();
            self.found.take();
            self.cached.take();
        }
        holds
    }

    pub fn into_reads(self) -> Reads {
        self.reads.into_inner()
    }

    /// Loads the cache of `name`, if it has one that is not loaded.
    pub fn load(self, name: &Name) -> Result<QueryStats> {
        firesteel_planner::Catalog::find(&self, name)?;
        Ok(self.load_stats.into_inner())
    }

    /// What `name` stands for in the frame that is being analyzed, or else in the statement.
    fn object(&self, name: &Name) -> Result<Option<(Key, Object)>> {
        if let Some(frame) = self.frames.current() {
            return frame.find(name, self);
        }
        let Scope { namespace, settings, .. } = self.scope;
        let Some(key) = self.catalog.key_of(name, namespace, settings) else { return Ok(None) };
        Ok(self.filed(&key)?.map(|object| (key, object)))
    }

    /// The same, noting that the query rests on it.
    fn read_object(&self, name: &Name) -> Result<Option<(Key, Object)>> {
        let Some((key, object)) = self.object(name)? else { return Ok(None) };
        // The name may be in the text of a view, and a span must point into the statement's.
        let name = Name { span: Span::default(), ..name.clone() };
        let (content, version) = (object.content, Some(object.version));
        let read = Read { name: name.clone(), content, version };
        if self.frames.current().is_none() {
            self.reads.borrow_mut().objects.insert(name.parts, read);
        } else if self.filed(&key)?.is_some_and(|it| it.identity == object.identity) {
            self.reads.borrow_mut().filed.insert(key.clone(), read);
        }
        Ok(Some((key, object)))
    }

    /// For a name such as `sales.snapshots`, whose last part chooses from an Iceberg table.
    fn selected(
        &self,
        name: &Name,
        options: &[(String, String)],
    ) -> Result<Option<Arc<dyn TableSource>>> {
        let Some((table, selection)) = as_selection(name) else { return Ok(None) };
        let options = [options, &[selection]].concat();
        let files = match (as_path(&table), self.read_object(&table)?) {
            (Some((format, path)), _) => Some(Files::new(Some(format.name()), path, options, None)),
            (_, found) => {
                found.and_then(|(_, object)| Some(object.files()?.with_options(&options)))
            }
        };
        match files {
            Some(files) if files.lake_format(self.scope)? == Some(LakeFormat::Iceberg) => {
                self.open_anew(&files, self.scope).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// For `files` that are made anew for each use.
    fn open_anew(&self, files: &Files, scope: &Scope) -> Result<Arc<dyn TableSource>> {
        self.open_tables.borrow_mut().path(files, scope).map(|source| self.noted(source))
    }

    pub(super) fn filed(&self, key: &Key) -> Result<Option<Object>> {
        if !self.found.borrow().contains_key(key) {
            self.found.borrow_mut().insert(key.clone(), self.catalog.get(key, self.scope)?);
        }
        Ok(self.found.borrow()[key].clone())
    }

    /// The rows of `query`, whose cache has `version`.
    pub(super) fn cached_rows(
        &self,
        name: &Name,
        query: &Query,
        version: u64,
        cache: &Cache,
    ) -> Result<Arc<dyn TableSource>> {
        if let Some(rows) = self.cached.borrow().get(&version) {
            return Ok(Arc::clone(rows));
        }
        let slot = cache.0.lock();
        let kept = slot.take().filter(|loaded| {
            loaded.reads.agree_with(self.catalog, self.scope) && loaded.table.is_current()
        });
        let was_loaded = kept.is_some();
        let loaded = kept.map_or_else(|| with_stack(|| self.compute(name, query, version)), Ok)?;
        if was_loaded || !self.leaves_unloaded(&loaded.reads) {
            slot.replace(Some(loaded.clone()));
        }
        self.reads.borrow_mut().add(&loaded.reads);
        self.cached.borrow_mut().insert(version, Arc::clone(&loaded.table));
        Ok(self.noted(loaded.table))
    }

    /// Whether a table without rows stands in for a cache of what has these `reads`.
    fn leaves_unloaded(&self, reads: &Reads) -> bool {
        self.scope.only_explains && reads.has_script
    }

    fn compute(&self, name: &Name, query: &Query, version: u64) -> Result<Loaded> {
        let loading = [&self.loading[..], &[version]].concat();
        let resolver = Self { loading, ..Self::new(self.scope, self.catalog) };
        let started = Instant::now();
        let mut analysis = self.scope.analyze_with(query, resolver)?;
        let mut reads =
            Reads { files: vec![], cached_frames: None, ..std::mem::take(&mut analysis.reads) };
        reads.objects.retain(|_, read| read.version != Some(version));
        let behind = reads.objects.values_mut().chain(reads.filed.values_mut());
        behind.for_each(|read| read.version = None);

        if self.leaves_unloaded(&reads) {
            let table = Arc::new(BatchTable::new(analysis.declared_fields, Vec::new()));
            return Ok(Loaded { table, reads: Arc::new(reads) });
        }
        let (table, stats) = load_table(self.scope, name.last(), analysis, started)?;
        self.load_stats.replace(stats);
        Ok(Loaded { table, reads: Arc::new(reads) })
    }

    pub(super) fn open(&self, files: &Files, scope: &Scope) -> Result<Arc<dyn TableSource>> {
        self.open_tables.borrow_mut().files(files, scope).map(|source| self.noted(source))
    }

    fn noted(&self, source: Arc<dyn TableSource>) -> Arc<dyn TableSource> {
        let opened = &mut self.reads.borrow_mut().files;
        if !opened.iter().any(|other| Arc::ptr_eq(other, &source)) {
            opened.push(Arc::clone(&source));
        }
        source
    }
}

/// Runs a query whose planning began at `started`, and keeps its rows.
pub fn load_table(
    scope: &Scope,
    name: &str,
    analysis: Analysis,
    started: Instant,
) -> Result<(Arc<dyn TableSource>, QueryStats)> {
    let fields = analysis.declared_fields.clone();
    if let Some(load) = CacheLoad::begin(scope.session.runtime()) {
        let planned = scope.plan_for(load.destination(), analysis, Reuse::Once)?;
        let mut receipts =
            BatchStream::of_job(scope, planned, vec![]).planned_in(started.elapsed());
        receipts.batches().try_for_each(|receipt| receipt.map(drop))?;
        return Ok((load.finish(name, fields)?, receipts.stats()));
    }
    let planned = scope.plan(analysis, Reuse::Once)?;
    let job = planned.job();
    let mut stream = BatchStream::of_job(scope, planned, vec![]).planned_in(started.elapsed());
    let runtime = scope.session.runtime();
    let table = CachedTable::load(
        name,
        fields,
        stream.batches(),
        job.recompute(),
        runtime,
        job.spill_folders(),
    )?;
    let mut stats = stream.stats();
    stats.spilled_bytes += table.spilled_bytes();
    Ok((Arc::new(table), stats))
}

impl firesteel_planner::Catalog for Resolver<'_> {
    fn find(&self, name: &Name) -> Result<Option<CatalogEntry>> {
        let Some((key, object)) = self.read_object(name)? else {
            return Ok(self.selected(name, &[])?.map(CatalogEntry::Table));
        };
        let cache = object.cache.as_ref().filter(|_| !self.loading.contains(&object.version));
        Ok(Some(match (&*object.definition, cache) {
            (_, Some(cache)) => {
                let query = Query::table(key.full_name());
                CatalogEntry::Table(self.cached_rows(name, &query, object.version, cache)?)
            }
            (Definition::View { query, origin }, None) => {
                CatalogEntry::View(query.clone(), Arc::clone(origin))
            }
            (Definition::Files(files) | Definition::InCatalog(files), None) => {
                CatalogEntry::Table(self.open(files, self.scope)?)
            }
            (Definition::Batches(rows), None) => CatalogEntry::Table(Arc::clone(rows) as _),
            (Definition::Stored(stored), None) => match &stored.table.table.content {
                Content::View(view) => stored.view(view, self.scope)?,
                Content::Storage(_) => {
                    let source = self.open_tables.borrow_mut().stored(&key, stored, self.scope)?;
                    CatalogEntry::Table(self.noted(source))
                }
            },
        }))
    }

    fn find_with_options(
        &self,
        name: &Name,
        options: &[(String, String)],
    ) -> Result<Option<Arc<dyn TableSource>>> {
        let Some((_, object)) = self.read_object(name)? else {
            return self.selected(name, options);
        };
        match object.files() {
            Some(files) if files.lake_format(self.scope)?.is_some() => {
                files.check_options(options, self.scope);
                self.open_anew(&files.with_options(options), self.scope).map(Some)
            }
            _ => {
                refuse_time_travel(options, &quoted(name))?;
                match &*object.definition {
                    Definition::Stored(stored) if stored.takes_options() => {
                        Ok(Some(self.noted(stored.source_with(options, self.scope)?)))
                    }
                    _ => Err(Error::not_implemented("Giving options to a view or a Hive table")),
                }
            }
        }
    }

    fn open_path(
        &self,
        format: Option<&str>,
        path: &str,
        options: &[(String, String)],
        settings: &CapturedSettings,
    ) -> Result<Arc<dyn TableSource>> {
        let settings = Arc::new(self.scope.settings.under(settings));
        let scope = Scope { settings, ..self.scope.clone() };
        self.open_anew(&Files::new(format, path, options.to_vec(), None), &scope)
    }

    fn is_file_format(&self, name: &str, path: &str) -> bool {
        let whole = Name { parts: vec![name.into(), path.into()], span: Span::default() };
        firesteel_sources::is_file_format(name) || as_path(&whole).is_some()
    }

    fn names(&self) -> Vec<String> {
        let namespace = &self.scope.namespace;
        let stored = namespace.database().and_then(|it| self.scope.store().ok()?.tables(it).ok());
        let temporary = self.catalog.visible_from(namespace).map(|key| key.name.clone());
        temporary.chain(stored.unwrap_or_default()).collect()
    }

    fn variable(&self, name: &[Arc<str>]) -> Option<(Value, DataType)> {
        let (key, variable) = match self.scope.locals.find(name) {
            Some(local) => (name.join("."), local),
            None => {
                let key = temporary_key(name)?;
                let variable = Arc::clone(self.catalog.variables.get(&key)?);
                (key, variable)
            }
        };
        self.reads.borrow_mut().variables.insert(key, Arc::clone(&variable));
        Some((variable.value.clone(), variable.data_type.clone()))
    }

    fn function(&self, name: &Name) -> Option<Arc<Routine>> {
        let key = temporary_key(&name.parts)?;
        let is_hidden = || name.qualifier().is_empty() && find_function(&key).is_some();
        let function = self.catalog.functions.get(&key).filter(|_| !is_hidden())?;
        self.reads.borrow_mut().functions.insert(key, Arc::clone(function));
        Some(Arc::clone(function))
    }

    fn stored_function(&self, name: &Name) -> Result<Option<Arc<Routine>>> {
        let Some(key) = self.scope.key_of_table(name) else { return Ok(None) };
        let proposed = self.catalog.proposed_function.as_ref().filter(|(own, _)| *own == key);
        let known = self.reads.borrow().stored_functions.get(&key).cloned();
        if let Some(routine) = proposed.map(|(_, routine)| Arc::clone(routine)).or(known) {
            return Ok(Some(routine));
        }
        let found = self.scope.session.stores().functions.find(&key, self.scope)?;
        self.reads.borrow_mut().stored_functions.extend(found.clone().map(|found| (key, found)));
        Ok(found)
    }

    fn script(
        &self,
        command: &str,
        output: &RowFormat,
        columns: usize,
    ) -> Result<Arc<dyn BatchOperator>> {
        let files = &self.catalog.added_files;
        let mut reads = self.reads.borrow_mut();
        (reads.added_files, reads.has_script) = (Some(files.clone()), true);
        scripts::operator(self.scope, files, command, output, columns)
    }

    fn frames(&self) -> Option<&dyn FrameCatalog> {
        Some(self)
    }

    fn current_namespace(&self) -> Namespace {
        let frame = self.frames.current();
        frame.as_ref().map_or(&self.scope.namespace, |frame| &frame.namespace).clone()
    }

    fn is_catalog(&self, name: &str) -> bool {
        is_catalog(name, &self.scope.settings)
    }
}
