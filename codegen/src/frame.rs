//! The frame through which compiled code finds its data, and the call into that code.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::sync::Arc;

use firesteel_plan::stages::Slot;
use firesteel_runtime::state::TableShape;
use firesteel_runtime::{CompiledPipeline, Flow, Morsel, MorselData, PipelineState, Relieve, Sink};
use firesteel_types::{BATCH_ROWS, Column, Error, Result, match_values};

use crate::native::{Executable, Target};
use crate::parts::{Part, resolve};
use crate::pipeline::Emitted;
use crate::services::{Cell, Context};

/// A frame is these two words and then a word for each [`Word`] that the code asked for.
pub(crate) const CONTEXT_OFFSET: i32 = 0;
pub(crate) const RESULT_OFFSET: i32 = 8;
pub(crate) const FIXED_WORDS: usize = 2;

/// What the function returns.
#[derive(Clone, Copy)]
pub(crate) enum Status {
    Continue,
    Finished,
    /// The context has the error.
    Failed,
}

static ALL_VALID: [i8; BATCH_ROWS] = [1; BATCH_ROWS];
static ALL_SELECTED: [u32; BATCH_ROWS] = {
    let (mut positions, mut at) = ([0; BATCH_ROWS], 0);
    while at < BATCH_ROWS {
        positions[at] = at as u32;
        at += 1;
    }
    positions
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Word {
    /// How many rows are selected, and their positions as `u32`s.
    Count,
    Selection,
    /// Room for a selection that the code makes itself.
    SpareSelection,
    SourceRows,
    Source(usize, ColumnBuffer),
    Part(usize, ColumnBuffer),
    Lookup(usize, ColumnBuffer),
    LastOfLookup(usize),
    /// A field of the [`Cell`] of an input.
    Input(usize, usize),
    Table(usize, TablePart),
    Limit(usize),
    /// The `u64`s in which the pipeline counts rows.
    Counts,
    Cursors,
    Directory,
    GroupArray,
    /// The `u64`s of the [`Growth`](firesteel_runtime::Growth): its pool's bytes, and their limit.
    SinkBytes,
    SinkLimit,
}

/// A buffer of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ColumnBuffer {
    /// The fixed-width values, or the bytes of all strings.
    Values,
    Starts,
    Ends,
    Valid,
    /// What a position is masked with to find its validity byte: 0 if the column has none.
    ValidMask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TablePart {
    Rows,
    Len,
    Marks,
    IsHashed,
    Min,
    Span,
    Words,
    Starts,
    Shift,
    /// That of its range index, or 0.
    Order,
}

pub(crate) struct NativePipeline {
    code: Executable,
    words: Vec<Word>,
    parts: Vec<Part>,
    shapes: Vec<TableShape>,
    /// The code has the addresses of these.
    _literals: Vec<Arc<[u8]>>,
    _target: Arc<Target>,
}

impl NativePipeline {
    pub fn new(
        emitted: Emitted,
        shapes: &[TableShape],
        target: Arc<Target>,
        name: &str,
    ) -> Result<Self> {
        let Emitted { function, words, parts, literals, .. } = emitted;
        let code = target.compile(function, name)?;
        Ok(Self {
            code,
            words,
            parts,
            shapes: shapes.to_vec(),
            _literals: literals,
            _target: target,
        })
    }

    /// What the code assumes of its input, beyond what its program says.
    fn fits(&self, morsel: Morsel<'_>, state: &PipelineState<'_>) -> bool {
        let source = &state.program.source;
        let source_fits = match morsel.data() {
            MorselData::Columns { columns, start } => {
                let fits = |(column, slot): (&Column, &Slot)| {
                    column.values.repr() == slot.repr() && start + morsel.rows() <= column.len()
                };
                source.layout.is_none() && columns.iter().zip(&source.slots).all(fits)
            }
            MorselData::Rows(rows) => {
                source.layout.as_deref().is_some_and(|ours| std::ptr::eq(ours, rows.layout()))
            }
        };
        let tables_fit = self.shapes.iter().zip(&state.probes).all(|(assumed, probe)| {
            let shape = probe.table.index().shape;
            let either = matches!(shape, TableShape::Ranked | TableShape::Hashed);
            *assumed == shape || *assumed == TableShape::RankedOrHashed && either
        });
        // `ALL_VALID`, which stands in for missing validity bytes, is only as long as a batch.
        let mut lookups = state.program.lookups.iter().zip(&state.constants.lookups);
        let lookups_fit = lookups.all(|(lookup, entries)| {
            !lookup.nullable || entries.valid.is_some() || entries.len() <= BATCH_ROWS
        });
        source_fits && tables_fit && lookups_fit && morsel.rows() <= BATCH_ROWS
    }
}

impl CompiledPipeline for NativePipeline {
    fn run<'task>(
        &self,
        morsel: Morsel<'_>,
        state: &mut PipelineState<'task>,
        relieve: Relieve<'_, 'task>,
    ) -> Result<Flow> {
        if !self.fits(morsel, state) {
            return Err(Error::internal("compiled code is given input that it was not made for"));
        }
        state.scratch.arena.reset();
        if let MorselData::Columns { columns, start } = morsel.data() {
            state.scratch.columns = resolve(&self.parts, columns, start, morsel.rows())?;
        }
        let mut spare = MaybeUninit::<[u32; BATCH_ROWS]>::uninit();
        let mut frame = Vec::with_capacity(FIXED_WORDS + self.words.len());
        frame.extend([0; FIXED_WORDS]);
        frame.extend(
            self.words.iter().map(|word| value_of(*word, morsel, state, spare.as_mut_ptr())),
        );
        let mut context = Context::new(state, relieve);
        frame[0] = address(&raw mut context);
        // SAFETY: The code has this signature. It was made for the state's program, and `fits` has
        // checked the rest of what it assumes. Each address in the frame outlives the call.
        let status = unsafe {
            let code: unsafe extern "C" fn(*mut u64) -> u64 =
                std::mem::transmute(self.code.address());
            code(frame.as_mut_ptr())
        };
        match status {
            _ if status == Status::Continue as u64 => Ok(Flow::Continue),
            _ if status == Status::Finished as u64 => Ok(Flow::Finished),
            _ => Err(context.into_error()),
        }
    }
}

fn address<T>(pointer: *const T) -> u64 {
    pointer.expose_provenance() as u64
}

fn value_of(
    word: Word,
    morsel: Morsel<'_>,
    state: &mut PipelineState<'_>,
    spare: *mut [u32; BATCH_ROWS],
) -> u64 {
    match (word, morsel.data(), &mut state.sink) {
        (Word::Count, ..) => morsel.selection().map_or(morsel.rows(), <[u32]>::len) as u64,
        (Word::Selection, ..) => address(morsel.selection().unwrap_or(&ALL_SELECTED).as_ptr()),
        (Word::SpareSelection, ..) => address(spare),
        (Word::SourceRows, MorselData::Rows(rows), _) => address(rows.address()),
        (Word::Source(at, part), MorselData::Columns { columns, start }, _) => {
            buffer_of(&columns[at], part, start)
        }
        (Word::Part(at, part), ..) => buffer_of(&state.scratch.columns[at], part, 0),
        (Word::Lookup(at, part), ..) => buffer_of(&state.constants.lookups[at], part, 0),
        (Word::LastOfLookup(at), ..) => state.constants.lookups[at].len() as u64 - 1,
        (Word::Input(at, field), ..) => Cell::new(state.input(at).datum()).0[field],
        (Word::Table(at, part), ..) => {
            let probe = &state.probes[at];
            let index = probe.table.index();
            match part {
                TablePart::Rows => address(probe.table.rows().address()),
                TablePart::Len => probe.table.len() as u64,
                TablePart::Marks => probe.marks.as_ref().map_or(0, |it| address(it.address())),
                TablePart::IsHashed => (index.shape == TableShape::Hashed).into(),
                TablePart::Min => index.min as u64,
                TablePart::Span => index.span,
                TablePart::Words => address(index.words.as_ptr()),
                TablePart::Starts => address(index.starts.as_ptr()),
                TablePart::Shift => index.shift.into(),
                TablePart::Order => {
                    probe.table.ranges().map_or(0, |it| address(it.order().as_ptr()))
                }
            }
        }
        (Word::Limit(at), ..) => address(&raw mut state.limits[at]),
        (Word::SinkBytes, ..) => address(state.growth.pool.used_address()),
        (Word::SinkLimit, ..) => address(&raw const state.growth.limit),
        (Word::Counts, ..) => address(state.counts.as_mut_ptr()),
        (Word::Cursors, _, Sink::Rows(writer)) => address(writer.cursors()),
        (Word::Cursors, _, Sink::Groups(groups)) => address(groups.writer().cursors()),
        (Word::Directory, _, Sink::Groups(groups)) => address(groups.directory().header()),
        (Word::GroupArray, _, Sink::Groups(groups)) => address(groups.array()),
        _ => unreachable!("{word:?} does not fit the pipeline's source or sink"),
    }
}

/// The address of the entry for row `start`.
fn buffer_of(column: &Column, part: ColumnBuffer, start: usize) -> u64 {
    match part {
        ColumnBuffer::Valid => {
            address(column.valid.as_ref().map_or(&ALL_VALID[..], |valid| &valid[start..]).as_ptr())
        }
        ColumnBuffer::ValidMask => column.valid.as_ref().map_or(0, |_| u64::MAX),
        ColumnBuffer::Starts => address(column.values.packed().starts()[start..].as_ptr()),
        ColumnBuffer::Ends => address(column.values.packed().ends()[start..].as_ptr()),
        ColumnBuffer::Values => match_values!(&column.values,
            buffer => address(buffer[start..].as_ptr()),
            strings => address(strings.data().as_ptr())),
    }
}
