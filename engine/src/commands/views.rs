//! Creating, altering and renaming views.

use std::sync::Arc;

use firesteel_planner::unresolved::{Relation, SchemaBinding, ViewDefinition};
use firesteel_planner::{Name, Options, Query, ViewColumn};
use firesteel_sources::BatchTable;
use firesteel_sources::catalog::{Content, StoredTable, Table, View};
use firesteel_types::{Collation, Field, NameCase, Settings};

use super::tables::Claim;
use super::{change_catalog, collations, describe_table};
use crate::catalog::{
    Catalog, Definition, Files, Key, Object, Reads, binding_of, is_catalog, parse_view, quoted,
};
use crate::field_names::require_distinct_names;
use crate::planning::{Analysis, Scope};
use crate::result_schema::fields_of;
use crate::{Error, Result};

pub fn create(
    scope: &Scope,
    name: &Name,
    replace: bool,
    names: &[(String, Option<String>)],
    default_collation: Collation,
    query: Query,
) -> Result<()> {
    let case = scope.settings.name_case();
    let key = Key::of_temporary(name, case);
    // Without OR REPLACE, a view that exists is the mistake to report, not that the query reads it.
    check_temporary_name(&scope.session.catalog(), &key, name, replace)?;
    let analysis = check_query(scope, &key, &query, &default_collation)?;
    collations::require_determinate(&analysis.declared_fields)?;
    let mut columns =
        Vec::from_iter(fields_of(&analysis.plan).into_iter().map(ViewColumn::temporary));
    check_name_count(names.len(), columns.len()).map_err(|error| error.at(name.span))?;
    for (column, (name, comment)) in columns.iter_mut().zip(names) {
        column.field.name = name.as_str().into();
        column.field.set_comment(comment.clone());
    }
    require_distinct_names(
        &Vec::from_iter(columns.iter().map(|column| column.field.clone())),
        case,
    )?;
    check_reads(scope, name, &key, &analysis)?;
    let mut origin = analysis.reads.origin(scope);
    Arc::make_mut(&mut origin).columns = columns;
    Arc::make_mut(&mut origin).default_collation = default_collation;
    put(scope, name, replace, Definition::View { query, origin })
}

/// Checks the query of a view that is to be filed under `key`. Going through all the views beneath
/// it would take `n²` steps for a chain of `n`, and each use does that anyway.
fn check_query(scope: &Scope, key: &Key, query: &Query, default: &Collation) -> Result<Analysis> {
    const LEVELS: usize = 4;
    /// A view that takes the place of another may read itself. Spark's views nest no deeper.
    const LEVELS_IF_REPLACING: usize = 100;
    let replaces = scope.session.catalog().get(key, scope)?.is_some();
    scope.analyze_down_to(if replaces { LEVELS_IF_REPLACING } else { LEVELS }, query, default)
}

/// A view names all of its query's columns, or none.
fn check_name_count(names: usize, columns: usize) -> Result<()> {
    if names == 0 || names == columns {
        return Ok(());
    }
    let class = match names < columns {
        true => "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS",
        false => "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
    };
    Err(Error::new(class, format!("There are {names} names for {columns} columns.")))
}

pub fn create_permanent(scope: &Scope, claim: Claim, definition: ViewDefinition) -> Result<()> {
    let Some(vacancy) = claim.vacancy(scope)? else { return Ok(()) };
    let default_collation =
        collations::default_in(scope, &vacancy.database, &definition.default_collation)?;
    let definition = ViewDefinition { default_collation, ..definition };
    let table = describe(scope, claim.name, &vacancy.key(), definition)?;
    vacancy.fill(scope, &vacancy.for_table(scope, table)?, None)
}

/// The description of a view in a database that is to be filed under `key`.
fn describe(scope: &Scope, name: &Name, key: &Key, definition: ViewDefinition) -> Result<Table> {
    let ViewDefinition {
        query,
        text,
        columns: names,
        comment,
        properties,
        binding,
        default_collation,
    } = definition;
    let mut analysis = check_query(scope, key, &query, &default_collation)?;
    collations::require_determinate(&analysis.declared_fields)?;
    let has_metrics = matches!(query.relation(), Relation::Metrics(_));
    if !has_metrics {
        analysis.reads.add(&parse_view(scope, &text)?.1);
    }
    check_reads(scope, name, key, &analysis)?;
    let mut columns = analysis.declared_fields.clone();
    check_name_count(names.len(), columns.len())?;
    let query_columns = columns.iter().map(|column| column.name.to_string()).collect();
    let settings = scope.settings.captured().given().clone();
    let database = database_of_names(scope, &analysis.reads, key.database().unwrap_or_default())?;
    let mut view = View::new(text, database, query_columns, settings);
    view.has_metrics = has_metrics;
    binding.map_or(Ok(()), |binding| bind(&mut view, binding, &scope.settings))?;
    for (column, (name, comment)) in columns.iter_mut().zip(names) {
        column.name = name.into();
        if comment.is_some() {
            column.set_comment(comment);
        }
    }
    require_distinct_names(&columns, scope.settings.name_case())?;
    let properties = properties.into_iter().collect();
    let collation = collations::stored_name(&default_collation);
    Ok(Table { comment, properties, collation, ..Table::new(columns, Content::View(view)) })
}

/// A binding that the view has anyway is not stored, so that older releases can read it.
fn bind(view: &mut View, binding: SchemaBinding, reader: &Settings) -> Result<()> {
    view.binding = None;
    if binding_of(view, &*view.settings(reader)?)? != binding {
        view.binding = Some(binding.name().to_owned());
    }
    Ok(())
}

/// `ALTER VIEW ... AS`. The view keeps its comment, properties, binding and default collation.
pub fn set_query(
    scope: &Scope,
    name: &Name,
    stored: &StoredTable,
    query: Query,
    text: String,
) -> Result<()> {
    let Content::View(old) = &stored.table.content else { return Ok(()) };
    let binding = Some(binding_of(old, &*old.settings(&scope.settings)?)?);
    let (columns, comment, properties) = Default::default();
    let default_collation = stored.table.default_collation();
    let definition =
        ViewDefinition { query, text, columns, comment, properties, binding, default_collation };
    let key = Key::in_database(stored.name.database(), stored.name.table());
    let new = describe(scope, name, &key, definition)?;
    stored.alter(|table| {
        (table.columns, table.content) = (new.columns, new.content);
        Ok(())
    })
}

/// A view that has evolved is bound to the columns that it has now.
pub fn set_binding(
    scope: &Scope,
    name: &Name,
    stored: &StoredTable,
    binding: SchemaBinding,
) -> Result<()> {
    let (columns, _) = describe_table::columns(scope, name)?;
    stored.alter(|table| {
        if table.content != stored.table.content {
            return Err(Error::new("CONCURRENT_QUERY", "The view was altered meanwhile."));
        }
        let Content::View(view) = &mut table.content else { return Ok(()) };
        if view.binding.as_deref() == Some(SchemaBinding::Evolution.name()) {
            view.query_columns = columns.iter().map(|column| column.name.to_string()).collect();
        }
        table.columns = columns;
        bind(view, binding, &scope.settings)
    })
}

/// The database that the names in `reads` are relative to, for something that is stored in `home`.
pub fn database_of_names(scope: &Scope, reads: &Reads, home: &str) -> Result<String> {
    let is_relative =
        |name: &Name| !name.qualifier().first().is_some_and(|it| is_catalog(it, &scope.settings));
    match scope.namespace.database() {
        Some(database) => Ok(database.to_owned()),
        None if !reads.names().any(is_relative) => Ok(home.to_owned()),
        None => Err(Error::not_implemented(
            "A stored view or function whose names are relative to another catalog than spark_catalog",
        )),
    }
}

/// For a view or a function, as `kind` says, that is to be stored in a database.
pub fn require_nothing_temporary(scope: &Scope, kind: &str, reads: &Reads) -> Result<()> {
    let catalog = scope.session.catalog();
    let is_temporary = |name: &&Name| {
        let key = catalog.key_of(name, &scope.namespace, &scope.settings);
        key.is_some_and(|key| key.is_temporary())
    };
    let view = || reads.names().find(is_temporary).map(Name::to_string);
    reads.temporary().cloned().or_else(view).map_or(Ok(()), |temporary| {
        let message = format!("A {kind} in a database cannot use the temporary `{temporary}`.");
        Err(Error::new("INVALID_TEMP_OBJ_REFERENCE", message))
    })
}

/// Checks the query of a view that is to be filed under `key`.
fn check_reads(scope: &Scope, name: &Name, key: &Key, analysis: &Analysis) -> Result<()> {
    let catalog = scope.session.catalog();
    for read in analysis.reads.names() {
        let Some(found) = catalog.key_of(read, &scope.namespace, &scope.settings) else { continue };
        let is_bare = read.qualifier().is_empty();
        if found == *key
            || (is_bare && Key::of_view(read.last(), scope.settings.name_case()) == *key)
        {
            let message = format!("The view {} would read itself.", quoted(name));
            return Err(Error::new("RECURSIVE_VIEW", message).at(name.span));
        }
    }
    if key.is_temporary() {
        Ok(())
    } else {
        require_nothing_temporary(scope, "view", &analysis.reads)
    }
}

pub fn create_using(
    scope: &Scope,
    name: &Name,
    replace: bool,
    schema: Option<Vec<Field>>,
    format: &str,
    mut options: Options,
) -> Result<()> {
    let path = take_path(&mut options).or_else(|| needs_no_path(scope, format).then(String::new));
    let definition = match (path, schema) {
        (Some(path), schema) => open_files(scope, format, &path, options, schema)?,
        (None, Some(fields)) => without_rows(format, fields, scope.settings.name_case())?,
        (None, None) => {
            let message = "The view has no files to read. Name them with OPTIONS (path '...').";
            return Err(Error::new("UNABLE_TO_INFER_SCHEMA", message).at(name.span));
        }
    };
    put(scope, name, replace, definition)
}

/// Whether its tables may be other than files.
pub fn needs_no_path(scope: &Scope, format: &str) -> bool {
    firesteel_sources::is_database(format) || scope.session.format(format).is_some()
}

/// Stands in for files of `format` that are in no given place.
fn without_rows(format: &str, fields: Vec<Field>, case: NameCase) -> Result<Definition> {
    if !firesteel_sources::is_readable_format(format) {
        return Err(Error::not_implemented(format!("A table of the format {format}")));
    }
    require_distinct_names(&fields, case)?;
    Ok(Definition::Batches(Arc::new(BatchTable::new(fields, Vec::new()))))
}

pub fn take_path(options: &mut Options) -> Option<String> {
    let paths = options.extract_if(.., |(key, _)| key.eq_ignore_ascii_case("path"));
    paths.last().map(|(_, path)| path)
}

fn open_files(
    scope: &Scope,
    format: &str,
    path: &str,
    options: Options,
    schema: Option<Vec<Field>>,
) -> Result<Definition> {
    require_distinct_names(schema.as_deref().unwrap_or_default(), scope.settings.name_case())?;
    let mut files = Files::new(Some(format), path, options, schema);
    let source = files.source(scope)?;
    if firesteel_sources::matches_columns_by_name(format) {
        files.keep_columns(source.fields());
    }
    Ok(Definition::Files(files))
}

fn put(scope: &Scope, name: &Name, replace: bool, definition: Definition) -> Result<()> {
    change_catalog(scope, |catalog| {
        let key = Key::of_temporary(name, scope.settings.name_case());
        check_temporary_name(catalog, &key, name, replace)?;
        catalog.objects.insert(key, Object::new(definition));
        Ok(())
    })
}

fn check_temporary_name(catalog: &Catalog, key: &Key, name: &Name, replace: bool) -> Result<()> {
    if !replace && catalog.objects.contains_key(key) {
        let message = format!("The temporary view {} exists. Add OR REPLACE.", quoted(name));
        return Err(Error::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message)
            .with_name("relationName", &name.parts)
            .at(name.span));
    }
    Ok(())
}

/// Of a temporary view.
pub fn rename(scope: &Scope, key: &Key, new_name: &Name) -> Result<()> {
    let new_key = Key { name: scope.settings.name_case().key(new_name.last()), ..key.clone() };
    if !new_name.qualifier().is_empty() && scope.key_of_table(new_name).as_ref() != Some(&new_key) {
        let message = format!("A temporary view is in no database, and `{new_name}` is.");
        return Err(Error::new("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message));
    }
    change_catalog(scope, |catalog| {
        if catalog.objects.contains_key(&new_key) {
            let message = format!("The temporary view {} exists.", quoted(new_name));
            return Err(Error::new("TEMP_TABLE_OR_VIEW_ALREADY_EXISTS", message)
                .with_name("relationName", &new_name.parts));
        }
        if let Some(view) = catalog.objects.remove(key) {
            catalog.objects.insert(new_key, view);
        }
        Ok(())
    })
}
