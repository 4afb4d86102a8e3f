//! Conditions, NULLs, and the function forms of comparisons and casts.

mod casts;
mod nulls;
mod predicates;

pub(super) const FILES: &[super::Declarations] =
    &[casts::declare, nulls::declare, predicates::declare];
