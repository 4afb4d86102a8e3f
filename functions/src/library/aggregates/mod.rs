//! Aggregate functions.

mod basic;
mod moments;
mod positional;
mod sums;

pub(super) const FILES: &[super::Declarations] =
    &[basic::declare, moments::declare, positional::declare, sums::declare];
