//! Rust's operators on columns.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Rem, Sub};

use firesteel_planner::unresolved::ExpressionKind as Kind;

use super::{Column, IntoColumn};
use crate::functions::lit;

macro_rules! binary {
    ($operator:ident, $method:ident, $apply:expr) => {
        impl<T: IntoColumn> $operator<T> for Column {
            type Output = Column;

            fn $method(self, other: T) -> Column {
                $apply(self, other)
            }
        }

        impl<T: IntoColumn> $operator<T> for &Column {
            type Output = Column;

            fn $method(self, other: T) -> Column {
                self.clone().$method(other)
            }
        }
    };
}

/// With more types on the left than these two, Rust could not tell that of `1 - column`.
macro_rules! arithmetic {
    ($($operator:ident, $method:ident, $symbol:literal;)*) => {$(
        binary!($operator, $method, |left: Column, right| left.with(Kind::Infix($symbol), right));
        arithmetic!(@number i32, $operator, $method);
        arithmetic!(@number f64, $operator, $method);
    )*};
    (@number $number:ty, $operator:ident, $method:ident) => {
        impl $operator<Column> for $number {
            type Output = Column;

            fn $method(self, other: Column) -> Column {
                lit(self).$method(other)
            }
        }
    };
}

macro_rules! unary {
    ($operator:ident, $method:ident, $kind:expr) => {
        impl $operator for Column {
            type Output = Column;

            fn $method(self) -> Column {
                Column::node($kind, [self])
            }
        }

        impl $operator for &Column {
            type Output = Column;

            fn $method(self) -> Column {
                self.clone().$method()
            }
        }
    };
}

arithmetic! {
    Add, add, "+";
    Sub, sub, "-";
    Mul, mul, "*";
    Div, div, "/";
    Rem, rem, "%";
}
binary!(BitAnd, bitand, Column::and);
binary!(BitOr, bitor, Column::or);
unary!(Neg, neg, Kind::Prefix("-"));
unary!(Not, not, Kind::Not);
