//! Prints a logical plan.

use firesteel_plan::logical::{Attribute, JoinKind, Node, Plan};
use firesteel_types::with_stack;

use super::expression::{Printer, list, range, row_limit};
use super::tree::Tree;
use crate::subqueries::subqueries;

pub fn logical(plan: &Plan) -> String {
    let mut tree = Tree::default();
    add_node(plan, 0, &Printer::for_plan(plan), &mut tree);
    tree.draw()
}

fn add_node(plan: &Plan, depth: usize, printer: &Printer, tree: &mut Tree) {
    let below = tree.add(depth, label(plan, printer));
    for subquery in subqueries(plan) {
        let inside = tree.add(below, "Subquery".to_owned());
        with_stack(|| add_node(&subquery, inside, printer, tree));
    }
    for input in plan.inputs() {
        with_stack(|| add_node(input, below, printer, tree));
    }
}

pub fn join_kind(kind: &JoinKind, printer: &Printer) -> String {
    match kind {
        JoinKind::Mark(mark) => format!("Mark({})", printer.column(mark.id)),
        other => format!("{other:?}"),
    }
}

fn label(plan: &Plan, printer: &Printer) -> String {
    let output = || list(plan.output(), |column: &Attribute| printer.column(column.id));
    match plan.node() {
        Node::Scan { name, .. } => format!("Scan {name} [{}]", output()),
        Node::Values { rows, .. } => format!("Values [{}], [{}]", output(), printer.rows(rows)),
        Node::Range { start, end, step, partitions, .. } => {
            format!("Range {} [{}]", range([*start, *end, *step], *partitions), output())
        }
        Node::Filter { condition, .. } => format!("Filter {}", printer.expr(condition)),
        Node::Project { columns, .. } => format!("Project [{}]", printer.named(columns)),
        Node::Extend { columns, .. } => format!("Extend [{}]", printer.named(columns)),
        Node::Fence { .. } => "Fence".to_owned(),
        Node::Join { kind, condition, lateral, .. } => {
            let name = if *lateral { "LateralJoin" } else { "Join" };
            format!("{name} {}, {}", join_kind(kind, printer), printer.expr(condition))
        }
        Node::Aggregate { keys, calls, .. } => {
            format!("Aggregate [{}], [{}]", printer.named(keys), printer.calls(calls))
        }
        Node::Expand { projections, .. } => {
            format!("Expand [{}], [{}]", output(), printer.rows(projections))
        }
        Node::Repeat { times, position, .. } => {
            format!("Repeat {}", printer.repeat(times, position.id))
        }
        Node::Window { window, .. } => format!("Window {}", printer.window(window)),
        Node::Sort { keys, is_global: true, .. } => format!("Sort [{}]", printer.sort_keys(keys)),
        Node::Sort { keys, .. } => format!("SortWithinPartitions [{}]", printer.sort_keys(keys)),
        Node::Apply { name, args, .. } => {
            format!("Apply {name} [{}], [{}]", printer.exprs(args), output())
        }
        Node::Write { target, values, .. } => {
            format!("Write {} [{}]", target.name, printer.exprs(values))
        }
        Node::Hint { hint, keys, .. } => format!("Hint {hint:?} [{}]", printer.exprs(keys)),
        Node::Limit { rows, .. } => format!("Limit {}", row_limit(rows)),
        Node::Union { .. } => format!("Union [{}]", output()),
    }
}
