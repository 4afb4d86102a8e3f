//! What the tests share.

use std::fs::{self, File};
use std::path::Path;

use firesteel::arrow_array::cast::AsArray;
use firesteel::{BatchStream, DataFrame, Engine, QueryStats, Result, Session, SessionBuilder};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

pub const BACK_ENDS: [Engine; 2] = [Engine::Interpreted, Engine::Jit];
pub const ENDLESS: &str = "SELECT max(id % 7) FROM range(1000000000000000)";

/// The same on every machine, and with a warehouse of its own.
pub fn builder(engine: Engine) -> SessionBuilder {
    let warehouse = format!("{}/warehouses/{:x}", env!("CARGO_TARGET_TMPDIR"), fastrand::u64(..));
    let builder = Session::builder().engine(engine).threads(3).warehouse(warehouse);
    builder.config("spark.sql.session.timeZone", "UTC").allow_scripts(true)
}

pub fn session(engine: Engine) -> Session {
    builder(engine).build().unwrap()
}

/// Makes tasks fail and blocks vanish, each with that chance.
pub fn set_faults(session: &Session, chance: f64, seed: u64) {
    session.set("firesteel.faults.failTask", &chance.to_string()).unwrap();
    session.set("firesteel.faults.loseBlock", &chance.to_string()).unwrap();
    session.set("firesteel.faults.seed", &seed.to_string()).unwrap();
}

/// Each value as text, and `NULL` for NULL.
pub fn cells(stream: BatchStream) -> Result<Vec<Vec<String>>> {
    read_cells(&mut stream.into_text()?)
}

fn read_cells(texts: &mut BatchStream) -> Result<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for batch in texts {
        let batch = batch?;
        let columns: Vec<_> =
            batch.columns().iter().map(|column| column.as_string::<i32>()).collect();
        let mut columns: Vec<_> = columns.into_iter().map(|column| column.iter()).collect();
        for _ in 0..batch.num_rows() {
            let row = columns.iter_mut().filter_map(Iterator::next);
            rows.push(row.map(|text| text.unwrap_or("NULL").to_owned()).collect());
        }
    }
    Ok(rows)
}

/// The values with spaces between them, and the rows with `; `.
pub fn text(stream: Result<BatchStream>) -> Result<String> {
    Ok(joined(&cells(stream?)?))
}

fn joined(rows: &[Vec<String>]) -> String {
    rows.iter().map(|row| row.join(" ")).collect::<Vec<_>>().join("; ")
}

pub fn try_run(session: &Session, sql: &str) -> Result<String> {
    text(session.sql(sql)?.stream())
}

#[track_caller]
pub fn run(session: &Session, sql: &str) -> String {
    try_run(session, sql).unwrap()
}

#[track_caller]
pub fn run_all(session: &Session, script: &str) {
    script.split(';').for_each(|statement| drop(run(session, statement)));
}

/// The result of one run as text, with what that run took.
#[track_caller]
pub fn measure(session: &Session, sql: &str) -> (String, QueryStats) {
    let mut stream = session.sql(sql).unwrap().stream().unwrap().into_text().unwrap();
    (joined(&read_cells(&mut stream).unwrap()), stream.stats())
}

/// The error's class, without its subclass.
#[track_caller]
pub fn class_of<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().class().split('.').next().unwrap().to_owned()
}

/// Whether a query has failed because its table was replaced while it was planned or ran.
#[cfg(all(feature = "cli", unix))]
pub fn is_overtaken(error: &firesteel::Error) -> bool {
    let classes = ["FAILED_READ_FILE", "CONCURRENT_QUERY", "INCOMPATIBLE_VIEW_SCHEMA_CHANGE"];
    classes.iter().any(|class| error.class().starts_with(class))
}

/// Checks a file that is made from the functions' declarations, which `UPDATE_DOCS=1` rewrites.
#[track_caller]
pub fn assert_current(path: &str, wanted: &str) {
    if !fs::read_to_string(path).is_ok_and(|current| current == wanted) {
        assert!(std::env::var_os("UPDATE_DOCS").is_some(), "Run this test with UPDATE_DOCS=1.");
        fs::write(path, wanted).unwrap();
    }
}

/// The text of each source file of the product, without its tests and the table of settings.
pub fn product_sources() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let entries = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let crates = entries(root).filter(|folder| !folder.ends_with("fuzz"));
    let mut pending: Vec<_> = crates.map(|folder| folder.join("src")).collect();
    pending.extend([root.join("src"), root.join("python/firesteel")]);
    let mut sources = Vec::new();
    while let Some(path) = pending.pop() {
        if ["tests", "tests.rs", "settings/table.rs"].iter().any(|end| path.ends_with(end)) {
            continue;
        } else if path.is_dir() {
            pending.extend(entries(&path));
        } else if path.extension().is_some_and(|end| end == "rs" || end == "py") && path.is_file() {
            let text = fs::read_to_string(path).unwrap();
            sources.extend(text.split("#[cfg(test)]\nmod tests {").next().map(str::to_owned));
        }
    }
    sources
}

/// `text` as code on one line of Markdown; `None` if it is empty, which cannot be shown.
pub fn code_span(text: &str) -> Option<String> {
    match text.replace('\n', "\\n") {
        text if text.is_empty() => None,
        text if text.contains('`') => Some(format!("`` {text} ``")),
        text => Some(format!("`{text}`")),
    }
}

pub fn write_parquet(frame: &DataFrame, path: &Path) {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(20_000)).build();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, frame.schema(), Some(properties)).unwrap();
    frame.stream().unwrap().for_each(|batch| writer.write(&batch.unwrap()).unwrap());
    writer.close().unwrap();
}

#[cfg(feature = "cli")]
pub mod command {
    use std::io::Write;
    use std::process::{Child, Command, Stdio};

    pub struct Exit {
        pub status: Option<i32>,
        pub stdout: String,
        pub stderr: String,
    }

    pub fn spawn(args: &[&str]) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_firesteel"));
        command.args(args).env("TZ", "UTC");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn wait(child: Child) -> Exit {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Exit { status: output.status.code(), stdout, stderr }
    }

    pub fn firesteel(args: &[&str]) -> Exit {
        wait(spawn(args))
    }

    pub fn piped(args: &[&str], input: &[u8]) -> Exit {
        let mut child = spawn(args);
        child.stdin.take().unwrap().write_all(input).unwrap();
        wait(child)
    }
}
