//! The engine's view of `firesteel._ray`, and the worker that an actor holds.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use firesteel::Error;
use firesteel::cluster::{Answer, Network, Reply, WorkerInfo, start_worker_with};
use firesteel_connect::python::NodePython;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::call::exception;

pub struct PythonNetwork(pub Py<PyAny>);

/// Fails with the exception's text, or because Python is shutting down.
fn in_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    let outcome = Python::try_attach(|py| work(py).map_err(|error| error.value(py).to_string()));
    outcome.unwrap_or_else(|| Err("Python is shutting down".to_owned()))
}

/// Keeps the class of a `firesteel.Error`.
fn engine_error(py: Python<'_>, error: &PyErr) -> Error {
    let text = |name| error.value(py).getattr(name).and_then(|it| it.extract::<String>());
    match (text("error_class"), text("message")) {
        (Ok(class), Ok(message)) => Error::of_class(class.into(), message),
        _ => Error::new("CLUSTER_UNAVAILABLE", format!("Ray has failed: {error}")),
    }
}

pub fn connect_for_command(
    address: &str,
    threads: Option<usize>,
    memory_limit: Option<u64>,
) -> firesteel::Result<Arc<dyn Network>> {
    Python::attach(|py| {
        let module = py.import("firesteel._command");
        let network =
            module.and_then(|it| it.call_method1("connect", (address, threads, memory_limit)));
        let network = network.map_err(|error| engine_error(py, &error))?;
        Ok(Arc::new(PythonNetwork(network.unbind())) as _)
    })
}

impl Network for PythonNetwork {
    fn workers(&self) -> firesteel::Result<Vec<WorkerInfo>> {
        let workers: Vec<(String, usize, u64)> = Python::attach(|py| {
            let workers = self.0.bind(py).call_method0("workers").and_then(|it| it.extract());
            workers.map_err(|error| engine_error(py, &error))
        })?;
        let info = |(name, threads, memory_limit)| WorkerInfo { name, threads, memory_limit };
        Ok(workers.into_iter().map(info).collect())
    }

    fn send(&self, worker: &str, message: &[u8]) -> Box<dyn Reply> {
        Box::new(Awaited(in_python(|py| self.0.call_method1(py, "send", (worker, message)))))
    }

    fn tell(&self, worker: &str, message: &[u8]) {
        in_python(|py| self.0.call_method1(py, "tell", (worker, message))).ok();
    }

    fn dismiss(&self, worker: &str) {
        in_python(|py| self.0.call_method1(py, "dismiss", (worker,))).ok();
    }
}

struct Awaited(Result<Py<PyAny>, String>);

impl Reply for Awaited {
    fn wait(&mut self, patience: Duration) -> Result<Option<Answer>, String> {
        let reply = self.0.as_ref()?;
        in_python(|py| {
            let answer = reply.bind(py).call_method1("wait", (patience.as_secs_f64(),))?;
            Ok(answer.extract::<Option<PyBackedBytes>>()?.map(|bytes| Box::new(bytes) as Answer))
        })
    }
}

#[pyclass(frozen)]
pub struct Worker {
    worker: firesteel::cluster::Worker,
    #[pyo3(get)]
    memory_limit: u64,
}

#[pymethods]
impl Worker {
    #[new]
    fn new(
        name: &str,
        threads: usize,
        memory_limit: Option<u64>,
        peers: Py<PyAny>,
        python: OsString,
    ) -> PyResult<Self> {
        let python = Box::new(NodePython::new(python).map_err(exception)?);
        let network = Arc::new(PythonNetwork(peers));
        let started = start_worker_with(name, threads, memory_limit, network, python);
        let (worker, WorkerInfo { memory_limit, .. }) = started.map_err(exception)?;
        Ok(Self { worker, memory_limit })
    }

    fn handle<'py>(&self, py: Python<'py>, message: &[u8]) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.worker.handle(message)))
    }

    fn memory_used(&self) -> u64 {
        self.worker.memory_used()
    }
}
