//! What the tests share.

use std::fs::File;
use std::path::Path;

use firesteel::arrow_array::cast::AsArray;
use firesteel::{BatchStream, DataFrame, Engine, QueryStats, Result, Session, SessionBuilder};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

pub const BACK_ENDS: [Engine; 2] = [Engine::Interpreted, Engine::Jit];

/// The same on every machine, and with a warehouse of its own.
pub fn builder(engine: Engine) -> SessionBuilder {
    let warehouse = format!("{}/warehouses/{:x}", env!("CARGO_TARGET_TMPDIR"), fastrand::u64(..));
    let builder = Session::builder().engine(engine).threads(3).warehouse(warehouse);
    builder.config("spark.sql.session.timeZone", "UTC")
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
    let mut rows = Vec::new();
    for batch in stream.into_text()? {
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
    Ok(cells(stream?)?.iter().map(|row| row.join(" ")).collect::<Vec<_>>().join("; "))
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

/// The result as text, with what it took.
pub fn measure(session: &Session, sql: &str) -> (String, QueryStats) {
    let mut stream = session.sql(sql).unwrap().stream().unwrap();
    stream.by_ref().for_each(|batch| drop(batch.unwrap()));
    (try_run(session, sql).unwrap(), stream.stats())
}

/// The error's class, without its subclass.
#[track_caller]
pub fn class_of<T: std::fmt::Debug>(outcome: Result<T>) -> String {
    outcome.unwrap_err().class().split('.').next().unwrap().to_owned()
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
