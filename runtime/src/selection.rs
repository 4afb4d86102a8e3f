//! Selections: the ascending positions of the rows of a batch that are still wanted.

use firesteel_types::{Column, Integer};

use crate::simd::{vectorized, write_positions};

/// How far past the last position that they keep the writers of selections may write.
pub(crate) const SLACK: usize = 16;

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

/// Narrows the first `selected` entries of `selection`, or all of `ints` for `None`, to the members.
#[inline(always)]
pub(crate) fn keep_members<T: Integer>(
    ints: &[T],
    selection: &mut [u32],
    selected: Option<usize>,
    is_member: impl Fn(i64) -> bool,
) -> usize {
    let mut found = 0;
    if let Some(selected) = selected {
        for at in 0..selected {
            let position = selection[at];
            selection[found] = position;
            found += usize::from(is_member(ints[position as usize].widen() as i64));
        }
    } else {
        for (position, int) in ints.iter().enumerate() {
            selection[found] = position as u32;
            found += usize::from(is_member(int.widen() as i64));
        }
    }
    found
}
