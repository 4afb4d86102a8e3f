//! `SHOW`.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::{Name, ObjectKind, Statement};

impl Parser<'_> {
    pub(super) fn show(&mut self) -> Result<Statement> {
        if self.eat_any(&["COLUMNS IN", "COLUMNS FROM"]) {
            return self.show_columns();
        }
        if self.eat("COLLATIONS") {
            return Ok(Statement::ShowCollations { pattern: self.pattern()? });
        }
        if self.eat("CATALOGS") {
            return Ok(Statement::ShowCatalogs { pattern: self.pattern()? });
        }
        if self.eat_any(&["CURRENT NAMESPACE", "CURRENT SCHEMA", "CURRENT DATABASE"]) {
            return Ok(Statement::ShowCurrentNamespace);
        }
        if self.eat("PARTITIONS") {
            let (name, partition) = (self.name()?, self.optional_partition()?);
            return Ok(Statement::ShowPartitions { name, partition, as_json: self.eat("AS JSON") });
        }
        if self.eat("TABLE EXTENDED") {
            let database = self.database()?;
            self.expect("LIKE")?;
            let (pattern, partition) = (Some(self.string()?), self.optional_partition()?);
            if partition.is_empty() && self.eat("AS JSON") {
                return Ok(Statement::ShowTablesAsJson { database, pattern, extended: true });
            }
            return Ok(Statement::ShowTableExtended { database, pattern, partition });
        }
        if self.eat("CREATE TABLE") {
            let name = self.name()?;
            return Ok(Statement::ShowCreateTable { name, as_serde: self.eat("AS SERDE") });
        }
        if self.eat("TBLPROPERTIES") {
            let name = self.name()?;
            let key = self.at("(").then(|| self.parenthesized(Self::string_or_name)).transpose()?;
            return Ok(Statement::ShowProperties { name, key });
        }
        if self.at("FUNCTIONS") || self.ahead(1).is("FUNCTIONS") && !self.at("TABLES") {
            return self.show_functions();
        }
        let kinds = [
            ("TABLES", ObjectKind::Table),
            ("VIEWS", ObjectKind::View),
            ("DATABASES", ObjectKind::Database),
            ("SCHEMAS", ObjectKind::Database),
            ("NAMESPACES", ObjectKind::Database),
        ];
        let Some(kind) = self.choose(&kinds) else {
            return Err(self.expected("TABLES, VIEWS, COLUMNS or FUNCTIONS"));
        };
        let (database, pattern) = (self.database()?, self.pattern()?);
        if kind == ObjectKind::Table && self.eat("AS JSON") {
            return Ok(Statement::ShowTablesAsJson { database, pattern, extended: false });
        }
        Ok(Statement::Show { kind, database, pattern })
    }

    fn show_columns(&mut self) -> Result<Statement> {
        let mut table = self.name()?;
        let Some(database) = self.database()? else { return Ok(Statement::ShowColumns(table)) };
        if table.qualifier().last().is_some_and(|own| !own.eq_ignore_ascii_case(database.last())) {
            let message = format!("The table `{table}` is not in the database `{database}`.");
            return Err(Error::new("SHOW_COLUMNS_WITH_CONFLICT_NAMESPACE", message).at(table.span));
        }
        table.parts = [database.parts, vec![table.last().clone()]].concat();
        Ok(Statement::ShowColumns(table))
    }

    fn show_functions(&mut self) -> Result<Statement> {
        let (built_in, user_defined) = (!self.at("USER"), !self.at("SYSTEM"));
        if !self.eat_any(&["ALL", "USER", "SYSTEM"]) && !self.at("FUNCTIONS") {
            let message = "SHOW takes ALL, USER or SYSTEM before FUNCTIONS.";
            let class = "INVALID_SQL_SYNTAX.SHOW_FUNCTIONS_INVALID_SCOPE";
            return Err(Error::new(class, message).at(self.peek().span()));
        }
        self.advance();
        let mut database = self.database()?;
        let pattern = if !self.eat("LIKE") && self.at_end() {
            None
        } else if self.peek().kind == TokenKind::String {
            Some(self.string()?)
        } else {
            // In the older form the name of a function is the pattern, and may have a database.
            let name = self.name()?;
            if database.is_some() {
                let message = "After a database, the pattern must be in quotes.";
                let class = "INVALID_SQL_SYNTAX.SHOW_FUNCTIONS_INVALID_PATTERN";
                return Err(Error::new(class, message).at(name.span));
            }
            let parts = name.qualifier().to_vec();
            database = (!parts.is_empty()).then_some(Name { parts, span: name.span });
            Some(name.last().to_string())
        };
        Ok(Statement::ShowFunctions { built_in, user_defined, database, pattern })
    }

    pub(super) fn database(&mut self) -> Result<Option<Name>> {
        self.eat_any(&["IN", "FROM"]).then(|| self.name()).transpose()
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        if !self.eat("LIKE") && (self.at_end() || self.at("AS JSON")) {
            return Ok(None);
        }
        self.string_or_name().map(Some)
    }
}
