//! `Session::read`.

use std::fs;

use firesteel::functions::*;
use firesteel::{Engine, Result};

use super::{names, ordered, people, sorted};
use crate::support::{class_of, session, write_parquet};

#[test]
fn files_are_read_with_sparks_defaults_and_options() -> Result<()> {
    let (session, folder) = (session(Engine::Auto), tempfile::tempdir().unwrap());
    let path = folder.path().join("data, with a comma");
    fs::write(&path, "n;s\n1;x\n").unwrap();
    assert_eq!(ordered(session.read().text(&path)), "n;s; 1;x");
    assert_eq!(names(session.read().csv(&path)), "_c0");

    let reader = session.read().format("CSV").options([("sep", ";"), ("HEADER", "true")]);
    let inferred = reader.clone().option("inferSchema", true).load(&path)?;
    assert_eq!(inferred.dtypes(), [("n".into(), "int".into()), ("s".into(), "string".into())]);
    let given =
        reader.clone().schema("a DOUBLE, b STRING").option("path", path.display()).load(())?;
    assert_eq!(ordered(Ok(given.clone())), "1.0 x");
    assert_eq!(names(reader.arrow_schema(&given.schema()).load(&path)), "a, b");

    fs::write(&path, "n;s\n1;x\n2;y\n").unwrap();
    assert_eq!(ordered(inferred.agg(sum("n"))), "3");
    Ok(())
}

#[test]
fn several_paths_are_one_table() -> Result<()> {
    let (people, folder) = (people(), tempfile::tempdir().unwrap());
    let [a, b, parquet] = ["a.json", "b.json", "people"].map(|name| folder.path().join(name));
    fs::write(&a, r#"{"n": 1}"#).unwrap();
    fs::write(&b, r#"{"n": 2.5, "s": "x"}"#).unwrap();
    assert_eq!(sorted(people.session().read().json([&a, &b])), "1.0 NULL; 2.5 x");

    write_parquet(&people, &parquet);
    people.session().read().load(parquet)?.create_temp_view("people")?;
    assert_eq!(people.session().read().table("people")?.count()?, 4);
    Ok(())
}

#[test]
fn strings_are_read_as_json_with_the_options_of_files() -> Result<()> {
    let session = session(Engine::Auto);
    let records =
        [r#"{"n": 1}"#, "", "{\"n\":\n 2.5, \"s\": \"x\"}", "oops", r#"[{"n": 3}, {"n": 4}]"#];
    let strings = session.parallelize(records.map(String::from), 3);
    assert_eq!(names(session.read().json(&strings)), "_corrupt_record, n, s");
    let all = "NULL 1.0 NULL; NULL 2.5 x; NULL 3.0 NULL; NULL 4.0 NULL; oops NULL NULL";
    assert_eq!(sorted(session.read().json(&strings)), all);

    let dropping = session.read().option("mode", "DROPMALFORMED").schema("n INT");
    assert_eq!(ordered(dropping.json(&strings.to_ds()?)), "1; 3; 4");
    let failing = session.read().option("mode", "FAILFAST");
    assert_eq!(class_of(failing.clone().json(&strings)), "MALFORMED_RECORD_IN_PARSING");
    assert_eq!(
        class_of(failing.schema("n INT").json(&strings)?.count()),
        "MALFORMED_RECORD_IN_PARSING"
    );
    Ok(())
}

#[test]
fn mistakes_show_when_the_frame_is_made() {
    let (read, folder) = (session(Engine::Auto).read(), tempfile::tempdir().unwrap());
    let cases = [
        (read.clone().parquet(folder.path().join("absent")), "PATH_NOT_FOUND"),
        (read.clone().json(folder.path()), "UNABLE_TO_INFER_SCHEMA"),
        (read.clone().json(()), "PATH_NOT_FOUND"),
        (read.clone().format("parket").load(folder.path()), "DATA_SOURCE_NOT_FOUND"),
        (read.clone().schema("a INT,").csv(folder.path()), "PARSE_SYNTAX_ERROR"),
        (read.clone().schema("a INT, A INT").csv(folder.path()), "COLUMN_ALREADY_EXISTS"),
    ];
    for (number, (outcome, class)) in cases.into_iter().enumerate() {
        assert_eq!(class_of(outcome), class, "case {number}");
    }
}
