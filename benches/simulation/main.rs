//! A SIMULATION of TPC-H on a cluster that is larger than any that firesteel has run on.
//!
//! The planner, the driver and the scheduler are real, and see tables of the simulated scale. The
//! workers are not. Each query first runs on one real worker with the small tables, which gives the
//! costs of its stages. Stand-ins then answer the driver, and `model` adds up what their tasks would take.

mod model;
mod network;
mod tables;

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Parser;
use firesteel::{Parameters, PreparedQuery, Session};
use firesteel_runtime::cluster::simulation::Load;
use serde_json::json;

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
    /// Cargo gives this to every benchmark
    #[arg(long, hide = true)]
    bench: bool,
}

struct Query {
    name: String,
    sql: String,
    /// On the small tables, with one thread and a plan for one machine.
    seconds_alone: f64,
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
    let queries = time_alone(queries, &tables)?;
    for workers in &options.workers {
        let simulated = simulate(&options, *workers, &queries, &tables)?;
        if options.json {
            print_json(&options, &queries, &simulated);
        } else {
            print_report(&options, &queries, &simulated);
        }
    }
    Ok(())
}

fn time_alone(folder: &PathBuf, tables: &ScaledTables) -> Outcome<Vec<Query>> {
    let session = Session::builder().threads(1).build()?;
    tables.register(&session)?;
    let mut paths = fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Outcome<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "sql"));
    paths.sort();
    let time = |path: &PathBuf| {
        let (sql, mut seconds_alone) = (fs::read_to_string(path)?, 0.0);
        let query = session.prepare(&sql)?;
        for _ in 0..MEASURED_RUNS {
            let started = Instant::now();
            query.collect(&Parameters::new())?;
            seconds_alone = started.elapsed().as_secs_f64();
        }
        let name = path.file_stem().unwrap_or_default().display().to_string();
        Ok(Query { name, sql, seconds_alone })
    };
    paths.iter().map(time).collect()
}

struct Simulated {
    workers: usize,
    /// By query.
    loads: Vec<Vec<Load>>,
    /// What this process has spent on all queries: the driver, and the stand-ins' answers.
    driver_seconds: f64,
}

fn simulate(
    options: &Options,
    workers: usize,
    queries: &[Query],
    tables: &ScaledTables,
) -> Outcome<Simulated> {
    let cluster = Arc::new(SimulatedCluster::new(workers, options.machine)?);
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
    Ok(Simulated { workers, loads, driver_seconds })
}

/// Of all threads of this process, on Linux.
fn cpu_time() -> Outcome<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let status = fs::read_to_string("/proc/self/stat")?;
    let after_name = status.rsplit_once(") ").ok_or("/proc/self/stat has no name")?.1;
    let user_and_system = after_name.split(' ').skip(11).take(2).map(str::parse::<u32>);
    Ok(TICK * user_and_system.sum::<Result<u32, _>>()?)
}

impl Simulated {
    fn tasks(&self) -> usize {
        self.loads.iter().map(Vec::len).sum()
    }

    fn estimates(&self, machine: &Machine) -> Vec<model::Estimate> {
        let of_a_task = self.driver_seconds / self.tasks() as f64;
        self.loads.iter().map(|loads| machine.estimate(loads, self.workers, of_a_task)).collect()
    }
}

fn print_json(options: &Options, queries: &[Query], simulated: &Simulated) {
    let estimates = queries.iter().zip(simulated.estimates(&options.machine));
    let seconds = estimates.map(|(query, estimate)| (query.name.clone(), json!(estimate.total())));
    println!("{}", json!(serde_json::Map::from_iter(seconds)));
}

fn print_report(options: &Options, queries: &[Query], simulated: &Simulated) {
    let (Options { growth, machine, .. }, workers) = (options, simulated.workers);
    println!(
        "SIMULATION of {workers} workers on tables {growth} times as large; each has {machine}."
    );
    println!("query   stages  tasks  one node  cluster   driver    calls  network      CPU");
    let (mut all, mut all_alone) = (model::Estimate::default(), 0.0);
    let row = |name: &str, alone: f64, it: &model::Estimate| {
        let model::Estimate { stages, tasks, driver, calls, network, cpu } = it;
        let total = it.total();
        println!(
            "{name:<7} {stages:>6} {tasks:>6} {alone:>9.1} {total:>8.1} {driver:>8.1} {calls:>8.1} {network:>8.1} {cpu:>8.1}"
        );
    };
    for (query, estimate) in queries.iter().zip(simulated.estimates(machine)) {
        let alone = query.seconds_alone * growth / machine.threads as f64;
        row(&query.name, alone, &estimate);
        all.add(&estimate);
        all_alone += alone;
    }
    row("all", all_alone, &all);
    println!(
        "The times are seconds. Where work overlaps, it counts for the part that takes longest."
    );
    println!(
        "The cluster is estimated to be {:.1} times as fast as one node.",
        all_alone / all.total()
    );
    let milliseconds = |seconds: f64, count: usize| 1e3 * seconds / count as f64;
    let of_a_task = milliseconds(simulated.driver_seconds, all.tasks);
    println!(
        "The real driver's CPU time: {:.2} ms a stage on average, and {of_a_task:.3} ms a task, which is \
         {:.1} ms for a stage with a task on each worker.",
        milliseconds(simulated.driver_seconds, all.stages),
        of_a_task * workers as f64,
    );
    println!(
        "Ray's calls are modelled, and add {:.1} ms a stage on average to that.\n",
        milliseconds(machine.call_seconds() * all.tasks as f64, all.stages)
    );
}
