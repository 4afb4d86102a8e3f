//! An [`Emit`] that runs each instruction at once, and checks the types of its operands.

use firesteel_functions::{Emit, FloatOp, IntOp, Reg, RegType};
use firesteel_types::{CompareOp, DataType, Datum, Value, compare_datums};

#[derive(Default)]
pub struct Evaluator {
    values: Vec<Value>,
    pub failed: bool,
    pub called: bool,
}

impl Evaluator {
    /// A register that keeps as much of `value` as its type holds.
    pub fn hold(&mut self, reg_type: RegType, value: Datum<'_>) -> Reg {
        self.values.push(match reg_type {
            RegType::Flag => Value::new(value.as_bool()),
            RegType::Int => Value::new(value.as_i64()),
            RegType::F32 => Value::new(value.as_f64() as f32),
            _ => value.to_value(),
        });
        Reg { id: self.values.len() as u32 - 1, reg_type }
    }

    pub fn read(&self, reg: Reg) -> Datum<'_> {
        self.values[reg.id as usize].datum()
    }

    fn typed(&self, reg: Reg, allowed: &[RegType]) -> Datum<'_> {
        assert!(allowed.contains(&reg.reg_type), "{reg:?} is not among {allowed:?}");
        self.read(reg)
    }

    fn ints(&self, a: Reg, b: Reg, allowed: &[RegType]) -> (i128, i128) {
        (self.typed(a, allowed).as_i128(), self.typed(b, &[a.reg_type]).as_i128())
    }

    fn flag(&self, reg: Reg) -> bool {
        self.typed(reg, &[RegType::Flag]).as_bool()
    }

    fn bytes(&self, reg: Reg) -> &[u8] {
        self.typed(reg, &[RegType::Bytes]).as_bytes()
    }

    fn test(&mut self, outcome: bool) -> Reg {
        self.hold(RegType::Flag, outcome.into())
    }
}

const NUMBERS: &[RegType] = &[RegType::Int, RegType::Wide];

impl Emit for Evaluator {
    fn int(&mut self, reg_type: RegType, value: i128) -> Reg {
        assert!(reg_type == RegType::Wide || i64::try_from(value).is_ok());
        self.hold(reg_type, value.into())
    }

    fn float(&mut self, reg_type: RegType, value: f64) -> Reg {
        self.hold(reg_type, value.into())
    }

    fn int_op(&mut self, op: IntOp, a: Reg, b: Reg) -> Reg {
        let (x, y) = self.ints(
            a,
            b,
            match op {
                IntOp::And | IntOp::Or | IntOp::Xor => {
                    &[RegType::Flag, RegType::Int, RegType::Wide]
                }
                IntOp::Add | IntOp::Sub | IntOp::Mul => NUMBERS,
                _ => &[RegType::Int],
            },
        );
        let unsigned = |value: i128| i128::from(value as u64);
        let result = match op {
            IntOp::Add => x.wrapping_add(y),
            IntOp::Sub => x.wrapping_sub(y),
            IntOp::Mul => x.wrapping_mul(y),
            IntOp::Div => x.checked_div(y).unwrap_or(77),
            IntOp::Rem => x.checked_rem(y).unwrap_or(77),
            IntOp::UnsignedDiv => unsigned(x).checked_div(unsigned(y)).unwrap_or(77),
            IntOp::UnsignedRem => unsigned(x).checked_rem(unsigned(y)).unwrap_or(77),
            IntOp::And => x & y,
            IntOp::Or => x | y,
            IntOp::Xor => x ^ y,
            IntOp::ShiftLeft => x << (y & 63),
            IntOp::ShiftRight => x >> (y & 63),
            IntOp::UnsignedShiftRight => unsigned(x) >> (y & 63),
            IntOp::Min => x.min(y),
            IntOp::Max => x.max(y),
        };
        self.hold(a.reg_type, result.into())
    }

    fn overflowing(&mut self, op: IntOp, a: Reg, b: Reg) -> (Reg, Reg) {
        let (x, y) = self.ints(a, b, if op == IntOp::Mul { &[RegType::Int] } else { NUMBERS });
        let exact = match op {
            IntOp::Add => x.checked_add(y),
            IntOp::Sub => x.checked_sub(y),
            _ => x.checked_mul(y),
        };
        let wrapped = self.int_op(op, a, b);
        (wrapped, self.test(exact != Some(self.read(wrapped).as_i128())))
    }

    fn widening_mul(&mut self, a: Reg, b: Reg) -> Reg {
        let (x, y) = self.ints(a, b, &[RegType::Int]);
        self.hold(RegType::Wide, (x * y).into())
    }

    fn float_op(&mut self, op: FloatOp) -> Reg {
        let (a, b, apply): (_, _, fn(f64, f64) -> f64) = match op {
            FloatOp::Add(a, b) => (a, b, |x, y| x + y),
            FloatOp::Sub(a, b) => (a, b, |x, y| x - y),
            FloatOp::Mul(a, b) => (a, b, |x, y| x * y),
            FloatOp::Div(a, b) => (a, b, |x, y| x / y),
            FloatOp::Neg(a) => (a, a, |x, _| -x),
            FloatOp::Abs(a) => (a, a, |x, _| x.abs()),
            FloatOp::Sqrt(a) => (a, a, |x, _| x.sqrt()),
            FloatOp::Floor(a) => (a, a, |x, _| x.floor()),
            FloatOp::Ceil(a) => (a, a, |x, _| x.ceil()),
        };
        let (x, y) = (self.typed(a, &[RegType::F32, RegType::F64]), self.typed(b, &[a.reg_type]));
        self.hold(a.reg_type, apply(x.as_f64(), y.as_f64()).into())
    }

    fn compare(&mut self, op: CompareOp, a: Reg, b: Reg) -> Reg {
        self.test(op.holds(compare_datums(
            self.read(a),
            self.typed(b, &[a.reg_type]),
            &DataType::Binary,
        )))
    }

    fn within(&mut self, value: Reg, min: i128, max: i128) -> Reg {
        assert!(min <= max);
        let (min, max) = (self.int(value.reg_type, min), self.int(value.reg_type, max));
        let (min, max) = self.ints(min, max, NUMBERS);
        self.test((min..=max).contains(&self.read(value).as_i128()))
    }

    fn not(&mut self, flag: Reg) -> Reg {
        self.test(!self.flag(flag))
    }

    fn select(&mut self, flag: Reg, then: Reg, otherwise: Reg) -> Reg {
        assert_eq!(then.reg_type, otherwise.reg_type);
        if self.flag(flag) { then } else { otherwise }
    }

    fn convert(&mut self, value: Reg, to: RegType) -> Reg {
        let long = || self.typed(value, &[RegType::Int]).as_i64();
        let converted = match (self.read(value), to) {
            (Datum::Int(_), RegType::F32) => Value::new(long() as f32),
            (Datum::Int(_), RegType::F64) => Value::new(long() as f64),
            (Datum::Float(float), RegType::Int) => Value::new(float as i64),
            (same, _) => same.to_value(),
        };
        self.hold(to, converted.datum())
    }

    fn bytes_len(&mut self, bytes: Reg) -> Reg {
        self.int(RegType::Int, self.bytes(bytes).len() as i128)
    }

    fn bytes_match(&mut self, bytes: Reg, at: Reg, expected: &[u8]) -> Reg {
        let rest = self.bytes(bytes).get(self.read(at).as_i64() as usize..);
        self.test(rest.is_some_and(|rest| rest.starts_with(expected)))
    }

    fn bytes_slice(&mut self, bytes: Reg, start: Reg, end: Reg) -> Reg {
        let (text, (start, end)) =
            (self.bytes(bytes).to_vec(), self.ints(start, end, &[RegType::Int]));
        let [start, end] = [start, end].map(|at| at.clamp(0, text.len() as i128) as usize);
        self.hold(RegType::Bytes, text[start..end].into())
    }

    fn bytes_are_ascii(&mut self, bytes: Reg) -> Reg {
        self.test(self.bytes(bytes).is_ascii())
    }

    fn fail_if(&mut self, flag: Reg) {
        self.failed |= self.flag(flag);
    }

    fn call_if(&mut self, flag: Reg) {
        self.called |= self.flag(flag);
    }
}
