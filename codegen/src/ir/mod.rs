//! The one wrapper around Cranelift's builder: control flow, memory, the frame and calls.
//!
//! Only this module and its children can emit an instruction.

mod arithmetic;
pub(crate) mod value;

use std::sync::Arc;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{
    Block, BlockArg, InstBuilder, InstructionData, JumpTableData, MemFlagsData, Opcode, SigRef,
    StackSlot, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, Variable};
use rustc_hash::FxHashMap;

use crate::frame::{CONTEXT_OFFSET, FIXED_WORDS, RESULT_OFFSET, Status, Word};
use crate::native::{Target, signature};
use crate::services::{Cell, Service};

/// How often a call is expected to happen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frequency {
    EachRow,
    Rare,
}

pub(crate) struct Ir<'a> {
    builder: FunctionBuilder<'a>,
    target: &'a Target,
    frame: Value,
    words: Vec<Word>,
    word_positions: FxHashMap<Word, usize>,
    literals: Vec<Arc<[u8]>>,
    cells: StackSlot,
    signatures: [SigRef; 2],
    failed: Block,
    /// The calls of kernels so far that have an arena of their own.
    arenas: i64,
    /// How many folds the code is in that carry a string from one item to the next.
    pub open_folds: usize,
}

impl<'a> Ir<'a> {
    pub fn new(mut builder: FunctionBuilder<'a>, target: &'a Target) -> Self {
        let (entry, failed) = (builder.create_block(), builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.set_cold_block(failed);
        let frame = builder.block_params(entry)[0];
        let cells =
            builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        let signatures =
            [signature(target.isa.default_call_conv(), 4), signature(CallConv::PreserveAll, 5)];
        let signatures = signatures.map(|signature| builder.import_signature(signature));
        let (words, word_positions, literals) = Default::default();
        Self {
            builder,
            target,
            frame,
            words,
            word_positions,
            literals,
            cells,
            signatures,
            failed,
            arenas: 0,
            open_folds: 0,
        }
    }

    /// Gives the words of the frame, and the literals that must outlive the code.
    pub fn finish(mut self) -> (Vec<Word>, Vec<Arc<[u8]>>) {
        self.enter(self.failed);
        let status = self.int(Status::Failed as i64);
        self.leave(status);
        self.builder.seal_all_blocks();
        self.builder.finalize(self.target.isa.frontend_config());
        (self.words, self.literals)
    }

    fn ins<'short>(&'short mut self) -> FuncInstBuilder<'short, 'a> {
        self.builder.ins()
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.ins().iconst(I64, value)
    }

    pub fn flag(&mut self, value: bool) -> Value {
        self.ins().iconst(I8, i64::from(value))
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        Some(dfg.insts[dfg.value_def(value).inst()?])
    }

    pub fn as_constant(&self, value: Value) -> Option<i64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }

    pub fn as_double_constant(&self, value: Value) -> Option<f64> {
        match self.definition(value)? {
            InstructionData::UnaryIeee64 { imm, .. } => Some(f64::from_bits(imm.bits())),
            _ => None,
        }
    }

    pub fn variable(&mut self, initial: Value) -> Variable {
        let variable = self.builder.declare_var(self.type_of(initial));
        self.assign(variable, initial);
        variable
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        self.builder.use_var(variable)
    }

    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.builder.def_var(variable, value);
    }

    pub fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes on in `block`, and gives what was passed to it. The block before must have ended.
    pub fn enter(&mut self, block: Block) -> Vec<Value> {
        self.builder.switch_to_block(block);
        self.builder.block_params(block).to_vec()
    }

    /// The first jump to a block that passes values decides their types.
    fn arguments(&mut self, block: Block, values: &[Value]) -> Vec<BlockArg> {
        if self.builder.block_params(block).is_empty() {
            for value in values {
                let value_type = self.type_of(*value);
                self.builder.append_block_param(block, value_type);
            }
        }
        values.iter().copied().map(BlockArg::from).collect()
    }

    pub fn jump(&mut self, block: Block, values: &[Value]) {
        let arguments = self.arguments(block, values);
        self.ins().jump(block, &arguments);
    }

    /// Jumps to `block`, and goes on there.
    pub fn continue_in(&mut self, block: Block, values: &[Value]) -> Vec<Value> {
        self.jump(block, values);
        self.enter(block)
    }

    pub fn jump_if(&mut self, condition: Value, block: Block, values: &[Value]) {
        let (arguments, rest) = (self.arguments(block, values), self.block());
        self.ins().brif(condition, block, &arguments, rest, &[]);
        self.enter_only_successor(rest);
    }

    pub fn jump_unless(&mut self, condition: Value, block: Block, values: &[Value]) {
        let (arguments, rest) = (self.arguments(block, values), self.block());
        self.ins().brif(condition, rest, &[], block, &arguments);
        self.enter_only_successor(rest);
    }

    fn enter_only_successor(&mut self, block: Block) {
        self.builder.seal_block(block);
        self.builder.switch_to_block(block);
    }

    /// Emits `body` out of line for where `condition` holds. It must end its block; it is given
    /// the one in which the usual path goes on.
    pub fn rarely(&mut self, condition: Value, body: impl FnOnce(&mut Self, Block)) {
        let (rare, rest) = (self.cold_block(), self.block());
        self.ins().brif(condition, rare, &[], rest, &[]);
        self.enter_only_successor(rare);
        body(self, rest);
        self.enter_only_successor(rest);
    }

    /// Starts a loop from `start` up to `end` that then goes to `done`. Gives the index, and the
    /// block that goes on with the next one.
    pub fn open_loop(&mut self, start: Value, end: Value, done: Block) -> (Value, Block) {
        let (body, next) = (self.block(), self.block());
        let index = self.builder.append_block_param(body, I64);
        let any = self.ins().icmp(IntCC::UnsignedLessThan, start, end);
        self.ins().brif(any, body, &[start.into()], done, &[]);
        self.enter(next);
        let following = self.ins().iadd_imm_s(index, 1);
        let more = self.ins().icmp(IntCC::UnsignedLessThan, following, end);
        self.ins().brif(more, body, &[following.into()], done, &[]);
        self.enter(body);
        (index, next)
    }

    /// Ends the block with a jump to one of `count` new ones, of which there is at least one.
    pub fn switch(&mut self, index: Value, count: usize) -> Vec<Block> {
        let arms: Vec<_> = (0..count).map(|_| self.block()).collect();
        let calls: Vec<_> =
            arms.iter().map(|arm| self.builder.func.dfg.block_call(*arm, &[])).collect();
        let table = self
            .builder
            .create_jump_table(JumpTableData::new(calls[count - 1], &calls[..count - 1]));
        let index = self.ins().ireduce(I32, index);
        self.ins().br_table(index, table);
        arms
    }

    /// Ends the block by returning a [`Status`] from the function.
    pub fn leave(&mut self, status: Value) {
        self.ins().return_(&[status]);
    }

    pub fn load(&mut self, value_type: Type, address: Value, offset: usize) -> Value {
        self.ins().load(value_type, MemFlagsData::new().with_notrap(), address, offset as i32)
    }

    /// Loads an unsigned integer of up to 64 bits as a word.
    pub fn load_unsigned(&mut self, value_type: Type, address: Value, offset: usize) -> Value {
        let value = self.load(value_type, address, offset);
        if value_type == I64 { value } else { self.ins().uextend(I64, value) }
    }

    /// Loads a signed integer of less than 64 bits as a word, in one instruction.
    pub fn load_signed(&mut self, value_type: Type, address: Value, offset: usize) -> Value {
        let (flags, offset) = (MemFlagsData::new().with_notrap(), offset as i32);
        match value_type {
            I8 => self.ins().sload8(I64, flags, address, offset),
            I16 => self.ins().sload16(I64, flags, address, offset),
            _ => self.ins().sload32(flags, address, offset),
        }
    }

    pub fn store(&mut self, value: Value, address: Value, offset: usize) {
        self.ins().store(MemFlagsData::new().with_notrap(), value, address, offset as i32);
    }

    /// The address of entry `index` of an array.
    pub fn element(&mut self, array: Value, index: Value, stride: usize) -> Value {
        // Only a shift becomes the scale of an address.
        let offset = match stride {
            2 | 4 | 8 => self.ins().ishl_imm_s(index, i64::from(stride.ilog2())),
            _ => self.ins().imul_imm_s(index, stride as i64),
        };
        self.ins().iadd(array, offset)
    }

    /// A word of the frame. It never changes during a call, so its load may move out of loops.
    pub fn word(&mut self, word: Word) -> Value {
        let position = *self.word_positions.entry(word).or_insert_with(|| {
            self.words.push(word);
            self.words.len() - 1
        });
        let (frame, flags) = (self.frame, MemFlagsData::trusted().with_readonly().with_can_move());
        self.ins().load(I64, flags, frame, 8 * (FIXED_WORDS + position) as i32)
    }

    /// The address of bytes that live as long as the code.
    pub fn literal(&mut self, bytes: Arc<[u8]>) -> Value {
        let address = self.int(bytes.as_ptr().expose_provenance() as i64);
        self.literals.push(bytes);
        address
    }

    /// The address of room for `count` cells and at least one, which all calls share.
    pub fn cells(&mut self, count: usize) -> Value {
        let (cells, size) = (self.cells, (count.max(1) * size_of::<Cell>()) as u32);
        let slot = &mut self.builder.func.sized_stack_slots[cells];
        slot.size = slot.size.max(size);
        self.ins().stack_addr(I64, cells, 0)
    }

    /// The number of the arena for another call of a kernel; see [`Service::CallKernel`].
    pub fn next_arena(&mut self) -> i64 {
        if self.open_folds > 0 {
            return 0;
        }
        self.arenas += 1;
        self.arenas
    }

    /// Calls a service that cannot fail, and gives its result.
    pub fn call(&mut self, service: Service, words: &[Value], frequency: Frequency) -> Value {
        let (function, frame, [usual, preserving]) =
            (self.int(service.address() as i64), self.frame, self.signatures);
        let [a, b, c] = [0, 1, 2].map(|at| words.get(at).copied().unwrap_or_else(|| self.int(0)));
        if frequency == Frequency::Rare {
            let cold_call = self.int(self.target.cold_call.address() as i64);
            self.ins().call_indirect(preserving, cold_call, &[frame, function, a, b, c]);
            return self.load(I64, frame, RESULT_OFFSET as usize);
        }
        let context = self.load(I64, frame, CONTEXT_OFFSET as usize);
        let call = self.ins().call_indirect(usual, function, &[context, a, b, c]);
        self.builder.inst_results(call)[0]
    }

    /// Calls a service, and returns from the compiled function if that fails.
    pub fn try_call(&mut self, service: Service, words: &[Value], frequency: Frequency) -> Value {
        let result = self.call(service, words, frequency);
        let rest = if frequency == Frequency::Rare { self.cold_block() } else { self.block() };
        let failed = self.failed;
        self.ins().brif(result, rest, &[], failed, &[]);
        self.enter_only_successor(rest);
        result
    }

    /// Ends the block with a call that fails.
    pub fn raise(&mut self, service: Service, words: &[Value]) {
        self.call(service, words, Frequency::Rare);
        self.jump(self.failed, &[]);
    }
}
