//! What the tasks of a query would take on some machines. All times are seconds.
//!
//! Stages run one after another. Data is even, no machine is slow or short of memory, the switch is
//! never the limit, and storage is as fast as the measuring machine's page cache.

use std::collections::BTreeMap;
use std::fmt;

use firesteel_runtime::cluster::simulation::{Load, Traffic};

#[derive(Clone, Copy, clap::Args)]
pub struct Machine {
    /// Of each node; each is as fast as one of this machine
    #[arg(long, default_value_t = 16)]
    pub threads: usize,
    /// The memory limit of each node, in GiB
    #[arg(long, default_value_t = 100.0)]
    pub memory: f64,
    /// Of each node's network, in each direction
    #[arg(long, default_value_t = 10_000.0)]
    pub megabits: f64,
    /// What one call costs each of its ends, as cluster.py measures it; a process makes one at a time
    #[arg(long, default_value_t = 0.7)]
    pub call_ms: f64,
    /// What Ray spends on a byte that it carries, at both ends together, as cluster.py measures it
    #[arg(long, default_value_t = 5.0)]
    pub byte_ns: f64,
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, memory, megabits, call_ms, byte_ns } = self;
        write!(
            f,
            "{threads} threads, {memory} GiB, {megabits} Mbit/s, {call_ms} ms a call and {byte_ns} ns a byte"
        )
    }
}

/// A time, by what it is spent on.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub stages: usize,
    pub tasks: usize,
    /// With its calls.
    pub driver: f64,
    /// Between workers.
    pub calls: f64,
    pub network: f64,
    pub cpu: f64,
}

impl Estimate {
    pub fn total(&self) -> f64 {
        self.driver + self.calls + self.network + self.cpu
    }

    pub fn add(&mut self, other: &Self) {
        self.stages += other.stages;
        self.tasks += other.tasks;
        self.driver += other.driver;
        self.calls += other.calls;
        self.network += other.network;
        self.cpu += other.cpu;
    }
}

impl Machine {
    pub fn call_seconds(&self) -> f64 {
        self.call_ms / 1e3
    }

    /// The driver has spent `driver_seconds` on each task, without the call.
    pub fn estimate(&self, loads: &[Load], workers: usize, driver_seconds: f64) -> Estimate {
        let mut stages = BTreeMap::<usize, Vec<&Load>>::new();
        loads.iter().for_each(|load| stages.entry(load.stage).or_default().push(load));
        let driver = loads.len() as f64 * (driver_seconds + self.call_seconds());
        let mut all =
            Estimate { stages: stages.len(), tasks: loads.len(), driver, ..Estimate::default() };
        stages.values().for_each(|loads| all.add(&self.slowest_worker(loads, workers)));
        all
    }

    /// Each task goes to the worker that is free first.
    fn slowest_worker(&self, loads: &[&Load], workers: usize) -> Estimate {
        let used = workers.min(loads.len());
        let mut start = self.time(loads[0].broadcasts, used, 1);
        start.cpu += loads[0].compile_seconds;
        let (mut busy, by_total) = (vec![start; used], |a: &f64, b: &f64| a.total_cmp(b));
        for load in loads {
            let free = busy.iter_mut().min_by(|a, b| by_total(&a.total(), &b.total()));
            free.into_iter().for_each(|free| free.add(&self.time(load.share, used, load.waves)));
        }
        busy.into_iter().max_by(|a, b| by_total(&a.total(), &b.total())).unwrap_or_default()
    }

    /// Of one of so many `readers`. Only the first of its `waves` is fetched while nothing is computed.
    fn time(&self, traffic: Traffic, readers: usize, waves: u64) -> Estimate {
        let Traffic { cpu_seconds, bytes, requests, holders } = traffic;
        // Where few workers hold what many read, the holders are the limit.
        let served = readers as f64 / holders.max(1) as f64;
        let network = bytes * served.max(1.0) * 8.0 / (self.megabits * 1e6);
        let calls = requests * (1.0 + served) * self.call_seconds();
        let cpu = (cpu_seconds + bytes * self.byte_ns / 1e9) / self.threads as f64;
        let fetching = network.max(calls);
        let (fetching, cpu) = match fetching > cpu {
            true => (fetching, cpu / waves as f64),
            false => (fetching / waves as f64, cpu),
        };
        let (network, calls) = if network > calls { (fetching, 0.0) } else { (0.0, fetching) };
        Estimate { network, calls, cpu, ..Estimate::default() }
    }
}
