//! Cuts a physical plan into stages of pipelines, and proves what it can of each stored column.

mod aggregate;
mod batch_operator;
mod counters;
mod facts;
mod join;
mod lower;
mod places;
mod repartition;
mod sort;
mod sources;
mod stream;
#[cfg(test)]
mod tests;
mod twins;
mod validate;
mod window;

use firesteel_plan::logical::{Attribute, NamedExpr, RowCount, RowLimit};
use firesteel_plan::stages::{Buffer, BufferId, Delivery, Job, Slot, Source, Stage, Step};
use firesteel_plan::{ColumnId, Expr, Facts};
use firesteel_types::{DataType, Field, Result, Value, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::counters::Counted;
pub use self::counters::Counters;
use self::lower::{Lowered, Lowering, Site};
use self::stream::{Columns, Held, RowFacts, Stream, least, slots};
use self::twins::SharedRows;
use crate::physical::{Distribution, Kind, Operator, Trace};
use crate::{PhysicalPlan, QueryContext};

pub fn cut_into_stages(plan: &PhysicalPlan, context: &QueryContext) -> Result<Job> {
    cut_plan(plan, context, None).map(|(job, _)| job)
}

/// The same stages, with a step after each operator that counts its rows.
pub fn cut_with_counters<'a>(
    plan: &'a PhysicalPlan,
    context: &'a QueryContext,
) -> Result<(Job, Counters<'a>)> {
    cut_plan(plan, context, Some(Counters::default()))
}

fn cut_plan<'a>(
    plan: &'a PhysicalPlan,
    context: &'a QueryContext,
    counters: Option<Counters<'a>>,
) -> Result<(Job, Counters<'a>)> {
    let (lowering, shared) = (Lowering::new(context), FxHashMap::default());
    let mut cutter =
        Cutter { context, lowering, stages: vec![], buffers: vec![], shared, counters };
    // The plan refers to each subquery's buffer by the subquery's position.
    let scalars: Vec<_> = plan.subqueries.iter().map(|_| cutter.reserve_buffer()).collect();
    for (subquery, buffer) in plan.subqueries.iter().zip(scalars) {
        cutter.deliver(subquery, buffer, Delivery::Scalar)?;
    }
    let result = cutter.reserve_buffer();
    cutter.deliver(&plan.root, result, Delivery::Result)?;

    let field = |column: &Attribute| Field::new(column.name.clone(), column.data_type.clone());
    let output = plan.root.output.iter().map(field).collect();
    let Cutter { stages, buffers, lowering, counters, .. } = cutter;
    let job = Job { stages, buffers, lookups: lowering.lookups, output };
    if cfg!(debug_assertions) {
        validate::validate(&job)?;
    }
    Ok((job, counters.unwrap_or_default()))
}

/// A key filter on its way down to the scans.
#[derive(Clone, Copy, PartialEq)]
struct Filter {
    trace: Trace,
    table: BufferId,
    key: usize,
    /// If not, the runtime may do without it.
    is_certain: bool,
}

struct Cutter<'a> {
    context: &'a QueryContext,
    lowering: Lowering<'a>,
    stages: Vec<Stage>,
    buffers: Vec<Buffer>,
    /// The stored rows of each subplan that runs once for several twins, by their number.
    shared: FxHashMap<usize, SharedRows>,
    counters: Option<Counters<'a>>,
}

impl Cutter<'_> {
    /// Writes the output of `root` to `buffer`, with its strings decoded.
    fn deliver(&mut self, root: &Operator, buffer: BufferId, delivery: Delivery) -> Result<()> {
        let mut stream = self.cut(root, &[])?;
        let site = Site { columns: &stream.columns, rows: root.rows };
        let value = |column: &Attribute| self.lowering.value(&column.expr(), site).into();
        let values = root.output.iter().map(value).collect();
        let columns = self.keyed_columns(&mut stream, values, &[])?;
        self.define_buffer(buffer, slots(&columns), delivery);
        self.stages.extend(stream.finish(None, buffer));
        Ok(())
    }

    fn cut(&mut self, operator: &Operator, filters: &[Filter]) -> Result<Stream> {
        let mut stream = with_stack(|| match operator.twin {
            Some(number) => self.twin(operator, number, filters),
            None => self.operator(operator, filters),
        })?;
        if let Some(counters) = &mut self.counters {
            let is_key_filtered = !filters.is_empty();
            stream.push(Step::Count(counters.add(operator, Counted::Output, is_key_filtered)));
        }
        Ok(stream)
    }

    fn count_partial(&mut self, stream: &mut Stream, operator: &Operator) {
        if let Some(counters) = &mut self.counters {
            stream.push(Step::Count(counters.add(operator, Counted::Partial, false)));
        }
    }

    fn operator(&mut self, operator: &Operator, filters: &[Filter]) -> Result<Stream> {
        let mut below = vec![Vec::new(); operator.inputs.len()];
        for filter in filters {
            for (input, trace) in operator.follow(filter.trace) {
                let filter = Filter { trace, ..*filter };
                if !below[input].contains(&filter) {
                    below[input].push(filter);
                }
            }
        }
        let mut input = || self.cut(&operator.inputs[0], &below[0]);
        let (output, rows) = (&operator.output, operator.inputs.first().map_or(0.0, |it| it.rows));
        match &operator.kind {
            Kind::Scan(scan) => Ok(self.scan(scan, filters)),
            Kind::Values(rows) => self.values(output, rows),
            &Kind::Range { column, start, end, step, partitions } => {
                Ok(sources::range(column, start, end, step, partitions))
            }
            Kind::Filter(condition) => input().map(|input| self.filter(input, rows, condition)),
            Kind::Project(columns) => input()
                .and_then(|input| self.ready_to_count(input, &operator.inputs[0], columns))
                .and_then(|input| self.project(input, rows, columns)),
            Kind::Extend(columns) => input().and_then(|input| self.project(input, rows, columns)),
            Kind::Join(join) => self.join(operator, join, below),
            Kind::Aggregate(grouping) => {
                input().and_then(|it| self.aggregate(it, operator, grouping))
            }
            Kind::Expand(projections) => {
                input().and_then(|input| self.expand(input, rows, output, projections))
            }
            Kind::Repeat { times, position } => {
                input().map(|input| self.repeat(input, rows, times, *position))
            }
            Kind::Window { window, exchange, needed_ranks } => {
                input().and_then(|it| self.window(it, operator, window, *exchange, *needed_ranks))
            }
            Kind::Sort { keys, limit } => {
                input().and_then(|input| self.sort(input, operator, keys, *limit))
            }
            Kind::SortInTask(keys) => {
                input().and_then(|input| self.sort_in_task(input, operator, keys))
            }
            Kind::RepartitionByRange { keys, tasks } => {
                input().and_then(|input| self.repartition_by_range(input, operator, keys, *tasks))
            }
            Kind::Apply { operator: id, args, columns, .. } => {
                input().and_then(|input| self.apply(input, rows, *id, args, columns))
            }
            Kind::Write { target, values } => {
                input().and_then(|input| self.write(input, operator, target, values))
            }
            Kind::Limit(limit) => input().and_then(|input| self.limit(input, operator, *limit)),
            Kind::Repartition { keys, tasks } => {
                input().and_then(|input| self.repartition(input, operator, keys, *tasks))
            }
            Kind::Coalesce(tasks) => {
                input().and_then(|input| self.coalesce(input, operator, *tasks))
            }
            Kind::Union(columns) => self.union(operator, columns, &below),
        }
    }

    fn filter(&mut self, mut stream: Stream, rows: f64, condition: &Expr) -> Stream {
        let condition = self.lowering.value(condition, Site { columns: &stream.columns, rows });
        stream.columns.assume(&condition);
        stream.push(Step::Filter(condition));
        stream.rows.whole_table = false;
        stream
    }

    fn project(&mut self, mut stream: Stream, rows: f64, columns: &[NamedExpr]) -> Result<Stream> {
        let mut renamed = FxHashMap::default();
        for NamedExpr { id, expr, .. } in columns {
            renamed.extend(expr.as_column().map(|source| (source, *id)));
            if expr.as_column() != Some(*id) {
                let value =
                    self.lowering.keeping_codes(expr, Site { columns: &stream.columns, rows });
                self.compute(&mut stream, *id, value)?;
            }
        }
        stream.rows.rename(&renamed);
        Ok(stream)
    }

    fn expand(
        &mut self,
        mut stream: Stream,
        rows: f64,
        output: &[Attribute],
        projections: &[Vec<Expr>],
    ) -> Result<Stream> {
        let site = Site { columns: &stream.columns, rows };
        let (columns, projections) =
            self.merge(output, projections.iter().map(|row| (row, site)))?;
        let most = stream.rows.most.and_then(|most| most.checked_mul(projections.len() as u64));
        stream.push(Step::Expand { slots: slots(&columns), projections });
        stream.columns.add(columns);
        stream.rows = RowFacts::at_most(most);
        Ok(stream)
    }

    fn repeat(
        &mut self,
        mut stream: Stream,
        rows: f64,
        times: &Expr,
        position: ColumnId,
    ) -> Stream {
        let times = self.lowering.value(times, Site { columns: &stream.columns, rows });
        stream.push(Step::Repeat { times, position });
        let facts = Facts::of(&DataType::Long, false);
        let slot = Slot { id: position, data_type: DataType::Long, facts };
        stream.columns.add([Held { slot, dictionary: None }]);
        stream.rows = RowFacts::default();
        stream
    }

    fn union(
        &mut self,
        operator: &Operator,
        rows: &[Vec<Expr>],
        filters: &[Vec<Filter>],
    ) -> Result<Stream> {
        let inputs =
            operator.inputs.iter().zip(filters).map(|(input, below)| self.cut(input, below));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let places = inputs.iter().map(|input| Site { columns: &input.columns, rows: 0.0 });
        let (columns, rows) = self.merge(&operator.output, rows.iter().zip(places))?;
        let mut union = Stream::default();
        union.rows.most = inputs.iter().try_fold(0_u64, |sum, it| sum.checked_add(it.rows.most?));
        for (mut input, row) in inputs.into_iter().zip(rows) {
            for (column, value) in columns.iter().zip(row) {
                input.push(Step::Compute(column.slot.id, value));
            }
            union.append(input);
        }
        union.columns.add(columns);
        Ok(union)
    }

    /// The columns that get their values from several `rows`, and the rows in the columns' form.
    fn merge<'p>(
        &mut self,
        output: &[Attribute],
        rows: impl Iterator<Item = (&'p Vec<Expr>, Site<'p>)> + Clone,
    ) -> Result<(Vec<Held>, Vec<Vec<Expr>>)> {
        let is_null = |expr: &Expr| expr.as_literal().is_some_and(Value::is_null);
        let (mut columns, mut lowered) = (Vec::new(), vec![Vec::new(); rows.clone().count()]);
        for (at, column) in output.iter().enumerate() {
            let values = rows.clone().map(|(row, site)| (&row[at], site));
            let mut dictionaries = values
                .clone()
                .filter(|(value, _)| !is_null(value))
                .map(|(value, site)| site.columns.find(value.as_column()?)?.dictionary);
            let first = dictionaries.next().flatten();
            let dictionary = first.filter(|_| dictionaries.all(|other| other == first));
            let data_type = dictionary.map_or_else(|| column.data_type.clone(), |_| DataType::Int);

            let mut merged: Option<Facts> = None;
            for ((value, site), row) in values.zip(&mut lowered) {
                let value = match dictionary {
                    None => self.lowering.value(value, site),
                    Some(_) if is_null(value) => Expr::null(DataType::Int),
                    Some(_) => self.lowering.keeping_codes(value, site).expr,
                };
                let mut facts = self.lowering.facts(&value, site.columns)?;
                facts.resident |= is_null(&value);
                merged = Some(merged.map_or(facts, |merged| merged.union(facts)));
                row.push(value);
            }
            let facts = merged.unwrap_or_else(|| Facts::of(&data_type, true));
            columns.push(Held { slot: Slot { id: column.id, data_type, facts }, dictionary });
        }
        Ok((columns, lowered))
    }

    fn limit(&mut self, mut stream: Stream, operator: &Operator, rows: RowLimit) -> Result<Stream> {
        if operator.inputs[0].distribution != Distribution::Single {
            if rows.count.is_some() {
                stream.push(Step::Limit { rows, partial: true });
                self.count_partial(&mut stream, operator);
            }
            let columns = self.keyed_columns(&mut stream, vec![], &ids(&operator.output))?;
            let gathered = self.send(&mut stream, &columns, Delivery::Gather);
            stream.start_stage(Source::Buffer(gathered), vec![]);
        }
        stream.push(Step::Limit { rows, partial: false });
        if let Some(RowCount::Fixed(count)) = rows.count {
            stream.rows.most = least(stream.rows.most, Some(count));
        }
        stream.rows.whole_table = false;
        Ok(stream)
    }

    fn compute(&mut self, stream: &mut Stream, id: ColumnId, value: Lowered) -> Result<()> {
        stream.columns.add([self.lowering.held(id, &value, &stream.columns)?]);
        stream.push(Step::Compute(id, value.expr));
        Ok(())
    }

    /// The columns of a buffer: one of its own for each of `keys`, then the others of `carried`.
    fn keyed_columns(
        &mut self,
        stream: &mut Stream,
        keys: Vec<Lowered>,
        carried: &[ColumnId],
    ) -> Result<Vec<Held>> {
        let (mut order, mut taken) = (Vec::new(), FxHashSet::default());
        for key in keys {
            if let Some(id) = key.expr.as_column().filter(|id| taken.insert(*id)) {
                order.push(id);
            } else {
                let id = self.context.new_column();
                self.compute(stream, id, key)?;
                order.push(id);
            }
        }
        order.extend(carried.iter().filter(|id| taken.insert(**id)));
        order.into_iter().map(|id| stream.columns.get(id).cloned()).collect()
    }

    /// Ends the stages of `stream` in a new buffer of `columns`, which are then all that it has.
    fn send(&mut self, stream: &mut Stream, columns: &[Held], delivery: Delivery) -> BufferId {
        let buffer = self.buffer(slots(columns), delivery);
        self.stages.extend(stream.finish(None, buffer));
        stream.columns = Columns::default();
        stream.columns.add(columns.iter().cloned());
        buffer
    }

    fn buffer(&mut self, slots: Vec<Slot>, delivery: Delivery) -> BufferId {
        self.buffers.push(Buffer { slots, delivery });
        BufferId(self.buffers.len() - 1)
    }

    /// An id for a buffer whose slots are not known yet.
    fn reserve_buffer(&mut self) -> BufferId {
        self.buffer(vec![], Delivery::Discard)
    }

    fn define_buffer(&mut self, id: BufferId, slots: Vec<Slot>, delivery: Delivery) {
        self.buffers[id.0] = Buffer { slots, delivery };
    }
}

fn ids(columns: &[Attribute]) -> Vec<ColumnId> {
    columns.iter().map(|column| column.id).collect()
}
