//! One task: feeds its range of a stage's input through the stage's pipelines.

use std::ops::Range;
use std::sync::Arc;

use firesteel_functions::begin_row_ids;
use firesteel_plan::stages::{BufferId, Delivery, Slot, Source};
use firesteel_types::{Batch, ColumnBuilder, Error, Result, with_read_memory};
use rustc_hash::FxHashMap;

use super::block::{Block, Blocks};
use super::finalize::{PassInput, StageInput, StageTasks, range_len};
use super::follower::Followers;
use super::output::LocalRows;
use super::places::feed_generated;
use super::repartition::repartition;
use super::run::Run;
use super::runner::Runner;
use super::shuffled_join;
use crate::lineage::{Measures, Team};
use crate::state::{JoinTable, Marks, RowBlock, RowSlice, StoredRows};
use crate::window::WindowPass;
use crate::{MemoryPool, ProbeState};

pub(super) fn run(
    run: &Run,
    tasks: &StageTasks,
    partition: usize,
    blocks: Blocks<'_>,
    measures: &mut Measures,
) -> Result<Block> {
    let followers = Followers::open(run, tasks, partition, blocks)?;
    let leading = 0..run.prepared.job.leading_pipelines(tasks.stage);
    let runners = leading.map(|position| Runner::new(run, tasks, position, &followers));
    let mut runners = runners.collect::<Result<Vec<_>>>()?;
    let task_range = tasks.task_ranges[partition].clone();
    if matches!(tasks.input, StageInput::Stored) {
        begin_row_ids(tasks.first_place + task_range.start);
    }
    let whole_range = [PassInput::of(task_range.clone(), 0)];
    let passes = match &tasks.input {
        StageInput::Shuffle { passes } => {
            &passes[task_range.start as usize..task_range.end as usize]
        }
        _ => &whole_range,
    };
    let is_one_join = shuffled_join::is_whole_stage(&run.prepared, tasks.stage);
    let run_pass = |mut pass: Pass<'_>, runners: &mut [Runner<'_>]| match is_one_join {
        true => shuffled_join::run(&mut pass, runners),
        false => runners.iter_mut().try_for_each(|runner| pass.run(runner)),
    };
    for range in passes {
        let locals = FxHashMap::default();
        let whole = Pass { run, tasks, range, blocks, shuffles: blocks, locals };
        if range.subpartitions == 1 {
            run_pass(whole, &mut runners)?;
            continue;
        }
        let divided = [Arc::new(repartition(&whole, &runners, range.subpartitions)?)];
        let count = range.subpartitions as u64;
        for partition in 0..count {
            let range = &PassInput::of(partition..partition + 1, range.rows / count);
            let (shuffles, locals) = (Blocks(&divided), FxHashMap::default());
            run_pass(Pass { run, tasks, range, blocks, shuffles, locals }, &mut runners)?;
        }
    }
    let mut block = Vec::new();
    runners.into_iter().try_for_each(|runner| runner.publish(&mut block, measures))?;
    followers.finish(run, &mut block, measures)?;
    Ok(block)
}

/// What an earlier pipeline of the same pass has written.
enum Local {
    Rows(LocalRows),
    Table(ProbeState),
}

/// One round of a task: all pipelines of its stage, on a range of its input.
pub(super) struct Pass<'a> {
    pub run: &'a Run,
    tasks: &'a StageTasks,
    range: &'a PassInput,
    blocks: Blocks<'a>,
    /// Those in which `range` is: the same, unless a partition has been divided.
    shuffles: Blocks<'a>,
    locals: FxHashMap<BufferId, Local>,
}

impl<'a> Pass<'a> {
    pub fn run(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        self.begin(runner)?;
        self.feed(runner)?;
        self.end(runner)
    }

    pub fn begin(&self, runner: &mut Runner<'_>) -> Result<()> {
        runner.begin_pass(&mut |probe, earlier| {
            // A shared table stays, with its marks, from one pass to the next.
            match (self.locals.get(&probe.table), earlier) {
                (Some(Local::Table(local)), _) => {
                    let marks = local.marks.clone().filter(|_| probe.marks);
                    Ok(ProbeState { table: Arc::clone(&local.table), marks })
                }
                (_, Some(shared)) => Ok(shared),
                (_, None) => self.tasks.attach(probe, self.blocks, &self.run.memory),
            }
        })
    }

    pub fn end(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        match (runner.end_pass()?, runner.delivery()) {
            (Some(LocalRows::InMemory(rows)), Delivery::JoinTable { .. }) => {
                self.index(runner.pipeline.target, &rows)?;
            }
            (Some(rows), _) => _ = self.locals.insert(runner.pipeline.target, Local::Rows(rows)),
            (None, _) => {}
        }
        Ok(())
    }

    /// Makes `rows` the local join table `id`.
    pub fn index(&mut self, id: BufferId, rows: &RowBlock) -> Result<()> {
        let Delivery::JoinTable { keys, .. } = self.run.prepared.delivery(id) else {
            return Err(Error::internal("a buffer that is no join table is indexed"));
        };
        let table =
            JoinTable::build(&[rows], rows.layout(), keys, false, &self.run.memory, Team::ALONE)?;
        let is_marked = self.run.prepared.marked_tables(self.tasks.stage).any(|it| it == id);
        let local = ProbeState::new(Arc::new(table), is_marked, &self.run.memory)?;
        self.locals.insert(id, Local::Table(local));
        Ok(())
    }

    pub fn forget_locals(&mut self) {
        self.locals.clear();
    }

    /// This pass's part of the shuffle that `runner` reads.
    pub fn shuffle(&self, runner: &Runner<'_>) -> ShuffleInput<'a> {
        let stored = match runner.pipeline.source {
            Source::Buffer(buffer) => self.shuffles.rows(buffer),
            _ => vec![],
        };
        ShuffleInput { stored, range: self.range, memory: &self.run.memory }
    }

    fn feed(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        let Range { start, end } = self.range.partitions;
        let range = start as usize..end as usize;
        match (&runner.pipeline.source, &self.tasks.input) {
            (Source::Scan(_), StageInput::Scan { splits, filter }) => {
                with_read_memory(self.run.readers.join(), || {
                    runner.feed_splits(&splits[range], filter)
                })
            }
            (&Source::Range { start: first, end: last, step, .. }, _) => {
                feed_generated(runner.pipeline, start..end, range_len(first, last, step), |ids| {
                    runner.feed_range(first, step, ids).map(|()| runner.wants_more())
                })
            }
            (Source::Values { slots, rows }, _) => {
                feed_generated(runner.pipeline, start..end, rows.len() as u64, |wanted| {
                    let rows = &rows[wanted.start as usize..wanted.end as usize];
                    let column = |(at, slot): (usize, &Slot)| {
                        ColumnBuilder::collect(slot.repr(), rows.iter().map(|row| row[at].datum()))
                    };
                    let columns = slots.iter().enumerate().map(column).collect::<Result<_>>()?;
                    runner.feed_batch(Batch { columns, rows: rows.len() }, None).map(|()| true)
                })
            }
            // It has one reader, and those after it need the room.
            (Source::Buffer(id), _) if let Some(Local::Rows(rows)) = self.locals.remove(id) => {
                feed_local(self.run, *id, rows, runner)
            }
            (Source::JoinRows { table, matched }, _)
                if let Some(Local::Table(ProbeState { table, marks })) = self.locals.get(table) =>
            {
                let marked = Marks::union(marks.as_deref().into_iter(), 0..table.len());
                feed_marked(table.rows().slice(0, table.len()), marked, *matched, runner)
            }
            (Source::JoinRows { table, matched }, StageInput::JoinRows) => {
                let rows = self.blocks.table(*table)?.rows().slice(range.start, range.len());
                feed_marked(rows, Marks::union(self.blocks.marks(*table), range), *matched, runner)
            }
            (Source::Buffer(id), StageInput::Sorted(bounds)) => {
                let (runs, mut left) = (self.blocks.sorted_runs(*id), self.run.sort_limit(*id)?);
                for partition in range {
                    if left > 0 && runner.wants_more() {
                        left -= bounds.merge(
                            &runs,
                            partition,
                            left,
                            &self.run.memory,
                            &mut |rows| runner.feed_rows(rows, None),
                        )?;
                    }
                }
                Ok(())
            }
            (Source::Buffer(id), StageInput::Stored) => {
                let mut wanted = range;
                for stored in self.blocks.rows(*id) {
                    stored.read_range(wanted.clone(), &self.run.memory, &mut |rows| {
                        runner.feed_rows(rows, None)
                    })?;
                    let passed = stored.len();
                    wanted = wanted.start.saturating_sub(passed)..wanted.end.saturating_sub(passed);
                }
                Ok(())
            }
            (Source::Buffer(_), StageInput::Shuffle { .. }) => {
                runner.expect_rows(self.range.rows)?;
                self.shuffle(runner)
                    .read(&mut |rows| runner.feed_rows(rows, None).map(|()| runner.wants_more()))
            }
            _ => Err(Error::internal("a pipeline's source does not fit its stage")),
        }
    }
}

/// Feeds the rows that are `marked`, or if not `matched` the others.
fn feed_marked(
    rows: RowSlice<'_>,
    mut marked: Vec<i8>,
    matched: bool,
    runner: &mut Runner<'_>,
) -> Result<()> {
    marked.iter_mut().for_each(|flag| *flag ^= i8::from(!matched));
    runner.feed_rows(rows, Some(&marked))
}

fn feed_local(run: &Run, id: BufferId, rows: LocalRows, runner: &mut Runner<'_>) -> Result<()> {
    let feed_block = |block: &RowBlock, runner: &mut Runner<'_>| {
        block.all_slices().try_for_each(|slice| runner.feed_rows(slice, None))
    };
    let Delivery::Window { window, results } = run.prepared.delivery(id) else {
        return match rows {
            LocalRows::InMemory(block) => feed_block(&block, runner),
            LocalRows::Groups(groups) => groups.merge(&run.stop, &mut |block| {
                run.keep_resident_copies(&block);
                feed_block(&block, runner).map(|()| runner.wants_more())
            }),
            LocalRows::Sorted(_) => Err(Error::internal("rows are sorted for no window")),
        };
    };
    let (layout, environment) = (&run.prepared.layouts[id.0], &run.prepared.environment);
    let (space, stop) = (&runner.space().clone(), &run.stop);
    let pass = WindowPass { window, results, layout, environment, space, stop };
    let emit = &mut |batch| runner.feed_batch(batch, None).map(|()| runner.wants_more());
    match rows {
        LocalRows::InMemory(block) => pass.run(block, emit),
        LocalRows::Sorted(sorted) => pass.run_spilled(*sorted, emit),
        LocalRows::Groups(_) => Err(Error::internal("a window has groups")),
    }
}

pub(super) struct ShuffleInput<'a> {
    stored: Vec<&'a StoredRows>,
    range: &'a PassInput,
    memory: &'a Arc<MemoryPool>,
}

impl ShuffleInput<'_> {
    /// Hands the rows to `read`, in the same order each time, while it returns true.
    pub fn read(&self, read: &mut dyn FnMut(RowSlice<'_>) -> Result<bool>) -> Result<()> {
        let Range { start, end } = self.range.partitions;
        for stored in &self.stored {
            if !stored.read(start as usize..end as usize, self.memory, read)? {
                break;
            }
        }
        Ok(())
    }
}
