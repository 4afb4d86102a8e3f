//! The shared checks on SQLite, and what is peculiar to it.

use std::ops::Deref;

use firesteel::{Engine, Result};
use tempfile::TempDir;

use super::{checks, rows_of, view};
use crate::support::{class_of, run, session, try_run};

/// The URL of a database that lasts as long as it does.
struct Scratch(String, #[expect(dead_code)] TempDir);

impl Deref for Scratch {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

fn database(script: &str) -> Scratch {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("test.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(script).unwrap();
    Scratch(format!("jdbc:sqlite:{}", path.display()), folder)
}

checks!(database(""));

#[test]
fn columns_may_hold_anything() -> Result<()> {
    let url = database(
        "CREATE TABLE t (a, b INTEGER, c TEXT COLLATE NOCASE, d DATETIME, e NUMERIC(5, 2), f INT);
         INSERT INTO t VALUES (1, 1 << 40, 'oslo', '2024-01-31T10:00:00', 1.005, 1),
                              ('x', 2, 'OSLO', 1706695200000, 3, '')",
    );
    let session = session(Engine::Auto);
    view(&session, "t", &url, "t", "")?;
    assert_eq!(
        run(&session, "SELECT a, b, d, e FROM t"),
        "1 1099511627776 2024-01-31 10:00:00 1.01; x 2 2024-01-31 10:00:00 3.00"
    );
    assert_eq!(run(&session, "SELECT c FROM t WHERE c = 'oslo' AND a = '1'"), "oslo");
    assert_eq!(run(&session, "SELECT c FROM t WHERE c < 'a'"), "OSLO");
    let misfit = try_run(&session, "SELECT count(*) FROM t WHERE f > 0").unwrap_err();
    assert!(misfit.message().contains("column `f`"), "{misfit}");
    Ok(())
}

#[test]
fn a_write_that_the_database_refuses_leaves_the_old_rows() -> Result<()> {
    let url = database("CREATE TABLE t (id INTEGER CHECK (id < 9000)); INSERT INTO t VALUES (1)");
    let session = session(Engine::Auto);
    view(&session, "t", &url, "t", "")?;
    assert_eq!(
        class_of(try_run(&session, "INSERT OVERWRITE t FROM range(9001) SELECT id")),
        "FAILED_JDBC"
    );
    assert_eq!(rows_of(session.table("t"))?, "1");
    Ok(())
}

#[test]
fn bad_addresses_are_refused_without_their_passwords() {
    let (session, folder) = (session(Engine::Auto), TempDir::new().unwrap());
    let missing = format!("jdbc:sqlite:{}/missing.db", folder.path().display());
    for (url, class) in [
        (&*missing, "FAILED_JDBC.CONNECTION"),
        ("jdbc:sqlite::memory:", "INVALID_OPTIONS"),
        ("postgres://me:sesame@nowhere/db", "INVALID_OPTIONS"),
        ("jdbc:postgresql://nowhere;password=sesame", "INVALID_OPTIONS"),
        ("jdbc:oracle:thin:me/sesame@nowhere", "NOT_IMPLEMENTED"),
    ] {
        let error = session.read().jdbc(url, "t").unwrap_err();
        assert!(error.class() == class && !error.to_string().contains("sesame"), "{url}: {error}");
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
