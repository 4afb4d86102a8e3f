//! From a key to the run of a join table's rows that may match it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::spread::{Positions, REGION_BITS, RowsByRegion, regions_pay, spread};
use crate::lineage::Team;
use crate::simd::vectorized;

/// Keys spread over up to this many values for each row are ranked rather than hashed.
const SPAN_FOR_EACH_ROW: u64 = 256;
const SMALL_SPAN: u64 = 1 << 16;

/// What compiled code may assume of a join table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableShape {
    /// No keys: every row is a candidate.
    Keyless,
    /// One row for each integer from `min` on.
    Direct,
    /// At most one row for each integer key; its position is the key's rank.
    RankedUnique,
    Ranked,
    Hashed,
    /// `Ranked` or `Hashed`, for code that is compiled before the table is built.
    RankedOrHashed,
}

#[derive(Debug)]
pub struct JoinIndex {
    pub shape: TableShape,
    /// The least key, and how many integers there are from it to the greatest.
    pub min: i64,
    pub span: u64,
    /// Ranked: a word for each 32 integers, with a bit for each that is a key and, above those, the
    /// count of the keys before. Hashed: a word of 0 and then one for each bucket, with the
    /// tags of its rows and, above those, where its rows end.
    pub words: Vec<u64>,
    /// Ranked: where the rows of each rank start, and where the last end.
    pub starts: Vec<u32>,
    /// Hashed: a row's bucket is its hash shifted right by this.
    pub shift: u32,
    /// The keys or buckets that have rows.
    pub(super) runs: usize,
}

impl JoinIndex {
    pub(super) fn keyless() -> Self {
        Self {
            shape: TableShape::Keyless,
            min: 0,
            span: 0,
            words: vec![],
            starts: vec![],
            shift: 0,
            runs: 1,
        }
    }

    /// An index of integer `keys` and where it puts each one's row, unless they are too far apart.
    /// If `specialize`, it exploits keys that are unique.
    pub(super) fn ranked(keys: &[i64], specialize: bool, team: Team) -> Option<(Self, Vec<u32>)> {
        let join = |(min, max): (i64, i64), (low, high): (i64, i64)| (min.min(low), max.max(high));
        let bounds = |keys: &[i64]| {
            vectorized(|| keys.iter().map(|key| (*key, *key)).fold((keys[0], keys[0]), join))
        };
        let bounds = team.map(keys.chunks(Team::ROWS), bounds);
        let (min, max) = bounds.into_iter().reduce(join).unwrap_or_default();
        let span = max.abs_diff(min).saturating_add(1);
        if span > SMALL_SPAN + SPAN_FOR_EACH_ROW * keys.len() as u64 || span > u32::MAX.into() {
            return None;
        }
        let mut words = bitmap(keys, min, span, team);
        let distinct = count_keys(&mut words, team);
        let mut index = Self {
            shape: TableShape::Ranked,
            min,
            span,
            words,
            runs: distinct as usize,
            ..Self::keyless()
        };
        let mut positions = vec![0; keys.len()];
        team.for_each(
            positions.chunks_mut(Team::ROWS).zip(keys.chunks(Team::ROWS)),
            |(ranks, keys)| {
                let rank = |(rank, key): (&mut u32, &i64)| *rank = index.rank(*key).unwrap_or(0);
                vectorized(|| ranks.iter_mut().zip(keys).for_each(rank));
            },
        );
        if specialize && distinct == keys.len() as u64 {
            index.shape =
                if distinct == span { TableShape::Direct } else { TableShape::RankedUnique };
        } else {
            index.starts = spread(&mut positions, distinct as usize, team);
        }
        Some((index, positions))
    }

    /// An index of rows with these `hashes`, and where it puts each.
    pub(super) fn hashed(hashes: &[u64], team: Team) -> (Self, Vec<u32>) {
        let buckets = (hashes.len() + hashes.len() / 2).next_power_of_two().max(2);
        if regions_pay(hashes.len(), team) {
            return Self::hashed_by_regions(hashes, buckets, team);
        }
        let shift = 64 - buckets.ilog2();
        let mut words = vec![0_u64; buckets + 1];
        let mut positions = Vec::with_capacity(hashes.len());
        for hash in hashes {
            let word = &mut words[(hash >> shift) as usize + 1];
            positions.push((*word >> 32) as u32);
            *word = (*word + (1 << 32)) | Self::tag(*hash);
        }
        let mut rows_before = 0;
        for word in &mut words {
            *word += rows_before;
            rows_before = *word >> 32 << 32;
        }
        for (position, hash) in positions.iter_mut().zip(hashes) {
            *position += (words[(hash >> shift) as usize] >> 32) as u32;
        }
        let runs = words.iter().filter(|word| **word as u32 != 0).count();
        (Self { shape: TableShape::Hashed, words, shift, runs, ..Self::keyless() }, positions)
    }

    /// The same index and positions as one thread makes.
    fn hashed_by_regions(hashes: &[u64], buckets: usize, team: Team) -> (Self, Vec<u32>) {
        let (shift, region_len) = (64 - buckets.ilog2(), buckets >> REGION_BITS);
        let regions = RowsByRegion::of(hashes, |hash| (hash >> (64 - REGION_BITS)) as u32, team);
        let mut words = vec![0_u64; buckets + 1];
        let (positions, runs) = (Positions::new(hashes.len()), AtomicUsize::new(0));
        team.for_each(words[1..].chunks_mut(region_len).enumerate(), |(region, words)| {
            let bucket = |row: usize| (hashes[row] >> shift) as usize & (region_len - 1);
            for row in regions.rows(region) {
                let word = &mut words[bucket(row)];
                *word = (*word + (1 << 32)) | Self::tag(hashes[row]);
            }
            runs.fetch_add(words.iter().filter(|word| **word != 0).count(), Relaxed);
            // Each word gets where its rows start, and moves on to where they end.
            let mut before = u64::from(regions.rows_before(region));
            for word in words.iter_mut() {
                let count = *word >> 32;
                *word = before << 32 | *word & u64::from(u32::MAX);
                before += count;
            }
            for row in regions.rows(region) {
                let word = &mut words[bucket(row)];
                positions.set(row, (*word >> 32) as u32);
                *word += 1 << 32;
            }
        });
        let runs = runs.into_inner();
        let index = Self { shape: TableShape::Hashed, words, shift, runs, ..Self::keyless() };
        (index, positions.into_inner())
    }

    /// Two of 32 bits: a tiny Bloom filter that turns most misses away without a look at a row.
    #[inline]
    fn tag(hash: u64) -> u64 {
        1 << (hash >> 16 & 31) | 1 << (hash >> 21 & 31)
    }

    #[inline]
    fn rank(&self, key: i64) -> Option<u32> {
        let offset = key.wrapping_sub(self.min) as u64;
        let word = *self.words.get((offset / 32) as usize)?;
        let bit = 1_u32 << (offset % 32);
        (word as u32 & bit != 0)
            .then(|| (word >> 32) as u32 + (word as u32 & (bit - 1)).count_ones())
    }

    /// The rows that have `key`, in an index that is not hashed.
    #[inline]
    pub(super) fn rows_of_key(&self, key: i64) -> Range<u32> {
        if self.shape == TableShape::Direct {
            let offset = key.wrapping_sub(self.min) as u64;
            return if offset < self.span { offset as u32..offset as u32 + 1 } else { 0..0 };
        }
        match self.rank(key) {
            None => 0..0,
            Some(rank) if self.shape == TableShape::RankedUnique => rank..rank + 1,
            Some(rank) => self.starts[rank as usize]..self.starts[rank as usize + 1],
        }
    }

    /// The rows that may have a key with `hash`.
    #[inline]
    pub(super) fn rows_of_hash(&self, hash: u64) -> Range<u32> {
        let bucket = (hash >> self.shift) as usize;
        let (before, word, tag) = (self.words[bucket], self.words[bucket + 1], Self::tag(hash));
        if word & tag == tag { (before >> 32) as u32..(word >> 32) as u32 } else { 0..0 }
    }

    /// All runs of candidates in a table of `len` rows, unless each has just one row.
    pub(super) fn long_runs(&self, len: u32) -> impl Iterator<Item = Range<u32>> {
        let buckets = if self.shape == TableShape::Hashed { self.words.as_slice() } else { &[] };
        let hashed = buckets.windows(2).map(|pair| (pair[0] >> 32) as u32..(pair[1] >> 32) as u32);
        let ranked = self.starts.windows(2).map(|pair| pair[0]..pair[1]);
        hashed.chain(ranked).chain((self.shape == TableShape::Keyless).then_some(0..len))
    }

    pub(super) fn byte_size(&self) -> usize {
        8 * self.words.len() + 4 * self.starts.len()
    }
}

/// A word for each 32 integers from `min` on, with a bit for each that is a key.
fn bitmap(keys: &[i64], min: i64, span: u64, team: Team) -> Vec<u64> {
    let place =
        |key: &i64| (key.wrapping_sub(min) as usize / 32, 1 << (key.wrapping_sub(min) & 31));
    let words = Vec::from_iter(vec![0; span.div_ceil(32) as usize].into_iter().map(AtomicU64::new));
    team.for_each(keys.chunks(Team::ROWS), |keys| {
        // Neighbouring keys often share a word, and an atomic update is slower than a plain one.
        let (mut word, mut bits) = (place(&keys[0]).0, 0);
        for (next, bit) in keys.iter().map(place) {
            if next != word {
                words[word].fetch_or(std::mem::take(&mut bits), Relaxed);
            }
            (word, bits) = (next, bits | bit);
        }
        words[word].fetch_or(bits, Relaxed);
    });
    words.into_iter().map(AtomicU64::into_inner).collect()
}

/// Puts into the upper half of each word the count of the keys before it, and tells how many there are.
fn count_keys(words: &mut [u64], team: Team) -> u64 {
    let count_from = |first: u64, words: &mut [u64]| {
        vectorized(|| {
            words.iter_mut().fold(first, |before, word| {
                let keys_here = u64::from(word.count_ones());
                *word |= before << 32;
                before + keys_here
            })
        })
    };
    if team.threads() == 1 {
        return count_from(0, words);
    }
    let keys_in =
        |words: &[u64]| vectorized(|| words.iter().map(|it| u64::from(it.count_ones())).sum());
    let (mut firsts, mut all) = (team.map(words.chunks(Team::ROWS), keys_in), 0_u64);
    firsts.iter_mut().for_each(|count| all += std::mem::replace(count, all));
    team.for_each(words.chunks_mut(Team::ROWS).zip(firsts), |(words, first)| {
        count_from(first, words);
    });
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shape_follows_the_keys() {
        let shape =
            |keys: &[i64]| JoinIndex::ranked(keys, true, Team::ALONE).map(|(index, _)| index.shape);
        assert_eq!(shape(&[3, 1, 2]), Some(TableShape::Direct));
        assert_eq!(shape(&[-40, 1, 90]), Some(TableShape::RankedUnique));
        assert_eq!(shape(&[5, 7, 5]), Some(TableShape::Ranked));
        assert_eq!(shape(&[i64::MIN, i64::MAX]), None);
    }

    #[test]
    fn regions_give_the_index_that_one_thread_makes() {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = Vec::from_iter((0..9000).map(|_| random.u64(..)));
        let hashes = Vec::from_iter((0..20_000).map(|_| keys[random.usize(..keys.len())]));
        let (alone, positions) = JoinIndex::hashed(&hashes, Team::ALONE);
        let buckets = alone.words.len() - 1;
        let (shared, of_shared) = JoinIndex::hashed_by_regions(&hashes, buckets, Team::ALONE);
        assert_eq!((shared.words, shared.runs, of_shared), (alone.words, alone.runs, positions));
    }

    #[test]
    fn equal_keys_lie_together_in_their_order_and_others_find_nothing() {
        let (index, positions) = JoinIndex::ranked(&[70, -1, 70, 3], true, Team::ALONE).unwrap();
        assert_eq!(positions, [2, 0, 3, 1]);
        assert_eq!(index.rows_of_key(70), 2..4);
        let (sorted, positions) = JoinIndex::ranked(&[-1, 3, 3, 70], true, Team::ALONE).unwrap();
        assert_eq!((positions, sorted.starts), (vec![0, 1, 2, 3], vec![0, 1, 3, 4]));
        for absent in [i64::MIN, -2, 0, 71, 200, i64::MAX] {
            assert!(index.rows_of_key(absent).is_empty(), "{absent}");
        }
    }
}
