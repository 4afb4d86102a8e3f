//! The built-in functions, in a folder for each family.

mod aggregates;
mod arithmetic;
mod conditional;
mod datetime;
mod format;
mod formats;
mod generators;
mod hash;
mod java;
mod math;
mod misc;
mod nested;
mod reflect;
mod regexp;
mod shorthands;
mod sketches;
mod string;
mod syntax;
mod variant;
mod windows;

pub use self::formats::avro_schema_of;
pub(crate) use self::string::collated;
use crate::Function;

/// The declarations of one file.
type Declarations = fn() -> Vec<Function>;

const FAMILIES: &[&[Declarations]] = &[
    aggregates::FILES,
    arithmetic::FILES,
    conditional::FILES,
    datetime::FILES,
    format::FILES,
    formats::FILES,
    hash::FILES,
    math::FILES,
    misc::FILES,
    nested::FILES,
    reflect::FILES,
    regexp::FILES,
    sketches::FILES,
    string::FILES,
    variant::FILES,
    &[generators::declare, syntax::declare, windows::declare],
];

pub(crate) fn declare_all() -> Vec<Function> {
    FAMILIES.iter().copied().flatten().flat_map(|declare| declare()).collect()
}
