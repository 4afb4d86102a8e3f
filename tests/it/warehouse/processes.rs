//! Writers that are killed, and writers that race.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::thread;
use std::time::Instant;

use tempfile::TempDir;

use super::{run_all, session_in};
use crate::support::command::{spawn, wait};
use crate::support::run;

/// Each row is the number of the statement that wrote it, and its partition.
type Rows = BTreeSet<(u64, u64)>;

/// The statement `number` for `table`, and the rows after it.
fn statement(table: &str, number: u64, before: &Rows) -> (String, Rows) {
    let (first, mut rows) = (number % 5, before.clone());
    let query = format!("SELECT {number}L AS n, id AS p FROM range({first}, {first} + 3)");
    let is_written = |p: &u64| (first..first + 3).contains(p);
    let (start, kept): (_, &dyn Fn(&u64) -> bool) = match (number % 7, table) {
        (0 | 3, _) => (format!("INSERT OVERWRITE {table}"), &|_| false),
        (5, "parted") => {
            ("INSERT OVERWRITE parted WITH (partitionOverwriteMode = 'dynamic')".to_owned(), &|p| {
                !is_written(p)
            })
        }
        (5, _) => ("CREATE OR REPLACE TABLE flat AS".to_owned(), &|_| false),
        _ => (format!("INSERT INTO {table}"), &|_| true),
    };
    rows.retain(|(_, p)| kept(p));
    rows.extend((first..first + 3).map(|p| (number, p)));
    (format!("{start} {query};\n"), rows)
}

fn shown<T>(items: impl IntoIterator<Item = T>, text: impl Fn(T) -> String) -> String {
    Vec::from_iter(items.into_iter().map(text)).join("; ")
}

#[test]
fn two_hundred_kills_lose_nothing_and_double_nothing() {
    let scratch = TempDir::new().unwrap();
    let session = session_in(scratch.path());
    run_all(
        &session,
        "CREATE TABLE flat (n LONG, p LONG); CREATE TABLE parted (n LONG) PARTITIONED BY (p LONG)",
    );
    let (mut tables, mut number) = ([("flat", Rows::new()), ("parted", Rows::new())], 0);
    for kill in 0..200 {
        let (table, rows) = &mut tables[kill % 2];
        let (mut script, mut states) = (String::new(), vec![rows.clone()]);
        for _ in 0..6 {
            number += 1 + fastrand::u64(..2);
            let (sql, after) = statement(table, number, states.last().unwrap());
            script += &sql;
            states.push(after);
        }
        let mut child =
            spawn(&["--warehouse", scratch.path().to_str().unwrap(), "--format", "report"]);
        let mut input = child.stdin.take().unwrap();
        input.write_all(script.as_bytes()).unwrap();
        let mut replies = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        // The second statement tells how long one takes, so that any moment of the third is as likely.
        let (first, started) = (replies.next(), Instant::now());
        let second = replies.next();
        thread::sleep(started.elapsed().mul_f64(1.5 * fastrand::f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        let replies = Vec::from_iter(first.into_iter().chain(second).chain(replies));
        assert!(
            replies.len() >= 2 && replies.iter().all(|it| !it.contains("error")),
            "{replies:?}"
        );

        let found = run(&session, &format!("SELECT n, p FROM {table} ORDER BY n, p"));
        let mut possible = states.iter().skip(replies.len()).take(2);
        let state = possible.find(|state| shown(*state, |(n, p)| format!("{n} {p}")) == found);
        *rows =
            state.unwrap_or_else(|| panic!("{found} after {} of {script}", replies.len())).clone();
        if *table == "parted" {
            let partitions = BTreeSet::from_iter(rows.iter().map(|(_, p)| p));
            assert_eq!(
                run(&session, "SHOW PARTITIONS parted"),
                shown(partitions, |p| format!("p={p}"))
            );
        }
    }
}

#[test]
fn processes_that_append_at_once_all_land_and_each_insert_shows_whole() {
    let scratch = TempDir::new().unwrap();
    let mut script = "CREATE TABLE IF NOT EXISTS t (n LONG) PARTITIONED BY (p LONG);".to_owned();
    script.extend(
        (0..15).map(|at| format!("INSERT INTO t SELECT 1, id FROM range({at}, {at} + 4);")),
    );
    let arguments =
        ["--warehouse", scratch.path().to_str().unwrap(), "--format", "csv", "-e", &script];
    let mut writers = [(); 3].map(|()| spawn(&arguments));
    let session = session_in(scratch.path());
    run(&session, script.split(';').next().unwrap());
    while writers.iter_mut().any(|writer| writer.try_wait().unwrap().is_none()) {
        assert_eq!(run(&session, "SELECT count(*) % 4 FROM t"), "0");
    }
    assert_eq!(writers.map(|writer| wait(writer).stderr), ["", "", ""]);
    assert_eq!(run(&session, "SELECT sum(n), count(DISTINCT p) FROM t"), "180 18");
}
