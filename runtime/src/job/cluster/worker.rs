//! One machine's part of a cluster: it runs assignments, and keeps their output for the others.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use firesteel_functions::Environment;
use firesteel_plan::{Resources, RunInputs};
use firesteel_types::settings::COMPRESS_SHUFFLES;
use firesteel_types::wire::{self, Blob, with_deep_stack};
use firesteel_types::{CancelToken, Error, Result, TableSource};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cached::ShardSummary;
use super::description::SentJob;
use super::fetch::Peers;
use super::open_run::OpenRun;
use super::protocol::{Assignment, Failure, Opening, Report, Request, Scanned, answer, unseal};
use super::{Network, Storage};
use crate::job::block::Block;
use crate::job::results::take_result;
use crate::job::run::Run;
use crate::{CachedTable, Destination, Reuse, Runtime};

/// Messages may overtake each other, so the latest ids that have ended are remembered.
const REMEMBERED_ENDS: usize = 1024;

pub struct Worker {
    runtime: Runtime,
    peers: Arc<Peers>,
    storage: Arc<dyn Storage>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    runs: FxHashMap<u64, Arc<OpenRun>>,
    /// The shards of cached tables that this worker holds, by the ids of table and shard.
    shards: FxHashMap<u64, FxHashMap<u64, Arc<dyn TableSource>>>,
    /// What stops each assignment that is being computed, by the id of its block.
    running: FxHashMap<u64, CancelToken>,
    /// The ids of runs, tables and blocks.
    ended: VecDeque<u64>,
}

impl State {
    fn remember_end(&mut self, id: u64) {
        if self.ended.len() == REMEMBERED_ENDS {
            self.ended.pop_front();
        }
        self.ended.push_back(id);
    }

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
        let peers = Arc::new(Peers::new(name, network));
        Self { runtime, peers, storage, state: Mutex::default() }
    }

    /// The bytes that its runs and cached tables hold.
    pub fn memory_used(&self) -> u64 {
        self.runtime.memory().used()
    }

    /// Answers one message. While it does, other threads must be able to hand it more.
    pub fn handle(&self, message: &[u8]) -> Vec<u8> {
        let handle = || -> Result<Vec<u8>> {
            Ok(match unseal(message)? {
                Request::Compute(assignment) => answer(self.compute(*assignment)),
                Request::Export { run, transfer, chunk } => {
                    let open = self.find(run)?;
                    open.exports.answer(&open, &transfer, chunk)?
                }
                Request::Stop { run, block } => {
                    self.stop(run, block);
                    Vec::new()
                }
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
        let mut state = self.state.lock();
        state.remember_end(id);
        let (run, _shards) = (state.runs.remove(&id), state.shards.remove(&id));
        drop(state);
        run.inspect(|open| open.run.inputs.cancel.cancel());
    }

    fn stop(&self, run: u64, block: u64) {
        let mut state = self.state.lock();
        state.remember_end(block);
        state.running.get(&block).inspect(|token| token.cancel());
        state.shards.values_mut().for_each(|shards| drop(shards.remove(&block)));
        let open = state.runs.get(&run).cloned();
        drop(state);
        open.inspect(|open| open.free(&[block]));
    }

    fn find(&self, run: u64) -> Result<Arc<OpenRun>> {
        self.state.lock().runs.get(&run).cloned().ok_or_else(has_ended)
    }

    fn open(&self, id: u64, opening: Opening) -> Result<Arc<OpenRun>> {
        let Opening { job, first_level, parameters, started, destination } = opening;
        let (mut job, settings, recipes): SentJob = with_deep_stack(|| wire::decode(&job.0))?;
        first_level.apply_to(&mut job);
        let (mut resources, environment) = (Resources::default(), Environment::new(&settings)?);
        for recipe in recipes {
            let id = resources.reserve_operator();
            if let Some(recipe) = recipe {
                resources.set_operator(id, self.storage.operator(&recipe)?);
            }
        }
        let prepared = self.runtime.prepare(job, resources, environment, &settings, Reuse::Once)?;
        let run = Run::new(prepared, RunInputs::new(parameters, started, CancelToken::default()));
        let new = OpenRun::new(id, run, destination, &self.peers, settings.get(COMPRESS_SHUFFLES));
        let mut state = self.state.lock();
        state.refuse_ended(id)?;
        Ok(Arc::clone(state.runs.entry(id).or_insert_with(|| Arc::new(new))))
    }

    /// Takes what `assignment` tells of the cluster and of the run.
    pub(super) fn run_of(&self, assignment: &mut Assignment) -> Result<Arc<OpenRun>> {
        let id = assignment.run;
        self.peers.learn(std::mem::take(&mut assignment.new_workers));
        match assignment.opening.take() {
            Some(opening) => self.find(id).or_else(|_| self.open(id, opening)),
            None => self.find(id),
        }
    }

    pub(super) fn compute(&self, mut assignment: Assignment) -> Result<Report, Failure> {
        let (open, block) = (self.run_of(&mut assignment)?, assignment.block);
        open.free(&assignment.unneeded);
        let cancel = open.run.inputs.cancel.child();
        {
            let mut state = self.state.lock();
            state.refuse_ended(block)?;
            state.running.insert(block, cancel.clone());
        }
        let report = cancel.enter(|| self.compute_in(&open, &assignment));
        self.state.lock().running.remove(&block);
        // It may have kept its output just after it was stopped.
        cancel.check().inspect_err(|_| open.free(&[block]))?;
        report
    }

    fn compute_in(&self, open: &OpenRun, assignment: &Assignment) -> Result<Report, Failure> {
        let run = &open.run;
        let scanned = assignment.scanned.iter().flat_map(|(scanned, _)| scanned);
        let tables = scanned.map(|scanned| self.tables(scanned));
        let tables = tables.collect::<Result<Vec<_>>>()?.concat();
        let (mut report, result) = open.compute(assignment, tables)?;
        if run.prepared.writes_result(assignment.stage) {
            self.deliver(open, assignment, &result, &mut report)?;
        }
        Ok(report)
    }

    fn tables(&self, scanned: &Scanned) -> Result<Vec<Arc<dyn TableSource>>> {
        match scanned {
            Scanned::Recipe(recipe) => self.with_storage(|storage| storage.open(&recipe.0)),
            Scanned::Shard { table, id } => {
                let state = self.state.lock();
                let shard = state.shards.get(table).and_then(|shards| shards.get(id));
                shard.map(|shard| vec![Arc::clone(shard)]).ok_or_else(has_ended)
            }
        }
    }

    fn with_storage<T: Send>(
        &self,
        work: impl FnOnce(&dyn Storage) -> Result<T> + Send,
    ) -> Result<T> {
        let cancel = CancelToken::current();
        let outcome = self.runtime.install(|| cancel.enter(|| work(&*self.storage)));
        outcome
            .map_err(|error| error.noting(format_args!("The worker is {}.", self.peers.own_name)))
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
                let mut state = self.state.lock();
                state.refuse_ended(*table)?;
                state.refuse_ended(assignment.block)?;
                state.shards.entry(*table).or_default().insert(assignment.block, Arc::new(shard));
                summary
            }
        };
        report.receipt = Some(Blob(receipt));
        Ok(())
    }
}
