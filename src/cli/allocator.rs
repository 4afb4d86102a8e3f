//! Makes the command's allocator give freed memory back to the system.
#![allow(unsafe_code)]

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(10);
/// About what the process needs before any query.
const PROGRAM_BYTES: u64 = 32 << 20;

/// mimalloc keeps freed memory for a second, which makes queries a tenth faster. But filling a
/// cache frees much, in sizes that nothing asks for again.
pub fn releasing_promptly<T>(work: impl FnOnce() -> T) -> T {
    releasing_while(|| true, work)
}

/// Keeps no freed memory while the process has more than `limit` bytes.
pub fn releasing_above<T>(limit: Option<u64>, work: impl FnOnce() -> T) -> T {
    match limit.filter(|_| resident_bytes().is_some()) {
        Some(limit) => releasing_while(|| resident_bytes() > Some(limit + PROGRAM_BYTES), work),
        None => work(),
    }
}

/// Each thread has a few MiB of its own for each size of block. In huge pages all of that is resident,
/// which a small limit cannot afford.
pub fn suit_pages_to(limit: u64, threads: usize) {
    const LEAST_OF_A_THREAD_FOR_HUGE_PAGES: u64 = 128 << 20;
    if limit / (threads as u64) < LEAST_OF_A_THREAD_FOR_HUGE_PAGES {
        disable_huge_pages();
    }
}

#[cfg(target_os = "linux")]
fn disable_huge_pages() {
    let [on, unused]: [libc::c_ulong; 2] = [1, 0];
    // SAFETY: The call takes only numbers, and changes nothing but the size of later pages.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused) };
}

#[cfg(not(target_os = "linux"))]
fn disable_huge_pages() {}

/// Only Linux tells.
fn resident_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(kibibytes.trim().strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

fn releasing_while<T>(is_due: impl Fn() -> bool + Send, work: impl FnOnce() -> T) -> T {
    thread::scope(|threads| {
        let (_running, ended) = channel::<()>();
        let release = move || {
            let mut goes_on = true;
            while goes_on {
                goes_on = ended.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout);
                if is_due() {
                    // SAFETY: It may be called from any thread, and touches no memory that is in use.
                    unsafe { libmimalloc_sys::mi_collect(true) };
                }
            }
        };
        thread::Builder::new().spawn_scoped(threads, release).ok();
        work()
    })
}
