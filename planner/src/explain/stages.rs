//! Prints a job: each stage's pipelines, a step to a line.

use firesteel_functions::place::PLACE_FIELD;
use firesteel_plan::stages::{
    Aggregate, BufferId, Delivery, FirstRows, Job, OperatorRole, Pipeline, Probe, ProbeKind, Scan,
    ShuffledKeys, Slot, Source, Step,
};
use firesteel_types::IntRange;

use super::expression::{Printer, list, range, row_limit, sort_key};

/// A stored column is shown with its type, `?` if it may be NULL, and its range if that is proven.
pub fn stages(job: &Job) -> String {
    let writer = Writer { job, printer: Printer::without_names() };
    let mut lines = Vec::new();
    for (index, lookup) in job.lookups.iter().enumerate() {
        let (table, field) = (lookup.table.0, lookup.field);
        let (entry, value) =
            (writer.printer.column(lookup.entry), writer.printer.expr(&lookup.expr));
        lines.push(format!("lookup{index}: {value} for {entry} in table{table}.{field}"));
    }
    for (index, stage) in job.stages.iter().enumerate() {
        lines.push(format!("stage {index}"));
        for pipeline in &stage.pipelines {
            lines.push(format!("  {}", writer.source(&pipeline.source)));
            lines.extend(writer.steps(pipeline).iter().map(|step| format!("    {step}")));
        }
    }
    lines.join("\n") + "\n"
}

struct Writer<'a> {
    job: &'a Job,
    printer: Printer,
}

impl Writer<'_> {
    fn source(&self, source: &Source) -> String {
        match source {
            Source::Scan(Scan { table, columns, .. }) => {
                let columns = list(columns, |(column, slot)| {
                    let form = if column.as_codes { "codes of " } else { "" };
                    match column.index {
                        PLACE_FIELD => format!("place as {}", self.slot(slot)),
                        field => format!("{form}{field} as {}", self.slot(slot)),
                    }
                });
                format!("scan table{} [{columns}]", table.0)
            }
            Source::Range { slot, start, end, step, partitions } => {
                format!("range {} [{}]", range([*start, *end, *step], *partitions), self.slot(slot))
            }
            Source::Values { slots, rows } => {
                format!("values ({} rows) [{}]", rows.len(), self.slots(slots))
            }
            Source::Buffer(id) => format!("read buffer{}", id.0),
            Source::JoinRows { table, matched } => {
                format!(
                    "read {}matched rows of buffer{}",
                    if *matched { "" } else { "un" },
                    table.0
                )
            }
        }
    }

    fn steps(&self, pipeline: &Pipeline) -> Vec<String> {
        let mut lines = Vec::new();
        if let Source::Scan(scan) = &pipeline.source {
            lines.extend(scan.pushed.iter().map(|it| format!("pushed {}", self.printer.expr(it))));
            lines.extend(scan.limit.map(|rows| format!("pushed limit {}", row_limit(&rows))));
            lines.extend(scan.filters.iter().map(|it| format!("where {}", self.printer.expr(it))));
            lines.extend(scan.key_filters.iter().map(|filter| {
                let column = self.printer.column(filter.column);
                match self.job.buffers[filter.table.0].delivery {
                    Delivery::KeySet(ShuffledKeys { shuffle, slot, most_rows }) => format!(
                        "where {column} in key {slot} of buffer{}, if that has at most {most_rows} rows",
                        shuffle.0
                    ),
                    _ => format!("where {column} in key {} of buffer{}", filter.key, filter.table.0),
                }
            }));
        }
        lines.extend(pipeline.steps.iter().map(|step| self.step(step)));
        if let Some(Aggregate { keys, calls, .. }) = &pipeline.aggregate {
            let calls = list(calls, |call| {
                let text = self.printer.call(&call.accumulator, false, &call.args, &call.filter);
                if call.merges { format!("merge {text}") } else { text }
            });
            lines.push(format!("aggregate [{}], [{calls}]", self.printer.exprs(keys)));
        }
        lines.push(self.target(pipeline.target));
        lines
    }

    fn step(&self, step: &Step) -> String {
        let printer = &self.printer;
        match step {
            Step::Filter(condition) => format!("filter {}", printer.expr(condition)),
            Step::Compute(id, value) => {
                format!("{} = {}", printer.column(*id), printer.expr(value))
            }
            Step::Probe(Probe { table, keys, residual, kind, marks }) => {
                let kind = match kind {
                    ProbeKind::Mark(id) => format!("Mark({})", printer.column(*id)),
                    other => format!("{other:?}"),
                };
                let mut text = format!("probe buffer{} [{}], {kind}", table.0, printer.exprs(keys));
                text.extend(marks.then_some(", marking"));
                text.extend(residual.iter().map(|rest| format!(", {}", printer.expr(rest))));
                text
            }
            Step::Expand { slots, projections } => {
                format!("expand [{}], [{}]", self.slots(slots), printer.rows(projections))
            }
            Step::Repeat { times, position } => {
                format!("repeat {}", printer.repeat(times, *position))
            }
            Step::Limit { rows, partial } => {
                format!("{}limit {}", if *partial { "partial " } else { "" }, row_limit(rows))
            }
            Step::KeepFirst(FirstRows { group_by, order_by, count }) => {
                let groups = list(group_by, |slot| printer.column(slot.id));
                let order = list(order_by, |key| sort_key(key, printer.column(key.value.id)));
                format!("keep the first {count} of [{groups}] by [{order}]")
            }
            Step::Count(counter) => format!("count into counter{}", counter.0),
        }
    }

    fn target(&self, id: BufferId) -> String {
        let buffer = &self.job.buffers[id.0];
        let column = |at: usize| self.printer.column(buffer.slots[at].id);
        let delivery = match &buffer.delivery {
            Delivery::Local => "local".to_owned(),
            Delivery::Window { window, .. } => {
                format!(
                    "window({})",
                    self.printer.window(&window.map(&mut |at| buffer.slots[*at].expr()))
                )
            }
            Delivery::Gather => "gather".to_owned(),
            Delivery::Hash { keys, partitions } => {
                format!("hash([{}], {partitions})", list(keys, |key| column(*key)))
            }
            Delivery::Routed { tasks } => format!("route({}, {tasks})", column(0)),
            Delivery::Divided { tasks, .. } => format!("divide({tasks})"),
            Delivery::Shared => "share".to_owned(),
            Delivery::Operator(call) => {
                let role = match call.role {
                    OperatorRole::Function => "operator",
                    OperatorRole::Writer => "writer",
                    OperatorRole::WriterOfLargePartitions { .. } => "writer of large partitions",
                    OperatorRole::WriterOfTheRest { .. } => "writer of the rest",
                };
                format!("{role}({})", self.slots(&call.results))
            }
            Delivery::SortedInTask { keys } => {
                format!("sort in task({})", list(keys, |key| sort_key(key, column(key.value))))
            }
            Delivery::Sorted { keys, limit, .. } => {
                let name =
                    limit.map_or("sort".to_owned(), |rows| format!("top {}", row_limit(&rows)));
                format!("{name}({})", list(keys, |key| sort_key(key, column(key.value))))
            }
            Delivery::JoinTable { keys, local, merged_on } => {
                let (kind, keys) = match (merged_on.is_empty(), local) {
                    (false, _) => ("sorted", merged_on),
                    (_, true) => ("local", keys),
                    (_, false) => ("shared", keys),
                };
                let keys = list(keys, |key| {
                    column(key.slot) + if key.null_safe { " null-safe" } else { "" }
                });
                format!("{kind} table({keys})")
            }
            Delivery::Scalar => format!("subquery{}", id.0),
            Delivery::KeySet(_) => "key set".to_owned(),
            Delivery::Result => "result".to_owned(),
            Delivery::Discard => "discard".to_owned(),
        };
        format!("write buffer{}: {delivery} [{}]", id.0, self.slots(&buffer.slots))
    }

    fn slots(&self, slots: &[Slot]) -> String {
        list(slots, |slot| self.slot(slot))
    }

    fn slot(&self, Slot { id, data_type, facts }: &Slot) -> String {
        let mut text = format!("{} {data_type}", self.printer.column(*id));
        text.extend(facts.nullable.then_some('?'));
        let is_tighter = |range: &IntRange| data_type.range().is_some_and(|all| !range.covers(all));
        text.extend(facts.range.filter(is_tighter).map(|it| format!(" {}..{}", it.min, it.max)));
        text.extend((facts.resident && facts.range.is_none()).then_some(" resident"));
        text
    }
}
