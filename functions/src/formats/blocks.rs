//! Finds marks in text sixteen bytes at a time. The cells and strings of a record are so short that
//! `memchr` would spend its time on starting a search for each.

use std::ops::RangeInclusive;

/// A bit for each byte that is one of `marks`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn among<const N: usize>(block: [u8; 16], marks: [u8; N]) -> u16 {
    use safe_arch::{cmp_eq_mask_i8_m128i, move_mask_i8_m128i, zeroed_m128i};
    let hits = marks.map(|mark| cmp_eq_mask_i8_m128i(block.into(), [mark; 16].into()));
    move_mask_i8_m128i(hits.into_iter().fold(zeroed_m128i(), |all, more| all | more)) as u16
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn among<const N: usize>(block: [u8; 16], marks: [u8; N]) -> u16 {
    bits(block, |byte| marks.contains(&byte))
}

/// A bit for each byte in `range`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn within(block: [u8; 16], range: RangeInclusive<u8>) -> u16 {
    use safe_arch::{cmp_eq_mask_i8_m128i, min_u8_m128i, move_mask_i8_m128i, sub_i8_m128i};
    let steps = sub_i8_m128i(block.into(), [*range.start(); 16].into());
    let capped = min_u8_m128i(steps, [range.end() - range.start(); 16].into());
    move_mask_i8_m128i(cmp_eq_mask_i8_m128i(steps, capped)) as u16
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn within(block: [u8; 16], range: RangeInclusive<u8>) -> u16 {
    bits(block, |byte| range.contains(&byte))
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn bits(block: [u8; 16], test: impl Fn(u8) -> bool) -> u16 {
    (0..16).fold(0, |bits, at| bits | u16::from(test(block[at])) << at)
}

/// The first `N` bytes of `text`, filled up with `filler`.
#[inline(always)]
fn first<const N: usize>(text: &[u8], filler: u8) -> [u8; N] {
    text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [filler; N];
        padded[..text.len()].copy_from_slice(text);
        padded
    })
}

pub const MARKED_BYTES: usize = 64;

/// A bit for each of the first [`MARKED_BYTES`] of `text` that is one of the ASCII or leading
/// bytes `marks`.
#[inline(always)]
pub fn find_marks<const N: usize>(text: &[u8], marks: [u8; N]) -> u64 {
    let bytes = first::<MARKED_BYTES>(text, 0xff);
    let mut found = 0;
    for (index, block) in bytes.as_chunks().0.iter().enumerate() {
        found |= u64::from(among(*block, marks)) << (16 * index);
    }
    found
}

/// A bit for each byte that is the same in both.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn same_bytes(a: [u8; 16], b: [u8; 16]) -> u16 {
    safe_arch::move_mask_i8_m128i(safe_arch::cmp_eq_mask_i8_m128i(a.into(), b.into())) as u16
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn same_bytes(a: [u8; 16], b: [u8; 16]) -> u16 {
    bits(std::array::from_fn(|at| a[at] ^ b[at]), |difference| difference == 0)
}

/// The length of `text` up to the first `quote`, backslash or control character.
#[inline(always)]
pub fn plain_length(text: &[u8], quote: u8) -> usize {
    let mut length = 0;
    loop {
        let block = first(&text[length..], 0);
        match among(block, [quote, b'\\']) | within(block, 0..=0x1f) {
            0 => length += 16,
            stops => return length + stops.trailing_zeros() as usize,
        }
    }
}

/// The number of digits at the start of `text`.
#[inline(always)]
pub fn count_digits(text: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match within(first(&text[length..], 0), b'0'..=b'9').trailing_ones() {
            16 => length += 16,
            digits => return length + digits as usize,
        }
    }
}
