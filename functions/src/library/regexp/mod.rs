//! Regular expressions in Java's syntax.

mod class;
mod engine;
mod functions;
mod replacement;
mod steps;
mod syntax;
mod unicode;

pub(super) use engine::Regex;

pub(super) const FILES: &[super::Declarations] = &[functions::declare];
