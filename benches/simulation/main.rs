//! A SIMULATION of TPC-H on a cluster that is larger than any that firesteel has run on.
//!
//! The planner, the driver and the scheduler are real, and see tables of the simulated scale. The
//! workers are not. Each query first runs on one real worker with the small tables, which gives the
//! costs of its stages. Stand-ins then answer the driver, and `model` adds up what their tasks would take.

mod model;
mod network;
mod report;
mod tables;

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Parser;
use firesteel::{ExplainMode, Parameters, PreparedQuery, Session};
use firesteel_runtime::cluster::simulation::Load;

use self::model::Machine;
use self::network::SimulatedCluster;
use self::tables::ScaledTables;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The first run of a query compiles it and reads footers. Of the later ones, the last counts.
const MEASURED_RUNS: usize = 2;

#[derive(Parser)]
struct Options {
    /// A folder with one query in each .sql file
    queries: Option<PathBuf>,
    /// A folder with a .parquet file for each table of TPC-H
    tables: Option<PathBuf>,
    /// How many times as large the simulated tables are
    #[arg(long, default_value_t = 10_000.0)]
    growth: f64,
    #[arg(long, value_delimiter = ',', default_value = "100,1000")]
    workers: Vec<usize>,
    #[command(flatten)]
    machine: Machine,
    /// A setting, as KEY=VALUE
    #[arg(long)]
    conf: Vec<String>,
    /// Print each query's estimate as JSON, in place of the report
    #[arg(long)]
    json: bool,
    /// Also print each query's plan, and a line for each stage
    #[arg(long)]
    stages: bool,
    /// Cargo gives this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

struct Query {
    name: String,
    sql: String,
    /// On the small tables, with one thread and their own plan.
    small_seconds: f64,
}

fn main() -> Outcome {
    let options = Options::parse();
    let (Some(queries), Some(tables)) = (&options.queries, &options.tables) else {
        eprintln!(
            "The simulation needs a folder of queries and one of tables; see docs/cluster.md."
        );
        return Ok(());
    };
    let tables = ScaledTables::open(tables, options.growth)?;
    let queries = time_on_small_tables(queries, &tables)?;
    let one_node = (!options.json).then(|| simulate(&options, 1, &queries, &tables)).transpose()?;
    for workers in &options.workers {
        let simulated = simulate(&options, *workers, &queries, &tables)?;
        match &one_node {
            Some(one_node) => report::print(&options, &queries, one_node, &simulated),
            None => report::print_json(&options, &queries, &simulated),
        }
    }
    Ok(())
}

fn time_on_small_tables(folder: &PathBuf, tables: &ScaledTables) -> Outcome<Vec<Query>> {
    let session = Session::builder().threads(1).build()?;
    tables.register(&session)?;
    let mut paths = fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    paths.sort();
    let time = |path: &PathBuf| {
        let (sql, mut small_seconds) = (fs::read_to_string(path)?, 0.0);
        let query = session.prepare(&sql)?;
        for _ in 0..MEASURED_RUNS {
            let started = Instant::now();
            query.collect(&Parameters::new())?;
            small_seconds = started.elapsed().as_secs_f64();
        }
        let name = path.file_stem().unwrap_or_default().display().to_string();
        Ok(Query { name, sql, small_seconds })
    };
    paths.iter().map(time).collect()
}

struct Simulated {
    workers: usize,
    /// By query.
    loads: Vec<Vec<Load>>,
    explanations: Vec<String>,
    /// What this process has spent on all queries: the driver, and the stand-ins' answers.
    driver_seconds: f64,
}

fn simulate(
    options: &Options,
    workers: usize,
    queries: &[Query],
    tables: &ScaledTables,
) -> Outcome<Simulated> {
    let cluster = Arc::new(SimulatedCluster::new(workers, options.machine, options.growth)?);
    let session = Session::builder().threads(1).cluster(Arc::clone(&cluster) as _).build()?;
    session.set("spark.speculation", "false")?;
    for setting in &options.conf {
        let (key, value) = setting.split_once('=').ok_or("--conf takes KEY=VALUE")?;
        session.set(key, value)?;
    }
    tables.register(&session)?;
    tables.seem_large(true);
    let plans = queries.iter().map(|query| session.prepare(&query.sql));
    let plans = plans.collect::<Result<Vec<PreparedQuery>, _>>()?;
    let explain = |query: &Query| session.sql(&query.sql)?.explain(ExplainMode::Formatted);
    let explanations = queries.iter().map(explain).collect::<Result<_, _>>()?;

    tables.seem_large(false);
    cluster.begin_measuring();
    let mut costs = Vec::new();
    for plan in &plans {
        for _ in 0..MEASURED_RUNS {
            cluster.take_costs();
            plan.collect(&Parameters::new())?;
        }
        costs.push(Arc::new(cluster.take_costs()));
    }

    tables.seem_large(true);
    cluster.end_measuring();
    let (mut loads, cpu_before) = (Vec::new(), cpu_time()?);
    for (plan, costs) in plans.iter().zip(costs) {
        cluster.stand_in_with(costs);
        plan.collect(&Parameters::new())?;
        loads.push(cluster.take_loads());
    }
    let driver_seconds = (cpu_time()? - cpu_before).as_secs_f64();
    tables.seem_large(false);
    Ok(Simulated { workers, loads, explanations, driver_seconds })
}

/// Of all threads of this process, on Linux.
fn cpu_time() -> Outcome<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let status = fs::read_to_string("/proc/self/stat")?;
    let after_name = status.rsplit_once(") ").ok_or("/proc/self/stat has no name")?.1;
    let user_and_system = after_name.split(' ').skip(11).take(2).map(str::parse::<u32>);
    Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
}
