//! What a schedule does when a task fails, a block is gone, or a block comes back different.

use std::sync::Arc;

use firesteel_types::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::dataset::State;
use super::schedule::{Schedule, Work};
use super::{Lineage, Loss, Need, TaskId};

impl<L: Lineage> Schedule<L> {
    /// Tries again after `error`, or gives it back if that cannot help.
    pub fn recover(&mut self, work: &Work<L>, error: Error) -> Result<()> {
        let failures = if work.inputs.blocks.iter().any(|block| L::is_damaged(block)) {
            // The fault is the block's, so it is the block's task that uses up an attempt.
            self.lose_damaged_inputs(work.task_id)
        } else if error.is_transient() {
            let progress = self.datasets[work.task_id.dataset].progress(work.task_id.partition);
            progress.failures += 1;
            progress.failures
        } else {
            return Err(error);
        };
        if failures >= self.faults.max_attempts {
            return Err(error.after_attempts(failures));
        }
        self.retry(work.task_id);
        Ok(())
    }

    /// Tells how often the worst of those blocks has been damaged.
    pub fn lose_damaged_inputs(&mut self, task_id: TaskId) -> u32 {
        let mut most = 0;
        for (id, position) in self.blocks_read_by(task_id) {
            let partition = &mut self.datasets[id].partitions[position];
            if partition.block.take_if(|block| L::is_damaged(block)).is_some() {
                partition.damages += 1;
                most = most.max(partition.damages);
                self.common_inputs.clear();
                self.lost.push((id, position));
                self.lineage.forget(id, position, Loss::Vanished);
            }
        }
        most
    }

    /// A block is lost at most once in a job, so that the job ends at any chance of loss.
    pub fn inject_losses(&mut self, task_id: TaskId) {
        let Some(task) = task_id.partition.filter(|_| self.faults.lose_block > 0.0) else { return };
        let tasks = self.datasets[task_id.dataset].partitions.len();
        for (id, position) in self.blocks_read_by(task_id) {
            let is_shared = self.lineage.needs(task_id).contains(&Need::All(id));
            let is_its_turn = !is_shared || self.faults.finder_of_loss(id, position, tasks) == task;
            let dataset = &mut self.datasets[id];
            let partition = &mut dataset.partitions[position];
            if is_its_turn
                && !(dataset.is_behind_result || partition.was_lost)
                && self.faults.loses_block(id, position, task_id.dataset)
                && partition.block.take().is_some()
            {
                partition.was_lost = true;
                self.common_inputs.clear();
                self.lost.push((id, position));
                self.lineage.forget(id, position, Loss::Vanished);
            }
        }
    }

    /// An injected fault never fails a job, as the loss of a block behind delivered rows can.
    pub fn protect_from_faults(&mut self, id: usize) {
        if self.faults.lose_block == 0.0 {
            return;
        }
        let mut behind = vec![id];
        while let Some(id) = behind.pop() {
            if !std::mem::replace(&mut self.datasets[id].is_behind_result, true) {
                let task_ids =
                    (0..self.datasets[id].partitions.len()).map(|at| TaskId::task(id, at));
                let needs = task_ids.flat_map(|task_id| self.lineage.needs(task_id));
                behind.extend(needs.map(|need| need.dataset()).collect::<FxHashSet<_>>());
            }
        }
    }

    fn blocks_read_by(&self, task_id: TaskId) -> Vec<(usize, usize)> {
        let blocks = self.lineage.needs(task_id).iter().flat_map(|need| {
            let partitions = self.datasets[need.dataset()].existing(&need.partitions());
            partitions.map(|partition| (need.dataset(), partition))
        });
        blocks.collect()
    }

    pub fn revoke_all(&mut self, id: usize) -> Result<()> {
        let all = 0..self.datasets[id].partitions.len();
        all.clone().try_for_each(|partition| self.revoke(id, partition))?;
        self.revoke_readers(id, all.collect())
    }

    /// Undoes all that was computed from these partitions of `origin`, however indirectly.
    pub fn revoke_readers(&mut self, origin: usize, partitions: FxHashSet<usize>) -> Result<()> {
        let lineage = Arc::clone(&self.lineage);
        let mut changed = FxHashMap::from_iter([(origin, partitions)]);
        // The new rows may no longer satisfy a limit.
        for partition in 0..self.datasets[origin].partitions.len() {
            if self.datasets[origin].partitions[partition].progress.state == State::Skipped {
                self.revoke(origin, partition)?;
            }
        }
        for id in origin + 1..self.datasets.len() {
            let reads_change = |task_id| {
                lineage.needs(task_id).iter().any(|need| match *need {
                    Need::All(parent) => changed.contains_key(&parent),
                    Need::One(parent, at) => changed.get(&parent).is_some_and(|c| c.contains(&at)),
                })
            };
            let dataset = &mut self.datasets[id];
            let is_undecided = reads_change(TaskId::finalizing(id));
            if is_undecided {
                dataset.set_state(None, State::Idle);
                dataset.tasks = None;
            }
            let revoked: FxHashSet<usize> = (0..dataset.partitions.len())
                .filter(|at| dataset.partitions[*at].has_begun())
                .filter(|at| is_undecided || reads_change(TaskId::task(id, *at)))
                .collect();
            revoked.iter().try_for_each(|partition| self.revoke(id, *partition))?;
            if !revoked.is_empty() {
                changed.insert(id, revoked);
            }
        }
        self.forget_wants();
        Ok(())
    }

    fn revoke(&mut self, id: usize, position: usize) -> Result<()> {
        let dataset = &mut self.datasets[id];
        let partition = &mut dataset.partitions[position];
        if partition.is_delivered {
            let message = "A lost block came back with other rows, and part of the result that \
                           rests on the old ones has been delivered. Run the query again.";
            return Err(Error::new("STAGE_NOT_REPEATABLE", message));
        }
        (partition.block, partition.digest) = (None, None);
        self.common_inputs.clear();
        dataset.rows.remove(&position);
        dataset.set_state(Some(position), State::Idle);
        self.lineage.forget(id, position, Loss::Revoked);
        Ok(())
    }

    /// Leaves only what is running. The callers' demands then find all that is missing anew.
    fn forget_wants(&mut self) {
        self.unchecked.clear();
        self.ready.clear();
        self.common_inputs.clear();
        for dataset in &mut self.datasets {
            dataset.waiters.clear();
            dataset.early_wants.clear();
            for task_id in (0..dataset.partitions.len()).map(Some).chain([None]) {
                if let State::Waiting(_) | State::Queued = dataset.progress(task_id).state {
                    dataset.set_state(task_id, State::Idle);
                }
            }
        }
    }
}
