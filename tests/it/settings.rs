//! The page on settings, stored views and the process's time zone. `tests/sql/statements` has the rest.

use std::collections::BTreeSet;

use firesteel::Engine;
use firesteel_types::settings::{Declaration, TIME_ZONE, Treatment};

use crate::support::{
    assert_current, builder, cells, class_of, product_sources, run, run_all, try_run,
};

const HEAD: &str = "# Settings

`SET key=value` changes a setting for the statements that follow, as do `--conf`, `SessionBuilder::config` and
`Session::set`. `SET key` shows one, `SET` those that were set, and `SET -v` all that this page has. `RESET [key]` goes
back to what the session began with.

Each SQL setting of Spark 4.3 is [honoured](#honoured), [refused](#refused) or [harmless](#harmless). A value of the
wrong type or range fails with `INVALID_CONF_VALUE`, as in Spark.

- A key of Hadoop, Hive, Parquet or ORC may begin with `spark.hadoop.`, and one of Hive also with `spark.`.
- An unknown `firesteel.` key is an error, and an unknown `spark.sql.` key gets a warning.
- Any other key is only stored, for `SET key` and `${key}`. Such are your own keys, those that size Spark's cluster, and
  those that tune Hadoop or the blocks, pages and indexes of a file.

This page is made from `types/src/settings/table.rs` by `UPDATE_DOCS=1 cargo test --workspace --test it settings`.

## Honoured

A view, a SQL function and a DataFrame keep the *captured* settings that they were made with, whatever is set when they
are read. So does a view that Spark stored in a metastore.

| Key | Default | Captured | Meaning |
| --- | --- | --- | --- |
";

const REFUSED_HEAD: &str = "
The process's zone comes from `TZ`, or else from `/etc/localtime`. A zone without a name, such as `TZ=JST-9` or a copied
file, becomes the offset or the region that has the same rules. If there is none, statements fail unless the session starts with a zone.

## Refused

These would change answers or files. Each takes only the values shown, which describe firesteel; any other fails with
`NOT_IMPLEMENTED`. So does reading a view that Spark stored with another value of one that bears on its query.
";

const HARMLESS_HEAD: &str = "
## Harmless

These are checked and stored, and have no effect. A key that starts with a dot continues `spark.sql`.
";

fn with_treatment(treatment: Treatment) -> Vec<&'static Declaration> {
    Declaration::all().iter().filter(|row| row.treatment == treatment).collect()
}

fn honoured_row(row: &Declaration) -> String {
    let default = match row.default() {
        _ if row.key == TIME_ZONE.key() => "the process's".to_owned(),
        Some(default) => format!("`{default}`"),
        None => "unset".to_owned(),
    };
    let captured = if row.is_captured { "yes" } else { "" };
    let older: String = row.older_names.iter().map(|name| format!(" Formerly `{name}`.")).collect();
    format!("| `{}` | {default} | {captured} | {}{older} |\n", row.key, row.help)
}

fn refused_row(row: &Declaration) -> String {
    let values = row.default().into_iter().chain(row.also_accepted.iter().copied());
    let values: Vec<_> = values.filter(|it| !it.is_empty()).map(|it| format!("`{it}`")).collect();
    let values = if values.is_empty() { "none".to_owned() } else { values.join(", ") };
    format!("| `{}` | {values} |\n", row.key)
}

/// `.streaming.*` if all keys of that family are harmless for the reason that `row` is.
fn harmless_name(row: &Declaration) -> String {
    let Some(rest) = row.key.strip_prefix("spark.sql") else { return format!("`{}`", row.key) };
    let families = rest.match_indices('.').skip(1).map(|(dot, _)| &rest[..=dot]);
    for family in families {
        let prefix = format!("spark.sql{family}");
        let members = || Declaration::all().iter().filter(|other| other.key.starts_with(&prefix));
        if members().count() > 1 && members().all(|other| other.help == row.help) {
            return format!("`{family}*`");
        }
    }
    format!("`{rest}`")
}

#[test]
fn the_page_is_current() {
    let mut page = HEAD.to_owned();
    page.extend(with_treatment(Treatment::Honoured).into_iter().map(honoured_row));
    page += REFUSED_HEAD;
    for group in with_treatment(Treatment::Refused).chunk_by(|a, b| a.help == b.help) {
        page += &format!("\n{}\n\n| Key | Accepted |\n| --- | --- |\n", group[0].help);
        page.extend(group.iter().copied().map(refused_row));
    }
    page += HARMLESS_HEAD;
    for group in with_treatment(Treatment::Harmless).chunk_by(|a, b| a.help == b.help) {
        let names: BTreeSet<_> = group.iter().copied().map(harmless_name).collect();
        page += &format!("\n{}\n\n> {}\n", group[0].help, Vec::from_iter(names).join(", "));
    }
    assert_current(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md"), &page);
}

#[test]
fn each_honoured_setting_has_a_reader() {
    let (table, sources) = (include_str!("../../types/src/settings/table.rs"), product_sources());
    let rows = table.lines().filter(|line| line.contains(" = row("));
    let names = rows.filter_map(|row| Some(row.split_once(':')?.0.trim()));
    let unread: Vec<_> =
        names.filter(|name| !sources.iter().any(|it| it.contains(*name))).collect();
    assert!(unread.is_empty(), "Read these, or refuse them: {unread:?}");
}

#[test]
fn a_stored_view_keeps_its_settings_in_another_session() {
    let folder = tempfile::tempdir().unwrap();
    let session = || builder(Engine::Auto).warehouse(folder.path()).build().unwrap();
    let writer = session();
    run(&writer, "SET spark.sql.mapKeyDedupPolicy=last_win");
    run(
        &writer,
        "CREATE VIEW last AS SELECT map_values(map(id, 'a', id, 'b'))[0] AS v FROM range(1)",
    );
    assert_eq!(run(&session(), "SELECT v FROM last"), "b");

    // Only a view that needs it has the newer format, which older releases refuse.
    run(&writer, "SET spark.sql.mapKeyDedupPolicy=EXCEPTION");
    run(&writer, "CREATE VIEW plain AS SELECT 1 AS n");
    for (view, version) in [("last", 2), ("plain", 1)] {
        let file = folder.path().join(view).join("_firesteel_table.json");
        let description = std::fs::read_to_string(file).unwrap();
        assert!(description.contains(&format!("\"format_version\": {version}")), "{description}");
    }
}

#[test]
fn a_view_without_compensation_refuses_a_wider_column() {
    let session = builder(Engine::Auto).build().unwrap();
    run_all(
        &session,
        "CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW casting AS SELECT n FROM t;
         SET spark.sql.legacy.viewSchemaCompensation=false; CREATE VIEW bound AS SELECT n FROM t;
         RESET; CREATE OR REPLACE TABLE t AS SELECT 2L AS n",
    );
    assert_eq!(run(&session, "SELECT typeof(n), n FROM casting"), "int 2");
    assert_eq!(class_of(try_run(&session, "SELECT n FROM bound")), "CANNOT_UP_CAST_DATATYPE");
}

#[test]
fn a_view_reads_files_under_its_own_settings() {
    let (folder, session) = (tempfile::tempdir().unwrap(), builder(Engine::Auto).build().unwrap());
    let folder = folder.path().display();
    run(
        &session,
        &format!("INSERT OVERWRITE DIRECTORY '{folder}/month=01' USING parquet SELECT 1"),
    );
    let query = format!("SELECT month FROM parquet.`{folder}`");
    run(&session, "SET spark.sql.sources.partitionColumnTypeInference.enabled=false");
    run(&session, &format!("CREATE TEMPORARY VIEW months AS {query}"));
    run(&session, "RESET");
    assert_eq!(run(&session, "SELECT * FROM months"), "01");
    assert_eq!(run(&session, &query), "1");
}

#[test]
fn set_lists_all_settings_without_secrets() {
    let session = builder(Engine::Auto).config("spark.local.dir", "/data/password=pw");
    let session = session.build().unwrap();
    let rows = cells(session.sql("SET -v").unwrap().stream().unwrap()).unwrap();
    assert_eq!(rows.len(), Declaration::all().len());
    let row_of = |key: &str| rows.iter().find(|row| row[0] == key).unwrap().join(" ");
    assert!(row_of("spark.sql.runSQLOnFiles").contains(" true Refused."));
    assert!(!row_of("spark.local.dir").contains("=pw"));
}

#[test]
fn a_misspelt_key_gets_a_warning() {
    let session = builder(Engine::Auto).config("spark.sql.ansi.enable", "false").build().unwrap();
    for key in ["spark.sql.source.partitionOverwriteMode", "spark.sql.catalog.lake", "day"] {
        run(&session, &format!("SET {key}=dynamic"));
    }
    let warnings = session.take_warnings();
    assert_eq!(Vec::from_iter(warnings.iter().map(|it| it.class())), ["UNKNOWN_SETTING"; 2]);
    assert!(warnings[1].message().contains("spark.sql.source.partitionOverwriteMode"));
}

#[cfg(all(feature = "cli", target_os = "linux"))]
#[test]
fn a_time_zone_without_a_name_is_honoured_or_refused() {
    let output_in = |zone: &str, flags: &[&str]| {
        let sql = "SELECT timestamp_seconds(0), timestamp_seconds(1720000000)";
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_firesteel"));
        let output =
            command.env("TZ", zone).args(flags).args(["--format=csv", "-e", sql]).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        text.trim().to_owned()
    };
    assert!(output_in("JST-9", &[]).ends_with("1970-01-01 09:00:00,2024-07-03 18:46:40"));
    assert!(output_in("UTC+3:30", &[]).ends_with("1969-12-31 20:30:00,2024-07-03 06:16:40"));

    let copy = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy("/usr/share/zoneinfo/Europe/Paris", &copy).unwrap();
    let in_paris = output_in(&format!(":{}", copy.path().display()), &[]);
    assert!(in_paris.ends_with("1970-01-01 01:00:00,2024-07-03 11:46:40"), "{in_paris}");

    for zone in ["AAA-1BBB,M2.1.0,M9.1.0", "Mars/Olympus"] {
        assert!(output_in(zone, &[]).contains("INVALID_TIMEZONE"), "{zone}");
        let once_set = output_in(zone, &["--conf", "spark.sql.session.timeZone=UTC"]);
        assert!(once_set.ends_with("1970-01-01 00:00:00,2024-07-03 09:46:40"), "{once_set}");
    }
}

#[test]
fn a_table_without_a_format_may_be_hives() {
    let session = builder(Engine::Auto).build().unwrap();
    run_all(
        &session,
        "SET spark.sql.legacy.createHiveTableByDefault=true; CREATE TABLE listed (n INT);
         CREATE TABLE queried AS SELECT 1 AS n;
         SET spark.sql.hive.convertCTAS=true; CREATE TABLE converted AS SELECT 1 AS n",
    );
    let is_hives = |table| run(&session, &format!("DESCRIBE EXTENDED {table}")).contains("hive");
    assert_eq!(["listed", "queried", "converted"].map(is_hives), [true, true, false]);
}

#[test]
fn a_table_from_a_query_may_replace_the_files_at_its_location() {
    let (folder, session) = (tempfile::tempdir().unwrap(), builder(Engine::Auto).build().unwrap());
    let folder = folder.path().display();
    run(&session, &format!("INSERT OVERWRITE DIRECTORY '{folder}/t' USING parquet SELECT 1 AS n"));
    let create = format!("CREATE TABLE t USING parquet LOCATION '{folder}/t' AS SELECT 2 AS n");
    assert_eq!(class_of(try_run(&session, &create)), "LOCATION_ALREADY_EXISTS");
    run(&session, "SET spark.sql.legacy.allowNonEmptyLocationInCTAS=true");
    run(&session, &create);
    assert_eq!(run(&session, "SELECT n FROM t"), "2");
}

#[test]
fn json_files_fail_on_a_date_that_only_spark_2_reads() {
    let (folder, session) = (tempfile::tempdir().unwrap(), builder(Engine::Auto).build().unwrap());
    std::fs::write(folder.path().join("f"), r#"{"d": "2020-02-30"}"#).unwrap();
    let path = folder.path().display();
    let read = |policy: &str| {
        run(&session, &format!("SET spark.sql.legacy.timeParserPolicy={policy}"));
        let view = format!("TEMPORARY VIEW v (d DATE) USING json OPTIONS (path '{path}')");
        run(&session, &format!("CREATE OR REPLACE {view}"));
        try_run(&session, "SELECT d FROM v")
    };
    assert_eq!(read("CORRECTED").unwrap(), "NULL");
    assert_eq!(read("LEGACY").unwrap(), "2020-03-01");
    assert_eq!(class_of(read("EXCEPTION")), "INCONSISTENT_BEHAVIOR_CROSS_VERSION");
}
