//! The table of error classes, and the SQLSTATE and parameters that errors carry.

use std::collections::BTreeSet;

use firesteel::{Engine, Error};
use firesteel_types::ErrorClass;
use firesteel_types::wire::SentError;

use crate::support::{product_sources, run_all, session, try_run};

/// Strings of the source that only look like classes.
const NOT_CLASSES: &str = "
    CARGO_PKG_VERSION COLUMN_STATS_ACCURATE CONVERT_TO_NULL CURRENT_DEFAULT DAYOFWEEK_ISO DECIMAL_TEXT
    DOW_ISO EXISTS_DEFAULT EXTERNAL_TABLE FIRESTEEL_HISTORY LAST_WIN MANAGED_TABLE PERF_BUILDID_DIR
    REPARTITION_BY_RANGE RUST_BACKTRACE SHUFFLE_HASH SHUFFLE_MERGE SHUFFLE_REPLICATE_NL
    STOP_AT_DELIMITER TIMESTAMP_LTZ TIMESTAMP_MILLIS TIMESTAMP_NTZ TRANSLATED_TO_EXTERNAL
    FIRESTEEL_REMOTE PYSPARK_PYTHON SPARK_CONNECT_AUTHENTICATE_TOKEN SPARK_CONNECT_MODE_ENABLED
    SPARK_REMOTE UTF8_BINARY VERIFY_CA VERIFY_IDENTITY VIRTUAL_VIEW APPLICATION_DEFAULT AWS_PROFILE
    AZURE_STORAGE_ACCOUNT AZURE_STORAGE_CONNECTION_STRING AZURE_STORAGE_ENDPOINT AZURE_STORAGE_KEY
    COMPUTE_ENGINE DO_NOT_UPDATE_STATS SERVICE_ACCOUNT_JSON_KEYFILE STORAGE_EMULATOR_HOST
    SYSTEM_TIME SYSTEM_VERSION ISO_8859_1 UTF_16 UTF_16BE UTF_16LE UTF_32 TABLE_NOT_ANALYZED
    ACCENT_SENSITIVITY BACK_TO_DELIMITER CASE_SENSITIVITY CURRENT_DATABASE CURRENT_SCHEMA DEFAULT_PATH
    ICU_VERSION NO_PAD PAD_ATTRIBUTE RAISE_ERROR SKIP_VALUE STOP_AT_CLOSING_QUOTE SYSTEM_PATH
    MATCH_CONDITION METRIC_VIEW
";

/// Words in capitals with underscores between them, as in `UNRESOLVED_COLUMN.WITH_SUGGESTION`.
fn looks_like_a_class(text: &str) -> bool {
    let is_word_byte = |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    let joins_words =
        |bytes: &[u8]| bytes[0].is_ascii_uppercase() && bytes[1] == b'_' && is_word_byte(bytes[2]);
    text.bytes().all(|byte| is_word_byte(byte) || b"_.".contains(&byte))
        && text.as_bytes().windows(3).any(joins_words)
        && !text.starts_with("__")
}

#[test]
fn the_table_has_the_classes_that_the_source_has() {
    let sources = product_sources();
    let strings = sources.iter().flat_map(|source| source.split('"'));
    let is_exempt = |text: &str| NOT_CLASSES.split_whitespace().any(|other| other == text);
    let used: BTreeSet<_> =
        strings.filter(|text| looks_like_a_class(text) && !is_exempt(text)).collect();
    let listed: BTreeSet<_> = ErrorClass::all().map(|class| class.name).collect();
    let missing = &used - &listed;
    assert!(
        missing.is_empty(),
        "Add to types/src/error_classes.txt, or to NOT_CLASSES: {missing:?}"
    );
}

#[test]
fn the_table_is_in_order_and_has_valid_states() {
    assert!(ErrorClass::all().is_sorted_by(|a, b| a.name < b.name));
    for ErrorClass { name, sql_state, .. } in ErrorClass::all() {
        let is_valid = |state: &str| state.len() == 5 && state.chars().all(char::is_alphanumeric);
        assert!(sql_state.map_or(name.starts_with("_LEGACY_"), is_valid), "{name}");
    }
}

fn details(error: &Error) -> String {
    let parameters = error.parameters().map(|(name, value)| format!(" {name}={value}"));
    format!("{}{}", error.sql_state().unwrap(), String::from_iter(parameters))
}

/// Spark gives these values, and for some classes more parameters.
#[test]
fn errors_have_the_state_and_the_parameters_of_spark() {
    for engine in [Engine::Jit, Engine::Interpreted] {
        let session = session(engine);
        run_all(
            &session,
            "CREATE DATABASE shop; CREATE TABLE shop.sales (n INT); DECLARE day = 1;
             CREATE TEMPORARY VIEW one AS SELECT id FROM range(1)",
        );
        for (sql, wanted) in CASES {
            assert_eq!(details(&try_run(&session, sql).unwrap_err()), *wanted, "{sql}");
        }
    }
}

#[rustfmt::skip]
const CASES: &[(&str, &str)] = &[
    ("SELECT * FROM shop.nothing", "42P01 relationName=`shop`.`nothing`"),
    ("CREATE TABLE shop.sales (n INT)", "42P07 relationName=`spark_catalog`.`shop`.`sales`"),
    ("CREATE TEMPORARY VIEW one AS SELECT 1", "42P07 relationName=`one`"),
    ("USE nowhere", "42704 schemaName=`spark_catalog`.`nowhere`"),
    ("CREATE DATABASE shop", "42P06 schemaName=`shop`"),
    ("DROP DATABASE shop", "2BP01 schemaName=`shop`"),
    ("CREATE TABLE twice (n INT, n INT)", "42711 columnName=`n`"),
    ("DECLARE day = 2", "42723 variableName=`system`.`session`.`day`"),
    ("SELECT idd FROM range(1)", "42703 objectName=`idd` proposal=`id`"),
    ("SELECT one.idd", "42703 objectName=`one`.`idd`"),
    ("SELECT id FROM one a, one b", "42704 name=`id` referenceNames=[`a`.`id`, `b`.`id`]"),
    ("SELECT struct(id).x FROM one", "42704 fieldName=`x` fields=`id`"),
    ("SELECT nothing(1)", "42883 routineName=`nothing`"),
    ("SELECT abs(1, 2)", "42605 functionName=`abs` expectedNum=1 actualNum=2"),
    ("SELECT CAST(array(1) AS INT)", "42K09 srcType=\"ARRAY<INT>\" targetType=\"INT\""),
    ("SELECT int(id || 'x') FROM one", "22018 expression='0x' sourceType=\"STRING\" targetType=\"INT\""),
    ("SELECT tinyint(id + 300) FROM one", "22003 targetType=\"TINYINT\""),
    ("SELECT CAST(id + 300 AS DECIMAL(3, 1)) FROM one", "22003 precision=3 scale=1"),
    ("SELECT 1 / id FROM one", "22012 config=\"spark.sql.ansi.enabled\""),
    ("SELECT array(1)[id + 2] FROM one", "22003 indexValue=2 arraySize=1"),
    ("SELECT element_at(array(1), int(id) + 2) FROM one", "22003 indexValue=2 arraySize=1"),
    ("SELECT map(id, 1, id, 2) FROM one", "23505 key=0"),
    ("SELECT raise_error('row ' || id) FROM one", "P0001 errorMessage=row 0"),
    ("SET spark.sql.adaptive.enabled=ture", "22022 confValue=ture confName=spark.sql.adaptive.enabled"),
    ("SELECT from_utc_timestamp(now(), 'Mars')", "22009 timeZone=Mars"),
];

#[test]
fn parameters_travel_from_a_worker() {
    let error = try_run(&session(Engine::Auto), "SELECT raise_error('stop')").unwrap_err();
    assert_eq!(details(&SentError::from(error).into_error()), "P0001 errorMessage=stop");
}

#[test]
fn a_class_of_the_users_has_no_state() {
    assert_eq!(Error::new("OUT_OF_STOCK", "There is none left.").sql_state(), None);
    assert_eq!(Error::not_implemented("This").sql_state(), Some("0A000"));
}
