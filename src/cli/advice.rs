//! What to try after an error, where its message does not say.

use firesteel_syntax::{TokenKind, significant_tokens};

use super::keywords;
use crate::Error;

pub fn after(error: &Error, sql: &str) -> Option<String> {
    let start = error.span().map(|span| span.start as usize);
    let advice = match error.class().split('.').next()? {
        "PARSE_SYNTAX_ERROR" => return misspelled_keyword(sql, start?),
        "WRONG_NUM_ARGS" | "DATATYPE_MISMATCH" => return function_help(sql.get(start?..)?),
        "TABLE_OR_VIEW_NOT_FOUND" => {
            "SHOW TABLES lists the tables. A file is read by its path in quotes: FROM 'data.csv'."
        }
        "SCHEMA_NOT_FOUND" => "SHOW DATABASES lists the databases.",
        "UNRESOLVED_COLUMN" if error.message().contains("Did you mean") => return None,
        "UNRESOLVED_COLUMN" => "A column needs a table after FROM, and a string needs 'quotes'.",
        "UNRESOLVED_ROUTINE" => "SHOW FUNCTIONS LIKE '*date*' searches the functions by name.",
        "NOT_IMPLEMENTED" => way_around(error, sql, start.unwrap_or(0))?,
        "UNABLE_TO_ACQUIRE_MEMORY" => "--memory-limit sets the limit.",
        _ => return None,
    };
    Some(advice.to_owned())
}

/// For what needs a JVM, and the like. The statement, which may be in a script, has a word at `start`.
fn way_around(error: &Error, sql: &str, start: usize) -> Option<&'static str> {
    let tokens = Vec::from_iter(significant_tokens(sql));
    let at = tokens.iter().position(|token| token.start >= start).unwrap_or(0);
    let begins = |words: &[&str]| {
        let first = tokens[..at].iter().rposition(|it| it.is(";")).map_or(0, |end| end + 1);
        let mut starts = [first, at].into_iter();
        starts.any(|it| {
            tokens.get(it).is_some_and(|it| it.is("ADD"))
                && tokens.get(it + 1).is_some_and(|it| it.is_any(words))
        })
    };
    let says = |words: &str| error.message().contains(words);
    Some(if begins(&["JAR", "JARS"]) {
        "ADD JAR loads Java code, which needs a JVM. Remove it, and replace the Java UDFs or SerDes that come from it."
    } else if says("Java class") {
        "This is a Java UDF, which needs a JVM. Write it in SQL, as CREATE FUNCTION f(x INT) RETURN ..., or register one in Python or Rust."
    } else {
        return None;
    })
}

/// A misspelled keyword may pass for an alias, so that the parser stops one token later.
fn misspelled_keyword(sql: &str, error_start: usize) -> Option<String> {
    let so_far: Vec<_> = significant_tokens(sql).take_while(|t| t.start <= error_start).collect();
    let mut words = so_far.iter().rev().take(2).filter(|token| token.kind == TokenKind::Word);
    let keyword = words.find_map(|word| keywords::misspelled_as(word.text))?;
    Some(format!("Did you mean {keyword}?"))
}

fn function_help(call: &str) -> Option<String> {
    let mut tokens = significant_tokens(call);
    let name = tokens.next()?.text.to_lowercase();
    let is_call = tokens.next()?.is("(") && firesteel_functions::find_function(&name).is_some();
    is_call.then(|| format!("DESCRIBE FUNCTION EXTENDED {name} shows how to call it."))
}
