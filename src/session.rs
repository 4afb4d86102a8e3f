//! The entry point of the library.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Instant;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use firesteel_codegen::Cranelift;
use firesteel_planner::Statement;
use firesteel_runtime::Runtime;
use firesteel_sources::BatchTable;
use firesteel_sources::catalog::DEFAULT_DATABASE;
use firesteel_sources::redact::shown_pairs;
use firesteel_types::{CancelToken, Settings};
use parking_lot::{Mutex, RwLock};

use crate::catalog::{Catalog, Definition, Files, Stores};
use crate::cluster::Network;
use crate::planning::{Scope, guarded};
use crate::source::Format;
use crate::warning::Warnings;
use crate::{
    DataFrame, Engine, Error, Parameters, PreparedQuery, Result, Warning, commands, machine,
};

/// Tables, settings and the threads that run queries on them.
///
/// Clones are cheap and share all three, and any number of threads may use them at once. A session
/// installs no signal handler, allocator or other global state. Its calls block: in an
/// asynchronous program, make them on a thread that may, such as one of tokio's `spawn_blocking`,
/// and read results through [`BatchStream::into_async`](crate::BatchStream::into_async).
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    memory_limit: u64,
    /// What `RESET` goes back to.
    initial_settings: Settings,
    state: RwLock<State>,
    running: Mutex<Vec<Weak<CancelToken>>>,
    /// The user's own, by name in lower case.
    formats: RwLock<HashMap<String, Arc<dyn Format>>>,
    stores: Stores,
    warnings: Warnings,
}

/// What commands change. A query works on a copy, so it never sees half of a change.
#[derive(Clone)]
pub(crate) struct State {
    pub catalog: Arc<Catalog>,
    pub settings: Arc<Settings>,
    pub database: Arc<str>,
}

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
}

impl SessionBuilder {
    /// More threads than this are taken for a mistake.
    const MAX_THREADS: usize = 4096;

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
        self.config(Settings::ENGINE, engine.name())
    }

    /// The folder that keeps databases, tables and views, and that the first of them creates; the
    /// same as the setting `spark.sql.warehouse.dir`. The default is `spark-warehouse` in the working
    /// folder.
    pub fn warehouse(self, folder: impl AsRef<Path>) -> Self {
        self.config(Settings::WAREHOUSE, folder.as_ref().to_string_lossy())
    }

    /// A setting, as with `SET key=value`. `RESET` comes back to it.
    pub fn config(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((key.into(), value.into()));
        self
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
        let threads = self.threads.unwrap_or_else(machine::cores);
        if !(1..=Self::MAX_THREADS).contains(&threads) {
            let message =
                format!("A session has 1 to {} threads, not {threads}.", Self::MAX_THREADS);
            return Err(Error::new("INVALID_CONF_VALUE", message));
        }
        let memory_limit = self.memory_limit.unwrap_or_else(machine::default_memory_limit);
        let state = State {
            catalog: Arc::default(),
            settings: Arc::new(settings.clone()),
            database: DEFAULT_DATABASE.into(),
        };
        let mut runtime = Runtime::new(threads, memory_limit, Arc::new(Cranelift::new()))?;
        if let Some(network) = self.network {
            runtime = runtime.on_cluster(network)?;
        }
        Ok(Session(Arc::new(Shared {
            runtime,
            memory_limit,
            initial_settings: settings,
            state: RwLock::new(state),
            running: Mutex::default(),
            formats: RwLock::default(),
            stores: Stores::default(),
            warnings: Warnings::default(),
        })))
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
            match scope.parse_with(parameters)?.0 {
                Statement::Query(query) => DataFrame::of_query(scope, query, started),
                command => {
                    let output = commands::run(&scope, command)?;
                    DataFrame::of_output(scope, output)
                }
            }
        })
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
    /// of that name.
    pub fn register_format(&self, name: &str, format: Arc<dyn Format>) {
        self.0.formats.write().insert(name.to_lowercase(), format);
    }

    /// The warnings since the last call, oldest first. Each is there once, and the latest 100 are
    /// kept.
    pub fn take_warnings(&self) -> Vec<Warning> {
        self.0.warnings.take()
    }

    /// Changes a setting, as `SET key=value` does. Frames and prepared queries keep the settings
    /// that they were made with.
    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.change(|state| Arc::make_mut(&mut state.settings).set(key, value))
    }

    /// The value of a setting; `None` if it has neither been set nor a fixed default.
    pub fn setting(&self, key: &str) -> Option<String> {
        self.0.state.read().settings.get(key)
    }

    /// Cancels every query and command that is running now; each ends with `OPERATION_CANCELED`.
    /// The session stays usable.
    pub fn cancel_all(&self) {
        self.0.running.lock().iter().filter_map(Weak::upgrade).for_each(|token| token.cancel());
    }

    /// It also stops with the work that this thread is doing, if that can be cancelled.
    pub(crate) fn new_cancel_token(&self) -> Arc<CancelToken> {
        self.watch(CancelToken::current().child())
    }

    /// Lets [`Self::cancel_all`] reach `token` for as long as the result lives.
    pub(crate) fn watch(&self, token: CancelToken) -> Arc<CancelToken> {
        let token = Arc::new(token);
        let mut running = self.0.running.lock();
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&token));
        token
    }

    pub(crate) fn register(&self, name: &str, definition: Definition) {
        self.change(|state| Arc::make_mut(&mut state.catalog).put_view(name, definition));
    }

    pub(crate) fn scope(&self, sql: &str) -> Scope {
        let state = self.0.state.read();
        let (settings, database) = (Arc::clone(&state.settings), Arc::clone(&state.database));
        Scope { session: self.clone(), sql: sql.into(), settings, database }
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&self.0.state.read().catalog)
    }

    /// `change` must be quick: no query can start meanwhile.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.0.state.write())
    }

    pub(crate) fn format(&self, name: &str) -> Option<Arc<dyn Format>> {
        self.0.formats.read().get(&name.to_lowercase()).cloned()
    }

    pub(crate) fn stores(&self) -> &Stores {
        &self.0.stores
    }

    pub(crate) fn warnings(&self) -> &Warnings {
        &self.0.warnings
    }

    pub(crate) fn initial_settings(&self) -> &Settings {
        &self.0.initial_settings
    }

    pub(crate) fn runtime(&self) -> &Runtime {
        &self.0.runtime
    }

    pub(crate) fn memory_limit(&self) -> u64 {
        self.0.memory_limit
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("threads", &self.0.runtime.threads())
            .field("memory_limit", &self.0.memory_limit)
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
