//! What the queries of a session share: threads, memory and compiled code.

use std::sync::Arc;

use firesteel_functions::Environment;
use firesteel_plan::Resources;
use firesteel_plan::stages::Job;
use firesteel_types::{Error, Result, Settings};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::job::CodeCache;
use crate::{Compiler, MemoryPool, PreparedJob, Reuse};

/// Cheap to clone.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) threads: Arc<ThreadPool>,
    pub(crate) code: Arc<CodeCache>,
    memory: Arc<MemoryPool>,
}

impl Runtime {
    pub fn new(threads: usize, memory_limit: u64, compiler: Arc<dyn Compiler>) -> Result<Self> {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        let pool = builder.thread_name(|index| format!("firesteel-{index}")).build();
        let pool = pool.map_err(|cause| {
            Error::new("INVALID_CONF_VALUE", format!("Cannot start {threads} threads: {cause}."))
        })?;
        let (code, memory) = (Arc::new(CodeCache::new(compiler)), MemoryPool::new(memory_limit));
        Ok(Self { threads: Arc::new(pool), code, memory })
    }

    pub fn threads(&self) -> usize {
        self.threads.current_num_threads()
    }

    pub fn memory(&self) -> &Arc<MemoryPool> {
        &self.memory
    }

    /// Runs `work`, and the rayon iterators in it, on this runtime's threads.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.threads.install(work)
    }

    pub fn prepare(
        &self,
        job: Job,
        resources: Resources,
        environment: Environment,
        settings: &Settings,
        reuse: Reuse,
    ) -> Result<Arc<PreparedJob>> {
        PreparedJob::new(self.clone(), job, resources, environment, settings, reuse).map(Arc::new)
    }
}
