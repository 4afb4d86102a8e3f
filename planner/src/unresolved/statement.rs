//! The statements that a session runs.

use std::sync::Arc;

use firesteel_types::{Collation, DataType, Field, FieldPath};

use super::{
    Alteration, Expression, HiveFormat, Insert, Load, Measured, Name, PartitionValues, Query,
    RowChanges, TableDefinition, TimeTravel, ViewDefinition,
};
use crate::UnresolvedIdentifiers;

/// The qualifier of a `GLOBAL TEMPORARY VIEW`.
pub const GLOBAL_TEMP: &str = "global_temp";

/// Keys and values as they were written, in order.
pub type Options = Vec<(String, String)>;

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Query),
    Script(Box<super::Script>),
    ExecuteImmediate(Box<super::ExecuteImmediate>),
    /// Any statement that computes a name with `IDENTIFIER`.
    Unresolved(UnresolvedIdentifiers),
    Explain {
        mode: ExplainMode,
        statement: Box<Statement>,
    },
    /// `CREATE TEMPORARY VIEW name (columns) AS query`.
    CreateView {
        name: Name,
        replace: bool,
        /// Each with its comment. Empty if they have the names that the query gives them.
        columns: Vec<(String, Option<String>)>,
        default_collation: Collation,
        query: Query,
    },
    /// The same without `TEMPORARY`, which puts the view in a database.
    CreatePermanentView {
        name: Name,
        replace: bool,
        if_not_exists: bool,
        definition: ViewDefinition,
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
        definition: Box<TableDefinition>,
    },
    CreateDatabase {
        name: Name,
        if_not_exists: bool,
        comment: Option<String>,
        location: Option<String>,
        default_collation: Collation,
        properties: Options,
    },
    AlterDatabase {
        name: Name,
        change: DatabaseChange,
    },
    Insert(Box<Insert>, Query),
    /// Hive's `FROM source INSERT ... INSERT ...`. Each is an `Insert` or an `InsertDirectory`.
    MultiInsert(Vec<Statement>),
    Load(Load),
    AddResources {
        kind: super::ResourceKind,
        paths: Vec<String>,
    },
    ListResources {
        kind: super::ResourceKind,
        paths: Vec<String>,
    },
    ChangeRows(Box<RowChanges>),
    Upkeep {
        name: Name,
        task: Upkeep,
    },
    /// Of a procedure.
    Call {
        name: Name,
        args: Vec<Expression>,
    },
    /// `INSERT OVERWRITE DIRECTORY`, whose path may be among the options instead.
    InsertDirectory {
        path: Option<String>,
        /// After `USING`. Without it, the format is Hive's.
        format: Option<String>,
        hive_format: HiveFormat,
        options: Options,
        query: Query,
    },
    Alter {
        kind: ObjectKind,
        name: Name,
        change: Alteration,
    },
    Drop {
        kind: ObjectKind,
        name: Name,
        if_exists: bool,
        /// `CASCADE` for a database, and `PURGE` for a table.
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
    RefreshFunction(Name),
    RefreshPath,
    Truncate {
        name: Name,
        partition: PartitionValues,
    },
    AnalyzeTable {
        name: Name,
        /// The `PARTITION` clause: the columns that it gives a value, and the others.
        partition: Option<(PartitionValues, Vec<String>)>,
        measured: Measured,
    },
    AnalyzeTables {
        database: Option<Name>,
        measured: Measured,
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
        function: Box<SqlFunction>,
        is_temporary: bool,
        replace: bool,
        if_not_exists: bool,
    },
    DropFunction {
        name: Name,
        is_temporary: bool,
        if_exists: bool,
    },
    /// `SET` lists the settings that were set, `SET -v` all, and `SET key` shows one.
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
    ShowPartitions {
        name: Name,
        partition: PartitionValues,
        as_json: bool,
    },
    ShowCreateTable {
        name: Name,
        as_serde: bool,
    },
    ShowTablesAsJson {
        database: Option<Name>,
        pattern: Option<String>,
        extended: bool,
    },
    ShowTableExtended {
        database: Option<Name>,
        pattern: Option<String>,
        partition: PartitionValues,
    },
    ShowProperties {
        name: Name,
        key: Option<String>,
    },
    ShowFunctions {
        built_in: bool,
        user_defined: bool,
        database: Option<Name>,
        pattern: Option<String>,
    },
    DescribeTable {
        name: Name,
        partition: PartitionValues,
        extended: bool,
    },
    DescribeTableAsJson {
        name: Name,
        partition: PartitionValues,
    },
    DescribeColumn {
        table: Name,
        column: Name,
        extended: bool,
    },
    DescribeDatabase {
        name: Name,
        extended: bool,
    },
    DescribeQuery(Query),
    DescribeFunction {
        name: Name,
        extended: bool,
    },
    Use(Name),
    UseCatalog(String),
    ShowCatalogs {
        pattern: Option<String>,
    },
    ShowCollations {
        pattern: Option<String>,
    },
    ShowCurrentNamespace,
}

/// The statements that only Delta tables take.
#[derive(Clone, Debug)]
pub enum Upkeep {
    Optimize { condition: Option<Expression>, z_order_by: Vec<FieldPath>, is_full: bool },
    Vacuum { retain_hours: Option<f64>, is_dry_run: bool },
    Restore(TimeTravel),
    History { limit: Option<usize> },
    Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainMode {
    Simple,
    Extended,
    Cost,
    Codegen,
    Formatted,
    Analyze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    View,
    Database,
}

#[derive(Clone, Debug)]
pub enum DatabaseChange {
    /// The key `comment` is the database's comment.
    SetProperties(Options),
    UnsetProperties(Vec<String>),
    SetLocation(String),
    SetDefaultCollation(Collation),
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
    /// The columns of `RETURNS TABLE`, which may leave them to its query. `body` is a subquery.
    pub table: Option<Vec<Field>>,
    pub body: Expression,
    /// What follows `RETURN`, as it was written.
    pub body_text: String,
    /// Whether that is a query, and not an expression.
    pub is_query: bool,
    pub comment: Option<String>,
    /// `None` if the statement does not say.
    pub is_deterministic: Option<bool>,
    /// True for `READS SQL DATA`, and false for `CONTAINS SQL`.
    pub reads_data: Option<bool>,
    pub default_collation: Collation,
}

impl SqlFunction {
    /// With `default` for its body, and for the strings in its signature that name no collation.
    pub fn with_default_collation(mut self, default: Collation) -> Self {
        let parameters = self.parameters.iter_mut().map(|parameter| &mut parameter.data_type);
        let columns = self.table.iter_mut().flatten().map(|column| &mut column.data_type);
        for data_type in parameters.chain(columns).chain(&mut self.returns) {
            *data_type = data_type.with_default_collation(&default);
        }
        Self { default_collation: default, ..self }
    }
}

#[derive(Clone, Debug)]
pub struct FunctionParameter {
    pub name: Arc<str>,
    pub data_type: DataType,
    pub default: Option<Expression>,
    /// The default as it was written.
    pub default_text: Option<String>,
    pub comment: Option<String>,
}
