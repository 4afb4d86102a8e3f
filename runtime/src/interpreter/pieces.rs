//! Takes a chunk through an evaluation in pieces whose columns are small enough.

use firesteel_plan::Bound;
use firesteel_types::Result;

use super::chunk::Chunk;
use super::evaluate::{Evaluator, makes_strings};
use crate::{Flow, Stop};

/// Expressions that are evaluated together, and whose pieces have a size of their own.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    address: usize,
    exprs: &'a dyn Fn() -> Vec<&'a Bound>,
}

impl<'a> Site<'a> {
    /// `owner` is the part of the program that has the expressions.
    pub fn of<T>(owner: &T, exprs: &'a dyn Fn() -> Vec<&'a Bound>) -> Self {
        Self { address: std::ptr::from_ref(owner).addr(), exprs }
    }

    fn makes_strings(self) -> bool {
        let mut found = false;
        for expr in (self.exprs)() {
            expr.visit(&mut |part| found |= makes_strings(part));
        }
        found
    }
}

impl Evaluator<'_> {
    /// Has `evaluate` take as many rows of `chunk` at a time as its columns have room for, and
    /// `hand_on` take those rows with its result.
    pub fn in_pieces<T>(
        &self,
        site: Site<'_>,
        chunk: &Chunk<'_>,
        stop: &Stop,
        evaluate: &dyn Fn(&Chunk<'_>) -> Result<T>,
        hand_on: &mut dyn FnMut(&Chunk<'_>, T) -> Result<Flow>,
    ) -> Result<Flow> {
        let (sizes, mut done) = (self.sizes, 0);
        while done < chunk.rows {
            let rows =
                sizes.most_rows(site.address, || site.makes_strings()).min(chunk.rows - done);
            let (positions, part);
            let piece = if rows == chunk.rows {
                chunk
            } else {
                stop.check()?;
                positions = Vec::from_iter(done as u32..(done + rows) as u32);
                part = chunk.select(&positions);
                &part
            };
            let Some(result) = sizes.attempt(site.address, rows, || evaluate(piece))? else {
                continue;
            };
            if hand_on(piece, result)? == Flow::Finished {
                return Ok(Flow::Finished);
            }
            done += rows;
        }
        Ok(Flow::Continue)
    }

    /// As `select`.
    pub fn select_in_pieces(
        &self,
        condition: &Bound,
        chunk: &Chunk<'_>,
        stop: &Stop,
    ) -> Result<Vec<u32>> {
        let (mut passed, mut done) = (Vec::new(), 0);
        let mut collect = |piece: &Chunk<'_>, more: Vec<u32>| {
            match done {
                0 => passed = more,
                _ => passed.extend(more.iter().map(|row| done + row)),
            }
            done += piece.rows as u32;
            Ok(Flow::Continue)
        };
        let select = |piece: &Chunk<'_>| self.select(condition, piece);
        self.in_pieces(
            Site::of(condition, &|| vec![condition]),
            chunk,
            stop,
            &select,
            &mut collect,
        )?;
        Ok(passed)
    }
}
