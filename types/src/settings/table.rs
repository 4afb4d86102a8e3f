//! The table of settings: firesteel's own, every SQL setting of Spark 4.3, and the keys of Hadoop,
//! Hive, Parquet and ORC that bear on answers or files. `docs/settings.md` is made from it.
//!
//! To honour a setting, move its row from [`GROUPS`] into `honoured!`.

use std::time::Duration;

use super::declaration::{Declaration, Group, Setting, Treatment, row};
use super::kind::Kind::{
    self, Choice, Double, Flag, Int, Long, Size, Text, Time, TimeLimit, TimeZone,
};
use super::{Engine, Settings};

const INT: Kind = Int(i32::MIN, i32::MAX);
const COUNT: Kind = Int(0, i32::MAX);
const POSITIVE: Kind = Int(1, i32::MAX);
const LONG: Kind = Long(i64::MIN, i64::MAX);
const LONG_COUNT: Kind = Long(0, i64::MAX);
const DOUBLE: Kind = Double(f64::MIN, f64::MAX);
const BETWEEN_0_AND_1: Kind = Double(f64::MIN_POSITIVE, 1.0_f64.next_down());
const CHANCE: Kind = Double(0.0, 1.0_f64.next_down());
const SIZE: Kind = Size(i64::MIN, i64::MAX);
const TIME: Kind = Time(i64::MIN);
const LEGACY_POLICY: Kind = Choice(&["EXCEPTION", "LEGACY", "CORRECTED"]);
const LOG_LEVEL: Kind = Choice(&["ERROR", "WARN", "INFO", "DEBUG", "TRACE"]);

/// Makes a constant of each row, with its comment as its help, and lists them all in `HONOURED`.
macro_rules! honoured {
    ($($(#[doc = $help:literal])+ $name:ident: $type:ty = $row:expr;)*) => {
        $(
            $(#[doc = $help])+
            pub const $name: Setting<$type> = {
                const ROW: Declaration = $row.explained(concat!($($help),+));
                Setting::new(&ROW)
            };
        )*

        pub(super) const HONOURED: &[Declaration] = &[$(*$name.declaration),*];

        #[test]
        fn each_default_has_the_type_of_its_setting() {
            $(let _: $type = $name.default();)*
        }
    };
}

honoured! {
    // What queries mean.

    /// With `false`, overflow wraps around and a bad cast or a division by zero gives NULL.
    ANSI: bool = row("spark.sql.ansi.enabled", Flag, "true").captured();
    /// A region such as `Europe/Paris`, or an offset such as `+01:00`.
    TIME_ZONE: String = row("spark.sql.session.timeZone", TimeZone, "").captured();
    /// With `LAST_WIN`, a key that occurs twice in a new map takes its last value.
    MAP_KEY_POLICY: String = row("spark.sql.mapKeyDedupPolicy", Choice(&["EXCEPTION", "LAST_WIN"]), "EXCEPTION").captured();
    /// With `false`, `base64` gives one line, and not lines of 76 characters.
    BASE64_IN_LINES: bool = row("spark.sql.chunkBase64String.enabled", Flag, "true").captured();
    /// With `true`, `concat` of binary values gives a string.
    CONCAT_GIVES_STRING: bool = row("spark.sql.function.concatBinaryAsString", Flag, "false").captured();
    /// With `true`, `elt` of binary values gives a string.
    ELT_GIVES_STRING: bool = row("spark.sql.function.eltOutputAsString", Flag, "false").captured();
    /// With `false`, `size(NULL)` is NULL outside ANSI mode too, and not -1.
    LEGACY_SIZE_OF_NULL: bool = row("spark.sql.legacy.sizeOfNull", Flag, "true").captured();
    /// With `true`, `array_insert` at -1 puts the value before the last element, and not after it.
    /// As in Spark, so does `array_append`.
    LEGACY_ARRAY_INSERT: bool = row("spark.sql.legacy.negativeIndexInArrayInsert", Flag, "false").captured();
    /// With `false`, `exists` takes a test that gives NULL as false.
    EXISTS_MAY_BE_NULL: bool = row("spark.sql.legacy.followThreeValuedLogicInArrayExists", Flag, "true").captured();
    /// With `false`, an integer literal beside a decimal has all the digits of its type, and not only
    /// its own.
    LITERALS_HAVE_OWN_DIGITS: bool = row("spark.sql.legacy.literal.pickMinimumPrecision", Flag, "true").captured();
    /// With `false`, `initcap` never makes several letters of one, so `ß` stays.
    FULL_CASE_MAPPINGS: bool = row("spark.sql.icu.caseMappings.enabled", Flag, "true").captured();
    /// With `false`, `from_json` gives NULL for a nested value of which a part does not fit. If that
    /// part is inside an object, the fields after it are NULL too. Reading JSON files then fails.
    JSON_PARTIAL_RESULTS: bool = row("spark.sql.json.enablePartialResults", Flag, "true").captured();
    /// With `false`, a stored view fails if a column's type has changed to one that it cannot hold
    /// without loss, and does not cast it.
    VIEWS_CAST_COLUMNS: bool = row("spark.sql.legacy.viewSchemaCompensation", Flag, "true").captured();
    /// With `LEGACY`, datetime patterns are those of Spark 2. With `EXCEPTION`, text that only those
    /// read is an error.
    TIME_PARSER_POLICY: String = row("spark.sql.legacy.timeParserPolicy", LEGACY_POLICY, "CORRECTED").captured();
    /// The type that `TIMESTAMP` stands for, that `to_timestamp` and `make_timestamp` give, and that
    /// is inferred.
    TIMESTAMP_TYPE: String = row("spark.sql.timestampType", Choice(&["TIMESTAMP_NTZ", "TIMESTAMP_LTZ"]), "TIMESTAMP_LTZ").captured();
    /// With `false`, arithmetic on decimals keeps the digits of the fraction, and overflows sooner.
    DECIMALS_MAY_LOSE_DIGITS: bool = row("spark.sql.decimalOperations.allowPrecisionLoss", Flag, "true").captured();
    /// With `true`, the lengths of `CHAR` and `VARCHAR` are not checked, and nothing is padded.
    CHARS_ARE_STRINGS: bool = row("spark.sql.legacy.charVarcharAsString", Flag, "false").captured();
    /// Where a nested `WITH` repeats a name, `LEGACY` takes the outer table, and `EXCEPTION` fails.
    COMMON_TABLE_PRECEDENCE: String = row("spark.sql.legacy.ctePrecedencePolicy", LEGACY_POLICY, "CORRECTED").captured();
    /// With `true`, `encode` and `decode` take more charsets, such as `windows-1252` and `GBK`.
    MORE_CHARSETS: bool = row("spark.sql.legacy.javaCharsets", Flag, "false").captured();
    /// With `true`, `encode` and `decode` replace what the charset lacks, and do not fail.
    REPLACES_UNCODABLE: bool = row("spark.sql.legacy.codingErrorAction", Flag, "false").captured();
    /// With `false`, an integer in `GROUP BY` is a constant, and no position in the select list.
    GROUPS_BY_POSITION: bool = row("spark.sql.groupByOrdinal", Flag, "true").captured();
    /// The same for `ORDER BY` and `SORT BY`.
    ORDERS_BY_POSITION: bool = row("spark.sql.orderByOrdinal", Flag, "true").captured();
    /// With `true`, names of columns, fields, aliases and temporary views differ if the case of a letter does.
    CASE_SENSITIVE: bool = row("spark.sql.caseSensitive", Flag, "false").captured();
    /// With `true`, SQL has `ASOF JOIN`.
    AS_OF_JOINS: bool = row("spark.sql.join.asofJoin.enabled", Flag, "false").captured();
    /// With `false`, `t@v1` is no way to name a version of a table.
    TIME_TRAVEL_SUFFIX: bool = row("spark.sql.timeTravel.atSyntax.enabled", Flag, "true").captured();
    /// If it is set, it chooses the [format](sql.md#scripts-of-transform) of a script that has no `ROW FORMAT`. Hive's tables need no setting.
    CATALOG_IMPLEMENTATION: String = row("spark.sql.catalogImplementation", Choice(&["hive", "in-memory"]), "in-memory");
    /// With `true`, a view or a function in a database may run the command of a `TRANSFORM`.
    STORED_SCRIPTS: bool = row("firesteel.transform.trustStored", Flag, "false");
    /// With `false`, `GROUP BY` cannot use the aliases of the select list.
    GROUPS_BY_ALIAS: bool = row("spark.sql.groupByAliases", Flag, "true").captured();
    /// With `false`, an item of a select list cannot use the alias of an earlier one.
    LATERAL_ALIASES: bool = row("spark.sql.lateralColumnAlias.enableImplicitResolution", Flag, "true").captured();
    /// With `true`, `count()` is 0, and no error.
    COUNTS_WITHOUT_ARGUMENTS: bool = row("spark.sql.legacy.allowParameterlessCount", Flag, "false").captured();
    /// With `true`, `count(t.*)` counts the rows in which no column of `t` is NULL.
    COUNTS_QUALIFIED_STAR: bool = row("spark.sql.legacy.allowStarWithSingleTableIdentifierInCount", Flag, "false").captured();
    /// With `true`, `grouping_id` is an `INT`, and not a `BIGINT`.
    GROUPING_ID_IS_INT: bool = row("spark.sql.legacy.integerGroupingId", Flag, "false").captured();
    /// The most levels of a recursive query without `MAX RECURSION LEVEL`. -1 is no limit.
    RECURSION_LEVEL_LIMIT: i64 = row("spark.sql.cteRecursionLevelLimit", INT, "100");
    /// A recursive query fails when it has this many rows. Unset or -1, only memory limits them.
    RECURSION_ROW_LIMIT: Option<i64> = row("spark.sql.cteRecursionRowLimit", INT, "");
    /// The most values that a DataFrame's `pivot` may find by itself.
    PIVOT_MAX_VALUES: i64 = row("spark.sql.pivotMaxValues", INT, "10000");
    /// The most rows that a DataFrame's `transpose` may turn into columns.
    TRANSPOSE_MAX_VALUES: i64 = row("spark.sql.transposeMaxValues", INT, "500");

    // How SQL text is read.

    /// With `true`, text in double quotes is a name and not a string, in ANSI mode.
    DOUBLE_QUOTED_IDENTIFIERS: bool = row("spark.sql.ansi.doubleQuotedIdentifiers", Flag, "false").captured();
    /// With `true`, a name in backticks in a select list is a regular expression for columns.
    REGEX_COLUMN_NAMES: bool = row("spark.sql.parser.quotedRegexColumnNames", Flag, "false").captured();
    /// With `true`, a backslash in a string stands for itself.
    STRINGS_ARE_RAW: bool = row("spark.sql.parser.escapedStringLiterals", Flag, "false").captured();
    /// With `true`, `1E2` is a decimal and not a double.
    EXPONENTS_ARE_DECIMAL: bool = row("spark.sql.legacy.exponentLiteralAsDecimal.enabled", Flag, "false").captured();
    /// With `true`, `INTERSECT` binds no more tightly than `UNION` and `EXCEPT`.
    SET_OPERATORS_BIND_ALIKE: bool = row("spark.sql.legacy.setopsPrecedence.enabled", Flag, "false").captured();
    /// With `true`, `HAVING` without `GROUP BY` is a `WHERE`.
    LONE_HAVING_IS_WHERE: bool = row("spark.sql.legacy.parser.havingWithoutGroupByAsWhere", Flag, "false").captured();
    /// With `true`, `!` may stand for `NOT` in predicates such as `! IN` and `IS ! NULL`.
    BANG_IS_NOT: bool = row("spark.sql.legacy.bangEqualsNot", Flag, "false").captured();
    /// With `false`, the command line and Spark Connect leave `${name}` as it is.
    SUBSTITUTES_VARIABLES: bool = row("spark.sql.variable.substitute", Flag, "true");
    /// With `false`, `BEGIN ... END` is refused.
    SCRIPTING: bool = row("spark.sql.scripting.enabled", Flag, "true");
    /// Lets a script declare `CONTINUE` handlers.
    CONTINUE_HANDLERS: bool = row("spark.sql.scripting.continueHandlerEnabled", Flag, "false");
    /// Lets a script use cursors.
    CURSORS: bool = row("spark.sql.scripting.cursorEnabled", Flag, "false");

    // Python functions.

    /// The most rows that a Python function gets in one batch. 0 or less is no limit.
    PYTHON_BATCH_ROWS: i64 = row("spark.sql.execution.arrow.maxRecordsPerBatch", INT, "10000");
    /// With `false`, a Python function's result may overflow or be cut to fit its type.
    PYTHON_CASTS_SAFELY: bool = row("spark.sql.execution.pandas.convertToArrowArraySafely", Flag, "true");
    /// With `false`, Python gets a binary value as a `bytearray`.
    PYTHON_BINARY_AS_BYTES: bool = row("spark.sql.execution.pyspark.binaryAsBytes", Flag, "true");
    /// With `false`, the columns that a function of groups gives are taken by position.
    PYTHON_COLUMNS_BY_NAME: bool = row("spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName", Flag, "true");
    /// How long a Python worker may give no answer, if it is to be ended then.
    PYTHON_IDLE_LIMIT: Option<String> = row("spark.sql.execution.pyspark.udf.idleTimeoutSeconds", Time(0), "");
    /// With `true`, a Python worker that gives no answer for that long is ended, and its query fails.
    PYTHON_KILLS_IDLE: Option<bool> = row("spark.sql.execution.pyspark.udf.killOnIdleTimeout", Flag, "");

    // Reading files.

    /// The column for the text of JSON and CSV records that do not fit the schema, also in
    /// `from_json` and `from_csv`.
    CORRUPT_RECORD_COLUMN: String = row("spark.sql.columnNameOfCorruptRecord", Text, "_corrupt_record").captured();
    /// With `false`, the columns that partition folders name are strings, so `month=01` stays `01`.
    INFER_PARTITION_TYPES: bool = row("spark.sql.sources.partitionColumnTypeInference.enabled", Flag, "true").captured();
    /// With `true`, a damaged file gives the rows before the damage, and no error. Delta and Iceberg
    /// tables still fail.
    IGNORE_CORRUPT_FILES: bool = row("spark.sql.files.ignoreCorruptFiles", Flag, "false").captured();
    /// With `true`, a file that has gone since it was listed gives no rows, and no error. Delta and
    /// Iceberg tables still fail.
    IGNORE_MISSING_FILES: bool = row("spark.sql.files.ignoreMissingFiles", Flag, "false").captured();
    /// With `true`, a Parquet table has the columns of all its files, and not only of the first.
    PARQUET_MERGE_SCHEMA: bool = row("spark.sql.parquet.mergeSchema", Flag, "false").captured();
    /// With `true`, a variant that only its logical type marks in Parquet is inferred as a struct.
    PARQUET_IGNORES_VARIANTS: bool = row("spark.sql.parquet.ignoreVariantAnnotation", Flag, "false").captured();
    /// With `false`, a variant is written to Parquet without its logical type, as by Spark 4.0.
    PARQUET_MARKS_VARIANTS: bool = row("spark.sql.parquet.variant.annotateLogicalType.enabled", Flag, "true");
    /// With `false`, variants are written to Parquet whole.
    WRITES_SHREDDED_VARIANTS: bool = row("spark.sql.variant.writeShredding.enabled", Flag, "true");
    /// With `false`, no shredding is inferred, so variants are written to Parquet whole.
    INFERS_SHREDDING: bool = row("spark.sql.variant.inferShreddingSchema", Flag, "true");
    /// The most columns that the variants of a Parquet file are shredded into.
    SHREDDING_WIDTH: i64 = row("spark.sql.variant.shredding.maxSchemaWidth", INT, "300");
    /// The most levels of a variant that are shredded. firesteel stops at about 30.
    SHREDDING_DEPTH: i64 = row("spark.sql.variant.shredding.maxSchemaDepth", INT, "50");
    /// With `false`, reading a shredded variant of Parquet fails.
    READS_SHREDDED_VARIANTS: bool = row("spark.sql.variant.allowReadingShredded", Flag, "true").captured();
    /// With `true`, the last of equal keys counts where JSON becomes a variant. Else they are an error.
    VARIANT_DUPLICATE_KEYS: bool = row("spark.sql.variant.allowDuplicateKeys", Flag, "false").captured();
    /// With `false`, half of a surrogate pair becomes `?` where JSON becomes a variant. Else it is an error.
    VARIANT_CHECKS_UNICODE: bool = row("spark.sql.variant.validateUnicodeInJsonParsing", Flag, "true").captured();
    /// With `true`, Parquet's bytes without an annotation are strings, as Impala writes them.
    PARQUET_BINARY_AS_STRING: bool = row("spark.sql.parquet.binaryAsString", Flag, "false").captured();
    /// For old dates and timestamps in Parquet files that do not name their calendar: `LEGACY` takes
    /// them as Julian, and `EXCEPTION` fails on them.
    PARQUET_DATETIME_REBASE_IN_READ: String = row("spark.sql.parquet.datetimeRebaseModeInRead", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.parquet.datetimeRebaseModeInRead"]).captured();
    /// Like `datetimeRebaseModeInRead`, for INT96 timestamps.
    PARQUET_INT96_REBASE_IN_READ: String = row("spark.sql.parquet.int96RebaseModeInRead", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.parquet.int96RebaseModeInRead"]).captured();
    /// With `true`, an ORC table has the columns of all its files, and not only of the first.
    ORC_MERGE_SCHEMA: bool = row("spark.sql.orc.mergeSchema", Flag, "false").captured();
    /// With `true`, the columns of ORC files are matched with the table's by position, not by name.
    ORC_POSITIONAL_EVOLUTION: bool = row("orc.force.positional.evolution", Flag, "false");
    /// With `true`, `text_file` reads the files in subfolders too. A Hive table always does.
    READ_SUBFOLDERS: bool = row("mapreduce.input.fileinputformat.input.dir.recursive", Flag, "false")
        .formerly(&["mapred.input.dir.recursive"]);

    // Writing.

    /// With `false`, JSON files and `to_json` have the fields that are NULL too.
    JSON_IGNORE_NULL_FIELDS: bool = row("spark.sql.jsonGenerator.ignoreNullFields", Flag, "true").captured();
    /// The most rows of a file that is written. 0 is no limit.
    MAX_RECORDS_PER_FILE: i64 = row("spark.sql.files.maxRecordsPerFile", LONG, "0");
    /// With `false`, a write makes no `_SUCCESS` file.
    MARK_SUCCESS: bool = row("mapreduce.fileoutputcommitter.marksuccessfuljobs", Flag, "true");
    /// The most buckets of a new table.
    MAX_BUCKETS: u32 = row("spark.sql.sources.bucketing.maxBuckets", POSITIVE, "100000");
    /// With `DYNAMIC`, an overwrite replaces only the partitions that get rows.
    PARTITION_OVERWRITE_MODE: String = row("spark.sql.sources.partitionOverwriteMode", Choice(&["STATIC", "DYNAMIC"]), "STATIC");
    /// How a value is made to fit its column. `LEGACY` casts as outside ANSI mode, and `STRICT` takes
    /// only types that lose nothing.
    STORE_ASSIGNMENT_POLICY: String = row("spark.sql.storeAssignmentPolicy", Choice(&["ANSI", "LEGACY", "STRICT"]), "ANSI").captured();
    /// With `true`, `CREATE TABLE ... LOCATION ... AS` replaces the files that are there, and does
    /// not fail.
    CTAS_REPLACES_FILES: bool = row("spark.sql.legacy.allowNonEmptyLocationInCTAS", Flag, "false");
    /// With `true`, a table without `USING` or `STORED AS` is Hive's text.
    HIVE_TABLES_BY_DEFAULT: bool = row("spark.sql.legacy.createHiveTableByDefault", Flag, "false");
    /// With `true`, `createHiveTableByDefault` does not hold for a table that is made from a query.
    CTAS_TAKES_DEFAULT_FORMAT: bool = row("spark.sql.hive.convertCTAS", Flag, "false");
    /// With `true`, the maps in a table may have keys under a collation.
    COLLATED_MAP_KEYS: bool = row("spark.sql.collation.allowInMapKeys", Flag, "false");
    /// With `true`, a database takes a `DEFAULT COLLATION`, and what is made in it inherits that.
    DATABASE_COLLATIONS: bool = row("spark.sql.collation.schemaLevel.enabled", Flag, "false");
    /// With `false`, an `INSERT` whose list leaves out a column fails, and does not write NULL.
    NULLS_FOR_MISSING_COLUMNS: bool = row("spark.sql.defaultColumn.useNullsForMissingDefaultValues", Flag, "true");
    /// With `true`, Hive's text files are compressed with Hadoop's codec.
    COMPRESS_HIVE_TEXT: bool = row("hive.exec.compress.output", Flag, "false");
    /// With `true`, CSV, JSON and text files without the option `compression` are compressed with
    /// Hadoop's codec. Saving an RDD as text then fails.
    COMPRESS_TEXT: bool = row("mapreduce.output.fileoutputformat.compress", Flag, "false")
        .formerly(&["mapred.output.compress"]);
    /// The class of Hadoop's codec, whose default is deflate.
    HADOOP_CODEC: String = row("mapreduce.output.fileoutputformat.compress.codec", Text, "org.apache.hadoop.io.compress.DefaultCodec")
        .formerly(&["mapred.output.compression.codec"]);
    /// The compression of Parquet files. A write with `lzo` fails.
    PARQUET_COMPRESSION: String = row("spark.sql.parquet.compression.codec", Choice(&["none", "uncompressed", "snappy", "gzip", "lzo", "brotli", "lz4", "lz4_raw", "zstd"]), "snappy");
    /// Parquet's own key for the compression, which goes before Spark's.
    PARQUET_OWN_COMPRESSION: Option<String> = row("parquet.compression", Text, "");
    /// How Parquet files store a `TIMESTAMP`. `TIMESTAMP_MILLIS` drops the microseconds.
    PARQUET_TIMESTAMP_TYPE: String = row("spark.sql.parquet.outputTimestampType", Choice(&["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"]), "TIMESTAMP_MICROS");
    /// With `true`, Parquet files store decimals, arrays and maps as older releases of Hive expect.
    PARQUET_LEGACY_FORMAT: bool = row("spark.sql.parquet.writeLegacyFormat", Flag, "false");
    /// For old dates and timestamps that go into Parquet files: `LEGACY` writes them as Julian, and
    /// `EXCEPTION` fails on them.
    PARQUET_DATETIME_REBASE_IN_WRITE: String = row("spark.sql.parquet.datetimeRebaseModeInWrite", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.parquet.datetimeRebaseModeInWrite"]);
    /// Like `datetimeRebaseModeInWrite`, for INT96 timestamps.
    PARQUET_INT96_REBASE_IN_WRITE: String = row("spark.sql.parquet.int96RebaseModeInWrite", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.parquet.int96RebaseModeInWrite"]);
    /// The codec of ORC files. Hive's tables have zlib, unless it is set.
    ORC_COMPRESSION: String = row("spark.sql.orc.compression.codec", Choice(&["brotli", "uncompressed", "lz4", "lzo", "snappy", "zlib", "none", "zstd"]), "zstd");

    // Avro.

    /// The codec of Avro files.
    AVRO_COMPRESSION: String = row("spark.sql.avro.compression.codec", Choice(&["bzip2", "deflate", "uncompressed", "xz", "snappy", "zstandard"]), "snappy");
    /// For Avro files with that codec. -1 is its default.
    AVRO_DEFLATE_LEVEL: i64 = row("spark.sql.avro.deflate.level", INT, "-1");
    /// For Avro files with that codec.
    AVRO_XZ_LEVEL: i64 = row("spark.sql.avro.xz.level", Int(1, 9), "6");
    /// For Avro files with that codec.
    AVRO_ZSTANDARD_LEVEL: i64 = row("spark.sql.avro.zstandard.level", INT, "3");
    /// For old dates and timestamps in Avro files that do not name their calendar: `LEGACY` reads
    /// them as Julian, and `EXCEPTION` fails on them.
    AVRO_DATETIME_REBASE_IN_READ: String = row("spark.sql.avro.datetimeRebaseModeInRead", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.avro.datetimeRebaseModeInRead"]).captured();
    /// Like that of Parquet, for Avro files.
    AVRO_DATETIME_REBASE_IN_WRITE: String = row("spark.sql.avro.datetimeRebaseModeInWrite", LEGACY_POLICY, "CORRECTED")
        .formerly(&["spark.sql.legacy.avro.datetimeRebaseModeInWrite"]).captured();

    // Delta Lake and Iceberg.

    /// An [Iceberg catalog](catalogs.md) with the name that follows, and its properties.
    CATALOGS: Option<String> = row("spark.sql.catalog.*", Text, "");
    /// The catalog of the names that have none, until `USE` chooses another.
    DEFAULT_CATALOG: String = row("spark.sql.defaultCatalog", Text, "spark_catalog");
    /// With `true`, each write to a Delta table may add columns to it.
    DELTA_AUTO_MERGE: bool = row("spark.databricks.delta.schema.autoMerge.enabled", Flag, "false");
    /// With `false`, `VACUUM` takes a retention below the table's own.
    DELTA_RETENTION_CHECK: bool = row("spark.databricks.delta.retentionDurationCheck.enabled", Flag, "true");
    /// With `false`, `replaceWhere` also writes rows that fail its condition.
    DELTA_REPLACE_WHERE_CHECK: bool = row("spark.databricks.delta.replaceWhere.constraintCheck.enabled", Flag, "true");
    /// The size of the files that `OPTIMIZE` makes, in bytes.
    DELTA_OPTIMIZE_FILE_SIZE: i64 = row("spark.databricks.delta.optimize.maxFileSize", Long(1, i64::MAX), "1073741824");
    /// `OPTIMIZE` compacts the files that have fewer bytes.
    DELTA_OPTIMIZE_SMALL_FILE_SIZE: i64 = row("spark.databricks.delta.optimize.minFileSize", LONG_COUNT, "1073741824");
    /// A note for the history, with each commit to a Delta table.
    DELTA_USER_METADATA: Option<String> = row("spark.databricks.delta.commitInfo.userMetadata", Text, "");
    /// The property `delta.` and what follows, for each new Delta table.
    DELTA_DEFAULT_PROPERTIES: Option<String> = row("spark.databricks.delta.properties.defaults.*", Text, "");
    /// With `txnVersion`, a write to a Delta table is skipped if this application has already made it.
    DELTA_APPLICATION: Option<String> = row("spark.databricks.delta.write.txnAppId", Text, "");
    /// The number of that write.
    DELTA_APPLICATION_VERSION: Option<String> = row("spark.databricks.delta.write.txnVersion", Text, "");
    /// The branch of Iceberg tables that writes go to and reads come from, where they have
    /// `write.wap.enabled`.
    ICEBERG_AUDIT_BRANCH: Option<String> = row("spark.wap.branch", Text, "");
    /// Stages each write to such a table under this id, until `publish_changes` is called.
    ICEBERG_AUDIT_ID: Option<String> = row("spark.wap.id", Text, "");
    /// With `true`, each write to an Iceberg table may add columns to it.
    ICEBERG_MERGE_SCHEMA: bool = row("spark.sql.iceberg.merge-schema", Flag, "false");

    // Where data is kept.

    /// The format of a table without `USING`, and of a frame that is read or saved without one.
    DEFAULT_FORMAT: String = row("spark.sql.sources.default", Text, "parquet");
    /// The folder of the [tables](tables.md).
    WAREHOUSE: String = row("spark.sql.warehouse.dir", Text, "spark-warehouse");
    /// A [Hive metastore](tables.md#a-hive-metastore) that takes the place of the warehouse.
    METASTORE_URIS: Option<String> = row("hive.metastore.uris", Text, "");
    /// How long the metastore may take to reply, such as `90s`.
    METASTORE_TIMEOUT: Option<String> = row("hive.metastore.client.socket.timeout", Text, "");
    /// The [endpoint and keys of S3](s3.md#settings).
    S3: Option<String> = row("fs.s3a.*", Text, "");
    /// The [endpoint and keys of Google Cloud Storage](s3.md#google-cloud-storage).
    GOOGLE_STORAGE: Option<String> = row("fs.gs.*", Text, "");
    /// The older names of those keys.
    GOOGLE_AUTHENTICATION: Option<String> = row("google.cloud.auth.*", Text, "");
    /// The [endpoint and keys of Azure Storage](s3.md#azure-storage).
    AZURE_STORAGE: Option<String> = row("fs.azure.*", Text, "");
    /// The password for the [database](databases.md) on the host that ends the key, if a table's
    /// options have none.
    JDBC_PASSWORDS: Option<String> = row("firesteel.jdbc.password.*", Text, "");
    /// Where blocks are spilled: a folder, or several with commas between them, which take turns.
    /// Unset, the system's temporary folder.
    LOCAL_FOLDERS: Option<String> = row("spark.local.dir", Text, "");

    // How queries run.

    /// `jit` compiles every pipeline that can be, `interpreted` none, and `auto` picks what ends
    /// sooner.
    ENGINE: Engine = row("firesteel.engine", Choice(&["auto", "jit", "interpreted"]), "auto");
    /// The partitions of a shuffle, from 1 to 65536. Unset, they suit the data and the threads.
    SHUFFLE_PARTITIONS: Option<u32> = row("spark.sql.shuffle.partitions", Int(1, Settings::MAX_PARTITIONS as i32), "");
    /// The largest join input that all tasks share, such as `64m`. -1 forces shuffled joins. Unset,
    /// a quarter of the memory limit.
    BROADCAST_THRESHOLD: Option<i64> = row("spark.sql.autoBroadcastJoinThreshold", SIZE, "");
    /// The attempts that a task gets.
    MAX_TASK_FAILURES: u32 = row("spark.task.maxFailures", POSITIVE, "4");
    /// Whether a cluster starts a slow task a second time. Unset, it does unless the task runs a
    /// function or a sink of the user's.
    SPECULATION: Option<bool> = row("spark.speculation", Flag, "");
    /// A task is slow once it has run this many times as long as the median of its stage.
    SPECULATION_MULTIPLIER: f64 = row("spark.speculation.multiplier", Double(0.0, f64::MAX), "1.5");
    /// The part of a stage's tasks that must have ended before any counts as slow.
    SPECULATION_QUANTILE: f64 = row("spark.speculation.quantile", Double(0.0, 1.0), "0.75");
    /// No task is slow before it has run this long. A bare number counts milliseconds.
    SPECULATION_LEAST_TIME: String = row("spark.speculation.minTaskRuntime", Time(0), "100ms");
    /// With `false`, a cluster does not divide the rows of a join's frequent key among its workers.
    SPLIT_FREQUENT_KEYS: bool = row("spark.sql.adaptive.skewJoin.enabled", Flag, "true");
    /// A partition of a join has a frequent key if it is this many times as large as the median.
    FREQUENT_KEY_FACTOR: f64 = row("spark.sql.adaptive.skewJoin.skewedPartitionFactor", Double(0.0, f64::MAX), "5.0");
    /// With `false`, rows travel between workers without LZ4, which suits a very fast network.
    COMPRESS_SHUFFLES: bool = row("spark.shuffle.compress", Flag, "true");
    /// How long a query or an RDD's job may run, such as `500ms`, `30s` or `5min`. A bare number
    /// counts seconds, and 0 is no limit.
    TIME_LIMIT: Duration = row("firesteel.query.timeLimit", TimeLimit, "0");

    // For tests.

    /// `false` leaves constant expressions to the back end, so that tests reach it.
    FOLD_CONSTANTS: bool = row("firesteel.optimizer.foldConstants", Flag, "true");
    /// Rules that do not run, such as `join_order,push_aggregates`, or `*` for all that are optional.
    /// With another name, queries fail with the list of names.
    EXCLUDED_RULES: Option<String> = row("firesteel.optimizer.excludedRules", Text, "");
    /// The chance, below 1, that a task attempt fails.
    FAIL_TASK_CHANCE: f64 = row("firesteel.faults.failTask", CHANCE, "0");
    /// The chance, below 1, that a stored block is gone when it is read.
    LOSE_BLOCK_CHANCE: f64 = row("firesteel.faults.loseBlock", CHANCE, "0");
    /// The seed of `failTask` and `loseBlock`.
    FAULT_SEED: u64 = row("firesteel.faults.seed", LONG_COUNT, "0");
    /// As few rows as this get a task of their own, so that tests divide small tables. 0 is off.
    TASK_ROWS: u64 = row("firesteel.faults.taskRows", LONG_COUNT, "0");
    /// A task spills when it holds more bytes than this, and when it ends, so that tests spill small
    /// tables. 0 is off.
    TASK_MEMORY: u64 = row("firesteel.faults.taskMemory", LONG_COUNT, "0");
}

/// Settings that views capture, so that a stored view with a refused value is itself refused.
const fn refused_in_queries(help: &'static str, rows: &'static [Declaration]) -> Group {
    Group { treatment: Treatment::Refused, is_captured: true, help, rows }
}

const fn refused(help: &'static str, rows: &'static [Declaration]) -> Group {
    Group { treatment: Treatment::Refused, is_captured: false, help, rows }
}

const fn harmless(help: &'static str, rows: &'static [Declaration]) -> Group {
    Group { treatment: Treatment::Harmless, is_captured: false, help, rows }
}

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    refused_in_queries("They change how SQL text is parsed.", &[
        row("spark.sql.allowNamedFunctionArguments", Flag, "true"),
        row("spark.sql.ansi.enforceReservedKeywords", Flag, "false"),
        row("spark.sql.ansi.relationPrecedence", Flag, "false"),
        row("spark.sql.legacy.consecutiveStringLiterals.enabled", Flag, "false"),
        row("spark.sql.legacy.identifierClause", Flag, "false"),
        row("spark.sql.legacy.parameterSubstitution.constantsOnly", Flag, "false"),
        row("spark.sql.legacy.parseQueryWithoutEof", Flag, "false"),
        row("spark.sql.operatorPipeSyntaxEnabled", Flag, "true"),
        row("spark.sql.parser.singleCharacterPipeOperator.enabled", Flag, "true"),
    ]),
    refused_in_queries("They change what a name or an ordinal stands for, or which queries are valid.", &[
        row("spark.sql.analyzer.lowerEmptyGroupingSetToGlobalAggregate.enabled", Flag, "true"),
        row("spark.sql.analyzer.preferColumnOverLcaInArrayIndex", Flag, "true"),
        row("spark.sql.analyzer.sqlFunctionResolution.applyConfOverrides", Flag, "true"),
        row("spark.sql.analyzer.subqueryAliasAlwaysPropagateMetadataColumns", Flag, "true"),
        row("spark.sql.assumeAnsiFalseIfNotPersisted.enabled", Flag, "true"),
        row("spark.sql.crossJoin.enabled", Flag, "true"),
        row("spark.sql.defaultPath", Text, ""),
        row("spark.sql.functionResolution.sessionOrder", Choice(&["first", "second", "last"]), "second"),
        row("spark.sql.legacy.allowUdfParameterToShadowParameterlessFunction", Flag, "false"),
        row("spark.sql.legacy.cteDuplicateAttributeNames", Flag, "false"),
        row("spark.sql.legacy.persistentCatalogFirst", Flag, "false"),
        row("spark.sql.legacy.storeAnalyzedPlanForView", Flag, "false"),
        row("spark.sql.legacy.useCurrentConfigsForView", Flag, "false"),
        row("spark.sql.path.enabled", Flag, "false"),
        row("spark.sql.prioritizeOrdinalResolutionInSort.enabled", Flag, "true"),
        row("spark.sql.retainGroupColumns", Flag, "true"),
        row("spark.sql.runSQLOnFiles", Flag, "true"),
        row("spark.sql.selfJoinAutoResolveAmbiguity", Flag, "true"),
        row("spark.sql.stableDerivedColumnAlias.enabled", Flag, "false"),
    ]),
    refused_in_queries("They change the types of values, or how they are cast.", &[
        row("spark.sql.legacy.allowNegativeScaleOfDecimal", Flag, "false"),
        row("spark.sql.legacy.castComplexTypesToString.enabled", Flag, "false"),
        row("spark.sql.legacy.createEmptyCollectionUsingStringType", Flag, "false"),
        row("spark.sql.legacy.decimal.retainFractionDigitsOnTruncate", Flag, "false"),
        row("spark.sql.legacy.doLooseUpcast", Flag, "false"),
        row("spark.sql.legacy.fromDayTimeString.enabled", Flag, "false"),
        row("spark.sql.legacy.groupingIdWithAppendedUserGroupBy", Flag, "false"),
        row("spark.sql.legacy.interval.enabled", Flag, "false"),
        row("spark.sql.legacy.noCharPaddingInPredicate", Flag, "false"),
        row("spark.sql.legacy.typeCoercion.datetimeToString.enabled", Flag, "false"),
        row("spark.sql.preserveCharVarcharTypeInfo", Flag, "false"),
        row("spark.sql.readSideCharPadding", Flag, "true"),
        row("spark.sql.timestampNanosTypes.enabled", Flag, "false"),
        row("spark.sql.session.collation.default", Text, "UTF8_BINARY"),
    ]),
    refused_in_queries("They change what functions and subqueries give.", &[
        row("spark.sql.legacy.allowHashOnMapType", Flag, "false"),
        row("spark.sql.legacy.allowNullComparisonResultInArraySort", Flag, "false"),
        row("spark.sql.legacy.allowZeroIndexInFormatString", Flag, "false"),
        row("spark.sql.legacy.disableMapKeyNormalization", Flag, "false"),
        row("spark.sql.legacy.duplicateBetweenInput", Flag, "false"),
        row("spark.sql.legacy.earlyEvalCurrentTime", Flag, "false"),
        row("spark.sql.legacy.histogramNumericPropagateInputType", Flag, "true"),
        row("spark.sql.legacy.inSubqueryNullability", Flag, "false"),
        row("spark.sql.legacy.inlineCTEInCommands", Flag, "false"),
        row("spark.sql.legacy.lpadRpadAlwaysReturnString", Flag, "false"),
        row("spark.sql.legacy.nullInEmptyListBehavior", Flag, "").or(&["false"]),
        row("spark.sql.legacy.percentileDiscCalculation", Flag, "false"),
        row("spark.sql.legacy.raiseErrorWithoutErrorClass", Flag, "false"),
        row("spark.sql.legacy.scalarSubqueryAllowGroupByNonEqualityCorrelatedPredicate", Flag, "false"),
        row("spark.sql.legacy.scalarSubqueryCountBugBehavior", Flag, "false"),
        row("spark.sql.legacy.statisticalAggregate", Flag, "false"),
        row("spark.sql.legacy.truncateForEmptyRegexSplit", Flag, "false"),
        row("spark.sql.listagg.allowDistinctCastWithOrder.enabled", Flag, "true"),
        row("spark.sql.mapZipWithUsesJavaCollections", Flag, "true"),
        row("spark.sql.optimizer.decorrelateExistsSubqueryLegacyIncorrectCountHandling.enabled", Flag, "false"),
        row("spark.sql.optimizer.decorrelateLimitOffsetLegacyIncorrectOrderHandling.enabled", Flag, "false"),
        row("spark.sql.optimizer.decorrelateSubqueryLegacyIncorrectCountHandling.enabled", Flag, "false"),
        row("spark.sql.optimizer.decorrelateSubqueryPreventConstantHoldingForCountBug.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelateUnionOrSetOpUnderLimit.enabled", Flag, "true"),
        row("spark.sql.optimizer.insertMapSortInDistinctAggregates.enabled", Flag, "true"),
    ]),
    refused_in_queries("They change what is read from files, JSON and CSV text, and databases.", &[
        row("spark.sql.csv.parser.columnPruning.enabled", Flag, "true"),
        row("spark.sql.files.archive.reader.enabled", Flag, "false"),
        row("spark.sql.files.ignoreInvalidPartitionPaths", Flag, "false"),
        row("spark.sql.files.ignoredPathSegmentRegex", Text, "^[._]"),
        row("spark.sql.files.supportSecondOffsetFormat", Flag, "true"),
        row("spark.sql.hive.convertMetastoreParquet.mergeSchema", Flag, "false"),
        row("spark.sql.json.enableExactStringParsing", Flag, "true"),
        row("spark.sql.legacy.csv.enableDateTimeParsingFallback", Flag, ""),
        row("spark.sql.legacy.jdbc.timeMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.json.allowEmptyString.enabled", Flag, "false"),
        row("spark.sql.legacy.json.enableDateTimeParsingFallback", Flag, ""),
        row("spark.sql.legacy.mysql.bitArrayMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.mysql.timestampNTZMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.parquet.nanosAsLong", Flag, "false"),
        row("spark.sql.legacy.parquet.returnNullStructIfAllFieldsMissing", Flag, "false"),
        row("spark.sql.legacy.postgres.datetimeMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.respectNullabilityInTextDatasetConversion", Flag, "false"),
        row("spark.sql.legacy.useLegacyXMLParser", Flag, "false"),
        row("spark.sql.parquet.fieldId.read.enabled", Flag, "false"),
        row("spark.sql.parquet.inferTimestampNTZ.enabled", Flag, "true"),
        row("spark.sql.parquet.int96AsTimestamp", Flag, "true"),
        row("spark.sql.parquet.int96TimestampConversion", Flag, "false"),
        row("spark.sql.parquet.reader.respectUnknownTypeAnnotation.enabled", Flag, "false"),
        row("spark.sql.sources.binaryFile.maxLength", INT, "2147483647"),
        row("spark.sql.sources.validatePartitionColumns", Flag, "true"),
        row("spark.sql.xml.variant.respectInferSchema", Flag, "true"),
    ]),
    refused("They change where tables are found, how they are made, or what is written.", &[
        row("spark.sql.avro.schemaUrlAllowedSchemes", Text, ""),
        row("spark.sql.legacy.avro.allowIncompatibleSchema", Flag, "false"),
        row("spark.sql.legacy.replaceDatabricksSparkAvro.enabled", Flag, "true"),
        row("spark.sql.timeTravelTimestampKey", Text, "timestampAsOf"),
        row("spark.sql.timeTravelVersionKey", Text, "versionAsOf"),
        row("spark.sql.mergeNestedTypeCoercion.enabled", Flag, "false"),
        row("spark.sql.insertNestedTypeCoercion.enabled", Flag, "false"),
        row("spark.sql.catalog.spark_catalog", Text, "builtin").or(&["org.apache.spark.sql.delta.catalog.DeltaCatalog", "org.apache.iceberg.spark.SparkSessionCatalog"]),
        row("spark.sql.catalog.spark_catalog.defaultDatabase", Text, "default"),
        row("spark.sql.charAsVarchar", Flag, "false"),
        row("spark.sql.defaultColumn.enabled", Flag, "true"),
        row("spark.sql.dropTableOnView.enabled", Flag, "true"),
        row("spark.sql.insertIntoReplaceOn.enabled", Flag, "true"),
        row("spark.sql.insertIntoReplaceOnByName.enabled", Flag, "true"),
        row("spark.sql.insertIntoReplaceUsing.enabled", Flag, "true"),
        row("spark.sql.insertIntoReplaceUsingByName.enabled", Flag, "true"),
        row("spark.sql.insertIntoReplaceWhereColumnList.enabled", Flag, "true"),
        row("spark.sql.extensions", Text, "").or(&["", "io.delta.sql.DeltaSparkSessionExtension", "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions"]),
        row("spark.sql.fileSource.insert.enforceNotNull", Flag, "false").or(&["true"]),
        row("spark.sql.globalTempDatabase", Text, "global_temp"),
        row("spark.sql.hive.manageFilesourcePartitions", Flag, "true"),
        row("spark.sql.hive.showCreateTableAsSerde", Flag, "false"),
        row("spark.sql.legacy.allowAutoGeneratedAliasForView", Flag, "false"),
        row("spark.sql.legacy.allowEmptySchemaWrite", Flag, "false"),
        row("spark.sql.legacy.allowSessionVariableInPersistedView", Flag, "false"),
        row("spark.sql.legacy.allowTempViewCreationWithMultipleNameparts", Flag, "false"),
        row("spark.sql.legacy.blockCreateTempTableUsingProvider", Flag, "false"),
        row("spark.sql.legacy.dataFrameWriterV2IgnorePathOption", Flag, "false"),
        row("spark.sql.legacy.dataset.nameNonStructGroupingKeyAsValue", Flag, "false"),
        row("spark.sql.legacy.extraOptionsBehavior.enabled", Flag, "false"),
        row("spark.sql.legacy.keepCommandOutputSchema", Flag, "false"),
        row("spark.sql.legacy.keepPartitionSpecAsStringLiteral", Flag, "false"),
        row("spark.sql.legacy.notReserveProperties", Flag, "false"),
        row("spark.sql.legacy.nullValueWrittenAsQuotedEmptyStringCsv", Flag, "false"),
        row("spark.sql.legacy.parseNullPartitionSpecAsStringLiteral", Flag, "false"),
        row("spark.sql.legacy.pathOptionBehavior.enabled", Flag, "false"),
        row("spark.sql.legacy.readFileSourceTableCacheIgnoreOptions", Flag, "false"),
        row("spark.sql.legacy.skipTypeValidationOnAlterPartition", Flag, "false"),
        row("spark.sql.legacy.v1IdentifierNoCatalog", Flag, "false"),
        row("spark.sql.legacy.viewSchemaBindingMode", Flag, "true"),
        row("spark.sql.optimizer.disableHints", Flag, "false"),
        row("spark.sql.parquet.fieldId.write.enabled", Flag, "true"),
        row("spark.sql.streaming.fileStreamSink.ignoreMetadata", Flag, "false"),
        row("spark.sql.variant.forceShreddingSchemaForTest", Text, ""),
    ]),
    refused("They change the text of statements and of what is shown.", &[
        row("spark.sql.binaryOutputStyle", Choice(&["UTF-8", "BASIC", "BASE64", "HEX", "HEX_DISCRETE"]), "").or(&["HEX_DISCRETE"]),
        row("spark.sql.redaction.options.regex", Text, "(?i)url"),
        row("spark.sql.redaction.string.regex", Text, ""),
    ]),
    refused("They change how Python functions are run or watched.", &[
        row("spark.sql.execution.pyspark.python", Text, ""),
        row("spark.sql.execution.pythonUDF.pandas.intToDecimalCoercionEnabled", Flag, "false"),
        row("spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype", Flag, "false"),
        row("spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled", Flag, "false"),
        row("spark.sql.legacy.execution.pythonUDTF.pandas.conversion.enabled", Flag, "false"),
        row("spark.sql.pyspark.dataSource.profiler", Choice(&["perf", "memory"]), ""),
        row("spark.sql.pyspark.udf.profiler", Choice(&["perf", "memory"]), ""),
        row("spark.sql.pyspark.worker.logging.enabled", Flag, "false"),
    ]),
    refused("Spark has removed them, and takes only these values itself.", &[
        row("spark.sql.ansi.strictIndexOperator", Flag, "true"),
        row("spark.sql.execution.pandas.respectSessionTimeZone", Flag, "true"),
        row("spark.sql.fromJsonForceNullableSchema", Flag, "true"),
        row("spark.sql.hive.verifyPartitionPath", Flag, "false"),
        row("spark.sql.legacy.allowCreatingManagedTableUsingNonemptyLocation", Flag, "false"),
        row("spark.sql.legacy.compareDateTimestampInTimestamp", Flag, "true"),
        row("spark.sql.optimizer.planChangeLog.batches", Text, ""),
        row("spark.sql.optimizer.planChangeLog.level", Text, "trace"),
        row("spark.sql.optimizer.planChangeLog.rules", Text, ""),
        row("spark.sql.optimizer.runtimeFilter.semiJoinReduction.enabled", Flag, "false"),
        row("spark.sql.parquet.int64AsTimestampMillis", Flag, "false"),
    ]),
    refused("They ask for encryption, or for a way to log in to the metastore.", &[
        row("parquet.crypto.factory.class", Text, ""),
        row("parquet.encryption.*", Text, ""),
        row("orc.encrypt", Text, ""),
        row("orc.mask", Text, ""),
        row("hive.metastore.use.SSL", Flag, "false"),
        row("hive.metastore.sasl.enabled", Flag, "false"),
    ]),
    refused("These keys of Hadoop, Hive, Parquet and ORC change which data is read, or which files are written.", &[
        row("fs.defaultFS", Text, "file:///").formerly(&["fs.default.name"]).or(&["file:/", "file://"]),
        row("fs.permissions.umask-mode", Text, "022").or(&["0022"]),
        row("fs.s3a.committer.staging.conflict-mode", Text, "append"),
        row("hive.default.fileformat", Text, "TextFile"),
        row("hive.exec.default.partition.name", Text, "__HIVE_DEFAULT_PARTITION__"),
        row("hive.metastore.client.factory.class", Text, ""),
        row("hive.output.file.extension", Text, ""),
        row("javax.jdo.option.ConnectionURL", Text, ""),
        row("metastore.catalog.default", Text, "hive"),
        row("mapreduce.input.linerecordreader.line.maxlength", INT, "2147483647").formerly(&["mapred.linerecordreader.maxlength"]),
        row("mapreduce.input.pathFilter.class", Text, "").formerly(&["mapred.input.pathFilter.class"]),
        row("mapreduce.output.basename", Text, "part"),
        row("textinputformat.record.delimiter", Text, ""),
        row("orc.force.positional.evolution.level", INT, "1"),
        row("orc.proleptic.gregorian.default", Flag, "false"),
        row("orc.skip.corrupt.data", Flag, "false").formerly(&["hive.exec.orc.skip.corrupt.data"]),
        row("parquet.column.index.access", Flag, "false"),
        row("parquet.enable.summary-metadata", Flag, "false"),
        row("parquet.summary.metadata.level", Text, "NONE"),
        row("parquet.writer.version", Text, "v1").or(&["PARQUET_1_0"]),
    ]),
    harmless("They govern streaming and declarative pipelines, which firesteel lacks.", &[
        row("spark.sql.adaptive.streaming.stateless.enabled", Flag, "true"),
        row("spark.sql.connect.streaming.foreachBatch.useClonedSession", Flag, "true"),
        row("spark.sql.pipelines.event.queue.capacity", POSITIVE, "1000"),
        row("spark.sql.pipelines.execution.maxConcurrentFlows", INT, "16"),
        row("spark.sql.pipelines.execution.streamstate.pollingInterval", TIME, "1000ms"),
        row("spark.sql.pipelines.execution.watchdog.maxRetryTime", TIME, "3600000ms"),
        row("spark.sql.pipelines.execution.watchdog.minRetryTime", Time(1), "5000ms"),
        row("spark.sql.pipelines.maxFlowRetryAttempts", INT, "2"),
        row("spark.sql.pipelines.timeoutMsForTerminationJoinAndLock", Time(1), "3600000ms"),
        row("spark.sql.streaming.aggregation.stateFormatVersion", Int(1, 2), "2"),
        row("spark.sql.streaming.asyncLogPurge.enabled", Flag, "true"),
        row("spark.sql.streaming.checkUnfinishedRepartitionOnRestart", Flag, "true"),
        row("spark.sql.streaming.checkpoint.escapedPathCheck.enabled", Flag, "true"),
        row("spark.sql.streaming.checkpoint.fileChecksum.enabled", Flag, "true"),
        row("spark.sql.streaming.checkpoint.fileChecksum.skipCreationIfFileMissingChecksum", Flag, "true"),
        row("spark.sql.streaming.checkpoint.renamedFileCheck.enabled", Flag, "false"),
        row("spark.sql.streaming.checkpoint.verifyMetadataExists.enabled", Flag, "true"),
        row("spark.sql.streaming.checkpointLocation", Text, ""),
        row("spark.sql.streaming.commitProtocolClass", Text, ""),
        row("spark.sql.streaming.continuous.epochBacklogQueueSize", INT, "10000"),
        row("spark.sql.streaming.continuous.executorPollIntervalMs", TIME, "100ms"),
        row("spark.sql.streaming.continuous.executorQueueSize", INT, "1024"),
        row("spark.sql.streaming.disabledV2MicroBatchReaders", Text, ""),
        row("spark.sql.streaming.disabledV2Writers", Text, ""),
        row("spark.sql.streaming.fileSink.log.cleanupDelay", TIME, "600000ms"),
        row("spark.sql.streaming.fileSink.log.compactInterval", INT, "10"),
        row("spark.sql.streaming.fileSink.log.deletion", Flag, "true"),
        row("spark.sql.streaming.fileSource.cleaner.numThreads", INT, "1"),
        row("spark.sql.streaming.fileSource.log.cleanupDelay", TIME, "600000ms"),
        row("spark.sql.streaming.fileSource.log.compactInterval", INT, "10"),
        row("spark.sql.streaming.fileSource.log.deletion", Flag, "true"),
        row("spark.sql.streaming.fileSource.schema.forceNullable", Flag, "true"),
        row("spark.sql.streaming.flatMapGroupsWithState.skipEmittingInitialStateKeys", Flag, "false"),
        row("spark.sql.streaming.flatMapGroupsWithState.stateFormatVersion", Int(1, 2), "2"),
        row("spark.sql.streaming.forceDeleteTempCheckpointLocation", Flag, "false"),
        row("spark.sql.streaming.internal.stateStore.partitions", POSITIVE, ""),
        row("spark.sql.streaming.join.stateFormatVersion", Int(1, 4), "2"),
        row("spark.sql.streaming.kafka.useDeprecatedOffsetFetching", Flag, "false"),
        row("spark.sql.streaming.maxBatchesToRetainInMemory", INT, "2"),
        row("spark.sql.streaming.metadataCache.enabled", Flag, "true"),
        row("spark.sql.streaming.metricsEnabled", Flag, "false"),
        row("spark.sql.streaming.minBatchesToRetain", POSITIVE, "100"),
        row("spark.sql.streaming.multipleWatermarkPolicy", Choice(&["min", "max"]), "min"),
        row("spark.sql.streaming.noDataMicroBatches.enabled", Flag, "true"),
        row("spark.sql.streaming.noDataProgressEventInterval", TIME, "10000ms"),
        row("spark.sql.streaming.numRecentProgressUpdates", INT, "100"),
        row("spark.sql.streaming.offsetLog.formatVersion", Int(1, 2), "1"),
        row("spark.sql.streaming.optimizeOneRowPlan.enabled", Flag, "false"),
        row("spark.sql.streaming.pollingDelay", TIME, "10ms"),
        row("spark.sql.streaming.queryEvolution.enableSinkEvolution", Flag, "false"),
        row("spark.sql.streaming.queryEvolution.enableSourceEvolution", Flag, "false"),
        row("spark.sql.streaming.ratioExtraSpaceAllowedInCheckpoint", DOUBLE, "0.3"),
        row("spark.sql.streaming.realTimeMode.allowlistCheck", Flag, "true"),
        row("spark.sql.streaming.realTimeMode.asyncProgressTrackingByDefault.enabled", Flag, "true"),
        row("spark.sql.streaming.realTimeMode.dangerouslyAllowCheckpointV1.enabled", Flag, "false"),
        row("spark.sql.streaming.realTimeMode.minBatchDuration", TIME, "5000ms"),
        row("spark.sql.streaming.realTimeMode.transformWithState.ttlEvictionIntervalMs", LONG, "1000"),
        row("spark.sql.streaming.schemaInference", Flag, "false"),
        row("spark.sql.streaming.sessionWindow.merge.sessions.in.local.partition", Flag, "false"),
        row("spark.sql.streaming.sessionWindow.stateFormatVersion", Int(1, 1), "1"),
        row("spark.sql.streaming.stateStore.autoSnapshotRepair.enabled", Flag, "true"),
        row("spark.sql.streaming.stateStore.autoSnapshotRepair.maxChangeFileReplay", POSITIVE, "500"),
        row("spark.sql.streaming.stateStore.autoSnapshotRepair.numFailuresBeforeActivating", POSITIVE, "1"),
        row("spark.sql.streaming.stateStore.checkpointFormatVersion", INT, "1"),
        row("spark.sql.streaming.stateStore.commitValidation.enabled", Flag, "true"),
        row("spark.sql.streaming.stateStore.compression.codec", Text, "lz4"),
        row("spark.sql.streaming.stateStore.coordinatorReportSnapshotUploadLag", Flag, "true"),
        row("spark.sql.streaming.stateStore.encodingFormat", Choice(&["unsaferow", "avro"]), "unsaferow"),
        row("spark.sql.streaming.stateStore.fileChecksumThreadPoolSize", COUNT, "4"),
        row("spark.sql.streaming.stateStore.forceSnapshotUploadOnLag", Flag, "true"),
        row("spark.sql.streaming.stateStore.formatValidation.enabled", Flag, "true"),
        row("spark.sql.streaming.stateStore.maintenanceForceShutdownTimeout", TIME, "60000ms"),
        row("spark.sql.streaming.stateStore.maintenanceInterval", TIME, "60000ms"),
        row("spark.sql.streaming.stateStore.maintenanceProcessingTimeout", TIME, "30000ms"),
        row("spark.sql.streaming.stateStore.maintenanceShutdownTimeout", TIME, "300000ms"),
        row("spark.sql.streaming.stateStore.maxLaggingStoresToReport", COUNT, "5"),
        row("spark.sql.streaming.stateStore.maxNumStateSchemaFiles", INT, "128"),
        row("spark.sql.streaming.stateStore.maxVersionsToDeletePerMaintenance", INT, "-1"),
        row("spark.sql.streaming.stateStore.minDeltasForSnapshot", INT, "10"),
        row("spark.sql.streaming.stateStore.multiplierForMinTimeDiffToLog", Long(1, i64::MAX), "10"),
        row("spark.sql.streaming.stateStore.multiplierForMinVersionDiffToLog", Long(1, i64::MAX), "5"),
        row("spark.sql.streaming.stateStore.numStateStoreInstanceMetricsToReport", COUNT, "5"),
        row("spark.sql.streaming.stateStore.numStateStoreMaintenanceThreads", Int(2, i32::MAX), ""),
        row("spark.sql.streaming.stateStore.providerClass", Text, ""),
        row("spark.sql.streaming.stateStore.rocksdb.formatVersion", COUNT, "5"),
        row("spark.sql.streaming.stateStore.rocksdb.mergeOperatorVersion", Int(1, 2), "2"),
        row("spark.sql.streaming.stateStore.rowChecksum.enabled", Flag, "false"),
        row("spark.sql.streaming.stateStore.rowChecksum.readVerificationRatio", LONG_COUNT, "0"),
        row("spark.sql.streaming.stateStore.skipNullsForStreamStreamJoins.enabled", Flag, "false"),
        row("spark.sql.streaming.stateStore.snapshotLagReportInterval", TIME, "300000ms"),
        row("spark.sql.streaming.stateStore.snapshotToCleanupThreadRatio", BETWEEN_0_AND_1, "0.5"),
        row("spark.sql.streaming.stateStore.stateSchemaCheck", Flag, "true"),
        row("spark.sql.streaming.stateStore.unloadOnCommit", Flag, "false"),
        row("spark.sql.streaming.stateStore.valueStateSchemaEvolutionThreshold", INT, "16"),
        row("spark.sql.streaming.statefulOperator.allowMultiple", Flag, "true"),
        row("spark.sql.streaming.statefulOperator.alwaysNullableOutput.enabled", Flag, "true"),
        row("spark.sql.streaming.statefulOperator.checkCorrectness.enabled", Flag, "true"),
        row("spark.sql.streaming.statefulOperator.incrementalCleanupFactor", LONG_COUNT, "0"),
        row("spark.sql.streaming.statefulOperator.useStrictDistribution", Flag, "true"),
        row("spark.sql.streaming.stopActiveRunOnRestart", Flag, "true"),
        row("spark.sql.streaming.stopTimeout", TIME, "0"),
        row("spark.sql.streaming.streamingQueryListeners", Text, ""),
        row("spark.sql.streaming.transformWithState.stateSchemaVersion", INT, "3"),
        row("spark.sql.streaming.triggerAvailableNowWrapper.enabled", Flag, "false"),
        row("spark.sql.streaming.ui.enabled", Flag, "true"),
        row("spark.sql.streaming.ui.enabledCustomMetricList", Text, ""),
        row("spark.sql.streaming.ui.retainedProgressUpdates", INT, "100"),
        row("spark.sql.streaming.ui.retainedQueries", INT, "100"),
        row("spark.sql.streaming.unsupportedOperationCheck", Flag, "true"),
        row("spark.sql.streaming.useStreamlineAggregator", Flag, "false"),
        row("spark.sql.streaming.validateEventTimeWatermarkColumn", Flag, "true"),
        row("spark.sql.streaming.verifyCheckpointDirectoryEmptyOnStart", Flag, "true"),
    ]),
    harmless("The PySpark client reads them itself, or they tune Python workers, R and the JVM's objects.", &[
        row("spark.python.sql.dataFrameDebugging.enabled", Flag, "true"),
        row("spark.sql.artifact.cacheStorageLevel", Text, "MEMORY_AND_DISK_SER"),
        row("spark.sql.artifact.copyFromLocalToFs.allowDestLocal", Flag, "false"),
        row("spark.sql.artifact.isolation.alwaysApplyClassloader", Flag, "false"),
        row("spark.sql.artifact.isolation.enabled", Flag, "true"),
        row("spark.sql.cache.serializer", Text, ""),
        row("spark.sql.datetime.java8API.enabled", Flag, "false"),
        row("spark.sql.defaultUrlStreamHandlerFactory.enabled", Flag, "true"),
        row("spark.sql.execution.arrow.cache.prefetch.enabled", Flag, "false"),
        row("spark.sql.execution.arrow.compression.codec", Choice(&["none", "zstd", "lz4"]), "none"),
        row("spark.sql.execution.arrow.compression.zstd.level", INT, "3"),
        row("spark.sql.execution.arrow.localRelationThreshold", Size(0, i64::MAX), "48MB"),
        row("spark.sql.execution.arrow.maxBytesPerBatch", Size(1, i32::MAX as i64), "64MB"),
        row("spark.sql.execution.arrow.maxBytesPerOutputBatch", Size(i64::MIN, i32::MAX as i64), "-1b"),
        row("spark.sql.execution.arrow.maxRecordsPerOutputBatch", INT, "-1"),
        row("spark.sql.execution.arrow.pyspark.enabled", Flag, "true").formerly(&["spark.sql.execution.arrow.enabled"]),
        row("spark.sql.execution.arrow.pyspark.fallback.enabled", Flag, "true").formerly(&["spark.sql.execution.arrow.fallback.enabled"]),
        row("spark.sql.execution.arrow.pyspark.selfDestruct.enabled", Flag, "false"),
        row("spark.sql.execution.arrow.pyspark.validateSchema.enabled", Flag, "false"),
        row("spark.sql.execution.arrow.pythonUDF.columnarInput.enabled", Flag, "true"),
        row("spark.sql.execution.arrow.sparkr.enabled", Flag, "false"),
        row("spark.sql.execution.arrow.transformWithStateInPySpark.maxStateRecordsPerBatch", INT, "10000").formerly(&["spark.sql.execution.arrow.transformWithStateInPandas.maxRecordsPerBatch"]),
        row("spark.sql.execution.arrow.useLargeVarTypes", Flag, "false"),
        row("spark.sql.execution.pandas.inferPandasDictAsMap", Flag, "false"),
        row("spark.sql.execution.pandas.structHandlingMode", Choice(&["legacy", "row", "dict"]), "legacy"),
        row("spark.sql.execution.pandas.udf.buffer.size", COUNT, ""),
        row("spark.sql.execution.pyspark.udf.daemonKillWorkerOnFlushFailure", Flag, ""),
        row("spark.sql.execution.pyspark.udf.faulthandler.enabled", Flag, ""),
        row("spark.sql.execution.pyspark.udf.hideTraceback.enabled", Flag, "false"),
        row("spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled", Flag, "true"),
        row("spark.sql.execution.pyspark.udf.tracebackDumpIntervalSeconds", Time(0), ""),
        row("spark.sql.execution.pyspark.udf.tracebackWithLocals.enabled", Flag, "false"),
        row("spark.sql.execution.python.udf.buffer.size", COUNT, ""),
        row("spark.sql.execution.python.udf.maxBytesPerBatch", Size(-1, i32::MAX as i64), "-1b"),
        row("spark.sql.execution.python.udf.maxRecordsPerBatch", POSITIVE, "100"),
        row("spark.sql.execution.pythonUDF.arrow.concurrency.level", Int(2, i32::MAX), ""),
        row("spark.sql.execution.pythonUDF.arrow.enabled", Flag, "true"),
        row("spark.sql.execution.pythonUDF.arrow.legacy.fallbackOnUDT", Flag, "false"),
        row("spark.sql.execution.pythonUDF.mapInBatch.legacy.acceptAnyIterable.enabled", Flag, "true"),
        row("spark.sql.execution.pythonUDTF.arrow.enabled", Flag, "true"),
        row("spark.sql.execution.udf.unified.execution.enabled", Flag, "false"),
        row("spark.sql.experimental.optimizer.pyTranspilers", Text, "catalyst"),
        row("spark.sql.experimental.optimizer.transpilePyUDFs", Flag, "false"),
        row("spark.sql.extendedExplainProviders", Text, ""),
        row("spark.sql.extensions.test.loadFromCp", Flag, "true"),
        row("spark.sql.legacy.addSingleFileInAddFile", Flag, "false"),
        row("spark.sql.legacy.allowUntypedScalaUDF", Flag, "false"),
        row("spark.sql.legacy.sessionInitWithConfigDefaults", Flag, "false"),
        row("spark.sql.maven.additionalRemoteRepositories", Text, ""),
        row("spark.sql.planner.pythonExecution.memory", SIZE, ""),
        row("spark.sql.pyspark.inferNestedDictAsStruct.enabled", Flag, "false"),
        row("spark.sql.pyspark.jvmStacktrace.enabled", Flag, "false"),
        row("spark.sql.pyspark.legacy.inferArrayTypeFromFirstElement.enabled", Flag, "false"),
        row("spark.sql.pyspark.legacy.inferMapTypeFromFirstPair.enabled", Flag, "false"),
        row("spark.sql.pyspark.plotting.max_rows", INT, "1000"),
        row("spark.sql.pyspark.toJSON.returnDataFrame", Flag, "false"),
        row("spark.sql.python.filterPushdown.enabled", Flag, "false"),
        row("spark.sql.queryExecutionListeners", Text, ""),
        row("spark.sql.reflect.allowList", Text, ""),
        row("spark.sql.repl.eagerEval.enabled", Flag, "false"),
        row("spark.sql.repl.eagerEval.maxNumRows", INT, "20"),
        row("spark.sql.repl.eagerEval.truncate", INT, "20"),
        row("spark.sql.restrictedMode.enabled", Flag, "false"),
        row("spark.sql.scriptTransformation.exitTimeoutInSeconds", Time(1), "10000ms"),
        row("spark.sql.session.localRelationBatchOfChunksSizeBytes", Long(1, i64::MAX), "1073741824"),
        row("spark.sql.session.localRelationCacheThreshold", COUNT, "1048576"),
        row("spark.sql.session.localRelationChunkSizeBytes", Long(1, i64::MAX), "16777216"),
        row("spark.sql.session.localRelationChunkSizeLimit", SIZE, "2000MB"),
        row("spark.sql.session.localRelationChunkSizeRows", POSITIVE, "10000"),
        row("spark.sql.session.localRelationSizeLimit", Long(1, i64::MAX), "3221225472"),
        row("spark.sql.udt.allowCreatingUDTFromString", Flag, "true"),
        row("spark.sql.udt.allowedDynamicUDTClasses", Text, ""),
    ]),
    harmless("They govern a format, a database or a syntax that firesteel lacks, and whose use fails.", &[
        row("spark.sql.binByRelationOperator.enabled", Flag, "false"),
        row("spark.sql.collation.objectLevel.enabled", Flag, "true"),
        row("spark.sql.defaultColumn.allowedProviders", Text, "csv,json,orc,parquet"),
        row("spark.sql.function.protobufExtensions.enabled", Flag, "false"),
        row("spark.sql.generatedColumn.allowNullableIngest.enabled", Flag, "true"),
        row("spark.sql.geospatial.enabled", Flag, "true"),
        row("spark.sql.join.sortMergeAsOfJoin.enabled", Flag, "false"),
        row("spark.sql.jsonGenerator.writeNullIfWithDefaultValue", Flag, "true"),
        row("spark.sql.kafka.disallowedOptions", Text, ""),
        row("spark.sql.legacy.collationAwareHashFunctions", Flag, "false"),
        row("spark.sql.legacy.db2.booleanMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.db2.numericMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.mssqlserver.datetimeoffsetMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.mssqlserver.numericMapping.enabled", Flag, "false"),
        row("spark.sql.legacy.observeMetricsAggregateAllAttempts", Flag, "false"),
        row("spark.sql.legacy.oracle.timestampMapping.enabled", Flag, "false"),
        row("spark.sql.parquet.fieldId.read.ignoreMissing", Flag, "false"),
        row("spark.sql.protobuf.descriptorCacheSize", COUNT, "8"),
        row("spark.sql.tvf.allowMultipleTableArguments.enabled", Flag, "false"),
        row("spark.sql.variant.pushVariantIntoScan", Flag, "true"),
        row("spark.sql.variant.pushVariantIntoScan.deferCastError", Flag, "false"),
        row("spark.sql.variant.pushVariantIntoScan.pullOutExtractions", Flag, "true"),
        row("spark.sql.xml.schemaInference.incrementalTypeCasting.enabled", Flag, "true"),
    ]),
    harmless("They make Spark run a query that it would reject, or the reverse. firesteel gives the same rows, or an error.", &[
        row("spark.sql.analyzer.allowSubqueryExpressionsInLambdasOrHigherOrderFunctions", Flag, "false"),
        row("spark.sql.analyzer.failAmbiguousSelfJoin", Flag, "true"),
        row("spark.sql.analyzer.maxIterations", INT, "100"),
        row("spark.sql.analyzer.scalarSubqueryAllowGroupByColumnEqualToConstant", Flag, "true"),
        row("spark.sql.broadcastTimeout", TIME, "300"),
        row("spark.sql.legacy.setCommandRejectsSparkCoreConfs", Flag, "true"),
        row("spark.sql.maxBroadcastTableSize", SIZE, "8589934592b"),
        row("spark.sql.optimizer.decorrelateInnerQuery.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelateJoinPredicate.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelateLimit.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelateOffset.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelatePredicateSubqueriesInJoinPredicate.enabled", Flag, "true"),
        row("spark.sql.optimizer.decorrelateSetOps.enabled", Flag, "true"),
        row("spark.sql.optimizer.pullOutNestedDataOuterRefExpressions.enabled", Flag, "true"),
        row("spark.sql.timeType.enabled", Flag, "false"),
        row("spark.sql.view.maxNestedViewDepth", POSITIVE, "100"),
        row("hive.exec.dynamic.partition", Flag, "true"),
        row("hive.exec.dynamic.partition.mode", Text, "strict"),
        row("hive.exec.max.dynamic.partitions", INT, "1000"),
    ]),
    harmless("They govern Spark's servers, logs and messages.", &[
        row("spark.sql.adaptive.logLevel", LOG_LEVEL, "DEBUG"),
        row("spark.sql.cli.print.header", Flag, "false"),
        row("spark.sql.codegen.logLevel", LOG_LEVEL, "DEBUG"),
        row("spark.sql.connect.enrichError.enabled", Flag, "true"),
        row("spark.sql.connect.serverStacktrace.enabled", Flag, "true"),
        row("spark.sql.connect.shuffleDependency.fileCleanup.enabled", Flag, "false"),
        row("spark.sql.connect.ui.retainedSessions", INT, "200"),
        row("spark.sql.connect.ui.retainedStatements", INT, "200"),
        row("spark.sql.dataFrameQueryContext.enabled", Flag, "true"),
        row("spark.sql.dataframeCache.logLevel", LOG_LEVEL, "TRACE"),
        row("spark.sql.debug", Flag, "false"),
        row("spark.sql.debug.maxToStringFields", INT, "25"),
        row("spark.sql.error.messageFormat", Choice(&["PRETTY", "MINIMAL", "STANDARD", "DEBUG"]), "PRETTY"),
        row("spark.sql.event.truncate.length", COUNT, "2147483647"),
        row("spark.sql.expressionTreeChangeLog.level", LOG_LEVEL, "TRACE"),
        row("spark.sql.hive.thriftServer.async", Flag, "true"),
        row("spark.sql.hive.thriftServer.http.sniHostCheckEnabled", Flag, "true"),
        row("spark.sql.hive.thriftServer.singleSession", Flag, "false"),
        row("spark.sql.legacy.emptyCurrentDBInCli", Flag, "false"),
        row("spark.sql.legacy.hive.thriftServer.allowSettingSystemProperties", Flag, "false"),
        row("spark.sql.legacy.hive.thriftServer.useZeroBasedColumnOrdinalPosition", Flag, "false"),
        row("spark.sql.maxMetadataStringLength", Int(4, i32::MAX), "100"),
        row("spark.sql.maxPlanStringLength", Size(0, 2147483632), "2147483632"),
        row("spark.sql.nameResolutionLog.level", LOG_LEVEL, "TRACE"),
        row("spark.sql.planChangeLog.batches", Text, ""),
        row("spark.sql.planChangeLog.level", LOG_LEVEL, "TRACE"),
        row("spark.sql.planChangeLog.rules", Text, ""),
        row("spark.sql.stackTracesInDataFrameContext", POSITIVE, "1"),
        row("spark.sql.thriftServer.catalogMetadata.enabled", Flag, "false"),
        row("spark.sql.thriftServer.incrementalCollect", Flag, "false"),
        row("spark.sql.thriftServer.interruptOnCancel", Flag, "true"),
        row("spark.sql.thriftServer.queryTimeout", TIME, "0ms"),
        row("spark.sql.thriftserver.scheduler.pool", Text, ""),
        row("spark.sql.thriftserver.shuffleDependency.fileCleanup.enabled", Flag, "false"),
        row("spark.sql.thriftserver.ui.retainedSessions", INT, "200"),
        row("spark.sql.thriftserver.ui.retainedStatements", INT, "200"),
        row("spark.sql.ui.explainMode", Choice(&["simple", "extended", "codegen", "cost", "formatted"]), "formatted"),
        row("spark.sql.ui.retainedExecutions", INT, "1000"),
    ]),
    harmless("They choose how Spark talks to the metastore and commits files, where firesteel has one way.", &[
        row("spark.sql.addPartitionInBatch.size", POSITIVE, "100"),
        row("spark.sql.execution.fastFailOnFileFormatOutput", Flag, "false"),
        row("spark.sql.filesourceTableRelationCacheSize", COUNT, "1000"),
        row("spark.sql.hive.advancedPartitionPredicatePushdown.enabled", Flag, "true"),
        row("spark.sql.hive.caseSensitiveInferenceMode", Choice(&["INFER_AND_SAVE", "INFER_ONLY", "NEVER_INFER"]), "NEVER_INFER"),
        row("spark.sql.hive.convertInsertingPartitionedTable", Flag, "true"),
        row("spark.sql.hive.convertInsertingUnpartitionedTable", Flag, "true"),
        row("spark.sql.hive.convertMetastoreAsNullable", Flag, "false"),
        row("spark.sql.hive.convertMetastoreCtas", Flag, "true"),
        row("spark.sql.hive.convertMetastoreInsertDir", Flag, "true"),
        row("spark.sql.hive.convertMetastoreOrc", Flag, "true"),
        row("spark.sql.hive.convertMetastoreParquet", Flag, "true"),
        row("spark.sql.hive.dropPartitionByName.enabled", Flag, "false"),
        row("spark.sql.hive.filesourcePartitionFileCacheSize", LONG, "262144000"),
        row("spark.sql.hive.gatherFastStats", Flag, "true"),
        row("spark.sql.hive.initializeMetastoreFormatClasses", Flag, "true"),
        row("spark.sql.hive.metastore.barrierPrefixes", Text, ""),
        row("spark.sql.hive.metastore.jars", Text, "builtin"),
        row("spark.sql.hive.metastore.jars.path", Text, ""),
        row("spark.sql.hive.metastore.sharedPrefixes", Text, ""),
        row("spark.sql.hive.metastore.version", Text, "2.3.10"),
        row("spark.sql.hive.metastorePartitionPruning", Flag, "true"),
        row("spark.sql.hive.metastorePartitionPruningFallbackOnException", Flag, "false"),
        row("spark.sql.hive.metastorePartitionPruningFastFallback", Flag, "false"),
        row("spark.sql.hive.metastorePartitionPruningInSetThreshold", POSITIVE, "1000"),
        row("spark.sql.hive.tablePropertyLengthThreshold", INT, ""),
        row("spark.sql.hive.useDelegateForSymlinkTextInputFormat", Flag, "true"),
        row("spark.sql.hive.version", Text, "2.3.10"),
        row("spark.sql.legacy.useV1Command", Flag, "false"),
        row("spark.sql.metadataCacheTTLSeconds", TIME, "-1000ms"),
        row("spark.sql.orc.impl", Choice(&["hive", "native"]), "native"),
        row("spark.sql.parquet.output.committer.class", Text, "org.apache.parquet.hadoop.ParquetOutputCommitter"),
        row("spark.sql.sources.commitProtocolClass", Text, ""),
        row("spark.sql.sources.disabledJdbcConnProviderList", Text, ""),
        row("spark.sql.sources.outputCommitterClass", Text, ""),
        row("spark.sql.sources.schemaStringLengthThreshold", INT, "4000"),
        row("spark.sql.sources.useV1SourceList", Text, "avro,csv,json,kafka,orc,parquet,text"),
        row("spark.sql.truncateTable.ignorePermissionAcl.enabled", Flag, "false"),
    ]),
    harmless("They tune Spark's planner, memory and readers.", &[
        row("spark.sql.adaptive.advisoryPartitionSizeInBytes", Size(1, i64::MAX), "64MB"),
        row("spark.sql.adaptive.applyFinalStageShuffleOptimizations", Flag, "true"),
        row("spark.sql.adaptive.autoBroadcastJoinThreshold", SIZE, ""),
        row("spark.sql.adaptive.coalescePartitions.enabled", Flag, "true"),
        row("spark.sql.adaptive.coalescePartitions.initialPartitionNum", POSITIVE, ""),
        row("spark.sql.adaptive.coalescePartitions.maxReducerPartitionsPerTask", POSITIVE, "2147483647"),
        row("spark.sql.adaptive.coalescePartitions.minPartitionNum", POSITIVE, ""),
        row("spark.sql.adaptive.coalescePartitions.minPartitionSize", Size(1, i64::MAX), "1MB"),
        row("spark.sql.adaptive.coalescePartitions.parallelismFirst", Flag, "true"),
        row("spark.sql.adaptive.convertSortMergeJoinToShuffledHashJoin.enabled", Flag, "true"),
        row("spark.sql.adaptive.convertSortMergeJoinToShuffledHashJoin.lookThroughOperators.enabled", Flag, "false"),
        row("spark.sql.adaptive.convertSortMergeJoinToShuffledHashJoin.minWideningFactor", Double(f64::MIN_POSITIVE, f64::MAX), "1.0"),
        row("spark.sql.adaptive.costEvaluator.countLocalSort.enabled", Flag, "false"),
        row("spark.sql.adaptive.customCostEvaluatorClass", Text, ""),
        row("spark.sql.adaptive.enabled", Flag, "true"),
        row("spark.sql.adaptive.fetchShuffleBlocksInBatch", Flag, "true"),
        row("spark.sql.adaptive.forceApply", Flag, "false"),
        row("spark.sql.adaptive.forceOptimizeSkewedJoin", Flag, "false"),
        row("spark.sql.adaptive.localShuffleReader.enabled", Flag, "true"),
        row("spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", SIZE, "0b"),
        row("spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin", Double(0.0, f64::MAX), "0.2"),
        row("spark.sql.adaptive.optimizeSkewsInRebalancePartitions.enabled", Flag, "true"),
        row("spark.sql.adaptive.optimizer.excludedRules", Text, ""),
        row("spark.sql.adaptive.rebalancePartitionsSmallPartitionFactor", BETWEEN_0_AND_1, "0.2"),
        row("spark.sql.adaptive.shuffle.targetPostShuffleInputSize", Size(1, i64::MAX), "64MB"),
        row("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", SIZE, "256MB"),
        row("spark.sql.alwaysInlineCommonExpr", Flag, "false"),
        row("spark.sql.analyzer.canonicalization.multiCommutativeOpMemoryOptThreshold", INT, "3"),
        row("spark.sql.analyzer.dontDeduplicateExpressionIfExprIdInOutput", Flag, "true"),
        row("spark.sql.analyzer.expandTagPassthroughDuplicates", Flag, "true"),
        row("spark.sql.analyzer.singlePassResolver.dualRunSampleRate", DOUBLE, "0.1"),
        row("spark.sql.analyzer.singlePassResolver.dualRunWithLegacy", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.enableAsOfJoinResolution", Flag, "true"),
        row("spark.sql.analyzer.singlePassResolver.enabled", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.enabledTentatively", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.exposeResolverGuardFailure", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.preventUsingAliasesFromNonDirectChildren", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.relationBridging.enabled", Flag, "true"),
        row("spark.sql.analyzer.singlePassResolver.returnSinglePassResultInDualRun", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.runExtendedResolutionChecks", Flag, "true"),
        row("spark.sql.analyzer.singlePassResolver.runHeavyExtendedResolutionChecks", Flag, "true"),
        row("spark.sql.analyzer.singlePassResolver.throwFromResolverGuard", Flag, "false"),
        row("spark.sql.analyzer.singlePassResolver.validationEnabled", Flag, "true"),
        row("spark.sql.analyzer.strictDataFrameColumnResolution", Flag, "true"),
        row("spark.sql.analyzer.unionIsResolvedWhenDuplicatesPerChildResolved", Flag, "true"),
        row("spark.sql.analyzer.uniqueNecessaryMetadataColumns", Flag, "true"),
        row("spark.sql.broadcastExchange.maxThreadThreshold", Int(1, 128), "128"),
        row("spark.sql.bucketing.coalesceBucketsInJoin.enabled", Flag, "false"),
        row("spark.sql.bucketing.coalesceBucketsInJoin.maxBucketRatio", POSITIVE, "4"),
        row("spark.sql.cartesianProductExec.buffer.in.memory.threshold", INT, "4096"),
        row("spark.sql.cartesianProductExec.buffer.spill.size.threshold", Size(1, i64::MAX), ""),
        row("spark.sql.cartesianProductExec.buffer.spill.threshold", INT, "2147483647"),
        row("spark.sql.cbo.enabled", Flag, "false"),
        row("spark.sql.cbo.joinReorder.card.weight", Double(0.0, 1.0), "0.7"),
        row("spark.sql.cbo.joinReorder.dp.star.filter", Flag, "false"),
        row("spark.sql.cbo.joinReorder.dp.threshold", POSITIVE, "12"),
        row("spark.sql.cbo.joinReorder.enabled", Flag, "false"),
        row("spark.sql.cbo.planStats.enabled", Flag, "false"),
        row("spark.sql.cbo.starJoinFTRatio", DOUBLE, "0.9"),
        row("spark.sql.cbo.starSchemaDetection", Flag, "false"),
        row("spark.sql.classic.shuffleDependency.fileCleanup.enabled", Flag, "false"),
        row("spark.sql.codegen.aggregate.fastHashMap.capacityBit", Int(10, 20), "16"),
        row("spark.sql.codegen.aggregate.map.twolevel.enabled", Flag, "true"),
        row("spark.sql.codegen.aggregate.map.twolevel.partialOnly", Flag, "true"),
        row("spark.sql.codegen.aggregate.map.vectorized.enable", Flag, "false"),
        row("spark.sql.codegen.aggregate.sortAggregate.enabled", Flag, "true"),
        row("spark.sql.codegen.aggregate.sortAggregate.withKeys.enabled", Flag, "true"),
        row("spark.sql.codegen.aggregate.splitAggregateFunc.enabled", Flag, "true"),
        row("spark.sql.codegen.broadcastCleanedSourceThreshold", INT, "-1"),
        row("spark.sql.codegen.cache.maxEntries", COUNT, "100"),
        row("spark.sql.codegen.comments", Flag, "false"),
        row("spark.sql.codegen.compiler", Choice(&["janino", "jdk"]), "janino"),
        row("spark.sql.codegen.factoryMode", Choice(&["FALLBACK", "CODEGEN_ONLY", "NO_CODEGEN"]), "FALLBACK"),
        row("spark.sql.codegen.fallback", Flag, "true"),
        row("spark.sql.codegen.hugeMethodLimit", INT, "65535"),
        row("spark.sql.codegen.join.buildSideOuterShuffledHashJoin.enabled", Flag, "true"),
        row("spark.sql.codegen.join.existenceSortMergeJoin.enabled", Flag, "true"),
        row("spark.sql.codegen.join.fullOuterShuffledHashJoin.enabled", Flag, "true"),
        row("spark.sql.codegen.join.fullOuterSortMergeJoin.enabled", Flag, "true"),
        row("spark.sql.codegen.logging.maxLines", Int(-1, i32::MAX), "1000"),
        row("spark.sql.codegen.maxFields", INT, "100"),
        row("spark.sql.codegen.methodSplitThreshold", POSITIVE, "1024"),
        row("spark.sql.codegen.splitConsumeFuncByOperator", Flag, "true"),
        row("spark.sql.codegen.useIdInClassName", Flag, "true"),
        row("spark.sql.codegen.wholeStage", Flag, "true"),
        row("spark.sql.codegen.wholeStage.union.enabled", Flag, "true"),
        row("spark.sql.codegen.wholeStage.union.maxChildren", Int(2, i32::MAX), "64"),
        row("spark.sql.columnVector.offheap.enabled", Flag, ""),
        row("spark.sql.constraintPropagation.enabled", Flag, "true"),
        row("spark.sql.avro.filterPushdown.enabled", Flag, "true"),
        row("spark.sql.avro.zstandard.bufferPool.enabled", Flag, "false"),
        row("spark.sql.csv.filterPushdown.enabled", Flag, "true"),
        row("spark.sql.csv.parser.inputBufferSize", INT, ""),
        row("spark.sql.cteRecursionAnchorRowsLimitToConvertToLocalRelation", INT, "100"),
        row("spark.sql.cteRelationDefMaxRows.enabled", Flag, "true"),
        row("spark.sql.dataSource.alwaysCreateV2Predicate", Flag, "true"),
        row("spark.sql.dataSource.skipAssertOnPredicatePushdown", Flag, "true"),
        row("spark.sql.defaultCacheStorageLevel", Choice(&["NONE", "DISK_ONLY", "DISK_ONLY_2", "DISK_ONLY_3", "MEMORY_ONLY", "MEMORY_ONLY_2", "MEMORY_ONLY_SER", "MEMORY_ONLY_SER_2", "MEMORY_AND_DISK", "MEMORY_AND_DISK_2", "MEMORY_AND_DISK_SER", "MEMORY_AND_DISK_SER_2", "OFF_HEAP"]), "MEMORY_AND_DISK"),
        row("spark.sql.defaultSizeInBytes", SIZE, "9223372036854775807b"),
        row("spark.sql.dropDuplicates.deterministicKeyOrder.enabled", Flag, "true"),
        row("spark.sql.enforceTypeCoercionBeforeUnionDeduplication.enabled", Flag, "true"),
        row("spark.sql.exchange.reuse", Flag, "true"),
        row("spark.sql.execution.broadcastHashJoin.outputPartitioningExpandLimit", COUNT, "8"),
        row("spark.sql.execution.bypassPartialAggregation", Flag, "false"),
        row("spark.sql.execution.combineAdjacentAggregation", Flag, "true"),
        row("spark.sql.execution.datasources.hadoopLineRecordReader.enabled", Flag, "true"),
        row("spark.sql.execution.interruptOnCancel", Flag, "true"),
        row("spark.sql.execution.pushDownLocalSort", Flag, "true"),
        row("spark.sql.execution.pushDownLocalSort.throughCardinalityReducer", Flag, "false"),
        row("spark.sql.execution.rangeExchange.sampleSizePerPartition", INT, "100"),
        row("spark.sql.execution.removeRedundantProjects", Flag, "true"),
        row("spark.sql.execution.removeRedundantSorts", Flag, "true"),
        row("spark.sql.execution.replaceHashWithSortAgg", Flag, "true"),
        row("spark.sql.execution.reuseSubquery", Flag, "true"),
        row("spark.sql.execution.sortBeforeRepartition", Flag, "true"),
        row("spark.sql.execution.topKSortFallbackThreshold", INT, "2147483632"),
        row("spark.sql.execution.useHashAggregateExec", Flag, "true"),
        row("spark.sql.execution.useObjectHashAggregateExec", Flag, "true"),
        row("spark.sql.execution.usePartitionEvaluator", Flag, "false"),
        row("spark.sql.files.maxPartitionBytes", SIZE, "128MB"),
        row("spark.sql.files.maxPartitionNum", POSITIVE, ""),
        row("spark.sql.files.minPartitionNum", POSITIVE, ""),
        row("spark.sql.files.openCostInBytes", SIZE, "4MB"),
        row("spark.sql.inMemoryColumnarStorage.batchSize", INT, "10000"),
        row("spark.sql.inMemoryColumnarStorage.compressed", Flag, "true"),
        row("spark.sql.inMemoryColumnarStorage.enableVectorizedReader", Flag, "true"),
        row("spark.sql.inMemoryColumnarStorage.hugeVectorReserveRatio", DOUBLE, "1.2"),
        row("spark.sql.inMemoryColumnarStorage.hugeVectorThreshold", SIZE, "-1b"),
        row("spark.sql.inMemoryColumnarStorage.partitionPruning", Flag, "true"),
        row("spark.sql.inMemoryTableScanStatistics.enable", Flag, "false"),
        row("spark.sql.join.preferSortMergeJoin", Flag, "true"),
        row("spark.sql.join.splitStreamedSideJoinCondition", Flag, "false"),
        row("spark.sql.json.filterPushdown.enabled", Flag, "true"),
        row("spark.sql.json.useUnsafeRow", Flag, "false"),
        row("spark.sql.lazySetOperatorOutput.enabled", Flag, "true"),
        row("spark.sql.leafNodeDefaultParallelism", POSITIVE, ""),
        row("spark.sql.legacy.bucketedTableScan.outputOrdering", Flag, "false"),
        row("spark.sql.lightweightPlanChangeValidation", Flag, "true"),
        row("spark.sql.limit.initialNumPartitions", POSITIVE, "1"),
        row("spark.sql.limit.scaleUpFactor", INT, "4"),
        row("spark.sql.maxConcurrentOutputFileWriters", INT, "0"),
        row("spark.sql.maxSinglePartitionBytes", SIZE, "128m"),
        row("spark.sql.objectHashAggregate.sortBased.fallbackThreshold", INT, "128"),
        row("spark.sql.optimizeNullAwareAntiJoin", Flag, "true"),
        row("spark.sql.optimizeNullAwareAntiJoin.broadcastThreshold", SIZE, "-1b"),
        row("spark.sql.optimizer.avoidCollapseUDFWithExpensiveExpr", Flag, "true"),
        row("spark.sql.optimizer.avoidDoubleFilterEval", Flag, "true"),
        row("spark.sql.optimizer.canChangeCachedPlanOutputPartitioning", Flag, "false"),
        row("spark.sql.optimizer.collapseProjectAlwaysInline", Flag, "false"),
        row("spark.sql.optimizer.datasourceV2ExprFolding", Flag, "true"),
        row("spark.sql.optimizer.datasourceV2JoinPushdown", Flag, "false"),
        row("spark.sql.optimizer.dynamicPartitionPruning.broadcastProjection.enabled", Flag, "false"),
        row("spark.sql.optimizer.dynamicPartitionPruning.broadcastProjection.maxBytes", Size(0, i64::MAX), "8MB"),
        row("spark.sql.optimizer.dynamicPartitionPruning.broadcastProjection.maxRows", COUNT, "10000"),
        row("spark.sql.optimizer.dynamicPartitionPruning.broadcastProjection.maxSourceBytes", Size(0, i64::MAX), "128MB"),
        row("spark.sql.optimizer.dynamicPartitionPruning.enabled", Flag, "true"),
        row("spark.sql.optimizer.dynamicPartitionPruning.fallbackFilterRatio", DOUBLE, "0.5"),
        row("spark.sql.optimizer.dynamicPartitionPruning.reuseBroadcastOnly", Flag, "true"),
        row("spark.sql.optimizer.dynamicPartitionPruning.useStats", Flag, "true"),
        row("spark.sql.optimizer.enableCsvExpressionOptimization", Flag, "true"),
        row("spark.sql.optimizer.enableJsonExpressionOptimization", Flag, "true"),
        row("spark.sql.optimizer.excludeSubqueryRefsFromRemoveRedundantAliases.enabled", Flag, "true"),
        row("spark.sql.optimizer.excludedRules", Text, ""),
        row("spark.sql.optimizer.expression.nestedPruning.enabled", Flag, "true"),
        row("spark.sql.optimizer.expressionProjectionCandidateLimit", INT, "100"),
        row("spark.sql.optimizer.getJsonObjectSharedParsing.enabled", Flag, "false"),
        row("spark.sql.optimizer.inSetConversionThreshold", INT, "10"),
        row("spark.sql.optimizer.inSetSwitchThreshold", Int(0, 600), "400"),
        row("spark.sql.optimizer.mapLookupHashThreshold", COUNT, "1000"),
        row("spark.sql.optimizer.maxIterations", INT, "100"),
        row("spark.sql.optimizer.mergeSubplans.filterPropagation.dsv2SymmetricFilterPropagation.enabled", Flag, "false"),
        row("spark.sql.optimizer.mergeSubplans.filterPropagation.enabled", Flag, "true"),
        row("spark.sql.optimizer.mergeSubplans.filterPropagation.symmetricFilterPropagation.enabled", Flag, "false"),
        row("spark.sql.optimizer.mergeSubplans.filterPropagation.throughJoin.enabled", Flag, "false"),
        row("spark.sql.optimizer.metadataOnly", Flag, "false"),
        row("spark.sql.optimizer.nestedPredicatePushdown.supportedFileSources", Text, "parquet,orc"),
        row("spark.sql.optimizer.nestedSchemaPruning.enabled", Flag, "true"),
        row("spark.sql.optimizer.optimizeExpandRatio", Int(-1, i32::MAX), "-1"),
        row("spark.sql.optimizer.optimizeOneRowRelationSubquery", Flag, "true"),
        row("spark.sql.optimizer.optimizeOneRowRelationSubquery.alwaysInline", Flag, "true"),
        row("spark.sql.optimizer.optimizeUncorrelatedInSubqueriesInJoinCondition.enabled", Flag, "true"),
        row("spark.sql.optimizer.plannedWrite.enabled", Flag, "true"),
        row("spark.sql.optimizer.preserveAliasMetadataWhenCollapsingProjects", Flag, "true"),
        row("spark.sql.optimizer.propagateDistinctKeys.enabled", Flag, "true"),
        row("spark.sql.optimizer.pruneFiltersCanPruneStreamingSubplan", Flag, "false"),
        row("spark.sql.optimizer.pullHintsIntoSubqueries", Flag, "true"),
        row("spark.sql.optimizer.pushDownJoinThroughUnion.enabled", Flag, "false"),
        row("spark.sql.optimizer.replaceExceptWithFilter", Flag, "true"),
        row("spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold", SIZE, "10GB"),
        row("spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold", SIZE, "10MB"),
        row("spark.sql.optimizer.runtime.bloomFilter.enabled", Flag, "true"),
        row("spark.sql.optimizer.runtime.bloomFilter.expectedNumItems", LONG, "1000000"),
        row("spark.sql.optimizer.runtime.bloomFilter.materializedCreationSideThreshold", SIZE, "100MB"),
        row("spark.sql.optimizer.runtime.bloomFilter.maxNumBits", LONG, "67108864"),
        row("spark.sql.optimizer.runtime.bloomFilter.maxNumItems", LONG, "4000000"),
        row("spark.sql.optimizer.runtime.bloomFilter.numBits", LONG, "8388608"),
        row("spark.sql.optimizer.runtime.rowLevelOperationGroupFilter.enabled", Flag, "true"),
        row("spark.sql.optimizer.runtimeFilter.number.threshold", COUNT, "10"),
        row("spark.sql.optimizer.scalarSubqueryUseSingleJoin", Flag, "true"),
        row("spark.sql.optimizer.serializer.nestedSchemaPruning.enabled", Flag, "true"),
        row("spark.sql.optimizer.singleTaskExecution.aggregation", Flag, "false"),
        row("spark.sql.optimizer.singleTaskExecution.enabled", Flag, "false"),
        row("spark.sql.optimizer.singleTaskExecution.expand", Flag, "false"),
        row("spark.sql.optimizer.singleTaskExecution.limitOffset", Flag, "false"),
        row("spark.sql.optimizer.singleTaskExecution.localTableScan.minRows", INT, "1"),
        row("spark.sql.optimizer.singleTaskExecution.localTableScan.threshold", INT, "1000"),
        row("spark.sql.optimizer.singleTaskExecution.maxNumFiles", INT, "1"),
        row("spark.sql.optimizer.singleTaskExecution.minNumBytes", LONG, "1"),
        row("spark.sql.optimizer.singleTaskExecution.minNumFiles", INT, "1"),
        row("spark.sql.optimizer.singleTaskExecution.sort", Flag, "false"),
        row("spark.sql.optimizer.singleTaskExecution.window", Flag, "false"),
        row("spark.sql.optimizer.windowGroupLimitThreshold", Int(-1, i32::MAX), "1000"),
        row("spark.sql.optimizer.wrapExistsInAggregateFunction", Flag, "true"),
        row("spark.sql.orc.aggregatePushdown", Flag, "false"),
        row("spark.sql.orc.columnarReaderBatchSize", INT, "4096"),
        row("spark.sql.orc.columnarWriterBatchSize", INT, "1024"),
        row("spark.sql.orc.enableNestedColumnVectorizedReader", Flag, "true"),
        row("spark.sql.orc.enableVectorizedReader", Flag, "true"),
        row("spark.sql.orc.filterPushdown", Flag, "true"),
        row("spark.sql.orderingAwareLimitOffset", Flag, "true"),
        row("spark.sql.parquet.aggregatePushdown", Flag, "false"),
        row("spark.sql.parquet.columnarReaderBatchSize", INT, "4096"),
        row("spark.sql.parquet.enableNestedColumnVectorizedReader", Flag, "true"),
        row("spark.sql.parquet.enableNullTypeVectorizedReader", Flag, "true"),
        row("spark.sql.parquet.enableVectorizedReader", Flag, "true"),
        row("spark.sql.parquet.filterPushdown", Flag, "true"),
        row("spark.sql.parquet.filterPushdown.date", Flag, "true"),
        row("spark.sql.parquet.filterPushdown.decimal", Flag, "true"),
        row("spark.sql.parquet.filterPushdown.string.startsWith", Flag, "true"),
        row("spark.sql.parquet.filterPushdown.stringPredicate", Flag, "true"),
        row("spark.sql.parquet.filterPushdown.timestamp", Flag, "true"),
        row("spark.sql.parquet.pushdown.inFilterThreshold", COUNT, "10"),
        row("spark.sql.parquet.recordLevelFilter.enabled", Flag, "false"),
        row("spark.sql.parquet.respectSummaryFiles", Flag, "false"),
        row("spark.sql.parser.eagerEvalOfUnresolvedInlineTable", Flag, "true"),
        row("spark.sql.parser.manageParserCaches", Flag, "false"),
        row("spark.sql.parser.parserDfaCacheFlushRatio", Double(f64::MIN, 100.0), "-1.0"),
        row("spark.sql.parser.parserDfaCacheFlushThreshold", INT, "-1"),
        row("spark.sql.planChangeValidation", Flag, "false"),
        row("spark.sql.planChangeValidation.nullability", Flag, "false"),
        row("spark.sql.requireAllClusterKeysForCoPartition", Flag, "true"),
        row("spark.sql.requireAllClusterKeysForDistribution", Flag, "false"),
        row("spark.sql.resultQueryStage.maxThreadThreshold", Int(1, 1024), "1024"),
        row("spark.sql.runCollationTypeCastsBeforeAliasAssignment.enabled", Flag, "true"),
        row("spark.sql.sessionWindow.buffer.in.memory.threshold", INT, "4096"),
        row("spark.sql.sessionWindow.buffer.spill.size.threshold", Size(1, i64::MAX), ""),
        row("spark.sql.sessionWindow.buffer.spill.threshold", INT, "2147483647"),
        row("spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch", Flag, "true"),
        row("spark.sql.shuffle.orderIndependentChecksum.enableQueryLevelRollbackOnMismatch", Flag, "false"),
        row("spark.sql.shuffle.orderIndependentChecksum.enabled", Flag, "true"),
        row("spark.sql.shuffle.spreadNullJoinKeys.enabled", Flag, "false"),
        row("spark.sql.shuffleDependency.fileCleanup.enabled", Flag, "false"),
        row("spark.sql.shuffleDependency.skipMigration.enabled", Flag, "false"),
        row("spark.sql.shuffleExchange.maxThreadThreshold", Int(1, 1024), "1024"),
        row("spark.sql.shuffledHashJoinFactor", POSITIVE, "3"),
        row("spark.sql.sort.enableRadixSort", Flag, "true"),
        row("spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", INT, "2147483632"),
        row("spark.sql.sortMergeJoinExec.buffer.spill.size.threshold", Size(1, i64::MAX), ""),
        row("spark.sql.sortMergeJoinExec.buffer.spill.threshold", INT, "2147483647"),
        row("spark.sql.sources.bucketing.autoBucketedScan.enabled", Flag, "true"),
        row("spark.sql.sources.bucketing.enabled", Flag, "true"),
        row("spark.sql.sources.fileCompressionFactor", Double(f64::MIN_POSITIVE, f64::MAX), "1.0"),
        row("spark.sql.sources.ignoreDataLocality", Flag, "false"),
        row("spark.sql.sources.parallelPartitionDiscovery.parallelism", INT, "10000"),
        row("spark.sql.sources.parallelPartitionDiscovery.threshold", COUNT, "32"),
        row("spark.sql.sources.structPredicateDecompose.enabled", Flag, "true"),
        row("spark.sql.sources.structPredicateDecompose.maxFields", POSITIVE, "100"),
        row("spark.sql.sources.useListFilesFileSystemList", Text, "s3a"),
        row("spark.sql.sources.v2.bucketing.allowCompatibleTransforms.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.allowKeysSubsetOfPartitionKeys.enabled", Flag, "false").formerly(&["spark.sql.sources.v2.bucketing.allowJoinKeysSubsetOfPartitionKeys.enabled"]),
        row("spark.sql.sources.v2.bucketing.enabled", Flag, "true"),
        row("spark.sql.sources.v2.bucketing.partiallyClusteredDistribution.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.partition.filter.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.partitionKeyOrdering.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.preserveKeyOrderingOnCoalesce.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.preserveOrderingOnCoalesce.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.pushPartValues.enabled", Flag, "true"),
        row("spark.sql.sources.v2.bucketing.shuffle.enabled", Flag, "false"),
        row("spark.sql.sources.v2.bucketing.sorting.enabled", Flag, "false"),
        row("spark.sql.statistics.fallBackToHdfs", Flag, "false"),
        row("spark.sql.statistics.histogram.enabled", Flag, "false"),
        row("spark.sql.statistics.histogram.numBins", Int(2, i32::MAX), "254"),
        row("spark.sql.statistics.ndv.maxError", DOUBLE, "0.05"),
        row("spark.sql.statistics.parallelFileListingInStatsComputation.enabled", Flag, "true"),
        row("spark.sql.statistics.percentile.accuracy", INT, "10000"),
        row("spark.sql.statistics.size.autoUpdate.enabled", Flag, "false"),
        row("spark.sql.statistics.updatePartitionStatsInAnalyzeTable.enabled", Flag, "false"),
        row("spark.sql.subexpressionElimination.cache.maxEntries", COUNT, "100"),
        row("spark.sql.subexpressionElimination.enabled", Flag, "true"),
        row("spark.sql.subexpressionElimination.filterExec.enabled", Flag, "true"),
        row("spark.sql.subexpressionElimination.skipForShortcutExpr", Flag, "false"),
        row("spark.sql.subquery.maxThreadThreshold", Int(1, 128), "16"),
        row("spark.sql.unionOutputPartitioning", Flag, "true"),
        row("spark.sql.useCommonExprIdForAlias", Flag, "true"),
        row("spark.sql.window.segmentTree.blockSize", Int(16, i32::MAX), "65536"),
        row("spark.sql.window.segmentTree.enabled", Flag, "false"),
        row("spark.sql.window.segmentTree.fanout", Int(2, i32::MAX), "16"),
        row("spark.sql.window.segmentTree.minPartitionRows", POSITIVE, "64"),
        row("spark.sql.windowExec.buffer.in.memory.threshold", INT, "4096"),
        row("spark.sql.windowExec.buffer.spill.size.threshold", Size(1, i64::MAX), ""),
        row("spark.sql.windowExec.buffer.spill.threshold", INT, "2147483647"),
    ]),
];
