use std::process::Command;

use firesteel::{Engine, Session};

use super::relay::{ENDINGS, relay};
use super::{local, output_of, server_file, with_metastore};
use crate::support::{builder, class_of, run, run_all, try_run};

pub fn session_at(address: &str) -> Session {
    with_metastore(builder(Engine::Auto), address).build().unwrap()
}

/// The rows of all its queries, as [`run`] gives them.
pub fn spark(script: &str) -> String {
    spark_in("UTC", script)
}

/// `zone` is that of its JVM, and so of its session.
fn spark_in(zone: &str, script: &str) -> String {
    let settings = [
        format!("spark.hadoop.hive.metastore.uris=thrift://{}", local(9083)),
        format!("spark.sql.warehouse.dir={}", server_file("hive").display()),
        "spark.hadoop.hive.exec.dynamic.partition.mode=nonstrict".to_owned(),
        "spark.ui.enabled=false".to_owned(),
    ];
    let mut command = Command::new("spark-sql");
    command.env("TZ", zone);
    command.current_dir(server_file("")).args(["-S", "--master", "local[1]", "-e", script]);
    let output = output_of(command.args(settings.iter().flat_map(|setting| ["--conf", setting])));
    Vec::from_iter(output.lines().map(|line| line.replace('\t', " "))).join("; ")
}

const COLUMNS: &str = "(n INT, d DECIMAL(10, 2), s STRING)";
const PARTITIONS: &str = "PARTITIONED BY (town STRING, day DATE)";
const ROWS: &str =
    "VALUES (1, 1.5, 'a', 'Oslo', DATE '2024-01-31'), (2, NULL, NULL, 'a/b', DATE '2024-02-01')";
const SHOWN: &str = "1 1.50 a Oslo 2024-01-31; 2 NULL NULL a/b 2024-02-01";

fn definition(name: &str, format: &str) -> String {
    format!("CREATE TABLE {name} {COLUMNS} {format} {PARTITIONS}; INSERT INTO {name} {ROWS};")
}

#[test]
fn spark_reads_our_tables_and_we_read_and_extend_its_tables() {
    let session = session_at(&local(9083));
    let formats = [
        "USING parquet",
        "USING json",
        "STORED AS PARQUET",
        "STORED AS TEXTFILE",
        "STORED AS ORC",
        "STORED AS AVRO",
    ];
    let all = 0..formats.len();
    run(&session, "CREATE DATABASE both");
    let mut script = String::new();
    for at in all.clone() {
        run_all(&session, definition(&format!("both.ours{at}"), formats[at]).trim_end_matches(';'));
        script += &format!("SELECT * FROM both.ours{at} ORDER BY n;");
    }
    run(&session, "CREATE VIEW both.our_view AS SELECT sum(n) AS total FROM both.ours0");
    script.extend(all.clone().map(|at| definition(&format!("both.theirs{at}"), formats[at])));
    script += "SELECT total FROM both.our_view;
        CREATE VIEW both.their_view AS SELECT sum(n) AS total FROM both.theirs0;
        CREATE TABLE both.rcfile (n INT) STORED AS RCFILE;
        CREATE TABLE both.acid (n INT) CLUSTERED BY (n) INTO 2 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional' = 'true')";
    assert_eq!(spark(&script), [SHOWN; 6].join("; ") + "; 3");

    for at in all.clone() {
        assert_eq!(run(&session, &format!("SELECT * FROM both.theirs{at} ORDER BY n")), SHOWN);
        assert_eq!(
            run(&session, &format!("SELECT n FROM both.theirs{at} WHERE day > '2024-01-31'")),
            "2"
        );
    }
    assert_eq!(run(&session, "SELECT total FROM both.their_view"), "3");
    for (table, cause) in [("rcfile", "ColumnarSerDe"), ("acid", "transactional")] {
        let refused = try_run(&session, &format!("SELECT * FROM both.{table}")).unwrap_err();
        assert!(refused.message().contains(cause), "{refused}");
    }
    let mut script = String::new();
    for at in all {
        run(
            &session,
            &format!(
                "INSERT INTO both.theirs{at} VALUES (4, 0, '', 'Oslo', DATE '2024-01-31'), (8, 0, '', NULL, DATE '2025-01-01')"
            ),
        );
        // Through a SerDe, Spark gives the name of the NULL partition as its value.
        let town = "nullif(town, '__HIVE_DEFAULT_PARTITION__')";
        script += &format!("SELECT sum(n), count({town}) FROM both.theirs{at};");
    }
    assert_eq!(spark(&script), ["15 3"; 6].join("; "));
}

/// Without `convertMetastoreParquet`, Spark reads through the classes of Hive 2.3.
/// Spark opens only the bucket that it expects a key in, and joins buckets without a shuffle. So it
/// would lose a row that is in the wrong one.
#[test]
fn spark_reads_our_buckets_as_buckets_and_we_add_to_its_own() {
    let session = session_at(&local(9083));
    let table = |name: &str| {
        format!(
            "CREATE TABLE buckets.{name} USING parquet CLUSTERED BY (k, s) SORTED BY (k) INTO 5 BUCKETS
             AS SELECT id AS k, concat('s', id % 7) AS s FROM range(100)"
        )
    };
    let by_day = "CREATE TABLE buckets.days USING parquet CLUSTERED BY (day) INTO 8 BUCKETS
                  AS SELECT date_add(DATE '2024-01-01', int(id)) AS day FROM range(50)";
    run_all(&session, &format!("CREATE DATABASE buckets; {}; {by_day}", table("ours")));
    let one_day = "SELECT count(*) FROM buckets.days WHERE day = DATE '2024-02-03'";
    assert_eq!(spark(&format!("{}; {one_day}", table("theirs"))), "1");

    run(&session, "INSERT INTO buckets.theirs SELECT * FROM buckets.ours WHERE k < 40");
    let join =
        "SELECT /*+ MERGE(ours) */ count(*) FROM buckets.ours JOIN buckets.theirs USING (k, s)";
    let answers = spark(&format!("{join}; EXPLAIN {join}"));
    assert!(answers.starts_with("140; "), "{answers}");
    assert!(answers.contains("Bucketed: true") && !answers.contains("Exchange hash"), "{answers}");
}

#[test]
fn both_write_the_buckets_of_a_hive_table_alike() {
    let session = session_at(&local(9083));
    let table = |name: &str| {
        format!(
            "CREATE TABLE hashed.{name} (Key STRING) CLUSTERED BY (Key) SORTED BY (Key) INTO 5 BUCKETS STORED AS ORC"
        )
    };
    let fill =
        |name: &str| format!("INSERT INTO hashed.{name} SELECT concat('k', id) FROM range(20)");
    run_all(&session, &format!("CREATE DATABASE hashed; {}; {}", table("ours"), fill("ours")));
    spark(&format!("{}; {}; {}", table("theirs"), fill("theirs"), fill("ours")));
    run(&session, &fill("theirs"));
    let places = "SELECT Key, left(_metadata.file_name, 8) AS bucket FROM hashed";
    let both = format!("{places}.ours UNION ALL {places}.theirs");
    assert_eq!(
        run(&session, &format!("SELECT count(*), count(DISTINCT Key, bucket) FROM ({both})")),
        "80 20"
    );
}

#[test]
fn a_partition_takes_a_serde_of_its_own() {
    let session = session_at(&local(9083));
    run_all(
        &session,
        "CREATE DATABASE own_serde;
         CREATE TABLE own_serde.t (a STRING, b STRING) PARTITIONED BY (p INT) STORED AS TEXTFILE;
         INSERT INTO own_serde.t VALUES ('x|y', NULL, 1), ('x|y', NULL, 2);
         ALTER TABLE own_serde.t PARTITION (p = 1) SET SERDEPROPERTIES ('field.delim' = '|')",
    );
    let query = "SELECT a FROM own_serde.t ORDER BY p";
    assert_eq!([run(&session, query), spark(query)], ["x; x|y"; 2]);
}

#[test]
fn hive_reads_our_timestamps_and_decimals_in_parquet() {
    run_all(
        &session_at(&local(9083)),
        "CREATE DATABASE serde; CREATE TABLE serde.t STORED AS PARQUET AS
         SELECT TIMESTAMP '2024-03-01 10:00:00.123456' AS t, -1.25 AS small, 12345678901.5 AS large,
           map(1, array(TIMESTAMP '1969-12-31 23:59:59.5', NULL)) AS nested, named_struct('d', 0.5) AS s",
    );
    let query = "SELECT t, small, large, string(nested), s.d FROM serde.t;";
    let setting = "spark.sql.hive.convertMetastoreParquet";
    let script = format!("SET {setting}=false; {query} SET {setting}=true; {query}");
    let row =
        "2024-03-01 19:00:00.123456 -1.25 12345678901.5 {1 -> [1970-01-01 08:59:59.5, null]} 0.5";
    assert_eq!(
        spark_in("Asia/Tokyo", &script),
        format!("{setting} false; {row}; {setting} true; {row}")
    );
}

#[test]
fn tables_are_altered_listed_and_dropped() {
    let session = session_at(&local(9083));
    run_all(
        &session,
        &format!(
            "CREATE DATABASE altered; USE altered; {} ALTER TABLE t ADD COLUMNS (more INT);
             ALTER TABLE t RENAME TO u; ANALYZE TABLE u COMPUTE STATISTICS;
             ALTER TABLE u DROP PARTITION (town = 'a/b');
             INSERT OVERWRITE u PARTITION (town = 'Bergen', day = '2020-01-01') VALUES (3, 0, '', 9)",
            definition("t", "USING parquet")
        ),
    );
    assert_eq!(run(&session, "SHOW TABLES"), "altered u false");
    assert_eq!(
        run(&session, "SHOW PARTITIONS u"),
        "town=Bergen/day=2020-01-01; town=Oslo/day=2024-01-31"
    );
    assert_eq!(run(&session, "SELECT n, more FROM u ORDER BY n"), "1 NULL; 3 9");
    let append = || {
        for town in 0..20 {
            run(
                &session,
                &format!("INSERT INTO u VALUES (1, 0, '', 0, {town}, DATE '2020-01-01')"),
            );
        }
    };
    std::thread::scope(|threads| drop([(); 3].map(|()| threads.spawn(append))));
    assert_eq!(run(&session, "SELECT count(*) FROM u"), "62");
    run_all(&session, "USE default; DROP DATABASE altered CASCADE");
    assert!(!server_file("hive/altered.db").exists());
}

#[test]
fn a_table_keeps_what_its_columns_declare() {
    run_all(
        &session_at(&local(9083)),
        "CREATE DATABASE declared;
         CREATE TABLE declared.t (n INT NOT NULL COMMENT 'key', codes ARRAY<CHAR(2)>) USING parquet;
         ALTER TABLE declared.t ADD COLUMNS (town VARCHAR(4))",
    );
    let session = session_at(&local(9083));
    assert_eq!(
        run(&session, "DESCRIBE declared.t"),
        "n int key; codes array<char(2)> NULL; town varchar(4) NULL"
    );
    for (row, class) in [
        ("NULL, NULL, NULL", "NOT_NULL_ASSERT_VIOLATION"),
        ("1, array('abc'), NULL", "EXCEED_LIMIT_LENGTH"),
    ] {
        let refused = try_run(&session, &format!("INSERT INTO declared.t VALUES ({row})"));
        assert_eq!(refused.unwrap_err().class(), class);
    }
}

#[test]
fn a_server_that_goes_away_gives_an_error() {
    for ending in ENDINGS {
        let session = session_at(&relay(9083, 0, ending));
        session.set("hive.metastore.client.socket.timeout", "1s").unwrap();
        assert_eq!(class_of(try_run(&session, "SHOW DATABASES")), "METASTORE_ERROR");
    }
}

#[test]
fn spark_and_we_share_functions_defaults_and_alterations() {
    let session = session_at(&local(9083));
    let script = |name: &str| {
        format!(
            "CREATE TABLE altered.{name} USING parquet PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p;
             CREATE VIEW altered.{name}_view AS SELECT 0 AS n;
             ALTER VIEW altered.{name}_view AS SELECT * FROM altered.{name};
             ALTER VIEW altered.{name}_view WITH SCHEMA EVOLUTION;
             ALTER TABLE altered.{name} ADD COLUMN s STRING DEFAULT 'old';
             ALTER TABLE altered.{name} ALTER COLUMN s SET DEFAULT 'new';
             ALTER TABLE altered.{name} PARTITION (p = 1) RENAME TO PARTITION (p = 2);
             ANALYZE TABLE altered.{name} PARTITION (p) COMPUTE STATISTICS;
             CREATE FUNCTION altered.{name}(x INT) RETURN 0;
             CREATE OR REPLACE FUNCTION altered.{name}(x INT, y STRING DEFAULT 'é') RETURN concat(x, y);
             CREATE FUNCTION altered.{name}_rows() RETURNS TABLE RETURN SELECT * FROM altered.{name}_view"
        )
    };
    let insert = |name: &str| format!("INSERT INTO altered.{name} (n, p) VALUES (2, 3)");
    let query =
        |name: &str| format!("SELECT altered.{name}(n), s, p FROM altered.{name}_view ORDER BY n");
    run_all(&session, &format!("CREATE DATABASE altered; {}", script("ours")));
    run(&session, "ALTER DATABASE altered SET DBPROPERTIES ('a' = 'b')");
    let count = "SELECT count(*) FROM altered.ours_rows()";
    let of_spark = [script("theirs"), insert("ours"), query("ours"), count.to_owned()].join("; ");
    assert_eq!(spark(&of_spark), "1é old 2; 2é new 3; 2");
    run(&session, &insert("theirs"));
    assert_eq!(run(&session, &query("theirs")), "1é old 2; 2é new 3");
    assert_eq!(run(&session, "SELECT count(*) FROM altered.theirs_rows()"), "2");
    run(&session, "DROP DATABASE altered CASCADE");
}
