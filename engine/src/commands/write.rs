//! The one way in which a query's rows reach a table: planned, run in a transaction, and committed.

use std::time::Instant;

use firesteel_plan::logical::WriteMethod;
use firesteel_planner::unresolved::HiveFormat;
use firesteel_planner::{Name, Options, Query, TableDefinition, plan_write};
use firesteel_sources::catalog::{Properties, hive_options};
use firesteel_types::{Batch, Existing, Span, Table, WriteRequest};

use super::Output;
use super::create_table::hive_storage;
use super::lake::{self, Target};
use super::views::take_path;
use crate::catalog::Files;
use crate::explain::{Explanation, analyze, phases};
use crate::field_names::require_distinct_names;
use crate::planning::{Analysis, Scope};
use crate::result_schema::fields_of;
use crate::{Error, ExplainMode, Result};

/// What is to be done with a statement that writes.
#[derive(Clone, Copy)]
pub struct Execution<'a> {
    /// When its planning began.
    pub started: Instant,
    /// If it is to be explained: how, and its query as it was parsed.
    pub explain: Option<(ExplainMode, &'a Query)>,
    /// Is called when its rows are written and not yet seen. An error aborts the write.
    pub before_commit: Option<&'a dyn Fn() -> Result<()>>,
}

impl Execution<'_> {
    pub fn plain() -> Self {
        Self { started: Instant::now(), explain: None, before_commit: None }
    }

    /// Whether the table is to change.
    pub fn writes(self) -> bool {
        self.explain.is_none_or(|(mode, _)| mode == ExplainMode::Analyze)
    }

    /// The answer of a statement that finds nothing to do.
    pub fn idle(self) -> Result<Output> {
        match self.explain {
            Some(_) => Output::list("plan", ["The target exists, so nothing is written."]),
            None => Ok(Output::default()),
        }
    }
}

pub struct Write<'a> {
    pub table: &'a dyn Table,
    pub existing: Existing,
    /// As in [`WriteRequest`].
    pub partition: &'a [(String, Option<String>)],
    pub options: &'a [(String, String)],
    /// Whether the table itself decides if two columns may have one name.
    pub leaves_names_to_table: bool,
}

impl<'a> Write<'a> {
    pub fn to(table: &'a dyn Table, existing: Existing) -> Self {
        Self { table, existing, partition: &[], options: &[], leaves_names_to_table: false }
    }

    /// The table does not change until the query has read all of its input, so that may be the
    /// table itself.
    pub fn run(&self, scope: &Scope, mut rows: Analysis, execution: Execution) -> Result<Output> {
        let Self { table, existing, partition, options, .. } = *self;
        let (settings, cancel) = (&*scope.settings, scope.session.new_cancel_token());
        let fields = &fields_of(&rows.plan);
        if !self.leaves_names_to_table {
            require_distinct_names(fields, settings.name_case())?;
        }
        super::collations::require_determinate(fields)?;
        let layout = cancel.enter(|| table.file_layout(settings))?;
        let layout = layout.as_ref();
        let (plan, target) = plan_write(&rows.plan, &table.describe(), layout, &mut rows.context)?;
        rows.plan = plan;
        if let Some((mode, query)) = execution.explain.filter(|_| !execution.writes()) {
            return Output::list("plan", [&*phases(scope, query, rows, mode)?]);
        }

        if scope.session.only_checks() {
            return Err(Error::internal("a check has begun to write"));
        }
        let has_requested_layout = target.method == WriteMethod::AsTheyCome;
        let request = WriteRequest {
            fields,
            existing,
            partition,
            layout,
            has_requested_layout,
            options,
            settings,
        };
        let Some(mut transaction) = cancel.enter(|| table.begin(&request))? else {
            return execution.idle();
        };
        rows.context.resources.set_operator(target.writer, transaction.writer());
        let output = run_tasks(scope, rows, execution, &mut |batch| {
            let mut receipts = batch.columns[0].iter();
            cancel.enter(|| receipts.try_for_each(|it| transaction.receive(it.as_bytes())))
        })?;
        execution.before_commit.map_or(Ok(()), |work| work())?;
        cancel.check()?;
        cancel.enter(|| transaction.commit()).map(|()| output)
    }
}

fn run_tasks(
    scope: &Scope,
    write: Analysis,
    execution: Execution,
    receive: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<Output> {
    if execution.explain.is_some() {
        let Explanation { text, stats } = analyze(scope, write, execution.started, Some(receive))?;
        return Ok(Output { stats, ..Output::list("plan", [&*text])? });
    }
    let mut stream = scope.run(write)?.planned_in(execution.started.elapsed());
    stream.batches().try_for_each(|receipts| receive(receipts?))?;
    Ok(Output::from(stream.stats()))
}

/// Where a frame is saved, if that is no table of a catalog.
pub struct Location<'a> {
    pub format: &'a str,
    /// Empty for a format that takes none.
    pub path: &'a str,
    /// Its options and its layout.
    pub definition: TableDefinition,
}

pub fn save(
    scope: &Scope,
    rows: Analysis,
    Location { format, path, definition }: Location,
    existing: Existing,
    execution: Execution,
) -> Result<Output> {
    let files = Files::new(Some(format), path, definition.options.clone(), None);
    if let Some((lake, options)) = files.lake(scope)? {
        files.check_options(&files.options, scope);
        let name = Name { parts: vec![format.into(), path.into()], span: Span::default() };
        let target = Target { lake, name, key: None, options };
        return lake::save(scope, &target, definition, rows, existing, execution);
    }
    let partition_by = Vec::from_iter(definition.partitioned_by.iter().map(ToString::to_string));
    let table = files.target(scope, &partition_by)?;
    let leaves_names_to_table = firesteel_sources::is_file_format(format);
    Write { leaves_names_to_table, ..Write::to(&*table, existing) }.run(scope, rows, execution)
}

/// `INSERT OVERWRITE DIRECTORY`, in the format that `USING` names or else in one of Hive's.
pub fn overwrite_directory(
    scope: &Scope,
    path: Option<String>,
    format: Result<String, HiveFormat>,
    mut options: Options,
    query: &Query,
    execution: Execution,
) -> Result<Output> {
    let path = &path.xor(take_path(&mut options)).ok_or_else(|| {
        let message = "Name the folder once: after DIRECTORY, or in the option path.";
        Error::new("INVALID_OPTIONS", message)
    })?;
    let (format, options) = match format {
        Ok(format) => (format, options),
        Err(hive) => {
            let storage = hive_storage(hive, options)?;
            (storage.format, hive_options(&storage.options, &Properties::new()))
        }
    };
    let definition = TableDefinition { options, ..TableDefinition::default() };
    let location = Location { format: &format, path, definition };
    save(scope, scope.analyze_closed(query)?, location, Existing::Replace, execution)
}
