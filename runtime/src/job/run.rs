//! What the tasks of one run share, and the run as a lineage graph.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use firesteel_functions::fresh_entropy;
use firesteel_plan::logical::{RowCount, RowLimit};
use firesteel_plan::stages::{BufferId, Delivery, LookupId, Scan, Source};
use firesteel_plan::{Input, RunInputs};
use firesteel_types::{Column, Datum, Engine, Error, Predicate, Result, Value};
use parking_lot::Mutex;

use super::block::{Block, BlockEntry, Blocks};
use super::code_cache::CompileCost;
use super::finalize::{LocalShare, StageTasks, indexed_size, pushed_predicates};
use super::graph::Dataset;
use super::readers::Readers;
use super::record::SharedRecord;
use super::{JobStats, PreparedJob, shuffled_keys};
use crate::lineage::{
    Attempt, Ending, Inputs, Lineage, Loss, Need, Occupancy, ProgressMeter, TaskId, Team,
};
use crate::spill_file::{SpillFile, SpillSpace};
use crate::state::{Heap, JoinTable, RowBlock, StoredRows};
use crate::{LimitState, MemoryPool, Stop, interpreter, too_many_rows};

const SMALLEST_PASS_BUDGET: u64 = 512 << 10;

#[derive(Default)]
pub(super) struct RunCounters {
    pub compile: CompileCost,
    pub stages: AtomicU64,
    pub pipelines: AtomicU64,
    pub compiled_pipelines: AtomicU64,
    pub scanned_rows: AtomicU64,
    pub shuffled_bytes: AtomicU64,
}

/// What the tasks of a run share.
pub(super) struct Run {
    pub prepared: Arc<PreparedJob>,
    pub inputs: RunInputs,
    pub stop: Stop,
    pub memory: Arc<MemoryPool>,
    pub readers: Arc<Readers>,
    headroom: OnceLock<u64>,
    pub spill_file: Arc<SpillFile>,
    lookups: Vec<OnceLock<Result<Column>>>,
    /// The interpreter copies even resident strings, and compiled code may point on to the copies.
    resident_strings: Mutex<Vec<Arc<Heap>>>,
    pub counters: RunCounters,
    occupancy: Occupancy,
    pub record: Option<SharedRecord>,
}

impl Run {
    pub fn new(prepared: Arc<PreparedJob>, inputs: RunInputs) -> Self {
        let memory = prepared.runtime.memory().child();
        Self {
            stop: Stop { cancelled: inputs.cancel.clone() },
            readers: Readers::new(&prepared.runtime.read_allowance, &memory),
            memory,
            headroom: OnceLock::new(),
            spill_file: Arc::new(SpillFile::new(&prepared.spill_folders)),
            lookups: prepared.lookups.iter().map(|_| OnceLock::new()).collect(),
            resident_strings: Mutex::default(),
            counters: RunCounters::default(),
            occupancy: Occupancy::default(),
            record: None,
            prepared,
            inputs,
        }
    }

    /// The run as the process that schedules it has it.
    pub fn scheduled(prepared: Arc<PreparedJob>, inputs: RunInputs) -> Self {
        let record = prepared.runtime.recorder().open(&prepared);
        let run = Self { record, ..Self::new(prepared, inputs) };
        run.announce_scans();
        run
    }

    /// Lets each table settle on one version of itself for all of its scans.
    fn announce_scans(&self) {
        for pipeline in self.prepared.job.stages.iter().flat_map(|stage| &stage.pipelines) {
            if let Source::Scan(scan) = &pipeline.source {
                let table = self.prepared.resources.table(scan.table);
                table.announce_scan(self.early_predicates(scan), &self.inputs.snapshots);
            }
        }
    }

    /// Those of a scan's conditions for its source that do not wait for a subquery.
    pub fn early_predicates(&self, scan: &Scan) -> Vec<Predicate> {
        pushed_predicates(scan, &|input| match input {
            Input::Scalar(_) => None,
            other => Some(self.input(other, Blocks(&[]))),
        })
    }

    /// Without the counts of tasks, which the scheduler has.
    pub fn stats(&self) -> JobStats {
        let counters = &self.counters;
        JobStats {
            compile_time: counters.compile.time(),
            compilations: counters.compile.compilations.load(Relaxed),
            stages: counters.stages.load(Relaxed),
            pipelines: counters.pipelines.load(Relaxed),
            compiled_pipelines: counters.compiled_pipelines.load(Relaxed),
            scanned_rows: counters.scanned_rows.load(Relaxed),
            shuffled_bytes: counters.shuffled_bytes.load(Relaxed),
            spilled_bytes: self.spill_file.bytes_written(),
            peak_memory_bytes: self.memory.peak(),
            parallel_time: self.occupancy.parallel_time(),
            ..JobStats::default()
        }
    }

    /// The memory that other queries and cached tables left when it first asked.
    fn headroom(&self) -> u64 {
        *self.headroom.get_or_init(|| self.memory.free() + self.memory.used())
    }

    pub fn team(&self) -> Team<'_> {
        Team::of(&self.prepared.runtime.workers, &self.occupancy)
    }

    /// The memory that one pass of one task may plan on.
    pub fn pass_budget(&self) -> u64 {
        let share = || self.headroom() / (4 * self.prepared.runtime.threads() as u64);
        self.prepared.task_memory.unwrap_or_else(|| share().max(SMALLEST_PASS_BUDGET))
    }

    /// For one pipeline of one task, whose spilled bytes it counts.
    pub fn spill_space(&self) -> SpillSpace {
        let (file, memory) = (Arc::new(self.spill_file.handle()), Arc::clone(&self.memory));
        SpillSpace { file, memory, budget: self.pass_budget() }
    }

    /// Whether a task that ends may leave its output in memory, where nothing can spill it later.
    pub fn has_room_for_blocks(&self) -> bool {
        self.memory.free() > self.headroom() / 3 * 2
    }

    /// Compiled code points to resident strings without copying them; the interpreter always copies.
    pub fn trusts_resident_strings(&self) -> bool {
        self.prepared.engine != Engine::Interpreted
    }

    /// Where compiled code may follow, copies of resident strings must last as long as the originals.
    pub fn keep_resident_copies(&self, rows: &RowBlock) {
        let has_copies = rows.layout().string_fields().any(|field| field.slot.facts.resident);
        if has_copies && self.trusts_resident_strings() {
            self.resident_strings.lock().push(Arc::clone(rows.heap()));
        }
    }

    pub fn input(&self, input: Input, blocks: Blocks<'_>) -> Value {
        match input {
            Input::Parameter(position) => self.inputs.parameters[position].clone(),
            Input::Now => Value::new(self.inputs.started),
            Input::Cutoff | Input::Operator(_) => Value::Null,
            Input::Scalar(buffer) => {
                blocks.scalar(buffer).expect("a stage waits for its subqueries").clone()
            }
        }
    }

    /// If `partial`, the offset's rows are kept for a later limit to skip.
    pub fn limit(&self, rows: RowLimit, partial: bool) -> Result<LimitState> {
        let skip = self.row_count(rows.offset)?;
        let keep = rows.count.map_or(Ok(u64::MAX), |count| self.row_count(count))?;
        Ok(if partial {
            LimitState { skip: 0, keep: keep.saturating_add(skip) }
        } else {
            LimitState { skip, keep }
        })
    }

    /// How many of the first rows `limit` needs.
    pub fn rows_needed(&self, limit: Option<RowLimit>) -> Result<Option<u64>> {
        limit.map(|limit| Ok(self.limit(limit, true)?.keep)).transpose()
    }

    /// How many rows a sorted buffer has to deliver.
    pub fn sort_limit(&self, buffer: BufferId) -> Result<usize> {
        let limit = if let Delivery::Sorted { limit, .. } = self.prepared.delivery(buffer) {
            *limit
        } else {
            None
        };
        Ok(self.rows_needed(limit)?.map_or(usize::MAX, |rows| rows as usize))
    }

    fn row_count(&self, count: RowCount) -> Result<u64> {
        let class = match count {
            RowCount::Fixed(count) => return Ok(count),
            RowCount::Parameter(position) => match self.inputs.parameters[position] {
                Value::Int(count @ 0..) => return Ok(count as u64),
                Value::Null => "INVALID_LIMIT_LIKE_EXPRESSION.IS_NULL",
                _ => "INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE",
            },
        };
        Err(Error::new(class, "The parameter of a LIMIT or OFFSET must be a number of 0 or more."))
    }

    pub fn lookup(&self, id: LookupId) -> Result<Column> {
        let (lookup, expr) = (&self.prepared.job.lookups[id.0], &self.prepared.lookups[id.0]);
        let evaluate = || {
            let statistics = self.prepared.resources.table(lookup.table).statistics();
            let repr = lookup.facts.repr(&expr.data_type);
            let dictionary = statistics.columns[lookup.field].guarantees.dictionary.as_ref();
            let Some(entries) = dictionary.filter(|entries| !entries.is_empty()) else {
                return Ok(Column::repeat(Datum::Null, repr, 1));
            };
            let input = |input| self.input(input, Blocks(&[]));
            let Column { values, valid } =
                interpreter::map_column(expr, lookup.entry, entries, &input)?;
            let valid =
                valid.or_else(|| lookup.facts.nullable.then(|| vec![1; values.len()].into()));
            Ok(Column { values: values.to_repr(repr), valid })
        };
        self.lookups[id.0].get_or_init(evaluate).clone()
    }

    /// The session answers this error by planning the query again with fewer broadcasts.
    fn check_broadcast_fits(&self, stored: &[&StoredRows]) -> Result<()> {
        let sizes = stored.iter().flat_map(|rows| rows.sizes());
        let needed: u64 = sizes.map(|(rows, bytes)| indexed_size(rows, bytes)).sum();
        if needed > self.memory.free() {
            let message = format!(
                "The build side of a broadcast join needs {needed} bytes, more than the memory limit leaves."
            );
            return Err(Error::new("UNABLE_TO_ACQUIRE_MEMORY", message));
        }
        Ok(())
    }

    pub fn broadcast(&self, buffer: BufferId, blocks: Blocks<'_>) -> Result<BlockEntry> {
        let (prepared, stored) = (&self.prepared, blocks.rows(buffer));
        if let Delivery::JoinTable { .. } = prepared.delivery(buffer) {
            self.check_broadcast_fits(&stored)?;
        }
        let load = |rows: &&StoredRows| {
            rows.segments().map(|segment| rows.load(segment, &self.memory)).collect()
        };
        let loaded = stored.iter().map(load).collect::<Result<Vec<Vec<_>>>>()?;
        let in_order = stored
            .iter()
            .zip(&loaded)
            .flat_map(|(rows, loaded)| rows.in_memory().into_iter().chain(loaded));
        let rows: Vec<_> = in_order.collect();
        if let Delivery::JoinTable { keys, .. } = prepared.delivery(buffer) {
            let specialize = prepared.code.is_none();
            let table = JoinTable::build(
                &rows,
                &prepared.layouts[buffer.0],
                keys,
                specialize,
                &self.memory,
                self.team(),
            )?;
            return Ok(BlockEntry::Table(Arc::new(table)));
        }
        let mut slices = rows.iter().flat_map(|block| block.all_slices());
        match (slices.next(), slices.next()) {
            (None, _) => Ok(BlockEntry::Scalar(Value::Null)),
            (Some(slice), None) if slice.len() == 1 => {
                Ok(BlockEntry::Scalar(slice.column(0, None)?.get(0).to_value()))
            }
            _ => Err(too_many_rows()),
        }
    }
}

impl Lineage for Run {
    type Block = Block;
    /// `None` for a broadcast.
    type Tasks = Option<StageTasks>;

    fn datasets(&self) -> usize {
        self.prepared.graph.datasets.len()
    }

    fn needs(&self, task_id: TaskId) -> &[Need] {
        &self.prepared.graph.needs[task_id.dataset]
    }

    fn finalize(
        &self,
        dataset: usize,
        inputs: &Inputs<Block>,
        attempt: &mut Attempt,
    ) -> Result<(Self::Tasks, usize)> {
        let Dataset::Stage(stage) = self.prepared.graph.datasets[dataset] else {
            return Ok((None, 1));
        };
        let _busy = self.occupancy.enter();
        let tasks = StageTasks::new(
            self,
            stage,
            Blocks(inputs),
            &LocalShare::WHOLE,
            &mut attempt.measures,
        )?;
        let count = tasks.task_ranges.len();
        Ok((Some(tasks), count))
    }

    fn attempted(&self, task_id: TaskId, attempt: Attempt, ending: Ending) {
        if let Some(record) = &self.record {
            record.lock().add(task_id, attempt, ending, self.prepared.runtime.has_cluster());
        }
    }

    fn forget(&self, dataset: usize, partition: usize, why: Loss) {
        if matches!(why, Loss::Revoked)
            && let Some(record) = &self.record
        {
            record.lock().revoke(dataset, partition);
        }
    }

    fn progress(&self) -> Option<&ProgressMeter> {
        Some(&self.prepared.runtime.progress)
    }

    fn is_damaged(block: &Block) -> bool {
        block.iter().any(|(_, entry)| entry.is_damaged())
    }

    fn digest(&self, dataset: usize, _: &Block) -> u64 {
        if self.prepared.repeats(dataset) { 0 } else { fresh_entropy() }
    }

    fn rows_toward_limit(&self, dataset: usize, block: &Block) -> Option<(u64, u64)> {
        let needed = self.rows_needed(self.prepared.graph.limits[dataset]).ok()??;
        let sizes = block.iter().flat_map(|(_, entry)| match entry {
            BlockEntry::Rows(rows) => rows.sizes(),
            _ => vec![],
        });
        Some((sizes.map(|(rows, _)| rows).sum(), needed))
    }

    fn compute(
        &self,
        dataset: usize,
        tasks: &Self::Tasks,
        partition: usize,
        inputs: &Inputs<Block>,
        attempt: &mut Attempt,
    ) -> Result<Block> {
        let _busy = self.occupancy.enter();
        match (self.prepared.graph.datasets[dataset], tasks) {
            (Dataset::Broadcast(buffer), _) => match *self.prepared.delivery(buffer) {
                Delivery::KeySet(keys) => shuffled_keys::gather(self, buffer, keys, Blocks(inputs)),
                _ => Ok(vec![(buffer, self.broadcast(buffer, Blocks(inputs))?)]),
            },
            (_, Some(tasks)) => {
                super::task::run(self, tasks, partition, Blocks(inputs), &mut attempt.measures)
            }
            (_, None) => Err(Error::internal("a stage runs before it is finalized")),
        }
    }
}
