//! Mistakes are errors that say where they are, and no size of query is a crash.

use std::fs;

use firesteel::{Engine, Session};

use crate::support::{BACK_ENDS, class_of, run, session, try_run, write_parquet};

fn place_of_error(session: &Session, sql: &str) -> Option<(usize, usize)> {
    try_run(session, sql).unwrap_err().position().map(|place| (place.line, place.column))
}

#[test]
fn errors_have_a_line_and_a_column() {
    for session in BACK_ENDS.map(session) {
        assert_eq!(place_of_error(&session, "SELECT 1 +\n  )"), Some((2, 3)));
        assert_eq!(place_of_error(&session, "SELECT 'é',\n'é', nope"), Some((2, 6)));
        assert_eq!(place_of_error(&session, "SELECT *\r\nFROM nowhere"), Some((2, 6)));
        assert_eq!(place_of_error(&session, "SELECT id,\n 7 div id FROM range(3)"), Some((2, 2)));
    }
}

#[test]
fn an_error_inside_a_view_points_at_the_view() {
    for session in BACK_ENDS.map(session) {
        run(&session, "CREATE TEMPORARY VIEW base AS SELECT id FROM range(3)");
        run(&session, "CREATE TEMPORARY VIEW v AS SELECT 7 div id AS q FROM base");
        let sql = "SELECT q -- a comment that is longer than the text of the view above\nFROM v";
        assert_eq!(place_of_error(&session, sql), Some((2, 6)));
        run(&session, "CACHE LAZY TABLE v");
        assert_eq!(place_of_error(&session, sql), Some((2, 6)));
        run(&session, "CLEAR CACHE");
        run(&session, "DROP VIEW base");
        assert_eq!(place_of_error(&session, sql), Some((2, 6)));
    }
}

#[test]
fn a_missing_or_damaged_file_is_named() {
    let (session, folder) = (session(Engine::Auto), tempfile::tempdir().unwrap());
    let path = folder.path().join("orders.parquet");
    let error =
        || try_run(&session, &format!("SELECT sum(id) FROM '{}'", path.display())).unwrap_err();
    assert_eq!(error().class(), "PATH_NOT_FOUND");
    assert!(error().message().contains("orders.parquet"));

    write_parquet(&session.sql("SELECT id FROM range(5000)").unwrap(), &path);
    let whole = fs::read(&path).unwrap();
    let mut without_pages = whole.clone();
    without_pages[4..200].fill(0xff);
    for damaged in [&whole[..whole.len() / 2], &without_pages, b""] {
        fs::write(&path, damaged).unwrap();
        let error = error();
        assert!(error.class() != "INTERNAL_ERROR" && error.message().contains("orders.parquet"));
    }
}

#[test]
fn no_piece_of_a_query_is_an_internal_error() {
    let session = session(Engine::Auto);
    let sql = r"WITH t(é) AS (VALUES (1), (-2))
        SELECT /* c */ CASE WHEN é IN (1, 2.5e0) THEN 'a\'' END AS `x`, count(*)
        FROM t LEFT JOIN range(3) r ON é = r.id
        WHERE NOT EXISTS (SELECT DATE '2020-01-01' + INTERVAL 1 DAY WHERE false)
        GROUP BY 1 ORDER BY 1 LIMIT 5";
    assert_eq!(run(&session, sql), "NULL 1; a' 1");
    for (cut, _) in sql.char_indices() {
        for piece in [&sql[..cut], &sql[cut..]] {
            let error = try_run(&session, piece).err();
            assert!(error.is_none_or(|error| error.class() != "INTERNAL_ERROR"), "{piece}");
        }
    }
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn wide_queries_run() {
    let ors = joined(2000, " OR ", |n| format!("id + {n} = {}", 3 * n));
    let list = joined(20_000, ", ", |n| (3 * n).to_string());
    let unions = joined(1000, " UNION ALL ", |n| format!("SELECT {n} AS n"));
    let columns = joined(1000, ", ", |n| format!("id + {n}"));
    for session in [Engine::Interpreted, Engine::Auto].map(session) {
        assert_eq!(run(&session, &format!("SELECT count(*) FROM range(10) WHERE {ors}")), "5");
        assert_eq!(
            run(&session, &format!("SELECT count(*) FROM range(10) WHERE id IN ({list})")),
            "4"
        );
        assert_eq!(run(&session, &format!("SELECT sum(n) FROM ({unions})")), "499500");
        assert!(run(&session, &format!("SELECT {columns} FROM range(1)")).ends_with(" 998 999"));
    }
}

#[test]
fn deep_queries_run_or_are_refused() {
    let nested = |open: &str, core: &str, close: &str, depth: usize| {
        format!("SELECT {}{core}{} FROM range(1, 2)", open.repeat(depth), close.repeat(depth))
    };
    for session in BACK_ENDS.map(session) {
        for (open, close) in [("(", ")"), ("abs(", ")"), ("", " * id"), ("if(id > 0, ", ", 0)")] {
            assert_eq!(run(&session, &nested(open, "id", close, 60)), "1");
            match try_run(&session, &nested(open, "id", close, 5000)) {
                Ok(answer) => assert_eq!(answer, "1"),
                refused => assert_ne!(class_of(refused), "INTERNAL_ERROR"),
            }
        }
    }
}
