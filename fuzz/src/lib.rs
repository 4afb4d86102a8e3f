//! Fuzzers for firesteel, which `docs/fuzzing.md` describes.

mod differential;
mod generate;
mod mutation;
mod outcome;
pub mod parquet_file;
mod parsers;
mod reference;
mod report;
mod route;
mod sessions;
mod shrink;
mod soak;
mod variant;
mod watchdog;

pub use differential::Differential;
pub use outcome::read_rows;
pub use parsers::Parsers;
pub use report::Report;
pub use soak::Soak;
pub use watchdog::trace_inputs;
