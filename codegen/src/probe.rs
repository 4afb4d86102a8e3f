//! The probing side of a join.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{Block, Value};
use cranelift_frontend::Variable;
use firesteel_functions::RegType;
use firesteel_plan::stages::ProbeKind;
use firesteel_runtime::ProbeProgram;
use firesteel_runtime::state::TableShape;
use firesteel_types::{CompareOp, Error, Result};

use crate::expr::{Binding, Emitter};
use crate::frame::{TablePart, Word};
use crate::ir::value::{SqlVal, Val};
use crate::ir::{Frequency, Ir};
use crate::services::Service;

/// A run of candidates this long counts toward the next check for cancellation.
const LONG_RUN: i64 = 8;
const CANDIDATES_BETWEEN_CHECKS: i64 = 1 << 16;

/// Positions of rows of the table.
#[derive(Clone, Copy)]
enum Candidates {
    One(Value),
    Run(Value, Value),
}

/// Emits the probes of one pipeline.
pub(crate) struct Prober {
    /// The candidates that are left until the next check for cancellation.
    budget: Variable,
}

/// What the code of one probe is emitted from.
struct Site<'a> {
    position: usize,
    probe: &'a ProbeProgram,
    shape: TableShape,
    keys: Vec<SqlVal>,
    stored_hash: Option<Value>,
    budget: Variable,
}

impl Prober {
    pub fn new(ir: &mut Ir<'_>) -> Self {
        let budget = ir.int(CANDIDATES_BETWEEN_CHECKS);
        Self { budget: ir.variable(budget) }
    }

    /// `next` is where a row goes when it is done with. Gives the same for the rows that go on.
    pub fn probe<'a>(
        &mut self,
        emitter: &mut Emitter<'a>,
        position: usize,
        probe: &'a ProbeProgram,
        shape: TableShape,
        next: Block,
    ) -> Result<Block> {
        let site = Site {
            position,
            probe,
            shape,
            keys: probe.keys.iter().map(|key| emitter.evaluate_key(key)).collect(),
            stored_hash: emitter.stored_hash(&probe.keys),
            budget: self.budget,
        };
        match probe.kind {
            ProbeKind::Inner | ProbeKind::Nothing => return Ok(site.each_match(emitter, next).1),
            ProbeKind::Outer | ProbeKind::Single => return Ok(site.outer(emitter, next)),
            _ if probe.marks => {
                return Err(Error::internal("a probe that stops at its first match marks rows"));
            }
            ProbeKind::Semi => {
                site.each_match(emitter, next);
            }
            ProbeKind::Anti => {
                let unmatched = emitter.ir.block();
                emitter.aside(|emitter| site.each_match(emitter, unmatched));
                emitter.ir.jump(next, &[]);
                emitter.ir.enter(unmatched);
            }
            ProbeKind::Mark(id) => {
                let (unmatched, done) = (emitter.ir.block(), emitter.ir.block());
                emitter.aside(|emitter| site.each_match(emitter, unmatched));
                let ir = &mut emitter.ir;
                let found = ir.flag(true);
                ir.jump(done, &[found]);
                ir.enter(unmatched);
                let not_found = ir.flag(false);
                let mark = Val::flag(ir.continue_in(done, &[not_found])[0]);
                emitter.bind(id, Binding::Loaded(mark.not_null()));
            }
        }
        Ok(next)
    }
}

impl<'a> Site<'a> {
    fn table(&self, ir: &mut Ir<'_>, part: TablePart) -> Value {
        ir.word(Word::Table(self.position, part))
    }

    fn has_unique_keys(&self) -> bool {
        matches!(self.shape, TableShape::Direct | TableShape::RankedUnique)
    }

    /// Goes on for each match, and then to `done`. Gives the match, and where to go for the next.
    fn each_match(&self, emitter: &mut Emitter<'a>, done: Block) -> (Value, Block) {
        let (row, next) = match self.candidates(emitter, done) {
            Candidates::One(row) => (row, done),
            Candidates::Run(start, end) => {
                let (place, next) = emitter.ir.open_loop(start, end, done);
                (self.row_at(&mut emitter.ir, place), next)
            }
        };
        self.check(emitter, row, next, done);
        (row, next)
    }

    /// Goes on for each match, or once with the table's row of zeros as NULLs.
    fn outer(&self, emitter: &mut Emitter<'a>, done: Block) -> Block {
        let (unmatched, joined) = (emitter.ir.block(), emitter.ir.block());
        let mut next = done;
        if self.has_unique_keys() {
            let (row, _) = emitter.aside(|emitter| self.each_match(emitter, unmatched));
            let present = emitter.ir.flag(false);
            emitter.ir.jump(joined, &[row, present]);
        } else {
            next = self.outer_loop(emitter, [joined, unmatched, done]);
        }
        let ir = &mut emitter.ir;
        ir.enter(unmatched);
        let nulls = [self.table(ir, TablePart::Len), ir.flag(true)];
        let values = ir.continue_in(joined, &nulls);
        self.bind_row(emitter, values[0], Some(values[1]));
        next
    }

    /// One loop hands on both the matches and, at its end, the NULLs, so that what follows is
    /// emitted once. Gives the loop's head.
    fn outer_loop(
        &self,
        emitter: &mut Emitter<'a>,
        [joined, unmatched, done]: [Block; 3],
    ) -> Block {
        let ir = &mut emitter.ir;
        let (zero, no, yes) = (ir.int(0), ir.flag(false), ir.flag(true));
        let (cursor, end, handed_on) = (ir.variable(zero), ir.variable(zero), ir.variable(no));
        let (head, exhausted) = (ir.block(), ir.block());
        let (candidates, ir) = (self.candidates(emitter, head), &mut emitter.ir);
        if let Candidates::Run(first, last) = candidates {
            ir.assign(cursor, first);
            ir.assign(end, last);
        }
        ir.continue_in(head, &[]);
        let (row, last) = (ir.read(cursor), ir.read(end));
        let more = ir.test_ints(IntCC::UnsignedLessThan, row, last);
        ir.jump_unless(more, exhausted, &[]);
        let following = ir.add_constant(row, 1);
        ir.assign(cursor, following);
        let row = self.row_at(ir, row);
        emitter.aside(|emitter| self.check(emitter, row, head, done));

        let ir = &mut emitter.ir;
        if self.probe.kind == ProbeKind::Single {
            let is_second = ir.read(handed_on);
            ir.rarely(is_second, |ir, _| ir.raise(Service::RaiseTooManyRows, &[]));
        }
        ir.assign(handed_on, yes);
        ir.jump(joined, &[row, no]);

        ir.enter(exhausted);
        let is_done = ir.read(handed_on);
        ir.jump_if(is_done, done, &[]);
        ir.assign(handed_on, yes);
        ir.jump(unmatched, &[]);
        head
    }

    fn bind_row(&self, emitter: &mut Emitter<'a>, row: Value, missing: Option<Value>) -> Value {
        let (rows, layout) = (self.table(&mut emitter.ir, TablePart::Rows), &self.probe.layout);
        let address = emitter.ir.element(rows, row, layout.width);
        layout.fields.iter().for_each(|field| {
            emitter.bind(field.slot.id, Binding::Field { field, address, missing })
        });
        address
    }

    /// Goes on if the candidate `row` is a match, and else to `rejected`.
    fn check(&self, emitter: &mut Emitter<'a>, row: Value, rejected: Block, done: Block) {
        let address = self.bind_row(emitter, row, None);
        if matches!(self.shape, TableShape::Hashed | TableShape::RankedOrHashed) {
            emitter.ir.require_keys(&self.probe.layout, address, &self.keys, rejected);
        }
        if let Some(residual) = &self.probe.residual {
            let passes = emitter.test(residual);
            emitter.ir.jump_unless(passes, rejected, &[]);
        }
        if self.probe.marks {
            let ir = &mut emitter.ir;
            let (marks, marked) = (self.table(ir, TablePart::Marks), ir.flag(true));
            let mark = ir.element(marks, row, 1);
            let was_marked = ir.load(I8, mark, 0);
            // A store takes the cache line from all other cores, so a row gets only one.
            if self.probe.marks_whole_keys() && !self.has_unique_keys() {
                ir.jump_if(was_marked, done, &[]);
                ir.store(marked, mark, 0);
            } else {
                let after = ir.block();
                ir.jump_if(was_marked, after, &[]);
                ir.store(marked, mark, 0);
                ir.continue_in(after, &[]);
            }
        }
    }

    /// Goes to `none` where it sees that there are no candidates.
    fn candidates(&self, emitter: &mut Emitter<'a>, none: Block) -> Candidates {
        let ir = &mut emitter.ir;
        for (key, table_key) in self.keys.iter().zip(&self.probe.table_keys) {
            if !table_key.null_safe
                && let Some(null) = key.null
            {
                ir.jump_if(null, none, &[]);
            }
        }
        let [start, end] = match self.shape {
            TableShape::Direct => return Candidates::One(self.offset(ir, none)),
            TableShape::RankedUnique => return Candidates::One(self.rank(ir, none)),
            TableShape::Keyless => [ir.int(0), self.table(ir, TablePart::Len)],
            TableShape::Ranked => self.ranked_run(ir, none),
            TableShape::Hashed => self.hashed_run(ir, none),
            TableShape::RankedOrHashed => {
                let (hashed, found, is_hashed) =
                    (ir.block(), ir.block(), self.table(ir, TablePart::IsHashed));
                ir.jump_if(is_hashed, hashed, &[]);
                let run = self.ranked_run(ir, none);
                ir.jump(found, &run);
                ir.enter(hashed);
                let run = self.hashed_run(ir, none);
                let run = ir.continue_in(found, &run);
                [run[0], run[1]]
            }
        };
        let [start, end] = self.narrow(emitter, [start, end]);
        self.check_stop(&mut emitter.ir, start, end);
        Candidates::Run(start, end)
    }

    /// The places of `run` that the table's range index leaves, if it has one.
    fn narrow(&self, emitter: &mut Emitter<'a>, run: [Value; 2]) -> [Value; 2] {
        let Some(terms) = &self.probe.ranges else { return run };
        let (order, done) = (self.table(&mut emitter.ir, TablePart::Order), emitter.ir.block());
        emitter.ir.jump_unless(order, done, &run);
        let mut values = run.map(|place| Val::int(place).not_null()).to_vec();
        for term in terms.0.iter().flatten() {
            values.push(emitter.aside(|emitter| emitter.evaluate(&term.limit)));
        }
        let ir = &mut emitter.ir;
        let words = [ir.int(self.position as i64), ir.store_cells(&values)];
        let both = ir.call(Service::NarrowRun, &words, Frequency::EachRow);
        let narrowed = [ir.and_constant(both, u32::MAX.into()), ir.shift_right_by(both, 32)];
        let run = ir.continue_in(done, &narrowed);
        [run[0], run[1]]
    }

    /// The row at a `place` among the candidates.
    fn row_at(&self, ir: &mut Ir<'_>, place: Value) -> Value {
        if self.probe.ranges.is_none() {
            return place;
        }
        let (order, done) = (self.table(ir, TablePart::Order), ir.block());
        ir.jump_unless(order, done, &[place]);
        let entry = ir.element(order, place, 4);
        let row = ir.load_unsigned(I32, entry, 0);
        ir.continue_in(done, &[row])[0]
    }

    fn check_stop(&self, ir: &mut Ir<'_>, start: Value, end: Value) {
        let length = ir.subtract(end, start);
        let is_long = ir.test_constant(IntCC::SignedGreaterThanOrEqual, length, LONG_RUN);
        ir.rarely(is_long, |ir, rest| {
            let budget = ir.read(self.budget);
            let budget = ir.subtract(budget, length);
            ir.assign(self.budget, budget);
            let is_spent = ir.test_constant(IntCC::SignedLessThan, budget, 0);
            ir.rarely(is_spent, |ir, rest| {
                ir.try_call(Service::CheckStop, &[], Frequency::Rare);
                let budget = ir.int(CANDIDATES_BETWEEN_CHECKS);
                ir.assign(self.budget, budget);
                ir.jump(rest, &[]);
            });
            ir.jump(rest, &[]);
        });
    }

    /// How far the integer key is above the table's least.
    fn offset(&self, ir: &mut Ir<'_>, none: Block) -> Value {
        let key = ir.convert(self.keys[0].val, RegType::Int);
        if self.keys[0].val.reg_type == RegType::Wide {
            let fits = ir.compare(CompareOp::Eq, key, self.keys[0].val);
            ir.jump_unless(fits, none, &[]);
        }
        let (min, span) = (self.table(ir, TablePart::Min), self.table(ir, TablePart::Span));
        let offset = ir.subtract(key.bits, min);
        let inside = ir.test_ints(IntCC::UnsignedLessThan, offset, span);
        ir.jump_unless(inside, none, &[]);
        offset
    }

    /// How many of the table's keys are below the key, which must be one of them.
    fn rank(&self, ir: &mut Ir<'_>, none: Block) -> Value {
        let offset = self.offset(ir, none);
        let (words, word) = (self.table(ir, TablePart::Words), ir.shift_right_by(offset, 5));
        let word = ir.element(words, word, 8);
        // The shift counts modulo 32. It leaves the key's bit on top and those of lower keys below.
        let (bits, distance) = (ir.load(I32, word, 0), ir.invert(offset));
        let up_to_key = ir.shift_left(bits, distance);
        let is_key = ir.test_constant(IntCC::SignedLessThan, up_to_key, 0);
        ir.jump_unless(is_key, none, &[]);
        let (in_word, before) = (ir.count_ones(up_to_key), ir.load(I32, word, 4));
        let with_key = ir.add(before, in_word);
        let with_key = ir.extend_unsigned(I64, with_key);
        ir.add_constant(with_key, -1)
    }

    fn ranked_run(&self, ir: &mut Ir<'_>, none: Block) -> [Value; 2] {
        let (rank, starts) = (self.rank(ir, none), self.table(ir, TablePart::Starts));
        let start = ir.element(starts, rank, 4);
        [0, 4].map(|offset| ir.load_unsigned(I32, start, offset))
    }

    fn hashed_run(&self, ir: &mut Ir<'_>, none: Block) -> [Value; 2] {
        let (hash, shift, words) = (
            self.stored_hash.unwrap_or_else(|| ir.hash(&self.keys)),
            self.table(ir, TablePart::Shift),
            self.table(ir, TablePart::Words),
        );
        let bucket = ir.shift_right(hash, shift);
        let before = ir.element(words, bucket, 8);
        let tags = ir.load(I32, before, 8);
        let [first, second] = [16, 21].map(|shift| {
            let bit = ir.shift_right_by(hash, shift);
            ir.shift_right(tags, bit)
        });
        let both = ir.and(first, second);
        let has_tag = ir.and_constant(both, 1);
        ir.jump_unless(has_tag, none, &[]);
        [4, 12].map(|offset| ir.load_unsigned(I32, before, offset))
    }
}
