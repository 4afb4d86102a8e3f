//! Theta sketches, which count distinct values and can be intersected and subtracted too.

use std::ops::RangeInclusive;
use std::sync::Arc;

use datasketches::theta::{
    CompactThetaSketch, ThetaANotB, ThetaIntersection, ThetaSketch, ThetaSketchBuilder, ThetaUnion,
    ThetaUnionBuilder,
};
use firesteel_types::DataType::{Binary, Double, Float, Int, Long};
use firesteel_types::{DataType, Datum, Error, Result};

use super::arguments::invalid_sketch;
use super::key::Key;
use super::state::{Builder, Merger, building, merge_two, merging, merging_two};
use crate::typed::Output;
use crate::{AggregateOverload, Function, Overload, Request};

/// A sketch keeps 2 to the power of `lgNomEntries` hashes.
pub(super) const LG_ENTRIES: RangeInclusive<i32> = 4..=26;
pub(super) const DEFAULT_LG_ENTRIES: i32 = 12;
/// The numbers by which the third byte of a sketch names its family.
const FAMILIES: RangeInclusive<u8> = 1..=21;
const THETA_FAMILY: u8 = 3;
const EMPTY: [u8; 8] = [1, 3, THETA_FAMILY, 0, 0, 0x1E, 0, 0];

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["theta_sketch_agg"])
            .doc(
                "theta_sketch_agg(x[, lgNomEntries]): a theta sketch of the distinct values, with \
                 up to 2 to the power of lgNomEntries (4 to 26, by default 12) hashes.",
            )
            .example("theta_sketch_estimate(theta_sketch_agg(id % 40)) FROM range(100)", "40")
            .aggregate(1..=2, bind_building),
        Function::named(&["theta_union_agg"])
            .doc("theta_union_agg(sketch[, lgNomEntries]): the union of theta sketches.")
            .example(
                "theta_sketch_estimate(theta_union_agg(s)) \
                 FROM (SELECT theta_sketch_agg(id % 4) AS s FROM range(6) GROUP BY id < 3)",
                "4",
            )
            .aggregate(1..=2, |call| {
                let parameters = call.exactly(&[Binary, Int])?;
                Ok(merging(parameters, Union::new(call.name, constant_lg_entries(call)?)?))
            }),
        Function::named(&["theta_intersection_agg"])
            .doc("The intersection of theta sketches.")
            .example(
                "theta_sketch_estimate(theta_intersection_agg(s)) \
                 FROM (SELECT theta_sketch_agg(id % 4) AS s FROM range(6) GROUP BY id < 3)",
                "2",
            )
            .aggregate(1, |call| Ok(merging(call.exactly(&[Binary])?, Intersection::new(call)))),
        Function::named(&["theta_union"])
            .doc("theta_union(a, b[, lgNomEntries]): the union of two theta sketches.")
            .example(
                "theta_sketch_estimate(theta_union(theta_sketch_agg(id), \
                 theta_sketch_agg(id + 3))) FROM range(5)",
                "8",
            )
            .scalar(2..=3, |call| {
                Ok(Overload::rows(call.exactly(&[Binary, Binary, Int])?, Binary, |args, arena| {
                    let lg_entries = args.get(2).map_or(DEFAULT_LG_ENTRIES, |it| it.as_i32());
                    merge_two(Union::new("theta_union", lg_entries)?, args, arena)
                }))
            }),
        Function::named(&["theta_intersection"])
            .doc("The intersection of two theta sketches.")
            .example(
                "theta_sketch_estimate(theta_intersection(theta_sketch_agg(id), \
                 theta_sketch_agg(id + 3))) FROM range(5)",
                "2",
            )
            .scalar(2, |call| {
                Ok(merging_two(call.exactly(&[Binary, Binary])?, Intersection::new(call)))
            }),
        Function::named(&["theta_difference"])
            .doc("A theta sketch of the values that are in the first and not in the second.")
            .example(
                "theta_sketch_estimate(theta_difference(theta_sketch_agg(id), \
                 theta_sketch_agg(id + 3))) FROM range(5)",
                "3",
            )
            .scalar(2, |call| {
                Ok(Overload::rows(call.exactly(&[Binary, Binary])?, Binary, |args, arena| {
                    difference(args[0].as_bytes(), args[1].as_bytes()).write(arena)
                }))
            }),
        Function::named(&["theta_sketch_estimate"])
            .doc("The number of distinct values that a theta sketch stands for, as an estimate.")
            .example("theta_sketch_estimate(theta_sketch_agg(id / 2)) FROM range(7)", "7")
            .scalar(1, |call| {
                Ok(Overload::rows(call.exactly(&[Binary])?, Long, |args, _| {
                    let sketch = read(args[0].as_bytes(), "theta_sketch_estimate")?;
                    Ok((sketch.estimate().round() as i64).into())
                }))
            }),
    ]
}

/// The types whose values a theta or tuple sketch can count.
pub(super) fn key_types() -> [DataType; 8] {
    let (ints, longs) = (DataType::array(Int), DataType::array(Long));
    [Int, Long, Float, Double, DataType::String, Binary, ints, longs]
}

fn constant_lg_entries(call: &Request<'_>) -> Result<i32> {
    let given = call.size_or_zero(1, "THETA_LG_NOM_ENTRIES_MUST_BE_CONSTANT")?;
    Ok(given.unwrap_or(DEFAULT_LG_ENTRIES))
}

fn bind_building(call: &Request<'_>) -> Result<AggregateOverload> {
    let key_type = call.exactly_one_of(0, &key_types())?;
    let parameters = call.exactly_after(key_type.clone(), &[Int])?;
    let lg_entries = constant_lg_entries(call)?;
    let union = Union::new(call.name, lg_entries)?;
    let sketch = ThetaSketchBuilder::default().lg_k(lg_entries as u8).build();
    let sketch = sketch.map_err(Error::internal)?;
    Ok(building(parameters, Distinct { key_type, sketch }, union))
}

fn difference(first: &[u8], second: &[u8]) -> Result<Vec<u8>> {
    let name = "theta_difference";
    let rest = ThetaANotB::new().compute(&read(first, name)?, &read(second, name)?, true);
    Ok(write(&rest.map_err(|cause| invalid(name, &cause))?))
}

#[derive(Clone)]
struct Distinct {
    key_type: DataType,
    sketch: ThetaSketch,
}

impl Builder for Distinct {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Some(key) = Key::of(args[0], &self.key_type) {
            self.sketch.update(key);
        }
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        self.sketch.compact(false).serialize()
    }

    fn heap_size(&self) -> usize {
        self.sketch.estimated_size()
    }
}

#[derive(Clone)]
struct Union {
    function: Arc<str>,
    union: ThetaUnion,
}

impl Union {
    fn new(function: &str, lg_entries: i32) -> Result<Self> {
        if !LG_ENTRIES.contains(&lg_entries) {
            let message =
                format!("The lgNomEntries of `{function}` must be from 4 to 26, not {lg_entries}.");
            return Err(Error::new("SKETCH_INVALID_LG_NOM_ENTRIES", message));
        }
        let union = ThetaUnionBuilder::default().lg_k(lg_entries as u8).build();
        Ok(Self { function: function.into(), union: union.map_err(Error::internal)? })
    }
}

impl Merger for Union {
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
struct Intersection {
    function: Arc<str>,
    intersection: ThetaIntersection,
}

impl Intersection {
    fn new(call: &Request<'_>) -> Self {
        Self { function: call.name.into(), intersection: ThetaIntersection::new() }
    }
}

impl Merger for Intersection {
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

/// Whether the bytes claim to be a sketch, but not one of the `expected` family.
pub(super) fn is_of_other_family(bytes: &[u8], expected: u8) -> bool {
    bytes.get(2).is_some_and(|family| FAMILIES.contains(family) && *family != expected)
}

pub(super) fn read(bytes: &[u8], function: &str) -> Result<CompactThetaSketch> {
    if is_of_other_family(bytes, THETA_FAMILY) {
        let class = "THETA_INVALID_INPUT_SKETCH_BUFFER_FAMILY";
        return Err(invalid_sketch(class, "theta", function, "they are one of another family"));
    }
    CompactThetaSketch::deserialize(bytes).map_err(|cause| invalid(function, &cause))
}

fn invalid(function: &str, cause: &datasketches::error::Error) -> Error {
    invalid_sketch("THETA_INVALID_INPUT_SKETCH_BUFFER", "theta", function, cause.message())
}

fn write(sketch: &CompactThetaSketch) -> Vec<u8> {
    const FLAGS: usize = 5;
    const SINGLE_ITEM: u8 = 0x20;
    let mut bytes = sketch.serialize_compressed();
    // Only the library for Java sets this flag.
    if sketch.num_retained() == 1 && !sketch.is_estimation_mode() {
        bytes[FLAGS] |= SINGLE_ITEM;
    }
    bytes
}
