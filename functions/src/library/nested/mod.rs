//! Functions of arrays, maps and structs.

mod access;
mod construct;

pub(super) use access::normalize;

pub(super) const FILES: &[super::Declarations] = &[access::declare, construct::declare];
