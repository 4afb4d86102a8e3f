//! The long runs. This program keeps the system's allocator, which valgrind can watch.

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use firesteel_fuzz::{Differential, Parsers, Soak, trace_inputs};

#[derive(Parser)]
#[command(args_override_self = true)]
struct Arguments {
    #[command(subcommand)]
    fuzzer: Fuzzer,
    /// Prints each input before it runs, to find the one that raises a signal.
    #[arg(long, global = true)]
    trace: bool,
}

#[derive(Subcommand)]
enum Fuzzer {
    /// Compares the answers to generated queries.
    Queries(Differential),
    /// Feeds damaged text and files to everything that parses them.
    Parsers(Parsers),
    /// Checks that a session's memory does not grow.
    Soak(Soak),
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if arguments.trace {
        trace_inputs();
    }
    let report = match arguments.fuzzer {
        Fuzzer::Queries(fuzzer) => fuzzer.run(),
        Fuzzer::Parsers(fuzzer) => fuzzer.run(),
        Fuzzer::Soak(fuzzer) => fuzzer.run(),
    };
    println!("{report}");
    if report.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
