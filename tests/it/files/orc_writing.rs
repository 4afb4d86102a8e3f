//! What is written as ORC reads back. The reader is held against Spark's files in `orc.rs`, and
//! `python/tests/test_orc.py` holds the writer against PyArrow.

use std::fs;
use std::path::Path;

use firesteel::{Engine, Session};
use tempfile::TempDir;

use crate::support::{class_of, run, run_all, session, try_run};

/// Runs, repeats, values of every width and NULLs at every depth.
const ROWS: &str = "SELECT id, id % 3 = 0 AS flag, tinyint(id div 5 % 256 - 128) AS tiny,
    if(id % 7 = 0, NULL, shiftright(xxhash64(id), int(id div 40 % 64))) AS wide,
    if(id % 2 = 0, 9223372036854775807, -9223372036854775808) AS extreme, smallint(id div 11) AS steps,
    float(id) / 3 AS double, float(if(id = 9, 'NaN', '1.5')) AS single,
    cast(concat(if(id % 2 = 0, '-', ''), repeat('9', int(id % 35) + 1), '.125') AS DECIMAL(38, 3)) AS money,
    concat('kind ', nullif(id % 5, 0)) AS few, md5(string(id)) AS many, binary(string(id % 2)) AS bytes,
    DATE'1000-01-01' + int(id * 211) AS day, timestamp_micros((id - 1500) * 1234567) AS instant,
    TIMESTAMP_NTZ'2020-01-02 03:04:05.000006' AS wall, make_ym_interval(0, int(id)) AS months,
    if(id % 4 = 0, NULL, array_repeat(if(id % 3 = 0, NULL, named_struct('a', id, 'b', map(id, NULLIF(id % 2, 0)))), int(id % 5))) AS list
    FROM range(3000)";

fn write(session: &Session, folder: &Path, options: &str, rows: &str) -> firesteel::Result<String> {
    let folder = folder.display();
    try_run(session, &format!("INSERT OVERWRITE DIRECTORY '{folder}' USING orc {options} {rows}"))
}

fn has_file_ending_in(folder: &Path, suffix: &str) -> bool {
    fs::read_dir(folder).unwrap().any(|it| it.unwrap().path().to_str().unwrap().ends_with(suffix))
}

#[test]
fn every_type_reads_back_in_every_codec() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let summary = |rows: &str| {
        let sums = "count(*), sum(hash(string(struct(*)))), any_value(typeof(struct(*)))";
        run(&session, &format!("SELECT {sums} FROM ({rows})"))
    };
    let expected = summary(ROWS);
    for codec in ["none", "zlib", "snappy", "lz4", "zstd"] {
        write(&session, folder.path(), &format!("OPTIONS (compression '{codec}')"), ROWS).unwrap();
        assert!(has_file_ending_in(folder.path(), &format!("{codec}.orc").replace("none", "000")));
        assert_eq!(
            summary(&format!("TABLE orc.`{}`", folder.path().display())),
            expected,
            "{codec}"
        );
    }
}

#[test]
fn a_value_may_span_several_chunks() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let value = "repeat(md5(string(id)), int(id % 7 * 3000))";
    for codec in ["none", "zstd"] {
        let rows = format!("SELECT /*+ COALESCE(1) */ id, {value} AS text FROM range(70)");
        write(&session, folder.path(), &format!("OPTIONS (compression '{codec}')"), &rows).unwrap();
        let table = format!("orc.`{}`", folder.path().display());
        assert_eq!(run(&session, &format!("SELECT count_if(text = {value}) FROM {table}")), "70");
    }
}

#[test]
fn a_filter_skips_stripes_by_their_statistics() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    write(&session, folder.path(), "", "SELECT /*+ COALESCE(1) */ id FROM range(300000)").unwrap();
    let query =
        format!("SELECT count(*) FROM orc.`{}` WHERE id >= 299990", folder.path().display());
    assert_eq!(run(&session, &query), "10");
    let plan = run(&session, &format!("EXPLAIN {query}"));
    assert!(plan.contains("2 of 3 stripes"), "{plan}");
}

#[test]
fn a_file_without_rows_has_its_columns() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    write(&session, folder.path(), "", "SELECT id FROM range(0)").unwrap();
    assert_eq!(
        run(&session, &format!("SELECT count(id) FROM orc.`{}`", folder.path().display())),
        "0"
    );
}

#[test]
fn a_hive_table_has_a_codec_that_hive_knows() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let script = format!(
        "CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS ORC LOCATION '{}';
         INSERT INTO t VALUES (1, 1);
         ALTER TABLE t SET TBLPROPERTIES ('orc.compress' = 'SNAPPY');
         INSERT INTO t VALUES (2, 2)",
        folder.path().display()
    );
    run_all(&session, &script);
    assert!(has_file_ending_in(&folder.path().join("p=1"), ".zlib.orc"));
    assert!(has_file_ending_in(&folder.path().join("p=2"), ".snappy.orc"));
    assert_eq!(run(&session, "SELECT * FROM t ORDER BY n"), "1 1; 2 2");
}

#[test]
fn what_cannot_be_written_is_refused() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    for (options, rows, class) in [
        ("", "SELECT NULL AS n", "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE"),
        ("", "SELECT timestamp_millis(-1) AS t", "TASK_WRITE_FAILED"),
        ("OPTIONS (compression 'gzip')", "SELECT 1", "CODEC_NOT_AVAILABLE"),
        ("OPTIONS (compression 'lzo')", "SELECT 1", "NOT_IMPLEMENTED"),
        ("OPTIONS (`orc.encrypt` 'pii:n')", "SELECT 1 AS n", "NOT_IMPLEMENTED"),
    ] {
        assert_eq!(class_of(write(&session, folder.path(), options, rows)), class);
    }
}
