//! Queries end with the right answer when memory is short.

use firesteel::SessionBuilder;

use crate::support::{BACK_ENDS, builder, class_of, measure, run, try_run};

const SMALL_MEMORY: u64 = 6 << 20;
const TINY_MEMORY: u64 = 4 << 20;

fn short_of_memory(builder: SessionBuilder) -> SessionBuilder {
    builder.threads(2).memory_limit(SMALL_MEMORY)
}

#[track_caller]
fn assert_spills(sql: &str, expected: &str, configure: fn(SessionBuilder) -> SessionBuilder) {
    for engine in BACK_ENDS {
        let (rows, stats) =
            measure(&configure(short_of_memory(builder(engine))).build().unwrap(), sql);
        assert_eq!(rows, expected, "{engine:?}: {sql}");
        assert!(stats.spilled_bytes > 0, "{sql}: {stats:?}");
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

/// Key 0 has the 200,000 even ids, and each odd id is a key of its own.
const SKEWED: &str = "(SELECT id * (id % 2) k, id FROM range(400000))";

#[test]
fn every_kind_of_join_fits_when_one_key_has_half_of_the_build_side() {
    // The hint makes the skewed side build, whose table would take twice the limit.
    // Of the keys 0 to 9, the even ones but 0 match nothing.
    let cases = [
        ("LEFT JOIN", "", "200009 45"),
        ("FULL JOIN", "", "400004 45"),
        ("LEFT SEMI JOIN", "", "6 25"),
        ("LEFT ANTI JOIN", "", "4 20"),
        // Only a row of the first piece, or of the last, is a match for key 0.
        ("LEFT JOIN", "AND b.id <= a.id", "10 45"),
        ("LEFT ANTI JOIN", "AND b.id > a.id + 399997", "9 45"),
    ];
    for hint in ["SHUFFLE_HASH", "MERGE"] {
        for (kind, residual, expected) in cases {
            let sql = format!(
                "SELECT /*+ {hint}(b) */ count(*), sum(a.id) FROM range(10) a
                 {kind} {SKEWED} b ON a.id = b.k {residual}"
            );
            for engine in BACK_ENDS {
                let session = builder(engine).threads(2).memory_limit(TINY_MEMORY).build().unwrap();
                assert_eq!(run(&session, &sql), expected, "{engine:?}: {sql}");
            }
        }
    }
}

#[test]
fn a_second_row_for_a_scalar_subquery_is_noticed_across_pieces() {
    let session = short_of_memory(with_shuffled_joins(builder(BACK_ENDS[1]))).build().unwrap();
    let sql = |ids| {
        format!(
            "SELECT (SELECT b.id FROM {SKEWED} b WHERE b.k = a.id AND b.id + a.id IN ({ids})) FROM range(1) a"
        )
    };
    assert_eq!(try_run(&session, &sql("399998, -1")).unwrap(), "399998");
    assert_eq!(class_of(try_run(&session, &sql("399998, 0"))), "SCALAR_SUBQUERY_TOO_MANY_ROWS");
}

#[test]
fn a_nested_loop_join_spills() {
    // Neither side fits. Only equal ids match, which the condition does not show.
    let side = |rows| format!("(SELECT id, repeat(string(id), 4000) pad FROM range(1000, {rows}))");
    let sql = format!(
        "SELECT count(*), count(b.id) FROM {} a LEFT JOIN {} b ON a.id - b.id = 0 AND a.pad >= b.pad",
        side(1400),
        side(1300)
    );
    assert_spills(&sql, "400 300", |builder| builder);
}

#[test]
fn the_states_of_aggregates_count_against_the_limit() {
    let sql = "SELECT count(*), sum(size(texts)) FROM (
                 SELECT collect_list(concat(repeat('x', 200), id)) texts FROM range(50000) GROUP BY id % 1000)";
    assert_spills(sql, "1000 50000", |builder| {
        builder.config("spark.sql.shuffle.partitions", "16")
    });
}

#[test]
fn a_cached_table_spills() {
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine)).build().unwrap();
        let cache = "CACHE TABLE t AS SELECT id, md5(string(id % 70000)) text, string(id % 3) code FROM range(140000)";
        assert!(session.sql(cache).unwrap().stream().unwrap().stats().spilled_bytes > 0);
        let sql = "SELECT count(*), min(n), max(code) FROM (SELECT count(*) n, max(code) code FROM t GROUP BY text)";
        assert_eq!(try_run(&session, sql).unwrap(), "70000 2 2");
    }
}

#[test]
fn a_result_that_one_task_makes_spills() {
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine)).build().unwrap();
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
    let session =
        short_of_memory(builder(BACK_ENDS[0]).config("spark.local.dir", &folder)).build().unwrap();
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
