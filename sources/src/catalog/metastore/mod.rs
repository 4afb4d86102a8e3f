//! A catalog in a Hive metastore, of release 2.3 or later.

mod client;
mod decode;
mod encode;
mod fields;
mod functions;
pub mod iceberg;
mod lock;
mod secrets;
mod succession;
mod thrift;

use std::sync::Arc;

use firesteel_types::{Error, Result};

use self::client::Client;
use self::fields::{database, partition, serde, storage, table};
use self::secrets::require_no_secret;
use self::succession::awaits_files;
use self::thrift::{Struct, Value};
use super::partitions::partition_name;
use super::{
    Content, Database, Entry, Function, Partition, PartitionChange, Properties, Store, Table,
    TableName, Turn, database_exists, location, no_such_table,
};
use crate::bucket::is_remote;
use crate::files::folder_value;
use crate::options::Options;
use crate::write::Staging;

/// In one request.
const MAX_PARTITIONS: usize = 300;

pub struct Metastore {
    client: Client,
}

fn arguments(name: &TableName, last: impl Into<Value>) -> [Value; 3] {
    [name.database().into(), name.table().into(), last.into()]
}

impl Metastore {
    pub fn new(uris: &str, reply_limit: Option<&str>) -> Result<Self> {
        Client::new(uris, reply_limit).map(|client| Self { client })
    }

    fn find_table(&self, name: &TableName) -> Result<Option<Struct>> {
        let request = Struct::default().with(1, name.database()).with(2, name.table());
        let reply = self.client.find("get_table_req", [request.into()], 2)?;
        Ok(reply.map(|reply| reply.part(0).part(1).clone()))
    }

    fn raw_table(&self, name: &TableName) -> Result<Struct> {
        self.find_table(name)?.ok_or_else(|| no_such_table(name))
    }

    /// Puts `new` in place of the description `old`. Since release 2.3.10 the server refuses that if
    /// the table has been replaced meanwhile. `None` if it throws its exception `tolerated`.
    fn alter(
        &self,
        name: &TableName,
        old: &Struct,
        new: Struct,
        tolerated: i16,
    ) -> Result<Option<Struct>> {
        let mut condition = Properties::new();
        if let Some(id) = old.properties(table::PARAMETERS).remove(fields::ID) {
            condition.insert("expected_parameter_key".to_owned(), fields::ID.to_owned());
            condition.insert("expected_parameter_value".to_owned(), id);
        }
        let ([database, table, new], context) =
            (arguments(name, new), Struct::default().with(1, &condition));
        let method = "alter_table_with_environment_context";
        self.client.find(method, [database, table, new, context.into()], tolerated)
    }

    fn raw_partitions(&self, name: &TableName, names: &[String]) -> Result<Vec<Struct>> {
        let mut found = Vec::new();
        for some in names.chunks(MAX_PARTITIONS) {
            let reply = self.client.call("get_partitions_by_names", arguments(name, some))?;
            found.extend(reply.parts(0).cloned());
        }
        Ok(found)
    }

    fn add_partitions(&self, name: &TableName, new: &[Partition]) -> Result<()> {
        if new.is_empty() {
            return Ok(());
        }
        let raw = self.raw_table(name)?;
        let described = decode::table(&raw);
        for some in new.chunks(MAX_PARTITIONS) {
            let partitions = some.iter().map(|it| encode::partition(&raw, &described, it));
            let partitions = Vec::from_iter(partitions);
            // A folder that the server made might not be this user's to write to.
            let folders =
                partitions.iter().map(|it| it.part(partition::STORAGE).text(storage::LOCATION));
            for folder in folders.flatten().filter(|folder| !is_remote(folder)) {
                location::make_folder(&location::resolve("", &folder), &Options::alone(&[]))?;
            }
            let request = Struct::default().with(1, name.database()).with(2, name.table());
            let (if_not_exists, needs_result) = (true, false);
            let request = request.with(3, partitions);
            let request = request.with(4, if_not_exists).with(5, needs_result);
            let add = || self.client.call("add_partitions_req", [request.clone().into()]);
            // Of two that add one partition at once, both find it missing and one then fails.
            add().or_else(|_| add())?;
        }
        Ok(())
    }

    /// Or Hive would go on counting the old rows.
    fn forget_statistics(&self, name: &TableName, changed: &[Partition]) -> Result<()> {
        let raw = self.raw_table(name)?;
        let keys = Vec::from_iter(raw.parts(table::PARTITION_KEYS).filter_map(|key| key.text(1)));
        let named = |it: &Partition| partition_name(keys.iter().map(String::as_str), &it.values);
        for raw in self.raw_partitions(name, &Vec::from_iter(changed.iter().map(named)))? {
            let mut parameters = raw.properties(partition::PARAMETERS);
            let is_statistic = |key: &String, _: &mut _| {
                key.starts_with(fields::STATISTICS) || fields::HIVE_STATISTICS.contains(&&**key)
            };
            if parameters.extract_if(.., is_statistic).count() > 0 {
                let altered = raw.with(partition::PARAMETERS, &parameters);
                self.client.call("alter_partition", arguments(name, altered))?;
            }
        }
        Ok(())
    }
}

impl Store for Metastore {
    /// Each call is a transaction of the server's, and there is no lock across them.
    fn take_turn(&self) -> Result<Turn> {
        Ok(Turn(None))
    }

    fn databases(&self) -> Result<Vec<String>> {
        Ok(self.client.call("get_all_databases", [])?.texts(0))
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        let described = |raw: &Struct| Database {
            comment: raw.text(database::COMMENT),
            location: Some(location::resolve(
                "",
                &raw.text(database::LOCATION).unwrap_or_default(),
            )),
            properties: raw.properties(database::PARAMETERS),
        };
        Ok(self
            .client
            .find("get_database", [name.into()], 1)?
            .map(|reply| described(reply.part(0))))
    }

    fn create_database(&self, name: &str, new: &Database) -> Result<()> {
        require_no_secret(&new.properties)?;
        let raw = (Struct::default().with(database::NAME, name))
            .with_any(database::COMMENT, new.comment.as_deref())
            .with_any(database::LOCATION, new.location.as_deref().map(location::url).as_deref())
            .with(database::PARAMETERS, &new.properties);
        let reply = self.client.find("create_database", [raw.into()], 1)?;
        reply.map(drop).ok_or_else(|| database_exists(name))
    }

    fn alter_database(&self, name: &str, new: &Database) -> Result<()> {
        let old = self.client.call("get_database", [name.into()])?.part(0).clone();
        let properties = old.properties(database::PARAMETERS);
        require_no_secret(
            new.properties.iter().filter(|(key, it)| properties.get(*key) != Some(it)),
        )?;
        let raw = (old.with(database::PARAMETERS, &new.properties))
            .with(database::COMMENT, new.comment.as_deref().unwrap_or_default())
            .with_any(database::LOCATION, new.location.as_deref().map(location::url).as_deref());
        self.client.call("alter_database", [name.into(), raw.into()])?;
        // Before release 3, the server passes over some changes without a word.
        let comment = |database: &Database| database.comment.clone().unwrap_or_default();
        let ignored = match self.database(name)? {
            Some(now) if now.location != new.location => "location",
            Some(now) if comment(&now) != comment(new) => "comment",
            _ => return Ok(()),
        };
        let message = format!("This Hive metastore does not change the {ignored} of a database.");
        Err(Error::new("METASTORE_ERROR", message))
    }

    fn drop_database(&self, name: &str) -> Result<()> {
        // The server would delete the folder with any external table's files in it.
        let (deletes_data, cascades) = (false, false);
        let arguments = [name.into(), deletes_data.into(), cascades.into()];
        self.client.call("drop_database", arguments).map(drop)
    }

    fn tables(&self, database: &str) -> Result<Vec<String>> {
        let listed = self.client.call("get_all_tables", [database.into()])?;
        self.without_successors(database, listed.texts(0))
    }

    fn views(&self, database: &str) -> Result<Vec<String>> {
        let arguments = [database, "*", "VIRTUAL_VIEW"].map(Value::from);
        self.without_successors(
            database,
            self.client.call("get_tables_by_type", arguments)?.texts(0),
        )
    }

    fn table(&self, name: &TableName) -> Result<Option<Arc<Table>>> {
        let found = self.find_table(name)?.filter(|raw| !awaits_files(raw));
        Ok(found.map(|raw| Arc::new(decode::table(&raw))))
    }

    fn entry(&self, name: &TableName) -> Result<Entry> {
        self.find_entry(name)
    }

    fn create_table(&self, name: &TableName, new: &Table, old: Option<&Table>) -> Result<()> {
        self.create_successor(name, new, old, false)?;
        let Some(old) = old else { return Ok(()) };
        self.promote(name, new).inspect_err(|cause| {
            let is_as_before = |now: Option<Arc<Table>>| now.is_some_and(|now| now.id == old.id);
            if !cause.is_transient() && self.table(name).is_ok_and(is_as_before) {
                self.withdraw(name, new).ok();
            }
        })
    }

    fn install(
        &self,
        _: &TableName,
        _: &Table,
        _: &mut Staging,
        _: Option<&Table>,
    ) -> Result<bool> {
        Ok(false)
    }

    fn propose(&self, name: &TableName, new: &Table, old: Option<&Table>) -> Result<()> {
        self.create_successor(name, new, old, true)
    }

    fn promote(&self, name: &TableName, successor: &Table) -> Result<()> {
        self.promote_successor(name, &successor.id)
    }

    fn withdraw(&self, name: &TableName, successor: &Table) -> Result<()> {
        self.withdraw_successor(name, &successor.id)
    }

    /// The server moves a managed table's folder with its name, and cannot be asked about folders.
    fn is_folder_shared(&self, _: &TableName, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn alter_table(&self, name: &TableName, new: &Table) -> Result<()> {
        let mut raw = self.raw_table(name)?;
        let (old, mut parameters) = (decode::table(&raw), raw.properties(table::PARAMETERS));
        if old.id != new.id {
            return Err(Error::new("CONCURRENT_QUERY", format!("{name} was replaced meanwhile.")));
        }
        require_no_secret(
            new.properties.iter().filter(|(key, it)| old.properties.get(*key) != Some(it)),
        )?;
        parameters.retain(|key, _| !old.properties.contains_key(key) && key != "comment");
        parameters.extend(new.properties.clone());
        parameters.extend(new.comment.clone().map(|comment| ("comment".to_owned(), comment)));
        parameters.extend(new.collation.clone().map(|name| ("collation".to_owned(), name)));
        if new.statistics != old.statistics {
            encode::add_statistics(&mut parameters, new);
        }
        match (&old.content, &new.content) {
            _ if old.content == new.content => {}
            (Content::Storage(old), Content::Storage(new)) => {
                let stored = encode::with_storage(raw.part(table::STORAGE).clone(), old, new)?;
                raw = raw.with(table::STORAGE, stored);
            }
            (_, Content::View(view)) => raw = encode::with_view(raw, &mut parameters, view)?,
            _ => return Err(Error::internal("a view is altered into a table")),
        }
        let mut pairs = new.columns.iter().zip(&old.columns);
        if new.columns != old.columns || !pairs.all(|(new, old)| new.is_declared_like(old)) {
            if !new.is_partitioned()
                && parameters.contains_key(&format!("{}.partCol.0", fields::SCHEMA))
            {
                let feature =
                    "Changing the columns of a table whose partitions are not in the metastore";
                return Err(Error::not_implemented(feature));
            }
            encode::add_schema(&mut parameters, new);
            let stored = raw.part(table::STORAGE).clone();
            raw = raw
                .with(table::STORAGE, stored.with(storage::COLUMNS, encode::stored_columns(new)?));
        }
        self.alter(name, &raw, raw.clone().with(table::PARAMETERS, &parameters), 0).map(drop)
    }

    fn rename_table(&self, name: &TableName, old: &Table, new_name: &TableName) -> Result<()> {
        self.withdraw_successors(name)?;
        let renamed = self.raw_table(name)?.with(table::NAME, new_name.table());
        self.client.call("alter_table", arguments(name, renamed))?;
        // The server moves a managed table's folder, and Spark has a copy of its name.
        let raw = self.raw_table(new_name)?;
        let stored = raw.part(table::STORAGE).clone();
        let mut options = stored.part(storage::SERDE).properties(serde::PARAMETERS);
        let (Some(path), Some(_)) = (options.get_mut("path"), old.managed_folder()) else {
            return Ok(());
        };
        *path = stored.text(storage::LOCATION).unwrap_or_default();
        let serde = stored.part(storage::SERDE).clone().with(serde::PARAMETERS, &options);
        let moved = raw.with(table::STORAGE, stored.with(storage::SERDE, serde));
        self.client.call("alter_table", arguments(new_name, moved)).map(drop)
    }

    /// The server deletes the files only of a managed table.
    fn drop_table(&self, name: &TableName, _: &Table) -> Result<()> {
        self.withdraw_successors(name)?;
        self.client.call("drop_table", arguments(name, true)).map(drop)
    }

    /// The names are pruned here, since the server's filters know only strings and integers.
    fn partitions(
        &self,
        name: &TableName,
        of: &Table,
        is_wanted: &dyn Fn(&[Option<String>]) -> Result<bool>,
    ) -> Result<Vec<Partition>> {
        let Some(storage) = of.storage().filter(|_| of.is_partitioned()) else { return Ok(vec![]) };
        let mut wanted = Vec::new();
        for listed in self.client.call("get_partition_names", arguments(name, -1_i16))?.texts(0) {
            let levels = listed.split('/').zip(&storage.partitioned_by);
            let values: Option<Vec<_>> =
                levels.map(|(level, key)| folder_value(level, key)).collect();
            if values.map_or(Ok(true), |values| is_wanted(&values))? {
                wanted.push(listed);
            }
        }
        let mut found = Vec::new();
        for raw in self.raw_partitions(name, &wanted)? {
            let partition = decode::partition(&raw, storage);
            found.extend(is_wanted(&partition.values)?.then_some(partition));
        }
        Ok(found)
    }

    fn change_partitions(&self, name: &TableName, change: &PartitionChange) -> Result<()> {
        self.add_partitions(name, &change.added)?;
        if !change.updated.is_empty() {
            self.forget_statistics(name, &change.updated)?;
        }
        for dropped in &change.dropped {
            let (values, deletes_data) = (encode::partition_values(dropped), false);
            let arguments = [
                name.database().into(),
                name.table().into(),
                values[..].into(),
                deletes_data.into(),
            ];
            self.client.find("drop_partition", arguments, 1)?;
        }
        Ok(())
    }

    fn alter_partitions(&self, name: &TableName, pairs: &[(Partition, Partition)]) -> Result<()> {
        let table = decode::table(&self.raw_table(name)?);
        let root = table.location().unwrap_or_default().to_owned();
        for (old, new) in pairs {
            let old_values = encode::partition_values(old);
            let reply = self.client.call("get_partition", arguments(name, &old_values[..]))?;
            let mut parameters = reply.part(0).properties(partition::PARAMETERS);
            for (key, count) in [("totalSize", new.bytes), ("numRows", new.rows)] {
                let key = format!("{}.{key}", fields::STATISTICS);
                match count {
                    Some(count) => parameters.insert(key, count.to_string()),
                    None => parameters.remove(&key),
                };
            }
            let url = new.location.as_ref().map(|it| location::url(&location::resolve(&root, it)));
            let mut stored = reply.part(0).part(partition::STORAGE).clone();
            let own = |partition: &Partition| partition.storage.clone()?.ok();
            if let Some(changed) = own(new)
                && let Some(before) = own(old).as_deref().or(table.storage())
            {
                stored = encode::with_storage(stored, before, &changed)?;
            }
            let raw = (reply.part(0).clone().with(partition::PARAMETERS, &parameters))
                .with(partition::VALUES, &encode::partition_values(new)[..])
                .with(partition::STORAGE, stored.with_any(storage::LOCATION, url.as_deref()));
            if old.values == new.values {
                self.client.call("alter_partition", arguments(name, raw))?;
            } else {
                let [database, table, values] = arguments(name, &old_values[..]);
                self.client.call("rename_partition", [database, table, values, raw.into()])?;
            }
        }
        Ok(())
    }

    fn functions(&self, database: &str) -> Result<Vec<String>> {
        self.function_names(database)
    }

    fn function(&self, name: &TableName) -> Result<Option<Function>> {
        self.find_function(name)
    }

    fn put_function(&self, name: &TableName, function: &Function, replaces: bool) -> Result<()> {
        if replaces {
            self.replace_function(name, function)
        } else {
            self.add_function(name, function)
        }
    }

    fn drop_function(&self, name: &TableName) -> Result<()> {
        self.remove_function(name)
    }
}
