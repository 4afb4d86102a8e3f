//! What becomes of the rows in a pipeline's sink: they stay there, go to disk or go to an operator.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_plan::stages::{BufferId, Delivery};
use firesteel_types::{Error, Result};

use super::block::{Block, BlockEntry};
use super::follower::SharedFollower;
use super::run::Run;
use crate::lineage::Measures;
use crate::sink::{reserved, to_batches};
use crate::spill_file::SpillSpace;
use crate::state::{
    ExternalSort, GroupTable, RowBlock, RowWriter, SortOrder, SortedRun, SpilledGroups, Spiller,
    StoredRows, combine_runs,
};
use crate::window::sort_keys;
use crate::{Growth, MemoryPool, PipelineState, Program, Sink};

/// A top-N holds this many rows more than twice its limit before it drops the losers.
const TOP_N_SLACK: usize = 512;
/// A sort with a larger limit keeps all its rows, as one without a limit does.
const LARGEST_TOP_N: usize = u32::MAX as usize;
/// Spilling less than this frees too little to be worth it.
pub(super) const SMALLEST_SPILL: u64 = 256 << 10;
const SMALLEST_ALLOWANCE: u64 = 16 << 10;

/// What a pass has written to a local buffer.
pub(super) enum LocalRows {
    InMemory(RowBlock),
    /// In the order of a window.
    Sorted(Box<ExternalSort>),
    Groups(Box<SpilledGroups>),
}

pub(super) struct Output<'a> {
    run: &'a Run,
    target: BufferId,
    program: &'a Program,
    is_compiled: bool,
    /// How many tasks the stage has.
    tasks: usize,
    space: SpillSpace,
    /// What the sink draws from, and what that had when the sink was empty.
    memory: Arc<MemoryPool>,
    empty_sink_bytes: u64,
    /// If the target is sorted: its order and limit.
    sorting: Option<(SortOrder, usize)>,
    /// If the target is a batch operator.
    operator: Option<SharedFollower<'a>>,
    operator_wants_more: bool,
    /// What has left the sink: for later stages, or in this pass for a later pipeline.
    written: Vec<BlockEntry>,
    spilled_locally: Option<LocalRows>,
    shuffled_bytes: u64,
}

impl<'a> Output<'a> {
    pub fn new(
        run: &'a Run,
        target: BufferId,
        program: &'a Program,
        is_compiled: bool,
        tasks: usize,
        operator: Option<SharedFollower<'a>>,
    ) -> Result<Self> {
        Ok(Self {
            run,
            target,
            program,
            is_compiled,
            tasks: tasks.max(1),
            space: run.spill_space(),
            memory: run.memory.child(),
            empty_sink_bytes: 0,
            sorting: run.prepared.order(target).zip(Some(run.sort_limit(target)?)),
            operator,
            operator_wants_more: true,
            written: vec![],
            spilled_locally: None,
            shuffled_bytes: 0,
        })
    }

    pub fn delivery(&self) -> &'a Delivery {
        self.run.prepared.delivery(self.target)
    }

    pub fn space(&self) -> &SpillSpace {
        &self.space
    }

    /// The bytes that may be added between two checks of the memory.
    pub fn allowance(&self) -> u64 {
        (self.space.budget / 4).max(SMALLEST_ALLOWANCE)
    }

    pub fn growth(&self) -> Growth {
        Growth { pool: Arc::clone(&self.memory), limit: 0, allowance: self.allowance() }
    }

    pub fn wants_more(&self) -> bool {
        self.operator_wants_more
    }

    /// The memory that the rows in the sink take, or will take once they are sorted or indexed.
    pub fn held_bytes(&self) -> u64 {
        let bytes = self.memory.used().saturating_sub(self.empty_sink_bytes);
        let rows = bytes / self.run.prepared.layouts[self.target.0].width as u64;
        let gets_entries = self.sorting.is_some()
            || matches!(
                self.delivery(),
                Delivery::JoinTable { local: true, .. } | Delivery::Window { .. }
            );
        bytes + if gets_entries { rows * SortedRun::BYTES_FOR_EACH_ROW as u64 } else { 0 }
    }

    pub fn open(&mut self) -> Result<Sink<'a>> {
        // Once memory has run short, results too are rows, which can be spilled.
        let sink = match self.delivery().takes_batches() && self.written.is_empty() {
            true => Sink::Batches(vec![], Arc::clone(&self.memory)),
            false => Sink::new(&self.program.sink, &self.memory, &self.space)?,
        };
        self.empty_sink_bytes = self.memory.used();
        Ok(sink)
    }

    /// If the sink is a top-N that holds far more rows than its limit, keeps only the best. That
    /// moves what compiled code has the addresses of, so it must wait for the end of a morsel.
    pub fn drop_losers_of_top_n(&self, state: &mut PipelineState<'_>) -> Result<()> {
        let Some((order, limit)) = &self.sorting else { return Ok(()) };
        let Sink::Rows(writer) = &mut state.sink else { return Ok(()) };
        let is_top_n = *limit <= LARGEST_TOP_N;
        if is_top_n && writer.len() > 2 * limit + TOP_N_SLACK {
            state.cutoff = order.keep_first(writer, *limit, self.copies_resident_strings())?;
        }
        Ok(())
    }

    /// Empties the sink if it holds too much, or has batches for an operator. Tells whether it has.
    pub fn relieve(&mut self, state: &mut PipelineState<'a>) -> Result<bool> {
        let (sink, is_too_much) = (&mut state.sink, self.holds_too_much());
        let has_large_state = matches!(sink, Sink::Groups(groups) if groups.has_large_state());
        let empties = match self.delivery() {
            Delivery::JoinTable { local: true, .. } | Delivery::Discard => false,
            Delivery::Operator(_) => true,
            Delivery::Local | Delivery::Window { .. } => is_too_much,
            _ => is_too_much || has_large_state,
        };
        if empties {
            if self.delivery().is_local() {
                self.spill_locally(sink)?;
            } else {
                self.drain(sink, is_too_much || !self.run.has_room_for_blocks())?;
            }
            match sink {
                Sink::Groups(groups) => groups.clear_array(),
                Sink::Batches(..) => *sink = self.open()?,
                _ => {}
            }
            self.empty_sink_bytes = self.memory.used();
        }
        state.growth.start_afresh();
        Ok(empties)
    }

    /// Together, the running tasks leave half of the free memory for what is to come.
    fn holds_too_much(&self) -> bool {
        let (held, threads) = (self.held_bytes(), self.run.prepared.runtime.threads());
        match self.run.prepared.task_memory {
            Some(most) => held > most,
            None if self.delivery().is_local() => {
                let running = self.tasks.min(threads) as u64;
                held > self.space.budget && 2 * held * running > self.memory.free()
            }
            None => held > SMALLEST_SPILL && 2 * held * threads as u64 > self.memory.free(),
        }
    }

    fn spill_locally(&mut self, sink: &mut Sink<'a>) -> Result<()> {
        let (space, delivery) = (&self.space, self.delivery());
        let of_groups = |table: &GroupTable<'_>| SpilledGroups::new(table, space).into();
        if self.spilled_locally.is_none() {
            self.spilled_locally = match (&*sink, delivery) {
                (Sink::Groups(table), _) => Some(LocalRows::Groups(of_groups(table))),
                (Sink::Rows(writer), Delivery::Window { window, .. }) => {
                    let sort = ExternalSort::new(writer.layout(), &sort_keys(window), space);
                    Some(LocalRows::Sorted(sort.into()))
                }
                _ => None,
            };
        }
        match (sink, &mut self.spilled_locally) {
            (Sink::Groups(table), Some(LocalRows::Groups(all))) => all.add(table, &self.run.stop),
            (Sink::Rows(writer), Some(LocalRows::Sorted(all))) => all.add_run(writer.take()),
            _ => Err(Error::internal("a local buffer has neither groups nor a window's rows")),
        }
    }

    /// The rows of a local buffer, at the end of a pass.
    pub fn end_pass(&mut self, mut sink: Sink<'a>) -> Result<Option<LocalRows>> {
        if self.spilled_locally.is_some()
            || matches!(&sink, Sink::Groups(groups) if groups.has_spilled_state())
        {
            self.spill_locally(&mut sink)?;
            return Ok(self.spilled_locally.take());
        }
        let rows = self.take_rows(&mut sink)?.map(RowWriter::seal);
        Ok(rows.inspect(|rows| self.keep_resident_copies(rows)).map(LocalRows::InMemory))
    }

    fn take_rows(&mut self, sink: &mut Sink<'a>) -> Result<Option<RowWriter>> {
        match sink {
            Sink::Rows(writer) => Ok(Some(writer.take())),
            Sink::Groups(groups) => groups.take_groups(&self.run.stop).map(Some),
            Sink::Batches(batches, _) => {
                let batches = std::mem::take(batches);
                let Some(operator) = &self.operator else {
                    self.written.push(BlockEntry::Batches(batches.into()));
                    return Ok(None);
                };
                for (batch, _) in batches.into_iter().filter(|(batch, _)| batch.rows > 0) {
                    self.operator_wants_more &= operator.borrow_mut().push(batch)?;
                }
                Ok(None)
            }
            Sink::Discard => Ok(None),
        }
    }

    fn drain(&mut self, sink: &mut Sink<'a>, to_disk: bool) -> Result<()> {
        let Some(writer) = self.take_rows(sink)? else { return Ok(()) };
        // No compiled code reads a result, so its strings need not stay.
        let is_result = *self.delivery() == Delivery::Result;
        let keeps_resident = self.run.trusts_resident_strings() && !is_result;
        let spiller = to_disk.then(|| Spiller::new(&self.space, writer.layout(), keeps_resident));
        let mut bytes = 0;
        let mut note = |rows: &RowBlock| {
            if !is_result {
                self.keep_resident_copies(rows);
            }
            bytes = rows.byte_size() as u64;
        };
        let entry = if let Some((order, limit)) = &self.sorting {
            let sorted = SortedRun::new(order, writer, *limit)?;
            note(sorted.rows_in_memory());
            let spilled = spiller.map(|spiller| sorted.spill(order, &spiller));
            BlockEntry::Sorted(spilled.transpose()?.unwrap_or(sorted))
        } else if is_result && !to_disk {
            let batches =
                to_batches(&writer.seal())?.into_iter().map(|batch| reserved(batch, &self.memory));
            BlockEntry::Batches(batches.collect::<Result<Vec<_>>>()?.into())
        } else {
            let rows = writer.seal();
            note(&rows);
            let spilled = spiller.map(|spiller| StoredRows::spill(&rows, &spiller));
            BlockEntry::Rows(spilled.transpose()?.unwrap_or_else(|| rows.into()))
        };
        self.shuffled_bytes += if self.delivery().is_shuffle() { bytes } else { 0 };
        self.written.push(entry);
        Ok(())
    }

    /// The interpreter copies all strings into rows, and it writes those of a sink of batches.
    fn copies_resident_strings(&self) -> bool {
        !self.is_compiled
            || self.delivery().takes_batches()
            || self.program.sink.copies_resident_strings()
    }

    fn keep_resident_copies(&self, rows: &RowBlock) {
        if self.copies_resident_strings() {
            self.run.keep_resident_copies(rows);
        }
    }

    fn combine_sorted_runs(&mut self) -> Result<()> {
        let Some((order, _)) = self.sorting.as_ref().filter(|_| self.written.len() > 1) else {
            return Ok(());
        };
        let runs = std::mem::take(&mut self.written).into_iter().filter_map(|entry| match entry {
            BlockEntry::Sorted(run) => Some(run),
            _ => None,
        });
        let layout = &self.run.prepared.layouts[self.target.0];
        let spiller = Spiller::new(&self.space, layout, self.run.trusts_resident_strings());
        let tasks = if self.delivery().is_shuffle() { self.tasks } else { 1 };
        let runs = combine_runs(order, runs.collect(), tasks, &spiller, &self.run.stop)?;
        self.written.extend(runs.into_iter().map(BlockEntry::Sorted));
        Ok(())
    }

    pub fn publish(
        mut self,
        mut sink: Sink<'a>,
        block: &mut Block,
        measures: &mut Measures,
    ) -> Result<()> {
        let is_too_much = self.run.prepared.task_memory.is_some()
            || self.memory.used() > SMALLEST_SPILL && !self.run.has_room_for_blocks();
        self.drain(&mut sink, is_too_much && !self.delivery().is_local())?;
        self.combine_sorted_runs()?;
        self.run.counters.shuffled_bytes.fetch_add(self.shuffled_bytes, Relaxed);
        measures.shuffled_bytes += self.shuffled_bytes;
        measures.spilled_bytes += self.space.file.own_bytes_written();
        block.extend(self.written.into_iter().map(|entry| (self.target, entry)));
        Ok(())
    }
}
