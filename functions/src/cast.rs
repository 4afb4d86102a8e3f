//! `CAST`, in each mode.

use firesteel_types::{DataType, Error, Result};

use crate::{Argument, Environment, EvalMode, Overload};

/// The cast of `from` to `to`, or `DATATYPE_MISMATCH` if `mode` has none.
pub fn bind(from: &Argument, to: &DataType, _: EvalMode, _: &Environment) -> Result<Overload> {
    Err(Error::not_implemented(format!("The cast of {} to {to}", from.data_type)))
}
