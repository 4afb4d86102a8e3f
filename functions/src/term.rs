//! Functions that stand for other expressions.

use firesteel_types::{CompareOp, DataType, Value};

use crate::{Accumulator, EvalMode, WindowFunction};

/// An expression over a call's arguments, which the analyzer builds with the usual coercions. An
/// argument that is used twice is still evaluated once.
#[derive(Clone, Debug)]
pub enum Term {
    Arg(usize),
    Literal(Value, DataType),
    /// A function, in the mode of the call unless one is given.
    Call(&'static str, Vec<Term>, Option<EvalMode>),
    Cast(Box<Term>, DataType, Option<EvalMode>),
    Compare(CompareOp, Box<Term>, Box<Term>),
    NullSafeEq(Box<Term>, Box<Term>),
    And(Vec<Term>),
    Or(Vec<Term>),
    Not(Box<Term>),
    IsNull(Box<Term>),
    /// The condition, the value where it is true, and the value elsewhere.
    If(Box<[Term; 3]>),
    Coalesce(Vec<Term>),
    /// The timestamp at which this run of the query began.
    Now,
    /// The group's accumulated value, of the given type. The call's DISTINCT and FILTER apply to it.
    Accumulate(Accumulator, Vec<Term>, DataType),
    /// A value of the given type, over the call's window.
    Window(WindowFunction, Vec<Term>, DataType),
}

impl Term {
    /// A call in the mode of the enclosing one.
    pub fn call(name: &'static str, args: impl Into<Vec<Term>>) -> Self {
        Self::Call(name, args.into(), None)
    }

    /// The first `count` arguments.
    pub fn args(count: usize) -> Vec<Term> {
        (0..count).map(Self::Arg).collect()
    }

    pub fn int(value: i32) -> Self {
        Self::Literal(Value::new(value), DataType::Int)
    }

    pub fn null(data_type: DataType) -> Self {
        Self::Literal(Value::Null, data_type)
    }

    pub fn cast(self, to: DataType) -> Self {
        Self::Cast(Box::new(self), to, None)
    }

    pub fn compare(self, op: CompareOp, other: Term) -> Self {
        Self::Compare(op, Box::new(self), Box::new(other))
    }

    pub fn null_test(self) -> Self {
        Self::IsNull(Box::new(self))
    }

    /// `then` where this is true, and `otherwise` elsewhere.
    pub fn choose(self, then: Term, otherwise: Term) -> Self {
        Self::If(Box::new([self, then, otherwise]))
    }
}
