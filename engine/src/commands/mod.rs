//! Runs the statements that are not queries.

mod alter;
mod alter_columns;
mod analyze;
mod buckets;
mod cache;
pub mod check;
mod collations;
mod create_table;
pub mod databases;
mod defaults;
mod describe_function;
mod describe_json;
pub mod describe_table;
mod details;
pub mod functions;
mod insert;
pub mod lake;
mod new_table;
pub(crate) mod scripts;
mod settings;
mod show;
mod show_create;
mod single_row;
mod tables;
pub(crate) mod variables;
mod views;
mod write;

use std::sync::Arc;

use firesteel_planner::{ExplainMode as Mode, Name, ObjectKind, Query, Statement};
use firesteel_sources::catalog::Database;
use firesteel_types::{Batch, ColumnBuilder, DataType, Datum, Field};

pub use self::cache::reload_caches;
pub use self::defaults::with_exists_defaults;
pub use self::show::{listed, name_filter};
pub use self::single_row::{identifier_text, single_row};
use self::tables::Claim;
pub use self::views::take_path;
pub use self::write::{Execution, Location, save};
use crate::catalog::{Catalog, Key, Object};
use crate::explain::{Explanation, explain};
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

    /// The answer of a statement that ends in `AS JSON`.
    fn json(text: &str) -> Result<Self> {
        Self::list("json_metadata", [text])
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
        Statement::Script(_) | Statement::ExecuteImmediate(_) => {
            crate::scripting::run(scope, statement)
        }
        Statement::Unresolved(_) => Err(Error::internal("a name has not been computed")),
        Statement::Explain { mode, statement } => {
            explain_statement(scope, *statement, explain_mode(mode))
        }
        Statement::CreateTable { .. }
        | Statement::Insert(..)
        | Statement::ChangeRows(_)
        | Statement::InsertDirectory { .. } => run_write(scope, statement, Execution::plain()),
        Statement::CreateView { name, replace, columns, default_collation, query } => {
            silent(views::create(scope, &name, replace, &columns, default_collation, query))
        }
        Statement::CreatePermanentView { ref name, replace, if_not_exists, definition } => {
            let claim = Claim { name, kind: ObjectKind::View, replace, if_not_exists };
            silent(at(name, views::create_permanent(scope, claim, definition)))
        }
        Statement::CreateViewUsing { name, replace, schema, format, options } => {
            silent(views::create_using(scope, &name, replace, schema, &format, options))
        }
        Statement::CreateDatabase {
            name,
            if_not_exists,
            comment,
            location,
            default_collation,
            properties,
        } => {
            let mut new =
                Database { comment, location, properties: properties.into_iter().collect() };
            collations::set_for_database(scope, &mut new, &default_collation)?;
            silent(at(&name, databases::create(scope, &name, if_not_exists, new)))
        }
        Statement::MultiInsert(inserts) => insert::multi_insert(scope, &inserts),
        Statement::Load(load) => silent(at(&load.table, insert::load(scope, &load))),
        Statement::AddResources { kind, paths } => silent(scripts::add(scope, kind, &paths)),
        Statement::ListResources { kind, paths } => scripts::list(scope, kind, &paths),
        Statement::AlterDatabase { name, change } => {
            silent(at(&name, databases::alter(scope, &name, change)))
        }
        Statement::Alter { kind, name, change } => {
            silent(at(&name, alter::alter(scope, kind, &name, change)))
        }
        Statement::Drop { kind: ObjectKind::Database, name, if_exists, cascade } => {
            silent(at(&name, databases::drop(scope, &name, if_exists, cascade)))
        }
        Statement::Drop { kind, name, if_exists, cascade: purges } => {
            silent(at(&name, tables::drop(scope, kind, &name, if_exists, purges)))
        }
        Statement::Upkeep { name, task } => {
            at(&name, lake::upkeep(scope, &name, &Vec::new(), task))
        }
        Statement::Call { name, args } => at(&name, lake::call(scope, &name, &args)),
        Statement::UseCatalog(name) => silent(lake::namespaces::choose_catalog(scope, &name)),
        Statement::ShowCatalogs { pattern } => {
            lake::namespaces::show_catalogs(scope, pattern.as_deref())
        }
        Statement::ShowCollations { pattern } => collations::show(pattern.as_deref()),
        Statement::ShowCurrentNamespace => lake::namespaces::show_current(scope),
        Statement::Use(name) => silent(databases::choose(scope, &name)),
        Statement::Cache { name, lazy, query } => {
            cache::cache(scope, &name, lazy, query).map(Output::from)
        }
        Statement::Uncache { name, if_exists } => silent(cache::uncache(scope, &name, if_exists)),
        Statement::ClearCache => silent(cache::clear(scope)),
        Statement::Refresh(name) => silent(cache::refresh(scope, &name)),
        Statement::RefreshFunction(name) => silent(at(&name, functions::refresh(scope, &name))),
        Statement::RefreshPath => silent(reload_caches(scope)),
        Statement::Truncate { name, partition } => {
            silent(at(&name, alter::truncate(scope, &name, &partition)))
        }
        Statement::AnalyzeTables { database, measured } => {
            silent(analyze::analyze_all(scope, database.as_ref(), &measured))
        }
        Statement::AnalyzeTable { name, partition: Some(partition), measured } => {
            silent(at(&name, analyze::analyze_partitions(scope, &name, &partition, &measured)))
        }
        Statement::AnalyzeTable { name, partition: None, measured } => {
            silent(at(&name, analyze::analyze(scope, &name, &measured)))
        }
        Statement::DeclareVariables { names, replace, data_type, default } => {
            silent(variables::declare(scope, &names, replace, data_type, default))
        }
        Statement::SetVariables { names, values } => silent(variables::set(scope, &names, values)),
        Statement::DropVariable { name, if_exists } => {
            silent(variables::drop(scope, &name, if_exists))
        }
        Statement::CreateFunction { function, is_temporary, replace, if_not_exists } => {
            let name = function.name.clone();
            let created = match is_temporary {
                true => functions::create_temporary(scope, *function, replace),
                false => functions::create(scope, *function, replace, if_not_exists),
            };
            silent(at(&name, created))
        }
        Statement::DropFunction { name, is_temporary, if_exists } => {
            let drop = if is_temporary { functions::drop_temporary } else { functions::drop };
            silent(at(&name, drop(scope, &name, if_exists)))
        }
        Statement::ShowSettings { key } => settings::show(scope, key.as_deref()),
        Statement::Set { key, value } => settings::set(scope, &key, &value),
        Statement::SetTimeZone(zone) => settings::set_time_zone(scope, zone),
        Statement::Reset { key } => silent(settings::reset(scope, key.as_deref())),
        Statement::Show { kind, database, pattern } => {
            show::objects(scope, kind, database.as_ref(), pattern.as_deref())
        }
        Statement::ShowTablesAsJson { database, pattern, extended } => {
            show::tables_as_json(scope, database.as_ref(), pattern.as_deref(), extended)
        }
        Statement::ShowTableExtended { database, pattern, partition } => {
            show::tables_extended(scope, database.as_ref(), pattern.as_deref(), &partition)
        }
        Statement::ShowColumns(name) => show::columns(scope, &name),
        Statement::ShowPartitions { name, partition, as_json } => {
            at(&name, describe_table::partitions(scope, &name, &partition, as_json))
        }
        Statement::ShowCreateTable { name, as_serde } => show_create::table(scope, &name, as_serde),
        Statement::ShowProperties { name, key } => describe_table::properties(scope, &name, key),
        Statement::ShowFunctions { built_in, user_defined, database, pattern } => {
            show::functions(scope, built_in, user_defined, database.as_ref(), pattern.as_deref())
        }
        Statement::DescribeTable { name, partition, extended } => {
            at(&name, describe_table::table(scope, &name, &partition, extended))
        }
        Statement::DescribeTableAsJson { name, partition } => {
            at(&name, describe_json::describe(scope, &name, &partition))
        }
        Statement::DescribeColumn { table, column, extended } => {
            at(&column, describe_table::column(scope, &table, &column, extended))
        }
        Statement::DescribeDatabase { name, extended } => {
            describe_table::database(scope, &name, extended)
        }
        Statement::DescribeQuery(query) => describe_table::query(scope, &query),
        Statement::DescribeFunction { name, extended } => {
            describe_function::describe(scope, &name, extended)
        }
    }
}

fn run_write(scope: &Scope, statement: Statement, execution: Execution) -> Result<Output> {
    match statement {
        Statement::CreateTable { ref name, replace, if_not_exists, definition } => {
            let claim = Claim { name, kind: ObjectKind::Table, replace, if_not_exists };
            let created = match at(name, lake::format_for(scope, name, &definition))? {
                Some(format) => lake::create(scope, claim, format, *definition, execution),
                None => create_table::create(scope, claim, *definition, execution),
            };
            at(name, created)
        }
        Statement::ChangeRows(changes) => {
            let name = changes.table.clone();
            at(
                &name,
                insert::naming_overflows(&name, lake::change_rows(scope, *changes, execution)),
            )
        }
        Statement::Insert(insert, query) => {
            at(&insert.table, insert::insert(scope, &insert, &query, execution))
        }
        Statement::InsertDirectory { path, format, hive_format, options, query } => {
            let format = format.ok_or(hive_format);
            write::overwrite_directory(scope, path, format, options, &query, execution)
        }
        _ => Err(Error::internal("a command was taken for a write")),
    }
}

fn explain_statement(scope: &Scope, statement: Statement, mode: ExplainMode) -> Result<Output> {
    let written: Option<Query> = match &statement {
        Statement::Query(query) => {
            let Explanation { text, stats } = explain(scope, query, mode)?;
            return Ok(Output { stats, ..Output::list("plan", [&*text])? });
        }
        Statement::MultiInsert(inserts) => {
            let mut plans = Vec::new();
            for insert in inserts {
                let rows = explain_statement(scope, insert.clone(), mode)?.rows;
                plans.extend(rows.map(|rows| {
                    String::from_utf8_lossy(rows.columns[0].get(0).as_bytes()).into_owned()
                }));
            }
            return Output::list("plan", [&*plans.join("\n")]);
        }
        Statement::Insert(_, query) | Statement::InsertDirectory { query, .. } => {
            Some(query.clone())
        }
        Statement::CreateTable { definition, .. } => definition.query.clone(),
        Statement::ChangeRows(changes) => {
            Some(changes.source.clone().unwrap_or_else(|| Query::table(changes.table.clone())))
        }
        _ => None,
    };
    let Some(query) = written else {
        if mode == ExplainMode::Analyze {
            return Err(Error::not_implemented("EXPLAIN ANALYZE of a command without a query"));
        }
        return Output::list(
            "plan",
            ["== Physical Plan ==\nExecute a command that runs no query\n"],
        );
    };
    let scope = &Scope { only_explains: mode != ExplainMode::Analyze, ..scope.clone() };
    run_write(scope, statement, Execution { explain: Some((mode, &query)), ..Execution::plain() })
}

/// Places an error that has no place yet at the name that its statement is about.
fn at<T>(name: &Name, outcome: Result<T>) -> Result<T> {
    outcome.map_err(|error| error.at(name.span))
}

fn explain_mode(mode: Mode) -> ExplainMode {
    match mode {
        Mode::Simple => ExplainMode::Simple,
        Mode::Formatted => ExplainMode::Formatted,
        Mode::Extended => ExplainMode::Extended,
        Mode::Cost => ExplainMode::Cost,
        Mode::Codegen => ExplainMode::Codegen,
        Mode::Analyze => ExplainMode::Analyze,
    }
}

/// Makes one change, which others see whole or not at all. A `change` that fails changes nothing.
fn change_catalog<T>(scope: &Scope, change: impl FnOnce(&mut Catalog) -> Result<T>) -> Result<T> {
    scope.session.change(|state| change(Arc::make_mut(&mut state.catalog)))
}

/// Changes what the session keeps for a table or a view, if that is still there.
fn update_object(scope: &Scope, key: &Key, change: impl FnOnce(&mut Object)) {
    match key.is_temporary() {
        true => scope.session.change(|state| {
            if let Some(object) = Arc::make_mut(&mut state.catalog).objects.get_mut(key) {
                change(object);
            }
        }),
        false => scope.session.stores().update(key, change),
    }
}
