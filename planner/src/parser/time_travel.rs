//! Which version of a table is read: `t VERSION AS OF 1`, `t TIMESTAMP AS OF ...` and `t@v1`.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::settings::TIME_TRAVEL_SUFFIX;
use firesteel_types::{Error, Result};
use jiff::civil::DateTime;

use super::Parser;
use crate::unresolved::{Expression, Name, Relation, TimeTravel};

impl Parser<'_> {
    /// The table `name`, with the version and the options that follow it.
    pub(super) fn named_table(&mut self, name: Name) -> Result<Relation> {
        let start = self.start();
        let suffix = self.after("@", Self::version_suffix)?;
        let (clause, options) = (self.time_travel()?, self.table_options()?);
        let names_version = |(key, _): &(String, String)| {
            ["versionAsOf", "timestampAsOf"].iter().any(|it| key.eq_ignore_ascii_case(it))
        };
        if suffix.is_some() && (clause.is_some() || options.iter().any(names_version)) {
            let message = "The table has a version after `@`, and so can have no other.";
            return Err(Error::new("MULTIPLE_TIME_TRAVEL_SPEC", message).at(self.since(start)));
        }
        Ok(Relation::Table { name, as_of: suffix.or(clause).map(Box::new), options })
    }

    /// What follows `@`.
    fn version_suffix(&mut self) -> Result<TimeTravel> {
        let token = self.peek();
        if self.grammar.lacks_time_travel_suffix {
            let message = format!("`@` needs the setting {} to be true.", TIME_TRAVEL_SUFFIX.key());
            let class = "UNSUPPORTED_FEATURE.TIME_TRAVEL_AT_SYNTAX";
            return Err(Error::new(class, message).at(token.span()));
        }
        if self.eat("v") {
            return self.version().map(TimeTravel::Version);
        }
        let is_whole = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
        if let Some(version) = token.text.strip_prefix(['v', 'V']).filter(|it| is_whole(it)) {
            self.advance();
            return Ok(TimeTravel::Version(Expression::text(version)));
        }
        if !is_whole(token.text) {
            return Err(self.expected("a version such as v1, or a timestamp"));
        }
        let time = timestamp_text(self.advance().text).ok_or_else(|| {
            let message = "After `@`, a timestamp has the form yyyyMMddHHmmssSSS.";
            Error::new("INVALID_TIME_TRAVEL_TIMESTAMP_FORMAT", message).at(token.span())
        })?;
        Ok(TimeTravel::Timestamp(Expression::text(&time)))
    }

    /// `VERSION AS OF` or `TIMESTAMP AS OF`, if that comes next.
    pub(super) fn time_travel(&mut self) -> Result<Option<TimeTravel>> {
        let mut eat = |words: [&str; 2]| {
            let phrases = words.map(|word| [format!("FOR {word} AS OF"), format!("{word} AS OF")]);
            phrases.as_flattened().iter().any(|phrase| self.eat(phrase))
        };
        if eat(["TIMESTAMP", "SYSTEM_TIME"]) {
            return Ok(Some(TimeTravel::Timestamp(self.value()?)));
        }
        if !eat(["VERSION", "SYSTEM_VERSION"]) {
            return Ok(None);
        }
        self.version().map(|version| Some(TimeTravel::Version(version)))
    }

    pub(super) fn version(&mut self) -> Result<Expression> {
        match self.peek().kind {
            TokenKind::String => Ok(Expression::text(&self.string()?)),
            TokenKind::Number => Ok(Expression::text(&self.whole_number::<i64>()?.to_string())),
            _ if self.at(":") || self.at("?") => self.value(),
            _ => Err(self.expected("a version")),
        }
    }
}

/// From `digits` of the form yyyyMMddHHmmssSSS.
fn timestamp_text(digits: &str) -> Option<String> {
    let (seconds, millis) = digits.split_at_checked(14).filter(|(_, it)| it.len() == 3)?;
    let (date, time) = seconds.split_at(8);
    let time: DateTime = format!("{date}T{time}.{millis}").parse().ok()?;
    Some(time.to_string())
}
