//! Prints a physical plan. As in Spark, operators that are fused share a number: `*(1)`.

use std::fmt::Write;

use firesteel_plan::Expr;
use firesteel_plan::logical::WriteMethod;
use firesteel_plan::stages::{CounterId, Job};
use firesteel_types::with_stack;
use rustc_hash::FxHashMap;

use super::counts::Counts;
use super::expression::{Printer, list, range, row_limit};
use super::logical::join_kind;
use super::tree::Tree;
use crate::PhysicalPlan;
use crate::physical::{
    Candidate, Distribution, Exchange, Grouping, Join, Kind, Operator, Side, Strategy, TableScan,
};
use crate::stages::{Counted, Counters};

pub fn physical(plan: &PhysicalPlan) -> String {
    Writer::draw(plan, Notes::None)
}

/// The physical plan with estimates, and with the candidates that lost.
pub fn costs(plan: &PhysicalPlan) -> String {
    Writer::draw(plan, Notes::Costs)
}

/// The physical plan with the estimated rows, and the `rows` that a run of its `job` has counted.
pub fn counted(
    plan: &PhysicalPlan,
    job: &Job,
    counters: &Counters,
    rows: &FxHashMap<CounterId, u64>,
) -> String {
    Writer::draw(plan, Notes::Counts(Counts::new(job, counters, rows)))
}

/// What stands beside each operator.
enum Notes<'a> {
    None,
    Costs,
    Counts(Counts<'a>),
}

/// Where the next line goes.
#[derive(Clone, Copy)]
struct Spot {
    depth: usize,
    pipeline: usize,
}

struct Writer<'a> {
    printer: Printer,
    tree: Tree,
    notes: Notes<'a>,
    pipelines: usize,
}

impl<'a> Writer<'a> {
    fn draw(plan: &PhysicalPlan, notes: Notes<'a>) -> String {
        let printer = Printer::for_plan(&plan.logical);
        let mut writer = Self { printer, tree: Tree::default(), notes, pipelines: 0 };
        let top = writer.new_pipeline(0);
        writer.operator(&plan.root, top);
        for (index, subquery) in plan.subqueries.iter().enumerate() {
            let below = writer.boundary(top, format!("Subquery subquery{index}"));
            writer.operator(subquery, below);
        }
        writer.tree.draw()
    }

    fn new_pipeline(&mut self, depth: usize) -> Spot {
        self.pipelines += 1;
        Spot { depth, pipeline: self.pipelines }
    }

    fn fused(&mut self, spot: Spot, label: String) -> Spot {
        Spot { depth: self.tree.add(spot.depth, format!("*({}) {label}", spot.pipeline)), ..spot }
    }

    fn counted(&mut self, spot: Spot, mut label: String, of: &Operator, rows: Counted) -> Spot {
        if let Notes::Counts(counts) = &self.notes {
            let _ = write!(label, " {}", counts.of(of, rows));
        }
        self.fused(spot, label)
    }

    /// A line between two pipelines.
    fn boundary(&mut self, spot: Spot, label: String) -> Spot {
        let depth = self.tree.add(spot.depth, label);
        self.new_pipeline(depth)
    }

    fn operator(&mut self, operator: &Operator, spot: Spot) {
        let mut label = self.label(operator);
        if let Some(twin) = operator.twin {
            let _ = write!(label, ", as subplan{twin}");
        }
        if let Notes::Costs = self.notes {
            let (rows, cost) = (operator.rows, milliseconds(operator.cost));
            let _ = write!(label, " (rows={rows:.0}, cost={cost})");
        }
        let spot = self.counted(spot, label, operator, Counted::Output);
        for (index, input) in operator.inputs.iter().enumerate() {
            let below = self.way_from_input(operator, index, spot);
            with_stack(|| self.operator(input, below));
        }
        if matches!(self.notes, Notes::Costs)
            && let Kind::Join(join) = &operator.kind
        {
            for loser in &join.candidates[1..] {
                let reason = if loser.too_large { ", over the broadcast threshold" } else { "" };
                let (name, cost) = (strategy(join, loser), milliseconds(loser.cost));
                self.tree.add(spot.depth, format!("Rejected {name} (cost={cost}{reason})"));
            }
        }
    }

    /// Adds what lies between an operator and one of its inputs.
    fn way_from_input(&mut self, operator: &Operator, input: usize, spot: Spot) -> Spot {
        match &operator.kind {
            Kind::Join(join) => match join.chosen().strategy.exchange(join) {
                Some(exchange) => {
                    let keys = self.keys(join, Side::BOTH[input]);
                    self.boundary(spot, exchange_label(exchange, &keys))
                }
                None if join.chosen().build == Side::BOTH[input] => {
                    self.boundary(spot, "BroadcastExchange".to_owned())
                }
                None => spot,
            },
            Kind::Aggregate(Grouping {
                keys,
                exchange: Some(exchange),
                exchanges_rows: true,
                ..
            }) => {
                let keys = list(keys, |key| self.printer.expr(&key.expr));
                self.boundary(spot, exchange_label(*exchange, &keys))
            }
            Kind::Aggregate(grouping @ Grouping { exchange: Some(exchange), .. }) => {
                let keys = list(&grouping.keys, |key| self.printer.column(key.id));
                let below = self.boundary(spot, exchange_label(*exchange, &keys));
                self.counted(below, self.aggregate("Partial", grouping), operator, Counted::Partial)
            }
            Kind::Sort { limit: None, .. } => self.boundary(spot, "Exchange range".to_owned()),
            Kind::Sort { .. } => self.boundary(spot, "Exchange single".to_owned()),
            Kind::Limit(rows) if operator.inputs[0].distribution != Distribution::Single => {
                let below = self.boundary(spot, "Exchange single".to_owned());
                let label = format!("LocalLimit {}", row_limit(rows));
                rows.count.map_or(below, |_| self.counted(below, label, operator, Counted::Partial))
            }
            Kind::Window { window, exchange: Some(exchange), .. } => self.boundary(
                spot,
                exchange_label(*exchange, &self.printer.exprs(&window.partition_by)),
            ),
            Kind::Aggregate(_)
            | Kind::Window { .. }
            | Kind::Repartition { .. }
            | Kind::RepartitionByRange { .. }
            | Kind::SortInTask(_)
            | Kind::Apply { .. }
            | Kind::Write { .. }
            | Kind::Coalesce(_) => self.new_pipeline(spot.depth),
            _ => spot,
        }
    }

    fn label(&self, operator: &Operator) -> String {
        let printer = &self.printer;
        let output = || list(&operator.output, |column| printer.column(column.id));
        match &operator.kind {
            Kind::Scan(scan) => self.scan(scan),
            Kind::Values(rows) => format!("Values [{}], [{}]", output(), printer.rows(rows)),
            Kind::Range { start, end, step, partitions, .. } => {
                format!("Range {} [{}]", range([*start, *end, *step], *partitions), output())
            }
            Kind::Filter(condition) => format!("Filter {}", printer.expr(condition)),
            Kind::Project(columns) => format!("Project [{}]", printer.named(columns)),
            Kind::Extend(columns) => format!("Extend [{}]", printer.named(columns)),
            Kind::Join(join) => self.join(join),
            Kind::Aggregate(Grouping { keys, calls, exchange: Some(_), exchanges_rows: false }) => {
                let keys = list(keys, |key| printer.column(key.id));
                format!(
                    "FinalAggregate [{keys}], [{}]",
                    list(calls, |call| printer.column(call.id))
                )
            }
            Kind::Aggregate(grouping) => self.aggregate("Complete", grouping),
            Kind::Expand(rows) => format!("Expand [{}], [{}]", output(), printer.rows(rows)),
            Kind::Repeat { times, position } => {
                format!("Repeat {}", printer.repeat(times, *position))
            }
            Kind::Window { window, .. } => format!("Window {}", printer.window(window)),
            Kind::Sort { keys, limit: None } => format!("Sort [{}]", printer.sort_keys(keys)),
            Kind::Sort { keys, limit: Some(rows) } => {
                format!("TopN {} [{}]", row_limit(rows), printer.sort_keys(keys))
            }
            Kind::Limit(rows) => format!("Limit {}", row_limit(rows)),
            Kind::Repartition { keys, tasks } => {
                format!("Repartition [{}], {tasks}", printer.exprs(keys))
            }
            Kind::RepartitionByRange { keys, tasks } => {
                format!("RepartitionByRange [{}], {tasks}", printer.exprs(keys))
            }
            Kind::SortInTask(keys) => format!("SortWithinPartitions [{}]", printer.sort_keys(keys)),
            Kind::Apply { name, args, .. } => {
                format!("Apply {name} [{}], [{}]", printer.exprs(args), output())
            }
            Kind::Write { target, values } => {
                let method = match &target.method {
                    WriteMethod::AsTheyCome => "",
                    WriteMethod::AvoidingSmallFiles { .. } => ", avoiding small files",
                };
                format!("Write {} [{}]{method}", target.name, printer.exprs(values))
            }
            Kind::Coalesce(tasks) => format!("Coalesce {tasks}"),
            Kind::Union(_) => format!("Union [{}]", output()),
        }
    }

    fn aggregate(&self, step: &str, Grouping { keys, calls, .. }: &Grouping) -> String {
        format!("{step}Aggregate [{}], [{}]", self.printer.named(keys), self.printer.calls(calls))
    }

    fn scan(&self, scan: &TableScan) -> String {
        let columns = list(&scan.columns, |(_, id)| self.printer.column(*id));
        let mut label = format!("Scan {} ({}) [{columns}]", scan.name, scan.source.describe());
        let mut add = |name: &str, filters: &[Expr]| {
            if !filters.is_empty() {
                let _ = write!(label, ", {name}: [{}]", self.printer.exprs(filters));
            }
        };
        add("Filters", &scan.filters);
        add("PushedFilters", &scan.pushed);
        label.extend(scan.limit.map(|rows| format!(", PushedLimit: {}", row_limit(&rows))));
        label
    }

    fn join(&self, join: &Join) -> String {
        let kind = join_kind(&join.kind, &self.printer);
        let mut label = format!("{}, {kind}", strategy(join, join.chosen()));
        if !join.keys.is_empty() {
            let [left, right] = Side::BOTH.map(|side| self.keys(join, side));
            let _ = write!(label, ", [{left}], [{right}]");
        }
        label.extend(join.residual.iter().map(|rest| format!(", {}", self.printer.expr(rest))));
        label
    }

    fn keys(&self, join: &Join, side: Side) -> String {
        list(&join.keys, |key| {
            let text = self.printer.expr(side.of(&key.sides));
            if key.null_safe { format!("null_safe({text})") } else { text }
        })
    }
}

fn strategy(join: &Join, candidate: &Candidate) -> String {
    let name = match candidate.strategy {
        Strategy::Broadcast if join.keys.is_empty() => "BroadcastNestedLoopJoin",
        Strategy::Broadcast => "BroadcastHashJoin",
        Strategy::Shuffled { .. } if join.keys.is_empty() => "NestedLoopJoin",
        Strategy::Shuffled { .. } => "ShuffledHashJoin",
        Strategy::SortMerge { .. } => "SortMergeJoin",
    };
    format!("{name} Build{:?}", candidate.build)
}

fn exchange_label(exchange: Exchange, keys: &str) -> String {
    match exchange {
        Exchange::Gather => "Exchange single".to_owned(),
        Exchange::Hash { partitions } => format!("Exchange hash([{keys}], {partitions})"),
    }
}

fn milliseconds(nanoseconds: f64) -> String {
    format!("{:.3} ms", nanoseconds / 1e6)
}
