//! Follows in the overlay what statements would do to databases and tables, and leaves their files alone.

use std::sync::Arc;

use firesteel_planner::unresolved::{Alteration, GLOBAL_TEMP, PartitionValues};
use firesteel_planner::{Name, Namespace, ObjectKind, Query, Statement, TableDefinition};
use firesteel_runtime::Reuse;
use firesteel_sources::catalog::{DEFAULT_DATABASE, TableName};

use super::{Check, run, unchecked};
use crate::catalog::lake::as_path;
use crate::catalog::{Key, not_found};
use crate::commands::lake::namespaces::OutsideNamespace;
use crate::commands::tables::{self, Claim};
use crate::commands::{alter, at, create_table, databases, lake};
use crate::planning::Scope;
use crate::{Error, Result};

/// For a table or a view, which may be named by its path.
pub fn require(scope: &Scope, name: &Name) -> Result<()> {
    match as_path(name) {
        Some(_) => super::plan(scope, &Query::table(name.clone())),
        None => tables::require(scope, name).map(drop),
    }
}

impl Check {
    pub(super) fn require_namespace(&self, scope: &Scope, name: &Name) -> Result<Namespace> {
        match OutsideNamespace::find(scope, Some(name))? {
            Some(outside) if self.namespaces.contains(&outside.namespace) => Ok(outside.namespace),
            _ if name.last().eq_ignore_ascii_case(GLOBAL_TEMP) => {
                Ok(Namespace::of_database(name.last()))
            }
            _ => at(name, databases::require_namespace(scope, name)).map(|it| it.0),
        }
    }

    pub(super) fn choose_namespace(&self, scope: &Scope, name: Name) -> Result<()> {
        match OutsideNamespace::find(scope, Some(&name))? {
            Some(outside) if self.namespaces.contains(&outside.namespace) => {
                scope.session.change(|state| state.namespace = Some(outside.namespace));
                Ok(())
            }
            _ => run(scope, Statement::Use(name)),
        }
    }

    pub(super) fn create_database(&mut self, scope: &Scope, statement: Statement) -> Result<()> {
        let Statement::CreateDatabase { name, .. } = &statement else { return Ok(()) };
        match OutsideNamespace::find(scope, Some(name))? {
            Some(outside) => {
                outside.describe()?;
                self.namespaces.insert(outside.namespace);
                Ok(())
            }
            None => run(scope, statement),
        }
    }

    pub(super) fn drop_database(
        &mut self,
        scope: &Scope,
        name: &Name,
        if_exists: bool,
        cascade: bool,
    ) -> Result<()> {
        if OutsideNamespace::find(scope, Some(name))?.is_some() {
            return Err(unchecked("Dropping a namespace of another catalog is not followed."));
        }
        if if_exists && databases::find(scope, name)?.is_none() {
            return Ok(());
        }
        let ((database, _), store) = (databases::require(scope, name)?, scope.store()?);
        let of_lake = self.lake_tables.keys().filter(|key| key.database() == Some(&database));
        let mut keys = Vec::from_iter(of_lake.cloned());
        keys.extend(store.tables(&database)?.iter().map(|it| Key::in_database(&database, it)));
        let functions = store.functions(&database)?;
        if database == DEFAULT_DATABASE {
            let message = "The default database cannot be dropped.";
            return Err(Error::new("UNSUPPORTED_FEATURE.DROP_DATABASE", message));
        } else if !cascade && keys.len() + functions.len() > 0 {
            let message = format!("The database `{database}` is not empty. Add CASCADE.");
            return Err(Error::new("SCHEMA_NOT_EMPTY", message));
        }
        keys.iter().try_for_each(|key| self.remove(scope, key))?;
        for function in functions {
            store.drop_function(&TableName::new(&database, &function)?)?;
        }
        store.drop_database(&database)
    }

    pub(super) fn create_table(
        &mut self,
        scope: &Scope,
        claim: Claim,
        definition: TableDefinition,
    ) -> Result<()> {
        let of_job = scope.key_of_table(claim.name).filter(|it| self.lake_tables.contains_key(it));
        let format = lake::format_for(scope, claim.name, &definition)?;
        if of_job.is_some() || format.is_some() {
            return self.create_lake_table(scope, claim, format, definition);
        }
        let Some(vacancy) = claim.vacancy(scope)? else { return Ok(()) };
        let has_query = definition.query.is_some();
        let (table, rows) = create_table::describe(scope, claim, &vacancy, definition)?;
        if let Some(folder) = table.table.location()
            && scope.session.format(&table.storage()?.format).is_none()
        {
            create_table::require_fitting_columns(scope, &table)?;
            self.folders.extend(has_query.then(|| folder.to_owned()));
        }
        rows.map(|rows| scope.plan(rows, Reuse::Once)).transpose()?;
        table.store.create_table(&table.name, &table.table, None)
    }

    pub(super) fn drop_table(
        &mut self,
        scope: &Scope,
        kind: ObjectKind,
        name: &Name,
        if_exists: bool,
    ) -> Result<()> {
        let Some((key, object)) = scope.session.catalog().find(name, scope)? else {
            return if if_exists || as_path(name).is_some() {
                Ok(())
            } else {
                Err(not_found(name))
            };
        };
        if key.is_temporary() {
            scope.session.change(|state| Arc::make_mut(&mut state.catalog).objects.remove(&key));
            return Ok(());
        }
        let is_view = object.is_view() && !self.lake_tables.contains_key(&key);
        tables::require_kind(is_view, kind, name, "WRONG_COMMAND_FOR_OBJECT_TYPE")?;
        self.remove(scope, &key)
    }

    /// Whichever catalog has it.
    pub(super) fn remove(&mut self, scope: &Scope, key: &Key) -> Result<()> {
        let stores = scope.session.stores();
        if let Some(table) = stores.find(key, scope)?.as_ref().and_then(|object| object.stored()) {
            table.store.drop_table(&table.name, &table.table)?;
        }
        self.lake_tables.remove(key);
        stores.put_stand_in(key, None);
        Ok(())
    }

    pub(super) fn alter(
        &mut self,
        scope: &Scope,
        kind: ObjectKind,
        name: &Name,
        change: Alteration,
    ) -> Result<()> {
        let key = scope.session.catalog().key_of(name, &scope.namespace, &scope.settings);
        if !key.is_some_and(|key| key.is_temporary()) && self.is_lake(scope, name)? {
            tables::require_kind(false, kind, name, "EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE")?;
            return self.alter_lake_table(scope, name, change);
        }
        match change {
            // These change nothing but a description.
            Alteration::Rename(_)
            | Alteration::Change(_)
            | Alteration::Comment(_)
            | Alteration::SetQuery { .. }
            | Alteration::SetBinding(_)
            | Alteration::SetDefaultCollation(_)
            | Alteration::SetSerde { .. }
            | Alteration::ReplaceColumns(_) => {
                run(scope, Statement::Alter { kind, name: name.clone(), change })
            }
            Alteration::AddPartitions { partitions, .. } => {
                require_partitions(scope, name, partitions.iter().map(|(values, _)| values))
            }
            Alteration::DropPartitions { partitions, .. } => {
                require_partitions(scope, name, partitions.iter())
            }
            Alteration::Repair { .. } => require_partitions(scope, name, std::iter::empty()),
            _ => tables::require_table(scope, name).map(drop),
        }
    }

    pub(super) fn truncate(&self, scope: &Scope, name: &Name) -> Result<()> {
        if self.is_lake(scope, name)? {
            return Ok(());
        }
        let (_, table) = tables::require_table(scope, name)?;
        table.require_readable()?;
        if table.storage()?.external {
            let message = format!("{} is external, so its rows cannot be deleted.", table.name);
            return Err(Error::new("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
        }
        Ok(())
    }
}

fn require_partitions<'a>(
    scope: &Scope,
    name: &Name,
    mut partitions: impl Iterator<Item = &'a PartitionValues>,
) -> Result<()> {
    let (_, table) = tables::require_table(scope, name)?;
    table.require_readable()?;
    alter::require_partitions(&table, "NOT_A_PARTITIONED_TABLE")?;
    partitions.try_for_each(|values| table.partition_filter(values, &scope.settings).map(drop))
}
