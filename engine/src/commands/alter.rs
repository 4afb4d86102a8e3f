//! `ALTER TABLE`, `ALTER VIEW`, `COMMENT ON`, `MSCK REPAIR` and `TRUNCATE`.

use firesteel_planner::unresolved::{Alteration, PartitionValues};
use firesteel_planner::{Name, Namespace, ObjectKind, Options};
use firesteel_sources::catalog::{
    HIVE_CLASSES, Storage, StoredTable, Table, TableName, hive_format, location,
    require_not_transactional,
};
use firesteel_types::{Collation, TableChange};

use super::alter_columns::{change_columns, only_with_log};
use super::create_table::require_fitting_columns;
use super::lake::{self, Target};
use super::tables::{given_location, require, require_kind, require_table, too_many_parts};
use super::{collations, databases, views};
use crate::catalog::{Definition, Key, Object, quoted};
use crate::planning::Scope;
use crate::{Error, Result};

/// A statement has a clause for each of these, or else they are not a user's to set.
const RESERVED_PROPERTIES: [&str; 4] = ["provider", "location", "owner", "external"];

pub fn alter(scope: &Scope, kind: ObjectKind, name: &Name, change: Alteration) -> Result<()> {
    if let Alteration::Comment(comment) = change {
        return set_comment(scope, name, comment);
    }
    if let Some(target) =
        Target::find(scope, name, &Vec::new())?.filter(|_| kind == ObjectKind::Table)
        && !target.key.as_ref().is_some_and(Key::is_temporary)
        && lake::alter(scope, &target, &change)?
    {
        return Ok(());
    }
    let (key, object) = require(scope, name)?;
    let same_kind = || {
        let class = match kind {
            ObjectKind::View => "EXPECT_VIEW_NOT_TABLE.USE_ALTER_TABLE",
            _ => "EXPECT_TABLE_NOT_VIEW.USE_ALTER_VIEW",
        };
        require_kind(object.is_view(), kind, name, class)?;
        object.stored().ok_or_else(|| {
            let message = format!("{} is a temporary view, which has no properties.", quoted(name));
            Error::new("EXPECT_PERMANENT_VIEW_NOT_TEMP", message)
        })
    };
    let partitioned = || {
        let (_, table) = require_table(scope, name)?;
        table.require_readable()?;
        require_partitions(&table, "NOT_A_PARTITIONED_TABLE").map(|()| table)
    };
    let settings = &scope.settings;
    match change {
        Alteration::Rename(new_name) if key.is_temporary() => views::rename(scope, &key, &new_name),
        Alteration::Rename(new_name) => rename(scope, &key, same_kind()?, &new_name),
        Alteration::Change(changes) => match &changes[..] {
            [TableChange::SetProperties(properties)] => same_kind()?.alter(|table| {
                require_unreserved(properties.iter().map(|(key, _)| key))?;
                table.properties.extend(properties.iter().cloned());
                table.comment = table.properties.remove("comment").or(table.comment.take());
                require_not_transactional(&table.properties)
            }),
            [TableChange::UnsetProperties { keys, .. }] => same_kind()?.alter(|table| {
                require_unreserved(keys)?;
                table.properties.retain(|key, _| !keys.contains(key));
                table.comment.take_if(|_| keys.iter().any(|key| key == "comment"));
                Ok(())
            }),
            _ => change_columns(scope, &require_table(scope, name)?.1, &changes),
        },
        Alteration::Comment(_) => Err(Error::internal("a comment was not taken for a property")),
        Alteration::ReplaceColumns(_) => require_table(scope, name).and(Err(only_with_log())),
        Alteration::SetQuery { query, .. } if key.is_temporary() => {
            let default = match &*object.definition {
                Definition::View { origin, .. } => origin.default_collation.clone(),
                _ => Collation::Plain,
            };
            views::create(
                scope,
                &Name { span: name.span, ..key.full_name() },
                true,
                &[],
                default,
                query,
            )
        }
        Alteration::SetQuery { query, text } => {
            views::set_query(scope, name, same_kind()?, query, text)
        }
        Alteration::SetBinding(_) if key.is_temporary() => {
            let class = "UNSUPPORTED_FEATURE.TEMPORARY_VIEW_WITH_SCHEMA_BINDING_MODE";
            Err(Error::new(class, "A temporary view takes no WITH SCHEMA."))
        }
        Alteration::SetBinding(binding) => views::set_binding(scope, name, same_kind()?, binding),
        Alteration::SetDefaultCollation(default) => require_table(scope, name)?.1.alter(|table| {
            table.collation = collations::stored_name(&default);
            Ok(())
        }),
        Alteration::SetLocation { partition, location } if partition.is_empty() => {
            let (_, table) = require_table(scope, name)?;
            let (_, database) = databases::require(scope, &Name::new(table.name.database()))?;
            table.set_location(&given_location(scope, &database, &location)?, settings)
        }
        Alteration::SetLocation { partition, location: folder } => {
            let table = partitioned()?;
            if folder.trim().is_empty() {
                return Err(Error::new("INVALID_EMPTY_LOCATION", "A location cannot be empty."));
            }
            location::require_reachable(&folder)?;
            let filter = table.partition_filter(&partition, settings)?;
            table.set_partition_location(&filter, &folder, settings)
        }
        Alteration::SetSerde { partition, class, properties } => {
            set_serde(scope, &require_table(scope, name)?.1, &partition, class, properties)
        }
        Alteration::RenamePartition { old, new } => {
            let table = partitioned()?;
            table.require_writable()?;
            let [old, new] = [old, new].map(|values| table.partition_filter(&values, settings));
            table.rename_partition(&old?, &new?, settings)
        }
        Alteration::AddPartitions { partitions, if_not_exists } => {
            let table = partitioned()?;
            let new = partitions.into_iter().map(|(values, folder)| {
                folder.as_deref().map_or(Ok(()), location::require_reachable)?;
                Ok((table.partition_filter(&values, settings)?, folder))
            });
            table.add_partitions(&new.collect::<Result<Vec<_>>>()?, if_not_exists, settings)
        }
        Alteration::DropPartitions { partitions, if_exists } => {
            let table = partitioned()?;
            let filters = partitions.iter().map(|values| table.partition_filter(values, settings));
            table.drop_partitions(&filters.collect::<Result<Vec<_>>>()?, if_exists, settings)
        }
        Alteration::Repair { adds, drops } => partitioned()?.repair(adds, drops, settings),
    }?;
    scope.session.stores().update(&key, Object::refresh);
    Ok(())
}

fn set_comment(scope: &Scope, name: &Name, comment: Option<String>) -> Result<()> {
    if scope.find_lake(name)?.is_none() {
        require_table(scope, name)?;
    }
    let key = "comment".to_owned();
    let change = match comment {
        Some(comment) => TableChange::SetProperties(vec![(key, comment)]),
        None => TableChange::UnsetProperties { keys: vec![key], if_exists: true },
    };
    alter(scope, ObjectKind::Table, name, Alteration::Change(vec![change]))
}

fn require_unreserved<'a>(keys: impl IntoIterator<Item = &'a String>) -> Result<()> {
    // Hive takes a table with `EXTERNAL` for an external one, whose files outlast it.
    let is_reserved =
        |key: &&String| RESERVED_PROPERTIES.contains(&key.as_str()) || *key == "EXTERNAL";
    keys.into_iter().find(is_reserved).map_or(Ok(()), |key| {
        let message = format!("The property `{key}` is reserved, and cannot be set or unset.");
        Err(Error::new("UNSUPPORTED_FEATURE.SET_TABLE_PROPERTY", message))
    })
}

/// For a table that is made with `USING`, the properties are its options.
fn set_serde(
    scope: &Scope,
    stored: &StoredTable,
    partition: &PartitionValues,
    class: Option<String>,
    properties: Options,
) -> Result<()> {
    let is_hive = stored.storage()?.hive;
    if !is_hive && (class.is_some() || !partition.is_empty()) {
        let class = "UNSUPPORTED_FEATURE.ALTER_TABLE_SERDE_FOR_DATASOURCE_TABLE";
        let message =
            "A table that is made with USING has no SerDe, and the same options throughout.";
        return Err(Error::new(class, message));
    }
    if properties.iter().any(|(key, _)| key.eq_ignore_ascii_case("path")) {
        return Err(Error::new("INVALID_OPTIONS", "The folder is changed with SET LOCATION."));
    }
    // Hive goes on reading the old partitions in the old way, and only a metastore can note that.
    let require_metastore = |table: &Table| match is_hive && !table.partitions.is_empty() {
        true => Err(Error::not_implemented(
            "Changing the SerDe of a Hive table with partitions in the warehouse",
        )),
        false => Ok(()),
    };
    let change = |storage: &mut Storage| -> Result<()> {
        if class.is_some() {
            let old = HIVE_CLASSES.iter().find(|classes| classes.format == storage.format);
            storage.format =
                hive_format(None, class.as_deref(), old.map(|it| it.input))?.to_owned();
        }
        for (key, value) in properties {
            storage.options.retain(|old, _| is_hive || !old.eq_ignore_ascii_case(&key));
            storage.options.insert(key, value);
        }
        Ok(())
    };
    if !partition.is_empty() {
        require_metastore(&stored.table)?;
        let filter = stored.partition_filter(partition, &scope.settings)?;
        return stored.change_partition_storage(&filter, change, &scope.settings);
    }
    stored.alter(|table| {
        require_metastore(table)?;
        table.storage_mut().map_or(Ok(()), change)?;
        table.statistics = None;
        let changed = StoredTable { table: table.clone().into(), ..stored.clone() };
        if is_hive { require_fitting_columns(scope, &changed) } else { Ok(()) }
    })
}

pub fn require_partitions(table: &StoredTable, class: &'static str) -> Result<()> {
    match table.table.is_partitioned() {
        true => Ok(()),
        false => Err(Error::new(class, format!("{} has no partition columns.", table.name))),
    }
}

fn rename(scope: &Scope, key: &Key, table: &StoredTable, new_name: &Name) -> Result<()> {
    let database = table.name.database();
    let new_key = Key::of_table(new_name, &Namespace::of_database(database), &scope.settings);
    let new_key = new_key.ok_or_else(|| too_many_parts(new_name))?;
    if new_key.namespace != key.namespace {
        let message = format!("{} cannot move to another database.", table.name);
        return Err(Error::new("RENAME_TABLE_SOURCE_DESTINATION_DATABASE_MISMATCH", message));
    }
    table.rename(&TableName::new(database, new_name.last())?, &scope.settings)?;
    let stores = scope.session.stores();
    if stores.forget(key).is_some_and(|old| old.cache.is_some()) {
        stores.find(&new_key, scope)?;
        stores.update(&new_key, |object| object.set_cached(true));
    }
    Ok(())
}

pub fn truncate(scope: &Scope, name: &Name, partition: &PartitionValues) -> Result<()> {
    if let Some(target) = Target::find(scope, name, &Vec::new())? {
        return lake::truncate(scope, &target, partition);
    }
    let (key, table) = require_table(scope, name)?;
    table.require_readable()?;
    if table.storage()?.external {
        let message =
            format!("{} is external, so its rows are not the catalog's to delete.", table.name);
        return Err(Error::new("CANNOT_TRUNCATE_EXTERNAL_TABLE", message));
    }
    table.truncate(&table.partition_filter(partition, &scope.settings)?, &scope.settings)?;
    scope.session.stores().update(&key, Object::refresh);
    Ok(())
}
