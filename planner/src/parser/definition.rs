//! `CREATE` and `DROP`.

use firesteel_types::{Error, Field, Result};

use super::Parser;
use super::lexer::TokenKind;
use crate::unresolved::{
    Constraint, GLOBAL_TEMP, Name, ObjectKind, Options, Query, Relation, Statement, TableDefinition,
};

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        let replace = self.eat("OR REPLACE");
        if self.eat_any(&["TEMPORARY VIEW", "TEMP VIEW"]) {
            return self.create_view(replace, false);
        }
        if self.eat_any(&["GLOBAL TEMPORARY VIEW", "GLOBAL TEMP VIEW"]) {
            return self.create_view(replace, true);
        }
        if self.eat_any(&["TEMPORARY FUNCTION", "TEMP FUNCTION"]) {
            return self.create_function(replace);
        }
        if self.eat_any(&["TABLE", "EXTERNAL TABLE"]) {
            let if_not_exists = self.eat("IF NOT EXISTS");
            let (name, definition) = (self.name()?, self.table_definition()?);
            return Ok(Statement::CreateTable { name, replace, if_not_exists, definition });
        }
        if !replace && self.eat_any(&["DATABASE", "SCHEMA", "NAMESPACE"]) {
            let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.name()?);
            self.after("COMMENT", Self::string)?;
            self.refuse(&["LOCATION", "WITH", "DEFAULT COLLATION"])?;
            return Ok(Statement::CreateDatabase { name, if_not_exists });
        }
        if self.eat("VIEW") {
            let (if_not_exists, name) = (!replace && self.eat("IF NOT EXISTS"), self.name()?);
            let query = self.view_query(&name)?;
            return Ok(Statement::CreatePermanentView { name, replace, if_not_exists, query });
        }
        let known = [
            "FUNCTION",
            "TEMPORARY TABLE",
            "TEMP TABLE",
            "INDEX",
            "MATERIALIZED VIEW",
            "STREAMING TABLE",
            "PROCEDURE",
        ];
        Err(self.other_form("CREATE", &known, "VIEW, TABLE or DATABASE"))
    }

    fn create_view(&mut self, replace: bool, is_global: bool) -> Result<Statement> {
        if self.at("IF NOT EXISTS") {
            return Err(self.expected("a name, as a temporary view takes no IF NOT EXISTS"));
        }
        let mut name = self.name()?;
        if !name.qualifier().is_empty() {
            let message = format!("A temporary view is in no database, and `{name}` is.");
            return Err(Error::new("TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", message).at(name.span));
        }
        if is_global {
            name.parts.insert(0, GLOBAL_TEMP.into());
        }
        let after_columns = if self.at("(") { self.past_group(0) } else { 0 };
        if self.ahead(after_columns).is("USING") {
            let schema = self.at("(").then(|| self.list(Self::field)).transpose()?;
            self.advance();
            let format = self.name()?.to_string();
            let options = self.after("OPTIONS", Self::options)?.unwrap_or_default();
            return Ok(Statement::CreateViewUsing { name, replace, schema, format, options });
        }
        Ok(Statement::CreateView { query: self.view_query(&name)?, name, replace })
    }

    fn view_query(&mut self, name: &Name) -> Result<Query> {
        let column = |parser: &mut Self| {
            let name = parser.identifier()?;
            parser.after("COMMENT", Self::string).map(|_| name)
        };
        let columns = self.at("(").then(|| self.list(column)).transpose()?;
        self.after("COMMENT", Self::string)?;
        self.refuse(&["TBLPROPERTIES", "WITH SCHEMA", "DEFAULT COLLATION"])?;
        self.expect("AS")?;
        let mut query = self.query()?;
        if let Some(columns) = columns {
            query = Query::new(Relation::Alias { name: None, columns, input: query }, name.span);
        }
        Ok(query)
    }

    fn table_definition(&mut self) -> Result<TableDefinition> {
        let mut table = TableDefinition::default();
        self.refuse(&["LIKE"])?;
        if self.at("(") && !self.at_subquery() {
            table.schema = Some(self.list(|parser| parser.table_column(&mut table))?);
        }
        loop {
            self.refuse(&["CLUSTERED BY", "CLUSTER BY", "SKEWED BY", "ROW FORMAT", "STORED BY"])?;
            self.refuse(&["TBLPROPERTIES", "DEFAULT COLLATION", "STORED AS INPUTFORMAT"])?;
            if self.eat_any(&["USING", "STORED AS"]) {
                table.format = Some(self.name()?.to_string());
            } else if self.eat("OPTIONS") {
                table.options = self.options()?;
            } else if self.eat("LOCATION") {
                table.location = Some(self.string()?);
            } else if self.eat("PARTITIONED BY") {
                table.partitioned_by = self.list(|parser| parser.partition_column(&mut table))?;
            } else if self.after("COMMENT", Self::string)?.is_none() {
                break;
            }
        }
        table.query = (self.eat("AS") || !self.at_end()).then(|| self.query()).transpose()?;
        Ok(table)
    }

    fn table_column(&mut self, table: &mut TableDefinition) -> Result<Field> {
        self.refuse(&["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "CHECK (", "UNIQUE ("])?;
        let name = self.identifier()?;
        let (keyword, length) = (self.peek(), self.ahead(2).text.parse());
        let data_type = self.data_type()?;
        let mut add = |constraint| table.constraints.push((name.to_string(), constraint));
        match length {
            Ok(length) if keyword.is("VARCHAR") => add(Constraint::Varchar(length)),
            Ok(length) if keyword.is_any(&["CHAR", "CHARACTER"]) => add(Constraint::Char(length)),
            _ => {}
        }
        loop {
            self.refuse(&["DEFAULT", "GENERATED", "CONSTRAINT", "PRIMARY KEY"])?;
            self.refuse(&["UNIQUE", "CHECK", "REFERENCES"])?;
            if self.eat("NOT NULL") {
                add(Constraint::NotNull);
            } else if let Some(comment) = self.after("COMMENT", Self::string)? {
                table.comments.push((name.to_string(), comment));
            } else {
                return Ok(Field::new(name, data_type));
            }
        }
    }

    /// A column of the table, or as in Hive one more column with its type.
    fn partition_column(&mut self, table: &mut TableDefinition) -> Result<String> {
        if self.ahead(1).is("(") {
            return Err(self.unsupported("Partitioning by a function"));
        }
        if self.ends_item(1) {
            return Ok(self.identifier()?.to_string());
        }
        let field = self.table_column(table)?;
        let name = field.name.to_string();
        table.schema.get_or_insert_default().push(field);
        Ok(name)
    }

    /// `(key = 'value', other.key 3)`.
    pub(super) fn options(&mut self) -> Result<Options> {
        let mut options = Options::new();
        self.list(|parser| {
            let span = parser.peek().span();
            let key = match parser.peek().kind {
                TokenKind::String => parser.one_string(),
                _ => parser.name()?.to_string(),
            };
            if options.iter().any(|(known, _)| *known == key) {
                let message = format!("The option `{key}` is given twice.");
                return Err(Error::new("DUPLICATE_KEY", message).at(span));
            }
            parser.eat("=");
            options.push((key, parser.option_value()?));
            Ok(())
        })?;
        Ok(options)
    }

    fn option_value(&mut self) -> Result<String> {
        let sign = if self.eat("-") { "-" } else { "" };
        if self.peek().kind == TokenKind::Number || self.peek().is_any(&["TRUE", "FALSE"]) {
            return Ok(format!("{sign}{}", self.advance().text.to_ascii_lowercase()));
        }
        if sign.is_empty() { self.string() } else { Err(self.expected("a number")) }
    }

    pub(super) fn drop_object(&mut self) -> Result<Statement> {
        if self.eat_any(&["TEMPORARY", "TEMP"]) {
            let is_variable = self.eat_any(&["VARIABLE", "VAR"]);
            if !is_variable && !self.eat("FUNCTION") {
                return Err(self.expected("VARIABLE or FUNCTION"));
            }
            let (if_exists, name) = (self.eat("IF EXISTS"), self.name()?);
            return Ok(match is_variable {
                true => Statement::DropVariable { name, if_exists },
                false => Statement::DropFunction { name, if_exists },
            });
        }
        let kinds = [
            ("TABLE", ObjectKind::Table),
            ("VIEW", ObjectKind::View),
            ("DATABASE", ObjectKind::Database),
            ("SCHEMA", ObjectKind::Database),
            ("NAMESPACE", ObjectKind::Database),
        ];
        let Some(kind) = self.choose(&kinds) else {
            let known = ["FUNCTION", "INDEX", "PROCEDURE"];
            return Err(self.other_form("DROP", &known, "TABLE, VIEW or DATABASE"));
        };
        let (if_exists, name) = (self.eat("IF EXISTS"), self.name()?);
        let cascade = kind == ObjectKind::Database && !self.eat("RESTRICT") && self.eat("CASCADE");
        // There is no trash, so every drop purges.
        if kind == ObjectKind::Table {
            self.eat("PURGE");
        }
        Ok(Statement::Drop { kind, name, if_exists, cascade })
    }
}
