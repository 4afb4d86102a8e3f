//! The scheduler on made-up graphs, whose blocks are numbers.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use firesteel_types::{CancelToken, Error, Result};
use parking_lot::Mutex;
use rayon::ThreadPoolBuilder;

use super::{
    Attempt, Executor, FaultPolicy, Inputs, Kept, Lineage, Need, Restored, TaskId, Workers,
};

struct Block {
    value: u64,
    is_damaged: AtomicBool,
}

type Compute = Box<dyn Fn(usize, usize, &Inputs<Block>) -> Result<u64> + Send + Sync>;

struct Graph {
    /// By dataset and partition.
    needs: Vec<Vec<Vec<Need>>>,
    /// If present, all datasets are restored with these blocks. If not, they are finalized.
    kept: Option<Vec<Vec<Option<u64>>>>,
    /// How much of the first dataset's values is enough.
    limit: Option<u64>,
    compute: Compute,
    ran: Mutex<Vec<(usize, usize)>>,
    inputs_ids: Mutex<BTreeSet<u64>>,
}

impl Lineage for Graph {
    type Block = Block;
    type Tasks = ();

    fn datasets(&self) -> usize {
        self.needs.len()
    }

    fn needs(&self, task_id: TaskId) -> &[Need] {
        let partition = task_id.partition.or(self.kept.is_none().then_some(0));
        partition.map_or(&[], |partition| &self.needs[task_id.dataset][partition])
    }

    fn finalize(&self, dataset: usize, _: &Inputs<Block>, _: &mut Attempt) -> Result<((), usize)> {
        Ok(((), self.needs[dataset].len()))
    }

    fn compute(
        &self,
        dataset: usize,
        (): &(),
        at: usize,
        inputs: &Inputs<Block>,
        attempt: &mut Attempt,
    ) -> Result<Block> {
        self.inputs_ids.lock().insert(attempt.inputs_id);
        self.ran.lock().push((dataset, at));
        Ok(Block { value: (self.compute)(dataset, at, inputs)?, is_damaged: false.into() })
    }

    fn is_damaged(block: &Block) -> bool {
        block.is_damaged.load(Relaxed)
    }

    fn digest(&self, _: usize, block: &Block) -> u64 {
        block.value
    }

    fn rows_toward_limit(&self, dataset: usize, block: &Block) -> Option<(u64, u64)> {
        self.limit.filter(|_| dataset == 0).map(|limit| (block.value, limit))
    }

    fn restore(&self, dataset: usize) -> Option<Restored<Block, ()>> {
        let block = |value| Arc::new(Block { value, is_damaged: false.into() });
        let kept = |value: &Option<u64>| Kept { block: value.map(block), digest: *value };
        let partitions = self.kept.as_ref()?[dataset].iter().map(kept).collect();
        Some(Restored { tasks: (), partitions, is_outdated: false })
    }
}

impl Graph {
    /// Each dataset has `width` partitions, and reads all of the `depth` datasets before it.
    fn chain(length: usize, width: usize, depth: usize) -> Self {
        let needs =
            |id: usize| vec![(id.saturating_sub(depth)..id).map(Need::All).collect(); width];
        Self::of((0..length).map(needs).collect())
    }

    fn of(needs: Vec<Vec<Vec<Need>>>) -> Self {
        let compute = Box::new(|dataset, partition, inputs: &Inputs<Block>| {
            Ok(mixed(dataset, partition, inputs.iter().map(|block| block.value)))
        });
        let (ran, inputs_ids) = Default::default();
        Self { needs, kept: None, limit: None, compute, ran, inputs_ids }
    }

    /// Shuffles and narrow dependencies at random.
    fn random(random: &mut Rng) -> Self {
        let mut needs: Vec<Vec<Vec<Need>>> = vec![];
        for id in 0..random.usize(2..12) {
            let partitions = random.usize(1..6);
            let mut task = || {
                let parents = (0..id).filter(|_| random.usize(..id) < 2).collect::<Vec<_>>();
                let need = |parent: usize| match random.u8(..3) {
                    0 => Need::All(parent),
                    _ => Need::One(parent, random.usize(..needs[parent].len())),
                };
                parents.into_iter().map(need).collect()
            };
            let tasks = (0..partitions).map(|_| task()).collect();
            needs.push(tasks);
        }
        let kept = needs.iter().map(|tasks| vec![None; tasks.len()]).collect();
        Self { kept: Some(kept), ..Self::of(needs) }
    }

    fn computing(
        self,
        compute: impl Fn(usize, usize, &Inputs<Block>) -> Result<u64> + Send + Sync + 'static,
    ) -> Self {
        Self { compute: Box::new(compute), ..self }
    }

    fn inputs_of(&self, dataset: usize, partition: usize) -> Vec<(usize, usize)> {
        let blocks = self.needs[dataset][partition].iter().flat_map(|need| match *need {
            Need::All(parent) => (0..self.needs[parent].len()).map(|at| (parent, at)).collect(),
            Need::One(parent, at) => vec![(parent, at)],
        });
        blocks.collect()
    }

    /// Every block's value, worked out in order.
    fn values(&self) -> Vec<Vec<u64>> {
        let mut values: Vec<Vec<u64>> = vec![];
        for (id, tasks) in self.needs.iter().enumerate() {
            let inputs = |at| self.inputs_of(id, at).into_iter().map(|(id, at)| values[id][at]);
            let row = (0..tasks.len()).map(|at| mixed(id, at, inputs(at))).collect();
            values.push(row);
        }
        values
    }

    fn start(self, faults: FaultPolicy) -> (Arc<Self>, Arc<Executor<Self>>) {
        let workers = Workers::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
        let graph = Arc::new(self);
        let cancel = CancelToken::default();
        (Arc::clone(&graph), Executor::new(graph, faults, Arc::new(workers), &cancel))
    }

    fn sorted_runs(&self) -> Vec<(usize, usize)> {
        let mut ran = self.ran.lock().clone();
        ran.sort_unstable();
        ran
    }
}

fn mixed(dataset: usize, partition: usize, inputs: impl Iterator<Item = u64>) -> u64 {
    inputs.fold((dataset * 100 + partition) as u64, |all, one| all.wrapping_mul(31) ^ one)
}

const NO_FAULTS: FaultPolicy =
    FaultPolicy { fail_task: 0.0, lose_block: 0.0, seed: 0, max_attempts: 4 };

fn faults(chance: f64, seed: u64) -> FaultPolicy {
    FaultPolicy { fail_task: chance, lose_block: chance, seed, max_attempts: 1 }
}

fn values_of(executor: &Arc<Executor<Graph>>, dataset: usize) -> Result<Vec<u64>> {
    Ok(executor.fetch(dataset, 0..usize::MAX)?.iter().map(|block| block.value).collect())
}

#[test]
fn a_long_lineage_runs_each_task_once_and_results_only_on_demand() {
    let (graph, executor) = Graph::chain(10_000, 3, 2).start(NO_FAULTS);
    assert_eq!(executor.fetch(9_999, 0..1).unwrap()[0].value, graph.values()[9_999][0]);
    assert_eq!(graph.ran.lock().len(), 29_998);
    assert_eq!(executor.fetch(9_999, 1..8).unwrap().len(), 2);
    assert_eq!(graph.ran.lock().len(), 30_000);
}

#[test]
fn the_inputs_of_a_stage_are_gathered_once_for_all_its_tasks() {
    let (graph, executor) = Graph::chain(3, 50, 1).start(NO_FAULTS);
    assert_eq!(values_of(&executor, 2).unwrap(), graph.values()[2]);
    assert_eq!(graph.inputs_ids.lock().len(), 3);
}

#[test]
fn only_what_failed_or_was_lost_runs_again() {
    for seed in 0..20 {
        let (graph, executor) = Graph::chain(30, 3, 2).start(faults(0.1, seed));
        assert_eq!(values_of(&executor, 29).unwrap(), graph.values()[29]);
        let (retried, recomputed) =
            (executor.counters().retried_tasks, executor.counters().recomputed_partitions);
        assert!(retried > 0 && recomputed > 0);
        assert_eq!(graph.ran.lock().len() as u64, 90 + retried + recomputed);
    }
}

#[test]
fn in_a_random_graph_exactly_the_lost_blocks_that_are_needed_are_recomputed() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let graph = Graph::random(&mut random);
        let (values, last) = (graph.values(), graph.needs.len() - 1);
        let mut survivors = |row: &Vec<u64>| -> Vec<_> {
            row.iter().map(|value| random.bool().then_some(*value)).collect()
        };
        let kept: Vec<_> = values.iter().map(&mut survivors).collect();

        let mut needed = BTreeSet::new();
        let mut wanted: Vec<_> = (0..values[last].len()).map(|at| (last, at)).collect();
        while let Some((id, at)) = wanted.pop() {
            if kept[id][at].is_none() && needed.insert((id, at)) {
                wanted.extend(graph.inputs_of(id, at));
            }
        }
        let (graph, executor) = Graph { kept: Some(kept), ..graph }.start(NO_FAULTS);
        assert_eq!(values_of(&executor, last).unwrap(), values[last], "seed {seed}");
        assert_eq!(graph.sorted_runs(), Vec::from_iter(needed), "seed {seed}");
    }
}

#[test]
fn all_readers_of_a_block_that_cannot_be_repeated_see_the_same_one() {
    // The first dataset draws new values each time; every later block must agree on their sum.
    for seed in 0..60 {
        let draws = AtomicU64::new(1);
        let graph = Graph::chain(6, 4, 2).computing(move |dataset, _, inputs| {
            let values: Vec<u64> = inputs.iter().map(|block| block.value).collect();
            let (drawn, sums) = values.split_at(if dataset <= 2 { 4.min(values.len()) } else { 0 });
            let sum = sums.first().copied().unwrap_or(drawn.iter().sum());
            assert!(sums.iter().all(|other| *other == sum));
            assert!(drawn.is_empty() || drawn.iter().sum::<u64>() == sum);
            Ok(if dataset == 0 { draws.fetch_add(1, Relaxed) } else { sum })
        });
        let kept = (seed % 2 == 0).then(|| vec![vec![None; 4]; 6]);
        let (_, executor) = Graph { kept, ..graph }.start(faults(0.3, seed));
        let sums = values_of(&executor, 5).unwrap();
        assert_eq!(sums, [sums[0]; 4], "seed {seed}");
    }
}

/// The second task of dataset 2 finds the second block of dataset 1 damaged, `times` times.
fn with_damage(times: u64, value: impl Fn(usize) -> u64 + Send + Sync + 'static) -> Graph {
    let found = AtomicU64::new(0);
    Graph::chain(3, 2, 1).computing(move |dataset, partition, inputs| {
        if (dataset, partition) == (2, 1) && found.fetch_add(1, Relaxed) < times {
            inputs[1].is_damaged.store(true, Relaxed);
            return Err(Error::new("SPILL_FAILED", "A block is damaged."));
        }
        Ok(value(dataset))
    })
}

#[test]
fn a_damaged_block_is_recomputed_with_its_freed_parents_and_without_its_siblings() {
    let (graph, executor) = with_damage(1, |_| 7).start(NO_FAULTS);
    assert_eq!(values_of(&executor, 2).unwrap(), [7, 7]);
    let twice = [(0, 0), (0, 0), (0, 1), (0, 1), (1, 0), (1, 1), (1, 1), (2, 0), (2, 1), (2, 1)];
    assert_eq!(graph.sorted_runs(), twice);

    let (_, executor) = with_damage(4, |_| 7).start(NO_FAULTS);
    assert_eq!(values_of(&executor, 2).unwrap_err().class(), "SPILL_FAILED");
}

#[test]
fn delivered_rows_are_never_mixed_with_those_of_a_changed_block() {
    let draws = AtomicU64::new(0);
    let value = move |dataset| if dataset == 1 { draws.fetch_add(1, Relaxed) } else { 7 };
    let (_, executor) = with_damage(1, value).start(NO_FAULTS);
    executor.fetch(2, 0..1).unwrap();
    assert_eq!(executor.fetch(2, 1..2).err().unwrap().class(), "STAGE_NOT_REPEATABLE");
}

#[test]
fn a_satisfied_limit_stops_the_running_tasks_and_starts_no_more() {
    let graph = Graph::of(vec![vec![vec![]; 50], vec![vec![Need::All(0)]]]);
    let graph = Graph { limit: Some(10), ..graph }.computing(|dataset, partition, inputs| {
        while dataset == 0 && partition >= 2 && CancelToken::check_current().is_ok() {
            std::thread::yield_now();
        }
        Ok(if dataset == 0 { 6 } else { inputs.len() as u64 })
    });
    let (graph, executor) = graph.start(NO_FAULTS);
    assert_eq!(values_of(&executor, 1).unwrap(), [2]);
    assert!(graph.ran.lock().len() <= 5);
}
