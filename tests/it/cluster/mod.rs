//! Queries on several workers give what they give in one process, whatever becomes of a worker.

mod frequent_keys;
mod key_filters;
mod lake_tables;
mod network;
mod operators;
mod shuffles;
mod slow_workers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use firesteel::{Engine, Session};
use tempfile::TempDir;

pub use self::network::Machines;
use crate::support::{
    BACK_ENDS, builder, class_of, measure, run, run_all, session, set_faults, try_run,
};

const PLENTY: u64 = 1 << 30;

/// Each has enough rows for three workers.
const TABLES: &str = "
    CREATE TEMPORARY VIEW facts AS
    SELECT id, id % 70001 AS k, IF(id % 11 = 0, NULL, concat('text number ', id % 50021)) AS s
    FROM range(150000);
    CREATE TEMPORARY VIEW kinds AS SELECT 2 * id AS k, concat('kind ', id % 9) AS kind FROM range(100000)";

const QUERIES: [&str; 11] = [
    "SELECT count(*), sum(hash(s, n)) FROM (SELECT s, sum(id) AS n FROM facts GROUP BY s)",
    "SELECT kind, count(s), sum(id) FROM facts JOIN kinds USING (k) GROUP BY kind ORDER BY kind",
    "SELECT count(*), count(id), count(kind), sum(k) FROM facts FULL JOIN kinds USING (k)",
    "SELECT count(*), sum(k) FROM kinds WHERE k NOT IN (SELECT k FROM facts)",
    "SELECT id FROM facts WHERE id % 3 > 0 ORDER BY s DESC, k % 2, id",
    "SELECT id, s FROM facts ORDER BY s DESC, id LIMIT 5 OFFSET 2",
    "SELECT sum(r * id) FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY s) AS r FROM facts)",
    "SELECT count(*) FROM facts WHERE id > (SELECT avg(k) FROM kinds)",
    "WITH t AS (SELECT s, max(id) AS m FROM facts GROUP BY s)
     SELECT count(*) FROM t AS a JOIN t AS b ON a.m = b.m + 1",
    "SELECT count(DISTINCT p), count(*)
     FROM (SELECT spark_partition_id() AS p FROM (SELECT /*+ REPARTITION(5) */ * FROM facts))",
    "SELECT count(DISTINCT n) FROM (SELECT monotonically_increasing_id() AS n FROM facts)",
];

const TWO_SHUFFLES: &str = "
    SELECT n, count(*), sum(total) FROM (SELECT s, count(*) AS n, sum(id) AS total FROM facts
    JOIN kinds USING (k) GROUP BY s) GROUP BY n ORDER BY n";

fn on(machines: &Arc<Machines>, engine: Engine) -> Session {
    let session = builder(engine).cluster(Arc::clone(machines) as _).build().unwrap();
    // The tests count tasks and messages, which must not depend on how busy the machine is.
    session.set("spark.speculation", "false").unwrap();
    run_all(&session, TABLES);
    session
}

fn alone() -> Session {
    let session = session(Engine::Interpreted);
    run_all(&session, TABLES);
    session
}

/// The workers hear of a query's end a little later than its caller.
fn await_idleness(machines: &Machines) {
    let started = Instant::now();
    while machines.memory_used() > 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "a worker keeps memory");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn every_kind_of_exchange_gives_the_answer_of_one_process() {
    let expected = QUERIES.map(|sql| run(&alone(), sql));
    let variants = [(Engine::Jit, PLENTY, "1g"), (Engine::Interpreted, PLENTY, "-1")];
    for (engine, memory, threshold) in variants.into_iter().chain([(Engine::Jit, 12 << 20, "-1")]) {
        let machines = Machines::start(3, memory);
        let session = on(&machines, engine);
        session.set("spark.sql.autoBroadcastJoinThreshold", threshold).unwrap();
        for (sql, expected) in QUERIES.iter().zip(&expected) {
            assert!(run(&session, sql) == *expected, "{engine:?}, {memory}, {threshold}: {sql}");
            assert_eq!(machines.take_traffic().answers.len(), 3, "{sql}");
        }
        assert_eq!(measure(&session, QUERIES[4]).1.spilled_bytes > 0, memory < PLENTY);
        await_idleness(&machines);
    }
}

#[test]
fn a_shuffle_is_one_message_for_each_pair_of_workers_and_none_of_it_reaches_the_driver() {
    let machines = Machines::start(3, PLENTY);
    let session = on(&machines, Engine::Jit);
    session.set("spark.sql.shuffle.partitions", "200").unwrap();
    run(&session, QUERIES[0]);
    let traffic = machines.take_traffic();
    // The shuffle, and then the partial sums on their way to one worker.
    assert!(traffic.messages_between_workers <= 3 * 2 + 2);
    assert!(traffic.bytes_between_workers > 200 << 10 && traffic.bytes_to_driver < 4 << 10);
}

#[test]
fn a_broadcast_travels_once_to_each_worker() {
    let (machines, folder) = (Machines::start(2, PLENTY), TempDir::new().unwrap());
    let session = on(&machines, Engine::Jit);
    let path = folder.path().join("facts");
    let facts = session.sql("SELECT id % 70001 AS k FROM range(400000)").unwrap();
    facts.write().option("maxRecordsPerFile", 50_000).parquet(&path).unwrap();
    session.register_path("files", path.to_str().unwrap()).unwrap();
    // A long scan has two shares for each worker.
    session.set("firesteel.faults.taskRows", "30000").unwrap();
    machines.take_traffic();
    let (_, stats) = measure(
        &session,
        "SELECT /*+ BROADCAST(kinds) */ max(kind) FROM files JOIN kinds USING (k)",
    );
    // Two tasks build, four probe and one gathers.
    assert_eq!(stats.tasks, 2 + 1 + 4 + 1);
    assert_eq!(machines.take_traffic().messages_between_workers, 2 + 1);
}

#[test]
fn only_what_a_killed_worker_held_is_computed_again() {
    let (expected, mut recomputed) = (measure(&alone(), TWO_SHUFFLES).0, 0);
    for (moment, threshold) in (0..36).step_by(3).zip(["-1", "1g"].into_iter().cycle()) {
        let machines = Machines::start(3, PLENTY);
        let session = on(&machines, Engine::Interpreted);
        session.set("spark.sql.autoBroadcastJoinThreshold", threshold).unwrap();
        machines.kill_after("w1", moment);
        let (answer, stats) = measure(&session, TWO_SHUFFLES);
        assert_eq!(answer, expected, "after {moment} messages");
        let held = machines.take_traffic().answers.get("w1").copied().unwrap_or(0);
        assert!(stats.recomputed_partitions <= held, "after {moment} messages: {stats:?}");
        recomputed += stats.recomputed_partitions;
    }
    assert!(recomputed > 0);
}

#[test]
fn injected_faults_do_not_change_answers() {
    let session = on(&Machines::start(3, PLENTY), Engine::Interpreted);
    set_faults(&session, 0.2, 7);
    for sql in [QUERIES[2], QUERIES[4], TWO_SHUFFLES] {
        assert!(run(&session, sql) == run(&alone(), sql), "{sql}");
    }
}

#[test]
fn a_worker_that_joins_gets_work_and_a_cluster_without_any_says_so() {
    let machines = Machines::start(2, PLENTY);
    let session = on(&machines, Engine::Interpreted);
    let new = machines.add();
    machines.kill("w0");
    run(&session, QUERIES[0]);
    assert!(machines.take_traffic().answers[&new] > 0);
    machines.kill("w1");
    machines.kill(&new);
    assert_eq!(class_of(try_run(&session, QUERIES[0])), "CLUSTER_UNAVAILABLE");
}

#[test]
fn a_cached_table_stays_on_the_workers_and_a_lost_piece_comes_back() {
    for engine in BACK_ENDS {
        let machines = Machines::start(3, PLENTY);
        let session = on(&machines, engine);
        run(&session, "CACHE TABLE facts");
        assert!(machines.take_traffic().bytes_to_driver < 200 << 10);
        let expected = measure(&alone(), QUERIES[0]).0;
        assert_eq!(measure(&session, QUERIES[0]).0, expected);
        machines.kill("w2");
        for recomputed in [1, 0] {
            let (answer, stats) = measure(&session, QUERIES[0]);
            assert_eq!((&answer, stats.recomputed_partitions), (&expected, recomputed));
        }
        run(&session, "UNCACHE TABLE facts");
        await_idleness(&machines);
    }
}

#[test]
fn a_cached_table_that_cannot_be_repeated_is_loaded_anew() {
    let machines = Machines::start(3, PLENTY);
    let session = on(&machines, Engine::Interpreted);
    run(&session, "CACHE TABLE noise AS SELECT rand() AS r FROM range(150000)");
    machines.kill("w0");
    assert_eq!(class_of(try_run(&session, "SELECT max(r) FROM noise")), "STAGE_NOT_REPEATABLE");
    assert_eq!(run(&session, "SELECT count(r) FROM noise"), "150000");
}

#[test]
fn workers_write_and_read_the_files_themselves() {
    let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
    let session = on(&machines, Engine::Jit);
    let summary = |table: &str| format!("SELECT count(*), sum(hash(bigint(id), s)) FROM {table}");
    let expected = run(&alone(), &summary("facts"));
    for (moment, format) in ["parquet", "csv", "json"].into_iter().enumerate() {
        let path = folder.path().join(format);
        let victim = machines.add();
        machines.kill_after(&victim, moment + 1);
        let writer = session.table("facts").unwrap().write().format(format);
        writer.option("header", true).save(&path).unwrap();
        assert!(machines.take_traffic().bytes_to_driver < 4 << 10);
        assert_eq!(run(&session, &summary(&format!("'{}'", path.display()))), expected);
    }
    run_all(
        &session,
        "CREATE TABLE parts (id BIGINT NOT NULL, s CHAR(20), p INT) PARTITIONED BY (p);
         INSERT INTO parts SELECT id, s, int(id % 4) FROM facts",
    );
    assert_eq!(
        class_of(try_run(&session, "INSERT INTO parts SELECT nullif(id, 140000), s, 1 FROM facts")),
        "NOT_NULL_ASSERT_VIOLATION"
    );
    let sql = "SELECT p, count(*), max(length(s)) FROM parts WHERE p > 1 GROUP BY p ORDER BY p";
    assert_eq!(run(&session, sql), "2 37500 20; 3 37500 20");
}

#[cfg(feature = "sqlite")]
#[test]
fn each_stride_of_a_database_is_read_by_a_worker() {
    let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
    let session = on(&machines, Engine::Jit);
    let url = format!("jdbc:sqlite:{}/shop.db", folder.path().display());
    session.range(1000).unwrap().write().jdbc(&url, "numbers").unwrap();
    let strides = "partitionColumn 'id', lowerBound 0, upperBound 1000, numPartitions 3";
    let options = format!("url '{url}', dbtable 'numbers', {strides}");
    run(&session, &format!("CREATE TEMPORARY VIEW numbers USING jdbc OPTIONS ({options})"));
    machines.take_traffic();
    assert_eq!(run(&session, "SELECT count(*), sum(id) FROM numbers WHERE id >= 10"), "990 499455");
    assert_eq!(machines.take_traffic().answers.len(), 3);
}

#[test]
fn sorted_files_are_listed_in_their_order() {
    let (session, folder) = (on(&Machines::start(3, PLENTY), Engine::Jit), TempDir::new().unwrap());
    let (path, sorted) = (folder.path().join("sorted"), QUERIES[4]);
    session.sql(sorted).unwrap().write().parquet(&path).unwrap();
    assert!(run(&session, &format!("SELECT * FROM '{}'", path.display())) == run(&alone(), sorted));
}

#[test]
fn the_strings_of_a_table_in_the_drivers_memory_outlive_their_journey() {
    let ids = Arc::new(Int64Array::from_iter_values(0..200_000)) as ArrayRef;
    let names =
        StringArray::from_iter_values((0..200_000).map(|id| format!("name {}", id % 90_001)));
    let batch = RecordBatch::try_from_iter([("id", ids), ("name", Arc::new(names))]).unwrap();
    let sql = "SELECT count(*), max(a.name), sum(hash(b.name)) FROM people AS a
               JOIN people AS b ON a.id = 199999 - b.id WHERE a.name < b.name";
    let answer = |session: Session| {
        session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
        session.register_batches("people", batch.schema(), std::slice::from_ref(&batch)).unwrap();
        run(&session, sql)
    };
    for memory in [PLENTY, 24 << 20] {
        assert_eq!(answer(on(&Machines::start(3, memory), Engine::Jit)), answer(alone()));
    }
}

#[test]
fn an_error_keeps_its_class_and_its_place_and_frees_the_workers() {
    let machines = Machines::start(2, PLENTY);
    let session = on(&machines, Engine::Jit);
    let sql = "SELECT s, 1 DIV (count(*) - 2) FROM facts GROUP BY s";
    let error = try_run(&session, sql).unwrap_err();
    assert_eq!((error.class(), error.position().unwrap().column), ("DIVIDE_BY_ZERO", 11));
    await_idleness(&machines);
}

#[test]
fn cancelling_stops_the_workers() {
    let machines = Machines::start(2, PLENTY);
    let session = on(&machines, Engine::Jit);
    let frame = session.sql("SELECT id % 1000, count(*) FROM range(1000000000000000) GROUP BY 1");
    let mut stream = frame.unwrap().stream().unwrap();
    let (handle, watched) = (stream.cancel_handle(), Arc::clone(&machines));
    std::thread::spawn(move || {
        while watched.memory_used() == 0 {
            std::thread::yield_now();
        }
        handle.cancel();
    });
    assert_eq!(class_of(stream.next().unwrap()), "OPERATION_CANCELED");
    await_idleness(&machines);
}

#[test]
fn code_of_the_driver_cannot_travel() {
    let session = on(&Machines::start(1, PLENTY), Engine::Jit);
    session.register_function("twice", |n: i64| 2 * n).unwrap();
    let error = try_run(&session, "SELECT twice(id) FROM facts").unwrap_err();
    assert!(error.class() == "TASK_NOT_SERIALIZABLE" && error.message().contains("twice"));
    let ids = session.range(10).unwrap().to_ds::<i64>().unwrap();
    assert_eq!(class_of(ids.map(|id| id + 1).and_then(|it| it.collect())), "TASK_NOT_SERIALIZABLE");
}
