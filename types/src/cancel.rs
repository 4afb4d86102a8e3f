//! Stopping a running query, or one of its tasks.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// A flag and a time limit that running tasks poll. Clones share them, and are equal.
#[derive(Clone, Debug)]
pub struct CancelToken(Arc<Flags>);

#[derive(Debug)]
struct Flags {
    is_cancelled: AtomicBool,
    made: Instant,
    limit_in_micros: AtomicU64,
    parent: Option<CancelToken>,
}

const NO_LIMIT: u64 = u64::MAX;

thread_local! {
    static CURRENT: RefCell<Option<CancelToken>> = const { RefCell::new(None) };
}

impl CancelToken {
    fn below(parent: Option<Self>) -> Self {
        let (is_cancelled, limit_in_micros) = (false.into(), NO_LIMIT.into());
        Self(Arc::new(Flags { is_cancelled, made: Instant::now(), limit_in_micros, parent }))
    }

    /// A token that stops with this one, and can also be stopped alone.
    pub fn child(&self) -> Self {
        Self::below(Some(self.clone()))
    }

    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// The time counts from when the token was made.
    pub fn set_time_limit(&self, limit: Option<Duration>) {
        let micros = limit.and_then(|limit| limit.as_micros().try_into().ok());
        self.0.limit_in_micros.store(micros.unwrap_or(NO_LIMIT), Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        let mut next = Some(self);
        while let Some(Self(flags)) = next {
            if flags.is_cancelled.load(Relaxed) {
                return Err(Error::new("OPERATION_CANCELED", "The query was cancelled."));
            }
            let limit = flags.limit_in_micros.load(Relaxed);
            if limit != NO_LIMIT && flags.made.elapsed() >= Duration::from_micros(limit) {
                return Err(timed_out(Duration::from_micros(limit)));
            }
            next = flags.parent.as_ref();
        }
        Ok(())
    }

    /// The token of the task that this thread is running; outside tasks, one that nobody stops.
    pub fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// Checks [`Self::current`]. Any long loop within a task may call it.
    pub fn check_current() -> Result<()> {
        CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), Self::check))
    }

    /// Runs `task` with this as the current token.
    pub fn enter<R>(&self, task: impl FnOnce() -> R) -> R {
        struct Outer(Option<CancelToken>);
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let _outer = Outer(CURRENT.replace(Some(self.clone())));
        task()
    }
}

impl Default for CancelToken {
    fn default() -> Self {
        Self::below(None)
    }
}

impl PartialEq for CancelToken {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[cold]
fn timed_out(limit: Duration) -> Error {
    let message = format!("The query was stopped at its time limit of {limit:?}.");
    Error::new("QUERY_EXECUTION_TIMEOUT_EXCEEDED", message)
}
