//! A session, and the tables that Python gives it.

use std::sync::{Arc, OnceLock};

use firesteel::Error;
use firesteel::arrow_array::{RecordBatch, RecordBatchReader};
use firesteel_connect::python::{Code, Interpreter, Workers};
use firesteel_planner::{Routine, parse_type};
use firesteel_types::Settings;
use pyo3::prelude::*;

use crate::call::{OfProcess, call, exception};
use crate::network::PythonNetwork;
use crate::parameters::{Given, parameters};
use crate::result::{NativeFrame, Prepared};

#[pyclass(frozen)]
pub struct Session(pub OfProcess<firesteel::Session>, OnceLock<Arc<Workers>>);

#[pymethods]
impl Session {
    #[new]
    fn new(
        py: Python<'_>,
        settings: Vec<(String, String)>,
        threads: Option<usize>,
        memory_limit: Option<u64>,
        network: Option<Py<PyAny>>,
        allow_scripts: bool,
    ) -> PyResult<Self> {
        let mut builder = firesteel::Session::builder().allow_scripts(allow_scripts);
        for (key, value) in settings {
            builder = builder.config(key, value);
        }
        if let Some(count) = threads {
            builder = builder.threads(count);
        }
        if let Some(bytes) = memory_limit {
            builder = builder.memory_limit(bytes);
        }
        if let Some(network) = network {
            builder = builder.cluster(Arc::new(PythonNetwork(network)));
        }
        call(py, || builder.build()).map(|session| Self(OfProcess::new(session), OnceLock::new()))
    }

    #[staticmethod]
    fn parse_size(text: &str) -> Option<i64> {
        Settings::parse_size(text)
    }

    fn new_session(&self) -> PyResult<Self> {
        Ok(Self(OfProcess::new(self.0.get()?.new_session()), OnceLock::new()))
    }

    fn sql(&self, py: Python<'_>, sql: &str, given: Given<'_>) -> PyResult<NativeFrame> {
        let (session, parameters) = (self.0.get()?, parameters(given)?);
        call(py, || session.sql_with(sql, &parameters)).map(NativeFrame::new)
    }

    fn prepare(&self, py: Python<'_>, sql: &str) -> PyResult<Prepared> {
        let session = self.0.get()?;
        call(py, || session.prepare(sql)).map(Prepared::new)
    }

    fn register_path(&self, py: Python<'_>, name: &str, path: &str) -> PyResult<()> {
        let session = self.0.get()?;
        call(py, || session.register_path(name, path))
    }

    fn register_arrow(&self, name: &str, frame: &Bound<'_, PyAny>) -> PyResult<()> {
        let (session, reader) = (self.0.get()?, crate::arrow::import(frame)?);
        let unreadable = |cause| {
            Error::new(
                "DATA_SOURCE_READ_FAILED",
                format!("The rows for {name} cannot be read: {cause}."),
            )
        };
        // The frame's own library may need this thread to produce its batches.
        let (schema, batches) = frame
            .py()
            .detach(|| {
                let reader = reader?;
                Ok((reader.schema(), reader.collect::<Result<Vec<RecordBatch>, _>>()?))
            })
            .map_err(|cause: firesteel::arrow_schema::ArrowError| exception(unreadable(cause)))?;
        call(frame.py(), || session.register_batches(name, schema, &batches))
    }

    /// `code` is PySpark's number for how it is called and its pickle; `python` a program and its version.
    fn register_function(
        &self,
        name: &str,
        code: (i32, Vec<u8>),
        result: &str,
        is_deterministic: bool,
        python: (String, String),
    ) -> PyResult<()> {
        let workers =
            self.1.get_or_init(|| Workers::new(Interpreter::new(&python.0, vec![])).into());
        let (session, code) =
            (self.0.get()?, Code::new(Arc::clone(workers), name, code.0, code.1, &python.1));
        let function =
            parse_type(result).and_then(|result| code.into_function(result, is_deterministic));
        let registered = function
            .and_then(|it| session.of_engine().register_function(name, Routine::External(it)));
        registered.map_err(exception)
    }

    fn set(&self, key: &str, value: &str) -> PyResult<()> {
        self.0.get()?.set(key, value).map_err(exception)
    }

    fn setting(&self, key: &str) -> PyResult<Option<String>> {
        Ok(self.0.get()?.setting(key))
    }

    fn take_warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.0.get()?.take_warnings().iter().map(ToString::to_string).collect())
    }

    fn is_of_this_process(&self) -> bool {
        self.0.get().is_ok()
    }

    fn cancel_all(&self) -> PyResult<()> {
        self.0.get().map(firesteel::Session::cancel_all)
    }
}
