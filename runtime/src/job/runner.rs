//! Drives one pipeline through one task, on either back end.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use firesteel_plan::stages::{Delivery, Pipeline};
use firesteel_types::{BATCH_ROWS, Batch, LazyBatches, Result, Split, Value};

use super::block::{Block, BlockEntry};
use super::code_cache::Code;
use super::finalize::StageTasks;
use super::follower::Followers;
use super::morsel_size::MorselSize;
use super::output::{LocalRows, Output};
use super::run::Run;
use crate::divided::Divided;
use crate::interpreter::Learned;
use crate::lineage::Measures;
use crate::scan_filter::{ScanFilter, Selector};
use crate::selection::of_flags;
use crate::spill_file::SpillSpace;
use crate::state::{GroupIndex, RowSlice};
use crate::{
    Flow, Morsel, MorselData, Operator, PipelineState, ProbeProgram, ProbeState, Program, Sink,
    SinkProgram, interpreter,
};

/// Merging partial groups starts with room for as many as there are rows, up to this.
const LARGEST_EXPECTED_GROUPS: u64 = 16 << 10;

pub(super) struct Runner<'a> {
    pub pipeline: &'a Pipeline,
    run: &'a Run,
    code: &'a Code,
    program: &'a Program,
    /// If the program is compiled, it has only the core.
    state: PipelineState<'a>,
    output: Output<'a>,
    morsel_size: MorselSize,
    flow: Flow,
    scanned_rows: u64,
}

impl<'a> Runner<'a> {
    pub fn new(
        run: &'a Run,
        tasks: &'a StageTasks,
        position: usize,
        followers: &Followers<'a>,
    ) -> Result<Self> {
        let prepared = &*run.prepared;
        let pipeline = &prepared.job.stages[tasks.stage].pipelines[position];
        let (program, code) = (&prepared.programs[tasks.stage][position], &tasks.code[position]);
        let limits = program.operators.iter().filter_map(|operator| match operator {
            Operator::Limit { rows, partial, .. } => Some(run.limit(*rows, *partial)),
            _ => None,
        });
        let (constants, limits, target) =
            (&tasks.constants[position], limits.collect::<Result<_>>()?, pipeline.target);
        let (count, operator) = (tasks.task_ranges.len(), followers.operator_of(target));
        let output = Output::new(run, target, program, code.is_some(), count, operator)?;
        let mut runner = Self {
            pipeline,
            run,
            code,
            program,
            state: PipelineState {
                program: if code.is_some() { program.core() } else { program },
                constants,
                cutoff: Value::Null,
                probes: vec![],
                limits,
                counts: vec![0; program.counters.len()],
                sink: Sink::Discard,
                growth: output.growth(),
                stop: &run.stop,
                scratch: Default::default(),
                learned: Learned::new(output.allowance()),
            },
            morsel_size: MorselSize::new(output.allowance()),
            output,
            flow: Flow::Continue,
            scanned_rows: 0,
        };
        if !runner.is_local() {
            runner.open_sink()?;
        }
        Ok(runner)
    }

    pub fn program(&self) -> &'a Program {
        self.program
    }

    pub fn delivery(&self) -> &'a Delivery {
        self.output.delivery()
    }

    /// What is spilled there counts as this pipeline's.
    pub fn space(&self) -> &SpillSpace {
        self.output.space()
    }

    /// Whether its output is for later pipelines of the same pass.
    pub fn is_local(&self) -> bool {
        self.delivery().is_local()
    }

    pub fn morsel_size(&self) -> &MorselSize {
        &self.morsel_size
    }

    pub fn wants_more(&self) -> bool {
        self.flow == Flow::Continue && self.output.wants_more()
    }

    /// The memory that the rows in its sink take, or will take once they are sorted or indexed.
    pub fn held_bytes(&self) -> u64 {
        self.output.held_bytes()
    }

    /// `attach` gives the state of each probe, and gets that of the pass before.
    pub fn begin_pass(
        &mut self,
        attach: &mut dyn FnMut(&ProbeProgram, Option<ProbeState>) -> Result<ProbeState>,
    ) -> Result<()> {
        let mut earlier = std::mem::take(&mut self.state.probes).into_iter();
        let mut fan_out = 1_usize;
        for probe in self.program().probes() {
            let state = attach(probe, earlier.next())?;
            fan_out = fan_out.saturating_mul(state.table.rows_for_each_key());
            self.state.probes.push(state);
        }
        interpreter::index_ranges(&mut self.state, &self.run.memory);
        self.morsel_size.allow_for(fan_out);
        if self.is_local() { self.open_sink() } else { Ok(()) }
    }

    /// The rows that it wrote in this pass, if they are local.
    pub fn end_pass(&mut self) -> Result<Option<LocalRows>> {
        if !self.is_local() {
            return Ok(None);
        }
        self.output.end_pass(std::mem::replace(&mut self.state.sink, Sink::Discard))
    }

    /// Saves a complete aggregation from growing its directory step by step.
    pub fn expect_rows(&mut self, rows: u64) -> Result<()> {
        match (&mut self.state.sink, &self.state.program.sink) {
            (Sink::Groups(groups), SinkProgram::Groups { grouping, .. })
                if grouping.complete && grouping.index == GroupIndex::Hashed =>
            {
                groups.make_room(rows.min(LARGEST_EXPECTED_GROUPS) as usize)
            }
            _ => Ok(()),
        }
    }

    pub fn feed_splits(&mut self, splits: &[Box<dyn Split>], filter: &ScanFilter) -> Result<()> {
        let mut selector = self.program().source.selects.then(|| filter.start());
        for split in splits {
            if let Some(selector) = selector.as_mut().filter(|_| filter.tests_any())
                && let Some(batches) = split.read_lazily()
            {
                self.feed_lazily(&mut *batches?, selector)?;
            } else {
                let mut batches = split.read()?;
                while self.wants_more()
                    && let Some(batch) = batches.next().transpose()?
                {
                    self.scanned_rows += batch.rows as u64;
                    self.feed_batch(batch, selector.as_mut())?;
                }
            }
            if !self.wants_more() {
                break;
            }
        }
        Ok(())
    }

    /// Where few rows pass the scan's tests, only those are decoded in the other columns.
    fn feed_lazily(
        &mut self,
        batches: &mut dyn LazyBatches,
        selector: &mut Selector<'_>,
    ) -> Result<()> {
        let slots = &self.program().source.slots;
        while self.wants_more()
            && let Some(rows) = batches.advance()?
        {
            self.run.stop.check()?;
            self.scanned_rows += rows as u64;
            if selector.passes_many() {
                self.feed_batch(batches.whole(slots.len(), rows)?, Some(selector))?;
            } else if let Some(passed) = selector.sift(batches, rows, slots)? {
                self.feed_batch(passed, None)?;
            }
        }
        Ok(())
    }

    pub fn feed_range(&mut self, start: i64, step: i64, positions: Range<u64>) -> Result<()> {
        for first in positions.clone().step_by(BATCH_ROWS) {
            let rows = (positions.end - first).min(BATCH_ROWS as u64) as usize;
            let first = start.wrapping_add(step.wrapping_mul(first as i64));
            let ids: Vec<i64> =
                (0..rows as i64).map(|row| first.wrapping_add(step.wrapping_mul(row))).collect();
            self.feed_batch(Batch { columns: vec![ids.into()], rows }, None)?;
            if !self.wants_more() {
                break;
            }
        }
        Ok(())
    }

    pub fn feed_batch(
        &mut self,
        batch: Batch,
        mut selector: Option<&mut Selector<'_>>,
    ) -> Result<()> {
        let slots = self.program().source.slots.iter();
        let columns =
            Vec::from_iter(slots.zip(batch.columns).map(|(slot, column)| slot.conform(column)));
        let mut left = 0..batch.rows;
        while let Some(Range { start, end }) = self.morsel_size.take(&mut left) {
            let selection = selector.as_mut().and_then(|it| it.select(&columns, start..end));
            let data = MorselData::Columns { columns: &columns, start };
            self.feed(Morsel { data, len: end - start, selection })?;
        }
        Ok(())
    }

    pub fn feed_rows(&mut self, rows: RowSlice<'_>, wanted: Option<&[i8]>) -> Result<()> {
        let mut left = 0..rows.len();
        while let Some(Range { start, end }) = self.morsel_size.take(&mut left) {
            let selection = wanted.map(|wanted| of_flags(&wanted[start..end]));
            let rows = rows.slice(start, end - start);
            if wanted.is_none() {
                rows.prefetch_strings();
            }
            let data = MorselData::Rows(rows);
            self.feed(Morsel { data, len: end - start, selection: selection.as_deref() })?;
        }
        Ok(())
    }

    /// For each of `rows`, whether the pipeline's first probe has a match for it. Nothing is written.
    pub fn find_matches(&mut self, rows: RowSlice<'_>) -> Result<Vec<bool>> {
        let mut matched = Vec::with_capacity(rows.len());
        for start in (0..rows.len()).step_by(BATCH_ROWS) {
            let len = BATCH_ROWS.min(rows.len() - start);
            let morsel =
                Morsel { data: MorselData::Rows(rows.slice(start, len)), len, selection: None };
            matched.extend(interpreter::find_matches(morsel, &mut self.state)?);
        }
        Ok(matched)
    }

    fn feed(&mut self, morsel: Morsel<'_>) -> Result<()> {
        self.run.stop.check()?;
        if !self.wants_more() || morsel.selection.is_some_and(<[u32]>::is_empty) {
            self.morsel_size.learn(morsel.len, self.held_bytes());
            return Ok(());
        }
        let Self { state, output, .. } = self;
        state.growth.start_afresh();
        let relieve = &mut |state: &mut PipelineState<'a>| {
            state.stop.check()?;
            output.relieve(state).map(drop)
        };
        self.flow = match self.code {
            Some(code) if let Some(division) = self.program.division() => {
                Divided { whole: self.program, division, code: &**code }
                    .run(morsel, state, relieve)?
            }
            Some(code) => code.run(morsel, state, relieve)?,
            None => interpreter::run(morsel, state, relieve)?,
        };
        // Compiled code notices a limit only at the next row that reaches it, and none may come.
        if self.state.limits.iter().any(|limit| limit.keep == 0) {
            self.flow = Flow::Finished;
        }
        self.output.drop_losers_of_top_n(&mut self.state)?;
        self.morsel_size.learn(morsel.len, self.held_bytes());
        if self.output.relieve(&mut self.state)? {
            self.morsel_size.start_afresh();
        }
        Ok(())
    }

    fn open_sink(&mut self) -> Result<()> {
        self.state.sink = self.output.open()?;
        self.morsel_size.start_afresh();
        Ok(())
    }

    pub fn publish(self, block: &mut Block, measures: &mut Measures) -> Result<()> {
        for (probe, state) in self.program.probes().zip(self.state.probes) {
            let is_shared = !self.run.prepared.delivery(probe.table).is_local();
            let marks = state.marks.filter(|_| is_shared);
            block.extend(marks.map(|marks| (probe.table, BlockEntry::Marks(marks))));
        }
        self.run.counters.scanned_rows.fetch_add(self.scanned_rows, Relaxed);
        let rows = self.program.counters.iter().copied().zip(self.state.counts).collect();
        measures.add(Measures { rows, ..Measures::default() });
        self.output.publish(self.state.sink, block, measures)
    }
}
