//! The range shuffle: each writing task sorts its own rows into runs, the runs are cut at common
//! bounds, and each reading task merges one piece of every run.
//!
//! Rows that tie are ordered by run and position. That keeps the sort stable, and lets a bound fall
//! in the middle of equal keys, so that no partition is too large however skewed they are.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use firesteel_types::Result;

use super::sort_prefix::Entry;
use super::sorted_run::Spilled;
use super::streaming_merge::{Portions, StreamingMerge};
use super::{KeyRows, RowSlice, RowWriter, SortOrder, SortedRun};
use crate::MemoryPool;

const SAMPLES_FOR_EACH_PARTITION: usize = 64;
/// The rows that are merged at a time.
const WINDOW_ROWS: usize = 8192;

/// The number of a run, and a position in it.
type RunPosition = (usize, usize);
/// The place of a bound that comes after all rows with its key.
const AFTER_TIES: RunPosition = (usize::MAX, 0);

/// Where the partitions of a range shuffle meet. It is chosen once, and owns its rows, so it also
/// fits runs that are computed again.
#[derive(Debug)]
pub(crate) struct RangeBounds {
    order: SortOrder,
    /// The first row of each partition but the first, and its run and position there.
    firsts: SortedRun,
    places: Vec<RunPosition>,
}

impl RangeBounds {
    /// At most `partitions` of about equal size.
    pub fn new(
        order: SortOrder,
        runs: &[&SortedRun],
        partitions: usize,
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        let sample = Self::sample(&order, runs, partitions);
        let partitions = partitions.min(sample.len());
        let chosen = (1..partitions).map(|partition| sample[partition * sample.len() / partitions]);
        Self::at(order, &Vec::from_iter(chosen), pool)
    }

    /// About `partitions`, and the run of them that each of at most `tasks` reads. Rows with equal
    /// keys go to one task, though it may get them in several partitions.
    pub fn between_keys(
        order: SortOrder,
        runs: &[&SortedRun],
        tasks: usize,
        partitions: usize,
        pool: &Arc<MemoryPool>,
    ) -> Result<(Self, Vec<Range<u64>>)> {
        let sample = Self::sample(&order, runs, partitions);
        let nearest_change_of_key = |at: usize| {
            let compare = |(entry, _): &(&Entry, RunPosition)| order.compare(entry, sample[at].0);
            let start = sample.partition_point(|other| compare(other).is_lt());
            let end = sample.partition_point(|other| compare(other).is_le());
            if at - start < end - at { start } else { end }
        };
        let tasks = tasks.min(sample.len());
        let even_ends = (1..tasks).map(|task| task * sample.len() / tasks);
        let mut ends = Vec::from_iter(even_ends.map(nearest_change_of_key));
        ends.retain(|end| (1..sample.len()).contains(end));
        ends.dedup();
        ends.push(sample.len());

        let (mut chosen, mut shares, mut start) = (Vec::new(), Vec::new(), 0);
        for end in ends {
            let (first, length) = (chosen.len() as u64, end - start);
            let own = (length * partitions).div_ceil(sample.len().max(1)).min(length);
            chosen.extend((1..own).map(|partition| sample[start + partition * length / own]));
            shares.push(first..chosen.len() as u64 + 1);
            if end < sample.len() {
                chosen.push((sample[end - 1].0, AFTER_TIES));
            }
            start = end;
        }
        Ok((Self::at(order, &chosen, pool)?, shares))
    }

    /// Evenly spaced rows of all `runs`, in order: enough to choose so many `partitions`.
    fn sample<'a>(
        order: &SortOrder,
        runs: &[&'a SortedRun],
        partitions: usize,
    ) -> Vec<(&'a Entry, RunPosition)> {
        if runs.iter().any(|run| run.has_long_keys()) {
            return vec![];
        }
        let rows: usize = runs.iter().map(|run| run.len()).sum();
        let spilled = || runs.iter().filter(|run| run.spilled.is_some());
        // The rows in memory are sampled as densely as those on disk.
        let step = match spilled().map(|run| run.entries.len()).sum() {
            0 => rows / (partitions * SAMPLES_FOR_EACH_PARTITION),
            segments => spilled().map(|run| run.len()).sum::<usize>() / segments,
        };
        let mut sample = Vec::new();
        for (number, &run) in runs.iter().enumerate().filter(|_| partitions > 1) {
            let step = if run.spilled.is_some() { 1 } else { step.max(1) };
            let entries = run.entries.iter().enumerate().step_by(step);
            sample.extend(entries.map(|(at, entry)| (entry, (number, run.position_of(at)))));
        }
        sample.sort_by(|a, b| order.compare(a.0, b.0));
        sample
    }

    fn at(
        order: SortOrder,
        bounds: &[(&Entry, RunPosition)],
        pool: &Arc<MemoryPool>,
    ) -> Result<Self> {
        let firsts = SortedRun::keys_of(&order, bounds.iter().map(|(entry, _)| *entry), pool)?;
        Ok(Self { order, firsts, places: bounds.iter().map(|(_, place)| *place).collect() })
    }

    /// Rows that tie with one of the `lasts` are in the partition that it ends.
    pub fn ending_at(order: SortOrder, lasts: &KeyRows, pool: &Arc<MemoryPool>) -> Result<Self> {
        let firsts = lasts.load(&order, pool)?;
        Ok(Self { order, firsts, places: vec![AFTER_TIES; lasts.len()] })
    }

    pub fn partitions(&self) -> usize {
        self.places.len() + 1
    }

    /// How many of `entries` come before `partition`. They are rows of `run`, and `before` tells how
    /// many of them come before a position there.
    fn count_before(
        &self,
        partition: usize,
        entries: &[Entry],
        run: usize,
        before: &dyn Fn(usize) -> usize,
    ) -> usize {
        let Some(bound) = partition.checked_sub(1) else { return 0 };
        let Some((bound_run, position)) = self.places.get(bound) else { return entries.len() };
        let compare = |entry: &Entry| self.order.compare(entry, &self.firsts.entries[bound]);
        match run.cmp(bound_run) {
            Ordering::Less => entries.partition_point(|entry| compare(entry).is_le()),
            Ordering::Equal => before(*position).min(entries.len()),
            Ordering::Greater => entries.partition_point(|entry| compare(entry).is_lt()),
        }
    }

    /// Those of `entries` that are in `partition`, as for `count_before`.
    fn within(
        &self,
        partition: usize,
        entries: &[Entry],
        run: usize,
        before: &dyn Fn(usize) -> usize,
    ) -> Range<usize> {
        self.count_before(partition, entries, run, before)
            ..self.count_before(partition + 1, entries, run, before)
    }

    /// The rows of `partition` in the `run` with this `number`, found by reading all its segments.
    fn portions<'a>(&'a self, run: &'a SortedRun, number: usize, partition: usize) -> Portions<'a> {
        let own = move |entries: &[Entry], first: usize| {
            let before = |position: usize| position.saturating_sub(first);
            entries[self.within(partition, entries, number, &before)].to_vec()
        };
        let Some(Spilled { spiller, segments, starts }) = &run.spilled else {
            return Box::new(std::iter::once(Ok((own(&run.entries, 0), None))));
        };
        Box::new(segments.iter().zip(starts).map(move |(segment, start)| {
            let block = spiller.read(segment, &spiller.space.memory)?;
            let entries = self.order.entries(block.all_slices().flat_map(RowSlice::iter));
            Ok((own(&entries, *start), Some(block)))
        }))
    }

    /// Hands the first `limit` rows of `partition` to `read` in order, and tells how many they are.
    pub fn merge(
        &self,
        runs: &[&SortedRun],
        partition: usize,
        limit: usize,
        pool: &Arc<MemoryPool>,
        read: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<usize> {
        if let Some(long) = runs.iter().find(|run| run.has_long_keys())
            && let Some(Spilled { spiller, .. }) = &long.spilled
        {
            let segments = runs.iter().flat_map(|run| &run.spilled).flat_map(|it| &it.segments);
            let largest_segment = segments.map(|it| it.bytes).max().unwrap_or(0);
            let portions =
                runs.iter().enumerate().map(|(at, run)| self.portions(run, at, partition));
            let merge = StreamingMerge { order: &self.order, spiller, largest_segment, limit };
            return merge.run(portions.collect(), read);
        }
        let (mut pieces, mut loaded) = (Vec::<Cow<[Entry]>>::new(), Vec::new());
        for (number, run) in runs.iter().enumerate() {
            let within = |entries: &[Entry], before: &dyn Fn(usize) -> usize| {
                self.within(partition, entries, number, before)
            };
            let Some(Spilled { spiller, segments, starts }) = &run.spilled else {
                pieces.push(run.entries[within(&run.entries, &|position| position)].into());
                continue;
            };
            let range =
                within(&run.entries, &|position| starts.partition_point(|it| *it < position));
            let mut merged = Vec::new();
            for at in range.start.saturating_sub(1)..range.end {
                let block = spiller.read(&segments[at], pool)?;
                let entries = self.order.entries(block.all_slices().flat_map(RowSlice::iter));
                let mine =
                    &entries[within(&entries, &|position| position.saturating_sub(starts[at]))];
                if mine.len() == entries.len() {
                    merged.extend_from_slice(mine);
                    loaded.push(block);
                } else {
                    // Of a segment that is shared with a neighbour, only our part is held.
                    let mut part = RowWriter::of_rows(
                        &self.order.layout,
                        mine.iter().map(|entry| entry.row),
                        pool,
                    )?;
                    part.adopt_strings(|field| !spiller.keeps(field))?;
                    merged.extend(self.order.entries(part.rows()));
                    loaded.push(part.seal());
                }
            }
            pieces.push(merged.into());
        }
        let (mut pieces, mut window, mut count) =
            (Vec::from_iter(pieces.iter().map(|it| &**it)), vec![], 0);
        while count < limit && self.take_first(&mut pieces, &mut window) {
            self.order.merge(&mut window);
            window.truncate(limit - count);
            count += window.len();
            for entries in window.chunks(2 * WINDOW_ROWS) {
                let rows = entries.iter().map(|entry| entry.row);
                let rows = RowWriter::of_rows(&self.order.layout, rows, pool)?;
                rows.seal().all_slices().try_for_each(&mut *read)?;
            }
        }
        Ok(count)
    }

    /// Moves the first rows of all sorted `pieces` into `window`, about as many as fit in the cache.
    /// False if there are none.
    fn take_first(&self, pieces: &mut Vec<&[Entry]>, window: &mut Vec<Entry>) -> bool {
        pieces.retain(|piece| !piece.is_empty());
        // Each round looks at every piece, so with many of them it has to take more.
        let most = (WINDOW_ROWS / pieces.len().max(1)).max(8 * pieces.len());
        let candidates =
            pieces.iter().enumerate().filter_map(|(at, piece)| Some((at, *piece.get(most)?)));
        let next = candidates.min_by(|a, b| self.order.compare(&a.1, &b.1));
        window.clear();
        for (at, piece) in pieces.iter_mut().enumerate() {
            let head = &piece[..most.min(piece.len())];
            let count = match &next {
                Some((own, next)) if at != *own => head.partition_point(|entry| {
                    self.order.compare(entry, next).then(at.cmp(own)).is_lt()
                }),
                _ => head.len(),
            };
            window.extend_from_slice(&piece[..count]);
            *piece = &piece[count..];
        }
        !window.is_empty()
    }
}
