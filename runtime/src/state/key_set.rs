//! A set of integers that a scan tests its rows against.

use serde::{Deserialize, Serialize};

use super::{JoinIndex, TableShape};
use crate::hash::MULTIPLIER;
use crate::simd::BITMAP_PADDING;

/// A bitmap this small is cheap to clear and stays in the first-level cache.
const SMALL_BITMAP: u64 = 1 << 17;
const LARGEST_BITMAP: u64 = 1 << 28;

/// The least and the greatest of some keys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Bounds(i64, i64);

impl Bounds {
    pub fn of(keys: &[i64]) -> Option<Self> {
        Some(Self(*keys.iter().min()?, *keys.iter().max()?))
    }

    pub fn join(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

/// A Bloom filter has two to the power of this many bits, and one hash function.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct BloomSize(u32);

impl BloomSize {
    /// Gives at most 6% false positives.
    pub fn for_keys(count: u64) -> Self {
        const BITS_FOR_EACH_KEY: u64 = 16;
        Self((BITS_FOR_EACH_KEY * count).next_power_of_two().max(SMALL_BITMAP).ilog2())
    }

    pub(super) fn words(self) -> usize {
        1 << (self.0 - u32::BITS.ilog2())
    }

    #[inline]
    pub(super) fn bit_of(self, key: i64) -> usize {
        (key.cast_unsigned().wrapping_mul(MULTIPLIER) >> (u64::BITS - self.0)) as usize
    }
}

/// A bit for each integer in the keys' range; or, where that is too wide, a Bloom filter.
#[derive(Debug)]
pub(crate) struct KeySet {
    pub min: i64,
    pub max: i64,
    form: Form,
    /// In an exact set the last is 0, and stands for every key beyond it.
    bits: Vec<u32>,
}

#[derive(Debug)]
enum Form {
    Exact { distinct: u64 },
    Bloom(BloomSize),
}

impl KeySet {
    /// Keys that lie within this many integers always give an exact set.
    pub const ALWAYS_EXACT: u64 = SMALL_BITMAP;

    /// `None` for no keys. `tested_rows` tells how large a bitmap is worth clearing.
    pub fn new(keys: &[i64], tested_rows: u64) -> Option<Self> {
        let bounds @ Bounds(min, max) = Bounds::of(keys)?;
        let span = max.abs_diff(min).saturating_add(1);
        if span > widest_bitmap(tested_rows) {
            let size = BloomSize::for_keys(keys.len() as u64);
            let bits = with_bits(size.words(), keys.iter().map(|key| size.bit_of(*key)));
            return Some(Self::of_bloom(bounds, size, bits));
        }
        let words = span as usize / 32 + 1 + BITMAP_PADDING;
        let bits = with_bits(words, keys.iter().map(|key| key.abs_diff(min) as usize));
        let distinct = bits.iter().map(|word| u64::from(word.count_ones())).sum();
        Some(Self { min, max, form: Form::Exact { distinct }, bits })
    }

    pub(super) fn of_bloom(Bounds(min, max): Bounds, size: BloomSize, bits: Vec<u32>) -> Self {
        Self { min, max, form: Form::Bloom(size), bits }
    }

    /// The keys of an index that has their bitmap already, if it is not empty or too wide.
    pub(super) fn of_ranked(index: &JoinIndex, tested_rows: u64) -> Option<Self> {
        let has_bitmap = !matches!(index.shape, TableShape::Keyless | TableShape::Hashed);
        (has_bitmap && index.runs > 0 && index.span <= widest_bitmap(tested_rows)).then(|| Self {
            min: index.min,
            max: index.min.wrapping_add_unsigned(index.span - 1),
            form: Form::Exact { distinct: index.runs as u64 },
            bits: index
                .words
                .iter()
                .map(|word| *word as u32)
                .chain([0; 1 + BITMAP_PADDING])
                .collect(),
        })
    }

    pub fn is_exact(&self) -> bool {
        matches!(self.form, Form::Exact { .. })
    }

    /// Whether it is every integer from `min` to `max`.
    pub fn is_range(&self) -> bool {
        matches!(self.form, Form::Exact { distinct } if distinct - 1 == self.max.abs_diff(self.min))
    }

    /// The words of an exact set, from `min` on.
    pub fn bitmap(&self) -> Option<&[u32]> {
        self.is_exact().then_some(&self.bits)
    }

    /// A branch-free test, for an exact set.
    #[inline(always)]
    pub fn exact_test(&self) -> impl Fn(i64) -> bool {
        let (min, bits) = (self.min, self.bits.as_slice());
        assert!(!bits.is_empty() && bits.len() <= u32::MAX as usize);
        let last = bits.len() * 32 - 1;
        move |key| {
            let bit = (key.wrapping_sub(min) as usize).min(last);
            bits[bit / 32] >> (bit % 32) & 1 != 0
        }
    }

    /// For a Bloom filter.
    #[inline]
    pub fn may_contain(&self, key: i64) -> bool {
        let Form::Bloom(size) = self.form else { return true };
        let bit = size.bit_of(key);
        self.bits[bit / 32] >> (bit % 32) & 1 != 0
    }
}

fn with_bits(words: usize, bits: impl Iterator<Item = usize>) -> Vec<u32> {
    let mut words = vec![0; words];
    bits.for_each(|bit| words[bit / 32] |= 1 << (bit % 32));
    words
}

fn widest_bitmap(tested_rows: u64) -> u64 {
    tested_rows.saturating_mul(8).clamp(SMALL_BITMAP, LARGEST_BITMAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_set_has_its_keys_and_no_others() {
        let set = KeySet::new(&[-5, 58, 7], 0).unwrap();
        let probes = (-200..200).chain([i64::MIN, i64::MAX]);
        assert_eq!(probes.filter(|key| set.exact_test()(*key)).collect::<Vec<_>>(), [-5, 7, 58]);
        assert!(!set.is_range() && KeySet::new(&[4, 3, 5, 3], 0).unwrap().is_range());
    }

    #[test]
    fn a_bloom_filter_has_its_keys_and_few_others() {
        let keys: Vec<i64> = (0..20_000).map(|key| key * 1_000_000_007).collect();
        let set = KeySet::new(&keys, 0).unwrap();
        assert!(!set.is_exact() && keys.iter().all(|key| set.may_contain(*key)));
        assert!((1..10_000).filter(|key| set.may_contain(*key)).count() < 1000);
    }
}
