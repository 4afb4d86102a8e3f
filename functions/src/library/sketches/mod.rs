//! Sketches: small summaries of many values, which can be stored and merged.
//!
//! They are in the formats that Spark uses. All but Count-Min are those of Apache DataSketches.

mod arguments;
mod count_min;
#[cfg(test)]
mod damage_tests;
mod frequent_items;
mod hll;
mod item_type;
mod key;
mod kll;
mod kll_description;
mod state;
mod theta;
mod top_k;
mod tuple;
mod tuple_operations;
mod tuple_summary;

pub(super) const FILES: &[super::Declarations] = &[
    count_min::declare,
    hll::declare,
    kll::declare,
    theta::declare,
    top_k::declare,
    tuple::declare,
];
