//! Does a schedule's work on the calling thread, with help from the pool.
//!
//! Whoever ends a stage's last task starts the next stage, so a query never waits for a thread to
//! wake up, and one that has a single task at a time never leaves the caller's thread.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use firesteel_functions::{TaskIdentity, begin_task, fresh_entropy};
use firesteel_types::{Error, Result};
use parking_lot::{Condvar, Mutex, MutexGuard};
use rayon::ThreadPool;

use super::schedule::{Schedule, Work};
use super::{Counters, FaultPolicy, Lineage};

/// Gaps between stages are mostly shorter than this, and shorter than waking a sleeping thread.
const IDLE_SPIN: Duration = Duration::from_micros(300);

pub(crate) struct Executor<L: Lineage> {
    lineage: Arc<L>,
    faults: FaultPolicy,
    pool: Arc<ThreadPool>,
    state: Mutex<State<L>>,
    changed: Condvar,
    entropy: u64,
}

struct State<L: Lineage> {
    schedule: Schedule<L>,
    /// The pool's threads that are working for this executor or about to.
    helpers: usize,
    /// Whether the caller is waiting for blocks.
    fetching: bool,
    failure: Option<Error>,
}

enum Outcome<L: Lineage> {
    Finalized(L::Tasks, usize),
    Computed(usize, L::Block),
    Lost(usize),
    FoundDamage,
}

impl<L: Lineage> Executor<L> {
    pub fn new(lineage: Arc<L>, faults: FaultPolicy, pool: Arc<ThreadPool>) -> Arc<Self> {
        let schedule = Schedule::new(Arc::clone(&lineage), faults);
        let state = Mutex::new(State { schedule, helpers: 0, fetching: false, failure: None });
        Arc::new(Self {
            lineage,
            faults,
            pool,
            state,
            changed: Condvar::new(),
            entropy: fresh_entropy(),
        })
    }

    pub fn counters(&self) -> Counters {
        self.state.lock().schedule.counters
    }

    /// Computes those of `partitions` that `dataset` has, and whatever they need. Nothing runs
    /// between calls, so a slow reader holds no thread.
    pub fn fetch(
        self: &Arc<Self>,
        dataset: usize,
        partitions: Range<usize>,
    ) -> Result<Vec<Arc<L::Block>>> {
        let mut state = self.state.lock();
        state.schedule.demand(dataset, partitions);
        state.fetching = true;
        let mut busy_at = Instant::now();
        let outcome = loop {
            if let Some(failure) = &state.failure {
                break Err(failure.clone());
            }
            if let Some(blocks) = state.schedule.take(dataset) {
                break Ok(blocks);
            }
            if !self.work_or_spin(&mut state, &mut busy_at) {
                self.changed.wait(&mut state);
            }
        };
        state.fetching = false;
        outcome
    }

    fn help(self: &Arc<Self>) {
        let (mut state, mut busy_at) = (self.state.lock(), Instant::now());
        while state.fetching
            && state.failure.is_none()
            && self.work_or_spin(&mut state, &mut busy_at)
        {}
        state.helpers -= 1;
    }

    /// False, with the lock held throughout, if there has been no work for a while.
    fn work_or_spin(
        self: &Arc<Self>,
        state: &mut MutexGuard<'_, State<L>>,
        busy_at: &mut Instant,
    ) -> bool {
        let Some(work) = state.schedule.next_work() else {
            let spins = busy_at.elapsed() < IDLE_SPIN;
            if spins {
                MutexGuard::unlocked(state, std::thread::yield_now);
            }
            return spins;
        };
        while state.helpers < state.schedule.ready_work().min(self.pool.current_num_threads() - 1) {
            state.helpers += 1;
            let executor = Arc::clone(self);
            self.pool.spawn(move || executor.help());
        }
        let dataset = work.dataset;
        let outcome = MutexGuard::unlocked(state, || {
            catch_unwind(AssertUnwindSafe(|| self.perform(work)))
                .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        });
        match outcome {
            Ok(Outcome::Finalized(tasks, partitions)) => {
                state.schedule.finalized(dataset, tasks, partitions)
            }
            Ok(Outcome::Computed(partition, block)) => {
                state.schedule.computed(dataset, partition, block)
            }
            Ok(Outcome::Lost(partition)) => state.schedule.retry(dataset, partition),
            Ok(Outcome::FoundDamage) => state.schedule.found_damage(dataset),
            Err(error) => drop(state.failure.get_or_insert(error)),
        }
        self.changed.notify_one();
        *busy_at = Instant::now();
        true
    }

    fn perform(&self, Work { dataset, inputs, task }: Work<L>) -> Result<Outcome<L>> {
        let Some(task) = task else {
            let (tasks, partitions) = self.lineage.finalize(dataset, &inputs)?;
            return Ok(Outcome::Finalized(tasks, partitions));
        };
        begin_task(TaskIdentity {
            stage: dataset,
            partition: task.partition,
            number: task.number,
            entropy: self.entropy,
        });
        let block = match self.lineage.compute(dataset, &task.tasks, task.partition, &inputs) {
            Err(_)
                if task.attempt + 1 < self.faults.max_attempts
                    && inputs.iter().any(|block| L::is_damaged(block)) =>
            {
                return Ok(Outcome::FoundDamage);
            }
            outcome => outcome?,
        };
        Ok(if self.faults.fails_task(dataset, task.partition, task.attempt) {
            Outcome::Lost(task.partition)
        } else {
            Outcome::Computed(task.partition, block)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use rayon::ThreadPoolBuilder;

    use super::super::Inputs;
    use super::*;

    /// Each of a dataset's three partitions is one more than the greatest of its inputs.
    struct Depths {
        parents: Vec<Vec<usize>>,
        computed: AtomicU64,
    }

    impl Lineage for Depths {
        type Block = u64;
        type Tasks = ();

        fn datasets(&self) -> usize {
            self.parents.len()
        }

        fn parents(&self, dataset: usize) -> &[usize] {
            &self.parents[dataset]
        }

        fn finalize(&self, _: usize, _: &Inputs<u64>) -> Result<((), usize)> {
            Ok(((), 3))
        }

        fn is_damaged(_: &u64) -> bool {
            false
        }

        fn compute(&self, dataset: usize, (): &(), _: usize, inputs: &Inputs<u64>) -> Result<u64> {
            assert_eq!(inputs.len(), 3 * self.parents[dataset].len());
            self.computed.fetch_add(1, Relaxed);
            Ok(1 + inputs.iter().map(|block| **block).max().unwrap_or(0))
        }
    }

    /// A chain in which each dataset reads the two before it.
    fn chain(length: usize, faults: FaultPolicy) -> (Arc<Depths>, Arc<Executor<Depths>>) {
        let parents = (0..length).map(|id| (id.saturating_sub(2)..id).collect()).collect();
        let lineage = Arc::new(Depths { parents, computed: 0.into() });
        let pool = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
        (Arc::clone(&lineage), Executor::new(lineage, faults, pool))
    }

    #[test]
    fn a_long_lineage_runs_each_task_once_and_results_only_on_demand() {
        let (lineage, executor) = chain(10_000, FaultPolicy::default());
        assert_eq!(executor.fetch(9_999, 0..1).unwrap(), [Arc::new(10_000)]);
        assert_eq!(lineage.computed.load(Relaxed), 29_998);
        assert_eq!(executor.fetch(9_999, 1..8).unwrap().len(), 2);
        assert_eq!(lineage.computed.load(Relaxed), 30_000);
    }

    #[test]
    fn only_what_failed_or_was_lost_runs_again() {
        for seed in 0..20 {
            let (lineage, executor) =
                chain(30, FaultPolicy { fail_task: 0.1, lose_block: 0.1, seed, max_attempts: 1 });
            assert_eq!(executor.fetch(29, 0..3).unwrap(), vec![Arc::new(30); 3]);
            let Counters { retried_tasks, recomputed_partitions, .. } = executor.counters();
            assert!(retried_tasks > 0 && recomputed_partitions > 0);
            assert_eq!(lineage.computed.load(Relaxed), 90 + retried_tasks + recomputed_partitions);
        }
    }
}
