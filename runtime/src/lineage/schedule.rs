//! Decides what may run next.
//!
//! Work starts from demand: a wanted task wants the blocks that it needs and that are missing, and
//! is queued once it has them. A lost block is simply missing, so recovery is the same walk.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use firesteel_types::{CancelToken, Result};
use rustc_hash::FxHashMap;

use super::dataset::{Dataset, Partition, State};
use super::{Counters, FaultPolicy, Kept, Lineage, Need, TaskId};

/// Something to do outside the lock.
pub(super) struct Work<L: Lineage> {
    pub task_id: TaskId,
    pub inputs: Arc<GatheredInputs<L::Block>>,
    pub tasks: Option<Arc<L::Tasks>>,
    pub attempt: u32,
    /// Differs from that of every other partition, of any dataset.
    pub number: u64,
    /// Stops this attempt alone.
    pub cancel: CancelToken,
}

/// The blocks that some tasks read.
pub(super) struct GatheredInputs<Block> {
    pub id: u64,
    pub blocks: Vec<Arc<Block>>,
}

pub(super) enum Outcome<L: Lineage> {
    Finalized(L::Tasks, usize),
    Computed(usize, L::Block),
    InjectedFailure,
}

pub(super) struct Schedule<L: Lineage> {
    pub lineage: Arc<L>,
    pub faults: FaultPolicy,
    pub datasets: Vec<Dataset<L>>,
    /// Units whose needs are to be looked at. A list, not recursion: lineage can be long.
    pub unchecked: Vec<TaskId>,
    pub ready: VecDeque<TaskId>,
    pub counters: Counters,
    /// The blocks that have vanished and not yet come back, each as its dataset and position.
    pub lost: Vec<(usize, usize)>,
    /// By dataset, the inputs that all of its tasks have in common, so that starting a task takes no
    /// step for each block. Whoever takes away a block that may be among them clears this.
    pub common_inputs: FxHashMap<usize, Arc<GatheredInputs<L::Block>>>,
    gatherings: u64,
    finalized_partitions: u64,
}

impl<L: Lineage> Schedule<L> {
    pub fn new(lineage: Arc<L>, faults: FaultPolicy) -> Self {
        let ids = 0..lineage.datasets();
        lineage.progress().inspect(|meter| meter.expect_datasets(ids.len()));
        let mut schedule = Self {
            datasets: ids.clone().map(|id| Dataset::new(lineage.restore(id))).collect(),
            lineage,
            faults,
            unchecked: vec![],
            ready: VecDeque::new(),
            counters: Counters::default(),
            lost: vec![],
            common_inputs: FxHashMap::default(),
            gatherings: 0,
            finalized_partitions: 0,
        };
        ids.for_each(|id| schedule.open(id));
        schedule
    }

    /// Whether those of `partitions` that exist are all there. If not, they are on their way.
    pub fn demand(&mut self, id: usize, partitions: &Range<usize>) -> Result<bool> {
        let dataset = &self.datasets[id];
        if dataset.tasks.is_some() {
            let mut wanted = dataset.partitions[dataset.existing(partitions)].iter();
            match wanted.rfind(|partition| partition.is_missing()) {
                None => return self.await_lost_blocks(),
                Some(last) if last.progress.state.is_pending() => return Ok(false),
                Some(_) => {}
            }
        }
        self.want_blocks(id, partitions.clone());
        self.advance().map(|()| false)
    }

    /// Puts those of `partitions` that are missing on their way. Tells how many the dataset has, once
    /// it is finalized.
    pub fn want_ahead(&mut self, id: usize, partitions: Range<usize>) -> Result<Option<usize>> {
        self.want_blocks(id, partitions);
        self.advance()?;
        let dataset = &self.datasets[id];
        Ok(dataset.tasks.as_ref().map(|_| dataset.partitions.len()))
    }

    /// Whether none is missing. One may come back with other rows, and until it has, nothing that
    /// could rest on the old ones is handed out.
    fn await_lost_blocks(&mut self) -> Result<bool> {
        let datasets = &self.datasets;
        self.lost.retain(|(id, position)| {
            let partition = datasets[*id].partitions.get(*position);
            partition.is_some_and(|it| it.is_missing() && it.digest.is_some())
        });
        if self.lost.is_empty() {
            return Ok(true);
        }
        for (id, position) in self.lost.clone() {
            self.want_blocks(id, position..position + 1);
        }
        self.advance().map(|()| false)
    }

    pub fn blocks(&self, id: usize, partitions: &Range<usize>) -> Vec<Arc<L::Block>> {
        let dataset = &self.datasets[id];
        let wanted = dataset.partitions[dataset.existing(partitions)].iter();
        wanted.filter_map(|partition| partition.block.clone()).collect()
    }

    /// The caller has got these blocks, and nothing can take them back.
    pub fn deliver(&mut self, id: usize, partitions: &Range<usize>) {
        self.protect_from_faults(id);
        let dataset = &mut self.datasets[id];
        let delivered = dataset.existing(partitions);
        for partition in &mut dataset.partitions[delivered] {
            partition.is_delivered = true;
            partition.block.take_if(|_| dataset.holders == 0);
        }
    }

    pub fn next_work(&mut self, job: &CancelToken) -> Result<Option<Work<L>>> {
        while let Some(task_id) = self.ready.pop_front() {
            if self.datasets[task_id.dataset].progress(task_id.partition).state != State::Queued {
                continue;
            }
            // A block may have gone since the task was queued.
            self.inject_losses(task_id);
            if self.await_needs(task_id) {
                return Ok(Some(self.launch(task_id, job.child())));
            }
            self.advance()?;
        }
        Ok(None)
    }

    /// Whether the attempt has not been called off.
    pub fn awaits(&mut self, work: &Work<L>) -> bool {
        let TaskId { dataset, partition } = work.task_id;
        let dataset = &mut self.datasets[dataset];
        partition.is_none_or(|partition| partition < dataset.partitions.len())
            && dataset.progress(partition).state == State::Running(work.cancel.clone())
    }

    /// Takes the end of an attempt. An error ends the job.
    pub fn finish(&mut self, work: &Work<L>, outcome: Result<Outcome<L>>) -> Result<()> {
        if !self.awaits(work) {
            return Ok(());
        }
        let TaskId { dataset: id, partition } = work.task_id;
        let dataset = &mut self.datasets[id];
        // Not `set_state`: the token stays good for what the attempt has started and left behind.
        dataset.progress(partition).state = State::Idle;
        dataset.pending -= 1;
        match outcome {
            Ok(Outcome::Finalized(tasks, partitions)) => self.finalized(id, tasks, partitions),
            Ok(Outcome::Computed(partition, block)) => self.computed(id, partition, block)?,
            Ok(Outcome::InjectedFailure) => self.retry(work.task_id),
            Err(error) => self.recover(work, error)?,
        }
        if self.datasets[id].pending == 0 {
            self.common_inputs.remove(&id);
            self.wake(id, None);
            self.close_if_done(id);
        }
        self.advance()
    }

    pub fn retry(&mut self, task_id: TaskId) {
        self.counters.retried_tasks += 1;
        self.want(task_id);
    }

    fn finalized(&mut self, id: usize, tasks: L::Tasks, partitions: usize) {
        let dataset = &mut self.datasets[id];
        dataset.first_task_number = self.finalized_partitions;
        self.finalized_partitions += partitions as u64;
        dataset.tasks = Some(Arc::new(tasks));
        // A dataset that recovery has divided anew is on the meter already.
        let is_outstanding = dataset.partitions.is_empty();
        if let Some(meter) = self.lineage.progress().filter(|_| is_outstanding) {
            meter.divide_dataset(partitions);
        }
        let missing =
            || Partition { is_outstanding, ..Partition::new(Kept { block: None, digest: None }) };
        dataset.partitions.resize_with(partitions, missing);
        // The last to be wanted is the first to be queued.
        dataset.early_wants.sort_by_key(|partitions| Reverse(partitions.end));
        for partitions in std::mem::take(&mut dataset.early_wants) {
            self.want_blocks(id, partitions);
        }
    }

    /// Publishes a task's output: only now does its attempt count.
    fn computed(&mut self, id: usize, position: usize, block: L::Block) -> Result<()> {
        self.lost.retain(|lost| *lost != (id, position));
        let block = self.lineage.keep(id, position, Arc::new(block));
        let digest = self.lineage.digest(id, &block);
        let share = self.lineage.rows_toward_limit(id, &block);
        let partition = &mut self.datasets[id].partitions[position];
        partition.block = Some(block);
        self.counters.recomputed_partitions +=
            u64::from(std::mem::replace(&mut partition.was_computed, true));
        if partition.digest.replace(digest).is_some_and(|known| known != digest) {
            self.revoke_readers(id, [position].into_iter().collect())?;
        }
        if let Some((rows, limit)) = share {
            self.datasets[id].rows.insert(position, rows);
            self.datasets[id].apply_limit(limit);
            self.note_skipped(id);
        }
        self.note_done(id, position);
        self.wake(id, Some(position));
        Ok(())
    }

    fn note_done(&mut self, id: usize, position: usize) {
        let partitions = &mut self.datasets[id].partitions;
        if std::mem::take(&mut partitions[position].is_outstanding) {
            self.lineage.progress().inspect(|meter| meter.finish_one_of(partitions.len()));
        }
    }

    fn note_skipped(&mut self, id: usize) {
        for position in (0..self.datasets[id].partitions.len()).rev() {
            if self.datasets[id].partitions[position].progress.state != State::Skipped {
                break;
            }
            self.note_done(id, position);
        }
    }

    /// Whether `task_id` reads just what its dataset is finalized from, as all tasks of a stage do.
    fn reads_common_inputs(&self, task_id: TaskId) -> bool {
        self.lineage.needs(task_id) == self.lineage.needs(TaskId::finalizing(task_id.dataset))
    }

    fn known_inputs(&self, task_id: TaskId) -> Option<&Arc<GatheredInputs<L::Block>>> {
        self.common_inputs.get(&task_id.dataset).filter(|_| self.reads_common_inputs(task_id))
    }

    fn gather_inputs(&mut self, task_id: TaskId) -> Arc<GatheredInputs<L::Block>> {
        if let Some(known) = self.known_inputs(task_id) {
            return Arc::clone(known);
        }
        self.gatherings += 1;
        let needs = self.lineage.needs(task_id).iter();
        let blocks = needs.flat_map(|need| self.blocks(need.dataset(), &need.partitions()));
        let inputs = Arc::new(GatheredInputs { id: self.gatherings, blocks: blocks.collect() });
        if self.reads_common_inputs(task_id) {
            self.common_inputs.insert(task_id.dataset, Arc::clone(&inputs));
        }
        inputs
    }

    fn launch(&mut self, task_id: TaskId, cancel: CancelToken) -> Work<L> {
        let inputs = self.gather_inputs(task_id);
        let dataset = &mut self.datasets[task_id.dataset];
        if task_id.partition.is_some() {
            self.counters.tasks += 1;
            self.counters.datasets += u64::from(!std::mem::replace(&mut dataset.has_run, true));
        }
        dataset.set_state(task_id.partition, State::Running(cancel.clone()));
        let number = dataset.first_task_number + task_id.partition.unwrap_or(0) as u64;
        let (tasks, progress) = (dataset.tasks.clone(), dataset.progress(task_id.partition));
        progress.attempts += 1;
        Work { task_id, inputs, tasks, attempt: progress.attempts - 1, number, cancel }
    }

    /// Moves the unchecked tasks on as far as they can go.
    fn advance(&mut self) -> Result<()> {
        while let Some(task_id) = self.unchecked.pop() {
            let dataset = &mut self.datasets[task_id.dataset];
            if dataset.progress(task_id.partition).state != State::Waiting(0) {
                continue;
            }
            if std::mem::take(&mut dataset.is_outdated) {
                self.revoke_all(task_id.dataset)?;
            } else if self.await_needs(task_id) {
                self.datasets[task_id.dataset].set_state(task_id.partition, State::Queued);
                self.ready.push_back(task_id);
            }
        }
        Ok(())
    }

    /// Whether `task_id` has all that it needs. If not, it waits for the rest.
    fn await_needs(&mut self, task_id: TaskId) -> bool {
        if self.known_inputs(task_id).is_some() {
            return true;
        }
        let (lineage, mut awaited) = (Arc::clone(&self.lineage), 0);
        for need in lineage.needs(task_id).iter().rev() {
            if !self.want_blocks(need.dataset(), need.partitions()) {
                let one = if let Need::One(_, partition) = need { Some(*partition) } else { None };
                self.datasets[need.dataset()].waiters.entry(one).or_default().push(task_id);
                awaited += 1;
            }
        }
        if awaited > 0 {
            self.datasets[task_id.dataset].set_state(task_id.partition, State::Waiting(awaited));
        }
        awaited == 0
    }

    /// Wants those of `partitions` that are missing, and tells whether none is.
    fn want_blocks(&mut self, id: usize, partitions: Range<usize>) -> bool {
        let dataset = &mut self.datasets[id];
        if dataset.tasks.is_none() {
            if !dataset.early_wants.contains(&partitions) {
                dataset.early_wants.push(partitions);
            }
            self.want(TaskId::finalizing(id));
            return false;
        }
        let mut has_all = true;
        for partition in dataset.existing(&partitions).rev() {
            if self.datasets[id].partitions[partition].is_missing() {
                self.want(TaskId::task(id, partition));
                has_all = false;
            }
        }
        has_all
    }

    fn want(&mut self, task_id: TaskId) {
        let dataset = &mut self.datasets[task_id.dataset];
        if dataset.progress(task_id.partition).state == State::Idle {
            dataset.set_state(task_id.partition, State::Waiting(0));
            self.unchecked.push(task_id);
            self.open(task_id.dataset);
        }
    }

    fn wake(&mut self, id: usize, partition: Option<usize>) {
        for task_id in self.datasets[id].waiters.remove(&partition).into_iter().flatten().rev() {
            let state = &mut self.datasets[task_id.dataset].progress(task_id.partition).state;
            if let State::Waiting(awaited @ 1..) = state {
                *awaited -= 1;
                self.unchecked.extend((*awaited == 0).then_some(task_id));
            }
        }
    }

    fn open(&mut self, id: usize) {
        if !std::mem::replace(&mut self.datasets[id].is_open, true) {
            for need in self.lineage.needs(TaskId::finalizing(id)) {
                self.datasets[need.dataset()].holders += 1;
            }
        }
    }

    fn close_if_done(&mut self, id: usize) {
        let dataset = &mut self.datasets[id];
        // Where blocks get lost all the time, freeing their parents would multiply the work.
        let keeps_blocks = self.faults.lose_block > 0.0;
        if dataset.stays_open || keeps_blocks || !dataset.is_done() {
            return;
        }
        dataset.is_open = false;
        for need in self.lineage.needs(TaskId::finalizing(id)) {
            let parent = &mut self.datasets[need.dataset()];
            parent.holders -= 1;
            if parent.holders == 0 && !parent.stays_open {
                for partition in &mut parent.partitions {
                    partition.block.take_if(|block| !self.lineage.keeps_unneeded(block));
                }
            }
        }
    }
}
