//! Takes a query through the planner's phases, up to a job that can start.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use firesteel_plan::logical::Plan;
use firesteel_plan::stages::Job;
use firesteel_planner::single_row::reads_no_table;
use firesteel_planner::unresolved::{Parameter as Marker, Relation};
use firesteel_planner::{
    Analyzed, Grammar, MemoryFallback, Namespace, Outline, Parameter, Query, QueryContext,
    Statement, cut_into_stages, optimize, parse_statement_with, plan_physical,
};
use firesteel_runtime::{Capacity, Destination, JobRun, PreparedJob, Reuse, Runtime};
use firesteel_sources::redact;
use firesteel_types::{CancelToken, Collation, DataType, Field, Settings, Value};
use parking_lot::Mutex;

use crate::catalog::{Reads, Resolver};
use crate::commands::identifier_text;
use crate::recursion::add_computations;
use crate::result_schema::ResultSchema;
use crate::scripting::Locals;
use crate::{BatchStream, Error, Result, Session};

/// Each is spoilt by a write that commits while the query's tables are being opened.
const MAX_SNAPSHOT_ATTEMPTS: usize = 100;

/// The border of the engine: a panic becomes an error, and an error loses its secrets and gets its
/// line and column.
pub fn guarded<T>(sql: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
    outcome.map_err(|error| without_secrets(error, redact::calls_cipher(sql)).located_in(sql))
}

/// With `takes_key`, any string may be a part of a key.
pub(crate) fn without_secrets(error: Error, takes_key: bool) -> Error {
    let mut message = redact::without_passwords(error.message());
    if takes_key {
        message = redact::without_quoted(&message).into_owned();
    }
    if message == error.message() {
        return error;
    }
    let shown = Error::of_class(error.class().to_owned().into(), message);
    let shown = shown.at(error.span().unwrap_or_default());
    if error.is_transient() { shown.transient() } else { shown }
}

/// A statement's text, and what it keeps from the moment at which it was given.
#[derive(Clone)]
pub struct Scope {
    pub session: Session,
    pub sql: Arc<str>,
    pub settings: Arc<Settings>,
    pub namespace: Namespace,
    /// Those of the script that the statement is in.
    pub locals: Locals,
    /// Whether the statement only shows a plan, and so must not run a script to load a cache.
    pub only_explains: bool,
}

#[derive(Clone)]
pub struct Analysis {
    pub plan: Plan,
    pub parameters: Vec<Parameter>,
    pub declared_fields: Vec<Field>,
    pub outline: Option<Outline>,
    pub context: QueryContext,
    pub reads: Reads,
}

impl Analysis {
    pub fn require_no_parameters(&self) -> Result<()> {
        self.parameters.first().map_or(Ok(()), |parameter| match &parameter.name {
            Some(name) => Err(unbound_parameter(&format!(":{name}"))),
            None => Err(unbound_parameter("number 1")),
        })
    }
}

/// Gives the value for each `:name` or `?` of a statement.
pub type ParameterValues<'a> = &'a dyn Fn(&Marker) -> Result<(Value, DataType)>;

pub fn unbound_parameter(label: &str) -> Error {
    Error::new("UNBOUND_SQL_PARAMETER", format!("The parameter {label} has no value."))
}

/// A query that is ready to start. It does not hold its session, which may hold it as a view of an
/// RDD and would then never be freed.
pub struct Planned {
    runtime: Runtime,
    pub result_schema: Arc<ResultSchema>,
    pub parameters: Vec<Parameter>,
    pub reads: Reads,
    job: Mutex<Arc<PreparedJob>>,
    optimized: Mutex<(Plan, QueryContext)>,
    reuse: Reuse,
    destination: Destination,
}

impl Planned {
    pub fn start(&self, parameters: Vec<Value>, cancel: &CancelToken) -> JobRun {
        self.job().start(parameters, cancel.clone(), &self.destination)
    }

    pub(crate) fn takes_key(&self) -> bool {
        self.optimized.lock().1.takes_key
    }

    pub fn job(&self) -> Arc<PreparedJob> {
        Arc::clone(&self.job.lock())
    }

    /// Plans the query again, for all later runs.
    pub fn fall_back(&self, memory_fallback: MemoryFallback) -> Result<()> {
        let (plan, mut context) = self.optimized.lock().clone();
        context.memory_fallback = memory_fallback;
        *self.job.lock() = job_of(&self.runtime, &plan, &context, self.reuse)?;
        Ok(())
    }
}

impl Scope {
    /// The statement, and what the names that it computes with `IDENTIFIER` rest on.
    pub fn parse(&self) -> Result<(Statement, Reads)> {
        self.parse_with(None)
    }

    /// With `values` in the places of its parameters.
    pub fn parse_with(&self, values: Option<ParameterValues<'_>>) -> Result<(Statement, Reads)> {
        self.resolve(parse_statement_with(&self.sql, Grammar::of(&self.settings), values)?, values)
    }

    /// Computes the names of a `statement` that has been parsed from its text.
    pub(crate) fn resolve(
        &self,
        mut statement: Statement,
        values: Option<ParameterValues<'_>>,
    ) -> Result<(Statement, Reads)> {
        let mut reads = Reads::default();
        while let Statement::Unresolved(identifiers) = statement {
            let texts = identifiers.arguments().map(|it| identifier_text(self, it, &mut reads));
            let texts = texts.collect::<Result<_>>()?;
            statement = identifiers.resolve(&self.sql, texts, values)?;
        }
        if let Statement::CreatePermanentView { definition, .. } = &statement
            && values.is_some()
            && !matches!(definition.query.relation(), Relation::Metrics(_))
        {
            let refuse = |_: &Marker| {
                let class = "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT";
                let message = "A permanent view is kept as its text, which can have no parameters.";
                Err(Error::new(class, message))
            };
            parse_statement_with(&definition.text, Grammar::of(&self.settings), Some(&refuse))
                .map_err(Error::unplaced)?;
        }
        Ok((statement, reads))
    }

    /// Against the tables as they are now.
    pub fn analyze(&self, query: &Query) -> Result<Analysis> {
        self.analyze_with(query, Resolver::new(self, &self.session.catalog()))
    }

    pub fn analyze_with(&self, query: &Query, resolver: Resolver<'_>) -> Result<Analysis> {
        self.analyze_under(query, resolver, &Collation::Plain, usize::MAX)
    }

    fn analyze_under(
        &self,
        query: &Query,
        resolver: Resolver<'_>,
        default_collation: &Collation,
        view_levels: usize,
    ) -> Result<Analysis> {
        let Capacity { machines, threads, memory } = self.session.runtime().capacity()?;
        let mut attempts = 1..=MAX_SNAPSHOT_ATTEMPTS;
        let (analyzed, mut context) = loop {
            attempts.next().ok_or_else(tables_keep_changing)?;
            let mut context = QueryContext::new(Settings::clone(&self.settings), threads, memory)?;
            context.default_collation = default_collation.clone();
            context.machines = machines;
            context.expanded_view_levels = view_levels;
            let analyzed = firesteel_planner::analyze(query, &resolver, &mut context);
            if resolver.confirm_snapshot() {
                break (analyzed?, context);
            }
        };
        let Analyzed { plan, parameters, declared_fields, recursions, outline } = analyzed;
        add_computations(self, recursions, &mut context.resources)?;
        Ok(Analysis {
            plan,
            parameters,
            declared_fields,
            outline,
            context,
            reads: resolver.into_reads(),
        })
    }

    /// For a query that is given no values, and so may have no parameters.
    pub fn analyze_closed(&self, query: &Query) -> Result<Analysis> {
        self.analyze_definition(query, &Collation::Plain)
    }

    /// Like `analyze_closed`, for the query of a table or a view that has a default collation.
    pub fn analyze_definition(&self, query: &Query, default: &Collation) -> Result<Analysis> {
        self.analyze_down_to(usize::MAX, query, default)
    }

    /// The same with only so many `view_levels` written out. If there are more, it cannot be run.
    pub(crate) fn analyze_down_to(
        &self,
        view_levels: usize,
        query: &Query,
        default: &Collation,
    ) -> Result<Analysis> {
        let catalog = self.session.catalog();
        let analysis =
            self.analyze_under(query, Resolver::new(self, &catalog), default, view_levels)?;
        analysis.require_no_parameters()?;
        Ok(analysis)
    }

    pub fn plan(&self, analysis: Analysis, reuse: Reuse) -> Result<Arc<Planned>> {
        self.plan_for(Destination::Caller, analysis, reuse)
    }

    pub fn plan_for(
        &self,
        destination: Destination,
        analysis: Analysis,
        reuse: Reuse,
    ) -> Result<Arc<Planned>> {
        let Analysis { plan, parameters, mut context, reads, .. } = analysis;
        let result_schema = Arc::new(ResultSchema::of_plan(&plan, context.environment.clone()));
        let plan = optimize(plan, &mut context)?;
        let runtime = self.session.runtime().clone();
        let job = Mutex::new(job_of(&runtime, &plan, &context, reuse)?);
        let optimized = Mutex::new((plan, context));
        Ok(Arc::new(Planned {
            runtime,
            result_schema,
            parameters,
            reads,
            job,
            optimized,
            reuse,
            destination,
        }))
    }

    /// Plans a query without parameters, and starts it.
    pub fn run(&self, analysis: Analysis) -> Result<BatchStream> {
        if self.session.only_checks() && !reads_no_table(&analysis.plan) {
            return Err(Error::internal("a check has begun to read rows"));
        }
        Ok(BatchStream::of_job(self, self.plan(analysis, Reuse::Once)?, Vec::new()))
    }
}

fn tables_keep_changing() -> Error {
    let message = format!(
        "The query's tables changed each of the {MAX_SNAPSHOT_ATTEMPTS} times that they were opened."
    );
    Error::new("CONCURRENT_QUERY", message)
}

pub fn job_of(
    runtime: &Runtime,
    optimized: &Plan,
    context: &QueryContext,
    reuse: Reuse,
) -> Result<Arc<PreparedJob>> {
    let job = cut_into_stages(&plan_physical(optimized, context)?, context)?;
    prepare_job(runtime, job, context, reuse)
}

pub fn prepare_job(
    runtime: &Runtime,
    job: Job,
    context: &QueryContext,
    reuse: Reuse,
) -> Result<Arc<PreparedJob>> {
    let QueryContext { resources, environment, settings, .. } = context;
    runtime.prepare(job, resources.clone(), environment.clone(), settings, reuse)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_internal_error() {
        let error = guarded::<()>("", || panic!("row {} is lost", 1 + 2)).unwrap_err();
        assert_eq!(error.class(), "INTERNAL_ERROR");
        assert!(error.message().contains("row 3 is lost"));
    }
}
