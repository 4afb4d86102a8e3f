//! Keeps passwords and keys out of what is shown.

/// As Spark writes it.
const REDACTED: &str = "*********(redacted)";

const SECRET_WORDS: [&str; 9] = [
    "secret",
    "password",
    "pwd",
    "token",
    "access.key",
    "access_key",
    "accesskey",
    "encryption.key",
    "jdbc:",
];

/// Whether `text` names a secret, or has an address that may hold one.
pub fn may_hold_secret(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| text.contains(word))
        || text.split("://").skip(1).any(|address| address.contains('@'))
}

/// The value of an option, a setting or a property, unless it may be a secret.
pub fn shown_value<'a>(key: &str, value: &'a str) -> &'a str {
    if may_hold_secret(key) || may_hold_secret(value) { REDACTED } else { value }
}

/// Each with its [`shown_value`].
pub fn shown_pairs(pairs: &[(String, String)]) -> Vec<(&str, &str)> {
    pairs.iter().map(|(key, value)| (&**key, shown_value(key, value))).collect()
}

/// `text` without any of `secrets`.
pub fn without<'a>(secrets: impl IntoIterator<Item = &'a str>, text: &str) -> String {
    let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
    secrets.fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
}
