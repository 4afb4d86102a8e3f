//! Notices the panics that the engine catches and reports as a damaged file.

use std::panic;
use std::sync::{Mutex, Once};

static LATEST: Mutex<Option<String>> = Mutex::new(None);

/// The Parquet library panics on some damage, which the engine expects. Those panics are silenced.
pub fn record() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let file = panic.location().map_or("", |location| location.file());
            if !["/parquet-", "/arrow-", "/bytes-"].iter().any(|library| file.contains(library)) {
                *LATEST.lock().unwrap() = Some(panic.to_string());
                usual(panic);
            }
        }));
    });
}

pub fn take_latest() -> Option<String> {
    LATEST.lock().unwrap().take()
}
