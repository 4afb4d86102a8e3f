//! A slow task is started a second time, and only one attempt counts.

use std::sync::Arc;

use firesteel::{Engine, QueryStats, Result, Session};
use tempfile::TempDir;

use super::{Machines, PLENTY, QUERIES, TABLES, TWO_SHUFFLES, alone, await_idleness};
use crate::extensions::{Ledger, LedgerFolder};
use crate::support::{BACK_ENDS, builder, measure, run, run_all};

/// Any task is slow once the others of its stage have ended, and those of `w1` end last.
fn with_slow_worker(engine: Engine) -> (Arc<Machines>, Session) {
    let machines = Machines::start(3, PLENTY);
    machines.slow_down("w1");
    let builder = builder(engine)
        .config("spark.speculation.multiplier", "0")
        .config("spark.speculation.minTaskRuntime", "0");
    let session = builder.cluster(Arc::clone(&machines) as _).build().unwrap();
    run_all(&session, TABLES);
    (machines, session)
}

/// Repeats `run`, which checks its answer, until a task of it has been started twice. Whether one is
/// depends on which threads come first.
fn until_a_second_attempt(mut run: impl FnMut() -> QueryStats) {
    assert!((0..20).any(|_| run().retried_tasks > 0));
}

#[test]
fn a_second_attempt_overtakes_a_slow_one_whose_output_is_freed() {
    let queries = [QUERIES[2], QUERIES[4], QUERIES[10], TWO_SHUFFLES];
    for (sql, engine) in queries.into_iter().zip(BACK_ENDS.into_iter().cycle()) {
        until_a_second_attempt(|| {
            let (machines, session) = with_slow_worker(engine);
            let (answer, stats) = measure(&session, sql);
            assert!(answer == run(&alone(), sql), "{sql}");
            assert_eq!(stats.recomputed_partitions, 0, "{sql}");
            await_idleness(&machines);
            stats
        });
    }
}

#[test]
fn all_readers_see_the_same_attempt_of_a_random_stage() {
    let sql = "WITH t AS (SELECT id, uuid() AS u FROM range(100000))
               SELECT count(*) FROM t AS a JOIN t AS b ON a.u = b.u AND a.id = b.id";
    until_a_second_attempt(|| {
        let (_machines, session) = with_slow_worker(Engine::Jit);
        let (answer, stats) = measure(&session, sql);
        assert_eq!(answer, "100000");
        stats
    });
}

#[test]
fn either_attempt_may_lose_its_worker() {
    let expected = run(&alone(), QUERIES[0]);
    for (moment, victim) in (3..12).zip(["w0", "w1", "w2"].into_iter().cycle()) {
        let (machines, session) = with_slow_worker(Engine::Jit);
        machines.kill_after(victim, moment);
        assert_eq!(run(&session, QUERIES[0]), expected, "{victim} after {moment} messages");
    }
}

#[test]
fn the_receipts_of_a_write_count_once() {
    for format in ["parquet", "delta", "iceberg"] {
        until_a_second_attempt(|| {
            let ((_machines, session), folder) =
                (with_slow_worker(Engine::Jit), TempDir::new().unwrap());
            let path = folder.path().join("ids");
            let ids = session.sql("SELECT id FROM range(0, 9000, 1, 3)").unwrap();
            let stats = ids.write().format(format).save(&path).unwrap();
            let sql = format!("SELECT count(*), sum(id) FROM {format}.`{}`", path.display());
            assert_eq!(
                run(&crate::support::session(Engine::Jit), &sql),
                "9000 40495500",
                "{format}"
            );
            stats
        });
    }
}

#[test]
fn a_shard_of_a_cached_table_is_kept_once() {
    let (machines, session) = with_slow_worker(Engine::Jit);
    run(&session, "CACHE TABLE facts");
    assert_eq!(run(&session, "SELECT count(*), sum(id) FROM facts"), "150000 11249925000");
    // Nothing is lost with the slow worker.
    machines.kill("w1");
    let (answer, stats) = measure(&session, "SELECT count(*) FROM facts WHERE id % 2 = 0");
    assert_eq!((&*answer, stats.recomputed_partitions), ("75000", 0));
}

#[test]
fn a_users_sink_runs_twice_only_if_that_is_asked_for() {
    let write = |setting: Option<&str>| -> Result<QueryStats> {
        let ((_machines, session), scratch) =
            (with_slow_worker(Engine::Jit), TempDir::new().unwrap());
        let ledger = LedgerFolder(scratch.path().into());
        session.register_format("ledger", Arc::new(Ledger));
        setting.map(|value| session.set("spark.speculation", value)).transpose()?;
        let ids = session.sql("SELECT id AS n FROM range(0, 90, 1, 3)")?;
        let stats = ids.write().format("ledger").save(&ledger.0)?;
        let mut numbers = ledger.numbers();
        numbers.sort();
        assert!(numbers.into_iter().eq(0..90), "{setting:?}");
        Ok(stats)
    };
    assert_eq!([None, Some("false")].map(|it| write(it).unwrap().retried_tasks), [0, 0]);
    until_a_second_attempt(|| write(Some("true")).unwrap());
}
