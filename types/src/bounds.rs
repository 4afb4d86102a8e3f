//! Decides from a summary of some rows that none of them can pass a predicate.

use std::cmp::Ordering;

use crate::{CompareOp, Datum, IntRange, Predicate, Value, compare_floats, with_stack};

/// What is known of a flat column in a run of rows, such as a block or a page.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    /// No value is below this one, which need not occur itself.
    pub min: Option<Value>,
    /// No value is above this one. NaN is above all numbers.
    pub max: Option<Value>,
    pub may_have_nulls: bool,
    pub may_have_values: bool,
}

impl Bounds {
    pub const UNKNOWN: Self =
        Self { min: None, max: None, may_have_nulls: true, may_have_values: true };

    /// Of rows that all have `value`.
    pub fn constant(value: &Value) -> Self {
        let (is_null, bound) = (value.is_null(), (!value.is_null()).then(|| value.clone()));
        Self { min: bound.clone(), max: bound, may_have_nulls: is_null, may_have_values: !is_null }
    }

    /// Of the rows of both.
    pub fn union(self, other: Self) -> Self {
        let outer = |a: Option<Value>, b: Option<Value>, side: Ordering| {
            if !(self.may_have_values && other.may_have_values) {
                return if self.may_have_values { a } else { b };
            }
            let (a, b) = (a?, b?);
            Some(if order(a.datum(), b.datum())? == side { a } else { b })
        };
        Self {
            min: outer(self.min, other.min, Ordering::Less),
            max: outer(self.max, other.max, Ordering::Greater),
            may_have_nulls: self.may_have_nulls || other.may_have_nulls,
            may_have_values: self.may_have_values || other.may_have_values,
        }
    }

    pub fn int_range(&self) -> Option<IntRange> {
        match (&self.min, &self.max) {
            (Some(Value::Int(min)), Some(Value::Int(max))) => Some(IntRange::new(*min, *max)),
            _ => None,
        }
    }

    fn may_pass(&self, op: CompareOp, value: &Value) -> bool {
        let allows = |bound: &Option<Value>, op: CompareOp| {
            let order = bound.as_ref().and_then(|bound| order(bound.datum(), value.datum()));
            order.is_none_or(|order| op.holds(order))
        };
        let in_range = match op {
            CompareOp::Eq => {
                allows(&self.min, CompareOp::LessEq) && allows(&self.max, CompareOp::GreaterEq)
            }
            CompareOp::NotEq => allows(&self.min, op) || allows(&self.max, op),
            CompareOp::Less | CompareOp::LessEq => allows(&self.min, op),
            CompareOp::Greater | CompareOp::GreaterEq => allows(&self.max, op),
        };
        in_range && self.may_have_values && !value.is_null()
    }
}

fn order(a: Datum<'_>, b: Datum<'_>) -> Option<Ordering> {
    match (a, b) {
        (Datum::Int(a), Datum::Int(b)) => Some(a.cmp(&b)),
        (Datum::Float(a), Datum::Float(b)) => Some(compare_floats(a, b)),
        (Datum::Bytes(a), Datum::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    }
}

impl Predicate {
    /// False only if no row can pass, given the `bounds` of each column.
    pub fn may_pass(&self, bounds: &dyn Fn(usize) -> Bounds) -> bool {
        match self {
            Self::Compare { column, op, value } => bounds(*column).may_pass(*op, value),
            Self::In { column, values } => {
                let bounds = bounds(*column);
                values.iter().any(|value| bounds.may_pass(CompareOp::Eq, value))
            }
            Self::IsNull { column } => bounds(*column).may_have_nulls,
            Self::IsNotNull { column } => bounds(*column).may_have_values,
            Self::And(terms) => with_stack(|| terms.iter().all(|term| term.may_pass(bounds))),
            Self::Or(terms) => with_stack(|| terms.iter().any(|term| term.may_pass(bounds))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[Value]) -> Bounds {
        values.iter().map(Bounds::constant).reduce(Bounds::union).unwrap()
    }

    fn may_pass(bounds: &Bounds, op: CompareOp, value: Value) -> bool {
        Predicate::Compare { column: 0, op, value }.may_pass(&|_| bounds.clone())
    }

    #[test]
    fn a_comparison_may_pass_exactly_if_a_value_in_the_range_does() {
        use CompareOp::*;
        for (low, high) in [(1, 1), (1, 3)] {
            let bounds = of(&[Value::Int(high), Value::Null, Value::Int(low)]);
            for op in [Eq, NotEq, Less, LessEq, Greater, GreaterEq] {
                for limit in 0..5 {
                    let expected = (low..=high).any(|value| op.holds(value.cmp(&limit)));
                    assert_eq!(may_pass(&bounds, op, Value::Int(limit)), expected);
                }
                assert!(!may_pass(&bounds, op, Value::Null));
                assert!(!may_pass(&of(&[Value::Null]), op, Value::Int(1)));
                assert!(may_pass(&bounds.clone().union(Bounds::UNKNOWN), op, Value::Int(9)));
            }
        }
    }

    #[test]
    fn nan_is_the_greatest_float_and_the_zeros_are_equal() {
        let bounds = of(&[Value::Float(f64::NAN), Value::Float(0.0)]);
        assert!(may_pass(&bounds, CompareOp::Greater, Value::Float(f64::INFINITY)));
        assert!(may_pass(&bounds, CompareOp::Eq, Value::Float(-0.0)));
        assert!(!may_pass(&bounds, CompareOp::Less, Value::Float(-0.0)));
    }
}
