//! A catalog that speaks Iceberg's REST protocol.

mod client;
mod http;
mod login;
mod server;

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use firesteel_sources::{FileSystem, Publication};
use firesteel_types::{Error, Result, Settings};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use self::client::{Answer, Client, string_map, strings};
use self::server::Resource;
use super::errors::{
    namespace_exists, namespace_not_empty, no_such_namespace, no_such_table, table_exists,
};
use super::metadata_file::{self, Outline};
use super::properties::Properties;
use super::{Catalog, Identifier, Loaded, MetadataCommit, PropertyChange, Site, storage};

const NOT_FOUND: u16 = 404;
const REQUEST_TIMEOUT: u16 = 408;
const CONFLICT: u16 = 409;

pub struct RestCatalog {
    client: Arc<Client>,
    settings: Settings,
    /// Those that the server has handed out for the commits to single tables.
    table_tokens: Mutex<HashMap<Identifier, String>>,
}

/// The protocol's `LoadTableResult`.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct TableAnswer<'a> {
    metadata_location: Option<String>,
    #[serde(borrow)]
    metadata: &'a RawValue,
    #[serde(default)]
    config: Json,
    storage_credentials: Option<Vec<StorageCredential>>,
}

#[derive(Deserialize)]
struct StorageCredential {
    prefix: String,
    config: Json,
}

fn identifier_json(table: &Identifier) -> Json {
    json!({"namespace": table.namespace, "name": table.name})
}

/// For a request that makes `table`.
fn require_created(answer: &Answer, table: &Identifier) -> Result<()> {
    match answer.status() {
        NOT_FOUND => Err(no_such_namespace(&table.namespace)),
        CONFLICT => Err(table_exists(table)),
        _ => answer.require_success(),
    }
}

impl RestCatalog {
    pub fn new(properties: Properties, settings: &Settings) -> Result<Self> {
        let (client, settings) = (Client::of(properties)?, settings.clone());
        Ok(Self { client, settings, table_tokens: Mutex::default() })
    }

    /// Takes in the table's configuration, and gives the way to its files at `location`.
    fn configure(
        &self,
        table: &Identifier,
        answer: &TableAnswer,
        location: &str,
    ) -> Result<FileSystem> {
        let mut config = string_map(&answer.config);
        if let Some(token) = config.remove("token") {
            self.table_tokens.lock().insert(table.clone(), token);
        }
        let mut properties = self.client.server()?.properties.clone();
        storage::overlay(&mut properties.values, config);
        if properties.get("scan-planning-mode").is_some_and(|it| it.eq_ignore_ascii_case("server"))
        {
            return Err(Error::not_implemented(format!("Planning scans of {table} on the server")));
        }
        let vended = answer.storage_credentials.iter().flatten();
        let vended = vended.map(|it| (&*it.prefix, string_map(&it.config))).collect();
        storage::of_table(&properties, vended, location, &self.settings)
    }
}

impl Catalog for RestCatalog {
    fn namespaces(&self, parent: &[String]) -> Result<Vec<String>> {
        let query = match parent {
            [] => String::new(),
            _ => format!("parent={}", self.client.server()?.namespace(parent)?),
        };
        let listed = self.client.list(Resource::Namespaces, &query, "namespaces")?;
        let last_name = |namespace: &Json| match strings(namespace).strip_prefix(parent)? {
            [name] => Some(name.clone()),
            _ => None,
        };
        Ok(listed.ok_or_else(|| no_such_namespace(parent))?.iter().filter_map(last_name).collect())
    }

    fn namespace(&self, namespace: &[String]) -> Result<Option<Vec<(String, String)>>> {
        if namespace.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let answer = self.client.get(Resource::Namespace(namespace))?;
        if answer.status() == NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(string_map(&answer.parse::<Json>()?["properties"]).into_iter().collect()))
    }

    fn create_namespace(
        &self,
        namespace: &[String],
        properties: &[(String, String)],
    ) -> Result<()> {
        // One that no address can name could never be dropped.
        self.client.server()?.namespace(namespace)?;
        let properties = Json::from_iter(properties.iter().cloned());
        let body = json!({"namespace": namespace, "properties": properties});
        let answer = self.client.post(Resource::Namespaces, &body)?;
        match answer.status() {
            CONFLICT => Err(namespace_exists(namespace)),
            _ => answer.require_success(),
        }
    }

    fn alter_namespace(&self, namespace: &[String], change: &PropertyChange) -> Result<()> {
        let updates = Json::from_iter(change.set.iter().cloned());
        let body = json!({"updates": updates, "removals": change.removed});
        let answer = self.client.post(Resource::Properties(namespace), &body)?;
        match answer.status() {
            NOT_FOUND => Err(no_such_namespace(namespace)),
            _ => answer.require_success(),
        }
    }

    fn drop_namespace(&self, namespace: &[String]) -> Result<()> {
        let answer = self.client.delete(Resource::Namespace(namespace), "")?;
        if answer.status() == CONFLICT || answer.names("NamespaceNotEmptyException") {
            return Err(namespace_not_empty(namespace));
        }
        match answer.status() {
            NOT_FOUND => Err(no_such_namespace(namespace)),
            _ => answer.require_success(),
        }
    }

    fn tables(&self, namespace: &[String]) -> Result<Vec<String>> {
        if namespace.is_empty() {
            return Err(no_such_namespace(namespace));
        }
        let listed = self.client.list(Resource::Tables(namespace), "", "identifiers")?;
        let listed = listed.ok_or_else(|| no_such_namespace(namespace))?;
        Ok(listed.iter().filter_map(|table| Some(table["name"].as_str()?.to_owned())).collect())
    }

    fn load(&self, table: &Identifier) -> Result<Option<Loaded>> {
        if table.namespace.is_empty() {
            return Ok(None);
        }
        let answer = self.client.get(Resource::Table(table))?;
        if answer.status() == NOT_FOUND {
            return Ok(None);
        }
        let parsed = answer.parse::<TableAnswer>()?;
        let metadata_location = (parsed.metadata_location.clone())
            .ok_or_else(|| answer.failed("the answer has no metadata-location"))?;
        let metadata = Bytes::copy_from_slice(parsed.metadata.get().as_bytes());
        let outline = metadata_file::parse::<Outline>(&metadata, &metadata_location)?;
        let file_system = self.configure(table, &parsed, &outline.location)?;
        Ok(Some(Loaded { metadata_location, metadata, file_system }))
    }

    fn stage(&self, table: &Identifier, request: &Json) -> Result<Site> {
        if table.namespace.is_empty() {
            return Err(no_such_namespace(&table.namespace));
        }
        let of_catalog = &self.client.server()?.properties;
        let properties = (of_catalog.default_table_properties().into_iter())
            .chain(string_map(&request["properties"]))
            .chain(of_catalog.enforced_table_properties());
        let mut request = request.clone();
        request["name"] = table.name.clone().into();
        request["properties"] = Json::from_iter(properties);
        request["stage-create"] = true.into();
        let answer = self.client.post(Resource::Tables(&table.namespace), &request)?;
        require_created(&answer, table)?;
        let parsed = answer.parse::<TableAnswer>()?;
        let metadata = serde_json::from_str::<Json>(parsed.metadata.get()).unwrap_or_default();
        let location = metadata["location"].as_str().map(str::to_owned);
        let location = location.ok_or_else(|| answer.failed("the answer has no location"))?;
        let file_system = self.configure(table, &parsed, &location)?;
        Ok(Site { metadata: Some(metadata), ..of_catalog.site(location, file_system) })
    }

    fn commit(
        &self,
        table: &Identifier,
        _base: Option<&Loaded>,
        commit: &MetadataCommit,
        _file_system: &FileSystem,
    ) -> Result<Publication> {
        let body = json!({
            "identifier": identifier_json(table),
            "requirements": commit.requirements,
            "updates": commit.updates,
        });
        let token = self.table_tokens.lock().get(table).cloned();
        let answer = match self.client.post_once(Resource::Table(table), &body, token.as_deref()) {
            Ok(answer) => answer,
            Err(lost) if lost.may_have_arrived => return Ok(Publication::InDoubt(lost.cause)),
            Err(unsent) => return Err(unsent.cause),
        };
        let Err(cause) = answer.require_success() else { return Ok(Publication::Done) };
        match answer.status() {
            CONFLICT => Ok(Publication::Taken),
            NOT_FOUND if answer.names("NoSuchTableException") => Err(no_such_table(table)),
            status @ 400..500 if status != REQUEST_TIMEOUT => Err(cause),
            _ => Ok(Publication::InDoubt(cause)),
        }
    }

    fn drop_table(&self, table: &Identifier, purge: bool) -> Result<bool> {
        let query = format!("purgeRequested={purge}");
        let answer = self.client.delete(Resource::Table(table), &query)?;
        match answer.status() {
            NOT_FOUND => Err(no_such_table(table)),
            _ => answer.require_success().map(|()| true),
        }
    }

    fn rename_table(&self, table: &Identifier, new_name: &Identifier) -> Result<()> {
        let body =
            json!({"source": identifier_json(table), "destination": identifier_json(new_name)});
        let answer = self.client.post(Resource::Rename, &body)?;
        if answer.status() == NOT_FOUND && !answer.names("NoSuchNamespaceException") {
            return Err(no_such_table(table));
        }
        require_created(&answer, new_name)
    }

    fn register_table(&self, table: &Identifier, metadata_location: &str) -> Result<()> {
        let body = json!({"name": table.name, "metadata-location": metadata_location});
        require_created(&self.client.post(Resource::Register(&table.namespace), &body)?, table)
    }
}
