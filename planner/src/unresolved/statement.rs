//! The statements that a session runs.

use std::sync::Arc;

use firesteel_types::{DataType, Field};

use super::{Expression, Name, Query};

/// The qualifier of a `GLOBAL TEMPORARY VIEW`.
pub const GLOBAL_TEMP: &str = "global_temp";

/// Keys and values as they were written, in order.
pub type Options = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Query),
    Explain {
        mode: ExplainMode,
        statement: Box<Statement>,
    },
    /// `CREATE TEMPORARY VIEW name AS query`. A list of column names is part of `query`.
    CreateView {
        name: Name,
        replace: bool,
        query: Query,
    },
    /// The same without `TEMPORARY`, which puts the view in a database.
    CreatePermanentView {
        name: Name,
        replace: bool,
        if_not_exists: bool,
        query: Query,
    },
    /// `CREATE TEMPORARY VIEW name (schema) USING format OPTIONS (...)`.
    CreateViewUsing {
        name: Name,
        replace: bool,
        schema: Option<Vec<Field>>,
        format: String,
        options: Options,
    },
    CreateTable {
        name: Name,
        replace: bool,
        if_not_exists: bool,
        definition: TableDefinition,
    },
    CreateDatabase {
        name: Name,
        if_not_exists: bool,
    },
    /// No `columns` means all of them, in order.
    Insert {
        table: Name,
        overwrite: bool,
        columns: Vec<String>,
        query: Query,
    },
    /// `INSERT OVERWRITE DIRECTORY`, whose path may be among the options instead.
    InsertDirectory {
        path: Option<String>,
        format: String,
        options: Options,
        query: Query,
    },
    Drop {
        kind: ObjectKind,
        name: Name,
        if_exists: bool,
        cascade: bool,
    },
    Cache {
        name: Name,
        lazy: bool,
        query: Option<Query>,
    },
    Uncache {
        name: Name,
        if_exists: bool,
    },
    ClearCache,
    Refresh(Name),
    Truncate(Name),
    AnalyzeTable {
        name: Name,
        columns: Vec<String>,
    },
    /// Has a type, a default or both.
    DeclareVariables {
        names: Vec<Name>,
        replace: bool,
        data_type: Option<DataType>,
        default: Option<Expression>,
    },
    SetVariables {
        names: Vec<Name>,
        values: Assigned,
    },
    DropVariable {
        name: Name,
        if_exists: bool,
    },
    CreateFunction {
        function: SqlFunction,
        replace: bool,
    },
    DropFunction {
        name: Name,
        if_exists: bool,
    },
    /// `SET` lists the settings, and `SET key` shows one.
    ShowSettings {
        key: Option<String>,
    },
    Set {
        key: String,
        value: String,
    },
    /// `None` is `LOCAL`.
    SetTimeZone(Option<String>),
    /// One setting, or all.
    Reset {
        key: Option<String>,
    },
    /// In `pattern`, `*` is any text and `|` separates alternatives.
    Show {
        kind: ObjectKind,
        database: Option<Name>,
        pattern: Option<String>,
    },
    ShowColumns(Name),
    ShowFunctions {
        built_in: bool,
        temporary: bool,
        pattern: Option<String>,
    },
    DescribeTable(Name),
    DescribeQuery(Query),
    DescribeFunction {
        name: Name,
        extended: bool,
    },
    Use(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainMode {
    Simple,
    Extended,
    Cost,
    Codegen,
    Formatted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    View,
    Database,
}

#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    pub schema: Option<Vec<Field>>,
    /// Each with the name of its column.
    pub constraints: Vec<(String, Constraint)>,
    /// Likewise.
    pub comments: Vec<(String, String)>,
    pub format: Option<String>,
    pub options: Options,
    pub location: Option<String>,
    pub partitioned_by: Vec<String>,
    pub query: Option<Query>,
}

/// What a column's definition says beyond its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    NotNull,
    /// At most this many characters, and padded to them with spaces.
    Char(u32),
    /// At most this many characters.
    Varchar(u32),
}

/// What `SET VARIABLE` assigns.
#[derive(Clone, Debug)]
pub enum Assigned {
    /// `None` is `DEFAULT`.
    Each(Vec<Option<Expression>>),
    Row(Query),
}

/// A function that is defined by an expression or a query over its parameters.
#[derive(Clone, Debug)]
pub struct SqlFunction {
    pub name: Name,
    pub parameters: Vec<FunctionParameter>,
    pub returns: Option<DataType>,
    /// The columns of `RETURNS TABLE`, which may leave them to its query. Then `body` is a subquery.
    pub table: Option<Vec<Field>>,
    pub body: Expression,
}

#[derive(Clone, Debug)]
pub struct FunctionParameter {
    pub name: Arc<str>,
    pub data_type: DataType,
    pub default: Option<Expression>,
}
