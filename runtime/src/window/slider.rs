//! Moves an aggregate from one frame to the next.
//!
//! A frame that extends the one before it goes on from that one's state. Any other is put together
//! from its loose rows and the summaries of whole blocks, which form a segment tree.

use std::ops::Range;

use firesteel_types::{Datum, Result};
use rustc_hash::FxHashMap;

use super::frames::Rows;

/// A block has 2<sup>4</sup> rows, or as many blocks of the level below.
const BLOCK_BITS: usize = 4;
/// Up to this many rows are added one by one, so that floats round as they do in Spark.
const SHORT_FRAME: usize = 64;
/// A frame has at most 30 blocks of a level.
const RECENT_SUMMARIES: usize = 128;

/// An aggregate that gets its rows in order, singly or summarized.
pub(super) trait Fold {
    type State;
    type Summary;

    fn start(&self) -> Self::State;
    fn add_row(&self, state: &mut Self::State, row: usize) -> Result<()>;
    fn add_summary(&self, state: &mut Self::State, summary: &Self::Summary) -> Result<()>;
    fn summarize(&self, state: Self::State) -> Self::Summary;
    fn finish<T>(&self, state: &mut Self::State, read: impl FnOnce(Datum<'_>) -> T) -> Result<T>;
}

/// The summaries of aligned blocks by level, each made when it is first needed.
pub(super) enum Summaries<S> {
    All(Vec<Vec<Option<S>>>),
    /// A level is forgotten when it has too many. That at most repeats its work a few times.
    Recent(Vec<FxHashMap<usize, S>>),
}

impl<S> Summaries<S> {
    fn get(&self, level: usize, index: usize) -> Option<&S> {
        match self {
            Self::All(levels) => levels.get(level)?.get(index)?.as_ref(),
            Self::Recent(levels) => levels.get(level)?.get(&index),
        }
    }

    fn insert(&mut self, level: usize, index: usize, summary: S) -> &S {
        match self {
            Self::All(levels) => {
                levels.resize_with(levels.len().max(level + 1), Vec::new);
                let known = &mut levels[level];
                known.resize_with(known.len().max(index + 1), || None);
                known[index].insert(summary)
            }
            Self::Recent(levels) => {
                levels.resize_with(levels.len().max(level + 1), FxHashMap::default);
                if levels[level].len() >= RECENT_SUMMARIES {
                    levels[level].clear();
                }
                levels[level].entry(index).or_insert(summary)
            }
        }
    }
}

pub(super) struct Slider<F: Fold> {
    state: F::State,
    /// The rows that `state` has seen.
    covered: Range<usize>,
    summaries: Summaries<F::Summary>,
}

impl<F: Fold> Slider<F> {
    pub fn new(fold: &F, summaries: Summaries<F::Summary>) -> Self {
        Self { state: fold.start(), covered: 0..0, summaries }
    }

    /// The state of the rows of `frame`.
    #[inline]
    pub fn move_to(&mut self, fold: &F, frame: &Rows) -> Result<&mut F::State> {
        let frame = frame.start as usize..frame.end as usize;
        if frame.start != self.covered.start || frame.end < self.covered.end {
            // The first frame of a partition is the only one that may be long and never slide.
            let slides = self.covered.end > frame.start;
            (self.state, self.covered) = (fold.start(), frame.start..frame.start);
            if slides && frame.len() > SHORT_FRAME {
                let mut tree = Tree { fold, summaries: &mut self.summaries };
                tree.add_rows(&mut self.state, frame.clone())?;
                self.covered.end = frame.end;
            }
        }
        (self.covered.end..frame.end).try_for_each(|row| fold.add_row(&mut self.state, row))?;
        self.covered = frame;
        Ok(&mut self.state)
    }
}

struct Tree<'a, F: Fold> {
    fold: &'a F,
    summaries: &'a mut Summaries<F::Summary>,
}

impl<F: Fold> Tree<'_, F> {
    fn add_rows(&mut self, state: &mut F::State, mut rows: Range<usize>) -> Result<()> {
        while !rows.is_empty() {
            let level = rows.start.trailing_zeros().min(rows.len().ilog2()) as usize / BLOCK_BITS;
            self.add_block(state, level, rows.start >> (level * BLOCK_BITS))?;
            rows.start += 1 << (level * BLOCK_BITS);
        }
        Ok(())
    }

    /// A block of level 0 is a row.
    fn add_block(&mut self, state: &mut F::State, level: usize, index: usize) -> Result<()> {
        let Some(below) = level.checked_sub(1) else { return self.fold.add_row(state, index) };
        if let Some(summary) = self.summaries.get(below, index) {
            return self.fold.add_summary(state, summary);
        }
        let mut block = self.fold.start();
        for part in index << BLOCK_BITS..(index + 1) << BLOCK_BITS {
            self.add_block(&mut block, below, part)?;
        }
        let summary = self.summaries.insert(below, index, self.fold.summarize(block));
        self.fold.add_summary(state, summary)
    }
}
