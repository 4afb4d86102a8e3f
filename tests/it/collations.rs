//! Collations in parameters, names of columns, files and lakehouse tables.

use firesteel::{Engine, Parameters, Session};
use tempfile::TempDir;

use crate::support::{BACK_ENDS, builder, class_of, run, run_all, session, text, try_run};

fn with_warehouse(folder: &TempDir) -> Session {
    builder(Engine::Auto).warehouse(folder.path().join("warehouse")).build().unwrap()
}

#[test]
fn a_parameter_takes_the_collation_of_each_place_that_it_is_used_in() {
    for engine in BACK_ENDS {
        let sql = "SELECT lcase = :word, loose IN (:word), contains(lcase, :word), plain = :word
            FROM VALUES ('É' COLLATE UTF8_LCASE, 'E' COLLATE fr_CI_AI, 'É') t(lcase, loose, plain)";
        let query = session(engine).prepare(sql).unwrap();
        let answer = |word: &str| text(query.stream(&Parameters::new().set("word", word))).unwrap();
        assert_eq!(answer("é"), "true true true false");
        assert_eq!(answer("e"), "false true false false");
    }
}

#[test]
fn the_name_of_a_column_shows_the_collation_that_a_literal_has_taken() {
    let sql = "SELECT s COLLATE de_ci, s || 'a', nvl(s, 'a'), max(s || 'b'), upper('c') = s
        FROM VALUES ('x' COLLATE sv) t(s) GROUP BY s";
    let columns = session(Engine::Auto).sql(sql).unwrap().dtypes();
    let expected = [
        "collate(s, de_ci)",
        "concat(s, 'a' collate sv)",
        "nvl(s, a)",
        "max(concat(s, 'b' collate sv))",
        "(upper(c) = s)",
    ];
    assert_eq!(Vec::from_iter(columns.into_iter().map(|(name, _)| name)), expected);
}

#[test]
fn the_parquet_files_of_a_table_name_their_collations() {
    let folder = TempDir::new().unwrap();
    let session = with_warehouse(&folder);
    run(&session, "CREATE TABLE t (s STRING COLLATE UTF8_LCASE, list ARRAY<STRING COLLATE de_CI>)");
    run(&session, "INSERT INTO t VALUES ('a', array('b'))");
    let files = folder.path().join("warehouse/t");
    let sql = format!("SELECT list[0] = 'B' FROM parquet.`{}` WHERE s = 'A'", files.display());
    assert_eq!(run(&session, &sql), "true");
}

#[test]
fn a_given_schema_may_name_a_collation() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let path = folder.path().join("towns.csv");
    std::fs::write(&path, "Köln\nBonn\n").unwrap();
    let view = "CREATE TEMPORARY VIEW towns (town STRING COLLATE de_CI_AI) USING csv";
    run(&session, &format!("{view} OPTIONS (path '{}')", path.display()));
    assert_eq!(run(&session, "SELECT * FROM towns WHERE town = 'KOLN'"), "Köln");
}

#[test]
fn the_statistics_of_a_lakehouse_table_rule_out_no_row_that_a_collation_matches() {
    let folder = TempDir::new().unwrap();
    let session = with_warehouse(&folder);
    for format in ["delta", "iceberg"] {
        let script = format!(
            "CREATE OR REPLACE TABLE in_{format} (s STRING COLLATE UTF8_BINARY, n INT) USING {format};
             INSERT INTO in_{format} VALUES ('a', 1);
             INSERT INTO in_{format} VALUES ('B', 2), ('C', 3);
             MERGE INTO in_{format} USING (SELECT 'A' AS key) ON s COLLATE UTF8_LCASE = key
               WHEN MATCHED THEN UPDATE SET n = 10;
             DELETE FROM in_{format} WHERE s COLLATE UNICODE_CI = 'b'"
        );
        run_all(&session, &script);
        let rest = format!("SELECT s, n FROM in_{format} ORDER BY s COLLATE UNICODE");
        assert_eq!(run(&session, &rest), "a 10; C 3");
    }
}

#[test]
fn what_cannot_follow_a_collation_refuses_it() {
    let folder = TempDir::new().unwrap();
    let session = with_warehouse(&folder);
    run(&session, "SET spark.sql.collation.schemaLevel.enabled = true");
    run(&session, "CREATE DATABASE north DEFAULT COLLATION sv");
    for sql in [
        "SELECT 'a' COLLATE haw < 'b'",
        "SELECT id FROM range(2) ORDER BY string(id) COLLATE se",
        "CREATE TABLE t (s STRING COLLATE de) USING delta",
        "CREATE TABLE t (s STRING) USING iceberg DEFAULT COLLATION de",
        "CREATE TABLE north.t (s STRING) USING delta",
    ] {
        assert_eq!(class_of(try_run(&session, sql)), "NOT_IMPLEMENTED", "{sql}");
    }
}
