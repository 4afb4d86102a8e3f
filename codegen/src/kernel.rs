//! A call of a scalar function: its own IR if it has some, and otherwise its Rust body.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I64, I128};
use cranelift_codegen::ir::{Block, Value};
use firesteel_functions::{Emit, FloatOp, IntOp, Kernel, Nulls, Reg, RegType};
use firesteel_types::{CompareOp, Datum};

use crate::ir::value::{Form, SqlVal, Val};
use crate::ir::{Frequency, Ir};
use crate::services::Service;

pub(crate) struct KernelCall<'a, 'ir> {
    ir: &'a mut Ir<'ir>,
    /// The position of this call among the program's calls.
    site: usize,
    args: &'a [SqlVal],
    result: Form,
    /// Whether the result is NULL because an argument is.
    skipped: Option<Value>,
    registers: Vec<Val>,
    /// Where the usual path and the slow one meet, if there is a slow one.
    done: Option<Block>,
}

impl<'a, 'ir> KernelCall<'a, 'ir> {
    pub fn new(ir: &'a mut Ir<'ir>, site: usize, args: &'a [SqlVal], result: Form) -> Self {
        Self { ir, site, args, result, skipped: None, registers: vec![], done: None }
    }

    /// Gives the call's value, and whether the code calls Rust for each row to get it.
    pub fn emit(mut self, kernel: &dyn Kernel, nulls: Nulls) -> (SqlVal, bool) {
        let mut inline = None;
        if nulls.propagates() {
            self.skipped = self.args.iter().fold(None, |any, arg| self.ir.either(any, arg.null));
            let args: Vec<Reg> = self.args.iter().map(|arg| self.argument(arg.val)).collect();
            inline = kernel.emit(&mut self, &args);
        }
        let value = match inline {
            Some(result) => SqlVal { val: self.val(result), null: self.skipped },
            None => {
                if let Some(skipped) = self.skipped {
                    let null = self.ir.sql_constant(Datum::Null, self.result.reg_type);
                    let (null, done) = (self.ir.flatten(null, self.result), self.meeting());
                    self.ir.jump_if(skipped, done, &null);
                }
                call_body(self.ir, self.site, self.args, self.result, Frequency::EachRow)
            }
        };
        let Some(done) = self.done else {
            return (self.ir.conform(value, self.result), inline.is_none());
        };
        let value = self.ir.flatten(value, self.result);
        (self.result.rebuild(&mut self.ir.continue_in(done, &value).into_iter()), inline.is_none())
    }

    fn meeting(&mut self) -> Block {
        *self.done.get_or_insert_with(|| self.ir.block())
    }

    fn argument(&mut self, val: Val) -> Reg {
        let val =
            if val.reg_type == RegType::Flag { self.ir.convert(val, RegType::Int) } else { val };
        self.reg(val)
    }

    fn reg(&mut self, val: Val) -> Reg {
        self.registers.push(val);
        Reg { id: self.registers.len() as u32 - 1, reg_type: val.reg_type }
    }

    fn like(&mut self, model: Reg, bits: Value) -> Reg {
        self.reg(Val::new(model.reg_type, bits))
    }

    fn val(&self, reg: Reg) -> Val {
        self.registers[reg.id as usize]
    }

    fn bits(&self, reg: Reg) -> Value {
        self.val(reg).bits
    }

    /// Divides without the traps that the instruction has for 0 and for -1.
    fn divide(&mut self, op: IntOp, a: Value, b: Value) -> Value {
        let ir = &mut *self.ir;
        let is_signed = matches!(op, IntOp::Div | IntOp::Rem);
        let traps = ir.as_constant(b).is_none_or(|b| b == 0 || b == -1).then(|| {
            let successor = ir.add_constant(b, i64::from(is_signed));
            ir.test_constant(IntCC::UnsignedLessThanOrEqual, successor, i64::from(is_signed))
        });
        let one = ir.int(1);
        let b = traps.map_or(b, |traps| ir.select(traps, one, b));
        match op {
            IntOp::Div => {
                let (quotient, negated) = (ir.divide_signed(a, b), ir.negate(a));
                traps.map_or(quotient, |traps| ir.select(traps, negated, quotient))
            }
            IntOp::Rem => ir.remainder_signed(a, b),
            IntOp::UnsignedDiv => ir.divide_unsigned(a, b),
            _ => ir.remainder_unsigned(a, b),
        }
    }
}

fn body_arguments(ir: &mut Ir<'_>, site: usize, args: &[SqlVal]) -> [Value; 3] {
    let count_and_arena = args.len() as i64 | ir.next_arena() << 32;
    [ir.int(site as i64), ir.store_cells(args), ir.int(count_and_arena)]
}

fn call_body(
    ir: &mut Ir<'_>,
    site: usize,
    args: &[SqlVal],
    result: Form,
    frequency: Frequency,
) -> SqlVal {
    let words = body_arguments(ir, site, args);
    ir.try_call(Service::CallKernel, &words, frequency);
    let cell = ir.cells(1);
    ir.read_cell(result, |ir, field| ir.load(I64, cell, 8 * field))
}

impl Emit for KernelCall<'_, '_> {
    fn int(&mut self, reg_type: RegType, value: i128) -> Reg {
        let val = self.ir.constant(Datum::Int(value), reg_type);
        self.reg(val)
    }

    fn float(&mut self, reg_type: RegType, value: f64) -> Reg {
        let val = self.ir.constant(Datum::Float(value), reg_type);
        self.reg(val)
    }

    fn int_op(&mut self, op: IntOp, left: Reg, right: Reg) -> Reg {
        let (a, b) = (self.bits(left), self.bits(right));
        let count = self.ir.convert(self.val(right), RegType::Int).bits;
        let bits = match op {
            IntOp::Add => self.ir.add(a, b),
            IntOp::Sub => self.ir.subtract(a, b),
            IntOp::Mul => self.ir.multiply(a, b),
            IntOp::Div | IntOp::Rem | IntOp::UnsignedDiv | IntOp::UnsignedRem => {
                self.divide(op, a, b)
            }
            IntOp::And => self.ir.and(a, b),
            IntOp::Or => self.ir.or(a, b),
            IntOp::Xor => self.ir.xor(a, b),
            IntOp::ShiftLeft => self.ir.shift_left(a, count),
            IntOp::ShiftRight => self.ir.shift_right_signed(a, count),
            IntOp::UnsignedShiftRight => self.ir.shift_right(a, count),
            IntOp::Min | IntOp::Max => {
                let order =
                    if op == IntOp::Min { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
                let first = self.ir.test_ints(order, a, b);
                self.ir.choose(first, a, b)
            }
        };
        self.like(left, bits)
    }

    fn overflowing(&mut self, op: IntOp, left: Reg, right: Reg) -> (Reg, Reg) {
        let (a, b) = (self.bits(left), self.bits(right));
        let (bits, overflow) = match op {
            IntOp::Add => self.ir.overflowing_add(a, b),
            IntOp::Sub => self.ir.overflowing_subtract(a, b),
            _ => self.ir.overflowing_multiply(a, b),
        };
        (self.like(left, bits), self.reg(Val::flag(overflow)))
    }

    fn widening_mul(&mut self, a: Reg, b: Reg) -> Reg {
        let [a, b] = [self.bits(a), self.bits(b)].map(|int| self.ir.extend_signed(I128, int));
        let product = self.ir.multiply(a, b);
        self.reg(Val::new(RegType::Wide, product))
    }

    fn float_op(&mut self, op: FloatOp) -> Reg {
        use FloatOp::{Abs, Add, Ceil, Div, Floor, Mul, Neg, Sqrt, Sub};
        let (left, right) = match op {
            Add(a, b) | Sub(a, b) | Mul(a, b) | Div(a, b) => (a, b),
            Neg(a) | Abs(a) | Sqrt(a) | Floor(a) | Ceil(a) => (a, a),
        };
        let (a, b) = (self.bits(left), self.bits(right));
        let bits = match op {
            Add(..) => self.ir.add_floats(a, b),
            Sub(..) => self.ir.subtract_floats(a, b),
            Mul(..) => self.ir.multiply_floats(a, b),
            Div(..) => self.ir.divide_floats(a, b),
            Neg(_) => self.ir.negate_float(a),
            Abs(_) => self.ir.float_magnitude(a),
            Sqrt(_) => self.ir.square_root(a),
            Floor(_) => self.ir.floor(a),
            Ceil(_) => self.ir.ceiling(a),
        };
        self.like(left, bits)
    }

    fn compare(&mut self, op: CompareOp, a: Reg, b: Reg) -> Reg {
        let flag = self.ir.compare(op, self.val(a), self.val(b));
        self.reg(Val::flag(flag))
    }

    fn within(&mut self, value: Reg, min: i128, max: i128) -> Reg {
        let (min, max) = match value.reg_type {
            RegType::Wide => (min, max),
            _ => (min.max(i64::MIN.into()), max.min(i64::MAX.into())),
        };
        if min > max {
            return self.int(RegType::Flag, 0);
        }
        let (bits, reg_type) = (self.bits(value), value.reg_type);
        let [least, span] = [min, max.wrapping_sub(min)]
            .map(|int| self.ir.constant(Datum::Int(int), reg_type).bits);
        let offset = self.ir.subtract(bits, least);
        let flag = self.ir.test_ints(IntCC::UnsignedLessThanOrEqual, offset, span);
        self.reg(Val::flag(flag))
    }

    fn not(&mut self, flag: Reg) -> Reg {
        let opposite = self.ir.not(self.bits(flag));
        self.reg(Val::flag(opposite))
    }

    fn select(&mut self, flag: Reg, then: Reg, otherwise: Reg) -> Reg {
        let form = Form { reg_type: then.reg_type, nullable: false };
        let chosen = self.ir.choose_value(
            self.bits(flag),
            self.val(then).not_null(),
            self.val(otherwise).not_null(),
            form,
        );
        self.reg(chosen.val)
    }

    fn convert(&mut self, value: Reg, to: RegType) -> Reg {
        let val = self.ir.convert(self.val(value), to);
        self.reg(val)
    }

    fn bytes_len(&mut self, bytes: Reg) -> Reg {
        self.reg(Val::int(self.val(bytes).length))
    }

    fn bytes_match(&mut self, bytes: Reg, at: Reg, expected: &[u8]) -> Reg {
        let flag = self.ir.has_at(self.val(bytes), self.bits(at), expected);
        self.reg(Val::flag(flag))
    }

    fn bytes_slice(&mut self, bytes: Reg, start: Reg, end: Reg) -> Reg {
        let (string, start, end, zero) =
            (self.val(bytes), self.bits(start), self.bits(end), self.ir.int(0));
        let mut clamp = |position, least| {
            let position = self.ir.max_signed(position, least);
            self.ir.min_signed(position, string.length)
        };
        let start = clamp(start, zero);
        let end = clamp(end, start);
        let slice = Val::bytes(self.ir.add(string.bits, start), self.ir.subtract(end, start));
        self.reg(slice)
    }

    fn bytes_are_ascii(&mut self, bytes: Reg) -> Reg {
        let flag = self.ir.is_ascii(self.val(bytes));
        self.reg(Val::flag(flag))
    }

    fn fail_if(&mut self, flag: Reg) {
        let (fails, site, args) =
            (self.ir.unless(self.bits(flag), self.skipped), self.site, self.args);
        self.ir.rarely(fails, |ir, _| {
            let words = body_arguments(ir, site, args);
            ir.raise(Service::CallKernel, &words);
        });
    }

    fn call_if(&mut self, flag: Reg) {
        let (slow, done) = (self.ir.unless(self.bits(flag), self.skipped), self.meeting());
        let (site, args, result) = (self.site, self.args, self.result);
        self.ir.rarely(slow, |ir, _| {
            let value = call_body(ir, site, args, result, Frequency::Rare);
            let value = ir.flatten(value, result);
            ir.jump(done, &value);
        });
    }
}
