//! A run on a cluster as a lineage graph, whose tasks are calls to workers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use firesteel_functions::{current_task, fresh_entropy};
use firesteel_plan::RunInputs;
use firesteel_plan::stages::BufferId;
use firesteel_types::wire::{self, Blob};
use firesteel_types::{Batch, Error, RemoteSplit, Result};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cached::ShardLineage;
use super::description::FirstLevel;
use super::divide::{Divider, Share};
use super::engagements::{Engagement, Engagements, Leftovers, Place};
use super::members::{Cluster, Member, capacity_of};
use super::parents::{Parents, buffers_read};
use super::protocol::{
    Assignment, NewWorkers, Opening, Report, Request, Scanned, Selection, Written,
};
use super::speculation::{Pace, Race};
use crate::job::graph::Dataset;
use crate::job::places::NextPlace;
use crate::job::run::Run;
use crate::lineage::{Attempt, Ending, Inputs, Lineage, Loss, Need, ProgressMeter, TaskId};
use crate::{Destination, JobStats, PreparedJob};

/// A worker makes at most this many tasks of its share.
pub(super) const MOST_TASKS_OF_A_SHARE: u64 = 1 << 10;
/// Blocks that no stage needs may take one part in so many of a worker's memory. With them, the loss
/// of another worker costs only what that has computed.
const MEMORY_SHARE_FOR_RECOVERY: u64 = 16;

pub(super) enum RemoteBlock {
    Held(HeldBlock),
    /// Only says where its rows are. Each worker that needs it fetches them once.
    Broadcast {
        id: u64,
        buffer: BufferId,
        parts: Vec<Arc<RemoteBlock>>,
    },
}

/// Dropping it frees its rows on the worker.
pub(super) struct HeldBlock {
    pub holder: Arc<Member>,
    pub id: u64,
    pub written: Vec<Written>,
    /// The reader of the result takes them out, since the block may be kept for its marks.
    pub batches: Mutex<Vec<Batch>>,
    pub receipt: Option<Blob>,
    /// Is kept with a receipt, to compute its rows again.
    pub share: Option<Share>,
    leftovers: Arc<Leftovers>,
    is_kept_for_recovery: AtomicBool,
}

impl Drop for HeldBlock {
    fn drop(&mut self) {
        self.leftovers.to_free.lock().push(self.id);
    }
}

/// The choices for one stage. A broadcast has no shares.
#[derive(Default)]
pub(super) struct StageShares {
    shares: Vec<Share>,
    /// The numbers of the workers that its shares should go to, in turn.
    workers: Vec<usize>,
    holdings: Mutex<Option<EncodedHoldings>>,
    pace: Mutex<Pace>,
}

struct EncodedHoldings {
    inputs_id: u64,
    /// The cluster's losses when all the holders were last found alive.
    losses: u64,
    bytes: Arc<Blob>,
}

pub(super) struct ClusterRun {
    pub cluster: Arc<Cluster>,
    /// Runs no task. It knows the run's parameters and limits.
    pub run: Run,
    id: u64,
    pub destination: Destination,
    pub first_level: FirstLevel,
    /// If only one share of one dataset of the result is wanted.
    only: Option<ShardLineage>,
    pub engagements: Engagements,
    pub second_attempts: AtomicU64,
    counts: Mutex<Counts>,
}

#[derive(Default)]
struct Counts {
    computed: FxHashSet<(usize, usize)>,
    recomputed: u64,
    compiled_by_stage: FxHashMap<usize, u64>,
}

impl ClusterRun {
    pub fn new(
        cluster: Arc<Cluster>,
        prepared: Arc<PreparedJob>,
        inputs: RunInputs,
        destination: Destination,
        only: Option<ShardLineage>,
    ) -> Self {
        let (id, run) = (cluster.new_id(), Run::scheduled(prepared, inputs));
        let first_level = match &only {
            Some(shard) => shard.first_level,
            // A cluster without workers is reported by the first stage.
            None => FirstLevel::for_machines(cluster.capacity().map_or(1, |it| it.machines)),
        };
        let (engagements, second_attempts, counts) = Default::default();
        Self {
            cluster,
            run,
            id,
            destination,
            first_level,
            only,
            engagements,
            second_attempts,
            counts,
        }
    }

    /// Of the attempts, it counts only the second ones of slow tasks. The scheduler has the others.
    pub fn stats(&self) -> JobStats {
        let (total, counts) = (self.engagements.stats(), self.counts.lock());
        let stages = &counts.compiled_by_stage;
        let pipelines = stages.keys().flat_map(|stage| self.run.prepared.pipelines(*stage));
        JobStats {
            stages: stages.len() as u64,
            pipelines: pipelines.count() as u64,
            compiled_pipelines: stages.values().sum(),
            recomputed_partitions: counts.recomputed,
            retried_tasks: self.second_attempts.load(Relaxed),
            ..total
        }
    }

    /// Stops its tasks on the workers, and frees its blocks there.
    pub fn end(&self) {
        self.cluster.tell(&Request::End(self.id), &self.engagements.end());
    }

    pub fn opening(&self) -> Opening {
        Opening {
            job: self.run.prepared.description.job.clone(),
            first_level: self.first_level,
            parameters: self.run.inputs.parameters.clone(),
            started: self.run.inputs.started,
            destination: self.destination.clone(),
        }
    }

    /// Also tells where they have to be read, if that matters.
    fn scanned(
        &self,
        remote_splits: &[RemoteSplit],
    ) -> Result<(Vec<Scanned>, Option<Arc<Member>>)> {
        let (mut scanned, mut place) = (Vec::new(), None);
        for remote_split in remote_splits {
            scanned.push(match remote_split {
                RemoteSplit::Anywhere { recipe, .. } => Scanned::Recipe(Blob(recipe.clone())),
                &RemoteSplit::Held { table, shard, .. } => {
                    let shards = self.cluster.cached_tables.lock()[&table].upgrade();
                    let shards = shards.ok_or_else(|| Error::internal("a cached table is gone"))?;
                    let (holder, id) =
                        shards.locate(shard, || self.counts.lock().recomputed += 1)?;
                    if place.replace(holder).is_some() {
                        return Err(Error::internal("one task reads the shards of two workers"));
                    }
                    Scanned::Shard { table, id }
                }
            });
        }
        Ok((scanned, place))
    }

    /// Into how many tasks a worker may divide its share.
    fn most_tasks(&self, stage: usize) -> u64 {
        // If the query has said how many partitions it wants, each share is one.
        self.run.prepared.job.requested_tasks(stage).map_or(MOST_TASKS_OF_A_SHARE, |_| 1)
    }

    /// A broadcast is not looked at: it may well have reached the worker before its rows were lost.
    fn require_holders(&self, inputs: &Inputs<RemoteBlock>) -> Result<()> {
        inputs.iter().try_for_each(|input| match &**input {
            RemoteBlock::Held(HeldBlock { holder, .. }) if holder.is_lost() => {
                Err(self.cluster.lose(&holder.info.name, "it does not answer"))
            }
            _ => Ok(()),
        })
    }

    /// Only the first task to come with these inputs takes a step for each of them.
    fn holdings(
        &self,
        stage: usize,
        tasks: &StageShares,
        parents: Parents,
        inputs_id: u64,
    ) -> Result<Arc<Blob>> {
        let (mut known, losses) = (tasks.holdings.lock(), self.cluster.losses());
        if let Some(known) = &*known
            && (known.inputs_id, known.losses) == (inputs_id, losses)
        {
            return Ok(Arc::clone(&known.bytes));
        }
        self.require_holders(parents.0)?;
        let bytes = Arc::new(Blob(wire::encode(&parents.holdings(&self.run, stage))?));
        *known = Some(EncodedHoldings { inputs_id, losses, bytes: Arc::clone(&bytes) });
        Ok(bytes)
    }

    fn assign(
        &self,
        stage: usize,
        tasks: &StageShares,
        position: usize,
        parents: Parents,
        attempt: &mut Attempt,
    ) -> Result<HeldBlock> {
        let share = &tasks.shares[position];
        let holdings = self.holdings(stage, tasks, parents, attempt.inputs_id)?;
        let in_turn = tasks.workers[position % tasks.workers.len()];
        let (mut scanned, mut place) = (None, Place::Preferably(share.holder.unwrap_or(in_turn)));
        if let Some(scan) = &share.scan {
            let (splits, holder) = self.scanned(&scan.remote_splits)?;
            scanned = Some((splits, scan.table_rows));
            place = holder.map_or(place, Place::Only);
        }
        let assignment = Assignment {
            run: self.id,
            opening: None,
            new_workers: NewWorkers::default(),
            unneeded: vec![],
            stage,
            identity: current_task(),
            most_tasks: self.most_tasks(stage),
            selection: share.selection.clone(),
            first_place: match (&share.scan, &share.selection) {
                (Some(scan), _) => scan.first_place,
                (_, Selection::Rows(rows)) => {
                    NextPlace { place: rows.start, sizes_are_exact: true }
                }
                _ => NextPlace::default(),
            },
            scanned,
            holdings,
            block: 0,
        };
        let race = Race { run: self, assignment, pace: &tasks.pace, rows: share.rows };
        let (winner, report) = race.run(&place, |first| {
            attempt.worker = Some(first.engagement.member.info.name.clone());
            attempt.started = first.started;
        })?;
        let Report { written, batches, receipt, measures, .. } = report;
        let Engagement { member: holder, leftovers, .. } = winner.engagement;
        (attempt.worker, attempt.measures) = (Some(holder.info.name.clone()), measures);
        Ok(HeldBlock {
            holder,
            id: winner.block,
            written,
            batches: batches.into(),
            share: receipt.is_some().then(|| share.clone()),
            receipt,
            leftovers,
            is_kept_for_recovery: false.into(),
        })
    }

    /// Whether its holder has room for it among the blocks that no stage needs.
    fn keep_for_recovery(&self, block: &HeldBlock) -> bool {
        let room = match self.run.prepared.task_memory {
            Some(_) => 0,
            None => block.holder.info.memory_limit / MEMORY_SHARE_FOR_RECOVERY,
        };
        let bytes: u64 = block.written.iter().map(|written| written.bytes).sum();
        let add = |kept: u64| Some(kept + bytes).filter(|total| *total <= room);
        let is_kept = block.is_kept_for_recovery.load(Relaxed)
            || block.leftovers.kept_bytes.fetch_update(Relaxed, Relaxed, add).is_ok();
        block.is_kept_for_recovery.store(is_kept, Relaxed);
        is_kept
    }
}

impl Drop for ClusterRun {
    fn drop(&mut self) {
        self.end();
    }
}

impl Lineage for ClusterRun {
    type Block = RemoteBlock;
    type Tasks = StageShares;

    fn datasets(&self) -> usize {
        self.run.datasets()
    }

    fn needs(&self, task_id: TaskId) -> &[Need] {
        self.run.needs(task_id)
    }

    fn finalize(
        &self,
        dataset: usize,
        inputs: &Inputs<RemoteBlock>,
        _: &mut Attempt,
    ) -> Result<(StageShares, usize)> {
        let Self { run, destination, .. } = self;
        let Dataset::Stage(stage) = run.prepared.graph.datasets[dataset] else {
            return Ok((StageShares::default(), 1));
        };
        let (parents, available) = (Parents(inputs), self.cluster.available()?);
        let shares = match &self.only {
            Some(only) if only.dataset == dataset => vec![only.share.clone()],
            _ => {
                let (capacity, first_level) = (capacity_of(&available), self.first_level);
                Divider { run, stage, parents, capacity, first_level, destination }.shares()?
            }
        };
        let mut held_rows = FxHashMap::default();
        for read in buffers_read(run, stage).into_iter().flat_map(|buffer| parents.to(buffer)) {
            *held_rows.entry(read.block.holder.number).or_default() += read.rows();
        }
        let (count, workers) = (shares.len(), self.engagements.rank(&available, &held_rows));
        Ok((StageShares { shares, workers, ..StageShares::default() }, count))
    }

    fn compute(
        &self,
        dataset: usize,
        tasks: &StageShares,
        partition: usize,
        inputs: &Inputs<RemoteBlock>,
        attempt: &mut Attempt,
    ) -> Result<RemoteBlock> {
        match self.run.prepared.graph.datasets[dataset] {
            Dataset::Broadcast(buffer) => {
                self.require_holders(inputs)?;
                let (id, parts) = (self.cluster.new_id(), inputs.into());
                Ok(RemoteBlock::Broadcast { id, buffer, parts })
            }
            Dataset::Stage(stage) => {
                let block = self.assign(stage, tasks, partition, Parents(inputs), attempt)?;
                let mut counts = self.counts.lock();
                counts.recomputed += u64::from(!counts.computed.insert((dataset, partition)));
                let compiled = counts.compiled_by_stage.entry(stage).or_default();
                *compiled = attempt.measures.compiled_pipelines.max(*compiled);
                Ok(RemoteBlock::Held(block))
            }
        }
    }

    fn attempted(&self, task_id: TaskId, attempt: Attempt, ending: Ending) {
        self.run.attempted(task_id, attempt, ending);
    }

    fn forget(&self, dataset: usize, partition: usize, why: Loss) {
        self.run.forget(dataset, partition, why);
    }

    fn progress(&self) -> Option<&ProgressMeter> {
        self.run.progress()
    }

    fn is_damaged(block: &RemoteBlock) -> bool {
        match block {
            RemoteBlock::Held(held) => held.holder.is_lost(),
            RemoteBlock::Broadcast { parts, .. } => parts.iter().any(|it| Self::is_damaged(it)),
        }
    }

    fn digest(&self, dataset: usize, _: &RemoteBlock) -> u64 {
        if self.run.prepared.repeats(dataset) { 0 } else { fresh_entropy() }
    }

    fn rows_toward_limit(&self, dataset: usize, block: &RemoteBlock) -> Option<(u64, u64)> {
        let needed = self.run.rows_needed(self.run.prepared.graph.limits[dataset]).ok()??;
        let RemoteBlock::Held(HeldBlock { written, .. }) = block else { return None };
        Some((written.iter().filter_map(|written| written.rows).sum(), needed))
    }

    fn keeps_unneeded(&self, block: &RemoteBlock) -> bool {
        match block {
            RemoteBlock::Held(held) => self.keep_for_recovery(held),
            RemoteBlock::Broadcast { id, parts, .. } => {
                self.engagements.free_everywhere(*id);
                parts.iter().all(|part| self.keeps_unneeded(part))
            }
        }
    }
}
