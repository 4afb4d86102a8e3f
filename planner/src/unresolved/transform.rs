//! Hive's `TRANSFORM`, which pipes rows through a command.

use std::sync::Arc;

use firesteel_types::Field;

use super::Query;

#[derive(Clone, Debug)]
pub struct Transform {
    /// For `bash -c`.
    pub command: Arc<str>,
    pub input_format: Option<RowFormat>,
    pub output_format: Option<RowFormat>,
    /// What is read from each line that the command prints.
    pub columns: Vec<Field>,
    pub input: Query,
}

/// How a row is written as a line of text.
#[derive(Clone, Debug)]
pub struct RowFormat {
    pub delimiter: String,
    pub null_text: String,
    /// Whether the last column also gets the fields that no column is left for.
    pub last_takes_rest: bool,
    /// For Hive's LazySimpleSerDe, the separator of each level of nested values. Without them, a
    /// nested value is JSON.
    pub separators: Option<Vec<char>>,
}

impl RowFormat {
    /// `ROW FORMAT DELIMITED` without further clauses.
    pub fn delimited() -> Self {
        let (delimiter, null_text) = ("\u{1}".to_owned(), r"\N".to_owned());
        Self { delimiter, null_text, last_takes_rest: false, separators: None }
    }

    /// LazySimpleSerDe without properties.
    pub fn lazy_simple() -> Self {
        Self { separators: Some(('\u{2}'..='\u{8}').collect()), ..Self::delimited() }
    }

    /// What Spark with Hive's support takes where a query names no format.
    pub fn default_of_hive() -> Self {
        Self { delimiter: "\t".to_owned(), last_takes_rest: true, ..Self::lazy_simple() }
    }
}

/// What `ADD` and `LIST` are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    File,
    Archive,
    Jar,
}
