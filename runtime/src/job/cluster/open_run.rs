//! What a worker holds of one run, and how it computes an assignment.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use firesteel_functions::{TaskIdentity, in_task};
use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::{CancelToken, Error, Result, TableSource, wire};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::driver::MOST_TASKS_OF_A_SHARE;
use super::exchange::{Importer, Wanted, summarize};
use super::exports::Exports;
use super::fetch::{Fetch, Peers};
use super::protocol::{
    Assignment, BlockRange, Broadcast, Failure, HeldRows, Holdings, Report, Selection, Want,
};
use super::waves::{self, Wave};
use crate::Destination;
use crate::job::block::{Block, Blocks};
use crate::job::finalize::{LocalShare, StageTasks};
use crate::job::run::Run;
use crate::job::runs::divide_by_size;
use crate::job::{shuffled_keys, task};
use crate::lineage::Measures;
use crate::state::BloomSize;

/// What one assignment has written to each buffer, with a block for each entry.
type Output = FxHashMap<BufferId, Vec<Arc<Block>>>;

pub(super) struct OpenRun {
    pub id: u64,
    pub run: Run,
    pub destination: Destination,
    pub peers: Arc<Peers>,
    pub compresses: bool,
    pub exports: Exports,
    outputs: Mutex<FxHashMap<u64, Output>>,
    broadcasts: Mutex<FxHashMap<u64, Arc<Block>>>,
    /// Lets one assignment at a time fetch broadcasts, so that none travels twice.
    fetching_broadcasts: Mutex<()>,
    /// Blocks may point to their strings.
    scanned: Mutex<Vec<Arc<dyn TableSource>>>,
}

impl OpenRun {
    pub fn new(
        id: u64,
        run: Run,
        destination: Destination,
        peers: &Arc<Peers>,
        compresses: bool,
    ) -> Self {
        Self {
            id,
            run,
            destination,
            peers: Arc::clone(peers),
            compresses,
            exports: Exports::default(),
            outputs: Mutex::default(),
            broadcasts: Mutex::default(),
            fetching_broadcasts: Mutex::default(),
            scanned: Mutex::default(),
        }
    }

    /// Keeps what later stages read, and gives the rows of the result.
    pub fn compute(
        &self,
        assignment: &Assignment,
        tables: Vec<Arc<dyn TableSource>>,
    ) -> Result<(Report, Vec<Arc<Block>>), Failure> {
        let (run, cancel) = (&self.run, CancelToken::current().child());
        let space = &run.spill_space();
        let divided = match assignment.selection {
            Selection::FrequentKey { divided, .. } => Some(divided),
            _ => None,
        };
        let fetch_for = |reader, second_level| {
            let importer = Importer { run, space, second_level, divided };
            Fetch { open: self, reader, importer, cancel: &cancel }
        };
        let holdings: Holdings = wire::decode(&assignment.holdings.0)?;
        let waves = waves::plan(run, assignment, &holdings.shuffles);
        self.scanned.lock().extend_from_slice(&tables);
        let mut share = ShareInProgress {
            run,
            assignment,
            tables,
            broadcasts: self.broadcasts(&holdings.broadcasts, &fetch_for(None, None))?,
            most_tasks_of_a_wave: (assignment.most_tasks / waves.len() as u64).max(1),
            cancel: &cancel,
            outputs: vec![],
            measures: Measures::default(),
        };
        let fetch =
            |wave: &Wave| fetch_for(Some(assignment.block), wave.second_level).run(&wave.wants);
        let mut inputs = fetch(&waves[0])?;
        for (position, wave) in waves.iter().enumerate() {
            inputs = thread::scope(|scope| -> Result<_, Failure> {
                let start = |next| thread::Builder::new().spawn_scoped(scope, move || fetch(next));
                let ahead = waves.get(position + 1).map(start).transpose();
                let ahead = ahead.map_err(Error::internal)?;
                share.compute(wave, inputs).inspect_err(|_| cancel.cancel())?;
                ahead.map_or(Ok(vec![]), |it| it.join().unwrap_or_else(|it| resume_unwind(it)))
            })?;
        }

        let ShareInProgress { outputs, mut measures, .. } = share;
        measures.spilled_bytes += space.file.own_bytes_written();
        let entries = outputs.into_iter().flatten();
        let entries = entries.map(|(buffer, entry)| (buffer, Arc::new(vec![(buffer, entry)])));
        let (mut written, mut result, mut output) = (Vec::new(), Vec::new(), Output::default());
        for (buffer, blocks) in entries.into_group_map() {
            if *run.prepared.delivery(buffer) == Delivery::Result {
                result = blocks;
            } else {
                written.push(summarize(
                    run,
                    buffer,
                    Blocks(&blocks),
                    assignment.identity.partition,
                )?);
                output.insert(buffer, blocks);
            }
        }
        self.outputs.lock().insert(assignment.block, output);
        Ok((Report { written, measures, stats: run.stats(), ..Report::default() }, result))
    }

    pub fn broadcasts(
        &self,
        needed: &[Broadcast],
        fetch: &Fetch<'_>,
    ) -> Result<Vec<Arc<Block>>, Failure> {
        let _turn = self.fetching_broadcasts.lock();
        let known = needed.iter().map(|it| self.broadcasts.lock().get(&it.id).cloned());
        let known = Vec::from_iter(known);
        let new = needed.iter().zip(&known).filter(|(_, known)| known.is_none());
        let wants = new.flat_map(|(broadcast, _)| self.wants_for(broadcast));
        let (mut fetched, mut built) = (fetch.run(&Vec::from_iter(wants))?, Vec::new());
        for (broadcast, known) in needed.iter().zip(known) {
            built.push(match known {
                Some(block) => block,
                None => {
                    let rows = Vec::from_iter(fetched.drain(..broadcast.parts.len()).flatten());
                    let block = Arc::new(self.build(broadcast, Blocks(&rows))?);
                    self.broadcasts.lock().insert(broadcast.id, Arc::clone(&block));
                    block
                }
            });
        }
        Ok(built)
    }

    /// One for each part, with the number of its holder.
    pub fn wants_for(&self, broadcast: &Broadcast) -> Vec<(usize, Want)> {
        let block_range = match self.run.prepared.delivery(broadcast.buffer) {
            Delivery::KeySet(keys) => {
                BlockRange::KeyBits { slot: keys.slot, size: BloomSize::for_keys(broadcast.rows()) }
            }
            _ => BlockRange::All,
        };
        let want = |&HeldRows { holder, block, buffer, .. }: &HeldRows| {
            (holder, Want { block, buffer, block_range: block_range.clone() })
        };
        broadcast.parts.iter().map(want).collect()
    }

    fn build(&self, broadcast: &Broadcast, fetched: Blocks<'_>) -> Result<Block> {
        let (run, buffer) = (&self.run, broadcast.buffer);
        match *run.prepared.delivery(buffer) {
            Delivery::KeySet(keys) => {
                let size = BloomSize::for_keys(broadcast.rows());
                shuffled_keys::receive(run, buffer, keys, size, fetched)
            }
            _ => Ok(vec![(buffer, run.broadcast(buffer, fetched)?)]),
        }
    }

    /// All that the wanted block has of the wanted buffer.
    pub fn blocks(&self, want: &Want) -> Result<Vec<Arc<Block>>> {
        let outputs = self.outputs.lock();
        let blocks = outputs.get(&want.block).and_then(|output| output.get(&want.buffer)).cloned();
        blocks.ok_or_else(|| Error::internal("a worker is asked for a block that it does not have"))
    }

    pub fn with_blocks<'a>(&self, wants: &'a [Want]) -> Result<Vec<Wanted<'a>>> {
        wants.iter().map(|want| Ok((want, self.blocks(want)?))).collect()
    }

    /// Drops the blocks and the broadcasts that have these ids.
    pub fn free(&self, ids: &[u64]) {
        for id in ids {
            let _output = self.outputs.lock().remove(id);
            let _broadcast = self.broadcasts.lock().remove(id);
        }
        self.exports.free(ids);
    }
}

/// The tasks of one assignment, from wave to wave.
struct ShareInProgress<'a> {
    run: &'a Run,
    assignment: &'a Assignment,
    tables: Vec<Arc<dyn TableSource>>,
    broadcasts: Vec<Arc<Block>>,
    most_tasks_of_a_wave: u64,
    cancel: &'a CancelToken,
    /// Of each task so far.
    outputs: Vec<Block>,
    measures: Measures,
}

impl ShareInProgress<'_> {
    /// `fetched` has the blocks for each of the wave's wants.
    fn compute(&mut self, wave: &Wave, fetched: Vec<Vec<Arc<Block>>>) -> Result<()> {
        let Self { run, assignment, cancel, .. } = *self;
        let &Assignment { stage, identity, most_tasks, .. } = assignment;
        let inputs = self.inputs_of_tasks(fetched.concat());
        let local_share = LocalShare {
            range: wave.range.clone(),
            tables: assignment.scanned.as_ref().map(|(_, rows)| (&self.tables[..], *rows)),
            most_tasks: self.most_tasks_of_a_wave / inputs.len() as u64,
            share: Some(identity.partition),
            first_place: Some(assignment.first_place),
        };
        let mut finalized = Vec::new();
        for blocks in inputs.iter().map(|blocks| Blocks(blocks)) {
            let mut own = Measures::default();
            let finalize = || StageTasks::new(run, stage, blocks, &local_share, &mut own);
            finalized.push((cancel.enter(finalize)?, blocks));
            let Measures { compile_time, compiled_pipelines, .. } = &mut self.measures;
            *compile_time += own.compile_time;
            *compiled_pipelines = own.compiled_pipelines.max(*compiled_pipelines);
        }
        let all = Vec::from_iter(finalized.iter().flat_map(|(tasks, blocks)| {
            (0..tasks.task_ranges.len()).map(move |task| (tasks, *blocks, task))
        }));
        let earlier_tasks = self.outputs.len();
        let compute = |position: usize| {
            let ((tasks, blocks, task), number) = (all[position], earlier_tasks + position);
            let identity = TaskIdentity {
                partition: identity.partition * most_tasks as usize + number,
                number: identity.number * MOST_TASKS_OF_A_SHARE + number as u64,
                ..identity
            };
            let mut own = Measures::default();
            let block = cancel
                .enter(|| in_task(identity, || task::run(run, tasks, task, blocks, &mut own)));
            Ok((block?, own))
        };
        let outcomes: Result<Vec<_>> = match all.len() {
            1 => compute(0).map(|only| vec![only]),
            count => {
                let in_parallel =
                    || (0..count).into_par_iter().with_max_len(1).map(compute).collect();
                run.prepared.runtime.workers.pool.install(in_parallel)
            }
        };
        for (block, measures) in outcomes? {
            self.outputs.push(block);
            self.measures.add(measures);
        }
        Ok(())
    }

    /// One list of blocks for all tasks. But the rows of a frequent key are divided among the threads
    /// as they are among the workers, so there each task has a list of its own.
    fn inputs_of_tasks(&self, mut blocks: Vec<Arc<Block>>) -> Vec<Vec<Arc<Block>>> {
        blocks.extend_from_slice(&self.broadcasts);
        let Selection::FrequentKey { partition, divided, .. } = self.assignment.selection else {
            return vec![blocks];
        };
        let own =
            Vec::from_iter(blocks.extract_if(.., |it| it.iter().all(|(id, _)| *id == divided)));
        let sizes = own.chunks(1).map(|block| {
            let stored = Blocks(block).rows(divided).into_iter();
            stored.map(|rows| rows.sizes()[partition as usize].0).sum()
        });
        let threads = self.most_tasks_of_a_wave.min(self.run.prepared.runtime.threads() as u64);
        let runs = divide_by_size(&Vec::from_iter(sizes), threads).into_iter();
        runs.map(|run| [&own[run.start as usize..run.end as usize], &blocks].concat()).collect()
    }
}
