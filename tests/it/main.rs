//! End-to-end tests, in one binary because each one takes long to link.

mod analyze;
mod bad_input;
#[cfg(feature = "cli")]
mod bench;
mod catalogs;
#[cfg(feature = "cli")]
mod check;
mod classes_of_errors;
#[cfg(all(feature = "cli", unix))]
mod cli;
mod cluster;
mod collations;
#[cfg(feature = "sqlite")]
mod databases;
mod delta;
mod differential;
#[cfg(all(feature = "cli", target_os = "linux"))]
mod executable_memory;
mod extensions;
mod files;
mod frames;
mod functions;
mod iceberg;
#[cfg(unix)]
mod lakehouse;
mod leaks;
mod library;
mod long_queries;
mod manual;
mod memory;
mod prepared;
#[cfg(feature = "cli")]
mod profile;
mod rdd;
mod recovery;
mod scripts;
mod seeds;
mod server;
#[cfg(feature = "server-tests")]
mod servers;
mod sessions;
mod settings;
#[cfg(all(feature = "cli", unix))]
mod shell;
mod sql_files;
mod support;
#[cfg(unix)]
mod transform;
mod udf;
mod warehouse;
