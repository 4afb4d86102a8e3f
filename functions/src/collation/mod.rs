//! Strings under a collation: how they compare, and what each function does with them.
//!
//! Before a plan is optimized, its comparisons and keys become ones of `$collation_key`, and its
//! types lose their collations. Only the arguments of a function that
//! [compares by them](Usage::keeps_collations) keep theirs.

mod binding;
mod collator;
mod usage;
mod values;

pub(crate) use binding::with_collations;
pub(crate) use collator::Collator;
pub use usage::{AggregateInput, KeyedAggregate, SharedCollation, Usage};
pub use values::{compare_collated, key_type};
pub(crate) use values::{key_of, require_comparable_strings};
