//! Ctrl-C and SIGTERM: they cancel what runs, so that the command ends by its usual way out.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use std::{process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Failure, Outcome};
use crate::Session;

/// How often a wait looks up to see whether a signal has come.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// After this many intervals, the command is taken to be stuck, as on a pipe that nobody reads.
const PATIENCE: u32 = 60;

#[derive(Default)]
pub struct Interrupt {
    exit_status: Arc<OnceLock<u8>>,
}

impl Interrupt {
    pub fn watch(&self, session: Weak<Session>) -> Outcome {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let exit_status = Arc::clone(&self.exit_status);
        thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let status = *exit_status.get_or_init(|| 128 + signal as u8);
            // Cancelling again and again reaches a query that was just about to start.
            for _ in 0..PATIENCE {
                if let Some(session) = session.upgrade() {
                    session.cancel_all();
                }
                thread::sleep(POLL_INTERVAL);
            }
            process::exit(status.into());
        });
        Ok(())
    }

    pub fn exit_status(&self) -> Option<u8> {
        self.exit_status.get().copied()
    }

    pub fn check(&self) -> Outcome {
        self.exit_status().map_or(Ok(()), |_| Err(Failure::Reported))
    }
}
