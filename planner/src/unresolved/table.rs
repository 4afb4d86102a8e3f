//! The parts of the statements that define and change tables.

use std::sync::Arc;

use firesteel_types::{
    Buckets, Collation, ColumnRule, Field, FieldPath, PartitionTerm, TableChange,
};

use super::{Expression, Name, Options, Query};

#[derive(Clone, Debug, Default)]
pub struct TableDefinition {
    pub columns: Option<Vec<Field>>,
    /// The table whose columns and format it takes.
    pub like: Option<Name>,
    /// After `USING`.
    pub format: Option<String>,
    pub hive_format: Option<HiveFormat>,
    pub options: Options,
    pub location: Option<String>,
    /// Whether the word `EXTERNAL` is there. A location alone makes it external too.
    pub says_external: bool,
    /// Whether it is `REPLACE TABLE`, which needs a table to replace.
    pub only_replaces: bool,
    /// Each with the name of its column.
    pub rules: Vec<(String, ColumnRule)>,
    /// The name and the SQL of each.
    pub constraints: Vec<(String, String)>,
    pub clustered_by: Vec<FieldPath>,
    pub partitioned_by: Vec<PartitionTerm>,
    /// As in Hive, partition columns that come with their types and are not among `columns`.
    pub partition_columns: Vec<Field>,
    pub buckets: Option<Buckets>,
    pub comment: Option<String>,
    pub properties: Options,
    pub default_collation: Collation,
    pub query: Option<Query>,
}

/// What `ROW FORMAT` and `STORED AS` say.
#[derive(Clone, Debug, Default)]
pub struct HiveFormat {
    /// Such as `TEXTFILE`.
    pub file_format: Option<String>,
    pub input_format: Option<String>,
    pub serde: Option<String>,
    /// The SerDe's, the delimiters among them.
    pub properties: Options,
}

#[derive(Clone, Debug)]
pub struct ViewDefinition {
    pub query: Query,
    /// The query as it was written.
    pub text: String,
    /// Each with its comment. None means those of the query.
    pub columns: Vec<(String, Option<String>)>,
    pub comment: Option<String>,
    pub properties: Options,
    pub binding: Option<SchemaBinding>,
    pub default_collation: Collation,
}

/// What a view does when the columns of its query are no longer those that it was made with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaBinding {
    /// It takes only casts that lose nothing.
    Binding,
    /// It tries any cast.
    Compensation,
    /// It keeps its columns, which take the new types.
    TypeEvolution,
    /// It takes the new columns.
    Evolution,
}

impl SchemaBinding {
    pub const ALL: [Self; 4] =
        [Self::Binding, Self::Compensation, Self::TypeEvolution, Self::Evolution];

    /// As it is written after `WITH SCHEMA`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Binding => "BINDING",
            Self::Compensation => "COMPENSATION",
            Self::TypeEvolution => "TYPE EVOLUTION",
            Self::Evolution => "EVOLUTION",
        }
    }
}

/// `LOAD DATA`.
#[derive(Clone, Debug)]
pub struct Load {
    pub path: String,
    /// Whether the files are copied, and not moved.
    pub is_local: bool,
    pub overwrite: bool,
    pub table: Name,
    pub partition: PartitionValues,
}

/// `PARTITION (column = value, ...)`, with each value as text and `None` for NULL.
pub type PartitionValues = Vec<(String, Option<String>)>;

#[derive(Clone, Debug)]
pub struct Insert {
    pub table: Name,
    pub overwrite: bool,
    pub partition: PartitionValues,
    /// The columns of the `PARTITION` clause that have no value there.
    pub dynamic_partition: Vec<String>,
    pub if_not_exists: bool,
    pub columns: InsertColumns,
    /// For writing, in addition to the table's.
    pub options: Options,
    /// The rows that an overwrite replaces.
    pub replace_where: Option<Expression>,
    pub replace_matching: Option<ReplaceMatching>,
    pub evolves_schema: bool,
    /// Whether a Delta table casts only what loses nothing, as for a frame's columns by name.
    pub keeps_types: bool,
}

/// An overwrite of the rows that match one of the new rows.
#[derive(Clone, Debug)]
pub struct ReplaceMatching {
    pub table_alias: Option<Arc<str>>,
    pub source_alias: Option<Arc<str>>,
    pub rule: ReplaceRule,
}

#[derive(Clone, Debug)]
pub enum ReplaceRule {
    /// These columns are equal.
    Using(Vec<String>),
    On(Expression),
}

impl Insert {
    pub fn plain(table: Name, overwrite: bool, columns: InsertColumns) -> Self {
        Self {
            table,
            overwrite,
            partition: Vec::new(),
            dynamic_partition: Vec::new(),
            if_not_exists: false,
            columns,
            options: Options::new(),
            replace_where: None,
            replace_matching: None,
            evolves_schema: false,
            keeps_types: false,
        }
    }
}

/// Where the query's columns go.
#[derive(Clone, Debug)]
pub enum InsertColumns {
    InOrder,
    Listed(Vec<String>),
    ByName,
}

#[derive(Clone, Debug)]
pub enum Alteration {
    Rename(Name),
    Change(Vec<TableChange>),
    /// `COMMENT ON`, where `None` is `NULL`.
    Comment(Option<String>),
    /// `ALTER VIEW ... AS`, with the query as it was written.
    SetQuery {
        query: Query,
        text: String,
    },
    SetBinding(SchemaBinding),
    /// For the columns that are added from now on.
    SetDefaultCollation(Collation),
    /// Of the table, if `partition` is empty.
    SetLocation {
        partition: PartitionValues,
        location: String,
    },
    SetSerde {
        partition: PartitionValues,
        class: Option<String>,
        properties: Options,
    },
    ReplaceColumns(Vec<Field>),
    RenamePartition {
        old: PartitionValues,
        new: PartitionValues,
    },
    /// Each with its location.
    AddPartitions {
        partitions: Vec<(PartitionValues, Option<String>)>,
        if_not_exists: bool,
    },
    DropPartitions {
        partitions: Vec<PartitionValues>,
        if_exists: bool,
    },
    /// `MSCK REPAIR`: adds the partitions that have a folder, and drops those that have none.
    Repair {
        adds: bool,
        drops: bool,
    },
}

/// What `ANALYZE TABLE` measures.
#[derive(Clone, Debug)]
pub enum Measured {
    Bytes,
    Rows,
    Columns(Vec<String>),
    AllColumns,
}
