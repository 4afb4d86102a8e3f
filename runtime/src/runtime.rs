//! What the queries of a session share: threads, memory and compiled code.

use std::sync::{Arc, OnceLock};

use firesteel_functions::Environment;
use firesteel_plan::Resources;
use firesteel_plan::stages::Job;
use firesteel_types::{Error, Result, Settings};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cluster::{Cluster, Network};
use crate::job::{CodeCache, ReadAllowance};
use crate::lineage::{ProgressMeter, Workers};
use crate::{Compiler, MemoryPool, PreparedJob, Recorder, Reuse, TaskCounts};

#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    pub machines: usize,
    /// The threads of all machines together.
    pub threads: usize,
    /// The limit of the smallest machine.
    pub memory: u64,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) workers: Arc<Workers>,
    /// For work outside tasks, such as opening files, which must not queue behind a long task.
    side_threads: Arc<OnceLock<Result<ThreadPool>>>,
    pub(crate) code: Arc<CodeCache>,
    memory: Arc<MemoryPool>,
    pub(crate) read_allowance: Arc<ReadAllowance>,
    /// If there is one, its workers run all SQL stages.
    pub(crate) cluster: Option<Arc<Cluster>>,
    pub(crate) progress: Arc<ProgressMeter>,
    recorder: Arc<Recorder>,
}

impl Runtime {
    pub fn new(threads: usize, memory_limit: u64, compiler: Arc<dyn Compiler>) -> Result<Self> {
        let workers = Arc::new(Workers::new(start_threads(threads, "firesteel")?));
        let (code, memory) = (Arc::new(CodeCache::new(compiler)), MemoryPool::new(memory_limit));
        let (side_threads, progress, recorder) = Default::default();
        let read_allowance = Arc::new(ReadAllowance::for_limit(memory_limit));
        Ok(Self {
            workers,
            side_threads,
            code,
            memory,
            read_allowance,
            cluster: None,
            progress,
            recorder,
        })
    }

    /// Fails unless `network` has a worker.
    pub fn on_cluster(self, network: Arc<dyn Network>) -> Result<Self> {
        Ok(Self { cluster: Some(Cluster::connect(network)?), ..self })
    }

    pub fn has_cluster(&self) -> bool {
        self.cluster.is_some()
    }

    /// What a query can count on.
    pub fn capacity(&self) -> Result<Capacity> {
        let alone = Capacity { machines: 1, threads: self.threads(), memory: self.memory.limit() };
        self.cluster.as_ref().map_or(Ok(alone), |cluster| cluster.capacity())
    }

    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    pub fn memory(&self) -> &Arc<MemoryPool> {
        &self.memory
    }

    /// Counts the tasks of all the SQL jobs that this runtime has started.
    pub fn task_counts(&self) -> TaskCounts {
        self.progress.read()
    }

    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Runs `work`, and the rayon iterators in it, on this runtime's threads.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        match self.side_threads.get_or_init(|| start_threads(self.threads(), "firesteel-side")) {
            Ok(pool) => pool.install(work),
            Err(_) => self.workers.pool.install(work),
        }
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

pub(crate) fn start_threads(count: usize, name: &'static str) -> Result<ThreadPool> {
    let builder = ThreadPoolBuilder::new().num_threads(count);
    builder.thread_name(move |index| format!("{name}-{index}")).build().map_err(|cause| {
        Error::new("INVALID_CONF_VALUE", format!("Cannot start {count} threads: {cause}."))
    })
}
