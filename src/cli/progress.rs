//! A line on standard error that shows that a long statement is alive, and how far it has come.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use console::{Term, truncate_str};
use firesteel_runtime::TaskCounts;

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
            let (tasks, started) = (Tasks::from_now(session), progress.started);
            let (stop, stopped) = mpsc::channel();
            let painter = thread::Builder::new().spawn(move || paint(tasks, started, &stopped));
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

/// What the session has done since a statement began.
struct Tasks {
    session: Session,
    before: TaskCounts,
    /// A statement may start a further job, and even then the bar does not shrink.
    furthest: f64,
}

#[derive(Clone, Copy)]
struct Bar {
    done: u64,
    known: u64,
    share: f64,
}

impl Tasks {
    fn from_now(session: &Session) -> Self {
        Self { session: session.clone(), before: session.runtime().task_counts(), furthest: 0.0 }
    }

    fn bar(&mut self) -> Bar {
        let counts = self.session.runtime().task_counts() - self.before;
        self.furthest = self.furthest.max(counts.share_done());
        Bar { done: counts.done, known: counts.known, share: self.furthest }
    }
}

fn paint(mut tasks: Tasks, started: Instant, stopped: &Receiver<()>) {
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
        show(&line(tasks.bar(), started.elapsed()));
    }
    show("");
}

fn line(Bar { done, known, share }: Bar, elapsed: Duration) -> String {
    let spinner = SPINNER[(elapsed.as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
    let bar = (known > 0).then(|| {
        let filled = (share * BAR_WIDTH as f64) as u64;
        let cells: String = (0..BAR_WIDTH).map(|at| if at < filled { '█' } else { '░' }).collect();
        format!("{cells} {done}/{known} tasks, ")
    });
    format!("{spinner} {}{:.1} s (Ctrl-C cancels) ", bar.unwrap_or_default(), elapsed.as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_needs_a_total() {
        let line = |done, known, share| line(Bar { done, known, share }, Duration::from_secs(2));
        assert_eq!(
            line(1, 4, 0.25),
            "⠋ ██████░░░░░░░░░░░░░░░░░░ 1/4 tasks, 2.0 s (Ctrl-C cancels) "
        );
        assert_eq!(line(0, 0, 0.0), "⠋ 2.0 s (Ctrl-C cancels) ");
    }

    #[test]
    fn each_task_of_a_statement_counts_once() -> crate::Result<()> {
        let session = Session::builder().threads(1).build()?;
        session.set("firesteel.faults.failTask", "0.5")?;
        session.set("firesteel.faults.loseBlock", "0.5")?;
        // One thread makes six tasks of a large input, and one more gathers their rows.
        for sql in [
            "SELECT sum(id) FROM range(100000)",
            "SELECT id FROM range(100000) LIMIT 3",
            "CACHE TABLE total AS SELECT sum(id) FROM range(100000)",
        ] {
            let mut tasks = Tasks::from_now(&session);
            session.sql(sql)?.collect()?;
            let Bar { done, known, share } = tasks.bar();
            assert_eq!((done, known, share), (7, 7, 1.0), "{sql}");
        }
        Ok(())
    }
}
