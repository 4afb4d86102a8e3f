//! Creating temporary views, and dropping views and tables.

use std::collections::HashSet;
use std::sync::Arc;

use firesteel_planner::{Name, ObjectKind, Options, Query};
use firesteel_sources::BatchTable;
use firesteel_types::{Batch, Field};

use super::change_catalog;
use crate::catalog::{Constraints, Definition, Files, Key, not_found, quoted};
use crate::planning::Scope;
use crate::stream::fields_of;
use crate::{Error, Result};

pub fn create(scope: &Scope, name: &Name, replace: bool, query: Query) -> Result<()> {
    let analysis = scope.analyze_closed(&query)?;
    require_distinct_names(&fields_of(&analysis.plan))?;
    let catalog = scope.session.catalog();
    let mut home = None;
    for read in analysis.reads.names().filter(|read| read.qualifier().is_empty()) {
        let is_table = !catalog.objects.contains_key(&Key::of_view(read.last()));
        if Key::of_view(read.last()) == Key::of_view(name.last()) && (replace || is_table) {
            let message = format!("The view {} would read itself.", quoted(name));
            return Err(Error::new("RECURSIVE_VIEW", message).at(name.span));
        }
        home = home.or_else(|| is_table.then(|| Arc::clone(&scope.database)));
    }
    put(scope, name, replace, Definition::View { query, home })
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
    if !name.qualifier().is_empty() {
        let message = format!("A temporary view is in no database, and {} is.", quoted(name));
        return Err(Error::new("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message).at(name.span));
    }
    change_catalog(scope, |catalog| {
        if !replace && catalog.objects.contains_key(&Key::of_view(name.last())) {
            let message = format!("The temporary view {} exists. Add OR REPLACE.", quoted(name));
            return Err(Error::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message).at(name.span));
        }
        catalog.put_view(name.last(), definition);
        Ok(())
    })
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
        let Some(key) = catalog.find(name, &scope.database).map(|(key, _)| key.clone()) else {
            return if if_exists { Ok(()) } else { Err(not_found(name)) };
        };
        if kind == ObjectKind::View && key.database.is_some() {
            let message = format!("{} is a table. Use DROP TABLE.", quoted(name));
            return Err(Error::new("WRONG_COMMAND_FOR_OBJECT_TYPE", message).at(name.span));
        }
        catalog.objects.remove(&key);
        Ok(())
    })
}
