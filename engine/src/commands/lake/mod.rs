//! The statements on Delta and Iceberg tables, and on the catalogs of the latter.

mod alter;
mod compact;
mod create;
mod describe;
mod evolve;
mod insert;
pub mod namespaces;
mod procedures;
mod replace_columns;
mod replace_matching;
mod row_changes;
mod upkeep;
mod write;

use std::sync::Arc;

use firesteel_lakehouse::{AsOf, Rows, Version};
use firesteel_planner::{Name, Options};
use firesteel_sources::catalog::location;

pub use self::alter::{alter, change_table, drop_table, truncate};
pub use self::create::{create, format_for};
pub use self::describe::{LakeDescription, description};
pub use self::insert::{insert, save};
pub use self::procedures::call;
pub use self::row_changes::change_rows;
pub use self::upkeep::{is_delta_table, upkeep};
use super::{Output, update_object};
use crate::catalog::lake::{Lake, METADATA_TABLE_OPTION, NamedLake};
use crate::catalog::lake_reader::{batch_of, chosen_version};
use crate::catalog::{Key, Object, quoted};
use crate::planning::Scope;
use crate::{Error, Result};

/// The table that a statement changes.
pub struct Target {
    pub lake: Lake,
    /// As the statement has it.
    pub name: Name,
    /// `None` for a path.
    pub key: Option<Key>,
    /// Those of the table, of its name and of the statement.
    pub options: Options,
}

impl Target {
    /// `None` if `name` is not that of a Delta or Iceberg table.
    pub fn find(scope: &Scope, name: &Name, options: &Options) -> Result<Option<Self>> {
        let Some(NamedLake { files, key }) = scope.find_lake(name)? else { return Ok(None) };
        files.check_options(options, scope);
        let Some((lake, options)) = files.with_options(options).lake(scope)? else {
            return Ok(None);
        };
        Ok(Some(Self { lake, name: name.clone(), key, options }))
    }

    /// For the statements that no other table takes.
    fn require(scope: &Scope, name: &Name, options: &Options, statement: &str) -> Result<Self> {
        if let Some(target) = Self::find(scope, name, options)? {
            return Ok(target);
        }
        super::tables::require(scope, name)?;
        let message =
            format!("{statement} needs a Delta or Iceberg table, which {} is not.", quoted(name));
        Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message).at(name.span))
    }

    /// The version that a change follows: the latest, or the head of a branch.
    fn head(&self, scope: &Scope) -> Result<Arc<dyn Version>> {
        let options = firesteel_sources::Options::new(&self.options, &scope.settings);
        let as_of = chosen_version(&options, &scope.settings)?;
        let is_branch = options.get("branch").is_some() && matches!(self.lake, Lake::Iceberg(_));
        if options.get(METADATA_TABLE_OPTION).is_some() || as_of != AsOf::Latest && !is_branch {
            let message = format!("{} stands for rows that can only be read.", quoted(&self.name));
            return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
        }
        scope.on_engine_threads(|| self.lake.require_version(&as_of))
    }

    /// Whether `folder` is its own.
    pub fn is_at(&self, scope: &Scope, folder: &str) -> Result<bool> {
        let own = self.head(scope)?.definition().location.unwrap_or_default();
        Ok(location::canonical(&own) == location::canonical(folder))
    }

    /// Its cache, and those of the views on it, are out of date.
    fn note_change(&self, scope: &Scope) {
        if let Some(key) = &self.key {
            update_object(scope, key, Object::refresh);
        }
    }
}

impl Output {
    fn of_rows(rows: Rows) -> Result<Self> {
        let batch = (!rows.fields.is_empty()).then(|| batch_of(&rows)).transpose()?;
        Ok(Self { fields: rows.fields, rows: batch, ..Self::default() })
    }
}
