use std::process::Command;
use std::time::Duration;

use firesteel::{Engine, Result};

use super::relay::{ENDINGS, relay};
use super::{local, output_of, server_file};
use crate::databases::{checks, replacing, rows_of, view};
use crate::support::{builder, class_of, run, session, try_run};

fn url_at(address: &str) -> String {
    format!("jdbc:postgresql://{address}/postgres?user=tester&password=open%20sesame")
}

pub fn url() -> String {
    url_at(&local(5432))
}

fn psql(script: &str) -> String {
    output_of(Command::new("psql").args([url().trim_start_matches("jdbc:"), "-Atc", script]))
}

checks!(url());

/// As Spark 4 reads them with the JDBC driver, except that a time keeps its microseconds.
#[test]
fn its_own_types_are_read_as_spark_reads_them() -> Result<()> {
    psql("CREATE TYPE mood AS ENUM ('z', 'a'); CREATE DOMAIN age AS int");
    let session = session(Engine::Auto);
    for (declared, value, expected) in [
        ("oid", "2", "decimal(20,0) 2"),
        ("numeric", "2 / 3.0", "decimal(38,18) 0.666666666666666667"),
        ("numeric(50,10)", "-2.5", "decimal(38,0) -3"),
        ("numeric(45,42)", "1.5", "decimal(38,35) 1.50000000000000000000000000000000000"),
        ("numeric(3,5)", "0.001", "decimal(5,5) 0.00100"),
        ("char(4)", "'ab'", "string ab  "),
        ("time", "'01:02:03.456'", "timestamp 1970-01-01 01:02:03.456"),
        ("timetz", "'01:02:03+02'", "timestamp 1969-12-31 23:02:03"),
        ("timestamp", "'infinity'", "timestamp 9999-12-31 23:59:59.999"),
        ("timestamptz", "'-infinity'", "timestamp 0001-01-03 00:00:00"),
        ("date", "'infinity'", "date 9999-12-31"),
        ("float8", "'NaN'", "double NaN"),
        ("bit(1)", "B'1'", "boolean true"),
        ("bit(3)", "B'101'", "binary 101"),
        ("interval", "'1 day 2 hours'", "string 1 day 02:00:00"),
        ("inet", "'10.0.0.1'", "string 10.0.0.1"),
        ("jsonb", "'{\"a\":1}'", "string {\"a\": 1}"),
        ("mood", "'a'", "string a"),
        ("age", "1", "int 1"),
        ("int[]", "'{1,null}'", "array<int> [1, null]"),
        ("int[][]", "'{{1},{2}}'", "array<array<int>> [[1], [2]]"),
        ("numeric(5,2)[]", "'{}'", "array<decimal(5,2)> []"),
        ("inet[]", "NULL", "array<string> NULL"),
    ] {
        psql(&format!(
            "DROP TABLE IF EXISTS own; CREATE TABLE own (c {declared}); INSERT INTO own VALUES ({value})"
        ));
        view(&session, "own", &url(), "own", "")?;
        assert_eq!(run(&session, "SELECT typeof(c), c FROM own"), expected);
        if let Some((data_type, text)) =
            expected.split_once(' ').filter(|_| !declared.contains('['))
        {
            let same = format!(
                "SELECT count(*) FROM own WHERE c = CAST('{}' AS {data_type})",
                text.trim()
            );
            assert_eq!(run(&session, &same), "1", "{declared}");
        }
    }
    Ok(())
}

#[test]
fn arrays_and_far_dates_make_the_round_trip() -> Result<()> {
    let session =
        builder(Engine::Auto).config("spark.sql.session.timeZone", "Europe/Oslo").build()?;
    let query = r#"SELECT array('a"', NULL, 'NULL', '\\,{', '') a, array(array(1.5), array(NULL)) b,
        array(x'00', x'5c') c, DATE '-0044-03-15' d, TIMESTAMP '1800-01-01 00:00:00' e,
        TIMESTAMP '+10000-01-01' f, float('-inf') g, array(true) h"#;
    replacing(&session, query)?.jdbc(&url(), "arrays")?;
    assert_eq!(rows_of(session.read().jdbc(&url(), "arrays"))?, run(&session, query));
    Ok(())
}

#[test]
fn a_value_that_its_type_lacks_and_a_changed_type_are_errors() -> Result<()> {
    psql("CREATE TABLE odd (n numeric, i int); INSERT INTO odd VALUES ('NaN', 1)");
    let session = session(Engine::Auto);
    view(&session, "odd", &url(), "odd", "")?;
    assert!(try_run(&session, "SELECT n FROM odd").unwrap_err().message().contains("`n`"));
    psql("ALTER TABLE odd ALTER i TYPE float4");
    assert!(try_run(&session, "SELECT i FROM odd").unwrap_err().message().contains("REFRESH"));
    run(&session, "REFRESH TABLE odd");
    assert_eq!(run(&session, "SELECT i FROM odd"), "1.0");
    Ok(())
}

#[test]
fn an_overwrite_empties_partitions_but_not_tables_that_inherit() -> Result<()> {
    psql(
        "CREATE TABLE parent (n int); CREATE TABLE heir () INHERITS (parent);
         CREATE TABLE parted (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF parted DEFAULT;
         INSERT INTO heir VALUES (1); INSERT INTO parted VALUES (1)",
    );
    let session = session(Engine::Auto);
    for (table, expected) in [("parent", "1; 2"), ("parted", "2")] {
        view(&session, "v", &url(), table, "")?;
        run(&session, "INSERT OVERWRITE v VALUES (2)");
        assert_eq!(run(&session, "SELECT n FROM v ORDER BY n"), expected);
    }
    Ok(())
}

#[test]
fn tls_checks_what_it_is_asked_to() {
    let session = session(Engine::Auto);
    let encrypted = |address: &str, mode: &str, root: &str| {
        let url = format!(
            "{}&sslmode={mode}&sslrootcert={}",
            url_at(address),
            server_file(root).display()
        );
        let query = "(SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()) s";
        rows_of(session.read().jdbc(&url, query)).unwrap_or_else(|error| error.class().to_owned())
    };
    let (named, numbered, refused) = (&local(5432), "127.0.0.1:5432", "FAILED_JDBC.CONNECTION");
    assert_eq!(encrypted(named, "disable", ""), "false");
    assert_eq!(encrypted(named, "prefer", ""), "true");
    assert_eq!(encrypted(named, "verify-full", "authority.pem"), "true");
    assert_eq!(encrypted(numbered, "verify-ca", "authority.pem"), "true");
    assert_eq!(encrypted(numbered, "verify-full", "authority.pem"), refused);
    assert_eq!(encrypted(named, "verify-ca", "stranger.pem"), refused);
}

#[test]
fn a_server_that_goes_away_gives_an_error_and_no_short_result() {
    let session = session(Engine::Auto);
    for (ending, bytes) in ENDINGS.into_iter().flat_map(|it| [(it, 0), (it, 200_000)]) {
        let url = url_at(&relay(5432, bytes, ending)) + "&connectTimeout=2";
        let rows = session.read().jdbc(&url, "(SELECT generate_series(1, 100000)) g");
        assert_eq!(class_of(rows.and_then(|it| it.count())), "FAILED_JDBC", "{ending:?}");
    }
    let wrong = session.read().jdbc(&url().replace("open", "close"), "t").unwrap_err().to_string();
    assert!(wrong.contains("authentication failed") && !wrong.contains("sesame"), "{wrong}");
}

#[test]
fn a_slow_query_runs_on_and_a_stopped_one_ends_in_the_server_too() -> Result<()> {
    let (session, url) = (session(Engine::Auto), url() + "&connectTimeout=6");
    assert_eq!(session.read().jdbc(&url, "(SELECT 1 FROM pg_sleep(13)) s")?.count()?, 1);
    let endless =
        session.read().option("queryTimeout", 1).jdbc(&url, "(SELECT 1 FROM pg_sleep(9999)) s")?;
    assert!(endless.count().unwrap_err().message().contains("queryTimeout"));
    let running = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%sleep(999_)%' AND pid <> pg_backend_pid()";
    let has_ended = |_| {
        std::thread::sleep(Duration::from_millis(100));
        psql(running) == "0\n"
    };
    assert!((0..600).any(has_ended));
    Ok(())
}
