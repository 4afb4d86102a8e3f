//! The changes to its columns that a table of files takes.

use firesteel_sources::catalog::{StoredTable, Table};
use firesteel_syntax::ddl::{CURRENT_DEFAULT, set_metadata_text};
use firesteel_types::{Collation, DataType, Field, FieldPath, TableChange};

use super::collations;
use super::create_table::require_fitting_columns;
use super::defaults::set_default;
use super::views::needs_no_path;
use crate::field_names::{positions, require_distinct_names};
use crate::planning::Scope;
use crate::{Error, Result};

/// The property in which Spark notes the columns of `CLUSTER BY`. It does not arrange rows by them.
const CLUSTERING: &str = "clusteringColumns";

pub fn change_columns(scope: &Scope, stored: &StoredTable, changes: &[TableChange]) -> Result<()> {
    stored.require_readable()?;
    stored.alter(|table| {
        let mut added = Vec::new();
        for change in changes {
            apply(scope, table, change, &added)?;
            if let TableChange::AddColumn { field, .. } = change {
                added.push(&*field.name);
            }
        }
        collations::require_storable(scope, table)?;
        if added.is_empty() {
            return Ok(());
        }
        require_fitting_columns(
            scope,
            &StoredTable { table: table.clone().into(), ..stored.clone() },
        )
    })
}

/// `added` are the columns that the statement has added so far.
fn apply(scope: &Scope, table: &mut Table, change: &TableChange, added: &[&str]) -> Result<()> {
    match change {
        TableChange::AddColumn { parent, field, position: None } if parent.is_empty() => {
            add_column(scope, table, field)
        }
        TableChange::SetColumnComment { column, comment } => {
            stored_column(table, column).map(|column| column.set_comment(Some(comment.clone())))
        }
        TableChange::SetDefault { column, default: None } => {
            stored_column(table, column).map(|it| set_metadata_text(it, CURRENT_DEFAULT, None))
        }
        TableChange::SetDefault { column, default: Some(sql) } => {
            let storage = table.storage().cloned().unwrap_or_default();
            let column = stored_column(table, column)?;
            let is_new = added.contains(&&*column.name);
            set_default(scope, &storage, column, sql.clone(), is_new)
        }
        TableChange::SetType { column, data_type } => set_type(table, column, data_type),
        TableChange::ClusterBy(columns) => set_clustering(table, columns),
        _ => Err(only_with_log()),
    }
}

/// Only collations can change, and a string that names none keeps its own. Hive's form of
/// `CHANGE COLUMN` repeats the type.
fn set_type(table: &mut Table, path: &FieldPath, new: &DataType) -> Result<()> {
    let buckets = table.storage().and_then(|storage| storage.buckets.clone());
    let Field { name, data_type: old, .. } = stored_column(table, path)?;
    if old.without_collations() != new.without_collations() {
        let (old, new) = (old.quoted(), new.quoted());
        let message = format!("The files have `{name}` as {old}, so it cannot become {new}.");
        return Err(Error::new("NOT_SUPPORTED_CHANGE_COLUMN", message));
    }
    let given = new.collations();
    *old = old.map_collations(&|at, own| {
        if *given[at] == Collation::Plain { own } else { given[at] }.clone()
    });
    let is_bucketed =
        buckets.is_some_and(|it| [it.columns, it.sorted_by].concat().contains(&name.to_string()));
    if is_bucketed && old.non_binary_collation().is_some() {
        let message = format!("The buckets of the table use the bytes of `{name}`.");
        return Err(Error::new("CANNOT_ALTER_COLLATION_BUCKET_COLUMN", message));
    }
    Ok(())
}

pub fn only_with_log() -> Error {
    let message = "Only a Delta or Iceberg table takes this change. A table of files has its \
                   columns in those, and takes new ones at its end.";
    Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message)
}

/// The column at `path`, which must be a whole one and in the files.
fn stored_column<'a>(table: &'a mut Table, path: &FieldPath) -> Result<&'a mut Field> {
    let at = positions(&table.columns, &path[..1])?[0];
    if path.len() > 1 {
        return Err(only_with_log());
    }
    if at >= table.split_columns().0.len() {
        let message = format!("The partition column `{}` cannot be altered.", path[0]);
        return Err(Error::new("CANNOT_ALTER_PARTITION_COLUMN", message));
    }
    if table.location().is_none() {
        let message =
            "The table has the columns of its source, and they can be altered only there.";
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    Ok(&mut table.columns[at])
}

/// It goes before the partition columns.
fn add_column(scope: &Scope, table: &mut Table, new: &Field) -> Result<()> {
    let format = table.storage().map_or("", |storage| &storage.format);
    if needs_no_path(scope, format) || format == "text" {
        let message = format!("A table of the format {format} takes no new columns.");
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    if !new.nullable {
        let message = format!("The new column `{}` cannot be NOT NULL.", new.name);
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    let at = table.split_columns().0.len();
    let new = collations::with_default(new, &table.default_collation());
    table.columns.insert(at, new.with_type(new.data_type.with_nullable_fields()));
    require_distinct_names(&table.columns, scope.settings.name_case())
}

pub fn set_clustering(table: &mut Table, paths: &[FieldPath]) -> Result<()> {
    let has_buckets = table.storage().is_some_and(|storage| storage.buckets.is_some());
    if !paths.is_empty() && (has_buckets || table.is_partitioned()) {
        let class = match has_buckets {
            true => "SPECIFY_CLUSTER_BY_WITH_BUCKETING_IS_NOT_ALLOWED",
            false => "SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED",
        };
        return Err(Error::new(class, "CLUSTER BY does not go with partitions or buckets."));
    }
    let mut paths = paths.to_vec();
    for path in &mut paths {
        path[0] = table.columns[positions(&table.columns, &path[..1])?[0]].name.to_string();
    }
    let text = serde_json::to_string(&paths).map_err(Error::internal)?;
    table.properties.insert(CLUSTERING.to_owned(), text);
    Ok(())
}

pub fn clustering_of(table: &Table) -> Vec<FieldPath> {
    let text = table.properties.get(CLUSTERING);
    text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}
