//! Where a catalog's server is, and how requests to it are spelled.

use std::time::Duration;

use firesteel_types::{Error, Result};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use super::http::{self, TimeLimits};
use crate::iceberg::catalog::Identifier;
use crate::iceberg::catalog::errors::{invalid_name, unsupported};
use crate::iceberg::catalog::properties::Properties;

const CONNECT_MILLISECONDS: u32 = 10_000;
const REPLY_MILLISECONDS: u32 = 60_000;
const RETRIES: u32 = 3;
const UNIT_SEPARATOR: &str = "%1F";
pub const DELEGATION_HEADER: &str = "x-iceberg-access-delegation";

/// What a request is about.
#[derive(Clone, Copy)]
pub enum Resource<'a> {
    Namespaces,
    Namespace(&'a [String]),
    Properties(&'a [String]),
    Tables(&'a [String]),
    Table(&'a Identifier),
    Register(&'a [String]),
    Rename,
}

impl Resource<'_> {
    /// As a server lists its endpoints, after `/v1/{prefix}/`.
    fn pattern(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Namespace(_) => "namespaces/{namespace}",
            Self::Properties(_) => "namespaces/{namespace}/properties",
            Self::Tables(_) => "namespaces/{namespace}/tables",
            Self::Table(_) => "namespaces/{namespace}/tables/{table}",
            Self::Register(_) => "namespaces/{namespace}/register",
            Self::Rename => "tables/rename",
        }
    }
}

pub struct Server {
    pub properties: Properties,
    base: Url,
    headers: HeaderMap,
    /// A server that lists none has all that are used here.
    endpoints: Vec<String>,
    pub limits: TimeLimits,
    pub retries: u32,
}

/// `text` is the value of the property `key`.
pub fn address(text: &str, key: &str, properties: &Properties) -> Result<Url> {
    let is_plain = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
    };
    let url = Url::parse(text).ok().filter(is_plain);
    url.ok_or_else(|| properties.invalid(key, "must be an http or https address, without a user"))
}

pub fn secret_header(value: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(value).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn headers(properties: &Properties) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    if properties.get("s3.access-key-id").is_none() {
        headers.insert(DELEGATION_HEADER, HeaderValue::from_static("vended-credentials"));
    }
    for (key, value) in properties.below("header.") {
        let invalid = || properties.invalid(&format!("header.{key}"), "must be an HTTP header");
        let name = HeaderName::try_from(&key).map_err(|_| invalid())?;
        match value.trim() {
            "" => headers.remove(name),
            value => headers.insert(name, secret_header(value).ok_or_else(invalid)?),
        };
    }
    Ok(headers)
}

/// A part of a path.
fn segment(name: &str) -> Result<String> {
    if ["", ".", ".."].contains(&name) {
        return Err(invalid_name(name, "it cannot be part of an address"));
    }
    Ok(http::escaped(name))
}

impl Server {
    pub fn new(properties: Properties, endpoints: Vec<String>) -> Result<Self> {
        let time = |key: &str, default: u32| {
            Ok::<_, Error>(Duration::from_millis(properties.number(key, default)?.into()))
        };
        let limits = TimeLimits {
            connect: time("rest.client.connection-timeout-ms", CONNECT_MILLISECONDS)?,
            reply: time("rest.client.socket-timeout-ms", REPLY_MILLISECONDS)?,
        };
        Ok(Self {
            base: address(properties.require("uri")?, "uri", &properties)?,
            headers: headers(&properties)?,
            retries: properties.number("rest.client.max-retries", RETRIES)?,
            endpoints,
            limits,
            properties,
        })
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.scheme() == "https"
    }

    /// The user's headers may hold secrets, and so go to no other host than the catalog's.
    pub fn headers_for(&self, url: &Url) -> HeaderMap {
        if url.origin() == self.base.origin() { self.headers.clone() } else { HeaderMap::new() }
    }

    /// `path` is below `/v1/`, and escaped.
    pub fn url(&self, path: &str, query: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/v1/{path}", self.base.path().trim_end_matches('/')));
        url.set_query(Some(query).filter(|query| !query.is_empty()));
        url
    }

    /// Its levels as one escaped word.
    pub fn namespace(&self, levels: &[String]) -> Result<String> {
        let separator = self.properties.get("namespace-separator").unwrap_or(UNIT_SEPARATOR);
        let plain = percent_encoding::percent_decode_str(separator).decode_utf8_lossy();
        if let Some(level) = levels.iter().find(|it| it.is_empty() || it.contains(&*plain)) {
            return Err(invalid_name(level, "the catalog could not tell its levels apart"));
        }
        segment(&levels.join(&plain))
    }

    pub fn url_of(&self, method: &Method, resource: Resource, query: &str) -> Result<Url> {
        let endpoint = format!("{method} /v1/{{prefix}}/{}", resource.pattern());
        if !self.endpoints.is_empty() && !self.endpoints.contains(&endpoint) {
            let catalog = &self.properties.catalog;
            return Err(unsupported(format!("The catalog `{catalog}` does not offer {endpoint}.")));
        }
        let mut path = resource.pattern().to_owned();
        match resource {
            Resource::Namespaces | Resource::Rename => {}
            Resource::Namespace(levels)
            | Resource::Properties(levels)
            | Resource::Tables(levels)
            | Resource::Register(levels) => {
                path = path.replace("{namespace}", &self.namespace(levels)?);
            }
            Resource::Table(table) => {
                path = path.replace("{namespace}", &self.namespace(&table.namespace)?);
                path = path.replace("{table}", &segment(&table.name)?);
            }
        }
        if let Some(prefix) = self.properties.get("prefix") {
            path = format!("{}/{path}", prefix.trim_matches('/'));
        }
        Ok(self.url(&path, query))
    }
}
