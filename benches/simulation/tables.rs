//! The tables of TPC-H, which can pretend to be larger than their files.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use firesteel::Session;
use firesteel_engine::catalog::UserFormat;
use firesteel_planner::Options;
use firesteel_runtime::cluster::simulation::scan_recipe;
use firesteel_types::{
    ColumnStatistics, Error, Field, Predicate, RemoteSplit, Result, ScanRequest, Settings, Split,
    Support, Table, TableSource, TableStatistics, Transaction, Value, WriteRequest,
};

const GROWING: [&str; 6] = ["customer", "lineitem", "orders", "part", "partsupp", "supplier"];
const FIXED: [&str; 2] = ["nation", "region"];

pub struct ScaledTables {
    tables: Vec<(&'static str, Arc<ScaledTable>)>,
    seem_large: Arc<AtomicBool>,
}

#[derive(Debug)]
struct ScaledTable {
    files: Arc<dyn TableSource>,
    growth: f64,
    large: TableStatistics,
    seems_large: Arc<AtomicBool>,
}

impl ScaledTables {
    pub fn open(folder: &Path, growth: f64) -> Result<Self> {
        let seem_large = Arc::<AtomicBool>::default();
        let open = |(name, growth): (&'static str, f64)| {
            let paths = [folder.join(format!("{name}.parquet")).display().to_string()];
            let files =
                firesteel_sources::open(Some("parquet"), &paths, &[], None, &Settings::default())?;
            let (large, seems_large) = (grown(&*files, growth), Arc::clone(&seem_large));
            Ok((name, Arc::new(ScaledTable { files, growth, large, seems_large })))
        };
        let all =
            GROWING.map(|name| (name, growth)).into_iter().chain(FIXED.map(|name| (name, 1.0)));
        Ok(Self { tables: all.map(open).collect::<Result<_>>()?, seem_large })
    }

    /// Large tables can be planned on and divided, but not read.
    pub fn seem_large(&self, large: bool) {
        self.seem_large.store(large, Relaxed);
    }

    pub fn register(&self, session: &Session) -> Result<()> {
        for (name, table) in &self.tables {
            let format = format!("scaled_{name}");
            session.of_engine().register_format(&format, Arc::new(OneTable(Arc::clone(table))));
            session.sql(&format!("CREATE TEMPORARY VIEW {name} USING {format}"))?;
        }
        Ok(())
    }
}

/// Keys have more values in a larger table, and so have columns whose values are mostly distinct.
fn grown(table: &dyn TableSource, growth: f64) -> TableStatistics {
    let (small, times) = (table.statistics(), |count: u64| (count as f64 * growth) as u64);
    let column = |(field, column): (&Field, &ColumnStatistics)| {
        let is_fixed = FIXED.iter().any(|name| field.name.contains(name));
        let is_key = field.name.ends_with("key") && !is_fixed;
        let grows = |distinct: u64| is_key || 2 * distinct > small.rows.unwrap_or(0);
        let max = match &column.max {
            Some(Value::Int(max)) if is_key => Some(Value::Int(times(*max as u64).into())),
            other => other.clone(),
        };
        let distinct = column.distinct.map(|it| if grows(it) { times(it) } else { it });
        ColumnStatistics { distinct, max, nulls: column.nulls.map(times), ..column.clone() }
    };
    let columns = table.fields().iter().zip(&small.columns).map(column).collect();
    TableStatistics { rows: small.rows.map(times), columns, ..small.clone() }
}

impl TableSource for ScaledTable {
    fn fields(&self) -> &[Field] {
        self.files.fields()
    }

    fn describe(&self) -> String {
        self.files.describe()
    }

    fn statistics(&self) -> &TableStatistics {
        if self.seems_large.load(Relaxed) { &self.large } else { self.files.statistics() }
    }

    fn supports(&self, predicate: &Predicate) -> Support {
        self.files.supports(predicate)
    }

    fn splits(&self, request: &ScanRequest) -> Result<Vec<Box<dyn Split>>> {
        self.files.splits(request)
    }

    fn remote_splits(&self, request: &ScanRequest, wanted: u64) -> Result<Vec<RemoteSplit>> {
        /// About those of a row group, which is not divided.
        const ROWS_OF_A_SPLIT: u64 = 100_000;
        let real = self.files.remote_splits(request, wanted)?;
        let first = real.first().filter(|_| self.seems_large.load(Relaxed));
        let Some(RemoteSplit::Anywhere { recipe, .. }) = first else { return Ok(real) };
        let rows = self.large.rows.unwrap_or(0);
        let count = wanted.min(rows / ROWS_OF_A_SPLIT).max(1);
        let recipe = scan_recipe(1.0 / count as f64, self.growth, recipe)?;
        Ok(vec![RemoteSplit::Anywhere { rows: rows / count, recipe }; count as usize])
    }
}

#[derive(Clone)]
struct OneTable(Arc<ScaledTable>);

impl UserFormat for OneTable {
    fn table(&self, _: &str, _: &[String], _: &Options, _: Option<&[Field]>) -> Arc<dyn Table> {
        Arc::new(self.clone())
    }
}

impl Table for OneTable {
    fn describe(&self) -> String {
        self.0.describe()
    }

    fn snapshot(&self, _: &Settings) -> Result<Arc<dyn TableSource>> {
        Ok(Arc::clone(&self.0) as _)
    }

    fn begin(&self, _: &WriteRequest) -> Result<Option<Box<dyn Transaction + '_>>> {
        Err(Error::not_implemented("Writing to a simulated table"))
    }
}
