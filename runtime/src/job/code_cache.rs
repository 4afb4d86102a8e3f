//! Compiled pipelines, kept by all that their code depends on.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use firesteel_plan::stages::{Aggregate, Delivery, Pipeline, Slot, Source, Step};
use firesteel_plan::{Expr, Facts};
use firesteel_types::Result;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::PreparedJob;
use crate::state::{RowLayout, TableShape};
use crate::{CompiledPipeline, Compiler, Program};

/// The cache holds between this many pipelines and twice as many.
const GENERATION_SIZE: usize = 256;

/// `None` stands for the interpreter.
pub(super) type Code = Option<Arc<dyn CompiledPipeline>>;

#[derive(Debug, Default)]
pub(super) struct CompileCost {
    pub compilations: AtomicU64,
    pub nanoseconds: AtomicU64,
}

/// All that a [`Program`] is bound from, and the shapes of its tables. Ranges and nullability are
/// in the slots, and ANSI mode is in the calls.
#[derive(PartialEq, Eq, Hash)]
struct CodeKey {
    source: (Vec<Slot>, bool),
    scan_filters: Vec<Expr>,
    steps: Vec<Step>,
    aggregate: Option<Aggregate>,
    buffers: Vec<(Arc<RowLayout>, Delivery)>,
    lookups: Vec<Facts>,
    time_zone: Arc<str>,
    shapes: Vec<TableShape>,
}

type Generation = FxHashMap<CodeKey, Arc<dyn CompiledPipeline>>;

pub(crate) struct CodeCache {
    compiler: Arc<dyn Compiler>,
    /// What was used lately, and what was used before that.
    generations: Mutex<(Generation, Generation)>,
}

impl CodeCache {
    pub fn new(compiler: Arc<dyn Compiler>) -> Self {
        Self { compiler, generations: Mutex::default() }
    }

    pub fn compiler(&self) -> &dyn Compiler {
        &*self.compiler
    }

    pub(super) fn get(
        &self,
        prepared: &PreparedJob,
        pipeline: &Pipeline,
        program: &Program,
        shapes: Vec<TableShape>,
        cost: &CompileCost,
    ) -> Result<Arc<dyn CompiledPipeline>> {
        let key = CodeKey::new(prepared, pipeline, program, shapes);
        let older = {
            let (recent, older) = &mut *self.generations.lock();
            if let Some(code) = recent.get(&key) {
                return Ok(Arc::clone(code));
            }
            older.remove(&key)
        };
        let code = match older {
            Some(code) => code,
            None => {
                let started = Instant::now();
                let code = self.compiler.compile(program, &key.shapes)?;
                cost.compilations.fetch_add(1, Relaxed);
                cost.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
                code
            }
        };
        let (recent, older) = &mut *self.generations.lock();
        if recent.len() >= GENERATION_SIZE {
            *older = std::mem::take(recent);
        }
        recent.insert(key, Arc::clone(&code));
        Ok(code)
    }
}

impl CodeKey {
    fn new(
        prepared: &PreparedJob,
        pipeline: &Pipeline,
        program: &Program,
        shapes: Vec<TableShape>,
    ) -> Self {
        let (scan_filters, source_buffer) = match &pipeline.source {
            Source::Scan(scan) => (scan.filters.clone(), None),
            Source::Buffer(buffer) | Source::JoinRows { table: buffer, .. } => {
                (vec![], Some(*buffer))
            }
            Source::Range { .. } | Source::Values { .. } => (vec![], None),
        };
        let buffers =
            program.probes().map(|probe| probe.table).chain([pipeline.target]).chain(source_buffer);
        Self {
            source: (program.source.slots.clone(), program.source.selects),
            scan_filters,
            steps: pipeline.steps.clone(),
            aggregate: pipeline.aggregate.clone(),
            buffers: buffers
                .map(|id| (Arc::clone(&prepared.layouts[id.0]), prepared.delivery(id).clone()))
                .collect(),
            lookups: program
                .lookups
                .iter()
                .map(|lookup| prepared.job.lookups[lookup.id.0].facts)
                .collect(),
            time_zone: Arc::clone(&prepared.environment.time_zone_name),
            shapes,
        }
    }
}
