//! Comparisons of values of one type.

use std::sync::Arc;

use bumpalo::Bump;
use firesteel_types::{
    Column, CompareOp, DataType, Datum, Error, IntRange, Integer, Native, Repr, Result, Value,
    compare_datums, match_int_repr, match_ints,
};
use rustc_hash::FxHashSet;

use crate::collation::{compare_collated, require_comparable_strings};
use crate::loops::{ConstantOperand, map, map_strings};
use crate::{Argument, Emit, IntOp, Kernel, Overload, Reg, RegType};

/// The most members that are tested one after the other.
const SHORT_LIST: usize = 12;
/// The longest constant that compiled code compares in line.
pub(crate) const SHORT_STRING: usize = 64;

/// `left op right`, for arguments of the same type.
pub fn bind(op: CompareOp, left: &Argument, right: &Argument) -> Result<Overload> {
    let data_type = &left.data_type;
    require_order(op.symbol(), data_type)?;
    if data_type.non_binary_collation().is_some() {
        let (parameters, data_type) = (vec![data_type.clone(); 2], data_type.clone());
        let overload = Overload::rows(parameters, DataType::Boolean, move |args, _| {
            Ok(op.holds(compare_collated(args[0], args[1], &data_type)).into())
        });
        return Ok(overload.infallible());
    }
    let kernel = Comparison { op, operands: [left.clone(), right.clone()] };
    Ok(Overload::new(vec![data_type.clone(); 2], DataType::Boolean, kernel).infallible())
}

/// Whether the one argument equals one of `members`, which have its type and are not NULL.
pub fn bind_membership(value: &Argument, members: &[Value]) -> Result<Overload> {
    let data_type = value.data_type.clone();
    require_order("IN", &data_type)?;
    let parameters = vec![data_type.clone()];
    let overload = if let Some(range) = value.range {
        let ints = members.iter().map(|member| member.datum().as_i128());
        let kernel = IntSet(ints.filter(|int| range.contains(*int)).collect());
        Overload::new(parameters, DataType::Boolean, kernel)
    } else if matches!(data_type, DataType::String | DataType::Binary) {
        let kernel = StringSet(members.iter().map(|text| text.datum().as_bytes().into()).collect());
        Overload::new(parameters, DataType::Boolean, kernel)
    } else {
        let mut sorted = members.to_vec();
        sorted.sort_by(|a, b| compare_collated(a.datum(), b.datum(), &data_type));
        Overload::rows(parameters, DataType::Boolean, move |args, _| {
            let order = |member: &Value| compare_collated(member.datum(), args[0], &data_type);
            Ok(sorted.binary_search_by(order).is_ok().into())
        })
    };
    Ok(overload.infallible())
}

/// Refuses a type whose values `operation` could not put in order.
pub fn require_order(operation: &str, data_type: &DataType) -> Result<()> {
    if data_type.is_orderable() {
        return require_comparable_strings(data_type);
    }
    let message = format!("`{operation}` cannot compare values of type {}.", data_type.quoted());
    Err(Error::new("DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", message))
}

struct Comparison {
    op: CompareOp,
    operands: [Argument; 2],
}

impl Comparison {
    /// Every operator is `=` or `<`, perhaps with its operands swapped or its result negated.
    #[inline]
    fn columns<T: Native>(
        &self,
        args: &[Column],
        equal: impl Fn(T, T) -> bool,
        less: impl Fn(T, T) -> bool,
    ) -> Column {
        let negate = matches!(self.op, CompareOp::NotEq | CompareOp::GreaterEq | CompareOp::LessEq);
        let (a, b) =
            if matches!(self.op, CompareOp::Greater | CompareOp::LessEq) { (1, 0) } else { (0, 1) };
        let constant_operand = ConstantOperand::of(&self.operands[a], &self.operands[b]);
        if self.is_equality() {
            constant_operand.zip(&args[a], &args[b], |a, b| i8::from(equal(a, b) != negate))
        } else {
            constant_operand.zip(&args[a], &args[b], |a, b| i8::from(less(a, b) != negate))
        }
    }

    fn is_equality(&self) -> bool {
        matches!(self.op, CompareOp::Eq | CompareOp::NotEq)
    }

    fn strings(&self, args: &[Column]) -> Option<Column> {
        let pairs = args[0].values.strings()?.iter().zip(args[1].values.strings()?.iter());
        let flags: Vec<i8> = if self.is_equality() {
            let negate = self.op == CompareOp::NotEq;
            pairs.map(|(a, b)| i8::from(same_bytes(a, b) != negate)).collect()
        } else {
            pairs.map(|(a, b)| self.op.holds(a.cmp(b)).into()).collect()
        };
        Some(flags.into())
    }
}

impl Kernel for Comparison {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.op.holds(compare_datums(args[0], args[1], &self.operands[0].data_type)).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        let width = |side: usize| {
            let held = args[side].values.repr();
            self.operands[side].range.map_or(held, |range| range.repr().min(held))
        };
        match width(0).max(width(1)) {
            Repr::Bytes if self.operands[0].data_type.is_nested() => None,
            Repr::Bytes => self.strings(args),
            Repr::F32 | Repr::F64 => Some(self.columns(
                args,
                |a: f64, b| (a == b) | (a.is_nan() & b.is_nan()),
                |a, b| (a < b) | (!a.is_nan() & b.is_nan()),
            )),
            width => match_int_repr!(width,
                T => Some(self.columns(args, |a: T, b| a == b, |a, b| a < b)),
                _ => None),
        }
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        if self.operands[0].data_type.is_nested() {
            return None;
        }
        for (side, operand) in self.operands.iter().enumerate() {
            if let Some(Value::Bytes(text)) = &operand.constant
                && self.is_equality()
                && text.len() <= SHORT_STRING
            {
                let equal = emit_equals(ir, args[1 - side], text);
                return Some(if self.op == CompareOp::Eq { equal } else { ir.not(equal) });
            }
        }
        let (mut a, mut b) = (args[0], args[1]);
        if a.reg_type != b.reg_type {
            (a, b) = (ir.resize(a, RegType::Wide), ir.resize(b, RegType::Wide));
        }
        Some(ir.compare(self.op, a, b))
    }
}

/// Most unequal strings differ in their length or first byte, which saves the call of `memcmp`.
#[inline]
pub(crate) fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.first() == b.first() && (a.len() <= 1 || a == b)
}

pub(crate) fn emit_equals(ir: &mut dyn Emit, bytes: Reg, expected: &[u8]) -> Reg {
    let (length, start) = (ir.bytes_len(bytes), ir.int(RegType::Int, 0));
    let same_length = ir.compare_to(CompareOp::Eq, length, expected.len() as i128);
    let same_start = ir.bytes_match(bytes, start, expected);
    ir.int_op(IntOp::And, same_length, same_start)
}

fn emit_any<T>(
    ir: &mut dyn Emit,
    members: impl IntoIterator<Item = T>,
    test: impl Fn(&mut dyn Emit, T) -> Reg,
) -> Reg {
    let tests: Vec<_> = members.into_iter().map(|member| test(ir, member)).collect();
    let any = tests.into_iter().reduce(|a, b| ir.int_op(IntOp::Or, a, b));
    any.unwrap_or_else(|| ir.int(RegType::Flag, 0))
}

struct IntSet(FxHashSet<i128>);

impl IntSet {
    fn one_pass_each<T: Integer>(&self, ints: &[T]) -> Column {
        let mut found = vec![0_i8; ints.len()];
        for member in self.0.iter().filter(|member| T::truncate(**member).widen() == **member) {
            let member = T::truncate(*member);
            found.iter_mut().zip(ints).for_each(|(found, int)| *found |= i8::from(*int == member));
        }
        found.into()
    }
}

impl Kernel for IntSet {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.0.contains(&args[0].as_i128()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        if self.0.len() > SHORT_LIST {
            return Some(map(&args[0], |int: i128| i8::from(self.0.contains(&int))));
        }
        match_ints!(&args[0].values, ints => Some(self.one_pass_each(ints)), _ => None)
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        let value = args[0];
        let span = self.0.iter().map(|member| IntRange::point(*member)).reduce(IntRange::union);
        if let Some(span) = span
            && self.0.len() > 2
            && span.count() <= 64
            && value.reg_type == RegType::Int
        {
            let bits = self.0.iter().fold(0_i64, |bits, member| bits | 1 << (member - span.min));
            let (bits, position) =
                (ir.int(RegType::Int, bits.into()), ir.op_with(IntOp::Sub, value, span.min));
            let shifted = ir.int_op(IntOp::UnsignedShiftRight, bits, position);
            let bit = ir.op_with(IntOp::And, shifted, 1);
            let (is_set, inside) =
                (ir.convert(bit, RegType::Flag), ir.within(value, span.min, span.max));
            return Some(ir.int_op(IntOp::And, is_set, inside));
        }
        (self.0.len() <= SHORT_LIST).then(|| {
            emit_any(ir, &self.0, |ir, member| ir.compare_to(CompareOp::Eq, value, *member))
        })
    }
}

struct StringSet(FxHashSet<Arc<[u8]>>);

impl Kernel for StringSet {
    fn call<'a>(&self, args: &[Datum<'a>], _: &'a Bump) -> Result<Datum<'a>> {
        Ok(self.0.contains(args[0].as_bytes()).into())
    }

    fn batch(&self, args: &[Column]) -> Option<Column> {
        map_strings(&args[0], |text| i8::from(self.0.contains(text)))
    }

    fn emit(&self, ir: &mut dyn Emit, args: &[Reg]) -> Option<Reg> {
        (self.0.len() <= SHORT_LIST && self.0.iter().all(|member| member.len() <= SHORT_STRING))
            .then(|| emit_any(ir, &self.0, |ir, member| emit_equals(ir, args[0], member)))
    }
}
