//! Decides what may run next.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::{Counters, FaultPolicy, Inputs, Lineage};

/// Something to do outside the lock.
pub(super) struct Work<L: Lineage> {
    pub dataset: usize,
    pub inputs: Arc<Inputs<L::Block>>,
    /// `None` finalizes the dataset.
    pub task: Option<Task<L>>,
}

pub(super) struct Task<L: Lineage> {
    pub tasks: Arc<L::Tasks>,
    pub partition: usize,
    pub attempt: u32,
    /// Differs from that of every other partition, of any dataset.
    pub number: u64,
}

struct Dataset<L: Lineage> {
    tasks: Option<Arc<L::Tasks>>,
    partitions: Vec<Partition<L::Block>>,
    first_task_number: u64,
    /// The partitions that are wanted; `None` for all.
    demand: Option<Range<usize>>,
    /// Whether it is waiting for its parents, or running.
    active: bool,
    running: usize,
    /// The blocks that it has read so far, by parent and partition, and then all of them.
    fetched: Vec<Vec<Option<Arc<L::Block>>>>,
    inputs: Option<Arc<Inputs<L::Block>>>,
    awaited_parents: usize,
    waiting_children: Vec<usize>,
    /// The children that have not yet read its blocks.
    unserved_children: usize,
}

struct Partition<Block> {
    block: Option<Arc<Block>>,
    attempts: u32,
    reads: u32,
    was_computed: bool,
}

pub(super) struct Schedule<L: Lineage> {
    lineage: Arc<L>,
    faults: FaultPolicy,
    datasets: Vec<Dataset<L>>,
    ready: VecDeque<Work<L>>,
    finalized_partitions: u64,
    pub counters: Counters,
}

impl<L: Lineage> Schedule<L> {
    pub fn new(lineage: Arc<L>, faults: FaultPolicy) -> Self {
        let idle = || Dataset {
            tasks: None,
            partitions: vec![],
            first_task_number: 0,
            demand: None,
            active: false,
            running: 0,
            fetched: vec![],
            inputs: None,
            awaited_parents: 0,
            waiting_children: vec![],
            unserved_children: 0,
        };
        let mut datasets: Vec<Dataset<L>> = (0..lineage.datasets()).map(|_| idle()).collect();
        for parent in (0..datasets.len()).flat_map(|child| lineage.parents(child)) {
            datasets[*parent].unserved_children += 1;
        }
        Self {
            lineage,
            faults,
            datasets,
            ready: VecDeque::new(),
            finalized_partitions: 0,
            counters: Counters::default(),
        }
    }

    /// Asks for those of `partitions` that exist.
    pub fn demand(&mut self, dataset: usize, partitions: Range<usize>) {
        self.datasets[dataset].demand = Some(partitions);
        self.datasets[dataset].active = true;
        self.advance(vec![dataset]);
    }

    /// The demanded blocks, once all are there.
    pub fn take(&mut self, dataset: usize) -> Option<Vec<Arc<L::Block>>> {
        let dataset = &mut self.datasets[dataset];
        if dataset.active {
            return None;
        }
        let (wanted, is_shared) = (dataset.wanted(), dataset.unserved_children > 0);
        dataset.demand = None;
        let blocks = dataset.partitions[wanted].iter_mut().map(|done| &mut done.block);
        blocks.map(|block| if is_shared { block.clone() } else { block.take() }).collect()
    }

    pub fn ready_work(&self) -> usize {
        self.ready.len()
    }

    pub fn next_work(&mut self) -> Option<Work<L>> {
        self.ready.pop_front()
    }

    pub fn finalized(&mut self, dataset: usize, tasks: L::Tasks, partitions: usize) {
        let missing = |_| Partition { block: None, attempts: 0, reads: 0, was_computed: false };
        self.datasets[dataset].first_task_number = self.finalized_partitions;
        self.finalized_partitions += partitions as u64;
        self.datasets[dataset].tasks = Some(Arc::new(tasks));
        self.datasets[dataset].partitions = (0..partitions).map(missing).collect();
        self.advance(vec![dataset]);
    }

    /// Publishes a task's output: only now does its attempt count.
    pub fn computed(&mut self, dataset: usize, partition: usize, block: L::Block) {
        let state = &mut self.datasets[dataset];
        let partition = &mut state.partitions[partition];
        partition.block = Some(Arc::new(block));
        self.counters.recomputed_partitions +=
            u64::from(std::mem::replace(&mut partition.was_computed, true));
        state.running -= 1;
        if state.running == 0 {
            self.advance(vec![dataset]);
        }
    }

    /// A task could not read one of its inputs. It runs again once that block is recomputed.
    pub fn found_damage(&mut self, dataset: usize) {
        self.counters.retried_tasks += 1;
        self.datasets[dataset].running -= 1;
        if self.datasets[dataset].running == 0 {
            self.advance(vec![dataset]);
        }
    }

    pub fn retry(&mut self, dataset: usize, partition: usize) {
        self.counters.retried_tasks += 1;
        self.datasets[dataset].running -= 1;
        self.launch(dataset, partition);
    }

    /// Moves active datasets on as far as they can go. A list, not recursion: lineage can be long.
    fn advance(&mut self, mut movable: Vec<usize>) {
        while let Some(id) = movable.pop() {
            let dataset = &self.datasets[id];
            let missing: Vec<_> =
                dataset.wanted().filter(|at| dataset.partitions[*at].block.is_none()).collect();
            if dataset.tasks.is_some() && missing.is_empty() {
                self.complete(id, &mut movable);
            } else if self.fetch_inputs(id, &mut movable) {
                if self.datasets[id].tasks.is_none() {
                    let inputs = self.datasets[id].inputs.clone().unwrap_or_default();
                    self.ready.push_back(Work { dataset: id, inputs, task: None });
                }
                missing.into_iter().for_each(|partition| self.launch(id, partition));
            }
        }
    }

    fn launch(&mut self, id: usize, partition: usize) {
        let dataset = &mut self.datasets[id];
        let attempt = dataset.partitions[partition].attempts;
        dataset.partitions[partition].attempts += 1;
        dataset.running += 1;
        self.counters.tasks += 1;
        let number = dataset.first_task_number + partition as u64;
        let task = dataset.tasks.clone().map(|tasks| Task { tasks, partition, attempt, number });
        self.ready.push_back(Work {
            dataset: id,
            inputs: dataset.inputs.clone().unwrap_or_default(),
            task,
        });
    }

    fn complete(&mut self, id: usize, movable: &mut Vec<usize>) {
        let dataset = &mut self.datasets[id];
        dataset.active = false;
        if dataset.wanted().end == dataset.partitions.len() {
            (dataset.inputs, dataset.fetched) = (None, vec![]);
        }
        for child in std::mem::take(&mut dataset.waiting_children) {
            self.datasets[child].awaited_parents -= 1;
            if self.datasets[child].awaited_parents == 0 {
                movable.push(child);
            }
        }
    }

    /// Reads the parents' blocks, or else sets the parents to compute those that are missing.
    fn fetch_inputs(&mut self, id: usize, movable: &mut Vec<usize>) -> bool {
        let is_damaged = |block: &Arc<L::Block>| L::is_damaged(block);
        let dataset = &mut self.datasets[id];
        let reads_again = dataset.inputs.is_some();
        if dataset.inputs.take_if(|inputs| inputs.iter().any(is_damaged)).is_some() {
            dataset
                .fetched
                .iter_mut()
                .flatten()
                .for_each(|block| drop(block.take_if(|block| is_damaged(block))));
        } else if reads_again {
            return true;
        }
        let lineage = Arc::clone(&self.lineage);
        let parents = lineage.parents(id);
        let mut fetched = std::mem::take(&mut self.datasets[id].fetched);
        fetched.resize_with(parents.len(), Vec::new);
        for (parent_id, blocks) in parents.iter().zip(&mut fetched).rev() {
            if !self.read_blocks(*parent_id, blocks) {
                let parent = &mut self.datasets[*parent_id];
                parent.waiting_children.push(id);
                if !std::mem::replace(&mut parent.active, true) {
                    movable.push(*parent_id);
                }
                self.datasets[id].awaited_parents += 1;
            }
        }
        let dataset = &mut self.datasets[id];
        dataset.fetched = fetched;
        if dataset.awaited_parents > 0 {
            return false;
        }
        dataset.inputs = Some(dataset.fetched.iter().flatten().flatten().cloned().collect());
        // Blocks that cannot get lost need no second reading, so they go with their last reader.
        if self.faults.lose_block == 0.0 {
            for parent in parents {
                let parent = &mut self.datasets[*parent];
                parent.unserved_children = parent.unserved_children.saturating_sub(1);
                if parent.unserved_children == 0 {
                    parent.partitions.iter_mut().for_each(|partition| partition.block = None);
                }
            }
        }
        true
    }

    /// Fills the gaps in `blocks`, and tells whether none is left.
    fn read_blocks(&mut self, id: usize, blocks: &mut Vec<Option<Arc<L::Block>>>) -> bool {
        let dataset = &mut self.datasets[id];
        if dataset.active || dataset.tasks.is_none() {
            return false;
        }
        blocks.resize(dataset.partitions.len(), None);
        let gaps = blocks
            .iter_mut()
            .zip(&mut dataset.partitions)
            .enumerate()
            .filter(|(_, (read, _))| read.is_none());
        for (at, (read, partition)) in gaps {
            partition.reads += 1;
            if self.faults.loses_block(id, at, partition.reads)
                || partition.block.as_deref().is_some_and(L::is_damaged)
            {
                partition.block = None;
            }
            read.clone_from(&partition.block);
        }
        blocks.iter().all(Option::is_some)
    }
}

impl<L: Lineage> Dataset<L> {
    fn wanted(&self) -> Range<usize> {
        let count = self.partitions.len();
        self.demand
            .as_ref()
            .map_or(0..count, |demand| demand.start.min(count)..demand.end.min(count))
    }
}
