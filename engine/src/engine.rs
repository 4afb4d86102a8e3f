//! What all sessions share.

use std::collections::HashMap;
use std::sync::Arc;

use firesteel_codegen::Cranelift;
use firesteel_runtime::Runtime;
use firesteel_runtime::cluster::Network;
use firesteel_types::Settings;
use parking_lot::RwLock;

use crate::catalog::{Stores, UserFormat, Views};
use crate::{Error, Result, machine};

/// More threads than this are taken for a mistake.
const MAX_THREADS: usize = 4096;

/// How to start an [`Engine`]. What is `None` follows the machine.
#[derive(Default)]
pub struct EngineOptions {
    pub threads: Option<usize>,
    pub memory_limit: Option<u64>,
    /// The cluster whose workers run the queries.
    pub network: Option<Arc<dyn Network>>,
    /// What each session starts with, and what `RESET` goes back to.
    pub settings: Settings,
    /// Whether SQL may run commands, as the scripts of `TRANSFORM`.
    pub allows_scripts: bool,
}

/// The threads, the memory, the compiled code and the catalogs of any number of sessions. It stops
/// with the last of them.
pub struct Engine {
    pub(crate) runtime: Runtime,
    pub(crate) initial_settings: Arc<Settings>,
    pub(crate) stores: Stores,
    /// The views in the database `global_temp`.
    pub(crate) global_views: RwLock<Views>,
    /// By name in lower case.
    pub(crate) formats: RwLock<HashMap<String, Arc<dyn UserFormat>>>,
    pub(crate) allows_scripts: bool,
    /// Whether it is that of a check, and so must neither write nor read rows.
    pub(crate) only_checks: bool,
}

impl Engine {
    pub fn start(options: EngineOptions) -> Result<Arc<Self>> {
        let threads = options.threads.unwrap_or_else(machine::cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            let message = format!("An engine has 1 to {MAX_THREADS} threads, not {threads}.");
            return Err(Error::new("INVALID_CONF_VALUE", message));
        }
        let memory_limit = options.memory_limit.unwrap_or_else(machine::default_memory_limit);
        let mut runtime = Runtime::new(threads, memory_limit, Arc::new(Cranelift::new()))?;
        if let Some(network) = options.network {
            runtime = runtime.on_cluster(network)?;
        }
        Ok(Arc::new(Self {
            runtime,
            initial_settings: Arc::new(options.settings),
            stores: Stores::default(),
            global_views: RwLock::default(),
            formats: RwLock::default(),
            allows_scripts: options.allows_scripts,
            only_checks: false,
        }))
    }

    /// An engine on the same threads, whose catalogs keep their changes in memory.
    pub(crate) fn for_check(&self) -> Arc<Self> {
        Arc::new(Self {
            runtime: self.runtime.clone(),
            initial_settings: Arc::clone(&self.initial_settings),
            stores: Stores::default(),
            global_views: RwLock::new(self.global_views.read().clone()),
            formats: RwLock::new(self.formats.read().clone()),
            allows_scripts: self.allows_scripts,
            only_checks: true,
        })
    }
}
