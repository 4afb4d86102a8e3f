//! `${name}` in a statement, as in spark-sql.

use std::env;

use super::tell;
use crate::Session;

const SETTING_PREFIXES: [&str; 4] = ["hivevar", "hiveconf", "spark", "sparkconf"];

pub fn substitute(text: &mut String, session: &Session) {
    let mut pieces = text.split("${");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let found =
            piece.split_once('}').and_then(|(name, rest)| Some((value(name, session)?, rest)));
        match found {
            Some((value, rest)) => result.extend([&value, rest]),
            None => result.extend(["${", piece]),
        }
    }
    *text = result;
}

/// `None` leaves the reference as it stands.
fn value(reference: &str, session: &Session) -> Option<String> {
    if reference.is_empty() || reference.contains(char::is_whitespace) {
        return None;
    }
    let name = match reference.split_once(':') {
        Some(("env", name)) => return env::var(name).ok(),
        Some((prefix, name)) => SETTING_PREFIXES.contains(&prefix).then_some(name)?,
        None => reference,
    };
    session.setting(name).or_else(|| {
        tell(&format!("warning: The variable {name} is not set, and stands for nothing."));
        Some(String::new())
    })
}
