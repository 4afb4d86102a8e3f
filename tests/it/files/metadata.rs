//! The hidden column `_metadata`, and the values that folders give. Names resolve as in Spark 4.3.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use firesteel::functions::col;
use firesteel::{Engine, Result};
use tempfile::TempDir;

use crate::support::{BACK_ENDS, class_of, run, run_all, session, text, try_run};

#[test]
fn metadata_describes_the_file() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a b.csv");
    fs::write(&path, "1\n2\n").unwrap();
    let modified = SystemTime::UNIX_EPOCH + Duration::from_micros(86_400_123_456);
    File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    let folder = folder.path().display();
    for session in BACK_ENDS.map(session) {
        assert_eq!(
            run(&session, &format!("SELECT DISTINCT _metadata FROM csv.`{folder}`")),
            format!("{{file:{folder}/a%20b.csv, a%20b.csv, 4, 0, 4, 1970-01-02 00:00:00.123}}")
        );
        let numbered =
            try_run(&session, &format!("SELECT _metadata.row_index FROM csv.`{folder}`"));
        assert_eq!(class_of(numbered), "FIELD_NOT_FOUND");
    }
}

#[test]
fn row_index_counts_the_rows_that_are_skipped() {
    for session in BACK_ENDS.map(session) {
        run(
            &session,
            "CREATE TABLE t USING parquet AS SELECT /*+ COALESCE(1) */ id FROM range(200000)",
        );
        let query = "SELECT _metadata.row_index FROM t WHERE id IN (3, 50000, 199999)";
        assert_eq!(run(&session, query), "3; 50000; 199999");
        assert_eq!(
            run(&session, "SELECT count(*) FROM t WHERE _metadata.row_index = id"),
            "200000"
        );
        assert_eq!(run(&session, "SELECT id FROM t WHERE _metadata.row_index = 140000"), "140000");
    }
}

#[test]
fn metadata_is_hidden_and_passes_through_selects_but_not_groups_or_views() {
    for session in BACK_ENDS.map(session) {
        run_all(
            &session,
            "CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT id, id % 2 AS p FROM range(3);
             CREATE TABLE own USING parquet AS SELECT 7 AS _metadata;
             CREATE VIEW v AS SELECT * FROM t; CREATE VIEW w AS SELECT _metadata.row_index FROM t",
        );
        for (query, expected) in [
            ("SELECT *, _metadata.row_index FROM t", "0 0 0; 1 1 0; 2 0 1"),
            ("SELECT x.* FROM t x WHERE x._METADATA.row_index = 1", "2 0"),
            ("SELECT a FROM t x(a, b) WHERE _metadata.file_path LIKE '%/p=1/%'", "1"),
            ("SELECT _metadata.row_index FROM (SELECT id FROM t WHERE p = 0) x", "0; 1"),
            ("SELECT count(*) FROM t GROUP BY _metadata.file_path", "1; 2"),
            ("SELECT row_index FROM (SELECT _metadata.* FROM t) WHERE file_size > 0", "0; 0; 1"),
            (
                "SELECT r.id, _metadata IS NULL FROM range(2, 4) r LEFT JOIN t ON r.id = t.id",
                "2 false; 3 true",
            ),
            ("SELECT DISTINCT endswith(input_file_name(), _metadata.file_name) FROM t", "true"),
            (
                "SELECT DISTINCT input_file_block_start(), length(input_file_name()) > 0 FROM t",
                "0 true",
            ),
            ("SELECT DISTINCT input_file_block_length() = _metadata.file_size FROM t", "true"),
            ("SELECT _metadata, __metadata.row_index FROM own", "7 0"),
            ("SELECT * FROM w", "0; 0; 1"),
        ] {
            assert_eq!(run(&session, &format!("{query} ORDER BY 1")), expected, "{query}");
        }
        for (query, class) in [
            ("SELECT _metadata FROM v", "UNRESOLVED_COLUMN"),
            ("WITH c AS (SELECT * FROM t) SELECT _metadata FROM c", "UNRESOLVED_COLUMN"),
            ("SELECT _metadata FROM (SELECT id FROM t GROUP BY id)", "UNRESOLVED_COLUMN"),
            ("SELECT _metadata FROM (TABLE t UNION ALL TABLE t)", "UNRESOLVED_COLUMN"),
            ("SELECT _metadata FROM range(1)", "UNRESOLVED_COLUMN"),
            ("SELECT _metadata FROM t a, t b", "AMBIGUOUS_REFERENCE"),
            ("SELECT _metadata.file_name, count(*) FROM t", "MISSING_GROUP_BY"),
        ] {
            assert!(class_of(try_run(&session, query)).starts_with(class), "{query}");
        }
    }
}

#[test]
fn a_frame_of_files_has_metadata_after_other_steps() -> Result<()> {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    session
        .sql("SELECT id + 5 AS n, id FROM range(3)")?
        .write()
        .mode("overwrite")
        .parquet(&folder)?;
    let frame = session.read().parquet(folder.path())?.select(["n"])?.filter(col("n").gt(5))?;
    let numbered = frame.with_column("at", col("_metadata.row_index"))?;
    assert_eq!(text(numbered.filter(col("at").gt(1))?.stream())?, "7 2");
    assert_eq!(text(frame.select([frame.col("_metadata.row_index")])?.stream())?, "1; 2");
    Ok(())
}

#[test]
fn the_option_time_zone_is_that_of_the_folders_and_shifts_no_value() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let (path, zone) = (folder.path().display(), "timeZone 'Asia/Tokyo'");
    run_all(
        &session,
        &format!(
            "CREATE TABLE z (id INT, t TIMESTAMP) USING csv OPTIONS ({zone}) PARTITIONED BY (t) LOCATION '{path}';
             INSERT INTO z VALUES (1, TIMESTAMP '2021-01-01'), (2, TIMESTAMP '2022-01-01');
             INSERT OVERWRITE z PARTITION (t = '2022-01-01 00:00:00') VALUES (3);
             CREATE TEMP VIEW v (id INT) USING csv OPTIONS (path '{path}', {zone})"
        ),
    );
    assert!(folder.path().join("t=2021-01-01 09%3A00%3A00").exists());
    for table in ["z", "v"] {
        let rows = run(&session, &format!("SELECT * FROM {table} ORDER BY id"));
        assert_eq!(rows, "1 2021-01-01 00:00:00; 3 2022-01-01 00:00:00");
        assert_eq!(run(&session, &format!("SELECT id FROM {table} WHERE t = '2021-01-01'")), "1");
    }
    let in_oslo =
        "INSERT INTO z WITH (timeZone = 'Europe/Oslo') VALUES (4, TIMESTAMP '2023-01-01')";
    assert_eq!(class_of(try_run(&session, in_oslo)), "INVALID_OPTIONS");
    run(&session, "ALTER TABLE z DROP PARTITION (t = '2021-01-01 09:00:00')");
    assert_eq!(run(&session, "SELECT id FROM z"), "3");
}
