//! `INSERT` and `LOAD DATA`.

use std::cell::Cell;

use firesteel_planner::unresolved::{Expression, Insert, InsertColumns, Load};
use firesteel_planner::{
    Assignment, Conversion, Name, Query, Statement, TableRules, assign, parse_expression,
    plan_inserted_rows,
};
use firesteel_syntax::ddl::default_of;
use firesteel_types::{ColumnRule, Existing, Field, Table, Value, with_stack};

use super::defaults::{is_about_default, with_default_values};
use super::lake::{self, Target};
use super::tables::{require, require_table};
use super::write::{Execution, Write};
use super::{Output, run_write, update_object};
use crate::catalog::{Definition, Files, Object, Resolver, Stored, quoted};
use crate::field_names::positions;
use crate::planning::{Analysis, Scope};
use crate::{Error, Result};

struct Insertion<'a> {
    scope: &'a Scope,
    statement: &'a Insert,
    query: &'a Query,
    execution: Execution<'a>,
    /// The table's, with their defaults.
    columns: &'a [Field],
}

pub fn insert(
    scope: &Scope,
    statement: &Insert,
    query: &Query,
    execution: Execution,
) -> Result<Output> {
    let name = &statement.table;
    if let Some(target) = Target::find(scope, name, &statement.options)? {
        return naming_overflows(name, lake::insert(scope, &target, statement, query, execution));
    }
    let (key, object) = require(scope, name)?;
    if statement.replace_where.is_some()
        || statement.replace_matching.is_some()
        || statement.evolves_schema
    {
        let message = "Only a Delta or Iceberg table takes REPLACE or schema evolution.";
        return Err(Error::new("UNSUPPORTED_FEATURE.TABLE_OPERATION", message));
    }
    let columns = object.stored().map_or(&[][..], |stored| &stored.table.columns);
    let insertion = Insertion { scope, statement, query, execution, columns };
    let outcome = match &*object.definition {
        Definition::Files(files) => insertion.of_files(files),
        Definition::Stored(stored) if !object.is_view() => insertion.of_stored(stored),
        _ => {
            let message = format!("{} is a view, whose rows cannot be changed.", quoted(name));
            Err(Error::new("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", message))
        }
    };
    let output = naming_overflows(name, outcome)?;
    if execution.writes() {
        // Its cache, and those of the views on it, are out of date.
        update_object(scope, &key, Object::refresh);
    }
    Ok(output)
}

/// Runs all of `inserts` before the first of them commits. So each reads the tables as they were
/// before the statement, and a query that fails changes none of them.
pub fn multi_insert(scope: &Scope, inserts: &[Statement]) -> Result<Output> {
    let Some((last, earlier)) = inserts.split_last() else { return Ok(Output::default()) };
    let have_run = Cell::new(false);
    let run_earlier = || match have_run.replace(true) {
        true => Ok(()),
        false => with_stack(|| multi_insert(scope, earlier)).map(drop),
    };
    let execution = Execution { before_commit: Some(&run_earlier), ..Execution::plain() };
    let output = run_write(scope, last.clone(), execution)?;
    // An insert that finds nothing to do has no commit.
    run_earlier().map(|()| output)
}

pub fn load(scope: &Scope, statement: &Load) -> Result<()> {
    let Load { path, is_local, overwrite, table: name, partition } = statement;
    let (key, table) = require_table(scope, name)?;
    if !table.storage()?.hive {
        let message = format!(
            "LOAD DATA needs a table that is made with STORED AS, which {} is not. Use INSERT.",
            table.name
        );
        return Err(Error::new("_LEGACY_ERROR_TEMP_1261", message));
    }
    table.require_writable()?;
    let filter = table.partition_filter(partition, &scope.settings)?;
    let existing = if *overwrite { Existing::Replace } else { Existing::Append };
    let load = || table.load(path, &filter, existing, *is_local, &scope.settings);
    let outcome = scope.on_engine_threads(load);
    update_object(scope, &key, Object::refresh);
    outcome.map_err(|error| match error.class() {
        "PATH_NOT_FOUND" => Error::new("LOAD_DATA_PATH_NOT_EXISTS", error.message()),
        _ => error,
    })
}

/// The casts to the columns of `table` are placed at its name, which tells them from a query's own.
pub fn naming_overflows(table: &Name, outcome: Result<Output>) -> Result<Output> {
    outcome.map_err(|error| {
        let class = error.class().split('.').next();
        let is_overflow = matches!(class, Some("CAST_OVERFLOW" | "NUMERIC_VALUE_OUT_OF_RANGE"));
        match is_overflow && error.span() == Some(table.span) {
            true => Error::new("CAST_OVERFLOW_IN_TABLE_INSERT", error.message()),
            false => error,
        }
    })
}

impl Insertion<'_> {
    fn default_of(&self, field: &Field) -> Option<&str> {
        self.columns.iter().find(|column| column.name == field.name).and_then(default_of)
    }

    /// As in Spark, `DEFAULT` stands for a column's default only if the query has no such column.
    fn analyze_rows(&self, fields: &[Field], fixed: &[Option<Value>]) -> Result<Analysis> {
        match self.scope.analyze_closed(self.query) {
            Err(error) if is_about_default(&error) => {}
            outcome => return outcome,
        }
        let first_fixed = fields.len() - fixed.len();
        let is_open = |at: &usize| at.checked_sub(first_fixed).is_none_or(|at| fixed[at].is_none());
        let default_at = |position: usize, written: &Expression| {
            let target = match &self.statement.columns {
                InsertColumns::InOrder => (0..fields.len()).filter(is_open).nth(position),
                InsertColumns::Listed(names) => positions(fields, names)?.get(position).copied(),
                InsertColumns::ByName => {
                    let Some(alias) = written.alias() else { return Ok(written.clone()) };
                    positions(fields, &[alias.to_string()])?.pop()
                }
            };
            // A value that has no column is refused later.
            let Some(field) = target.map(|at| &fields[at]) else { return Ok(Expression::null()) };
            let value = self.default_of(field).map_or(Ok(Expression::null()), parse_expression)?;
            let value = value.cast(&field.data_type.plain());
            Ok(written.alias().map_or(value.clone(), |alias| value.named(alias)))
        };
        let query = with_default_values(self.query, &default_at)?;
        self.scope.analyze_closed(&query).map_err(|error| match is_about_default(&error) {
            true => {
                let message = "DEFAULT can only be a whole value of the rows that are inserted.";
                Error::new("DEFAULT_PLACEMENT_INVALID", message)
                    .at(error.span().unwrap_or_default())
            }
            false => error,
        })
    }

    /// `None` if no column has a default.
    fn rules(&self, fields: &[Field]) -> Option<TableRules> {
        let rule = |field| Some(ColumnRule::Default(self.default_of(field)?.to_owned()));
        let rules = Vec::from_iter(fields.iter().map(rule));
        rules.iter().any(Option::is_some).then(|| TableRules {
            fields: fields.to_vec(),
            rules,
            checks: Vec::new(),
            null_error_class: "NOT_NULL_ASSERT_VIOLATION",
            takes_any_cast: false,
        })
    }

    /// Into a `table` with these `fields`, of which the last have the `fixed` values.
    fn write(
        &self,
        table: &dyn Table,
        fields: &[Field],
        fixed: &[Option<Value>],
        options: &[(String, String)],
    ) -> Result<Output> {
        let Insert { table: name, columns, partition, overwrite, .. } = self.statement;
        let mut rows = self.analyze_rows(fields, fixed)?;
        let conversion = Conversion::strict(columns, name.span);
        let assignment = Assignment { fields, fixed, columns, conversion };
        rows.plan = match self.rules(fields) {
            None => assign(&rows.plan, &assignment, &rows.context)?,
            Some(rules) => {
                let catalog = self.scope.session.catalog();
                let resolver = Resolver::new(self.scope, &catalog);
                plan_inserted_rows(&rows.plan, &assignment, &rules, &resolver, &mut rows.context)?
            }
        };
        let existing = if *overwrite { Existing::Replace } else { Existing::Append };
        Write { partition, options, ..Write::to(table, existing) }.run(
            self.scope,
            rows,
            self.execution,
        )
    }

    /// For a view of files, a database or a user's source, and for a table whose folders are not
    /// registered as its partitions.
    fn of_files(&self, files: &Files) -> Result<Output> {
        let Self { scope, statement, .. } = *self;
        if !statement.partition.is_empty() || !statement.dynamic_partition.is_empty() {
            let message = "A PARTITION clause needs a table that was made with PARTITIONED BY.";
            return Err(Error::new("PARTITIONS_NOT_FOUND", message));
        }
        files.check_options(&statement.options, scope);
        let mut options = statement.options.clone();
        if files.is_database() {
            // The rows are replaced, and the table keeps its keys, indexes and grants.
            options.push(("truncate".into(), "true".into()));
        }
        self.write(&*files.table(scope)?, files.source(scope)?.fields(), &[], &options)
    }

    fn of_stored(&self, stored: &Stored) -> Result<Output> {
        let Self { scope, statement, .. } = *self;
        let table = &stored.table;
        table.require_writable()?;
        if !stored.has_own_format(scope) || has_unregistered_folders(stored, scope)? {
            return self.of_files(&stored.files);
        }
        let filter = table.partition_filter_of_rows(&statement.partition, &scope.settings)?;
        for column in &statement.dynamic_partition {
            table.partition_column(column)?;
        }
        if statement.if_not_exists {
            if filter.partition().is_none() {
                let class = "UNSUPPORTED_FEATURE.INSERT_PARTITION_SPEC_IF_NOT_EXISTS";
                let message = "IF NOT EXISTS needs a value for each partition column.";
                return Err(Error::new(class, message));
            }
            if !table.partitions(std::slice::from_ref(&filter), &scope.settings)?.is_empty() {
                return self.execution.idle();
            }
        }
        stored.files.check_options(&statement.options, scope);
        self.write(table, &table.table.columns, &filter.values, &statement.options)
    }
}

/// Whether it is an external table without partition columns, whose folders nonetheless name some.
fn has_unregistered_folders(Stored { table, files, .. }: &Stored, scope: &Scope) -> Result<bool> {
    let storage = table.storage()?;
    if !storage.external
        || table.table.is_partitioned()
        || table.store.is_only_described(&table.name)
    {
        return Ok(false);
    }
    let found = files.table(scope)?.file_layout(&scope.settings)?;
    let has_folders = found.is_some_and(|layout| !layout.partition_by.is_empty());
    if has_folders && storage.buckets.is_some() {
        let feature = "Writing buckets into folders that are not the table's partitions";
        return Err(Error::not_implemented(feature));
    }
    Ok(has_folders)
}
