//! `SHOW` of what a database or the session has.

use std::sync::Arc;

use firesteel_functions::all_functions;
use firesteel_planner::unresolved::{GLOBAL_TEMP, PartitionValues};
use firesteel_planner::{Name, Namespace, ObjectKind};
use firesteel_types::{DataType, Datum};
use regex::Regex;
use serde_json::json;

use super::lake::namespaces::OutsideNamespace;
use super::tables::{require, require_table};
use super::{Output, databases, describe_table};
use crate::Result;
use crate::catalog::{Key, database_name, is_catalog};
use crate::planning::Scope;

pub fn objects(
    scope: &Scope,
    kind: ObjectKind,
    database: Option<&Name>,
    pattern: Option<&str>,
) -> Result<Output> {
    if kind == ObjectKind::Database {
        let of_catalog = Name::new(Arc::clone(&scope.namespace.catalog));
        let mut names = match OutsideNamespace::find(scope, Some(database.unwrap_or(&of_catalog)))?
        {
            Some(outside) => outside.children()?,
            // A database has no others in it.
            None if database.is_some_and(|it| !is_catalog(&it.to_string(), &scope.settings)) => {
                database.map(|name| databases::require(scope, name)).transpose()?;
                Vec::new()
            }
            None => scope.store()?.databases()?,
        };
        let is_wanted = name_filter(pattern);
        names.sort();
        names.dedup();
        return Output::list("namespace", names.iter().map(|it| &**it).filter(|it| is_wanted(it)));
    }
    let keys = listed(scope, kind, database, pattern)?;
    let name_column = if kind == ObjectKind::View { "viewName" } else { "tableName" };
    let namespaces = Vec::from_iter(keys.iter().map(namespace_text));
    Output::table(headings(name_column), keys.iter().zip(&namespaces).map(row))
}

fn headings(name_column: &'static str) -> [(&'static str, DataType); 3] {
    [
        ("namespace", DataType::String),
        (name_column, DataType::String),
        ("isTemporary", DataType::Boolean),
    ]
}

fn namespace_text(key: &Key) -> String {
    key.namespace.as_ref().map(|namespace| namespace.text()).unwrap_or_default()
}

fn row<'a>((key, namespace): (&'a Key, &'a String)) -> [Datum<'a>; 3] {
    [namespace.as_str().into(), key.name.as_str().into(), key.is_temporary().into()]
}

pub fn tables_as_json(
    scope: &Scope,
    database: Option<&Name>,
    pattern: Option<&str>,
    extended: bool,
) -> Result<Output> {
    let table = |key: &Key| -> Result<String> {
        let levels = key.namespace.iter().flat_map(|it| &it.levels).map(|level| &**level);
        let (name, namespace) = (json!(key.name), json!(Vec::from_iter(levels)));
        let mut members = format!(r#""namespace":{namespace}"#);
        if extended {
            let catalog = key.namespace.as_ref().unwrap_or(&scope.namespace).catalog.clone();
            let object = require(scope, &key.full_name())?.1;
            let kind = match object.stored().map(|it| it.table.managed_folder()) {
                _ if object.is_view() => "VIEW",
                Some(Some(_)) => "MANAGED",
                _ => "EXTERNAL",
            };
            members = format!(r#""catalog":{},{members},"type":"{kind}""#, json!(*catalog));
        }
        Ok(format!(r#"{{"name":{name},{members},"isTemporary":{}}}"#, key.is_temporary()))
    };
    let keys = listed(scope, ObjectKind::Table, database, pattern)?;
    let tables = keys.iter().map(table).collect::<Result<Vec<_>>>()?;
    Output::json(&format!(r#"{{"tables":[{}]}}"#, tables.join(",")))
}

/// With a text about each, which tools such as dbt take apart.
pub fn tables_extended(
    scope: &Scope,
    database: Option<&Name>,
    pattern: Option<&str>,
    partition: &PartitionValues,
) -> Result<Output> {
    let mut keys = listed(scope, ObjectKind::Table, database, pattern)?;
    if !partition.is_empty() {
        // The pattern is then the name of one table.
        let mut name = Name::new(pattern.unwrap_or_default());
        name.parts.splice(..0, database.iter().flat_map(|database| database.parts.clone()));
        keys = vec![require_table(scope, &name)?.0];
    }
    let texts =
        keys.iter().map(|key| describe_table::information(scope, &key.full_name(), partition));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let namespaces = Vec::from_iter(keys.iter().map(namespace_text));
    let rows = keys.iter().zip(&namespaces).map(row);
    let rows = rows.zip(&texts).map(|([a, b, c], text)| [a, b, c, text.as_str().into()]);
    let [a, b, c] = headings("tableName");
    Output::table([a, b, c, ("information", DataType::String)], rows)
}

/// The tables or the views of a namespace, and the temporary views.
pub fn listed(
    scope: &Scope,
    kind: ObjectKind,
    namespace: Option<&Name>,
    pattern: Option<&str>,
) -> Result<Vec<Key>> {
    let is_global =
        namespace.is_some_and(|it| database_name(&it.parts).as_deref() == Some(GLOBAL_TEMP));
    let (namespace, mut keys) = match OutsideNamespace::find(scope, namespace)? {
        _ if is_global => (Namespace::of_database(GLOBAL_TEMP), Vec::new()),
        Some(outside) if kind == ObjectKind::View => (outside.namespace, Vec::new()),
        Some(outside) => (outside.namespace.clone(), outside.tables()?),
        None => {
            let given = namespace.map(|name| databases::require(scope, name)).transpose()?;
            let current = || scope.namespace.levels.concat();
            let (database, store) = (given.map_or_else(current, |(name, _)| name), scope.store()?);
            let names = if kind == ObjectKind::View {
                store.views(&database)?
            } else {
                store.tables(&database)?
            };
            let keys = names.iter().map(|name| Key::in_database(&database, name));
            (Namespace::of_database(&database), keys.collect())
        }
    };
    keys.extend(scope.session.catalog().visible_from(&namespace).cloned());
    let is_wanted = name_filter(pattern);
    keys.retain(|key| is_wanted(&key.name));
    keys.sort_by_key(|key| (key.namespace.is_none(), key.name.clone()));
    Ok(keys)
}

pub fn columns(scope: &Scope, table: &Name) -> Result<Output> {
    let (columns, _) = describe_table::columns(scope, table)?;
    Output::list("col_name", columns.iter().map(|column| &*column.name))
}

pub fn functions(
    scope: &Scope,
    built_in: bool,
    user_defined: bool,
    database: Option<&Name>,
    pattern: Option<&str>,
) -> Result<Output> {
    let (catalog, is_wanted) = (scope.session.catalog(), name_filter(pattern));
    let names = all_functions().iter().flat_map(|function| function.names).copied();
    let names = names.filter(|name| built_in && !name.starts_with('$'));
    let names = names.chain(catalog.functions.keys().filter(|_| user_defined).map(String::as_str));
    let names = names.filter(|name| is_wanted(name));
    let mut names = Vec::from_iter(names.map(str::to_owned));
    let namespace = match database {
        Some(name) => databases::require_namespace(scope, name)?.0,
        None => scope.namespace.clone(),
    };
    if let Some(database) = namespace.database().filter(|_| user_defined) {
        let stored = scope.store()?.functions(database)?;
        let stored = stored.iter().filter(|name| is_wanted(name));
        names.extend(stored.map(|name| format!("{namespace}.{name}")));
    }
    names.sort_unstable();
    names.dedup();
    Output::list("function", names.iter().map(String::as_str))
}

/// Tests names against `pattern`. As in Spark, `|` separates regular expressions in which `*` is any
/// text and case does not count, and one that is invalid matches nothing.
pub fn name_filter(pattern: Option<&str>) -> impl Fn(&str) -> bool + use<> {
    let compile = |it: &str| Regex::new(&format!("(?i)^(?:{})$", it.replace('*', ".*"))).ok();
    let alternatives = pattern.map(|it| Vec::from_iter(it.trim().split('|').filter_map(compile)));
    move |name| alternatives.as_ref().is_none_or(|all| all.iter().any(|it| it.is_match(name)))
}
