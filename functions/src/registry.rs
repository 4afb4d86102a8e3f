//! Finds a function by name.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::collation::with_collations;
use crate::{Function, library};

static FUNCTIONS: LazyLock<Vec<Function>> =
    LazyLock::new(|| library::declare_all().into_iter().map(with_collations).collect());

static BY_NAME: LazyLock<FxHashMap<&str, &Function>> = LazyLock::new(|| {
    let names =
        |function: &'static Function| function.names.iter().map(move |name| (*name, function));
    FUNCTIONS.iter().flat_map(names).collect()
});

pub fn all_functions() -> &'static [Function] {
    &FUNCTIONS
}

/// The function that has the lower-case `name`.
pub fn find_function(name: &str) -> Option<&'static Function> {
    BY_NAME.get(name).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_declared_twice() {
        for function in all_functions() {
            for name in function.names {
                assert!(
                    find_function(name).is_some_and(|found| std::ptr::eq(found, function)),
                    "{name}"
                );
            }
        }
    }

    #[test]
    fn every_function_has_help_and_the_public_ones_an_example() {
        for Function { names, doc, examples, .. } in all_functions() {
            assert!(
                !doc.is_empty() && (names[0].starts_with('$') || !examples.is_empty()),
                "{names:?}"
            );
        }
    }
}
