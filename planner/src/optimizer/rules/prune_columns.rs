//! Removes the columns that nothing uses, and joins that only add such columns.

use firesteel_plan::logical::{Attribute, JoinKind, NamedExpr, Node, Plan};
use firesteel_plan::{Expr, Window};
use firesteel_types::{Result, with_stack};

use crate::QueryContext;
use crate::optimizer::executor::Optimizer;
use crate::optimizer::expressions::ColumnSet;
use crate::optimizer::properties::matches_once;

pub fn apply(plan: &Plan, optimizer: &Optimizer<'_>) -> Result<Option<Plan>> {
    Ok(keep_only(plan, plan.output(), optimizer.context))
}

/// A plan that gives exactly `columns`, which `plan` has in the same order.
pub fn keep_only(plan: &Plan, columns: &[Attribute], context: &QueryContext) -> Option<Plan> {
    Pruner { context, used: ColumnSet::default() }.exactly(plan, columns)
}

struct Pruner<'a> {
    context: &'a QueryContext,
    /// By the nodes above the current one. Ids are unique, so one set serves all branches.
    used: ColumnSet,
}

impl Pruner<'_> {
    fn exactly(&mut self, plan: &Plan, columns: &[Attribute]) -> Option<Plan> {
        self.used.extend(columns.iter().map(|column| column.id));
        let new = with_stack(|| match plan.node() {
            Node::Project { .. } => self.prune_in_place(plan),
            _ => self.prune(plan),
        });
        let selected = new.as_ref().unwrap_or(plan).select(columns);
        (selected.address() != plan.address()).then_some(selected)
    }

    /// The result has at least the columns that are used.
    fn prune(&mut self, plan: &Plan) -> Option<Plan> {
        let is_used = |id| self.used.contains(&id);
        let instead = match plan.node() {
            Node::Project { columns, input } => {
                let mut needed = columns.iter().filter(|column| is_used(column.id));
                needed.all(NamedExpr::is_passed_through).then_some(input)
            }
            Node::Extend { columns, input } => {
                (!columns.iter().any(|column| is_used(column.id))).then_some(input)
            }
            Node::Window { window, input } => {
                (!window.calls.iter().any(|call| is_used(call.column.id))).then_some(input)
            }
            Node::Join { kind: JoinKind::Mark(mark), left, .. } => {
                (!is_used(mark.id)).then_some(left)
            }
            Node::Join { kind: JoinKind::LeftOuter, lateral: false, condition, left, right } => {
                let idle = !right.output().iter().any(|column| is_used(column.id));
                (idle && matches_once(condition, right, self.context)).then_some(left)
            }
            _ => None,
        };
        match instead {
            Some(input) => Some(with_stack(|| self.prune(input)).unwrap_or_else(|| input.clone())),
            None => self.prune_in_place(plan),
        }
    }

    fn prune_in_place(&mut self, plan: &Plan) -> Option<Plan> {
        if let Node::Union { columns, inputs } = plan.node() {
            return self.prune_union(columns, inputs);
        }
        let narrowed = self.narrow(plan);
        let plan = narrowed.as_ref().unwrap_or(plan);
        for expr in plan.expressions() {
            expr.for_each_column(&mut |id| {
                self.used.insert(id);
            });
        }
        if let Node::Join { lateral: true, right, .. } = plan.node() {
            self.used.extend(right.free_columns());
        }
        plan.map_inputs(&mut |input| self.prune(input)).or(narrowed)
    }

    fn prune_union(&mut self, columns: &[Attribute], inputs: &[Plan]) -> Option<Plan> {
        let wanted = self.wanted(columns);
        let mut changed = wanted.contains(&false);
        let mut pruned = Vec::with_capacity(inputs.len());
        for input in inputs {
            let new = self.exactly(input, &pick(input.output(), &wanted));
            changed |= new.is_some();
            pruned.push(new.unwrap_or_else(|| input.clone()));
        }
        changed.then(|| Plan::new(Node::Union { columns: pick(columns, &wanted), inputs: pruned }))
    }

    fn wanted(&self, columns: &[Attribute]) -> Vec<bool> {
        columns.iter().map(|column| self.used.contains(&column.id)).collect()
    }

    /// The node without the unused columns that it defines.
    fn narrow(&self, plan: &Plan) -> Option<Plan> {
        let wanted = self.wanted(plan.own_columns());
        if !wanted.contains(&false) {
            return None;
        }
        let pick_each = |rows: &[Vec<Expr>]| rows.iter().map(|row| pick(row, &wanted)).collect();
        Some(Plan::new(match plan.node() {
            Node::Scan { table, name, columns } => {
                Node::Scan { table: *table, name: name.clone(), columns: pick(columns, &wanted) }
            }
            Node::Values { columns, rows } => {
                Node::Values { columns: pick(columns, &wanted), rows: pick_each(rows) }
            }
            Node::Project { columns, input } => return Some(input.project(pick(columns, &wanted))),
            Node::Extend { columns, input } => {
                Node::Extend { columns: pick(columns, &wanted), input: input.clone() }
            }
            Node::Aggregate { keys, calls, input } => match pick(calls, &wanted[keys.len()..]) {
                kept if kept.is_empty() && keys.is_empty() => return Some(Plan::one_row()),
                kept if kept.len() == calls.len() => return None,
                kept => return Some(input.aggregate(keys.clone(), kept)),
            },
            Node::Expand { columns, projections, input } => Node::Expand {
                columns: pick(columns, &wanted),
                projections: pick_each(projections),
                input: input.clone(),
            },
            Node::Window { window, input } => {
                let calls = pick(&window.calls, &wanted);
                return Some(input.window(Window { calls, ..window.clone() }));
            }
            _ => return None,
        }))
    }
}

fn pick<T: Clone>(items: &[T], wanted: &[bool]) -> Vec<T> {
    items.iter().zip(wanted).filter(|(_, wanted)| **wanted).map(|(item, _)| item.clone()).collect()
}
