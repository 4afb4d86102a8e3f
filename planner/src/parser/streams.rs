//! The clauses of `FROM` that are made for streams and for feeds of changes.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::{ChangesBound, ExpressionKind, Name, Query, Relation, TimeTravel};

pub fn stream_in_batch_query() -> Error {
    let message = "STREAM is for streaming queries. Without it, the query reads all rows once.";
    Error::new("_LEGACY_ERROR_TEMP_3102", message)
}

impl Parser<'_> {
    /// Refuses the uses of `STREAM` that cannot be a table of that name with an alias.
    pub(super) fn refuse_stream(&mut self) -> Result<()> {
        if !self.at("STREAM") {
            return Ok(());
        }
        let word = self.advance();
        let names_table = self.at_table_alias() && !self.at("AS") && {
            self.position += 1;
            let continues = self.at(".") || self.at("WITH (") || self.at_table_alias();
            self.position -= 1;
            continues || self.ahead(1).is("CHANGES")
        };
        let encloses_table =
            self.at("(") && self.ahead(1).is_identifier() && self.ahead(2).is_any(&[")", "."]);
        self.position -= 1;
        match names_table || encloses_table {
            true => Err(stream_in_batch_query().at(word.span())),
            false => Ok(()),
        }
    }

    pub(super) fn at_watermark(&self) -> bool {
        if !self.at("WATERMARK") {
            return false;
        }
        let mut at = 1;
        while !(self.ahead(at).is("DELAY") && self.ahead(at + 1).is("OF")) {
            let token = self.ahead(at);
            if token.kind == TokenKind::End || token.is_any(&[")", ",", ";", "JOIN", "SELECT"]) {
                return false;
            }
            at = if token.is("(") { self.past_group(at) } else { at + 1 };
        }
        true
    }

    /// `input` with the `WATERMARK` clause that comes next, if one does.
    pub(super) fn watermarked(&mut self, input: Query) -> Result<Query> {
        if !self.at_watermark() {
            return Ok(input);
        }
        let start = self.advance().span().start;
        let (first, mut time) = (self.start(), self.expression()?);
        if !self.at("DELAY OF") {
            self.eat("AS");
            let names = self.one_or_list(Self::alias)?;
            time = self.node(ExpressionKind::Alias(names), [time], first)?;
        }
        let refusal = match &time.kind {
            ExpressionKind::Column(_) => None,
            ExpressionKind::Alias(names) if names.len() == 1 => None,
            ExpressionKind::Alias(_) => Some("CANNOT_USE_MULTI_ALIASES_IN_WATERMARK_CLAUSE"),
            _ => Some("REQUIRES_EXPLICIT_NAME_IN_WATERMARK_CLAUSE"),
        };
        if let Some(class) = refusal {
            let message = "WATERMARK takes a column, or a value with one alias.";
            return Err(Error::new(class, message).at(time.span));
        }
        self.expect("DELAY OF")?;
        if !self.at_interval() {
            return Err(self.expected("an interval"));
        }
        self.interval()?;
        Ok(self.relation_node(Relation::Watermark { time, input }, start))
    }

    pub(super) fn at_changes(&self) -> bool {
        let kinds = ["VERSION", "SYSTEM_VERSION", "TIMESTAMP", "SYSTEM_TIME"];
        self.at("CHANGES FROM") && self.ahead(2).is_any(&kinds)
    }

    pub(super) fn changes(&mut self, name: Name) -> Result<Relation> {
        self.expect("CHANGES FROM")?;
        let by_version = self.peek().is_any(&["VERSION", "SYSTEM_VERSION"]);
        let mut bounds = vec![self.changes_bound(by_version)?];
        bounds.extend(self.after("TO", |parser| parser.changes_bound(by_version))?);
        if self.at("WITH (") {
            return Err(self.unsupported("Giving options to CHANGES"));
        }
        Ok(Relation::ChangeFeed { name, bounds })
    }

    fn changes_bound(&mut self, by_version: bool) -> Result<ChangesBound> {
        let at = if by_version && self.eat_any(&["VERSION", "SYSTEM_VERSION"]) {
            TimeTravel::Version(self.version()?)
        } else if !by_version && self.eat_any(&["TIMESTAMP", "SYSTEM_TIME"]) {
            TimeTravel::Timestamp(self.value()?)
        } else {
            return Err(self.expected(if by_version { "`VERSION`" } else { "`TIMESTAMP`" }));
        };
        let is_exclusive = self.choose(&[("EXCLUSIVE", true), ("INCLUSIVE", false)]) == Some(true);
        Ok(ChangesBound { at, is_exclusive })
    }
}
