//! `ALTER TABLE`, `TRUNCATE` and `DROP TABLE`.

use firesteel_lakehouse::{AsOf, LakeFormat, Operation};
use firesteel_planner::unresolved::{
    Alteration, Expression, ExpressionKind, PartitionValues, Relation, Select,
};
use firesteel_planner::{Name, Options, Query, parse_expression};
use firesteel_types::{DataType, Field, NameCase, TableChange};

use super::write::LakeWrite;
use super::{Target, replace_columns};
use crate::catalog::lake::{Lake, identifier, outside_catalog};
use crate::catalog::{Key, Object, quoted};
use crate::commands::databases;
use crate::commands::single_row::single_row;
use crate::commands::tables::{given_location, too_many_parts};
use crate::commands::write::Execution;
use crate::field_names::require_distinct_names;
use crate::planning::Scope;
use crate::{Error, Result};

/// False if the change is the business of the warehouse or the metastore.
pub fn alter(scope: &Scope, target: &Target, alteration: &Alteration) -> Result<bool> {
    match alteration {
        Alteration::Change(changes) => change(scope, target, changes).map(|()| true),
        Alteration::Rename(new_name) => rename(scope, target, new_name),
        Alteration::ReplaceColumns(new) => replace_columns(scope, target, new).map(|()| true),
        Alteration::SetLocation { partition, location } if partition.is_empty() => {
            require_movable(scope, target, location).map(|()| false)
        }
        Alteration::SetDefaultCollation(_) => {
            Err(Error::not_implemented("A default collation, for a Delta or Iceberg table,"))
        }
        _ => Err(unsupported(
            target,
            "has its partitions in its log, so none can be added, dropped or repaired",
        )),
    }
}

fn replace_columns(scope: &Scope, target: &Target, new: &[Field]) -> Result<()> {
    require_distinct_names(new, NameCase::Ignored)?;
    let old = target.head(scope)?.definition().fields;
    let changes = match target.lake {
        Lake::Delta(_) => replace_columns::for_delta(&old, new)?,
        Lake::Iceberg(_) => replace_columns::for_iceberg(&old, new),
    };
    change(scope, target, &changes)
}

/// The name of a Delta table can come to stand for another one that is like it. No file moves.
fn require_movable(scope: &Scope, target: &Target, location: &str) -> Result<()> {
    if matches!(target.lake, Lake::Iceberg(_)) {
        return Err(Error::not_implemented("SET LOCATION for an Iceberg table"));
    }
    let Some(database) = target.key.as_ref().and_then(Key::database) else {
        let message = format!("{} is a path, whose location cannot change.", quoted(&target.name));
        return Err(Error::new("DELTA_CANNOT_SET_LOCATION_ON_PATH_IDENTIFIER", message));
    };
    let (_, database) = databases::require(scope, &Name::new(database))?;
    let folder = given_location(scope, &database, location)?;
    let other = Lake::at(LakeFormat::Delta, &folder, &target.options, &scope.settings);
    let new = scope.on_engine_threads(|| other.require_version(&AsOf::Latest))?.definition();
    let old = target.head(scope)?.definition();
    let columns = |fields: &[Field]| {
        Vec::from_iter(fields.iter().map(|it| (it.name.clone(), it.data_type.clone())))
    };
    if columns(&old.fields) == columns(&new.fields) && old.partitioned_by == new.partitioned_by {
        return Ok(());
    }
    let message = format!(
        "The table at {folder} has other columns or partitions than {}.",
        quoted(&target.name)
    );
    Err(Error::new("DELTA_SET_LOCATION_SCHEMA_MISMATCH", message))
}

pub fn change_table(
    scope: &Scope,
    name: &Name,
    options: &Options,
    changes: &[TableChange],
) -> Result<()> {
    change(scope, &Target::require(scope, name, options, "This change")?, changes)
}

fn unsupported(target: &Target, reason: &str) -> Error {
    Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", format!("{} {reason}.", quoted(&target.name)))
}

fn change(scope: &Scope, target: &Target, changes: &[TableChange]) -> Result<()> {
    let mut write = LakeWrite::begin(scope, target, Operation::Alter, Execution::plain())?;
    // The rows are tested with the columns that they have before the statement.
    let rows = changes
        .iter()
        .any(|change| condition_of(change).is_some())
        .then(|| write.base_scan())
        .transpose()?;
    changes.iter().try_for_each(|change| write.draft.alter(change))?;
    write.check_rules()?;
    if let Some(rows) = rows {
        let rows = write.query_of(rows.into_source());
        for condition in changes.iter().filter_map(condition_of) {
            require_all_pass(scope, target, rows.clone(), condition?)?;
        }
        write.change.reads.filters.push(Vec::new());
    }
    write.commit().map(drop)
}

/// What `change` promises of all rows.
fn condition_of(change: &TableChange) -> Option<Result<Expression>> {
    match change {
        TableChange::AddConstraint { condition, .. } => Some(parse_expression(condition)),
        TableChange::SetNullable { column, nullable: false } => {
            let of_path = |path: &[String]| {
                path[1..].iter().fold(Expression::column(&path[0]), |of, name| of.field(name))
            };
            let lacks_parent =
                (column.len() > 1).then(|| of_path(&column[..column.len() - 1]).null_test());
            Some(Ok(Expression::any(
                lacks_parent.into_iter().chain([of_path(column).not_null_test()]),
            )))
        }
        _ => None,
    }
}

fn require_all_pass(
    scope: &Scope,
    target: &Target,
    rows: Query,
    condition: Expression,
) -> Result<()> {
    let holds = Expression::node(
        ExpressionKind::NullSafeEq,
        [condition.clone(), Expression::boolean(true)],
    );
    let failing =
        Relation::Filter { condition: Expression::node(ExpressionKind::Not, [holds]), input: rows };
    let count =
        Select::plain(vec![Expression::call("count", [Expression::integer(1)])], failing.into());
    let count = single_row(
        scope,
        scope.analyze_closed(&count.into())?,
        &[&DataType::Long],
        target.name.span,
    );
    match count.map_err(Error::unplaced)?[0].datum().as_i64() {
        0 => Ok(()),
        count => {
            let message = format!(
                "{count} rows of {} fail the new constraint {condition}.",
                quoted(&target.name)
            );
            Err(Error::new("DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", message))
        }
    }
}

/// The key of a table that an Iceberg catalog keeps, and not the warehouse or the metastore alone.
fn key_in_catalog<'a>(scope: &Scope, target: &'a Target) -> Result<Option<&'a Key>> {
    let key = target
        .key
        .as_ref()
        .filter(|key| !key.is_temporary() && matches!(target.lake, Lake::Iceberg(_)));
    let Some(key) = key else { return Ok(None) };
    Ok(Lake::in_catalog(key, &scope.settings)?.map(|_| key))
}

fn rename(scope: &Scope, target: &Target, new_name: &Name) -> Result<bool> {
    let Some(key) = key_in_catalog(scope, target)? else {
        let object =
            target.key.as_ref().map(|key| scope.session.catalog().get(key, scope)).transpose()?;
        let Some(object) = object.flatten() else {
            return Err(unsupported(target, "is a path, which has no name to change"));
        };
        let would_move = object.stored().is_some_and(|it| it.table.managed_folder().is_some());
        if would_move && matches!(target.lake, Lake::Iceberg(_)) {
            return Err(unsupported(
                target,
                "cannot be renamed, since its metadata names the folder that would move",
            ));
        }
        return Ok(false);
    };
    let namespace =
        key.namespace.as_ref().ok_or_else(|| Error::internal("a table has no namespace"))?;
    let new_key = Key::of_table(new_name, namespace, &scope.settings);
    let is_same_catalog =
        |new: &Key| new.namespace.as_ref().is_some_and(|it| it.catalog == namespace.catalog);
    let new_key = new_key.filter(is_same_catalog).ok_or_else(|| too_many_parts(new_name))?;
    let catalog = match firesteel_lakehouse::iceberg::catalog::of_session(&scope.settings)? {
        Some(catalog) if key.database().is_some() => catalog,
        _ => outside_catalog(&namespace.catalog, &scope.settings)?,
    };
    scope.on_engine_threads(|| catalog.rename_table(&identifier(key), &identifier(&new_key)))?;
    scope.session.stores().forget(key);
    Ok(true)
}

pub fn truncate(scope: &Scope, target: &Target, partition: &PartitionValues) -> Result<()> {
    if !partition.is_empty() {
        return Err(unsupported(target, "is truncated only as a whole. DELETE takes a condition"));
    }
    let mut write =
        LakeWrite::begin(scope, target, Operation::Delete { condition: None }, Execution::plain())?;
    write.remove_all_files()?;
    write.commit().map(drop)
}

/// False if that is the business of the warehouse or the metastore.
pub fn drop_table(scope: &Scope, key: &Key, object: &Object, purges: bool) -> Result<bool> {
    let format = object.files().map(|files| files.lake_format(scope)).transpose()?.flatten();
    let in_catalog =
        (format == Some(LakeFormat::Iceberg)).then(|| Lake::in_catalog(key, &scope.settings));
    let Some(Lake::Iceberg(table)) = in_catalog.transpose()?.flatten() else { return Ok(false) };
    scope.on_engine_threads(|| table.drop(purges))?;
    scope.session.stores().forget(key);
    Ok(true)
}
