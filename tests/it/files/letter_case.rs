//! Files whose names differ only in the case of their letters, under `spark.sql.caseSensitive`.

use std::fs;

use firesteel::Engine;

use crate::support::{class_of, run, run_all, session, try_run};

#[test]
fn a_column_or_a_field_in_another_case_is_another_one() {
    let (folder, session) = (tempfile::tempdir().unwrap(), session(Engine::Auto));
    run_all(&session, "SET spark.sql.caseSensitive=true");
    for format in ["parquet", "orc", "avro"] {
        let path = folder.path().join(format).display().to_string();
        run_all(
            &session,
            &format!(
                "INSERT OVERWRITE DIRECTORY '{path}' USING {format}
                 SELECT 1 AS a, array(named_struct('x', 2)) AS s;
                 CREATE TEMPORARY VIEW {format}_rows (A INT, a INT, s ARRAY<STRUCT<X: INT, x: INT>>)
                 USING {format} OPTIONS (path '{path}')"
            ),
        );
        let sql = format!("SELECT A IS NULL, a, s[0].X IS NULL, s[0].x FROM {format}_rows");
        assert_eq!(run(&session, &sql), "true 1 true 2", "{format}");
        assert_eq!(run(&session, &format!("SELECT count(s[0].X) FROM {format}_rows")), "0");
    }
}

#[test]
fn keys_and_headers_may_differ_only_in_case() {
    let (folder, session) = (tempfile::tempdir().unwrap(), session(Engine::Auto));
    let [json, csv] = ["a.json", "a.csv"].map(|name| folder.path().join(name));
    fs::write(&json, r#"{"id": 1, "ID": 2}"#).unwrap();
    fs::write(&csv, "id,ID\n1,2\n").unwrap();
    let difference = |path: &std::path::Path| format!("SELECT ID - id FROM '{}'", path.display());
    assert_eq!(class_of(try_run(&session, &difference(&json))), "COLUMN_ALREADY_EXISTS");
    run_all(&session, "SET spark.sql.caseSensitive=true");
    assert_eq!(run(&session, &difference(&json)), "1");
    assert_eq!(run(&session, &difference(&csv)), "1");
}
