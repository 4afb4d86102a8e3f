//! Variants, in the binary encoding that Parquet specifies.
//!
//! Nothing is trusted: each step into a value checks the bytes that it reads, and no more than those.

mod builder;
mod edit;
mod from_json;
mod from_text;
mod path;
mod read;
mod scalar;
mod schema;
mod to_json;

use std::cmp::Ordering;

use firesteel_types::Error;

pub use self::builder::{Builder, DUPLICATE_KEY_CLASS};
pub use self::edit::{Edit, PATH_MISMATCH_CLASS};
pub use self::from_json::JsonRules;
pub use self::path::VariantPath;
pub use self::read::{Array, Content, Object, Variant};
pub use self::scalar::{Scalar, uuid_text};
pub use self::schema::Schema;

/// The most arrays and objects around a value, as in JSON.
const MAX_DEPTH: usize = 1000;

// The two lowest bits of a value's first byte.
const PRIMITIVE: u8 = 0;
const SHORT_STRING: u8 = 1;
const OBJECT: u8 = 2;
const ARRAY: u8 = 3;

#[cold]
fn too_deep() -> Error {
    Error::new("VARIANT_SIZE_LIMIT", "A variant is nested more than 1,000 levels deep.")
}

/// UTF-8 from this byte on starts a character from U+E000, where the order of UTF-16 differs.
const FIRST_REORDERED_BYTE: u8 = 0xEE;

/// Spark sorts keys as Java does, by UTF-16, in which U+10000 comes before U+E000.
fn compare_keys(a: &[u8], b: &[u8]) -> Ordering {
    let rank = |byte: u8| (matches!(byte, FIRST_REORDERED_BYTE..0xF0), byte);
    match a.iter().zip(b).find(|(a, b)| a != b) {
        Some((a, b)) => rank(*a).cmp(&rank(*b)),
        None => a.len().cmp(&b.len()),
    }
}

#[cfg(test)]
mod tests;
