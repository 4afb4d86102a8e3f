//! Divides a share into waves, so that a worker computes on one while it fetches the next.

use std::ops::Range;

use firesteel_plan::stages::Delivery;

use super::exchange::partitions_of;
use super::protocol::{Assignment, BlockRange, HeldRows, Selection, Want};
use crate::job::run::Run;
use crate::job::runs::divide_evenly;

pub(super) const MOST_WAVES: u64 = 8;
const SMALLEST_WAVE: u64 = 16 << 20;
/// Each wave costs a request to each holder, which this many bytes repay.
const BYTES_OF_A_REQUEST: u64 = 4 << 20;
/// The second level aims at partitions that fit in cache, and has smaller ones to employ all threads.
const USUAL_PARTITION: u64 = 512 << 10;
const SMALLEST_PARTITION: u64 = 64 << 10;
const MOST_PARTITIONS: u64 = 256;

/// As much of a share as a worker fetches at once.
pub(super) struct Wave {
    /// Each with the number of its holder, in the order in which they count as written.
    pub wants: Vec<(usize, Want)>,
    /// As in [`LocalShare`](crate::job::finalize::LocalShare), once the rows are here.
    pub range: Range<u64>,
    /// If present, the rows are divided into so many partitions as they arrive.
    pub second_level: Option<usize>,
}

/// There is at least one.
pub(super) fn plan(run: &Run, assignment: &Assignment, held: &[HeldRows]) -> Vec<Wave> {
    let (everything, mut rows_before) = (0..u64::MAX, 0);
    vec![match &assignment.selection {
        Selection::All => Wave::new(held, everything, |_| Some(BlockRange::All)),
        // Such a share reads only marks from others.
        Selection::Range(range) => {
            Wave::new(held, range.clone(), |_| Some(BlockRange::Rows(range.clone())))
        }
        Selection::Keys { lasts, partition, .. } => {
            Wave::new(held, everything, |_| Some(BlockRange::Keys(lasts.clone(), *partition)))
        }
        Selection::Rows(wanted) => Wave::new(held, everything, |held| {
            let rows = held.rows.unwrap_or(0);
            let within = |position: u64| position.saturating_sub(rows_before).min(rows);
            let own = within(wanted.start)..within(wanted.end);
            rows_before += rows;
            match own.end - own.start {
                0 => None,
                count if count == rows => Some(BlockRange::All),
                _ => Some(BlockRange::Rows(own)),
            }
        }),
        Selection::FrequentKey { partition, divided, inputs } => {
            let range = *partition..partition + 1;
            Wave::new(held, range.clone(), |held| {
                let is_wanted = held.buffer != *divided || inputs.contains(&held.input);
                is_wanted.then(|| BlockRange::Partitions(range.clone()))
            })
        }
        Selection::Partitions { ranges, bytes } => {
            return of_partitions(run, assignment.stage, held, ranges, *bytes);
        }
    }]
}

impl Wave {
    fn new(
        held: &[HeldRows],
        range: Range<u64>,
        mut wanted_of: impl FnMut(&HeldRows) -> Option<BlockRange>,
    ) -> Self {
        let want = |held: &HeldRows| {
            let block_range = wanted_of(held)?;
            Some((held.holder, Want { block: held.block, buffer: held.buffer, block_range }))
        };
        Self { wants: held.iter().filter_map(want).collect(), range, second_level: None }
    }
}

/// Of a wave that reads so many `blocks`.
pub(super) fn usual_bytes(blocks: usize) -> u64 {
    SMALLEST_WAVE.max(BYTES_OF_A_REQUEST * blocks as u64)
}

fn of_partitions(
    run: &Run,
    stage: usize,
    held: &[HeldRows],
    ranges: &[Range<u64>],
    bytes: u64,
) -> Vec<Wave> {
    let (prepared, length) = (&run.prepared, |range: &Range<u64>| range.end - range.start);
    let (partitions, threads) =
        (ranges.iter().map(length).sum(), prepared.runtime.threads() as u64);
    let usual = usual_bytes(held.len()).min(run.memory.limit() / 8);
    let wave_bytes = prepared.task_memory.unwrap_or(usual).max(1);
    let mut targets = prepared.pipelines(stage).map(|(it, _)| prepared.delivery(it.target));
    let most = match partitions {
        // Each wave has tasks of its own, and those of a writer should be few.
        _ if targets.any(Delivery::spans_task) => 1,
        // Where the first level can employ all threads, it does in each wave.
        _ if partitions >= 4 * threads => partitions / (2 * threads),
        _ => partitions,
    };
    let count = (bytes / wave_bytes).min(most).clamp(1, MOST_WAVES);

    // The stage's passes count on no more partitions than the shuffle has.
    let most_partitions = held.first().map_or(1, |it| partitions_of(run, it.buffer) as u64);
    let wave = |range: Range<u64>| {
        let (own, wanted) = (length(&range), BlockRange::Partitions(range.clone()));
        let wave = Wave::new(held, range, |_| Some(wanted.clone()));
        let bytes = bytes / partitions * own;
        let for_threads =
            (4 * threads).min(bytes / prepared.task_rows.unwrap_or(SMALLEST_PARTITION));
        let local = (bytes / USUAL_PARTITION).min(MOST_PARTITIONS).max(for_threads);
        let local = local.min(most_partitions);
        match own < 2 * threads && local > own {
            true => Wave { range: 0..local, second_level: Some(local as usize), ..wave },
            false => wave,
        }
    };
    let parts = ranges.iter().flat_map(|range| {
        let parts = divide_evenly(length(range), (count * length(range)).div_ceil(partitions));
        parts.into_iter().map(|part| range.start + part.start..range.start + part.end)
    });
    parts.map(wave).collect()
}
