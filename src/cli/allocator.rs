//! Makes the command's allocator give freed memory back to the system.
#![allow(unsafe_code)]

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(10);

/// mimalloc keeps freed memory for a second, which makes queries a tenth faster. But filling a
/// cache frees much, in sizes that nothing asks for again.
pub fn releasing_promptly<T>(work: impl FnOnce() -> T) -> T {
    thread::scope(|threads| {
        let (_running, ended) = channel::<()>();
        let release = move || {
            let mut goes_on = true;
            while goes_on {
                goes_on = ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
                // SAFETY: It may be called from any thread, and touches no memory that is in use.
                unsafe { libmimalloc_sys::mi_collect(true) };
            }
        };
        thread::Builder::new().spawn_scoped(threads, release).ok();
        work()
    })
}
