//! One run of a script. A thread serves each of its pipes, so that it never waits for one of them
//! while the task waits for another.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::time::{Duration, Instant};
use std::{env, thread};

use firesteel_types::{CancelToken, Error, Result};
use parking_lot::Mutex;

/// How often a task that waits looks whether it has been cancelled.
const POLL: Duration = Duration::from_millis(20);
const READ_BYTES: usize = 64 << 10;
/// How many reads may wait for the task, before the script has to.
const WAITING_READS: usize = 4;
/// How much of the end of its standard error a failure shows, as in Spark.
const KEPT_ERROR_BYTES: usize = 2048;
/// How long a failure waits for that end. A child of the script may keep the pipe open.
const ERROR_WAIT: Duration = Duration::from_secs(1);

/// Takes the next bytes that the script has printed.
pub type Printed<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

enum Event {
    /// The script has taken the last input, or wants no more.
    Written,
    Printed(Vec<u8>),
    OutputEnded(io::Result<()>),
}

/// Dropping it before the script has ended kills that, with all that it has started.
pub struct Process {
    child: Child,
    has_ended: bool,
    input: Option<Sender<Vec<u8>>>,
    events: Receiver<Event>,
    is_writing: bool,
    is_printing: bool,
    /// The thread that reads them holds the only other reference.
    last_errors: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    pub fn start(script: &str, folder: &Path) -> Result<Self> {
        let child = shell(script, folder).spawn().map_err(cannot_run)?;
        let ((input, inputs), (reports, events)) = (channel(), sync_channel(WAITING_READS));
        let mut process = Self {
            child,
            has_ended: false,
            input: Some(input),
            events,
            is_writing: false,
            is_printing: true,
            last_errors: Arc::default(),
        };
        let Child { stdin, stdout, stderr, .. } = &mut process.child;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (stdin.take(), stdout.take(), stderr.take())
        else {
            return Err(Error::internal("a script has no pipes"));
        };
        let (written, last_errors) = (reports.clone(), Arc::clone(&process.last_errors));
        spawn(move || feed(stdin, &inputs, &written))?;
        spawn(move || forward(stdout, &reports))?;
        spawn(move || keep_end(stderr, &last_errors))?;
        Ok(process)
    }

    /// Returns as soon as the script has taken the input before this one.
    pub fn write(&mut self, input: Vec<u8>, printed: Printed<'_>) -> Result<()> {
        while self.is_writing {
            self.next_event(printed)?;
        }
        self.is_writing = self.input.as_ref().is_some_and(|it| it.send(input).is_ok());
        Ok(())
    }

    /// Ends its input, and waits until it has ended.
    pub fn finish(mut self, printed: Printed<'_>) -> Result<()> {
        self.input = None;
        while self.is_printing {
            self.next_event(printed)?;
        }
        let mut pause = Duration::from_micros(100);
        while !self.check_end()? {
            CancelToken::check_current()?;
            thread::sleep(pause);
            pause = POLL.min(2 * pause);
        }
        Ok(())
    }

    fn next_event(&mut self, printed: Printed<'_>) -> Result<()> {
        CancelToken::check_current()?;
        match self.events.recv_timeout(POLL) {
            Ok(Event::Written) => self.is_writing = false,
            Ok(Event::Printed(bytes)) => printed(&bytes)?,
            Ok(Event::OutputEnded(outcome)) => {
                self.is_printing = false;
                outcome.map_err(cannot_run)?;
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::internal("the threads of a script have ended early"));
            }
        }
        // A script that has failed need not wait for the rest of its input to say so.
        if !self.is_printing {
            self.check_end()?;
        }
        Ok(())
    }

    /// Whether it has ended. It is an error if it has failed.
    fn check_end(&mut self) -> Result<bool> {
        let status = self.child.try_wait().map_err(cannot_run)?;
        self.has_ended = status.is_some();
        match status {
            Some(status) if !status.success() => Err(self.failure(status)),
            _ => Ok(self.has_ended),
        }
    }

    fn failure(&self, status: ExitStatus) -> Error {
        let deadline = Instant::now() + ERROR_WAIT;
        while Arc::strong_count(&self.last_errors) > 1 && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        let errors = String::from_utf8_lossy(&self.last_errors.lock()).trim().to_owned();
        let outcome = match status.code() {
            Some(code) => format!("The script exited with status {code}."),
            None => format!("The script was ended by {status}."),
        };
        let message = match errors.is_empty() {
            true => outcome,
            false => format!("{outcome} Its standard error ends:\n{errors}"),
        };
        Error::new("_LEGACY_ERROR_TEMP_2264", message)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once it has been waited for, its id may be another process's.
        if self.has_ended {
            return;
        }
        #[cfg(any(target_os = "linux", target_vendor = "apple"))]
        {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// As in Spark, an added file can be run by its name alone.
fn shell(script: &str, folder: &Path) -> Command {
    let mut command = Command::new("/bin/bash");
    command.arg("-c").arg(script).current_dir(folder);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let usual = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    if let Ok(path) = env::join_paths(env::split_paths(&usual).chain([folder.to_owned()])) {
        command.env("PATH", path);
    }
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

fn cannot_run(cause: io::Error) -> Error {
    Error::new("FAILED_EXECUTE_UDF", format!("A script cannot be run with /bin/bash: {cause}."))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    thread::Builder::new().name("script".to_owned()).spawn(work).map(drop).map_err(cannot_run)
}

fn feed(mut pipe: impl Write, inputs: &Receiver<Vec<u8>>, events: &SyncSender<Event>) {
    let mut is_read = true;
    for input in inputs {
        // A script may stop reading, as `head` does. Only its status says whether it has failed.
        is_read = is_read && pipe.write_all(&input).is_ok();
        let _ = events.send(Event::Written);
    }
}

fn forward(pipe: impl Read, events: &SyncSender<Event>) {
    let outcome = read_each(pipe, |bytes| events.send(Event::Printed(bytes.to_vec())).is_ok());
    let _ = events.send(Event::OutputEnded(outcome));
}

fn keep_end(pipe: impl Read, end: &Mutex<Vec<u8>>) {
    let _ = read_each(pipe, |bytes| {
        let mut end = end.lock();
        end.extend_from_slice(bytes);
        let excess = end.len().saturating_sub(KEPT_ERROR_BYTES);
        end.drain(..excess);
        true
    });
}

/// Until the pipe ends, or `take` answers false.
fn read_each(mut pipe: impl Read, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        match pipe.read(&mut buffer) {
            Ok(length) if length == 0 || !take(&buffer[..length]) => return Ok(()),
            Err(cause) if cause.kind() != io::ErrorKind::Interrupted => return Err(cause),
            _ => {}
        }
    }
}
