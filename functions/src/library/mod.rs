//! The built-in functions, in a folder for each family.

mod aggregates;
mod arithmetic;
mod conditional;
mod datetime;
mod math;
mod nested;
mod string;

use crate::Function;

/// The declarations of one file.
type Declarations = fn() -> Vec<Function>;

const FAMILIES: &[&[Declarations]] = &[
    aggregates::FILES,
    arithmetic::FILES,
    conditional::FILES,
    datetime::FILES,
    math::FILES,
    nested::FILES,
    string::FILES,
];

pub(crate) fn declare_all() -> Vec<Function> {
    FAMILIES.iter().copied().flatten().flat_map(|declare| declare()).collect()
}
