//! A shuffled join sends the keys of its build side to the scans of the other side.

use std::sync::Arc;

use firesteel::{Engine, Session};
use tempfile::TempDir;

use super::{Machines, PLENTY, await_idleness, on};
use crate::support::{BACK_ENDS, measure, run, run_all, session, set_faults};

const SALES: u64 = 100_000;

/// Each item from 0 to 4,999 has 20 sales, whose numbers have that remainder. The wanted items are
/// the ten multiples of 500, a NULL, and two that nobody has bought.
fn with_tables(session: Session, folder: &TempDir) -> Session {
    let path = folder.path().display();
    let script = format!(
        "INSERT OVERWRITE DIRECTORY '{path}' USING parquet
         SELECT id AS sale, id % 5000 AS item FROM range(0, {SALES}, 1, 4);
         CREATE TEMPORARY VIEW sales USING parquet OPTIONS (path '{path}');
         CREATE TEMPORARY VIEW wanted AS SELECT nullif(id * 500, 6000) AS item FROM range(13)"
    );
    run_all(&session, &script);
    session
}

fn join(hint: &str, kind: &str, wanted: &str) -> String {
    format!(
        "SELECT /*+ {hint}(wanted) */ count(*), sum(sale)
         FROM sales {kind} JOIN ({wanted}) AS wanted ON sales.item = wanted.item"
    )
}

/// The sales 0, 500, 1000 and so on.
const OF_WANTED_ITEMS: &str = "200 9950000";

fn sessions(engine: Engine, machines: &Arc<Machines>, folder: &TempDir) -> [Session; 2] {
    [session(engine), on(machines, engine)].map(|session| with_tables(session, folder))
}

#[test]
fn rows_that_cannot_match_are_shuffled_only_if_the_join_keeps_them() {
    let (all, none) = ("TABLE wanted", "SELECT * FROM wanted WHERE hash(item) = 1");
    let cases = [
        ("INNER", all, OF_WANTED_ITEMS, true),
        ("SEMI", all, OF_WANTED_ITEMS, true),
        ("RIGHT", all, "203 9950000", true),
        ("INNER", none, "0 NULL", true),
        ("ANTI", all, "99800 4990000000", false),
        ("LEFT", all, "100000 4999950000", false),
        // So many keys would filter nothing.
        ("INNER", "SELECT id AS item FROM range(5000)", "100000 4999950000", false),
    ];
    for (engine, hint) in BACK_ENDS.into_iter().zip(["SHUFFLE_HASH", "MERGE"]) {
        let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
        for session in sessions(engine, &machines, &folder) {
            for (kind, wanted, expected, is_filtered) in cases {
                let sql = join(hint, kind, wanted);
                let (answer, stats) = measure(&session, &sql);
                assert_eq!(answer, expected, "{sql}");
                assert_eq!(stats.shuffled_bytes < SALES, is_filtered, "{sql}: {stats:?}");
            }
        }
        await_idleness(&machines);
    }
}

#[test]
fn the_filter_follows_a_build_side_that_comes_back_with_other_keys() {
    let random = "SELECT id * 500 + abs(hash(uuid()) % 500) AS item FROM range(10)";
    let sql = format!("SELECT `count(1)` FROM ({})", join("SHUFFLE_HASH", "INNER", random));
    let (machines, folder) = (Machines::start(3, PLENTY), TempDir::new().unwrap());
    for session in sessions(Engine::Jit, &machines, &folder) {
        session.set("firesteel.faults.taskRows", "2").unwrap();
        for seed in 0..5 {
            set_faults(&session, 0.3, seed);
            assert_eq!(run(&session, &sql), "200", "seed {seed}");
        }
    }
}

#[test]
fn a_worker_may_die_while_the_keys_travel() {
    let (sql, folder) = (join("SHUFFLE_HASH", "INNER", "TABLE wanted"), TempDir::new().unwrap());
    for (moment, victim) in (0..12).zip(["w0", "w1", "w2"].into_iter().cycle()) {
        let machines = Machines::start(3, PLENTY);
        let session = with_tables(on(&machines, Engine::Interpreted), &folder);
        session.set("firesteel.faults.taskRows", "4").unwrap();
        machines.kill_after(victim, moment);
        assert_eq!(run(&session, &sql), OF_WANTED_ITEMS, "{victim} after {moment} messages");
    }
}
