//! Keeps `firesteel::functions` in step with the functions of SQL.
//!
//! A signature that is in the file stays as it is, since programs depend on it. A new function gets
//! one with its fewest arguments, whose names and kinds should then be put right.

use std::collections::BTreeMap;

use firesteel::functions::{call_function, col};
use firesteel::{DataFrame, Engine, Window};
use firesteel_functions::{Definition, Function, all_functions};

use crate::support::{assert_current, code_span, session};

const HEAD: &str = "\
//! The signatures of SQL's functions. `UPDATE_DOCS=1 cargo test --test it functions` adds those that
//! are missing, and writes all comments from the functions' declarations.

use super::{Column, IntoColumn, IntoColumns, built_in, lambda, named};

functions! {
";
const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/functions/built_in.rs");
/// These are methods of a column, or have a function of their own.
const ELSEWHERE: [&str; 7] = ["between", "case", "cast", "in", "range", "try_cast", "when"];
const KEYWORDS: [&str; 4] = ["if", "mod", "struct", "typeof"];
/// More arguments than any function takes, unless it takes any number.
const MANY: usize = 24;

fn takes(frame: &DataFrame, function: &Function, name: &str, count: usize) -> bool {
    let mut call = call_function(name, vec![col("id"); count]);
    if let Definition::Window(_) = function.definition {
        call = call.over(&Window::order_by("id"));
    }
    !frame.select(call).is_err_and(|error| error.class().starts_with("WRONG_NUM_ARGS"))
}

fn new_parameters(takes: impl Fn(usize) -> bool) -> String {
    match (0..MANY).find(|count| takes(*count)) {
        _ if takes(MANY) => "values: list".to_owned(),
        Some(1) => "value".to_owned(),
        count => Vec::from_iter((1..=count.unwrap()).map(|n| format!("value{n}"))).join(", "),
    }
}

fn code(text: &str) -> String {
    code_span(text).unwrap_or_else(|| "empty".to_owned())
}

/// Escapes what Markdown would take for a link or a tag.
fn prose(text: &str) -> String {
    let piece = |(position, piece): (usize, &str)| match position % 2 {
        0 => piece.replace('[', "\\[").replace(']', "\\]").replace('<', "\\<"),
        _ => piece.to_owned(),
    };
    text.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`")
}

fn comment(function: &Function, parameters: &str) -> String {
    let summary = match function.doc.split_once("): ") {
        Some((call, meaning)) if !call.contains('`') => format!("`{call})`: {}", prose(meaning)),
        _ => prose(function.doc),
    };
    let texts =
        parameters.split(", ").filter_map(|it| it.split_once(": text").map(|(name, _)| code(name)));
    let texts = texts.collect::<Vec<_>>().join(" or ");
    let note = if texts.is_empty() { texts } else { format!(" A string for {texts} is text.") };
    let (example, value) = function.examples[0];
    format!(
        "    /// {summary}\n    ///\n    /// In SQL, {} is {}.{note}\n",
        code(example),
        code(value)
    )
}

#[test]
fn the_functions_of_sql_are_all_in_the_module() {
    let frame = session(Engine::Interpreted).range(1).unwrap();
    let current = std::fs::read_to_string(PATH).unwrap();
    let signatures =
        current.lines().filter_map(|line| line.trim().strip_suffix(");")?.split_once('('));
    let mut signatures: BTreeMap<_, _> =
        signatures.map(|(name, parameters)| (name.trim_start_matches("r#"), parameters)).collect();

    let mut entries = BTreeMap::new();
    for function in all_functions() {
        let names = function.names.iter().filter(|name| name.starts_with(char::is_alphabetic));
        for name in names.filter(|name| !ELSEWHERE.contains(name)) {
            let takes = |count| takes(&frame, function, name, count);
            let parameters =
                signatures.remove(name).map_or_else(|| new_parameters(takes), str::to_owned);
            let count = parameters.split_terminator(", ").count();
            let is_list = parameters.ends_with(": list") || parameters.ends_with(": texts");
            assert!(takes(if is_list { MANY } else { count }), "{name}({parameters})");
            let raw = if KEYWORDS.contains(name) { "r#" } else { "" };
            entries.insert(
                name,
                comment(function, &parameters) + &format!("    {raw}{name}({parameters});\n"),
            );
        }
    }
    assert!(signatures.is_empty(), "SQL does not have {signatures:?}");

    assert_current(PATH, &format!("{HEAD}{}}}\n", entries.into_values().collect::<String>()));
}
