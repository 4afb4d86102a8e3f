//! Ctrl-C and SIGTERM: they cancel what runs, so that the command ends by its usual way out.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};
use std::{process, thread};

use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

use super::{Failure, Outcome};
use crate::Session;

/// How often a wait looks up to see whether a signal has come.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// After this, the command is taken to be stuck, as on a pipe that nobody reads.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Interrupt {
    shared: Arc<Shared>,
    watcher: OnceLock<Handle>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    wakes_editor: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    ctrl_c_only_cancels: bool,
    cancelling_since: Option<Instant>,
    exit_status: Option<u8>,
}

impl State {
    fn receive(&mut self, signal: i32) {
        let is_stuck = self.cancelling_since.is_some_and(|since| since.elapsed() > PATIENCE);
        self.cancelling_since.get_or_insert_with(Instant::now);
        if signal != SIGINT || !self.ctrl_c_only_cancels || is_stuck {
            self.exit_status.get_or_insert(128 + signal as u8);
        }
    }
}

impl Interrupt {
    pub fn watch(&self, session: Weak<Session>) -> Outcome {
        let signals = Signals::new([SIGINT, SIGTERM])?;
        self.watcher.get_or_init(|| signals.handle());
        let shared = Arc::clone(&self.shared);
        thread::Builder::new().spawn(move || shared.follow(signals, &session))?;
        Ok(())
    }

    /// Whether Ctrl-C cancels the statement alone, until [`Self::resume`], or ends the command.
    pub fn set_ctrl_c_only_cancels(&self, only_cancels: bool) {
        self.shared.state.lock().ctrl_c_only_cancels = only_cancels;
    }

    /// Lets statements run again after a Ctrl-C, and says whether there was one.
    pub fn resume(&self) -> Outcome<bool> {
        let mut state = self.shared.state.lock();
        match state.exit_status {
            Some(_) => Err(Failure::Reported),
            None => Ok(state.cancelling_since.take().is_some()),
        }
    }

    /// A flag that is raised when the command has to end.
    pub fn editor_alarm(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.shared.wakes_editor)
    }

    pub fn exit_status(&self) -> Option<u8> {
        self.shared.state.lock().exit_status
    }

    pub fn check(&self) -> Outcome {
        self.shared.state.lock().cancelling_since.map_or(Ok(()), |_| Err(Failure::Reported))
    }
}

/// A process that hosts the command must not be ended after it has returned.
impl Drop for Interrupt {
    fn drop(&mut self) {
        if let Some(watcher) = self.watcher.get() {
            watcher.close();
        }
    }
}

impl Shared {
    fn follow(&self, mut signals: Signals, session: &Weak<Session>) {
        while !signals.is_closed() {
            let is_cancelling = self.cancel_if_asked(session);
            // Cancelling again and again reaches a query that was just about to start.
            let arrived = if is_cancelling {
                thread::sleep(POLL_INTERVAL);
                signals.pending()
            } else {
                signals.wait()
            };
            arrived.for_each(|signal| self.state.lock().receive(signal));
        }
    }

    /// The lock is held throughout, so that no statement after `resume` is hit.
    fn cancel_if_asked(&self, session: &Weak<Session>) -> bool {
        let state = self.state.lock();
        let Some(since) = state.cancelling_since else { return false };
        if let Some(status) = state.exit_status {
            self.wakes_editor.store(true, Relaxed);
            if since.elapsed() > PATIENCE {
                process::exit(status.into());
            }
        }
        if let Some(session) = session.upgrade() {
            session.cancel_all();
        }
        true
    }
}
