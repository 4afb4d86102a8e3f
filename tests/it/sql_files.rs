//! Runs every file under `tests/sql` in a fresh session, in each variant of the engine's settings.
//!
//! `SLT=join cargo test --test it sql_files` runs only the files with `join` in their paths.
//! `skipif divided` marks a query whose answer depends on how its rows are divided among tasks.

use std::path::{Path, PathBuf};
use std::{env, fs};

use firesteel::{Engine, Error, Session, SessionBuilder};
use sqllogictest::{DB, DBOutput, DefaultColumnType, Runner, strict_column_validator};
use tempfile::TempDir;

use crate::cluster::Machines;
use crate::support::{builder, cells, write_parquet};

/// What becomes of a view that `CREATE TEMPORARY VIEW` makes, outside `statements/`.
#[derive(Clone, Copy)]
enum Storage {
    View,
    Cached,
    Parquet,
}

struct Database {
    session: Session,
    storage: Storage,
    folder: TempDir,
}

impl Database {
    fn store(&self, view: &str) -> Result<(), Error> {
        match self.storage {
            Storage::View => Ok(()),
            Storage::Cached => self.session.sql(&format!("CACHE TABLE {view}")).map(drop),
            Storage::Parquet => {
                let path = self.folder.path().join(format!("{view}.parquet"));
                write_parquet(&self.session.sql(&format!("SELECT * FROM {view}"))?, &path);
                self.session.register_path(view, path.to_str().unwrap())
            }
        }
    }
}

impl DB for Database {
    type Error = Error;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, sql: &str) -> Result<DBOutput<DefaultColumnType>, Error> {
        let frame = self.session.sql(sql)?;
        if let Some(rest) = sql.strip_prefix("CREATE TEMPORARY VIEW ") {
            self.store(rest.split([' ', '(', '\n']).next().unwrap())?;
        }
        let types = frame.dtypes().into_iter().map(|(_, name)| match name.split('(').next() {
            Some("tinyint" | "smallint" | "int" | "bigint") => DefaultColumnType::Integer,
            Some("float" | "double" | "decimal") => DefaultColumnType::FloatingPoint,
            _ => DefaultColumnType::Text,
        });
        let mut rows = cells(frame.stream()?)?;
        let empty = rows.iter_mut().flatten().filter(|text| text.is_empty());
        empty.for_each(|text| text.push_str("(empty)"));
        Ok(DBOutput::Rows { types: types.collect(), rows })
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn run_files(builder: &dyn Fn() -> SessionBuilder, storage: Storage) {
    run_chosen_files(builder, storage, |_| true);
}

fn run_chosen_files(
    builder: &dyn Fn() -> SessionBuilder,
    storage: Storage,
    choose: fn(&Path) -> bool,
) {
    let wanted = env::var("SLT").unwrap_or_default();
    let mut files = files_under(Path::new("tests/sql"));
    files.retain(|path| path.to_string_lossy().contains(&wanted));
    assert!(!files.is_empty());
    files.retain(|path| choose(path));
    let task_rows = builder().build().unwrap().setting("firesteel.faults.taskRows").unwrap();
    let mut failures = Vec::new();
    for path in files {
        let storage =
            if path.starts_with("tests/sql/statements") { Storage::View } else { storage };
        let mut runner = Runner::new(|| async {
            let folder = TempDir::new().unwrap();
            let session = builder().warehouse(folder.path().join("warehouse")).build()?;
            Ok(Database { session, storage, folder })
        });
        runner.with_column_validator(strict_column_validator);
        if task_rows != "0" {
            runner.add_label("divided");
        }
        for record in sqllogictest::parse_file(&path).unwrap() {
            failures.extend(runner.run(record).err().map(|error| error.display(false).to_string()));
        }
    }
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n"));
}

fn unfolded(engine: Engine) -> SessionBuilder {
    builder(engine).config("firesteel.optimizer.foldConstants", "false")
}

fn shuffled(engine: Engine) -> SessionBuilder {
    builder(engine)
        .config("spark.sql.autoBroadcastJoinThreshold", "-1")
        .config("spark.sql.shuffle.partitions", "5")
}

fn one_thread(engine: Engine) -> SessionBuilder {
    builder(engine).threads(1)
}

macro_rules! variants {
    ($($name:ident: $builder:ident, $storage:ident;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn interpreted() {
                run_files(&|| $builder(Engine::Interpreted), Storage::$storage);
            }

            #[test]
            fn jit() {
                run_files(&|| $builder(Engine::Jit), Storage::$storage);
            }
        }
    )*};
}

variants! {
    plain: builder, View;
    without_folding: unfolded, View;
    cached: builder, Cached;
    from_parquet: builder, Parquet;
    with_shuffled_joins: shuffled, View;
    cached_with_shuffled_joins: shuffled, Cached;
    on_one_thread: one_thread, View;
}

#[test]
fn with_little_memory() {
    run_files(&|| builder(Engine::Jit).memory_limit(12 << 20), Storage::View);
}

/// Every partition of a window goes to disk, and so does every group.
#[test]
fn with_windows_and_groups_on_disk() {
    // The other files have too many rows for so little memory, or sketches that depend on merging.
    let has_such_state = |path: &Path| {
        let windows = ["window/frames.slt", "window/functions.slt", "window/time_spans.slt"];
        let groups = ["aggregate/basics.slt", "aggregate/extremes.slt", "aggregate/keys.slt"];
        windows.iter().chain(&groups).any(|file| path.ends_with(file))
    };
    for engine in [Engine::Interpreted, Engine::Jit] {
        let spilling = || builder(engine).config("firesteel.faults.taskMemory", "100");
        run_chosen_files(&spilling, Storage::View, has_such_state);
    }
}

#[test]
fn auto() {
    run_files(&|| builder(Engine::Auto), Storage::Cached);
}

#[test]
fn on_a_cluster() {
    let divided = |builder: SessionBuilder| {
        builder.config("firesteel.faults.taskRows", "1").cluster(Machines::start(3, 1 << 30))
    };
    run_files(&|| divided(shuffled(Engine::Interpreted)), Storage::Parquet);
    run_files(&|| divided(builder(Engine::Auto)), Storage::Cached);
}
