//! Decides from a summary of some rows that none of them can pass a predicate.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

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

/// The values after an `IN`, which have one type. Each of many files is tested against them, so it
/// knows their order.
#[derive(Clone, Debug, PartialEq)]
pub struct InList {
    values: Arc<[Value]>,
    /// The positions of those that are not NULL, from the least to the greatest.
    ascending: Arc<[usize]>,
}

impl InList {
    /// The least value that is not below `min`.
    fn first_from(&self, min: Option<&Value>) -> Option<&Value> {
        let is_below = |at: &usize| {
            min.and_then(|min| order(self.values[*at].datum(), min.datum())) == Some(Ordering::Less)
        };
        let first = self.ascending.get(self.ascending.partition_point(is_below))?;
        Some(&self.values[*first])
    }
}

impl FromIterator<Value> for InList {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        let values: Arc<[Value]> = values.into_iter().collect();
        let mut ascending = Vec::from_iter((0..values.len()).filter(|at| !values[*at].is_null()));
        ascending.sort_by(|a, b| {
            order(values[*a].datum(), values[*b].datum()).unwrap_or(Ordering::Equal)
        });
        Self { values, ascending: ascending.into() }
    }
}

impl Deref for InList {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.values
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
                let nearest = values.first_from(bounds.min.as_ref());
                nearest.is_some_and(|value| bounds.may_pass(CompareOp::Eq, value))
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
    fn a_list_may_pass_exactly_if_one_of_its_values_is_in_the_range() {
        let items = [7, 2, 9, 2, 4];
        let values = items.map(Value::Int).into_iter().chain([Value::Null]).collect();
        let test = Predicate::In { column: 0, values };
        for (low, high) in (0..12).flat_map(|low| (low..12).map(move |high| (low, high))) {
            let bounds = of(&[Value::Int(low), Value::Int(high)]);
            let expected = items.iter().any(|item| (low..=high).contains(item));
            assert_eq!(test.may_pass(&|_| bounds.clone()), expected, "{low} to {high}");
            let unbounded_below = Bounds { min: None, ..bounds };
            assert_eq!(test.may_pass(&|_| unbounded_below.clone()), high >= 2);
        }
        assert!(!test.may_pass(&|_| of(&[Value::Null])));
    }

    #[test]
    fn nan_is_the_greatest_float_and_the_zeros_are_equal() {
        let bounds = of(&[Value::Float(f64::NAN), Value::Float(0.0)]);
        assert!(may_pass(&bounds, CompareOp::Greater, Value::Float(f64::INFINITY)));
        assert!(may_pass(&bounds, CompareOp::Eq, Value::Float(-0.0)));
        assert!(!may_pass(&bounds, CompareOp::Less, Value::Float(-0.0)));
    }
}
