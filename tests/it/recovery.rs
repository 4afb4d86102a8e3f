//! Queries end with the right answer when tasks fail and blocks vanish.

use firesteel::{Parameters, SessionBuilder};

use crate::support::{BACK_ENDS, builder, measure, text, try_run};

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
            let faults = [("failTask", "0.2"), ("loseBlock", "0.2"), ("seed", &seed.to_string())];
            let configure = |builder: SessionBuilder, (key, value): &(&str, &str)| {
                builder.config(format!("firesteel.faults.{key}"), *value)
            };
            let (rows, stats) =
                measure(&faults.iter().fold(builder(engine), configure).build().unwrap(), sql);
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
