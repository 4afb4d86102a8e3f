//! `EXPLAIN ANALYZE` counts the same rows however a query is run.

use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use firesteel::{Engine, ExplainMode, Session};

use crate::cluster::Machines;
use crate::support::{BACK_ENDS, builder, class_of, run, run_all, session, set_faults, try_run};

/// Operators by a part of their line, each with the rows of all those that have it, from the top.
type Expected = &'static [(&'static str, &'static [u64])];

/// A third of the ids pass. They have each remainder by 100 equally often, and half of those match.
const JOINED: &str = "
    SELECT a.id % 100, count(*) FROM range(300000) AS a JOIN range(50) AS b ON a.id % 100 = b.id
    WHERE a.id % 3 = 0 GROUP BY 1 HAVING max(a.id) > 0 ORDER BY 1";
const JOINED_ROWS: Expected = &[
    ("Range (0, 300000", &[300_000]),
    ("Range (0, 50,", &[50]),
    ("Filter", &[50, 100_000]),
    ("Join Build", &[50_000]),
    ("Sort", &[50]),
];

const CASES: [(&str, Expected); 7] = [
    (JOINED, JOINED_ROWS),
    (
        "SELECT * FROM range(40000) AS a FULL JOIN range(30000, 90000) AS b ON a.id = b.id",
        &[("Join Build", &[90_000])],
    ),
    (
        "SELECT * FROM range(100) AS a ANTI JOIN range(30, 90000) AS b ON a.id = b.id",
        &[("Join Build", &[30]), ("Range (30,", &[89_970])],
    ),
    (
        "SELECT id % 4, id % 6, count(*) FROM range(60000) GROUP BY ROLLUP (id % 4, id % 6)",
        &[("Expand", &[180_000]), ("FinalAggregate", &[12 + 4 + 1])],
    ),
    (
        "SELECT id FROM range(7) WHERE id > (SELECT count(*) FROM range(70000) WHERE id % 20000 = 0)
         UNION ALL SELECT explode(array(id, 1, 2)) FROM range(11)",
        &[("Union", &[2 + 33]), ("Repeat", &[33]), ("Filter", &[2, 4])],
    ),
    (
        "SELECT id, rank() OVER (PARTITION BY id % 7 ORDER BY id) AS r FROM range(70000)
         ORDER BY r, id LIMIT 5",
        &[("Window", &[70_000]), ("TopN", &[5])],
    ),
    ("SELECT id FROM range(100000) LIMIT 9 OFFSET 4", &[(") Limit", &[9])]),
];

fn analyzed(session: &Session, sql: &str) -> String {
    run(session, &format!("EXPLAIN ANALYZE {sql}"))
}

/// The number after `name` in each of the plan's lines that has `operator`.
fn numbers(text: &str, operator: &str, name: &str) -> Vec<u64> {
    let number = |line: &str| line.rsplit_once(name)?.1.split([',', ' ', ')']).next()?.parse().ok();
    text.lines().filter(|line| line.contains(operator)).filter_map(number).collect()
}

#[track_caller]
fn check(session: &Session, sql: &str, expected: Expected) -> String {
    let text = analyzed(session, sql);
    for (operator, rows) in expected {
        assert_eq!(numbers(&text, operator, "rows="), *rows, "{operator} in\n{text}");
    }
    text
}

/// The cells of the table of stages that are under `heading`.
fn column<'a>(text: &'a str, heading: &str) -> Vec<&'a str> {
    let mut lines = text.lines().skip_while(|line| *line != "== Stages ==").skip(1);
    let end = lines.next().unwrap().find(heading).unwrap() + heading.len();
    let lines = lines.take_while(|line| !line.is_empty());
    lines.map(|line| line[..end].rsplit("  ").next().unwrap()).collect()
}

fn retries(text: &str) -> u64 {
    column(text, "retries").iter().map(|cell| cell.parse::<u64>().unwrap()).sum()
}

#[test]
fn both_back_ends_count_the_rows_of_each_operator() {
    for (engine, threshold) in BACK_ENDS.into_iter().flat_map(|it| [(it, "1g"), (it, "-1")]) {
        let session = session(engine);
        session.set("spark.sql.autoBroadcastJoinThreshold", threshold).unwrap();
        for (sql, expected) in CASES {
            let text = check(&session, sql, expected);
            assert_eq!(retries(&text), 0);
            assert_eq!(column(&text, "compile")[0] == "-", engine == Engine::Interpreted);
        }
    }
}

#[test]
fn failed_and_repeated_attempts_count_once() {
    let session = session(Engine::Interpreted);
    let shuffled = column(&analyzed(&session, CASES[5].0), "shuffled")[0].to_owned();
    for seed in 0..3 {
        set_faults(&session, 0.4, seed);
        let texts = CASES.map(|(sql, expected)| check(&session, sql, expected));
        assert!(texts.iter().any(|text| retries(text) > 0));
        assert_eq!(column(&texts[5], "shuffled")[0], shuffled);
        // A lost block comes back different, and what was computed from it is computed anew.
        let random = "SELECT int(rand() * 10), count(*) FROM range(200000) GROUP BY 1 ORDER BY 2";
        check(&session, random, &[("Range", &[200_000]), ("Final", &[10]), ("Sort", &[10])]);
    }
}

#[test]
fn workers_report_their_counts_even_when_one_is_lost() {
    for engine in BACK_ENDS {
        let machines = Machines::start(3, 1 << 30);
        let session = builder(engine).cluster(machines.clone()).build().unwrap();
        session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
        let texts = CASES.map(|(sql, expected)| check(&session, sql, expected));
        assert_eq!(column(&texts[0], "compile")[0] == "-", engine == Engine::Interpreted);
        assert_ne!(column(&texts[0], "shuffled")[0], "0 B");

        machines.kill("w1");
        machines.add();
        set_faults(&session, 0.4, 1);
        assert!(retries(&check(&session, JOINED, JOINED_ROWS)) > 0);
    }
}

#[test]
fn spills_belong_to_the_stage_that_wrote_them() {
    let session = session(Engine::Jit);
    session.set("firesteel.faults.taskMemory", "20000").unwrap();
    session.set("spark.sql.autoBroadcastJoinThreshold", "-1").unwrap();
    let text = check(&session, CASES[1].0, CASES[1].1);
    assert!(column(&text, "spilled")[..2].iter().all(|size| size.ends_with("iB")), "{text}");
    session.set("firesteel.faults.taskMemory", "0").unwrap();
    assert_eq!(column(&analyzed(&session, CASES[1].0), "spilled"), ["0 B"; 3]);
}

#[test]
fn a_scan_says_when_a_join_has_thinned_it_and_a_shared_subplan_counts_once() {
    let session = session(Engine::Jit);
    run_all(
        &session,
        "CACHE TABLE facts AS SELECT id, id % 1000 AS k FROM range(200000);
         CACHE TABLE kinds AS SELECT id AS k FROM range(1000)",
    );
    let sql = "SELECT id FROM facts JOIN (SELECT k * 100 AS k FROM kinds WHERE k < 10) USING (k)";
    let text = check(&session, sql, &[("Scan facts", &[2000]), ("Scan kinds", &[10])]);
    assert_eq!(numbers(&text, "Scan facts", "estimated="), [200_000]);
    assert_eq!(text.matches("after join keys").count(), 1, "{text}");

    let sql = "WITH t AS (SELECT id % 10 AS k, sum(id) AS n FROM facts GROUP BY 1)
               SELECT * FROM t AS a JOIN t AS b ON a.n <= b.n";
    let text = check(&session, sql, &[("Scan facts", &[200_000]), ("Join Build", &[55])]);
    assert!(text.contains("(reused)"), "{text}");
}

#[test]
fn counting_code_is_apart_from_that_of_ordinary_queries() {
    let (session, sql) = (session(Engine::Jit), "SELECT id FROM range(10) WHERE id % 2 = 0");
    let compilations = |sql: &str| {
        let mut stream = session.sql(sql).unwrap().stream().unwrap();
        assert!(stream.all(|batch| batch.is_ok()));
        stream.stats().compilations
    };
    let analyze = &format!("EXPLAIN ANALYZE {sql}");
    assert_eq!([analyze, sql, analyze, sql].map(compilations), [1, 1, 0, 0]);
    let text = check(&session, sql, &[("Filter", &[5])]);
    assert_eq!(column(&text, "compile"), ["cached"]);
    assert!(!session.sql(sql).unwrap().explain(ExplainMode::Codegen).unwrap().contains("count"));
}

#[test]
fn it_fails_and_stops_as_the_query_does() {
    let session = session(Engine::Auto);
    let class = |sql| class_of(try_run(&session, &format!("EXPLAIN ANALYZE {sql}")));
    assert_eq!(class("SELECT 1 DIV id FROM range(3)"), "DIVIDE_BY_ZERO");
    assert_eq!(class("SELECT :unset"), "UNBOUND_SQL_PARAMETER");
    assert_eq!(class("CACHE TABLE t AS SELECT 1"), "NOT_IMPLEMENTED");
    session.set("firesteel.query.timeLimit", "50ms").unwrap();
    let endless = "SELECT max(id % 7) FROM range(1000000000000000)";
    assert_eq!(class(endless), "QUERY_EXECUTION_TIMEOUT_EXCEEDED");
}

#[test]
fn the_total_tells_how_long_only_one_thread_had_work() {
    let serial_percent = |threads: usize| {
        let session = &builder(Engine::Interpreted).threads(threads).build().unwrap();
        // Neither task ends before the other has begun.
        let both = Barrier::new(threads);
        session
            .register_function("meet", move |id: i64| id + i64::from(both.wait().is_leader()))
            .unwrap();
        session
            .register_function("pause", |id: i64| {
                thread::sleep(Duration::from_millis(100));
                id
            })
            .unwrap();
        let text =
            run(session, "EXPLAIN ANALYZE SELECT sum(pause(meet(id))) FROM range(0, 2, 1, 2)");
        let percent = text.split_once("% on one thread").unwrap().0.rsplit(' ').next().unwrap();
        percent.parse::<f64>().unwrap()
    };
    assert_eq!(serial_percent(1), 100.0);
    assert!(serial_percent(2) < 100.0);
}
