//! From SQL text to stages, in Catalyst's phases. Nothing here does I/O or starts a thread.

mod context;

pub use context::QueryContext;
