//! From SQL text to unresolved plans.

use firesteel_types::{Error, Result};

use crate::Statement;

pub fn parse_statement(_: &str) -> Result<Statement> {
    Err(Error::not_implemented("Parsing"))
}

pub fn statement_end(text: &str) -> Option<usize> {
    text.find(';')
}
