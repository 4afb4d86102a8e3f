//! Functions of arrays, maps and structs.

mod access;
mod construct;
mod edit;
pub(super) mod items;
mod lambdas;
mod maps;
mod normal;
mod order;
mod search;
mod series;
mod sets;
mod store;

pub(super) use construct::MapMaker;
pub(super) use normal::normalize;

pub(super) const FILES: &[super::Declarations] = &[
    access::declare,
    normal::declare,
    construct::declare,
    edit::declare,
    lambdas::declare,
    maps::declare,
    order::declare,
    search::declare,
    series::declare,
    sets::declare,
    store::declare,
];
