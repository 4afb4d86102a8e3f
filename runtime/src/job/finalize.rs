//! Once a stage's inputs are known: divides them among tasks, and chooses each pipeline's back end.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_plan::stages::{BufferId, Delivery, Pipeline, Scan, Source};
use firesteel_plan::{Expr, Op, to_predicate};
use firesteel_types::{CompareOp, Predicate, Result, ScanRequest, Split, Support, Value};

use super::block::Blocks;
use super::code_cache::Code;
use super::run::Run;
use super::shuffled_join;
use crate::scan_filter::ScanFilter;
use crate::state::{
    GroupIndex, JoinTable, KeyShare, RangeBounds, SortOrder, SortedRun, TableShape,
};
use crate::{Constants, Program, SinkProgram};

/// Less work than this is not worth another thread.
const ROWS_OF_SMALLEST_TASK: u64 = 16 << 10;
/// A task's result is held whole, so this bounds the memory of a stream.
const ROWS_OF_LARGEST_RESULT_TASK: u64 = 128 << 10;
/// Neighbouring partitions of a shuffle are processed together until they have this many rows.
const ROWS_OF_SMALLEST_PASS: u64 = 4 << 10;

/// The choices for one stage in one run.
pub(super) struct StageTasks {
    pub stage: usize,
    pub input: StageInput,
    /// For each task, its run of the input's units.
    pub shares: Vec<Range<u64>>,
    /// One for each pipeline.
    pub code: Vec<Code>,
    pub constants: Vec<Constants>,
}

/// The input of a stage's first pipeline.
pub(super) enum StageInput {
    /// Its units are the splits.
    Scan { splits: Vec<Box<dyn Split>>, filter: ScanFilter },
    /// Its units are the rows of a range or a `VALUES`.
    Generated,
    /// Its units are the rows of a buffer.
    Stored,
    /// Its units are the passes.
    Shuffle { passes: Vec<ShufflePass> },
    /// Its units are the partitions between the bounds.
    Sorted(RangeBounds),
    /// Its units are the rows of a join table, of which those with a 1 are read.
    JoinRows { wanted: Vec<i8> },
}

/// As much of a stage's shuffles as it processes at once.
pub(super) struct ShufflePass {
    pub partitions: Range<u64>,
    pub keys: KeyShare,
    pub rows: u64,
}

impl StageTasks {
    pub fn new(run: &Run, stage: usize, blocks: Blocks<'_>) -> Result<Self> {
        let planner = TaskPlanner { run, stage, blocks };
        let (input, rows, shares) = planner.divide_input()?;
        let prepared = &run.prepared;
        let code: Vec<Code> = match &prepared.code {
            Some(code) => code[stage].clone(),
            None => {
                let rows = rows.saturating_mul(planner.fan_out());
                let compile = |(pipeline, program)| {
                    prepared.code_for(
                        pipeline,
                        program,
                        planner.shapes(program),
                        rows,
                        &run.counters.compile,
                    )
                };
                prepared.pipelines(stage).map(compile).collect::<Result<_>>()?
            }
        };
        let constants = prepared.programs[stage].iter().map(|program| {
            let inputs = program.inputs.iter().map(|input| run.input(*input, blocks)).collect();
            let lookups = program
                .lookups
                .iter()
                .map(|lookup| run.lookup(lookup.id))
                .collect::<Result<_>>()?;
            Ok(Constants { inputs, lookups })
        });
        run.counters.stages.fetch_add(1, Relaxed);
        run.counters.pipelines.fetch_add(code.len() as u64, Relaxed);
        run.counters.compiled_pipelines.fetch_add(code.iter().flatten().count() as u64, Relaxed);
        Ok(Self { stage, input, shares, code, constants: constants.collect::<Result<_>>()? })
    }
}

struct TaskPlanner<'a> {
    run: &'a Run,
    stage: usize,
    blocks: Blocks<'a>,
}

impl TaskPlanner<'_> {
    fn pipelines(&self) -> impl Iterator<Item = (&Pipeline, &Program)> {
        self.run.prepared.pipelines(self.stage)
    }

    fn shapes(&self, program: &Program) -> Vec<TableShape> {
        let shapes = program.probes().map(|probe| match self.blocks.table(probe.table) {
            Ok(shared) => shared.index().shape,
            Err(_) => JoinTable::general_shape(&probe.layout, &probe.table_keys),
        });
        shapes.collect()
    }

    /// By how much joins may multiply the work for each row.
    fn fan_out(&self) -> u64 {
        let probes = self.pipelines().flat_map(|(_, program)| program.probes());
        let tables = probes.filter_map(|probe| self.blocks.table(probe.table).ok());
        tables.fold(1, |product, table| product.saturating_mul(table.rows_for_each_key() as u64))
    }

    fn task_count(&self, rows: u64) -> u64 {
        let prepared = &self.run.prepared;
        let work = rows.saturating_mul(self.fan_out());
        // More tasks balance better, but each has groups of its own to merge.
        let has_many_groups = self.pipelines().any(|(_, program)| match &program.sink {
            SinkProgram::Groups { grouping, .. } => {
                matches!(&grouping.index, GroupIndex::Dense(dense) if dense.len > 16 << 10)
            }
            _ => false,
        });
        let most = prepared.runtime.threads() as u64 * if has_many_groups { 1 } else { 6 };
        let streams = self
            .pipelines()
            .any(|(pipeline, _)| *prepared.delivery(pipeline.target) == Delivery::Result);
        let fewest = if streams { work / ROWS_OF_LARGEST_RESULT_TASK } else { 0 };
        let smallest = prepared.task_rows.unwrap_or(ROWS_OF_SMALLEST_TASK);
        (work / smallest).min(most).max(fewest).clamp(1, 1 << 20)
    }

    /// Also tells about how many rows there are.
    fn divide_input(&self) -> Result<(StageInput, u64, Vec<Range<u64>>)> {
        let prepared = &self.run.prepared;
        let pipelines = &prepared.job.stages[self.stage].pipelines;
        // Later pipelines need all the rows of a key, which only a shuffle brings together.
        let tasks = |rows| if pipelines.len() > 1 { 1 } else { self.task_count(rows) };
        let evenly = |input, rows: u64| Ok((input, rows, divide_evenly(rows, tasks(rows))));
        match &pipelines[0].source {
            Source::Scan(scan) => {
                let (splits, filter) = self.open_scan(scan, &prepared.programs[self.stage][0])?;
                let sizes: Vec<u64> = splits.iter().map(|split| split.rows()).collect();
                let rows = sizes.iter().sum();
                Ok((StageInput::Scan { splits, filter }, rows, divide_by_size(&sizes, tasks(rows))))
            }
            Source::Range { start, end, step, .. } => {
                let (distance, step) = (i128::from(*end) - i128::from(*start), i128::from(*step));
                evenly(
                    StageInput::Generated,
                    ((distance + step - step.signum()) / step).max(0) as u64,
                )
            }
            Source::Values { rows, .. } => evenly(StageInput::Generated, rows.len() as u64),
            Source::JoinRows { table, matched } => {
                let mut wanted = vec![0; self.blocks.table(*table)?.len()];
                for marks in self.blocks.marks(*table) {
                    wanted.iter_mut().zip(marks).for_each(|(wanted, mark)| *wanted |= mark);
                }
                wanted.iter_mut().for_each(|wanted| *wanted ^= i8::from(!matched));
                let rows = wanted.len() as u64;
                evenly(StageInput::JoinRows { wanted }, rows)
            }
            Source::Buffer(buffer) => match prepared.delivery(*buffer) {
                Delivery::Sorted { keys, limit } => {
                    let runs = self.blocks.sorted_runs(*buffer);
                    let rows: u64 = runs.iter().map(|run| run.len() as u64).sum();
                    let bytes = runs.iter().map(|run| {
                        (run.byte_size() + run.len() * SortedRun::BYTES_FOR_EACH_ROW) as u64
                    });
                    // A limit counts rows across the partitions, so one task takes them in turn.
                    let tasks = if limit.is_some() { 1 } else { tasks(rows) };
                    let partitions = bytes.sum::<u64>().div_ceil(self.run.pass_budget()).max(tasks);
                    let order = SortOrder::new(&prepared.layouts[buffer.0], keys);
                    let bounds =
                        RangeBounds::new(order, &runs, partitions as usize, &self.run.memory)?;
                    let shares = divide_evenly(bounds.partitions() as u64, tasks);
                    Ok((StageInput::Sorted(bounds), rows, shares))
                }
                &Delivery::Routed { tasks } => {
                    let pass = |task| ShufflePass {
                        partitions: task..task + 1,
                        keys: KeyShare::ALL,
                        rows: 0,
                    };
                    let passes = (0..tasks.into()).map(pass).collect();
                    let shares = divide_evenly(tasks.into(), tasks.into());
                    Ok((StageInput::Shuffle { passes }, self.stored_rows(*buffer), shares))
                }
                Delivery::Shared => evenly(StageInput::Stored, self.stored_rows(*buffer)),
                &Delivery::Divided { tasks, only_merges } => {
                    let writers = self.blocks.rows(*buffer).len() as u64;
                    let tasks =
                        if only_merges { writers.clamp(1, tasks.into()) } else { tasks.into() };
                    let rows = self.stored_rows(*buffer);
                    Ok((StageInput::Stored, rows, divide_into(rows, tasks)))
                }
                _ => Ok(self.divide_shuffles(*buffer)),
            },
        }
    }

    fn stored_rows(&self, buffer: BufferId) -> u64 {
        self.blocks.rows(buffer).iter().map(|stored| stored.len() as u64).sum()
    }

    fn divide_shuffles(&self, first: BufferId) -> (StageInput, u64, Vec<Range<u64>>) {
        let prepared = &self.run.prepared;
        let hashed = if let Delivery::Hash { partitions, .. } = prepared.delivery(first) {
            Some(*partitions)
        } else {
            None
        };
        // For each partition: its rows, and the memory for those that a pass must hold at once.
        let mut sizes = vec![(0, 0); hashed.unwrap_or(1) as usize];
        for (pipeline, _) in self.pipelines() {
            let Source::Buffer(buffer) = pipeline.source else { continue };
            let is_held = u64::from(prepared.delivery(pipeline.target).is_local());
            for stored in self.blocks.rows(buffer) {
                for (size, (rows, bytes)) in sizes.iter_mut().zip(stored.sizes()) {
                    *size = (size.0 + rows, size.1 + is_held * indexed_size(rows, bytes));
                }
            }
        }
        let divides_keys = hashed.is_some() && !shuffled_join::is_whole_stage(prepared, self.stage);
        let budget = if divides_keys { self.run.pass_budget() } else { u64::MAX };
        let passes =
            plan_passes(&sizes, prepared.task_rows.unwrap_or(ROWS_OF_SMALLEST_PASS), budget);
        let sizes: Vec<u64> = passes.iter().map(|pass| pass.rows).collect();
        let rows = sizes.iter().sum();
        (StageInput::Shuffle { passes }, rows, divide_by_size(&sizes, self.task_count(rows)))
    }

    fn open_scan(
        &self,
        scan: &Scan,
        program: &Program,
    ) -> Result<(Vec<Box<dyn Split>>, ScanFilter)> {
        let (run, table) = (self.run, self.run.prepared.resources.table(scan.table));
        let input = |input| run.input(input, self.blocks);
        let mut filter = ScanFilter::new(&program.source.slots);
        for simple in &program.simple_filters {
            filter.add(simple, &input, &|id| run.lookup(id))?;
        }
        let field = |id| {
            scan.pushed_columns.iter().find(|(pushed, _)| *pushed == id).map(|(_, field)| *field)
        };
        let constant = |expr: &Expr| match expr.op {
            Op::Input(id) => Some(input(id)),
            _ => expr.as_literal().cloned(),
        };
        let mut predicates: Vec<_> = scan
            .pushed
            .iter()
            .filter_map(|pushed| to_predicate(pushed, &field, &constant))
            .collect();

        let table_rows = table.statistics().rows.unwrap_or(u64::MAX);
        for hint in &scan.key_filters {
            let built = self.blocks.table(hint.table)?;
            let position = scan.columns.iter().position(|(_, slot)| slot.id == hint.column);
            let Some(position) = position.filter(|_| built.len() as u64 <= table_rows / 2) else {
                continue;
            };
            let range = built
                .key_set(hint.key, table_rows)
                .and_then(|keys| filter.add_hint(position, keys));
            let (column, slot) = &scan.columns[position];
            let Some(range) =
                range.filter(|range| !column.as_codes && Some(*range) != slot.facts.range)
            else {
                continue;
            };
            let bounds = [(CompareOp::GreaterEq, range.min), (CompareOp::LessEq, range.max)];
            let bounds = bounds.map(|(op, int)| Predicate::Compare {
                column: column.index,
                op,
                value: Value::Int(int),
            });
            predicates.extend(
                bounds.into_iter().filter(|bound| table.supports(bound) != Support::Unsupported),
            );
        }
        if filter.passes_nothing() {
            return Ok((vec![], filter));
        }
        let columns = scan.columns.iter().map(|(column, _)| *column).collect();
        let limit = run.rows_needed(scan.limit)?;
        let computation = run.prepared.resources.computation(scan.table);
        let computed = computation.map(|rows| rows.compute(&run.inputs, limit)).transpose()?;
        let request = ScanRequest { columns, predicates, limit };
        Ok((computed.as_ref().unwrap_or(table).splits(&request)?, filter))
    }
}

/// About the most memory that it takes to make a join table or groups of such rows.
pub(super) fn indexed_size(rows: u64, bytes: u64) -> u64 {
    2 * bytes + 40 * rows
}

/// Merges small partitions, and splits by key those that need more memory than `budget`.
fn plan_passes(sizes: &[(u64, u64)], fewest_rows: u64, budget: u64) -> Vec<ShufflePass> {
    let mut passes = Vec::new();
    let (mut start, mut rows, mut bytes) = (0, 0, 0);
    for (end, size) in (1..).zip(sizes) {
        (rows, bytes) = (rows + size.0, bytes + size.1);
        let next = sizes.get(end as usize);
        if rows < fewest_rows && next.is_some_and(|next| bytes + next.1 <= budget) {
            continue;
        }
        let count = bytes.div_ceil(budget).max(1);
        let share = |index| ShufflePass {
            partitions: start..end,
            keys: KeyShare { index, count },
            rows: rows / count,
        };
        passes.extend((0..count).map(share));
        (start, rows, bytes) = (end, 0, 0);
    }
    passes
}

/// At most `parts` runs of about equal length that cover `0..count`, and at least one.
fn divide_evenly(count: u64, parts: u64) -> Vec<Range<u64>> {
    divide_into(count, parts.min(count).max(1))
}

fn divide_into(count: u64, parts: u64) -> Vec<Range<u64>> {
    let boundary = |part: u64| (u128::from(count) * u128::from(part) / u128::from(parts)) as u64;
    (0..parts).map(|part| boundary(part)..boundary(part + 1)).collect()
}

/// At most `parts` runs of about equal total size that cover all positions, and at least one.
fn divide_by_size(sizes: &[u64], parts: u64) -> Vec<Range<u64>> {
    let total: u128 = sizes.iter().map(|size| u128::from(*size)).sum();
    let (mut runs, mut start, mut before, mut last_part) = (Vec::new(), 0, 0, 0);
    for (position, size) in (0..).zip(sizes) {
        let middle = before + u128::from(*size) / 2;
        let part = (middle * u128::from(parts) / total.max(1)).min(u128::from(parts) - 1);
        if part != last_part && position > start {
            runs.push(start..position);
            start = position;
        }
        (before, last_part) = (before + u128::from(*size), part);
    }
    runs.push(start..sizes.len() as u64);
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_unit_gets_a_task_of_its_own_and_no_input_still_gets_a_task() {
        assert_eq!(divide_by_size(&[1, 1, 90, 4, 4], 4), [0..2, 2..3, 3..5]);
        assert_eq!(divide_by_size(&[], 4).len(), 1);
        assert_eq!(divide_evenly(10, 3), [0..3, 3..6, 6..10]);
        assert_eq!(divide_evenly(0, 3).len(), 1);
    }
}
