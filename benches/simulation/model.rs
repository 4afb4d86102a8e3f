//! What the tasks of a query would take on some machines. All times are seconds.
//!
//! Stages run one after another. Data is even, no machine is slow or short of memory, the switch is
//! never the limit, and storage is as fast as the measuring machine's page cache.

use std::collections::BTreeMap;
use std::fmt;

use firesteel_runtime::cluster::simulation::{Load, Traffic};
use itertools::Itertools;

/// Ray's `max_direct_call_object_size`.
const LARGEST_DIRECT_ANSWER: f64 = 100.0 * 1024.0;

#[derive(Clone, Copy, clap::Args)]
pub struct Machine {
    /// Of each node; each is as fast as one of this machine
    #[arg(long, default_value_t = 16)]
    pub threads: usize,
    /// How many threads share one core, as when several nodes run on one machine
    #[arg(long, default_value_t = 1.0)]
    pub crowding: f64,
    /// The memory limit of each node, in GiB
    #[arg(long, default_value_t = 100.0)]
    pub memory: f64,
    /// Of each node's network, in each direction
    #[arg(long, default_value_t = 10_000.0)]
    pub megabits: f64,
    /// What a task costs the driver's process, which hands out one at a time; cluster.py measures this
    /// and the next three
    #[arg(long, default_value_t = 0.7)]
    pub task_ms: f64,
    /// What a call between workers costs each of its ends; a process makes one at a time
    #[arg(long, default_value_t = 0.23)]
    pub call_ms: f64,
    /// What Ray's own processes add for an answer that passes through their object stores
    #[arg(long, default_value_t = 6.0)]
    pub object_ms: f64,
    /// What Ray spends on a byte that it carries, at both ends together
    #[arg(long, default_value_t = 1.5)]
    pub byte_ns: f64,
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, memory, megabits, task_ms, call_ms, object_ms, byte_ns, .. } = self;
        write!(
            f,
            "{threads} threads, {memory} GiB, {megabits} Mbit/s, {task_ms} ms a task, {call_ms} ms a call, \
             {object_ms} ms an object and {byte_ns} ns a byte"
        )
    }
}

/// A time, by what it is spent on.
#[derive(Clone, Copy, Default)]
pub struct Estimate {
    pub stages: usize,
    pub tasks: usize,
    /// Waiting for the driver and its calls.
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

    pub fn sum<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        parts.into_iter().for_each(|part| sum.add(part));
        sum
    }

    fn add(&mut self, other: &Self) {
        self.stages += other.stages;
        self.tasks += other.tasks;
        self.driver += other.driver;
        self.calls += other.calls;
        self.network += other.network;
        self.cpu += other.cpu;
    }
}

impl Machine {
    /// By stage. The driver has spent `driver_seconds` on each task, without the call.
    pub fn estimates(
        &self,
        loads: &[Load],
        workers: usize,
        driver_seconds: f64,
    ) -> BTreeMap<usize, Estimate> {
        let stages = loads.iter().into_group_map_by(|load| load.stage).into_iter();
        let of_a_task = driver_seconds + self.task_ms / 1e3;
        stages
            .map(|(stage, loads)| (stage, self.slowest_worker(&loads, workers, of_a_task)))
            .collect()
    }

    /// The driver hands out one task at a time, each to the worker that is free first.
    fn slowest_worker(&self, loads: &[&Load], workers: usize, driver_seconds: f64) -> Estimate {
        let used = workers.min(loads.len());
        let mut opening = self.time(loads[0].broadcasts, used, 1);
        opening.cpu += loads[0].compile_seconds * self.crowding;
        let (mut busy, mut driver_is_free) = (vec![Estimate::default(); used], 0.0_f64);
        let by_total = |a: &Estimate, b: &Estimate| a.total().total_cmp(&b.total());
        for load in loads {
            let Some(free) = busy.iter_mut().min_by(|a, b| by_total(a, b)) else { break };
            let is_first = free.total() == 0.0;
            driver_is_free = driver_is_free.max(free.total()) + driver_seconds;
            free.driver += driver_is_free - free.total();
            if is_first {
                free.add(&opening);
            }
            free.add(&self.time(load.share, used, load.waves));
        }
        let slowest = busy.into_iter().max_by(by_total).unwrap_or_default();
        Estimate { stages: 1, tasks: loads.len(), ..slowest }
    }

    /// Of a process that needs no cluster, and so makes no calls.
    pub fn seconds_alone(&self, loads: &[Load]) -> f64 {
        let shares: f64 = loads.iter().map(|load| load.share.cpu_seconds).sum();
        let firsts = loads.iter().unique_by(|load| load.stage);
        let tables: f64 = firsts.map(|load| load.broadcasts.cpu_seconds).sum();
        (shares + tables) / self.threads as f64
    }

    /// Of one of so many `readers`. Only the first of its `waves` is fetched while nothing is computed.
    fn time(&self, traffic: Traffic, readers: usize, waves: u64) -> Estimate {
        let Traffic { cpu_seconds, bytes, requests, holders } = traffic;
        // Where few workers hold what many read, the holders are the limit.
        let served = readers as f64 / holders.max(1) as f64;
        let network = bytes * served.max(1.0) * 8.0 / (self.megabits * 1e6);
        let calls = requests * (1.0 + served) * self.call_ms / 1e3;
        let objects = if bytes > requests * LARGEST_DIRECT_ANSWER { requests } else { 0.0 };
        let carrying = objects * self.object_ms / 1e3 + bytes * self.byte_ns / 1e9;
        let cpu = (cpu_seconds + carrying) * self.crowding / self.threads as f64;
        let fetching = network.max(calls);
        let (fetching, cpu) = match fetching > cpu {
            true => (fetching, cpu / waves as f64),
            false => (fetching / waves as f64, cpu),
        };
        let (network, calls) = if network > calls { (fetching, 0.0) } else { (0.0, fetching) };
        // Nothing overlaps the wait for the first answer.
        let latency = if objects > 0.0 { self.object_ms / 1e3 } else { 0.0 };
        Estimate { network, calls: calls + latency, cpu, ..Estimate::default() }
    }
}
