//! The `firesteel` command. It is not part of the library's API.

mod allocator;
mod bench;
mod diagnostic;
mod interrupt;
mod options;
mod output;
mod script;
mod tables;
mod variables;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::Instant;

use clap::Parser;

use self::interrupt::Interrupt;
use self::options::{Command, Format, Options};
use self::script::{Script, ScriptStatement};
use crate::show::printable;
use crate::{DataFrame, Error, Session};

/// Why the command, or one statement, did not succeed.
#[derive(Debug)]
enum Failure {
    Usage(String),
    Engine(Error),
    Output(io::Error),
    /// The cause has been printed, or is a signal.
    Reported,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

type Outcome<T = ()> = Result<T, Failure>;

/// Runs the command with `args`, of which the first is its name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let options = match Options::try_parse_from(args) {
        Ok(options) => options,
        Err(message) => {
            message.print().ok();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    let interrupt = Interrupt::default();
    let outcome = Shell::start(&options, &interrupt).and_then(|shell| shell.run());
    interrupt.exit_status().unwrap_or_else(|| exit_status(outcome))
}

fn exit_status(outcome: Outcome) -> u8 {
    let (status, message) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => return 0,
        Err(Failure::Reported) => return 1,
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Engine(error)) => (1, error.to_string()),
        Err(Failure::Output(cause)) => (1, format!("The output cannot be written: {cause}.")),
    };
    tell(&format!("error: {message}"));
    status
}

/// Writes to standard error, where a failure has nowhere to be reported.
fn tell(message: &str) {
    let mut stderr = io::stderr().lock();
    for line in message.lines() {
        writeln!(stderr, "{}", printable(line)).ok();
    }
}

struct Shell<'a> {
    options: &'a Options,
    session: Arc<Session>,
    interrupt: &'a Interrupt,
}

impl<'a> Shell<'a> {
    fn start(options: &'a Options, interrupt: &'a Interrupt) -> Outcome<Self> {
        let mut builder = Session::builder();
        if let Some(threads) = options.threads {
            builder = builder.threads(threads.get());
        }
        if let Some(bytes) = options.memory_limit {
            builder = builder.memory_limit(bytes);
        }
        if let Some(engine) = options.engine {
            builder = builder.engine(engine);
        }
        if let Some(folder) = &options.warehouse {
            builder = builder.warehouse(folder);
        }
        for (key, value) in options.conf.iter().chain(&options.define) {
            builder = builder.config(key, value);
        }
        let session = builder.build().map_err(|error| Failure::Usage(error.to_string()))?;
        let session = Arc::new(session);
        interrupt.watch(Arc::downgrade(&session))?;
        Ok(Self { options, session, interrupt })
    }

    fn run(&self) -> Outcome {
        let tables = tables::register(&self.session, self.options)?;
        for path in &self.options.init {
            self.run_script(Script::file(path)?, None, &mut |frame, _| discard(frame))?;
        }
        if let Some(Command::Bench(options)) = &self.options.command {
            return bench::run(self, options, &tables);
        }
        let script = self.given_script()?.unwrap_or_else(|| {
            if io::stdin().is_terminal() {
                tell("End each statement with ';'. Ctrl-D quits.");
            }
            Script::stdin()
        });
        let format = self.options.format;
        let mut print = |frame: &DataFrame, started| output::print(frame, self.options, started);
        self.run_script(script, Some(format), &mut print)
    }

    fn given_script(&self) -> Outcome<Option<Script>> {
        match (&self.options.sql, &self.options.file) {
            (Some(sql), _) => Ok(Some(Script::text(sql))),
            (None, Some(path)) => Script::file(path).map(Some),
            (None, None) => Ok(None),
        }
    }

    /// Hands each statement's result to `consume`, with the time at which the statement began.
    fn run_script(
        &self,
        mut script: Script,
        format: Option<Format>,
        consume: &mut dyn FnMut(&DataFrame, Instant) -> Outcome,
    ) -> Outcome {
        let keep_going = self.options.keep_going || script.is_typed();
        let mut outcome = Ok(());
        while let Some(mut statement) = script.next_statement(self.interrupt)? {
            let done = self.run_statement(&mut statement, consume);
            self.session.take_warnings().iter().for_each(|it| tell(&format!("warning: {it}")));
            let error = match done {
                Ok(()) => continue,
                Err(Failure::Engine(error)) => error,
                Err(other) => return Err(other),
            };
            if format == Some(Format::Report) {
                output::report_error(&error)?;
            }
            self.interrupt.check()?;
            tell(&diagnostic::render(&error, &statement, script.name()));
            outcome = Err(Failure::Reported);
            if !keep_going {
                break;
            }
        }
        outcome
    }

    fn run_statement(
        &self,
        statement: &mut ScriptStatement,
        consume: &mut dyn FnMut(&DataFrame, Instant) -> Outcome,
    ) -> Outcome {
        let started = Instant::now();
        variables::substitute(&mut statement.text, &self.session)?;
        let (text, run) = (statement.text.trim_start(), || self.session.sql(&statement.text));
        let is_cache = text.get(..5).is_some_and(|word| word.eq_ignore_ascii_case("cache"));
        let frame = match if is_cache { allocator::releasing_promptly(run) } else { run() } {
            Err(error) if error.class() == "PARSE_EMPTY_STATEMENT" => return Ok(()),
            frame => frame?,
        };
        consume(&frame, started)
    }
}

fn discard(frame: &DataFrame) -> Outcome {
    Ok(frame.stream()?.try_for_each(|batch| batch.map(drop))?)
}
