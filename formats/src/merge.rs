//! Matches the columns of several files by name.

use std::collections::HashMap;

use firesteel_types::{DataType, Error, Field, NameCase, Result};

use crate::decimal::Digits;

/// The positions of some names.
pub struct Names {
    positions: HashMap<String, usize>,
    case: NameCase,
}

impl Names {
    pub fn of(fields: &[Field], case: NameCase) -> Self {
        Self::new(fields.iter().map(|field| &*field.name), case)
    }

    /// Of names that are the same, the first counts.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, case: NameCase) -> Self {
        let mut positions = HashMap::new();
        for (position, name) in names.enumerate() {
            positions.entry(case.key(name)).or_insert(position);
        }
        Self { positions, case }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.positions.get(&self.case.key(name)).copied()
    }
}

/// Fails if two columns of `owner` have the same name.
pub fn require_distinct<'a>(
    names: impl Iterator<Item = &'a str> + Clone,
    owner: &str,
    case: NameCase,
) -> Result<()> {
    let first = Names::new(names.clone(), case);
    match names.enumerate().find(|(position, name)| first.find(name) != Some(*position)) {
        Some((_, name)) => {
            let message = format!("More than one column of {owner} is called `{name}`.");
            Err(Error::new("COLUMN_ALREADY_EXISTS", message))
        }
        None => Ok(()),
    }
}

/// Adds the fields that `merged` lacks, and gives those that it has the type that `unite` finds.
/// The error is the position in `more` of a field for which it finds none.
pub fn merge_fields(
    merged: &mut Vec<Field>,
    more: &[Field],
    case: NameCase,
    unite: impl Fn(&DataType, &DataType) -> Option<DataType>,
) -> Result<(), usize> {
    let known = Names::of(merged, case);
    for (position, field) in more.iter().enumerate() {
        match known.find(&field.name).map(|at| &mut merged[at].data_type) {
            Some(data_type) => *data_type = unite(data_type, &field.data_type).ok_or(position)?,
            None => merged.push(field.clone()),
        }
    }
    Ok(())
}

/// The type that Spark's inference gives two kinds of number.
pub fn wider_number(a: &DataType, b: &DataType) -> Option<DataType> {
    (a.is_numeric() && b.is_numeric()).then(|| match Digits::of(a).zip(Digits::of(b)) {
        _ if a == b => a.clone(),
        _ if a.is_integral() && b.is_integral() => DataType::Long,
        Some((a, b)) if a.union(b).fits() => a.union(b).keeping_scale(),
        _ => DataType::Double,
    })
}

/// The type that Spark's inference gives texts of two flat types.
pub fn wider_type(a: &DataType, b: &DataType) -> DataType {
    use DataType::{Date, Null, String, Timestamp, TimestampNtz};
    match (a, b) {
        (Null, other) | (other, Null) => other.clone(),
        _ if a == b => a.clone(),
        (Date | TimestampNtz, Timestamp) | (Timestamp, Date | TimestampNtz) => Timestamp,
        (Date, TimestampNtz) | (TimestampNtz, Date) => TimestampNtz,
        _ => wider_number(a, b).unwrap_or(String),
    }
}
