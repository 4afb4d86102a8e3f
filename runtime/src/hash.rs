//! The hash of a key, which compiled code computes in the same way.
//!
//! It depends on the values alone, not on their width or the CPU. Its low 16 bits choose the
//! partition, the next 16 are a table's tag, and the high 32 choose the table's slot.

use firesteel_types::{Column, Datum, Native, ShortString, match_values};

pub const SEED: u64 = 0x243f_6a88_85a3_08d3;
pub const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
pub const NULL_WORD: u64 = 0xa409_3822_299f_31d1;
/// Mixed into the two words that stand for a string, or for a piece of a long one.
pub const STRING_SALTS: [u64; 2] = [0x4528_21e6_38d0_1377, 0xbe54_66cf_34e9_0c6d];

#[inline]
fn fold_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

/// Adds one key column to `hash`, which starts as [`SEED`].
#[inline]
pub(crate) fn mix(hash: u64, value: Datum<'_>) -> u64 {
    fold_product(hash ^ word_of(value), MULTIPLIER)
}

#[inline]
fn word_of(value: Datum<'_>) -> u64 {
    match value {
        Datum::Null => NULL_WORD,
        Datum::Int(int) => {
            let beyond_64_bits = ((int >> 64) as u64).wrapping_sub((int as i64 >> 63) as u64);
            int as u64 ^ beyond_64_bits.wrapping_mul(MULTIPLIER)
        }
        Datum::Float(float) => float.to_bits(),
        Datum::Bytes(bytes) => string_word(bytes),
    }
}

#[inline]
pub fn string_word(bytes: &[u8]) -> u64 {
    let Some(last) = bytes.last_chunk() else {
        return ShortString::new(bytes).map_or(0, short_word);
    };
    let fold = |carried: u64, piece: &[u8; 16]| {
        let [first, second] = ShortString(u128::from_le_bytes(*piece)).words();
        fold_product(first ^ STRING_SALTS[0], second ^ STRING_SALTS[1] ^ carried)
    };
    let before_last = bytes[..bytes.len() - 1].as_chunks().0.iter().fold(0, fold);
    fold(before_last, last).wrapping_add(bytes.len() as u64)
}

#[inline]
fn short_word(string: ShortString) -> u64 {
    let [first, second] = string.words();
    fold_product(first ^ STRING_SALTS[0], second ^ STRING_SALTS[1])
}

pub(crate) fn hash_columns<'a>(
    keys: impl IntoIterator<Item = &'a Column>,
    rows: usize,
) -> Vec<u64> {
    let mut hashes = vec![SEED; rows];
    for key in keys {
        let valid = key.valid.as_deref();
        match_values!(&key.values,
        values => mix_all(&mut hashes, valid, values.iter().map(|value| word_of(value.datum()))),
        strings => {
            let word = |(text, length): (&[u8], usize)| {
                ShortString::at_start(text, length).map_or_else(|| string_word(&text[..length]), short_word)
            };
            mix_all(&mut hashes, valid, strings.with_rests().map(word));
        });
    }
    hashes
}

#[inline]
fn mix_all(hashes: &mut [u64], valid: Option<&[i8]>, words: impl Iterator<Item = u64>) {
    let (each, mix) =
        (hashes.iter_mut().zip(words), |hash, word: u64| fold_product(hash ^ word, MULTIPLIER));
    match valid {
        None => each.for_each(|(hash, word)| *hash = mix(*hash, word)),
        Some(valid) => each.zip(valid).for_each(|((hash, word), valid)| {
            *hash = mix(*hash, if *valid == 0 { NULL_WORD } else { word });
        }),
    }
}

#[inline]
pub(crate) fn partition_of(hash: u64, partitions: usize) -> usize {
    ((hash & 0xffff) as usize * partitions) >> 16
}

/// Another hash for [`partition_of`], whose partitions each have keys for all slots of a table.
#[inline]
pub(crate) fn scrambled(hash: u64) -> u64 {
    hash.wrapping_mul(MULTIPLIER) >> 48
}

/// A hash that [`partition_of`] maps to `partition`.
pub(crate) fn leading_to(partition: u32, partitions: usize) -> u64 {
    (u64::from(partition) << 16).div_ceil(partitions as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn width_does_not_change_a_hash() {
        let narrow = hash_columns([&Column::from(vec![-3_i8, 7])], 2);
        assert_eq!(narrow, hash_columns([&Column::from(vec![-3_i128, 7])], 2));
    }

    #[test]
    fn every_byte_of_a_string_counts() {
        for length in 1..40 {
            let plain = vec![b'a'; length];
            for at in 0..length {
                let mut changed = plain.clone();
                changed[at] = b'b';
                assert_ne!(string_word(&plain), string_word(&changed), "byte {at} of {length}");
            }
        }
    }

    #[test]
    fn keys_with_a_stride_spread_over_the_partitions() {
        for stride in [1, 32, 1 << 20] {
            let mut sizes = [0; 16];
            (0..16_000)
                .for_each(|key| sizes[partition_of(mix(SEED, Datum::Int(key * stride)), 16)] += 1);
            assert!(sizes.iter().all(|size| (800..1200).contains(size)), "{stride}: {sizes:?}");
        }
    }
}
