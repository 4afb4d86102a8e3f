//! Mathematical functions.

mod roots;
mod rounding;

pub(super) const FILES: &[super::Declarations] = &[roots::declare, rounding::declare];
