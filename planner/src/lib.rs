//! From SQL text to stages, in Catalyst's phases. Nothing here does I/O or starts a thread.

mod context;
pub mod estimate;
pub mod evaluate;
mod optimizer;

pub use context::QueryContext;
pub use optimizer::optimize;
