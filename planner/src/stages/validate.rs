//! Checks a job against the rules that the runtime and the compiler rely on:
//!
//! - A column is defined once in a pipeline, before its uses, which have its type.
//! - A buffer is used only after its last writer: in a later stage, or in the same one if local.
//! - A join table's rows are read after all probes that mark them.
//! - Only a stage that reads shuffles has several leading pipelines, and these agree in their partitions.
//! - Probes, key filters and aggregates fit the buffers that they use.

use firesteel_plan::stages::{
    Aggregate, BufferId, Delivery, Job, Pipeline, Probe, ProbeKind, Scan, Slot, Source, Stage, Step,
};
use firesteel_plan::{ColumnId, Expr, Input, Op};
use firesteel_types::{DataType, Error, Repr, Result, with_stack};
use rustc_hash::FxHashMap;

/// A stage, and a pipeline in it.
type Position = (usize, usize);

fn require(holds: bool, rule: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::internal(format!("the stages break a rule: {rule}"))) }
}

pub fn validate(job: &Job) -> Result<()> {
    let pipelines = || {
        job.stages.iter().enumerate().flat_map(|(stage, Stage { pipelines })| {
            pipelines.iter().enumerate().map(move |(index, pipeline)| ((stage, index), pipeline))
        })
    };
    let mut writers = vec![Vec::new(); job.buffers.len()];
    let mut last_markers = vec![None; job.buffers.len()];
    for (position, pipeline) in pipelines() {
        writers[pipeline.target.0].push(position);
        for step in &pipeline.steps {
            if let Step::Probe(Probe { table, marks: true, .. }) = step {
                last_markers[table.0] = Some(position);
            }
        }
    }
    validate_buffers(job, &writers)?;
    job.stages.iter().try_for_each(|stage| validate_stage(job, stage))?;
    let (writers, last_markers) = (&writers, &last_markers);
    pipelines().try_for_each(|(position, pipeline)| {
        let columns = FxHashMap::default();
        Checker { job, writers, last_markers, position, columns }.pipeline(pipeline)
    })
}

fn validate_buffers(job: &Job, writers: &[Vec<Position>]) -> Result<()> {
    let results = job.buffers.iter().filter(|buffer| buffer.delivery == Delivery::Result);
    require(results.count() == 1, "there is one result")?;
    for (buffer, writers) in job.buffers.iter().zip(writers) {
        let is_derived = matches!(buffer.delivery, Delivery::KeySet(_));
        require(writers.is_empty() == is_derived, "each buffer but a key set is written")?;
        let types = buffer.slots.iter().map(|slot| &slot.data_type);
        match buffer.delivery {
            Delivery::Local | Delivery::Window { .. } => {
                require(writers.len() == 1, "a local buffer has one writer")?
            }
            Delivery::Scalar => require(buffer.slots.len() == 1, "a scalar is one column")?,
            Delivery::Result => {
                let output = job.output.iter().map(|field| &field.data_type);
                require(types.eq(output), "the result has the output's types")?;
            }
            _ => {}
        }
        let has_range =
            |slot: &Slot| slot.facts.range.is_some() == slot.data_type.range().is_some();
        require(buffer.slots.iter().all(has_range), "exactly the integers have ranges")?;
    }
    Ok(())
}

fn validate_stage(job: &Job, stage: &Stage) -> Result<()> {
    let delivery = |pipeline: &Pipeline| match pipeline.source {
        Source::Buffer(id) | Source::JoinRows { table: id, .. } => {
            Some(&job.buffers[id.0].delivery)
        }
        _ => None,
    };
    let mut inputs = stage.pipelines.iter().map(delivery);
    let first = inputs.next().flatten();
    let fits = |later: Option<&Delivery>| match (first, later) {
        (_, Some(later)) if later.spans_task() => true,
        (
            Some(Delivery::Hash { partitions, .. }),
            Some(Delivery::Hash { partitions: same, .. }),
        ) => partitions == same,
        (Some(Delivery::Gather), Some(Delivery::Gather)) => true,
        (Some(Delivery::Hash { .. } | Delivery::Gather | Delivery::Sorted { .. }), Some(later)) => {
            later.is_local()
        }
        _ => false,
    };
    require(inputs.all(fits), "the pipelines of a stage read the same partitions")?;
    let follows = |pipeline: &&Pipeline| delivery(pipeline).is_some_and(Delivery::spans_task);
    let mut following = stage.pipelines.iter().skip_while(|pipeline| !follows(pipeline));
    let needs_no_pass =
        |pipeline| follows(&pipeline) && !job.buffers[pipeline.target.0].delivery.is_local();
    require(following.all(needs_no_pass), "what spans a task comes after all passes")
}

struct Checker<'a> {
    job: &'a Job,
    writers: &'a [Vec<Position>],
    last_markers: &'a [Option<Position>],
    position: Position,
    columns: FxHashMap<ColumnId, DataType>,
}

impl<'a> Checker<'a> {
    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        self.source(&pipeline.source)?;
        let target = &self.job.buffers[pipeline.target.0];
        pipeline.steps.iter().try_for_each(|step| self.step(step))?;
        let only_marks = matches!(
            pipeline.steps.last(),
            Some(Step::Probe(Probe { kind: ProbeKind::Nothing, marks: true, .. }))
        );
        require(only_marks == (target.delivery == Delivery::Discard), "only marking discards")?;
        let Some(Aggregate { keys, calls, .. }) = &pipeline.aggregate else {
            return target.slots.iter().try_for_each(|slot| self.expr(&slot.expr()));
        };
        let fits = match &target.delivery {
            Delivery::Hash { keys: hashed, .. } => hashed.iter().copied().eq(0..keys.len()),
            other => matches!(other, Delivery::Local | Delivery::Gather),
        };
        let typed =
            keys.iter().zip(&target.slots).all(|(key, slot)| key.data_type == slot.data_type);
        let complete = target.slots.len() == keys.len() + calls.len();
        require(fits && typed && complete, "groups fit their buffer")?;
        let args = calls.iter().flat_map(|call| call.args.iter().chain(&call.filter));
        keys.iter().chain(args).try_for_each(|expr| self.expr(expr))
    }

    fn source(&mut self, source: &Source) -> Result<()> {
        match source {
            Source::Scan(scan) => self.scan(scan),
            Source::Range { slot, .. } => self.define_all([slot]),
            Source::Values { slots, .. } => self.define_all(slots),
            Source::Buffer(id) => {
                self.used(*id).and(self.define_all(self.job.buffers[id.0].output()))
            }
            Source::JoinRows { table, .. } => {
                let marked = self.last_markers[table.0].is_some_and(|at| self.follows(*table, at));
                require(marked, "a table's rows are read after they are marked")?;
                self.define_all(self.used(*table)?)
            }
        }
    }

    fn scan(&mut self, scan: &Scan) -> Result<()> {
        self.define_all(scan.columns.iter().map(|(_, slot)| slot))?;
        scan.filters.iter().try_for_each(|filter| self.expr(filter))?;
        for filter in &scan.key_filters {
            let is_key = match &self.job.buffers[filter.table.0].delivery {
                Delivery::JoinTable { keys, local: false, .. } => {
                    self.used(filter.table).map(|_| filter.key < keys.len())?
                }
                Delivery::KeySet(keys) => self.used(keys.shuffle)?[keys.slot].repr() <= Repr::I64,
                _ => false,
            };
            let is_narrow =
                self.columns.get(&filter.column).is_some_and(|it| it.repr() <= Repr::I64);
            require(
                is_key && is_narrow,
                "a key filter tests a scanned integer on the keys of a join",
            )?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Filter(condition) => self.expr(condition),
            Step::Compute(id, value) => {
                self.expr(value)?;
                self.define(*id, &value.data_type)
            }
            Step::Probe(probe) => self.probe(probe),
            Step::Expand { slots, projections } => {
                for row in projections {
                    let types = row.iter().map(|value| &value.data_type);
                    require(types.eq(slots.iter().map(|it| &it.data_type)), "projections fit")?;
                    row.iter().try_for_each(|value| self.expr(value))?;
                }
                self.define_all(slots)
            }
            Step::Repeat { times, position } => {
                self.expr(times)?;
                self.define(*position, &DataType::Long)
            }
            Step::KeepFirst(first) => {
                let mut keys =
                    first.group_by.iter().chain(first.order_by.iter().map(|it| &it.value));
                keys.try_for_each(|key| self.expr(&key.expr()))
            }
            Step::Limit { .. } | Step::Count(_) => Ok(()),
        }
    }

    fn probe(&mut self, probe: &Probe) -> Result<()> {
        let slots = self.used(probe.table)?;
        let Delivery::JoinTable { keys, .. } = &self.job.buffers[probe.table.0].delivery else {
            return require(false, "a probe uses a join table");
        };
        let types = keys.iter().map(|key| &slots[key.slot].data_type);
        require(types.eq(probe.keys.iter().map(|key| &key.data_type)), "keys fit their table")?;
        probe.keys.iter().try_for_each(|key| self.expr(key))?;
        self.define_all(slots)?;
        probe.residual.iter().try_for_each(|residual| self.expr(residual))?;
        match probe.kind {
            ProbeKind::Mark(id) => self.define(id, &DataType::Boolean),
            _ => Ok(()),
        }
    }

    fn expr(&mut self, expr: &Expr) -> Result<()> {
        match expr.op {
            Op::Column(id) => {
                let is_defined = self.columns.get(&id) == Some(&expr.data_type);
                return require(is_defined, &format!("#{} is defined with its type", id.0));
            }
            Op::Let(id) => {
                self.expr(&expr.args[0])?;
                let hidden = self.columns.insert(id, expr.args[0].data_type.clone());
                with_stack(|| self.expr(&expr.args[1]))?;
                self.columns.remove(&id);
                self.columns.extend(hidden.map(|data_type| (id, data_type)));
                return Ok(());
            }
            Op::Input(Input::Scalar(buffer)) => drop(self.used(buffer)?),
            Op::Subquery(_) => require(false, "no subquery is left")?,
            _ => {}
        }
        with_stack(|| expr.args.iter().try_for_each(|arg| self.expr(arg)))
    }

    fn follows(&self, buffer: BufferId, (stage, index): Position) -> bool {
        match self.job.buffers[buffer.0].delivery.stays_in_task() {
            true => stage == self.position.0 && index < self.position.1,
            false => stage < self.position.0,
        }
    }

    fn used(&self, buffer: BufferId) -> Result<&'a [Slot]> {
        let is_written = self.writers[buffer.0].last().is_some_and(|at| self.follows(buffer, *at));
        require(is_written, "a buffer is used after it is written")?;
        Ok(&self.job.buffers[buffer.0].slots)
    }

    fn define(&mut self, id: ColumnId, data_type: &DataType) -> Result<()> {
        let is_new = self.columns.insert(id, data_type.clone()).is_none();
        require(is_new, &format!("#{} is defined once", id.0))
    }

    fn define_all<'s>(&mut self, slots: impl IntoIterator<Item = &'s Slot>) -> Result<()> {
        slots.into_iter().try_for_each(|slot| self.define(slot.id, &slot.data_type))
    }
}
