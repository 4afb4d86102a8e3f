//! The probing side of a join.

use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::stages::ProbeKind;
use firesteel_types::{BATCH_ROWS, Column, Result};

use super::Interpreter;
use super::chunk::{Chunk, Stored};
use crate::selection::{compose, of_flags, positions};
use crate::state::{JoinTable, RangeIndex};
use crate::{
    Flow, MemoryPool, Operator, ProbeProgram, ProbeState, RangeTerm, RangeTerms, too_many_rows,
};

/// Rows of the chunk, each with a row of the table.
struct Pairs {
    probing: Vec<u32>,
    built: Vec<u32>,
    /// `probing` is every row of the chunk, once and in order.
    is_whole_chunk: bool,
}

impl Pairs {
    /// The one candidate of each row that has one.
    fn of_single_rows(runs: &[Range<u32>]) -> Self {
        let probing = positions(runs.len(), |row| !runs[row].is_empty());
        let built = probing.iter().map(|row| runs[*row as usize].start).collect();
        Self { is_whole_chunk: probing.len() == runs.len(), probing, built }
    }

    /// Takes a batch of pairs off the front of `runs[*next..]`, leaving out rows that are `settled`.
    fn take(runs: &mut [Range<u32>], next: &mut usize, settled: impl Fn(usize) -> bool) -> Self {
        let (mut probing, mut built) =
            (Vec::with_capacity(BATCH_ROWS), Vec::with_capacity(BATCH_ROWS));
        while *next < runs.len() && built.len() < BATCH_ROWS {
            let run = &mut runs[*next];
            if !settled(*next) {
                built.extend(run.take(BATCH_ROWS - built.len()));
                probing.resize(built.len(), *next as u32);
            }
            *next += usize::from(run.start >= run.end || settled(*next));
        }
        Self { probing, built, is_whole_chunk: false }
    }

    fn keep(&mut self, kept: &[u32]) {
        if kept.len() < self.built.len() {
            (self.probing, self.built) = (compose(&self.probing, kept), compose(&self.built, kept));
            self.is_whole_chunk = false;
        }
    }

    fn joined<'a>(&'a self, chunk: &'a Chunk<'a>, probe: usize, table: &'a JoinTable) -> Chunk<'a> {
        let matches = Stored::Matches { probe, table: table.rows(), built: &self.built };
        chunk.child((!self.is_whole_chunk).then_some(&self.probing), matches)
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn probe(
        &mut self,
        position: usize,
        probe: &ProbeProgram,
        keys: &[Column],
        rest: &[Operator],
        chunk: &Chunk<'_>,
    ) -> Result<Flow> {
        let ProbeState { table, marks } = self.state.probes[position].clone();
        let mut runs = self.candidates(&table, probe, keys, chunk)?;
        let hands_on_matches =
            matches!(probe.kind, ProbeKind::Inner | ProbeKind::Outer | ProbeKind::Single);
        let one_match_settles = !hands_on_matches && !probe.marks;
        let first_is_enough =
            one_match_settles && probe.residual.is_none() && table.candidates_are_exact();
        let single_rows =
            first_is_enough || runs.iter().fold(true, |all, run| all & (run.end - run.start <= 1));

        if let Some(marks) = marks.as_ref().filter(|_| probe.marks_whole_keys() && !single_rows) {
            let mut firsts = Pairs::of_single_rows(&runs);
            firsts.keep(&positions(firsts.built.len(), |pair| marks.is_set(firsts.built[pair])));
            self.keep_matches(&mut firsts, position, probe, keys, chunk)?;
            firsts.probing.iter().for_each(|row| runs[*row as usize] = 0..0);
        }
        let (mut matched, mut next) = (vec![0_i8; chunk.rows], 0);
        while next < runs.len() {
            self.state.stop.check()?;
            let mut pairs = if single_rows {
                next = runs.len();
                Pairs::of_single_rows(&runs)
            } else {
                Pairs::take(&mut runs, &mut next, |row| one_match_settles && matched[row] != 0)
            };
            self.keep_matches(&mut pairs, position, probe, keys, chunk)?;
            if probe.kind != ProbeKind::Inner {
                for row in &pairs.probing {
                    if std::mem::replace(&mut matched[*row as usize], 1) == 1
                        && probe.kind == ProbeKind::Single
                    {
                        return Err(too_many_rows());
                    }
                }
            }
            if let Some(marks) = &marks {
                pairs.built.iter().for_each(|row| marks.set(*row));
            }
            if hands_on_matches
                && self.push(rest, &pairs.joined(chunk, position, &table))? == Flow::Finished
            {
                return Ok(Flow::Finished);
            }
        }

        let unmatched = || positions(chunk.rows, |row| matched[row] == 0);
        match probe.kind {
            ProbeKind::Inner | ProbeKind::Nothing => Ok(Flow::Continue),
            ProbeKind::Outer | ProbeKind::Single => {
                let nulls = Stored::NoMatch { probe: position, layout: &probe.layout };
                self.push(rest, &chunk.child(Some(&unmatched()), nulls))
            }
            ProbeKind::Semi => self.push(rest, &chunk.select(&of_flags(&matched))),
            ProbeKind::Anti => self.push(rest, &chunk.select(&unmatched())),
            ProbeKind::Mark(id) => {
                chunk.define(id, matched.into());
                self.push(rest, chunk)
            }
        }
    }

    pub(super) fn find_matches(
        &self,
        position: usize,
        probe: &ProbeProgram,
        chunk: &Chunk<'_>,
    ) -> Result<Vec<bool>> {
        let keys = self.evaluator.evaluate_all(&probe.keys, chunk)?;
        let mut runs = self.candidates(&self.state.probes[position].table, probe, &keys, chunk)?;
        let (mut matched, mut next) = (vec![false; chunk.rows], 0);
        while next < runs.len() {
            self.state.stop.check()?;
            let mut pairs = Pairs::take(&mut runs, &mut next, |row| matched[row]);
            self.keep_matches(&mut pairs, position, probe, &keys, chunk)?;
            pairs.probing.iter().for_each(|row| matched[*row as usize] = true);
        }
        Ok(matched)
    }

    /// For each row, the rows of `table` that may match it; or their places in its range index.
    fn candidates(
        &self,
        table: &JoinTable,
        probe: &ProbeProgram,
        keys: &[Column],
        chunk: &Chunk<'_>,
    ) -> Result<Vec<Range<u32>>> {
        let mut runs = table.candidates(keys, chunk.rows);
        let Some((index, terms)) = table.ranges().zip(probe.ranges.as_ref()) else {
            return Ok(runs);
        };
        let mut limits = vec![RangeTerms::OPEN; chunk.rows];
        for (side, term) in terms.0.iter().enumerate() {
            let Some(RangeTerm { limit, of_null, .. }) = term else { continue };
            let column = self.evaluator.evaluate(limit, chunk)?;
            let ranks = RangeIndex::ranks_of(&column, *of_null);
            limits.iter_mut().zip(ranks).for_each(|(limits, rank)| limits[side] = rank);
        }
        runs.iter_mut()
            .zip(limits)
            .for_each(|(run, limits)| *run = index.narrow(run.clone(), limits));
        Ok(runs)
    }

    pub(super) fn index_ranges(&self, probe: usize, terms: &RangeTerms, pool: &Arc<MemoryPool>) {
        let table = &self.state.probes[probe].table;
        // A row with a NULL end matches nothing, so it gets the rank that the fewest limits pass.
        let ranks = |term: &RangeTerm, of_null: i64| {
            let mut ranks = Vec::with_capacity(table.len());
            for first in (0..table.len()).step_by(BATCH_ROWS) {
                let built =
                    Vec::from_iter(first as u32..table.len().min(first + BATCH_ROWS) as u32);
                let rows = Stored::Matches { probe, table: table.rows(), built: &built };
                let rows = Chunk::of(rows, built.len(), &self.program.locations);
                ranks.extend(RangeIndex::ranks_of(
                    &self.evaluator.evaluate(&term.end, &rows)?,
                    of_null,
                ));
            }
            Result::<_>::Ok(ranks)
        };
        let of_side =
            |side: usize| terms.0[side].as_ref().map(|it| ranks(it, RangeTerms::OPEN[side]));
        table.index_ranges(pool, || Ok([of_side(0).transpose()?, of_side(1).transpose()?]));
    }

    /// Narrows candidates to the pairs that have equal keys and pass the residual condition.
    fn keep_matches(
        &self,
        pairs: &mut Pairs,
        position: usize,
        probe: &ProbeProgram,
        keys: &[Column],
        chunk: &Chunk<'_>,
    ) -> Result<()> {
        let table = &self.state.probes[position].table;
        if let Some(ranges) = table.ranges() {
            pairs.built = compose(ranges.order(), &pairs.built);
        }
        if !table.candidates_are_exact() {
            let same = table.same_keys(keys, &pairs.probing, &pairs.built);
            pairs.keep(&positions(same.len(), |pair| same[pair]));
        }
        if let Some(residual) = probe.residual.as_ref().filter(|_| !pairs.built.is_empty()) {
            let joined = pairs.joined(chunk, position, table);
            let passed = self.evaluator.select_in_pieces(residual, &joined, self.state.stop)?;
            pairs.keep(&passed);
        }
        Ok(())
    }
}
