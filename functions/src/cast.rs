//! `CAST`, in each mode.

use firesteel_types::{DataType, Datum, Error, Result};

use crate::{Argument, Environment, EvalMode, Overload};

/// The cast of `from` to `to`, or `DATATYPE_MISMATCH` if `mode` has none.
pub fn bind(from: &Argument, to: &DataType, _: EvalMode, _: &Environment) -> Result<Overload> {
    Err(Error::not_implemented(format!("The cast of {} to {to}", from.data_type)))
}

/// Whether the cast may turn a value into NULL.
pub fn may_give_null(from: &DataType, to: &DataType, mode: EvalMode) -> bool {
    from != to && mode != EvalMode::Ansi
}

/// Spark's `CAST(value AS STRING)` of a value that is not NULL.
pub fn to_text(value: Datum<'_>, _: &DataType, _: &Environment) -> String {
    format!("{value:?}")
}
