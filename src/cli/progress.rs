//! A line on standard error that shows that a long statement is alive, and how far it has come.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use console::{Term, truncate_str};

use super::terminal;
use crate::Session;

/// A statement that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(400);
const FRAME: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const BAR_WIDTH: u64 = 24;

pub struct Progress {
    started: Instant,
    /// Dropping the sender stops the thread.
    painter: Cell<Option<(Sender<()>, JoinHandle<()>)>>,
}

impl Progress {
    pub fn hidden() -> Self {
        Self { started: Instant::now(), painter: Cell::new(None) }
    }

    pub fn start(session: &Session) -> Self {
        let progress = Self::hidden();
        if terminal::can_redraw(&Term::stderr()) {
            let (session, started) = (session.clone(), progress.started);
            let (stop, stopped) = mpsc::channel();
            let painter = thread::Builder::new().spawn(move || paint(&session, started, &stopped));
            progress.painter.set(painter.ok().map(|painter| (stop, painter)));
        }
        progress
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Wipes the line for good, so that something else can be written.
    pub fn clear(&self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            painter.join().ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.clear();
    }
}

/// The tasks that are done and all tasks, of what the session is running, if they are known.
fn task_counts(_session: &Session) -> Option<(u64, u64)> {
    None
}

fn paint(session: &Session, started: Instant, stopped: &Receiver<()>) {
    let goes_on_after = |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    if !goes_on_after(DELAY) {
        return;
    }
    let screen = Term::buffered_stderr();
    let show = |text: &str| {
        // The cursor stays on the line, also after the terminal has echoed `^C`.
        let room = usize::from(screen.size().1).saturating_sub(" ^C".len());
        let written = screen.clear_line().and(screen.write_str(&truncate_str(text, room, "")));
        written.and(screen.flush()).ok();
    };
    while goes_on_after(FRAME) {
        show(&line(task_counts(session), started.elapsed()));
    }
    show("");
}

fn line(tasks: Option<(u64, u64)>, elapsed: Duration) -> String {
    let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
    let bar = tasks.filter(|(_, total)| *total > 0).map(|(done, total)| {
        let filled = done.min(total) * BAR_WIDTH / total;
        let cells: String = (0..BAR_WIDTH).map(|at| if at < filled { '█' } else { '░' }).collect();
        format!("{cells} {done}/{total} tasks, ")
    });
    format!("{spinner} {}{:.1} s (Ctrl-C cancels) ", bar.unwrap_or_default(), elapsed.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_needs_a_total() {
        let line = |tasks| line(tasks, Duration::from_secs(2));
        assert_eq!(
            line(Some((1, 4))),
            "⠋ ██████░░░░░░░░░░░░░░░░░░ 1/4 tasks, 2.0 s (Ctrl-C cancels) "
        );
        assert_eq!(line(None), "⠋ 2.0 s (Ctrl-C cancels) ");
        assert_eq!(line(Some((0, 0))), line(None));
    }
}
