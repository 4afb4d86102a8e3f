//! The one pool that all operator state is drawn from.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use firesteel_types::{Error, Result};
use parking_lot::Mutex;

/// A pool takes from its parent up to one part in so many more than it uses, and of the limit.
const CREDIT_SHARE_OF_USE: u64 = 8;
const CREDIT_SHARE_OF_LIMIT: u64 = 4096;

/// Counts bytes against a limit. A query has a pool of its own inside the runtime's, and each sink
/// has one inside the query's.
///
/// A pool draws from its parent in steps, so most pages change no counter that threads share.
#[derive(Debug)]
#[repr(align(128))]
pub struct MemoryPool {
    parent: Option<Arc<MemoryPool>>,
    limit: u64,
    used: AtomicU64,
    peak: AtomicU64,
    /// What the parent counts for this pool. It changes only under `settling`.
    drawn: AtomicU64,
    settling: Mutex<()>,
}

impl MemoryPool {
    pub fn new(limit: u64) -> Arc<Self> {
        Self::within(None, limit)
    }

    /// A pool that shares this one's limit and keeps its own peak.
    pub fn child(self: &Arc<Self>) -> Arc<Self> {
        Self::within(Some(Arc::clone(self)), self.limit)
    }

    fn within(parent: Option<Arc<Self>>, limit: u64) -> Arc<Self> {
        let (used, peak, drawn, settling) = Default::default();
        Arc::new(Self { parent, limit, used, peak, drawn, settling })
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// Where compiled code reads what [`used`](Self::used) gives.
    pub fn used_address(&self) -> *const u64 {
        self.used.as_ptr()
    }

    /// The bytes that the limit leaves, after those of all queries.
    pub fn free(&self) -> u64 {
        self.chain().map(|pool| pool.limit.saturating_sub(pool.used())).min().unwrap_or(0)
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Result<Reservation> {
        match self.take(bytes as u64) {
            true => Ok(Reservation { pool: Arc::clone(self), bytes: bytes as u64 }),
            false => Err(self.exhausted(bytes)),
        }
    }

    /// Whether the bytes fit. If not, nothing is counted.
    fn take(&self, bytes: u64) -> bool {
        if bytes > self.limit {
            return false;
        }
        let used = self.used.fetch_add(bytes, SeqCst) + bytes;
        let fits = match &self.parent {
            Some(parent) => used <= self.drawn.load(SeqCst) || self.settle(parent),
            None => used <= self.limit,
        };
        if !fits {
            self.give_back(bytes);
        } else if used > self.peak() {
            // What is above the limit is another thread's request, which is being refused.
            self.peak.fetch_max(used.min(self.limit), Relaxed);
        }
        fits
    }

    fn give_back(&self, bytes: u64) {
        let used = self.used.fetch_sub(bytes, SeqCst) - bytes;
        if let Some(parent) = &self.parent
            && self.drawn.load(SeqCst) > self.most_drawn(used)
        {
            self.settle(parent);
        }
    }

    /// Makes `parent` count what this pool uses, with some credit if that fits. Tells whether the
    /// use itself fits.
    #[cold]
    fn settle(&self, parent: &Self) -> bool {
        let _turn = self.settling.lock();
        loop {
            let (used, drawn) = (self.used.load(SeqCst), self.drawn.load(SeqCst));
            let wanted = used + self.credit(used);
            if drawn > wanted {
                self.drawn.store(wanted, SeqCst);
                parent.give_back(drawn - wanted);
            } else if drawn < used {
                let granted = [wanted, used].into_iter().find(|all| parent.take(all - drawn));
                let Some(granted) = granted else { return false };
                self.drawn.store(granted, SeqCst);
            }
            // Another thread may have changed the use meanwhile, and relied on what was drawn before.
            let (used, drawn) = (self.used.load(SeqCst), self.drawn.load(SeqCst));
            if (used..=self.most_drawn(used)).contains(&drawn) {
                return true;
            }
        }
    }

    /// Is 0 for a pool that uses nothing, so such a pool holds nothing of its parent.
    fn credit(&self, used: u64) -> u64 {
        (used / CREDIT_SHARE_OF_USE).min(self.limit / CREDIT_SHARE_OF_LIMIT)
    }

    fn most_drawn(&self, used: u64) -> u64 {
        used + 2 * self.credit(used)
    }

    /// A reservation that is to grow.
    pub(crate) fn reserve_nothing(self: &Arc<Self>) -> Reservation {
        Reservation { pool: Arc::clone(self), bytes: 0 }
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |pool| pool.parent.as_deref())
    }

    fn exhausted(&self, bytes: usize) -> Error {
        let limit = self.limit;
        let message = format!(
            "The query needs {bytes} more bytes, and the memory limit is {limit} bytes. \
             Raise the limit, or uncache tables."
        );
        Error::new("UNABLE_TO_ACQUIRE_MEMORY", message)
    }
}

/// Bytes that count against a pool until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    pool: Arc<MemoryPool>,
    bytes: u64,
}

impl Reservation {
    /// Makes it at least `bytes`, in steps large enough that the pool is seldom asked.
    pub(crate) fn cover(&mut self, bytes: usize) -> Result<()> {
        const SMALLEST_STEP: usize = 16 << 10;
        if let Some(missing @ 1..) = bytes.checked_sub(self.bytes as usize) {
            self.grow(missing.max(SMALLEST_STEP))?;
        }
        Ok(())
    }

    pub(crate) fn grow(&mut self, bytes: usize) -> Result<()> {
        self.bytes += std::mem::take(&mut self.pool.reserve(bytes)?.bytes);
        Ok(())
    }

    /// Makes it at most `bytes`.
    pub(crate) fn shrink_to(&mut self, bytes: usize) {
        let surplus = self.bytes.saturating_sub(bytes as u64);
        self.bytes -= surplus;
        drop(Self { pool: Arc::clone(&self.pool), bytes: surplus });
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes as usize
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes > 0 {
            self.pool.give_back(self.bytes);
        }
    }
}

/// Uninitialized bytes that never move.
#[derive(Debug)]
pub(crate) struct Page {
    start: NonNull<u8>,
    layout: Layout,
    _reservation: Reservation,
}

// SAFETY: A page owns its allocation and only hands out the address.
unsafe impl Send for Page {}
// SAFETY: As for `Send`.
unsafe impl Sync for Page {}

impl Page {
    pub fn new(pool: &Arc<MemoryPool>, size: usize) -> Result<Self> {
        let reservation = pool.reserve(size)?;
        let layout = Layout::from_size_align(size.max(1), 16).map_err(|_| pool.exhausted(size))?;
        // SAFETY: The layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        Ok(Self {
            start: start.ok_or_else(|| pool.exhausted(size))?,
            layout,
            _reservation: reservation,
        })
    }

    #[inline]
    pub fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this address with this layout.
        unsafe { alloc::dealloc(self.start(), self.layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn queries_share_the_limit_and_a_refused_request_holds_nothing() {
        let pool = MemoryPool::new(100);
        let (first, second) = (pool.child(), pool.child());
        let held = first.reserve(60).unwrap();
        assert_eq!(second.reserve(50).unwrap_err().class(), "UNABLE_TO_ACQUIRE_MEMORY");
        assert_eq!((pool.peak(), second.peak()), (60, 0));
        drop(second.reserve(40).unwrap());
        drop(held);
        assert!(second.reserve(100).is_ok());
        assert_eq!(first.peak(), 60);
    }

    #[test]
    fn most_pages_leave_the_parent_alone_which_always_counts_them() {
        let pool = MemoryPool::new(1 << 30);
        let (sink, mut pages, mut changes) = (pool.child(), Vec::new(), 0);
        for _ in 0..10_000 {
            let before = pool.used();
            pages.push(sink.reserve(1 << 10).unwrap());
            changes += usize::from(pool.used() != before);
            assert!((sink.used()..=sink.used() * 9 / 8).contains(&pool.used()));
        }
        assert!(changes < 100, "{changes}");
        pages.clear();
        assert_eq!(pool.used(), 0);
    }

    #[test]
    fn threads_that_share_a_pool_leave_nothing_in_its_parent() {
        let pool = MemoryPool::new(1 << 20);
        let query = pool.child();
        std::thread::scope(|scope| {
            for seed in 0..4 {
                let (sink, mut random) = (query.child(), fastrand::Rng::with_seed(seed));
                scope.spawn(move || {
                    let mut held = Vec::new();
                    for _ in 0..20_000 {
                        held.extend(sink.reserve(random.usize(..40_000)));
                        held.truncate(random.usize(..40));
                    }
                });
            }
        });
        assert_eq!((query.used(), pool.used()), (0, 0));
    }
}
