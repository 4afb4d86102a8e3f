//! One task: feeds its share of a stage's input through the stage's pipelines.

use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::stages::{BufferId, Delivery, ProbeKind, Slot, Source};
use firesteel_types::{Batch, ColumnBuilder, Error, Result};
use rustc_hash::FxHashMap;

use super::block::{Block, Blocks};
use super::finalize::{ShufflePass, StageInput, StageTasks};
use super::run::Run;
use super::runner::Runner;
use crate::state::{JoinTable, KeyShare, RowBlock, RowSlice};
use crate::window::WindowPass;
use crate::{ProbeState, Reservation};

pub(super) fn run(
    run: &Run,
    tasks: &StageTasks,
    partition: usize,
    blocks: Blocks<'_>,
) -> Result<Block> {
    let pipelines = &run.prepared.job.stages[tasks.stage].pipelines;
    let runners = (0..pipelines.len()).map(|position| Runner::new(run, tasks, position));
    let mut runners = runners.collect::<Result<Vec<_>>>()?;
    let share = tasks.shares[partition].clone();
    let whole_share = [ShufflePass { partitions: share.clone(), keys: KeyShare::ALL, rows: 0 }];
    let passes = match &tasks.input {
        StageInput::Shuffle { passes } => &passes[share.start as usize..share.end as usize],
        _ => &whole_share,
    };
    let builds_in_pieces = can_build_in_pieces(&runners);
    for units in passes {
        let mut built_rows = Some(0);
        while let Some(skipped) = built_rows {
            let piece = builds_in_pieces.then_some(BuildPiece { skipped, next: None });
            let mut pass = Pass {
                run,
                input: &tasks.input,
                units,
                blocks,
                locals: FxHashMap::default(),
                piece,
            };
            runners.iter_mut().try_for_each(|runner| pass.run(runner))?;
            built_rows = pass.piece.and_then(|piece| piece.next);
        }
    }
    let mut block = Vec::new();
    runners.into_iter().try_for_each(|runner| runner.publish(&mut block))?;
    Ok(block)
}

/// Whether the stage is one shuffled join whose output is the same if the build side is joined a
/// piece at a time. That is what helps when a single key has more rows than fit in memory.
fn can_build_in_pieces(runners: &[Runner<'_>]) -> bool {
    let Some((build, rest)) = runners.split_first() else { return false };
    let table = build.pipeline.target;
    let joins_pieces = |runner: &Runner<'_>| {
        let mut probes = runner.program().probes().filter(|probe| probe.table == table);
        let kind = probes.next().map(|probe| probe.kind);
        let reads_table =
            matches!(runner.pipeline.source, Source::JoinRows { table: read, .. } if read == table);
        !runner.is_local()
            && (reads_table || matches!(kind, Some(ProbeKind::Inner | ProbeKind::Nothing)))
    };
    matches!(build.delivery(), Delivery::JoinTable { local: true, .. })
        && rest.iter().all(joins_pieces)
}

/// Which of the build side's rows a pass takes.
#[derive(Clone, Copy)]
struct BuildPiece {
    skipped: usize,
    /// Where the next piece starts, if this one had no room for all that is left.
    next: Option<usize>,
}

/// What an earlier pipeline of the same pass has written.
enum Local {
    Rows(RowBlock),
    Columns { batch: Batch, _memory: Vec<Reservation> },
    Table { table: Arc<JoinTable>, marks: Vec<i8> },
}

/// All pipelines of a stage, on some units of its input.
struct Pass<'a> {
    run: &'a Run,
    input: &'a StageInput,
    units: &'a ShufflePass,
    blocks: Blocks<'a>,
    locals: FxHashMap<BufferId, Local>,
    piece: Option<BuildPiece>,
}

impl Pass<'_> {
    fn run(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        runner.begin_pass(&mut |probe, earlier| {
            let fresh = |table: &Arc<JoinTable>| ProbeState {
                table: Arc::clone(table),
                marks: vec![0; if probe.marks { table.len() } else { 0 }],
            };
            // A shared table stays, with its marks, from one pass to the next.
            match (self.locals.get(&probe.table), earlier) {
                (Some(Local::Table { table, .. }), _) => Ok(fresh(table)),
                (_, Some(shared)) => Ok(shared),
                (_, None) => self.blocks.table(probe.table).map(fresh),
            }
        })?;
        self.feed(runner)?;
        for (table, found) in runner.marks() {
            if let Some(Local::Table { marks, .. }) = self.locals.get_mut(&table) {
                marks.iter_mut().zip(found).for_each(|(all, mark)| *all |= mark);
            }
        }
        let Some(rows) = runner.end_pass()? else { return Ok(()) };
        let local = match runner.delivery() {
            Delivery::JoinTable { keys, .. } => {
                let table =
                    JoinTable::build(&[&rows], rows.layout(), keys, false, &self.run.memory)?;
                Local::Table { marks: vec![0; table.len()], table: Arc::new(table) }
            }
            Delivery::Window { window, results } => {
                let Run { prepared, memory, stop, .. } = self.run;
                let environment = &prepared.environment;
                let (batch, memory) =
                    WindowPass { window, results, environment, memory, stop }.run(rows)?;
                Local::Columns { batch, _memory: memory }
            }
            _ => Local::Rows(rows),
        };
        self.locals.insert(runner.pipeline.target, local);
        Ok(())
    }

    fn feed(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        let Range { start, end } = self.units.partitions;
        let units = start as usize..end as usize;
        match (&runner.pipeline.source, self.input) {
            (Source::Scan(_), StageInput::Scan { splits, filter }) => {
                runner.feed_splits(&splits[units], filter)
            }
            (Source::Range { start: first, step, .. }, _) => {
                runner.feed_range(*first, *step, start..end)
            }
            (Source::Values { slots, rows }, _) => {
                let column = |(at, slot): (usize, &Slot)| {
                    ColumnBuilder::collect(
                        slot.repr(),
                        rows[units.clone()].iter().map(|row| row[at].datum()),
                    )
                };
                let columns = slots.iter().enumerate().map(column).collect::<Result<_>>()?;
                runner.feed_batch(Batch { columns, rows: units.len() }, None)
            }
            (Source::Buffer(id), _) if let Some(Local::Rows(rows)) = self.locals.get(id) => {
                rows.all_slices().try_for_each(|slice| runner.feed_rows(slice, None))
            }
            (Source::Buffer(id), _)
                if let Some(Local::Columns { batch, .. }) = self.locals.get(id) =>
            {
                runner.feed_batch(batch.clone(), None)?;
                // It has one reader, and the next window needs the room.
                self.locals.remove(id);
                Ok(())
            }
            (Source::JoinRows { table, matched }, _)
                if let Some(Local::Table { table, marks }) = self.locals.get(table) =>
            {
                let wanted: Vec<i8> = marks.iter().map(|mark| mark ^ i8::from(!matched)).collect();
                runner.feed_rows(table.rows().slice(0, table.len()), Some(&wanted))
            }
            (Source::JoinRows { table, .. }, StageInput::JoinRows { wanted }) => {
                let rows = self.blocks.table(*table)?.rows().slice(units.start, units.len());
                runner.feed_rows(rows, Some(&wanted[units]))
            }
            (Source::Buffer(id), StageInput::Sorted(bounds)) => {
                let (runs, mut left) = (self.blocks.sorted_runs(*id), self.run.sort_limit(*id)?);
                for partition in units {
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
            (Source::Buffer(id), StageInput::Shuffle { .. }) => {
                self.feed_shuffle(runner, *id, units)
            }
            _ => Err(Error::internal("a pipeline's source does not fit its stage")),
        }
    }

    fn feed_shuffle(
        &mut self,
        runner: &mut Runner<'_>,
        buffer: BufferId,
        partitions: Range<usize>,
    ) -> Result<()> {
        runner.expect_rows(self.units.rows)?;
        let (mut piece, mut seen) = (self.piece.as_mut().filter(|_| runner.is_local()), 0);
        let mut read = |rows: RowSlice<'_>| {
            let first = seen;
            seen += rows.len();
            match &mut piece {
                Some(piece) if first < piece.skipped => return Ok(true),
                Some(piece)
                    if first > piece.skipped
                        && runner.held_bytes() > self.run.pass_budget() / 2 =>
                {
                    piece.next = Some(first);
                    return Ok(false);
                }
                _ => runner.feed_rows(rows, None)?,
            }
            Ok(runner.wants_more())
        };
        for stored in self.blocks.rows(buffer) {
            if !stored.read(partitions.clone(), self.units.keys, &self.run.memory, &mut read)? {
                break;
            }
        }
        Ok(())
    }
}
