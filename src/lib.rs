//! A JIT-compiling query engine for Spark SQL.
//!
//! A [`Session`] holds tables, settings and worker threads. [`Session::sql`] gives a lazy
//! [`DataFrame`], and [`Session::prepare`] a [`PreparedQuery`] that is planned and compiled once.
//! Results are Arrow batches.
//!
//! ```
//! use firesteel::Session;
//! use firesteel::arrow_array::{cast::AsArray, types::Int64Type};
//!
//! let session = Session::new()?;
//! let batches = session.sql("SELECT sum(id) FROM range(101) WHERE id % 2 = 0")?.collect()?;
//! assert_eq!(batches[0].column(0).as_primitive::<Int64Type>().value(0), 2550);
//! # Ok::<(), firesteel::Error>(())
//! ```

#![warn(missing_docs)]

mod async_stream;
mod catalog;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod cluster;
mod column;
mod commands;
mod dataframe;
mod dataset;
mod explain;
mod field_names;
pub mod functions;
mod literal;
mod machine;
mod parameters;
mod planning;
mod prepared;
pub mod rdd;
mod reader;
mod recursion;
mod session;
mod shape;
mod show;
pub mod source;
mod stats;
mod stream;
mod text;
pub mod udf;
mod warning;
mod writer;

pub use firesteel_types::{Engine, Error, Position, Result};
pub use {arrow_array, arrow_schema};

pub use async_stream::AsyncBatchStream;
pub use column::{Column, IntoColumn, IntoColumns, Window, WindowSpec};
pub use dataframe::{DataFrame, GroupedData, NaFunctions};
pub use dataset::Dataset;
pub use explain::ExplainMode;
pub use literal::Literal;
pub use parameters::Parameters;
pub use prepared::PreparedQuery;
pub use reader::{DataFrameReader, IntoPaths, JsonInput};
pub use session::{Session, SessionBuilder};
pub use stats::QueryStats;
pub use stream::{BatchStream, CancelHandle};
pub use warning::Warning;
pub use writer::{DataFrameWriter, SaveMode};
