//! The one pool that all operator state is drawn from.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use firesteel_types::{Error, Result};

/// Counts bytes against a limit. A query has a pool of its own inside the runtime's.
#[derive(Debug)]
pub struct MemoryPool {
    parent: Option<Arc<MemoryPool>>,
    limit: u64,
    used: AtomicU64,
    peak: AtomicU64,
}

impl MemoryPool {
    pub fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { parent: None, limit, used: 0.into(), peak: 0.into() })
    }

    /// A pool that shares this one's limit and keeps its own peak.
    pub fn child(self: &Arc<Self>) -> Arc<Self> {
        let parent = Some(Arc::clone(self));
        Arc::new(Self { parent, limit: self.limit, used: 0.into(), peak: 0.into() })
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
        let reservation = Reservation { pool: Arc::clone(self), bytes: bytes as u64 };
        let mut fits = true;
        for pool in self.chain() {
            let used = pool.used.fetch_add(reservation.bytes, Relaxed) + reservation.bytes;
            fits &= used <= pool.limit;
        }
        if !fits {
            return Err(self.exhausted(bytes));
        }
        for pool in self.chain() {
            // What is above the limit is another thread's request, which is being refused.
            let used = pool.used().min(pool.limit);
            if used > pool.peak() {
                pool.peak.fetch_max(used, Relaxed);
            }
        }
        Ok(reservation)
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
            let mut more = self.pool.reserve(missing.max(SMALLEST_STEP))?;
            self.bytes += std::mem::take(&mut more.bytes);
        }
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
        for pool in self.pool.chain() {
            pool.used.fetch_sub(self.bytes, Relaxed);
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
}
