//! Python on the workers of a cluster. Each has processes and uploaded files for each session, as
//! the driver has.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{env, thread};

use firesteel_engine::cluster::RecipeReader;
use firesteel_types::{BatchOperator, Error, OperatorRecipe, Result, TableSource};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::data_source::PythonSource;
use super::operator::PythonOperator;
use super::process::{IDLE_LIMIT, Interpreter, Workers};
use crate::artifacts::{Artifacts, SentArtifact};

/// Of the recipes of Python's operators and splits.
pub(super) const KIND: &str = "Python code";
const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// What a machine needs to have [`Workers`] like those of the driver.
#[derive(Serialize, Deserialize)]
pub(super) struct SentSession {
    pub id: u128,
    pub module_paths: Vec<PathBuf>,
    pub artifacts: Vec<SentArtifact>,
}

/// Runs the Python code that a driver sends to this machine.
pub struct NodePython {
    program: OsString,
    sessions: Arc<Sessions>,
}

/// By their ids.
type Sessions = Mutex<HashMap<u128, NodeSession>>;

struct NodeSession {
    workers: Arc<Workers>,
    artifacts: Arc<Artifacts>,
    last_used: Instant,
}

impl NodePython {
    /// `program` is the machine's Python.
    pub fn new(program: impl Into<OsString>) -> Result<Self> {
        let sessions = Arc::default();
        let swept = Arc::downgrade(&sessions);
        let sweeper = thread::Builder::new().name("firesteel-sweeper".to_owned());
        sweeper.spawn(move || sweep(&swept)).map_err(Error::internal)?;
        Ok(Self { program: program.into(), sessions })
    }

    pub(super) fn workers_of(&self, sent: SentSession) -> Result<Arc<Workers>> {
        let mut sessions = self.sessions.lock();
        let session = sessions.entry(sent.id).or_insert_with(|| {
            let artifacts = Arc::new(Artifacts::new(env::temp_dir()));
            let workers = Workers::new(Interpreter::new(&self.program, sent.module_paths));
            let workers = Arc::new(workers.with_artifacts(&artifacts));
            NodeSession { workers, artifacts, last_used: Instant::now() }
        });
        session.last_used = Instant::now();
        session.artifacts.receive(&sent.artifacts)?;
        Ok(Arc::clone(&session.workers))
    }
}

/// Nothing tells a machine that a session has ended, so it forgets those that are idle.
fn sweep(sessions: &Weak<Sessions>) {
    loop {
        thread::sleep(SWEEP_INTERVAL);
        let Some(sessions) = sessions.upgrade() else { return };
        sessions.lock().retain(|_, session| {
            session.workers.end_idle();
            if Arc::strong_count(&session.workers) > 1 {
                session.last_used = Instant::now();
            }
            session.last_used.elapsed() < IDLE_LIMIT
        });
    }
}

impl RecipeReader for NodePython {
    fn operator(&self, recipe: &OperatorRecipe) -> Result<Option<Arc<dyn BatchOperator>>> {
        Ok(match &*recipe.kind {
            KIND => Some(Arc::new(PythonOperator::of_recipe(&recipe.state, self)?)),
            _ => None,
        })
    }

    fn table(&self, kind: &str, recipe: &[u8]) -> Result<Option<Arc<dyn TableSource>>> {
        Ok(match kind {
            KIND => Some(Arc::new(PythonSource::of_recipe(recipe, self)?)),
            _ => None,
        })
    }
}
