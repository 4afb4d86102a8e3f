//! HyperLogLog sketches, which count distinct values.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::sync::Arc;

use datasketches::hll::{HllSketch, HllType, HllUnion};
use firesteel_types::DataType::{Binary, Boolean, Int, Long};
use firesteel_types::{DataType, Datum, Error, Result};

use super::arguments::invalid_sketch;
use super::key::Key;
use super::state::{Builder, Merger, building, merging};
use crate::typed::Output;
use crate::{AggregateOverload, Function, Overload, Request};

/// A sketch has 2 to the power of `lgConfigK` registers.
const LG_K: RangeInclusive<i32> = 4..=21;
const DEFAULT_LG_K: u8 = 12;
/// The most that a register holds.
const HIGHEST_RANK: u8 = 63;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["hll_sketch_agg"])
            .doc(
                "hll_sketch_agg(x[, lgConfigK]): an HLL sketch of the distinct values, with 2 to \
                 the power of lgConfigK (4 to 21, by default 12) registers.",
            )
            .example("hll_sketch_estimate(hll_sketch_agg(id % 40)) FROM range(100)", "40")
            .aggregate(1..=2, bind_building),
        Function::named(&["hll_union_agg"])
            .doc(
                "hll_union_agg(sketch[, allowDifferentLgConfigK]): the union of HLL sketches, \
                 which by default must be of one size.",
            )
            .example(
                "hll_sketch_estimate(hll_union_agg(s)) \
                 FROM (SELECT hll_sketch_agg(id % 40) AS s FROM range(100) GROUP BY id % 3)",
                "40",
            )
            .aggregate(1..=2, |call| {
                let parameters = call.exactly(&[Binary, Boolean])?;
                let allows_other_sizes = call.args.len() > 1 && call.constant(1)?.as_bool();
                Ok(merging(parameters, Union::new(call.name, allows_other_sizes)))
            }),
        Function::named(&["hll_union"])
            .doc(
                "hll_union(a, b[, allowDifferentLgConfigK]): the union of two HLL sketches, which \
                 by default must be of one size.",
            )
            .example(
                "hll_sketch_estimate(hll_union(hll_sketch_agg(id), hll_sketch_agg(id + 3))) \
                 FROM range(5)",
                "8",
            )
            .scalar(2..=3, bind_union),
        Function::named(&["hll_sketch_estimate"])
            .doc("The number of distinct values that an HLL sketch has seen, as an estimate.")
            .example("hll_sketch_estimate(hll_sketch_agg(x)) FROM VALUES ('a'), ('a') AS t(x)", "1")
            .scalar(1, |call| {
                Ok(Overload::rows(call.exactly(&[Binary])?, Long, |args, _| {
                    let sketch = read(args[0].as_bytes(), "hll_sketch_estimate")?;
                    Ok((sketch.estimate().round() as i64).into())
                }))
            }),
    ]
}

fn bind_building(call: &Request<'_>) -> Result<AggregateOverload> {
    let key_type = call.exactly_one_of(0, &[Int, Long, DataType::String, Binary])?;
    let parameters = call.exactly_after(key_type.clone(), &[Int])?;
    let lg_k = call.size_or_zero(1, "HLL_K_MUST_BE_CONSTANT")?.unwrap_or(DEFAULT_LG_K.into());
    if !LG_K.contains(&lg_k) {
        let message = format!("The lgConfigK of `{}` must be from 4 to 21, not {lg_k}.", call.name);
        return Err(Error::new("HLL_INVALID_LG_K", message));
    }
    let sketch = HllSketch::new(lg_k as u8, HllType::Hll8).map_err(Error::internal)?;
    Ok(building(parameters, Distinct { key_type, sketch }, Union::new(call.name, false)))
}

fn bind_union(call: &Request<'_>) -> Result<Overload> {
    Ok(Overload::rows(call.exactly(&[Binary, Binary, Boolean])?, Binary, |args, arena| {
        let name = "hll_union";
        let sketches = [read(args[0].as_bytes(), name)?, read(args[1].as_bytes(), name)?];
        let [first, second] = sketches.each_ref().map(HllSketch::lg_config_k);
        let lg_k = match sketches.each_ref().map(HllSketch::is_empty) {
            [false, true] => first,
            [true, false] => second,
            [true, true] => first.min(second),
            [false, false] if args.get(2).is_some_and(|flag| flag.as_bool()) => first.min(second),
            [false, false] => require_same_size(name, first, second).map(|()| first)?,
        };
        let mut union = HllUnion::new(lg_k).map_err(Error::internal)?;
        sketches.iter().for_each(|sketch| union.update(sketch));
        union.serialize(HllType::Hll8).write(arena)
    }))
}

#[derive(Clone)]
struct Distinct {
    key_type: DataType,
    sketch: HllSketch,
}

impl Builder for Distinct {
    fn add(&mut self, args: &[Datum<'_>]) -> Result<()> {
        if let Some(key) = Key::of(args[0], &self.key_type) {
            self.sketch.update(key);
        }
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        self.sketch.serialize()
    }

    fn heap_size(&self) -> usize {
        self.sketch.estimated_size()
    }
}

#[derive(Clone)]
struct Union {
    function: Arc<str>,
    allows_other_sizes: bool,
    union: Option<HllUnion>,
}

impl Union {
    fn new(function: &str, allows_other_sizes: bool) -> Self {
        Self { function: function.into(), allows_other_sizes, union: None }
    }
}

impl Merger for Union {
    /// The size of an empty sketch counts only until there is one with values.
    fn add(&mut self, sketch: &[u8]) -> Result<()> {
        let sketch = read(sketch, &self.function)?;
        let lg_k = sketch.lg_config_k();
        let union = match &mut self.union {
            Some(_) if sketch.is_empty() => return Ok(()),
            Some(union) if !union.is_empty() => union,
            unset => unset.insert(HllUnion::new(lg_k).map_err(Error::internal)?),
        };
        if !self.allows_other_sizes {
            require_same_size(&self.function, union.lg_config_k(), lg_k)?;
        }
        union.update(&sketch);
        Ok(())
    }

    fn sketch(&self) -> Vec<u8> {
        let empty = || HllUnion::new(DEFAULT_LG_K).expect("the default size is valid");
        self.union.as_ref().unwrap_or(&empty()).serialize(HllType::Hll8)
    }

    fn heap_size(&self) -> usize {
        self.union.as_ref().map_or(0, HllUnion::estimated_size)
    }
}

fn require_same_size(function: &str, first: u8, second: u8) -> Result<()> {
    if first != second {
        let message = format!(
            "`{function}` got sketches with an lgConfigK of {first} and of {second}. Pass true as \
             its last argument to accept the accuracy of the smaller."
        );
        return Err(Error::new("HLL_UNION_DIFFERENT_LG_K", message));
    }
    Ok(())
}

fn read(bytes: &[u8], function: &str) -> Result<HllSketch> {
    let invalid = |cause: &dyn Display| {
        invalid_sketch("HLL_INVALID_INPUT_SKETCH_BUFFER", "HLL", function, cause)
    };
    let sketch = HllSketch::deserialize(bytes).map_err(|cause| invalid(&cause.message()))?;
    if !header_fits_content(&sketch, bytes) {
        return Err(invalid(&"its header does not fit its content"));
    }
    Ok(sketch)
}

/// The library trusts the counts and sums in a header, and may panic on wrong ones.
fn header_fits_content(sketch: &HllSketch, bytes: &[u8]) -> bool {
    const LIST_MODE: u8 = 0;
    const SET_MODE: u8 = 1;
    match bytes[7] & 3 {
        LIST_MODE => {
            let (count, coupons) = (usize::from(bytes[6]), bytes[8..].as_chunks::<4>().0);
            let mut slots = coupons.iter().enumerate();
            count < 8 && slots.all(|(at, coupon)| (*coupon != [0; 4]) == (at < count))
        }
        SET_MODE => true,
        // Registers of four bits are relative to this least one.
        _ if bytes[6] > HIGHEST_RANK => false,
        _ if sketch.target_type() == HllType::Hll8 => header_fits_registers(bytes),
        _ => HllUnion::new(sketch.lg_config_k()).is_ok_and(|mut union| {
            union.update(sketch);
            !union.is_empty() && header_fits_registers(&union.serialize(HllType::Hll8))
        }),
    }
}

/// For a sketch with a byte for each register.
fn header_fits_registers(bytes: &[u8]) -> bool {
    let (header, registers) = bytes.split_at(40);
    let double_at = |at: usize| f64::from_le_bytes(header.as_chunks().0[at / 8]);
    let (running_estimate, sum) = (double_at(8), double_at(16) + double_at(24));
    let (least, count_of_least) = (header[6], u32::from_le_bytes(header.as_chunks().0[8]));
    let mut counts = [0_u32; 256];
    registers.iter().for_each(|register| counts[usize::from(*register)] += 1);
    let actual_sum: f64 =
        (0..64).map(|rank| f64::from(counts[rank]) / (1_u64 << rank) as f64).sum();
    counts[0] == if least == 0 { count_of_least } else { 0 }
        && (sum - actual_sum).abs() <= actual_sum * 1e-6
        && counts[usize::from(HIGHEST_RANK) + 1..].iter().all(|count| *count == 0)
        && running_estimate.is_finite()
        && running_estimate >= 0.0
}
