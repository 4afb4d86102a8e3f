//! Databases and their tables and views, which last as long as the session.

use std::time::Instant;

use firesteel_planner::unresolved::Constraint;
use firesteel_planner::{Name, ObjectKind, Query, TableDefinition};
use firesteel_types::{Batch, Settings};

use super::insert::positions;
use super::views::{self, in_memory, require_kind, take_path};
use super::{change_catalog, file_tables};
use crate::catalog::{Catalog, DEFAULT_DATABASE, Key, Object, database_name, quoted};
use crate::planning::{Analysis, Scope};
use crate::stream::fields_of;
use crate::{Error, QueryStats, Result};

/// Someone who names a warehouse expects to find their tables there later.
fn require_no_warehouse(scope: &Scope) -> Result<()> {
    match scope.settings.get(Settings::WAREHOUSE) {
        Some(_) => Err(Error::not_implemented("Keeping databases and tables in a warehouse")),
        None => Ok(()),
    }
}

fn too_many_parts(name: &Name) -> Error {
    let message = format!("The name {} has too many parts.", quoted(name));
    Error::new("REQUIRES_SINGLE_PART_NAMESPACE", message).at(name.span)
}

pub fn create_database(scope: &Scope, name: &Name, if_not_exists: bool) -> Result<()> {
    require_no_warehouse(scope)?;
    let database = database_name(&name.parts).ok_or_else(|| too_many_parts(name))?;
    change_catalog(scope, |catalog| {
        if catalog.databases.insert(database) || if_not_exists {
            return Ok(());
        }
        let message = format!("The database {} exists.", quoted(name));
        Err(Error::new("SCHEMA_ALREADY_EXISTS", message).at(name.span))
    })
}

pub fn drop_database(scope: &Scope, name: &Name, if_exists: bool, cascade: bool) -> Result<()> {
    change_catalog(scope, |catalog| {
        let database = match catalog.database(name) {
            Err(_) if if_exists => return Ok(()),
            found => found?,
        };
        if database == DEFAULT_DATABASE {
            let message = "The default database cannot be dropped.";
            return Err(Error::new("UNSUPPORTED_FEATURE.DROP_DATABASE", message).at(name.span));
        }
        let is_inside = |key: &Key| key.database.as_ref() == Some(&database);
        if !cascade && catalog.objects.keys().any(is_inside) {
            let message = format!("The database {} has tables. Add CASCADE.", quoted(name));
            return Err(Error::new("SCHEMA_NOT_EMPTY", message).at(name.span));
        }
        catalog.objects.retain(|key, _| !is_inside(key));
        catalog.databases.remove(&database);
        Ok(())
    })
}

pub fn use_database(scope: &Scope, name: &Name) -> Result<()> {
    scope.session.change(|state| {
        state.database = state.catalog.database(name)?.into();
        Ok(())
    })
}

pub fn create(
    scope: &Scope,
    name: &Name,
    replace: bool,
    if_not_exists: bool,
    definition: TableDefinition,
) -> Result<QueryStats> {
    add(scope, name, ObjectKind::Table, replace, if_not_exists, |key| {
        define(scope, definition, scope.session.catalog().objects.contains_key(key))
    })
}

pub fn create_view(
    scope: &Scope,
    name: &Name,
    replace: bool,
    if_not_exists: bool,
    query: Query,
) -> Result<()> {
    let define = |key: &Key| Ok((Object::new(views::define(scope, name, key, query)?), ()));
    add(scope, name, ObjectKind::View, replace, if_not_exists, define)
}

/// Puts an object in its database. `define` is not called if the name is taken.
fn add<T: Default>(
    scope: &Scope,
    name: &Name,
    kind: ObjectKind,
    replace: bool,
    if_not_exists: bool,
    define: impl FnOnce(&Key) -> Result<(Object, T)>,
) -> Result<T> {
    require_no_warehouse(scope)?;
    let key = Key::of_table(name, &scope.database).ok_or_else(|| too_many_parts(name))?;
    let is_wanted = |catalog: &Catalog| {
        let database = Name::new(key.database.as_deref().unwrap_or_default());
        catalog.database(&Name { span: name.span, ..database })?;
        match catalog.objects.get(&key) {
            None => Ok(true),
            Some(old) if replace => {
                let class =
                    if old.is_view() { "EXPECT_TABLE_NOT_VIEW" } else { "EXPECT_VIEW_NOT_TABLE" };
                require_kind(old, kind, name, class).map(|()| true)
            }
            Some(_) if if_not_exists => Ok(false),
            Some(_) => {
                let message = format!("The table or view {} exists.", quoted(name));
                Err(Error::new("TABLE_OR_VIEW_ALREADY_EXISTS", message).at(name.span))
            }
        }
    };
    if !is_wanted(&scope.session.catalog())? {
        return Ok(T::default());
    }
    let (object, outcome) = define(&key).map_err(|error| error.at(name.span))?;
    change_catalog(scope, |catalog| {
        if is_wanted(catalog)? {
            catalog.objects.insert(key.clone(), object);
        }
        Ok(outcome)
    })
}

fn define(
    scope: &Scope,
    mut table: TableDefinition,
    replaces: bool,
) -> Result<(Object, QueryStats)> {
    let comments = std::mem::take(&mut table.comments);
    let object = |definition| {
        let mut object = Object::new(definition);
        object.comments = comments.into();
        object
    };
    let format = table.format.clone().unwrap_or_else(|| "parquet".to_owned());
    table.options.splice(..0, table.location.take().map(|path| ("path".to_owned(), path)));
    file_tables::allow_no_path(scope, &format, &mut table.options);
    if let Some(path) = take_path(&mut table.options) {
        let (definition, stats) = file_tables::define(scope, &path, table, replaces)?;
        return Ok((object(definition), stats));
    }
    let TableDefinition { schema, mut constraints, partitioned_by, query, .. } = table;
    if !partitioned_by.is_empty() {
        return Err(Error::not_implemented("A partitioned table without a LOCATION"));
    }
    let (fields, (batches, stats)) = match (schema, query) {
        (Some(fields), None) => (fields, Default::default()),
        (None, Some(query)) => {
            let started = Instant::now();
            let analysis = scope.analyze_closed(&query)?;
            let chars = analysis.char_columns.iter().cloned();
            constraints.extend(chars.map(|(name, length)| (name, Constraint::Char(length))));
            (fields_of(&analysis.plan), compute(scope, analysis, started)?)
        }
        _ => {
            let message = "A table needs either a list of columns or a query.";
            return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message));
        }
    };
    Ok((object(in_memory(&format, fields, batches, constraints)?), stats))
}

/// Tables keep their statistics current by themselves, so this only checks the names.
pub fn analyze(scope: &Scope, name: Name, columns: &[String]) -> Result<()> {
    let span = name.span;
    let fields = fields_of(&scope.analyze(&Query::table(name))?.plan);
    positions(&fields, columns).map(drop).map_err(|error| error.at(span))
}

pub fn compute(
    scope: &Scope,
    analysis: Analysis,
    began: Instant,
) -> Result<(Vec<Batch>, QueryStats)> {
    let mut stream = scope.run(analysis)?.planned_in(began.elapsed());
    let batches = stream.batches().collect::<Result<_>>()?;
    Ok((batches, stream.stats()))
}
