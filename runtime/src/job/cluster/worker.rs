//! One machine's part of a cluster: it runs assignments, and keeps their output for the others.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use firesteel_functions::Environment;
use firesteel_plan::{Resources, RunInputs};
use firesteel_types::wire::{self, Blob, with_deep_stack};
use firesteel_types::{CancelToken, Error, Result, TableSource};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cached::ShardSummary;
use super::exchange::Chunk;
use super::open_run::OpenRun;
use super::protocol::{
    Assignment, Description, Failure, Opening, Report, Request, Scanned, answer, unseal,
};
use super::{Network, Storage};
use crate::job::block::Block;
use crate::job::results::take_result;
use crate::job::run::Run;
use crate::{CachedTable, Destination, Reuse, Runtime};

/// Messages may overtake each other, so the latest ids that have ended are remembered.
const REMEMBERED_ENDS: usize = 1024;

pub struct Worker {
    name: String,
    runtime: Runtime,
    network: Arc<dyn Network>,
    storage: Arc<dyn Storage>,
    holdings: Mutex<Holdings>,
}

#[derive(Default)]
struct Holdings {
    runs: FxHashMap<u64, Arc<OpenRun>>,
    /// The shards of cached tables that this worker holds, by the ids of table and shard.
    shards: FxHashMap<u64, FxHashMap<u64, Arc<dyn TableSource>>>,
    ended: VecDeque<u64>,
}

impl Holdings {
    fn refuse_ended(&self, id: u64) -> Result<()> {
        if self.ended.contains(&id) { Err(has_ended()) } else { Ok(()) }
    }
}

fn has_ended() -> Error {
    Error::new("OPERATION_CANCELED", "The query has ended.")
}

impl Worker {
    /// `network` reaches it by `name`, and is its way to the others.
    pub fn new(
        name: &str,
        runtime: Runtime,
        network: Arc<dyn Network>,
        storage: Arc<dyn Storage>,
    ) -> Self {
        Self { name: name.to_owned(), runtime, network, storage, holdings: Mutex::default() }
    }

    /// The bytes that its runs and cached tables hold.
    pub fn memory_used(&self) -> u64 {
        self.runtime.memory().used()
    }

    /// Answers one message. While it does, other threads must be able to hand it more.
    pub fn handle(&self, message: &[u8]) -> Vec<u8> {
        let handle = || -> Result<Vec<u8>> {
            let chunk = |records: &[u8], rest| answer(Ok(Chunk { records, rest }));
            Ok(match unseal(message)? {
                Request::Compute(assignment) => answer(self.compute(*assignment)),
                Request::Export { run, wants } => {
                    self.find(run)?.export(&wants).map(|(records, rest)| chunk(&records, rest))?
                }
                Request::Collect { run, chunk: id } => chunk(&self.find(run)?.collect(id)?, vec![]),
                Request::End(id) => {
                    self.end(id);
                    Vec::new()
                }
            })
        };
        catch_unwind(AssertUnwindSafe(handle))
            .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
            .unwrap_or_else(|error| answer::<()>(Err(error.into())))
    }

    fn end(&self, id: u64) {
        let mut holdings = self.holdings.lock();
        if holdings.ended.len() == REMEMBERED_ENDS {
            holdings.ended.pop_front();
        }
        holdings.ended.push_back(id);
        let (run, _shards) = (holdings.runs.remove(&id), holdings.shards.remove(&id));
        drop(holdings);
        run.inspect(|open| open.run.inputs.cancel.cancel());
    }

    fn find(&self, run: u64) -> Result<Arc<OpenRun>> {
        self.holdings.lock().runs.get(&run).cloned().ok_or_else(has_ended)
    }

    fn open(&self, id: u64, opening: Opening) -> Result<Arc<OpenRun>> {
        let Opening { job, parameters, started, destination } = opening;
        let (job, settings, recipes): Description = with_deep_stack(|| wire::decode(&job.0))?;
        let (mut resources, environment) = (Resources::default(), Environment::new(&settings)?);
        for recipe in recipes {
            let id = resources.reserve_operator();
            if let Some(recipe) = recipe {
                resources.set_operator(id, self.storage.operator(&recipe)?);
            }
        }
        let prepared = self.runtime.prepare(job, resources, environment, &settings, Reuse::Once)?;
        let run = Run::new(prepared, RunInputs::new(parameters, started, CancelToken::default()));
        let new = OpenRun::new(id, run, destination, &self.name, &self.network);
        let mut holdings = self.holdings.lock();
        holdings.refuse_ended(id)?;
        Ok(Arc::clone(holdings.runs.entry(id).or_insert_with(|| Arc::new(new))))
    }

    fn compute(&self, mut assignment: Assignment) -> Result<Report, Failure> {
        let id = assignment.run;
        let open = match assignment.opening.take() {
            Some(opening) => self.find(id).or_else(|_| self.open(id, opening))?,
            None => self.find(id)?,
        };
        let run = &open.run;
        let scanned = assignment.scanned.iter().flat_map(|(scanned, _)| scanned);
        let tables = scanned.map(|scanned| self.tables(run, scanned));
        let tables = tables.collect::<Result<Vec<_>>>()?.concat();
        let (mut report, result) = open.compute(&assignment, tables)?;
        if run.prepared.writes_result(assignment.stage) {
            self.deliver(&open, &assignment, &result, &mut report)?;
        }
        Ok(report)
    }

    fn tables(&self, run: &Run, scanned: &Scanned) -> Result<Vec<Arc<dyn TableSource>>> {
        match scanned {
            Scanned::Recipe(recipe) => self.with_storage(run, |storage| storage.open(&recipe.0)),
            Scanned::Shard { table, id } => {
                let holdings = self.holdings.lock();
                let shard = holdings.shards.get(table).and_then(|shards| shards.get(id));
                shard.map(|shard| vec![Arc::clone(shard)]).ok_or_else(has_ended)
            }
        }
    }

    fn with_storage<T: Send>(
        &self,
        run: &Run,
        work: impl FnOnce(&dyn Storage) -> Result<T> + Send,
    ) -> Result<T> {
        let outcome = self.runtime.install(|| run.inputs.cancel.enter(|| work(&*self.storage)));
        outcome.map_err(|error| error.noting(format_args!("The worker is {}.", self.name)))
    }

    /// Takes the rows of the `result` to their destination.
    fn deliver(
        &self,
        open: &OpenRun,
        assignment: &Assignment,
        result: &[Arc<Block>],
        report: &mut Report,
    ) -> Result<()> {
        let (run, prepared) = (&open.run, &open.run.prepared);
        let rows = || take_result(result, run);
        let receipt = match &open.destination {
            Destination::Caller => {
                return rows().collect::<Result<_>>().map(|it| report.batches = it);
            }
            Destination::Cache(table) => {
                let (fields, folders) = (prepared.job.output.clone(), prepared.spill_folders());
                let shard = CachedTable::load("", fields, rows(), None, &self.runtime, folders)?;
                let summary = wire::encode(&ShardSummary::of(shard.statistics()))?;
                report.stats.spilled_bytes += shard.spilled_bytes();
                let mut holdings = self.holdings.lock();
                holdings.refuse_ended(*table)?;
                holdings
                    .shards
                    .entry(*table)
                    .or_default()
                    .insert(assignment.block, Arc::new(shard));
                summary
            }
        };
        report.receipt = Some(Blob(receipt));
        Ok(())
    }
}
