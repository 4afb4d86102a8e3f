//! Joins in which one key has half of the rows.

use std::sync::Arc;

use firesteel::{Engine, Session};

use super::{Machines, PLENTY, alone, on};
use crate::support::{BACK_ENDS, measure, run, run_all};

/// The key 7 has half of the visits and two pages. Each side has keys that the other lacks.
const TABLES: &str = "
    CREATE TEMPORARY VIEW visits AS
    SELECT IF(id % 2 = 0, 7, nullif(id % 3001, 5)) AS k, xxhash64(id) >> 20 AS v FROM range(24000);
    CREATE TEMPORARY VIEW pages AS SELECT IF(id = 8, 7, id) AS k, id AS p FROM range(3, 3100)";

fn skewed(machines: &Arc<Machines>, engine: Engine) -> Session {
    let session = on(machines, engine);
    session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
    session.set("spark.sql.shuffle.partitions", "24").unwrap();
    session.set("firesteel.faults.taskRows", "500").unwrap();
    run_all(&session, TABLES);
    session
}

fn expected(sql: &str) -> String {
    let session = alone();
    run_all(&session, TABLES);
    run(&session, sql)
}

fn join(hint: &str, kind: &str) -> String {
    format!(
        "SELECT /*+ {hint} */ count(*), count(v), count(p), sum(hash(v, p))
         FROM visits {kind} JOIN pages ON visits.k = pages.k AND (v + p) % 5 <> 0"
    )
}

#[test]
fn a_frequent_key_is_divided_wherever_the_other_side_can_be_copied() {
    let test = |hint: &str, kind: &str| {
        format!(
            "SELECT /*+ {hint} */ count(*), sum(v) FROM visits
             {kind} JOIN pages ON visits.k = pages.k AND (v + p) % 5 = 0"
        )
    };
    let mut cases = vec![];
    for hint in ["SHUFFLE_HASH(pages)", "SHUFFLE_HASH(visits)", "MERGE(pages)"] {
        cases.extend(["INNER", "LEFT"].map(|kind| (join(hint, kind), true)));
        cases.extend(["SEMI", "ANTI"].map(|kind| (test(hint, kind), true)));
        // Each share would hand on the pages that its own visits do not match.
        cases.extend(["RIGHT", "FULL"].map(|kind| (join(hint, kind), false)));
    }
    let tested = "SELECT count(*) FROM pages WHERE EXISTS (SELECT 1 FROM visits WHERE k = pages.k AND v > p)";
    let ranked =
        "SELECT max(r) FROM (SELECT row_number() OVER (PARTITION BY visits.k ORDER BY v, p) AS r
                  FROM visits JOIN pages ON visits.k = pages.k)";
    cases.extend([tested, ranked].map(|sql| (sql.to_owned(), false)));
    for ((sql, is_divided), engine) in cases.iter().zip(BACK_ENDS.into_iter().cycle()) {
        let session = skewed(&Machines::start(3, PLENTY), engine);
        let (answer, stats) = measure(&session, sql);
        assert_eq!(answer, expected(sql), "{sql}");
        session.set("spark.sql.adaptive.skewJoin.enabled", "false").unwrap();
        assert_eq!(stats.tasks > measure(&session, sql).1.tasks, *is_divided, "{sql}");
    }
}

#[test]
fn no_task_gets_much_of_a_frequent_key() {
    let session = skewed(&Machines::start(3, PLENTY), Engine::Jit);
    let sql = "SELECT max(n) FROM (SELECT task, count(*) AS n FROM (
               SELECT /*+ SHUFFLE_HASH(pages) */ spark_partition_id() AS task
               FROM (SELECT IF(id % 2 = 0, 7, id % 3001) AS k FROM range(240000))
               JOIN pages USING (k)) GROUP BY task)";
    let largest = || run(&session, sql).parse::<u32>().unwrap();
    // The key gives 240,000 rows, and there are six threads. Whether its rows travel varies.
    for _ in 0..5 {
        assert!(largest() < 240_000 / 4);
    }
    session.set("spark.sql.adaptive.skewJoin.skewedPartitionFactor", "100").unwrap();
    assert!(largest() >= 240_000);
}

#[test]
fn a_divided_key_gives_each_row_once_whenever_a_worker_dies() {
    let sql = join("SHUFFLE_HASH(pages)", "LEFT");
    let (expected, mut recomputed) = (expected(&sql), 0);
    for moment in (0..32).step_by(2) {
        let machines = Machines::start(3, PLENTY);
        let session = skewed(&machines, Engine::Interpreted);
        machines.kill_after("w1", moment);
        let (answer, stats) = measure(&session, &sql);
        assert_eq!(answer, expected, "after {moment} messages");
        recomputed += stats.recomputed_partitions;
    }
    assert!(recomputed > 0);
}

#[test]
fn a_lost_shard_of_a_cached_join_comes_back_whole() {
    let machines = Machines::start(3, PLENTY);
    let session = skewed(&machines, Engine::Interpreted);
    let rows = "SELECT v, p FROM visits JOIN pages USING (k)";
    run(&session, &format!("CACHE TABLE joined AS {rows}"));
    let sums = |rows: &str| format!("SELECT count(*), sum(hash(v, p)) FROM ({rows})");
    for victim in ["w2", "w0"] {
        machines.kill(victim);
        assert_eq!(run(&session, &sums("FROM joined")), expected(&sums(rows)));
    }
}
