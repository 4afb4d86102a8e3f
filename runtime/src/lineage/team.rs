//! Shares one loop of a task with the workers that are free, and never waits for one that is not.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

use super::{Helpers, Workers};

#[derive(Clone, Copy)]
pub(crate) struct Team<'a>(Option<&'a Workers>);

impl<'a> Team<'a> {
    pub const ALONE: Self = Self(None);

    /// So many rows are worth handing to another thread.
    pub const ROWS: usize = 8 << 10;

    pub fn of(workers: &'a Workers) -> Self {
        Self(Some(workers))
    }

    /// The most that may help, and the caller.
    pub fn threads(self) -> usize {
        self.0.map_or(1, Workers::threads)
    }

    /// Works on each item, in any order and on any of the team's threads.
    pub fn for_each<T>(
        self,
        items: impl ExactSizeIterator<Item = T> + Send,
        step: impl Fn(T) + Sync,
    ) {
        let threads = self.threads().min(items.len() / 2);
        let Some(workers) = self.0.filter(|_| threads > 1) else { return items.for_each(step) };
        let (items, panic) = (Mutex::new(items), Mutex::new(None));
        let work = || {
            let each = || std::iter::from_fn(|| items.lock().next()).for_each(&step);
            if let Err(payload) = catch_unwind(AssertUnwindSafe(each)) {
                *panic.lock() = Some(payload);
            }
        };
        // SAFETY: Helpers reach the reference only under the read lock. `Offer` takes it away under
        // the write lock when it is dropped, which is before `work` is, also in a panic.
        let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Work>(&work) };
        let offer = Offer(Arc::new(RwLock::new(Some(lent))));
        for _ in 1..threads {
            let offered = Arc::clone(&offer.0);
            workers.enqueue(Box::new(move || offered.read().iter().for_each(|work| work())));
        }
        work();
        drop(offer);
        if let Some(payload) = panic.into_inner() {
            resume_unwind(payload);
        }
    }
}

type Work = &'static (dyn Fn() + Sync);

struct Offer(Arc<RwLock<Option<Work>>>);

impl Drop for Offer {
    /// The helpers are at their last items, which take less time than going to sleep would.
    fn drop(&mut self) {
        while self.0.try_write().map(|mut work| work.take()).is_none() {
            std::thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn workers() -> Workers {
        Workers::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap())
    }

    #[test]
    fn a_free_worker_helps_and_its_panic_reaches_the_caller() {
        let (workers, both, caller) = (workers(), Barrier::new(2), std::thread::current().id());
        let step = |item| {
            if item < 2 {
                both.wait();
            }
            assert_eq!(std::thread::current().id(), caller);
        };
        assert!(
            catch_unwind(AssertUnwindSafe(|| Team::of(&workers).for_each(0..4, step))).is_err()
        );
    }

    #[test]
    fn busy_workers_are_not_waited_for() {
        let (workers, all, mut numbers) = (workers(), Arc::new(Barrier::new(3)), [1; 10]);
        for all in [Arc::clone(&all), Arc::clone(&all)] {
            workers.enqueue(Box::new(move || _ = all.wait()));
        }
        Team::of(&workers).for_each(numbers.iter_mut(), |number| *number += 1);
        all.wait();
        assert_eq!(numbers, [2; 10]);
    }
}
