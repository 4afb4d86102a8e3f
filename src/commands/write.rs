//! Runs a query into files.

use std::time::Instant;

use firesteel_plan::Expr;
use firesteel_plan::logical::{Node, Plan, SortKey};
use firesteel_planner::{Options, Query};
use firesteel_sources::{Existing, WriteRequest, Writer, local_path, partition_columns};
use firesteel_types::{Batch, with_stack};

use super::insert::positions;
use super::views::take_path;
use crate::catalog::Files;
use crate::planning::{Analysis, Scope};
use crate::stream::fields_of;
use crate::{Error, QueryStats, Result};

/// The share of the memory limit that rows may take while they wait to be encoded.
const MEMORY_SHARE: u64 = 16;

pub struct FileTarget<'a> {
    pub format: &'a str,
    pub path: &'a str,
    pub options: &'a Options,
    pub existing: Existing,
    pub partition_by: &'a [String],
}

/// Each batch passes through `check` first. The target does not change until the query has read all
/// of its input, so that may be the target itself.
pub fn write_files(
    scope: &Scope,
    mut analysis: Analysis,
    target: &FileTarget,
    check: &dyn Fn(Batch) -> Result<Batch>,
    started: Instant,
) -> Result<QueryStats> {
    let FileTarget { format, path, options, existing, partition_by } = *target;
    let (session, runtime) = (&scope.session, scope.session.runtime());
    if session.format(format).is_some() {
        return Err(Error::not_implemented(format!("Writing the registered format {format}")));
    }
    let (fields, cancel) = (fields_of(&analysis.plan), session.new_cancel_token());
    let partition_by = &positions(&fields, partition_by)?;
    let writer = Writer::begin(&WriteRequest {
        format,
        path,
        options,
        existing,
        fields: &fields,
        partition_by,
        settings: &scope.settings,
        threads: runtime.threads(),
        memory: session.memory_limit() / MEMORY_SHARE,
    })?;
    session.warnings().check_options(Some(format), path, options);
    let Some(mut writer) = writer else { return Ok(QueryStats::default()) };
    if !partition_by.is_empty() {
        let (plan, key) = (&analysis.plan, |at: &usize| analysis.plan.output()[*at].expr());
        let keys = Vec::from_iter(partition_by.iter().map(key));
        analysis.plan = merged_into_sort(plan, &keys).unwrap_or_else(|| sorted(plan, &keys, &[]));
    }
    let mut stream = scope.run(analysis)?.planned_in(started.elapsed());
    for batch in stream.batches() {
        writer.add(&check(batch?)?)?;
        if writer.is_full() {
            runtime.install(|| writer.flush())?;
        }
    }
    runtime.install(|| writer.commit(&cancel))?;
    Ok(stream.stats())
}

/// Brings the rows of each partition together, so that one file is open at a time.
fn sorted(input: &Plan, partition: &[Expr], then: &[SortKey<Expr>]) -> Plan {
    let key = |value: &Expr| SortKey { value: value.clone(), descending: false, nulls_first: true };
    let keys = partition.iter().map(key).chain(then.iter().cloned()).collect();
    Plan::new(Node::Sort { keys, input: input.clone() })
}

/// If the query has an order of its own, each partition keeps it.
fn merged_into_sort(plan: &Plan, partition: &[Expr]) -> Option<Plan> {
    match plan.node() {
        Node::Sort { keys, input } => Some(sorted(input, partition, keys)),
        Node::Project { columns, input } => {
            let mut definition = |part: &Expr| {
                let id = part.as_column()?;
                columns.iter().find(|column| column.id == id).map(|column| column.expr.clone())
            };
            let below =
                partition.iter().map(|key| key.replace(&mut definition).unwrap_or(key.clone()));
            let below = Some(Vec::from_iter(below)).filter(|keys| keys.iter().all(is_plain))?;
            Some(plan.with_inputs([with_stack(|| merged_into_sort(input, &below))?]))
        }
        _ => None,
    }
}

/// Whether it may be evaluated a second time.
fn is_plain(expr: &Expr) -> bool {
    use firesteel_plan::Op::{Let, Subquery};
    expr.is_deterministic() && !expr.any(&mut |part| matches!(part.op, Subquery(_) | Let(_)))
}

/// `INSERT` into a table of files, given rows with its columns.
pub fn write_into(
    scope: &Scope,
    files: &Files,
    overwrite: bool,
    analysis: Analysis,
    check: &dyn Fn(Batch) -> Result<Batch>,
    started: Instant,
) -> Result<QueryStats> {
    let (format, path) = match (&files.format, &files.paths[..]) {
        (Some(format), [path]) if local_path(path)?.is_dir() => (format, path),
        _ => {
            let message = "Rows can be inserted into files only if the table is one folder, in a \
                           format that is named with USING.";
            return Err(Error::new("UNSUPPORTED_INSERT.NOT_ALLOWED", message));
        }
    };
    let partition_by = match &files.partitioned_by[..] {
        [] => &partition_columns(path, &scope.settings)?,
        declared => declared,
    };
    let existing = if overwrite { Existing::Replace } else { Existing::Append };
    let target = FileTarget { format, path, options: &files.options, existing, partition_by };
    write_files(scope, analysis, &target, check, started)
}

/// `INSERT OVERWRITE DIRECTORY`.
pub fn overwrite_directory(
    scope: &Scope,
    path: Option<String>,
    format: &str,
    mut options: Options,
    query: &Query,
) -> Result<QueryStats> {
    let started = Instant::now();
    let path = &path.xor(take_path(&mut options)).ok_or_else(|| {
        let message = "Name the folder once: after DIRECTORY, or in the option path.";
        Error::new("INVALID_OPTIONS", message)
    })?;
    let (options, existing) = (&options, Existing::Replace);
    let target = FileTarget { format, path, options, existing, partition_by: &[] };
    write_files(scope, scope.analyze_closed(query)?, &target, &Ok, started)
}
