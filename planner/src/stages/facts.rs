//! What can be proven of a column's values beyond what binding an expression gives.

use firesteel_plan::{Expr, Facts, Op};
use firesteel_types::{CompareOp, IntRange, with_stack};

use super::stream::Columns;

/// What holds once a NULL literal, whose integer is 0, is among the values.
pub fn or_null(facts: Facts) -> Facts {
    facts.union(Facts { nullable: true, range: Some(IntRange::point(0)), resident: true })
}

impl Columns {
    /// Notes that `value`, if it is a column, is not NULL and lies within `range`.
    pub fn restrict(&mut self, value: &Expr, range: Option<IntRange>) {
        if let Some(slot) = self.slot_mut(value) {
            let common = slot.facts.range.zip(range).and_then(|(old, new)| old.intersect(new));
            // With nothing in common no row is left, and any range is true.
            slot.facts =
                Facts { nullable: false, range: common.or(slot.facts.range), ..slot.facts };
        }
    }

    /// Notes what follows from `condition` being true in every row.
    pub fn assume(&mut self, condition: &Expr) {
        match (&condition.op, &*condition.args) {
            (Op::And, terms) => terms.iter().for_each(|term| with_stack(|| self.assume(term))),
            (Op::Compare(op), [left, right]) => {
                self.restrict(left, integer(right).and_then(|bound| passing(*op, bound)));
                self.restrict(right, integer(left).and_then(|bound| passing(op.mirrored(), bound)));
            }
            (Op::In, [value, list @ ..]) => {
                let points: Option<Vec<_>> = list.iter().map(integer).collect();
                let points = points.into_iter().flatten().map(IntRange::point);
                self.restrict(value, points.reduce(IntRange::union));
            }
            (Op::Not, [test]) if test.op == Op::IsNull => self.restrict(&test.args[0], None),
            (Op::Lookup(_), [code]) => self.restrict(code, None),
            _ => {}
        }
    }
}

/// The value of a literal whose type is held as an integer and compared as one.
fn integer(expr: &Expr) -> Option<i128> {
    let is_ordered = expr.data_type.range().is_some() && expr.data_type.is_orderable();
    expr.as_literal().filter(|_| is_ordered).map(|value| value.datum().as_i128())
}

/// The range of `x` for which `x op bound` is true.
fn passing(op: CompareOp, bound: i128) -> Option<IntRange> {
    match op {
        CompareOp::Eq => Some(IntRange::point(bound)),
        CompareOp::NotEq => None,
        CompareOp::Less => Some(IntRange::new(i128::MIN, bound.checked_sub(1)?)),
        CompareOp::LessEq => Some(IntRange::new(i128::MIN, bound)),
        CompareOp::Greater => Some(IntRange::new(bound.checked_add(1)?, i128::MAX)),
        CompareOp::GreaterEq => Some(IntRange::new(bound, i128::MAX)),
    }
}
