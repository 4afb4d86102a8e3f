//! Parquet's hybrid of run lengths and bit packing, decoded straight through a dictionary.

use arrow_buffer::Buffer;

/// A group of eight packed positions, and room to load a whole word from its last byte.
const WINDOW: usize = 32 + 8;

/// The positions that are left of a page.
pub struct Runs {
    bytes: Buffer,
    width: usize,
    next_header: usize,
    run: Run,
    left_in_run: usize,
}

#[derive(Clone, Copy)]
enum Run {
    Repeated(usize),
    /// Where its bytes start, and how many of its positions have been passed.
    Packed(usize, usize),
}

/// The next rows of a column, of which all are wanted or only some.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub rows: usize,
    /// They ascend, and the first of the rows counts as `first`.
    picked: Option<&'a [u32]>,
    first: usize,
}

impl<'a> Wanted<'a> {
    pub fn new(rows: usize, picked: Option<&'a [u32]>) -> Self {
        Self { rows, picked, first: 0 }
    }

    pub fn count(self) -> usize {
        self.picked.map_or(self.rows, <[u32]>::len)
    }

    /// Takes up to `most` rows off its start.
    #[inline]
    pub fn split_off(&mut self, most: usize) -> Self {
        let head = Self { rows: most.min(self.rows), ..*self };
        (self.rows, self.first) = (self.rows - head.rows, self.first + head.rows);
        let Some(picked) = self.picked else { return head };
        let (before, after) =
            picked.split_at(picked.iter().take_while(|row| (**row as usize) < self.first).count());
        self.picked = Some(after);
        Self { picked: Some(before), ..head }
    }

    /// The wanted rows, counted from the first, unless all are.
    fn picked(self) -> Option<impl Iterator<Item = usize>> {
        Some(self.picked?.iter().map(move |row| *row as usize - self.first))
    }

    /// Appends the wanted ones of `values`, which start with the first row.
    pub fn copy<T: Copy>(self, values: &[T], to: &mut Vec<T>) {
        match self.picked() {
            Some(picked) => to.extend(picked.map(|row| values[row])),
            None => to.extend_from_slice(&values[..self.rows]),
        }
    }
}

impl Runs {
    pub fn new(bytes: Buffer, width: u8) -> Option<Self> {
        let (width, run) = (usize::from(width), Run::Repeated(0));
        (width <= 32).then_some(Self { bytes, width, next_header: 0, run, left_in_run: 0 })
    }

    /// Whether the next `rows` are one run of `position`.
    pub fn repeats(&mut self, position: usize, rows: usize) -> bool {
        self.fill().is_some()
            && self.left_in_run >= rows
            && matches!(self.run, Run::Repeated(it) if it == position)
    }

    /// Appends the wanted entries of `dictionary`. `None` if the bytes end early or a position is
    /// outside the dictionary.
    pub fn read<T: Copy + Default>(
        &mut self,
        mut wanted: Wanted,
        dictionary: &[T],
        values: &mut Vec<T>,
    ) -> Option<()> {
        while wanted.rows > 0 {
            self.fill()?;
            let part = wanted.split_off(self.left_in_run);
            self.left_in_run -= part.rows;
            match &mut self.run {
                Run::Repeated(position) => {
                    values.resize(values.len() + part.count(), *dictionary.get(*position)?)
                }
                Run::Packed(start, passed) => {
                    let packed = Packed { bytes: &self.bytes[*start..], width: self.width };
                    packed.read(*passed, part, dictionary, values)?;
                    *passed += part.rows;
                }
            }
        }
        Some(())
    }

    fn fill(&mut self) -> Option<()> {
        while self.left_in_run == 0 {
            let mut rest = self.bytes.get(self.next_header..)?;
            let header = varint(&mut rest)?;
            let (start, length) = (self.bytes.len() - rest.len(), header >> 1);
            (self.run, self.left_in_run, self.next_header) = if header & 1 == 1 {
                (Run::Packed(start, 0), 8 * length, start + length * self.width)
            } else {
                let (size, mut position) = (self.width.div_ceil(8), [0; 4]);
                position[..size].copy_from_slice(rest.get(..size)?);
                (Run::Repeated(u32::from_le_bytes(position) as usize), length, start + size)
            };
        }
        Some(())
    }
}

#[derive(Clone, Copy)]
struct Packed<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl Packed<'_> {
    fn read<T: Copy + Default>(
        self,
        first: usize,
        wanted: Wanted,
        dictionary: &[T],
        values: &mut Vec<T>,
    ) -> Option<()> {
        // The last group is padded with arbitrary bits, and some writers leave its padding out.
        let end = first + wanted.rows;
        if self.bytes.len() * 8 < end * self.width {
            return None;
        }
        let push =
            |values: &mut Vec<T>, at| dictionary.get(self.position(at)).map(|it| values.push(*it));
        if let Some(mut picked) = wanted.picked() {
            return picked.try_for_each(|row| push(values, first + row));
        }
        let aligned = first.next_multiple_of(8).min(end);
        (first..aligned).try_for_each(|at| push(values, at))?;
        let (bytes, groups) = (&self.bytes[aligned / 8 * self.width..], (end - aligned) / 8);
        macro_rules! by_width {
            ($($bits:literal)*) => {
                match self.width {
                    $($bits => unpack::<T, $bits>(bytes, groups, dictionary, values)?,)*
                    _ => 0,
                }
            };
        }
        let unpacked = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);
        (aligned + 8 * unpacked..end).try_for_each(|at| push(values, at))
    }

    #[inline]
    fn position(self, at: usize) -> usize {
        let (rest, shift) = (&self.bytes[at * self.width / 8..], at * self.width % 8);
        let word = match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => rest.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
        };
        (word >> shift & ((1 << self.width) - 1)) as usize
    }
}

/// Decodes up to `groups` of eight, and tells how many. With the width as a constant, each position
/// is one load, one shift and one mask.
fn unpack<T: Copy + Default, const BITS: usize>(
    bytes: &[u8],
    groups: usize,
    dictionary: &[T],
    values: &mut Vec<T>,
) -> Option<usize> {
    let position = |window: &[u8; WINDOW], at: usize| {
        let word =
            window[at * BITS / 8..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word));
        (word >> (at * BITS % 8) & ((1 << BITS) - 1)) as usize
    };
    let (groups, known) = (groups.min(bytes.len().saturating_sub(WINDOW) / BITS), values.len());
    values.resize(known + 8 * groups, T::default());
    for (number, group) in values[known..].as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let window = bytes[number * BITS..].first_chunk()?;
        for (at, value) in group.iter_mut().enumerate() {
            *value = *dictionary.get(position(window, at))?;
        }
    }
    Some(groups)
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

    fn decode<T: Copy + Default>(
        bytes: &[u8],
        width: u8,
        rows: usize,
        dictionary: &[T],
    ) -> Option<Vec<T>> {
        let mut values = Vec::new();
        Runs::new(bytes.into(), width)?.read(Wanted::new(rows, None), dictionary, &mut values)?;
        Some(values)
    }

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

            let (mut runs, mut values) = (Runs::new(bytes.into(), width as u8).unwrap(), vec![]);
            for wanted in [
                Wanted::new(13, Some(&[0, 12])),
                Wanted::new(300, None),
                Wanted::new(87, Some(&[86])),
            ] {
                runs.read(wanted, &dictionary, &mut values).unwrap();
            }
            assert_eq!(values, [&positions[..1], &positions[12..313], &positions[399..]].concat());
        }
    }
}
