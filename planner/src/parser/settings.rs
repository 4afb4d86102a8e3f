//! `SET` and `RESET`.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::Statement;

/// What makes `SET PATH = ...` Spark's statement, and not the setting of a key `path`.
const PATH_ELEMENTS: [&str; 6] = [
    "DEFAULT_PATH",
    "SYSTEM_PATH",
    "CURRENT_SCHEMA",
    "CURRENT_DATABASE",
    "SYSTEM .",
    "SPARK_CATALOG .",
];

impl Parser<'_> {
    pub(super) fn set(&mut self) -> Result<Statement> {
        if self.eat("TIME ZONE") {
            return self.time_zone().map(Statement::SetTimeZone);
        }
        let has_second_word = self.ahead(1).is_identifier();
        if (has_second_word || self.ahead(1).kind == TokenKind::String) && self.eat("CATALOG") {
            return self.string_or_name().map(Statement::UseCatalog);
        }
        if (has_second_word || self.ahead(1).is("(")) && self.eat_any(&["VAR", "VARIABLE"]) {
            return self.set_variables();
        }
        let span = self.peek().span();
        if PATH_ELEMENTS.iter().any(|element| self.at(&format!("PATH = {element}"))) {
            let message = "SET PATH needs spark.sql.path.enabled. Choose a database with USE.";
            return Err(Error::new("UNSUPPORTED_FEATURE.SET_PATH_WHEN_DISABLED", message).at(span));
        }
        let Some(rest) = self.rest() else { return Ok(Statement::ShowSettings { key: None }) };
        let (key, value) = rest.split_once('=').map_or((rest, None), |(key, it)| (key, Some(it)));
        if has_several_words(key) {
            let message =
                "Write SET key or SET key = value, with backticks around a key that has spaces.";
            return Err(Error::new("INVALID_SET_SYNTAX", message).at(span));
        }
        Ok(match value {
            Some(value) => Statement::Set { key: unquoted(key), value: unquoted(value) },
            None => Statement::ShowSettings { key: Some(unquoted(key)) },
        })
    }

    pub(super) fn reset(&mut self) -> Result<Statement> {
        let (span, key) = (self.peek().span(), self.rest());
        if key.is_some_and(has_several_words) {
            let message = "Write RESET or RESET key, with backticks around a key that has spaces.";
            return Err(Error::new("INVALID_RESET_COMMAND_FORMAT", message).at(span));
        }
        Ok(Statement::Reset { key: key.map(unquoted) })
    }

    fn time_zone(&mut self) -> Result<Option<String>> {
        if self.eat("LOCAL") {
            return Ok(None);
        }
        if self.at_interval() {
            return self.zone_offset().map(Some);
        }
        if self.peek().kind != TokenKind::String {
            let message = "A time zone is a name in quotes, an interval or LOCAL.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_0045", message).at(self.peek().span()));
        }
        self.string().map(Some)
    }
}

/// A comment may follow the last word.
fn has_several_words(key: &str) -> bool {
    let second = key.split_whitespace().nth(1);
    !key.starts_with('`') && second.is_some_and(|it| !it.starts_with("--") && !it.starts_with("/*"))
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let quoted = text.strip_prefix('`').and_then(|text| text.strip_suffix('`'));
    quoted.map_or_else(|| text.to_owned(), |inside| inside.replace("``", "`"))
}
