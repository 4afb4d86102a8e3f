//! One piece of work in a worker. The worker leads: it asks for each batch when it needs one.

use std::sync::Arc;
use std::time::Duration;

use firesteel_engine::result_schema::ArrowColumns;
use firesteel_types::settings::{
    PYTHON_BATCH_ROWS, PYTHON_BINARY_AS_BYTES, PYTHON_CASTS_SAFELY, PYTHON_COLUMNS_BY_NAME,
    PYTHON_IDLE_LIMIT, PYTHON_KILLS_IDLE, TIME_ZONE,
};
use firesteel_types::wire::Blob;
use firesteel_types::{Batch, Error, Field, Result, Settings};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::function::Code;
use super::process::{Worker, kind};
use super::remote::{NodePython, SentSession};
use crate::arrow;

/// All that a worker is told before its first batch.
#[derive(Clone, Debug)]
pub struct Task {
    pub code: Code,
    pub batch_rows: usize,
    spec: Json,
    outputs: Arc<[Field]>,
    /// The first is the Arrow schema of `outputs`, and the others are pickles.
    parts: Vec<Arc<[u8]>>,
    patience: Option<Duration>,
}

/// A [`Task`] on its way to a worker of a cluster.
#[derive(Serialize, Deserialize)]
pub(super) struct SentTask {
    session: SentSession,
    name: Arc<str>,
    eval_type: i32,
    pickle: Blob,
    python_version: Arc<str>,
    batch_rows: usize,
    spec: String,
    outputs: Arc<[Field]>,
    parts: Vec<Blob>,
    patience: Option<Duration>,
}

impl SentTask {
    pub fn into_task(self, node: &NodePython) -> Result<Task> {
        let Self { name, eval_type, pickle, python_version, .. } = self;
        let workers = node.workers_of(self.session)?;
        Ok(Task {
            code: Code::new(workers, &name, eval_type, pickle.0, &python_version),
            batch_rows: self.batch_rows,
            spec: serde_json::from_str(&self.spec).map_err(Error::internal)?,
            outputs: self.outputs,
            parts: self.parts.into_iter().map(|part| part.0.into()).collect(),
            patience: self.patience,
        })
    }
}

impl Task {
    /// `kind` names a handler of the worker.
    pub fn new(code: &Code, kind: &str, settings: &Settings) -> Self {
        let spec = json!({
            "kind": kind,
            "name": *code.name,
            "digest": code.digest.to_string(),
            "eval_type": code.eval_type,
            "python_version": *code.python_version,
            "time_zone": settings.get(TIME_ZONE),
            "casts_safely": settings.get(PYTHON_CASTS_SAFELY),
            "binary_as_bytes": settings.get(PYTHON_BINARY_AS_BYTES),
            "columns_by_name": settings.get(PYTHON_COLUMNS_BY_NAME),
        });
        let batch_rows = usize::try_from(settings.get(PYTHON_BATCH_ROWS))
            .ok()
            .filter(|rows| *rows > 0)
            .unwrap_or(usize::MAX);
        let patience = settings
            .get(PYTHON_IDLE_LIMIT)
            .filter(|_| settings.get(PYTHON_KILLS_IDLE) == Some(true));
        let patience = patience.and_then(|text| {
            Settings::parse_time_limit(PYTHON_IDLE_LIMIT.key(), &text).ok().flatten()
        });
        Self {
            code: code.clone(),
            batch_rows,
            spec,
            outputs: Arc::default(),
            parts: vec![Arc::default()],
            patience,
        }
    }

    pub(super) fn to_send(&self) -> Result<SentTask> {
        let Code { workers, name, eval_type, pickle, python_version, .. } = self.code.clone();
        Ok(SentTask {
            session: workers.to_send()?,
            name,
            eval_type,
            pickle: Blob(pickle.into()),
            python_version,
            batch_rows: self.batch_rows,
            spec: self.spec.to_string(),
            outputs: Arc::clone(&self.outputs),
            parts: self.parts.iter().map(|part| Blob(part.to_vec())).collect(),
            patience: self.patience,
        })
    }

    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.spec[key] = value.into();
        self
    }

    pub fn with_pickle(mut self, pickle: impl Into<Arc<[u8]>>) -> Self {
        self.parts.push(pickle.into());
        self
    }

    /// The columns of the batches that it gives.
    pub fn giving(mut self, outputs: impl IntoIterator<Item = Field>) -> Result<Self> {
        self.outputs = outputs.into_iter().map(|field| field.plain()).collect();
        self.parts[0] = arrow::encode(&ArrowColumns::new(self.outputs.to_vec()), &[])?.into();
        Ok(self)
    }

    /// With a `whole_input`, which is an Arrow stream, the worker asks for no batches.
    pub fn start(&self, partition: usize, whole_input: Option<&[u8]>) -> Result<Running> {
        let mut spec = self.spec.clone();
        spec["has_input"] = whole_input.is_some().into();
        spec["partition"] = partition.into();
        spec["parts"] = self.parts.len().into();
        spec["artifacts"] =
            self.code.workers.artifacts_folder().map(|folder| folder.display().to_string()).into();
        let spec = spec.to_string();
        let parts = self.parts.iter().map(|part| (kind::VALUE, &**part));
        let parts = parts.chain(whole_input.map(|stream| (kind::BATCH, stream)));
        let mut worker = self.code.workers.lease()?;
        worker.patience = self.patience;
        worker.send(&Vec::from_iter([(kind::START, spec.as_bytes())].into_iter().chain(parts)))?;
        Ok(Running {
            code: self.code.clone(),
            outputs: Arc::clone(&self.outputs),
            worker: Some(worker),
            values: vec![],
        })
    }

    /// Runs it on `input`, an Arrow stream if there is one, and gives its values.
    pub fn values(&self, input: Option<&[u8]>) -> Result<Vec<Vec<u8>>> {
        self.start(0, input)?.finish(&mut |_| Ok(()))
    }
}

/// Dropping it before its end kills the worker, which is the only way to stop Python code.
pub struct Running {
    code: Code,
    outputs: Arc<[Field]>,
    /// `None` once it has ended.
    worker: Option<Worker>,
    values: Vec<Vec<u8>>,
}

impl Running {
    /// `None` if the worker wants a batch, or has ended.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        while let Some(worker) = &mut self.worker {
            let (kind, payload) = worker.receive()?;
            match kind {
                kind::WANT_BATCH => break,
                kind::WANT_CODE => worker.send(&[(kind::VALUE, &self.code.pickle)])?,
                kind::VALUE => self.values.push(payload),
                kind::BATCH => match &arrow::decode(&payload).map_err(garbled)?.1[..] {
                    [batch] => return arrow::import(batch, &self.outputs).map(Some),
                    _ => return Err(garbled("it is not one batch")),
                },
                kind::DONE | kind::EXCEPTION => {
                    self.worker
                        .take()
                        .into_iter()
                        .for_each(|worker| self.code.workers.give_back(worker));
                    if kind == kind::EXCEPTION {
                        return Err(Error::new(
                            "PYTHON_EXCEPTION",
                            String::from_utf8_lossy(&payload),
                        ));
                    }
                }
                _ => return Err(garbled("its kind is not known")),
            }
        }
        Ok(None)
    }

    /// Emits batches until the worker wants `frame`. One that has ended needs no more.
    fn answer(
        &mut self,
        frame: (u8, &[u8]),
        emit: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        while let Some(batch) = self.next_batch()? {
            emit(batch)?;
        }
        self.worker.as_mut().map_or(Ok(()), |worker| worker.send(&[frame]))
    }

    /// The worker computes while the caller makes the next batch.
    pub fn feed(&mut self, stream: &[u8], emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        self.answer((kind::BATCH, stream), emit)
    }

    pub fn finish(mut self, emit: &mut dyn FnMut(Batch) -> Result<()>) -> Result<Vec<Vec<u8>>> {
        while self.worker.is_some() {
            self.answer((kind::END, &[]), emit)?;
        }
        Ok(self.values)
    }
}

pub fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::new("PYTHON_WORKER_FAILED", format!("A Python worker's answer cannot be read: {cause}."))
}
