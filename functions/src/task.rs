//! State that nondeterministic functions keep for the task that calls them.
//!
//! It starts afresh from the task's identity, so a second attempt draws the same values as the first.

use std::any::Any;
use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct TaskIdentity {
    /// The same in every run of a query over the same input with the same threads.
    pub stage: usize,
    pub partition: usize,
    /// Counts the tasks of one run from 0.
    pub number: u64,
    /// The same for all tasks of one run, and different in the next.
    pub entropy: u64,
}

struct Task {
    identity: TaskIdentity,
    states: Vec<(StateKey, Box<dyn Any>)>,
}

thread_local! {
    static CURRENT: RefCell<Task> = RefCell::new(Task {
        identity: TaskIdentity { entropy: fresh_entropy(), ..TaskIdentity::default() },
        states: Vec::new(),
    });
}

pub fn fresh_entropy() -> u64 {
    RandomState::new().hash_one(0)
}

/// Makes what `work` evaluates part of a new task. A task around it then goes on where it was.
pub fn in_task<R>(identity: TaskIdentity, work: impl FnOnce() -> R) -> R {
    struct Outer(Task);
    impl Drop for Outer {
        fn drop(&mut self) {
            CURRENT.with_borrow_mut(|current| std::mem::swap(current, &mut self.0));
        }
    }
    let _outer = Outer(CURRENT.replace(Task { identity, states: Vec::new() }));
    work()
}

pub fn current_task() -> TaskIdentity {
    CURRENT.with_borrow(|task| task.identity)
}

/// Names one state in each task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct StateKey(u64);

impl StateKey {
    pub const UNSEEDED: Self = Self(0);
    pub const ROW_IDS: Self = Self(1);

    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        Self(NEXT.fetch_add(1, Relaxed))
    }

    /// Hands `step` the current task's state, which `start` makes when it is first needed.
    pub fn with<S: 'static, R>(
        self,
        start: impl FnOnce(TaskIdentity) -> S,
        step: impl FnOnce(&mut S) -> R,
    ) -> R {
        CURRENT.with_borrow_mut(|Task { identity, states }| {
            let known = states.iter().position(|(key, _)| *key == self);
            let position = known.unwrap_or_else(|| {
                states.push((self, Box::new(start(*identity))));
                states.len() - 1
            });
            step(states[position].1.downcast_mut().expect("a key has one type of state"))
        })
    }
}

impl TaskIdentity {
    /// This task's variation of `seed`; in a query's first stage, the one that Spark uses.
    pub(crate) fn seed(self, seed: i64) -> i64 {
        seed.wrapping_add(self.partition as i64).wrapping_add((self.stage as i64) << 32)
    }
}
