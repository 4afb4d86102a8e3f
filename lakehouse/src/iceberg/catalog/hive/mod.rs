//! The `hive` catalog: a parameter of a table in a metastore names its current metadata file.

mod entry;

use std::sync::Arc;
use std::time::Duration;

use firesteel_sources::catalog::{
    Database, IcebergEntry, IcebergMetastore, TableName, location, valid_name,
};
use firesteel_sources::{FileSystem, Publication};
use firesteel_types::settings::METASTORE_TIMEOUT;
use firesteel_types::{CancelToken, Error, Result};
use serde_json::Value as Json;

use super::errors::{
    invalid_name, namespace_not_empty, no_such_namespace, no_such_table, table_exists,
};
use super::kept::Kept;
use super::metadata_file::{self, Codec};
use super::properties::Properties;
use super::table_folder::absolute;
use super::{Catalog, Identifier, Loaded, MetadataCommit, PropertyChange, Site, read_metadata};

const LOCK_MILLISECONDS: u32 = 180_000;

pub struct HiveCatalog {
    metastore: Arc<IcebergMetastore>,
    properties: Properties,
    file_system: FileSystem,
}

/// `None` if no database can have that name.
fn database_name(namespace: &[String]) -> Option<String> {
    let [name] = namespace else { return None };
    valid_name(name).ok()
}

fn table_name(table: &Identifier) -> Result<TableName> {
    let [database] = &table.namespace[..] else { return Err(no_such_namespace(&table.namespace)) };
    TableName::new(database, &table.name)
}

/// Where the metadata that follows `base` goes: `00002-uuid.metadata.json` after `00001-…`.
fn next_metadata_location(base: Option<&Loaded>, metadata: &Json) -> Result<String> {
    let number = |base: &Loaded| {
        base.metadata_location.rsplit('/').next()?.split_once('-')?.0.parse::<u32>().ok()
    };
    let version = base.and_then(number).map_or(0, |number| u64::from(number) + 1);
    let properties = &metadata["properties"];
    let folder = match (properties["write.metadata.path"].as_str(), metadata["location"].as_str()) {
        (Some(folder), _) => folder.trim_end_matches('/').to_owned(),
        (None, Some(table)) => format!("{}/metadata", table.trim_end_matches('/')),
        (None, None) => return Err(Error::internal("the metadata has no location")),
    };
    let (id, ending) = (uuid::Uuid::new_v4(), Codec::of(properties)?.ending());
    Ok(format!("{folder}/{version:05}-{id}{ending}"))
}

impl HiveCatalog {
    pub fn new(uris: String, properties: Properties, file_system: FileSystem) -> Result<Self> {
        static METASTORES: Kept<(String, Option<String>), IcebergMetastore> = Kept::new();
        let reply_limit = file_system.options().get(METASTORE_TIMEOUT.key()).map(str::to_owned);
        let metastore = METASTORES.get_or_make((uris, reply_limit), |(uris, reply_limit)| {
            IcebergMetastore::new(uris, reply_limit.as_deref())
        })?;
        Ok(Self { metastore, properties, file_system })
    }

    /// A key of Hadoop's configuration, as the catalog or else the session has it.
    fn hadoop_value(&self, key: &str) -> Option<&str> {
        let settings = self.file_system.settings();
        (self.properties.get(&format!("hadoop.{key}")))
            .or_else(|| settings.text(&format!("spark.hadoop.{key}")))
            .or_else(|| settings.text(key))
    }

    /// The table's property `key`, or else Hadoop's `iceberg.` and that key.
    fn table_flag(&self, metadata: &Json, key: &str) -> Option<bool> {
        let of_table = metadata["properties"][key].as_str();
        let text = of_table.or_else(|| self.hadoop_value(&format!("iceberg.{key}")))?;
        Some(text.trim().eq_ignore_ascii_case("true"))
    }

    /// How long a commit waits for the table's lock; `None` if it takes none.
    fn lock_limit(&self, metadata: &Json) -> Result<Option<Duration>> {
        if self.table_flag(metadata, "engine.hive.lock-enabled") == Some(false) {
            return Ok(None);
        }
        let key = "iceberg.hive.lock-timeout-ms";
        let milliseconds = self.hadoop_value(key).map(|text| text.trim().parse()).transpose();
        let milliseconds = milliseconds.map_err(|_| {
            Error::new("INVALID_CONF_VALUE.REQUIREMENT", format!("{key} must be a whole number."))
        })?;
        Ok(Some(Duration::from_millis(milliseconds.unwrap_or(LOCK_MILLISECONDS).into())))
    }

    fn entry(&self, metadata: &Json, location: &str, previous: &Json) -> IcebergEntry {
        let is_for_hive_engine = self.table_flag(metadata, "engine.hive.enabled") == Some(true);
        IcebergEntry { is_for_hive_engine, ..entry::describe(metadata, location, previous) }
    }

    fn require_database(&self, namespace: &[String]) -> Result<(String, Database)> {
        let name = database_name(namespace).ok_or_else(|| no_such_namespace(namespace))?;
        let database = self.metastore.store().database(&name)?;
        Ok((name, database.ok_or_else(|| no_such_namespace(namespace))?))
    }

    /// Whether the file is the table's metadata, or was so before later commits.
    fn has_had(&self, table: &Identifier, metadata_location: &str) -> Result<bool> {
        let Some(loaded) = self.load(table)? else { return Ok(false) };
        let metadata = metadata_file::parse::<Json>(&loaded.metadata, &loaded.metadata_location)?;
        let mut log = metadata["metadata-log"].as_array().into_iter().flatten();
        Ok(loaded.metadata_location == metadata_location
            || log.any(|entry| entry["metadata-file"] == metadata_location))
    }
}

impl Catalog for HiveCatalog {
    fn namespaces(&self, parent: &[String]) -> Result<Vec<String>> {
        if parent.is_empty() {
            return self.metastore.store().databases();
        }
        self.require_database(parent).map(|_| Vec::new())
    }

    fn namespace(&self, namespace: &[String]) -> Result<Option<Vec<(String, String)>>> {
        let Some(name) = database_name(namespace) else {
            return Ok(namespace.is_empty().then(Vec::new));
        };
        let described = |database: Database| {
            let mut properties = database.properties;
            properties.extend(database.comment.map(|it| ("comment".to_owned(), it)));
            properties.extend(database.location.map(|it| ("location".to_owned(), it)));
            properties.into_iter().collect()
        };
        Ok(self.metastore.store().database(&name)?.map(described))
    }

    fn create_namespace(
        &self,
        namespace: &[String],
        properties: &[(String, String)],
    ) -> Result<()> {
        let [name] = namespace else {
            return Err(invalid_name(&namespace.join("."), "those of a metastore have one level"));
        };
        let name = valid_name(name)?;
        let mut database =
            Database { properties: properties.iter().cloned().collect(), ..Database::default() };
        let in_warehouse = || {
            Some(format!("{}/{name}.db", self.properties.get("warehouse")?.trim_end_matches('/')))
        };
        let location = database.properties.remove("location").or_else(in_warehouse);
        database.location = location.as_deref().map(absolute).transpose()?;
        database.comment = database.properties.remove("comment");
        self.metastore.store().create_database(&name, &database)
    }

    fn alter_namespace(&self, namespace: &[String], change: &PropertyChange) -> Result<()> {
        let (name, mut database) = self.require_database(namespace)?;
        let properties = &mut database.properties;
        properties.extend(database.comment.take().map(|it| ("comment".to_owned(), it)));
        properties.retain(|key, _| !change.removed.contains(key));
        properties.extend(change.set.iter().cloned());
        database.comment = properties.remove("comment");
        if let Some(location) = properties.remove("location") {
            database.location = Some(absolute(&location)?);
        }
        self.metastore.store().alter_database(&name, &database)
    }

    fn drop_namespace(&self, namespace: &[String]) -> Result<()> {
        let (name, _) = self.require_database(namespace)?;
        if !self.metastore.store().tables(&name)?.is_empty() {
            return Err(namespace_not_empty(namespace));
        }
        self.metastore.store().drop_database(&name)
    }

    fn tables(&self, namespace: &[String]) -> Result<Vec<String>> {
        let (name, _) = self.require_database(namespace)?;
        match self.properties.get("list-all-tables") {
            Some(flag) if flag.eq_ignore_ascii_case("true") => self.metastore.store().tables(&name),
            _ => self.metastore.tables(&name),
        }
    }

    fn load(&self, table: &Identifier) -> Result<Option<Loaded>> {
        let Ok(name) = table_name(table) else { return Ok(None) };
        let Some(metadata_location) = self.metastore.metadata_location(&name)? else {
            return Ok(None);
        };
        let metadata = read_metadata(&metadata_location, &self.file_system)?;
        Ok(Some(Loaded { metadata_location, metadata, file_system: self.file_system.clone() }))
    }

    fn stage(&self, table: &Identifier, request: &Json) -> Result<Site> {
        let (name, (_, database)) = (table_name(table)?, self.require_database(&table.namespace)?);
        if self.metastore.is_other_kind(&name)? {
            return Err(table_exists(table));
        }
        let folder = match request["location"].as_str() {
            Some(given) => absolute(given)?,
            None => format!("{}/{}", database.location.unwrap_or_default(), name.table()),
        };
        location::require_reachable(&folder)?;
        // To Hadoop, a path without a scheme may be in HDFS.
        Ok(self.properties.site(location::url(&folder), self.file_system.clone()))
    }

    fn commit(
        &self,
        table: &Identifier,
        base: Option<&Loaded>,
        commit: &MetadataCommit,
        file_system: &FileSystem,
    ) -> Result<Publication> {
        let (name, metadata) = (table_name(table)?, &commit.metadata);
        let previous = base.map(|it| metadata_file::parse(&it.metadata, &it.metadata_location));
        let previous = previous.transpose()?.unwrap_or(Json::Null);
        // Rivals must agree on whether to lock, so the version that they all follow decides.
        let lock_limit = self.lock_limit(&previous)?;
        let file = next_metadata_location(base, metadata)?;
        file_system.put(&file, &Codec::of(&metadata["properties"])?.encode(metadata)?)?;
        let entry = self.entry(metadata, &file, &previous);
        let outcome = match base {
            None => self.metastore.create(&name, &entry),
            Some(base) => self.metastore.swap(&name, &base.metadata_location, &entry, lock_limit),
        };
        CancelToken::default().enter(|| {
            // The server repeats its own transactions, so even a conflict may hide a success.
            let outcome = outcome.map(|outcome| match outcome {
                Publication::Done => outcome,
                _ => match self.has_had(table, &file) {
                    Ok(true) => Publication::Done,
                    Ok(false) => outcome,
                    Err(cause) => Publication::InDoubt(cause),
                },
            });
            if let Ok(Publication::Taken) | Err(_) = outcome {
                file_system.delete(&[file]).ok();
            }
            outcome
        })
    }

    fn drop_table(&self, table: &Identifier, _purge: bool) -> Result<bool> {
        let name = table_name(table)?;
        self.metastore.metadata_location(&name)?.ok_or_else(|| no_such_table(table))?;
        self.metastore.drop_table(&name).map(|()| false)
    }

    fn rename_table(&self, table: &Identifier, new_name: &Identifier) -> Result<()> {
        self.require_database(&new_name.namespace)?;
        let loaded = self.load(table)?.ok_or_else(|| no_such_table(table))?;
        let metadata = metadata_file::parse(&loaded.metadata, &loaded.metadata_location)?;
        let (name, new_name) = (table_name(table)?, table_name(new_name)?);
        self.metastore.rename_table(&name, &new_name, self.lock_limit(&metadata)?)
    }

    fn register_table(&self, table: &Identifier, metadata_location: &str) -> Result<()> {
        self.require_database(&table.namespace)?;
        let location = location::url(&absolute(metadata_location)?);
        let metadata =
            metadata_file::parse(&read_metadata(&location, &self.file_system)?, &location)?;
        let entry = self.entry(&metadata, &location, &Json::Null);
        match self.metastore.create(&table_name(table)?, &entry)? {
            Publication::Done => Ok(()),
            Publication::Taken => Err(table_exists(table)),
            Publication::InDoubt(cause) => Err(cause),
        }
    }
}
