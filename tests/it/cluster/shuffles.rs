//! How rows travel between workers, and how long they stay there.

use firesteel::Engine;

use super::{Machines, PLENTY, QUERIES, TWO_SHUFFLES, alone, await_idleness, on};
use crate::support::{BACK_ENDS, measure, run};

/// Each step shuffles all of 100,000 rows.
fn chain_of_shuffles(steps: usize) -> String {
    let step =
        |rows, _| format!("SELECT (k * 7 + 1) % 100000 AS k, max(n) AS n FROM ({rows}) GROUP BY 1");
    let rows = (0..steps).fold("SELECT id AS k, id AS n FROM range(100000)".to_owned(), step);
    format!("SELECT count(*), sum(n) FROM ({rows})")
}
const SUMS_OF_A_CHAIN: &str = "100000 4999950000";

#[test]
fn answers_depend_neither_on_the_levels_of_a_shuffle_nor_on_its_waves() {
    let merged =
        "SELECT /*+ MERGE(a) */ count(*), sum(a.id) FROM facts AS a JOIN facts AS b USING (s)";
    let queries = [QUERIES[0], QUERIES[2], QUERIES[6], merged];
    let expected = queries.map(|sql| run(&alone(), sql));
    // Three partitions are too few for a worker's two threads, and 5,000 too many for the first level.
    let variants = [("9", "0"), ("9", "400000"), ("5000", "400000")];
    for ((partitions, wave_bytes), engine) in
        variants.into_iter().zip(BACK_ENDS.into_iter().cycle())
    {
        let machines = Machines::start(3, PLENTY);
        let session = on(&machines, engine);
        session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
        session.set("spark.sql.shuffle.partitions", partitions).unwrap();
        session.set("firesteel.faults.taskMemory", wave_bytes).unwrap();
        for (sql, expected) in queries.iter().zip(&expected) {
            machines.take_traffic();
            assert_eq!(run(&session, sql), *expected, "{partitions}, {wave_bytes}: {sql}");
        }
        // One wave has a message for each pair of workers, and two more gather the sums.
        let has_waves = machines.take_traffic().messages_between_workers > 3 * 2 + 2;
        assert_eq!(has_waves, wave_bytes != "0");
        await_idleness(&machines);
    }
}

#[test]
fn the_threads_of_a_worker_share_its_one_partition() {
    let session = on(&Machines::start(3, PLENTY), Engine::Jit);
    session.set("spark.sql.shuffle.partitions", "3").unwrap();
    let sql = "SELECT count(DISTINCT task) > 3, count(*) FROM (SELECT spark_partition_id() AS task
               FROM (SELECT id, count(*) FROM range(400000) GROUP BY xxhash64(id), id))";
    assert_eq!(run(&session, sql), "true 400000");
}

#[test]
fn what_the_driver_hears_does_not_grow_with_the_partitions() {
    let bytes_to_driver = |partitions: &str| {
        let machines = Machines::start(3, PLENTY);
        let session = on(&machines, Engine::Jit);
        session.set("spark.sql.shuffle.partitions", partitions).unwrap();
        run(&session, QUERIES[0]);
        machines.take_traffic().bytes_to_driver
    };
    assert!(bytes_to_driver("60000") < bytes_to_driver("40") + 200);
}

#[test]
fn rows_travel_compressed() {
    let machines = Machines::start(3, PLENTY);
    let session = on(&machines, Engine::Jit);
    let sent_and_held = |compresses: &str| {
        session.set("spark.shuffle.compress", compresses).unwrap();
        let held = measure(&session, QUERIES[0]).1.shuffled_bytes;
        (machines.take_traffic().bytes_between_workers as u64, held)
    };
    let ((compressed, held), (plain, _)) = (sent_and_held("true"), sent_and_held("false"));
    // Two thirds of the rows leave their worker, and 12 of each string's 17 bytes are the same.
    assert!(
        plain < held * 2 / 3 / 2 && compressed < plain * 2 / 3,
        "{held}, {plain}, {compressed}"
    );
}

#[test]
fn blocks_are_freed_once_no_stage_needs_them() {
    let session = on(&Machines::start(2, 32 << 20), Engine::Jit);
    let peak = |steps| {
        let (answer, stats) = measure(&session, &chain_of_shuffles(steps));
        assert_eq!((&*answer, stats.spilled_bytes), (SUMS_OF_A_CHAIN, 0));
        stats.peak_memory_bytes
    };
    assert!(peak(24) < peak(8) * 3 / 2);
}

#[test]
fn freed_blocks_are_computed_again_when_a_worker_is_lost() {
    let losing_a_worker = |workers, moment| {
        let machines = Machines::start(workers, PLENTY);
        let session = on(&machines, Engine::Jit);
        // With this, no block is kept for a recovery.
        session.set("firesteel.faults.taskMemory", "100000000").unwrap();
        machines.kill_after("w1", moment);
        session
    };
    let expected = run(&alone(), TWO_SHUFFLES);
    for (moment, threshold) in (3..36).step_by(5).zip(["-1", "1g"].into_iter().cycle()) {
        let session = losing_a_worker(3, moment);
        session.set("spark.sql.autoBroadcastJoinThreshold", threshold).unwrap();
        assert_eq!(run(&session, TWO_SHUFFLES), expected, "after {moment} messages");
    }
    // Each stage has two tasks and up to four messages. The worker dies in the fifth or the sixth,
    // and both tasks of the first three have to run again.
    let (answer, stats) = measure(&losing_a_worker(2, 17), &chain_of_shuffles(6));
    assert_eq!(answer, SUMS_OF_A_CHAIN);
    assert!(stats.recomputed_partitions >= 6, "{stats:?}");
}

#[test]
fn a_shard_comes_back_with_its_own_keys_on_a_cluster_of_another_size() {
    let machines = Machines::start(3, PLENTY);
    let session = on(&machines, Engine::Jit);
    session.set("spark.sql.shuffle.partitions", "5000").unwrap();
    run(
        &session,
        "CACHE TABLE counts AS SELECT id % 140000 AS k, count(*) AS n FROM facts GROUP BY 1",
    );
    for victim in ["w0", "w1"] {
        machines.kill(victim);
        let sums = run(&session, "SELECT count(*), sum(k), sum(n) FROM counts");
        assert_eq!(sums, "140000 9799930000 150000");
    }
}

#[test]
fn a_small_query_stays_on_few_workers() {
    let machines = Machines::start(8, PLENTY);
    let session = on(&machines, Engine::Jit);
    let workers_of = |rows: u32| {
        run(&session, &format!("SELECT id % 7, count(*) FROM range({rows}) GROUP BY 1 ORDER BY 1"));
        machines.take_traffic().answers.values().filter(|answers| **answers > 0).count()
    };
    assert_eq!([1000, 280_000, 2_000_000].map(workers_of), [1, 3, 8]);
}

#[test]
fn a_sort_is_divided_evenly_though_all_workers_have_like_keys() {
    let session = on(&Machines::start(3, PLENTY), Engine::Jit);
    let sql = "SELECT count(*), max(n) < 2 * min(n) FROM (SELECT spark_partition_id(), count(*) AS n FROM (
               SELECT /*+ REPARTITION_BY_RANGE(50, k) */ id % 10000 AS k FROM range(0, 200000, 1, 20)) GROUP BY 1)";
    assert_eq!(run(&session, sql), "50 true");
}
