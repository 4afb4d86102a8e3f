//! Queries end with the right answer when memory is short.

use firesteel::{Engine, SessionBuilder};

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
fn a_sort_of_very_many_runs_is_stable() {
    let sql = "SELECT id FROM range(30000) ORDER BY id % 3 DESC LIMIT 30000 OFFSET 1";
    let expected = [2, 1, 0].into_iter().flat_map(|first| (first..30_000).step_by(3)).skip(1);
    let expected = Vec::from_iter(expected.map(|id| id.to_string())).join("; ");
    assert_spills(sql, &expected, |builder| builder.config("firesteel.faults.taskMemory", "20000"));
}

#[test]
fn an_oversized_partition_is_written_once_more() {
    // A row is a hash of 8 bytes, which does not compress. It goes to disk with the shuffle, and
    // again when its partition is divided.
    let sql = "SELECT count(*) FROM (SELECT xxhash64(id) k FROM range(100000)) a
               JOIN (SELECT xxhash64(id) k FROM range(50000, 150000)) b USING (k)";
    for engine in BACK_ENDS {
        let builder =
            with_shuffled_joins(builder(engine)).config("spark.sql.shuffle.partitions", "1");
        let session = builder.config("firesteel.faults.taskMemory", "300000").build().unwrap();
        let (count, stats) = measure(&session, sql);
        assert_eq!(count, "50000");
        assert_eq!(stats.spilled_bytes / (8 * 200_000), 2, "{stats:?}");
    }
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
fn the_rows_that_one_row_makes_spill() {
    // 200,000 rows from one, sorted, grouped and handed to the caller.
    let exploded = "(SELECT explode(sequence(1, 200000)) x, repeat('x', 40) pad)";
    let sorted = format!("SELECT x, length(pad) FROM {exploded} ORDER BY -x LIMIT 2 OFFSET 150000");
    assert_spills(&sorted, "50000 40; 49999 40", |builder| builder);
    let grouped = format!(
        "SELECT count(*), min(n), max(n), sum(least) FROM (
           SELECT count(*) n, min(x) least FROM {exploded} GROUP BY concat(pad, x % 100000))"
    );
    assert_spills(&grouped, "100000 2 2 5000050000", |builder| builder);
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine)).build().unwrap();
        let stream = session.sql(&format!("SELECT x, concat(pad, x) FROM {exploded}")).unwrap();
        let rows = stream.stream().unwrap().map(|batch| batch.unwrap().num_rows());
        assert_eq!(rows.sum::<usize>(), 200_000);
    }
}

#[test]
fn long_rows_spill_even_after_short_ones() {
    // Each of the last 400 rows has 40,000 bytes, and begins with its id.
    let rows =
        "(SELECT id, if(id < 9600, '', rpad(string(id), 40000, 'x')) text FROM range(10000))";
    for key in ["id", "text"] {
        let sql = format!(
            "SELECT sum(length(text)), min(id) FROM (SELECT * FROM {rows} ORDER BY {key}, id OFFSET 9601)"
        );
        assert_spills(&sql, "15960000 9601", |builder| builder);
    }
    let sql = format!("SELECT count(*), sum(length(text)) FROM (SELECT DISTINCT text FROM {rows})");
    assert_spills(&sql, "401 16000000", |builder| builder);
}

#[test]
fn a_join_takes_long_strings_a_few_at_a_time() {
    // Only the first 300 letters of a text are x, and the row with id n looks at letter n + 1.
    let sql = "SELECT count(*), sum(a.id), sum(length(b.text)) FROM range(1000) a
               LEFT JOIN (SELECT id, rpad(repeat('x', 300), 20000 + id, 'y') text FROM range(2)) b
               ON a.id % 2 = b.id AND substr(b.text, a.id + 1, 1) = 'x'";
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine)).build().unwrap();
        assert_eq!(run(&session, sql), "1000 499500 6000150");
    }
}

#[test]
fn strings_that_a_call_makes_last_as_long_as_they_are_needed() {
    let sql = "SELECT concat(upper(s), p), aggregate(sequence(1, p), s, (all, n) -> if(n = 2, all, concat(all, n)))
               FROM (SELECT s, explode(sequence(1, 3)) p FROM (SELECT repeat(char(97 + id), 16) s FROM range(2)))
               WHERE reverse(concat(upper(s), p)) > '2'";
    let rows = ["a", "b"].map(|letter| {
        let (lower, upper) = (letter.repeat(16), letter.to_uppercase().repeat(16));
        format!("{upper}2 {lower}1; {upper}3 {lower}13")
    });
    for engine in BACK_ENDS {
        assert_eq!(run(&builder(engine).build().unwrap(), sql), rows.join("; "));
    }
}

#[test]
fn the_interpreter_sorts_cached_strings_that_it_cannot_copy_all() {
    let session = builder(Engine::Auto).threads(2).memory_limit(2 * SMALL_MEMORY).build().unwrap();
    run(&session, "CACHE TABLE t AS SELECT repeat(md5(string(id)), 30) text FROM range(3000)");
    let sql =
        "SELECT sum(length(text)) FROM (SELECT text FROM t, range(5) ORDER BY text, id OFFSET 1)";
    assert_eq!(run(&session, sql), (14_999 * 960).to_string());
}

#[test]
fn common_tables_that_are_computed_ahead_spill() {
    let random = "WITH t AS (SELECT id, rand() r FROM range(600000))
                  SELECT (SELECT sum(id) FROM t WHERE r < 0.5) + (SELECT sum(id) FROM t WHERE r >= 0.5)";
    let recursive = "WITH RECURSIVE t(level, text) AS (
                       SELECT 1, repeat(string(id % 10), 100) FROM range(40000)
                       UNION ALL SELECT level + 1, text FROM t WHERE level < 3)
                     SELECT sum(level), count(DISTINCT text) FROM t";
    for engine in BACK_ENDS {
        let session = short_of_memory(builder(engine)).build().unwrap();
        assert_eq!(run(&session, random), "179999700000");
        assert_eq!(run(&session, recursive), "240000 10");
    }
}

#[test]
fn a_partition_of_a_window_spills() {
    // The even ids below 160,000 are one partition, in which `n` counts from 0. Each odd one is its own.
    let checks = [
        "row_number() OVER w = n + 1",
        "rank() OVER tens = n div 10 * 10 + 1",
        "cume_dist() OVER tens = (n div 10 + 1) / 8000",
        "lead(n, 5000, -1) OVER w = if(n < 75000, n + 5000, -1)",
        "last(if(n % 7000 = 0, n, NULL)) IGNORE NULLS OVER w = n div 7000 * 7000",
        "count(*) OVER (PARTITION BY k ORDER BY n RANGE 6000 PRECEDING) = least(n, 6000) + 1",
        "sum(n) OVER (PARTITION BY k) = 3199960000",
        "min(n) OVER (PARTITION BY k ORDER BY n ROWS BETWEEN 20 PRECEDING AND 9 FOLLOWING) = greatest(n - 20, 0)",
        "median(n) OVER (PARTITION BY k) = 39999.5",
    ];
    let sql = format!(
        "SELECT count(*), count_if(k = 0 AND checks = array_repeat(true, {})) FROM (
           SELECT k, array({}) checks FROM (SELECT id * (id % 2) k, id div 2 n FROM range(160000))
           WHERE k < 2000
           WINDOW w AS (PARTITION BY k ORDER BY n), tens AS (PARTITION BY k ORDER BY n div 10))",
        checks.len(),
        checks.join(", ")
    );
    assert_spills(&sql, "81000 80000", |builder| builder);
}

#[test]
fn long_frames_slide_over_a_partition_on_disk() {
    let sql = "SELECT count_if(least = id AND total = 5999 * 3000 - id * (id - 1) / 2) FROM (
                 SELECT id, min(id) OVER w least, sum(double(id)) OVER w total FROM range(6000)
                 WINDOW w AS (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING))";
    assert_spills(sql, "6000", |builder| builder.config("firesteel.faults.taskMemory", "30000"));
}

#[test]
fn the_results_of_a_window_may_be_larger_than_memory() {
    // Each of three partitions has 900 lists, which together hold 405,450 ids.
    let sql = "SELECT sum(size(ids)), count_if(ids[size(ids) - 1] = id) FROM (
                 SELECT id, collect_list(id) OVER (PARTITION BY id % 3 ORDER BY id) ids FROM range(2700))";
    for engine in BACK_ENDS {
        let session = builder(engine).threads(2).memory_limit(TINY_MEMORY).build().unwrap();
        assert_eq!(run(&session, sql), "1216350 2700");
    }
}

#[test]
fn the_state_of_one_group_spills() {
    // Each id below 200,000 comes once, but 77 comes three times.
    let rows = "(SELECT if(id < 200000, id, 77) x FROM range(200002))";
    let sql = format!(
        "SELECT percentile(x, array(0, 1)), median(x), mode(x), count(*),
           percentile_disc(0.25) WITHIN GROUP (ORDER BY x DESC) FROM {rows}"
    );
    assert_spills(&sql, "[0.0, 199999.0] 99998.5 77 200002 149999.0", |builder| builder);
}

#[test]
fn lists_that_fit_only_one_at_a_time_spill_and_keep_their_order() {
    let sql = "SELECT count_if(ids = sequence(k, 299999, 5)), sum(size(distinct_ids)) FROM (
                 SELECT id % 5 k, collect_list(id) ids, collect_set(id div 10) distinct_ids
                 FROM range(300000) GROUP BY 1)";
    assert_spills(sql, "5 150000", |builder| builder.threads(1));
}

#[test]
fn a_list_larger_than_the_limit_is_refused() {
    let session = short_of_memory(builder(Engine::Auto)).build().unwrap();
    let sql = "SELECT size(collect_list(repeat('x', 1000))) FROM range(8000)";
    assert_eq!(class_of(try_run(&session, sql)), "UNABLE_TO_ACQUIRE_MEMORY");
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
fn every_spill_folder_is_used() {
    let parent = tempfile::tempdir().unwrap();
    let folders = ["a", "b", "c"].map(|name| parent.path().join(name));
    let list = folders.each_ref().map(|folder| folder.display().to_string()).join(",");
    let session =
        short_of_memory(builder(BACK_ENDS[1]).config("spark.local.dir", &list)).build().unwrap();
    assert_eq!(run(&session, "SELECT id FROM range(200000) ORDER BY -id OFFSET 199999"), "0");
    assert!(folders.iter().all(|folder| folder.is_dir()));
}

#[test]
fn a_limit_too_small_to_make_progress_is_an_error() {
    let session = builder(BACK_ENDS[0]).memory_limit(2000).build().unwrap();
    let outcome = try_run(&session, "SELECT id, count(*) FROM range(100000) GROUP BY id");
    assert_eq!(class_of(outcome), "UNABLE_TO_ACQUIRE_MEMORY");
}
