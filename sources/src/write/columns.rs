//! Which columns files and their folders can have.

use firesteel_functions::Environment;
use firesteel_types::{DataType, Error, Field, NameCase, Result, Settings};

use crate::Format;
use crate::format::OutputRequest;
use crate::merge::require_distinct;
use crate::options::Options;

/// Whether `fields` can be divided among files and the folders for those at `partition_by`.
pub fn require_layout(
    fields: &[Field],
    partition_by: &[usize],
    owner: &str,
    case: NameCase,
) -> Result<()> {
    require_distinct(fields.iter().map(|field| &*field.name), owner, case)?;
    require_division(fields, partition_by)
}

/// Like `require_layout`, where names may recur.
pub(super) fn require_division(fields: &[Field], partition_by: &[usize]) -> Result<()> {
    partition_by.iter().try_for_each(|at| require_partition_type(&fields[*at]))?;
    let stored = (0..fields.len()).filter(|at| !partition_by.contains(at));
    require_columns(&Vec::from_iter(stored.map(|at| fields[at].clone())), partition_by)
}

/// Whether files of `format` can have such columns.
pub fn require_storable(
    format: &str,
    fields: &[Field],
    options: &[(String, String)],
    settings: &Settings,
) -> Result<()> {
    (Format::named(format)?.require_storable)(&OutputRequest {
        fields,
        options: &Options::new(options, settings),
        environment: &Environment::new(settings)?,
        table_options: None,
    })
}

fn require_partition_type(Field { name, data_type, .. }: &Field) -> Result<()> {
    if data_type.is_nested()
        || data_type.non_binary_collation().is_some()
        || matches!(data_type, DataType::Null | DataType::CalendarInterval | DataType::Variant)
    {
        let message = format!("The {} of `{name}` cannot name a folder.", data_type.quoted());
        return Err(Error::new("INVALID_PARTITION_COLUMN_DATA_TYPE", message));
    }
    Ok(())
}

fn require_columns(stored: &[Field], partition_by: &[usize]) -> Result<()> {
    if stored.is_empty() && !partition_by.is_empty() {
        let message = "At least one column must be left for the files.";
        return Err(Error::new("ALL_PARTITION_COLUMNS_NOT_ALLOWED", message));
    }
    let is_empty = |part: &DataType| matches!(part, DataType::Struct(fields) if fields.is_empty());
    if DataType::Struct(stored.into()).contains(&is_empty) {
        let message = "A file cannot hold a row or a struct that has no fields.";
        return Err(Error::new("EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", message));
    }
    Ok(())
}
