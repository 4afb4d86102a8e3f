//! Runs the statements that are not queries.

mod cache;
mod describe;
mod file_tables;
mod functions;
mod insert;
mod settings;
mod single_row;
mod tables;
mod variables;
mod views;
mod write;

use std::sync::Arc;

use firesteel_planner::{ExplainMode as Mode, ObjectKind, Statement};
use firesteel_types::{Batch, ColumnBuilder, DataType, Datum, Field};

pub use self::single_row::identifier_text;
pub use self::views::{require_distinct_names, take_path};
pub use self::write::{FileTarget, write_files};
use crate::catalog::Catalog;
use crate::explain::explain;
use crate::planning::Scope;
use crate::{Error, ExplainMode, QueryStats, Result};

/// What a command answers; most answer no columns and no rows.
#[derive(Default)]
pub struct Output {
    pub fields: Vec<Field>,
    pub rows: Option<Batch>,
    /// Of the query that it ran, if it ran one.
    pub stats: QueryStats,
}

impl Output {
    fn table<'a, const N: usize>(
        columns: [(&str, DataType); N],
        rows: impl IntoIterator<Item = [Datum<'a>; N]>,
    ) -> Result<Self> {
        let rows: Vec<_> = rows.into_iter().collect();
        let fields = Vec::from(columns.map(|(name, data_type)| Field::new(name, data_type)));
        let columns = fields.iter().enumerate().map(|(index, field)| {
            ColumnBuilder::collect(field.data_type.repr(), rows.iter().map(|row| row[index]))
        });
        let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: rows.len() };
        Ok(Self { fields, rows: Some(batch), ..Self::default() })
    }

    /// One column of strings.
    fn list<'a>(column: &str, items: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        Self::table([(column, DataType::String)], items.into_iter().map(|item| [item.into()]))
    }
}

impl From<QueryStats> for Output {
    fn from(stats: QueryStats) -> Self {
        Self { stats, ..Self::default() }
    }
}

pub fn run(scope: &Scope, statement: Statement) -> Result<Output> {
    let silent = |outcome: Result<()>| outcome.map(|()| Output::default());
    match statement {
        Statement::Query(_) => Err(Error::internal("a query was taken for a command")),
        Statement::Explain { mode, statement } => {
            let Statement::Query(query) = *statement else {
                return Err(Error::not_implemented("Explaining a command"));
            };
            Output::list("plan", [&*explain(scope, &query, explain_mode(mode))?])
        }
        Statement::CreateView { name, replace, query } => {
            silent(views::create(scope, &name, replace, query))
        }
        Statement::CreatePermanentView { name, replace, if_not_exists, query } => {
            silent(tables::create_view(scope, &name, replace, if_not_exists, query))
        }
        Statement::CreateViewUsing { name, replace, schema, format, mut options } => {
            file_tables::allow_no_path(scope, &format, &mut options);
            silent(views::create_using(scope, &name, replace, schema, &format, options))
        }
        Statement::CreateTable { name, replace, if_not_exists, definition } => {
            tables::create(scope, &name, replace, if_not_exists, definition).map(Output::from)
        }
        Statement::CreateDatabase { name, if_not_exists } => {
            silent(tables::create_database(scope, &name, if_not_exists))
        }
        Statement::Insert { table, overwrite, columns, query } => {
            let stats = insert::insert(scope, &table, overwrite, &columns, &query);
            stats.map(Output::from).map_err(|error| error.at(table.span))
        }
        Statement::InsertDirectory { path, format, options, query } => {
            write::overwrite_directory(scope, path, &format, options, &query).map(Output::from)
        }
        Statement::Drop { kind: ObjectKind::Database, name, if_exists, cascade } => {
            silent(tables::drop_database(scope, &name, if_exists, cascade))
        }
        Statement::Drop { kind, name, if_exists, .. } => {
            silent(views::drop(scope, kind, &name, if_exists))
        }
        Statement::Use(name) => silent(tables::use_database(scope, &name)),
        Statement::Cache { name, lazy, query } => {
            cache::cache(scope, &name, lazy, query).map(Output::from)
        }
        Statement::Uncache { name, if_exists } => silent(cache::uncache(scope, &name, if_exists)),
        Statement::ClearCache => silent(cache::clear(scope)),
        Statement::Refresh(name) => silent(cache::refresh(scope, &name)),
        Statement::Truncate(name) => silent(insert::truncate(scope, &name)),
        Statement::AnalyzeTable { name, columns } => silent(tables::analyze(scope, name, &columns)),
        Statement::DeclareVariables { names, replace, data_type, default } => {
            silent(variables::declare(scope, &names, replace, data_type, default))
        }
        Statement::SetVariables { names, values } => silent(variables::set(scope, &names, values)),
        Statement::DropVariable { name, if_exists } => {
            silent(variables::drop(scope, &name, if_exists))
        }
        Statement::CreateFunction { function, replace } => {
            silent(functions::create(scope, function, replace))
        }
        Statement::DropFunction { name, if_exists } => {
            silent(functions::drop(scope, &name, if_exists))
        }
        Statement::ShowSettings { key } => settings::show(scope, key.as_deref()),
        Statement::Set { key, value } => settings::set(scope, &key, &value),
        Statement::SetTimeZone(zone) => settings::set_time_zone(scope, zone),
        Statement::Reset { key } => silent(settings::reset(scope, key.as_deref())),
        Statement::Show { kind, database, pattern } => {
            describe::show(scope, kind, database.as_ref(), pattern.as_deref())
        }
        Statement::ShowColumns(name) => describe::show_columns(scope, name),
        Statement::ShowFunctions { built_in, temporary, pattern } => {
            describe::show_functions(scope, built_in, temporary, pattern.as_deref())
        }
        Statement::DescribeTable(name) => describe::table(scope, name),
        Statement::DescribeQuery(query) => describe::columns(scope, &query, None),
        Statement::DescribeFunction { name, extended } => {
            describe::function(scope, &name, extended)
        }
    }
}

fn explain_mode(mode: Mode) -> ExplainMode {
    match mode {
        Mode::Simple => ExplainMode::Simple,
        Mode::Formatted => ExplainMode::Formatted,
        Mode::Extended => ExplainMode::Extended,
        Mode::Cost => ExplainMode::Cost,
        Mode::Codegen => ExplainMode::Codegen,
    }
}

/// Makes one change, which others see whole or not at all. A `change` that fails changes nothing.
fn change_catalog<T>(scope: &Scope, change: impl FnOnce(&mut Catalog) -> Result<T>) -> Result<T> {
    scope.session.change(|state| change(Arc::make_mut(&mut state.catalog)))
}
