//! Opens a batch operator for one attempt of a task.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use firesteel_functions::current_task;
use firesteel_plan::stages::{OperatorCall, OperatorRole};
use firesteel_types::{
    CancelToken, Error, OpenOperator, Result, SideThreads, TaskContext, TaskPosition,
};

use super::finalize::StageTasks;
use super::run::Run;
use super::small_files::{WriterOfLargePartitions, WriterOfTheRest};
use crate::Runtime;

/// Together, the operators of the running tasks may hold one part in so many of the memory limit.
const MEMORY_SHARE: u64 = 8;

pub(super) fn open_operator(
    run: &Run,
    call: &OperatorCall,
    tasks: &StageTasks,
    task: usize,
) -> Result<Box<dyn OpenOperator>> {
    let prepared = &run.prepared;
    let (operator, runtime) = (prepared.resources.operator(call.operator)?, &prepared.runtime);
    let running = tasks.task_ranges.len().clamp(1, runtime.threads());
    let threads = TaskThreads {
        runtime: runtime.clone(),
        count: runtime.threads() / running,
        cancel: CancelToken::current(),
    };
    let branch = call.branch.map(|branch| branch as usize);
    let usual_memory = runtime.memory().limit() / MEMORY_SHARE / running as u64;
    let context = TaskContext {
        partition: current_task().partition,
        position: TaskPosition::new(branch.into_iter().chain(tasks.share).chain([task])),
        memory: prepared.task_memory.unwrap_or(usual_memory),
        threads: Arc::new(threads),
    };
    Ok(match &call.role {
        OperatorRole::Function | OperatorRole::Writer => operator.open(&context)?,
        OperatorRole::WriterOfLargePartitions { partition_by } => {
            let all = tasks.share.is_none().then_some(tasks.task_ranges.len() as u64);
            Box::new(WriterOfLargePartitions::new(operator, partition_by, context, running, all))
        }
        OperatorRole::WriterOfTheRest { partition_by } => {
            Box::new(WriterOfTheRest::new(operator, partition_by, context))
        }
    })
}

struct TaskThreads {
    runtime: Runtime,
    count: usize,
    cancel: CancelToken,
}

impl SideThreads for TaskThreads {
    fn count(&self) -> usize {
        self.count
    }

    /// A worker that waited for another pool itself would start other tasks meanwhile, on top of
    /// this one. So a plain thread waits in its place.
    fn install(&self, work: &mut (dyn FnMut() -> Result<()> + Send)) -> Result<()> {
        let wait = || self.runtime.install(|| self.cancel.enter(work));
        thread::scope(|scope| {
            let waiter =
                thread::Builder::new().spawn_scoped(scope, wait).map_err(Error::internal)?;
            waiter.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}
