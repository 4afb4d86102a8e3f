//! Mathematical functions.

mod classify;
mod integers;
mod roots;
mod rounding;
mod transcendental;
pub(super) mod vectors;

pub(super) const FILES: &[super::Declarations] = &[
    classify::declare,
    integers::declare,
    roots::declare,
    rounding::declare,
    transcendental::declare,
    vectors::declare,
];
