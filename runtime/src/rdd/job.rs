//! One action: the stages behind a node as a lineage graph.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use firesteel_types::{CancelToken, Error, Result, Settings};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::{Block, Disk};
use super::deep::with_stack_for;
use super::dependency::Reads;
use super::store::{Edition, Stage};
use super::task::{Task, TaskInputs, Workspace};
use super::{Dependency, Node, Partition, RddInfo};
use crate::lineage::{
    Attempt, Executor, FaultPolicy, Inputs, Kept, Lineage, Loss, Need, Restored, TaskId,
};
use crate::spill_file::spill_folders;
use crate::{JobStats, Runtime};

/// What an action runs with.
#[derive(Clone)]
pub struct JobContext {
    pub runtime: Runtime,
    pub settings: Arc<Settings>,
    pub cancel: CancelToken,
    /// The job adds its counts to these when it ends.
    pub stats: Option<Arc<Mutex<JobStats>>>,
}

impl<T: 'static> Node<T> {
    /// Runs `action` on each partition, and gives its results in their order.
    pub fn run<R: Send + 'static>(
        &self,
        context: JobContext,
        action: impl Fn(Partition<T>) -> Result<R> + Send + Sync + 'static,
    ) -> Result<Vec<R>> {
        let job = self.start(context, move |_, partition| action(partition));
        job.peek(usize::MAX)?.iter().map(|block| take_result(block)).collect()
    }

    pub(super) fn start<R: Send + 'static>(
        &self,
        context: JobContext,
        action: impl Fn(&Rc<Task>, Partition<T>) -> Result<R> + Send + Sync + 'static,
    ) -> Job {
        let node = self.clone();
        let run = move |task: &Rc<Task>, index| {
            let result = action(task, Partition::new(index, node.records(task, index)))?;
            Ok(Block::of_value(Mutex::new(Some(result))))
        };
        Job::new(context, Stage::new(self.info(), |_| false, run))
    }

    /// Runs the first partition, and then four times as many until there are enough records.
    pub fn take(&self, context: JobContext, count: usize) -> Result<Vec<T>>
    where
        T: Send,
    {
        let job = self.start(context, move |_, records| Ok(Vec::from_iter(records.take(count))));
        let length = |block: &Arc<Block>| {
            Ok(block.value::<Mutex<Option<Vec<T>>>>()?.lock().as_ref().map_or(0, Vec::len))
        };
        let mut blocks = Vec::new();
        while blocks.len() < self.info().partitions()
            && blocks.iter().map(length).sum::<Result<usize>>()? < count
        {
            blocks = job.peek((4 * blocks.len()).max(1))?;
        }
        let results = blocks.iter().map(|block| take_result::<Vec<T>>(block));
        Ok(results.collect::<Result<Vec<_>>>()?.into_iter().flatten().take(count).collect())
    }
}

pub(super) fn take_result<R: 'static>(block: &Block) -> Result<R> {
    let result = block.value::<Mutex<Option<R>>>()?.lock().take();
    result.ok_or_else(|| Error::internal("a task's result is taken twice"))
}

pub(super) struct Job {
    graph: Arc<Graph>,
    executor: Arc<Executor<Graph>>,
    stats: Option<Arc<Mutex<JobStats>>>,
}

impl Job {
    pub fn new(context: JobContext, result: Arc<Stage>) -> Self {
        let JobContext { runtime, settings, cancel, stats } = context;
        let workspace = Workspace {
            memory: runtime.memory().child(),
            threads: runtime.threads(),
            folders: spill_folders(&settings),
            scanned_rows: 0.into(),
            shuffled_bytes: 0.into(),
            spilled_bytes: Arc::default(),
            queries: Mutex::default(),
        };
        let graph = Arc::new(Graph::new(result, Arc::new(workspace)));
        let faults = FaultPolicy::new(&settings);
        let executor = Executor::new(Arc::clone(&graph), faults, runtime.workers, &cancel);
        Self { graph, executor, stats }
    }

    fn result(&self) -> usize {
        self.graph.datasets.len() - 1
    }

    /// The results of the first `count` partitions, which recovery may replace until the job ends.
    pub fn peek(&self, count: usize) -> Result<Vec<Arc<Block>>> {
        self.executor.peek(self.result(), 0..count)
    }

    /// A task with the inputs of one partition, for a caller that runs the last stage itself.
    pub fn lend_task(&self, partition: usize) -> Result<Rc<Task>> {
        self.executor.lose_damaged_inputs(self.result(), partition);
        let blocks = self.executor.fetch(self.result(), partition..partition + 1)?;
        let inputs = blocks[0].value::<TaskInputs>()?.clone();
        Ok(self.graph.new_task(self.result(), inputs))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let Some(stats) = &self.stats else { return };
        let (workspace, scheduled) = (&self.graph.workspace, self.executor.counters());
        let mut stats = stats.lock();
        stats.add(&workspace.stats_of_queries());
        let own = JobStats {
            stages: scheduled.datasets,
            scanned_rows: workspace.scanned_rows.load(Relaxed),
            shuffled_bytes: workspace.shuffled_bytes.load(Relaxed),
            spilled_bytes: workspace.spilled_bytes.load(Relaxed),
            peak_memory_bytes: workspace.memory.peak(),
            ..JobStats::default()
        };
        stats.add(&own.scheduled(scheduled));
    }
}

struct Graph {
    /// Each after those that it reads, and the result last.
    datasets: Vec<Dataset>,
    /// The position of each stage, by its id.
    positions: FxHashMap<u64, usize>,
    workspace: Arc<Workspace>,
}

struct Dataset {
    stage: Arc<Stage>,
    parents: Vec<usize>,
    needs: Vec<OnceLock<Vec<Need>>>,
    edition: Mutex<Edition>,
    disk: Arc<Disk>,
}

impl Graph {
    fn new(result: Arc<Stage>, workspace: Arc<Workspace>) -> Self {
        let mut stages = FxHashMap::default();
        let mut unvisited = vec![result];
        while let Some(stage) = unvisited.pop() {
            stages.entry(stage.id).or_insert_with(|| {
                let parents = stages_read_by(&stage.input);
                let ids: Vec<u64> = parents.iter().map(|parent| parent.id).collect();
                unvisited.extend(parents);
                (stage, ids)
            });
        }
        let mut stages: Vec<_> = stages.into_values().collect();
        stages.sort_unstable_by_key(|(stage, _)| stage.id);
        let positions: FxHashMap<_, _> =
            stages.iter().map(|(stage, _)| stage.id).zip(0..).collect();
        let datasets = stages.into_iter().map(|(stage, parents)| Dataset {
            parents: parents.iter().map(|id| positions[id]).collect(),
            needs: (0..stage.partitions).map(|_| OnceLock::new()).collect(),
            edition: Mutex::default(),
            disk: workspace.new_disk(),
            stage,
        });
        Self { datasets: datasets.collect(), positions, workspace }
    }

    /// Follows the narrow dependencies of one partition, up to the blocks that it reads.
    fn find_needs(&self, input: &RddInfo, partition: usize) -> Vec<Need> {
        let (mut needs, mut seen) = (Vec::new(), FxHashSet::default());
        let mut unvisited = vec![(input, partition)];
        while let Some((rdd, partition)) = unvisited.pop() {
            let dataset = rdd.stage().and_then(|stage| self.positions.get(&stage.id));
            match (&rdd.0.reads, dataset) {
                _ if !seen.insert((rdd.id(), partition)) => {}
                (Reads::AllBlocks(_), Some(dataset)) => needs.push(Need::All(*dataset)),
                (Reads::OwnBlock(_), Some(dataset)) => needs.push(Need::One(*dataset, partition)),
                _ => {
                    for dependency in rdd.dependencies() {
                        let parents =
                            dependency.as_narrow().map(|narrow| narrow.parents(partition));
                        let parents = parents.into_iter().flatten();
                        unvisited.extend(parents.map(|at| (dependency.parent(), at)));
                    }
                }
            }
        }
        needs.sort_unstable();
        needs.dedup();
        needs
    }

    fn basis(&self, dataset: usize) -> u64 {
        let parents = self.datasets[dataset].parents.iter();
        parents.map(|parent| self.datasets[*parent].edition.lock().version).max().unwrap_or(0)
    }

    fn new_task(&self, dataset: usize, inputs: TaskInputs) -> Rc<Task> {
        Task::new(Arc::clone(&self.workspace), Arc::clone(&self.datasets[dataset].disk), inputs)
    }
}

/// The nearest stages behind `input`.
fn stages_read_by(input: &RddInfo) -> Vec<Arc<Stage>> {
    let (mut stages, mut seen, mut unvisited) = (Vec::new(), FxHashSet::default(), vec![input]);
    while let Some(rdd) = unvisited.pop() {
        match rdd.stage().filter(|stage| stage.store.is_open()) {
            _ if !seen.insert(rdd.id()) => {}
            Some(stage) => stages.push(Arc::clone(stage)),
            None => unvisited.extend(rdd.dependencies().iter().map(Dependency::parent)),
        }
    }
    stages
}

impl Lineage for Graph {
    type Block = Block;
    type Tasks = ();

    fn datasets(&self) -> usize {
        self.datasets.len()
    }

    fn needs(&self, task_id: TaskId) -> &[Need] {
        let Dataset { stage, needs, .. } = &self.datasets[task_id.dataset];
        task_id
            .partition
            .map_or(&[], |at| needs[at].get_or_init(|| self.find_needs(&stage.input, at)))
    }

    fn finalize(&self, dataset: usize, _: &Inputs<Block>, _: &mut Attempt) -> Result<((), usize)> {
        Ok(((), self.datasets[dataset].stage.partitions))
    }

    fn compute(
        &self,
        dataset: usize,
        (): &(),
        at: usize,
        inputs: &Inputs<Block>,
        _: &mut Attempt,
    ) -> Result<Block> {
        let mut blocks = inputs.iter().cloned();
        let inputs = self.needs(TaskId::task(dataset, at)).iter().map(|need| {
            let parent = &self.datasets[need.dataset()].stage;
            let (partition, count) = match need {
                Need::All(_) => (None, parent.partitions),
                Need::One(_, partition) => (Some(*partition), 1),
            };
            ((parent.id, partition), blocks.by_ref().take(count).collect())
        });
        let (task, stage) =
            (self.new_task(dataset, inputs.collect()), &self.datasets[dataset].stage);
        with_stack_for(stage.input.0.depth, || guarded(&task, || (stage.run)(&task, at)))
    }

    fn is_damaged(block: &Block) -> bool {
        block.is_damaged()
    }

    fn digest(&self, _: usize, block: &Block) -> u64 {
        block.digest
    }

    fn restore(&self, id: usize) -> Option<Restored<Block, ()>> {
        let (dataset, basis) = (&self.datasets[id], self.basis(id));
        let (edition, partitions) = dataset.stage.store.snapshot(dataset.stage.partitions);
        *dataset.edition.lock() = edition;
        let has_begun = partitions.iter().any(|kept: &Kept<Block>| kept.digest.is_some());
        Some(Restored { tasks: (), partitions, is_outdated: has_begun && edition.basis != basis })
    }

    fn keep(&self, id: usize, partition: usize, new: Arc<Block>) -> Arc<Block> {
        let (dataset, basis) = (&self.datasets[id], self.basis(id));
        let mut edition = dataset.edition.lock();
        edition.basis = basis;
        dataset.stage.store.keep(partition, new, &mut edition)
    }

    fn forget(&self, id: usize, partition: usize, why: Loss) {
        let dataset = &self.datasets[id];
        dataset.stage.store.forget(partition, why, &mut dataset.edition.lock());
    }
}

/// Runs closures of the user's. An iterator that ended early is the cause of whatever followed.
pub(super) fn guarded<R>(task: &Task, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let outcome = catch_unwind(AssertUnwindSafe(work));
    task.check()?;
    outcome.unwrap_or_else(|panic| Err(Error::from_closure_panic(&*panic)))
}
