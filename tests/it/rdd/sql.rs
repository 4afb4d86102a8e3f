//! Queries as RDDs, and RDDs as tables.

use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel::Session;
use firesteel::arrow_array::cast::AsArray;
use firesteel::arrow_array::types::Int64Type;
use firesteel::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use firesteel::rdd::{Rdd, StorageLevel};

use super::{Meter, cost, session, sorted};
use crate::support::{BACK_ENDS, class_of, measure, run, set_faults, try_run};

fn numbers_of(session: &Session, sql: &str) -> Rdd<i64> {
    let batches = session.batches_of(&session.sql(sql).unwrap()).unwrap();
    batches.flat_map(|batch| batch.column(0).as_primitive::<Int64Type>().values().to_vec())
}

#[test]
fn a_query_is_the_lazy_parent_of_an_rdd() {
    for session in BACK_ENDS.map(crate::support::session) {
        let ordered = numbers_of(&session, "SELECT id FROM range(50000) ORDER BY -id");
        assert!(ordered.collect().unwrap().into_iter().eq((0..50_000).rev()));
        assert_eq!(ordered.zip(&ordered).filter(|(a, b)| a == b).count().unwrap(), 50_000);
        let outer = "SELECT a.id FROM range(3) a LEFT JOIN range(2, 50000) b ON a.id = b.id";
        let outer = numbers_of(&session, outer);
        assert_eq!(sorted(&outer.union(&outer)), [0, 0, 1, 1, 2, 2]);
        let failing = numbers_of(&session, "SELECT 1 DIV id FROM range(3)");
        assert_eq!(class_of(failing.count()), "DIVIDE_BY_ZERO");
    }
}

#[test]
fn what_is_stored_of_a_query_spares_later_jobs_from_running_it() {
    let stored = numbers_of(&session(), "SELECT id FROM range(10)").persist(StorageLevel::Memory);
    assert!(cost(&stored).pipelines > 0);
    assert_eq!(cost(&stored).pipelines, 0);
    stored.info().lose_block(stored.partitions() - 1);
    assert_eq!(sorted(&stored), Vec::from_iter(0..10));
}

#[test]
fn faults_on_both_sides_of_the_border_change_no_record() {
    let sql = "SELECT /*+ REPARTITION(5, uuid()) */ id FROM range(50000) WHERE id % 125 = 0";
    for seed in 0..8 {
        let session = session();
        set_faults(&session, 0.3, seed);
        let sums = numbers_of(&session, sql).map(|id| (id % 2, id)).reduce_by_key(|a, b| a + b);
        assert_eq!(sorted(&sums), [(0, 4_975_000), (1, 5_000_000)], "seed {seed}");
    }
}

fn register(session: &Session, name: &str, numbers: &Rdd<i64>) {
    let batch_of = |numbers: Int64Array| {
        RecordBatch::try_from_iter([("n", Arc::new(numbers) as ArrayRef)]).unwrap()
    };
    let batches = numbers.map_partitions(move |all| [batch_of(Int64Array::from_iter_values(all))]);
    session.register_rdd(name, batch_of(vec![0].into()).schema(), &batches).unwrap();
}

#[test]
fn an_rdd_is_a_table_whose_shuffles_are_reused_and_recovered() {
    for session in BACK_ENDS.map(crate::support::session) {
        let meter = Meter::default();
        let shuffled = meter.on(&session.parallelize(0..100, 4)).key_by(|n| n % 10).group_by_key();
        register(&session, "firsts", &shuffled.map(|(_, numbers)| numbers[1]));
        let sql = "SELECT count(*), sum(a.n) FROM firsts a JOIN firsts b USING (n)";
        assert_eq!((run(&session, "SELECT max(n) FROM firsts"), meter.read()), ("19".into(), 100));
        shuffled.info().lose_block(2);
        assert_eq!((run(&session, "SELECT min(n) FROM firsts"), meter.read()), ("10".into(), 25));
        assert_eq!((run(&session, sql), meter.read()), ("10 145".into(), 0));
    }
}

#[test]
fn a_query_on_an_rdd_is_retried_fails_and_stops_with_it() {
    let (session, attempts) = (session(), Meter::default());
    let one = session.parallelize([7], 1);
    let busy = move |n| if attempts.tick() < 2 { Err("the line is busy") } else { Ok(n) };
    register(&session, "flaky", &one.try_map(busy));
    let (rows, stats) = measure(&session, "SELECT n FROM flaky");
    assert_eq!((rows.as_str(), stats.retried_tasks), ("7", 2));

    register(&session, "broken", &one.map(|_| panic!("no number")));
    assert_eq!(class_of(try_run(&session, "SELECT n FROM broken")), "FAILED_EXECUTE_UDF");
    register(&session, "endless", &one.flat_map(std::iter::repeat).distinct());
    session.set("firesteel.query.timeLimit", "50ms").unwrap();
    let outcome = try_run(&session, "SELECT n FROM endless");
    assert_eq!(class_of(outcome), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
}

#[test]
fn rows_go_from_sql_through_an_rdd_and_back_under_faults() {
    for seed in 0..8 {
        let session = session();
        set_faults(&session, 0.3, seed);
        let numbers =
            numbers_of(&session, "SELECT /*+ REPARTITION(3, uuid()) */ id FROM range(200)");
        register(&session, "numbers", &numbers.repartition(4));
        let sql = "SELECT count(DISTINCT id), count(*), sum(n)
                   FROM (SELECT n, monotonically_increasing_id() id FROM numbers)";
        assert_eq!(run(&session, sql), "200 200 19900", "seed {seed}");
        run(&session, "DROP VIEW numbers");
    }
}

#[test]
fn a_session_is_freed_although_a_view_of_it_runs_its_own_query() {
    let recursive = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 3)
                     SELECT * FROM t";
    for sql in ["SELECT id FROM range(3)", recursive] {
        let (session, witness) = (Session::new().unwrap(), Arc::new(1_i64));
        let held = Arc::clone(&witness);
        session.register_function("holder", move |n: i64| n + *held).unwrap();
        let frame = session.sql(sql).unwrap();
        session.register_rdd("v", frame.schema(), &session.batches_of(&frame).unwrap()).unwrap();
        assert_eq!(run(&session, "SELECT count(*) FROM v"), "3");
        drop((frame, session));
        // A thread that has helped with the job may let go of it a little later.
        let dropped = Instant::now();
        while Arc::strong_count(&witness) > 1 {
            assert!(dropped.elapsed() < Duration::from_secs(60), "{sql}");
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
