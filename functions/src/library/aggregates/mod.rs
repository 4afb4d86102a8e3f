//! Aggregate functions.

mod basic;
mod bits;
mod cardinality;
mod collated;
mod counts;
mod extremes;
mod histogram;
mod lists;
mod moments;
mod percentiles;
mod positional;
mod product;
mod quantile_summary;
mod quantity;
mod regression;
mod sets;
mod shape;
pub(super) mod state;
mod sums;
mod vectors;
mod within_group;

pub(super) const FILES: &[super::Declarations] = &[
    basic::declare,
    bits::declare,
    cardinality::declare,
    collated::declare,
    extremes::declare,
    histogram::declare,
    lists::declare,
    moments::declare,
    percentiles::declare,
    positional::declare,
    product::declare,
    quantile_summary::declare,
    regression::declare,
    sets::declare,
    shape::declare,
    sums::declare,
    vectors::declare,
];
