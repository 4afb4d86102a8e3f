//! The vectorized back end: each operator handles a whole chunk before the next one starts.

mod chunk;
mod chunk_size;
mod evaluate;
mod item_loops;
mod pieces;
mod probe;
mod sink_input;
mod tabulate;

use std::rc::Rc;
use std::sync::Arc;

use firesteel_plan::stages::{FirstRows, Slot};
use firesteel_plan::{Bound, ColumnId, Input};
use firesteel_types::{BATCH_ROWS, Batch, Column, Error, Result, Value, with_stack};

use self::chunk::{Chunk, ColumnLocations, Stored};
use self::chunk_size::ChunkSizes;
use self::evaluate::Evaluator;
use self::pieces::Site;
use self::sink_input::SinkInput;
use self::tabulate::Tabulations;
use crate::program::After;
use crate::state::{RowBlock, RowSlice};
use crate::window::first_rows;
use crate::{Flow, MemoryPool, Morsel, MorselData, Operator, PipelineState, Program, Relieve};

/// After a hint has dropped few rows, so many chunks pass without it.
const CHUNKS_BETWEEN_TRIES: u32 = 64;

/// What the interpreter keeps from one morsel of a task to the next.
pub(crate) struct Learned {
    tabulations: Rc<Tabulations>,
    sizes: Rc<ChunkSizes>,
    chunks_without_hint: u32,
}

impl Learned {
    /// One column may take about `allowance` bytes.
    pub fn new(allowance: u64) -> Self {
        let sizes = Rc::new(ChunkSizes::new(allowance as usize));
        Self { tabulations: Rc::default(), sizes, chunks_without_hint: 0 }
    }
}

/// Runs the core on a batch of its source.
pub(crate) type RunCore<'a, 'task> =
    &'a mut dyn FnMut(Batch, &mut PipelineState<'task>) -> Result<Flow>;

/// Where rows go that pass all operators.
enum Exit<'a, 'task> {
    Sink(Relieve<'a, 'task>),
    Core(RunCore<'a, 'task>),
    /// No row gets that far.
    None,
}

pub(crate) fn run<'task>(
    morsel: Morsel<'_>,
    state: &mut PipelineState<'task>,
    relieve: Relieve<'_, 'task>,
) -> Result<Flow> {
    let program = state.program;
    interpret(program, state, Exit::Sink(relieve), |interpreter| {
        interpreter.push_morsel(&program.operators, morsel, &program.locations)
    })
}

/// Makes the source of the core, which is the program of `state`.
pub(crate) fn run_before<'task>(
    whole: &Program,
    operators: &[Operator],
    morsel: Morsel<'_>,
    state: &mut PipelineState<'task>,
    run_core: RunCore<'_, 'task>,
) -> Result<Flow> {
    interpret(whole, state, Exit::Core(run_core), |interpreter| {
        interpreter.push_morsel(operators, morsel, &whole.locations)
    })
}

/// Takes the rows that the core has `written` for `morsel` into the sink of the `whole` program.
pub(crate) fn run_after<'task>(
    whole: &Program,
    after: &After,
    morsel: Morsel<'_>,
    written: &RowBlock,
    state: &mut PipelineState<'task>,
    relieve: Relieve<'_, 'task>,
) -> Result<()> {
    let core = state.program;
    interpret(whole, state, Exit::Sink(relieve), |interpreter| {
        let source = Chunk::of_source(morsel, &core.locations);
        let most_bytes = interpreter.evaluator.sizes.allowance();
        for slices in RowSlice::portions(written.all_slices(), 4 * BATCH_ROWS, most_bytes) {
            let Batch { columns, rows } = RowSlice::batch_of(&slices)?;
            let positions = columns[0].values.to_ints::<i16>();
            let positions = Vec::from_iter(positions.iter().map(|at| *at as u32));
            let is_whole_morsel = rows == morsel.len
                && (!after.repeats_rows || positions.iter().copied().eq(0..rows as u32));
            for (start, positions) in (0..).step_by(BATCH_ROWS).zip(positions.chunks(BATCH_ROWS)) {
                let chunk = source.child((!is_whole_morsel).then_some(positions), Stored::Nothing);
                for (field, column) in after.layout.fields.iter().zip(&columns).skip(1) {
                    chunk.define(field.slot.id, column.slice(start, positions.len()));
                }
                interpreter.push(&after.operators, &chunk)?;
            }
        }
        Ok(())
    })
}

/// For each row, whether the probe that the pipeline starts with has a match for it.
pub(crate) fn find_matches(morsel: Morsel<'_>, state: &mut PipelineState<'_>) -> Result<Vec<bool>> {
    let program = state.program;
    let Some(Operator::Probe(position, probe)) = program.operators.first() else {
        return Err(Error::internal("a shuffled join's pipeline does not start with its probe"));
    };
    interpret(program, state, Exit::None, |interpreter| {
        interpreter.find_matches(*position, probe, &Chunk::of_source(morsel, &program.locations))
    })
}

/// Gives each table that is probed by ranges an index for them.
pub(crate) fn index_ranges(state: &mut PipelineState<'_>, pool: &Arc<MemoryPool>) {
    let program = state.program;
    for (position, probe) in program.probes().enumerate() {
        if let Some(terms) = &probe.ranges {
            interpret(program, state, Exit::None, |it| it.index_ranges(position, terms, pool));
        }
    }
}

fn interpret<'task, T>(
    program: &Program,
    state: &mut PipelineState<'task>,
    exit: Exit<'_, 'task>,
    work: impl FnOnce(&mut Interpreter<'_, 'task>) -> T,
) -> T {
    let (constants, cutoff) = (state.constants, state.cutoff.clone());
    let tabulations = Rc::clone(&state.learned.tabulations);
    let sizes = Rc::clone(&state.learned.sizes);
    let evaluator = Evaluator {
        input: &|input| match input {
            Input::Cutoff => cutoff.clone(),
            _ => constants.inputs[program.input_position(input)].clone(),
        },
        lookup: &|id| constants.lookups[program.lookup_position(id)].clone(),
        tabulations: &tabulations,
        sizes: &sizes,
    };
    // Borrowed again, for as long as the evaluator lives.
    let exit = match exit {
        Exit::Sink(relieve) => Exit::Sink(&mut *relieve),
        Exit::Core(run_core) => Exit::Core(&mut *run_core),
        Exit::None => Exit::None,
    };
    work(&mut Interpreter { evaluator, program, state, exit })
}

/// The value of `expr` for each of `entries`, which it knows as the column `entry`.
pub(crate) fn map_column(
    expr: &Bound,
    entry: ColumnId,
    entries: &Column,
    input: &dyn Fn(Input) -> Value,
) -> Result<Column> {
    let data = MorselData::Columns { columns: std::slice::from_ref(entries), start: 0 };
    let locations = ColumnLocations::from_iter([(entry, (None, 0))]);
    let chunk = Chunk::of_source(Morsel { data, len: entries.len(), selection: None }, &locations);
    let (tabulations, sizes) = (&Tabulations::default(), &ChunkSizes::new(usize::MAX));
    Evaluator { input, lookup: &|_| unreachable!("lookup tables do not nest"), tabulations, sizes }
        .evaluate(expr, &chunk)
}

struct Interpreter<'a, 'task> {
    evaluator: Evaluator<'a>,
    program: &'a Program,
    state: &'a mut PipelineState<'task>,
    exit: Exit<'a, 'task>,
}

impl Interpreter<'_, '_> {
    fn push_morsel(
        &mut self,
        operators: &[Operator],
        morsel: Morsel<'_>,
        locations: &ColumnLocations,
    ) -> Result<Flow> {
        let source = Chunk::of_source(morsel, locations);
        match morsel.selection {
            Some(selection) => self.push(operators, &source.select(selection)),
            None => self.push(operators, &source),
        }
    }

    /// Takes a chunk of at most [`BATCH_ROWS`] through `operators` and into the sink.
    fn push(&mut self, operators: &[Operator], chunk: &Chunk<'_>) -> Result<Flow> {
        debug_assert!(chunk.rows <= BATCH_ROWS);
        if chunk.rows == 0 {
            return Ok(Flow::Continue);
        }
        let Some((operator, rest)) = operators.split_first() else {
            return self.leave(chunk);
        };
        let (evaluator, stop, exprs) = (self.evaluator, self.state.stop, || operator.exprs());
        let site = Site::of(operator, &exprs);
        with_stack(|| match operator {
            Operator::Filter(condition) => evaluator.in_pieces(
                site,
                chunk,
                stop,
                &|piece| evaluator.select(condition, piece),
                &mut |piece, passed| self.push(rest, &piece.select(&passed)),
            ),
            Operator::Compute(id, expr) => evaluator.in_pieces(
                site,
                chunk,
                stop,
                &|piece| evaluator.evaluate(expr, piece),
                &mut |piece, column| {
                    piece.define(*id, column);
                    self.push(rest, piece)
                },
            ),
            Operator::Probe(position, probe) => evaluator.in_pieces(
                site,
                chunk,
                stop,
                &|piece| evaluator.evaluate_all(&probe.keys, piece),
                &mut |piece, keys| self.probe(*position, probe, &keys, rest, piece),
            ),
            Operator::Expand { slots, projections } => self.expand(slots, projections, rest, chunk),
            Operator::Repeat { times, position } => evaluator.in_pieces(
                site,
                chunk,
                stop,
                &|piece| evaluator.evaluate(times, piece),
                &mut |piece, times| self.repeat(&times, *position, rest, piece),
            ),
            Operator::KeepFirst(first) => self.keep_first(first, rest, chunk),
            Operator::Count(position) => {
                self.state.counts[*position] += chunk.rows as u64;
                self.push(rest, chunk)
            }
            Operator::Limit { position, .. } => {
                let limit = &mut self.state.limits[*position];
                let skipped = limit.skip.min(chunk.rows as u64);
                let kept = limit.keep.min(chunk.rows as u64 - skipped);
                (limit.skip, limit.keep) = (limit.skip - skipped, limit.keep - kept);
                let reached = limit.keep == 0;
                let selection: Vec<u32> = (skipped as u32..(skipped + kept) as u32).collect();
                let flow = self.push(rest, &chunk.select(&selection))?;
                Ok(if reached { Flow::Finished } else { flow })
            }
        })
    }

    fn expand(
        &mut self,
        slots: &[Slot],
        projections: &[Vec<Bound>],
        rest: &[Operator],
        chunk: &Chunk<'_>,
    ) -> Result<Flow> {
        let evaluator = self.evaluator;
        for projection in projections {
            let flow = evaluator.in_pieces(
                Site::of(projection, &|| projection.iter().collect()),
                chunk,
                self.state.stop,
                &|piece| evaluator.evaluate_all(projection, piece),
                &mut |piece, columns| {
                    let copy = piece.child(None, Stored::Nothing);
                    slots.iter().zip(columns).for_each(|(slot, it)| copy.define(slot.id, it));
                    self.push(rest, &copy)
                },
            )?;
            if flow == Flow::Finished {
                return Ok(flow);
            }
        }
        Ok(Flow::Continue)
    }

    fn keep_first(
        &mut self,
        first: &FirstRows,
        rest: &[Operator],
        chunk: &Chunk<'_>,
    ) -> Result<Flow> {
        if let Some(fewer) = self.state.learned.chunks_without_hint.checked_sub(1) {
            self.state.learned.chunks_without_hint = fewer;
            return self.push(rest, chunk);
        }
        let kept = first_rows(first, chunk.rows, |slot| chunk.column(slot.id))?;
        if 3 * kept.len() > 2 * chunk.rows {
            self.state.learned.chunks_without_hint = CHUNKS_BETWEEN_TRIES;
        }
        self.push(rest, &chunk.select(&kept))
    }

    fn repeat(
        &mut self,
        times: &Column,
        position: ColumnId,
        rest: &[Operator],
        chunk: &Chunk<'_>,
    ) -> Result<Flow> {
        let times = times.values.to_ints::<i64>();
        let (mut row, mut done) = (0, 0);
        loop {
            self.state.stop.check()?;
            let (mut rows, mut positions) =
                (Vec::with_capacity(BATCH_ROWS), Vec::<i64>::with_capacity(BATCH_ROWS));
            while row < times.len() && rows.len() < BATCH_ROWS {
                let end = times[row].clamp(done, done + (BATCH_ROWS - rows.len()) as i64);
                positions.extend(done..end);
                rows.resize(positions.len(), row as u32);
                (row, done) = if end < times[row] { (row, end) } else { (row + 1, 0) };
            }
            let repeated = chunk.child(Some(&rows), Stored::Nothing);
            repeated.define(position, positions.into());
            let flow = self.push(rest, &repeated)?;
            if flow == Flow::Finished || rows.len() < BATCH_ROWS {
                return Ok(flow);
            }
        }
    }

    /// Takes rows that have passed all operators to the exit.
    fn leave(&mut self, chunk: &Chunk<'_>) -> Result<Flow> {
        if let Exit::Core(run_core) = &mut self.exit {
            let slots = self.state.program.source.slots.iter();
            let columns = slots.map(|slot| Ok(slot.conform(chunk.column(slot.id)?)));
            let batch = Batch { columns: columns.collect::<Result<_>>()?, rows: chunk.rows };
            return run_core(batch, self.state);
        }
        let (evaluator, sink) = (self.evaluator, &self.program.sink);
        evaluator.in_pieces(
            Site::of(sink, &|| sink.exprs()),
            chunk,
            self.state.stop,
            &|piece| SinkInput::of(sink, &evaluator, piece),
            &mut |piece, input| {
                input.write(piece.rows, &mut self.state.sink)?;
                if self.state.growth.is_due()
                    && let Exit::Sink(relieve) = &mut self.exit
                {
                    relieve(self.state)?;
                }
                Ok(Flow::Continue)
            },
        )
    }
}
