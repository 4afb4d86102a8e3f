//! Finds marks in text sixteen bytes at a time. The cells and strings of a record are so short that
//! `memchr` would spend its time on starting a search for each.

use wide::u8x16;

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
pub fn find_marks(text: &[u8], marks: [u8; 4]) -> u64 {
    let (bytes, [a, b, c, d]) = (first::<MARKED_BYTES>(text, 0xff), marks.map(u8x16::splat));
    let mut found = 0;
    for (index, block) in bytes.as_chunks().0.iter().enumerate() {
        let block = u8x16::new(*block);
        let hits = block.simd_eq(a) | block.simd_eq(b) | block.simd_eq(c) | block.simd_eq(d);
        found |= u64::from(hits.to_bitmask()) << (16 * index);
    }
    found
}

/// The length of `text` up to the first `quote`, backslash or control character.
#[inline(always)]
pub fn plain_length(text: &[u8], quote: u8) -> usize {
    let [quote, backslash, last_control] = [quote, b'\\', b' ' - 1].map(u8x16::splat);
    let mut length = 0;
    loop {
        let block = u8x16::new(first(&text[length..], 0));
        let is_control = block.min(last_control).simd_eq(block);
        match (block.simd_eq(quote) | block.simd_eq(backslash) | is_control).to_bitmask() {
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
        let values = u8x16::new(first(&text[length..], 0)) - u8x16::splat(b'0');
        match values.min(u8x16::splat(9)).simd_eq(values).to_bitmask().trailing_ones() {
            16 => length += 16,
            digits => return length + digits as usize,
        }
    }
}
