//! Queries end with the right answer when tasks fail and blocks vanish.

use firesteel::Parameters;

use crate::support::{
    BACK_ENDS, builder, cells, class_of, measure, session, set_faults, text, try_run,
};

#[test]
fn failed_tasks_and_lost_blocks_change_no_answer() {
    // Each of the ids below 500 matches the 200 rows of its remainder; those from 500 on match none.
    let sql = "SELECT n, count(*) FROM (
                 SELECT a.id, count(b.id) n FROM range(800) a LEFT JOIN range(100000) b ON a.id = b.id % 500
                 GROUP BY a.id)
               GROUP BY n ORDER BY n";
    for engine in BACK_ENDS {
        let (mut retried, mut recomputed) = (0, 0);
        for seed in 0..4 {
            let session = session(engine);
            set_faults(&session, 0.2, seed);
            let (rows, stats) = measure(&session, sql);
            assert_eq!(rows, "0 300; 200 500");
            (retried, recomputed) =
                (retried + stats.retried_tasks, recomputed + stats.recomputed_partitions);
        }
        assert!(retried > 0 && recomputed > 0);
    }
}

#[test]
fn a_second_attempt_draws_the_same_random_values() {
    // Rows would be lost or doubled if a recomputed block sent them to other partitions.
    let sql = "SELECT sum(n), sum(total) FROM (
                 SELECT count(*) n, sum(id) total FROM range(60000) GROUP BY int(rand() * 40000))";
    for (seed, engine) in (0..6).zip(BACK_ENDS.iter().cycle()) {
        let builder = builder(*engine).config("firesteel.faults.seed", seed.to_string());
        let session = builder.config("firesteel.faults.loseBlock", "0.4").build().unwrap();
        assert_eq!(try_run(&session, sql).unwrap(), "60000 1799970000");
    }
}

#[test]
fn a_seed_repeats_over_many_tasks_and_row_ids_do_not() {
    let session = builder(BACK_ENDS[0]).build().unwrap();
    let query = session.prepare("SELECT sum(id * int(rand(7) * 100)) FROM range(100000)").unwrap();
    let [first, second] = [(); 2].map(|()| text(query.stream(&Parameters::new())).unwrap());
    assert_eq!(first, second);
    let ids = "SELECT count(DISTINCT row) FROM (SELECT monotonically_increasing_id() row
               FROM (SELECT * FROM range(50000) UNION ALL SELECT * FROM range(50000)))";
    assert_eq!(try_run(&session, ids).unwrap(), "100000");
}

#[test]
fn a_stage_that_cannot_repeat_its_rows_takes_its_readers_with_it() {
    let ids = "FROM range(100000) WHERE id % 500 = 0";
    let moved = [
        format!("SELECT /*+ REPARTITION(4, k) */ id, uuid() k {ids}"),
        format!(
            "SELECT /*+ REPARTITION(4) */ * FROM (SELECT /*+ REPARTITION(3, uuid()) */ id {ids})"
        ),
        format!("SELECT /*+ REPARTITION(4) */ * FROM (SELECT id {ids} ORDER BY uuid() LIMIT 200)"),
    ];
    for (seed, engine) in (0..8).zip(BACK_ENDS.iter().cycle()) {
        let session = session(*engine);
        set_faults(&session, 0.4, seed);
        for sql in &moved {
            let rows = cells(session.sql(sql).unwrap().stream().unwrap()).unwrap();
            let mut ids = Vec::from_iter(rows.iter().map(|row| row[0].parse::<u32>().unwrap()));
            ids.sort_unstable();
            assert_eq!(ids, Vec::from_iter((0..100_000).step_by(500)), "seed {seed}: {sql}");
        }
        let limited = format!(
            "SELECT count(*), count(DISTINCT id) FROM (SELECT id {ids} AND uuid() < '8' LIMIT 40)"
        );
        assert_eq!(try_run(&session, &limited).unwrap(), "40 40", "seed {seed}");
    }
}

#[test]
fn a_satisfied_limit_stops_the_other_tasks() {
    for session in BACK_ENDS.map(session) {
        let sql = "SELECT id FROM range(1000000000000000) WHERE id % 100000000000000000 < 5 LIMIT 3 OFFSET 2";
        let (rows, stats) = measure(&session, sql);
        assert_eq!(rows, "2; 3; 4");
        assert!(stats.tasks <= 4, "{stats:?}");
    }
}

#[test]
fn an_error_of_the_query_is_not_retried() {
    let frame = session(BACK_ENDS[0]).sql("SELECT sum(1 DIV id) FROM range(3)").unwrap();
    let mut stream = frame.stream().unwrap();
    assert_eq!(class_of(stream.next().unwrap()), "DIVIDE_BY_ZERO");
    assert_eq!((stream.stats().tasks, stream.stats().retried_tasks), (1, 0));
}

#[test]
fn a_failed_attempt_leaves_no_marks_that_the_next_does_not_set() {
    // Each row of `a` has at most one partner, so it comes out once, with that or without.
    let join = |filter: &str| {
        format!(
            "SELECT /*+ BROADCAST(a) */ count(*), sum(a.id) FROM range(2000) AS a
             LEFT JOIN (SELECT id FROM range(60000) WHERE {filter}) AS b ON a.id * 30 = b.id"
        )
    };
    let mut retried = 0;
    for (engine, seed) in BACK_ENDS.into_iter().cycle().zip(0..6) {
        let session = session(engine);
        session.set("firesteel.faults.taskRows", "1000").unwrap();
        set_faults(&session, 0.4, seed);
        for filter in ["uuid() < '8'", "hash(id) < 0"] {
            let (answer, stats) = measure(&session, &join(filter));
            assert_eq!(answer, "2000 1999000", "{filter}, seed {seed}");
            retried += stats.retried_tasks;
        }
    }
    assert!(retried > 0);
}

#[test]
fn the_tasks_of_a_stage_share_one_mark_for_each_row() {
    for session in BACK_ENDS.map(session) {
        let sql = "SELECT /*+ BROADCAST(a) */ count(*) FROM range(200000) AS a
                   ANTI JOIN range(0, 2000, 1, 200) AS b ON a.id = b.id";
        let (answer, stats) = measure(&session, sql);
        assert_eq!(answer, "198000");
        // Marks of their own would take 40 MB for the 200 tasks.
        assert!(stats.peak_memory_bytes < 20_000_000, "{stats:?}");
    }
}
