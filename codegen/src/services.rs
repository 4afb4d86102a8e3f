//! What compiled code asks of Rust.
//!
//! Each service takes the context and three words. It never unwinds: a failure is left in the
//! context, and the result is then 0, on which the code returns at once.
//!
//! The code holds only live strings. Each is in the morsel, a join table, the task's constants, the
//! code's literals or the state's scratch, which all outlast the code's run, or has just been read
//! from the sink. A call outside folds of strings frees the string that it gave the time before: the code
//! carries no string from one turn of any other loop to the next.
#![allow(unsafe_code)]

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use firesteel_runtime::state::{GroupTable, RangeIndex, RowWriter, Update};
use firesteel_runtime::{
    PipelineState, RangeTerms, Relieve, Sink, SinkProgram, hash, too_many_rows,
};
use firesteel_types::{Datum, Error, Result, SequenceBuilder};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Service {
    /// `(call site, cells, count)`: puts the kernel's result for the cells in the first of them.
    /// Above its low 32 bits, the count has 0 in a fold of strings, and else a number of this call's own.
    CallKernel,
    /// Between two rows: lets the runtime empty the sink.
    Relieve,
    /// `(update, cells, group)`, with a cell for each of the update's arguments.
    UpdateCustom,
    /// `(partition)`: gives its cursor more rows.
    ExtendCursor,
    /// Lets the directory take another group.
    MakeRoom,
    /// `(address, length)`: the address of a copy that lives as long as the sink's rows.
    KeepString,
    CheckStop,
    /// `(update)`: fails.
    RaiseOverflow,
    RaiseTooManyRows,
    RaiseKeyOutOfRange,
    /// `(update, cells)`: 2 if the first cell is to replace the second as the extreme, and else 1.
    ReplacesExtreme,
    /// `(call site, length, position)`: fails as the kernel does for an array of that length.
    RaiseNoSuchElement,
    /// `(probe, cells)`, with a run's start and end and a limit for each range term: the narrowed
    /// start, and above it the end. This and the rest cannot fail.
    NarrowRun,
    /// `(address, length)`.
    HashString,
    /// `(address, length)`.
    IsAscii,
    /// `(address, address, length)`: -1, 0 or 1.
    CompareBytes,
}

/// A value as three words: its low and high bits (or its address and length), and its kind.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Cell(pub [u64; 3]);

impl Cell {
    pub const NULL: u64 = 0;
    pub const INT: u64 = 1;
    pub const FLOAT: u64 = 2;
    pub const BYTES: u64 = 3;

    pub fn new(value: Datum<'_>) -> Self {
        Self(match value {
            Datum::Null => [0, 0, Self::NULL],
            Datum::Int(int) => [int as u64, (int >> 64) as u64, Self::INT],
            Datum::Float(float) => [float.to_bits(), 0, Self::FLOAT],
            Datum::Bytes(bytes) => {
                [bytes.as_ptr().expose_provenance() as u64, bytes.len() as u64, Self::BYTES]
            }
        })
    }

    /// # Safety
    /// If it holds bytes, they live for `'a`.
    unsafe fn datum<'a>(self) -> Datum<'a> {
        match self.0 {
            [low, high, Self::INT] => {
                Datum::Int((u128::from(high) << 64 | u128::from(low)) as i128)
            }
            [bits, _, Self::FLOAT] => Datum::Float(f64::from_bits(bits)),
            // SAFETY: The caller promises that the bytes live.
            [address, length, Self::BYTES] => Datum::Bytes(unsafe { bytes(address, length) }),
            _ => Datum::Null,
        }
    }
}

/// # Safety
/// Unless `length` is 0, these bytes live for `'a`.
unsafe fn bytes<'a>(address: u64, length: u64) -> &'a [u8] {
    if length == 0 {
        return &[];
    }
    // SAFETY: As the caller promises.
    unsafe {
        slice::from_raw_parts(ptr::with_exposed_provenance(address as usize), length as usize)
    }
}

/// # Safety
/// `address` has `count` cells, whose bytes live throughout the call.
#[inline]
unsafe fn with_datums<'a, T>(
    address: u64,
    count: usize,
    read: impl FnOnce(&[Datum<'a>]) -> T,
) -> T {
    let cells = ptr::with_exposed_provenance::<Cell>(address as usize);
    // SAFETY: As the caller promises.
    let datum = |at: usize| unsafe { cells.add(at).read().datum() };
    match count {
        1 => read(&[datum(0)]),
        2 => read(&[datum(0), datum(1)]),
        3 => read(&[datum(0), datum(1), datum(2)]),
        4 => read(&[datum(0), datum(1), datum(2), datum(3)]),
        _ => read(&(0..count).map(datum).collect::<Vec<_>>()),
    }
}

/// Lives for one call of the compiled function.
pub(crate) struct Context<'a, 'task> {
    state: &'a mut PipelineState<'task>,
    relieve: Relieve<'a, 'task>,
    error: Option<Error>,
}

impl<'a, 'task> Context<'a, 'task> {
    pub fn new(state: &'a mut PipelineState<'task>, relieve: Relieve<'a, 'task>) -> Self {
        Self { state, relieve, error: None }
    }

    pub fn into_error(self) -> Error {
        self.error.unwrap_or_else(|| {
            Error::internal("a function's IR fails where its Rust body does not")
        })
    }

    #[inline]
    fn attempt(&mut self, service: impl FnOnce(&mut Self) -> Result<u64>) -> u64 {
        let outcome = catch_unwind(AssertUnwindSafe(|| service(self)));
        outcome.unwrap_or_else(|panic| Err(Error::from_panic(&*panic))).unwrap_or_else(|error| {
            self.error = Some(error);
            0
        })
    }

    #[inline]
    fn writer(&mut self) -> &mut RowWriter {
        match &mut self.state.sink {
            Sink::Rows(writer) => writer,
            Sink::Groups(groups) => groups.writer(),
            _ => unreachable!("only code that writes rows asks for pages"),
        }
    }

    fn groups(&mut self) -> &mut GroupTable<'task> {
        let Sink::Groups(groups) = &mut self.state.sink else {
            unreachable!("only aggregates have groups")
        };
        groups
    }

    /// `next` gives the values of [`Service::NarrowRun`] in turn.
    #[inline]
    fn narrow<'v>(&self, probe: usize, next: &mut impl FnMut() -> Datum<'v>) -> Range<u32> {
        let run = next().as_i64() as u32..next().as_i64() as u32;
        let terms = self.state.program.probes().nth(probe).and_then(|probe| probe.ranges.as_ref());
        let Some((index, terms)) = self.state.probes[probe].table.ranges().zip(terms) else {
            return run;
        };
        let limits = [0, 1].map(|side| match &terms.0[side] {
            Some(term) => RangeIndex::rank_of(next()).unwrap_or(term.of_null),
            None => RangeTerms::OPEN[side],
        });
        index.narrow(run, limits)
    }

    fn update(&self, position: u64) -> &'task Update {
        let SinkProgram::Groups { grouping, .. } = &self.state.program.sink else {
            unreachable!("only aggregates have updates")
        };
        &grouping.updates[position as usize]
    }
}

impl Service {
    pub fn address(self) -> usize {
        macro_rules! service {
            (|$context:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {{
                /// # Safety
                /// The words are what the variant of `Service` documents.
                unsafe extern "C" fn call(
                    $context: &mut Context<'_, '_>,
                    $a: u64,
                    $b: u64,
                    $c: u64,
                ) -> u64 {
                    $body
                }
                (call as *const ()).expose_provenance()
            }};
        }
        macro_rules! fallible {
            (|$context:pat_param, $a:pat_param, $b:pat_param, $c:pat_param| $body:expr) => {
                service!(|context, $a, $b, $c| context.attempt(|$context| $body))
            };
        }
        match self {
            Self::CallKernel => fallible!(|context, site, cells, count| {
                let site = &context.state.program.calls[site as usize];
                let arena = context.state.scratch.arena_of((count >> 32) as usize);
                // SAFETY: The code has filled `count` cells with live values.
                let result = unsafe {
                    with_datums(cells, count as u32 as usize, |args| site.kernel.call(args, arena))
                };
                let result = Cell::new(result.map_err(|error| error.at(site.span))?);
                // SAFETY: `Ir::cells` leaves room for one cell, even for a call without arguments.
                unsafe { ptr::with_exposed_provenance_mut::<Cell>(cells as usize).write(result) };
                Ok(1)
            }),
            Self::Relieve => {
                fallible!(|context, _, _, _| (context.relieve)(context.state).map(|()| 1))
            }
            Self::UpdateCustom => fallible!(|context, update, cells, group| {
                let count = context.update(update).args.len();
                let group = ptr::with_exposed_provenance_mut(group as usize);
                // SAFETY: The code has filled a cell for each argument with a live value, and has
                // found the group in this table.
                unsafe {
                    with_datums(cells, count, |args| {
                        context.groups().update_custom(group, update as usize, args)
                    })?
                };
                Ok(1)
            }),
            Self::ExtendCursor => fallible!(|context, partition, _, _| {
                context.writer().extend_cursor(partition as usize).map(|()| 1)
            }),
            Self::MakeRoom => {
                fallible!(|context, _, _, _| context.groups().make_room(1).map(|()| 1))
            }
            Self::KeepString => fallible!(|context, address, length, _| {
                // SAFETY: The code holds only live strings.
                let string = unsafe { bytes(address, length) };
                Ok(context.writer().keep(string)?.expose_provenance() as u64)
            }),
            Self::CheckStop => fallible!(|context, _, _, _| context.state.stop.check().map(|()| 1)),
            Self::RaiseOverflow => {
                fallible!(|context, update, _, _| Err(context.update(update).overflow()))
            }
            Self::RaiseTooManyRows => fallible!(|_, _, _, _| Err(too_many_rows())),
            Self::RaiseKeyOutOfRange => fallible!(|_, _, _, _| Err(GroupTable::key_out_of_range())),
            Self::ReplacesExtreme => fallible!(|context, update, cells, _| {
                let update = context.update(update);
                // SAFETY: The code has filled two cells with live values.
                let replaces = unsafe { with_datums(cells, 2, |it| update.replaces(it[0], it[1])) };
                Ok(1 + u64::from(replaces))
            }),
            Self::RaiseNoSuchElement => fallible!(|context, site, length, position| {
                let (site, mut array) =
                    (&context.state.program.calls[site as usize], SequenceBuilder::default());
                (0..length).for_each(|_| array.push_raw(None));
                let array = array.finish()?;
                let args = [Datum::Bytes(&array), Datum::from(position as i64)];
                let outcome = site.kernel.call(&args, &context.state.scratch.arena);
                outcome.map(|_| 0).map_err(|error| error.at(site.span))
            }),
            Self::NarrowRun => service!(|context, probe, cells, _| {
                let cells = ptr::with_exposed_provenance::<Cell>(cells as usize);
                // SAFETY: The code has filled as many cells with live values as are asked for here.
                let mut values = (0..).map(|at| unsafe { cells.add(at).read().datum() });
                let run = context.narrow(probe as usize, &mut || values.next().into());
                u64::from(run.start) | u64::from(run.end) << 32
            }),
            Self::HashString => service!(|_, address, length, _| {
                // SAFETY: The code holds only live strings.
                hash::string_word(unsafe { bytes(address, length) })
            }),
            Self::IsAscii => service!(|_, address, length, _| {
                // SAFETY: The code holds only live strings.
                unsafe { bytes(address, length) }.is_ascii().into()
            }),
            Self::CompareBytes => service!(|_, a, b, length| {
                // SAFETY: The code holds only live strings, and neither is shorter than `length`.
                let (a, b) = unsafe { (bytes(a, length), bytes(b, length)) };
                a.cmp(b) as i64 as u64
            }),
        }
    }
}
