//! Finds a function by name.

use crate::Function;

pub fn all_functions() -> &'static [Function] {
    &[]
}

/// The function that has the lower-case `name`.
pub fn find_function(name: &str) -> Option<&'static Function> {
    all_functions().iter().find(|function| function.names.contains(&name))
}
