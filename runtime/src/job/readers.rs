//! Bounds what the readers of files hold together, by letting fewer tasks read at once.
//!
//! A file decides how large its pages are, so a reader can neither spill nor be refused. The task that
//! began first always goes on, and the others wait for room.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::Duration;

use firesteel_types::{CancelToken, ReadMemory};
use parking_lot::{Condvar, Mutex};

use crate::{MemoryPool, Reservation};

/// Room may also come from other queries and from operators, which wake nobody.
const POLL: Duration = Duration::from_millis(10);
/// Readers count against the limit only while one part in so many of it stays free for operators.
const SHARE_LEFT_TO_OPERATORS: u64 = 3;

/// What the readers of all queries may hold on top of the limit.
pub(crate) struct ReadAllowance {
    most: u64,
    used: AtomicU64,
}

impl ReadAllowance {
    pub fn for_limit(limit: u64) -> Self {
        Self { most: (32 << 20) + limit / 8, used: 0.into() }
    }

    fn try_take(&self, bytes: u64) -> bool {
        let add = |used: u64| used.checked_add(bytes).filter(|all| *all <= self.most);
        self.used.fetch_update(Relaxed, Relaxed, add).is_ok()
    }
}

/// The tasks of one run that are scanning. A task of another run is never waited for, since it may
/// itself be waiting for this run.
pub(super) struct Readers {
    allowance: Arc<ReadAllowance>,
    pool: Arc<MemoryPool>,
    tickets: Mutex<Tickets>,
    changed: Condvar,
}

#[derive(Default)]
struct Tickets {
    next: u64,
    reading: BTreeMap<u64, ThreadId>,
    waiting: BTreeSet<u64>,
}

impl Tickets {
    /// A thread that waits within rayon may start another task, which must not wait for the first.
    fn is_on_first_thread(&self, ticket: u64) -> bool {
        self.reading.values().next() == self.reading.get(&ticket)
    }
}

struct Reader {
    all: Arc<Readers>,
    ticket: u64,
    /// What it holds beyond this is of the allowance.
    reserved: Mutex<Reservation>,
}

impl Readers {
    pub fn new(allowance: &Arc<ReadAllowance>, pool: &Arc<MemoryPool>) -> Arc<Self> {
        let (allowance, pool) = (Arc::clone(allowance), Arc::clone(pool));
        Arc::new(Self { allowance, pool, tickets: Mutex::default(), changed: Condvar::new() })
    }

    /// For one task, which counts as reading until it drops this.
    pub fn join(self: &Arc<Self>) -> Arc<dyn ReadMemory> {
        let mut tickets = self.tickets.lock();
        let ticket = tickets.next;
        tickets.next += 1;
        tickets.reading.insert(ticket, thread::current().id());
        let reserved = Mutex::new(self.pool.reserve_nothing());
        Arc::new(Reader { all: Arc::clone(self), ticket, reserved })
    }
}

impl Reader {
    fn try_reserve(&self, bytes: u64) -> bool {
        let pool = &self.all.pool;
        pool.free().saturating_sub(bytes) >= pool.limit() / SHARE_LEFT_TO_OPERATORS
            && self.reserved.lock().grow(bytes as usize).is_ok()
    }
}

impl ReadMemory for Reader {
    fn take(&self, bytes: u64) {
        let Readers { allowance, tickets, changed, .. } = &*self.all;
        let mut tickets = tickets.lock();
        loop {
            let is_next = tickets.waiting.first().is_none_or(|first| *first >= self.ticket);
            if is_next && (allowance.try_take(bytes) || self.try_reserve(bytes)) {
                break;
            }
            // A task that is stopped goes on to where it notices that.
            if tickets.is_on_first_thread(self.ticket) || CancelToken::check_current().is_err() {
                allowance.used.fetch_add(bytes, Relaxed);
                break;
            }
            tickets.waiting.insert(self.ticket);
            changed.wait_for(&mut tickets, POLL);
        }
        if tickets.waiting.remove(&self.ticket) {
            changed.notify_all();
        }
    }

    fn give_back(&self, bytes: u64) {
        let mut reserved = self.reserved.lock();
        let before = reserved.bytes() as u64;
        reserved.shrink_to(before.saturating_sub(bytes) as usize);
        self.all.allowance.used.fetch_sub(bytes.saturating_sub(before), Relaxed);
        self.all.changed.notify_all();
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.all.tickets.lock().reading.remove(&self.ticket);
        self.all.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn readers_use_the_allowance_then_the_limit_and_then_take_turns() {
        let pool = MemoryPool::new(96 * MIB);
        let allowance = Arc::new(ReadAllowance::for_limit(pool.limit()));
        let readers = Readers::new(&allowance, &pool);
        let first = readers.join();
        let second = thread::scope(|scope| scope.spawn(|| readers.join()).join().unwrap());
        second.take(44 * MIB);
        assert_eq!(pool.used(), 0);
        second.take(64 * MIB);
        assert_eq!(pool.used(), 64 * MIB);
        first.take(500 * MIB);
        let on_top_of_first = readers.join();
        on_top_of_first.take(MIB);
        on_top_of_first.give_back(MIB);

        thread::scope(|scope| {
            let waiting = scope.spawn(|| second.take(MIB));
            while readers.tickets.lock().waiting.is_empty() {
                assert!(!waiting.is_finished());
                thread::yield_now();
            }
            first.give_back(500 * MIB);
            drop(first);
        });
        second.give_back(109 * MIB);
        assert_eq!((pool.used(), allowance.used.load(Relaxed)), (0, 0));
    }
}
