//! `EXPLAIN ANALYZE`: runs a query whose operators count their rows.

use std::time::{Duration, Instant};

use firesteel_plan::logical::Plan;
use firesteel_planner::{
    MemoryFallback, QueryContext, cut_with_counters, explain as print, optimize, plan_physical,
};
use firesteel_runtime::{Destination, Reuse, RunRecord, StageRecord};
use firesteel_types::{Batch, CancelToken};

use super::{Explanation, pruning, section, shown};
use crate::planning::{Analysis, Scope, prepare_job, without_secrets};
use crate::stats::query_stats;
use crate::stream::economizing;
use crate::{Error, QueryStats, Result};

const HEADINGS: [&str; 9] =
    ["", "tasks", "retries", "time", "task time", "compile", "shuffled", "spilled", "pipelines"];

/// Planning began at `started`. The rows go to `receive`, or else are dropped.
pub fn analyze(
    scope: &Scope,
    analysis: Analysis,
    started: Instant,
    mut receive: Option<&mut dyn FnMut(Batch) -> Result<()>>,
) -> Result<Explanation> {
    let Analysis { plan, mut context, .. } = analysis;
    let plan = optimize(plan, &mut context)?;
    let cancel = scope.session.new_cancel_token();
    cancel.set_time_limit(scope.settings.time_limit());
    let optimized_in = started.elapsed();
    let mut run = |memory_fallback: MemoryFallback| {
        context.memory_fallback = memory_fallback;
        let mut has_delivered = false;
        let outcome = run_counted(scope, &plan, &context, &cancel, optimized_in, &mut |batch| {
            has_delivered = receive.is_some();
            receive.as_mut().map_or(Ok(()), |receive| receive(batch))
        });
        // Another run would deliver the same rows again, so its failure is hidden from the retry.
        if has_delivered { Ok(outcome) } else { outcome.map(Ok) }
    };
    economizing(run(MemoryFallback::None), run)?
}

fn run_counted(
    scope: &Scope,
    plan: &Plan,
    context: &QueryContext,
    cancel: &CancelToken,
    optimized_in: Duration,
    receive: &mut dyn FnMut(Batch) -> Result<()>,
) -> Result<Explanation> {
    let started = Instant::now();
    let physical = plan_physical(plan, context)?;
    let (job, counters) = cut_with_counters(&physical, context)?;
    let prepared = prepare_job(scope.session.runtime(), job.clone(), context, Reuse::Once)?;
    let (plan_time, started) = (optimized_in + started.elapsed(), Instant::now());

    let mut run = prepared.start(Vec::new(), cancel.clone(), &Destination::Caller);
    run.try_for_each(|batch| cancel.check().and(batch).and_then(&mut *receive))
        .map_err(|error| without_secrets(error, context.takes_key))?;
    let (run_time, stats) =
        (started.elapsed(), QueryStats { plan_time, ..query_stats(run.stats()) });

    let is_local = !scope.session.runtime().has_cluster();
    let serial_time = is_local.then(|| run_time.saturating_sub(run.stats().parallel_time));

    let record = run.record().ok_or_else(|| Error::internal("a counted run has no record"))?;
    let sections = [
        Some(section("Physical Plan", &print::counted(&physical, &job, &counters, &record.rows()))),
        Some(section("Stages", &stage_table(&record))),
        pruning::recorded(&job, &context.resources, &record)?,
        Some(section("Total", &total(&stats, run_time, serial_time))),
    ];
    Ok(Explanation { text: shown(&Vec::from_iter(sections.into_iter().flatten())), stats })
}

fn stage_table(record: &RunRecord) -> String {
    let mut rows = vec![HEADINGS.map(str::to_owned)];
    rows.extend(record.stages.iter().map(stage_row));
    let widths: [usize; HEADINGS.len()] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    let line = |[name, numbers @ .., pipelines]: &[String; HEADINGS.len()]| {
        let numbers = numbers.iter().zip(&widths[1..]);
        let numbers: String = numbers.map(|(text, width)| format!("  {text:>width$}")).collect();
        format!("{name:width$}{numbers}  {pipelines}\n", width = widths[0])
    };
    rows.iter().map(line).collect()
}

fn stage_row(stage: &StageRecord) -> [String; HEADINGS.len()] {
    let compile = match (stage.compiled_pipelines, stage.compile_time) {
        (0, _) => "-".to_owned(),
        (_, Duration::ZERO) => "cached".to_owned(),
        (_, compile_time) => time(compile_time),
    };
    [
        stage.name.clone(),
        stage.tasks().to_string(),
        stage.retries.to_string(),
        time(stage.time()),
        time(stage.task_time),
        compile,
        size(stage.shuffled_bytes()),
        size(stage.spilled_bytes),
        stage.pipelines.join(" | "),
    ]
}

fn total(stats: &QueryStats, run_time: Duration, serial_time: Option<Duration>) -> String {
    let serial = serial_time.map_or(String::new(), |serial| {
        let percent = 100.0 * serial.div_duration_f64(run_time.max(Duration::from_nanos(1)));
        format!(" ({} or {percent:.1}% on one thread)", time(serial))
    });
    format!(
        "planned in {}, ran in {}{serial}, {} of {} pipelines compiled, {} rows scanned, peak memory {}",
        time(stats.plan_time),
        time(run_time),
        stats.compiled_pipelines,
        stats.pipelines,
        stats.scanned_rows,
        size(stats.peak_memory_bytes),
    )
}

fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1.0 => format!("{:.1} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}

fn size(bytes: u64) -> String {
    const UNITS: [&str; 4] = ["KiB", "MiB", "GiB", "TiB"];
    match (bytes.max(1).ilog(1024) as usize).min(UNITS.len()) {
        0 => format!("{bytes} B"),
        power => {
            format!("{:.1} {}", bytes as f64 / (1_u64 << (10 * power)) as f64, UNITS[power - 1])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_has_the_largest_unit_that_it_fills() {
        let sizes = [0, 1023, 1024, 3 << 19, 1 << 50].map(size);
        assert_eq!(sizes, ["0 B", "1023 B", "1.0 KiB", "1.5 MiB", "1024.0 TiB"]);
    }
}
