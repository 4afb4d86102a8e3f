//! Arrow's C stream interface, in the capsules that Python's libraries hand to each other.
#![allow(unsafe_code)]

use std::ffi::CStr;

use firesteel::arrow_array::RecordBatchReader;
use firesteel::arrow_array::ffi_stream::{ArrowArrayStreamReader, FFI_ArrowArrayStream};
use firesteel::arrow_schema::{ArrowError, Field, FieldRef, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

const NAME: &CStr = c"arrow_array_stream";

/// The C interface cannot carry a NUL.
pub fn c_text(text: &str) -> String {
    text.replace('\0', "\\0")
}

/// A column without an alias has the text of its literals in its name.
pub fn with_c_names(schema: &Schema) -> SchemaRef {
    let renamed = |field: &FieldRef| Field::clone(field).with_name(c_text(field.name()));
    Schema::new(Vec::from_iter(schema.fields().iter().map(renamed))).into()
}

pub fn export(
    py: Python<'_>,
    reader: impl RecordBatchReader + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), NAME)
}

/// The stream of any object that has `__arrow_c_stream__`.
pub fn import(frame: &Bound<'_, PyAny>) -> PyResult<Result<ArrowArrayStreamReader, ArrowError>> {
    let capsule = frame.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(NAME))?;
    // SAFETY: By Arrow's protocol a capsule of this name points to a stream, which its consumer
    // moves out. `from_raw` does that, and leaves a released one for the capsule to drop.
    Ok(unsafe { ArrowArrayStreamReader::from_raw(stream.as_ptr().cast()) })
}
