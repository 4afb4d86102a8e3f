//! The tables and views in databases, as far as a session has met them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use firesteel_planner::unresolved::SchemaBinding;
use firesteel_planner::{CatalogEntry, Grammar, Namespace, Origin, Query, Statement, ViewColumn};
use firesteel_sources::catalog::{Overlay, Store, StoreAddress, StoredTable, TableName, View};
use firesteel_sources::{BatchTable, Options};
use firesteel_types::settings::VIEWS_CAST_COLUMNS;
use firesteel_types::{Settings, Table, TableSource};
use parking_lot::Mutex;

use firesteel_lakehouse::LakeFormat;
use firesteel_lakehouse::iceberg::catalog::{Catalog as IcebergCatalog, of_session};

use super::functions::StoredFunctions;
use super::lake::{identifier, outside_catalog};
use super::{Definition, Files, Key, Object, Reads};
use crate::commands::with_exists_defaults;
use crate::planning::Scope;
use crate::{Error, Result};

pub struct Stored {
    pub table: StoredTable,
    /// Unused if it is a view or has partitions.
    pub files: Files,
    /// `table` as it is read, once its defaults have been computed.
    with_defaults: OnceLock<StoredTable>,
}

impl Stored {
    fn new(table: StoredTable) -> Self {
        let format = table.table.storage().map(|storage| &*storage.format);
        // Without files, the columns are those that the source has now.
        let (path, fields) =
            table.table.location().map(|path| (path, table.table.plain_fields())).unzip();
        let fields = fields.filter(|_| format.and_then(LakeFormat::named).is_none());
        let key = Key::in_database(table.name.database(), table.name.table());
        let files = Files::new(format, path.unwrap_or_default(), table.options(), fields);
        let files = files.checked().filed_under(key);
        Self { table, files, with_defaults: OnceLock::new() }
    }

    /// The rows of a table.
    pub fn source(&self, scope: &Scope) -> Result<Arc<dyn TableSource>> {
        if self.table.store.is_only_described(&self.table.name) {
            self.table.require_readable()?;
            return Ok(Arc::new(BatchTable::new(self.table.table.plain_fields(), Vec::new())));
        }
        if self.files.lake_format(scope)?.is_some() {
            return self.files.source(scope);
        }
        self.table.require_readable()?;
        let table = match self.with_defaults.get() {
            Some(table) => table,
            None => {
                let table = with_exists_defaults(scope, &self.table)?;
                self.with_defaults.get_or_init(|| table)
            }
        };
        match (self.has_own_format(scope), self.table.table.is_partitioned()) {
            // It lists the files of only those partitions that a scan needs.
            (true, true) => table.snapshot(&scope.settings),
            (true, false) => self.files.snapshot_of(table, scope),
            (false, _) => self.table.declare(self.files.source(scope)?, &scope.settings),
        }
    }

    /// Whether it is a table that was made with `USING`.
    pub fn takes_options(&self) -> bool {
        self.table.table.storage().is_some_and(|storage| !storage.hive)
    }

    /// The rows of such a table, read with `more` options. As in Spark, none may contradict its own.
    pub fn source_with(
        &self,
        more: &[(String, String)],
        scope: &Scope,
    ) -> Result<Arc<dyn TableSource>> {
        let own = self.table.options();
        for (name, value) in more {
            let is_other = Options::alone(&own).get(name).is_some_and(|own| own != value);
            if is_other || name.eq_ignore_ascii_case("path") {
                let message =
                    format!("{} has its own value for the option {name}.", self.table.name);
                return Err(Error::new("INVALID_OPTIONS", message));
            }
        }
        self.files.check_options(more, scope);
        let mut described = self.table.table.as_ref().clone();
        if let Some(storage) = described.storage_mut() {
            storage.options.extend(more.iter().cloned());
        }
        Self::new(StoredTable { table: described.into(), ..self.table.clone() }).source(scope)
    }

    /// Whether its rows are files of a built-in format, and not in a database or a user's format.
    pub fn has_own_format(&self, scope: &Scope) -> bool {
        let of_files = self.table.table.storage().filter(|storage| storage.location.is_some());
        of_files.is_some_and(|storage| scope.session.format(&storage.format).is_none())
    }

    /// Whether its name now stands for a table with other columns or in another place, or for none.
    pub fn is_redefined(&self, scope: &Scope) -> Result<bool> {
        let StoredTable { store, name, table: then } = &self.table;
        Ok(StoredTable::find(store, name.clone(), &scope.settings)?.is_none_or(
            |StoredTable { table: now, .. }| {
                now.id != then.id || now.columns != then.columns || now.content != then.content
            },
        ))
    }

    pub fn view(&self, view: &View, scope: &Scope) -> Result<CatalogEntry> {
        self.table.require_readable()?;
        let settings = view.settings(&scope.settings).map_err(|error| {
            error.noting(format!("The view {} was made with it.", self.table.name))
        })?;
        let own = Scope { settings: Arc::new(scope.settings.under(&settings)), ..scope.clone() };
        let names = || self.table.table.columns.iter().map(|it| Arc::clone(&it.name)).collect();
        let query = match view.has_metrics {
            true => Grammar::of(&own.settings).parse_metric_view(&view.sql, names()),
            false => parse_view(&own, &view.sql).map(|(query, _)| query),
        };
        let query = query.map_err(|cause| {
            let (name, cause) = (&self.table.name, cause.message());
            Error::new(
                "INVALID_VIEW_TEXT",
                format!("The text of the view {name} is unusable. {cause}"),
            )
        })?;
        let columns = view.query_columns.iter().zip(self.table.table.columns.iter().cloned());
        let binding = binding_of(view, &settings)?;
        // A metric view names its columns itself, and keeps those of its source for `measure`.
        let columns = columns.filter(|_| binding != SchemaBinding::Evolution && !view.has_metrics);
        let origin = Origin {
            settings,
            tables: Vec::new(),
            namespace: Some(Namespace::of_database(&view.database)),
            function_namespace: None,
            stored_functions: Vec::new(),
            default_collation: self.table.table.default_collation(),
            columns: columns
                .map(|(it, field)| ViewColumn {
                    source: it.clone(),
                    field,
                    is_stored: true,
                    binding,
                })
                .collect(),
        };
        Ok(CatalogEntry::View(query, Arc::new(origin)))
    }
}

/// `settings` are those that the view has captured.
pub fn binding_of(view: &View, settings: &Settings) -> Result<SchemaBinding> {
    let Some(name) = &view.binding else {
        let casts = settings.get(VIEWS_CAST_COLUMNS);
        return Ok(if casts { SchemaBinding::Compensation } else { SchemaBinding::Binding });
    };
    let known = SchemaBinding::ALL.into_iter().find(|binding| binding.name() == name);
    known.ok_or_else(|| Error::not_implemented(format!("A view WITH SCHEMA {name}")))
}

/// With what the names that it computes rest on.
pub fn parse_view(scope: &Scope, sql: &str) -> Result<(Query, Reads)> {
    match (Scope { sql: sql.into(), ..scope.clone() }).parse()? {
        (Statement::Query(query), reads) => Ok((query, reads)),
        _ => Err(Error::new("PARSE_SYNTAX_ERROR", "It is not a query.")),
    }
}

/// Each use of a table asks its store, since other processes may have changed it.
#[derive(Default)]
pub struct Stores {
    opened: Mutex<HashMap<StoreAddress, Arc<dyn Store>>>,
    /// Each stays, with its cache and its open files, while its description is the same.
    known: Mutex<BTreeMap<Key, Object>>,
    /// In a check, what takes the place of an Iceberg catalog's answer. `None` is a dropped table.
    stand_ins: Mutex<BTreeMap<Key, Option<Object>>>,
    pub functions: StoredFunctions,
}

impl Scope {
    pub fn store(&self) -> Result<Arc<dyn Store>> {
        let (address, mut opened) =
            (StoreAddress::of(&self.settings), self.session.stores().opened.lock());
        if !opened.contains_key(&address) {
            let store = match self.session.only_checks() {
                true => Arc::new(Overlay::new(address.open()?)),
                false => address.open()?,
            };
            opened.insert(address.clone(), store);
        }
        Ok(Arc::clone(&opened[&address]))
    }
}

impl Stores {
    pub fn find(&self, key: &Key, scope: &Scope) -> Result<Option<Object>> {
        let Some(database) = key.database() else { return self.find_in_catalog(key, scope) };
        let Ok(name) = TableName::new(database, &key.name) else {
            // It may be a path, as in delta.`/data/sales`.
            return Ok(self.stand_ins.lock().get(key).cloned().flatten());
        };
        let Some(now) = StoredTable::find(&scope.store()?, name, &scope.settings)? else {
            return self.find_in_catalog(key, scope);
        };
        let mut known = self.known.lock();
        let old = known.get(key).and_then(|object| Some((object, object.stored()?)));
        let old = old
            .filter(|(_, old)| old.table.id == now.table.id && Arc::ptr_eq(&old.store, &now.store));
        let object = match old {
            Some((object, old))
                if Arc::ptr_eq(&old.table, &now.table)
                    || old.table.is_described_like(&now.table) =>
            {
                return Ok(Some(object.clone()));
            }
            Some((object, _)) => {
                let definition = Arc::new(Definition::Stored(Stored::new(now)));
                let mut changed = Object { definition, ..object.clone() };
                changed.refresh();
                changed
            }
            None => Object::new(Definition::Stored(Stored::new(now))),
        };
        known.insert(key.clone(), object.clone());
        Ok(Some(object))
    }

    /// Asks the Iceberg catalog, if there is one that may know more than the store.
    fn find_in_catalog(&self, key: &Key, scope: &Scope) -> Result<Option<Object>> {
        if let Some(stand_in) = self.stand_ins.lock().get(key) {
            return Ok(stand_in.clone());
        }
        let is_own_setting = |key: &String| key.starts_with("spark.sql.catalog.spark_catalog.");
        let catalog = match key.namespace.as_ref().filter(|it| it.database().is_none()) {
            Some(namespace) => Some(outside_catalog(&namespace.catalog, &scope.settings)?),
            None if scope.settings.given().keys().any(is_own_setting) => {
                of_session(&scope.settings)?
            }
            None => None,
        };
        let load = |catalog: Arc<dyn IcebergCatalog>| {
            scope.on_engine_threads(|| catalog.load(&identifier(key)))
        };
        let exists = catalog.map(load).transpose()?.flatten().is_some();
        let mut known = self.known.lock();
        let old = known.remove(key).filter(|it| matches!(*it.definition, Definition::InCatalog(_)));
        if !exists {
            return Ok(None);
        }
        let files = || Files::new(Some("iceberg"), "", Vec::new(), None).filed_under(key.clone());
        let object = old.unwrap_or_else(|| Object::new(Definition::InCatalog(files())));
        known.insert(key.clone(), object.clone());
        Ok(Some(object))
    }

    pub fn put_stand_in(&self, key: &Key, object: Option<Object>) {
        self.stand_ins.lock().insert(key.clone(), object);
    }

    /// Does nothing if the session has not met `key`.
    pub fn update(&self, key: &Key, change: impl FnOnce(&mut Object)) {
        if let Some(object) = self.known.lock().get_mut(key) {
            change(object);
        }
    }

    pub fn forget(&self, key: &Key) -> Option<Object> {
        self.known.lock().remove(key)
    }

    pub fn reload_caches(&self) {
        self.known.lock().values_mut().filter(|it| it.cache.is_some()).for_each(Object::refresh);
    }

    pub fn clear_caches(&self) {
        self.known.lock().values_mut().for_each(|object| object.set_cached(false));
    }
}
