use std::collections::HashSet;

use super::*;
use crate::wire;

fn settings(pairs: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    pairs.iter().for_each(|(key, value)| settings.set(key, value).unwrap());
    settings
}

fn outcome(key: &str, value: &str) -> String {
    Settings::default().set(key, value).map_or_else(|error| error.class().into(), |()| "ok".into())
}

#[test]
fn no_key_is_declared_twice() {
    let mut seen = HashSet::new();
    for name in Declaration::all().iter().flat_map(Declaration::names) {
        assert!(seen.insert(name), "{name}");
    }
}

#[test]
fn each_setting_takes_its_default() {
    for row in Declaration::all().iter().filter(|row| row.key != TIME_ZONE.key()) {
        for value in row.default().iter().chain(row.also_accepted) {
            assert_eq!(outcome(row.key, value), "ok", "{}={value}", row.key);
        }
    }
}

#[test]
fn values_are_checked_as_spark_checks_them() {
    for (key, value, wanted) in [
        ("adaptive.enabled", " FALSE ", "ok"),
        ("adaptive.enabled", "1", "TYPE_MISMATCH"),
        ("files.maxPartitionBytes", "256MB", "ok"),
        ("files.maxPartitionBytes", "0.5g", "TYPE_MISMATCH"),
        ("files.maxPartitionBytes", "1x", "TYPE_MISMATCH"),
        ("files.maxPartitionBytes", "9000000p", "TYPE_MISMATCH"),
        ("files.maxPartitionBytes", "é", "TYPE_MISMATCH"),
        ("broadcastTimeout", "-1", "ok"),
        ("broadcastTimeout", "10min", "ok"),
        ("broadcastTimeout", "10 minutes", "TYPE_MISMATCH"),
        ("shuffle.partitions", "3000000000", "TYPE_MISMATCH"),
        ("shuffle.partitions", "0", "REQUIREMENT"),
        ("cbo.joinReorder.card.weight", "1.5", "REQUIREMENT"),
        ("cbo.joinReorder.card.weight", "NaN", "REQUIREMENT"),
        ("mapKeyDedupPolicy", "last_win", "ok"),
        ("mapKeyDedupPolicy", "FIRST_WIN", "OUT_OF_RANGE_OF_OPTIONS"),
        ("storeAssignmentPolicy", "LAX", "OUT_OF_RANGE_OF_OPTIONS"),
        ("session.timeZone", "Mars/Olympus", "TIME_ZONE"),
    ] {
        let outcome = outcome(&format!("spark.sql.{key}"), value);
        assert_eq!(outcome.trim_start_matches("INVALID_CONF_VALUE."), wanted, "{key}={value}");
    }
}

#[test]
fn a_refused_key_is_refused_in_each_spelling() {
    for (key, value) in [
        ("hive.output.file.extension", ".dat"),
        ("spark.hive.output.file.extension", ".dat"),
        ("spark.hadoop.hive.output.file.extension", ".dat"),
        ("spark.hadoop.fs.default.name", "hdfs:///"),
        ("spark.hadoop.parquet.encryption.footer.key", "k"),
        ("spark.hadoop.fs.s3a.committer.staging.conflict-mode", "replace"),
        ("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension,my.Rules"),
    ] {
        assert_eq!(outcome(key, value), "NOT_IMPLEMENTED", "{key}");
    }
    for key in ["spark.executor.memory", "parquet.block.size", "day", "spark.sql.catalog.lake"] {
        assert_eq!(outcome(key, "1"), "ok", "{key}");
    }
}

#[test]
fn a_value_that_changes_nothing_is_accepted() {
    assert_eq!(outcome("spark.sql.legacy.nullInEmptyListBehavior", "false"), "ok");
}

#[test]
fn a_key_goes_before_its_other_spellings() {
    let old = ("spark.sql.legacy.parquet.int96RebaseModeInRead", "legacy");
    assert_eq!(settings(&[old]).get(PARQUET_INT96_REBASE_IN_READ), "LEGACY");
    let both = settings(&[(PARQUET_INT96_REBASE_IN_READ.key(), "exception"), old]);
    assert_eq!(both.get(PARQUET_INT96_REBASE_IN_READ), "EXCEPTION");

    let hadoop = settings(&[("spark.hadoop.fs.s3a.endpoint", "a"), ("field.delim", "|")]);
    assert_eq!(hadoop.hadoop_text("fs.s3a.endpoint"), Some("a"));
    assert_eq!(hadoop.hadoop_text("fs.s3a.access.key"), None);
    assert_eq!(hadoop.hadoop_text("field.delim"), None);
}

#[test]
fn only_what_bears_on_a_query_is_captured() {
    let plain = settings(&[(MAP_KEY_POLICY.key(), "LAST_WIN")]);
    let busy = settings(&[(MAP_KEY_POLICY.key(), "last_win"), ("day", "1"), (ENGINE.key(), "jit")]);
    assert_eq!(plain.captured(), busy.captured());
    assert_ne!(plain.captured(), Settings::default().captured());

    let inside_view = busy.under(&Settings::default().captured());
    assert_eq!(inside_view.get(MAP_KEY_POLICY), "EXCEPTION");
    assert_eq!(inside_view.get(ENGINE), Engine::Jit);
}

#[test]
fn a_stored_view_is_refused_only_for_what_bears_on_its_query() {
    let of_writes = ("spark.sql.legacy.allowEmptySchemaWrite", "true");
    let stored = CapturedSettings::from_stored([of_writes, (MAP_KEY_POLICY.key(), "LAST_WIN")]);
    assert_eq!(stored.unwrap().get(MAP_KEY_POLICY), "LAST_WIN");
    let stored = CapturedSettings::from_stored([("spark.sql.runSQLOnFiles", "false")]);
    assert_eq!(stored.unwrap_err().class(), "NOT_IMPLEMENTED");
}

#[test]
fn settings_travel_with_the_zone_of_their_process() {
    let sent = settings(&[(TIME_LIMIT.key(), "1.5s")]);
    let received: Settings = wire::decode(&wire::encode(&sent).unwrap()).unwrap();
    assert_eq!(received.time_limit(), Some(Duration::from_millis(1500)));
    assert_eq!(received.get_if_set(TIME_ZONE), Some(TIME_ZONE.default()));
}
