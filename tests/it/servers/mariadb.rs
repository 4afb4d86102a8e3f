use std::process::Command;

use firesteel::{Engine, Result};

use super::relay::{ENDINGS, relay};
use super::{local, output_of, server_file};
use crate::databases::{checks, rows_of, view};
use crate::support::{class_of, run, session, try_run};

fn url_at(address: &str) -> String {
    format!("jdbc:mariadb://{address}/tests?user=tester&password=open%20sesame")
}

fn url() -> String {
    url_at(&local(3306))
}

fn mariadb(script: &str) {
    let socket = server_file("mariadb.socket");
    output_of(
        Command::new("mariadb").args(["--no-defaults", "tests", "-e", script, "-S"]).arg(socket),
    );
}

checks!(url());

/// As Spark 4 reads them with a JDBC driver.
#[test]
fn its_own_types_are_read_as_spark_reads_them() -> Result<()> {
    let session = session(Engine::Auto);
    for (declared, value, expected) in [
        ("bool", "2", "boolean true"),
        ("tinyint unsigned", "255", "smallint 255"),
        ("smallint unsigned", "65535", "int 65535"),
        ("mediumint unsigned", "1", "int 1"),
        ("int(5) zerofill", "42", "bigint 42"),
        ("bigint unsigned", "18446744073709551615", "decimal(20,0) 18446744073709551615"),
        ("float unsigned", "1.5", "double 1.5"),
        ("decimal(50,10)", "2.5", "decimal(38,0) 3"),
        ("decimal(4,1) unsigned", "2.5", "decimal(4,1) 2.5"),
        ("char(4)", "'ab'", "string ab  "),
        ("varchar(4) character set latin1", "_utf8mb4 x'c3b8'", "string ø"),
        ("year", "2020", "date 2020-01-01"),
        ("time(3)", "'01:02:03.456'", "timestamp 1970-01-01 01:02:03.456"),
        ("datetime", "'2020-01-01 01:02:03'", "timestamp 2020-01-01 01:02:03"),
        ("json", "'{}'", "string {}"),
        ("enum('z', '1')", "'1'", "string 1"),
        ("varbinary(3)", "'a'", "binary a"),
    ] {
        mariadb(&format!(
            "CREATE OR REPLACE TABLE own (c {declared}); INSERT INTO own VALUES ({value})"
        ));
        view(&session, "own", &url().replace("mariadb", "mysql"), "own", "")?;
        assert_eq!(run(&session, "SELECT typeof(c), c FROM own"), expected);
        let (data_type, text) = expected.split_once(' ').unwrap();
        let same =
            format!("SELECT count(*) FROM own WHERE c = CAST('{}' AS {data_type})", text.trim());
        assert_eq!(run(&session, &same), "1", "{declared}");
    }
    Ok(())
}

#[test]
fn an_option_makes_a_bool_the_number_that_it_is() -> Result<()> {
    mariadb("CREATE TABLE flags (c bool); INSERT INTO flags VALUES (2)");
    let session = session(Engine::Auto);
    view(&session, "flags", &(url() + "&tinyInt1isBit=FALSE"), "flags", "")?;
    assert_eq!(run(&session, "SELECT typeof(c), c FROM flags"), "tinyint 2");
    Ok(())
}

#[test]
fn values_that_do_not_fit_are_errors_both_ways() -> Result<()> {
    mariadb("CREATE TABLE odd (s varchar(3), d date); INSERT INTO odd VALUES ('a', '0000-00-00')");
    let session = session(Engine::Auto);
    view(&session, "odd", &url(), "odd", "")?;
    assert!(try_run(&session, "SELECT d FROM odd").unwrap_err().message().contains("0000-00-00"));
    let too_long =
        try_run(&session, "INSERT OVERWRITE odd SELECT string(id), NULL FROM range(1001)");
    assert_eq!(class_of(too_long), "FAILED_JDBC");
    assert_eq!(run(&session, "SELECT s FROM odd"), "a");
    Ok(())
}

#[test]
fn tls_checks_what_it_is_asked_to() {
    let session = session(Engine::Auto);
    let encrypted = |address: &str, mode: &str, root: &str| {
        let url = format!(
            "{}&sslMode={mode}&serverSslCert={}",
            url_at(address),
            server_file(root).display()
        );
        let query = "(SELECT variable_value <> '' AS e FROM information_schema.session_status \
                     WHERE variable_name = 'ssl_cipher') s";
        rows_of(session.read().jdbc(&url, query)).unwrap_or_else(|error| error.class().to_owned())
    };
    let (named, numbered, refused) = (&local(3306), "127.0.0.1:3306", "FAILED_JDBC.CONNECTION");
    assert_eq!(encrypted(named, "DISABLED", "stranger.pem"), "0");
    assert_eq!(encrypted(named, "REQUIRED", "stranger.pem"), "1");
    assert_eq!(encrypted(named, "verify-full", "authority.pem"), "1");
    assert_eq!(encrypted(numbered, "VERIFY_CA", "authority.pem"), "1");
    assert_eq!(encrypted(numbered, "VERIFY_IDENTITY", "authority.pem"), refused);
    assert_eq!(encrypted(named, "verify-ca", "stranger.pem"), refused);
}

#[test]
fn a_server_that_goes_away_gives_an_error_and_no_short_result() {
    let session = session(Engine::Auto);
    for (ending, bytes) in ENDINGS.into_iter().flat_map(|it| [(it, 0), (it, 200_000)]) {
        let url = url_at(&relay(3306, bytes, ending)) + "&connectTimeout=2000";
        let rows = session.read().jdbc(&url, "seq_1_to_100000");
        assert_eq!(class_of(rows.and_then(|it| it.count())), "FAILED_JDBC", "{ending:?}");
    }
}
