//! What Delta and Iceberg tables share: frames' writers, upkeep, catalogs' names, and random
//! changes against a model. `tests/sql/statements/lakehouse` has the rules of the statements.

use std::collections::BTreeMap;

use firesteel::{Engine, Session};
use tempfile::TempDir;

use crate::support::{builder, class_of, measure, run, run_all, session, set_faults, try_run};

const FORMATS: [&str; 2] = ["delta", "iceberg"];

fn path_in(folder: &TempDir, name: &str) -> String {
    folder.path().join(name).to_str().unwrap().to_owned()
}

fn with_catalog(folder: &TempDir) -> Session {
    let builder = builder(Engine::Auto)
        .config("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
        .config("spark.sql.catalog.lake.type", "hadoop");
    builder.config("spark.sql.catalog.lake.warehouse", path_in(folder, "lake")).build().unwrap()
}

#[test]
fn a_frame_is_saved_at_a_path_in_each_mode() {
    for format in FORMATS {
        let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
        let path = &path_in(&folder, "numbers");
        let save =
            |sql: &str, mode: &str| session.sql(sql)?.write().format(format).mode(mode).save(path);
        let total = || run(&session, &format!("SELECT sum(id) FROM '{path}'"));
        save("SELECT 1L AS id", "error").unwrap();
        assert!(save("SELECT 2L AS id", "error").is_err());
        save("SELECT 4L AS id", "ignore").unwrap();
        save("SELECT 8 AS id", "append").unwrap();
        assert_eq!(total(), "9");
        assert!(save("SELECT 1L AS id, 'x' AS note", "append").is_err());
        save(&format!("SELECT id * 2 AS id FROM {format}.`{path}`"), "overwrite").unwrap();
        assert_eq!(total(), "18");

        let wider = session.sql("SELECT 'x' AS note, 100L AS id").unwrap();
        wider.write().format(format).mode("append").option("mergeSchema", true).save(path).unwrap();
        assert_eq!(
            run(&session, &format!("SELECT * FROM '{path}' WHERE id > 2 ORDER BY id")),
            "16 NULL; 100 x"
        );
        assert_eq!(class_of(session.read().parquet(path)), "NOT_IMPLEMENTED");
    }
}

#[test]
fn delta_takes_other_columns_only_when_it_is_told_to() {
    let session = session(Engine::Auto);
    let write = |sql: &str| session.sql(sql).unwrap().write().format("delta").mode("overwrite");
    write("SELECT 1 AS n").save_as_table("kept").unwrap();
    assert_eq!(
        class_of(write("SELECT 1.5D AS n").save_as_table("kept")),
        "DELTA_FAILED_TO_MERGE_FIELDS"
    );
    assert_eq!(
        class_of(write("SELECT 1 AS other").save_as_table("kept")),
        "DELTA_METADATA_MISMATCH"
    );
    write("SELECT 2 AS n").option("replaceWhere", "n > 1").save_as_table("kept").unwrap();
    write("SELECT 1.5D AS other").option("overwriteSchema", true).save_as_table("kept").unwrap();
    assert_eq!(run(&session, "SELECT other FROM kept"), "1.5");
    let before = session.read().option("versionAsOf", 1).table("kept").unwrap();
    assert_eq!(before.count().unwrap(), 2);
}

#[test]
fn a_folder_with_other_files_becomes_no_table_by_accident() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let (path, rows) = (&path_in(&folder, "plain"), session.range(3).unwrap());
    rows.write().parquet(path).unwrap();
    for format in FORMATS {
        assert_eq!(
            class_of(rows.write().format(format).mode("append").save(path)),
            "LOCATION_ALREADY_EXISTS"
        );
        let create = format!("CREATE TABLE t (id BIGINT) USING {format} LOCATION '{path}'");
        assert_eq!(class_of(try_run(&session, &create)), "LOCATION_ALREADY_EXISTS");
    }
}

#[test]
fn names_follow_the_catalog_that_is_in_use() {
    let folder = TempDir::new().unwrap();
    let session = with_catalog(&folder);
    run_all(
        &session,
        "CREATE TABLE sales AS SELECT 'session' AS home; CREATE NAMESPACE lake.shop;
         USE lake.shop; CREATE TABLE sales AS SELECT 'lake' AS home;
         CREATE TEMPORARY VIEW there AS SELECT shop.sales.home FROM shop.sales",
    );
    assert_eq!(
        run(&session, "SELECT current_catalog(), current_schema(), home FROM sales"),
        "lake shop lake"
    );
    assert_eq!(run(&session, "SELECT * FROM spark_catalog.default.sales"), "session");
    assert_eq!(run(&session, "SHOW TABLES LIKE 's*'"), "shop sales false");
    run(&session, "USE spark_catalog");
    assert_eq!(run(&session, "SELECT * FROM sales, there, lake.shop.sales"), "session lake lake");
    assert_eq!(run(&session, "SELECT operation FROM lake.shop.sales.snapshots"), "append");
    assert_eq!(run(&session, "SHOW CATALOGS"), "lake; spark_catalog");
    let absent = session.range(1).unwrap().write().format("iceberg").mode("append");
    assert_eq!(class_of(absent.save("lake.shop.absent")), "TABLE_OR_VIEW_NOT_FOUND");
    assert_eq!(class_of(try_run(&session, "SET CATALOG sea")), "CATALOG_NOT_FOUND");
    assert_eq!(class_of(try_run(&session, "DROP NAMESPACE lake.shop")), "SCHEMA_NOT_EMPTY");
}

#[test]
fn show_create_table_makes_the_same_table() {
    let session = session(Engine::Auto);
    for definition in [
        "(`a b` INT NOT NULL COMMENT 'it''s', at TIMESTAMP) USING iceberg PARTITIONED BY (bucket(4, `a b`), days(at))",
        "(a INT, b INT GENERATED ALWAYS AS (a + 1), CONSTRAINT small CHECK (a < 9)) USING delta PARTITIONED BY (b)",
    ] {
        run(&session, &format!("CREATE TABLE t {definition}"));
        let statement = run(&session, "SHOW CREATE TABLE t");
        run(&session, "DROP TABLE t");
        run(&session, &statement);
        assert_eq!(run(&session, "SHOW CREATE TABLE t"), statement);
        assert!(statement.contains("PARTITIONED BY (b"), "{statement}");
        run(&session, "DROP TABLE t");
    }
}

#[test]
fn compaction_is_done_once_and_a_z_order_prunes_by_both_columns() {
    let session = session(Engine::Auto);
    run(&session, "CREATE TABLE grid (x BIGINT, y BIGINT) USING delta");
    for part in 0..4 {
        run(
            &session,
            &format!(
                "INSERT INTO grid SELECT id % 1000, id DIV 1000 FROM range({part}, 1000000, 4)"
            ),
        );
    }
    let removed = || {
        let report = session.sql("OPTIMIZE grid").unwrap();
        crate::support::text(report.select(["metrics.numFilesRemoved"]).unwrap().stream()).unwrap()
    };
    assert!(removed().parse::<u32>().unwrap() >= 4);
    assert_eq!(removed(), "0");
    run(&session, "OPTIMIZE grid ZORDER BY (x, y)");
    for column in ["x", "y"] {
        let (count, stats) =
            measure(&session, &format!("SELECT count(*) FROM grid WHERE {column} = 7"));
        assert_eq!(count, "1000");
        assert!(stats.scanned_rows < 800_000, "{column}: {}", stats.scanned_rows);
    }
}

#[test]
fn explaining_a_merge_changes_nothing() {
    let session = session(Engine::Auto);
    run(&session, "CREATE TABLE t USING delta AS SELECT * FROM range(3)");
    let merge = "MERGE INTO t USING range(5) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *";
    assert!(run(&session, &format!("EXPLAIN {merge}")).contains("Anti"));
    assert_eq!(run(&session, "SELECT count(*) FROM t"), "3");
    run(&session, &format!("EXPLAIN ANALYZE {merge}"));
    assert_eq!(run(&session, "SELECT count(*) FROM t"), "5");
}

/// Each way to change rows: files written again, deletion vectors, and files of positions.
const LAYOUTS: [&str; 5] = [
    "delta PARTITIONED BY (part)",
    "delta TBLPROPERTIES (delta.enableDeletionVectors = true)",
    "iceberg PARTITIONED BY (bucket(3, id))",
    "iceberg PARTITIONED BY (part) TBLPROPERTIES ($MARKS)",
    "iceberg TBLPROPERTIES ('format-version' = 3, $MARKS)",
];
const MARKS: &str = "write.merge.mode = 'merge-on-read', write.update.mode = 'merge-on-read', \
                     write.delete.mode = 'merge-on-read'";

/// Applies a random statement to `model`, which has `n` by `id`, and gives its SQL.
fn random_change(random: &mut fastrand::Rng, model: &mut BTreeMap<i64, i64>) -> String {
    let (first, step) = (random.i64(0..5000), random.i64(1..7));
    let (end, n) = (first + random.i64(1..5000), random.i64(0..100));
    let ids = || (first..end).step_by(step as usize);
    let is_among = |id: &i64| (first..end).contains(id) && (id - first) % step == 0;
    let condition = format!("id >= {first} AND id < {end} AND (id - {first}) % {step} = 0");
    let source =
        format!("SELECT id, {n}L AS n, {n}L % 3 AS part FROM range({first}, {end}, {step})");
    match random.u8(0..5) {
        0 => {
            model.retain(|id, _| !is_among(id));
            format!("DELETE FROM t WHERE {condition}")
        }
        1 => {
            model.iter_mut().filter(|(id, _)| is_among(id)).for_each(|(_, old)| *old += n);
            format!("UPDATE t SET n = n + {n}, part = (n + {n}) % 3 WHERE {condition}")
        }
        2 => {
            model.extend(ids().map(|id| (id, n)));
            format!("INSERT INTO t REPLACE WHERE {condition} {source}")
        }
        kind => {
            model.retain(|id, old| kind == 3 || is_among(id) || *old >= n);
            model.extend(ids().map(|id| (id, n)));
            let rest = if kind == 3 {
                String::new()
            } else {
                format!("WHEN NOT MATCHED BY SOURCE AND n < {n} THEN DELETE")
            };
            format!(
                "MERGE INTO t USING ({source}) s ON t.id = s.id \
                 WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT * {rest}"
            )
        }
    }
}

#[test]
fn random_changes_agree_with_a_model_although_tasks_fail() {
    for (seed, layout) in (0..).zip(LAYOUTS) {
        let session = session(if seed % 2 == 0 { Engine::Jit } else { Engine::Interpreted });
        let (mut random, mut model) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
        let layout = layout.replace("$MARKS", MARKS);
        run(&session, &format!("CREATE TABLE t (id BIGINT, n BIGINT, part BIGINT) USING {layout}"));
        set_faults(&session, 0.05, seed);
        for _ in 0..15 {
            let statement = random_change(&mut random, &mut model);
            run(&session, &statement);
            let weighted: i64 = model.iter().map(|(id, n)| (id + 1) * (n + 1)).sum();
            let totals =
                "SELECT count(*), coalesce(sum((id + 1) * (n + 1)), 0) FROM t WHERE part = n % 3";
            assert_eq!(
                run(&session, totals),
                format!("{} {weighted}", model.len()),
                "{layout}: {statement}"
            );
        }
    }
}

#[test]
fn the_name_of_a_delta_table_moves_only_to_a_table_like_it() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let [like, unlike] = ["like", "unlike"].map(|name| path_in(&folder, name));
    run_all(
        &session,
        &format!(
            "CREATE TABLE t USING delta AS SELECT 1 AS n;
             CREATE TABLE delta.`{like}` USING delta AS SELECT 2 AS n;
             CREATE TABLE delta.`{unlike}` USING delta AS SELECT 3 AS m"
        ),
    );
    let moved = |table: &str, to: &str| {
        try_run(&session, &format!("ALTER TABLE {table} SET LOCATION '{to}'"))
    };
    assert_eq!(class_of(moved("t", &unlike)), "DELTA_SET_LOCATION_SCHEMA_MISMATCH");
    assert_eq!(
        class_of(moved(&format!("delta.`{unlike}`"), &like)),
        "DELTA_CANNOT_SET_LOCATION_ON_PATH_IDENTIFIER"
    );
    assert!(moved("t", &path_in(&folder, "absent")).is_err());
    assert_eq!(run(&session, "SELECT n FROM t"), "1");
    moved("t", &like).unwrap();
    assert_eq!(run(&session, "SELECT n FROM t"), "2");
}
