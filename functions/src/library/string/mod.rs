//! Functions of strings and binary values.

mod basic;
mod like;
mod pattern;
mod substring;

pub(super) const FILES: &[super::Declarations] =
    &[basic::declare, like::declare, substring::declare];
