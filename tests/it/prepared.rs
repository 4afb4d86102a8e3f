//! What a prepared query promises.

use std::time::Duration;
use std::{fs, thread};

use firesteel::arrow_array::{Int32Array, ListArray, types::Int32Type};
use firesteel::{Engine, Literal, Parameters, PreparedQuery, QueryStats, Result, Session};

use crate::support::{BACK_ENDS, class_of, run, session, text, write_parquet};

fn shop(engine: Engine) -> Session {
    let session = session(engine);
    run(
        &session,
        "CREATE TEMPORARY VIEW items AS
         SELECT int(id) AS n, concat('item ', id) AS name, CAST(id / 4 AS DECIMAL(8, 2)) AS price,
                date_add(DATE '2024-01-01', int(id)) AS day
         FROM range(100)",
    );
    session
}

fn answer(query: &PreparedQuery, parameters: Parameters) -> Result<String> {
    text(query.stream(&parameters))
}

fn named(name: &str, value: impl Into<Literal>) -> Parameters {
    Parameters::new().set(name, value)
}

fn stats_of_a_run(query: &PreparedQuery, parameters: &Parameters) -> QueryStats {
    let mut stream = query.stream(parameters).unwrap();
    stream.by_ref().for_each(|batch| drop(batch.unwrap()));
    stream.stats()
}

/// The answer of a query without parameters, and whether it was planned anew to give it.
fn rerun(query: &PreparedQuery) -> (String, bool) {
    let stream = query.stream(&Parameters::new()).unwrap();
    let replanned = !stream.stats().plan_time.is_zero();
    (text(Ok(stream)).unwrap(), replanned)
}

#[test]
fn takes_named_and_positional_parameters() {
    for session in BACK_ENDS.map(shop) {
        let sql =
            "SELECT n FROM items WHERE n BETWEEN :low AND :low + 1 OR name = :name ORDER BY n";
        let query = session.prepare(sql).unwrap();
        assert_eq!(answer(&query, named("low", 3).set("name", "item 9")).unwrap(), "3; 4; 9");
        assert_eq!(answer(&query, named("low", 99).set("name", "none")).unwrap(), "99");

        let query = session.prepare("SELECT count(*) FROM items WHERE price < ? AND day >= ?");
        let values = [Literal::decimal(25, 1).unwrap(), Literal::date(2024, 1, 5).unwrap()];
        assert_eq!(answer(&query.unwrap(), Parameters::from_iter(values)).unwrap(), "6");
    }
}

#[test]
fn runs_without_planning_or_compiling_again() {
    let session = shop(Engine::Jit);
    let sql =
        "SELECT a.n % 3, sum(b.price) FROM items a JOIN items b ON a.n = b.n + :by GROUP BY 1";
    let query = session.prepare(sql).unwrap();
    run(&session, "CREATE TEMPORARY VIEW unrelated AS SELECT 1");
    for by in [0, 50, 1000] {
        let stats = stats_of_a_run(&query, &named("by", by));
        assert_eq!((stats.plan_time, stats.compile_time), (Duration::ZERO, Duration::ZERO));
        assert_eq!(stats.compilations, 0);
        assert!(stats.compiled_pipelines > 0 && stats.compiled_pipelines == stats.pipelines);
    }
}

#[test]
fn follows_the_variables_and_functions_that_it_uses() {
    let session = session(Engine::Jit);
    run(&session, "DECLARE VARIABLE field = 'a'");
    run(&session, "DECLARE VARIABLE step = 1");
    run(&session, "CREATE TEMPORARY FUNCTION f(x INT) RETURN x + step");
    let sql = "SELECT f(IDENTIFIER(field)) FROM VALUES (10, 20) t(a, b)";
    let query = session.prepare(sql).unwrap();
    for (change, expected, is_planned_again) in [
        ("DECLARE VARIABLE unrelated INT", "11", false),
        ("SET VAR step = 2", "12", true),
        ("SET VAR field = 'b'", "22", true),
        ("CREATE OR REPLACE TEMPORARY FUNCTION f(x INT) RETURN -x", "-20", true),
    ] {
        run(&session, change);
        assert_eq!(rerun(&query), (expected.to_owned(), is_planned_again), "{change}");
    }
}

#[test]
fn runs_from_many_threads_at_once() {
    for engine in BACK_ENDS {
        let sql = "SELECT count(*) FROM (SELECT id % :groups FROM range(30000) GROUP BY 1)";
        let query = &session(engine).prepare(sql).unwrap();
        thread::scope(|scope| {
            for first in (1..60).step_by(10) {
                scope.spawn(move || {
                    for groups in first..first + 10 {
                        assert_eq!(
                            answer(query, named("groups", groups)).unwrap(),
                            groups.to_string()
                        );
                    }
                });
            }
        });
    }
}

#[test]
fn a_value_may_lie_outside_what_a_table_holds() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("items.parquet");
    for session in BACK_ENDS.map(shop) {
        write_parquet(&session.sql("TABLE items").unwrap(), &path);
        session.register_path("stored", path.to_str().unwrap()).unwrap();
        run(&session, "CACHE TABLE kept AS SELECT n, concat('k', n % 2 * 2) AS name FROM items");
        let count = |filter: &str, values: [Literal; 3]| {
            let query = session.prepare(&format!("SELECT count(*) FROM {filter}")).unwrap();
            values.map(|value| answer(&query, Parameters::new().push(value)).unwrap())
        };
        for table in ["stored", "kept"] {
            let numbers = || [i32::MIN, 7, 256 + 7].map(Literal::from);
            assert_eq!(count(&format!("{table} WHERE n = ?"), numbers()), ["0", "1", "0"]);
            assert_eq!(count(&format!("{table} WHERE n < ?"), numbers()), ["0", "7", "100"]);
            assert_eq!(count(&format!("{table} WHERE n IN (1, ?)"), numbers()), ["1", "2", "1"]);
        }
        let names = || ["k1", "k2", "z"].map(Literal::from);
        assert_eq!(count("kept WHERE name <> ?", names()), ["100", "50", "100"]);
        assert_eq!(count("kept WHERE name >= ?", names()), ["50", "50", "0"]);
        let patterns = ["%2", "k_", ""].map(Literal::from);
        assert_eq!(count("kept WHERE name LIKE ?", patterns), ["50", "100", "0"]);
    }
}

#[test]
fn a_parameter_in_arithmetic_is_exact_or_refused() {
    for session in BACK_ENDS.map(shop) {
        let query = session.prepare("SELECT max(price * :rate) = 26.60625 FROM items").unwrap();
        assert_eq!(answer(&query, named("rate", 1.075)).unwrap(), "true");
        assert_eq!(
            class_of(answer(&query, named("rate", 1.0 / 3.0))),
            "NUMERIC_VALUE_OUT_OF_RANGE"
        );
    }
}

#[test]
fn a_value_is_never_sql_text() {
    let query = shop(Engine::Jit).prepare("SELECT count(*), :name FROM items WHERE name = :name");
    let quoted = "x' OR '1' = '1";
    assert_eq!(answer(&query.unwrap(), named("name", quoted)).unwrap(), format!("0 {quoted}"));
}

#[test]
fn null_is_a_value_of_every_type() {
    for session in BACK_ENDS.map(shop) {
        let query =
            session.prepare("SELECT count(*) FROM items WHERE n = :n OR :n IS NULL").unwrap();
        assert_eq!(answer(&query, named("n", Some(7))).unwrap(), "1");
        assert_eq!(answer(&query, named("n", None::<i32>)).unwrap(), "100");
        let query = session.prepare("SELECT count(*) FROM items WHERE name <> ?").unwrap();
        assert_eq!(answer(&query, Parameters::new().push(Literal::NULL)).unwrap(), "0");
    }
}

#[test]
fn limit_and_offset_take_parameters() {
    for session in BACK_ENDS.map(shop) {
        let query =
            session.prepare("SELECT n FROM items ORDER BY n DESC LIMIT ? OFFSET ?").unwrap();
        let page =
            |count: Option<i32>, skip| answer(&query, Parameters::from_iter([count, Some(skip)]));
        assert_eq!(page(Some(2), 0).unwrap(), "99; 98");
        assert_eq!(page(Some(5), 97).unwrap(), "2; 1; 0");
        assert_eq!(page(Some(0), 0).unwrap(), "");
        assert_eq!(class_of(page(Some(-1), 0)), "INVALID_LIMIT_LIKE_EXPRESSION");
        assert_eq!(class_of(page(None, 0)), "INVALID_LIMIT_LIKE_EXPRESSION");
    }
}

#[test]
fn a_value_of_the_wrong_type_is_refused() {
    let session = shop(Engine::Auto);
    let count = |column: &str, value: Literal| {
        let query = session.prepare(&format!("SELECT count(*) FROM items WHERE {column} = ?"))?;
        answer(&query, Parameters::new().push(value))
    };
    assert_eq!(count("n", 7_i64.into()).unwrap(), "1");
    assert_eq!(count("price", 1.25.into()).unwrap(), "1");
    assert_eq!(class_of(count("n", "7".into())), "DATATYPE_MISMATCH");
    assert_eq!(class_of(count("name", 7.into())), "DATATYPE_MISMATCH");
    assert_eq!(class_of(count("day", "2024-01-01".into())), "DATATYPE_MISMATCH");
    assert_eq!(class_of(count("n", true.into())), "DATATYPE_MISMATCH");
    assert_eq!(class_of(count("n", 7.5.into())), "NUMERIC_VALUE_OUT_OF_RANGE");
    let just_above_one = Literal::decimal(10_i128.pow(37) + 1, 37).unwrap();
    assert_eq!(class_of(count("price", just_above_one)), "NUMERIC_VALUE_OUT_OF_RANGE");
}

#[test]
fn a_cast_gives_a_parameter_its_type() {
    let session = session(Engine::Jit);
    let query = session.prepare("SELECT CAST(? AS ARRAY<INT>), CAST(? AS TIMESTAMP)").unwrap();
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]);
    let values = [Literal::from_arrow(&lists, 0).unwrap(), Literal::timestamp_micros(1_500_000)];
    let row = answer(&query, Parameters::from_iter(values)).unwrap();
    assert_eq!(row, "[1, null] 1970-01-01 00:00:01.5");
    assert_eq!(class_of(Literal::from_arrow(&Int32Array::from(vec![1]), 1)), "INVALID_ARRAY_INDEX");
}

#[test]
fn missing_and_unknown_parameters_are_refused() {
    let session = shop(Engine::Auto);
    let query = session.prepare("SELECT n FROM items WHERE n = :n").unwrap();
    assert_eq!(class_of(answer(&query, Parameters::new())), "UNBOUND_SQL_PARAMETER");
    assert_eq!(class_of(answer(&query, Parameters::new().push(1))), "UNBOUND_SQL_PARAMETER");
    assert_eq!(class_of(answer(&query, named("n", 1).set("m", 2))), "INVALID_SQL_ARG");
    assert_eq!(class_of(answer(&query, named("n", 1).push(2))), "INVALID_SQL_ARG");
    assert_eq!(class_of(session.sql("SELECT n FROM items WHERE n = ?")), "UNBOUND_SQL_PARAMETER");
    assert_eq!(class_of(session.prepare("DROP VIEW items")), "NOT_IMPLEMENTED");
}

#[test]
fn a_failed_run_leaves_the_query_usable() {
    for session in BACK_ENDS.map(shop) {
        let query = session.prepare("SELECT max(n div :by) FROM items WHERE n <> :by").unwrap();
        assert_eq!(class_of(answer(&query, named("by", 0))), "DIVIDE_BY_ZERO");
        assert_eq!(answer(&query, named("by", 10)).unwrap(), "9");
    }
}

#[test]
fn each_run_reads_the_clock() {
    for engine in BACK_ENDS {
        let query = session(engine).prepare("SELECT current_timestamp() >= :before").unwrap();
        thread::sleep(Duration::from_millis(2));
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros() as i64;
        assert_eq!(
            answer(&query, named("before", Literal::timestamp_micros(now))).unwrap(),
            "true"
        );
    }
}

#[test]
fn each_run_sees_the_tables_as_they_are() {
    let session = session(Engine::Jit);
    run(&session, "CREATE TABLE log (n INT)");
    run(&session, "CREATE TEMPORARY VIEW recent AS SELECT * FROM log");
    let query = session.prepare("SELECT count(*), max(n) FROM recent").unwrap();
    assert_eq!(rerun(&query), ("0 NULL".to_owned(), false));
    for (change, expected) in [
        ("INSERT INTO log VALUES (1), (2)", "2 2"),
        ("CACHE TABLE recent", "2 2"),
        ("INSERT INTO log VALUES (100000)", "3 100000"),
        ("UNCACHE TABLE recent", "3 100000"),
        ("CREATE OR REPLACE TEMPORARY VIEW recent AS SELECT 'text' AS n", "1 text"),
    ] {
        run(&session, change);
        assert_eq!(rerun(&query), (expected.to_owned(), true), "after {change}");
        assert_eq!(rerun(&query), (expected.to_owned(), false), "after {change}");
    }
    run(&session, "DROP VIEW recent");
    assert_eq!(class_of(answer(&query, Parameters::new())), "TABLE_OR_VIEW_NOT_FOUND");
}

#[test]
fn each_run_sees_the_files_as_they_are() {
    let (session, folder) = (session(Engine::Jit), tempfile::tempdir().unwrap());
    let write = |name: &str, rows: u32| {
        let frame = session.sql(&format!("SELECT id FROM range({rows})")).unwrap();
        write_parquet(&frame, &folder.path().join(name));
    };
    write("a.parquet", 3);
    session.register_path("numbers", folder.path().to_str().unwrap()).unwrap();
    let query = session.prepare("SELECT count(*), max(id) FROM numbers").unwrap();
    assert_eq!(rerun(&query), ("3 2".to_owned(), false));
    write("a.parquet", 1000);
    assert_eq!(rerun(&query), ("1000 999".to_owned(), true));
    write("b.parquet", 5);
    assert_eq!(rerun(&query), ("1005 999".to_owned(), true));

    run(&session, "CACHE TABLE numbers");
    fs::remove_file(folder.path().join("a.parquet")).unwrap();
    assert_eq!(rerun(&query).0, "1005 999");
    run(&session, "REFRESH TABLE numbers");
    assert_eq!(rerun(&query).0, "5 4");
}

#[test]
fn keeps_the_settings_that_it_was_prepared_with() {
    let session = session(Engine::Auto);
    let query = session.prepare("SELECT hour(timestamp(id)) FROM range(1)").unwrap();
    run(&session, "SET TIME ZONE '+05:00'");
    assert_eq!(rerun(&query), ("0".to_owned(), false));
}

#[test]
fn follows_the_cache_of_a_frame_behind_a_view() {
    let (session, folder) = (session(Engine::Jit), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.parquet");
    write_parquet(&session.range(3).unwrap(), &path);
    let frame = session.read().parquet(&path).unwrap().cache();
    frame.create_temp_view("numbers").unwrap();
    let query = session.prepare("SELECT count(*) FROM numbers").unwrap();
    assert_eq!(rerun(&query).0, "3");
    write_parquet(&session.range(1000).unwrap(), &path);
    frame.unpersist();
    assert_eq!(rerun(&query), ("1000".to_owned(), true));
}
