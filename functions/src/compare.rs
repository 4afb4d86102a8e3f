//! Comparisons of values of one type.

use firesteel_types::{CompareOp, Error, Result, Value};

use crate::{Argument, Overload};

/// `left op right`, for arguments of the same type.
pub fn bind(op: CompareOp, _left: &Argument, _right: &Argument) -> Result<Overload> {
    Err(Error::not_implemented(op.symbol()))
}

/// Whether the one argument equals one of `members`, which have its type and are not NULL.
pub fn bind_membership(_value: &Argument, _members: &[Value]) -> Result<Overload> {
    Err(Error::not_implemented("IN"))
}
