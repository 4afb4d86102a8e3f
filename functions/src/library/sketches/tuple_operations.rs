//! Builds, reads and combines tuple sketches.

use std::borrow::Cow;
use std::sync::Arc;

use datasketches::codec::{BytesWriter, Value};
use datasketches::tuple::{
    CompactTupleSketch, TupleANotB, TupleIntersection, TupleSketch, TupleSketchBuilder, TupleUnion,
    TupleUnionBuilder,
};
use firesteel_types::{DataType, Datum, Error, Result};

use super::arguments::invalid_sketch;
use super::key::Key;
use super::state::{Builder, Merger};
use super::theta;
use super::tuple_summary::{Mode, Number, Summary};

const TUPLE_FAMILY: u8 = 9;
/// With the hash of the default seed, which Spark expects even of an empty sketch.
const EMPTY: [u8; 8] = [1, 3, TUPLE_FAMILY, 1, 0, 0x0E, 0xCC, 0x93];
/// The start of a sketch that has a count and a theta, and hashes in any order.
const FULL_HEADER: [u8; 8] = [3, 3, TUPLE_FAMILY, 1, 0, 0x0A, 0xCC, 0x93];

pub(super) type Sketch<N> = CompactTupleSketch<Summary<N>>;
type Start<N> = fn() -> Summary<N>;
type Add<N> = fn(&mut Summary<N>, N);
type Combine<N> = fn(&mut Summary<N>, &Summary<N>);

/// What a function takes as its second sketch.
#[derive(Clone, Copy)]
pub(super) enum Family {
    Tuple,
    Theta,
}

impl Family {
    /// The keys of a theta sketch get the number that changes nothing in `mode`.
    pub fn to_tuple<'a, N: Number>(
        self,
        sketch: &'a [u8],
        mode: Mode,
        function: &str,
    ) -> Result<Cow<'a, [u8]>> {
        let sketch = match self {
            Self::Tuple => return Ok(sketch.into()),
            Self::Theta => theta::read(sketch, function)?,
        };
        if sketch.is_empty() {
            return Ok(Cow::Borrowed(&EMPTY));
        }
        let mut bytes = BytesWriter::new();
        bytes.write_slice(&FULL_HEADER);
        bytes.write_u64_le(sketch.num_retained() as u64);
        bytes.write_u64_le(sketch.theta64());
        for entry in sketch.iter() {
            bytes.write_u64_le(entry.hash());
            Summary::<N>::neutral(mode).encode(&mut bytes);
        }
        Ok(bytes.into_bytes().into())
    }
}

#[derive(Clone)]
pub(super) struct Keys<N> {
    key_type: DataType,
    sketch: TupleSketch<Summary<N>, Start<N>, Add<N>>,
}

impl<N: Number> Keys<N> {
    pub fn new(key_type: DataType, lg_entries: u8, mode: Mode) -> Result<Self> {
        let start: Start<N> = match mode {
            Mode::Sum => || Summary::neutral(Mode::Sum),
            Mode::Min => || Summary::neutral(Mode::Min),
            Mode::Max => || Summary::neutral(Mode::Max),
            Mode::AlwaysOne => || Summary::neutral(Mode::AlwaysOne),
        };
        let builder = TupleSketchBuilder::default().lg_k(lg_entries);
        let sketch = builder.build_with(start, Summary::add as Add<N>).map_err(Error::internal)?;
        Ok(Self { key_type, sketch })
    }
}

impl<N: Number> Builder for Keys<N> {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Some(key) = Key::of(args[0], &self.key_type).filter(|_| !args[1].is_null()) {
            self.sketch.update(key, N::read(args[1]));
        }
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        write(&self.sketch.compact(false))
    }

    fn heap_size(&self) -> usize {
        self.sketch.estimated_size()
    }
}

fn combination<N: Number>(mode: Mode) -> Combine<N> {
    match mode {
        Mode::Sum => |a, b| *a = Summary::of([a.number, b.number], Mode::Sum),
        Mode::Min => |a, b| *a = Summary::of([a.number, b.number], Mode::Min),
        Mode::Max => |a, b| *a = Summary::of([a.number, b.number], Mode::Max),
        Mode::AlwaysOne => |a, _| *a = Summary::neutral(Mode::AlwaysOne),
    }
}

#[derive(Clone)]
pub(super) struct Union<N> {
    function: Arc<str>,
    union: TupleUnion<Summary<N>, Combine<N>>,
}

impl<N: Number> Union<N> {
    pub fn new(function: &str, lg_entries: u8, mode: Mode) -> Result<Self> {
        let union = TupleUnionBuilder::default().lg_k(lg_entries).build_with(combination(mode));
        Ok(Self { function: function.into(), union: union.map_err(Error::internal)? })
    }
}

impl<N: Number> Merger for Union<N> {
    fn add(&mut self, sketch: &[u8]) -> Result<()> {
        let sketch = read(sketch, &self.function)?;
        self.union.update(&sketch).map_err(|cause| invalid(&self.function, &cause))
    }

    fn sketch(&self) -> Vec<u8> {
        write(&self.union.to_sketch(true))
    }

    fn heap_size(&self) -> usize {
        self.union.estimated_size()
    }
}

#[derive(Clone)]
pub(super) struct Intersection<N> {
    function: Arc<str>,
    intersection: TupleIntersection<Summary<N>, Combine<N>>,
}

impl<N: Number> Intersection<N> {
    pub fn new(function: &str, mode: Mode) -> Self {
        Self { function: function.into(), intersection: TupleIntersection::new(combination(mode)) }
    }
}

impl<N: Number> Merger for Intersection<N> {
    fn add(&mut self, sketch: &[u8]) -> Result<()> {
        let sketch = read(sketch, &self.function)?;
        self.intersection.update(&sketch).map_err(|cause| invalid(&self.function, &cause))
    }

    fn sketch(&self) -> Vec<u8> {
        self.intersection.to_sketch(true).map_or(EMPTY.into(), |sketch| write(&sketch))
    }

    fn heap_size(&self) -> usize {
        self.intersection.estimated_size()
    }
}

pub(super) fn difference<N: Number>(
    first: &Sketch<N>,
    second: &Sketch<N>,
    function: &str,
) -> Result<Vec<u8>> {
    let rest = TupleANotB::new().compute(first, second, true);
    Ok(write(&rest.map_err(|cause| invalid(function, &cause))?))
}

pub(super) fn read<N: Number>(bytes: &[u8], function: &str) -> Result<Sketch<N>> {
    if theta::is_of_other_family(bytes, TUPLE_FAMILY) {
        let class = "TUPLE_INVALID_INPUT_SKETCH_BUFFER_FAMILY";
        return Err(invalid_sketch(class, "tuple", function, "they are one of another family"));
    }
    Sketch::deserialize(bytes).map_err(|cause| invalid(function, &cause))
}

fn invalid(function: &str, cause: &datasketches::error::Error) -> Error {
    invalid_sketch("TUPLE_INVALID_INPUT_SKETCH_BUFFER", "tuple", function, cause.message())
}

fn write<N: Number>(sketch: &Sketch<N>) -> Vec<u8> {
    if sketch.is_empty() { EMPTY.into() } else { sketch.serialize() }
}
