//! Records as bytes.

use std::any::type_name;
use std::hash::Hash;
use std::sync::Arc;

use firesteel_types::{Error, Result};
use postcard::ser_flavors::Flavor;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Any error of a closure or a serializer.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A value that can be shuffled, persisted and spilled. Every type with these bounds is one.
pub trait Record: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Record for T {}

/// A value that pairs can be grouped by. Every type with these bounds is one.
pub trait Key: Record + Hash + Eq + Clone {}

impl<T: Record + Hash + Eq + Clone> Key for T {}

/// The format in which a shuffle stores its pairs.
pub trait Serializer: Send + Sync + 'static {
    /// Appends `value` to `bytes`.
    fn serialize<T: Serialize>(&self, value: &T, bytes: &mut Vec<u8>) -> Result<(), BoxError>;

    /// Gets exactly the bytes that one call of [`Self::serialize`] wrote.
    fn deserialize<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, BoxError>;
}

/// The default serializer: the `postcard` format, without field names or types. So it cannot read
/// what needs those, such as untagged enums, flattened or skipped fields, and `serde_json::Value`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compact;

impl Serializer for Compact {
    fn serialize<T: Serialize>(&self, value: &T, bytes: &mut Vec<u8>) -> Result<(), BoxError> {
        Ok(postcard::serialize_with_flavor(value, Append(bytes))?)
    }

    fn deserialize<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, BoxError> {
        match postcard::take_from_bytes(bytes)? {
            (value, []) => Ok(value),
            _ => Err("it reads fewer bytes than it wrote".into()),
        }
    }
}

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

/// A serializer for one type of pairs.
pub(super) trait PairCodec<K, V>: Send + Sync {
    /// Replaces what `bytes` held.
    fn write(&self, key: &K, value: &V, bytes: &mut Vec<u8>) -> Result<()>;
    fn read(&self, bytes: &[u8]) -> Result<(K, V)>;
}

pub(super) type Codec<K, V> = Arc<dyn PairCodec<K, V>>;

impl<K: Record, V: Record, S: Serializer> PairCodec<K, V> for S {
    fn write(&self, key: &K, value: &V, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        let written = self.serialize(&(key, value), bytes);
        written.map_err(|cause| unserializable("write", type_name::<(K, V)>(), &cause))
    }

    fn read(&self, bytes: &[u8]) -> Result<(K, V)> {
        let pair = self.deserialize(bytes);
        pair.map_err(|cause| unserializable("read", type_name::<(K, V)>(), &cause))
    }
}

/// About the memory that a pair takes in a collection, given the length of its serialized form.
pub(super) fn weight<K, V>(serialized: usize) -> usize {
    size_of::<(K, V)>() + 16 + 2 * serialized
}

fn unserializable(verb: &str, record: &str, cause: &BoxError) -> Error {
    let message = format!("The serializer cannot {verb} a record of type {record}: {cause}.");
    Error::new("SERIALIZATION_FAILED", message)
}

/// Our own errors stay as they are. Any other may not come back, so the task is tried again.
pub(super) fn task_failure(cause: BoxError) -> Error {
    cause.downcast::<Error>().map_or_else(
        |cause| Error::new("FAILED_EXECUTE_UDF", format!("A closure failed: {cause}.")).transient(),
        |ours| *ours,
    )
}
