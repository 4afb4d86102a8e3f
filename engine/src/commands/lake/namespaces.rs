//! Choosing a catalog, and the namespaces of those other than the session's.

use std::sync::Arc;

use firesteel_lakehouse::iceberg::IcebergTable;
use firesteel_lakehouse::iceberg::catalog::{Catalog, Identifier, PropertyChange};
use firesteel_planner::unresolved::DatabaseChange;
use firesteel_planner::{Name, Namespace};
use firesteel_sources::catalog::Database;
use firesteel_types::DataType;

use crate::catalog::lake::{default_namespace, levels, no_such_catalog, outside_catalog};
use crate::catalog::{Key, catalog_names, is_catalog};
use crate::commands::{Output, name_filter};
use crate::planning::Scope;
use crate::{Error, Result};

/// A namespace of an Iceberg catalog, which need not exist.
pub struct OutsideNamespace<'a> {
    scope: &'a Scope,
    pub namespace: Namespace,
    catalog: Arc<dyn Catalog>,
}

impl<'a> OutsideNamespace<'a> {
    /// Without a name, the current one. `None` if it is in the session's catalog.
    pub fn find(scope: &'a Scope, name: Option<&Name>) -> Result<Option<Self>> {
        let namespace = match name.map(|name| &name.parts[..]) {
            None => Some(scope.namespace.clone()),
            Some(parts @ [first, ..]) if is_catalog(first, &scope.settings) => {
                Namespace::of_parts(parts)
            }
            Some(levels) => Namespace::of_parts(
                &[std::slice::from_ref(&scope.namespace.catalog), levels].concat(),
            ),
        };
        let Some(namespace) = namespace.filter(|it| it.database().is_none()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            scope,
            catalog: outside_catalog(&namespace.catalog, &scope.settings)?,
            namespace,
        }))
    }

    fn ask<T: Send>(
        &self,
        question: impl FnOnce(&dyn Catalog, &[String]) -> Result<T> + Send,
    ) -> Result<T> {
        let (catalog, levels) = (&*self.catalog, levels(&self.namespace));
        self.scope.on_engine_threads(|| question(catalog, &levels))
    }

    /// `None` if it does not exist.
    pub fn describe(&self) -> Result<Option<Database>> {
        if self.namespace.levels.is_empty() {
            return Ok(Some(Database::default()));
        }
        Ok(self.ask(|catalog, levels| catalog.namespace(levels))?.map(|properties| {
            let mut properties = std::collections::BTreeMap::from_iter(properties);
            Database {
                comment: properties.remove("comment"),
                location: properties.remove("location"),
                properties,
            }
        }))
    }

    pub fn require(&self) -> Result<Database> {
        self.describe()?.ok_or_else(|| {
            Error::new("SCHEMA_NOT_FOUND", format!("There is no namespace `{}`.", self.namespace))
                .with_name("schemaName", self.namespace.parts())
        })
    }

    pub fn create(&self, if_not_exists: bool, new: Database) -> Result<()> {
        let special = [("comment", new.comment), ("location", new.location)];
        let special = special.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let properties = Vec::from_iter(new.properties.into_iter().chain(special));
        if if_not_exists && self.describe()?.is_some() {
            return Ok(());
        }
        match self.ask(|catalog, levels| catalog.create_namespace(levels, &properties)) {
            Err(error) if if_not_exists && error.class() == "SCHEMA_ALREADY_EXISTS" => Ok(()),
            outcome => outcome,
        }
    }

    pub fn alter(&self, change: DatabaseChange) -> Result<()> {
        let (set, removed) = match change {
            DatabaseChange::SetProperties(properties) => (properties, vec![]),
            DatabaseChange::UnsetProperties(keys) => (vec![], keys),
            DatabaseChange::SetLocation(folder) => (vec![("location".to_owned(), folder)], vec![]),
            DatabaseChange::SetDefaultCollation(_) => {
                return Err(Error::not_implemented("A default collation, for an Iceberg catalog,"));
            }
        };
        self.require()?;
        let change = PropertyChange { set, removed };
        self.ask(|catalog, levels| catalog.alter_namespace(levels, &change))
    }

    pub fn drop(&self, if_exists: bool, cascade: bool) -> Result<()> {
        if if_exists && self.describe()?.is_none() {
            return Ok(());
        }
        self.require()?;
        for key in if cascade { self.tables()? } else { Vec::new() } {
            let table = Identifier { namespace: levels(&self.namespace), name: key.name.clone() };
            let table = IcebergTable::in_catalog(Arc::clone(&self.catalog), table);
            self.scope.on_engine_threads(|| table.drop(false))?;
            self.scope.session.stores().forget(&key);
        }
        self.ask(|catalog, levels| catalog.drop_namespace(levels))
    }

    pub fn tables(&self) -> Result<Vec<Key>> {
        self.require()?;
        let names = self.ask(|catalog, levels| catalog.tables(levels))?.into_iter();
        Ok(names.map(|name| Key { namespace: Some(self.namespace.clone()), name }).collect())
    }

    /// The full names, without the catalog's, of those right below it.
    pub fn children(&self) -> Result<Vec<String>> {
        self.require()?;
        let names = self.ask(|catalog, levels| catalog.namespaces(levels))?.into_iter();
        let child = |name: String| {
            let levels = [&self.namespace.levels[..], &[name.into()]].concat();
            Namespace { levels, ..self.namespace.clone() }.text()
        };
        Ok(names.map(child).collect())
    }
}

pub fn choose_catalog(scope: &Scope, name: &str) -> Result<()> {
    if !is_catalog(name, &scope.settings) {
        return Err(no_such_catalog(name));
    }
    let namespace = default_namespace(name, &scope.settings);
    if namespace.database().is_none() {
        outside_catalog(name, &scope.settings)?;
    }
    if namespace.catalog != scope.namespace.catalog {
        scope.session.change(|state| state.namespace = Some(namespace));
    }
    Ok(())
}

pub fn show_catalogs(scope: &Scope, pattern: Option<&str>) -> Result<Output> {
    let names = catalog_names(&scope.settings).into_iter();
    let is_wanted = name_filter(pattern);
    Output::list("catalog", names.filter(|name| is_wanted(name)))
}

pub fn show_current(scope: &Scope) -> Result<Output> {
    let (catalog, levels) = (&*scope.namespace.catalog, scope.namespace.text());
    let columns = [("catalog", DataType::String), ("namespace", DataType::String)];
    Output::table(columns, [[catalog.into(), levels.as_str().into()]])
}
