//! The `CLUSTERED BY` of a new table.

use firesteel_sources::catalog::Storage;
use firesteel_types::settings::MAX_BUCKETS;
use firesteel_types::{DataType, Field, Settings};

use crate::field_names::positions;
use crate::{Error, Result};

/// Checks the buckets of `storage`, and spells their columns as `columns` does.
pub fn settle_buckets(storage: &mut Storage, columns: &[Field], settings: &Settings) -> Result<()> {
    let Some(buckets) = &mut storage.buckets else { return Ok(()) };
    let most = settings.get(MAX_BUCKETS);
    if !(1..=most).contains(&buckets.count) {
        let message = format!("A table has 1 to {most} buckets, not {}.", buckets.count);
        return Err(Error::new("INVALID_BUCKET_COUNT", message));
    }
    if buckets.columns.is_empty() {
        return Err(Error::new("INVALID_PARAMETER_VALUE", "Buckets need at least one column."));
    }
    for (names, class) in [
        (&mut buckets.columns, "_LEGACY_ERROR_TEMP_1166"),
        (&mut buckets.sorted_by, "_LEGACY_ERROR_TEMP_1167"),
    ] {
        let found = positions(columns, names).map_err(|error| match error.class() {
            "COLUMN_ALREADY_EXISTS" => error,
            _ => Error::new("COLUMN_NOT_DEFINED_IN_TABLE", error.message()),
        })?;
        for (name, at) in names.iter_mut().zip(found) {
            *name = columns[at].name.to_string();
            if storage.partitioned_by.contains(name) {
                let message = format!("`{name}` is a partition column, so buckets cannot use it.");
                return Err(Error::new(class, message));
            }
            require_bucket_type(&columns[at])?;
        }
    }
    Ok(())
}

fn require_bucket_type(Field { name, data_type, .. }: &Field) -> Result<()> {
    let has_map = data_type.contains(&|part| matches!(part, DataType::Map(..)));
    if has_map || data_type.has_variants() || data_type.non_binary_collation().is_some() {
        let message = format!("Buckets cannot use the {} of `{name}`.", data_type.quoted());
        return Err(Error::new("INVALID_BUCKET_COLUMN_DATA_TYPE", message));
    }
    Ok(())
}
