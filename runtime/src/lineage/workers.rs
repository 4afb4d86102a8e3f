//! The threads that help with the tasks of all jobs, in turns.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::ThreadPool;

type Turn = Box<dyn FnOnce() + Send>;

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

    /// Runs `turn` after those that were there before it.
    pub(super) fn enqueue(&self, turn: impl FnOnce() + Send + 'static) {
        self.queue.lock().push_back(Box::new(turn));
        let queue = Arc::clone(&self.queue);
        self.pool.spawn(move || {
            let first = queue.lock().pop_front();
            first.into_iter().for_each(|turn| turn());
        });
    }

    pub(super) fn waiting_turns(&self) -> usize {
        self.queue.lock().len()
    }
}
