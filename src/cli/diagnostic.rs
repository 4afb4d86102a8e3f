//! Shows an error with its line of SQL and a caret, unless a password may be in that.

use firesteel_sources::redact::may_hold_secret;
use unicode_width::UnicodeWidthStr;

use super::script::ScriptStatement;
use crate::Error;
use crate::show::printable;

/// The most characters shown on either side of the error's place.
const CONTEXT: usize = 60;

pub fn render(error: &Error, statement: &ScriptStatement, script: &str) -> String {
    let headline = format!("error: [{}] {}", error.class(), error.message());
    let place = error
        .position()
        .and_then(|position| Some((position, statement.text.split('\n').nth(position.line - 1)?)));
    let Some((position, line)) = place else {
        return format!("{headline}\n --> {script}:{}", statement.line);
    };
    let (number, column) = (statement.line + position.line - 1, position.column);
    if may_hold_secret(&statement.text) {
        return format!("{headline}\n --> {script}:{number}:{column}");
    }
    let characters: Vec<char> = line.trim_end().replace('\t', " ").chars().collect();
    let at = (position.column - 1).min(characters.len());
    let (start, end) = (at.saturating_sub(CONTEXT), characters.len().min(at + CONTEXT));
    let shown = |part: &[char]| printable(&String::from_iter(part)).into_owned();
    let ellipsis = |cut: bool| if cut { "..." } else { "" };
    let before = ellipsis(start > 0).to_owned() + &shown(&characters[start..at]);
    let after = shown(&characters[at..end]) + ellipsis(end < characters.len());

    let margin = " ".repeat(number.to_string().len());
    let indent = " ".repeat(before.width());
    format!(
        "{headline}\n{margin}--> {script}:{number}:{column}\n\
         {number} | {before}{after}\n{margin} | {indent}^"
    )
}
