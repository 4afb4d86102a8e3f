//! The examples in the functions' declarations, through SQL, and the reference that lists them.

use firesteel::Engine;
use firesteel_functions::all_functions;

use crate::support::{assert_current, builder, code_span, try_run};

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

const REFERENCE_HEAD: &str = "# Functions

This page is made from the functions' declarations by `UPDATE_DOCS=1 cargo test --test it functions`.
`DESCRIBE FUNCTION name` shows all of a function's examples.

| Name | Meaning | Example | Value |
| --- | --- | --- | --- |
";

#[test]
fn the_reference_is_current() {
    let code = |text: &str| code_span(text).unwrap_or_default();
    let mut functions: Vec<_> =
        all_functions().iter().filter(|function| !function.names[0].starts_with('$')).collect();
    functions.sort_by_key(|function| function.names[0]);
    let rows = functions.iter().map(|function| {
        let (names, (example, value)) =
            (function.names.iter().map(|name| code(name)), function.examples[0]);
        let cells = [
            names.collect::<Vec<_>>().join(", "),
            function.doc.to_owned(),
            code(example),
            code(value),
        ];
        format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
    });
    let page = REFERENCE_HEAD.to_owned() + &rows.collect::<String>();
    assert_current(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/functions.md"), &page);
}
