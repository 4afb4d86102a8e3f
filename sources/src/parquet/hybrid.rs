//! Parquet's hybrid of run lengths and bit packing, decoded straight through a dictionary.

/// A group of eight packed positions, and room to load a whole word from its last byte.
const WINDOW: usize = 32 + 8;

/// The entries of `dictionary` at the `count` positions of `width` bits that `bytes` encodes. `None`
/// if the bytes end early or a position is outside the dictionary.
pub fn decode<T: Copy + Default>(
    mut bytes: &[u8],
    width: u8,
    count: usize,
    dictionary: &[T],
) -> Option<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count + 8).ok()?;
    let width = usize::from(width);
    while values.len() < count {
        let (header, left) = (varint(&mut bytes)?, count - values.len());
        if header & 1 == 0 {
            let mut position = [0; 4];
            position
                .get_mut(..width.div_ceil(8))?
                .copy_from_slice(bytes.split_off(..width.div_ceil(8))?);
            let value = *dictionary.get(u32::from_le_bytes(position) as usize)?;
            values.resize(values.len() + left.min(header >> 1), value);
            continue;
        }
        // The last group is padded with arbitrary bits, and some writers leave its padding out.
        let wanted = left.min((header >> 1).saturating_mul(8));
        if bytes.len() * 8 < wanted * width {
            return None;
        }
        macro_rules! by_width {
            ($($bits:literal)*) => {
                match width {
                    $($bits => unpack::<T, $bits>(bytes, wanted, dictionary, &mut values)?,)*
                    _ => return None,
                }
            };
        }
        by_width!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
        bytes = bytes.get(wanted / 8 * width..)?;
    }
    Some(values)
}

/// With the width as a constant, each position is one load, one shift and one mask.
fn unpack<T: Copy + Default, const BITS: usize>(
    bytes: &[u8],
    count: usize,
    dictionary: &[T],
    values: &mut Vec<T>,
) -> Option<()> {
    let position = |window: &[u8; WINDOW], at: usize| {
        let word =
            window[at * BITS / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        (word >> (at * BITS % 8) & ((1 << BITS) - 1)) as usize
    };
    let mut done = 0;
    while let Some(window) = bytes[done / 8 * BITS..].first_chunk().filter(|_| done + 8 <= count) {
        let mut group = [T::default(); 8];
        for (at, value) in group.iter_mut().enumerate() {
            *value = *dictionary.get(position(window, at))?;
        }
        values.extend_from_slice(&group);
        done += 8;
    }
    for first in (done..count).step_by(8) {
        let (rest, mut window) = (&bytes[first / 8 * BITS..], [0; WINDOW]);
        window[..BITS.min(rest.len())].copy_from_slice(&rest[..BITS.min(rest.len())]);
        for at in 0..(count - first).min(8) {
            values.push(*dictionary.get(position(&window, at))?);
        }
    }
    Some(())
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_and_a_padded_group_decode_in_turn() {
        // Three times position 2, then 1, 0, 2 at two bits each, padded with a position that is too large.
        let bytes = [3 << 1, 2, 1 << 1 | 1, 0b11_10_00_01, 0xff];
        assert_eq!(decode(&bytes, 2, 6, &['a', 'b', 'c']), Some("cccbac".chars().collect()));
        assert_eq!(decode(&bytes, 2, 7, &['a', 'b', 'c']), None);
        assert_eq!(decode(&bytes[..3], 2, 6, &['a', 'b', 'c']), None);
    }

    #[test]
    fn every_width_unpacks() {
        let dictionary: Vec<u32> = (0..1000).collect();
        for width in 0..=32_usize {
            let positions: Vec<u32> = (0..400).map(|at| at * 7 % (1 << width.min(9))).collect();
            let mut bytes = vec![0; 1 + 50 * width];
            bytes[0] = 50 << 1 | 1;
            for bit in 0..400 * width {
                bytes[1 + bit / 8] |=
                    ((positions[bit / width] >> (bit % width) & 1) as u8) << (bit % 8);
            }
            assert_eq!(decode(&bytes, width as u8, 397, &dictionary).unwrap(), positions[..397]);
        }
    }
}
