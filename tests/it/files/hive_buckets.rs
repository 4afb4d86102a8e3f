//! The files of Hive tables with buckets.

use firesteel::Engine;

use crate::support::{BACK_ENDS, class_of, run, session, try_run};

#[test]
fn each_row_is_in_the_bucket_that_spark_gives_it() {
    let rows = "SELECT id, int(id * 7919 - 20) AS i,
        id * 123456789012 - 5 AS l,
        concat('é', id) AS s,
        id % 2 = 0 AS b,
        float(float(id) / 3) AS f,
        -id / 7 AS d,
        CAST((id - 3) * 12.5 AS DECIMAL(10, 3)) AS m,
        CAST((id - 3) * 1e22 AS DECIMAL(38, 2)) AS w,
        date_add(DATE'1969-12-29', int(id)) AS dt,
        timestamp_micros((id - 3) * 123456789123) AS t,
        array(id, NULL, 5) AS a,
        nullif(int(id), 2) AS n FROM range(6)";
    let recorded = [
        ("i", "463 920 863 806 749 692"),
        ("b", "1 0 1 0 1 0"),
        ("f", "0 808 658 890 508 125"),
        ("d", "0 543 275 692 7 965"),
        ("m", "823 705 597 0 885 775"),
        ("w", "946 790 120 0 363 690"),
        ("dt", "480 481 482 0 1 2"),
        ("t", "421 954 490 0 52 950"),
        ("a", "5 966 930 894 858 822"),
        ("n, s, l", "402 128 401 111 265 127"),
    ];
    for engine in BACK_ENDS {
        let session = session(engine);
        for (number, (keys, buckets)) in recorded.iter().enumerate() {
            let layout = format!("CLUSTERED BY ({keys}) INTO 997 BUCKETS STORED AS PARQUET");
            run(&session, &format!("CREATE TABLE t{number} {layout} AS {rows}"));
            let bucket = "int(split_part(_metadata.file_name, '_0_part-', 1))";
            let found = run(&session, &format!("SELECT {bucket} FROM t{number} ORDER BY id"));
            assert_eq!(found.replace(';', ""), *buckets, "{keys}");
        }
    }
}

#[test]
fn a_write_makes_one_sorted_file_for_each_bucket_and_partition() {
    let session = session(Engine::Auto);
    let layout =
        "PARTITIONED BY (p INT) CLUSTERED BY (k) SORTED BY (n) INTO 3 BUCKETS STORED AS TEXTFILE";
    run(&session, &format!("CREATE TABLE t (k INT, n INT) {layout}"));
    run(&session, "INSERT INTO t SELECT id, -id, id % 2 FROM range(12)");
    let files = "SELECT count(DISTINCT _metadata.file_path) FROM t";
    assert_eq!(run(&session, files), "6");
    let one_file = "SELECT k FROM t WHERE p = 1 AND startswith(_metadata.file_name, '00002_0_')";
    assert_eq!(run(&session, one_file), "11; 5");
    run(&session, "ALTER TABLE t SET TBLPROPERTIES ('bucketing_version' = '2')");
    assert_eq!(class_of(try_run(&session, "INSERT INTO t VALUES (1, 1, 1)")), "NOT_IMPLEMENTED");
}
