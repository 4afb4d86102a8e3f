//! What is known of one attempt at a task.

use std::time::{Duration, Instant};

use firesteel_plan::stages::CounterId;
use serde::{Deserialize, Serialize};

/// The lineage fills it in while it does the work.
pub(crate) struct Attempt {
    /// From 0.
    pub number: u32,
    /// Attempts that have the same one read the same blocks, so they can share what follows from those.
    pub inputs_id: u64,
    pub started: Instant,
    /// The machine that did the work, unless it is this one.
    pub worker: Option<String>,
    pub measures: Measures,
}

impl Attempt {
    pub(super) fn begin(number: u32, inputs_id: u64) -> Self {
        let (started, measures) = (Instant::now(), Measures::default());
        Self { number, inputs_id, started, worker: None, measures }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Measures {
    pub compile_time: Duration,
    pub compiled_pipelines: u64,
    pub shuffled_bytes: u64,
    pub spilled_bytes: u64,
    /// A counter may occur several times.
    pub rows: Vec<(CounterId, u64)>,
}

impl Measures {
    pub fn add(&mut self, other: Self) {
        self.compile_time += other.compile_time;
        self.compiled_pipelines += other.compiled_pipelines;
        self.shuffled_bytes += other.shuffled_bytes;
        self.spilled_bytes += other.spilled_bytes;
        self.rows.extend(other.rows);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Failed,
    /// Its output was no longer needed, or the job was stopped.
    CalledOff,
}
