//! Columns as they go to a disk or another machine.
//!
//! Integers lose their minimum and the bytes that are then 0 in all rows, and the other bytes are
//! grouped by significance. LZ4 then finds long repeats or none, and is quick either way.

use firesteel_types::wire::Blob;
use firesteel_types::{
    ByteStrings, Column, IntRange, Integer, Repr, ScalarBuffer, Values, match_int_repr, match_ints,
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct NarrowColumn {
    valid: Option<Blob>,
    values: NarrowValues,
}

#[derive(Serialize, Deserialize)]
enum NarrowValues {
    Ints(BytePlanes),
    Strings { lengths: BytePlanes, text: Blob },
    AsTheyAre(Column),
}

/// The lowest byte of each number's distance from `least`, then the next byte of each, and so on.
#[derive(Serialize, Deserialize)]
struct BytePlanes {
    least: i128,
    planes: Blob,
}

impl NarrowColumn {
    /// The strings of `column` lie end to end, from the start of their buffer.
    pub fn of(Column { values, valid }: Column) -> Self {
        let valid = valid.map(|valid| Blob(valid.inner().to_vec()));
        // What lies under a NULL counts too, so that it arrives as it was.
        let column = Column { values, valid: None };
        let planes = column.int_range().and_then(
            |range| match_ints!(&column.values, ints => BytePlanes::of(ints, range), _ => None),
        );
        let values = match (planes, column.values.strings()) {
            (Some(planes), _) => NarrowValues::Ints(planes),
            (_, Some(strings)) => {
                let lengths = Vec::from_iter(strings.lengths().map(u64::from));
                let text = Blob(strings.data()[..strings.total_length()].to_vec());
                let longest = lengths.iter().copied().max().unwrap_or(0);
                NarrowValues::Strings {
                    lengths: BytePlanes::of_distances(0, &lengths, longest),
                    text,
                }
            }
            _ => NarrowValues::AsTheyAre(column),
        };
        Self { valid, values }
    }

    pub fn into_column(self, repr: Repr, count: usize) -> Column {
        let values = match self.values {
            NarrowValues::Ints(planes) => match_int_repr!(repr,
                T => planes.ints::<T>(count).into(),
                _ => unreachable!("it is read with the layout that it was written with")),
            NarrowValues::Strings { lengths, text } => {
                let ends = lengths.distances(count).into_iter().scan(0, |end, length| {
                    *end += length as u32;
                    Some(*end)
                });
                let (offsets, text) = ([0].into_iter().chain(ends), ScalarBuffer::from(text.0));
                Values::Bytes(ByteStrings::from_offsets(offsets.collect(), text.into_inner()))
            }
            NarrowValues::AsTheyAre(column) => column.values,
        };
        let valid = self.valid.map(|valid| valid.0.iter().map(|it| it.cast_signed()).collect());
        Column { values, valid }
    }
}

impl BytePlanes {
    /// `None` if the distances within `range` need more than 64 bits.
    fn of<T: Integer>(ints: &[T], range: IntRange) -> Option<Self> {
        let farthest = u64::try_from(range.max.abs_diff(range.min)).ok()?;
        let distances = ints.iter().map(|int| (int.widen() as u64).wrapping_sub(range.min as u64));
        Some(Self::of_distances(range.min, &Vec::from_iter(distances), farthest))
    }

    fn of_distances(least: i128, distances: &[u64], farthest: u64) -> Self {
        let count = (u64::BITS - farthest.leading_zeros()).div_ceil(8);
        let mut planes = Vec::with_capacity(count as usize * distances.len());
        for plane in 0..count {
            planes.extend(distances.iter().map(|distance| (distance >> (8 * plane)) as u8));
        }
        Self { least, planes: Blob(planes) }
    }

    fn distances(&self, count: usize) -> Vec<u64> {
        let mut distances = vec![0; count];
        for (plane, bytes) in self.planes.0.chunks_exact(count.max(1)).enumerate() {
            for (distance, byte) in distances.iter_mut().zip(bytes) {
                *distance |= u64::from(*byte) << (8 * plane);
            }
        }
        distances
    }

    fn ints<T: Integer>(&self, count: usize) -> Vec<T> {
        let int = |distance: u64| T::truncate(self.least.wrapping_add(distance.into()));
        self.distances(count).into_iter().map(int).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_their_values_in_as_few_bytes_as_their_range_needs() {
        let wide = 10_i128.pow(37);
        let cases: [(Column, Option<usize>); 7] = [
            (vec![7_i64, 7].into(), Some(0)),
            (vec![i8::MIN, i8::MAX].into(), Some(1)),
            (vec![-1_i32, 255].into(), Some(2)),
            (vec![1_i64 << 40, (1 << 40) + (1 << 24) - 1].into(), Some(3)),
            (vec![i64::MAX, i64::MIN].into(), Some(8)),
            (vec![-wide, 1000 - wide].into(), Some(2)),
            (vec![-wide, wide].into(), None),
        ];
        for (column, bytes_of_a_row) in cases {
            let narrow = NarrowColumn::of(column.clone());
            let planes = match &narrow.values {
                NarrowValues::Ints(ints) => Some(ints.planes.0.len() / 2),
                _ => None,
            };
            assert_eq!(planes, bytes_of_a_row);
            assert!(narrow.into_column(column.values.repr(), 2).iter().eq(column.iter()));
        }
    }
}
