//! For how long a job has had work for several threads at once.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Occupancy(Mutex<State>);

#[derive(Default)]
struct State {
    busy_threads: usize,
    /// Present while at least two threads are busy.
    parallel_since: Option<Instant>,
    parallel_time: Duration,
}

/// Its thread counts as busy until it is dropped.
pub(crate) struct Busy<'a>(&'a Occupancy);

impl Occupancy {
    pub fn enter(&self) -> Busy<'_> {
        let mut state = self.0.lock();
        state.busy_threads += 1;
        if state.busy_threads == 2 {
            state.parallel_since = Some(Instant::now());
        }
        Busy(self)
    }

    pub fn parallel_time(&self) -> Duration {
        let state = self.0.lock();
        state.parallel_time + state.parallel_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        state.busy_threads -= 1;
        if state.busy_threads == 1
            && let Some(since) = state.parallel_since.take()
        {
            state.parallel_time += since.elapsed();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_counts_only_while_two_threads_are_busy() {
        let (occupancy, pause) = (Occupancy::default(), Duration::from_millis(2));
        let _first = occupancy.enter();
        std::thread::sleep(pause);
        assert_eq!(occupancy.parallel_time(), Duration::ZERO);
        let second = occupancy.enter();
        std::thread::sleep(pause);
        drop(second);
        let together = occupancy.parallel_time();
        std::thread::sleep(pause);
        assert!(together >= pause);
        assert_eq!(occupancy.parallel_time(), together);
    }
}
