//! How the time and the memory of planning grow with the steps of a query.
//!
//! `cargo bench --bench planning -- [PART OF A NAME] [STEPS]` takes each shape with a quarter, a half
//! and all of the steps, which are 2,000 unless given.

mod shapes;

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use firesteel::{ExplainMode, Result, Session};

use self::shapes::{Shape, check_answer, create_tables, shapes};

/// As the command has it.
#[cfg(feature = "cli")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Has the benchmark measure one shape with one number of steps.
const ONE: &str = "--one";

fn main() -> Result<()> {
    let args = Vec::from_iter(env::args().skip(1).filter(|arg| !arg.starts_with("--")));
    let name = args.first().map_or("", String::as_str);
    let steps = args.get(1).map_or(2000, |steps| steps.parse().expect("a number of steps"));
    if env::args().any(|arg| arg == ONE) {
        return measure(shapes().iter().find(|it| it.name == name).expect("a shape"), steps);
    }
    println!("make: parsing or building the query, and checking it; plan: all of EXPLAIN;");
    println!("MiB: the peak so far; run: planning again, binding and running.\n");
    println!("{:42}{:>6}{:>9}{:>9}{:>6}{:>9}", "", "steps", "make ms", "plan ms", "MiB", "run ms");
    let mut failed = Vec::new();
    for shape in shapes().iter().filter(|shape| shape.name.contains(name)) {
        for steps in [steps / 4, steps / 2, steps] {
            // A process of its own has a peak of its own.
            let mut process = Command::new(env::current_exe().expect("the benchmark's path"));
            let status = process.args([ONE, &shape.name, &steps.to_string()]).status();
            if !status.is_ok_and(|status| status.success()) {
                failed.push(format!("{} with {steps} steps", shape.name));
            }
        }
    }
    assert!(failed.is_empty(), "These have failed: {}.", failed.join(", "));
    Ok(())
}

fn measure(shape: &Shape, steps: usize) -> Result<()> {
    let warehouse = tempfile::tempdir().expect("a folder");
    let session = Session::builder().warehouse(warehouse.path()).build()?;
    create_tables(&session)?;
    let (query, making) = timed(|| (shape.make)(&session, steps))?;
    let (_, planning) = timed(|| query.explain(ExplainMode::Simple))?;
    let peak = peak_mebibytes().map_or_else(|| "?".to_owned(), |peak| peak.to_string());
    let ((), running) = timed(|| check_answer(shape, &query, steps))?;
    println!("{:42}{steps:>6}{making:>9}{planning:>9}{peak:>6}{running:>9}", shape.name);
    Ok(())
}

/// With its milliseconds.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, u128)> {
    let started = Instant::now();
    Ok((work()?, started.elapsed().as_millis()))
}

/// Only Linux tells.
fn peak_mebibytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
    Some(words.nth(1)?.parse::<u64>().ok()? / 1024)
}
