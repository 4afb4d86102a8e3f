//! `java.util.UUID`.

use firesteel_formats::variant::uuid_text;
use firesteel_types::Result;
use md5::{Digest, Md5};

use super::exception;

const GROUP_BITS: [u32; 5] = [32, 16, 16, 16, 48];
const LONGEST: usize = 36;

/// Java also takes groups of other lengths, and keeps their last digits.
pub(super) fn from_string(text: &str) -> Result<String> {
    let groups: Vec<_> = text.split('-').collect();
    let has_shape = groups.len() == GROUP_BITS.len() && text.len() <= LONGEST;
    let uuid = groups.iter().zip(GROUP_BITS).try_fold(0_u128, |high, (group, bits)| {
        let number = i64::from_str_radix(group, 16).ok()?;
        Some(high << bits | (number as u128 % (1 << bits)))
    });
    let uuid = uuid.filter(|_| has_shape);
    let uuid = uuid.ok_or_else(|| exception(format!("'{text:.200}' is no UUID")))?;
    Ok(uuid_text(uuid.to_be_bytes()))
}

/// A UUID of version 3, without a namespace.
pub(super) fn of_name(name: &[u8]) -> String {
    let mut bytes: [u8; 16] = Md5::digest(name).into();
    bytes[6] = bytes[6] & 0x0F | 0x30;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    uuid_text(bytes)
}
