//! The entry point of the library.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use firesteel_engine::catalog::{Definition, Files};
use firesteel_engine::cluster::Network;
use firesteel_engine::frame::Frame;
use firesteel_engine::planning::{Scope, guarded};
use firesteel_engine::{EngineOptions, Warnings, commands};
use firesteel_planner::Statement;
use firesteel_runtime::Runtime;
use firesteel_sources::BatchTable;
use firesteel_sources::redact::shown_pairs;
use firesteel_types::Settings;
use firesteel_types::settings::{ENGINE, WAREHOUSE};

use crate::source::{ExternalFormat, Format};
use crate::{DataFrame, Engine, Parameters, PreparedQuery, Result, Warning};

/// Tables, settings and the threads that run queries on them.
///
/// Clones are cheap and are the same session, and any number of threads may use them at once.
/// [`new_session`](Self::new_session) gives another session on the same threads and memory.
///
/// A session installs no signal handler, allocator or other global state. Its calls block: in an
/// asynchronous program, make them on a thread that may, such as one of tokio's `spawn_blocking`,
/// and read results through [`BatchStream::into_async`](crate::BatchStream::into_async).
#[derive(Clone)]
pub struct Session(pub(crate) firesteel_engine::Session);

/// Configures a [`Session`].
///
/// ```
/// use firesteel::{Engine, Session};
///
/// let session = Session::builder()
///     .threads(2)
///     .memory_limit(512 << 20)
///     .engine(Engine::Jit)
///     .config("spark.sql.session.timeZone", "Europe/Paris")
///     .build()?;
/// assert_eq!(session.setting("firesteel.engine").as_deref(), Some("jit"));
/// # Ok::<(), firesteel::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct SessionBuilder {
    threads: Option<usize>,
    memory_limit: Option<u64>,
    settings: Vec<(String, String)>,
    network: Option<Arc<dyn Network>>,
    allows_scripts: bool,
}

impl SessionBuilder {
    /// The number of worker threads. The default is one for each core available to the process.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    /// The bytes that running queries and cached tables may take together. The default is 80% of
    /// what the machine or the process's cgroup allows.
    pub fn memory_limit(self, bytes: u64) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// The back end that runs queries; the same as the setting `firesteel.engine`.
    pub fn engine(self, engine: Engine) -> Self {
        self.config(ENGINE.key(), engine.name())
    }

    /// The folder that keeps databases, tables and views, and that the first of them creates; the
    /// same as the setting `spark.sql.warehouse.dir`. The default is `spark-warehouse` in the working
    /// folder.
    pub fn warehouse(self, folder: impl AsRef<Path>) -> Self {
        self.config(WAREHOUSE.key(), folder.as_ref().to_string_lossy())
    }

    /// A setting, as with `SET key=value`. `RESET` comes back to it.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
    }

    /// Whether SQL may run shell commands, as `SELECT TRANSFORM (...) USING 'command'` does. They
    /// can do all that this process can. The default is `false`, and no statement can change it.
    pub fn allow_scripts(self, allowed: bool) -> Self {
        Self { allows_scripts: allowed, ..self }
    }

    /// Makes the workers of `network` run its queries.
    #[doc(hidden)]
    pub fn cluster(self, network: Arc<dyn Network>) -> Self {
        Self { network: Some(network), ..self }
    }

    /// Starts the session, or says which setting is invalid.
    pub fn build(self) -> Result<Session> {
        let mut settings = Settings::default();
        self.settings.iter().try_for_each(|(key, value)| settings.set(key, value))?;
        let Self { threads, memory_limit, network, allows_scripts, .. } = self;
        let options = EngineOptions { threads, memory_limit, network, settings, allows_scripts };
        Ok(Session(firesteel_engine::Session::new(firesteel_engine::Engine::start(options)?)))
    }
}

impl Session {
    /// A session with the default configuration.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// Begins to configure a session.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// Another session on the same threads, under the same memory limit. It costs next to nothing,
    /// so a server can make one for each user or request.
    ///
    /// It starts with the builder's settings, and has its own current database, temporary views,
    /// variables, functions and warnings. The two share stored tables and their caches, the views in
    /// `global_temp`, registered formats and compiled code. Either may outlive the other.
    ///
    /// ```
    /// let first = firesteel::Session::builder().memory_limit(1 << 30).build()?;
    /// let second = first.new_session();
    /// first.sql("CREATE TEMPORARY VIEW mine AS SELECT 1")?;
    /// first.sql("CREATE GLOBAL TEMPORARY VIEW ours AS SELECT 2")?;
    /// assert!(second.table("mine").is_err());
    /// assert_eq!(second.table("global_temp.ours")?.count()?, 1);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    #[must_use]
    pub fn new_session(&self) -> Self {
        Self(firesteel_engine::Session::new(Arc::clone(self.0.engine())))
    }

    /// Takes one statement of Spark SQL.
    ///
    /// A query is analyzed, so that mistakes in its names and types show here, but runs only when
    /// its rows are asked for. Any other statement runs at once, and the frame holds its output.
    ///
    /// ```
    /// let session = firesteel::Session::new()?;
    /// session.sql("CREATE TEMPORARY VIEW digits AS SELECT id FROM range(10)")?;
    /// let error = session.sql("SELECT idd FROM digits").unwrap_err();
    /// assert!(error.class().starts_with("UNRESOLVED_COLUMN"));
    /// assert_eq!(error.position().map(|place| place.column), Some(8));
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn sql(&self, sql: &str) -> Result<DataFrame> {
        self.take_statement(sql, None)
    }

    /// Like [`sql`](Self::sql), with a value for each `:name` or `?`. It counts as a literal of its
    /// own type in that place, so that text stays text.
    ///
    /// ```
    /// use firesteel::{Parameters, Session};
    ///
    /// let values = Parameters::new().set("least", 98).set("note", "'; --");
    /// let frame = Session::new()?.sql_with("SELECT :note FROM range(100) WHERE id >= :least", &values)?;
    /// assert_eq!(frame.count()?, 2);
    /// # Ok::<(), firesteel::Error>(())
    /// ```
    pub fn sql_with(&self, sql: &str, parameters: &Parameters) -> Result<DataFrame> {
        self.take_statement(sql, Some(parameters))
    }

    fn take_statement(&self, sql: &str, parameters: Option<&Parameters>) -> Result<DataFrame> {
        guarded(sql, || {
            let started = Instant::now();
            let scope = self.scope(sql);
            let statement = match parameters {
                Some(given) => given.substitute(|values| Ok(scope.parse_with(Some(values))?.0))?,
                None => scope.parse()?.0,
            };
            match statement {
                Statement::Query(query) => Frame::of_query(scope, query, started),
                command => {
                    let output = commands::run(&scope, command)?;
                    Frame::of_output(scope, output)
                }
            }
        })
        .map(DataFrame::new)
    }

    /// Plans and compiles a query that may hold `:name` or `?` parameters, to run it many times.
    pub fn prepare(&self, sql: &str) -> Result<PreparedQuery> {
        guarded(sql, || PreparedQuery::new(self.scope(sql)))
    }

    /// Makes Arrow `batches`, which must all have `schema`, the temporary view `name`. It takes the
    /// place of any temporary view of that name.
    pub fn register_batches(
        &self,
        name: &str,
        schema: SchemaRef,
        batches: &[RecordBatch],
    ) -> Result<()> {
        let table = guarded("", || BatchTable::from_arrow(schema, batches))?;
        self.register(name, Definition::Batches(Arc::new(table)));
        Ok(())
    }

    /// Makes a file, a folder or a glob the temporary view `name`, read as `FROM 'path'` reads it.
    /// It takes the place of any temporary view of that name.
    pub fn register_path(&self, name: &str, path: &str) -> Result<()> {
        let files = Files::at(path);
        guarded("", || files.source(&self.scope("")))?;
        self.register(name, Definition::Files(files));
        Ok(())
    }

    /// Makes `format` the one that `USING name`, in any case, stands for. It hides a built-in format
    /// of that name. The sessions that share this one's threads get it too.
    pub fn register_format(&self, name: &str, format: Arc<dyn Format>) {
        self.0.register_format(name, Arc::new(ExternalFormat(format)));
    }

    /// The warnings since the last call, oldest first. Each is there once, and the latest 100 are
    /// kept.
    pub fn take_warnings(&self) -> Vec<Warning> {
        self.warnings().take()
    }

    /// Changes a setting, as `SET key=value` does. Frames and prepared queries keep the settings
    /// that they were made with.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.0.set(key, value)
    }

    /// The value of a setting; `None` if it has neither been set nor a fixed default.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.0.setting(key)
    }

    /// Cancels every query and command that is running in this session; each ends with
    /// `OPERATION_CANCELED`. The session stays usable.
    pub fn cancel_all(&self) {
        self.0.cancel_all();
    }

    /// For the Python package, whose server and functions work on the engine directly.
    #[doc(hidden)]
    pub fn of_engine(&self) -> &firesteel_engine::Session {
        &self.0
    }

    pub(crate) fn register(&self, name: &str, definition: Definition) {
        self.0.register(name, definition);
    }

    pub(crate) fn scope(&self, sql: &str) -> Scope {
        self.0.scope(sql)
    }

    pub(crate) fn warnings(&self) -> &Warnings {
        self.0.warnings()
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        self.0.runtime()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("threads", &self.runtime().threads())
            .field("memory_limit", &self.0.memory_limit())
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for SessionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder")
            .field("threads", &self.threads)
            .field("memory_limit", &self.memory_limit)
            .field("settings", &shown_pairs(&self.settings))
            .finish()
    }
}
