//! Finding a row's group, and updating its accumulators.

use std::cmp::Ordering;
use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8, I16, I64};
use cranelift_codegen::ir::{Block, Type, Value};
use cranelift_frontend::Variable;
use firesteel_functions::RegType;
use firesteel_plan::Bound;
use firesteel_runtime::state::{
    DenseIndex, DirectoryHeader, GroupIndex, Grouping, RowField, Update, UpdateKind,
};
use firesteel_runtime::{SinkProgram, is_cheap};
use firesteel_types::{CompareOp, Datum, Repr};

use crate::expr::Emitter;
use crate::frame::Word;
use crate::ir::value::{SqlVal, Val, stored_type};
use crate::ir::{Frequency, Ir};
use crate::services::Service;
use crate::strings::pieces;

/// With more accumulators than this in x86's registers, the row's values would not fit beside them.
const MOST_REGISTERS: usize = 6;

/// The accumulators of an aggregate without keys that stay in registers for a morsel, by offset.
pub(crate) struct Registers {
    states: Vec<(usize, Type, Variable)>,
    /// Whether a row has come, and the validity bytes that any row sets.
    any_row: Variable,
    set_by_any_row: Vec<usize>,
}

impl Registers {
    pub fn load(ir: &mut Ir<'_>, sink: &SinkProgram) -> Self {
        let mut registers = Vec::new();
        if let SinkProgram::Groups {
            grouping: Grouping { index: GroupIndex::Single, updates, layout, .. },
            ..
        } = sink
        {
            let folded =
                updates.iter().filter(|update| is_folded(update, &layout.fields[update.field]));
            for field in folded.map(|update| &layout.fields[update.field]).take(MOST_REGISTERS) {
                let group = ir.word(Word::GroupArray);
                let state = ir.load(stored_type(field.repr), group, field.offset);
                registers.push((field.offset, stored_type(field.repr), ir.variable(state)));
            }
        }
        let no_row = ir.flag(false);
        Self { states: registers, any_row: ir.variable(no_row), set_by_any_row: vec![] }
    }

    pub fn store(&self, ir: &mut Ir<'_>) {
        for offset in &self.set_by_any_row {
            let (any_row, group) = (ir.read(self.any_row), ir.word(Word::GroupArray));
            let before = ir.load(I8, group, *offset);
            let valid = ir.or(before, any_row);
            ir.store(valid, group, *offset);
        }
        for (offset, _, variable) in &self.states {
            let (state, group) = (ir.read(*variable), ir.word(Word::GroupArray));
            ir.store(state, group, *offset);
        }
    }

    /// Takes the states from the group again, after `store`.
    pub fn reload(&self, ir: &mut Ir<'_>) {
        for (offset, stored, variable) in &self.states {
            let group = ir.word(Word::GroupArray);
            let state = ir.load(*stored, group, *offset);
            ir.assign(*variable, state);
        }
        let no_row = ir.flag(false);
        ir.assign(self.any_row, no_row);
    }

    fn at(&self, offset: usize) -> Option<Variable> {
        self.states.iter().find(|(held, ..)| *held == offset).map(|(.., variable)| *variable)
    }
}

/// Whether the new state is a number computed from the old one and the value.
fn is_folded(update: &Update, field: &RowField) -> bool {
    field.repr != Repr::Bytes
        && !matches!(update.kind, UpdateKind::Custom { .. } | UpdateKind::AnyValue)
}

/// One accumulator of the current row's group.
struct State<'a> {
    position: usize,
    update: &'a Update,
    field: &'a RowField,
    group: Value,
    register: Option<Variable>,
}

impl Emitter<'_> {
    pub fn aggregate(
        &mut self,
        grouping: &Grouping,
        keys: &[Bound],
        partitions: usize,
        registers: &mut Registers,
    ) {
        let values = Vec::from_iter(keys.iter().map(|key| self.evaluate_key(key)));
        let group = match &grouping.index {
            GroupIndex::Single => self.ir.word(Word::GroupArray),
            GroupIndex::Dense(dense) => dense_group(&mut self.ir, dense, grouping, &values),
            GroupIndex::Hashed => {
                let hash = self.stored_hash(keys).unwrap_or_else(|| self.ir.hash(&values));
                hashed_group(&mut self.ir, grouping, keys, &values, hash, partitions)
            }
        };
        for (position, update) in grouping.updates.iter().enumerate() {
            let field = &grouping.layout.fields[update.field];
            let state =
                State { position, update, field, group, register: registers.at(field.offset) };
            let filtered_out = update.filter.as_ref().map(|filter| {
                let passes = self.test(filter);
                self.ir.not(passes)
            });
            let needs_no_branch = is_folded(update, field)
                && (filtered_out.is_none() || update.args.iter().all(is_cheap));
            if needs_no_branch {
                let args = self.evaluate_all(&update.args);
                let skipped = state.fold(&mut self.ir, &args, filtered_out);
                if skipped.is_none() && grouping.index == GroupIndex::Single {
                    let any_row = self.ir.flag(true);
                    self.ir.assign(registers.any_row, any_row);
                    registers.set_by_any_row.extend(field.valid_offset);
                } else {
                    state.set_valid(&mut self.ir, skipped);
                }
                continue;
            }
            let done = self.ir.block();
            if let Some(filtered_out) = filtered_out {
                self.ir.jump_if(filtered_out, done, &[]);
            }
            let args = self.aside(|this| this.evaluate_all(&update.args));
            match update.kind {
                UpdateKind::Custom { .. } => {
                    let words = [self.ir.int(position as i64), self.ir.store_cells(&args), group];
                    self.ir.try_call(Service::UpdateCustom, &words, Frequency::EachRow);
                    self.calls_for_each_row += 1;
                }
                _ if is_folded(update, field) => {
                    let skipped = state.fold(&mut self.ir, &args, None);
                    state.set_valid(&mut self.ir, skipped);
                }
                _ => state.replace(&mut self.ir, args[0], done),
            }
            self.ir.continue_in(done, &[]);
        }
    }
}

fn dense_group(ir: &mut Ir<'_>, dense: &DenseIndex, grouping: &Grouping, keys: &[SqlVal]) -> Value {
    let mut position = ir.int(0);
    for ((key, (min, count)), field) in
        keys.iter().zip(&dense.digits).zip(grouping.layout.key_fields())
    {
        let (int, last) = (ir.convert(key.val, RegType::Int).bits, ir.int(*count as i64 - 1));
        let digit = ir.add_constant(int, min.wrapping_neg());
        let null = key.null.filter(|_| field.valid_offset.is_some());
        let digit = null.map_or(digit, |null| ir.select(null, last, digit));
        position = ir.element(digit, position, *count);
    }
    let outside = ir.test_constant(IntCC::UnsignedGreaterThanOrEqual, position, dense.len as i64);
    ir.rarely(outside, |ir, _| ir.raise(Service::RaiseKeyOutOfRange, &[]));
    let array = ir.word(Word::GroupArray);
    let group = ir.element(array, position, dense.stride);
    if let Some(offset) = dense.used_offset {
        let used = ir.flag(true);
        ir.store(used, group, offset);
    }
    group
}

/// An entry of the directory has the group's address, which must fit in 48 bits, above 16 bits of
/// its hash.
fn hashed_group(
    ir: &mut Ir<'_>,
    grouping: &Grouping,
    sources: &[Bound],
    keys: &[SqlVal],
    hash: Value,
    partitions: usize,
) -> Value {
    let [start, search, collision, insert, found] = [(); 5].map(|()| ir.block());
    let layout = &*grouping.layout;
    let tag = ir.shift_right_by(hash, 16);
    let tag = ir.truncate(I16, tag);

    ir.continue_in(start, &[]);
    let header = ir.word(Word::Directory);
    let entries = ir.load(I64, header, offset_of!(DirectoryHeader, entries));
    if !grouping.complete {
        let bypass = ir.load(I64, header, offset_of!(DirectoryHeader, bypass));
        ir.jump_if(bypass, insert, &[entries]);
    }
    let first_slot = ir.shift_right_by(hash, 32);
    let slot = ir.continue_in(search, &[first_slot])[0];
    let mask = ir.load(I64, header, offset_of!(DirectoryHeader, mask));
    let slot = ir.and(slot, mask);
    let address = ir.element(entries, slot, 8);
    let entry = ir.load(I64, address, 0);
    ir.jump_unless(entry, insert, &[address]);
    let entry_tag = ir.truncate(I16, entry);
    let has_tag = ir.test_ints(IntCC::Equal, entry_tag, tag);
    ir.jump_unless(has_tag, collision, &[]);
    let group = ir.shift_right_by(entry, 16);
    ir.require_keys(layout, group, keys, collision);
    if !grouping.complete {
        let hits = ir.load(I64, header, offset_of!(DirectoryHeader, hits));
        let hits = ir.add_constant(hits, 1);
        ir.store(hits, header, offset_of!(DirectoryHeader, hits));
    }
    ir.jump(found, &[group]);

    ir.enter(collision);
    let following = ir.add_constant(slot, 1);
    ir.jump(search, &[following]);

    let address = ir.enter(insert)[0];
    let room = ir.load(I64, header, offset_of!(DirectoryHeader, room));
    let is_full = ir.not(room);
    ir.rarely(is_full, |ir, _| {
        ir.try_call(Service::MakeRoom, &[], Frequency::Rare);
        ir.jump(start, &[]);
    });
    let room = ir.add_constant(room, -1);
    ir.store(room, header, offset_of!(DirectoryHeader, room));
    let group = ir.new_row(layout, hash, partitions);
    let (shifted, tag) = (ir.shift_left_by(group, 16), ir.extend_unsigned(I64, tag));
    let entry = ir.or(shifted, tag);
    ir.store(entry, address, 0);
    for (offset, piece, bits) in pieces(&grouping.empty_row()) {
        let bits = ir.int_of_type(piece, bits as i64);
        ir.store(bits, group, offset);
    }
    if let Some(offset) = layout.hash_offset {
        ir.store(hash, group, offset);
    }
    for ((field, key), source) in layout.key_fields().zip(keys).zip(sources) {
        ir.store_field(field, group, *key, source);
    }
    ir.continue_in(found, &[group])[0]
}

impl State<'_> {
    fn stored_type(&self) -> Type {
        stored_type(self.field.repr)
    }

    /// Updates a number without a branch, by adding 0 or keeping the state where the row is
    /// skipped. Gives the flag for that, unless no row can be.
    fn fold(&self, ir: &mut Ir<'_>, args: &[SqlVal], filtered_out: Option<Value>) -> Option<Value> {
        let (repr, offset) = (self.field.repr, self.field.offset);
        let skipped = args.iter().fold(filtered_out, |skipped, arg| ir.either(skipped, arg.null));
        let value = match self.update.kind {
            UpdateKind::Count => {
                let counts = ir.flag(true);
                Val::flag(ir.unless(counts, skipped))
            }
            UpdateKind::Sum { .. } if let Some(skipped) = skipped => {
                let Val { reg_type, bits, .. } = args[0].val;
                let zero = ir.constant(Datum::Null, reg_type);
                Val::new(reg_type, ir.choose(skipped, zero.bits, bits))
            }
            _ => args[0].val,
        };
        let value = ir.narrow(value, repr);
        let before = match self.register {
            Some(register) => ir.read(register),
            None => ir.load(self.stored_type(), self.group, offset),
        };
        let after = match self.update.kind {
            UpdateKind::Extreme(order) => self.extreme(ir, order, value, before, skipped),
            UpdateKind::Sum { .. } if !repr.is_integer() => ir.add_floats(before, value),
            UpdateKind::Sum { checked: true } => {
                let (sum, overflows) = ir.overflowing_add(before, value);
                ir.rarely(overflows, |ir, _| {
                    let update = ir.int(self.position as i64);
                    ir.raise(Service::RaiseOverflow, &[update]);
                });
                sum
            }
            _ => ir.add(before, value),
        };
        match self.register {
            Some(register) => ir.assign(register, after),
            None => ir.store(after, self.group, offset),
        }
        skipped
    }

    fn set_valid(&self, ir: &mut Ir<'_>, skipped: Option<Value>) {
        if let Some(offset) = self.field.valid_offset {
            let mut valid = ir.flag(true);
            if skipped.is_some() {
                let (before, now) = (ir.load(I8, self.group, offset), ir.unless(valid, skipped));
                valid = ir.or(before, now);
            }
            ir.store(valid, self.group, offset);
        }
    }

    fn extreme(
        &self,
        ir: &mut Ir<'_>,
        order: Ordering,
        value: Value,
        kept: Value,
        skipped: Option<Value>,
    ) -> Value {
        let (low, high) = if order.is_lt() { (value, kept) } else { (kept, value) };
        if self.field.repr.is_integer() {
            let beyond = ir.test_ints(IntCC::SignedLessThan, low, high);
            let replaces = ir.unless(beyond, skipped);
            return ir.choose(replaces, value, kept);
        }
        // A new extreme is rare, and a branch keeps the floats in their registers.
        let (may_replace, done) =
            (ir.test_floats(FloatCC::UnorderedOrLessThan, low, high), ir.block());
        ir.rarely(may_replace, |ir, _| {
            let is_number = ir.test_floats(FloatCC::Ordered, low, low);
            let replaces = ir.unless(is_number, skipped);
            let chosen = ir.choose(replaces, value, kept);
            ir.jump(done, &[chosen]);
        });
        ir.continue_in(done, &[kept])[0]
    }

    /// Stores `value` if it is to be the state, and else goes to `done`.
    fn replace(&self, ir: &mut Ir<'_>, value: SqlVal, done: Block) {
        let (field, store) = (self.field, ir.block());
        if let Some(null) = value.null {
            ir.jump_if(null, done, &[]);
        }
        let kept = ir.load_field(field, self.group);
        let is_zeros = kept.val.words.map(|words| ir.not(words[1]));
        let is_string = field.repr == Repr::Bytes && !self.update.args[0].data_type.is_nested();
        match (ir.either(kept.null, is_zeros), &self.update.kind) {
            (Some(unset), UpdateKind::Extreme(order)) if is_string => {
                ir.jump_if(unset, store, &[]);
                let beyond = if order.is_lt() { CompareOp::Less } else { CompareOp::Greater };
                let replaces = ir.compare_strings(beyond, value.val, kept.val);
                ir.jump_unless(replaces, done, &[]);
            }
            (Some(unset), UpdateKind::Extreme(_)) => {
                ir.jump_if(unset, store, &[]);
                let words = [
                    ir.int(self.position as i64),
                    ir.store_cells(&[value.val.not_null(), kept.val.not_null()]),
                ];
                let answer = ir.try_call(Service::ReplacesExtreme, &words, Frequency::EachRow);
                let keeps = ir.test_constant(IntCC::Equal, answer, 1);
                ir.jump_if(keeps, done, &[]);
            }
            (Some(unset), _) => ir.jump_unless(unset, done, &[]),
            (None, _) => {}
        }
        ir.continue_in(store, &[]);
        ir.store_field(field, self.group, value.val.not_null(), &self.update.args[0]);
    }
}
