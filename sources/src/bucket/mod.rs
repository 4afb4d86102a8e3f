//! Folders of objects in a bucket, which can neither rename nor lock them.

mod read_ahead;
#[cfg(feature = "s3")]
mod s3;
mod writes;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use firesteel_types::{Error, Result};

pub use self::read_ahead::ReadAhead;
pub use self::writes::{Snapshot, Upload, commit};
use crate::options::Options;

const SCHEMES: [&str; 3] = ["s3://", "s3a://", "s3n://"];

/// An object as it was when it was listed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Object {
    pub key: String,
    pub size: u64,
    pub modified: SystemTime,
    /// Changes with its bytes.
    pub tag: Option<String>,
}

/// A request that is under way. Calling it waits for the reply, and dropping it gives that up.
pub type Pending<T> = Box<dyn FnOnce() -> Result<T> + Send>;

/// Keys and folders have no slash at either end.
pub trait Bucket: Send + Sync {
    /// The first `limit` objects at any depth below `folder`.
    fn list(&self, folder: &str, limit: usize) -> Result<Vec<Object>>;

    /// What is right in `folder`: each name, and whether it is that of a folder.
    fn entries(&self, folder: &str) -> Result<Vec<(String, bool)>>;

    fn find(&self, key: &str) -> Result<Option<Object>>;

    /// Gives `None` if the object has changed or is gone.
    fn fetch(&self, object: &Object, range: Range<u64>) -> Pending<Option<Bytes>>;

    fn put(&self, key: &str, content: Vec<u8>) -> Result<()>;

    /// Stores each local file under its key.
    fn upload(&self, files: Vec<(PathBuf, String)>) -> Result<()>;

    fn delete(&self, keys: &[String]) -> Result<()>;
}

/// A key or a folder, with its bucket.
#[derive(Clone)]
pub struct Place {
    pub bucket: Arc<dyn Bucket>,
    /// The scheme and the bucket's name.
    origin: Arc<str>,
    pub key: String,
}

pub fn is_remote(location: &str) -> bool {
    SCHEMES.iter().any(|scheme| location.starts_with(scheme))
}

impl Place {
    /// `None` if `location` is not in a bucket.
    pub fn of(location: &str, options: &Options) -> Result<Option<Self>> {
        let Some((scheme, rest)) = location.split_once("://").filter(|_| is_remote(location))
        else {
            return Ok(None);
        };
        let (name, key) = split_bucket(rest)?;
        let key = Vec::from_iter(key.split('/').filter(|part| !["", "."].contains(part))).join("/");
        let origin = format!("{scheme}://{name}").into();
        Ok(Some(Self { bucket: connect(name, options)?, origin, key }))
    }

    /// Another key in the same bucket.
    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.to_owned(), ..self.clone() }
    }

    pub fn key_of(&self, relative: &str) -> String {
        format!("{}/{relative}", self.key).trim_start_matches('/').to_owned()
    }

    /// The way from here down to `key`, if there is one.
    pub fn way_to<'a>(&self, key: &'a str) -> Option<&'a str> {
        if self.key.is_empty() { Some(key) } else { key.strip_prefix(&self.key)?.strip_prefix('/') }
    }

    pub fn parent(&self) -> Self {
        self.with_key(self.key.rsplit_once('/').map_or("", |(parent, _)| parent))
    }

    pub fn name(&self) -> &str {
        self.key.rsplit('/').next().unwrap_or_default()
    }

    pub fn list(&self) -> Result<Vec<Object>> {
        self.bucket.list(&self.key, usize::MAX)
    }

    pub fn is_folder(&self) -> Result<bool> {
        Ok(!self.bucket.list(&self.key, 1)?.is_empty() || self.key.is_empty())
    }

    pub fn as_object(&self) -> Result<Option<Object>> {
        if self.key.is_empty() { Ok(None) } else { self.bucket.find(&self.key) }
    }
}

/// The bucket's name and the key, of a location without its scheme.
pub fn split_bucket(address: &str) -> Result<(&str, &str)> {
    let (name, key) = address.split_once('/').unwrap_or((address, ""));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
    if name.is_empty() || !name.chars().all(is_allowed) {
        // What stands there may be a key, so it is not shown.
        let message = "An S3 path is s3://bucket/key. Keys for access go in fs.s3a.* settings.";
        return Err(Error::new("INVALID_OPTIONS", message));
    }
    Ok((name, key))
}

#[cfg(feature = "s3")]
use self::s3::connect;

#[cfg(not(feature = "s3"))]
fn connect(_name: &str, _options: &Options) -> Result<Arc<dyn Bucket>> {
    Err(crate::missing_feature("A path in S3", "s3"))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.origin, self.key)
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        (&self.origin, &self.key) == (&other.origin, &other.key)
    }
}
