//! The threads that help with the tasks of all jobs, in turns.

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{available_parallelism, yield_now};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::ThreadPool;

/// Gaps between stages are mostly shorter than this, and shorter than waking a sleeping thread.
const LONGEST_SPIN: Duration = Duration::from_micros(300);

pub(crate) type Turn = Box<dyn FnOnce() + Send>;

/// Where an executor finds threads besides its caller's.
pub(crate) trait Helpers: Send + Sync + 'static {
    /// The most that one job should use, its caller included.
    fn threads(&self) -> usize;

    /// Runs `turn` after those that were there before it.
    fn enqueue(&self, turn: Turn);

    /// The turns that get no thread until another ends.
    fn waiting_turns(&self) -> usize;

    /// Lets a thread without a task wait a moment before it sleeps. Tells whether news has come.
    fn spin_until(&self, has_news: &dyn Fn() -> bool) -> bool;
}

pub(crate) struct Workers {
    pub pool: ThreadPool,
    /// Rayon takes up first what a thread has spawned itself, which would let one job keep it.
    queue: Arc<Queue>,
    /// How many more threads may spin. Without a core to spare, one would only slow those that work.
    free_spinners: AtomicUsize,
}

#[derive(Default)]
struct Queue {
    turns: Mutex<VecDeque<Turn>>,
    /// Is read after each task, without the lock.
    len: AtomicUsize,
}

impl Workers {
    pub fn new(pool: ThreadPool) -> Self {
        let cores = available_parallelism().map_or(1, NonZero::get);
        Self { pool, queue: Arc::default(), free_spinners: (cores - 1).into() }
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }
}

impl Helpers for Workers {
    fn threads(&self) -> usize {
        Self::threads(self)
    }

    fn enqueue(&self, turn: Turn) {
        self.queue.len.fetch_add(1, Relaxed);
        self.queue.turns.lock().push_back(turn);
        let queue = Arc::clone(&self.queue);
        self.pool.spawn(move || {
            let first = queue.turns.lock().pop_front();
            queue.len.fetch_sub(1, Relaxed);
            first.into_iter().for_each(|turn| turn());
        });
    }

    fn waiting_turns(&self) -> usize {
        self.queue.len.load(Relaxed)
    }

    fn spin_until(&self, has_news: &dyn Fn() -> bool) -> bool {
        if self.free_spinners.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(1)).is_err() {
            return false;
        }
        let started = Instant::now();
        while !has_news() && started.elapsed() < LONGEST_SPIN {
            yield_now();
        }
        self.free_spinners.fetch_add(1, Relaxed);
        has_news()
    }
}
