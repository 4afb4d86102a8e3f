//! The default collations of tables, views, functions and databases, and `SHOW COLLATIONS`.

use firesteel_sources::catalog::{Database, Table};
use firesteel_types::settings::{COLLATED_MAP_KEYS, DATABASE_COLLATIONS};
use firesteel_types::{Collation, CollationRules, DataType, Field};

use super::{Output, name_filter};
use crate::planning::Scope;
use crate::{Error, Result};

/// The property in which Spark keeps the default collation of a database.
const DATABASE_PROPERTY: &str = "collation";

pub fn show(pattern: Option<&str>) -> Result<Output> {
    let matches = name_filter(pattern);
    let is_wanted = |it: &CollationRules| matches(&it.to_string());
    let wanted = CollationRules::all().into_iter().filter(is_wanted);
    let rows = Vec::from_iter(wanted.map(CollationRules::description));
    let columns = CollationRules::DESCRIPTION.map(|name| (name, DataType::String));
    Output::table(columns, rows.iter().map(|row| row.each_ref().map(|it| it.as_deref().into())))
}

/// As a description keeps a default collation.
pub fn stored_name(default: &Collation) -> Option<String> {
    (*default != Collation::Plain).then(|| default.to_string())
}

pub fn set_for_database(scope: &Scope, database: &mut Database, default: &Collation) -> Result<()> {
    let Some(name) = stored_name(default) else { return Ok(()) };
    if !scope.settings.get(DATABASE_COLLATIONS) {
        let message =
            format!("A database takes a collation only with {}.", DATABASE_COLLATIONS.key());
        return Err(Error::new("UNSUPPORTED_FEATURE.SCHEMA_LEVEL_COLLATIONS", message));
    }
    database.properties.insert(DATABASE_PROPERTY.to_owned(), name);
    Ok(())
}

/// The default collation of something new in `database`, whose statement has `given` one or none.
pub fn default_in(scope: &Scope, database: &Database, given: &Collation) -> Result<Collation> {
    let inherits = *given == Collation::Plain && scope.settings.get(DATABASE_COLLATIONS);
    let inherited = database.properties.get(DATABASE_PROPERTY).filter(|_| inherits);
    inherited.map_or(Ok(given.clone()), |name| Collation::named(name))
}

pub fn with_default(column: &Field, default: &Collation) -> Field {
    column.with_type(column.data_type.with_default_collation(default))
}

/// For the columns of a table, a view or a write.
pub fn require_determinate<'a>(columns: impl IntoIterator<Item = &'a Field>) -> Result<()> {
    let is_indeterminate =
        |it: &&Field| it.data_type.collations().contains(&&Collation::Indeterminate);
    columns.into_iter().find(is_indeterminate).map_or(Ok(()), |Field { name, .. }| {
        let message = format!(
            "The strings of `{name}` come from several collations. Choose one with COLLATE."
        );
        Err(Error::new("INDETERMINATE_COLLATION_IN_SCHEMA", message))
    })
}

/// Refuses the collations that Spark allows in no description of a table or a view.
pub fn require_storable(scope: &Scope, table: &Table) -> Result<()> {
    require_determinate(&table.columns)?;
    let is_collated = |data_type: &DataType| data_type.non_binary_collation().is_some();
    if let Some(column) = table.split_columns().1.iter().find(|it| is_collated(&it.data_type)) {
        let (name, data_type) = (&column.name, column.data_type.quoted());
        let message = format!("The partition column `{name}` cannot be a {data_type}.");
        return Err(Error::new("INVALID_PARTITION_COLUMN_DATA_TYPE", message));
    }
    if table.storage().is_none() || scope.settings.get(COLLATED_MAP_KEYS) {
        return Ok(());
    }
    let has_collated_key =
        |part: &DataType| matches!(part, DataType::Map(key, _) if is_collated(key));
    let found = table.columns.iter().find(|column| column.data_type.contains(&has_collated_key));
    found.map_or(Ok(()), |Field { name, .. }| {
        let key = COLLATED_MAP_KEYS.key();
        let message = format!("A map in `{name}` has collated keys, which needs {key}.");
        Err(Error::new("UNSUPPORTED_FEATURE.COLLATIONS_IN_MAP_KEYS", message))
    })
}
