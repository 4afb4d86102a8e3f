//! What is on disk must open in every later release, and what is not understood must be refused.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::session_in;
use crate::support::{run, try_run};

/// The folder was written by `version-1.sql` beside it, and must never be changed.
#[test]
fn a_warehouse_of_version_1_opens() {
    let session = session_in(Path::new("tests/fixtures/warehouse/version-1"));
    for (query, expected) in [
        ("SHOW DATABASES", "default; shop"),
        (
            "SHOW TABLES IN shop",
            "shop notes false; shop outside false; shop sales false; shop totals false",
        ),
        (
            "SELECT * FROM kinds",
            "1 ab  1.50 2024-02-29 2024-02-29 12:00:00 {[1, 2], {k -> true}} NULL",
        ),
        ("SELECT count(*) FROM kinds WHERE code = 'ab'", "1"),
        ("SHOW TBLPROPERTIES kinds", "team data"),
        (
            "SHOW PARTITIONS shop.sales",
            "town=Oslo/year=2024; town=__HIVE_DEFAULT_PARTITION__/year=2023; town=a%2Fb/year=2024; town=far/year=1",
        ),
        (
            "SELECT * FROM shop.sales ORDER BY amount",
            "1 Oslo 2024; 2 a/b 2024; 4 NULL 2023; 8 far 1",
        ),
        ("SELECT * FROM shop.notes", "1 [x, y]; 2 NULL"),
        ("SELECT * FROM shop.outside", "7 seven"),
        ("SELECT * FROM shop.totals", "15 9"),
    ] {
        assert_eq!(run(&session, query), expected, "{query}");
    }
    assert!(run(&session, "DESCRIBE EXTENDED shop.sales amount").contains("max 8; num_nulls 0"));
}

/// The folder was written by `version-2.sql` beside it, and must never be changed.
#[test]
fn a_warehouse_of_version_2_opens() {
    let session = session_in(Path::new("tests/fixtures/warehouse/version-2"));
    assert_eq!(
        run(&session, "SELECT k, sum(n) FROM bucketed GROUP BY k ORDER BY k"),
        "0 3; 1 5; 2 7"
    );
    let described = run(&session, "DESCRIBE EXTENDED bucketed");
    assert!(described.contains("Num Buckets 2 ; Bucket Columns [`k`] ; Sort Columns [`n`]"));
    assert_eq!(run(&session, "FROM nested_lengths"), "[a  ]");
    assert_eq!(run(&session, "FROM last_wins"), "{1 -> last}");
}

/// The folder was written by `version-3.sql` beside it, and must never be changed.
#[test]
fn a_warehouse_of_version_3_opens() {
    let session = session_in(Path::new("tests/fixtures/warehouse/version-3"));
    assert_eq!(
        run(&session, "SELECT n, source, twice(n) FROM later ORDER BY n"),
        "1 old 2; 2 new 4"
    );
    assert_eq!(run(&session, "SELECT * FROM up_to(2)"), "1");
    assert_eq!(run(&session, "SELECT * FROM evolving ORDER BY n"), "1 old; 2 new");
}

/// The folder was written by `version-4.sql` beside it, and must never be changed.
#[test]
fn a_warehouse_of_version_4_opens() {
    let session = session_in(Path::new("tests/fixtures/warehouse/version-4"));
    assert_eq!(run(&session, "SELECT town FROM towns WHERE town = 'KOLN'"), "Köln");
    assert_eq!(run(&session, "SELECT * FROM ignores_case"), "true");
    assert_eq!(run(&session, "SELECT is_yes('YES')"), "true");
}

#[test]
fn a_description_has_the_oldest_version_that_holds_it() {
    let scratch = TempDir::new().unwrap();
    let session = session_in(scratch.path());
    for (name, statement, version) in [
        ("t", "CREATE TABLE t (n INT COMMENT 'plain')", 1),
        ("u", "CREATE TABLE u (n INT DEFAULT 1)", 3),
        ("named", "CREATE TABLE named (s STRING COLLATE de)", 3),
        ("named", "ALTER TABLE named DEFAULT COLLATION de", 4),
        ("copy", "CREATE TABLE copy AS SELECT * FROM u", 1),
        ("v", "CREATE VIEW v WITH SCHEMA COMPENSATION AS SELECT * FROM u", 1),
        ("v", "ALTER VIEW v WITH SCHEMA BINDING", 3),
        ("v", "ALTER VIEW v WITH SCHEMA COMPENSATION", 1),
    ] {
        run(&session, statement);
        let text = fs::read_to_string(scratch.path().join(name).join("_firesteel_table.json"));
        assert!(text.unwrap().contains(&format!("\"format_version\": {version}")), "{statement}");
    }
}

#[test]
fn a_newer_or_damaged_description_is_refused_and_left_alone() {
    let scratch = TempDir::new().unwrap();
    let (session, file) =
        (session_in(scratch.path()), scratch.path().join("t/_firesteel_table.json"));
    run(&session, "CREATE TABLE t AS SELECT 1 AS n");
    let text = fs::read_to_string(&file).unwrap();
    for (changed, words) in [
        (text.replace("\"format_version\": 1", "\"format_version\": 99"), "format version 99"),
        (text.replace("\"int\"", "\"number\""), "no type number"),
        (text[..text.len() / 2].to_owned(), "is damaged"),
    ] {
        fs::write(&file, &changed).unwrap();
        for sql in [
            "SELECT * FROM t",
            "INSERT INTO t VALUES (2)",
            "DROP TABLE t",
            "CREATE OR REPLACE TABLE t (n INT)",
        ] {
            let error = try_run(&session, sql).unwrap_err().to_string();
            assert!(error.contains(words) && error.contains("t/_firesteel_table.json"), "{error}");
        }
        assert_eq!(fs::read_to_string(&file).unwrap(), changed);
    }
}

#[test]
fn a_table_that_a_kill_left_between_two_folders_comes_back() {
    let scratch = TempDir::new().unwrap();
    let (session, held) = (session_in(scratch.path()), scratch.path().join(".firesteel-replaced"));
    run(&session, "CREATE TABLE t AS SELECT 1 AS n");
    fs::create_dir(&held).unwrap();
    fs::rename(scratch.path().join("t"), held.join("default.t")).unwrap();
    assert_eq!(run(&session, "SELECT * FROM t"), "1");
    assert!(!held.exists());
}
