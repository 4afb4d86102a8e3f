//! Selections: the ascending positions of the rows of a batch that are still wanted.

use firesteel_types::Column;

use crate::simd::{self, vectorized};

/// How far past the last position that they keep the writers of selections may write.
pub(crate) const SLACK: usize = 16;

/// For each byte, the positions of its set bits.
static SET_BITS: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut bits, mut found) = (byte, 0);
        while bits != 0 {
            table[byte][found] = bits.trailing_zeros() as u8;
            bits &= bits - 1;
            found += 1;
        }
        byte += 1;
    }
    table
};

/// The positions below `count` that pass `test`, found without a branch.
#[inline]
pub(crate) fn positions(count: usize, mut test: impl FnMut(usize) -> bool) -> Vec<u32> {
    let (mut selected, mut found) = (vec![0; count], 0);
    for at in 0..count {
        selected[found] = at as u32;
        found += usize::from(test(at));
    }
    selected.truncate(found);
    selected
}

/// Writes the positions of the ones among `flags`, which are 0 or 1, and tells how many there are.
/// `selected` must be [`SLACK`] longer than `flags`.
#[inline(always)]
pub(crate) fn write_positions(flags: &[i8], selected: &mut [u32]) -> usize {
    simd::write_positions(flags, selected)
        .unwrap_or_else(|| write_positions_portably(flags, selected))
}

#[inline(always)]
fn write_positions_portably(flags: &[i8], selected: &mut [u32]) -> usize {
    let (eights, rest) = flags.as_chunks::<8>();
    let mut found = 0;
    for (index, eight) in eights.iter().enumerate() {
        // The product gathers the low bit of each byte in its top byte.
        let word = u64::from_le_bytes(eight.map(|flag| flag as u8));
        let bits = (word.wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize;
        let first = 8 * index as u32;
        selected[found..found + 8]
            .copy_from_slice(&SET_BITS[bits].map(|bit| first + u32::from(bit)));
        found += bits.count_ones() as usize;
    }
    for (at, flag) in (8 * eights.len() as u32..).zip(rest) {
        selected[found] = at;
        found += *flag as usize;
    }
    found
}

/// The positions of the ones among `flags`.
pub(crate) fn of_flags(flags: &[i8]) -> Vec<u32> {
    let mut selected = vec![0; flags.len() + SLACK];
    let found = vectorized(
        #[inline(always)]
        || write_positions(flags, &mut selected),
    );
    selected.truncate(found);
    selected
}

/// For each row, 1 if the boolean `column` is `wanted` and not NULL, and else 0.
pub(crate) fn flags_where(column: &Column, wanted: bool) -> Vec<i8> {
    let values = column.values.to_ints::<i8>();
    let flags = values.iter().map(|value| i8::from((*value != 0) == wanted));
    match &column.valid {
        Some(valid) => flags.zip(valid.iter()).map(|(flag, valid)| flag & valid).collect(),
        None => flags.collect(),
    }
}

/// The positions in `outer` at the positions `inner`.
pub(crate) fn compose(outer: &[u32], inner: &[u32]) -> Vec<u32> {
    inner.iter().map(|at| outer[*at as usize]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn portable_and_vectorized_code_find_the_ones_at_every_length() {
        for length in 0..200 {
            let flags: Vec<i8> = (0..length).map(|at| i8::from(at * at % 5 < 2)).collect();
            let expected: Vec<u32> = (0..length).filter(|at| at * at % 5 < 2).collect();
            let mut portable = vec![0; flags.len() + SLACK];
            let found = write_positions_portably(&flags, &mut portable);
            assert_eq!(portable[..found], expected);
            assert_eq!(of_flags(&flags), expected);
        }
    }
}
