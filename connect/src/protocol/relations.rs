//! Relations: the steps of a DataFrame.

use super::{
    Alias, Catalog, DataType, Empty, Extension, Literal, NamedExpression, Pair, SortOrder,
    UserFunction, UserTableFunction,
};

messages! {
    Relation {
        1 common: message RelationCommon,
        oneof kind: RelationKind {
            2 Read: message Read,
            3 Project: message Project,
            4 Filter: message Filter,
            5 Join: message Join,
            6 SetOp: message SetOperation,
            7 Sort: message Sort,
            8 Limit: message Limit,
            9 Aggregate: message Aggregate,
            10 Sql: message Sql,
            11 LocalRelation: message LocalRelation,
            12 Sample: message Sample,
            13 Offset: message Offset,
            14 Deduplicate: message Deduplicate,
            15 Range: message Range,
            16 SubqueryAlias: message SubqueryAlias,
            17 Repartition: message Repartition,
            18 ToDf: message ToDf,
            19 WithColumnsRenamed: message WithColumnsRenamed,
            20 ShowString: message ShowString,
            21 Drop: message DropColumns,
            22 Tail: message Limit,
            23 WithColumns: message WithColumns,
            24 Hint: message Hint,
            25 Unpivot: message Unpivot,
            26 ToSchema: message ToSchema,
            27 RepartitionByExpression: message RepartitionByExpression,
            28 MapPartitions: message MapPartitions,
            29 CollectMetrics: message CollectMetrics,
            30 Parse: message Parse,
            31 GroupMap: message GroupMap,
            32 CoGroupMap: message CoGroupMap,
            33 WithWatermark: message WithWatermark,
            34 ApplyInPandasWithState: message Empty,
            35 HtmlString: message HtmlString,
            36 CachedLocalRelation: message CachedLocalRelation,
            37 CachedRemoteRelation: message CachedRemoteRelation,
            38 CommonInlineUserDefinedTableFunction: message UserTableFunction,
            39 AsOfJoin: message AsOfJoin,
            41 WithRelations: message WithRelations,
            42 Transpose: message Transpose,
            43 UnresolvedTableValuedFunction: message TableFunction,
            44 LateralJoin: message LateralJoin,
            45 ChunkedCachedLocalRelation: message ChunkedCachedLocalRelation,
            46 RelationChanges: message Empty,
            47 NearestByJoin: message NearestByJoin,
            48 Zip: message Zip,
            90 FillNa: message FillNa,
            91 DropNa: message DropNa,
            92 Replace: message Replace,
            100 Summary: message Summary,
            101 Crosstab: message TwoColumns,
            102 Describe: message Describe,
            103 Cov: message TwoColumns,
            104 Corr: message TwoColumns,
            105 ApproxQuantile: message ApproxQuantile,
            106 FreqItems: message FreqItems,
            107 SampleBy: message SampleBy,
            200 Catalog: message Catalog,
            300 MlRelation: message Empty,
            998 Extension: message Extension,
        }
    }
    RelationCommon { 2 plan_id: optional int64 }
    WithRelations { 1 root: encoded Relation, 2 references: repeated encoded Relation }
    Sql {
        1 query: string,
        2 args: repeated message NamedLiteral,
        3 pos_args: repeated message Literal,
        4 named_arguments: repeated message NamedExpression,
        5 pos_arguments: repeated encoded Expression
    }
    NamedLiteral { 1 key: string, 2 value: message Literal }
    Read {
        3 is_streaming: bool,
        oneof kind: ReadKind {
            1 NamedTable: message NamedTable,
            2 DataSource: message DataSource,
        }
    }
    NamedTable { 1 unparsed_identifier: string, 2 options: repeated message Pair }
    DataSource {
        1 format: string,
        2 schema: string,
        3 options: repeated message Pair,
        4 paths: repeated string,
        5 predicates: repeated string
    }
    Parse {
        1 input: encoded Relation,
        2 format: int32,
        3 schema: message DataType,
        4 options: repeated message Pair
    }
    LocalRelation { 1 data: bytes, 2 schema: string }
    CachedLocalRelation { 3 hash: string }
    ChunkedCachedLocalRelation { 1 data_hashes: repeated string, 2 schema_hash: optional string }
    CachedRemoteRelation { 1 relation_id: string }
    Range { 1 start: int64, 2 end: int64, 3 step: int64, 4 num_partitions: optional int32 }
    TableFunction { 1 function_name: string, 2 arguments: repeated encoded Expression }
    Project { 1 input: encoded Relation, 3 expressions: repeated encoded Expression }
    Filter { 1 input: encoded Relation, 2 condition: encoded Expression }
    Sort { 1 input: encoded Relation, 2 order: repeated message SortOrder, 3 is_global: bool }
    Limit { 1 input: encoded Relation, 2 limit: int32 }
    Offset { 1 input: encoded Relation, 2 offset: int32 }
    Aggregate {
        1 input: encoded Relation,
        2 group_type: int32,
        3 grouping_expressions: repeated encoded Expression,
        4 aggregate_expressions: repeated encoded Expression,
        5 pivot: message Pivot,
        6 grouping_sets: repeated message GroupingSet
    }
    Pivot { 1 col: encoded Expression, 2 values: repeated message Literal }
    GroupingSet { 1 grouping_set: repeated encoded Expression }
    Sample {
        1 input: encoded Relation,
        2 lower_bound: double,
        3 upper_bound: double,
        4 with_replacement: bool,
        5 seed: optional int64,
        6 deterministic_order: bool
    }
    Deduplicate {
        1 input: encoded Relation,
        2 column_names: repeated string,
        3 all_columns_as_keys: bool,
        4 within_watermark: bool
    }
    SubqueryAlias { 1 input: encoded Relation, 2 alias: string }
    Repartition { 1 input: encoded Relation, 2 num_partitions: int32, 3 shuffle: bool }
    RepartitionByExpression {
        1 input: encoded Relation,
        2 partition_exprs: repeated encoded Expression,
        3 num_partitions: optional int32
    }
    Hint { 1 input: encoded Relation, 2 name: string, 3 parameters: repeated encoded Expression }
    WithWatermark { 1 input: encoded Relation }
    CollectMetrics {
        1 input: encoded Relation,
        2 name: string,
        3 metrics: repeated encoded Expression
    }
    ToDf { 1 input: encoded Relation, 2 column_names: repeated string }
    WithColumnsRenamed {
        1 input: encoded Relation,
        2 rename_columns_map: repeated message Pair,
        3 renames: repeated message Rename
    }
    Rename { 1 col_name: string, 2 new_col_name: string }
    DropColumns {
        1 input: encoded Relation,
        2 columns: repeated encoded Expression,
        3 column_names: repeated string
    }
    WithColumns { 1 input: encoded Relation, 2 aliases: repeated message Alias }
    ToSchema { 1 input: encoded Relation, 2 schema: message DataType }
    Unpivot {
        1 input: encoded Relation,
        2 ids: repeated encoded Expression,
        3 values: message UnpivotValues,
        4 variable_column_name: string,
        5 value_column_name: string
    }
    UnpivotValues { 1 values: repeated encoded Expression }
    Transpose { 1 input: encoded Relation, 2 index_columns: repeated encoded Expression }
    Join {
        1 left: encoded Relation,
        2 right: encoded Relation,
        3 join_condition: encoded Expression,
        4 join_type: int32,
        5 using_columns: repeated string,
        6 join_data_type: message Empty
    }
    LateralJoin {
        1 left: encoded Relation,
        2 right: encoded Relation,
        3 join_condition: encoded Expression,
        4 join_type: int32
    }
    AsOfJoin {
        1 left: encoded Relation,
        2 right: encoded Relation,
        3 left_as_of: encoded Expression,
        4 right_as_of: encoded Expression,
        5 join_expr: encoded Expression,
        6 using_columns: repeated string,
        7 join_type: string,
        8 tolerance: encoded Expression,
        9 allow_exact_matches: bool,
        10 direction: string
    }
    NearestByJoin {
        1 left: encoded Relation,
        2 right: encoded Relation,
        3 ranking_expression: encoded Expression,
        4 num_results: int32,
        5 join_type: string,
        7 direction: string
    }
    Zip { 1 left: encoded Relation, 2 right: encoded Relation }
    SetOperation {
        1 left_input: encoded Relation,
        2 right_input: encoded Relation,
        3 set_op_type: int32,
        4 is_all: bool,
        5 by_name: bool,
        6 allow_missing_columns: bool
    }
    MapPartitions { 1 input: encoded Relation, 2 func: message UserFunction }
    GroupMap {
        1 input: encoded Relation,
        2 grouping_expressions: repeated encoded Expression,
        3 func: message UserFunction
    }
    CoGroupMap {
        1 input: encoded Relation,
        2 input_grouping_expressions: repeated encoded Expression,
        3 other: encoded Relation,
        4 other_grouping_expressions: repeated encoded Expression,
        5 func: message UserFunction
    }
    ShowString { 1 input: encoded Relation, 2 num_rows: int32, 3 truncate: int32, 4 vertical: bool }
    HtmlString { 1 input: encoded Relation, 2 num_rows: int32, 3 truncate: int32 }
    FillNa {
        1 input: encoded Relation,
        2 cols: repeated string,
        3 values: repeated message Literal
    }
    DropNa { 1 input: encoded Relation, 2 cols: repeated string, 3 min_non_nulls: optional int32 }
    Replace {
        1 input: encoded Relation,
        2 cols: repeated string,
        3 replacements: repeated message Replacement
    }
    Replacement { 1 old_value: message Literal, 2 new_value: message Literal }
    Summary { 1 input: encoded Relation, 2 statistics: repeated string }
    Describe { 1 input: encoded Relation, 2 cols: repeated string }
    TwoColumns { 1 input: encoded Relation, 2 col1: string, 3 col2: string }
    ApproxQuantile {
        1 input: encoded Relation,
        2 cols: repeated string,
        3 probabilities: repeated double,
        4 relative_error: double
    }
    FreqItems { 1 input: encoded Relation, 2 cols: repeated string, 3 support: optional double }
    SampleBy {
        1 input: encoded Relation,
        2 col: encoded Expression,
        3 fractions: repeated message Fraction,
        5 seed: optional int64
    }
    Fraction { 1 stratum: message Literal, 2 fraction: double }
}
