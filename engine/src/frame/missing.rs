//! Dropping, filling and replacing missing values, which are NULL and NaN.

use firesteel_planner::unresolved::{Expression, Passing};
use firesteel_types::{CompareOp, DataType, Field, Value};

use super::{Chosen, Frame};
use crate::{Error, Result};

/// A value with its type.
type Constant = (Value, DataType);

impl Frame {
    /// The rows that have at least `present` values among the `chosen` columns, or else all.
    pub fn drop_missing(&self, chosen: &[Chosen], present: Option<usize>) -> Result<Self> {
        let columns = self.typed_columns().zip(self.choose(chosen)?).filter(|(_, it)| *it);
        let tests = columns.map(|((field, column), _)| null_for_nan(field, column).not_null_test());
        self.filter(match present {
            None => Expression::all(tests),
            Some(1) => Expression::any(tests),
            Some(least) => {
                let marks = tests.map(|test| Expression::case([test, Expression::boolean(true)]));
                let marks = Expression::call("array_compact", [Expression::call("array", marks)]);
                let least = Expression::integer(least.try_into().unwrap_or(i64::MAX));
                Expression::call("size", [marks]).compare(CompareOp::GreaterEq, least)
            }
        })
    }

    /// A number goes in each numeric column, and any other value in the columns that have its type.
    pub fn fill_missing(&self, chosen: &[Chosen], value: &Constant) -> Result<Self> {
        if value.1 == DataType::Null {
            return Err(Error::new("INVALID_PARAMETER_VALUE.NULL", "NULL cannot fill anything."));
        }
        let is_chosen = self.choose(chosen)?;
        self.rewrite(|at, field, column| {
            (is_chosen[at] && is_of_kind(value, field)).then(|| filled(field, column, value))
        })
    }

    /// Each value is cast to the type of its own column.
    pub fn fill_each_missing(&self, values: &[(Chosen, Constant)]) -> Result<Self> {
        let mut by_position = vec![None; self.fields().len()];
        for (chosen, value) in values {
            let columns = by_position.iter_mut().zip(self.choose(std::slice::from_ref(chosen))?);
            columns.filter(|(_, is_chosen)| *is_chosen).for_each(|(own, _)| *own = Some(value));
        }
        self.rewrite(|at, field, column| by_position[at].map(|value| filled(field, column, value)))
    }

    /// Puts the second value of each pair in place of the first, in the columns of that one's kind.
    pub fn replace(&self, chosen: &[Chosen], pairs: &[(Constant, Constant)]) -> Result<Self> {
        let is_chosen = self.choose(chosen)?;
        self.rewrite(|at, field, column| {
            let mut branches = vec![];
            for (old, new) in
                pairs.iter().filter(|(old, _)| is_chosen[at] && is_of_kind(old, field))
            {
                let (old, to) = (literal(old), &field.data_type);
                // As a double, 0.1 is not the float that was written as 0.1.
                let old = if to.is_floating() { old.cast(to) } else { old };
                branches
                    .extend([column.clone().compare(CompareOp::Eq, old), literal(new).cast(to)]);
            }
            (!branches.is_empty()).then(|| Expression::case(branches.into_iter().chain([column])))
        })
    }

    fn rewrite(
        &self,
        change: impl Fn(usize, &Field, Expression) -> Option<Expression>,
    ) -> Result<Self> {
        let items = self.typed_columns().enumerate().map(|(at, (field, column))| {
            change(at, field, column.clone()).map_or(column, |new| new.named(&field.name))
        });
        self.operator(self.select_of(items.collect()), Passing::Positions)
    }
}

fn literal((value, data_type): &Constant) -> Expression {
    Expression::literal(value.datum(), data_type.clone())
}

fn filled(field: &Field, column: Expression, value: &Constant) -> Expression {
    let fill = literal(value).cast(&field.data_type);
    Expression::call("coalesce", [null_for_nan(field, column), fill])
}

fn is_of_kind((_, given): &Constant, field: &Field) -> bool {
    *given == field.data_type.without_collations()
        || given.is_numeric() && field.data_type.is_numeric()
}

fn null_for_nan(field: &Field, column: Expression) -> Expression {
    match field.data_type.is_floating() {
        true => Expression::call("nanvl", [column, Expression::null().cast(&field.data_type)]),
        false => column,
    }
}
