//! Ends the process when one input takes so long that no time limit can have been noticed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

pub const QUERY_TIME_LIMIT: &str = "2min";
const PATIENCE: Duration = Duration::from_secs(180);

static TRACES: AtomicBool = AtomicBool::new(false);
static RUNNING: LazyLock<Mutex<HashMap<ThreadId, (Instant, String)>>> = LazyLock::new(|| {
    thread::spawn(patrol);
    Mutex::default()
});

fn patrol() {
    loop {
        thread::sleep(PATIENCE / 10);
        let running = RUNNING.lock().unwrap();
        if let Some((_, input)) = running.values().find(|(start, _)| start.elapsed() > PATIENCE) {
            eprintln!("This hangs: {input}");
            std::process::abort();
        }
    }
}

/// Prints each input before it runs, so that the last one printed is the one that raised a signal.
pub fn trace_inputs() {
    TRACES.store(true, Relaxed);
}

pub struct Watch;

pub fn watch(input: String) -> Watch {
    if TRACES.load(Relaxed) {
        eprintln!("{input}");
    }
    RUNNING.lock().unwrap().insert(thread::current().id(), (Instant::now(), input));
    Watch
}

impl Drop for Watch {
    fn drop(&mut self) {
        RUNNING.lock().unwrap().remove(&thread::current().id());
    }
}
