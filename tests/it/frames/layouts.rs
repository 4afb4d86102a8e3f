//! Which rows a write puts in which files.

use std::fs;
use std::path::{Path, PathBuf};

use firesteel::{Engine, Result, Session};
use tempfile::TempDir;

use super::ordered;
use crate::support::{BACK_ENDS, class_of, run, run_all, session, try_run};

/// In the order of their names.
fn data_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    files.retain(|file| file.file_name().unwrap().to_string_lossy().starts_with("part-"));
    files.sort();
    files
}

/// The first number of each line of each CSV file.
fn numbers(folder: &Path) -> Vec<Vec<i64>> {
    let first = |line: &str| line.split(',').next().unwrap().parse().unwrap();
    let read = |file| fs::read_to_string(file).unwrap().lines().map(first).collect();
    data_files(folder).into_iter().map(read).collect()
}

fn written(session: &Session, query: &str) -> Vec<Vec<i64>> {
    let folder = TempDir::new().unwrap();
    session.sql(query).unwrap().write().mode("append").csv(&folder).unwrap();
    numbers(folder.path())
}

/// With many tasks for few rows, each of which counts `memory` as a lot.
fn straitened(engine: Engine, memory: &str) -> Session {
    let session = session(engine);
    session.set("firesteel.faults.taskRows", "100").unwrap();
    session.set("firesteel.faults.taskMemory", memory).unwrap();
    session
}

#[test]
fn a_small_result_is_one_file_however_many_tasks_make_it() {
    for session in BACK_ENDS.map(session) {
        assert!(written(&session, "SELECT id FROM range(200000)") == [Vec::from_iter(0..200_000)]);
        let union = "SELECT 1L UNION ALL SELECT id FROM range(2, 4) UNION ALL SELECT 4";
        assert_eq!(written(&session, union), [[1, 2, 3, 4]]);
        assert_eq!(written(&session, "SELECT id FROM range(9) WHERE id > 9"), [[0; 0]]);
    }
}

#[test]
fn tasks_with_many_rows_write_their_own_files_whose_names_keep_the_order() {
    for engine in BACK_ENDS {
        let query = "SELECT id FROM range(60000) ORDER BY id DESC";
        let files = written(&straitened(engine, "256000"), query);
        assert_eq!(files.len(), 3);
        assert!(files.concat().into_iter().eq((0..60_000).rev()));
    }
}

#[test]
fn only_the_rows_of_small_partitions_are_shuffled_and_each_keeps_its_order() -> Result<()> {
    for engine in BACK_ENDS {
        let (session, folder) = (straitened(engine, "256000"), TempDir::new().unwrap());
        let rows =
            session.sql("SELECT id, IF(id % 100 = 0, id % 700, -1) AS p FROM range(90000)")?;
        let stats = rows.write().mode("append").partition_by(["p"]).csv(&folder)?;
        assert!(stats.shuffled_bytes < 8 * 90_000 / 2, "{stats:?}");
        let (large, small) = (folder.path().join("p=-1"), folder.path().join("p=300"));
        assert_eq!(data_files(&large).len(), 3);
        assert!(numbers(&large).concat().into_iter().eq((0..90_000).filter(|id| id % 100 != 0)));
        assert_eq!(numbers(&small), [Vec::from_iter((300..90_000).step_by(700))]);
    }
    Ok(())
}

#[test]
fn a_request_for_partitions_gives_a_file_for_each() {
    for session in BACK_ENDS.map(session) {
        session.set("spark.sql.shuffle.partitions", "4").unwrap();
        let files = |query: &str| written(&session, query);
        let sizes = |query: &str| Vec::from_iter(files(query).iter().map(Vec::len));
        assert_eq!(files("FROM range(0, 7, 1, 3)"), [&[0, 1][..], &[2, 3], &[4, 5, 6]]);
        assert_eq!(sizes("SELECT /*+ REPARTITION(5) */ id FROM range(100)"), [20; 5]);
        assert_eq!(sizes("SELECT /*+ COALESCE(2) */ id FROM range(0, 100, 1, 10)"), [50; 2]);
        assert_eq!(sizes("SELECT /*+ COALESCE(7) */ id FROM range(0, 100, 1, 2)"), [50; 2]);
        assert_eq!(sizes("SELECT /*+ REBALANCE */ id FROM range(0, 100, 1, 10)"), [100]);
        assert_eq!(files("FROM range(0, 4, 1, 2) SORT BY id DESC"), [[1, 0], [3, 2]]);

        let by_range =
            files("SELECT /*+ REPARTITION_BY_RANGE(3, k) */ id % 3 AS k FROM range(300)");
        assert_eq!(by_range, [[0; 100], [1; 100], [2; 100]]);

        let hashes = "SELECT sort_array(collect_list(id)) FROM range(20)
                      GROUP BY pmod(hash(id), 4) ORDER BY pmod(hash(id), 4)";
        let printed = files("FROM range(20) CLUSTER BY id").into_iter().map(|it| format!("{it:?}"));
        assert_eq!(Vec::from_iter(printed).join("; "), run(&session, hashes));
        let distributed = files("FROM range(20) DISTRIBUTE BY id SORT BY -id");
        assert!(distributed.len() > 1 && distributed.iter().all(|it| it.iter().rev().is_sorted()));
    }
}

#[test]
fn one_partition_stays_one_file_when_it_is_ordered() {
    let query = "SELECT /*+ COALESCE(1) */ id FROM range(60000) ORDER BY id DESC";
    let files = written(&straitened(Engine::Jit, "256000"), query);
    assert!(files == [Vec::from_iter((0..60_000).rev())]);
}

#[test]
fn a_task_sorts_more_rows_than_it_can_hold() {
    for engine in BACK_ENDS {
        let query = "SELECT id FROM range(0, 40000, 1, 2) SORT BY -id";
        let files = written(&straitened(engine, "64000"), query);
        assert!(files == [20_000, 40_000].map(|end| Vec::from_iter((end - 20_000..end).rev())));
    }
}

#[test]
fn a_range_keeps_the_rows_of_a_key_together_however_many_they_are() {
    let query = "SELECT /*+ REPARTITION_BY_RANGE(4, k) */ IF(id < 50000, 0, id % 50) AS k
                 FROM range(0, 80000, 1, 2)";
    let files = written(&straitened(Engine::Jit, "512000"), query);
    assert_eq!(files.concat().len(), 80_000);
    assert!(
        files.len() > 1 && files.windows(2).all(|two| two[0].iter().max() < two[1].iter().min())
    );
}

#[test]
fn each_file_of_a_bucketed_table_names_the_hash_of_its_sorted_rows() -> Result<()> {
    for session in BACK_ENDS.map(session) {
        let scratch = TempDir::new().unwrap();
        let (folder, partition) = (scratch.path().join("t"), scratch.path().join("t/p=1"));
        let rows =
            session.sql("SELECT -id AS n, string(id % 10) AS k, id % 2 AS p FROM range(100)")?;
        let writer = rows.write().format("csv").option("path", folder.display());
        writer.partition_by(["p"]).bucket_by(4, ["K"]).sort_by(["n"]).save_as_table("t")?;
        run(&session, "INSERT INTO t VALUES (1000, '3', 1)");
        let misplaced = r"SELECT count(*), count_if(pmod(hash(k), 4)
            != int(regexp_extract(input_file_name(), '_(\\d+)\\.[^/]*$', 1))) FROM t";
        assert_eq!(run(&session, misplaced), "101 0");
        let buckets =
            run(&session, "SELECT count(DISTINCT pmod(hash(k), 4)) + 1 FROM t WHERE p = 1");
        assert_eq!(data_files(&partition).len().to_string(), buckets);
        assert!(numbers(&partition).iter().all(|file| file.is_sorted()));
        assert!(
            run(&session, "DESCRIBE EXTENDED t").contains("Num Buckets 4 ; Bucket Columns [`k`] ")
        );
    }
    Ok(())
}

#[test]
fn buckets_that_spark_would_misread_are_refused() -> Result<()> {
    let session = session(Engine::Auto);
    let create = |clauses: &str| {
        class_of(try_run(
            &session,
            &format!("CREATE TABLE t (a INT, m MAP<INT, INT>, p INT) {clauses}"),
        ))
    };
    assert_eq!(create("CLUSTERED BY (a) INTO 0 BUCKETS"), "INVALID_BUCKET_COUNT");
    assert_eq!(create("CLUSTERED BY (b) INTO 2 BUCKETS"), "COLUMN_NOT_DEFINED_IN_TABLE");
    assert_eq!(create("CLUSTERED BY (a, A) INTO 2 BUCKETS"), "COLUMN_ALREADY_EXISTS");
    assert_eq!(create("CLUSTERED BY (m) INTO 2 BUCKETS"), "INVALID_BUCKET_COLUMN_DATA_TYPE");
    assert_eq!(
        create("PARTITIONED BY (p) CLUSTERED BY (p) INTO 2 BUCKETS"),
        "_LEGACY_ERROR_TEMP_1166"
    );
    let (writer, folder) = (session.range(3)?.write(), TempDir::new().unwrap());
    assert_eq!(
        class_of(writer.clone().sort_by(["id"]).save_as_table("t")),
        "SORT_BY_WITHOUT_BUCKETING"
    );
    assert_eq!(class_of(writer.bucket_by(2, ["id"]).parquet(&folder)), "_LEGACY_ERROR_TEMP_1312");
    Ok(())
}

#[test]
fn explain_changes_nothing_and_explain_analyze_writes() {
    let (session, scratch) = (session(Engine::Auto), TempDir::new().unwrap());
    run_all(&session, "CREATE TABLE t (n INT, p INT) PARTITIONED BY (p)");
    let folder = scratch.path().join("out");
    let statements = [
        "INSERT INTO t SELECT id, id % 2 FROM range(4)".to_owned(),
        "CREATE TABLE u AS SELECT * FROM t".to_owned(),
        format!("INSERT OVERWRITE DIRECTORY '{}' USING csv SELECT n FROM u", folder.display()),
    ];
    let state = || {
        let tables = run(&session, "SHOW TABLES").matches("default").count();
        (ordered(session.sql("SELECT count(*) FROM t")), tables, folder.exists())
    };
    for statement in statements {
        let before = state();
        for mode in ["", "EXTENDED", "FORMATTED", "COST"] {
            assert!(run(&session, &format!("EXPLAIN {mode} {statement}")).contains("Write "));
        }
        assert!(run(&session, &format!("EXPLAIN CODEGEN {statement}")).contains("writer"));
        assert_eq!(state(), before);
        assert!(run(&session, &format!("EXPLAIN ANALYZE {statement}")).contains("Write "));
        assert_ne!(state(), before);
    }
    assert_eq!(numbers(&folder).concat().len(), 4);
}
