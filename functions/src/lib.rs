//! Casts and SQL functions, each declared once.
//!
//! A declaration's bind step takes the arguments' types, constants and ranges and gives an
//! [`Overload`]: the types, the NULL rule and a [`Kernel`] that both back ends run.

mod aggregate;
pub mod cast;
pub mod coercion;
pub mod compare;
mod decimal;
mod declare;
mod emit;
mod kernel;
mod loops;
mod registry;
mod term;

pub use aggregate::{Accumulator, AggregateOverload, AggregateState, Aggregator};
pub use bumpalo::Bump;
pub use declare::{Argument, Definition, Environment, EvalMode, Function, Request};
pub use emit::{Emit, FloatOp, IntOp, Reg, RegType};
pub use kernel::{Kernel, Nulls, Overload};
pub use registry::{all_functions, find_function};
pub use term::Term;
