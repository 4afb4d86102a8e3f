//! Sessions, frames and streams.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use firesteel::arrow_array::cast::AsArray;
use firesteel::arrow_array::types::{Decimal128Type, Int64Type};
use firesteel::arrow_array::{ArrayRef, Float64Array, Int32Array, RecordBatch, StringArray};
use firesteel::{BatchStream, DataFrame, Engine, ExplainMode, Parameters, PreparedQuery, Session};

use crate::support::{BACK_ENDS, ENDLESS, builder, class_of, run, session, text, try_run};

fn readings(values: [Option<f64>; 3]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([
        ("id", Arc::new(Int32Array::from(vec![1, 2, 3])) as ArrayRef, true),
        ("place", Arc::new(StringArray::from(vec![Some("roof"), None, Some("")])), true),
        ("value", Arc::new(Float64Array::from(values.to_vec())), true),
    ])
    .unwrap()
}

/// Checked by the compiler.
const _: fn() = || {
    fn shared<T: Send + Sync + Clone + 'static>() {}
    fn movable<T: Send + 'static>() {}
    shared::<(Session, DataFrame, PreparedQuery, Parameters, firesteel::Error)>();
    movable::<BatchStream>();
};

#[test]
fn arrow_batches_go_in_and_come_out() {
    for session in BACK_ENDS.map(session) {
        let batch = readings([Some(0.5), Some(-1.0), None]);
        session.register_batches("readings", batch.schema(), std::slice::from_ref(&batch)).unwrap();
        let frame = session.sql("SELECT * FROM readings").unwrap();
        let batches = frame.collect().unwrap();
        assert_eq!(batches[0].columns(), batch.columns());
        assert_eq!(batches[0].schema(), frame.schema());

        let frame = session.sql("SELECT sum(id * 1.5) AS total FROM readings").unwrap();
        assert_eq!(frame.dtypes(), [("total".to_owned(), "decimal(23,1)".to_owned())]);
        let batches = frame.collect().unwrap();
        assert_eq!(batches[0].column(0).as_primitive::<Decimal128Type>().value(0), 90);
    }
}

#[test]
fn a_batch_of_another_schema_is_refused() {
    let other = RecordBatch::try_from_iter([("id", Arc::new(Int32Array::from(vec![1])) as _)]);
    let schema = readings([None; 3]).schema();
    let outcome = session(Engine::Auto).register_batches("t", schema, &[other.unwrap()]);
    assert_eq!(class_of(outcome), "DATATYPE_MISMATCH");
}

#[test]
fn a_frame_is_lazy_and_each_action_sees_the_tables_as_they_are() {
    let session = session(Engine::Auto);
    run(&session, "CREATE TABLE t USING parquet AS SELECT id FROM range(3)");
    let frame = session.sql("SELECT sum(6 div id) FROM t").unwrap();
    assert_eq!(class_of(frame.collect()), "DIVIDE_BY_ZERO");
    run(&session, "INSERT OVERWRITE t SELECT id FROM range(1, 4)");
    assert_eq!(text(frame.stream()).unwrap(), "11");
}

#[test]
fn a_stream_computes_only_what_is_read() {
    for session in BACK_ENDS.map(session) {
        let frame = session.sql("SELECT id * 2 FROM range(10000000000)").unwrap();
        let mut stream = frame.stream().unwrap();
        drop((frame, session));
        let first = thread::spawn(move || stream.next()).join().unwrap().unwrap().unwrap();
        assert_eq!(first.column(0).as_primitive::<Int64Type>().values()[..3], [0, 2, 4]);
    }
}

#[test]
fn a_stream_works_a_little_ahead_of_its_reader_until_it_is_dropped() {
    const TASK_ROWS: i64 = 128 << 10;
    let (session, furthest) = (session(Engine::Jit), Arc::new(AtomicI64::new(0)));
    let noted = Arc::clone(&furthest);
    session.register_function("note", move |id: i64| noted.fetch_max(id, Relaxed).min(0)).unwrap();
    let frame = session.sql(&format!("SELECT note(id) FROM range({})", 100 * TASK_ROWS)).unwrap();
    let mut stream = frame.stream().unwrap();
    stream.next().unwrap().unwrap();
    // With three threads, the reader has waited for six tasks, and three more are wanted.
    let started = Instant::now();
    while furthest.load(Relaxed) < 8 * TASK_ROWS {
        assert!(started.elapsed() < Duration::from_secs(120), "nothing works ahead");
        thread::yield_now();
    }
    drop(stream);
    let at_the_end = furthest.load(Relaxed);
    thread::sleep(Duration::from_millis(50));
    assert_eq!(furthest.load(Relaxed), at_the_end);
    assert!(at_the_end < 9 * TASK_ROWS);
}

#[test]
fn a_sorted_result_arrives_in_order() {
    for engine in BACK_ENDS {
        let session = builder(engine).config("spark.sql.shuffle.partitions", "7").build().unwrap();
        let frame =
            session.sql("SELECT id * 7919 % 100003 AS k FROM range(100003) ORDER BY k DESC");
        let batches = frame.unwrap().collect().unwrap();
        let keys = batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int64Type>());
        assert!(keys.eq((0..100_003).rev().map(Some)));
    }
}

#[test]
fn stats_tell_the_back_ends_apart() {
    for engine in BACK_ENDS {
        let session = session(engine);
        run(&session, "CACHE TABLE t AS SELECT id FROM range(50000)");
        let frame = session.sql("SELECT id % 10, count(*) FROM t GROUP BY 1");
        let mut stream = frame.unwrap().stream().unwrap();
        assert_eq!(stream.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 10);
        let stats = stream.stats();
        assert_eq!(stats.scanned_rows, 50_000);
        assert!(stats.pipelines > 0 && stats.tasks > 0 && !stats.plan_time.is_zero());
        assert_eq!(
            stats.compiled_pipelines,
            if engine == Engine::Jit { stats.pipelines } else { 0 }
        );
    }
}

#[test]
fn a_handle_cancels_its_own_run_and_no_other() {
    for session in BACK_ENDS.map(session) {
        let other = session.sql("SELECT count(*) FROM range(9)").unwrap().stream();
        let mut stream = session.sql(ENDLESS).unwrap().stream().unwrap();
        let handle = stream.cancel_handle();
        let reader = thread::spawn(move || (stream.next(), stream.next()));
        thread::sleep(std::time::Duration::from_millis(50));
        handle.cancel();
        let (first, second) = reader.join().unwrap();
        assert_eq!(class_of(first.unwrap()), "OPERATION_CANCELED");
        assert!(second.is_none());
        assert_eq!(text(other).unwrap(), "9");
    }
}

#[test]
fn cancel_all_reaches_commands_and_leaves_the_session_usable() {
    let session = session(Engine::Auto);
    thread::scope(|scope| {
        let command = scope.spawn(|| session.sql(&format!("CACHE TABLE t AS {ENDLESS}")));
        while !command.is_finished() {
            thread::sleep(std::time::Duration::from_millis(10));
            session.cancel_all();
        }
        assert_eq!(class_of(command.join().unwrap()), "OPERATION_CANCELED");
    });
    assert_eq!(run(&session, "SHOW TABLES"), "");
    assert_eq!(run(&session, "SELECT sum(id) FROM range(5)"), "10");
}

#[test]
fn concurrent_inserts_lose_no_row() {
    let session = session(Engine::Auto);
    run(&session, "CREATE TABLE t (n INT)");
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25).for_each(|_| drop(run(&session, "INSERT INTO t VALUES (1)"))));
        }
    });
    assert_eq!(run(&session, "SELECT sum(n) FROM t"), "100");
}

#[test]
fn explain_heads_each_phase() {
    let session = session(Engine::Jit);
    let sql = "SELECT id % 2, count(*) FROM range(10) GROUP BY 1";
    let headings = |text: &str| {
        let headings =
            text.lines().filter_map(|line| line.strip_prefix("== ")?.strip_suffix(" =="));
        headings.filter(|heading| !heading.starts_with("Stage ")).collect::<Vec<_>>().join(", ")
    };
    let logical = "Parsed Logical Plan, Analyzed Logical Plan, Optimized Logical Plan";
    for (keyword, mode, expected) in [
        ("", ExplainMode::Simple, "Physical Plan"),
        ("FORMATTED", ExplainMode::Formatted, "Physical Plan, Stages"),
        ("EXTENDED", ExplainMode::Extended, &format!("{logical}, Physical Plan, Stages")),
        ("COST", ExplainMode::Cost, "Optimized Logical Plan, Physical Plan"),
        ("CODEGEN", ExplainMode::Codegen, "Stages, Generated Code"),
        ("ANALYZE", ExplainMode::Analyze, "Physical Plan, Stages, Total"),
    ] {
        assert_eq!(headings(&run(&session, &format!("EXPLAIN {keyword} {sql}"))), expected);
        assert_eq!(headings(&session.sql(sql).unwrap().explain(mode).unwrap()), expected);
    }
}

#[test]
fn a_table_shows_wide_characters_and_several_lines() {
    let frame = session(Engine::Auto).sql(r"SELECT '日本\na\tb' AS s, X'CAFE' AS b, NULL AS n");
    let expected = r"+------+---------+------+
| s    | b       | n    |
+------+---------+------+
| 日本 | [CA FE] | NULL |
| a\tb |         |      |
+------+---------+------+
";
    assert_eq!(frame.unwrap().show_string(1).unwrap(), expected);
}

#[test]
fn a_builder_refuses_what_makes_no_sense() {
    assert_eq!(class_of(Session::builder().threads(0).build()), "INVALID_CONF_VALUE");
    let misspelt = Session::builder().config("firesteel.engin", "jit");
    assert_eq!(class_of(misspelt.build()), "SQL_CONF_NOT_FOUND");
}

#[test]
fn a_cache_that_has_no_memory_to_load_a_block_leaves_the_table_as_it_was() {
    let session = builder(Engine::Auto).memory_limit(512 << 10).build().unwrap();
    run(&session, "CREATE TEMPORARY VIEW t AS SELECT id * 1000000007 AS n FROM range(1000000)");
    assert!(class_of(try_run(&session, "CACHE TABLE t")).contains("MEMORY"));
    assert_eq!(run(&session, "SELECT count(*) FROM t"), "1000000");
}

#[test]
fn a_broadcast_that_does_not_fit_gives_way_to_a_shuffle() {
    let builder = builder(Engine::Jit).config("spark.sql.autoBroadcastJoinThreshold", "1t");
    let session = builder.memory_limit(8 << 20).build().unwrap();
    let sql = "SELECT count(*), sum(a.id + b.id) FROM range(400000) a JOIN range(400000) b
               ON a.id * 1000003 = b.id * 2000006";
    let expected = "200000 59999700000";
    assert_eq!(run(&session, sql), expected);

    let query = session.prepare(sql).unwrap();
    for is_first in [true, false] {
        let mut stream = query.stream(&Parameters::new()).unwrap();
        let batch = stream.next().unwrap().unwrap();
        assert_eq!(batch.column(0).as_primitive::<Int64Type>().value(0), 200_000);
        assert_eq!(stream.stats().plan_time.is_zero(), !is_first);
    }
}

#[test]
fn a_common_table_that_is_used_twice_is_scanned_once() {
    let session = session(Engine::Auto);
    run(&session, "CACHE TABLE t AS SELECT id FROM range(1000)");
    let sql = "WITH totals AS (SELECT id % 2 AS k, sum(id) AS total FROM t GROUP BY 1)
               SELECT total FROM totals WHERE total = (SELECT max(total) FROM totals)";
    let (rows, stats) = crate::support::measure(&session, sql);
    assert_eq!((rows.as_str(), stats.scanned_rows), ("250000", 1000));
}
