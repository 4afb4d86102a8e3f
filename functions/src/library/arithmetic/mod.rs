//! The operators on numbers, dates and intervals.

mod bitwise;
mod datetime;
pub(super) mod float;
mod number;
mod operators;

pub(super) const FILES: &[super::Declarations] = &[bitwise::declare, operators::declare];
