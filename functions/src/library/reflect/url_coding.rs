//! `java.net.URLEncoder` and `URLDecoder`, in any charset.

use firesteel_types::{Error, Result};

use super::exception;
use crate::library::misc::url::{escaped_byte, is_unreserved};
use crate::library::string::Coder;

pub(super) fn encode(plain: &str, charset: &str) -> Result<String> {
    require_known(charset)?;
    let is_kept = |one: char| one == ' ' || u8::try_from(one).is_ok_and(is_unreserved);
    let (mut encoded, mut rest) = (String::new(), plain);
    while !rest.is_empty() {
        let (kept, after) = rest.split_at(rest.find(|one| !is_kept(one)).unwrap_or(rest.len()));
        let (escaped, after) = after.split_at(after.find(is_kept).unwrap_or(after.len()));
        encoded.push_str(&kept.replace(' ', "+"));
        let bytes = Coder::LIKE_JAVA.encode(escaped, charset)?;
        encoded.extend(bytes.iter().map(|byte| format!("%{byte:02X}")));
        rest = after;
    }
    Ok(encoded)
}

/// Each run of escapes is decoded alone.
pub(super) fn decode(encoded: &str, charset: &str) -> Result<String> {
    require_known(charset)?;
    let mut pieces = encoded.split('%').peekable();
    let mut plain = pieces.next().unwrap_or_default().replace('+', " ");
    let mut run = Vec::new();
    while let Some(piece) = pieces.next() {
        let incomplete = || exception("a `%` lacks its two hexadecimal digits");
        run.push(escaped_byte(piece).ok_or_else(incomplete)?);
        if piece.len() > 2 || pieces.peek().is_none() {
            plain.push_str(&Coder::LIKE_JAVA.decode(&std::mem::take(&mut run), charset)?);
            plain.push_str(&piece[2..].replace('+', " "));
        }
    }
    Ok(plain)
}

/// Java has more charsets, so an unknown one is no reason for `try_reflect` to give NULL.
fn require_known(charset: &str) -> Result<()> {
    let unknown = |_| Error::not_implemented(format!("The charset {charset}"));
    Coder::LIKE_JAVA.decode(&[], charset).map(drop).map_err(unknown)
}
