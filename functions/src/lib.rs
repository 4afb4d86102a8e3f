//! Casts and SQL functions, each declared once.
//!
//! A declaration's bind step takes the arguments' types, constants and ranges and gives an
//! [`Overload`]: the types, the NULL rule and a [`Kernel`] that both back ends run.

mod access;
mod aggregate;
mod builder;
pub mod cast;
pub mod coercion;
pub mod collation;
pub mod compare;
mod declare;
mod emit;
mod evaluation;
mod exact;
mod kernel;
mod lambda;
mod library;
mod loops;
mod partition_value;
pub mod place;
mod registry;
mod request;
mod task;
mod term;
pub mod typed;
mod window;

pub use access::{Access, Missing};
pub use aggregate::{
    Accumulator, AggregateOverload, AggregateState, Aggregator, KeyOrder, OrderedState, ValueCounts,
};
pub use builder::{Arity, Declaration};
pub use bumpalo::Bump;
pub use declare::{
    Argument, Bind, BindHigherOrder, Definition, Environment, EvalMode, Function, Request,
    UserFunction,
};
pub use emit::{Emit, FloatOp, IntOp, Reg, RegType, has_ir};
pub use evaluation::Evaluation;
pub use firesteel_formats::{decimal, temporal};
pub use kernel::{Kernel, Nulls, Overload};
pub use lambda::{HigherOrder, Iteration, LambdaTypes, Lambdas};
pub use library::avro_schema_of;
pub use partition_value::partition_value;
pub use registry::{all_functions, find_function};
pub use task::{TaskIdentity, begin_row_ids, current_task, fresh_entropy, in_task};
pub use temporal::interval;
pub use term::Term;
pub use window::{Generator, WindowFunction};
