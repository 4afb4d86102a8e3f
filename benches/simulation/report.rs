//! Prints the estimates.

use std::collections::BTreeMap;

use itertools::izip;
use serde_json::json;

use crate::model::{Estimate, Machine};
use crate::{Options, Query, Simulated};

/// By query, and then by stage.
fn estimates(simulated: &Simulated, machine: &Machine) -> Vec<BTreeMap<usize, Estimate>> {
    let tasks: usize = simulated.loads.iter().map(Vec::len).sum();
    let of_a_task = simulated.driver_seconds / tasks as f64;
    simulated.loads.iter().map(|it| machine.estimates(it, simulated.workers, of_a_task)).collect()
}

pub fn print_json(options: &Options, queries: &[Query], simulated: &Simulated) {
    let total = |stages: &BTreeMap<_, _>| json!(Estimate::sum(stages.values()).total());
    let all = queries.iter().zip(estimates(simulated, &options.machine));
    let seconds = all.map(|(query, stages)| (query.name.clone(), total(&stages)));
    println!("{}", json!(serde_json::Map::from_iter(seconds)));
}

fn print_row(name: &str, one_node: Option<f64>, estimate: &Estimate) {
    let Estimate { stages, tasks, driver, calls, network, cpu } = estimate;
    let one_node = one_node.map_or(String::new(), |seconds| format!("{seconds:.1}"));
    let times = [estimate.total(), *driver, *calls, *network, *cpu].map(|it| format!("{it:>9.2}"));
    println!("{name:<8}{stages:>6}{tasks:>7}{one_node:>10}{}", times.concat());
}

pub fn print(options: &Options, queries: &[Query], one_node: &Simulated, simulated: &Simulated) {
    let (Options { growth, machine, .. }, workers) = (options, simulated.workers);
    println!(
        "SIMULATION of {workers} workers on tables {growth} times as large; each has {machine}."
    );
    println!("query   stages  tasks  one node  cluster   driver    calls  network      CPU");
    let estimates = estimates(simulated, machine);
    let alone = Vec::from_iter(one_node.loads.iter().map(|loads| machine.seconds_alone(loads)));
    for (query, alone, stages, plan) in izip!(queries, &alone, &estimates, &simulated.explanations)
    {
        print_row(&query.name, Some(*alone), &Estimate::sum(stages.values()));
        if options.stages {
            stages.iter().for_each(|(stage, it)| print_row(&format!("  {stage}"), None, it));
            println!("{plan}");
        }
    }
    let (all, alone) =
        (Estimate::sum(estimates.iter().flat_map(BTreeMap::values)), alone.iter().sum());
    print_row("all", Some(alone), &all);
    println!(
        "The times are seconds. Where work overlaps, it counts for the part that takes longest."
    );
    println!(
        "The cluster is estimated to be {:.1} times as fast as one node.",
        alone / all.total()
    );
    let small: f64 = queries.iter().map(|query| query.small_seconds).sum();
    let with_small_plans = small * growth / machine.threads as f64;
    println!(
        "With the memory for the small tables' plans, one node would take {with_small_plans:.0} s, or {:.1} times as long.",
        with_small_plans / all.total()
    );
    print_driver(simulated, machine, &all);
}

fn print_driver(simulated: &Simulated, machine: &Machine, all: &Estimate) {
    let milliseconds = |seconds: f64, count: usize| 1e3 * seconds / count as f64;
    let of_a_task = milliseconds(simulated.driver_seconds, all.tasks);
    println!(
        "The real driver's CPU time: {:.2} ms a stage on average, and {of_a_task:.3} ms a task, which is \
         {:.1} ms for a stage with a task on each worker.",
        milliseconds(simulated.driver_seconds, all.stages),
        of_a_task * simulated.workers as f64,
    );
    println!(
        "Ray's calls are modelled, and add {:.1} ms a stage on average to that.\n",
        milliseconds(machine.task_ms / 1e3 * all.tasks as f64, all.stages)
    );
}
