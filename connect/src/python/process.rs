//! Worker processes: starting them, talking to them, and keeping idle ones.

use std::ffi::OsString;
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fmt, fs};

use firesteel_types::{CancelToken, Error, Result};
use parking_lot::Mutex;
use tempfile::TempDir;
use uuid::Uuid;

use super::remote::SentSession;
use crate::artifacts::{Artifacts, failed, private_folder};

const PACKAGE: &str = "firesteel_worker";
macro_rules! modules {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("worker/", $name)))),*] };
}
const MODULES: [(&str, &str); 11] = modules![
    "__init__.py",
    "__main__.py",
    "channel.py",
    "data_sources.py",
    "environment.py",
    "functions.py",
    "pandas_values.py",
    "submit.py",
    "table_functions.py",
    "task.py",
    "values.py"
];
/// How often a thread that waits for a worker looks whether its query has been cancelled.
const POLL_INTERVAL: Duration = Duration::from_millis(50);
pub(super) const IDLE_LIMIT: Duration = Duration::from_secs(120);

/// The kinds of frames, each of which is this byte, a length in 8 bytes, and a payload.
pub mod kind {
    pub const START: u8 = b'S';
    pub const VALUE: u8 = b'V';
    pub const BATCH: u8 = b'B';
    pub const END: u8 = b'E';
    pub const WANT_CODE: u8 = b'C';
    pub const WANT_BATCH: u8 = b'W';
    pub const DONE: u8 = b'D';
    pub const EXCEPTION: u8 = b'X';
}

/// The Python that runs functions. It must have the client's minor version, and PySpark.
#[derive(Debug)]
pub struct Interpreter {
    program: OsString,
    /// Folders and archives with more modules.
    module_paths: Vec<PathBuf>,
    /// Has the worker's package, from its first use on.
    folder: Mutex<Option<TempDir>>,
}

impl Interpreter {
    pub fn new(program: impl Into<OsString>, module_paths: Vec<PathBuf>) -> Arc<Self> {
        Arc::new(Self { program: program.into(), module_paths, folder: Mutex::default() })
    }

    /// Runs a module of the worker's package.
    pub fn command(&self, module: &str) -> Result<Command> {
        let mut folder = self.folder.lock();
        if folder.is_none() {
            *folder = Some(unpack().map_err(failed)?);
        }
        let inherited = env::var_os("PYTHONPATH").filter(|paths| !paths.is_empty());
        let paths = folder
            .iter()
            .map(|folder| folder.path().to_owned())
            .chain(self.module_paths.iter().cloned());
        let paths = env::join_paths(paths.chain(inherited.iter().flat_map(env::split_paths)));
        let mut command = Command::new(&self.program);
        command.args(["-m", &format!("{PACKAGE}.{module}")]);
        command.env("PYTHONPATH", paths.map_err(|cause| self.cannot_start(&cause))?);
        Ok(command)
    }

    pub fn cannot_start(&self, cause: &dyn fmt::Display) -> Error {
        let message = format!(
            "{} cannot be started: {cause}. PYSPARK_PYTHON chooses another Python.",
            self.program.display()
        );
        Error::new("PYTHON_WORKER_FAILED", message)
    }
}

fn unpack() -> io::Result<TempDir> {
    let folder = private_folder(&env::temp_dir())?;
    let package = folder.path().join(PACKAGE);
    fs::create_dir(&package)?;
    MODULES.iter().try_for_each(|(name, text)| fs::write(package.join(name), text))?;
    Ok(folder)
}

/// The processes of one session, which no other sees.
#[derive(Debug)]
pub struct Workers {
    /// By which the machines of a cluster know the session.
    id: Uuid,
    interpreter: Arc<Interpreter>,
    artifacts: Option<Arc<Artifacts>>,
    /// With the time since which each has been idle.
    idle: Mutex<Vec<(Worker, Instant)>>,
}

impl Workers {
    pub fn new(interpreter: Arc<Interpreter>) -> Self {
        Self { id: Uuid::new_v4(), interpreter, artifacts: None, idle: Mutex::default() }
    }

    pub(crate) fn with_artifacts(self, artifacts: &Arc<Artifacts>) -> Self {
        Self { artifacts: Some(Arc::clone(artifacts)), ..self }
    }

    pub(super) fn artifacts_folder(&self) -> Option<PathBuf> {
        self.artifacts.as_ref()?.folder_if_made()
    }

    pub(super) fn to_send(&self) -> Result<SentSession> {
        Ok(SentSession {
            id: self.id.as_u128(),
            module_paths: self.interpreter.module_paths.clone(),
            artifacts: self.artifacts.as_ref().map_or(Ok(vec![]), |it| it.to_send())?,
        })
    }

    pub(super) fn lease(&self) -> Result<Worker> {
        while let Some((mut worker, _)) = self.idle.lock().pop() {
            if matches!(worker.process.try_wait(), Ok(None)) {
                return Ok(worker);
            }
        }
        let mut command = self.interpreter.command("__main__")?;
        Worker::start(&mut command).map_err(|cause| self.interpreter.cannot_start(&cause))
    }

    pub(super) fn give_back(&self, worker: Worker) {
        self.idle.lock().push((worker, Instant::now()));
    }

    pub(crate) fn end_idle(&self) {
        self.idle.lock().retain(|(_, since)| since.elapsed() < IDLE_LIMIT);
    }

    pub(crate) fn end_all(&self) {
        self.idle.lock().clear();
    }
}

/// Dropping it kills its process.
#[derive(Debug)]
pub(super) struct Worker {
    process: Child,
    socket: UnixStream,
    /// How long it may say nothing while it is waited for.
    pub patience: Option<Duration>,
}

impl Worker {
    /// The socket is its standard input. In a group of its own, it does not get the terminal's Ctrl-C.
    fn start(command: &mut Command) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(POLL_INTERVAL))?;
        let process =
            command.stdin(OwnedFd::from(theirs)).stdout(io::stderr()).process_group(0).spawn()?;
        Ok(Self { process, socket, patience: None })
    }

    /// It is only sent what it is waiting for, so this does not block for long.
    pub fn send(&mut self, frames: &[(u8, &[u8])]) -> Result<()> {
        let write = |socket| {
            let mut writer = BufWriter::new(socket);
            for (kind, payload) in frames {
                writer.write_all(&[*kind])?;
                writer.write_all(&(payload.len() as u64).to_le_bytes())?;
                writer.write_all(payload)?;
            }
            writer.flush()
        };
        write(&self.socket).map_err(|_| self.ended())
    }

    pub fn receive(&mut self) -> Result<(u8, Vec<u8>)> {
        let header = self.read(9)?;
        let length = u64::from_le_bytes(header[1..].try_into().map_err(Error::internal)?);
        Ok((header[0], self.read(length)?))
    }

    fn read(&mut self, length: u64) -> Result<Vec<u8>> {
        /// A function may write anything to the socket, so a length is not trusted with more.
        const MOST_RESERVED: u64 = 64 << 20;
        let (mut bytes, started) =
            (Vec::with_capacity(length.min(MOST_RESERVED) as usize), Instant::now());
        loop {
            match (&self.socket).take(length - bytes.len() as u64).read_to_end(&mut bytes) {
                Ok(_) if bytes.len() as u64 == length => return Ok(bytes),
                // A child of the worker may hold the socket open.
                Err(cause)
                    if cause.kind() == ErrorKind::WouldBlock
                        && matches!(self.process.try_wait(), Ok(None)) => {}
                _ => return Err(self.ended()),
            }
            CancelToken::check_current()?;
            if let Some(patience) = self.patience.filter(|patience| started.elapsed() > *patience) {
                let message =
                    format!("A Python worker was ended after {patience:?} without an answer.");
                return Err(Error::new("PYTHON_WORKER_FAILED", message));
            }
        }
    }

    /// Its task may succeed in another worker.
    fn ended(&mut self) -> Error {
        std::thread::sleep(POLL_INTERVAL);
        self.process.kill().ok();
        let status =
            self.process.wait().map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let message = format!(
            "A Python worker has ended unexpectedly ({status}). The server's standard error may say why."
        );
        Error::new("PYTHON_WORKER_FAILED", message).transient()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
