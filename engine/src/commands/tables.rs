//! What the statements on tables and views in databases share, and `DROP`.

use std::path::Path;

use firesteel_planner::{Name, ObjectKind};
use firesteel_sources::Staged;
use firesteel_sources::catalog::{
    Database, StoredTable, Table, TableName, create_table, location, managed_folder_for,
    table_exists,
};

use super::{change_catalog, collations, databases, lake};
use crate::catalog::{Key, Object, not_found, quoted};
use crate::planning::Scope;
use crate::{Error, Result};

pub fn too_many_parts(name: &Name) -> Error {
    let message = format!("The name {} has too many parts.", quoted(name));
    Error::new("REQUIRES_SINGLE_PART_NAMESPACE", message).at(name.span)
}

/// What `name` stands for, which must exist.
pub fn require(scope: &Scope, name: &Name) -> Result<(Key, Object)> {
    scope.session.catalog().find(name, scope)?.ok_or_else(|| not_found(name))
}

/// The table in a database that `name` stands for.
pub fn require_table(scope: &Scope, name: &Name) -> Result<(Key, StoredTable)> {
    let (key, object) = require(scope, name)?;
    let table = object.stored().filter(|_| !object.is_view()).ok_or_else(|| {
        let message = format!("{} is a view, and this needs a table.", quoted(name));
        Error::new("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message).at(name.span)
    })?;
    Ok((key, table.clone()))
}

pub fn require_kind(
    is_view: bool,
    kind: ObjectKind,
    name: &Name,
    class: &'static str,
) -> Result<()> {
    let is = match (is_view, kind == ObjectKind::View) {
        (true, false) => "a view, not a table",
        (false, true) => "a table, not a view",
        _ => return Ok(()),
    };
    Err(Error::new(class, format!("{} is {is}.", quoted(name))).at(name.span))
}

/// As in Spark, a relative one is in the folder of `database`.
pub fn given_location(scope: &Scope, database: &Database, given: &str) -> Result<String> {
    if given.trim().is_empty() {
        return Err(Error::new("INVALID_EMPTY_LOCATION", "A location cannot be empty."));
    }
    let resolved = location::resolve(database.location.as_deref().unwrap_or_default(), given);
    location::require_reachable(&resolved)?;
    if location::is_relative(given) && Path::new(given).exists() && !Path::new(&resolved).exists() {
        let message = format!("The location '{given}' is {resolved}, not in the working folder.");
        scope.session.warnings().add("RELATIVE_LOCATION", message);
    }
    Ok(resolved)
}

/// The place of a table or view that a statement is about to make.
pub struct Vacancy<'a> {
    pub name: TableName,
    pub database: Database,
    /// What has the name now, and is to be replaced.
    pub old: Option<std::sync::Arc<Table>>,
    claim: Claim<'a>,
}

/// What a statement says about a name that may be taken.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub name: &'a Name,
    pub kind: ObjectKind,
    pub replace: bool,
    pub if_not_exists: bool,
}

impl<'a> Claim<'a> {
    /// `None` if there is nothing to do.
    pub fn vacancy(self, scope: &Scope) -> Result<Option<Vacancy<'a>>> {
        let key = scope.key_of_table(self.name).ok_or_else(|| too_many_parts(self.name))?;
        let outside = || Error::not_implemented("A view in another catalog than spark_catalog");
        let (database_name, database) =
            databases::require(scope, &Name::new(key.database().ok_or_else(outside)?))?;
        let name = TableName::new(&database_name, self.name.last())?;
        let old = StoredTable::find(&scope.store()?, name.clone(), &scope.settings)?;
        let old = old.map(|old| old.table);
        let is_wanted = old.as_deref().map_or(Ok(true), |old| self.replaces(&name, old))?;
        Ok(is_wanted.then_some(Vacancy { name, database, old, claim: self }))
    }

    fn replaces(&self, name: &TableName, old: &Table) -> Result<bool> {
        let is_view = old.storage().is_none();
        let class = if is_view { "EXPECT_TABLE_NOT_VIEW" } else { "EXPECT_VIEW_NOT_TABLE" };
        match (self.replace, self.if_not_exists) {
            (true, _) => require_kind(is_view, self.kind, self.name, class).map(|()| true),
            (_, true) => Ok(false),
            _ => Err(table_exists(name)),
        }
    }
}

impl Vacancy<'_> {
    pub fn key(&self) -> Key {
        Key::in_database(self.name.database(), self.name.table())
    }

    /// For the files of a managed table.
    pub fn managed_folder(&self, scope: &Scope) -> Result<String> {
        let home = self.database.location.as_deref().unwrap_or_default();
        managed_folder_for(&*scope.store()?, &self.name, home, self.old.as_deref())
    }

    pub fn for_table(&self, scope: &Scope, table: Table) -> Result<StoredTable> {
        collations::require_storable(scope, &table)?;
        Ok(StoredTable { store: scope.store()?, name: self.name.clone(), table: table.into() })
    }

    /// Another process may have taken the name meanwhile, so the claim is weighed again.
    pub fn fill(&self, scope: &Scope, table: &StoredTable, rows: Option<Staged>) -> Result<()> {
        let replaces = |old: &Table| self.claim.replaces(&self.name, old);
        let outcome = create_table(table, rows, &replaces, &scope.settings);
        if outcome.is_ok() && self.old.is_some() {
            scope.session.stores().forget(&self.key());
        }
        outcome.or_else(|error| match error.class() {
            "TABLE_OR_VIEW_ALREADY_EXISTS" if self.claim.if_not_exists => Ok(()),
            _ => Err(error),
        })
    }
}

/// As in Spark, `DROP TABLE` also drops a view. There is no trash, so only an Iceberg
/// catalog does more if it `purges`.
pub fn drop(
    scope: &Scope,
    kind: ObjectKind,
    name: &Name,
    if_exists: bool,
    purges: bool,
) -> Result<()> {
    let Some((key, object)) = scope.session.catalog().find(name, scope)? else {
        return if if_exists { Ok(()) } else { Err(not_found(name)) };
    };
    if !key.is_temporary() && !object.is_view() {
        require_kind(false, kind, name, "WRONG_COMMAND_FOR_OBJECT_TYPE")?;
        if lake::drop_table(scope, &key, &object, purges)? {
            return Ok(());
        }
    }
    let Some(table) = object.stored() else {
        return change_catalog(scope, |catalog| Ok(catalog.objects.remove(&key))).map(|_| ());
    };
    if kind == ObjectKind::View {
        require_kind(object.is_view(), kind, name, "WRONG_COMMAND_FOR_OBJECT_TYPE")?;
    }
    scope.session.stores().forget(&key);
    let outcome = table.in_turn(|now| now.store.drop_table(&now.name, &now.table));
    outcome.or_else(|error| {
        if if_exists && error.class() == "CONCURRENT_QUERY" { Ok(()) } else { Err(error) }
    })
}
