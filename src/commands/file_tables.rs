//! Creates the tables whose rows are files in a given folder.

use std::fs;
use std::time::Instant;

use firesteel_planner::unresolved::Constraint;
use firesteel_planner::{Options, TableDefinition};
use firesteel_sources::{Existing, local_path};
use firesteel_types::Field;

use super::insert::positions;
use super::views::require_distinct_names;
use super::write::{FileTarget, write_files};
use crate::catalog::{Definition, Files};
use crate::planning::Scope;
use crate::stream::fields_of;
use crate::{Error, QueryStats, Result};

/// A user's format need not be given a path.
pub fn allow_no_path(scope: &Scope, format: &str, options: &mut Options) {
    if scope.session.format(format).is_some() {
        options.insert(0, ("path".to_owned(), String::new()));
    }
}

/// With a query, the folder must be empty unless the table `replaces` another.
pub fn define(
    scope: &Scope,
    path: &str,
    table: TableDefinition,
    replaces: bool,
) -> Result<(Definition, QueryStats)> {
    let TableDefinition { mut schema, constraints, format, options, partitioned_by, query, .. } =
        table;
    if constraints.iter().any(|(_, constraint)| matches!(constraint, Constraint::Char(_))) {
        return Err(Error::not_implemented("A CHAR column that is read from files"));
    }
    let (format, mut stats) = (format.as_deref().unwrap_or("parquet"), QueryStats::default());
    let is_built_in = scope.session.format(format).is_none();
    let mut missing_folder = None;
    match (&schema, query) {
        (Some(_), Some(_)) => {
            let message = "A table has either a list of columns or a query.";
            return Err(Error::new("INVALID_STATEMENT_OR_CLAUSE", message));
        }
        (None, Some(query)) => {
            let started = Instant::now();
            let analysis = scope.analyze_closed(&query)?;
            schema = Some(fields_of(&analysis.plan));
            let existing = if replaces { Existing::Replace } else { require_no_data(path)? };
            let (options, partition_by) = (&options, &partitioned_by[..]);
            let target = FileTarget { format, path, options, existing, partition_by };
            stats = write_files(scope, analysis, &target, &Ok, started)?;
        }
        (Some(_), None) if is_built_in && !path.contains(['*', '?', '[', '{']) => {
            missing_folder = Some(local_path(path)?).filter(|folder| !folder.exists());
        }
        (None, None) if !partitioned_by.is_empty() => {
            let message = "Without a list of columns, the folders say what the partitions are.";
            return Err(Error::new("SPECIFY_PARTITION_IS_NOT_ALLOWED", message));
        }
        _ => {}
    }
    let schema = schema.map(|fields| partitions_last(&fields, &partitioned_by)).transpose()?;
    missing_folder.map_or(Ok(()), fs::create_dir_all).map_err(|cause| {
        Error::new("TASK_WRITE_FAILED", format!("Cannot make the folder {path}: {cause}."))
    })?;
    let mut files = Files::new(Some(format), path, options, schema);
    (files.partitioned_by, files.constraints) = (partitioned_by, constraints);
    files.source(scope)?;
    Ok((Definition::Files(files), stats))
}

fn require_no_data(path: &str) -> Result<Existing> {
    let mut entries = fs::read_dir(local_path(path)?).into_iter().flatten().flatten();
    if entries.any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let message = format!("The folder {path} is not empty, so a query cannot fill it.");
        return Err(Error::new("LOCATION_ALREADY_EXISTS", message));
    }
    Ok(Existing::Append)
}

/// The order in which they are read.
fn partitions_last(fields: &[Field], partitioned_by: &[String]) -> Result<Vec<Field>> {
    require_distinct_names(fields)?;
    let partitions = positions(fields, partitioned_by)?;
    let stored = (0..fields.len()).filter(|at| !partitions.contains(at));
    Ok(stored.chain(partitions.iter().copied()).map(|at| fields[at].clone()).collect())
}
