//! Functions of arrays, maps and structs.

mod access;
mod construct;
mod edit;
mod items;
mod lambdas;
mod maps;
mod order;
mod search;
mod series;
mod sets;

pub(super) use access::normalize;

pub(super) const FILES: &[super::Declarations] = &[
    access::declare,
    construct::declare,
    edit::declare,
    lambdas::declare,
    maps::declare,
    order::declare,
    search::declare,
    series::declare,
    sets::declare,
];
