//! The names in a list of columns.

use std::collections::{HashMap, HashSet};

use firesteel_types::{Error, Field, NameCase, Result};

pub fn require_distinct_names(fields: &[Field], case: NameCase) -> Result<()> {
    let mut seen = HashSet::new();
    let repeated = fields.iter().find(|field| !seen.insert(case.key(&field.name)));
    repeated.map_or(Ok(()), |field| {
        let message = format!("Two columns have the name `{}`.", field.name);
        Err(Error::new("COLUMN_ALREADY_EXISTS", message).with_name("columnName", [&field.name]))
    })
}

/// Where each of `columns` is among a table's `fields`: at the one that is spelt like it, or else at
/// one that differs only in case. None may be named twice.
pub fn positions(fields: &[Field], columns: &[String]) -> Result<Vec<usize>> {
    let by_name = |case: NameCase| -> HashMap<String, usize> {
        fields.iter().enumerate().rev().map(|(at, field)| (case.key(&field.name), at)).collect()
    };
    let (exact, in_any_case) = (by_name(NameCase::Counts), by_name(NameCase::Ignored));
    let positions = columns.iter().map(|column| {
        let found = exact.get(column).or_else(|| in_any_case.get(&column.to_lowercase()));
        found.copied().ok_or_else(|| {
            let message = format!("The table has no column `{column}`.");
            Error::new("UNRESOLVED_COLUMN.WITHOUT_SUGGESTION", message)
                .with_name("objectName", [column])
        })
    });
    let positions = positions.collect::<Result<Vec<_>>>()?;
    let named = Vec::from_iter(positions.iter().map(|at| fields[*at].clone()));
    require_distinct_names(&named, NameCase::Counts)?;
    Ok(positions)
}
