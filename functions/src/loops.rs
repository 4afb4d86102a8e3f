//! The loops of batch kernels, in shapes that the Rust compiler vectorizes.

use firesteel_types::{Column, Native};

use crate::Argument;

/// Applies `step` to each value of `column`, read at the width of `T`.
#[inline]
pub(crate) fn map<T: Native, R: Native>(column: &Column, mut step: impl FnMut(T) -> R) -> Column {
    T::buffer(&column.values).iter().map(|value| step(*value)).collect::<Vec<_>>().into()
}

/// Applies `step` to each string of `column`.
#[inline]
pub(crate) fn map_strings<R: Native>(
    column: &Column,
    step: impl FnMut(&[u8]) -> R,
) -> Option<Column> {
    Some(column.values.strings()?.iter().map(step).collect::<Vec<_>>().into())
}

/// Which of two operands is the same in every row, and so is read only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Columns,
    ConstantLeft,
    ConstantRight,
}

impl Shape {
    pub fn of(left: &Argument, right: &Argument) -> Self {
        match (&left.constant, &right.constant) {
            (_, Some(_)) => Self::ConstantRight,
            (Some(_), _) => Self::ConstantLeft,
            _ => Self::Columns,
        }
    }

    /// Applies `step` to each pair of values, read at the width of `T`.
    #[inline]
    pub fn zip<T: Native, R: Native>(
        self,
        left: &Column,
        right: &Column,
        mut step: impl FnMut(T, T) -> R,
    ) -> Column {
        match self {
            Self::ConstantLeft if !left.is_empty() => {
                let a = T::from_datum(left.values.get(0));
                map(right, |b| step(a, b))
            }
            Self::ConstantRight if !right.is_empty() => {
                let b = T::from_datum(right.values.get(0));
                map(left, |a| step(a, b))
            }
            _ => {
                let (left, right) = (T::buffer(&left.values), T::buffer(&right.values));
                left.iter().zip(right.iter()).map(|(a, b)| step(*a, *b)).collect::<Vec<_>>().into()
            }
        }
    }
}
