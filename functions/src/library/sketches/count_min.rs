//! Count-Min sketches, as `org.apache.spark.util.sketch.CountMinSketch` reads them.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::DataType::{Binary, Byte, Double, Int, Long, Short};
use firesteel_types::{DataType, Datum, Result};

use super::arguments::Parameters;
use crate::library::hash::murmur3;
use crate::library::java::JavaRandom;
use crate::typed::Output;
use crate::{AggregateOverload, AggregateState, Function, Request};

const PARAMETERS: Parameters =
    &[("column", None), ("epsilon", None), ("confidence", None), ("seed", None)];
const VERSION: i32 = 1;
/// With more, the sketch would not fit in a binary value.
const MOST_COUNTERS: f64 = 250e6;

pub(super) fn declare() -> Vec<Function> {
    vec![
        Function::named(&["count_min_sketch"])
            .doc(
                "count_min_sketch(column, epsilon, confidence, seed): a Count-Min sketch, whose \
                 counts are, with that confidence, too high by at most epsilon times the total.",
            )
            .example("length(count_min_sketch(id, 0.5D, 0.5D, 1)) FROM range(9)", "60")
            .parameters(PARAMETERS)
            .aggregate(0..=4, bind),
    ]
}

fn bind(call: &Request<'_>) -> Result<AggregateOverload> {
    call.require_all(PARAMETERS)?;
    let parameters = vec![
        call.exactly_one_of(0, &[Int, Long, Short, Byte, DataType::String, Binary])?,
        call.exactly_one_of(1, &[Double])?,
        call.exactly_one_of(2, &[Double])?,
        call.exactly_one_of(3, &[Int, Long])?,
    ];
    let (epsilon, confidence) =
        (call.given_constant(1)?.as_f64(), call.given_constant(2)?.as_f64());
    let seed = call.given_constant(3)?.as_i64() as i32;
    if epsilon.is_nan() || epsilon <= 0.0 {
        return Err(call.out_of_range(1, "above 0"));
    }
    if !(confidence > 0.0 && confidence < 1.0) {
        return Err(call.out_of_range(2, "between 0 and 1"));
    }
    let width = (2.0 / epsilon).ceil().max(1.0);
    let depth = (-(-confidence).ln_1p() / 2_f64.ln()).ceil();
    if width * depth > MOST_COUNTERS {
        return Err(call.out_of_range(1, "large enough for a sketch of less than 2 GB"));
    }
    let mut random = JavaRandom::new(seed as u64);
    let multipliers = (0..depth as usize).map(|_| random.below_max_int().into()).collect();
    let empty = Counters { multipliers, width: width as usize, counts: Vec::new() };
    Ok(AggregateOverload::of(parameters, Binary, empty))
}

#[derive(Clone)]
struct Counters {
    /// For each row of counters, the factor in the hash of an integer.
    multipliers: Arc<[i64]>,
    width: usize,
    /// Row after row; empty until there is a value.
    counts: Vec<i64>,
}

impl Counters {
    fn allocate(&mut self) {
        self.counts.resize(self.multipliers.len() * self.width, 0);
    }

    /// Counts a value in the column that `hash` picks for each row.
    fn add(&mut self, hash: impl Fn(i32, i64) -> i32) {
        self.allocate();
        for (row, multiplier) in self.multipliers.iter().enumerate() {
            let column = hash(row as i32, *multiplier).unsigned_abs() as usize % self.width;
            self.counts[row * self.width + column] += 1;
        }
    }
}

impl AggregateState for Counters {
    fn update(&mut self, args: &[Datum<'_>]) -> Result<()> {
        match args[0] {
            Datum::Int(integer) => self.add(|_, multiplier| {
                let product = multiplier.wrapping_mul(integer as i64);
                product.wrapping_add(product >> 32) as i32 & i32::MAX
            }),
            Datum::Bytes(bytes) => {
                let first = murmur3(bytes, 0);
                let second = murmur3(bytes, first);
                self.add(|row, _| first.wrapping_add(row.wrapping_mul(second)));
            }
            _ => {}
        }
        Ok(())
    }

    fn merge(&mut self, serialized: &[u8]) -> Result<()> {
        self.allocate();
        let others = serialized.as_chunks().0.iter().map(|count| i64::from_le_bytes(*count));
        self.counts.iter_mut().zip(others).for_each(|(count, other)| *count += other);
        Ok(())
    }

    fn serialize(&self, out: &mut Vec<u8>) {
        out.extend(self.counts.iter().flat_map(|count| count.to_le_bytes()));
    }

    fn finish<'a>(&mut self, arena: &'a Bump) -> Result<Datum<'a>> {
        self.allocate();
        let total: i64 = self.counts.iter().take(self.width).sum();
        let mut bytes = Vec::from(VERSION.to_be_bytes());
        bytes.extend(total.to_be_bytes());
        bytes.extend((self.multipliers.len() as i32).to_be_bytes());
        bytes.extend((self.width as i32).to_be_bytes());
        bytes.extend(self.multipliers.iter().chain(&self.counts).flat_map(|it| it.to_be_bytes()));
        bytes.write(arena)
    }

    fn size(&self) -> usize {
        size_of::<Self>() + self.counts.capacity() * size_of::<i64>()
    }
}
