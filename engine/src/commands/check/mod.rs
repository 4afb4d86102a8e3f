//! Finds what would stop statements, without reading their rows or changing anything.
//!
//! Three things keep a check from having effects. Its engine's stores are overlays in memory. That
//! engine begins no write and starts no job that scans a table. And a statement reaches the code
//! that runs it only if `Check::dispatch` lists its kind; any other is reported as unchecked.

mod lake;
mod script;
mod tables;
mod values;

use std::collections::{BTreeMap, HashSet};

use firesteel_planner::unresolved::ExecuteImmediate;
use firesteel_planner::{ExplainMode, Namespace, ObjectKind, Query, Statement, TableRules};
use firesteel_runtime::Reuse;
use firesteel_types::Span;

use crate::catalog::Key;
use crate::planning::{Scope, guarded};
use crate::scripting::immediate::{require_shallow, with_inner};
use crate::{Error, Result, Session};

/// What a check has to say of a statement, or of one in a script.
pub struct Finding {
    /// Of that statement, in the text that was checked.
    pub span: Span,
    pub verdict: Verdict,
    /// Has the cause, and the exact place.
    pub error: Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fails,
    /// It fails, and a handler of its script takes the error.
    Handled,
    /// Only running it would tell.
    Unchecked,
}

/// One job, whose statements see what the earlier ones would have done.
pub struct Check {
    session: Session,
    /// The Delta and Iceberg tables that the job has made or altered.
    lake_tables: BTreeMap<Key, TableRules>,
    /// Those that the job has made in other catalogs than the session's.
    namespaces: HashSet<Namespace>,
    /// Those that the job has written files into.
    folders: Vec<String>,
}

/// Is not an error of the job's, and has a class only to travel like one.
const UNCHECKED: &str = "UNCHECKED";

fn unchecked(reason: impl Into<String>) -> Error {
    Error::new(UNCHECKED, reason)
}

impl Check {
    /// It begins with the settings and temporary objects of `session`, which it does not change.
    pub fn new(session: &Session) -> Self {
        let (lake_tables, namespaces, folders) = Default::default();
        Self { session: session.copy_for_check(), lake_tables, namespaces, folders }
    }

    /// Has the settings that the job has made so far.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// Nothing is found in a statement that would run, as far as its text and the catalog tell.
    pub fn statement(&mut self, sql: &str) -> Vec<Finding> {
        let (scope, mut findings) = (self.session.scope(sql), vec![]);
        let outcome = guarded(sql, || match scope.parse()?.0 {
            Statement::Script(script) => self.script(&scope, &script, &mut findings),
            statement => self.dispatch(&scope, statement, 0),
        });
        let span = Span { start: 0, end: sql.len() as u32 };
        findings.extend(outcome.err().map(|error| self.finding(&scope, span, error)));
        findings
    }

    /// An error may come only from what a check leaves undone.
    fn finding(&self, scope: &Scope, span: Span, error: Error) -> Finding {
        let text = &scope.sql[span.start as usize..span.end as usize];
        let reason = if error.class() == UNCHECKED {
            Some(error.message().to_owned())
        } else if error.class() == "PATH_NOT_FOUND"
            && self.folders.iter().any(|it| error.message().contains(it.trim_end_matches('/')))
        {
            Some("It reads files that the job has yet to write.".to_owned())
        } else if self.needs_lake_log(text, &error) {
            Some("It reads the history of a table that the job has yet to write.".to_owned())
        } else {
            values::unknown_variable(scope, text, &error)
                .map(|name| format!("It depends on `{name}`, whose value only a run would tell."))
        };
        let (verdict, error) = match reason {
            Some(reason) => {
                (Verdict::Unchecked, unchecked(reason).at(error.span().unwrap_or_default()))
            }
            None => (Verdict::Fails, error),
        };
        Finding { span, verdict, error: error.located_in(&scope.sql) }
    }

    /// `depth` counts the `EXECUTE IMMEDIATE`s around it.
    fn dispatch(&mut self, scope: &Scope, statement: Statement, depth: usize) -> Result<()> {
        match statement {
            Statement::Query(query) => plan(scope, &query),
            Statement::ExecuteImmediate(given) => self.immediate(scope, &given, depth),
            Statement::SetVariables { names, values } => values::set(scope, &names, values),

            // These change nothing but the session and the overlay.
            Statement::CreateView { .. }
            | Statement::CreatePermanentView { .. }
            | Statement::CreateViewUsing { .. }
            | Statement::CreateFunction { .. }
            | Statement::DropFunction { .. }
            | Statement::AddResources { .. }
            | Statement::DeclareVariables { .. }
            | Statement::DropVariable { .. }
            | Statement::Set { .. }
            | Statement::SetTimeZone(_)
            | Statement::Reset { .. }
            | Statement::UseCatalog(_)
            | Statement::Uncache { .. }
            | Statement::DescribeQuery(_)
            | Statement::DescribeFunction { .. }
            | Statement::RefreshFunction(_) => run(scope, statement),

            Statement::ClearCache
            | Statement::RefreshPath
            | Statement::ListResources { .. }
            | Statement::ShowSettings { .. }
            | Statement::ShowCatalogs { .. }
            | Statement::ShowCollations { .. }
            | Statement::ShowCurrentNamespace => Ok(()),
            Statement::Show { database, .. }
            | Statement::ShowTableExtended { database, .. }
            | Statement::ShowTablesAsJson { database, .. }
            | Statement::ShowFunctions { database, .. }
            | Statement::AnalyzeTables { database, .. } => {
                database.map_or(Ok(()), |name| self.require_namespace(scope, &name).map(drop))
            }
            Statement::DescribeDatabase { name, .. } | Statement::AlterDatabase { name, .. } => {
                self.require_namespace(scope, &name).map(drop)
            }
            Statement::ShowColumns(name)
            | Statement::Refresh(name)
            | Statement::ShowCreateTable { name, .. }
            | Statement::ShowPartitions { name, .. }
            | Statement::ShowProperties { name, .. }
            | Statement::DescribeTable { name, .. }
            | Statement::DescribeTableAsJson { name, .. }
            | Statement::DescribeColumn { table: name, .. }
            | Statement::AnalyzeTable { name, .. } => tables::require(scope, &name),
            Statement::Cache { name, query: None, .. } => plan(scope, &Query::table(name)),
            Statement::Cache { name, query: Some(query), .. } => {
                let (replace, columns, default_collation) = Default::default();
                run(
                    scope,
                    Statement::CreateView { name, replace, columns, default_collation, query },
                )
            }

            Statement::Use(name) => self.choose_namespace(scope, name),
            Statement::CreateDatabase { .. } => self.create_database(scope, statement),
            Statement::Drop { kind: ObjectKind::Database, name, if_exists, cascade } => {
                super::at(&name, self.drop_database(scope, &name, if_exists, cascade))
            }
            Statement::Drop { kind, name, if_exists, .. } => {
                super::at(&name, self.drop_table(scope, kind, &name, if_exists))
            }
            Statement::CreateTable { ref name, replace, if_not_exists, definition } => {
                let claim = super::Claim { name, kind: ObjectKind::Table, replace, if_not_exists };
                super::at(name, self.create_table(scope, claim, *definition))
            }
            Statement::Alter { kind, name, change } => {
                super::at(&name, self.alter(scope, kind, &name, change))
            }
            Statement::Truncate { name, .. } => super::at(&name, self.truncate(scope, &name)),
            Statement::Upkeep { name, .. } => super::at(&name, self.require_lake(scope, &name)),
            Statement::Load(load) => tables::require(scope, &load.table),

            Statement::Insert(..)
            | Statement::ChangeRows(_)
            | Statement::InsertDirectory { .. } => self.write(scope, statement),
            Statement::MultiInsert(inserts) => {
                inserts.into_iter().try_for_each(|insert| self.write(scope, insert))
            }
            Statement::Explain { statement, .. } => match *statement {
                Statement::Query(query) => plan(scope, &query),
                write @ (Statement::Insert(..) | Statement::ChangeRows(_)) => {
                    self.write(scope, write)
                }
                _ => Err(unchecked("Only its syntax is checked.")),
            },
            _ => Err(unchecked("Only the syntax of this kind of statement is checked.")),
        }
    }

    /// Plans it as `EXPLAIN` does.
    fn write(&mut self, scope: &Scope, statement: Statement) -> Result<()> {
        if let Some(outcome) = self.write_to_lake_table(scope, &statement) {
            return outcome;
        }
        if let Statement::InsertDirectory { path, options, .. } = &statement {
            self.folders.extend(path.clone().or_else(|| super::take_path(&mut options.clone())));
        }
        run(scope, Statement::Explain { mode: ExplainMode::Simple, statement: Box::new(statement) })
    }

    fn immediate(&mut self, scope: &Scope, given: &ExecuteImmediate, depth: usize) -> Result<()> {
        require_shallow(depth)?;
        if given.into.is_empty() {
            return with_inner(scope, given, |inner, it| self.dispatch(inner, it, depth + 1));
        }
        let targets = super::variables::Targets::find(scope, &given.into)?;
        let outcome = with_inner(scope, given, |inner, statement| match statement {
            Statement::Query(query) => values::of_query(inner, &targets, query),
            _ => Err(Error::internal("INTO has no query")),
        });
        values::store(scope, &targets, outcome)
    }
}

fn run(scope: &Scope, statement: Statement) -> Result<()> {
    super::run(scope, statement).map(drop)
}

fn plan(scope: &Scope, query: &Query) -> Result<()> {
    scope.plan(scope.analyze_closed(query)?, Reuse::Once).map(drop)
}
