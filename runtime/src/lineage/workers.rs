//! The threads that help with the tasks of all jobs, in turns.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rayon::ThreadPool;

pub(crate) type Turn = Box<dyn FnOnce() + Send>;

/// Where an executor finds threads besides its caller's.
pub(crate) trait Helpers: Send + Sync + 'static {
    /// The most that one job should use, its caller included.
    fn threads(&self) -> usize;

    /// Runs `turn` after those that were there before it.
    fn enqueue(&self, turn: Turn);

    /// The turns that get no thread until another ends.
    fn waiting_turns(&self) -> usize;

    /// How long a thread without a task looks for one before it sleeps.
    fn idle_spin(&self) -> Duration;
}

pub(crate) struct Workers {
    pub pool: ThreadPool,
    /// Rayon takes up first what a thread has spawned itself, which would let one job keep it.
    queue: Arc<Mutex<VecDeque<Turn>>>,
}

impl Workers {
    pub fn new(pool: ThreadPool) -> Self {
        Self { pool, queue: Arc::default() }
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
        self.queue.lock().push_back(turn);
        let queue = Arc::clone(&self.queue);
        self.pool.spawn(move || {
            let first = queue.lock().pop_front();
            first.into_iter().for_each(|turn| turn());
        });
    }

    fn waiting_turns(&self) -> usize {
        self.queue.lock().len()
    }

    /// Gaps between stages are mostly shorter than this, and shorter than waking a sleeping thread.
    fn idle_spin(&self) -> Duration {
        Duration::from_micros(300)
    }
}
