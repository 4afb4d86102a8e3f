//! Counts the distinct values of a column: exactly where that is cheap, else by HyperLogLog.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use firesteel_types::{Column, DataType, Datum, IntRange, Integer, compare_datums, match_ints};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

/// A bitmap over the range of the values may take this many bits for each of them.
const BITS_PER_VALUE: u128 = 32;
/// 2<sup>14</sup> registers give a standard error below 1%.
const REGISTER_BITS: u32 = 14;

pub struct Distinct {
    pub count: u64,
    /// Known for certain, as is `ascending`.
    pub unique: bool,
    pub ascending: bool,
}

/// `values` is the number of rows that are not NULL, and `range` theirs if they are integers.
pub fn count_distinct(
    blocks: &[Column],
    range: Option<IntRange>,
    data_type: &DataType,
    values: usize,
) -> Distinct {
    let no_nulls = blocks.iter().all(|block| block.valid.is_none());
    let can_ascend = no_nulls && data_type.is_orderable();
    let ascending = can_ascend.then(|| count_ascending(blocks, data_type)).flatten();
    let dense = range.filter(|range| range.count() <= BITS_PER_VALUE * (values as u128 + 2048));
    let exact = ascending.or_else(|| dense.map(|range| count_in_bitmap(blocks, range)));
    Distinct {
        count: exact.unwrap_or_else(|| estimate(blocks).min(values as u64)),
        unique: no_nulls && exact == Some(values as u64),
        ascending: ascending.is_some(),
    }
}

/// `None` as soon as a value is below the one before it.
fn count_ascending(blocks: &[Column], data_type: &DataType) -> Option<u64> {
    let (mut count, mut previous) = (0, Datum::Null);
    for value in blocks.iter().flat_map(Column::iter) {
        match compare_datums(previous, value, data_type) {
            Ordering::Less => count += 1,
            Ordering::Equal => {}
            Ordering::Greater => return None,
        }
        previous = value;
    }
    Some(count)
}

fn count_in_bitmap(blocks: &[Column], range: IntRange) -> u64 {
    let mut words = vec![0_u64; (range.count() as usize).div_ceil(64)];
    for block in blocks {
        match_ints!(&block.values, ints => {
            for (row, int) in ints.iter().enumerate() {
                if !block.is_null(row) {
                    let bit = (int.widen() - range.min) as usize;
                    words[bit / 64] |= 1 << (bit % 64);
                }
            }
        }, _ => {});
    }
    words.iter().map(|word| u64::from(word.count_ones())).sum()
}

/// Flajolet and others, "HyperLogLog" (2007), with linear counting for few values.
fn estimate(blocks: &[Column]) -> u64 {
    let empty = || vec![0_u8; 1 << REGISTER_BITS];
    let add = |mut registers: Vec<u8>, block: &Column| {
        for hash in block.iter().filter_map(hash) {
            let register = &mut registers[(hash >> (64 - REGISTER_BITS)) as usize];
            *register = (*register).max(hash.trailing_zeros() as u8 + 1);
        }
        registers
    };
    let merge = |a: Vec<u8>, b: Vec<u8>| a.iter().zip(&b).map(|(a, b)| *a.max(b)).collect();
    let registers = blocks.par_iter().fold(empty, add).reduce(empty, merge);
    let size = registers.len() as f64;
    let sum: f64 = registers.iter().map(|rank| 1.0 / (1_u128 << rank) as f64).sum();
    let harmonic = 0.7213 * size * size / sum;
    let unused = registers.iter().filter(|rank| **rank == 0).count() as f64;
    let is_small = harmonic <= 2.5 * size && unused > 0.0;
    (if is_small { size * (size / unused).ln() } else { harmonic }).round() as u64
}

fn hash(value: Datum<'_>) -> Option<u64> {
    Some(scramble(match value {
        Datum::Null => return None,
        Datum::Int(int) => int as u64 ^ scramble((int >> 64) as u64),
        Datum::Float(float) => float.to_bits(),
        Datum::Bytes(bytes) => FxBuildHasher.hash_one(bytes),
    }))
}

/// One step of the SplitMix64 generator: every bit of the result depends on every bit of `seed`.
pub fn scramble(seed: u64) -> u64 {
    let mix = |bits: u64, shift: u32, factor: u64| (bits ^ (bits >> shift)).wrapping_mul(factor);
    let bits = mix(seed.wrapping_add(0x9e37_79b9_7f4a_7c15), 30, 0xbf58_476d_1ce4_e5b9);
    mix(mix(bits, 27, 0x94d0_49bb_1331_11eb), 31, 1)
}
