//! The loop over a morsel, and the simple operators in it.
//!
//! An operator is emitted where the row arrives. It leaves off where the row goes on, and tells
//! which block to jump to when that row is done with: the next turn of the innermost loop.

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, Function, UserFuncName, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use firesteel_plan::Bound;
use firesteel_plan::stages::{ProbeKind, Slot};
use firesteel_runtime::state::{GroupIndex, RowField, TableShape};
use firesteel_runtime::{LimitState, Operator, Program, SOURCE_POSITION, SinkProgram, is_cheap};
use firesteel_types::{Repr, Result};

use crate::aggregate::Registers;
use crate::expr::{Binding, Emitter};
use crate::frame::{Status, Word};
use crate::ir::value::{Form, Val};
use crate::ir::{Frequency, Ir};
use crate::native::{Target, signature};
use crate::parts::{Origin, Part};
use crate::probe::Prober;
use crate::services::Service;

const MOST_SELECTION_LOOPS: usize = 4;

pub(crate) struct Emitted {
    pub function: Function,
    pub words: Vec<Word>,
    pub parts: Vec<Part>,
    pub literals: Vec<Arc<[u8]>>,
    pub calls_for_each_row: usize,
}

pub(crate) fn emit(program: &Program, shapes: &[TableShape], target: &Target) -> Result<Emitted> {
    let signature = signature(target.isa.default_call_conv(), 1);
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let mut scratch = FunctionBuilderContext::new();
    let mut emitter =
        Emitter::new(Ir::new(FunctionBuilder::new(&mut function, &mut scratch), target), program);
    emitter.pipeline(shapes)?;
    let Emitter { ir, parts, calls_for_each_row, .. } = emitter;
    let (words, literals) = ir.finish();
    Ok(Emitted { function, words, parts, literals, calls_for_each_row })
}

/// Whether what one morsel adds to the sink has no bound, because of its rows or their lengths.
fn may_outgrow_memory(program: &Program, shapes: &[TableShape]) -> bool {
    let multiplies_rows = |operator: &Operator| match operator {
        Operator::Probe(position, probe) => {
            matches!(probe.kind, ProbeKind::Inner | ProbeKind::Outer)
                && !matches!(shapes[*position], TableShape::Direct | TableShape::RankedUnique)
        }
        other => matches!(other, Operator::Repeat { .. }),
    };
    let (layout, adds_rows) = match &program.sink {
        SinkProgram::Rows { layout, .. } => (layout, true),
        SinkProgram::Groups { grouping, .. } => {
            (&grouping.layout, grouping.index == GroupIndex::Hashed)
        }
        SinkProgram::Discard => return false,
    };
    let is_copied = |field: &RowField| field.repr == Repr::Bytes && !field.slot.facts.resident;
    adds_rows && program.operators.iter().any(multiplies_rows)
        || layout.states_offset.is_some()
        || layout.fields.iter().any(is_copied)
}

/// The rows of the morsel that are still wanted.
#[derive(Clone, Copy)]
struct Selection {
    count: Value,
    /// `None` for the first `count` rows.
    positions: Option<Word>,
}

impl<'a> Emitter<'a> {
    fn pipeline(&mut self, shapes: &[TableShape]) -> Result<()> {
        let program = self.program;
        let (selection, operators) = self.leading_filters();
        let (mut registers, mut prober) =
            (Registers::load(&mut self.ir, &program.sink), Prober::new(&mut self.ir));
        let (exhausted, exit) = (self.ir.block(), self.ir.block());
        let (_, mut next) = self.open_rows(selection, exhausted);
        for operator in operators {
            match operator {
                Operator::Filter(condition) => {
                    let passes = self.test(condition);
                    self.ir.jump_unless(passes, next, &[]);
                }
                Operator::Compute(id, expr) => self.define(*id, expr),
                // It is only a hint, and needs more than one row at a time.
                Operator::KeepFirst(_) => {}
                Operator::Probe(position, probe) => {
                    next = prober.probe(self, *position, probe, shapes[*position], next)?
                }
                Operator::Expand { slots, projections } => {
                    next = self.expand(slots, projections, next)
                }
                Operator::Repeat { times, position } => next = self.repeat(times, *position, next),
                Operator::Limit { position, .. } => self.limit(*position, next, exit),
                Operator::Count(position) => {
                    let one = self.ir.int(1);
                    self.count_rows(*position, one);
                }
            }
        }
        match &program.sink {
            SinkProgram::Rows { layout, values, partitions } => {
                self.write_row(layout, values, *partitions)
            }
            SinkProgram::Groups { grouping, keys, partitions } => {
                self.aggregate(grouping, keys, *partitions, &mut registers)
            }
            SinkProgram::Discard => {}
        }
        if may_outgrow_memory(program, shapes) {
            self.check_growth(&registers);
        }
        self.ir.jump(next, &[]);

        self.ir.enter(exhausted);
        let status = self.ir.int(Status::Continue as i64);
        let status = self.ir.continue_in(exit, &[status])[0];
        registers.store(&mut self.ir);
        self.ir.leave(status);
        Ok(())
    }

    fn check_growth(&mut self, registers: &Registers) {
        let ir = &mut self.ir;
        let [bytes, limit] = [Word::SinkBytes, Word::SinkLimit].map(|word| {
            let address = ir.word(word);
            ir.load(I64, address, 0)
        });
        let is_due = ir.test_ints(IntCC::UnsignedGreaterThan, bytes, limit);
        ir.rarely(is_due, |ir, rest| {
            registers.store(ir);
            ir.try_call(Service::Relieve, &[], Frequency::Rare);
            registers.reload(ir);
            ir.jump(rest, &[]);
        });
    }

    /// Starts a loop over `selection` with the source's columns bound. Gives the row's position.
    fn open_rows(&mut self, selection: Selection, done: Block) -> (Value, Block) {
        let first = self.ir.int(0);
        let (mut index, next) = self.ir.open_loop(first, selection.count, done);
        if let Some(positions) = selection.positions {
            let positions = self.ir.word(positions);
            let position = self.ir.element(positions, index, 4);
            index = self.ir.load_unsigned(I32, position, 0);
        }
        self.bind(SOURCE_POSITION, Binding::Loaded(Val::int(index).not_null()));
        let source = &self.program.source;
        if let Some(layout) = &source.layout {
            let rows = self.ir.word(Word::SourceRows);
            let address = self.ir.element(rows, index, layout.width);
            self.source_row = Some(address);
            layout.fields.iter().for_each(|field| {
                self.bind(field.slot.id, Binding::Field { field, address, missing: None })
            });
        } else {
            for (position, slot) in source.slots.iter().enumerate() {
                // Resident values are packed, and reading one item of them takes no pass over all.
                let binding = if slot.data_type.is_nested() && !slot.facts.resident {
                    let part = self.part(Origin::Source(position), &slot.data_type);
                    Binding::Part { part, index, missing: None }
                } else {
                    Binding::Source { position, index }
                };
                self.bind(slot.id, binding);
            }
        }
        (index, next)
    }

    /// Runs the filters at the start in loops of their own, which narrow the selection without a
    /// branch that could be mispredicted. Gives the operators that remain.
    fn leading_filters(&mut self) -> (Selection, &'a [Operator]) {
        let mut operators = self.program.operators.as_slice();
        let positions = self.program.source.selects.then_some(Word::Selection);
        let mut selection = Selection { count: self.ir.word(Word::Count), positions };
        for _ in 0..MOST_SELECTION_LOOPS {
            while let [Operator::Count(position), rest @ ..] = operators {
                self.count_rows(*position, selection.count);
                operators = rest;
            }
            let together =
                operators.iter().enumerate().map_while(|(at, operator)| match operator {
                    Operator::Filter(condition) if at == 0 || is_cheap(condition) => {
                        Some(condition)
                    }
                    _ => None,
                });
            let conditions: Vec<_> = together.collect();
            if conditions.is_empty() {
                break;
            }
            selection = self.aside(|this| this.narrow_selection(selection, &conditions));
            operators = &operators[conditions.len()..];
        }
        (selection, operators)
    }

    fn narrow_selection(&mut self, selection: Selection, conditions: &[&Bound]) -> Selection {
        let (zero, done) = (self.ir.int(0), self.ir.block());
        let found = self.ir.variable(zero);
        let (index, next) = self.open_rows(selection, done);
        let mut passes = self.test(conditions[0]);
        for condition in &conditions[1..] {
            let also = self.test(condition);
            passes = self.ir.and(passes, also);
        }
        let ir = &mut self.ir;
        let (before, positions) = (ir.read(found), ir.word(Word::SpareSelection));
        let (entry, index) = (ir.element(positions, before, 4), ir.truncate(I32, index));
        ir.store(index, entry, 0);
        let passes = ir.extend_unsigned(I64, passes);
        let after = ir.add(before, passes);
        ir.assign(found, after);
        ir.jump(next, &[]);
        ir.enter(done);
        Selection { count: ir.read(found), positions: Some(Word::SpareSelection) }
    }

    /// A loop over the projections, so that what follows is emitted once.
    fn expand(&mut self, slots: &[Slot], projections: &[Vec<Bound>], done: Block) -> Block {
        let forms: Vec<_> = slots
            .iter()
            .map(|slot| Form::new(&slot.data_type, slot.repr(), slot.facts.nullable))
            .collect();
        let (first, count, chosen) =
            (self.ir.int(0), self.ir.int(projections.len() as i64), self.ir.block());
        let (turn, next) = self.ir.open_loop(first, count, done);
        let arms = self.ir.switch(turn, projections.len());
        for (arm, projection) in arms.into_iter().zip(projections) {
            self.ir.enter(arm);
            let values = self.aside(|this| this.evaluate_all(projection));
            let values = values
                .into_iter()
                .zip(&forms)
                .flat_map(|(value, form)| self.ir.flatten(value, *form));
            let values: Vec<_> = values.collect();
            self.ir.jump(chosen, &values);
        }
        let mut values = self.ir.enter(chosen).into_iter();
        slots.iter().zip(forms).for_each(|(slot, form)| {
            self.bind(slot.id, Binding::Loaded(form.rebuild(&mut values)))
        });
        next
    }

    fn count_rows(&mut self, position: usize, rows: Value) {
        let (counts, offset) = (self.ir.word(Word::Counts), position * size_of::<u64>());
        let before = self.ir.load(I64, counts, offset);
        let after = self.ir.add(before, rows);
        self.ir.store(after, counts, offset);
    }

    fn limit(&mut self, position: usize, next: Block, exit: Block) {
        let ir = &mut self.ir;
        let (state, finished) = (ir.word(Word::Limit(position)), ir.int(Status::Finished as i64));
        let count_down = |ir: &mut Ir<'_>, left: Value, offset| {
            let left = ir.add_constant(left, -1);
            ir.store(left, state, offset);
        };
        let keep = ir.load(I64, state, offset_of!(LimitState, keep));
        ir.jump_unless(keep, exit, &[finished]);
        let skip = ir.load(I64, state, offset_of!(LimitState, skip));
        let skips = ir.test_constant(IntCC::NotEqual, skip, 0);
        ir.rarely(skips, |ir, _| {
            count_down(ir, skip, offset_of!(LimitState, skip));
            ir.jump(next, &[]);
        });
        count_down(ir, keep, offset_of!(LimitState, keep));
    }
}
