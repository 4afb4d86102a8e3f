//! The examples in the functions' declarations, through SQL.

use firesteel::Engine;
use firesteel_functions::all_functions;

use crate::support::{builder, try_run};

fn check_examples(engine: Engine, fold_constants: &str) {
    let builder = builder(engine).config("firesteel.optimizer.foldConstants", fold_constants);
    let session = builder.build().unwrap();
    let examples: Vec<_> = all_functions().iter().flat_map(|function| &function.examples).collect();
    assert!(!examples.is_empty());
    let wrong = examples.into_iter().filter_map(|(example, expected)| {
        let actual = try_run(&session, &format!("SELECT {example}"));
        let actual = actual.unwrap_or_else(|error| error.to_string());
        (actual != *expected).then(|| format!("{example} gives {actual}, not {expected}"))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn examples_hold_when_folded() {
    check_examples(Engine::Auto, "true");
}

#[test]
fn examples_hold_when_interpreted() {
    check_examples(Engine::Interpreted, "false");
}

#[test]
fn examples_hold_when_compiled() {
    check_examples(Engine::Jit, "false");
}
