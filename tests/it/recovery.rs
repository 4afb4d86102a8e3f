//! Queries end with the right answer when memory is short, tasks fail and blocks vanish.

use firesteel::{Parameters, QueryStats, Session, SessionBuilder};

use crate::support::{BACK_ENDS, builder, class_of, text, try_run};

const SMALL_MEMORY: u64 = 6 << 20;

/// The result as text, with what it took.
fn measure(session: &Session, sql: &str) -> (String, QueryStats) {
    let mut stream = session.sql(sql).unwrap().stream().unwrap();
    stream.by_ref().for_each(|batch| drop(batch.unwrap()));
    (try_run(session, sql).unwrap(), stream.stats())
}

fn short_of_memory(builder: SessionBuilder) -> Session {
    builder.threads(2).memory_limit(SMALL_MEMORY).build().unwrap()
}

#[track_caller]
fn assert_spills(sql: &str, expected: &str, configure: fn(SessionBuilder) -> SessionBuilder) {
    for engine in BACK_ENDS {
        let (rows, stats) = measure(&short_of_memory(configure(builder(engine))), sql);
        assert_eq!(rows, expected, "{engine:?}");
        assert!(stats.spilled_bytes > 0 && stats.peak_memory_bytes <= SMALL_MEMORY, "{stats:?}");
    }
}

fn with_shuffled_joins(builder: SessionBuilder) -> SessionBuilder {
    builder.config("spark.sql.autoBroadcastJoinThreshold", "-1")
}

#[test]
fn groups_spill_even_into_one_partition() {
    // Each of 60,000 keys occurs twice, the second time with an id that is 60,000 higher.
    let sql = "SELECT count(*), min(n), max(n), sum(spread) FROM (
                 SELECT count(*) n, max(id) - min(id) spread FROM range(120000)
                 GROUP BY concat('key ', id % 60000))";
    assert_spills(sql, "60000 2 2 3600000000", |builder| {
        builder.config("spark.sql.shuffle.partitions", "1")
    });
}

#[test]
fn a_sort_spills_when_half_of_its_keys_are_equal() {
    // The 60,000 even ids tie at '', and keep their order. The odd ones follow as strings.
    let sql =
        "SELECT id FROM range(120000) ORDER BY if(id % 2 = 0, '', string(id)) LIMIT 4 OFFSET 59998";
    assert_spills(sql, "119996; 119998; 1; 100001", |builder| builder);
}

#[test]
fn a_full_join_spills() {
    let sql = "SELECT count(a.k), count(b.k), count(*)
               FROM (SELECT string(id) k FROM range(90000)) a
               FULL JOIN (SELECT string(id) k FROM range(60000, 150000)) b ON a.k = b.k";
    assert_spills(sql, "90000 90000 150000", with_shuffled_joins);
}

#[test]
fn an_inner_join_spills_when_one_key_has_half_of_the_rows() {
    // The smaller side builds: key 0 has its 75,000 even ids, and each odd id is a key of its own.
    let sql = "SELECT count(*), count(DISTINCT length(pad))
               FROM (SELECT id * (id % 2) k, string(id % 10) pad FROM range(150000)) a
               JOIN range(2000000) b ON a.k = b.id";
    assert_spills(sql, "150000 1", with_shuffled_joins);
}

#[test]
fn a_result_that_one_task_makes_spills() {
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine));
        let sql = "SELECT concat(repeat('x', 100), id) FROM range(100000)";
        let mut stream = session.sql(sql).unwrap().stream().unwrap();
        assert_eq!(stream.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 100_000);
        assert!(stream.stats().spilled_bytes > 0);
    }
}

#[test]
fn a_spill_folder_that_cannot_be_used_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let folder = file.path().join("below-a-file").display().to_string();
    let session = short_of_memory(builder(BACK_ENDS[0]).config("spark.local.dir", &folder));
    let error = try_run(&session, "SELECT id FROM range(1000000) ORDER BY -id").unwrap_err();
    assert_eq!(error.class(), "SPILL_FAILED");
    assert!(error.message().contains(&folder));
}

#[test]
fn a_limit_too_small_to_make_progress_is_an_error() {
    let session = builder(BACK_ENDS[0]).memory_limit(2000).build().unwrap();
    let outcome = try_run(&session, "SELECT id, count(*) FROM range(100000) GROUP BY id");
    assert_eq!(class_of(outcome), "UNABLE_TO_ACQUIRE_MEMORY");
}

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
