//! One user's settings and temporary objects.

use std::sync::{Arc, Weak};

use firesteel_functions::find_function;
use firesteel_planner::{Namespace, Routine};
use firesteel_runtime::Runtime;
use firesteel_types::settings::DEFAULT_CATALOG;
use firesteel_types::{CancelToken, Settings};
use parking_lot::{Mutex, RwLock};

use crate::catalog::lake::default_namespace;
use crate::catalog::{Catalog, Definition, Stores, UserFormat};
use crate::planning::Scope;
use crate::scripting::Locals;
use crate::{Engine, Error, Result, Warnings};

/// A session starts no thread and opens nothing of its own. Its clones are the same session.
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    engine: Arc<Engine>,
    state: RwLock<State>,
    running: Mutex<Vec<Weak<CancelToken>>>,
    warnings: Warnings,
}

/// What commands change. A query works on a copy, so it never sees half of a change.
#[derive(Clone)]
pub struct State {
    pub catalog: Arc<Catalog>,
    pub settings: Arc<Settings>,
    /// `None` until `USE` has chosen one.
    pub namespace: Option<Namespace>,
}

impl Session {
    pub fn new(engine: Arc<Engine>) -> Self {
        let state = State {
            catalog: Arc::default(),
            settings: Arc::clone(&engine.initial_settings),
            namespace: None,
        };
        let warnings = Warnings::default();
        state.settings.given().keys().for_each(|key| warnings.check_setting(key));
        Self(Arc::new(Shared {
            engine,
            state: RwLock::new(state),
            running: Mutex::default(),
            warnings,
        }))
    }

    /// Another session that begins with this one's settings and temporary objects.
    pub fn copy(&self) -> Self {
        self.copy_on(Arc::clone(self.engine()))
    }

    /// The same, where what it does reaches nothing outside it.
    pub(crate) fn copy_for_check(&self) -> Self {
        self.copy_on(self.engine().for_check())
    }

    pub(crate) fn only_checks(&self) -> bool {
        self.engine().only_checks
    }

    fn copy_on(&self, engine: Arc<Engine>) -> Self {
        let state = RwLock::new(self.0.state.read().clone());
        Self(Arc::new(Shared {
            engine,
            state,
            running: Mutex::default(),
            warnings: Warnings::default(),
        }))
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.0.engine
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Begins the statement `sql`.
    pub fn scope(&self, sql: &str) -> Scope {
        let state = self.0.state.read();
        let settings = Arc::clone(&state.settings);
        let by_default = || default_namespace(&settings.get(DEFAULT_CATALOG), &settings);
        let namespace = state.namespace.clone().unwrap_or_else(by_default);
        Scope {
            session: self.clone(),
            sql: sql.into(),
            settings,
            namespace,
            locals: Locals::default(),
            only_explains: false,
        }
    }

    /// The temporary objects as they are now.
    pub fn catalog(&self) -> Arc<Catalog> {
        let global_views = self.engine().global_views.read();
        let catalog = Arc::clone(&self.0.state.read().catalog);
        if Arc::ptr_eq(&catalog.objects.global, &global_views) {
            return catalog;
        }
        // Another session has changed a global view.
        drop(global_views);
        self.change(|state| Arc::clone(&state.catalog))
    }

    /// `change` must be quick: no query of any session can start meanwhile.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut global_views = self.engine().global_views.write();
        let mut state = self.0.state.write();
        if !Arc::ptr_eq(&state.catalog.objects.global, &global_views) {
            Arc::make_mut(&mut state.catalog).objects.global = Arc::clone(&global_views);
        }
        let outcome = change(&mut state);
        *global_views = Arc::clone(&state.catalog.objects.global);
        outcome
    }

    /// Makes `definition` the temporary view `name`, in place of any of that name.
    pub fn register(&self, name: &str, definition: Definition) {
        let case = self.scope("").settings.name_case();
        self.change(|state| Arc::make_mut(&mut state.catalog).put_view(name, case, definition));
    }

    /// Makes `routine` the temporary function `name`, in place of any of that name.
    pub fn register_function(&self, name: &str, routine: Routine) -> Result<()> {
        let key = name.to_lowercase();
        if find_function(&key).is_some() {
            let message = format!("`{name}` is a built-in function. Choose another name.");
            return Err(Error::new("ROUTINE_ALREADY_EXISTS", message));
        }
        self.change(|state| {
            Arc::make_mut(&mut state.catalog).functions.insert(key, routine.into())
        });
        Ok(())
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.0.warnings.check_setting(key);
        self.change(|state| Arc::make_mut(&mut state.settings).set(key, value))
    }

    pub fn setting(&self, key: &str) -> Option<String> {
        self.0.state.read().settings.text(key).map(str::to_owned)
    }

    /// Cancels what is running in this session, and nothing of the engine's other sessions.
    pub fn cancel_all(&self) {
        self.0.running.lock().iter().filter_map(Weak::upgrade).for_each(|token| token.cancel());
    }

    /// The token also stops with the work that this thread is doing, if that can be cancelled.
    pub fn new_cancel_token(&self) -> Arc<CancelToken> {
        self.watch(CancelToken::current().child())
    }

    /// Lets [`Self::cancel_all`] reach `token` for as long as the result lives.
    pub fn watch(&self, token: CancelToken) -> Arc<CancelToken> {
        let token = Arc::new(token);
        let mut running = self.0.running.lock();
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&token));
        token
    }

    /// For all sessions of the engine, since they share the tables that have the format.
    pub fn register_format(&self, name: &str, format: Arc<dyn UserFormat>) {
        self.engine().formats.write().insert(name.to_lowercase(), format);
    }

    pub fn format(&self, name: &str) -> Option<Arc<dyn UserFormat>> {
        let name = name.to_lowercase();
        let own = self.0.state.read().catalog.formats.get(&name).cloned();
        own.or_else(|| self.engine().formats.read().get(&name).cloned())
    }

    pub fn stores(&self) -> &Stores {
        &self.engine().stores
    }

    pub fn warnings(&self) -> &Warnings {
        &self.0.warnings
    }

    pub fn initial_settings(&self) -> &Settings {
        &self.engine().initial_settings
    }

    pub fn runtime(&self) -> &Runtime {
        &self.engine().runtime
    }

    pub fn memory_limit(&self) -> u64 {
        self.runtime().memory().limit()
    }
}
