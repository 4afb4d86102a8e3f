//! One run of a prepared job.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use firesteel_plan::Input;
use firesteel_plan::logical::{RowCount, RowLimit};
use firesteel_plan::stages::{BufferId, Delivery, LookupId};
use firesteel_types::{Batch, CancelToken, Column, Datum, Error, Result, Value};
use parking_lot::Mutex;

use super::PreparedJob;
use super::block::{Block, Blocks, Piece};
use super::code_cache::CompileCost;
use super::finalize::StageTasks;
use super::graph::Dataset;
use crate::lineage::{Executor, Inputs, Lineage};
use crate::spill_file::SpillFile;
use crate::state::{Heap, JoinTable};
use crate::{LimitState, MemoryPool, Stop, interpreter, too_many_rows};

/// What a run has done so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct JobStats {
    pub compile_time: Duration,
    /// The pipelines that had to be compiled, because no code for them was at hand.
    pub compilations: u64,
    pub stages: u64,
    pub pipelines: u64,
    pub compiled_pipelines: u64,
    pub tasks: u64,
    pub retried_tasks: u64,
    pub recomputed_partitions: u64,
    pub scanned_rows: u64,
    pub shuffled_bytes: u64,
    pub spilled_bytes: u64,
    pub peak_memory_bytes: u64,
}

/// The batches of a job's result, computed as they are asked for. It ends after an error.
pub struct JobRun {
    run: Arc<Run>,
    executor: Arc<Executor<Run>>,
    /// The position among the result's datasets, and the first partition not yet fetched.
    next: (usize, usize),
    batches: VecDeque<Batch>,
}

impl JobRun {
    pub(super) fn new(
        prepared: Arc<PreparedJob>,
        parameters: Vec<Value>,
        cancel: CancelToken,
    ) -> Self {
        let (faults, threads) = (prepared.faults, Arc::clone(&prepared.runtime.threads));
        let run = Arc::new(Run {
            parameters,
            started: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64,
            stop: Stop { cancelled: cancel, abandoned: CancelToken::default() },
            memory: prepared.runtime.memory().child(),
            headroom: prepared.runtime.memory().free(),
            spill_file: Arc::new(SpillFile::new(prepared.spill_folder.clone())),
            lookups: prepared.lookups.iter().map(|_| OnceLock::new()).collect(),
            resident_strings: Mutex::default(),
            counters: RunCounters::default(),
            prepared,
        });
        let executor = Executor::new(Arc::clone(&run), faults, threads);
        Self { run, executor, next: (0, 0), batches: VecDeque::new() }
    }

    pub fn stats(&self) -> JobStats {
        let (ours, scheduled) = (&self.run.counters, self.executor.counters());
        JobStats {
            compile_time: Duration::from_nanos(ours.compile.nanoseconds.load(Relaxed)),
            compilations: ours.compile.compilations.load(Relaxed),
            stages: ours.stages.load(Relaxed),
            pipelines: ours.pipelines.load(Relaxed),
            compiled_pipelines: ours.compiled_pipelines.load(Relaxed),
            tasks: scheduled.tasks,
            retried_tasks: scheduled.retried_tasks,
            recomputed_partitions: scheduled.recomputed_partitions,
            scanned_rows: ours.scanned_rows.load(Relaxed),
            shuffled_bytes: ours.shuffled_bytes.load(Relaxed),
            spilled_bytes: self.run.spill_file.bytes_written(),
            peak_memory_bytes: self.run.memory.peak(),
        }
    }

    /// Runs the next few tasks of the result.
    fn fetch(&mut self, dataset: usize) -> Result<()> {
        let (position, first) = self.next;
        let wave = 4 * self.run.prepared.runtime.threads();
        let blocks = self.executor.fetch(dataset, first..first + wave)?;
        self.next = if blocks.len() < wave { (position + 1, 0) } else { (position, first + wave) };
        for (_, piece) in blocks.iter().flat_map(|block| block.iter()) {
            if let Piece::Batches(batches) = piece {
                self.batches.extend(batches.lock().drain(..));
            }
        }
        Ok(())
    }
}

impl Iterator for JobRun {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        while self.batches.is_empty() {
            let dataset = *self.run.prepared.graph.results.get(self.next.0)?;
            if let Err(error) = self.fetch(dataset) {
                self.run.stop.abandoned.cancel();
                self.next.0 = usize::MAX;
                return Some(Err(error));
            }
        }
        self.batches.pop_front().map(Ok)
    }
}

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
    parameters: Vec<Value>,
    /// In microseconds since 1970.
    started: i64,
    pub stop: Stop,
    pub memory: Arc<MemoryPool>,
    /// The memory that was free when it started.
    headroom: u64,
    pub spill_file: Arc<SpillFile>,
    lookups: Vec<OnceLock<Result<Column>>>,
    /// The interpreter copies even resident strings, and compiled code may point on to the copies.
    pub resident_strings: Mutex<Vec<Arc<Heap>>>,
    pub counters: RunCounters,
}

impl Run {
    /// The memory that one pass of one task may plan on.
    pub fn pass_budget(&self) -> u64 {
        (self.headroom / (4 * self.prepared.runtime.threads() as u64)).max(1 << 20)
    }

    /// Whether a task that ends may leave its output in memory, where nothing can spill it later.
    pub fn has_room_for_blocks(&self) -> bool {
        self.memory.free() > self.headroom / 3 * 2
    }

    pub fn input(&self, input: Input, blocks: Blocks<'_>) -> Value {
        match input {
            Input::Parameter(position) => self.parameters[position].clone(),
            Input::Now => Value::new(self.started),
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
            RowCount::Parameter(position) => match self.parameters[position] {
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

    fn broadcast(&self, buffer: BufferId, blocks: Blocks<'_>) -> Result<Piece> {
        let (prepared, stored) = (&self.prepared, blocks.rows(buffer));
        let loaded =
            stored.iter().map(|rows| rows.load(&self.memory)).collect::<Result<Vec<_>>>()?;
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
            )?;
            return Ok(Piece::Table(Arc::new(table)));
        }
        let mut slices = rows.iter().flat_map(|block| block.all_slices());
        match (slices.next(), slices.next()) {
            (None, _) => Ok(Piece::Scalar(Value::Null)),
            (Some(slice), None) if slice.len() == 1 => {
                Ok(Piece::Scalar(slice.column(0, None)?.get(0).to_value()))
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

    fn parents(&self, dataset: usize) -> &[usize] {
        &self.prepared.graph.parents[dataset]
    }

    fn finalize(&self, dataset: usize, inputs: &Inputs<Block>) -> Result<(Self::Tasks, usize)> {
        self.stop.check()?;
        let Dataset::Stage(stage) = self.prepared.graph.datasets[dataset] else {
            return Ok((None, 1));
        };
        let tasks = StageTasks::new(self, stage, Blocks(inputs))?;
        let count = tasks.shares.len();
        Ok((Some(tasks), count))
    }

    fn is_damaged(block: &Block) -> bool {
        block.iter().any(|(_, piece)| piece.is_damaged())
    }

    fn compute(
        &self,
        dataset: usize,
        tasks: &Self::Tasks,
        partition: usize,
        inputs: &Inputs<Block>,
    ) -> Result<Block> {
        match (self.prepared.graph.datasets[dataset], tasks) {
            (Dataset::Broadcast(buffer), _) => {
                Ok(vec![(buffer, self.broadcast(buffer, Blocks(inputs))?)])
            }
            (_, Some(tasks)) => super::task::run(self, tasks, partition, Blocks(inputs)),
            (_, None) => Err(Error::internal("a stage runs before it is finalized")),
        }
    }
}
