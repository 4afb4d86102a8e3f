//! `INSERT`, `LOAD DATA`, and Hive's `FROM` before several clauses.

use std::sync::Arc;

use firesteel_syntax::{Cursor, Token, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::{
    CommonTable, Expression, Insert, InsertColumns, Load, Query, Relation, ReplaceMatching,
    ReplaceRule, SetOperator, Statement,
};

/// Whether the tables of a `WITH` are recursive, and the tables.
type With = Option<(bool, Vec<CommonTable>)>;

impl Parser<'_> {
    /// `source` is what a `FROM` before the `INSERT` gave.
    pub(super) fn insert(
        &mut self,
        with: With,
        source: Option<&Query>,
        start: u32,
    ) -> Result<Statement> {
        self.advance();
        let evolves_schema = self.eat("WITH SCHEMA EVOLUTION");
        let overwrite = self.choose(&[("INTO", false), ("OVERWRITE", true)]);
        let overwrite = overwrite.ok_or_else(|| self.expected("INTO or OVERWRITE"))?;
        let at_directory = self.at("DIRECTORY")
            && (self.ahead(1).kind == TokenKind::String || self.ahead(1).is("USING"));
        if overwrite && (at_directory || self.at("LOCAL DIRECTORY")) {
            return self.insert_directory(with, source, start);
        }
        self.eat("TABLE");
        let table = self.name()?;
        let table_alias = self.alias_before_replace()?;
        let options = if self.at("WITH (") && self.eat("WITH") { self.options()? } else { vec![] };
        let partition = self.after("PARTITION", Self::partition_list)?;
        let if_not_exists = overwrite && partition.is_some() && self.eat("IF NOT EXISTS");
        let (partition, dynamic_partition) = partition.unwrap_or_default();
        let columns = if self.eat("BY NAME") {
            InsertColumns::ByName
        } else if self.at("(") && !self.at_subquery() {
            InsertColumns::Listed(self.list(|parser| Ok(parser.identifier()?.to_string()))?)
        } else {
            InsertColumns::InOrder
        };
        let can_replace = !overwrite && partition.is_empty();
        let rule = if can_replace { self.match_rule(&columns)? } else { None };
        if table_alias.is_some() && rule.is_none() {
            let class = "INSERT_REPLACE_WHERE_TABLE_ALIAS_NOT_ALLOWED";
            let misplaced = Error::new(class, "REPLACE WHERE takes no alias for its table.");
            return Err(match can_replace && self.at("REPLACE WHERE") {
                true => misplaced.at(self.peek().span()),
                false => self.expected("REPLACE USING or REPLACE ON"),
            });
        }
        let replaces_some = can_replace && rule.is_none() && self.eat("REPLACE WHERE");
        let replace_where = replaces_some.then(|| self.expression()).transpose()?;
        let body = self.inserted_rows(source)?;
        let source_alias = if rule.is_some() { self.alias_of_source()? } else { None };
        let replaces_some = replaces_some || rule.is_some();
        let insert = Box::new(Insert {
            replace_matching: rule.map(|rule| ReplaceMatching { table_alias, source_alias, rule }),
            partition,
            dynamic_partition,
            if_not_exists,
            options,
            replace_where,
            evolves_schema,
            ..Insert::plain(table, overwrite || replaces_some, columns)
        });
        Ok(Statement::Insert(insert, self.with(with, body, start)))
    }

    fn alias_before_replace(&mut self) -> Result<Option<Arc<str>>> {
        let is_bare = self.peek().is_identifier()
            && self.ahead(1).is_any(&["REPLACE", "BY", "WITH"])
            && !self.peek().is_any(&["SELECT", "FROM", "TABLE", "VALUES", "WITH"]);
        (self.eat("AS") || is_bare).then(|| self.alias()).transpose()
    }

    /// After rows in parentheses.
    fn alias_of_source(&mut self) -> Result<Option<Arc<str>>> {
        let is_bare = self.peek().is_identifier() && !self.at("INSERT");
        (self.eat("AS") || is_bare).then(|| self.alias()).transpose()
    }

    fn match_rule(&mut self, columns: &InsertColumns) -> Result<Option<ReplaceRule>> {
        let has_list = matches!(columns, InsertColumns::Listed(_));
        if !has_list && self.eat("REPLACE USING") {
            let names = self.list(|parser| Ok(parser.identifier()?.to_string()))?;
            return Ok(Some(ReplaceRule::Using(names)));
        }
        if has_list && self.at("REPLACE ON") {
            let message = "REPLACE ON takes no list of columns. BY NAME matches them by name.";
            let error = Error::new("INSERT_REPLACE_ON_COLUMN_LIST_NOT_ALLOWED", message);
            return Err(error.at(self.peek().span()));
        }
        self.eat("REPLACE ON")
            .then(|| self.condition_before_rows().map(ReplaceRule::On))
            .transpose()
    }

    /// In `ON t.a = s.a (SELECT ...) AS s`, the parenthesis would pass for the arguments of `s.a`.
    fn condition_before_rows(&mut self) -> Result<Expression> {
        let is_end =
            |distance| self.ahead(distance).kind == TokenKind::End || self.ahead(distance).is(";");
        let mut distance = 0;
        while !is_end(distance) && !self.ahead(distance).is("SELECT") {
            let next =
                if self.ahead(distance).is("(") { self.past_group(distance) } else { distance + 1 };
            let alias = next + usize::from(self.ahead(next).is("AS"));
            let is_last = is_end(next) || self.ahead(alias).is_identifier() && is_end(alias + 1);
            if is_last && self.ahead(distance).is("(") && self.is_query_at(distance) {
                let at = self.position + distance;
                let end = Token::end_of(&self.tokens[..at]);
                let parenthesis = std::mem::replace(&mut self.tokens[at], end);
                let condition = self.expression();
                self.tokens[at] = parenthesis;
                return condition;
            }
            distance = next;
        }
        self.expression()
    }

    fn insert_directory(
        &mut self,
        with: With,
        source: Option<&Query>,
        start: u32,
    ) -> Result<Statement> {
        self.eat_any(&["LOCAL DIRECTORY", "DIRECTORY"]);
        let path = (self.peek().kind == TokenKind::String).then(|| self.string()).transpose()?;
        let format = self.after("USING", Self::name)?.map(|name| name.to_string());
        let mut hive_format = None;
        while format.is_none() && self.hive_clause(&mut hive_format)? {}
        let hive_format = hive_format.unwrap_or_default();
        let options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
        let body = self.inserted_rows(source)?;
        let query = self.with(with, body, start);
        Ok(Statement::InsertDirectory { path, format, hive_format, options, query })
    }

    fn inserted_rows(&mut self, source: Option<&Query>) -> Result<Query> {
        let Some(source) = source else { return self.query() };
        if !self.at_select() {
            return Err(self.expected("`SELECT`"));
        }
        let (start, select) = (self.start(), self.select(Some(source.clone()))?);
        self.organized(select, start)
    }

    /// Whether an `INSERT` clause starts `distance` ahead.
    pub(super) fn is_insert_at(&self, distance: usize) -> bool {
        self.ahead(distance).is("INSERT") && self.ahead(distance + 1).is_any(&["INTO", "OVERWRITE"])
    }

    pub(super) fn at_multi_insert(&self) -> bool {
        let rest = 1..self.tokens.len() - self.position;
        let mut in_statement = rest.take_while(|distance| !self.ahead(*distance).is(";"));
        self.at("FROM") && in_statement.any(|distance| self.is_insert_at(distance))
    }

    /// Hive's `FROM source INSERT ... SELECT ... INSERT ... SELECT ...`.
    pub(super) fn multi_insert(&mut self, with: With, start: u32) -> Result<Statement> {
        self.expect("FROM")?;
        let (source, mut inserts) = (self.joined_relations()?, Vec::new());
        while self.at("INSERT") {
            inserts.push(self.insert(with.clone(), Some(&source), start)?);
        }
        match inserts.len() {
            0 => Err(self.expected("`INSERT`")),
            1 => Ok(inserts.remove(0)),
            _ => Ok(Statement::MultiInsert(inserts)),
        }
    }

    /// What follows `FROM source`. As in Hive, several `SELECT`s give the rows of all.
    pub(super) fn selects_from(&mut self, source: &Query) -> Result<Query> {
        let start = self.start();
        let mut inputs = vec![self.select(Some(source.clone()))?];
        while self.at_select() {
            inputs.push(self.inserted_rows(Some(source))?);
        }
        if inputs.len() == 1 {
            return Ok(inputs.remove(0));
        }
        let union = Relation::SetOperation { operator: SetOperator::Union, all: true, inputs };
        Ok(self.relation_node(union, start))
    }

    pub(super) fn load(&mut self) -> Result<Statement> {
        self.expect("DATA")?;
        let is_local = self.eat("LOCAL");
        self.expect("INPATH")?;
        let (path, overwrite) = (self.string()?, self.eat("OVERWRITE"));
        self.expect("INTO TABLE")?;
        let (table, partition) = (self.name()?, self.optional_partition()?);
        Ok(Statement::Load(Load { path, is_local, overwrite, table, partition }))
    }
}
