//! The catalogs that know the current metadata of Iceberg tables.

mod by_path;
mod configured;
mod errors;
mod hadoop;
#[cfg(feature = "hive")]
mod hive;
#[cfg(any(feature = "hive", feature = "rest"))]
mod kept;
mod metadata_file;
mod properties;
#[cfg(feature = "rest")]
mod rest;
mod storage;
mod table_folder;

use std::fmt;

use bytes::Bytes;
use firesteel_sources::{FileSystem, Publication};
use firesteel_types::Result;
use serde_json::Value as Json;

pub use self::by_path::of_path;
pub use self::configured::{configured, default_namespace, of_session};
pub use self::metadata_file::read_metadata;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identifier {
    pub namespace: Vec<String>,
    pub name: String,
}

/// The metadata of a table as a catalog has it.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// Changes with each commit.
    pub metadata_location: String,
    /// JSON, and not compressed.
    pub metadata: Bytes,
    /// With the keys that the catalog has handed out for the table.
    pub file_system: FileSystem,
}

/// Where the files of a table that is yet to be committed go.
#[derive(Clone, Debug)]
pub struct Site {
    pub location: String,
    pub file_system: FileSystem,
    /// What the catalog has made of the request, if it has a say. Its ids are the ones that count.
    pub metadata: Option<Json>,
    /// Those that the catalog gives to each new table, unless the statement sets them.
    pub default_properties: Vec<(String, String)>,
    /// Those that it gives to each new table, whatever the statement says.
    pub enforced_properties: Vec<(String, String)>,
}

/// One change in both forms: a REST catalog applies the `updates`, and others store `metadata`.
#[derive(Clone, Debug)]
pub struct MetadataCommit {
    /// `TableRequirement`s and `TableUpdate`s of the REST protocol.
    pub requirements: Vec<Json>,
    pub updates: Vec<Json>,
    /// The whole next metadata, with its `metadata-log`.
    pub metadata: Json,
}

/// `comment` and `location` count as properties.
pub struct PropertyChange {
    pub set: Vec<(String, String)>,
    pub removed: Vec<String>,
}

pub trait Catalog: Send + Sync {
    /// The namespaces right below `parent`, by their last names.
    fn namespaces(&self, parent: &[String]) -> Result<Vec<String>>;

    /// The properties of a namespace; `None` if there is none.
    fn namespace(&self, namespace: &[String]) -> Result<Option<Vec<(String, String)>>>;

    fn create_namespace(&self, namespace: &[String], properties: &[(String, String)])
    -> Result<()>;

    fn alter_namespace(&self, _namespace: &[String], _change: &PropertyChange) -> Result<()> {
        Err(errors::unsupported(
            "A namespace of this catalog is only a folder, and has no properties.",
        ))
    }

    /// Fails unless it is empty.
    fn drop_namespace(&self, namespace: &[String]) -> Result<()>;

    fn tables(&self, namespace: &[String]) -> Result<Vec<String>>;

    fn load(&self, table: &Identifier) -> Result<Option<Loaded>>;

    /// Fails if no commit can succeed, which spares the work before one.
    fn require_writable(&self) -> Result<()> {
        Ok(())
    }

    /// `request` is the REST protocol's `CreateTableRequest`. No table is seen until it is committed.
    fn stage(&self, table: &Identifier, request: &Json) -> Result<Site>;

    /// Makes `commit` follow `base`, or without one makes the table. It is `Taken` if another commit
    /// has come first. After an `Err` it is certain not to have landed.
    fn commit(
        &self,
        table: &Identifier,
        base: Option<&Loaded>,
        commit: &MetadataCommit,
        file_system: &FileSystem,
    ) -> Result<Publication>;

    /// Whether the catalog has taken care of the table's files, which `purge` asks to be deleted.
    fn drop_table(&self, table: &Identifier, purge: bool) -> Result<bool>;

    fn rename_table(&self, table: &Identifier, new_name: &Identifier) -> Result<()>;

    /// Adds a table whose metadata is at `metadata_location`.
    fn register_table(&self, table: &Identifier, metadata_location: &str) -> Result<()>;
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.namespace.iter().try_for_each(|level| write!(f, "{level}."))?;
        f.write_str(&self.name)
    }
}
