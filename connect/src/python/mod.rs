//! Python functions and data sources, which run in pooled processes.
//!
//! The package in `worker/` is what those processes run. It takes Arrow batches and gives Arrow
//! batches, and of PySpark it uses only the classes that the functions themselves see.

mod data_source;
mod function;
mod operator;
mod process;
mod remote;
mod table_function;
mod task;

pub(crate) use self::data_source::PythonFormat;
pub use self::function::Code;
pub(crate) use self::function::{map_batches, map_groups};
pub use self::process::{Interpreter, Workers};
pub use self::remote::NodePython;
pub(crate) use self::table_function::PythonTableFunction;
