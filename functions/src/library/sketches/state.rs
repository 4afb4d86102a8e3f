//! The aggregates that build a sketch from values, and those that merge sketches.

use bumpalo::Bump;
use firesteel_types::{DataType, Datum, Result};

use crate::library::aggregates::state::{read, write};
use crate::typed::Output;
use crate::{AggregateOverload, AggregateState, Overload};

/// Makes a sketch of rows.
pub(super) trait Builder: Clone + Send + Sync + 'static {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()>;
    fn sketch(&self) -> Vec<u8>;
    fn heap_size(&self) -> usize;
}

/// Makes one sketch of many.
pub(super) trait Merger: Clone + Send + Sync + 'static {
    fn add(&mut self, sketch: &[u8]) -> Result<()>;
    fn sketch(&self) -> Vec<u8>;
    fn heap_size(&self) -> usize;

    /// The value of the aggregate.
    fn result<'a>(&self, arena: &'a Bump) -> Result<Datum<'a>> {
        self.sketch().write(arena)
    }
}

/// The aggregate that merges the sketches in its first argument.
pub(super) fn merging(parameters: Vec<DataType>, merger: impl Merger) -> AggregateOverload {
    AggregateOverload::of(parameters, DataType::Binary, Merging { merger, has_input: false })
}

/// The aggregate that gives its rows to `builder`, and the sketches of all tasks to `merger`.
pub(super) fn building(
    parameters: Vec<DataType>,
    builder: impl Builder,
    merger: impl Merger,
) -> AggregateOverload {
    let merged = Merging { merger, has_input: false };
    let empty = Building { builder, has_rows: false, merged };
    AggregateOverload::of(parameters, DataType::Binary, empty)
}

/// The scalar function that merges the sketches in its first two arguments.
pub(super) fn merging_two(parameters: Vec<DataType>, empty: impl Merger) -> Overload {
    Overload::rows(parameters, DataType::Binary, move |args, arena| {
        merge_two(empty.clone(), args, arena)
    })
}

pub(super) fn merge_two<'a>(
    mut merger: impl Merger,
    args: &[Datum<'_>],
    arena: &'a Bump,
) -> Result<Datum<'a>> {
    merger.add(args[0].as_bytes())?;
    merger.add(args[1].as_bytes())?;
    merger.result(arena)
}

#[derive(Clone)]
struct Merging<M> {
    merger: M,
    /// A state without input is serialized as no bytes: an empty sketch would empty an intersection.
    has_input: bool,
}

impl<M: Merger> Merging<M> {
    fn add(&mut self, sketch: &[u8]) -> Result<()> {
        self.has_input = true;
        self.merger.add(sketch)
    }
}

impl<M: Merger> AggregateState for Merging<M> {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if args[0].is_null() { Ok(()) } else { self.add(args[0].as_bytes()) }
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        if serialized.is_empty() { Ok(()) } else { self.add(serialized) }
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        if self.has_input {
            out.extend(self.merger.sketch());
        }
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        self.merger.result(arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.merger.heap_size()
    }
}

/// What is built always passes through the merger, as in Spark's two steps. That trims a sketch to
/// its nominal size, so the result does not depend on whether the rows were divided.
#[derive(Clone)]
struct Building<B, M> {
    builder: B,
    has_rows: bool,
    merged: Merging<M>,
}

impl<B: Builder, M: Merger> AggregateState for Building<B, M> {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        self.has_rows = true;
        self.builder.add(args)
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        read(serialized).try_for_each(|sketch| self.merged.add(sketch.as_bytes()))
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        let built = self.has_rows.then(|| self.builder.sketch());
        let merged = self.merged.has_input.then(|| self.merged.merger.sketch());
        let sketches = built.iter().chain(&merged).map(|sketch| Datum::Bytes(sketch));
        write(out, sketches);
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        if !self.has_rows && self.merged.has_input {
            return self.merged.finish(arena);
        }
        // A window goes on adding rows to a state that it has finished.
        let mut merged = self.merged.clone();
        merged.add(&self.builder.sketch())?;
        merged.finish(arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.builder.heap_size() + self.merged.merger.heap_size()
    }
}
