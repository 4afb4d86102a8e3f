//! The `firesteel` command. It is not part of the library's API.

mod advice;
mod allocator;
mod bench;
mod check;
mod destination;
mod diagnostic;
mod fitted;
mod interactive;
mod interrupt;
mod keywords;
mod options;
mod output;
mod profile;
mod progress;
mod script;
mod serve;
mod spool;
mod submit;
mod tables;
mod terminal;

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use firesteel_engine::commands;
use firesteel_engine::text::printable;
use firesteel_engine::variables::substitute;
use firesteel_planner::{Statement, parse_name};
use firesteel_syntax::significant_tokens;

use self::interrupt::Interrupt;
use self::options::{Command, Format, Options};
use self::profile::Profile;
use self::progress::Progress;
use self::script::{Script, ScriptStatement};
use crate::cluster::Network;
use crate::{DataFrame, Error, Session};

/// Why the command, or one statement, did not succeed.
#[derive(Debug)]
enum Failure {
    Usage(String),
    Engine(Error),
    Output(io::Error),
    /// The cause has been printed, or is a signal.
    Reported,
    /// That of a submitted program.
    Status(u8),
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

/// Takes a cluster's address, and the threads and the memory limit for each of its workers.
pub type ConnectToRay = fn(&str, Option<usize>, Option<u64>) -> crate::Result<Arc<dyn Network>>;

/// Runs the command with `args`, of which the first is its name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = OsString>, ray: Option<ConnectToRay>) -> u8 {
    // A panic is reported as its statement's error; a damaged file can cause one in a decoder.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let options = match Options::try_parse_from(args) {
        Ok(options) => options,
        Err(message) => {
            message.print().ok();
            return if message.use_stderr() { 2 } else { 0 };
        }
    };
    if let Some(Command::Completions { shell }) = options.command {
        return exit_status(print_completions(shell));
    }
    let interrupt = Interrupt::default();
    if let Some(limit) = options.memory_limit {
        let threads = options.threads.or_else(|| std::thread::available_parallelism().ok());
        allocator::suit_pages_to(limit, threads.map_or(1, usize::from));
    }
    let shell = match Shell::start(&options, &interrupt, ray) {
        Ok(shell) => shell,
        Err(failure) => {
            return interrupt.exit_status().unwrap_or_else(|| exit_status(Err(failure)));
        }
    };
    let outcome = allocator::releasing_above(options.memory_limit, || shell.run());
    let profile_status = exit_status(shell.profile.as_ref().map_or(Ok(()), |it| it.write()));
    drop(shell);
    interrupt.exit_status().unwrap_or_else(|| exit_status(outcome).max(profile_status))
}

fn print_completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Options::command(), "firesteel", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

fn exit_status(outcome: Outcome) -> u8 {
    let (status, message) = match outcome {
        Ok(()) => return 0,
        Err(Failure::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => return 0,
        Err(Failure::Reported) => return 1,
        Err(Failure::Status(status)) => return status,
        Err(Failure::Usage(message)) => (2, message),
        Err(Failure::Engine(error)) => (1, error.to_string()),
        Err(Failure::Output(cause)) => (1, format!("The output cannot be written: {cause}.")),
    };
    tell(&format!("error: {message}"));
    status
}

fn tell(message: &str) {
    message.lines().for_each(|line| tell_styled(&printable(line)));
}

/// Writes escaped text to standard error, where a failure has nowhere to be reported.
fn tell_styled(message: &str) {
    writeln!(io::stderr(), "{message}").ok();
}

struct Shell<'a> {
    options: &'a Options,
    session: Arc<Session>,
    interrupt: &'a Interrupt,
    profile: Option<Arc<Profile>>,
}

impl<'a> Shell<'a> {
    fn start(
        options: &'a Options,
        interrupt: &'a Interrupt,
        ray: Option<ConnectToRay>,
    ) -> Outcome<Self> {
        let is_bench = matches!(options.command, Some(Command::Bench(_)));
        for (flag, is_given) in
            [("--profile", options.profile.is_some()), ("--engine", options.engine.is_some())]
        {
            if is_bench && is_given {
                return Err(Failure::Usage(format!("{flag} cannot be used with bench.")));
            }
        }
        if matches!(options.command, Some(Command::Check(_))) && options.profile.is_some() {
            return Err(Failure::Usage("--profile cannot be used with check.".to_owned()));
        }
        let mut builder = Session::builder().allow_scripts(true);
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
        if let Some(address) = &options.ray {
            let hint =
                "--ray needs the command of the Python package: pip install 'firesteel[ray]'";
            let connect = ray.ok_or_else(|| Failure::Usage(hint.to_owned()))?;
            builder = builder.cluster(connect(
                address,
                options.threads.map(Into::into),
                options.memory_limit,
            )?);
        }
        let session = builder.build().map_err(|error| Failure::Usage(error.to_string()))?;
        let session = Arc::new(session);
        interrupt.watch(Arc::downgrade(&session))?;
        let profile = options.profile.as_deref().map(Profile::create).transpose()?.map(Arc::new);
        Ok(Self { options, session, interrupt, profile })
    }

    fn run(&self) -> Outcome {
        let tables = tables::register(&self.session, self.options)?;
        if let Some(Command::Check(options)) = &self.options.command {
            return check::run(self, options);
        }
        self.choose_database(&self.session.0)?;
        for path in &self.options.init {
            self.run_script(&mut Script::file(path)?, None, &mut |frame, _| discard(frame))?;
        }
        match &self.options.command {
            Some(Command::Bench(options)) => return bench::run(self, options, &tables),
            Some(Command::Serve(_) | Command::Submit(_)) if self.given_script()?.is_some() => {
                return Err(Failure::Usage(
                    "A server runs no -e or -f. With -i, a file runs first.".to_owned(),
                ));
            }
            Some(Command::Serve(options)) => return serve::run(self, options),
            Some(Command::Submit(options)) => return submit::run(self, options),
            _ => {}
        }
        match self.given_script()? {
            Some(script) => self.run_and_print(script),
            None if interactive::is_possible() => interactive::run(self, &tables),
            None => self.run_and_print(Script::stdin()),
        }
    }

    fn choose_database(&self, session: &firesteel_engine::Session) -> Outcome {
        let Some(database) = &self.options.database else { return Ok(()) };
        let name = parse_name(database)
            .map_err(|_| Failure::Usage(format!("'{database}' is not the name of a database.")))?;
        Ok(commands::run(&session.scope(""), Statement::Use(name)).map(drop)?)
    }

    fn run_and_print(&self, mut script: Script) -> Outcome {
        if script.is_typed() && !self.options.silent {
            tell("End each statement with ';'. Ctrl-D quits.");
        }
        let printing = &self.options.printing;
        self.run_script(&mut script, Some(printing.format), &mut |frame, progress| {
            output::print(frame, printing, progress).map(drop)
        })
    }

    fn given_script(&self) -> Outcome<Option<Script>> {
        match (&self.options.sql, &self.options.files[..]) {
            (Some(sql), _) => Ok(Some(Script::text(sql))),
            (None, [path]) => Script::file(path).map(Some),
            (None, []) => Ok(None),
            (None, _) => Err(Failure::Usage("Only check takes -f more than once.".to_owned())),
        }
    }

    /// Hands each statement's result to `consume`.
    fn run_script(
        &self,
        script: &mut Script,
        format: Option<Format>,
        consume: &mut dyn FnMut(&DataFrame, &Progress) -> Outcome,
    ) -> Outcome {
        let keep_going = self.options.keep_going || script.is_typed();
        let (mut outcome, mut warned) = (Ok(()), HashSet::new());
        while let Some(mut statement) = script.next_statement(self.interrupt)? {
            let mut run = |statement: &mut _| self.run_statement(statement, consume);
            let done = match &self.profile {
                _ if statement.is_source() => self.source(script, &mut statement),
                Some(profile) => profile.record(&self.session, &mut statement, script.name(), run),
                None => run(&mut statement),
            };
            for warning in self.session.take_warnings() {
                // Each statement that names a file opens it anew.
                if warned.insert(warning.to_string()) {
                    tell(&format!("warning: {warning}"));
                }
            }
            let error = match done {
                Ok(()) => continue,
                Err(Failure::Engine(error)) => error,
                Err(other) => return Err(other),
            };
            if format == Some(Format::Report) {
                output::report_error(&error)?;
            }
            self.interrupt.check()?;
            tell_styled(&diagnostic::render(&error, &statement, script.name()));
            outcome = Err(Failure::Reported);
            if !keep_going {
                break;
            }
        }
        outcome
    }

    /// Makes the statements of the file that `source FILE` names the next of `script`.
    fn source(&self, script: &mut Script, statement: &mut ScriptStatement) -> Outcome {
        self.substitute(statement)?;
        script.include(statement.source_path())
    }

    fn substitute(&self, statement: &mut ScriptStatement) -> Outcome {
        statement.text =
            substitute(&statement.text, &self.session.0, &mut statement.has_secret_variable)?;
        Ok(())
    }

    fn run_statement(
        &self,
        statement: &mut ScriptStatement,
        consume: &mut dyn FnMut(&DataFrame, &Progress) -> Outcome,
    ) -> Outcome {
        let progress = match self.options.command {
            Some(Command::Bench(_)) => Progress::hidden(),
            _ if self.options.silent => Progress::hidden(),
            _ => Progress::start(&self.session),
        };
        self.substitute(statement)?;
        let run = || self.session.sql(&statement.text);
        let is_cache = significant_tokens(&statement.text).next().is_some_and(|it| it.is("CACHE"));
        let frame = match if is_cache { allocator::releasing_promptly(run) } else { run() } {
            Err(error) if error.class() == "PARSE_EMPTY_STATEMENT" => return Ok(()),
            frame => frame?,
        };
        consume(&frame, &progress)
    }
}

fn discard(frame: &DataFrame) -> Outcome {
    Ok(frame.stream()?.try_for_each(|batch| batch.map(drop))?)
}
