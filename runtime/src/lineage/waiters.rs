//! Threads for tasks that only wait for another machine.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::workers::{Helpers, Turn};

/// A thread that has had no turn for this long ends.
const IDLE_LIMIT: Duration = Duration::from_secs(10);

/// Each turn gets a thread at once. Rayon does not suit thousands of them: each that wakes up there
/// looks into the queues of all the others.
#[derive(Default)]
pub(crate) struct Waiters {
    shared: Arc<Shared>,
    most_for_a_job: AtomicUsize,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    has_turn: Condvar,
}

#[derive(Default)]
struct Queue {
    turns: VecDeque<Turn>,
    idle_threads: usize,
}

impl Waiters {
    pub fn allow_each_job(&self, threads: usize) {
        self.most_for_a_job.store(threads, Relaxed);
    }
}

impl Helpers for Waiters {
    fn threads(&self) -> usize {
        self.most_for_a_job.load(Relaxed).max(1)
    }

    fn enqueue(&self, turn: Turn) {
        let mut queue = self.shared.queue.lock();
        queue.turns.push_back(turn);
        let is_covered = queue.turns.len() <= queue.idle_threads;
        drop(queue);
        if is_covered {
            self.shared.has_turn.notify_one();
        } else {
            let shared = Arc::clone(&self.shared);
            // If the system has no more threads, the job goes on with those that it has.
            let builder = std::thread::Builder::new().name("firesteel-driver".to_owned());
            builder.spawn(move || shared.take_turns()).ok();
        }
    }

    fn waiting_turns(&self) -> usize {
        0
    }

    fn spin_until(&self, _: &dyn Fn() -> bool) -> bool {
        false
    }
}

impl Shared {
    fn take_turns(&self) {
        let mut queue = self.queue.lock();
        loop {
            while let Some(turn) = queue.turns.pop_front() {
                MutexGuard::unlocked(&mut queue, turn);
            }
            queue.idle_threads += 1;
            let has_waited_in_vain = self.has_turn.wait_for(&mut queue, IDLE_LIMIT).timed_out();
            queue.idle_threads -= 1;
            if has_waited_in_vain && queue.turns.is_empty() {
                return;
            }
        }
    }
}
