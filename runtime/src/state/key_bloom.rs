//! A Bloom filter of a shuffle's keys, which many threads fill, also with keys from other machines.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use firesteel_types::Result;
use firesteel_types::wire::{self, Blob};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::KeySet;
use super::key_set::{BloomSize, Bounds};
use crate::memory::{MemoryPool, Reservation};

pub(crate) struct KeyBloom {
    size: BloomSize,
    words: Vec<AtomicU32>,
    bounds: Mutex<Option<Bounds>>,
    reservation: Reservation,
}

/// Some keys as the distances between their bits, which take about two bytes each however wide the
/// keys are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SentKeys {
    bounds: Option<Bounds>,
    /// An encoded `Vec<u64>`.
    gaps: Blob,
}

impl SentKeys {
    pub fn of(keys: Vec<i64>, size: BloomSize) -> Result<Self> {
        let bounds = Bounds::of(&keys);
        let mut bits = Vec::from_iter(keys.into_iter().map(|key| size.bit_of(key) as u64));
        bits.sort_unstable();
        bits.dedup();
        let mut before = 0;
        bits.iter_mut().for_each(|bit| *bit -= std::mem::replace(&mut before, *bit));
        Ok(Self { bounds, gaps: Blob(wire::encode(&bits)?) })
    }
}

impl KeyBloom {
    pub fn new(size: BloomSize, pool: &Arc<MemoryPool>) -> Result<Self> {
        let reservation = pool.reserve(size_of::<u32>() * size.words())?;
        let words = vec![0; size.words()].into_iter().map(AtomicU32::new).collect();
        Ok(Self { size, words, bounds: Mutex::default(), reservation })
    }

    pub fn add(&self, keys: &[i64]) {
        self.widen(Bounds::of(keys));
        keys.iter().for_each(|key| self.set(self.size.bit_of(*key)));
    }

    /// They were sent for a filter of this size.
    pub fn add_sent(&self, keys: &SentKeys) -> Result<()> {
        self.widen(keys.bounds);
        let mut bit = 0;
        for gap in wire::decode::<Vec<u64>>(&keys.gaps.0)? {
            bit += gap as usize;
            self.set(bit);
        }
        Ok(())
    }

    /// A plain load is far cheaper than an atomic update, and many keys repeat.
    #[inline]
    fn set(&self, bit: usize) {
        let (word, mask) = (&self.words[bit / 32], 1 << (bit % 32));
        if word.load(Relaxed) & mask == 0 {
            word.fetch_or(mask, Relaxed);
        }
    }

    fn widen(&self, more: Option<Bounds>) {
        let mut bounds = self.bounds.lock();
        *bounds = bounds.iter().copied().chain(more).reduce(Bounds::join);
    }

    /// There is no set for no keys.
    pub fn finish(self) -> (Option<KeySet>, Reservation) {
        let words = self.words.into_iter().map(AtomicU32::into_inner).collect();
        let set = self.bounds.into_inner().map(|bounds| KeySet::of_bloom(bounds, self.size, words));
        (set, self.reservation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_the_keys_from_here_and_from_elsewhere_and_few_others() -> Result<()> {
        let keys = Vec::from_iter((-10_000..10_000).map(|key| key * 1_000_000_007));
        let (size, pool) = (BloomSize::for_keys(keys.len() as u64), MemoryPool::new(1 << 20));
        let (bloom, sent) =
            (KeyBloom::new(size, &pool)?, SentKeys::of(keys[5000..].to_vec(), size)?);
        assert!(sent.gaps.0.len() < 2 * 15_000);
        bloom.add(&keys[..5000]);
        bloom.add_sent(&sent)?;
        let set = bloom.finish().0.unwrap();
        assert_eq!((set.min, set.max), (keys[0], keys[19_999]));
        assert!(keys.iter().all(|key| set.may_contain(*key)));
        assert!((1..10_000).filter(|key| set.may_contain(*key)).count() < 1000);
        assert!(KeyBloom::new(size, &pool)?.finish().0.is_none());
        Ok(())
    }
}
