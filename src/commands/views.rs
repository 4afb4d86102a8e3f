//! Creating views, and dropping views and tables.

use std::collections::HashSet;
use std::sync::Arc;

use firesteel_planner::{Name, ObjectKind, Options, Query};
use firesteel_sources::BatchTable;
use firesteel_types::{Batch, Field};

use super::change_catalog;
use crate::catalog::{Catalog, Constraints, Definition, Files, Key, Object, not_found, quoted};
use crate::planning::Scope;
use crate::stream::fields_of;
use crate::{Error, Result};

pub fn create(scope: &Scope, name: &Name, replace: bool, query: Query) -> Result<()> {
    let key = Key::of_temporary(name);
    // Without OR REPLACE, a view that exists is the mistake to report, not that the query reads it.
    check_temporary_name(&scope.session.catalog(), name, replace)?;
    put(scope, name, replace, define(scope, name, &key, query)?)
}

/// Checks the query of a view that is to be filed under `key`.
pub fn define(scope: &Scope, name: &Name, key: &Key, query: Query) -> Result<Definition> {
    let analysis = scope.analyze_closed(&query)?;
    require_distinct_names(&fields_of(&analysis.plan))?;
    if let Some(temporary) = analysis.reads.temporary().filter(|_| !key.is_temporary()) {
        let message = format!("A view in a database cannot use the temporary `{temporary}`.");
        return Err(Error::new("INVALID_TEMP_OBJ_REFERENCE", message).at(name.span));
    }
    let catalog = scope.session.catalog();
    for read in analysis.reads.names() {
        let Some((found, _)) = catalog.find(read, &scope.database) else { continue };
        let is_bare = read.qualifier().is_empty();
        if found == key || (is_bare && Key::of_view(read.last()) == *key) {
            let message = format!("The view {} would read itself.", quoted(name));
            return Err(Error::new("RECURSIVE_VIEW", message).at(name.span));
        }
        if found.is_temporary() && !key.is_temporary() {
            let message =
                format!("A view in a database cannot read the temporary {}.", quoted(read));
            return Err(Error::new("INVALID_TEMP_OBJ_REFERENCE", message).at(name.span));
        }
    }
    Ok(Definition::View { query, origin: analysis.reads.origin(scope) })
}

pub fn create_using(
    scope: &Scope,
    name: &Name,
    replace: bool,
    schema: Option<Vec<Field>>,
    format: &str,
    mut options: Options,
) -> Result<()> {
    let definition = match (take_path(&mut options), schema) {
        (Some(path), schema) => open_files(scope, format, &path, options, schema)?,
        (None, Some(fields)) => in_memory(format, fields, vec![], vec![])?,
        (None, None) => {
            let message = "The view has no files to read. Name them with OPTIONS (path '...').";
            return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message).at(name.span));
        }
    };
    put(scope, name, replace, definition)
}

/// Stands in for files of `format` that are in no given place.
pub fn in_memory(
    format: &str,
    fields: Vec<Field>,
    batches: Vec<Batch>,
    constraints: Constraints,
) -> Result<Definition> {
    if !["parquet", "orc", "json", "csv"].iter().any(|known| known.eq_ignore_ascii_case(format)) {
        return Err(Error::not_implemented(format!("A table of the format {format}")));
    }
    require_distinct_names(&fields)?;
    Ok(Definition::Batches { rows: Arc::new(BatchTable::new(fields, batches)), constraints })
}

pub fn take_path(options: &mut Options) -> Option<String> {
    let paths = options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case("path"));
    paths.last().map(|(_, path)| path)
}

pub fn open_files(
    scope: &Scope,
    format: &str,
    path: &str,
    options: Options,
    schema: Option<Vec<Field>>,
) -> Result<Definition> {
    require_distinct_names(schema.as_deref().unwrap_or_default())?;
    let files = Files::new(Some(format), path, options, schema);
    files.source(scope)?;
    Ok(Definition::Files(files))
}

fn put(scope: &Scope, name: &Name, replace: bool, definition: Definition) -> Result<()> {
    change_catalog(scope, |catalog| {
        check_temporary_name(catalog, name, replace)?;
        catalog.objects.insert(Key::of_temporary(name), Object::new(definition));
        Ok(())
    })
}

fn check_temporary_name(catalog: &Catalog, name: &Name, replace: bool) -> Result<()> {
    if !replace && catalog.objects.contains_key(&Key::of_temporary(name)) {
        let message = format!("The temporary view {} exists. Add OR REPLACE.", quoted(name));
        return Err(Error::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message).at(name.span));
    }
    Ok(())
}

pub fn require_distinct_names(fields: &[Field]) -> Result<()> {
    let mut seen = HashSet::new();
    let repeated = fields.iter().find(|field| !seen.insert(field.name.to_lowercase()));
    repeated.map_or(Ok(()), |field| {
        let message = format!("Two columns have the name `{}`.", field.name);
        Err(Error::new("COLUMN_ALREADY_EXISTS", message))
    })
}

/// As in Spark, `DROP TABLE` also drops a temporary view.
pub fn drop(scope: &Scope, kind: ObjectKind, name: &Name, if_exists: bool) -> Result<()> {
    change_catalog(scope, |catalog| {
        let Some((key, object)) = catalog.find(name, &scope.database) else {
            return if if_exists { Ok(()) } else { Err(not_found(name)) };
        };
        if !key.is_temporary() {
            require_kind(object, kind, name, "WRONG_COMMAND_FOR_OBJECT_TYPE")?;
        }
        catalog.objects.remove(&key.clone());
        Ok(())
    })
}

pub fn require_kind(
    object: &Object,
    kind: ObjectKind,
    name: &Name,
    class: &'static str,
) -> Result<()> {
    let is = match (object.is_view(), kind == ObjectKind::View) {
        (true, false) => "a view, not a table",
        (false, true) => "a table, not a view",
        _ => return Ok(()),
    };
    Err(Error::new(class, format!("{} is {is}.", quoted(name))).at(name.span))
}
