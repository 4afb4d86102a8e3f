//! What a back end is given to run a pipeline.

use std::sync::Arc;

use firesteel_functions::Bump;
use firesteel_plan::Input;
use firesteel_types::{CancelToken, Column, Error, Result, Value};

use crate::interpreter::Learned;
use crate::state::{JoinTable, Marks, RowSlice, TableShape};
use crate::{MemoryPool, Program, Sink};

/// Turns a pipeline into native code.
pub trait Compiler: Send + Sync {
    /// `shapes` has what may be assumed of each probe's table. Profilers show the `name`.
    /// Fails with `NOT_IMPLEMENTED` on a machine that cannot run compiled code.
    fn compile(
        &self,
        program: &Program,
        shapes: &[TableShape],
        name: &str,
    ) -> Result<Arc<dyn CompiledPipeline>>;

    /// The code that `compile` makes, for people to read.
    fn listing(&self, program: &Program, shapes: &[TableShape]) -> Result<String>;
}

/// Serves every program that is bound from an equal pipeline over equal buffers.
pub trait CompiledPipeline: Send + Sync {
    fn run<'task>(
        &self,
        morsel: Morsel<'_>,
        state: &mut PipelineState<'task>,
        relieve: Relieve<'_, 'task>,
    ) -> Result<Flow>;
}

/// What a back end calls between two rows once the [`Growth`] is due, since one morsel may make any
/// number of rows. It may empty the sink. Every address that compiled code has stays valid.
pub type Relieve<'a, 'task> = &'a mut dyn FnMut(&mut PipelineState<'task>) -> Result<()>;

/// Tells when the sink has grown by so much that it may have to be spilled.
pub struct Growth {
    /// What the sink draws from.
    pub pool: Arc<MemoryPool>,
    /// It is due once the pool has more bytes than this.
    pub limit: u64,
    /// The bytes that may be added from one check to the next.
    pub(crate) allowance: u64,
}

impl Growth {
    pub(crate) fn is_due(&self) -> bool {
        self.pool.used() > self.limit
    }

    pub(crate) fn start_afresh(&mut self) {
        self.limit = self.pool.used().saturating_add(self.allowance);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// A limit is reached, so no more input is needed.
    Finished,
}

/// At most [`BATCH_ROWS`](firesteel_types::BATCH_ROWS) rows of a pipeline's source.
#[derive(Clone, Copy, Debug)]
pub struct Morsel<'a> {
    pub(crate) data: MorselData<'a>,
    pub(crate) len: usize,
    pub(crate) selection: Option<&'a [u32]>,
}

#[derive(Clone, Copy, Debug)]
pub enum MorselData<'a> {
    /// The morsel begins at row `start` of columns that have the forms of the source's slots.
    Columns {
        columns: &'a [Column],
        start: usize,
    },
    Rows(RowSlice<'a>),
}

impl<'a> Morsel<'a> {
    pub fn data(&self) -> MorselData<'a> {
        self.data
    }

    /// The rows in `data`, selected or not.
    pub fn rows(&self) -> usize {
        self.len
    }

    /// The positions of the rows to process, each below `rows()`; `None` for all.
    pub fn selection(&self) -> Option<&'a [u32]> {
        self.selection
    }
}

/// One task's state for one pipeline.
pub struct PipelineState<'a> {
    pub program: &'a Program,
    pub constants: &'a Constants,
    /// The value of [`Input::Cutoff`].
    pub cutoff: Value,
    /// One for each probe, in order.
    pub probes: Vec<ProbeState>,
    /// One for each limit, in order.
    pub limits: Vec<LimitState>,
    /// One for each of [`Program::counters`].
    pub counts: Vec<u64>,
    pub sink: Sink<'a>,
    pub growth: Growth,
    pub stop: &'a Stop,
    pub scratch: Scratch,
    pub(crate) learned: Learned,
}

/// What compiled code makes for one morsel. It lasts until the code runs again.
#[derive(Default)]
pub struct Scratch {
    /// The strings that kernels make within folds of strings.
    pub arena: Bump,
    /// For each other place where the code calls a kernel: the string of its latest call.
    arenas_of_calls: Vec<Bump>,
    /// The parts of the source's nested values.
    pub columns: Vec<Column>,
}

impl Scratch {
    /// For 0, the shared arena. For any other number, that call's own, which it empties.
    #[inline]
    pub fn arena_of(&mut self, call: usize) -> &Bump {
        let Some(position) = call.checked_sub(1) else { return &self.arena };
        if self.arenas_of_calls.len() < call {
            self.arenas_of_calls.resize_with(call, Bump::new);
        }
        let arena = &mut self.arenas_of_calls[position];
        arena.reset();
        arena
    }
}

impl PipelineState<'_> {
    /// The value of the input at this position among the program's.
    pub fn input(&self, position: usize) -> &Value {
        match self.program.inputs[position] {
            Input::Cutoff => &self.cutoff,
            _ => &self.constants.inputs[position],
        }
    }
}

/// What is the same for all tasks of a pipeline in one run.
#[derive(Debug)]
pub struct Constants {
    /// The values of [`Program::inputs`].
    pub inputs: Vec<Value>,
    /// The entries of [`Program::lookups`], at least one each, in the form that their facts give.
    pub lookups: Vec<Column>,
}

#[derive(Clone, Debug)]
pub struct ProbeState {
    pub table: Arc<JoinTable>,
    /// Present if the probe marks.
    pub marks: Option<Arc<Marks>>,
}

impl ProbeState {
    /// No row of `table` has matched yet.
    pub(crate) fn new(table: Arc<JoinTable>, marks: bool, pool: &Arc<MemoryPool>) -> Result<Self> {
        Ok(Self { marks: marks.then(|| Marks::new(table.len(), pool)).transpose()?, table })
    }
}

/// The rows that are still to be skipped, and then to be kept.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LimitState {
    pub skip: u64,
    pub keep: u64,
}

/// Tells a task to stop, because the user cancelled the query or the task is no longer needed.
#[derive(Clone, Debug)]
pub struct Stop {
    pub(crate) cancelled: CancelToken,
}

impl Stop {
    pub fn check(&self) -> Result<()> {
        self.cancelled.check().and_then(|()| CancelToken::check_current())
    }
}

pub fn too_many_rows() -> Error {
    let message = "A subquery that is used as a value gives more than one row.";
    Error::new("SCALAR_SUBQUERY_TOO_MANY_ROWS", message)
}
