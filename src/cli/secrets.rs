//! Tells which statements must not be written to a file.

use firesteel_sources::redact::may_hold_secret;

use super::tokens;

const CIPHERS: [&str; 3] = ["aes_encrypt", "aes_decrypt", "try_aes_decrypt"];

pub fn is_private(sql: &str) -> bool {
    may_hold_secret(sql) || tokens::significant(sql).any(|token| token.is_any(&CIPHERS))
}
