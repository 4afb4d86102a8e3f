//! Creating, altering, dropping and choosing databases.

use firesteel_planner::unresolved::{DatabaseChange, GLOBAL_TEMP};
use firesteel_planner::{Name, Namespace, ObjectKind};
use firesteel_sources::catalog::{
    DEFAULT_DATABASE, Database, TableName, database_exists, location, no_such_database, valid_name,
};

use super::lake::namespaces::{OutsideNamespace, choose_catalog};
use super::tables::{self, too_many_parts};
use crate::catalog::{Key, database_name, is_catalog};
use crate::planning::Scope;
use crate::{Error, Result};

/// The database that `name` stands for, with its name in lower case.
pub fn find(scope: &Scope, name: &Name) -> Result<Option<(String, Database)>> {
    let Some(name) = database_name(&name.parts).and_then(|it| valid_name(&it).ok()) else {
        return Ok(None);
    };
    Ok(scope.store()?.database(&name)?.map(|database| (name, database)))
}

pub fn require(scope: &Scope, name: &Name) -> Result<(String, Database)> {
    find(scope, name)?.ok_or_else(|| no_such_database(&name.to_string()).at(name.span))
}

pub fn create(scope: &Scope, name: &Name, if_not_exists: bool, mut new: Database) -> Result<()> {
    if let Some(outside) = OutsideNamespace::find(scope, Some(name))? {
        return outside.create(if_not_exists, new);
    }
    let database = valid_name(&database_name(&name.parts).ok_or_else(|| too_many_parts(name))?)?;
    if database == GLOBAL_TEMP {
        let message = format!("The name {GLOBAL_TEMP} is kept for global temporary views.");
        return Err(Error::new("RESERVED_DATABASE_NAME", message));
    }
    if let Some(given) = &mut new.location {
        let (_, default) = require(scope, &Name::new(DEFAULT_DATABASE))?;
        *given = tables::given_location(scope, &default, given)?;
    }
    let store = scope.store()?;
    let _turn = store.take_turn()?;
    let outcome = match store.database(&database)? {
        Some(_) => Err(database_exists(&database)),
        None => store.create_database(&database, &new),
    };
    outcome.or_else(|error| match error.class() {
        "SCHEMA_ALREADY_EXISTS" if if_not_exists => Ok(()),
        _ => Err(error),
    })
}

pub fn alter(scope: &Scope, name: &Name, change: DatabaseChange) -> Result<()> {
    match &change {
        DatabaseChange::SetProperties(set) => {
            set.iter().try_for_each(|it| require_unreserved(&it.0))?
        }
        DatabaseChange::UnsetProperties(keys) => {
            keys.iter().try_for_each(|key| require_unreserved(key))?
        }
        _ => {}
    }
    if let Some(outside) = OutsideNamespace::find(scope, Some(name))? {
        return outside.alter(change);
    }
    require(scope, name)?;
    let store = scope.store()?;
    let _turn = store.take_turn()?;
    let (database, mut described) = require(scope, name)?;
    match change {
        DatabaseChange::SetProperties(properties) => {
            described.properties.extend(properties);
            let comment = described.properties.remove("comment").or(described.comment);
            described.comment = comment.filter(|text| !text.is_empty());
        }
        DatabaseChange::UnsetProperties(keys) => {
            described.properties.retain(|key, _| !keys.contains(key));
            described.comment.take_if(|_| keys.iter().any(|key| key == "comment"));
        }
        DatabaseChange::SetDefaultCollation(default) => {
            super::collations::set_for_database(scope, &mut described, &default)?;
        }
        // As in Spark, it is the place of new tables only.
        DatabaseChange::SetLocation(given) => {
            let (_, default) = require(scope, &Name::new(DEFAULT_DATABASE))?;
            described.location = Some(tables::given_location(scope, &default, &given)?);
        }
    }
    store.alter_database(&database, &described)
}

fn require_unreserved(key: &str) -> Result<()> {
    if key != "location" && key != "owner" {
        return Ok(());
    }
    let message = format!("The property `{key}` is reserved, and cannot be set or unset.");
    Err(Error::new("UNSUPPORTED_FEATURE.SET_NAMESPACE_PROPERTY", message))
}

pub fn drop(scope: &Scope, name: &Name, if_exists: bool, cascade: bool) -> Result<()> {
    if let Some(outside) = OutsideNamespace::find(scope, Some(name))? {
        return outside.drop(if_exists, cascade);
    }
    if if_exists && find(scope, name)?.is_none() {
        return Ok(());
    }
    let ((database, described), store) = (require(scope, name)?, scope.store()?);
    if database == DEFAULT_DATABASE {
        let message = "The default database cannot be dropped.";
        return Err(Error::new("UNSUPPORTED_FEATURE.DROP_DATABASE", message));
    }
    if cascade {
        let views = store.views(&database)?;
        for table in store.tables(&database)? {
            let kind = if views.contains(&table) { ObjectKind::View } else { ObjectKind::Table };
            let table = Name { span: name.span, ..Key::in_database(&database, &table).full_name() };
            tables::drop(scope, kind, &table, true, false)?;
        }
    }
    let _turn = store.take_turn()?;
    for function in store.functions(&database)?.iter().filter(|_| cascade) {
        store.drop_function(&TableName::new(&database, function)?)?;
    }
    if !store.tables(&database)?.is_empty() || !store.functions(&database)?.is_empty() {
        let message = format!("The database `{database}` has tables or functions. Add CASCADE.");
        return Err(Error::new("SCHEMA_NOT_EMPTY", message).with_name("schemaName", [&database]));
    }
    store.drop_database(&database)?;
    let folder = described.location.unwrap_or_default();
    location::remove_empty(folder.rsplit_once('/').unwrap_or_default().0, &folder);
    Ok(())
}

/// The namespace that `name` stands for in any catalog, which must exist.
pub fn require_namespace(scope: &Scope, name: &Name) -> Result<(Namespace, Database)> {
    match OutsideNamespace::find(scope, Some(name))? {
        Some(outside) => outside.require().map(|described| (outside.namespace, described)),
        None => {
            require(scope, name).map(|(it, described)| (Namespace::of_database(&it), described))
        }
    }
}

pub fn choose(scope: &Scope, name: &Name) -> Result<()> {
    if name.qualifier().is_empty() && is_catalog(name.last(), &scope.settings) {
        return choose_catalog(scope, name.last());
    }
    let (namespace, _) = require_namespace(scope, name)?;
    scope.session.change(|state| state.namespace = Some(namespace));
    Ok(())
}
