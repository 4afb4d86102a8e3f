//! Hashes, digests and encryption.

mod digests;
mod encryption;
mod hive;
mod md5_lanes;
mod values;

pub(super) use values::{murmur3, xxhash64};

pub(super) const FILES: &[super::Declarations] =
    &[digests::declare, encryption::declare, hive::declare, values::declare];
