//! Does a schedule's work on the calling threads, with help from the workers.
//!
//! Whoever ends a stage's last task starts the next stage, so a job never waits for a thread to
//! wake up or to become free, and one that has a single task at a time never leaves its caller.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use firesteel_functions::{TaskIdentity, fresh_entropy, in_task};
use firesteel_types::{CancelToken, Error, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::schedule::{Outcome, Schedule, Work};
use super::{Attempt, Counters, Ending, FaultPolicy, Helpers, Lineage, TaskId};

/// A caller that waits for other threads' tasks checks this often whether it was cancelled.
const CANCEL_POLL: Duration = Duration::from_millis(20);

pub(crate) struct Executor<L: Lineage> {
    lineage: Arc<L>,
    faults: FaultPolicy,
    workers: Arc<dyn Helpers>,
    /// Stops all tasks: when the user cancels, and after a failure.
    cancel: CancelToken,
    state: Mutex<State<L>>,
    changed: Condvar,
    /// Idle threads watch these two, and leave the lock to those that have work.
    has_ready_tasks: AtomicBool,
    ended_attempts: AtomicU64,
    entropy: u64,
}

struct State<L: Lineage> {
    schedule: Schedule<L>,
    /// The workers that help this executor, or are queued to.
    helpers: usize,
    queued_helpers: usize,
    /// The threads that are waiting for blocks.
    callers: usize,
    /// The helpers and callers that are doing a task.
    busy: usize,
    /// Whether the helpers go on while no caller waits.
    works_ahead: bool,
    failure: Option<Error>,
}

type Guard<'a, L> = MutexGuard<'a, State<L>>;

impl<L: Lineage> Executor<L> {
    pub fn new(
        lineage: Arc<L>,
        faults: FaultPolicy,
        workers: Arc<impl Helpers>,
        cancel: &CancelToken,
    ) -> Arc<Self> {
        let schedule = Schedule::new(Arc::clone(&lineage), faults);
        let state = State {
            schedule,
            helpers: 0,
            queued_helpers: 0,
            callers: 0,
            busy: 0,
            works_ahead: false,
            failure: None,
        };
        Arc::new(Self {
            lineage,
            faults,
            workers,
            cancel: cancel.child(),
            state: Mutex::new(state),
            changed: Condvar::new(),
            has_ready_tasks: false.into(),
            ended_attempts: 0.into(),
            entropy: fresh_entropy(),
        })
    }

    pub fn counters(&self) -> Counters {
        self.state.lock().schedule.counters
    }

    /// Computes those of `partitions` that `dataset` has, and whatever they need, and hands them
    /// over for good. Between calls only what is [prefetched](Self::prefetch) runs, so a slow reader
    /// holds no thread.
    pub fn fetch(
        self: &Arc<Self>,
        dataset: usize,
        partitions: Range<usize>,
    ) -> Result<Vec<Arc<L::Block>>> {
        let state = &mut *self.work_until_present(dataset, &partitions)?;
        let blocks = state.schedule.blocks(dataset, &partitions);
        state.schedule.deliver(dataset, &partitions);
        if state.works_ahead {
            self.offer_ready_tasks(state);
        }
        Ok(blocks)
    }

    /// Wants `partitions` for a later `fetch`, after all that is wanted already. Tells how many
    /// partitions the dataset has, once that is known.
    pub fn prefetch(&self, dataset: usize, partitions: Range<usize>) -> Result<Option<usize>> {
        let mut state = self.state.lock();
        state.works_ahead = true;
        state.schedule.want_ahead(dataset, partitions)
    }

    /// Stops the tasks that are working ahead, and waits until they have freed what they hold.
    pub fn abandon(&self) {
        let mut state = self.state.lock();
        state.works_ahead = false;
        self.cancel.cancel();
        while state.busy > 0 {
            self.changed.wait(&mut state);
        }
    }

    /// Like `fetch`, but the blocks stay, and recovery may yet replace them.
    pub fn peek(
        self: &Arc<Self>,
        dataset: usize,
        partitions: Range<usize>,
    ) -> Result<Vec<Arc<L::Block>>> {
        Ok(self.work_until_present(dataset, &partitions)?.schedule.blocks(dataset, &partitions))
    }

    /// Finalizes `dataset` and tells how many partitions it has. Each of them may then be fetched
    /// any number of times, because its inputs are kept.
    pub fn pin(self: &Arc<Self>, dataset: usize) -> Result<usize> {
        let schedule = &mut self.work_until_present(dataset, &(0..0))?.schedule;
        schedule.datasets[dataset].stays_open = true;
        Ok(schedule.datasets[dataset].partitions.len())
    }

    /// For a caller that has itself failed to read the inputs of a partition.
    pub fn lose_damaged_inputs(&self, dataset: usize, partition: usize) {
        self.state.lock().schedule.lose_damaged_inputs(TaskId::task(dataset, partition));
    }

    fn work_until_present(
        self: &Arc<Self>,
        dataset: usize,
        partitions: &Range<usize>,
    ) -> Result<Guard<'_, L>> {
        let (mut state, mut may_spin) = (self.state.lock(), true);
        state.callers += 1;
        while state.failure.is_none() {
            match self.cancel.check().and_then(|()| state.schedule.demand(dataset, partitions)) {
                Ok(true) => break,
                Ok(false) if self.work(&mut state) => may_spin = true,
                Ok(false) if may_spin => {
                    let seen = self.ended_attempts.load(Relaxed);
                    may_spin = self.spin(&mut state, &|| self.ended_attempts.load(Relaxed) != seen);
                }
                Ok(false) => drop(self.changed.wait_for(&mut state, CANCEL_POLL)),
                Err(error) => self.fail(&mut state, error),
            }
        }
        state.callers -= 1;
        state.failure.clone().map_or(Ok(state), Err)
    }

    fn spin(&self, state: &mut Guard<'_, L>, has_news: &dyn Fn() -> bool) -> bool {
        MutexGuard::unlocked(state, || self.workers.spin_until(has_news))
    }

    fn offer_ready_tasks(self: &Arc<Self>, state: &mut State<L>) {
        self.has_ready_tasks.store(!state.schedule.ready.is_empty(), Relaxed);
        while state.helpers + state.callers < state.busy + state.schedule.ready.len()
            && state.helpers + 1 < self.workers.threads()
        {
            self.call_helper(state);
        }
    }

    fn call_helper(self: &Arc<Self>, state: &mut State<L>) {
        state.helpers += 1;
        state.queued_helpers += 1;
        let executor = Arc::downgrade(self);
        self.workers.enqueue(Box::new(move || executor.upgrade().iter().for_each(Self::help)));
    }

    fn help(self: &Arc<Self>) {
        let (mut state, mut may_spin) = (self.state.lock(), true);
        state.queued_helpers -= 1;
        while (state.callers > 0 || state.works_ahead) && state.failure.is_none() {
            if self.work(&mut state) {
                may_spin = true;
            } else if may_spin {
                may_spin = self.spin(&mut state, &|| self.has_ready_tasks.load(Relaxed));
            } else {
                break;
            }
            let other_jobs_wait = self.workers.waiting_turns() > state.queued_helpers;
            if other_jobs_wait {
                if !state.schedule.ready.is_empty() {
                    self.call_helper(&mut state);
                }
                break;
            }
        }
        state.helpers -= 1;
    }

    /// Does one task, if there is any.
    fn work(self: &Arc<Self>, state: &mut Guard<'_, L>) -> bool {
        let ended = match state.schedule.next_work(&self.cancel) {
            Ok(None) => {
                self.has_ready_tasks.store(false, Relaxed);
                return false;
            }
            Ok(Some(work)) => {
                state.busy += 1;
                self.offer_ready_tasks(state);
                let mut attempt = Attempt::begin(work.attempt, work.inputs.id);
                let outcome = MutexGuard::unlocked(state, || {
                    let perform = || work.cancel.enter(|| self.perform(&work, &mut attempt));
                    catch_unwind(AssertUnwindSafe(perform))
                        .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
                });
                state.busy -= 1;
                let ending = match &outcome {
                    _ if !state.schedule.awaits(&work) => Ending::CalledOff,
                    Ok(Outcome::Finalized(..) | Outcome::Computed(..)) => Ending::Succeeded,
                    Err(_) if work.cancel.check().is_err() => Ending::CalledOff,
                    _ => Ending::Failed,
                };
                self.lineage.attempted(work.task_id, attempt, ending);
                state.schedule.finish(&work, outcome)
            }
            Err(error) => Err(error),
        };
        if let Err(error) = ended {
            self.fail(state, error);
        }
        self.ended_attempts.fetch_add(1, Relaxed);
        self.changed.notify_all();
        true
    }

    fn fail(&self, state: &mut State<L>, error: Error) {
        state.failure.get_or_insert(error);
        self.cancel.cancel();
    }

    fn perform(&self, work: &Work<L>, attempt: &mut Attempt) -> Result<Outcome<L>> {
        work.cancel.check()?;
        let Work { task_id: TaskId { dataset, partition }, number, .. } = *work;
        let inputs = &work.inputs.blocks;
        let Some((partition, tasks)) = partition.zip(work.tasks.as_ref()) else {
            let (tasks, partitions) = self.lineage.finalize(dataset, inputs, attempt)?;
            return Ok(Outcome::Finalized(tasks, partitions));
        };
        let identity = TaskIdentity { stage: dataset, partition, number, entropy: self.entropy };
        let compute = || self.lineage.compute(dataset, tasks, partition, inputs, attempt);
        let block = in_task(identity, compute)?;
        Ok(if self.faults.fails_task(dataset, partition, work.attempt) {
            Outcome::InjectedFailure
        } else {
            Outcome::Computed(partition, block)
        })
    }
}
