//! The settings that change how SQL text is read.

use std::sync::Arc;

use firesteel_syntax::{Cursor, Token, TokenKind, ddl};
use firesteel_types::settings::{
    ANSI, AS_OF_JOINS, BANG_IS_NOT, DOUBLE_QUOTED_IDENTIFIERS, EXPONENTS_ARE_DECIMAL,
    LONE_HAVING_IS_WHERE, REGEX_COLUMN_NAMES, SET_OPERATORS_BIND_ALIKE, STRINGS_ARE_RAW,
    TIME_TRAVEL_SUFFIX,
};
use firesteel_types::{DataType, NameCase, Settings, with_stack};

use super::Parser;
use crate::Name;
use crate::unresolved::{Expression, ExpressionKind, Star};

/// The default is that of default settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grammar {
    double_quotes_are_names: bool,
    has_regex_columns: bool,
    pub(super) bang_is_not: bool,
    pub(super) strings_are_raw: bool,
    pub(super) exponents_are_decimal: bool,
    pub(super) set_operators_bind_alike: bool,
    pub(super) lone_having_is_where: bool,
    pub(super) timestamps_lack_zone: bool,
    pub(super) has_as_of_joins: bool,
    pub(super) lacks_time_travel_suffix: bool,
    pub name_case: NameCase,
}

impl Grammar {
    pub fn of(settings: &Settings) -> Self {
        Self {
            double_quotes_are_names: settings.get(ANSI) && settings.get(DOUBLE_QUOTED_IDENTIFIERS),
            has_regex_columns: settings.get(REGEX_COLUMN_NAMES),
            bang_is_not: settings.get(BANG_IS_NOT),
            strings_are_raw: settings.get(STRINGS_ARE_RAW),
            exponents_are_decimal: settings.get(EXPONENTS_ARE_DECIMAL),
            set_operators_bind_alike: settings.get(SET_OPERATORS_BIND_ALIKE),
            lone_having_is_where: settings.get(LONE_HAVING_IS_WHERE),
            timestamps_lack_zone: settings.timestamp_type() == DataType::TimestampNtz,
            has_as_of_joins: settings.get(AS_OF_JOINS),
            lacks_time_travel_suffix: !settings.get(TIME_TRAVEL_SUFFIX),
            name_case: settings.name_case(),
        }
    }

    pub(super) fn kind_of(self, token: Token<'_>) -> TokenKind {
        let is_name = self.double_quotes_are_names && token.text.starts_with('"');
        if is_name && token.kind == TokenKind::String { TokenKind::Quoted } else { token.kind }
    }
}

impl Parser<'_> {
    /// The text of an expression that is stored without settings, with its names and strings quoted
    /// as the default grammar reads them.
    pub(super) fn portable_text_since(&self, start: u32) -> String {
        let (mut text, mut copied) = (String::new(), start as usize);
        let first = self.tokens.partition_point(|token| token.start < copied);
        for token in &self.tokens[first..self.position] {
            let inside = || &token.text[1..token.text.len() - 1];
            let requoted = match (token.kind, token.text.as_bytes()[0]) {
                (TokenKind::Quoted, b'"') => {
                    format!("`{}`", inside().replace("\"\"", "\"").replace('`', "``"))
                }
                (TokenKind::String, b'"' | b'\'') if self.grammar.strings_are_raw => {
                    ddl::string(inside())
                }
                _ => continue,
            };
            text += &self.sql[copied..token.start];
            text += &requoted;
            copied = token.end();
        }
        text + &self.sql[copied..self.since(start).end as usize]
    }

    /// An `item` of a select list, with a star for each name that is a regular expression.
    pub(super) fn with_regex_columns(&self, item: Expression) -> Expression {
        if !self.grammar.has_regex_columns {
            return item;
        }
        let is_quoted = |name: &Name| self.sql[..name.span.end as usize].ends_with('`');
        let is_special = |character: char| !character.is_alphanumeric() && character != '_';
        match &item.kind {
            ExpressionKind::Column(name) if name.last().contains(is_special) && is_quoted(name) => {
                let table = &name.parts[..name.parts.len() - 1];
                let qualifier = Name { parts: table.to_vec(), span: name.span };
                let star = Star {
                    qualifier: (!table.is_empty()).then_some(qualifier),
                    except: Vec::new(),
                    pattern: Some(Arc::clone(name.last())),
                };
                Expression::new(ExpressionKind::Star(Arc::new(star)), [], item.span)
            }
            kind => {
                let inner = |arg: &Expression| with_stack(|| self.with_regex_columns(arg.clone()));
                let args = Vec::from_iter(item.args.iter().map(inner));
                Expression::new(kind.clone(), args, item.span)
            }
        }
    }
}
