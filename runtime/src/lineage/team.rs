//! Shares one loop of a task with the workers that are free, and never waits for one that is not.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use firesteel_types::Result;
use parking_lot::{Mutex, RwLock};

use super::{Helpers, Occupancy, Workers};

#[derive(Clone, Copy)]
pub(crate) struct Team<'a>(Option<(&'a Workers, &'a Occupancy)>);

impl<'a> Team<'a> {
    pub const ALONE: Self = Self(None);

    /// So many rows are worth handing to another thread.
    pub const ROWS: usize = 8 << 10;

    /// Those that help count in `occupancy`.
    pub fn of(workers: &'a Workers, occupancy: &'a Occupancy) -> Self {
        Self(Some((workers, occupancy)))
    }

    /// The most that may help, and the caller.
    pub fn threads(self) -> usize {
        self.0.map_or(1, |(workers, _)| workers.threads())
    }

    /// As `for_each`, with the results in the order of the items.
    pub fn map<T, R: Default + Send>(
        self,
        items: impl ExactSizeIterator<Item = T> + Send,
        step: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let mut results = Vec::from_iter((0..items.len()).map(|_| R::default()));
        self.for_each(results.iter_mut().zip(items), |(result, item)| *result = step(item));
        results
    }

    /// As `for_each`. It gives the failure of the first item that has one.
    pub fn try_for_each<T>(
        self,
        items: impl ExactSizeIterator<Item = T> + Send,
        step: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        self.map(items, |item| step(item).err()).into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// Works on each item, in any order and on any of the team's threads.
    pub fn for_each<T>(
        self,
        items: impl ExactSizeIterator<Item = T> + Send,
        step: impl Fn(T) + Sync,
    ) {
        let threads = self.threads().min(items.len() / 2);
        let Some((workers, occupancy)) = self.0.filter(|_| threads > 1) else {
            return items.for_each(step);
        };
        let (items, panic) = (Mutex::new(items), Mutex::new(None));
        let work = || {
            let each = || std::iter::from_fn(|| items.lock().next()).for_each(&step);
            if let Err(payload) = catch_unwind(AssertUnwindSafe(each)) {
                *panic.lock() = Some(payload);
            }
        };
        let help = || {
            let _busy = occupancy.enter();
            work();
        };
        // SAFETY: Helpers reach the reference only under the read lock. `Offer` takes it away under
        // the write lock when it is dropped, which is before `help` is, also in a panic.
        let lent = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), Work>(&help) };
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
            catch_unwind(AssertUnwindSafe(
                || Team::of(&workers, &Occupancy::default()).for_each(0..4, step)
            ))
            .is_err()
        );
    }

    #[test]
    fn busy_workers_are_not_waited_for() {
        let (workers, all, mut numbers) = (workers(), Arc::new(Barrier::new(3)), [1; 10]);
        for all in [Arc::clone(&all), Arc::clone(&all)] {
            workers.enqueue(Box::new(move || _ = all.wait()));
        }
        Team::of(&workers, &Occupancy::default())
            .for_each(numbers.iter_mut(), |number| *number += 1);
        all.wait();
        assert_eq!(numbers, [2; 10]);
    }
}
