//! Python's values as those of parameters.

use firesteel::{Literal, Parameters};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::exception;

/// What `firesteel._parameters` makes of them: the name if any, the kind, and a plain value.
pub type Given<'py> = Vec<(Option<String>, String, Bound<'py, PyAny>)>;

pub fn parameters(given: Given<'_>) -> PyResult<Parameters> {
    given.into_iter().try_fold(Parameters::new(), |all, (name, kind, value)| {
        let value = literal(&kind, &value)?;
        Ok(match name {
            Some(name) => all.set(name, value),
            None => all.push(value),
        })
    })
}

fn literal(kind: &str, value: &Bound<'_, PyAny>) -> PyResult<Literal> {
    Ok(match kind {
        "boolean" => value.extract::<bool>()?.into(),
        "int" => value.extract::<i32>()?.into(),
        "bigint" => value.extract::<i64>()?.into(),
        "double" => value.extract::<f64>()?.into(),
        "string" => value.extract::<String>()?.into(),
        "binary" => value.extract::<PyBackedBytes>()?.to_vec().into(),
        "timestamp" => Literal::timestamp_micros(value.extract()?),
        "timestamp_ntz" => Literal::timestamp_ntz_micros(value.extract()?),
        "decimal" => {
            let (unscaled, scale) = value.extract()?;
            Literal::decimal(unscaled, scale).map_err(exception)?
        }
        "date" => {
            let (year, month, day) = value.extract()?;
            Literal::date(year, month, day).map_err(exception)?
        }
        _ => Literal::NULL,
    })
}
