//! Matches the columns of Parquet and ORC files with those of their table, and with each other.

use std::collections::HashMap;

use firesteel_types::arrow::can_read_as;
use firesteel_types::{DataType, Field, NameCase, Result, with_stack};

use super::DataFile;
use crate::merge::{merge_fields, require_distinct};

/// Where a file has a column of its table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColumnMatch {
    Missing,
    /// Several columns have the name, as `id` and `ID` do. That is an error only if it is read.
    Ambiguous,
    At(usize),
}

/// The names of a file's columns.
pub struct StoredNames {
    matches: HashMap<String, ColumnMatch>,
    case: NameCase,
}

impl StoredNames {
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, case: NameCase) -> Self {
        let mut matches = HashMap::new();
        for (position, name) in names.enumerate() {
            matches
                .entry(case.key(name))
                .and_modify(|earlier| *earlier = ColumnMatch::Ambiguous)
                .or_insert(ColumnMatch::At(position));
        }
        Self { matches, case }
    }

    pub fn find(&self, name: &str) -> ColumnMatch {
        self.matches.get(&self.case.key(name)).copied().unwrap_or(ColumnMatch::Missing)
    }
}

/// Adds the `columns` of `file` to those that have been `merged` so far, at every depth.
pub fn merge_columns(
    merged: &mut Vec<Field>,
    columns: &[Field],
    file: &DataFile,
    case: NameCase,
) -> Result<()> {
    require_distinct(columns.iter().map(|field| &*field.name), &file.path.to_string_lossy(), case)?;
    merge_fields(merged, columns, case, |a, b| unite(a, b, case)).map_err(|position| {
        let Field { name, data_type, .. } = &columns[position];
        let cause = format!("its column `{name}` is {data_type}, unlike that of another file");
        file.error("CANNOT_MERGE_SCHEMAS", cause)
    })
}

/// A type that holds the values of both without loss.
fn unite(a: &DataType, b: &DataType, case: NameCase) -> Option<DataType> {
    use DataType::*;
    let inner = |a: &DataType, b: &DataType| unite(a, b, case);
    with_stack(|| match (a, b) {
        _ if a == b => Some(a.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        (Array(a), Array(b)) => Some(DataType::array(inner(a, b)?)),
        (Map(a_key, a), Map(b_key, b)) => Some(DataType::map(inner(a_key, b_key)?, inner(a, b)?)),
        (Struct(a), Struct(b)) => {
            let mut merged = a.to_vec();
            merge_fields(&mut merged, b, case, inner).ok()?;
            Some(Struct(merged.into()))
        }
        // Strings that differ only in their lengths.
        _ if a.value_type() == b.value_type() => Some(a.value_type()),
        _ if !(a.is_numeric() && b.is_numeric()) => None,
        _ => [a, b].into_iter().find(|to| can_read_as(a, to) && can_read_as(b, to)).cloned(),
    })
}
