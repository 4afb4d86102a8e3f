//! Statements other than queries and definitions.

use firesteel_syntax::{Cursor, TokenKind};
use firesteel_types::{Error, Result};

use super::Parser;
use crate::unresolved::{ExplainMode, Measured, RowChanges, Statement};

/// The first words of Spark's statements that are not implemented.
const UNSUPPORTED: [&str; 4] = ["CONVERT", "FSCK", "GENERATE", "REORG"];

/// Hive's statements that Spark knows and does not allow.
const ONLY_IN_HIVE: [&str; 26] = [
    "COMMIT",
    "CREATE ROLE",
    "CREATE TEMPORARY MACRO",
    "DFS",
    "DROP ROLE",
    "DROP TEMPORARY MACRO",
    "EXPORT TABLE",
    "GRANT",
    "IMPORT TABLE",
    "LOCK DATABASE",
    "LOCK TABLE",
    "REVOKE",
    "ROLLBACK",
    "SET ROLE",
    "SHOW COMPACTIONS",
    "SHOW CURRENT ROLES",
    "SHOW GRANT",
    "SHOW INDEXES",
    "SHOW LOCKS",
    "SHOW PRINCIPALS",
    "SHOW ROLE GRANT",
    "SHOW ROLES",
    "SHOW TRANSACTIONS",
    "START TRANSACTION",
    "UNLOCK DATABASE",
    "UNLOCK TABLE",
];

const IN_A_PIPELINE: &str = "UNSUPPORTED_FEATURE.CREATE_PIPELINE_DATASET_QUERY_EXECUTION";

/// Statements that Spark runs only in a declarative pipeline, or with another catalog than its own.
const NEEDING_MORE: [(&str, &str, &str); 5] = [
    (
        "CREATE MATERIALIZED VIEW",
        IN_A_PIPELINE,
        "Only a pipeline has materialized views. Use CREATE TABLE.",
    ),
    (
        "CREATE STREAMING TABLE",
        IN_A_PIPELINE,
        "Only a pipeline has streaming tables. Use CREATE TABLE.",
    ),
    ("CREATE INDEX", "_LEGACY_ERROR_TEMP_1332", "No table has indexes."),
    ("DROP INDEX", "_LEGACY_ERROR_TEMP_1332", "No table has indexes."),
    ("SHOW PROCEDURES", "MISSING_CATALOG_ABILITY.PROCEDURES", "No catalog lists its procedures."),
];

const STORAGE_LEVELS: &str = "NONE DISK_ONLY DISK_ONLY_2 DISK_ONLY_3 MEMORY_ONLY MEMORY_ONLY_2 \
    MEMORY_ONLY_SER MEMORY_ONLY_SER_2 MEMORY_AND_DISK MEMORY_AND_DISK_2 MEMORY_AND_DISK_SER \
    MEMORY_AND_DISK_SER_2 OFF_HEAP";

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> Result<Statement> {
        let start = self.start();
        self.refuse(&UNSUPPORTED)?;
        if !self.at("SET ROLE =") {
            self.forbid(&ONLY_IN_HIVE)?;
        }
        if let Some((_, class, reason)) = NEEDING_MORE.iter().find(|(start, ..)| self.at(start)) {
            return Err(Error::new(class, *reason).at(self.peek().span()));
        }
        if self.at("INSERT") {
            return self.insert(None, None, start);
        }
        if let Some(changes) = self.row_changes()? {
            return Ok(Statement::ChangeRows(Box::new(changes)));
        }
        if self.at("(") || self.is_query_at(0) || self.at("SELECT") {
            let with = self.after("WITH", Self::common_tables)?;
            if self.at("INSERT") {
                return self.insert(with, None, start);
            }
            if self.at_multi_insert() {
                return self.multi_insert(with, start);
            }
            if let Some(changes) = self.row_changes()? {
                return Ok(Statement::ChangeRows(Box::new(RowChanges { with, ..changes })));
            }
            let body = self.query_body()?;
            return Ok(Statement::Query(self.with(with, body, start)));
        }
        let rule: fn(&mut Self) -> Result<Statement> = match &*self.peek().text.to_ascii_uppercase()
        {
            "ADD" => Self::add_resources,
            "ALTER" => Self::alter,
            "ANALYZE" => Self::analyze_table,
            "CACHE" => Self::cache,
            "CALL" => Self::call_procedure,
            "CLEAR" => |parser| parser.expect("CACHE").map(|()| Statement::ClearCache),
            "COMMENT" => Self::comment_on,
            "CREATE" => Self::create,
            "DECLARE" => Self::declare,
            "DESC" | "DESCRIBE" => Self::describe,
            "DROP" => Self::drop_object,
            "EXECUTE" => Self::execute_immediate,
            "EXPLAIN" => Self::explain,
            "LIST" => Self::list_resources,
            "LOAD" => Self::load,
            "MSCK" => |parser| parser.expect("REPAIR").and_then(|()| parser.repair()),
            "OPTIMIZE" => Self::optimize,
            "REFRESH" => Self::refresh,
            "REPAIR" => Self::repair,
            "REPLACE" => Self::replace_table,
            "RESTORE" => Self::restore,
            "RESET" => Self::reset,
            "SET" => Self::set,
            "SHOW" => Self::show,
            "TRUNCATE" => Self::truncate,
            "UNCACHE" => Self::uncache,
            "USE" => Self::use_database,
            "VACUUM" => Self::vacuum,
            _ => return Err(self.expected("a statement")),
        };
        self.advance();
        rule(self)
    }

    /// Refuses a statement for its next word, which Spark knows if it is among `known`.
    pub(super) fn other_form(&self, statement: &str, known: &[&str], expected: &str) -> Error {
        match known.iter().find(|word| self.at(word)) {
            Some(word) => self.unsupported(format!("{statement} {word}")),
            None => self.expected(expected),
        }
    }

    /// Refuses each of `phrases`, as Spark does.
    pub(super) fn forbid(&self, phrases: &[&str]) -> Result<()> {
        let Some(phrase) = phrases.iter().find(|phrase| self.at(phrase)) else { return Ok(()) };
        let message = format!("{phrase} is Hive's, and Spark SQL does not allow it.");
        Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message).at(self.peek().span()))
    }

    fn explain(&mut self) -> Result<Statement> {
        self.refuse(&["LOGICAL", "EXPLAIN"])?;
        let mode = self.choose(&[
            ("ANALYZE", ExplainMode::Analyze),
            ("EXTENDED", ExplainMode::Extended),
            ("COST", ExplainMode::Cost),
            ("CODEGEN", ExplainMode::Codegen),
            ("FORMATTED", ExplainMode::Formatted),
        ]);
        self.refuse(&["EXPLAIN"])?;
        let statement = Box::new(self.statement()?);
        Ok(Statement::Explain { mode: mode.unwrap_or(ExplainMode::Simple), statement })
    }

    fn cache(&mut self) -> Result<Statement> {
        let lazy = self.eat("LAZY");
        self.expect("TABLE")?;
        let name = self.name()?;
        // The one option is a storage level, which cannot change an answer.
        for (key, level) in self.after("OPTIONS", Self::options)?.unwrap_or_default() {
            let is_known =
                STORAGE_LEVELS.split_whitespace().any(|it| it.eq_ignore_ascii_case(&level));
            if key.eq_ignore_ascii_case("storageLevel") && !is_known {
                let message = format!("There is no storage level '{level}'.");
                return Err(Error::new("INVALID_OPTIONS", message).at(name.span));
            }
        }
        let query = (self.eat("AS") || !self.at_end()).then(|| self.query()).transpose()?;
        if query.is_some() && !name.qualifier().is_empty() {
            let message =
                "With a query, CACHE TABLE makes a temporary view, which is in no database.";
            return Err(Error::new("_LEGACY_ERROR_TEMP_0037", message).at(name.span));
        }
        Ok(Statement::Cache { name, lazy, query })
    }

    fn uncache(&mut self) -> Result<Statement> {
        self.expect("TABLE")?;
        let if_exists = self.eat("IF EXISTS");
        Ok(Statement::Uncache { name: self.name()?, if_exists })
    }

    fn refresh(&mut self) -> Result<Statement> {
        if self.eat("TABLE") {
            return self.name().map(Statement::Refresh);
        }
        if self.eat("FUNCTION") {
            return self.name().map(Statement::RefreshFunction);
        }
        if self.at_end() {
            return Err(self.expected("TABLE, FUNCTION or a path"));
        }
        self.rest();
        Ok(Statement::RefreshPath)
    }

    fn truncate(&mut self) -> Result<Statement> {
        self.expect("TABLE")?;
        Ok(Statement::Truncate { name: self.name()?, partition: self.optional_partition()? })
    }

    fn analyze_table(&mut self) -> Result<Statement> {
        if self.eat("TABLES") {
            let database = self.database()?;
            self.expect("COMPUTE STATISTICS")?;
            let measured = if self.eat("NOSCAN") { Measured::Bytes } else { Measured::Rows };
            return self.end_of_analyze(Statement::AnalyzeTables { database, measured });
        }
        self.expect("TABLE")?;
        let (name, partition) = (self.name()?, self.after("PARTITION", Self::partition_list)?);
        self.expect("COMPUTE STATISTICS")?;
        let measured = if self.eat("FOR COLUMNS") {
            Measured::Columns(self.separated(|parser| Ok(parser.identifier()?.to_string()))?)
        } else {
            let choices = [("NOSCAN", Measured::Bytes), ("FOR ALL COLUMNS", Measured::AllColumns)];
            self.choose(&choices).unwrap_or(Measured::Rows)
        };
        self.end_of_analyze(Statement::AnalyzeTable { name, partition, measured })
    }

    fn end_of_analyze(&self, statement: Statement) -> Result<Statement> {
        if !self.peek().is_identifier() {
            return Ok(statement);
        }
        let class = "INVALID_SQL_SYNTAX.ANALYZE_TABLE_UNEXPECTED_NOSCAN";
        let message = format!("Expected NOSCAN or nothing, but found `{}`.", self.peek().text);
        Err(Error::new(class, message).at(self.peek().span()))
    }

    fn use_database(&mut self) -> Result<Statement> {
        if self.ahead(1).is_identifier() {
            if self.eat("CATALOG") {
                return self.string_or_name().map(Statement::UseCatalog);
            }
            self.eat_any(&["DATABASE", "SCHEMA", "NAMESPACE"]);
        }
        self.name().map(Statement::Use)
    }

    /// The text up to the end of the statement, as it was written.
    pub(super) fn rest(&mut self) -> Option<&str> {
        let start = self.peek().start;
        self.position = self.tokens.len() - 1;
        Some(&self.sql[start..self.peek().start]).filter(|text| !text.is_empty())
    }

    pub(super) fn string_or_name(&mut self) -> Result<String> {
        match self.peek().kind {
            TokenKind::String => self.string(),
            _ => Ok(self.name()?.to_string()),
        }
    }
}
