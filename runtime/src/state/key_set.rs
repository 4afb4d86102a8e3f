//! A set of integers that a scan tests its rows against.

use super::{JoinIndex, TableShape};
use crate::simd::BITMAP_PADDING;

/// A bitmap this small is cheap to clear and stays in the first-level cache.
const SMALL_BITMAP: u64 = 1 << 17;
const LARGEST_BITMAP: u64 = 1 << 28;
/// With one hash function, this gives at most 6% false positives.
const BLOOM_BITS_FOR_EACH_KEY: usize = 16;

/// A bit for each integer in the keys' range; or, where that is too wide, a Bloom filter.
#[derive(Debug)]
pub(crate) struct KeySet {
    pub min: i64,
    pub max: i64,
    /// The bit of a key is `(key - min) * multiplier >> shift`.
    multiplier: u64,
    shift: u32,
    /// The last is 0, and stands for every key beyond an exact set.
    bits: Vec<u32>,
    /// How many bits are set.
    count: u64,
}

impl KeySet {
    /// Keys that lie within this many integers always give an exact set.
    pub const ALWAYS_EXACT: u64 = SMALL_BITMAP;

    /// `None` for no keys. `tested_rows` tells how large a bitmap is worth clearing.
    pub fn new(keys: &[i64], tested_rows: u64) -> Option<Self> {
        let (min, max) = (*keys.iter().min()?, *keys.iter().max()?);
        let span = max.abs_diff(min).saturating_add(1);
        let (multiplier, shift, size) = if span <= widest_bitmap(tested_rows) {
            (1, 0, span)
        } else {
            let size = ((BLOOM_BITS_FOR_EACH_KEY * keys.len()).next_power_of_two() as u64)
                .max(SMALL_BITMAP);
            (crate::hash::MULTIPLIER, 64 - size.ilog2(), size)
        };
        let mut set = Self {
            min,
            max,
            multiplier,
            shift,
            bits: vec![0; size as usize / 32 + 1 + BITMAP_PADDING],
            count: 0,
        };
        for key in keys {
            let bit = set.bit_of(*key);
            set.bits[bit / 32] |= 1 << (bit % 32);
        }
        set.count = set.bits.iter().map(|word| u64::from(word.count_ones())).sum();
        Some(set)
    }

    /// The keys of an index that has their bitmap already, if it is not empty or too wide.
    pub(super) fn of_ranked(index: &JoinIndex, tested_rows: u64) -> Option<Self> {
        let has_bitmap = !matches!(index.shape, TableShape::Keyless | TableShape::Hashed);
        (has_bitmap && index.runs > 0 && index.span <= widest_bitmap(tested_rows)).then(|| Self {
            min: index.min,
            max: index.min.wrapping_add_unsigned(index.span - 1),
            multiplier: 1,
            shift: 0,
            bits: index
                .words
                .iter()
                .map(|word| *word as u32)
                .chain([0; 1 + BITMAP_PADDING])
                .collect(),
            count: index.runs as u64,
        })
    }

    pub fn is_exact(&self) -> bool {
        self.multiplier == 1
    }

    /// Whether it is every integer from `min` to `max`.
    pub fn is_range(&self) -> bool {
        self.is_exact() && self.count - 1 == self.max.abs_diff(self.min)
    }

    #[inline]
    fn bit_of(&self, key: i64) -> usize {
        ((key.wrapping_sub(self.min) as u64).wrapping_mul(self.multiplier) >> self.shift) as usize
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
        let bit = self.bit_of(key);
        self.bits[bit / 32] >> (bit % 32) & 1 != 0
    }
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
