//! The filters that are pushed down to a table.

use arrow_array::{ArrayRef, Scalar};
use firesteel_types::arrow::to_arrow;
use firesteel_types::{ColumnBuilder, CompareOp, Field, Predicate, Value, with_stack};

use crate::Result;

/// A test of a row, with SQL's meaning: a comparison with NULL never passes, strings compare by
/// their bytes, and NaN equals itself and is above every number.
///
/// Values have the Arrow type that a query's result would have for the column. So strings are
/// `Utf8`, decimals `Decimal128`, and timestamps are in microseconds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Filter {
    /// `column < value`, and so on.
    Compare {
        /// Its name in the table's schema.
        column: String,
        /// How it compares to the value.
        comparison: Comparison,
        /// It may be NULL.
        value: Scalar<ArrayRef>,
    },
    /// `column IN (values)`.
    In {
        /// Its name in the table's schema.
        column: String,
        /// They may include NULL.
        values: ArrayRef,
    },
    /// The column of this name is NULL.
    IsNull(String),
    /// The column of this name is not NULL.
    IsNotNull(String),
    /// All of these pass.
    And(Vec<Filter>),
    /// One of these passes.
    Or(Vec<Filter>),
}

/// The operator of a [`Filter::Compare`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

/// What a table does with a [`Filter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    /// It gives just the rows that pass, and the engine does not check them.
    Exact,
    /// It may leave out rows that fail, and the engine checks the rest.
    Inexact,
    /// It does not get the filter.
    Unsupported,
}

impl Filter {
    pub(super) fn new(predicate: &Predicate, fields: &[Field]) -> Result<Self> {
        let name = |column: &usize| fields[*column].name.to_string();
        let array = |column: &usize, values: &[Value]| {
            let of = &fields[*column].data_type;
            to_arrow(&ColumnBuilder::collect(of.repr(), values.iter().map(Value::datum))?, of)
        };
        let each = |terms: &[Predicate]| -> Result<_> {
            with_stack(|| terms.iter().map(|term| Self::new(term, fields)).collect())
        };
        Ok(match predicate {
            Predicate::Compare { column, op, value } => Self::Compare {
                column: name(column),
                comparison: comparison(*op),
                value: Scalar::new(array(column, std::slice::from_ref(value))?),
            },
            Predicate::In { column, values } => {
                Self::In { column: name(column), values: array(column, values)? }
            }
            Predicate::IsNull { column } => Self::IsNull(name(column)),
            Predicate::IsNotNull { column } => Self::IsNotNull(name(column)),
            Predicate::And(terms) => Self::And(each(terms)?),
            Predicate::Or(terms) => Self::Or(each(terms)?),
        })
    }
}

fn comparison(op: CompareOp) -> Comparison {
    match op {
        CompareOp::Eq => Comparison::Equal,
        CompareOp::NotEq => Comparison::NotEqual,
        CompareOp::Less => Comparison::Less,
        CompareOp::LessEq => Comparison::LessOrEqual,
        CompareOp::Greater => Comparison::Greater,
        CompareOp::GreaterEq => Comparison::GreaterOrEqual,
    }
}
