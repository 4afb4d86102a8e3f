//! Merges runs while it holds one segment of each, in several rounds if they are many.
//!
//! It is for keys so long that samples of them would not fit in memory, and so takes one thread.

use firesteel_types::Result;

use super::segment::{SEGMENT_BYTES, Segment};
use super::sort_prefix::Entry;
use super::{RowBlock, RowSlice, RowWriter, SortOrder, Spiller};

/// Each row is chosen by a look at all runs of its round.
const MOST_RUNS_AT_ONCE: usize = 16;

/// The next rows of a run, with the block that they are in unless the run is in memory.
pub(super) type Portion = (Vec<Entry>, Option<RowBlock>);
pub(super) type Portions<'a> = Box<dyn Iterator<Item = Result<Portion>> + 'a>;

pub(super) struct StreamingMerge<'a> {
    pub order: &'a SortOrder,
    pub spiller: &'a Spiller,
    pub largest_segment: usize,
    pub limit: usize,
}

impl<'a> StreamingMerge<'a> {
    /// Hands the first rows to `read` in order, and tells how many they are.
    pub fn run(
        &self,
        mut runs: Vec<Portions<'a>>,
        read: &mut dyn FnMut(RowSlice<'_>) -> Result<()>,
    ) -> Result<usize> {
        let affordable = self.spiller.space.budget as usize / self.largest_segment.max(1);
        let at_once = affordable.clamp(2, MOST_RUNS_AT_ONCE);
        while runs.len() > at_once {
            let mut left = std::mem::take(&mut runs).into_iter().peekable();
            while left.peek().is_some() {
                runs.push(self.merge_to_disk(left.by_ref().take(at_once).collect())?);
            }
        }
        self.merge(runs, &mut |rows| rows.all_slices().try_for_each(&mut *read))
    }

    fn merge_to_disk(&self, runs: Vec<Portions<'a>>) -> Result<Portions<'a>> {
        let (order, spiller, mut segments) = (self.order, self.spiller, Vec::new());
        self.merge(runs, &mut |rows| {
            let rows = Vec::from_iter(rows.all_slices().flat_map(RowSlice::iter));
            spiller.write(&rows).map(|segment| segments.push(segment))
        })?;
        let load = move |segment: Segment| {
            let block = spiller.read(&segment, &spiller.space.memory)?;
            Ok((order.entries(block.all_slices().flat_map(RowSlice::iter)), Some(block)))
        };
        Ok(Box::new(segments.into_iter().map(load)))
    }

    /// Of rows that tie, those of the earlier run come first.
    fn merge(
        &self,
        runs: Vec<Portions<'a>>,
        write: &mut dyn FnMut(RowBlock) -> Result<()>,
    ) -> Result<usize> {
        let (layout, strings) = (&self.order.layout, self.spiller.stored_strings());
        let cursor = |rest| Cursor { portion: (vec![], None), next: 0, rest };
        let mut cursors = Vec::from_iter(runs.into_iter().map(cursor));
        cursors.iter_mut().try_for_each(Cursor::fill)?;
        let mut merged = RowWriter::new(layout, 1, &self.spiller.space.memory);
        let (mut count, mut bytes) = (0, 0);
        while count < self.limit {
            let heads = cursors.iter_mut().filter_map(|cursor| Some((cursor.head()?, cursor)));
            let Some((entry, cursor)) = heads.min_by(|a, b| self.order.compare(&a.0, &b.0)) else {
                break;
            };
            let copy = merged.new_row(0)?;
            copy.copy_from(entry.row, layout);
            for text in &strings {
                copy.keep(*text, entry.row.bytes(*text), &mut merged.heap)?;
            }
            cursor.next += 1;
            cursor.fill()?;
            count += 1;
            bytes += layout.width + copy.length_of(&strings);
            if bytes >= SEGMENT_BYTES {
                write(merged.take().seal())?;
                bytes = 0;
            }
        }
        if bytes > 0 {
            write(merged.seal())?;
        }
        Ok(count)
    }
}

struct Cursor<'a> {
    portion: Portion,
    next: usize,
    rest: Portions<'a>,
}

impl Cursor<'_> {
    fn head(&self) -> Option<Entry> {
        self.portion.0.get(self.next).copied()
    }

    /// Gets a head, unless the run has ended.
    fn fill(&mut self) -> Result<()> {
        while self.head().is_none() {
            (self.portion, self.next) = ((vec![], None), 0);
            let Some(portion) = self.rest.next() else { break };
            self.portion = portion?;
        }
        Ok(())
    }
}
