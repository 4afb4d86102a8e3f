//! Once a stage's inputs are known: divides them among tasks, and chooses each pipeline's back end.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_plan::stages::{BufferId, Delivery, KeyFilter, Pipeline, RangeCuts, Scan, Source};
use firesteel_plan::{Expr, Input, Op, to_predicate};
use firesteel_types::{
    CompareOp, Predicate, Result, ScanRequest, Split, Support, TableSource, Value,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block::Blocks;
use super::code_cache::{Code, CompileCost};
use super::places::{NextPlace, PlacedScan};
use super::run::Run;
use super::runs::{divide_by_size, divide_evenly, divide_into, taper, taper_by_size};
use super::shuffled_join;
use crate::lineage::Measures;
use crate::scan_filter::ScanFilter;
use crate::state::{GroupIndex, KeySet, Marks, RangeBounds, SortOrder, SortedRun, TableShape};
use crate::{Constants, MemoryPool, ProbeProgram, ProbeState, Program, SinkProgram};

/// Less work than this is not worth another thread.
pub(super) const ROWS_OF_SMALLEST_TASK: u64 = 16 << 10;
/// A task's result is held whole, so this bounds the memory of a stream.
pub(super) const ROWS_OF_LARGEST_RESULT_TASK: u64 = 128 << 10;
/// Neighbouring partitions of a shuffle are processed together until they have this many rows.
const ROWS_OF_SMALLEST_PASS: u64 = 4 << 10;
/// A stage that writes has one task for each thread, so that its files are large, unless each task
/// would then have more than this.
const BYTES_OF_A_WRITING_TASK: u64 = 1 << 30;
/// Rows that are brought together to avoid small files are divided into runs of at least this size.
pub(super) const BYTES_OF_A_LARGE_RUN: u64 = 256 << 20;
const MOST_TASKS_OF_A_THREAD: u64 = 6;
/// With more, the segments of each would be tiny.
const MOST_SUBPARTITIONS: usize = 512;

/// As much of a stage as runs in this process: all of it, or a worker's share.
pub(super) struct LocalShare<'a> {
    /// Its rows of a `range()`, a `VALUES` or a join table, or its partitions of a shuffle.
    pub range: Range<u64>,
    /// In place of a scan's table: some of its rows, and about how many it has in all.
    pub tables: Option<(&'a [Arc<dyn TableSource>], u64)>,
    pub most_tasks: u64,
    /// On a cluster, its number among the shares of the stage.
    pub share: Option<usize>,
    /// Where its first split or its first stored row is in the whole, unless it is the whole.
    pub first_place: Option<NextPlace>,
}

impl LocalShare<'_> {
    pub const WHOLE: Self = Self {
        range: 0..u64::MAX,
        tables: None,
        most_tasks: 1 << 20,
        share: None,
        first_place: None,
    };

    /// Its range, within an input that has `count` rows or partitions.
    fn among(&self, count: u64) -> Range<u64> {
        self.range.start.min(count)..self.range.end.min(count)
    }
}

/// The choices for one stage in one run.
pub(super) struct StageTasks {
    pub stage: usize,
    /// As in [`LocalShare`].
    pub share: Option<usize>,
    pub input: StageInput,
    /// For each task, its range of what [`StageInput`] says that the tasks divide.
    pub task_ranges: Vec<Range<u64>>,
    /// One for each pipeline.
    pub code: Vec<Code>,
    pub constants: Vec<Constants>,
    /// The stored rows that come before those in this process.
    pub first_place: u64,
    /// The marks that all tasks set in each shared join table, unless each must have its own.
    common_marks: FxHashMap<BufferId, Arc<Marks>>,
}

/// The input of a stage's first pipeline.
pub(super) enum StageInput {
    /// The tasks divide the splits.
    Scan { splits: Vec<Box<dyn Split>>, filter: ScanFilter },
    /// The tasks divide the rows of a range or a `VALUES`.
    Generated,
    /// The tasks divide the rows of a buffer.
    Stored,
    /// The tasks divide the passes.
    Shuffle { passes: Vec<PassInput> },
    /// The tasks divide the partitions between the bounds.
    Sorted(RangeBounds),
    /// The tasks divide the rows of a join table.
    JoinRows,
}

/// As much of a stage's shuffles as it processes at once.
pub(super) struct PassInput {
    pub partitions: Range<u64>,
    pub rows: u64,
    /// If more than 1, the rows are first divided into so many partitions, each with a pass of its own.
    pub subpartitions: usize,
}

impl PassInput {
    pub fn of(partitions: Range<u64>, rows: u64) -> Self {
        Self { partitions, rows, subpartitions: 1 }
    }
}

impl StageTasks {
    pub fn new(
        run: &Run,
        stage: usize,
        blocks: Blocks<'_>,
        local_share: &LocalShare,
        measures: &mut Measures,
    ) -> Result<Self> {
        let planner = TaskPlanner { run, stage, blocks, local_share };
        let (input, rows, task_ranges) = planner.divide_input()?;
        let (prepared, cost) = (&run.prepared, CompileCost::default());
        let code: Vec<Code> = match &prepared.code {
            Some(code) => code[stage].clone(),
            None => {
                let rows = rows.saturating_mul(planner.fan_out());
                let compile = |(pipeline, program)| {
                    prepared.code_for(pipeline, program, planner.shapes(program), rows, &cost)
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
        measures.compile_time = cost.time();
        measures.compiled_pipelines = code.iter().flatten().count() as u64;
        run.counters.compile.add(&cost);
        run.counters.stages.fetch_add(1, Relaxed);
        run.counters.pipelines.fetch_add(code.len() as u64, Relaxed);
        run.counters.compiled_pipelines.fetch_add(measures.compiled_pipelines, Relaxed);
        let constants = constants.collect::<Result<_>>()?;
        let first_place = local_share.first_place.map_or(0, |first| first.place);
        Ok(Self {
            stage,
            share: local_share.share,
            input,
            task_ranges,
            code,
            constants,
            first_place,
            common_marks: planner.common_marks()?,
        })
    }

    /// What one task needs to probe a shared join table.
    pub fn attach(
        &self,
        probe: &ProbeProgram,
        blocks: Blocks<'_>,
        pool: &Arc<MemoryPool>,
    ) -> Result<ProbeState> {
        let table = Arc::clone(blocks.table(probe.table)?);
        match self.common_marks.get(&probe.table).filter(|_| probe.marks) {
            Some(common) => Ok(ProbeState { table, marks: Some(Arc::clone(common)) }),
            None => ProbeState::new(table, probe.marks, pool),
        }
    }
}

struct TaskPlanner<'a> {
    run: &'a Run,
    stage: usize,
    blocks: Blocks<'a>,
    local_share: &'a LocalShare<'a>,
}

impl TaskPlanner<'_> {
    fn pipelines(&self) -> impl Iterator<Item = (&Pipeline, &Program)> {
        self.run.prepared.pipelines(self.stage)
    }

    fn shapes(&self, program: &Program) -> Vec<TableShape> {
        let shapes = program.probes().map(|probe| match self.blocks.table(probe.table) {
            Ok(shared) => shared.index().shape,
            Err(_) => probe.general_shape(),
        });
        shapes.collect()
    }

    /// A failed attempt leaves its marks there, so the next must be sure to set those too. Changed
    /// inputs lead to new tasks, and a worker's share fails only as a whole.
    fn common_marks(&self) -> Result<FxHashMap<BufferId, Arc<Marks>>> {
        let prepared = &self.run.prepared;
        let is_safe = || self.local_share.share.is_some() || prepared.repeats_marks(self.stage);
        let shared =
            prepared.marked_tables(self.stage).filter(|it| !prepared.delivery(*it).is_local());
        let marks =
            |table| Ok((table, Marks::new(self.blocks.table(table)?.len(), &self.run.memory)?));
        shared.filter(|_| is_safe()).map(marks).collect()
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
        let threads = prepared.runtime.threads() as u64;
        let for_each_thread = match prepared.written_row_bytes(self.stage) {
            _ if has_many_groups => 1,
            Some(width) => rows.saturating_mul(width) / threads / BYTES_OF_A_WRITING_TASK,
            None => MOST_TASKS_OF_A_THREAD,
        };
        let most = threads * for_each_thread.clamp(1, MOST_TASKS_OF_A_THREAD);
        let streams = prepared.writes_result(self.stage);
        let fewest = if streams { work / ROWS_OF_LARGEST_RESULT_TASK } else { 0 };
        let smallest = prepared.task_rows.unwrap_or(ROWS_OF_SMALLEST_TASK);
        (work / smallest).min(most).max(fewest).clamp(1, self.local_share.most_tasks)
    }

    /// Whether so many tasks should shrink from the first to the last. Those that make the result or
    /// files stay even, since their size bounds memory or shows in the files.
    fn tapers(&self, tasks: u64) -> bool {
        /// With fewer, the first task would be most of a thread's part.
        const FEWEST_TASKS_OF_A_THREAD: u64 = 3;
        let prepared = &self.run.prepared;
        let threads = prepared.runtime.threads() as u64;
        threads > 1
            && tasks >= FEWEST_TASKS_OF_A_THREAD * threads
            && prepared.job.requested_tasks(self.stage).is_none()
            && prepared.written_row_bytes(self.stage).is_none()
            && !prepared.writes_result(self.stage)
    }

    fn divide_by_size(&self, sizes: &[u64], tasks: u64) -> Vec<Range<u64>> {
        if self.tapers(tasks) { taper_by_size(sizes, tasks) } else { divide_by_size(sizes, tasks) }
    }

    /// The stage's input, about how many rows it has, and each task's range of it.
    fn divide_input(&self) -> Result<(StageInput, u64, Vec<Range<u64>>)> {
        let prepared = &self.run.prepared;
        let pipelines = &prepared.job.stages[self.stage].pipelines;
        // Later pipelines need all the rows of a key, which only a shuffle brings together.
        let is_divisible = prepared.job.leading_pipelines(self.stage) == 1;
        let requested = prepared.job.requested_tasks(self.stage).map(u64::from);
        let tasks = |rows| match requested {
            _ if !is_divisible => 1,
            Some(tasks) => tasks.min(self.local_share.most_tasks),
            None => self.task_count(rows),
        };
        let evenly = |input, count: u64| {
            let Range { start, end } = self.local_share.among(count);
            // A partition that the query has asked for exists even without rows.
            let count = tasks(end - start);
            let divide = match requested {
                Some(_) => divide_into,
                None if self.tapers(count) => taper,
                None => divide_evenly,
            };
            let task_ranges = divide(end - start, count).into_iter();
            Ok((
                input,
                end - start,
                task_ranges.map(|it| start + it.start..start + it.end).collect(),
            ))
        };
        match &pipelines[0].source {
            Source::Scan(scan) => {
                let (splits, filter) = self.open_scan(scan, &prepared.programs[self.stage][0])?;
                let sizes: Vec<u64> = splits.iter().map(|split| split.rows()).collect();
                let rows = sizes.iter().sum();
                Ok((
                    StageInput::Scan { splits, filter },
                    rows,
                    self.divide_by_size(&sizes, tasks(rows)),
                ))
            }
            Source::Range { start, end, step, .. } => {
                evenly(StageInput::Generated, range_len(*start, *end, *step))
            }
            Source::Values { rows, .. } => evenly(StageInput::Generated, rows.len() as u64),
            Source::JoinRows { table, .. } => {
                evenly(StageInput::JoinRows, self.blocks.table(*table)?.len() as u64)
            }
            Source::Buffer(buffer) => match prepared.delivery(*buffer) {
                Delivery::Sorted { keys, limit, cuts } => {
                    let runs = self.blocks.sorted_runs(*buffer);
                    let rows: u64 = runs.iter().map(|run| run.len() as u64).sum();
                    // A limit counts rows across the partitions, so one task takes them in turn.
                    let tasks = if limit.is_some() { 1 } else { tasks(rows) };
                    let order = SortOrder::new(&prepared.layouts[buffer.0], keys);
                    let (bounds, task_ranges) = self.divide_sorted(order, &runs, tasks, *cuts)?;
                    Ok((StageInput::Sorted(bounds), rows, task_ranges))
                }
                &Delivery::Routed { tasks } => {
                    let pass = |task| PassInput::of(task..task + 1, 0);
                    let passes = Vec::from_iter(self.local_share.among(tasks.into()).map(pass));
                    let task_ranges = divide_evenly(passes.len() as u64, passes.len() as u64);
                    Ok((StageInput::Shuffle { passes }, self.stored_rows(*buffer), task_ranges))
                }
                Delivery::Shared => evenly(StageInput::Stored, self.stored_rows(*buffer)),
                &Delivery::Divided { tasks, only_merges } => {
                    let writers = self.blocks.rows(*buffer).len() as u64;
                    let tasks =
                        if only_merges { writers.clamp(1, tasks.into()) } else { tasks.into() };
                    let rows = self.stored_rows(*buffer);
                    Ok((
                        StageInput::Stored,
                        rows,
                        divide_into(rows, tasks.min(self.local_share.most_tasks)),
                    ))
                }
                _ => Ok(self.divide_shuffles(*buffer)),
            },
        }
    }

    /// Gives each of at most `tasks` some partitions, each of which it can merge in memory.
    fn divide_sorted(
        &self,
        order: SortOrder,
        runs: &[&SortedRun],
        mut tasks: u64,
        cuts: RangeCuts,
    ) -> Result<(RangeBounds, Vec<Range<u64>>)> {
        if cuts == RangeCuts::BetweenLargeRuns {
            let bytes: usize = runs.iter().map(|run| run.byte_size()).sum();
            tasks = (bytes as u64 / BYTES_OF_A_LARGE_RUN).clamp(1, tasks);
        }
        let partitions =
            SortedRun::partitions_to_merge(runs, self.run.pass_budget()).max(tasks) as usize;
        let memory = &self.run.memory;
        if cuts != RangeCuts::Anywhere {
            return RangeBounds::between_keys(order, runs, tasks as usize, partitions, memory);
        }
        let bounds = RangeBounds::new(order, runs, partitions, memory)?;
        let task_ranges = divide_evenly(bounds.partitions() as u64, tasks);
        Ok((bounds, task_ranges))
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
        let budget = if hashed.is_some() { self.run.pass_budget() } else { u64::MAX };
        let fewest_rows = prepared.task_rows.unwrap_or(ROWS_OF_SMALLEST_PASS);
        let partitions = self.local_share.among(sizes.len() as u64);
        let mut passes = plan_passes(&sizes, partitions, fewest_rows, budget);
        self.choose_subpartitions(&mut passes, &sizes);
        let sizes: Vec<u64> = passes.iter().map(|pass| pass.rows).collect();
        let rows = sizes.iter().sum();
        (StageInput::Shuffle { passes }, rows, self.divide_by_size(&sizes, self.task_count(rows)))
    }

    /// Does without repartitioning where it gains less than it costs.
    fn choose_subpartitions(&self, passes: &mut [PassInput], sizes: &[(u64, u64)]) {
        let prepared = &self.run.prepared;
        if passes.iter().all(|pass| pass.subpartitions == 1) {
            return;
        }
        let mut targets = self.pipelines().map(|(pipeline, _)| prepared.delivery(pipeline.target));
        let joins = targets.any(|it| matches!(it, Delivery::JoinTable { local: true, .. }));
        let is_one_join = shuffled_join::is_whole_stage(prepared, self.stage);
        // On a worker, the partitions of other shares are empty.
        let Range { start, end } = self.local_share.among(sizes.len() as u64);
        let own = sizes[start as usize..end as usize].iter().map(|(_, bytes)| *bytes);
        let usual_bytes = own.sorted().nth((end - start) as usize / 2).unwrap_or(0);
        let usual = (usual_bytes / self.run.pass_budget()) as usize;
        for PassInput { subpartitions: count, .. } in passes {
            *count = match *count {
                // A few rounds read the probing side less often than repartitioning both sides does.
                ..=2 if is_one_join => 1,
                // A round gets half of the budget.
                count if is_one_join => 2 * count,
                // Only frequent keys make a partition so much larger than the others, and those
                // would stay together. Windows and groups spill by themselves.
                count if !joins && count > 4 * usual => 1,
                count => count,
            };
            *count = (*count).min(MOST_SUBPARTITIONS);
        }
    }

    /// `None` if they are not worth testing a table of so many rows on, and no set for no keys.
    fn keys_of(&self, hint: &KeyFilter, table_rows: u64) -> Result<Option<Option<Arc<KeySet>>>> {
        if let Delivery::KeySet(_) = self.run.prepared.delivery(hint.table) {
            return Ok(self.blocks.key_set(hint.table));
        }
        let built =
            Some(self.blocks.table(hint.table)?).filter(|it| it.len() as u64 <= table_rows / 2);
        Ok(built.and_then(|built| built.key_set(hint.key, table_rows)).map(|set| set.map(Arc::new)))
    }

    fn open_scan(
        &self,
        scan: &Scan,
        program: &Program,
    ) -> Result<(Vec<Box<dyn Split>>, ScanFilter)> {
        let run = self.run;
        let (tables, table_rows) = self.local_share.tables.unwrap_or_else(|| {
            let table = run.prepared.resources.table(scan.table);
            (std::slice::from_ref(table), table.statistics().rows.unwrap_or(u64::MAX))
        });
        let input = |input| run.input(input, self.blocks);
        let mut filter = ScanFilter::new(&program.source.slots);
        for simple in &program.simple_filters {
            filter.add(simple, &input, &|id| run.lookup(id))?;
        }
        let mut predicates = pushed_predicates(scan, &|id| Some(input(id)));
        for hint in &scan.key_filters {
            let position = scan.columns.iter().position(|(_, slot)| slot.id == hint.column);
            let Some((position, keys)) = position.zip(self.keys_of(hint, table_rows)?) else {
                continue;
            };
            let range = filter.add_hint(position, keys);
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
            let is_of_use = |bound: &Predicate| {
                tables.iter().all(|table| table.supports(bound) != Support::Unsupported)
            };
            predicates.extend(bounds.into_iter().filter(is_of_use));
        }
        if filter.passes_nothing() {
            return Ok((vec![], filter));
        }
        let (request, computed) = request_for(run, scan, predicates)?;
        let tables = computed.as_ref().map_or(tables, std::slice::from_ref);
        let splits = match PlacedScan::of(&run.prepared.job.stages[self.stage].pipelines[0]) {
            Some(placed) => {
                placed.splits(tables, &request, self.local_share.first_place, &run.inputs)?
            }
            None => tables.iter().map(|table| table.splits(&request)).flatten_ok().try_collect()?,
        };
        Ok((splits, filter))
    }
}

/// Those of a scan's conditions for its source whose values `input` knows.
pub fn pushed_predicates(scan: &Scan, input: &dyn Fn(Input) -> Option<Value>) -> Vec<Predicate> {
    let field =
        |id| scan.pushed_columns.iter().find(|(pushed, _)| *pushed == id).map(|(_, field)| *field);
    let constant = |expr: &Expr| match expr.op {
        Op::Input(id) => input(id),
        _ => expr.as_literal().cloned(),
    };
    scan.pushed.iter().filter_map(|pushed| to_predicate(pushed, &field, &constant)).collect()
}

/// Also gives the rows of a table that is computed for each scan.
pub(super) fn request_for(
    run: &Run,
    scan: &Scan,
    predicates: Vec<Predicate>,
) -> Result<(ScanRequest, Option<Arc<dyn TableSource>>)> {
    let columns = scan.columns.iter().map(|(column, _)| *column).collect();
    if let Some(record) = &run.record {
        record.lock().scan_predicates.insert(scan.clone(), predicates.clone());
    }
    let limit = run.rows_needed(scan.limit)?;
    let computation = run.prepared.resources.computation(scan.table);
    let computed = computation.map(|rows| rows.compute(&run.inputs, limit)).transpose()?;
    let snapshots = run.inputs.snapshots.clone();
    Ok((ScanRequest { columns, predicates, limit, snapshots }, computed))
}

pub(super) fn range_len(start: i64, end: i64, step: i64) -> u64 {
    let (distance, step) = (i128::from(end) - i128::from(start), i128::from(step));
    ((distance + step - step.signum()) / step).max(0) as u64
}

/// About the most memory that it takes to make a join table or groups of such rows.
pub(super) fn indexed_size(rows: u64, bytes: u64) -> u64 {
    2 * bytes + 40 * rows
}

/// Merges small partitions, and marks for repartitioning those that need more memory than `budget`.
fn plan_passes(
    sizes: &[(u64, u64)],
    partitions: Range<u64>,
    fewest_rows: u64,
    budget: u64,
) -> Vec<PassInput> {
    let (sizes, mut passes) = (&sizes[..partitions.end as usize], Vec::new());
    let (mut start, mut rows, mut bytes) = (partitions.start, 0, 0);
    for (end, size) in (1..).zip(sizes).skip(start as usize) {
        (rows, bytes) = (rows + size.0, bytes + size.1);
        let next = sizes.get(end as usize);
        if rows < fewest_rows && next.is_some_and(|next| bytes + next.1 <= budget) {
            continue;
        }
        let subpartitions = bytes.div_ceil(budget).max(1) as usize;
        passes.push(PassInput { partitions: start..end, rows, subpartitions });
        (start, rows, bytes) = (end, 0, 0);
    }
    passes
}
