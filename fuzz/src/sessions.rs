//! One generated database, loaded in each way that a variant asks for.

use std::collections::HashMap;

use firesteel::arrow_array::RecordBatch;
use firesteel::{Parameters, QueryStats, Result, Session};
use tempfile::TempDir;

use crate::generate::Database;
use crate::outcome::{Outcome, read_rows};
use crate::route::Route;
use crate::variant::{BackEnd, Storage, Variant};
use crate::{parquet_file, watchdog};

pub struct Sessions<'a> {
    database: &'a Database,
    opened: HashMap<Storage, Session>,
    folder: TempDir,
}

impl<'a> Sessions<'a> {
    pub fn new(database: &'a Database) -> Self {
        Self { database, opened: HashMap::new(), folder: TempDir::new().unwrap() }
    }

    pub fn session(&mut self, storage: Storage) -> Session {
        if !self.opened.contains_key(&storage) {
            self.opened.insert(storage, self.open(storage).expect("generated tables load"));
        }
        self.opened[&storage].clone()
    }

    fn open(&self, storage: Storage) -> Result<Session> {
        let builder = Session::builder().threads(2).memory_limit(2 << 30);
        let session = builder.warehouse(self.folder.path().join("warehouse")).build()?;
        self.database.settings().iter().try_for_each(|(key, value)| session.set(key, value))?;
        session.set("firesteel.query.timeLimit", watchdog::QUERY_TIME_LIMIT)?;
        for table in &self.database.tables {
            let (name, frame) = (&table.name, session.sql(&table.query())?);
            let batches: Vec<_> = frame.collect()?.iter().flat_map(pieces).collect();
            if let Storage::Arrow | Storage::Cached = storage {
                session.register_batches(name, frame.schema(), &batches)?;
                if storage == Storage::Cached {
                    session.sql(&format!("CACHE TABLE {name}"))?;
                }
                continue;
            }
            let mut file = parquet_file::encode(frame.schema(), &batches, self.database.seed);
            if storage == Storage::ParquetWithWrongStatistics {
                file = parquet_file::with_wrong_statistics(file);
            }
            let path = self.folder.path().join(format!("{name}-{storage:?}.parquet"));
            std::fs::write(&path, file).unwrap();
            session.register_path(name, path.to_str().unwrap())?;
        }
        Ok(session)
    }

    pub fn run(&mut self, sql: &str, variant: Variant) -> (Outcome, Option<QueryStats>) {
        let _watch = watchdog::watch(format!("seed {}, {variant}: {sql}", self.database.seed));
        let (session, sql) = (self.session(variant.storage), variant.text_of(sql));
        for (key, value) in variant.settings(self.database.is_large()) {
            session.set(key, value).unwrap();
        }
        let run = || {
            let mut statements = variant.route.statements(&sql);
            let last = statements.pop().expect("a route has a statement");
            statements.iter().try_for_each(|statement| session.sql(statement).map(drop))?;
            let frame = session.sql(&last)?;
            let is_query = !matches!(variant.route, Route::ExecuteImmediate | Route::Script);
            let (rows, stats) = read_rows(match variant.back_end {
                BackEnd::Prepared if is_query => {
                    session.prepare(&last)?.stream(&Parameters::new())?
                }
                _ => frame.stream()?,
            })?;
            let types = frame.dtypes().into_iter().map(|(_, name)| name).collect();
            Ok((Outcome::Rows { types, rows }, Some(stats)))
        };
        run().unwrap_or_else(|error| (Outcome::of_error(&error), None))
    }
}

/// Several batches, so that several tasks can read them.
fn pieces(batch: &RecordBatch) -> Vec<RecordBatch> {
    let bounds = [0, batch.num_rows() / 8, batch.num_rows() / 3, batch.num_rows()];
    bounds.windows(2).map(|bounds| batch.slice(bounds[0], bounds[1] - bounds[0])).collect()
}
