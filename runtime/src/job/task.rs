//! One task: feeds its share of a stage's input through the stage's pipelines.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_plan::stages::{BufferId, Delivery, Pipeline, Slot, Source};
use firesteel_types::{BATCH_ROWS, Batch, Column, ColumnBuilder, Engine, Error, Result, Split};
use rustc_hash::FxHashMap;

use super::block::{Block, Blocks, Piece};
use super::code_cache::Code;
use super::finalize::{StageInput, StageTasks};
use super::run::Run;
use crate::scan_filter::{ScanFilter, Selector};
use crate::selection::of_flags;
use crate::sink::to_batches;
use crate::state::{GroupIndex, JoinTable, RowBlock, RowSlice, RowWriter, SortOrder};
use crate::{
    Flow, Morsel, MorselData, Operator, PipelineState, ProbeState, Sink, SinkProgram, interpreter,
};

/// A morsel is cut short so that nested loop joins make about this many rows of it, since the
/// strings that compiled code computes are freed only between morsels.
const PAIRS_OF_A_MORSEL: usize = 1 << 20;
/// A top-N holds this many rows more than twice its limit before it drops the losers.
const TOP_N_SLACK: usize = 8 << 10;
/// Merging partial groups starts with room for as many as there are rows, up to this.
const LARGEST_EXPECTED_GROUPS: usize = 16 << 10;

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
    let passes = match &tasks.input {
        StageInput::Shuffle { passes } => &passes[share.start as usize..share.end as usize],
        _ => std::slice::from_ref(&share),
    };
    for units in passes {
        let mut pass = Pass {
            run,
            input: &tasks.input,
            units: units.clone(),
            blocks,
            locals: FxHashMap::default(),
        };
        runners.iter_mut().try_for_each(|runner| pass.run(runner))?;
    }
    let mut block = Vec::new();
    runners.into_iter().try_for_each(|runner| runner.publish(&mut block))?;
    Ok(block)
}

/// What an earlier pipeline of the same pass has written.
enum Local {
    Rows(RowBlock),
    Table { table: Arc<JoinTable>, marks: Vec<i8> },
}

/// All pipelines of a stage, on some units of its input.
struct Pass<'a> {
    run: &'a Run,
    input: &'a StageInput,
    units: Range<u64>,
    blocks: Blocks<'a>,
    locals: FxHashMap<BufferId, Local>,
}

impl Pass<'_> {
    fn run(&mut self, runner: &mut Runner<'_>) -> Result<()> {
        self.attach_tables(runner)?;
        let (prepared, target) = (&self.run.prepared, runner.pipeline.target);
        let delivery = prepared.delivery(target);
        let is_local =
            matches!(delivery, Delivery::Local | Delivery::JoinTable { local: true, .. });
        if is_local {
            runner.state.sink = Sink::new(&runner.state.program.sink, &self.run.memory)?;
        }
        self.feed(runner)?;
        for (probe, state) in runner.state.program.probes().zip(&runner.state.probes) {
            if let Some(Local::Table { marks, .. }) = self.locals.get_mut(&probe.table) {
                marks.iter_mut().zip(&state.marks).for_each(|(all, mark)| *all |= mark);
            }
        }
        if let Some(writer) = if is_local { runner.take_rows()? } else { None } {
            let rows = runner.seal(writer);
            let local = match delivery {
                Delivery::JoinTable { keys, .. } => {
                    let table = JoinTable::build(
                        &[&rows],
                        &prepared.layouts[target.0],
                        keys,
                        false,
                        &self.run.memory,
                    )?;
                    Local::Table { marks: vec![0; table.len()], table: Arc::new(table) }
                }
                _ => Local::Rows(rows),
            };
            self.locals.insert(target, local);
        }
        Ok(())
    }

    /// A shared table stays, with its marks, from one pass to the next.
    fn attach_tables(&self, runner: &mut Runner<'_>) -> Result<()> {
        let mut earlier = std::mem::take(&mut runner.state.probes).into_iter();
        runner.morsel_rows = BATCH_ROWS;
        for probe in runner.state.program.probes() {
            let fresh = |table: &Arc<JoinTable>| ProbeState {
                table: Arc::clone(table),
                marks: vec![0; if probe.marks { table.len() } else { 0 }],
            };
            let state = match (self.locals.get(&probe.table), earlier.next()) {
                (Some(Local::Table { table, .. }), _) => fresh(table),
                (_, Some(shared)) => shared,
                (_, None) => fresh(self.blocks.table(probe.table)?),
            };
            if probe.keys.is_empty() {
                runner.morsel_rows =
                    (PAIRS_OF_A_MORSEL / state.table.len().max(1)).clamp(1, runner.morsel_rows);
            }
            runner.state.probes.push(state);
        }
        Ok(())
    }

    fn feed(&self, runner: &mut Runner<'_>) -> Result<()> {
        let units = self.units.start as usize..self.units.end as usize;
        match (&runner.pipeline.source, self.input) {
            (Source::Scan(_), StageInput::Scan { splits, filter }) => {
                runner.feed_splits(&splits[units], filter)
            }
            (Source::Range { start, step, .. }, _) => {
                runner.feed_range(*start, *step, self.units.clone())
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
                runner.feed_slices(rows.all_slices().collect())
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
            (Source::Buffer(id), StageInput::Sorted { order, cuts }) => {
                let (runs, limit) = (self.blocks.sorted_runs(*id), sort_limit(self.run, *id)?);
                let read = |rows: &RowBlock| runner.feed_slices(rows.all_slices().collect());
                order.merge(
                    &runs,
                    [&cuts[units.start], &cuts[units.end]],
                    limit,
                    &self.run.memory,
                    read,
                )
            }
            (Source::Buffer(id), StageInput::Shuffle { .. }) => {
                let blocks = self.blocks.rows(*id);
                let slices = units.flat_map(|partition| {
                    blocks.iter().flat_map(move |block| block.slices(partition))
                });
                runner.feed_slices(slices.collect())
            }
            _ => Err(Error::internal("a pipeline's source does not fit its stage")),
        }
    }
}

/// How many rows a sorted buffer has to deliver.
fn sort_limit(run: &Run, buffer: BufferId) -> Result<usize> {
    let limit = if let Delivery::Sorted { limit, .. } = run.prepared.delivery(buffer) {
        *limit
    } else {
        None
    };
    Ok(run.rows_needed(limit)?.map_or(usize::MAX, |rows| rows as usize))
}

/// Drives one pipeline through a task, on either back end.
struct Runner<'a> {
    run: &'a Run,
    pipeline: &'a Pipeline,
    code: &'a Code,
    state: PipelineState<'a>,
    /// If the target is sorted: its order and limit.
    sorting: Option<(SortOrder, usize)>,
    morsel_rows: usize,
    flow: Flow,
}

impl<'a> Runner<'a> {
    fn new(run: &'a Run, tasks: &'a StageTasks, position: usize) -> Result<Self> {
        let prepared = &*run.prepared;
        let pipeline = &prepared.job.stages[tasks.stage].pipelines[position];
        let (program, code) = (&prepared.programs[tasks.stage][position], &tasks.code[position]);
        let limits = program.operators.iter().filter_map(|operator| match operator {
            Operator::Limit { rows, partial, .. } => Some(run.limit(*rows, *partial)),
            _ => None,
        });
        let (target, mut sorting) = (pipeline.target, None);
        let sink = match prepared.delivery(target) {
            Delivery::Local | Delivery::JoinTable { local: true, .. } => Sink::Discard,
            Delivery::Result if code.is_none() => Sink::Batches(vec![]),
            _ => Sink::new(&program.sink, &run.memory)?,
        };
        if let Delivery::Sorted { keys, .. } = prepared.delivery(target) {
            sorting =
                Some((SortOrder::new(&prepared.layouts[target.0], keys), sort_limit(run, target)?));
        }
        let (constants, limits) = (&tasks.constants[position], limits.collect::<Result<_>>()?);
        let state =
            PipelineState { program, constants, probes: vec![], limits, sink, stop: &run.stop };
        Ok(Self {
            run,
            pipeline,
            code,
            state,
            sorting,
            morsel_rows: BATCH_ROWS,
            flow: Flow::Continue,
        })
    }

    fn feed_splits(&mut self, splits: &[Box<dyn Split>], filter: &ScanFilter) -> Result<()> {
        let mut selector = self.state.program.source.selects.then(|| filter.start());
        for split in splits {
            for batch in split.read()? {
                let batch = batch?;
                self.run.counters.scanned_rows.fetch_add(batch.rows as u64, Relaxed);
                self.feed_batch(batch, selector.as_mut())?;
                if self.flow == Flow::Finished {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn feed_range(&mut self, start: i64, step: i64, positions: Range<u64>) -> Result<()> {
        for first in positions.clone().step_by(BATCH_ROWS) {
            let rows = (positions.end - first).min(BATCH_ROWS as u64) as usize;
            let first = start.wrapping_add(step.wrapping_mul(first as i64));
            let ids: Vec<i64> =
                (0..rows as i64).map(|row| first.wrapping_add(step.wrapping_mul(row))).collect();
            self.feed_batch(Batch { columns: vec![ids.into()], rows }, None)?;
            if self.flow == Flow::Finished {
                break;
            }
        }
        Ok(())
    }

    fn feed_batch(&mut self, batch: Batch, mut selector: Option<&mut Selector<'_>>) -> Result<()> {
        let conform = |(column, slot): (Column, &Slot)| Column {
            values: column.values.to_repr(slot.repr()),
            valid: column.valid.filter(|_| slot.facts.nullable),
        };
        let columns: Vec<_> =
            batch.columns.into_iter().zip(&self.state.program.source.slots).map(conform).collect();
        for start in (0..batch.rows).step_by(self.morsel_rows) {
            let len = self.morsel_rows.min(batch.rows - start);
            let selection = selector
                .as_mut()
                .and_then(|selector| selector.select(&columns, start..start + len));
            self.feed(Morsel {
                data: MorselData::Columns { columns: &columns, start },
                len,
                selection,
            })?;
        }
        Ok(())
    }

    fn feed_slices(&mut self, slices: Vec<RowSlice<'_>>) -> Result<()> {
        if let (Sink::Groups(groups), SinkProgram::Groups { grouping, .. }) =
            (&mut self.state.sink, &self.state.program.sink)
            && grouping.complete
            && grouping.index == GroupIndex::Hashed
        {
            groups.make_room(
                slices.iter().map(|slice| slice.len()).sum::<usize>().min(LARGEST_EXPECTED_GROUPS),
            )?;
        }
        slices.into_iter().try_for_each(|slice| self.feed_rows(slice, None))
    }

    fn feed_rows(&mut self, rows: RowSlice<'_>, wanted: Option<&[i8]>) -> Result<()> {
        for start in (0..rows.len()).step_by(self.morsel_rows) {
            let len = self.morsel_rows.min(rows.len() - start);
            let selection = wanted.map(|wanted| of_flags(&wanted[start..start + len]));
            self.feed(Morsel {
                data: MorselData::Rows(rows.slice(start, len)),
                len,
                selection: selection.as_deref(),
            })?;
        }
        Ok(())
    }

    fn feed(&mut self, morsel: Morsel<'_>) -> Result<()> {
        self.run.stop.check()?;
        if self.flow == Flow::Finished || morsel.selection.is_some_and(<[u32]>::is_empty) {
            return Ok(());
        }
        self.flow = match self.code {
            Some(code) => code.run(morsel, &mut self.state)?,
            None => interpreter::run(morsel, &mut self.state)?,
        };
        if let (Some((order, limit @ ..=0xffff_ffff)), Sink::Rows(writer)) =
            (&self.sorting, &mut self.state.sink)
            && writer.len() > 2 * limit + TOP_N_SLACK
        {
            order.keep_first(writer, *limit)?;
        }
        Ok(())
    }

    fn take_rows(&mut self) -> Result<Option<RowWriter>> {
        match std::mem::replace(&mut self.state.sink, Sink::Discard) {
            Sink::Rows(writer) => Ok(Some(writer)),
            Sink::Groups(groups) => groups.finish().map(Some),
            Sink::Batches(_) | Sink::Discard => Ok(None),
        }
    }

    fn seal(&self, writer: RowWriter) -> RowBlock {
        let rows = writer.seal();
        self.keep_resident_strings(&rows);
        rows
    }

    /// Compiled code points to resident strings without copying them, so copies of such strings,
    /// which the interpreter and a top-N make, must last as long as the originals.
    fn keep_resident_strings(&self, rows: &RowBlock) {
        let prepared = &self.run.prepared;
        let layout = &prepared.layouts[self.pipeline.target.0];
        if prepared.engine != Engine::Interpreted
            && layout.string_fields().any(|field| field.slot.facts.resident)
        {
            self.run.resident_strings.lock().push(Arc::clone(rows.heap()));
        }
    }

    fn publish(mut self, block: &mut Block) -> Result<()> {
        let (prepared, target) = (&self.run.prepared, self.pipeline.target);
        for (probe, state) in
            self.state.program.probes().zip(std::mem::take(&mut self.state.probes))
        {
            if probe.marks
                && matches!(
                    prepared.delivery(probe.table),
                    Delivery::JoinTable { local: false, .. }
                )
            {
                block.push((probe.table, Piece::Marks(state.marks)));
            }
        }
        if let Sink::Batches(batches) = self.state.sink {
            block.push((target, Piece::Batches(batches)));
            return Ok(());
        }
        let Some(writer) = self.take_rows()? else { return Ok(()) };
        let count_shuffled = |rows: &RowBlock| {
            self.run.counters.shuffled_bytes.fetch_add(rows.byte_size() as u64, Relaxed)
        };
        let piece = if let Some((order, limit)) = &self.sorting {
            let sorted = order.sort(writer, *limit)?;
            self.keep_resident_strings(&sorted.rows);
            count_shuffled(&sorted.rows);
            Piece::Sorted(sorted)
        } else if *prepared.delivery(target) == Delivery::Result {
            Piece::Batches(to_batches(&writer.seal())?)
        } else {
            let rows = self.seal(writer);
            if matches!(prepared.delivery(target), Delivery::Hash { .. } | Delivery::Gather) {
                count_shuffled(&rows);
            }
            Piece::Rows(rows)
        };
        block.push((target, piece));
        Ok(())
    }
}
