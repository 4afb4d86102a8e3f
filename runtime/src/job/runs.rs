//! Divides a sequence of rows, splits or partitions into ranges, one for each task.

use std::ops::Range;

use itertools::Itertools;

/// At most `parts` runs of about equal length that cover `0..count`, and at least one.
pub(super) fn divide_evenly(count: u64, parts: u64) -> Vec<Range<u64>> {
    divide_into(count, parts.min(count).max(1))
}

pub(super) fn divide_into(count: u64, parts: u64) -> Vec<Range<u64>> {
    let boundary = |part: u64| (u128::from(count) * u128::from(part) / u128::from(parts)) as u64;
    (0..parts).map(|part| boundary(part)..boundary(part + 1)).collect()
}

/// At most `parts` runs of about equal total size that cover all positions, and at least one.
pub(super) fn divide_by_size(sizes: &[u64], parts: u64) -> Vec<Range<u64>> {
    let last = parts as usize - 1;
    divide_where_part_changes(sizes, |middle, total| {
        ((middle * u128::from(parts) / total) as usize).min(last)
    })
}

/// As [`divide_evenly`], but the runs shrink from 1.8 to 0.2 times their mean. Threads that take
/// them in order end nearly together.
pub(super) fn taper(count: u64, parts: u64) -> Vec<Range<u64>> {
    let boundary = |part: u64| match part as f64 / parts as f64 {
        1.0 => count,
        done => ((done * (1.8 - 0.8 * done) * count as f64) as u64).min(count),
    };
    let runs = (0..parts).map(|part| boundary(part)..boundary(part + 1));
    runs.filter(|run| !run.is_empty() || run.start == 0).dedup().collect()
}

/// As [`taper`], for the total of `sizes` in each run.
pub(super) fn taper_by_size(sizes: &[u64], parts: u64) -> Vec<Range<u64>> {
    let ideal = taper(sizes.iter().fold(0, |all, size| size.saturating_add(all)), parts);
    let part_at = |middle| ideal.partition_point(|run| u128::from(run.end) <= middle);
    divide_where_part_changes(sizes, |middle, _| part_at(middle).min(ideal.len() - 1))
}

/// `part_at` gets the middle of a position among the total of `sizes`, and that total.
fn divide_where_part_changes(
    sizes: &[u64],
    part_at: impl Fn(u128, u128) -> usize,
) -> Vec<Range<u64>> {
    let total: u128 = sizes.iter().map(|size| u128::from(*size)).sum();
    let (mut runs, mut start, mut before, mut last_part) = (Vec::new(), 0, 0, 0);
    for (position, size) in (0..).zip(sizes) {
        let part = part_at(before + u128::from(*size) / 2, total.max(1));
        if part != last_part && position > start {
            runs.push(start..position);
            start = position;
        }
        (before, last_part) = (before + u128::from(*size), part);
    }
    runs.push(start..sizes.len() as u64);
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_unit_gets_a_task_of_its_own_and_no_input_still_gets_a_task() {
        assert_eq!(divide_by_size(&[1, 1, 90, 4, 4], 4), [0..2, 2..3, 3..5]);
        assert_eq!(divide_by_size(&[], 4).len(), 1);
        assert_eq!(divide_evenly(10, 3), [0..3, 3..6, 6..10]);
        assert_eq!(divide_evenly(0, 3).len(), 1);
    }

    #[test]
    fn tapered_runs_shrink_and_cover_everything() {
        assert_eq!(taper(1001, 4), [0..400, 400..700, 700..900, 900..1001]);
        assert_eq!(taper_by_size(&[7; 10], 4), [0..4, 4..7, 7..9, 9..10]);
        assert_eq!((taper(0, 4).len(), taper_by_size(&[], 4).len()), (1, 1));
        assert_eq!(taper(u64::MAX, 7).last().map(|run| run.end), Some(u64::MAX));
    }
}
