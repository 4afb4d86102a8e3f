//! Queries end with the right answer when memory is short.

use firesteel::{Session, SessionBuilder};

use crate::support::{BACK_ENDS, builder, class_of, measure, try_run};

const SMALL_MEMORY: u64 = 6 << 20;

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
